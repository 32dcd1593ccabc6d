"""Finds the tables of pointers that a summarised loop fills: each round writes its own slot, and no other.

A round may also write none, as when a line is skipped. The slots are then numbered by a cursor.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from fencepost.ir.nodes import Space
from fencepost.prover import Effort, prove
from fencepost.symex import elastic, marks, memory, rows, stored_integers
from fencepost.symex.history import Layer, Related, Rows, Write
from fencepost.symex.invariants import Variable
from fencepost.symex.merge import merge_all
from fencepost.symex.run import Run
from fencepost.symex.state import FOREIGN, Cell, Contents, State
from fencepost.symex.stripes import EVERYWHERE, Stripe
from fencepost.symex.values import Int, Object, Pack, Piece, Ptr, Row, Value, variables_of
from fencepost.terms import (
    FALSE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    const,
    div,
    le,
    mark,
    variable,
    variables_in,
)
from fencepost.terms.poly import Range

_MOST_BLOCKS, _MOST_MEMBERS, _MOST_FACTS = 16, 24, 16  # of one round, and of each block
_ALLOCATED = (Space.HEAP, Space.DEVICE, Space.MANAGED, Space.PINNED)


def publish_by_cursor(
    run: Run,
    cursor: Variable,
    nexts: dict[State, Poly],
    born: int,
    started: int,
    writes: list[Write],
    exits: list[State],
) -> None:
    """`nexts` has the cursor's value at the end of each way through a round."""
    now = cursor.symbol.poly
    moving = [back for back, new in nexts.items() if new != now]
    steps = {nexts[back] - now for back in moving}
    if len(steps) != 1 or (step := steps.pop().value or 0) <= 0:
        return
    if not all(prove(back.context, le(now + step, cursor.symbol.hi), Effort.NORMAL) for back in moving):
        return
    filled = div(now - cursor.start, step)
    number = variable("row", 0, max(1, *(back.context.range(filled)[1] for back in moving)))
    tables = Tables(run, number, born, moving, started, None)
    tables.by_number, tables.filled = Rewriter({cursor.symbol: cursor.start + number * step}), filled
    tables.publish(writes, exits)


class Tables:
    """`backs` end a round that is numbered `rounds`, and `started` is the run's work before it."""

    back: State  # all of them in one

    def __init__(
        self, run: Run, rounds: Poly, born: int, backs: list[State], started: int, related: Related | None
    ) -> None:
        self.run, self.rounds, self.born, self._backs, self.started = run, rounds, born, backs, started
        self.by_number, self.filled = Rewriter({}), rounds  # where a cursor stands in for the rounds
        self._related = related
        self._families: dict[Object, Object] = {}
        self._marks: dict[Object, Contents] = {}
        self._put_away: dict[Object, Object] = {}

    def publish(self, writes: list[Write], exits: list[State]) -> None:
        written = dict.fromkeys(w.object for w in writes if isinstance(w.what, Ptr))
        tables = [table for table in written if table.born < self.born and table.last_set <= self.started]
        if self.run.launch or not tables or any(back.notes != self._backs[0].notes for back in self._backs):
            return
        if not (merged := merge_all(self.run, self._backs)):
            return
        (self.back,) = merged
        for table in tables:
            if found := self._rows(table, [w for w in writes if w.object is table]):
                for state in exits:
                    contents = memory.contents_of(self.run, state, table)
                    layer = Layer([], rows=found._replace(guards=state.guards))
                    state.memory[table] = contents._replace(layers=memory.layered(self.run, contents, layer))
        for block in self._families:
            cells = memory.contents_of(self.run, self.back, block).cells
            stored_integers.retire(self.run, self.back, block, cells, {})
        for state in exits:
            state.memory = self._marks | state.memory

    def _rows(self, table: Object, writes: list[Write]) -> Rows | None:
        step, first = self.by_number.poly(writes[0].offset).split(self.rounds.top)
        starts = [(w.offset - writes[0].offset).value for w in writes]
        if not step.value or first.rank > self.born or None in starts:
            return None
        lo = min(n or 0 for n in starts)
        hi = max((n or 0) + w.context.range(w.length)[1] for w, n in zip(writes, starts, strict=True))
        if hi - lo > abs(step.value):
            return None
        fields = {(w.offset, w.length.value): n or 0 for w, n in zip(writes, starts, strict=True) if w.length.value}
        for at, size in self._lengths(table, writes):
            if (n := (at - writes[0].offset).value) is not None and max(hi, n + size) - min(lo, n) <= abs(step.value):
                fields[at, size], lo, hi = n, min(lo, n), max(hi, n + size)
        pieces = [Piece(n - lo, key[1], v) for key, n in fields.items() if (v := self._last(table, key)) is not None]
        pieces.sort(key=lambda piece: piece.offset)
        pointers = [piece.value for piece in pieces if isinstance(piece.value, Ptr)]
        if not pointers or any(a.offset + a.size > b.offset for a, b in pairwise(pieces)):
            return None
        blocks, made = self._blocks(pointers)
        slot, counts = Pack(tuple(pieces)), Object("", Space.STATIC, ZERO, 8, None, mark(), is_family=True)
        self._marks[counts] = marks.untouched(piece.offset for piece in pieces if isinstance(piece.value, Ptr))
        own, facts = self._own(slot, blocks, made)
        found = Rows(first + lo, step.value, self.filled, self.rounds.top, slot, blocks, made, own, facts, {}, counts)
        spacing = marks.NUMBERS // (self.back.context.range(self.rounds)[1] + 1)
        return found._replace(origins=tuple(self._origins(own)), spacing=spacing)

    def _lengths(self, table: Object, writes: list[Write]) -> list[tuple[Poly, int]]:
        """The places of the integers there from which the round has made the sizes of its blocks."""
        sizes = (target.object.size for w in writes if isinstance(w.what, Ptr) for target in w.what.targets)
        used = {v for v in variables_in(*sizes, above=self.born) if v.role == "data"}
        seen = self.back.recent.get(table, {}).items()
        return [key for key, value in seen if isinstance(value, Int) and not used.isdisjoint(value.poly.variables())]

    def _origins(self, own: Iterable[Atom]) -> Iterator[tuple[Atom, Related, Atom, Poly]]:
        """A length that another table holds is the same variable as in the size of its row."""
        if self._related is None:
            return
        loops = [each for each in self.run.related if each.round < self.born]
        for v in own:
            earlier = ((each, *each.origins[v]) for each in loops if v in each.origins)
            known = (way for way in earlier if variables_in(way[2], above=self.born) == [self.rounds.top])
            yield v, *next(known, (self._related, v, self.rounds))

    def _blocks(self, pointers: list[Ptr]) -> tuple[dict[Object, Row], dict[Object, Contents]]:
        """Those of the round that the pointers lead to, also through others, and the interiors of the new ones."""
        blocks: dict[Object, Row] = {}
        made: dict[Object, Contents] = {}
        waiting = [target.object for p in pointers for target in p.targets]
        for block in waiting:
            if block.born < self.born or block in blocks:
                continue
            if block.row is None:
                made[block] = self._interior(block) if len(made) < _MOST_BLOCKS else Contents({})
                waiting += _pointees(made[block])
            blocks[block] = block.row or Row(self._family(block, made[block]), self.rounds)
        return blocks, made

    def _interior(self, block: Object) -> Contents:
        """Its integers, pointers, tables and NUL. Only the host's heap is safe from threads that race with a read."""
        if block.space != Space.HEAP:
            return Contents({})
        held = memory.contents_of(self.run, self.back, block)
        lasting = {at: Cell(size, v) for at, (size, value) in held.cells.items() if (v := self._lasting(value))}
        cells = dict(sorted(lasting.items(), key=lambda item: isinstance(item[1].value, Int))[:_MOST_MEMBERS])
        tables = (
            [table for table in rows.tables(held) if self._is_whole(table)] if len(cells) == len(held.cells) else []
        )
        for table in tables:
            self._marks |= {row.family: self.back.memory[row.family] for row in table.blocks.values()}
        layers = rows.as_layers(table._replace(guards=(), marks=None, origins=()) for table in tables)
        return Contents(cells, layers, text=held.text and held.text._replace(origin=held.text.origin and FOREIGN))

    def _is_whole(self, table: Rows) -> bool:
        """Whether an inner loop of this round has filled it, and nothing has changed it or its rows since."""
        back = self.back
        if table.spoilt or table.nest or table.round < self.born or table.blocks.keys() != table.made.keys():
            return False
        if any(held.layers for held in table.made.values()):  # a third level would run out of numbers
            return False
        counts = [back.memory.get(row.family) for row in table.blocks.values()]
        if not all(held and held == marks.untouched(at // 8 for at in held.cells) for held in counts):
            return False
        others = [obj for obj in _pointees(Contents({}, (Layer([], rows=table),))) if obj.born > self.born]
        return all(map(self._lasts, others)) and prove(back.context, all_of(table.guards), Effort.NORMAL)

    def _last(self, table: Object, key: tuple[Poly, int]) -> Value | None:
        """What every round leaves there."""
        return self._lasting(self.back.recent.get(table, {}).get(key))

    def _lasting(self, value: Value | None) -> Value | None:
        if isinstance(value, Ptr):
            value = value._replace(targets=tuple(t._replace(object=self._fixed(t.object)) for t in value.targets))
        lasts = isinstance(value, Ptr) and all(self._lasts(target.object) for target in value.targets)
        return value if lasts or isinstance(value, Int) else None

    def _fixed(self, obj: Object) -> Object:
        """A string or a vector that the round has made and put away keeps its last size. Only its owner can move it."""
        if obj.gauge is None or obj.born < self.born or obj.keeps:
            return obj
        if obj not in self._put_away:
            back = self.back
            self._put_away[obj] = replace(obj, size=elastic.size_of(self.run, back, obj), gauge=None)
            back.memory[self._put_away[obj]] = memory.contents_of(self.run, back, obj)
        return self._put_away[obj]

    def _lasts(self, obj: Object) -> bool:
        if obj.gauge is not None:  # it may move
            return False
        if obj.born < self.born:
            return True
        if obj.row:
            return obj.row.family.born < self.born
        return obj.space in _ALLOCATED and obj in self.back.memory and self.back.memory[obj].dead is FALSE

    def _family(self, block: Object, interior: Contents) -> Object:
        if block not in self._families:
            members = [Stripe.fixed(at, cell.size) for at, cell in interior.cells.items()]
            members += [EVERYWHERE] * bool(interior.layers or interior.text)
            family = Object(block.name, block.space, const(8), 8, block.site, mark(), is_family=True)
            family.members, self._marks[family] = tuple(members), marks.untouched(range(len(members) + 1))
            self._families[block] = block.family = family
        return self._families[block]

    def _own(
        self, slot: Pack, blocks: dict[Object, Row], made: dict[Object, Contents]
    ) -> tuple[dict[Atom, Range], Cond]:
        """The variables that each round has for itself, and what relates them."""
        used = {v for v in _variables(slot, blocks, made) if v > self.born and v != self.rounds.top}
        has_numbers = any(isinstance(piece.value, Int) for piece in slot.pieces)
        known = self.back.context.conds if has_numbers or any(held != Contents({}) for held in made.values()) else ()
        parts = (part for cond in known for part in cond.conjuncts)
        facts = all_of([part for part in parts if part.size <= 2 and used & part.variables][-_MOST_FACTS:])
        own = {v for v in used | facts.variables if v > self.born and v != self.rounds.top}
        return {v: self.back.context.atom_range(v) for v in sorted(own)}, facts


def _variables(slot: Pack, blocks: dict[Object, Row], made: dict[Object, Contents]) -> set[Atom]:
    values = [
        *(piece.value for piece in slot.pieces),
        *(c.value for held in made.values() for c in held.cells.values()),
    ]
    terms = [hazard.holds for value in values for hazard in value.hazards]
    ends = [p for held in made.values() if held.text for p in (held.text.end, held.text.start or ZERO)]
    found = {*variables_in(*ends, *terms, *(p for block, row in blocks.items() for p in (block.size, row.number)))}
    for table in (table for held in made.values() for table in rows.tables(held)):
        found |= {*variables_in(table.start, table.filled, table.facts)} | _variables(
            table.slot, table.blocks, table.made
        )
    return found.union(*map(variables_of, values))


def _pointees(held: Contents) -> list[Object]:
    """Those that its cells and tables lead to, but for the tables' own rows."""
    values = [cell.value for cell in held.cells.values()]
    found = [target.object for value in values if isinstance(value, Ptr) for target in value.targets]
    for table in rows.tables(held):
        slot = Contents({piece.offset: Cell(piece.size, piece.value) for piece in table.slot.pieces})
        found += [obj for each in (slot, *table.made.values()) for obj in _pointees(each) if obj not in table.blocks]
    return found
