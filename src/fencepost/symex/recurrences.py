"""A running sum that lives in its table, as in `start[i + 1] = start[i] + n`, is one more variable of its loop.

So is a pointer that advances evenly, as in `row[i] = row[i - 1] + width`. Its place moves with the round.
A round that does not leave a known value at the next place makes it unknown.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from fencepost.ir.nodes import PTR, int_type
from fencepost.prover import simplify
from fencepost.symex import memory, packing
from fencepost.symex.carried import Slot
from fencepost.symex.history import Layer, Write
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import ANYTHING, UNKNOWN_BYTES, WILD, Int, Object, Ptr, Value, pointer
from fencepost.terms import ZERO, Poly, Rewriter, const, variable, variables_in


@dataclass(eq=False, kw_only=True)
class Recurrence(Slot):
    table: Object
    now: Poly  # its offset at the start of a round
    following: Poly  # and at the end
    written: Poly  # by the rough pass
    read: Value | None = None  # by the rough pass, at `now`

    def get(self, run: Run, state: State) -> Value:
        at = simplify(state.context, self.following)
        value = self._at(state, at) if at.value is None else memory.read(run, state, self.table, at, self.type)
        value = packing.as_type(run, state, value, self.type)
        if isinstance(value, Ptr) and [target.object for target in value.targets] != self.objects:
            return pointer(ANYTHING, variable("offset", -(1 << 63), 1 << 63))  # which no step explains
        return value

    def _at(self, state: State, offset: Poly) -> Value:
        seen = state.recent.get(self.table, {}).items()
        found = (v for (at, size), v in seen if size == self.type.size and state.context.range(at - offset) == (0, 0))
        return next(found, UNKNOWN_BYTES)

    def put(self, run: Run, state: State, value: Value) -> None:
        key = simplify(state.context, self.now), self.type.size
        state.recent[self.table] = {**state.recent.get(self.table, {}), key: value}

    def leave(self, run: Run, state: State, value: Value) -> None:
        """If the loop is left with the value still in place, later reads find it there."""
        if isinstance(value, Int) and self._at(state, self.now) is value:
            held = memory.contents_of(run, state, self.table)
            last = Write(self.table, run.instr, state.context, state.guards, self.now, const(self.type.size), value)
            state.memory[self.table] = held._replace(layers=memory.layered(run, held, Layer([last])))


def recurrences(
    run: Run, entry: State, back: State, writes: list[Write], even: Rewriter, rounds: Poly, born: int, sums: set[Poly]
) -> Iterator[Recurrence]:
    """`back` ends the rough pass that made the writes, and `sums` are the first values of its uneven variables."""
    previous, first = Rewriter({rounds.top: rounds - 1}), Rewriter({rounds.top: ZERO})
    for n, write in enumerate(writes):
        table, size, following = write.object, write.length.value, even.poly(write.offset)
        if not isinstance(write.what, Int) or size not in (4, 8) or table.born > born or table.row or table.gauge:
            continue
        if variables_in(following, above=born) == [rounds.top]:
            now, type_ = previous.poly(following), int_type(8 * size)
            read = next((v for (at, _), v in back.recent.get(table, {}).items() if even.poly(at) == now), None)
            held = memory.contents_of(run, entry, table).cells.get(first.poly(now).constant)
            if isinstance(read, Int) or (held and isinstance(held.value, Int) and held.value.poly in sums):
                start = packing.as_type(run, entry, memory.read(run, entry, table, first.poly(now), type_), type_)
                yield Recurrence(
                    (table, -1 - n),
                    type_,
                    start,
                    table=table,
                    now=now,
                    following=following,
                    written=write.what.poly,
                    read=read,
                )


def steps(
    run: Run, entry: State, back: State, writes: list[Write], even: Rewriter, rounds: Poly, born: int
) -> Iterator[Recurrence]:
    """Those of pointers, whose `written` is what a round adds. The rough pass has not known what they lead into."""
    previous, first = Rewriter({rounds.top: rounds - 1}), Rewriter({rounds.top: ZERO})
    for n, write in enumerate(writes):
        table, written = write.object, write.what
        if not isinstance(written, Ptr) or written.targets[0].object is not ANYTHING or table.born > born:
            continue
        now, step = previous.poly(following := even.poly(write.offset)), written.targets[0].offset
        if variables_in(following, above=born) != [rounds.top] or step.rank > born or table.row or table.gauge:
            continue
        if any(even.poly(at) == now and seen == WILD for (at, _), seen in back.recent.get(table, {}).items()):
            start = memory.read(run, entry, table, first.poly(now), PTR)
            if isinstance(start, Ptr) and len(start.targets) == 1 and start.targets[0].object is not ANYTHING:
                objects, key = [start.targets[0].object], (table, -1 - n)
                yield Recurrence(key, PTR, start, objects, table=table, now=now, following=following, written=step)
