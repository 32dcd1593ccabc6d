"""Passes over code. What it may write or compute becomes unknown, and it is taken to end."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from fencepost.ir.flow import Loop, flow_of, instructions_under
from fencepost.ir.nodes import Block, Function, Instr
from fencepost.replay import integers
from fencepost.replay.plan import Skip
from fencepost.replay.values import UNKNOWN, Cause, LacksData, Pointer, Registers, Stack, Stuck, Value, number_of, wrap
from fencepost.replay.world import World


def both_ways(world: World, function: Function, block: Block, r: Registers) -> Block:
    """A test of unknown data does not matter if both ways meet again, if only after a loop that one of them leaves."""
    join = _over(world, flow_of(function).diamond(block, world.plan.reached), r) or around(world, function, block, r)
    if join is None:
        raise LacksData(f"a branch{world.where(block.body[-1])} depends on data that is not known")
    return join


def around(world: World, function: Function, block: Block, r: Registers) -> Block | None:
    """Where the run goes on after the innermost loop around the block that can be passed over."""
    loop = flow_of(function).innermost.get(block)
    while loop:
        if join := rest(world, function, loop, r):
            return join
        loop = loop.parent
    return None


def call(world: World, function: Function, site: Instr) -> bool:
    """Passes over the rest of a call on the host, if it surely returns."""
    stack, blocks = (*world.calls, site), flow_of(function).order
    is_known = blocks[0] in world.plan.reached  # else nothing says what it writes
    if world.thread or not is_known or (world.plan.target or ())[: len(stack)] == stack or _may_stop(world, blocks):
        return False
    try:
        world.forget_writes_of(blocks)
    except Stuck:
        return False
    world.outcome.skipped_blocks.update(blocks)
    world.outcome.skipped_loops += 1
    return True


def _may_stop(world: World, blocks: Iterable[Block]) -> bool:
    return any(instr.op == "stop" for instr in instructions_under(world.program, blocks, world.plan.reached))


def rest(world: World, function: Function, loop: Loop, r: Registers) -> Block | None:
    """Where the run goes on after the loop, if its other rounds can be passed over."""
    flow = flow_of(function)
    found = flow.after(loop, world.plan.reached) if flow.counts(loop) else None
    try:
        join = _over(world, found, r)
    except Stuck:
        return None
    world.outcome.skipped_loops += join is not None
    return join


def _over(world: World, found: tuple[Block, set[Block]] | None, r: Registers) -> Block | None:
    if found is None or _may_stop(world, found[1]):
        return None
    join, between = found
    if _is_under(world, world.plan.target or (), between):
        return None
    world.forget_writes_of(between)
    world.outcome.skipped_blocks |= between
    for block in between:  # with some ways dead, a value can reach the join without a phi
        for dest in (*(phi.dest for phi in block.phis), *(i.dest for i in block.body if i.dest is not None)):
            r[dest] = UNKNOWN
    for phi in join.phis:
        r[phi.dest] = UNKNOWN
    return join


def _is_under(world: World, stack: Stack, blocks: Iterable[Block]) -> bool:
    """Whether the stack leads through these blocks of the running call."""
    depth = len(world.calls)
    return len(stack) > depth and stack[:depth] == world.calls and any(stack[depth] in block.body for block in blocks)


class Leap(NamedTuple):
    """A skip whose loop has been entered."""

    skip: Skip
    starts: dict[int, Value]


def planned(world: World, loop: Loop, r: Registers) -> Leap | None:
    """Takes the loop's skip from the plan, as the loop is entered."""
    types = {phi.dest: phi.type for phi in loop.header.phis}
    for skip in world.plan.skips:
        if skip.header is loop.header and skip.calls == world.calls:
            starts = {n: world.typed(r[n], types[n]) for n in skip.steps}
            if all(_starts_at(starts[n], start, types[n].bits) for n, (start, _) in skip.steps.items()):
                world.plan.skips.remove(skip)
                return Leap(skip, starts)
    return None


def can_wait(world: World, loop: Loop) -> bool:
    """Whether nothing in the loop counts on the plan's round, so that it may first be run for a while."""
    inner = ((*skip.calls, skip.header.body[-1]) for skip in world.plan.skips)
    return not any(_is_under(world, stack, loop.blocks) for stack in (world.plan.target or (), *inner))


def rounds(world: World, function: Function, loop: Loop, leap: Leap, r: Registers) -> None:
    """Jumps to the round that the plan names, from that round or an earlier one."""
    skip, starts = leap
    world.forget_writes_of(loop.blocks)
    world.outcome.skipped_rounds += skip.rounds
    for phi in loop.header.phis:
        start, moved = starts.get(phi.dest, UNKNOWN), skip.rounds * skip.steps.get(phi.dest, (0, 0))[1]
        if type(start) is Pointer:
            r[phi.dest] = start._replace(offset=start.offset + moved)
        elif start is UNKNOWN or not moved:
            r[phi.dest] = start
        else:
            number = number_of(start) + moved
            update = next(v for b, v in phi.incoming.items() if b in loop.blocks)
            instr = flow_of(function).definitions.get(update) if isinstance(update, int) else None
            origin = Cause((*world.calls, instr), f"the loop's variable reaches {number}") if instr else None
            r[phi.dest] = integers.made(number, phi.type.bits, getattr(start, "spoiled", None), origin)


def _starts_at(value: Value, start: int, bits: int) -> bool:
    return (
        value is not UNKNOWN and wrap((value.offset if type(value) is Pointer else number_of(value)) - start, bits) == 0
    )
