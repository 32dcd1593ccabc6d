"""A counter in shared memory that was cleared, and that threads have only added to, is a tally at the next barrier."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from fencepost.ir.nodes import Space, int_type
from fencepost.prover import Effort, prove
from fencepost.symex import memory, tallies
from fencepost.symex.additions import all_added
from fencepost.symex.history import Add, Write
from fencepost.symex.recall import Reader
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, signed_range
from fencepost.terms import ZERO, Poly, all_of, between, eq, le


class Counter(NamedTuple):
    adds: list[Write]
    most: Poly


def find(run: Run, state: State, launch: Launch) -> Iterator[Counter]:
    """Before the barrier."""
    writes = [w for w in run.log[launch.log_start :] if w.object.space == Space.SHARED and w.epochs & state.epochs]
    firsts = {(w.object, w.offset.value, w.length.value): w for w in writes if isinstance(w.what, Add)}
    for (obj, at, size), first in firsts.items() if len(state.epochs) == 1 else ():
        adds = [w for w in writes if w.object is obj and w.stripe.meets(first.stripe)]
        are_alike = all(_adds_now(run, w) and (w.stripe, w.length) == (first.stripe, first.length) for w in adds)
        if at is None or size is None or not are_alike:
            continue
        start = Reader(state.context, first.offset, size).recall(memory.contents_of(run, state, obj))
        most = all_added(state.context, adds, launch.threads_born)
        if start is None or start.value != ZERO or most is None:
            continue
        if prove(state.context, le(most, signed_range(8 * size)[1]), Effort.NORMAL):
            yield Counter(adds, most)


def _adds_now(run: Run, write: Write) -> bool:
    """One from before a loop would be counted in each of its rounds."""
    return isinstance(write.what, Add) and set(run.rounds) <= set(write.coordinates)


def settle(run: Run, state: State, launch: Launch, counter: Counter) -> None:
    """After the barrier. What a thread has found, plus what it has added, is at most the last value."""
    obj, at, size = counter.adds[0].object, counter.adds[0].offset, counter.adds[0].length.constant
    value = memory.read(run, state, obj, at, int_type(8 * size))  # from here on, a write that races with it is found
    rivals = launch.rivals(obj, state.epochs)
    if not isinstance(value, Int) or not all(rival.is_by_first for rival in rivals.values()):
        return
    top = signed_range(8 * size)[1]
    last = tallies.of_block(run, obj.title, min(state.context.range(counter.most)[1], top), counter.adds)
    state.assume(le(last, counter.most))
    for write in counter.adds:
        assert isinstance(write.what, Add)
        found = write.what.found
        if (
            found
            and write.coordinates == run.coordinates
            and prove(write.context, between(found, 0, top), Effort.NORMAL)
        ):
            state.assume(~all_of(write.guards) | le(found + write.what.amount, last))
    if not rivals:
        state.recent[obj] = {**state.recent[obj], (at, size): Int(last, value.hazards)}
    elif prove(state.context, between(value.poly, -top, top), Effort.NORMAL):
        state.assume(~launch.is_first_thread | eq(value.poly, last))
