"""Bounds that hold for a value in each of several cases. Errs toward more values."""

from __future__ import annotations

from collections.abc import Callable

from fencepost.prover import Context, Effort, bounds_without, prove
from fencepost.symex.history import Limits
from fencepost.symex.values import LAST_VALUE
from fencepost.terms import (
    ZERO,
    Atom,
    Cond,
    Poly,
    all_of,
    const,
    ge,
    le,
)

_MOST_WAYS = 12
_MOST_LENGTHS = 6  # of the latest buffers, that are tried as bounds


def inside(p: Poly, limits: Limits) -> Cond:
    return all_of([*(ge(p, b) for b in limits.lowers), *(le(p, b) for b in limits.uppers)])


Case = tuple[Context, Poly]


def ways(context: Context, p: Poly) -> list[Case]:
    """Takes apart a choice with no useful range. What was read on one side of it has its bounds only on that side."""
    waiting, found = [(context, p)], list[Case]()
    while waiting and len(waiting) + len(found) <= _MOST_WAYS:
        where, value = waiting.pop()
        lo, hi = where.range(value)
        if value.atom and value.top.kind == "ite" and hi - lo >> 31:
            test, yes, no = value.top.args
            waiting += [(inner, arm) for side, arm in ((test, yes), (~test, no)) if (inner := where.assume(side))]
        else:
            found.append((where, value))
    return found if found and not waiting else [(context, p)]


def proposed(cases: list[Case], above: int) -> Limits:
    def side(upper: bool) -> tuple[Poly, ...]:
        bounds = [b for context, p in cases for b in bounds_without(context, p, above, upper)]
        numbers = [b.value for b in bounds if b.value is not None]
        if not numbers:
            return ()
        outermost, within = (max if upper else min)(numbers), cases[0][0].ancestors[0].range
        symbolic = [b for b in dict.fromkeys(bounds) if b.value is None]
        useful = [b for b in symbolic if (within(b)[0] < outermost if upper else within(b)[1] > outermost)][:8]
        likely = [] if not symbolic else _lengths(cases, above) if upper else [ZERO] * (outermost < 0)
        return (*dict.fromkeys([*likely, *useful]), const(outermost))

    return Limits(side(False), side(True))


def _lengths(cases: list[Case], above: int) -> list[Poly]:
    """What a buffer holds is often an index into another, which the steps of an elimination may miss."""
    found = []
    for length in [n for n in cases[0][0].lengths if n.rank <= above][-_MOST_LENGTHS:]:
        if all(prove(context, le(p, length), Effort.NORMAL) for context, p in cases):
            found += [length - 1, length]
    return found


def kept_by_all(limits: Limits, cases: list[Case]) -> Limits:
    def holds(bound: Poly, compare: Callable[[Poly, Poly], Cond]) -> bool:
        # A bound in the sizes is worth some work. One that varies from thread to thread seldom holds for all.
        effort = Effort.NORMAL if all(map(_is_size, bound.variables())) else Effort.GLANCE
        return all(prove(context, compare(p, bound), effort) for context, p in cases)

    return Limits(tuple(b for b in limits.lowers if holds(b, ge)), tuple(b for b in limits.uppers if holds(b, le)))


def _is_size(atom: Atom) -> bool:
    return atom.role in ("input", "block") or atom.name == LAST_VALUE
