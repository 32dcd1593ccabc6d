"""Looks for a point that breaks a goal, by moving one variable at a time. It serves where products defeat Z3."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import isqrt

from fencepost.prover.context import Context
from fencepost.prover.point import COUNTERS, Point
from fencepost.prover.samples import points
from fencepost.terms import Atom, Cond, Valuation, variables_in

_LARGEST = 2000  # comparisons in a goal, past which only its truth is looked at
_MOST_MOVES = 160
_TOP, _BOTTOM = 1 << 200, -(1 << 200)


class _Aimed(Point):
    """Each variable is as near to its aim as the older ones allow. A counter with no aim is at its top."""

    def __init__(self, context: Context, aims: Mapping[Atom, int], pins: Mapping[Atom, int] | None = None) -> None:
        super().__init__(context, 0)
        self._aims = aims
        self._values.update(pins or {})

    def _pick(self, atom: Atom) -> int:
        lo, hi = self.room(atom)
        aim = self._aims.get(atom, _TOP if atom.role in COUNTERS else 0)
        return min(max(min(aim, hi), lo, atom.lo), atom.hi)


def nearby(context: Context, model: Valuation, pins: Mapping[Atom, int], conds: Sequence[Cond]) -> Valuation | None:
    """A point with these pins at which `conds` hold: the other variables stay, or all counters go to their ends."""
    for keeps_counters in (True, False):
        aims = {v: model.atom(v) for v in model.given if keeps_counters or v.role not in COUNTERS}
        point = _Aimed(context, aims, pins)
        if point.satisfies(conds):
            return Valuation({v: point.atom(v) for v in (*model.given, *pins, *variables_in(*conds))})
    return None


def _slack(point: Valuation, goal: Cond) -> int:
    """How far the goal is from failing. It is negative where it fails."""
    if goal.parts and goal.size <= _LARGEST:
        return (min if goal.kind == "and" else max)(_slack(point, part) for part in goal.parts)
    return point.poly(goal.poly) if goal.kind == "ge" else _TOP if point.holds(goal) else -1


class Climber:
    """Every point that it gives satisfies the context and `extra`."""

    def __init__(self, context: Context, goal: Cond, extra: Sequence[Cond] = ()) -> None:
        self.context, self.goal, self.conds = context, goal, (*extra, *reversed(context.conds))
        self._moves = _MOST_MOVES

    def counterexample(self) -> Valuation | None:
        starts = [point for point in points(self.context) if point.within(self.context).satisfies(self.conds)]
        starts.sort(key=lambda point: _slack(point, self.goal))
        variables = variables_in(self.goal, *self.conds)
        for start in starts[:1] + starts[1:][-1:]:
            if not start.holds(self.goal):
                return Valuation({v: start.atom(v) for v in variables})
            aims = {v: start.atom(v) for v in variables if v.role not in COUNTERS}
            if self._measure(aims) is None:
                aims = {v: start.atom(v) for v in variables}
            if (found := self._descend(aims)) is not None:
                point = _Aimed(self.context, found)
                return Valuation({v: point.atom(v) for v in variables})
        return None

    def _measure(self, aims: Mapping[Atom, int]) -> int | None:
        self._moves -= 1
        point = _Aimed(self.context, aims)
        return _slack(point, self.goal) if point.satisfies(self.conds) else None

    def _descend(self, aims: dict[Atom, int]) -> dict[Atom, int] | None:
        own = self.goal.variables
        linked = own.union(*(cond.variables for cond in self.conds if not own.isdisjoint(cond.variables)))
        best = self._measure(aims)
        while best is not None and best >= 0 and self._moves > 0:
            before = best
            for atom in sorted(linked):
                best, aims = self._move(best, aims, atom)
                if best < 0 or self._moves <= 0:
                    break
            if best == before:
                break
        return aims if best is not None and best < 0 else None

    def _move(self, best: int, aims: dict[Atom, int], atom: Atom) -> tuple[int, dict[Atom, int]]:
        now, aim = _Aimed(self.context, aims).atom(atom), _TOP
        for _ in range(4):
            if (found := self._measure(aims | {atom: aim})) is not None:
                break
            aim = isqrt(max(now, 1) * max(min(aim, self.context.atom_range(atom)[1]), 1))
        if found is None or found > best:
            found = self._measure(aims | {atom: (aim := _BOTTOM)})
        return (found, aims | {atom: aim}) if found is not None and found < best else (best, aims)
