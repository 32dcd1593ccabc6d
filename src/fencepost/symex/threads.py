"""What one symbolic thread knows of the others: its coordinates, barriers, votes and atomics."""

from __future__ import annotations

from fencepost.ir.nodes import Instr
from fencepost.ir.spaces import ATOMIC
from fencepost.symex import (
    access,
    barriers,
    counters,
    integers,
    masks,
    memory,
    packing,
    stored_integers,
    tallies,
    votes,
    warps,
)
from fencepost.symex.claims import Claim
from fencepost.symex.history import Add
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Ptr, Value, boolean, choose, coin, joined, truth, unknown
from fencepost.terms import ONE, TRUE, ZERO, const, eq, le, mark, variable

_CHOOSING = ("compare", "smin", "smax", "umin", "umax")  # these leave their operand, or what was there


def special(run: Run, state: State, instr: Instr) -> Int:
    name, axis = instr.info
    launch = run.launch
    if name == "zero" or launch is None:
        return Int(ZERO)
    if name == "lane":
        return Int(votes.lane_of(launch))
    tables = {"thread": launch.thread.thread, "block": launch.thread.block, "block_size": launch.block}
    return Int(const(votes.WARP) if name == "warp_size" else tables.get(name, launch.grid)[axis])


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
        return votes.ballot(run, state, TRUE, None)
    if instr.info.startswith("lanes_"):
        return warps.reduced(run, state, instr.info.removeprefix("lanes_"), mine)
    kind = instr.info.removeprefix("block_")
    if instr.info.startswith("block"):
        barrier(run, state, instr)
    if kind == "uni":
        return unknown(instr.type, "a vote", "data")
    yes = truth(mine) if instr.source.bits == 1 else ~eq(mine.poly)
    if kind == "ballot":
        return votes.ballot(run, state, yes, asked)
    if kind == "popc":
        assert run.launch
        count = tallies.of_block(run, "a vote", 1024, tallies.part(run, state, when=yes))
        state.assume(le(count, run.launch.block[0] * run.launch.block[1] * run.launch.block[2]))
        return Int(count)
    return boolean(yes & coin("data") if kind in ("all", "and") else yes | coin("data"))


def function(run: Run, state: State, instr: Instr, *args: Int) -> Int:
    is_count = run.launch and instr.info in ("popcount", "ffs", "clz") and instr.source.bits == votes.WARP
    found = votes.count_bits(run, state, instr.info, args[0].poly) if is_count else None
    result = integers.function(run, state, instr, *args) if found is None else Int(found)
    if instr.info == "popcount" and not run.guessing:
        run.popcounts[args[0].poly, instr.source.bits] = state.context, result.poly
    if found is None and instr.info in ("ffs", "ctz"):
        masks.bound_lowest(run, state, args[0].poly, result.poly + (instr.info == "ctz"), instr.source.bits)
    return result


def atomic(run: Run, state: State, instr: Instr, p: Ptr, operand: Value, expected: Value | None = None) -> Value:
    type_, update = instr.type, instr.info.update
    targets = access.check_write(run, state, p, const(type_.size), instr.info.align)
    access.check_space(run, state, p, ATOMIC)
    if type_.kind == "int":
        operand = packing.as_type(run, state, operand, type_)
    if update == "increment" and isinstance(operand, Int) and operand.poly.value in (-1, (1 << type_.bits) - 1):
        update, operand = "add", Int(ONE)
    amount = operand.poly if update == "add" and isinstance(operand, Int) else ZERO
    is_counted = run.deep and not run.guessing and run.crowd and len(targets) == 1
    parts = tallies.parts_of(run, state, targets[0].object.space, amount) if is_counted else None
    with run.mode(adding=amount):
        old = packing.as_type(run, state, access.fetch(run, state, targets, type_, fresh=True), type_)
    if update == "increment" and isinstance(old, Int):
        run.tickets.update(old.poly.variables())
    if run.launch and is_counted and update in ("exchange", "compare") and isinstance(old, Int):
        expects = expected.poly if isinstance(expected, Int) else None
        if expects or update == "exchange":
            claim = Claim(targets[0].object, type_.size, old.poly, expects, run.coordinates, state.guards)
            run.launch.claims.append(claim)
    for when, obj, at in targets:
        if update in ("add", "sub"):
            stored_integers.keep(run, state, obj, operand, type_.size)
        if update == "add" and isinstance(operand, Int) and memory.is_concurrent(run, obj):
            added = Add(operand.poly, old.poly if isinstance(old, Int) else None, parts)
            memory.write_range(run, state, obj, at, const(type_.size), added, when)
        elif update in _CHOOSING and isinstance(operand, Int) and memory.is_concurrent(run, obj):
            memory.write(run, state, obj, at, type_.size, operand, when & coin("data"))
            state.recent.pop(obj, None)
        else:
            new = _updated(run, state, instr, update, old, operand, expected)
            memory.write(run, state, obj, at, type_.size, new, when)
            state.recent.pop(obj, None)
    return old


def _updated(
    run: Run, state: State, instr: Instr, update: str, old: Value, operand: Value, expected: Value | None
) -> Value:
    bits = instr.type.bits
    if update == "exchange":
        return operand
    if not isinstance(old, Int) or not isinstance(operand, Int):
        return unknown(instr.type)
    if update in ("add", "sub"):
        hazards = joined(old.hazards, stored_integers.hazards_of(state, operand, instr.type.size))
        return Int(old.poly + operand.poly * (1 if update == "add" else -1), hazards, True)
    if update == "compare" and not run.launch and isinstance(expected, Int):
        found, wanted = (integers.pattern(run, state, value, bits, False) for value in (old, expected))
        return choose(eq(found - wanted), operand, old)
    if update in _CHOOSING:
        return choose(coin("data"), operand, old)
    if update in ("increment", "decrement"):
        wrapped = variable("a wrapping counter", 0, (1 << bits) - 1, "data")
        state.assume(le(wrapped, integers.pattern(run, state, operand, bits, False)))
        return Int(wrapped)
    return unknown(instr.type)
