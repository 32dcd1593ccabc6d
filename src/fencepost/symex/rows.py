"""Reads from a table of pointers that a summarised loop has filled, one slot in each round.

Each read gives an object that stands for the row at that index. Two such objects may be the same block, so a row holds
only what its round has left in it, until some row is written there. That errs toward more values. A table of structs
outlasts writes to their other members, and writes to the slots before.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from fencepost.ir.nodes import Type
from fencepost.prover import Effort, prove
from fencepost.symex import marks, packing
from fencepost.symex.history import Copy, Layer, Nest, Rows, Write
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State, Text
from fencepost.symex.stripes import EVERYWHERE, Stripe
from fencepost.symex.values import Object, Pack, Ptr, Row, Value, another, as_in_round, choose, coin
from fencepost.terms import (
    FALSE,
    TRUE,
    ZERO,
    Cond,
    Poly,
    Rewriter,
    all_of,
    any_of,
    between,
    div,
    eq,
    ge,
    ite,
    le,
    mark,
    mod,
)

FREED = 0  # the key of that mark in a family
_MOST_CELLS = 6  # that lie over the table, and may be what is read
_MOST_CHOICES = 4  # in an offset


class _Entry(NamedTuple):
    value: Value
    is_there: Cond  # under which it is the one that is read
    facts: Cond = TRUE  # that hold then


def read(run: Run, state: State, contents: Contents, at: Poly, type_: Type) -> Value | None:
    if not _is_table(contents) or (found := _entry(run, state, contents, at, type_.size)) is None:
        return None
    value, is_there, facts = found
    if value == Pack() or (isinstance(value, Pack) and type_.kind != "pack"):
        return None
    if not (run.guessing or prove(state.context, is_there, Effort.FULL)):
        return None
    state.context = state.context.assume(facts) or state.context
    return value


def _is_table(contents: Contents) -> bool:
    if not contents.layers or (top := contents.layers[-1]).above or top.guesses:
        return False
    copy = top.writes[0].what if len(top.writes) == 1 else None
    return bool(top.rows) or (isinstance(copy, Copy) and not copy.shuffled and _is_table(copy.source))


def _entry(run: Run, state: State, contents: Contents, at: Poly, size: int) -> _Entry | None:
    top = contents.layers[-1]
    if top.rows:
        members = (_member(run, state, rows, at, size) for rows in reversed(tables(contents)))
        if (found := next(filter(None, members), None)) is None:
            return None
        value, is_there, facts = found
    else:
        write = top.writes[0]
        assert isinstance(write.what, Copy)
        if (found := _entry(run, state, write.what.source, at - write.offset + write.what.offset, size)) is None:
            return None
        value, is_there, facts = found
        is_there = all_of([is_there, *write.guards, between(at - write.offset, 0, write.length - size)])
    overlaps = {start: between(at, start - size + 1, start + cell.size - 1) for start, cell in contents.cells.items()}
    near = {start: when for start, when in overlaps.items() if state.context.truth(when) is not False}
    if len(near) > _MOST_CELLS:
        return None
    whole = [start for start in near if contents.cells[start].size == size]
    for start in whole:
        value = choose(eq(at, start), contents.cells[start].value, value)
    in_cell = any_of(eq(at, start) for start in whole)
    return _Entry(value, (is_there & ~any_of(near.values())) | in_cell, facts | in_cell)


def _phase(run: Run, rows: Rows, at: Poly, size: int) -> int | None:
    """Where in a slot these bytes lie, if they stay inside one."""
    gap, width = at - rows.start, abs(rows.stride)
    phase = gap.constant % width if run.guessing else _residue(gap, width)  # a rough pass knows no strides
    return phase if phase is not None and phase + size <= width else None


def _residue(gap: Poly, width: int, depth: int = _MOST_CHOICES) -> int | None:
    """The remainder, if it is the same however the paths went, as after a search."""
    if (residue := mod(gap, width).value) is not None or not depth:
        return residue
    if (choice := next((atom for atom in gap.atoms() if atom.kind == "ite"), None)) is None:
        return None
    factor, rest = gap.split(choice)
    yes, no = (_residue(factor * arm + rest, width, depth - 1) for arm in choice.args[1:])
    return yes if yes == no else None


def _index(rows: Rows, at: Poly) -> Poly:
    return div(at - rows.start, abs(rows.stride)) * (rows.stride // abs(rows.stride))


def _met(rows: Rows, phase: int, size: int) -> set[int]:
    return {p.offset for p in rows.slot.pieces if p.offset < phase + size and phase < p.offset + p.size}


def _member(run: Run, state: State, rows: Rows, at: Poly, size: int) -> _Entry | None:
    if (phase := _phase(run, rows, at, size)) is None:
        return None
    index = _index(rows, at)
    doubted = _met(rows, phase, size) & (rows.spoilt or frozenset())
    lost = {offset for offset in doubted if not _holds(run, state, marks.spares(run, state, rows.marks, offset, index))}
    slot, facts = _slot(rows, index)
    value = packing.cut(Pack(tuple(p for p in slot.pieces if p.offset not in lost)), abs(rows.stride), phase, size)
    is_there = all_of([*rows.guards, between(index, 0, rows.filled - 1)])
    return None if value == Pack() else _Entry(value, is_there, facts)


def _holds(run: Run, state: State, cond: Cond) -> bool:
    return cond is not FALSE and ((run.guessing and bool(cond.variables)) or prove(state.context, cond, Effort.NORMAL))


def tables(contents: Contents) -> list[Rows]:
    """Those that no later write hides, oldest first."""
    on_top = takewhile(lambda layer: layer.rows, reversed(contents.layers))
    return [layer.rows for layer in on_top if layer.rows][::-1]


def outlasting(
    run: Run, state: State, contents: Contents, writes: Iterable[Write], many: bool = False
) -> tuple[Layer, ...]:
    """What still holds of the tables after these writes, as layers to put on top. Each of `many` may be to any slot."""
    kept = tables(contents)
    for write in writes if kept else ():
        before, kept = kept, []
        for rows in before:
            if (phase := _phase(run, rows, write.offset, write.stripe.length)) is not None:
                for offset in (hit := _met(rows, phase, write.stripe.length)):
                    marks.advance(state, rows.marks, offset, marks.ALL if many else _index(rows, write.offset))
                kept.append(rows._replace(spoilt=frozenset(hit.union(rows.spoilt or ()))))
    return as_layers(kept)


def copied(state: State, write: Write) -> tuple[Layer, ...]:
    """The tables that a copy takes along whole."""
    if not isinstance(copy := write.what, Copy) or copy.shuffled or copy.source.cells or write.guards != state.guards:
        return ()
    found = tables(copy.source)
    ends = ((rows.start - copy.offset, rows.start + rows.filled * rows.stride - copy.offset) for rows in found)
    inside = all_of(ge(first) & le(first, last) & le(last, write.length) for first, last in ends)
    if not found or min(rows.stride for rows in found) < 0 or not prove(state.context, inside, Effort.NORMAL):
        return ()
    shift = write.offset - copy.offset
    return as_layers(rows._replace(start=rows.start + shift, spoilt=rows.spoilt or frozenset()) for rows in found)


def common(first: list[Rows], second: list[Rows]) -> list[Rows]:
    """What holds whichever of the two does."""
    return [
        a._replace(
            spoilt=frozenset([*(a.spoilt or ()), *(b.spoilt or ())]), guards=tuple(dict.fromkeys(a.guards + b.guards))
        )
        for a in first
        for b in second
        if a.seen is b.seen and a.start == b.start
    ]


def as_layers(kept: Iterable[Rows]) -> tuple[Layer, ...]:
    return tuple(
        Layer([], rows=rows)
        for rows in kept
        if rows.marks or any(isinstance(p.value, Ptr) and p.offset not in (rows.spoilt or ()) for p in rows.slot.pieces)
    )


def merged(a: State, x: Contents, b: State, y: Contents, shared: int) -> tuple[Layer, ...]:
    """The layers after a join of paths that have the first `shared` in common.

    Each write knows its own path, so the two tails can be stacked, unless one path dropped the older layers. A table
    that has outlasted a write or a join does not know its path, and is kept only if it holds on both.
    """
    tails = [*x.layers[shared:], *y.layers[shared:]]
    both = common(_on_path(a, x), _on_path(b, y)) if any(layer.rows for layer in tails) else []
    seen = [rows.seen for rows in tables(x) + tables(y)]
    own = [t for t in tails if not t.rows or (t.rows.spoilt is None and sum(t.rows.seen is s for s in seen) < 2)]
    stacked = (*x.layers[:shared], *own) if shared else ()
    return stacked if len(own) == len(tails) else stacked + as_layers(both)


def _on_path(state: State, contents: Contents) -> list[Rows]:
    """Its tables, without the guards that the path has passed. Each way out of a loop has its own."""
    return [rows._replace(guards=tuple(g for g in rows.guards if g not in state.guards)) for rows in tables(contents)]


def _slot(rows: Rows, index: Poly) -> tuple[Pack, Cond]:
    """What this round stored. The same index gives the same objects, so that their pointers can be compared."""
    if index not in rows.seen:
        values, objects, first = rows.nest or Nest({}, {}, ZERO)
        values = values | {v: another(v, lo, hi) for v, (lo, hi) in rows.own.items()} | {rows.round: index}
        at_index, facts = Rewriter({rows.round: index}), [rows.facts]
        for v, related, own, number in rows.origins:
            values[v] = related.value(own, at_index.poly(number))
            facts.append(between(v.poly, *rows.own[v]))
        rewriter, objects = Rewriter(values), dict(objects)
        for block, row in rows.blocks.items():
            row = Row(row.family, first + index if block in rows.made else rewriter.poly(row.number))
            size = rewriter.poly(block.size)
            objects[block] = replace(block, size=size, born=mark(), address=None, row=row, interior=None, family=None)
        nest = Nest(values, objects, index * rows.spacing)
        for block, held in rows.made.items():
            cells = {at: Cell(size, as_in_round(value, rewriter, objects)) for at, (size, value) in held.cells.items()}
            layers = as_layers(_nested(t, rewriter, nest) for t in tables(held))
            objects[block].interior = Contents(cells, layers, text=held.text and _text_in_round(held.text, rewriter))
        pieces = (piece._replace(value=as_in_round(piece.value, rewriter, objects)) for piece in rows.slot.pieces)
        rows.seen[index] = Pack(tuple(pieces)), rewriter.cond(all_of(facts))
    return rows.seen[index]


def _text_in_round(text: Text, rewriter: Rewriter) -> Text:
    return Text(rewriter.poly(text.end), None if text.start is None else rewriter.poly(text.start), text.origin)


def _nested(table: Rows, rewriter: Rewriter, nest: Nest) -> Rows:
    return table._replace(start=rewriter.poly(table.start), filled=rewriter.poly(table.filled), seen={}, nest=nest)


def held(contents: Contents) -> list[Value]:
    """The values in its tables and in their rows, as some round stored them."""
    copies = [w.what.source for layer in contents.layers for w in layer.writes if isinstance(w.what, Copy)]
    own = [layer.rows for layer in contents.layers if layer.rows]
    inner = [interior for rows in own for interior in rows.made.values()]
    return [
        *(rows.slot for rows in own),
        *(cell.value for interior in inner for cell in interior.cells.values()),
        *(value for source in (*filter(_is_table, copies), *inner) for value in held(source)),
    ]


def contents(run: Run, state: State, obj: Object) -> Contents:
    """Of a row. Its family has a mark for those that are freed, and one for each member of their interiors."""
    assert obj.row
    family, number = obj.row
    is_alive = marks.spares(run, state, family, FREED, number)
    dead = coin() if marks.get(state, family, FREED) is None else state.memory[family].dead | ~is_alive
    if obj.interior is None or run.launch:
        return Contents({}, (), dead)
    members = enumerate(family.members, FREED + 1)
    kept = {stripe for key, stripe in members if _holds(run, state, marks.spares(run, state, family, key, number))}
    cells = {at: cell for at, cell in obj.interior.cells.items() if Stripe.fixed(at, cell.size) in kept}
    return obj.interior._replace(cells=cells, dead=dead) if EVERYWHERE in kept else Contents(cells, (), dead)


def change(state: State, obj: Object, written: Stripe, many: bool = False) -> None:
    """Notes a write to a row. `many` of them, or the pattern that stands for all, may be written."""
    family, number = obj.row or (obj.family, marks.ALL)
    for other in [each for each in state.recent if each is not obj and each.row and each.row.family is family]:
        del state.recent[other]
    for key, member in enumerate(family.members if family else (), FREED + 1):
        if member.meets(written):
            marks.advance(state, family, key, marks.ALL if many else number)


def unsee(state: State) -> None:
    """Forgets what has been read of any row, before code whose writes are only summarised."""
    state.recent = {obj: seen for obj, seen in state.recent.items() if not obj.row}


def release(state: State, row: Row, when: Cond) -> None:
    """The path goes on as if the row had not been freed before, so the mark does not fall."""
    if (freed := marks.get(state, row.family, FREED)) is not None:
        marks.put(state, row.family, FREED, ite(when, row.number + 1, freed))
