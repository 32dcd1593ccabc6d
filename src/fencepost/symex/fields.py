"""Integers as fields of bits, as in a Morton code: masks and unions of fields that do not overlap are exact sums."""

from __future__ import annotations

from functools import reduce
from operator import and_, or_

from fencepost.prover import Context
from fencepost.terms import ZERO, Atom, Poly, bitwise, const

_DEEPEST = 12  # atoms within atoms
_DEEPEST_MASK = 6
_MOST_FIELDS = 64


class Fields:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._bits: dict[Atom, int] = {}

    def possible(self, p: Poly, depth: int = _DEEPEST) -> int:
        """The bits that may be set, in two's complement of unlimited width. It errs toward more."""
        total = 0
        for monomial, c in p.terms:
            factor = self._of_product(monomial, depth)
            if c < 0:
                total = _sum(total, _from_lowest(factor * c) if monomial else c)
            else:
                total = reduce(_sum, (factor << shift for shift in _ones(c)), total)
        return total & self._by_range(p)

    def _by_range(self, p: Poly) -> int:
        lo, hi = self._context.range(p)
        return lo if lo == hi else (1 << hi.bit_length()) - 1 if lo >= 0 else -1

    def _of_product(self, monomial: tuple[Atom, ...], depth: int) -> int:
        if len(monomial) != 1:
            return self._by_range(Poly(((monomial, 1),)))
        if (atom := monomial[0]) not in self._bits:
            self._bits[atom] = self._by_range(atom.poly) & (self._by_meaning(atom, depth - 1) if depth else -1)
        return self._bits[atom]

    def _by_meaning(self, atom: Atom, depth: int) -> int:
        if atom.kind in ("and", "or", "xor", "ite"):
            return reduce(and_ if atom.kind == "and" else or_, (self.possible(p, depth) for p in atom.args[-2:]))
        if atom.kind in ("div", "mod") and (unit := atom.args[1].value or 0).bit_count() == 1 and unit > 0:
            inner = self.possible(atom.args[0], depth)
            return inner // unit if atom.kind == "div" else inner % unit
        return -1

    def union(self, p: Poly, q: Poly, bits: int) -> Poly | None:
        """`p | q` and `p ^ q`, if they share no bit and stay below the sign."""
        a, b = self.possible(p), self.possible(q)
        is_plain = not a & b and 0 <= a | b < 1 << bits - 1 and len(p.terms) + len(q.terms) <= _MOST_FIELDS
        return p + q if is_plain else None

    def masked(self, p: Poly, mask: int, bits: int) -> Poly | None:
        """`p & mask`, if that stays below the sign."""
        found = self._masked(p, mask, _DEEPEST_MASK) if 0 <= self.possible(p) & mask < 1 << bits - 1 else None
        return found if found is not None and len(found.terms) <= _MOST_FIELDS else None

    def _masked(self, p: Poly, mask: int, depth: int) -> Poly:
        own = self.possible(p)
        if not own & mask or not own & ~mask:
            return p if own & mask else ZERO
        if depth and (atom := p.atom) is not None and atom.kind in ("or", "xor", "ite"):
            a, b = (self._masked(arg, mask, depth - 1) for arg in atom.args[-2:])
            if atom.kind == "ite" and a == b:
                return a
            if atom.kind != "ite" and not self.possible(a) & self.possible(b):
                return a + b
        if depth and p.atom is None and p.value is None and (parts := self._apart(p)):
            return sum((self._masked(part, mask >> at, depth - 1) * (1 << at) for part, at in parts), ZERO)
        return bitwise("and", p, const(mask & own))

    def _apart(self, p: Poly) -> list[tuple[Poly, int]]:
        """Its terms, each with the place of its field, if no two overlap."""
        parts, taken = [], 0
        for monomial, c in p.terms:
            if monomial and c < 0:
                return []
            part = Poly(((monomial, 1 if monomial else c),))
            for at in _ones(c) if monomial else [0]:
                if taken & (own := self.possible(part) << at):
                    return []
                parts.append((part, at))
                taken |= own
        return parts


def is_scattered(mask: int) -> bool:
    """Whether its ones lie in several runs, unless it only clears a few low bits."""
    return not -(1 << 16) <= mask < 0 and (mask ^ mask << 1).bit_count() + (mask < 0) > 2


def _ones(number: int) -> list[int]:
    return [n for n in range(number.bit_length()) if number >> n & 1]


def _from_lowest(bits: int) -> int:
    return -(bits & -bits)


def _sum(a: int, b: int) -> int:
    """A place has a carry only if it has one in the sum of the largest values."""
    return a | b | (a + b)
