"""Guesses at a count whose limit is tested elsewhere: in an inner loop, after one, or through a flag."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

from fencepost.symex.invariants import Variable, arms_of, comparisons_in
from fencepost.terms import Atom, Cond, Poly, atoms_in, eq, ge, le, mod, ne

_MOST_LIMITS = 4  # of one variable
_MOST_FLAGGED = 4  # variables in a loop that a flag ends


def guesses(variables: list[Variable], stay: Cond, born: int) -> Iterator[Cond]:
    own = {v.symbol for v in variables}
    for v in _uneven(variables, born):
        yield from _tested_last(v, stay, born)
        yield from _tested_midway(v, own, born)
    yield from flagged(variables, stay, born)


def _uneven(variables: list[Variable], born: int) -> list[Variable]:
    uneven = [v for v in variables if v.step is None and not v.is_noise and not v.is_option and not v.is_mark]
    return [v for v in uneven if v.is_promising(born)]


def flagged(variables: list[Variable], stay: Cond, born: int) -> Iterator[Cond]:
    """A count is within its limit while a flag is set, or while it is clear."""
    uneven = _uneven(variables, born)
    flags = [v for v in uneven if v.symbol in stay.variables and _is_flag(v, born)]
    counts = [v for v in uneven if v not in flags]
    counts += [v for v in variables if v.step is not None and v.step.value]
    for flag, v in product(flags[:1], counts if len(counts) <= _MOST_FLAGGED else ()):
        for limit in _limits(v.symbol, [stay] * (v.step is None) + flag.choices(born), born):
            for bound in (le(v.symbol.poly, limit - less) for less in (0, 1)):
                yield from (test(flag.symbol.poly) | bound for test in (eq, ne))


def for_outer_loop(v: Variable, stay: Cond, born: int) -> Iterator[Cond]:
    """Limits that this loop keeps only if the variable starts within them."""
    if v.start.value is not None:
        return
    arms = [arm for _, new in v.nexts for arm in arms_of(new, born)]
    resets = [arm for arm in arms if arm.value is not None]
    steps = [(arm - v.symbol.poly).value or 0 for arm in arms]
    if (step := max(steps, default=0)) > 0:
        yield from [eq(mod(v.start, step))] * (step > 1)  # as the offset of a pointer is
        for limit in _limits(v.symbol, [stay, *(v.choices(born) if resets else ())], born):
            yield from (le(v.start, limit + more) for more in (0, 1))
    if min(steps, default=0) < 0:
        yield from (le(v.start, arm) for arm in arms if arm.rank < born)  # a ring that counts down
    for ring in (atom for _, new in v.nexts for atom in atoms_in(new, above=born) if atom.kind == "mod"):
        if ring.poly in arms and v.symbol in ring.poly.variables() and ring.args[1].rank < born:
            yield le(v.start, ring.args[1] - 1)


def _tested_last(v: Variable, stay: Cond, born: int) -> Iterator[Cond]:
    """What a round demands of its last value holds for the next round's first."""
    for (_, new), part, sign in product(v.nexts, stay.conjuncts, (1, -1)):
        if part.kind in ("ge", "ne") and new.rank > born and (rest := part.poly - sign * new).rank < born:
            tested = rest + sign * v.symbol.poly
            yield from (ge(tested, 1), le(tested, -1)) if part.kind == "ne" else (ge(tested),)


def _tested_midway(v: Variable, own: set[Atom], born: int) -> Iterator[Cond]:
    """It takes what an inner loop has left, depending on how that compares with a limit."""
    arms = (arm - arm.constant for _, new in v.nexts for arm in arms_of(new, born))
    left = (arm.top for arm in arms if arm.atom and arm.rank > born and arm.top.kind == "var" and arm.top not in own)
    for atom in islice(dict.fromkeys(atom for atom in left if atom.role != "data"), 2):
        for limit in _limits(atom, v.choices(born), born):
            yield from (le(v.symbol.poly, limit + more) for more in (0, 1))


def _is_flag(v: Variable, born: int) -> bool:
    arms = {arm for _, new in v.nexts for arm in arms_of(new, born)} - {v.symbol.poly}
    return v.start.value in (0, 1, None) and bool(arms) and all(arm.value in (0, 1) for arm in arms)


def _limits(symbol: Atom, tests: list[Cond], born: int) -> list[Poly]:
    """What the tests compare it with, if that stays the same in the loop."""
    parts = (p.split(symbol) for test in tests for p in comparisons_in(test))
    found = (-rest * slope for slope, rest in parts if slope.value in (1, -1) and rest.rank < born)
    return list(dict.fromkeys(found))[:_MOST_LIMITS]
