"""Reads from a table of pointers that a summarised loop has filled, one slot in each round.

Each read gives an object that stands for the row at that index. Two such objects may be the same block, so nothing is
remembered of what rows hold, which errs toward more values.
"""

from __future__ import annotations

from dataclasses import replace

from fencepost.ir.nodes import Type
from fencepost.prover import Effort, prove
from fencepost.symex import packing
from fencepost.symex.history import Copy, Rows
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import Int, Object, Pack, Ptr, Row, Target, Value, choose, coin
from fencepost.terms import TRUE, Cond, Poly, Rewriter, all_of, any_of, between, div, eq, ite, lt, mark, mod, variable

_MOST_CELLS = 6  # that lie over the table, and may be what is read


def read(run: Run, state: State, contents: Contents, at: Poly, type_: Type) -> Value | None:
    if not _is_table(contents) or (found := _entry(run, state, contents, at, type_.size)) is None:
        return None
    value, is_there = found
    if value == Pack() or (isinstance(value, Pack) and type_.kind != "pack"):
        return None
    return value if run.guessing or prove(state.context, is_there, Effort.FULL) else None


def _is_table(contents: Contents) -> bool:
    if not contents.layers or (top := contents.layers[-1]).above or top.guesses:
        return False
    return bool(top.rows) or (
        len(top.writes) == 1 and isinstance(copy := top.writes[0].what, Copy) and _is_table(copy.source)
    )


def _entry(run: Run, state: State, contents: Contents, at: Poly, size: int) -> tuple[Value, Cond] | None:
    """The value, and a condition under which it is the one that is read."""
    top = contents.layers[-1]
    if rows := top.rows:
        gap, width = at - rows.start, abs(rows.stride)
        index = div(gap, width) * (rows.stride // width)
        phase = gap.constant % width if run.guessing else mod(gap, width).value  # a rough pass knows no strides
        if phase is None or phase + size > width:
            return None
        value = packing.cut(_slot(rows, index), width, phase, size)
        is_there = all_of([*rows.guards, between(index, 0, rows.filled - 1)])
    else:
        write = top.writes[0]
        assert isinstance(write.what, Copy)
        if (found := _entry(run, state, write.what.source, at - write.offset + write.what.offset, size)) is None:
            return None
        value, is_there = (
            found[0],
            all_of([found[1], *write.guards, between(at - write.offset, 0, write.length - size)]),
        )
    overlaps = {start: between(at, start - size + 1, start + cell.size - 1) for start, cell in contents.cells.items()}
    near = {start: when for start, when in overlaps.items() if state.context.truth(when) is not False}
    if len(near) > _MOST_CELLS:
        return None
    whole = [start for start in near if contents.cells[start].size == size]
    for start in whole:
        value = choose(eq(at, start), contents.cells[start].value, value)
    return value, (is_there & ~any_of(near.values())) | any_of(eq(at, start) for start in whole)


def _slot(rows: Rows, index: Poly) -> Pack:
    """What this round stored. The same index gives the same objects, so that their pointers can be compared."""
    if index not in rows.seen:
        own = {v: variable(v.name, lo, hi) for v, (lo, hi) in rows.own.items()}
        rewriter = Rewriter(own | {rows.filled.top: index})
        objects = {old: _instance(old, row, rewriter) for old, row in rows.blocks.items()}
        pieces = (piece._replace(value=_moved(piece.value, rewriter, objects)) for piece in rows.slot.pieces)
        rows.seen[index] = Pack(tuple(pieces))
    return rows.seen[index]


def _instance(block: Object, row: Row, rewriter: Rewriter) -> Object:
    size, index = rewriter.poly(block.size), rewriter.poly(row.number)
    return replace(block, size=size, born=mark(), address=None, row=Row(row.family, index))


def _moved(value: Value, rewriter: Rewriter, objects: dict[Object, Object]) -> Value:
    assert isinstance(value, Int | Ptr)
    hazards = tuple(h._replace(holds=rewriter.cond(h.holds), on_exit=None) for h in value.hazards)
    if isinstance(value, Int):
        return Int(rewriter.poly(value.poly), hazards, value.raw)
    targets = (Target(rewriter.cond(when), objects.get(o, o), rewriter.poly(at)) for when, o, at in value.targets)
    return Ptr(tuple(targets), hazards)


def held(contents: Contents) -> list[Value]:
    """The values in its tables, as some round stored them."""
    copied = [w.what.source for layer in contents.layers for w in layer.writes if isinstance(w.what, Copy)]
    own: list[Value] = [layer.rows.slot for layer in contents.layers if layer.rows]
    return own + [value for source in copied if _is_table(source) for value in held(source)]


def contents(state: State, row: Row) -> Contents:
    """A family holds a count, below which rows may have been freed. Rows freed out of order err toward dead."""
    family = state.memory.get(row.family)
    freed = _freed(family)
    return Contents({}, (), coin() if family is None or freed is None else family.dead | lt(row.number, freed))


def release(state: State, row: Row, when: Cond) -> None:
    family = state.memory.get(row.family)
    if family and (freed := _freed(family)) is not None:
        count = row.number + 1 if when is TRUE else ite(when, row.number + 1, freed)
        state.memory[row.family] = family._replace(cells={0: Cell(8, Int(count))})


def _freed(family: Contents | None) -> Poly | None:
    cell = family.cells.get(0) if family else None
    return cell.value.poly if cell and isinstance(cell.value, Int) else None
