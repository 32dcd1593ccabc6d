"""A std::vector that grows in a summarised loop gets elastic storage, so that one object serves every round.

Its own code still runs, and always finds room. After each push it is taken to be full and to have moved, which errs
toward overruns and dangling pointers. Replay runs the library's growth as it is.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from fencepost.ir import titles
from fencepost.ir.flow import Loop
from fencepost.ir.nodes import ANY_NEW, I64, PTR, Function, Space, link_name
from fencepost.prover import Effort, prove, simplify
from fencepost.symex import access, elastic, memory, overflows, packing
from fencepost.symex.history import Layer, Write
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, PathEnds, State
from fencepost.symex.values import NOTHING, NULL, Int, Object, Ptr, Target, Value, choose, coin, pointer
from fencepost.terms import TRUE, ZERO, Poly, all_of, const, ge, ite, le, lt, mark, variable

_GROWING = (
    "9push_back|12emplace_back|6insert|7emplace|17_M_default_append|14_M_fill_insert|14_M_fill_assign|13_M_assign_aux"
)
_MEMBER = re.compile(rf"_ZNK?St6vectorI(?!b).*?SaI\w*EE({_GROWING}|8capacity|4data)[EI]")
_LOOKING = ("data", "capacity")
FINISH, END = 8, 16  # after the pointer to the start
_ROOM = const(1 << 61)

Cells = dict[int, Cell]
Calls = list[tuple[State, list[Value]]]
Results = list[tuple[State, Value]]
T = TypeVar("T")


class _Grows(Exception):
    def __init__(self, holder: Object, at: int) -> None:
        self.holder, self.at = holder, at


class _OneOfSeveral(Exception):
    """A vector grows whose place depends on a loop's round."""

    def __init__(self, at: Poly) -> None:
        self.at = at


@cache
def _member(symbol: str) -> str:
    found = _MEMBER.match(link_name(symbol))
    return found[1].lstrip("0123456789") if found else ""


def is_special(symbol: str) -> bool:
    return bool(_member(symbol))


def loop(run: Run, loop: Loop, entry: State, execute: Callable[[State], T]) -> T:
    """Starts the loop again whenever a vector from before it turns out to grow in it."""
    point, frames, done = run.savepoint(), list(run.frames), set()
    while True:
        born = mark()
        run.instr = loop.header.body[-1]
        try:
            return execute(entry.fork())
        except _OneOfSeveral as row:
            if row.at.rank < born:
                raise
            run.roll_back(point)
            run.frames = list(frames)
            run.over_vectors.add(loop)
        except _Grows as grows:
            vector = grows.holder, grows.at
            if run.summarising and grows.holder.born < run.summarising[-1]:
                raise
            run.roll_back(point)
            run.frames = list(frames)
            if grows.holder.born > born:  # a first round that is run apart has made it, and will make it anew
                run.rigid.add((grows.holder.site, grows.at))
            elif vector in done or not _make_elastic(run, entry, *vector):
                run.rigid.add(vector)
            done.add(vector)


def _pointer(run: Run, state: State, holder: Object, at: int) -> Ptr:
    return packing.as_type(run, state, memory.read(run, state, holder, const(at), PTR), PTR)  # type: ignore[return-value]


def _span(state: State, start: Ptr, end: Ptr) -> Poly | None:
    """Bytes between two pointers that are both null or in the same block."""
    total, starts = ZERO, access.feasible(state, start)
    for when, obj, at in access.feasible(state, end):
        if obj is not NOTHING and (obj.space != Space.HEAP or obj.row or Target(when, obj, ZERO) not in starts):
            return None
        total = ite(when, at, total)
    return total


def _make_elastic(run: Run, state: State, holder: Object, at: int) -> bool:
    start = _pointer(run, state, holder, at)
    if (size := _span(state, start, _pointer(run, state, holder, at + FINISH))) is None:
        return False
    new = elastic.create(run, state, size).targets[0].object
    new.site = ANY_NEW
    olds = [t.object for t in access.feasible(state, start) if t.object is not NOTHING]
    for old in olds:
        state.usage -= ZERO if old.gauge else old.size
        if len(olds) == 1:
            state.memory[new], new.stored = memory.contents_of(run, state, old), old.stored
        elastic.redirect(state, old, new)
        run.texts.setdefault(new, {}).update(run.texts.get(old, {}))
        state.memory[old] = Contents({}, (), TRUE)  # for the pointers in tables and histories, which stay with it
    held, run.tails[new] = memory.contents_of(run, state, new), Layer([], appended=size)
    state.memory[new] = held._replace(layers=memory.layered(run, held, run.tails[new]))
    for offset, place in ((0, ZERO), (FINISH, size), (END, size)):
        memory.write(run, state, holder, const(at + offset), 8, pointer(new, place))
    return True


def count(run: Run, calls: Calls) -> Calls:
    """Checks a count before the library compares it, so that no path goes on with one that has wrapped to 0.

    Takes out of `calls`, and gives, those in which it has become negative. The library throws for them.
    """
    refused, given = [], list(calls)
    calls.clear()
    for state, args in given:
        with suppress(PathEnds):
            if isinstance(number := args[1], Int) and number.hazards and not run.guessing:
                if not prove(state.context, ge(number.poly), Effort.NORMAL):
                    with suppress(PathEnds):
                        (other := state.fork()).take(lt(number.poly, 0))
                        refused.append((other, args))
                    state.take(ge(number.poly))
                overflows.require_exact(run, state, number.hazards, "a size")
                state.assume(ge(exact := simplify(state.context, number.poly)))
                args = [args[0], Int(exact), *args[2:]]
            calls.append((state, args))
    return refused


def call(run: Run, function: Function, calls: Calls, invoke: Callable[[Function, Calls], Results]) -> Results:
    member, instr, results, plain = _member(function.name), run.instr, [], []
    for state, args in calls:
        holder, at, storage = _storage(run, state, args[0])
        if holder is None or storage is None or (member in _LOOKING and _is_exact(run, storage)):
            grows = holder and member not in _LOOKING and run.summarising and holder.born < run.summarising[-1]
            if holder and grows and run.rigid.isdisjoint([(holder, at), (holder.site, at)]):
                raise _Grows(holder, at)
            if holder is None and member not in _LOOKING:
                _try_each_row(run, state, args[0])
            plain.append((state, args))
            continue
        old, logged, cells = _size(run, state, holder, at), len(run.log), memory.contents_of(run, state, storage).cells
        if member not in _LOOKING:
            run.touch(holder.site, at, END + 8)  # the real vector, which a replay runs, may move
            state.context = state.context.assume(le(old, run.options.max_memory)) or state.context
            elastic.set_size(run, state, storage, _ROOM)
            memory.write(run, state, holder, const(at + END), 8, pointer(storage, _ROOM * 2))
        for after, value in invoke(function, [(state, args)]):
            run.instr = instr
            with suppress(PathEnds):
                new = _size(run, after, holder, at)
                if member.endswith("back"):
                    storage.element = (new - old).value or storage.element
                elif "assign" in member and (leaves := titles.leaves(titles.parse(function.title).owner.args[0])):
                    storage.element = titles.size_of(leaves)
                writes = [w for w in run.log[logged:] if w.object is storage]
                if storage in run.tails and not _fills(after, writes, cells, after.memory[storage].cells, old, new):
                    run.tails[storage].appended = None
                results.append((after, _finish(run, after, member, holder, at, storage, value)))
    return results + invoke(function, plain) if plain else results


def _try_each_row(run: Run, state: State, this: Value) -> None:
    """Once for each place. The few rows of a table of results can each be made elastic if their loop is unrolled."""
    holders = access.feasible(state, packing.as_type(run, state, this, PTR))  # type: ignore[arg-type]
    if len(holders) == 1 and run.summarising and run.stack not in run.over_vectors:
        _, holder, at = holders[0]
        if holder.size.value and holder.born < run.summarising[0] < at.rank:
            run.over_vectors.add(run.stack)
            raise _OneOfSeveral(at)


def _storage(run: Run, state: State, this: Value) -> tuple[Object | None, int, Object | None]:
    holders = access.feasible(state, packing.as_type(run, state, this, PTR))  # type: ignore[arg-type]
    if len(holders) != 1 or (at := holders[0].offset.value) is None or holders[0].object.space == Space.CODE:
        return None, 0, None
    blocks = [t for n in (0, FINISH) for t in access.feasible(state, _pointer(run, state, holders[0].object, at + n))]
    stretches = len(blocks) == 2 and blocks[0].object is blocks[1].object and blocks[0].object.gauge is not None
    alive = stretches and memory.contents_of(run, state, blocks[0].object).dead is ~TRUE
    return holders[0].object, at, blocks[0].object if alive else None


def _is_exact(run: Run, storage: Object) -> bool:
    """Its size is the vector's real capacity."""
    return storage.is_recycled and storage not in run.regrown


def _size(run: Run, state: State, holder: Object, at: int) -> Poly:
    return access.feasible(state, _pointer(run, state, holder, at + FINISH))[0].offset


def _fills(state: State, writes: list[Write], before: Cells, after: Cells, start: Poly, end: Poly) -> bool:
    """Whether the writes and the new cells leave no gap, as a constructor that skips a member would."""
    spans = {const(at): (const(cell.size), TRUE) for at, cell in after.items() if cell is not before.get(at)}
    spans |= {write.offset: (write.length, all_of(write.guards)) for write in writes}
    reach, happen = simplify(state.context, start), TRUE
    while span := spans.pop(reach, None):
        reach, happen = reach + span[0], happen & span[1]
    return prove(state.context, le(end, start) | (happen & le(end, reach)), Effort.NORMAL)


def _finish(run: Run, state: State, member: str, holder: Object, at: int, storage: Object, value: Value) -> Value:
    size = _size(run, state, holder, at)
    if member == "data":  # the real vector may not have allocated yet
        return choose(le(size, 0) & coin(), NULL, value) if state.context.range(size)[0] <= 0 else value
    if member == "capacity":
        least = packing.as_type(run, state, value, I64)
        assert isinstance(least, Int)
        return Int(least.poly + variable("the spare capacity of a vector", 0, 1 << 40))
    state.assume(le(size, run.options.max_memory))
    elastic.set_size(run, state, storage, size)
    memory.write(run, state, holder, const(at + END), 8, pointer(storage, size))
    elastic.move(run, state, storage, (holder, at, at + END + 8))
    return value
