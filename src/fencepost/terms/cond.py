"""Conditions in negation normal form."""

from __future__ import annotations

from collections.abc import Iterable

from fencepost.terms.poly import ZERO, Atom, Poly


class Cond:
    """`poly >= 0`, `poly == 0`, `poly != 0`, or the `and` or `or` of `parts`.

    Equal conditions are one object, so they compare and hash by identity. Never rely on the order of a set of them.
    """

    __slots__ = ("_negation", "_variables", "kind", "parts", "poly", "rank", "size")
    kind: str
    poly: Poly
    parts: tuple[Cond, ...]
    rank: int
    size: int  # comparisons, counted as often as they occur
    _negation: Cond | None
    _variables: frozenset[Atom] | None

    def __new__(cls, kind: str, poly: Poly = ZERO, parts: tuple[Cond, ...] = ()) -> Cond:
        key = (kind, poly.terms, parts)
        if (self := _made.get(key)) is None:
            self = _made[key] = object.__new__(cls)
            self.kind, self.poly, self.parts = kind, poly, parts
            self.rank = max([p.rank for p in parts]) if parts else poly.rank
            self.size = sum([p.size for p in parts]) or 1
            self._negation = self._variables = None
        return self

    def __invert__(self) -> Cond:
        if self._negation is None:
            poly = -self.poly - 1 if self.kind == "ge" else self.poly
            self._negation = Cond(_OPPOSITE[self.kind], poly, tuple([~p for p in self.parts]))
            self._negation._negation = self
        return self._negation

    def __and__(self, other: Cond) -> Cond:
        return all_of((self, other))

    def __or__(self, other: Cond) -> Cond:
        return any_of((self, other))

    @property
    def variables(self) -> frozenset[Atom]:
        if self._variables is None:
            self._variables = self.poly.variables().union(*[part.variables for part in self.parts])
        return self._variables

    @property
    def conjuncts(self) -> tuple[Cond, ...]:
        return self.parts if self.kind == "and" else (self,)

    def __repr__(self) -> str:
        if self.kind in ("and", "or"):
            return "(" + f" {self.kind} ".join(map(repr, self.parts)) + ")" if self.parts else str(self is TRUE)
        return f"{self.poly} {_SIGNS[self.kind]} 0"


_OPPOSITE = {"ge": "ge", "eq": "ne", "ne": "eq", "and": "or", "or": "and"}
_WRAP = 1 << 64
_made: dict[tuple[object, ...], Cond] = {}
_SIGNS = {"ge": ">=", "eq": "==", "ne": "!="}
TRUE = Cond("and")
FALSE = ~TRUE


def ge(a: Poly, b: Poly | int = 0) -> Cond:
    p = a - b
    lo, hi = p.range()
    if lo >= 0 or hi < 0:
        return TRUE if lo >= 0 else FALSE
    if arms := _arms(p):
        return choose(arms[0], ge(arms[1]), ge(arms[2]))
    return Cond("ge", p.primitive())


def eq(a: Poly, b: Poly | int = 0) -> Cond:
    p = a - b
    lo, hi = p.range()
    if lo > 0 or hi < 0 or lo == hi:
        return TRUE if lo == hi == 0 else FALSE
    if p.constant % p.content:
        return FALSE
    if arms := _arms(p):
        return choose(arms[0], eq(arms[1]), eq(arms[2]))
    if (number := _cleared_lowest_bit(p)) is not None:
        return any_of([eq(number), *(eq(number, 1 << n) for n in range(number.range()[1].bit_length()))])
    if lo == 0 or hi == 0:
        return ge(-p if lo == 0 else p)
    return Cond("eq", (p if p.terms[0][1] > 0 else -p).primitive())


def _arms(p: Poly) -> tuple[Cond, Poly, Poly] | None:
    """The two cases of `a*ite + b`, where an arm is constant or their signs differ: flags, status codes and orders
    become their conditions. So does the sign of a number that is read as a `size_t`."""
    (monomial, a), atom = p.terms[0], p.top
    if atom.kind != "ite" or len(monomial) > 1 or len(p.terms) > 1 + bool(p.constant):
        return None
    cond, yes, no = atom.args
    is_plain = yes.value is not None or no.value is not None or yes.range()[0] > 0 > no.range()[1]
    if not (is_plain or no.constant - yes.constant == _WRAP):
        return None
    return cond, yes * a + p.constant, no * a + p.constant


def _cleared_lowest_bit(p: Poly) -> Poly | None:
    """n, where p is `n & (n - 1)` for n >= 0."""
    atom = p.atom
    if atom is not None and atom.kind == "and":
        for n, other in (atom.args, atom.args[::-1]):
            if n - other == ZERO + 1 and n.range()[0] >= 0:
                return n  # type: ignore[no-any-return]
    return None


def le(a: Poly, b: Poly | int) -> Cond:
    return ge(-a + b)


def lt(a: Poly, b: Poly | int) -> Cond:
    return ge(-a + b - 1)


def gt(a: Poly, b: Poly | int) -> Cond:
    return ge(a - b - 1)


def ne(a: Poly, b: Poly | int = 0) -> Cond:
    return ~eq(a, b)


def between(p: Poly, lo: Poly | int, hi: Poly | int) -> Cond:
    return ge(p, lo) & le(p, hi)


def choose(cond: Cond, yes: Cond, no: Cond) -> Cond:
    if yes == no:
        return yes
    if yes is TRUE or no is TRUE:
        return cond | no if yes is TRUE else ~cond | yes
    return (cond & yes) | (~cond & no)


def all_of(conds: Iterable[Cond]) -> Cond:
    parts: dict[Cond, None] = {}
    for cond in conds:
        if cond is FALSE:
            return FALSE
        for part in cond.conjuncts:
            parts[part] = None
    if len(parts) < 2:
        return next(iter(parts), TRUE)
    if any(~part in parts for part in parts) or (len(parts) == 2 and _are_apart(*parts)):
        return FALSE
    for part in parts:
        if part.kind == "or" and (shorter := _propagate(part, parts)) is not part:
            return all_of([shorter if p is part else p for p in parts])
    return Cond("and", parts=tuple(parts))


def _are_apart(a: Cond, b: Cond) -> bool:
    """As `x >= 1` and `x <= -1` are."""
    if a.kind != "ge" or b.kind != "ge" or a.rank != b.rank:
        return False
    total = (a.poly + b.poly).value
    return total is not None and total < 0


def _propagate(clause: Cond, known: dict[Cond, None]) -> Cond:
    if any(p in known for p in clause.parts):
        return TRUE
    left = [p for p in clause.parts if not any(~q in known for q in p.conjuncts)]
    return clause if len(left) == len(clause.parts) else any_of(left)


def any_of(conds: Iterable[Cond]) -> Cond:
    options = [cond for cond in conds if cond is not FALSE]
    if len(options) > 1:
        shared = [p for p in options[0].conjuncts if all(p in o.conjuncts for o in options[1:])]
        if shared:
            return all_of([*shared, any_of([all_of([p for p in o.conjuncts if p not in shared]) for o in options])])
    return ~all_of([~cond for cond in options])
