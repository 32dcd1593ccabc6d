"""Reads from a table of pointers that a summarised loop has filled, one slot in each round.

Each read gives an object that stands for the row at that index. Two such objects may be the same block, so nothing is
remembered of what rows hold, which errs toward more values. A table of structs outlasts writes to their other members.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from fencepost.ir.nodes import Type
from fencepost.prover import Effort, prove
from fencepost.symex import packing
from fencepost.symex.history import Copy, Layer, Rows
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
    if top.rows:
        members = (_member(run, rows, at, size) for rows in reversed(tables(contents)))
        if (found := next(filter(None, members), None)) is None:
            return None
        value, is_there = found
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


def _phase(run: Run, rows: Rows, at: Poly, size: int) -> int | None:
    """Where in a slot these bytes lie, if they stay inside one."""
    gap, width = at - rows.start, abs(rows.stride)
    phase = gap.constant % width if run.guessing else mod(gap, width).value  # a rough pass knows no strides
    return phase if phase is not None and phase + size <= width else None


def _member(run: Run, rows: Rows, at: Poly, size: int) -> tuple[Value, Cond] | None:
    if (phase := _phase(run, rows, at, size)) is None:
        return None
    width = abs(rows.stride)
    index = div(at - rows.start, width) * (rows.stride // width)
    slot = Pack(tuple(piece for piece in _slot(rows, index).pieces if piece.offset not in (rows.spoilt or ())))
    value = packing.cut(slot, width, phase, size)
    return None if value == Pack() else (value, all_of([*rows.guards, between(index, 0, rows.filled - 1)]))


def tables(contents: Contents) -> list[Rows]:
    """Those that no later write hides, oldest first."""
    on_top = takewhile(lambda layer: layer.rows, reversed(contents.layers))
    return [layer.rows for layer in on_top if layer.rows][::-1]


def outlasting(run: Run, state: State, contents: Contents, at: Poly, length: Poly) -> tuple[Layer, ...]:
    """What still holds of the tables once these bytes are written, as layers to put on top of that write."""
    kept = []
    for rows in tables(contents):
        if (phase := _phase(run, rows, at, size := state.context.range(length)[1])) is not None:
            hit = {p.offset for p in rows.slot.pieces if p.offset < phase + size and phase < p.offset + p.size}
            kept.append(rows._replace(spoilt=frozenset(hit.union(rows.spoilt or ()))))
    return as_layers(kept)


def common(first: list[Rows], second: list[Rows]) -> list[Rows]:
    """What holds whichever of the two does."""
    return [
        a._replace(spoilt=frozenset([*(a.spoilt or ()), *(b.spoilt or ())]))
        for a in first
        for b in second
        if a.seen is b.seen and a.guards == b.guards
    ]


def as_layers(kept: Iterable[Rows]) -> tuple[Layer, ...]:
    return tuple(
        Layer([], rows=rows)
        for rows in kept
        if any(isinstance(p.value, Ptr) and p.offset not in (rows.spoilt or ()) for p in rows.slot.pieces)
    )


def merged(x: Contents, y: Contents, shared: int) -> tuple[Layer, ...]:
    """The layers after a join of paths that have the first `shared` in common.

    Each write knows its own path, so the two tails can be stacked, unless one path dropped the older layers. A table
    that has outlasted a write does not know its path, and is kept only if it holds on both.
    """
    tails = [*x.layers[shared:], *y.layers[shared:]]
    own = [layer for layer in tails if not layer.rows or layer.rows.spoilt is None]
    stacked = (*x.layers[:shared], *own) if shared else ()
    return stacked if len(own) == len(tails) else stacked + as_layers(common(tables(x), tables(y)))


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
