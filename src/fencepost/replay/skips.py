"""Passes over code. What it may write or compute becomes unknown, and it is taken to end."""

from __future__ import annotations

from fencepost.ir.flow import Loop, flow_of, instructions_under
from fencepost.ir.nodes import Block, Function
from fencepost.replay import integers
from fencepost.replay.operations import Registers
from fencepost.replay.values import UNKNOWN, Cause, Pointer, Stuck, Value, number_of, wrap
from fencepost.replay.world import World


def both_ways(world: World, function: Function, block: Block, r: Registers) -> Block:
    """A test of unknown data does not matter if both ways meet again, if only after a loop that one of them leaves."""
    flow = flow_of(function)
    if join := _over(world, flow.diamond(block, world.plan.reached), r):
        return join
    loop = flow.innermost.get(block)
    while loop:
        if join := rest(world, function, loop, r):
            return join
        loop = loop.parent
    raise Stuck("a branch depends on data that is not known")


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
    if found is None or any(i.op == "stop" for i in instructions_under(world.program, found[1], world.plan.reached)):
        return None
    (join, between), target, depth = found, world.plan.target or (), len(world.calls)
    if target[:depth] == world.calls and any(instr in block.body for instr in target[depth:][:1] for block in between):
        return None
    world.forget_writes_of(between)
    world.outcome.skipped_blocks |= between
    for block in between:  # with some ways dead, a value can reach the join without a phi
        for dest in (*(phi.dest for phi in block.phis), *(i.dest for i in block.body if i.dest is not None)):
            r[dest] = UNKNOWN
    for phi in join.phis:
        r[phi.dest] = UNKNOWN
    return join


def rounds(world: World, function: Function, loop: Loop, r: Registers) -> None:
    """Jumps to the round that the plan names."""
    types = {phi.dest: phi.type for phi in loop.header.phis}
    for skip in world.plan.skips:
        if skip.header is loop.header and skip.calls == world.calls:
            starts = {n: world.typed(r[n], types[n]) for n in skip.steps}
            if all(_starts_at(starts[n], start, types[n].bits) for n, (start, _) in skip.steps.items()):
                break
    else:
        return
    world.plan.skips.remove(skip)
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
