"""Concrete points of a context. A goal that fails at one cannot be proved, which spares the search for a proof.

A context takes over the points of its nearest ancestor that has any, and mends those that its own facts rule out.
"""

from __future__ import annotations

from collections.abc import Sequence

from fencepost.prover.context import Context
from fencepost.prover.mend import Mender
from fencepost.prover.point import Point
from fencepost.terms import Cond, Valuation, variables_in

_SEEDS = (1, 2, 4, 0, 3, 9, 8)
_ENOUGH, _MOST = 5, 7  # points that are sought, and that are taken over
_FRESH_TRIES = 10
_MENDING, _AIMING, _SEARCHING = 40, 30, 150  # steps


def points(context: Context) -> list[Point]:
    if "points" not in context.memo:
        olds, news = _inherited(context)
        found = [point for point in olds if point.within(context).satisfies(news)]
        others = [(point, news) for point in reversed(olds) if point not in found]
        others += [(Point(context, seed), context.conds) for seed in _SEEDS[:: 1 + bool(olds)]]
        failures = 0
        for point, conds in others:
            if len(found) >= _ENOUGH or failures > len(found) + 2:
                break
            broken = [part for cond in conds for part in cond.conjuncts if not point.within(context).holds(part)]
            if moved := Mender(_parts(context), _MENDING + 4 * len(broken)).mend(point, broken):
                found.append(moved)
            else:
                failures += 1
        context.memo["points"] = found
    return context.memo["points"]  # type: ignore[no-any-return]


def plain_points(context: Context) -> list[Point]:
    """With no mending, for the cases of a proof. Many of those have no point."""
    if "points" not in context.memo:
        olds, news = _inherited(context)
        found = [point for point in olds if point.within(context).satisfies(news)]
        fresh = (Point(context, seed) for seed in range(_FRESH_TRIES if 2 * len(found) < _ENOUGH else 0))
        context.memo["points"] = found + [point for point in fresh if point.satisfies(context.conds)]
    return context.memo["points"]  # type: ignore[no-any-return]


def _inherited(context: Context) -> tuple[list[Point], tuple[Cond, ...]]:
    """An ancestor's points, and the conditions that have come since."""
    base = next((ancestor for ancestor in reversed(context.ancestors) if "points" in ancestor.memo), None)
    return (base.memo["points"][-_MOST:], context.conds[len(base.conds) :]) if base else ([], ())


def _parts(context: Context) -> list[Cond]:
    if "parts" not in context.memo:
        context.memo["parts"] = [part for cond in context.conds for part in cond.conjuncts]
    return context.memo["parts"]  # type: ignore[no-any-return]


def refuted(context: Context, goal: Cond) -> bool:
    """The context keeps a point that has been moved to break the goal."""
    known = points(context)
    if not all(point.within(context).holds(goal) for point in known):
        return True
    for point in known[:-3:-1]:
        if found := Mender(_parts(context), _AIMING).mend(point, [~goal]):
            known.append(found)
            return True
    return False


def mended(context: Context, wanted: Sequence[Cond]) -> Valuation | None:
    """Values at which the context and these conditions hold."""
    for point in reversed(points(context)):
        if found := Mender(_parts(context), _SEARCHING).mend(point.within(context), wanted):
            return Valuation({v: found.atom(v) for v in variables_in(*wanted, *context.conds)})
    return None
