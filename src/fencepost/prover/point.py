"""Values for the variables of a context, each picked when it is first needed."""

from __future__ import annotations

import random

from fencepost.prover.context import Context
from fencepost.terms import Atom, Poly, Valuation
from fencepost.terms.poly import Range

COUNTERS = ("round", "block", "thread")
_FARTHEST = 1 << 1000  # which a float holds; a block that is copied whole is a wider integer
_ROLLS = [random.Random(n).random() for n in range(509)]


class Point(Valuation):
    """Picks between the bounds that older variables give, mostly at an end. The seed sets the scale of the inputs."""

    def __init__(self, context: Context, seed: int) -> None:
        super().__init__({})
        self.context, self._seed = context, seed

    def atom(self, atom: Atom) -> int:
        if atom not in self._values and atom.kind == "var":
            self._values[atom] = self._pick(atom)
        return super().atom(atom)

    def within(self, context: Context) -> Point:
        """Contexts share it. What it has picked stays, and what it has not yet picked matters to none of them."""
        self.context = context
        return self

    def limits(self, atom: Atom) -> Range:
        return self.context.atom_range(atom)

    def room(self, atom: Atom) -> Range:
        lo, hi = self.limits(atom)
        for a, b in _linear_facts(self.context, atom):
            slope, rest = self.poly(a), self.poly(b)
            if slope > 0:
                lo = max(lo, -(rest // slope))
            elif slope < 0:
                hi = min(hi, rest // -slope)
        return lo, hi

    def moved(self, atom: Atom, value: int) -> Point:
        return _Moved(self, atom, value)

    def settled(self) -> Point:
        """The same, and quick to move again."""
        return self

    def _pick(self, atom: Atom) -> int:
        lo, hi = self.room(atom)
        roll = _ROLLS[(self._seed * 61 + len(self._values) * 7) % len(_ROLLS)]
        if lo >= hi:
            value = lo
        elif atom.role == "input" or hi - lo >> (62 if atom.role in COUNTERS else 30):
            start = min(max(lo, 0), hi)
            reach = (2, 8, 40, 3000, _FARTHEST)[self._seed % 5]
            value = hi if roll > 0.8 and self._seed % 5 == 4 else start + int(roll * (min(reach, hi - start) + 1))
            value = value if atom.role == "input" or roll < 0.7 or self._seed < 3 else lo if roll < 0.8 else hi
        else:
            value = hi if roll < 0.6 or self._seed < 3 else lo if roll < 0.8 else lo + int((roll - 0.8) * 5 * (hi - lo))
        return min(max(value, atom.lo), atom.hi)


class _Moved(Point):
    """Works out only what depends on the variable that has moved."""

    def __init__(self, base: Point, atom: Atom, value: int) -> None:
        self.context, self._base, self._moved = base.context, base, atom
        self._values, self._truths = {atom: value}, {}

    def atom(self, atom: Atom) -> int:
        return Valuation.atom(self, atom) if self._moved in atom.variables else self._base.atom(atom)

    def settled(self) -> Point:
        point, moved = Point(self.context, self._base._seed), self._moved
        point._values = {a: n for a, n in self._base._values.items() if moved not in a.variables} | self._values
        return point


def _linear_facts(context: Context, atom: Atom) -> list[tuple[Poly, Poly]]:
    if ("linear", atom) not in context.memo:
        pairs = [fact.split(atom) for fact in context.facts.get(atom, ())]
        context.memo["linear", atom] = [(a, b) for a, b in pairs if a.rank < atom]
    return context.memo["linear", atom]  # type: ignore[no-any-return]
