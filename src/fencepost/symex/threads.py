"""What one symbolic thread knows of the others: its coordinates, barriers, votes and atomics."""

from __future__ import annotations

from fencepost.ir.nodes import Instr
from fencepost.symex import access, barriers, counters, integers, memory, packing, stored_integers, tallies, warps
from fencepost.symex.history import Add
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Ptr, Value, boolean, choose, coin, joined, truth, unknown
from fencepost.terms import TRUE, ZERO, const, eq, le, mark, variable


def special(run: Run, state: State, instr: Instr) -> Int:
    name, axis = instr.info
    launch = run.launch
    if name == "zero" or launch is None:
        return Int(ZERO)
    if name == "lane":
        return Int(warps.lane_of(launch))
    tables = {"thread": launch.thread.thread, "block": launch.thread.block, "block_size": launch.block}
    return Int(const(warps.WARP) if name == "warp_size" else tables.get(name, launch.grid)[axis])


def barrier(run: Run, state: State, instr: Instr) -> None:
    launch = run.launch
    state.recent = {obj: seen for obj, seen in state.recent.items() if not memory.is_concurrent(run, obj)}
    if launch is None or not instr.info.startswith("block"):
        return
    found = []
    if run.deep and not run.guessing:
        found = list(counters.find(run, state, launch))
        barriers.publish(run, state, launch)
    state.epochs = frozenset([epoch := mark()])
    launch.windows.opened[epoch] = run.stack
    for counter in found:
        counters.settle(run, state, launch, counter)


def vote(run: Run, state: State, instr: Instr, mine: Int | None = None, asked: Int | None = None) -> Value:
    if mine is None or instr.info == "match":  # the lanes that are active, or have its value, include the thread's own
        return warps.ballot(run, state, TRUE, None)
    kind = instr.info.removeprefix("block_")
    if instr.info.startswith("block"):
        barrier(run, state, instr)
    if kind == "uni":
        return unknown(instr.type, "a vote", "data")
    yes = truth(mine) if instr.source.bits == 1 else ~eq(mine.poly)
    if kind == "ballot":
        return warps.ballot(run, state, yes, asked)
    if kind == "popc":
        assert run.launch
        count = tallies.of_block(run, "a vote", 1024, tallies.part(run, state, when=yes))
        state.assume(le(count, run.launch.block[0] * run.launch.block[1] * run.launch.block[2]))
        return Int(count)
    return boolean(yes & coin("data") if kind in ("all", "and") else yes | coin("data"))


def function(run: Run, state: State, instr: Instr, *args: Int) -> Int:
    is_count = run.launch and instr.info in ("popcount", "ffs") and instr.source.bits == warps.WARP
    found = warps.count_bits(run, state, instr.info, args[0].poly) if is_count else None
    return integers.function(run, state, instr, *args) if found is None else Int(found)


def atomic(run: Run, state: State, instr: Instr, p: Ptr, operand: Value, expected: Value | None = None) -> Value:
    type_, update = instr.type, instr.info.update
    targets = access.check(run, state, p, const(type_.size), instr.info.align)
    access.note_stray_write(run, state, p)
    if type_.kind == "int":
        operand = packing.as_type(run, state, operand, type_)
    amount = operand.poly if update == "add" and isinstance(operand, Int) else ZERO
    is_counted = run.deep and not run.guessing and run.crowd and len(targets) == 1
    parts = tallies.parts_of(run, state, targets[0].object.space, amount) if is_counted else None
    with run.mode(adding=amount):
        old = packing.as_type(run, state, access.fetch(run, state, targets, type_, fresh=True), type_)
    for when, obj, at in targets:
        if update in ("add", "sub"):
            stored_integers.keep(run, state, obj, operand, type_.size)
        if update == "add" and isinstance(operand, Int) and memory.is_concurrent(run, obj):
            added = Add(operand.poly, old.poly if isinstance(old, Int) else None, parts)
            memory.write_range(run, state, obj, at, const(type_.size), added, when)
        else:
            memory.write(run, state, obj, at, type_.size, _updated(run, state, instr, old, operand), when)
            state.recent.pop(obj, None)
    return old


def _updated(run: Run, state: State, instr: Instr, old: Value, operand: Value) -> Value:
    update, bits = instr.info.update, instr.type.bits
    if update == "exchange":
        return operand
    if not isinstance(old, Int) or not isinstance(operand, Int):
        return unknown(instr.type)
    if update in ("add", "sub"):
        hazards = joined(old.hazards, stored_integers.hazards_of(state, operand, instr.type.size))
        return Int(old.poly + operand.poly * (1 if update == "add" else -1), hazards, True)
    if update in ("compare", "smin", "smax", "umin", "umax"):
        return choose(coin("data"), operand, old)
    if update in ("increment", "decrement"):
        wrapped = variable("a wrapping counter", 0, (1 << bits) - 1, "data")
        state.assume(le(wrapped, integers.pattern(run, state, operand, bits, False)))
        return Int(wrapped)
    return unknown(instr.type)
