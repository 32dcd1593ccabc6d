"""Heap objects whose size changes, so that a container can grow in a summarised loop and keep one object.

Growing may move a container. The object stays where it is, and all pointers but its owner's are led to a freed twin.
That errs toward dangling: it happens at every change of size.
"""

from __future__ import annotations

from fencepost.ir.nodes import I64, Space
from fencepost.symex import memory, packing
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import ANYTHING, Int, Object, Pack, Ptr, Target, Value, coin, pointer
from fencepost.terms import FALSE, TRUE, ZERO, Cond, Poly, const, eq, ge, ite, mod, variable

_ALIGN = 16


def create(run: Run, state: State, size: Poly, space: Space = Space.HEAP) -> Ptr:
    obj = memory.create(run, state, "", space, variable("capacity", 0, 1 << 62), _ALIGN)
    obj.gauge = memory.create(run, state, "", Space.STATIC, const(8), 8)
    obj.gauge.site = ("gauge", obj.site)
    set_size(run, state, obj, size)
    return pointer(obj)


def size_of(run: Run, state: State, obj: Object) -> Poly:
    if obj.gauge is None:
        return obj.size
    size = packing.as_type(run, state, memory.read(run, state, obj.gauge, ZERO, I64), I64)
    assert isinstance(size, Int)
    return size.poly


def set_size(run: Run, state: State, obj: Object, size: Poly) -> None:
    assert obj.gauge
    memory.write(run, state, obj.gauge, ZERO, 8, Int(size))


def move(run: Run, state: State, obj: Object, owner: tuple[Object, int, int]) -> None:
    """`owner` is an object, and the bytes in it whose pointers stay good."""
    run.regrown[obj] = owner
    forfeit(run, state, obj, only_lent=True)
    if "moved" not in run.statics:
        twin = run.statics["moved"] = Object("the old storage of a container", Space.HEAP, const(1 << 62), 16, "", 0)
        run.initial[twin] = Contents({}, (), TRUE)
    redirect(state, obj, ANYTHING if obj.keeps else run.statics["moved"], owner)  # a bag's iterators may still be good


def forfeit(run: Run, state: State, holder: Object, only_lent: bool = False) -> None:
    """The blocks of the strings in this object may have been freed; see lost_strings.py."""
    blocks = (block for block, is_lent in run.texts.get(holder, {}).items() if is_lent or not only_lent)
    for obj in [each for block in blocks for each in (block, block.family) if each in state.memory]:
        assert obj
        run.forfeit.add(obj)
        state.memory[obj] = state.memory[obj]._replace(dead=state.memory[obj].dead | coin())


def align(run: Run, state: State, obj: Object, owner: tuple[Object, int, int]) -> None:
    """A container's own pointers lie between its elements, which spares the search for that invariant."""
    cells = memory.contents_of(run, state, owner[0]).cells if obj.element > 1 else {}
    for value in [cell.value for at, cell in cells.items() if owner[1] <= at < owner[2]]:
        for when, target, at in value.targets if isinstance(value, Ptr) else ():
            if target is obj:
                state.assume(~when | (ge(at) & eq(mod(at, obj.element))))


def redirected(state: State, value: Value, old: Object, new: Object, only: Cond = TRUE) -> Value:
    """The same object, if no pointer in it leads to `old` where `only` holds."""
    if isinstance(value, Pack):
        pieces = [piece._replace(value=redirected(state, piece.value, old, new, only)) for piece in value.pieces]
        return (
            value if all(a.value is b.value for a, b in zip(pieces, value.pieces, strict=True)) else Pack(tuple(pieces))
        )
    if not isinstance(value, Ptr) or all(target.object is not old for target in value.targets):
        return value
    targets = {target.object: target for target in value.targets}
    when, _, at = targets.pop(old)
    if only is not TRUE and state.context.assume(when & only) is None:
        return value
    if (stays := when & ~only) is not FALSE:
        targets[old] = Target(stays, old, at)
    known = targets.get(new, Target(FALSE, new, at))
    targets[new] = Target(when & only | known.when, new, ite(known.when, known.offset, at))
    first, *others = targets.values()
    return value._replace(targets=(first, *others) if others else (first._replace(when=TRUE),))


def redirect(
    state: State, old: Object, new: Object, spared: tuple[Object, int, int] | None = None, only: Cond = TRUE
) -> None:
    def changed(value: Value) -> Value:
        return value if isinstance(value, Int) else redirected(state, value, old, new, only)

    *callers, state.registers = (
        {r: changed(v) for r, v in frame.items()} for frame in (*state.callers, state.registers)
    )
    state.callers = tuple(callers)
    for holder, contents in state.memory.items():
        kept = range(*spared[1:]) if spared and holder is spared[0] else ()
        cells = {
            at: Cell(c.size, v)
            for at, c in contents.cells.items()
            if at not in kept and (v := changed(c.value)) is not c.value
        }
        if cells:
            state.memory[holder] = contents._replace(cells=contents.cells | cells)
