"""What one symbolic thread knows of the others: its coordinates, barriers, shuffles, votes and atomics."""

from __future__ import annotations

from fencepost.ir.nodes import Instr
from fencepost.prover import bounds_without
from fencepost.symex import access, barriers, integers, memory, packing, stored_integers
from fencepost.symex.history import Add
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Ptr, Value, boolean, choose, coin, joined, truth, unknown
from fencepost.terms import ZERO, all_of, const, eq, ge, le, mark, mod, variable

WARP = 32


def special(run: Run, state: State, instr: Instr) -> Int:
    name, axis = instr.info
    launch = run.launch
    if name == "zero" or launch is None:
        return Int(ZERO)
    if name == "lane":
        (x, y, z), (width, height, _) = launch.thread.thread, launch.block
        return Int(mod(x + width * (y + height * z), WARP))
    tables = {"thread": launch.thread.thread, "block": launch.thread.block, "block_size": launch.block}
    return Int(const(WARP) if name == "warp_size" else tables.get(name, launch.grid)[axis])


def barrier(run: Run, state: State, instr: Instr) -> None:
    launch = run.launch
    state.recent = {obj: seen for obj, seen in state.recent.items() if not memory.is_concurrent(run, obj)}
    if launch is None or not instr.info.startswith("block"):
        return
    if run.deep and not run.guessing:
        barriers.publish(run, state, launch)
    state.epochs = frozenset([mark()])


def shuffle(run: Run, state: State, instr: Instr, value: Value, *_: Value) -> Value:
    """Another lane's value obeys the bounds that hold for every lane here."""
    launch = run.launch
    assert launch
    run.assumed["a shuffle reads only from lanes that make the same call"] = None
    if not isinstance(value, Int):
        return unknown(instr.type)
    if value.poly.rank <= launch.threads_born:
        return value
    p = integers.pattern(run, state, value, 32, True)
    lowers, uppers = (bounds_without(state.context, p, launch.threads_born, upper) for upper in (False, True))
    lo, hi = state.context.range(p)
    other = variable("a value from another lane", lo, hi, "data")
    state.assume(all_of([*(ge(other, b) for b in lowers), *(le(other, b) for b in uppers)]))
    return Int(other, value.hazards, value.raw or lo < 0)


def vote(run: Run, state: State, instr: Instr, mine: Int | None = None) -> Value:
    if mine is None:  # the active lanes, which include the thread's own
        return Int(variable("the mask of active lanes", 1, 2**32 - 1, "data"), (), True)
    kind = instr.info.removeprefix("block_")
    if instr.info.startswith("block"):
        barrier(run, state, instr)
    if kind in ("ballot", "uni"):
        return unknown(instr.type, "a vote", "data")
    yes = truth(mine) if instr.source.bits == 1 else ~eq(mine.poly)
    if kind == "popc":
        assert run.launch
        count = variable("a vote", 0, 1024, "data")
        state.assume(le(count, run.launch.block[0] * run.launch.block[1] * run.launch.block[2]))
        return Int(count)
    return boolean(yes & coin("data") if kind in ("all", "and") else yes | coin("data"))


def atomic(run: Run, state: State, instr: Instr, p: Ptr, operand: Value, expected: Value | None = None) -> Value:
    type_, update = instr.type, instr.info.update
    targets = access.check(run, state, p, const(type_.size), instr.info.align)
    access.note_stray_write(run, state, p)
    if type_.kind == "int":
        operand = packing.as_type(run, state, operand, type_)
    with run.mode(adding=operand.poly if update == "add" and isinstance(operand, Int) else ZERO):
        old = packing.as_type(run, state, access.fetch(run, state, targets, type_, fresh=True), type_)
    for when, obj, at in targets:
        if update in ("add", "sub"):
            stored_integers.keep(run, state, obj, operand, type_.size)
        if update == "add" and isinstance(operand, Int) and memory.is_concurrent(run, obj):
            added = Add(operand.poly, old.poly if isinstance(old, Int) else None)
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
