"""A number that several threads make up together, such as the count of a vote or the total of a scan.

If one of them adds it to a counter, all groups together add no more than their threads have put in.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from fencepost.ir.nodes import Space
from fencepost.prover import Effort, prove
from fencepost.symex.additions import all_added
from fencepost.symex.history import Add, Write
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import NOTHING
from fencepost.terms import ONE, Atom, Cond, Poly, all_of, const, eq, ge, le, variable

_WORD = 4  # bytes


class Tally(NamedTuple):
    total: Poly  # the same in all threads of the group, and at most the sum of their parts
    parts: tuple[Write, ...]
    coordinates: tuple[Atom, ...]  # of the thread and the rounds in which it was taken
    leaders: tuple[Cond, ...]  # each holds in at most one thread of the group


def part(run: Run, state: State, amount: Poly = ONE, when: Cond | None = None) -> list[Write]:
    """What this thread puts in, as an addition that is made only if it is more than nothing."""
    when = ge(amount, 1) if when is None else when
    if (context := state.context.assume(when)) is None:
        return []
    write = Write(NOTHING, run.instr, context, (), const(0), const(_WORD), Add(amount), coordinates=run.coordinates)
    write.branches = (*state.guards, when)
    return [write]


def of_block(run: Run, name: str, most: int, parts: Iterable[Write]) -> Poly:
    """The variable for a total that every thread of the block gets."""
    assert run.launch
    total, place = variable(name, 0, most, "data"), run.launch.thread.thread
    if total.value is None:
        ends = ([0, 0, 0], [size - 1 for size in run.launch.block])
        leaders = tuple(all_of(map(eq, place, end)) for end in ends)
        run.launch.tallies[total.top] = Tally(total, tuple(parts), run.coordinates, leaders)
        run.launch.alike[total.top] = run.rounds
    return total


def alike(run: Run) -> frozenset[Atom]:
    """The variables that are the same in all threads of a block, at a barrier."""
    assert run.launch
    current = (v for v, rounds in run.launch.alike.items() if run.rounds[: len(rounds)] == rounds)
    return frozenset((*run.rounds, *current))


def parts_of(run: Run, state: State, space: Space, amount: Poly) -> tuple[Write, ...] | None:
    """Of the tally that this thread adds for its group, if it does."""
    assert run.launch
    met = amount.variables().union(*(cond.variables for cond in state.context.conds if amount.value is None))
    for tally in (run.launch.tallies[v] for v in sorted(met, reverse=True) if v in run.launch.tallies):
        if tally.coordinates != run.coordinates or not prove(state.context, le(amount, tally.total), Effort.NORMAL):
            continue
        if any(prove(state.context, leader, Effort.NORMAL) for leader in tally.leaders):
            above = run.launch.threads_born if space == Space.SHARED else run.launch.born
            if (most := all_added(run.launch.start, tally.parts, above)) is not None:
                state.assume(le(tally.total, most))
                return tally.parts
    return None
