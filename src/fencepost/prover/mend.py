"""Moves a point, one variable at a time, until it meets some conditions. To find no such point shows nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isqrt

from fencepost.prover.point import Point
from fencepost.terms import Atom, Cond

_MOST_VARIABLES = 6  # of one comparison, the newest first
_MOST_OPTIONS = 4  # of a disjunction
_MOST_BRANCHES = 3  # moves that break something, and are followed up
_SIZE_PER_STEP = 8  # comparisons in a disjunction
_BISECTIONS = 10


class Mender:
    """`steps` is the work left, in variables that are tried."""

    def __init__(self, conds: Sequence[Cond], steps: int) -> None:
        self._conds, self.steps = conds, steps
        self._about: dict[Atom, list[Cond]] = {}

    def mend(self, point: Point, broken: Sequence[Cond], kept: tuple[Cond, ...] = ()) -> Point | None:
        """The point meets all but the `broken` conditions. No move may undo one of `kept`, which rules out circles."""
        broken = list(broken)
        while broken:
            cond = broken.pop(0)
            if cond.kind == "and":
                broken[:0] = cond.parts
            elif point.holds(cond):
                kept = (*kept, cond)
            else:
                return self._choose(point, cond, broken, kept) if cond.parts else self._move(point, cond, broken, kept)
        return point

    def _choose(self, point: Point, cond: Cond, later: list[Cond], kept: tuple[Cond, ...]) -> Point | None:
        self.steps -= cond.size // _SIZE_PER_STEP
        if self.steps <= 0:
            return None
        for option in sorted(cond.parts, key=lambda part: _distance(point, part))[:_MOST_OPTIONS]:
            self.steps -= 1
            if self.steps > 0 and (found := self.mend(point, [option, *later], kept)):
                return found
        return None

    def _move(self, point: Point, cond: Cond, later: list[Cond], kept: tuple[Cond, ...]) -> Point | None:
        """A condition on a newer variable than the one that moves is easy to mend in turn, so it counts for little."""
        moves: list[tuple[int, Point, list[Cond]]] = []
        for atom in sorted(cond.variables, reverse=True)[:_MOST_VARIABLES]:
            self.steps -= 1
            for trial in _solutions(point, cond, atom) if self.steps > 0 else ():
                if trial.satisfies(c for c in kept if atom in c.variables):
                    broken = [c for c in self._on(atom) if c not in later and not trial.holds(c)]
                    moves.append((sum(1 if max(c.variables) > atom else 8 for c in broken), trial, broken))
            if any(not cost for cost, _, _ in moves):
                break
        for cost, trial, broken in sorted(moves, key=lambda move: move[0])[:_MOST_BRANCHES]:
            if (found := self.mend(trial.settled(), [*broken, *later], (*kept, cond))) or not cost:
                return found
        return None

    def _on(self, atom: Atom) -> list[Cond]:
        if atom not in self._about:
            self._about[atom] = [cond for cond in self._conds if atom in cond.variables]
        return self._about[atom]


def _distance(point: Point, cond: Cond) -> int:
    return sum(part.size for part in cond.conjuncts if not point.holds(part))


def _solutions(point: Point, cond: Cond, atom: Atom) -> Iterator[Point]:
    """At most one point, near this one, at which a comparison holds."""
    (lo, hi), start = point.limits(atom), point.atom(atom)
    before, at = (start, point.poly(cond.poly)), min(max(start + 1 if start < hi else start - 1, lo), hi)
    for _ in range(3 * (at != start)):  # by secants
        if (trial := point.moved(atom, at)).holds(cond):
            yield _nearest(point, cond, atom, trial)
            return
        value = trial.poly(cond.poly)
        if value == before[1]:
            break
        rise, run = value - before[1], at - before[0]
        step = -(value * run // rise) if (value * run * rise < 0) else -value * run // rise
        before, at = (at, value), min(max(at + step, lo), hi)
        if at == before[0]:
            break
    for at in dict.fromkeys((0, 1, hi, lo)):
        if lo <= at <= hi and at != start and (trial := point.moved(atom, at)).holds(cond):
            yield _nearest(point, cond, atom, trial)
            return


def _nearest(point: Point, cond: Cond, atom: Atom, far: Point) -> Point:
    """A move that goes too far breaks more."""
    lo, hi = point.limits(atom)
    start = min(max(point.atom(atom), lo - 1), hi + 1)
    sign = 1 if far.atom(atom) > start else -1
    short, long = 0, abs(far.atom(atom) - start)
    for n in range(_BISECTIONS if cond.kind == "ge" else 0):
        if long - short < 2 or far.poly(cond.poly) == 0:
            break
        middle = long - 1 if n == 0 else isqrt((short + 1) * long) if 4 * short < long else (short + long) // 2
        if (trial := point.moved(atom, start + sign * middle)).holds(cond):
            far, long = trial, middle
        else:
            short = middle
    return far
