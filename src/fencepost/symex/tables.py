"""Finds the tables of pointers that a summarised loop fills: each round writes its own slot, and no other."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise, product

from fencepost.ir.nodes import Space
from fencepost.symex import elastic, memory, stored_integers
from fencepost.symex.history import Layer, Rows, Write
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import Int, Object, Pack, Piece, Ptr, Row, Value, variables_of
from fencepost.terms import FALSE, ZERO, Atom, Poly, const, mark, variables_in
from fencepost.terms.poly import Range

_ALLOCATED = (Space.HEAP, Space.DEVICE, Space.MANAGED, Space.PINNED)


class Tables:
    """`backs` end a round that is numbered `rounds`, and `started` is the run's work before it."""

    def __init__(self, run: Run, rounds: Poly, born: int, backs: list[State], started: int) -> None:
        self.run, self.rounds, self.born, self.backs, self.started = run, rounds, born, backs, started
        self._families: dict[Object, Object] = {}
        self._put_away: dict[Object, Object] = {}

    def publish(self, writes: list[Write], exits: list[State]) -> None:
        if self.run.launch or not self.backs:
            return
        for table in dict.fromkeys(w.object for w in writes if isinstance(w.what, Ptr)):
            if table.born > self.born or table.last_set > self.started:
                continue
            if rows := self._rows(table, [w for w in writes if w.object is table]):
                for state in exits:
                    contents = memory.contents_of(self.run, state, table)
                    layer = Layer([], rows=rows._replace(guards=state.guards))
                    state.memory[table] = contents._replace(layers=memory.layered(self.run, contents, layer))
        for block, back in product(self._families, self.backs):
            stored_integers.retire(self.run, back, block, memory.contents_of(self.run, back, block).cells, {})
        for state in exits:
            state.memory.update(dict.fromkeys(self._families.values(), Contents({0: Cell(8, Int(ZERO))})))

    def _rows(self, table: Object, writes: list[Write]) -> Rows | None:
        step, first = writes[0].offset.split(self.rounds.top)
        starts = [(w.offset - writes[0].offset).value for w in writes]
        if not step.value or first.rank > self.born or None in starts:
            return None
        lo = min(n or 0 for n in starts)
        hi = max((n or 0) + w.context.range(w.length)[1] for w, n in zip(writes, starts, strict=True))
        if hi - lo > abs(step.value):
            return None
        fields = {(w.offset, w.length.value): n or 0 for w, n in zip(writes, starts, strict=True) if w.length.value}
        pieces = [Piece(n - lo, key[1], v) for key, n in fields.items() if (v := self._last(table, key)) is not None]
        pieces.sort(key=lambda piece: piece.offset)
        pointers = [piece.value for piece in pieces if isinstance(piece.value, Ptr)]
        if not pointers or any(a.offset + a.size > b.offset for a, b in pairwise(pieces)):
            return None
        blocks = {t.object: self._row(t.object) for p in pointers for t in p.targets if t.object.born > self.born}
        slot = Pack(tuple(pieces))
        return Rows(first + lo, step.value, self.rounds, slot, blocks, self._own(slot, blocks), {})

    def _last(self, table: Object, key: tuple[Poly, int]) -> Value | None:
        """What every round leaves there."""
        value, *others = (back.recent.get(table, {}).get(key) for back in self.backs)
        if any(other is not value for other in others):
            return None
        if isinstance(value, Ptr):
            value = value._replace(targets=tuple(t._replace(object=self._fixed(t.object)) for t in value.targets))
        lasts = isinstance(value, Ptr) and all(self._lasts(target.object) for target in value.targets)
        return value if lasts or isinstance(value, Int) else None

    def _fixed(self, obj: Object) -> Object:
        """A string or a vector that the round has made and put away keeps its last size. Only its owner can move it."""
        if obj.gauge is None or obj.born < self.born or obj.keeps or len(self.backs) > 1:
            return obj
        if obj not in self._put_away:
            (back,) = self.backs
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
        return obj.space in _ALLOCATED and all(obj in s.memory and s.memory[obj].dead is FALSE for s in self.backs)

    def _row(self, block: Object) -> Row:
        if block.row is None and block not in self._families:
            self._families[block] = Object(block.name, block.space, const(8), 8, block.site, mark(), is_family=True)
        return block.row or Row(self._families[block], self.rounds)

    def _own(self, slot: Pack, blocks: dict[Object, Row]) -> dict[Atom, Range]:
        """The variables that each round has for itself."""
        hazards = [h.holds for piece in slot.pieces for h in getattr(piece.value, "hazards", ())]
        terms = [*hazards, *(p for block, row in blocks.items() for p in (block.size, row.number))]
        own = {v for v in (*variables_of(slot), *variables_in(*terms)) if v > self.born and v != self.rounds.top}
        ranges = {v: [back.context.atom_range(v) for back in self.backs] for v in sorted(own)}
        return {v: (min(lo for lo, _ in seen), max(hi for _, hi in seen)) for v, seen in ranges.items()}
