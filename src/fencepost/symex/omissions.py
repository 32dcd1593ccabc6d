"""Leaves out a kernel, a call or a loop that is too slow or too deep, so that what follows can still be checked.

It is taken to have changed and freed all that it could, which errs toward `unknown`. The report names it.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Container
from contextlib import suppress
from itertools import chain, count
from typing import TypeVar

from fencepost.ir import effects, remainder
from fencepost.ir.flow import Loop, flow_of
from fencepost.ir.nodes import Block, Function, Space, short_title
from fencepost.prover import Effort, OutOfTime, prove
from fencepost.symex import access, memory
from fencepost.symex.obligations import Obligation, Omission, Stack
from fencepost.symex.pace import Part, TooSlow
from fencepost.symex.rough import Exits
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.values import Object, Ptr, Value, coin, pointer, unknown
from fencepost.terms import FALSE

T = TypeVar("T")
Calls = list[tuple[State, list[Value]]]
Results = list[tuple[State, Value]]
UNKNOWN_CALLEE = "the function that this pointer calls is not known"
STANDARD_HEADERS = "/bits/"
_HOPELESS = 2  # calls of a function that were too slow, after which no other is tried
_ALLOCATED = {"host": (Space.HEAP,), "device": (Space.DEVICE, Space.MANAGED, Space.PINNED)}


def kernel(run: Run, host: State, function: Function, args: list[Value], explore: Callable[[], T]) -> T | None:
    """None if it is left out."""
    point, frames = run.savepoint(), list(run.frames)
    with run.pace.kernel(function) as limit:
        run.root.deadline = limit if run.checking else min(limit, (3 * run.pace.hasty_from + limit) / 4)
        try:
            if function not in run.left_out:
                return explore()
        except OutOfTime:
            if time.monotonic() > run.deadline:
                raise
        finally:
            run.root.deadline = run.deadline
    run.interrupted, run.frames = (), frames
    del run.log[point[1] :], run.ended[point[2] :]
    for obj in within_reach(run, host, function.blocks, args):
        if obj.space not in (Space.CONSTANT, Space.SHARED) and (obj.space.reachable(True) or obj in run.pinned):
            memory.forget(run, host, obj)
    run.outputs[function] = list(range(len(args)))
    run.left_out.update([function] * run.checking)
    report(
        run, host, f"`{short_title(function.title)}`", function.blocks, Omission(frozenset([run.instr]), (function,))
    )
    return None


def call(run: Run, function: Function, calls: Calls, invoke: Callable[[Calls], Results]) -> Results:
    site = run.instr
    if run.launch or not (site.place and site.place.in_user_code):
        return invoke(calls)
    before = [(state.fork(), args) for state, args in calls]
    if sum(key[1] is function for key in run.left_out if isinstance(key, tuple)) >= _HOPELESS:
        run.left_out.add((site, function))
    home = function.place.file if function.place else site.place.file
    library = None if home == site.place.file or STANDARD_HEADERS in home else home
    tries = chain([calls], ([(state.fork(), args) for state, args in before] for _ in count()))
    if (results := _attempt(run, (site, function), function.blocks, lambda: invoke(next(tries)), library)) is not None:
        return results
    report(run, before[0][0], f"`{short_title(function.title)}`", function.blocks, Omission(frozenset([site])))
    return _skip(run, function, before)


def unfollowed(run: Run, function: Function, calls: Calls, why: str) -> Results:
    """For a call that cannot be followed, however much time there is."""
    if run.guessing:  # the bound may be plain to a pass that knows more
        return []
    reason = f"{why} (in `{function.title}`) is not supported"
    omission = Omission(frozenset(instr for block in function.blocks for instr in block.body))
    is_new = function.blocks[0] not in run.reached
    cuts = is_new if run.launch else remainder.may_launch(run.program, function.blocks)  # some kernel stays unfinished
    possible = [(state, args) for state, args in calls if not prove(state.context, FALSE, Effort.NORMAL)]
    for state, _ in possible:
        run.unsupported(state, reason, cuts=cuts, omission=omission)
    run.miss(remainder.blocks_under(run.program, function.blocks) if possible and run.checking else (), wholly=True)
    return _skip(run, function, possible)


def unknown_callee(run: Run, calls: Calls) -> Results:
    """On the host. It may be any function whose address the program takes, or one of a library's."""
    site, blocks = (
        run.instr,
        [b for function in remainder.addressed(run.program, run.frames[0][0]) for b in function.blocks],
    )
    omission = Omission(frozenset(instr for block in blocks for instr in block.body), by_address=True)
    possible = [(state, args) for state, args in calls if not prove(state.context, FALSE, Effort.NORMAL)]
    for state, args in possible:
        run.unsupported(state, UNKNOWN_CALLEE, omission=omission)
        _spoil(run, state, blocks, [(arg, True) for arg in args])
    run.miss(remainder.blocks_under(run.program, blocks) if possible and run.checking else (), wholly=True)
    return [(state, unknown(site.type, "the result of a call that was left out")) for state, _ in possible]


def _skip(run: Run, function: Function, calls: Calls) -> Results:
    written = effects.written_parameters(run.program, function)
    for state, args in calls:
        _spoil(run, state, function.blocks, [(arg, n in written) for n, arg in enumerate(args)])
    return [(state, unknown(function.returns, "the result of a call that was left out")) for state, _ in calls]


def loop(run: Run, own: Loop, entry: State, execute: Callable[[], Exits]) -> Exits:
    if run.launch:
        return execute()
    if (exits := _attempt(run, (own, run.calls), own.blocks, execute)) is not None:
        return exits
    function = run.frames[-1][0]
    blocks = [block for block in flow_of(function).order if block in own.blocks]
    state, run.instr = entry.fork(), own.header.body[-1]
    written, used = effects.written_registers(run.program, blocks), effects.used_registers(blocks)
    _spoil(run, state, blocks, [(value, r in written) for r, value in state.registers.items() if r in used])
    report(run, state, "this loop", blocks, Omission(frozenset(instr for block in blocks for instr in block.body)))
    exits = []
    for target in dict.fromkeys(way for block in blocks for way in block.ways if way not in own.blocks):
        left, chosen = state.fork(), coin()
        left.registers |= {phi.dest: unknown(phi.type, "the result of a loop that was left out") for phi in target.phis}
        with suppress(PathEnds):
            left.take(chosen)
            exits.append((target, left))
            state.take(~chosen)
    return exits


def unfinished_kernels(run: Run, entry: Function) -> list[Function]:
    """Those that were left out, or may be launched on a path that was not followed to its end."""
    found = [kernel for o in run.open if o.omission for kernel in o.omission.kernels]
    cuts = [[(run.owners[i], i) for i in s if i in run.owners] for s in {o.stack for o in run.open if o.cuts}]
    found += remainder.unfinished(run.program, entry, cuts)
    for stack in dict.fromkeys(o.stack for o in run.open if o.kind == "unsupported" and o.situation.thread):
        for parent in (function for function in map(run.owners.get, stack) if function and function.is_kernel):
            found += remainder.started_on_device(run.program, parent, stack[-1])
    if any(o.omission and o.omission.by_address for o in run.open):
        found += remainder.kernels_under(run.program, remainder.addressed(run.program, entry))
    if cuts or any(o.omission for o in run.open):  # it may have been behind a pointer to a function
        found += [each for each in remainder.unfinished(run.program, entry, [[]]) if each.title not in run.kernels]
    found += [f for kernel in found for f in remainder.functions_under(run.program, kernel.blocks) if f.is_kernel]
    return list(dict.fromkeys(found))


def accesses(run: Run) -> list[Stack]:
    """Those in the calls and loops that were left out."""
    code = {instr for o in run.open if o.omission and not o.omission.kernels for instr in o.omission.code}
    return [stack for stack in run.accesses if not code.isdisjoint(stack)]


def cleared(first: Run, deep: Run, doubts: Container[Stack]) -> set[Stack]:
    """What was open in the first run, and is not in a deep one that has left out parts and has these doubts.

    The first fault of any execution is open in both runs, unless it is in such a part.
    """
    gaps = {o.stack for o in first.open if o.kind == "unsupported"}
    if (
        first.folded
        or deep.folded
        or any(o.cuts or (o.kind == "unsupported" and o.stack not in gaps) for o in deep.open)
    ):
        return set()
    code = {instr for o in deep.open if o.omission for instr in o.omission.code}
    return (
        {o.stack for o in first.open if o.stack not in doubts and code.isdisjoint(o.stack)}
        - gaps
        - first.leaning
        - deep.leaning
    )


def _attempt(
    run: Run, key: object, blocks: Collection[Block], explore: Callable[[], T], library: str | None = None
) -> T | None:
    if key in run.left_out:
        return None
    start = time.monotonic() - run.pace.spent_on[key]
    part = Part(start, lambda: remainder.may_launch(run.program, blocks), library, key)
    point, frames, instr = run.savepoint(), list(run.frames), run.instr
    run.pace.parts.append(part)
    try:
        return explore()
    except TooSlow as slow:
        outer = run.pace.parts[-2:-1]
        if slow.part is not part:
            raise
        if run.deep and run.summarising and outer and not outer[0].launches():
            raise TooSlow(outer[0]) from None
        run.frames, run.instr = frames, instr
        if not (is_retried := run.deep and not run.summarising):
            run.left_out.add(key)
            run.pace.slow_files.update(filter(None, [library or (instr.place and instr.place.file)]))
        del run.log[point[1] :], run.ended[point[2] :]
    finally:
        run.pace.leave(part)
    if not is_retried:
        return None
    run.roll_back(point)
    run.pace.spent_on.clear()
    with run.mode(deep=False):  # as the first run did, which loses only the contents of what it writes
        return _attempt(run, key, blocks, explore, library)


def within_reach(run: Run, state: State, blocks: Collection[Block], values: list[Value]) -> list[Object]:
    named = [pointer(memory.static(run, name)) for name in remainder.variables_under(run.program, blocks)]
    return access.reachable(run, state, [*values, *named])


def _spoil(run: Run, state: State, blocks: Collection[Block], given: list[tuple[Value, bool]]) -> None:
    """`given` has the values that the code starts with, and whether it may write through each."""
    only_read = {t.object for value, written in given if isinstance(value, Ptr) and not written for t in value.targets}
    held = [value for obj in only_read for value in access.held_by(run, state, obj)]
    others = [value for value, written in given if written or not isinstance(value, Ptr)]
    sides = effects.freed_sides(remainder.blocks_under(run.program, blocks))
    for obj in within_reach(run, state, blocks, [*held, *others]):
        memory.forget(run, state, obj)
        if obj in state.memory and any(obj.space in _ALLOCATED[side] for side in sides):
            state.memory[obj] = state.memory[obj]._replace(dead=state.memory[obj].dead | coin())


def report(run: Run, state: State, what: str, blocks: Collection[Block], omission: Omission) -> None:
    if run.checking and not any(o.omission == omission for o in run.open):
        run.miss(remainder.blocks_under(run.program, blocks), wholly=True)
        reason = f"time ran out in {what}, which was not checked to its end; raise --timeout"
        run.open.append(Obligation("timeout", run.stack, reason, None, run.situation(state), omission=omission))
