"""Concrete points of a context. A goal that fails at one cannot be proved, which spares the search for a proof."""

from __future__ import annotations

import random

from fencepost.prover.context import Context
from fencepost.terms import Atom, Cond, Poly, Valuation
from fencepost.terms.poly import Range

_TRIES, _ENOUGH = 20, 10


class Point(Valuation):
    """Picks each variable on demand, between the bounds that older ones give it, and mostly at an end."""

    def __init__(self, context: Context, seed: int) -> None:
        super().__init__({})
        self._context, self._seed = context, seed

    def atom(self, atom: Atom) -> int:
        if atom not in self._values and atom.kind == "var":
            self._values[atom] = self._pick(atom)
        return super().atom(atom)

    def room(self, atom: Atom) -> Range:
        lo, hi = self._context.atom_range(atom)
        for a, b in _linear_facts(self._context, atom):
            slope, rest = self.poly(a), self.poly(b)
            if slope > 0:
                lo = max(lo, -(rest // slope))
            elif slope < 0:
                hi = min(hi, rest // -slope)
        return lo, hi

    def _pick(self, atom: Atom) -> int:
        lo, hi = self.room(atom)
        roll = _ROLLS[(self._seed * 61 + len(self._values) * 7) % len(_ROLLS)]
        if lo >= hi:
            value = lo
        elif atom.role == "input" or hi - lo >> 62:
            start = min(max(lo, 0), hi)
            reach = (2, 8, 40, 3000, hi - start)[self._seed % 5]
            value = hi if roll > 0.8 and self._seed % 5 == 4 else start + int(roll * (min(reach, hi - start) + 1))
            value = value if atom.role == "input" or roll < 0.7 else lo if roll < 0.8 else hi
        else:
            value = hi if roll < 0.6 or self._seed < 3 else lo if roll < 0.8 else lo + int((roll - 0.8) * 5 * (hi - lo))
        return min(max(value, atom.lo), atom.hi)


_ROLLS = [random.Random(n).random() for n in range(509)]


def _linear_facts(context: Context, atom: Atom) -> list[tuple[Poly, Poly]]:
    if ("linear", atom) not in context.memo:
        pairs = [fact.split(atom) for fact in context.facts.get(atom, ())]
        context.memo["linear", atom] = [(a, b) for a, b in pairs if a.rank < atom]
    return context.memo["linear", atom]  # type: ignore[no-any-return]


def points(context: Context) -> list[Valuation]:
    if "points" not in context.memo:
        found: list[Valuation] = []
        for seed in range(_TRIES):
            point = Point(context, seed)
            if point.satisfies(context.conds):
                found.append(point)
                if len(found) == _ENOUGH:
                    break
        context.memo["points"] = found
    return context.memo["points"]  # type: ignore[no-any-return]


def refuted(context: Context, goal: Cond) -> bool:
    return not all(point.holds(goal) for point in points(context))
