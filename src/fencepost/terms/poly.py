"""Atoms, and polynomials over them."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from math import gcd
from typing import Any

Range = tuple[int, int]
_SERIAL_BITS = 32
_serials = count(1)
_derived: dict[tuple[Any, ...], Atom] = {}


class Atom(int):
    """A variable, or a function of polynomials. Its integer value is its rank in the elimination order.

    Variables rank by creation. A function ranks just after the newest variable that it depends on.
    """

    kind: str  # var, div, mod, ite, and, or, xor, power, length, rounded, sealed
    args: tuple[Any, ...]
    lo: int
    hi: int
    name: str
    role: str  # of a variable: input, thread, block, round, data (read from memory) or vague (stands for a guess)
    poly: Poly
    variables: frozenset[Atom]  # that it depends on

    def __repr__(self) -> str:
        return self.name if self.kind == "var" else f"{self.kind}({', '.join(map(str, self.args))})"

    __str__ = __repr__


Monomial = tuple[Atom, ...]  # newest first


class Poly:
    """Immutable. Terms are sorted newest first, so the constant comes last."""

    __slots__ = ("_at_top", "_hash", "_range", "terms", "value")

    def __init__(self, terms: tuple[tuple[Monomial, int], ...]) -> None:
        self.terms = terms
        self._hash = 0
        self._range: Range | None = None
        self._at_top: tuple[Poly, Poly] | None = None
        self.value: int | None = 0 if not terms else None if terms[0][0] else terms[0][1]

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash(self.terms)
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is Poly and self.terms == other.terms)

    def __add__(self, other: Poly | int) -> Poly:
        if isinstance(other, int):
            return self._shifted(other)
        return self.plus(other, 1)

    __radd__ = __add__

    def plus(self, other: Poly, times: int) -> Poly:
        """`self + other*times`."""
        if other.value is not None:
            return self._shifted(other.value * times)
        sums = dict(self.terms)
        for monomial, c in other.terms:
            if total := sums.get(monomial, 0) + c * times:
                sums[monomial] = total
            else:
                sums.pop(monomial, None)
        return Poly(tuple(sorted(sums.items(), reverse=True)))

    def minus_product(self, a: Poly, b: Poly) -> Poly:
        return self.plus(a * b, -1) if a.value is None else self.plus(b, -a.value)

    def _shifted(self, amount: int) -> Poly:
        if not amount:
            return self
        terms = self.terms
        if terms and not terms[-1][0]:
            amount += terms[-1][1]
            terms = terms[:-1]
        return Poly((*terms, ((), amount)) if amount else terms)

    def __neg__(self) -> Poly:
        return Poly(tuple([(m, -c) for m, c in self.terms]))

    def __sub__(self, other: Poly | int) -> Poly:
        return self._shifted(-other) if isinstance(other, int) else self.plus(other, -1)

    def __rsub__(self, other: int) -> Poly:
        return -self + other

    def __mul__(self, other: Poly | int) -> Poly:
        if not isinstance(other, int):
            if self.value is not None:
                return other * self.value
            if other.value is None:
                return self._product(other)
            other = other.value
        if other == 1:
            return self
        return Poly(tuple([(m, c * other) for m, c in self.terms])) if other else ZERO

    __rmul__ = __mul__

    def _product(self, other: Poly) -> Poly:
        sums: dict[Monomial, int] = {}
        for m, c in self.terms:
            for n, d in other.terms:
                key = tuple(sorted(m + n, reverse=True)) if m and n else m or n
                sums[key] = sums.get(key, 0) + c * d
        return from_dict(sums)

    @property
    def top(self) -> Atom:
        """The newest atom of a polynomial that is not constant."""
        return self.terms[0][0][0]

    @property
    def rank(self) -> int:
        return self.terms[0][0][0] if self.value is None else 0

    @property
    def constant(self) -> int:
        return self.terms[-1][1] if self.terms and not self.terms[-1][0] else 0

    @property
    def atom(self) -> Atom | None:
        """The atom that this polynomial is, if it is just one."""
        terms = self.terms
        return terms[0][0][0] if len(terms) == 1 and terms[0][1] == 1 and len(terms[0][0]) == 1 else None

    @property
    def content(self) -> int:
        """The greatest common divisor of the coefficients, the constant aside."""
        return gcd(*[c for m, c in self.terms if m])

    @property
    def degree(self) -> int:
        return max([len(m) for m, _ in self.terms]) if self.terms else 0

    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys([atom for monomial, _ in self.terms for atom in monomial]))

    def variables(self) -> frozenset[Atom]:
        return frozenset().union(*[atom.variables for monomial, _ in self.terms for atom in monomial])

    def split(self, atom: Atom) -> tuple[Poly, Poly]:
        """(a, b) with self = a*atom + b, and no `atom` in b."""
        if self.value is None and atom == self.terms[0][0][0]:
            if self._at_top is None:  # its terms come first, and stay in order without it
                first = tuple([(m[1:], c) for m, c in self.terms if m and m[0] == atom])
                self._at_top = Poly(first), Poly(self.terms[len(first) :])
            return self._at_top
        with_atom, without = [], []
        for monomial, c in self.terms:
            if atom in monomial:
                at = monomial.index(atom)
                with_atom.append((monomial[:at] + monomial[at + 1 :], c))
            else:
                without.append((monomial, c))
        return Poly(tuple(sorted(with_atom, reverse=True))), Poly(tuple(without))

    def floor_by(self, divisor: int) -> Poly:
        return Poly(tuple([(m, q) for m, c in self.terms if (q := c // divisor)]))

    def primitive(self) -> Poly:
        """The smallest polynomial that is non-negative at exactly the same integer points."""
        if self.terms and self.terms[0][1] in (1, -1):
            return self
        content = self.content
        return self.floor_by(content) if content > 1 else self

    def divide(self, divisor: Poly) -> tuple[Poly, Poly]:
        """(q, r) with self = q*divisor + r, where the divisor's leading term divides no term of r."""
        lead, lead_c = divisor.terms[0]
        if divisor.value in (1, -1):
            return self * lead_c, ZERO
        quotient, rest = ZERO, self
        while True:
            part = {n: c // lead_c for m, c in rest.terms if c % lead_c == 0 and (n := _without(m, lead)) is not None}
            if not part:
                return quotient, rest
            step = from_dict(part)
            quotient, rest = quotient + step, rest.minus_product(step, divisor)

    def range(self, of_atom: Mapping[Atom, Range] | None = None) -> Range:
        """Bounds that may be too wide, never too narrow."""
        if of_atom is None and self._range:
            return self._range
        low = high = 0
        for monomial, c in self.terms:
            lo = hi = c
            for atom in monomial:
                a, b = of_atom[atom] if of_atom is not None else (atom.lo, atom.hi)
                if a >= 0:
                    lo, hi = lo * (a if lo >= 0 else b), hi * (b if hi >= 0 else a)
                else:
                    corners = (lo * a, lo * b, hi * a, hi * b)
                    lo, hi = min(corners), max(corners)
            low += lo
            high += hi
        if of_atom is None:
            self._range = low, high
        return low, high

    def __repr__(self) -> str:
        parts = ["*".join(([str(c)] if c != 1 or not m else []) + [repr(a) for a in m]) for m, c in self.terms]
        return " + ".join(parts).replace("+ -", "- ").replace("- 1*", "- ") or "0"


def _without(monomial: Monomial, factor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in factor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def from_dict(sums: dict[Monomial, int]) -> Poly:
    return Poly(tuple(sorted([term for term in sums.items() if term[1]], reverse=True)))


def const(value: int) -> Poly:
    return Poly((((), value),)) if value else ZERO


ZERO = Poly(())
ONE = const(1)


def _atom(rank: int, kind: str, args: tuple[Any, ...], bounds: Range, name: str = "", role: str = "") -> Atom:
    atom = Atom(rank)
    atom.kind, atom.args, atom.name, atom.role = kind, args, name, role
    atom.lo, atom.hi = bounds
    inner = [arg.variables() if isinstance(arg, Poly) else arg.variables for arg in args]
    atom.variables = frozenset().union(*inner) if args else frozenset([atom])
    atom.poly = Poly((((atom,), 1),))
    return atom


def _just_after(rank: int) -> int:
    return (rank >> _SERIAL_BITS << _SERIAL_BITS) + next(_serials)


def variable(name: str, lo: int, hi: int, role: str = "vague", after: int | None = None) -> Poly:
    """A new variable: the newest of all, or ranked just after the atom `after`."""
    if lo == hi:
        return const(lo)
    return _atom(mark() if after is None else _just_after(after), "var", (), (lo, hi), name, role).poly


def mark() -> int:
    """A rank above every existing atom, and below every atom that depends on a later variable."""
    return next(_serials) << _SERIAL_BITS


def derived(kind: str, args: tuple[Any, ...], bounds: Range) -> Poly:
    if bounds[0] == bounds[1]:
        return const(bounds[0])
    key = (kind, *args)
    if key not in _derived:
        _derived[key] = _atom(_just_after(max(arg.rank for arg in args)), kind, args, bounds)
    return _derived[key].poly
