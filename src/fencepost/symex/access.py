"""Accesses through pointers: what each must satisfy, and its effect on every object that it may reach."""

from __future__ import annotations

from fencepost.ir.nodes import Space, Type, pack_type
from fencepost.ir.spaces import Limit
from fencepost.ir.tensors import is_storage
from fencepost.prover import Effort, prove, simplify
from fencepost.symex import (
    elastic,
    lengths,
    memory,
    overflows,
    packing,
    registered,
    rows,
    stored_integers,
    stored_pointers,
)
from fencepost.symex.history import Copy, Fill
from fencepost.symex.integers import either
from fencepost.symex.run import Run
from fencepost.symex.state import Contents, State
from fencepost.symex.tensors.demands import inside as inside_tensor
from fencepost.symex.tensors.demands import inside_list
from fencepost.symex.values import (
    ANYTHING,
    NOTHING,
    Int,
    Object,
    Pack,
    Ptr,
    Target,
    Value,
    pointer,
    unknown,
    variables_of,
)
from fencepost.terms import FALSE, TRUE, ZERO, Cond, Poly, all_of, const, eq, ge, ite, le, mod

_FROM_A_KERNEL = "the host gives CUDA a block that a kernel has allocated, which only kernels may use"
_HELD_BY = {"host": (Space.HEAP,), "device": (Space.DEVICE, Space.MANAGED), "pinned": (Space.PINNED,)}


def feasible(state: State, p: Ptr, against_null: Effort | None = None) -> list[Target]:
    """The targets that the path plainly allows. With an effort, a proof that the pointer is not null is tried too."""
    if len(p.targets) == 1:
        return list(p.targets)
    left = [t for t in p.targets if state.context.truth(t.when) is not False]
    if against_null is not None:
        left = [t for t in left if t.object is not NOTHING or not prove(state.context, ~t.when, against_null)]
    return [left[0]._replace(when=TRUE)] if len(left) == 1 else left


def check(run: Run, state: State, p: Ptr, length: Poly, align: int = 1, side: str | None = None) -> list[Target]:
    """`side` says whose memory it must be: host, device or any. By default it is that of the running code."""
    targets = feasible(state, p)
    real = [t for t in targets if t.object.space != Space.CODE]
    if side and run.graphs.is_adding(state):
        run.graphs.note(state, (t.object for t in real))
    if run.guessing and run.deep and len(real) == 1 and real[0].offset.value is None and real[0].object.size_known:
        run.indexed.append(le(real[0].offset + length, elastic.size_of(run, state, real[0].object)))
    if not run.checking:
        return real
    active = ge(length, 1)
    before = state.context
    if p.hazards and any(t.object is not ANYTHING for t in targets):
        overflows.require_exact(run, state, p.hazards, "an address", active, variables=variables_of(p))
    if state.context is not before:  # from here on nothing has wrapped
        targets = [t._replace(offset=simplify(state.context, t.offset)) for t in targets]
    if side or not all(t.offset.value is not None and t.object.space.is_scoped for t in targets):
        run.accesses[run.stack] = run.launch is not None
        if not run.buffers and not run.tensors.arguments:  # whose needs stay open under other kinds
            run.note_plain(overflows.KIND, "out-of-bounds", "misaligned")
    side = side or ("device" if run.launch else "host")
    goals: dict[tuple[str, str], list[Cond]] = {}
    demands = [_demands(run, state, target, length, align, side, target.when & active) for target in targets]
    for target, own in zip(targets, demands, strict=True):
        for key, goal in own:
            if goal is not TRUE:
                # What every target demands is due whichever of them it is.
                excused = ~active if all((key, goal) in other for other in demands) else ~(target.when & active)
                goals.setdefault(key, []).append(
                    excused | goal if not goal.parts else all_of(excused | g for g in goal.conjuncts)
                )
    for (kind, reason), parts in goals.items():
        if not run.require(state, all_of(parts), kind, reason) and kind == "use-after-free" and len(real) == 1:
            held = memory.contents_of(run, state, real[0].object)
            state.memory[real[0].object] = held._replace(dead=held.dead & ~(real[0].when & active))
    return real


def check_space(run: Run, state: State, p: Ptr, limit: Limit) -> None:
    refused = [t for t in feasible(state, p) if t.object.space in limit.refused]
    if limit.spares_parameters and any(t.object.is_parameter for t in refused):
        run.assumed["a kernel's parameter that is read as global memory is `__grid_constant__`"] = None
        refused = [t for t in refused if not t.object.is_parameter]
    if refused:
        reason = f"the pointer may lead to {refused[0].object.space} memory, but {limit.why}"
        run.require(state, all_of(~t.when for t in refused), "wrong-space", reason)


def _demands(
    run: Run, state: State, target: Target, length: Poly, align: int, side: str, when: Cond
) -> list[tuple[tuple[str, str], Cond]]:
    _, obj, at = target
    if obj is NOTHING:
        return [(("null-pointer", "the pointer may be null"), FALSE)]
    if obj.space == Space.CODE:
        run.unknown_pointer(state, "the pointer's origin is not known", when)
        return []
    is_foreign = side != "any" and not obj.space.reachable(side == "device")
    if is_foreign and obj not in run.pinned:
        return [(("wrong-space", f"a pointer to {obj.space} memory may be used on the {side}"), FALSE)]
    if obj.refuses and side != "any" and state.context.truth(obj.refuses[side == "device"]):
        return [(("wrong-space", f"a tensor of the other side may be used on the {side}"), FALSE)]
    if obj.is_kernels and not run.launch:
        run.unsupported(state, _FROM_A_KERNEL, when)
    demands = [(("use-after-free", "the object's lifetime may have ended"), ~memory.contents_of(run, state, obj).dead)]
    if not obj.size_known and obj.space in (Space.ARGUMENT, Space.HEAP):
        if not lengths.demand(run, state, obj, at + length, when):
            demands.append((("out-of-bounds", "the access may leave its object"), le(at + length, obj.size)))
        demands.append((("out-of-bounds", "the access may come before its buffer"), ge(at)))
    elif not obj.size_known:
        run.unsupported(state, f"the length of `{obj.name}` is not known", when)
    elif is_storage(obj.site):
        demands.append(
            (("out-of-bounds", "the access may leave its tensor"), inside_tensor(run, state, obj, at, length, when))
        )
    elif obj in run.tensors.lists and run.tensors.arguments:
        inside = inside_list(run, state, obj, at, length, when)
        demands.append((("out-of-bounds", "the access may leave its list"), inside))
    elif (
        at.value is None
        or length.value is None
        or obj.size.value is None
        or not 0 <= at.value <= obj.size.value - length.value
    ):
        inside = ge(at) & le(at + length, simplify(state.context, elastic.size_of(run, state, obj)))
        demands.append((("out-of-bounds", "the access may leave its object"), inside))
    if is_foreign:
        is_open = registered.holds(run, state, obj, at, length)
        demands.append((("wrong-space", "the device may use host memory that is not registered"), is_open))
    align = obj.space.alignment(length.value, align)
    if align > 1 and (at.content % align or at.constant % align or obj.align < align):
        promised = min(align, obj.align)
        if obj.space == Space.LOCAL and promised < align <= 16:
            run.assumed["a kernel's local array is as aligned as its accesses need"] = None
            promised = align
        if run.launch and obj.space == Space.SHARED and promised < align <= run.launch.aligns.get(obj.site, 1):
            run.assumed["a kernel's shared variables lie end to end from a multiple of 16 bytes (no -G or -rdc)"] = None
            promised = align
        demands.append((("misaligned", f"the address may not be a multiple of {align}"), eq(mod(at, promised))))
        if promised < align:
            run.unsupported(state, f"{obj.title} is only known to be aligned to {promised} bytes, not {align}", when)
    return demands


def check_write(run: Run, state: State, p: Ptr, length: Poly, align: int = 1, side: str | None = None) -> list[Target]:
    targets = check(run, state, p, length, align, side)
    note_stray_write(run, state, p)
    fixed = [t for t in targets if t.object.read_only or (run.launch and t.object.space == Space.CONSTANT)]
    run.require(state, all_of(~t.when | le(length, 0) for t in fixed), "wrong-space", "the memory may be read-only")
    return targets


def note_stray_write(run: Run, state: State, p: Ptr) -> None:
    """A write through a pointer of unknown origin may change anything, so no replay may pass over it or its launch."""
    strays = (target.when for target in p.targets if target.object is ANYTHING)
    if run.checking and not all(prove(state.context, ~when, Effort.NORMAL) for when in strays):
        run.touch(None)
        for call in run.launch.thread.launch if run.launch else ():
            if call in run.launch_sites:
                run.insist(call)


def load(run: Run, state: State, p: Ptr, type_: Type, align: int = 1, fresh: bool = False) -> Value:
    return fetch(run, state, check(run, state, p, const(type_.size), align), type_, fresh)


def fetch(run: Run, state: State, targets: list[Target], type_: Type, fresh: bool = False) -> Value:
    value = None
    for when, obj, at in reversed(targets):
        before = state.context
        if when is not TRUE and obj in state.memory and rows.tables(state.memory[obj]):
            state.context = before.assume(when) or before  # which may be what keeps the index inside the table
        known = len(state.context.conds)
        found = memory.read(run, state, obj, at, type_, fresh)
        if isinstance(found, Pack):
            found = packing.with_unknown(found, type_.size, obj.bulk_hazards)
        if when is not TRUE:
            # What the read taught holds only if this is the object that was read.
            learnt, state.context = all_of(state.context.conds[known:]), before
            state.assume(~when | learnt)
            state.recent.pop(obj, None)
            found = packing.as_type(run, state, found, type_)
        value = found if value is None else either(state, when, found, value, type_.bits)
    return unknown(type_) if value is None else value


def store(run: Run, state: State, p: Ptr, size: int, value: Value, align: int = 1) -> None:
    for when, obj, at in check_write(run, state, p, const(size), align):
        memory.write(run, state, obj, at, size, value, when)


def fill(
    run: Run, state: State, p: Ptr, byte: Int | None, length: Poly, align: int = 1, side: str | None = None
) -> None:
    """With no byte, the new contents are unknown."""
    what = None if byte is None or byte.poly.value is None else Fill(byte.poly.value & 0xFF)
    for when, obj, at in check_write(run, state, p, length, align, side):
        memory.write_range(run, state, obj, at, length, what, when)


def copy(
    run: Run, state: State, to: Ptr, source: Ptr, length: Poly, aligns: tuple[int, ...], sides: tuple[str | None, ...]
) -> None:
    length = simplify(state.context, length)
    sources = check(run, state, source, length, aligns[1], sides[1])
    targets = check_write(run, state, to, length, aligns[0], sides[0])
    if length == ZERO:
        return
    held = memory.contents_of(run, state, sources[0].object) if len(sources) == 1 else None
    by_cells = length.value is not None and 0 < length.value <= memory.SMALL
    few = 1024 if len(sources) == 1 and sources[0].object.read_only else 64  # the initialiser of a local table
    if length.value is not None and by_cells and (length.value <= few or held is None or not _has_history(held)):
        value = fetch(run, state, sources, pack_type(length.value))
        for when, obj, at in targets:
            memory.write(run, state, obj, at, length.value, value, when)
        return
    is_followed = held and not memory.is_concurrent(run, sources[0].object)
    what = Copy(held, sources[0].offset, origin=sources[0].object) if held and is_followed else None
    for when, obj, at in targets:
        memory.write_range(run, state, obj, at, length, what, when)
        for each in sources:
            cells = memory.contents_of(run, state, each.object).cells
            overflows.keep_with(run, obj, state, stored_integers.within(state, each.object, cells, each.offset, length))
        if (
            held
            and what
            and held.text
            and not run.launch
            and when is TRUE
            and at == sources[0].offset == ZERO
            and length == held.text.end + 1
        ):
            state.memory[obj] = memory.contents_of(run, state, obj)._replace(text=held.text)
        if held and what and length.value is None:
            _copy_cells(run, state, held, what.offset, Target(when, obj, at), length)


def reorder(run: Run, state: State, p: Ptr, length: Poly, size: int) -> None:
    """Each element of `size` bytes becomes any of them."""
    for when, obj, at in check_write(run, state, p, length):
        is_followed = size and run.deep and not memory.is_concurrent(run, obj)
        what = Copy(memory.contents_of(run, state, obj), at, size) if is_followed else None
        memory.write_range(run, state, obj, at, length, what, when)


def _has_history(contents: Contents) -> bool:
    return any(layer.above or not all(isinstance(w.what, Fill) for w in layer.writes) for layer in contents.layers)


def _copy_cells(run: Run, state: State, held: Contents, start: Poly, to: Target, length: Poly) -> None:
    """Layers hold no pointers, so those of a table are copied one by one. So are the words of a shape or the like."""
    is_short = state.context.range(length)[1] <= memory.SHORT and length.content % 8 == 0
    for at, cell in held.cells.items():
        is_word = is_short and isinstance(cell.value, Int) and cell.size == 8
        if (is_word or isinstance(cell.value, Ptr)) and (place := to.offset + at - start).value is not None:
            inside = ge(const(at), start) & le(const(at + cell.size), start + length)
            if state.context.truth(inside) is not False:
                memory.write(run, state, to.object, place, cell.size, cell.value, to.when & inside)


def release(run: Run, state: State, p: Ptr, owner: str) -> None:
    run.allocations += any(t.object.gauge is None for t in p.targets)
    twice, foreign, inside = [], [], []
    for when, obj, at in feasible(state, p):
        if obj is ANYTHING or obj.space == Space.ARGUMENT:
            run.unknown_pointer(state, "the origin of the freed pointer is not known", when)
        elif run.launch and obj is not NOTHING and obj.born < run.launch.born and (run.crowd or not obj.is_kernels):
            run.unsupported(state, "a kernel frees a block that its own thread has not allocated", when)
        elif obj.is_kernels and not run.launch:
            run.unsupported(state, _FROM_A_KERNEL, when)
        elif obj is not NOTHING:
            contents = memory.contents_of(run, state, obj)
            allocated = obj.space in _HELD_BY[owner] and not isinstance(obj.site, str)
            twice.append(~when | ~contents.dead if allocated else TRUE)
            foreign.append(TRUE if allocated else ~when)
            inside.append(~when | eq(at))
            if allocated and obj.row:
                rows.release(state, obj.row, when)
                continue
            if allocated:
                state.memory[obj] = contents._replace(dead=contents.dead | when)
            if allocated and obj.gauge is None:
                state.series += (obj,) * (run.unrolled > 1 and when is not TRUE)
                state.usage -= ite(when & ~contents.dead, obj.size, ZERO)
    run.require(state, all_of(foreign), "wrong-space", "the pointer may come from another allocator")
    run.require(state, all_of(twice), "double-free", "the block may have been freed already")
    run.require(state, all_of(inside), "out-of-bounds", "the freed pointer may not be the start of its block")


def held_by(run: Run, state: State, obj: Object) -> list[Value]:
    contents = memory.contents_of(run, state, obj)
    layered = [*rows.held(contents), *stored_pointers.held(contents)]
    return [*(cell.value for cell in contents.cells.values()), *layered, *map(pointer, obj.keeps)]


def reachable(run: Run, state: State, values: list[Value]) -> list[Object]:
    found: dict[Object, None] = {}
    while values:
        value = values.pop()
        if isinstance(value, Ptr):
            for target in value.targets:
                if target.object not in found:
                    found[target.object] = None
                    values += held_by(run, state, target.object)
        elif isinstance(value, Pack):
            values += [piece.value for piece in value.pieces]
    return list(found)
