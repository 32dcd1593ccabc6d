"""What the writes of one symbolic round say of a loop that has ended: which cells they cover, and how large they are.

A *last value* is a variable older than the loop, which each way out sets equal to a variable of the loop. A write can
name it though a read renames all that belongs to the write's round.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property

from fencepost.ir.nodes import Block
from fencepost.prover import Effort, bounds_without, prove
from fencepost.symex import memory
from fencepost.symex.cursors import fills, older_part, stride_of
from fencepost.symex.history import Copy, Covered, Layer, Related, Rising, Write
from fencepost.symex.invariants import short_of_end
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import LAST_VALUE, Int, Object
from fencepost.terms import (
    FALSE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    any_of,
    atoms_in,
    between,
    const,
    div,
    eq,
    ge,
    le,
    lt,
    variable,
    variables_in,
)


class Completion:
    def __init__(self, entry: State, rounds: Poly, born: int, backs: list[State], exits: Sequence[tuple[Block, State]]):
        self._entry, self._rounds, self._born, self._backs = entry, rounds, born, backs
        self._exits = [state for _, state in exits]
        self._stay = any_of(all_of(self._own(back.guards)) for back in backs)
        self._lasts: dict[Poly, Poly] = {}

    def _own(self, guards: tuple[Cond, ...]) -> tuple[Cond, ...]:
        return guards[len(self._entry.guards) :]

    def _last(self, number: Poly) -> Poly:
        if number not in self._lasts:
            last = self._lasts[number] = variable(LAST_VALUE, *number.range(), after=self._born - 1)
            for state in self._exits:
                state.context = state.context.assume(eq(last, number)) or state.context
        return self._lasts[number]

    def _always(self, conds: list[Cond]) -> bool:
        """Whether each holds at the end of a round, on its way back."""
        return all(prove(back.context, cond, Effort.NORMAL) for back, cond in zip(self._backs, conds, strict=True))

    def reads(self, run: Run, changed: Container[Object]) -> list[Write]:
        """Each integer that an outermost loop of the host reads, as if the round wrote it back at its end."""
        if run.crowd or len(run.rounds) > 1 or len(self._backs) != 1:
            return []
        (back,), own = self._backs, [self._rounds.top]
        return [
            Write(obj, run.instr, back.context, back.guards, at, const(size), value, coordinates=run.rounds)
            for obj, seen in back.recent.items()
            if obj.born < self._born and obj not in changed and not (obj.keeps or obj.read_only)
            if not any(layer.rows for layer in memory.contents_of(run, back, obj).layers)
            for (at, size), value in seen.items()
            if isinstance(value, Int) and size > 1 and variables_in(at, above=self._born) == own
        ]

    def publish(self, run: Run, reads: list[Write]) -> None:
        """What each round has tested of its element, or a maximum that bounds it, then holds for the buffer."""
        for read in reads:
            assert isinstance(read.what, Int)
            is_tested = any(v.role == "data" for v in read.what.poly.variables() & self._stay.variables)
            for state in self._exits if is_tested or read.context is not self._backs[0].context else ():
                for each in (read, *_at_source(run, state, read)):
                    held = memory.contents_of(run, state, each.object)
                    layers = memory.layered(run, held, Layer([each], self._born))
                    state.memory[each.object] = held._replace(layers=layers)

    def bound(self, writes: list[Write], now: Poly, nexts: list[Poly], unit: int, related: Related) -> None:
        """What a round stores below a variable that never falls is at most its last value, as a row's start is.

        The variable counts in `unit`s, as the end of a vector does in bytes.
        """
        linked = set(variables_in(now, *nexts, above=self._born)) - {self._rounds.top}
        values = {w: w.what.poly for w in writes if isinstance(w.what, Int) and linked & w.what.poly.variables()}
        if not values or not self._always([between(new, now, now.top.hi) for new in nexts]):
            return
        if len(nexts) == 1 and any(v.role == "data" for v in nexts[0].variables()):
            related.sums.append(Rising(now.top, nexts[0], self._last(self._rounds)))
        # If only the loop's test leaves it, a round that has passed the test is followed by another.
        test = all_of(self._own(self._backs[0].guards)[:1]) if self._backs else FALSE
        only_test = all(~test in state.guards for state in self._exits)
        for write, value in values.items():
            goes_on = only_test and test in write.guards
            if prove(write.context, le(value, div(now, unit)), Effort.NORMAL) or (
                goes_on
                and any(
                    self._always([le(most, div(new, unit)) for new in nexts]) for most in self._limits(write, value)
                )
            ):
                write.context = write.context.assume(le(value, div(self._last(now), unit))) or write.context
            if goes_on and len(nexts) == 1 and self._is_plain(write):
                write.context = write.context.assume(le(nexts[0], self._last(now))) or write.context

    def _limits(self, write: Write, value: Poly) -> list[Poly]:
        """Upper bounds that mean the same at the round's end. An inner loop's variables have other values there."""
        inner = min((v for v in write.coordinates if v > self._rounds.top), default=None)
        return [value] if inner is None or value.rank < inner else bounds_without(write.context, value, inner - 1, True)

    def relate(self, run: Run, writes: list[Write], related: Related) -> None:
        """Lets reads tell which of them see the same round."""
        run.related += [related] * bool(writes)
        for write in filter(self._is_plain, writes):
            write.related = related if write.coordinates[-1:] == (self._rounds.top,) else None

    def fill(self, run: Run, layer: Layer, now: Poly, start: Poly, nexts: list[Poly], counts_bytes: bool) -> None:
        """If each round writes all from a cursor to its next value, however it does, the loop leaves no gap."""
        assert layer.object
        shapes = {
            (older_part(write.offset, self._born), size, stride_of(write.offset, size))
            for write in layer.writes
            if (size := write.length.value) and any(v.role == "vague" for v in self._own_variables(write.offset))
            if not (self._is_plain(write) and now.top in write.coordinates)
        }
        # A round may write several elements, each after the last.
        is_one = len({(base - base.constant, *sizes) for base, *sizes in shapes}) == 1
        if is_one and self._backs and self._always([ge(new, now) for new in nexts]):
            base, size, stride = min(shapes, key=lambda shape: shape[0].constant)
            first, unit = (ZERO, 1) if counts_bytes else (base, stride)
            ends = zip(self._backs, (first + new * unit for new in nexts), strict=True)
            if all(fills(run, back, layer, layer.writes, first + now * unit, end, size) for back, end in ends):
                layer.covers += (Covered(self._entry.guards, first + start * unit, first + self._last(now) * unit),)

    def _own_variables(self, p: Poly) -> list[Atom]:
        return variables_in(p, above=self._born)

    def packed(self, writes: list[Write], now: Poly, start: Poly, nexts: list[Poly]) -> list[Write]:
        """Those of the form `a[m++] = x`, which leave no gap up to the last `m`, get that for their guards."""
        found = []
        for write in writes:
            if self._is_plain(write) and variables_in(write.offset, write.length, above=self._born) == [now.top]:
                when = all_of(self._own(write.guards))
                if self._always([eq(new, now) | (when & eq(new, now + 1)) for new in nexts]):
                    write.guards = (*self._entry.guards, ge(now, start), lt(now, self._last(now)))
                    write.coordinates = (*write.coordinates, now.top)
                    found.append(write)
        return found

    def _is_plain(self, write: Write) -> bool:
        """Of an integer, and in no inner loop."""
        return isinstance(write.what, Int) and not any(v > self._rounds.top for v in write.coordinates)

    def generalise(self, writes: list[Write]) -> None:
        """Adds to each write's guards that its round is reached at all."""
        self._join_branches(writes)
        k, convex = self._rounds, self._convex
        for write in writes:
            tested = all(part in write.guards for part in self._stay.conjuncts)
            if convex is not None:
                first, previous = (Rewriter({k.top: n}).cond(convex) for n in (ZERO, k - 1))
                now = [part for part in convex.conjuncts if part not in write.guards]
                write.guards += (first, *now) if tested else (le(k, 0) | (first & previous),)
            elif tested and isinstance(write.what, Int):
                others = (guard for guard in self._own(write.guards) if guard not in self._stay.conjuncts)
                write.guards = (*self._entry.guards, *others, lt(k, self._last(k)))
            else:
                write.guards += (le(k, 0),)

    def _join_branches(self, writes: list[Write]) -> None:
        """Where each way through a round writes a cell, it does not matter for coverage which of them does."""
        groups: dict[object, list[Write]] = {}
        for write in filter(self._is_plain, writes):
            groups.setdefault((write.object, write.offset, write.length), []).append(write)
        for group in groups.values():
            if not self._backs or any(set(self._own(write.guards)) <= set(self._stay.conjuncts) for write in group):
                continue
            if self._always([any_of(all_of(self._own(write.guards)) for write in group)] * len(self._backs)):
                for write in group:
                    write.guards = (*self._entry.guards, *self._stay.conjuncts)

    @cached_property
    def _convex(self) -> Cond | None:
        """Linear tests that are enough to go on. If they pass in the first round and a later one, they do between."""
        k, parts = self._rounds.top, []
        for part in self._stay.conjuncts:
            slope = part.poly.split(k)[0]
            if part.kind == "ne" and slope.value:  # an iterator that has not reached the end
                part = short_of_end(part, self._rounds)
            if part.kind != "ge" or atoms_in(part, above=self._born) not in ([], [k]) or k in slope.atoms():
                return None
            parts.append(part)
        return all_of(parts)


def _at_source(run: Run, state: State, read: Write) -> list[Write]:
    """The same read of the buffer from which its object was copied, if neither has changed since."""
    held = memory.contents_of(run, state, read.object)
    if held.cells or not held.layers or held.layers[-1].above is not None or len(held.layers[-1].writes) != 1:
        return []
    (copy,) = held.layers[-1].writes
    if (
        not isinstance(what := copy.what, Copy)
        or what.origin is None
        or state.memory.get(what.origin) is not what.source
    ):
        return []
    gap = read.offset - copy.offset
    if not prove(read.context, all_of([*copy.guards, between(gap, 0, copy.length - read.length)]), Effort.NORMAL):
        return []
    return [] if what.origin.row or what.origin.keeps else [replace(read, object=what.origin, offset=what.offset + gap)]
