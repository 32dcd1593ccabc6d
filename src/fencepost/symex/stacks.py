"""A stack or a queue holds nothing below its end that has not been pushed, though its array was never initialised.

This is guessed for an array that a loop writes, once a read in that loop has found no sure write. It holds if each
round writes all from the end to the next end.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from fencepost.prover import Effort, prove
from fencepost.symex import cursors, invariants
from fencepost.symex.carried import Key
from fencepost.symex.history import Covered, Layer, Write
from fencepost.symex.rough import Rough
from fencepost.symex.state import State
from fencepost.symex.values import Int, Object
from fencepost.terms import Poly, ge, variables_in

_MOST_GUESSES = 4  # for one array


class End(NamedTuple):
    """The offset `base + cursor*unit`, after elements of this size."""

    cursor: Key
    base: Poly
    unit: int
    size: int


class Stacks:
    def __init__(self, rough: Rough) -> None:
        self._rough = rough
        self._ends: dict[Object | None, list[End]] = {}  # of which the first is being tried
        self.objects: set[Object] = set()  # whose elements get no cells

    def assume(self, layers: list[Layer]) -> None:
        for layer in layers:
            for end in self._ends.get(layer.object, ())[:1]:
                if (slot := self._rough.footprint.slots[end.cursor]).numeric:
                    ends = (end.base + number * end.unit for number in (slot.number(slot.start), self._rough.now(slot)))
                    layer.covers = (Covered(self._rough.entry.guards, *ends),)

    def learn(self, writes: list[Write]) -> bool:
        """Whether there are new guesses. Those at the values written were made from other reads, and start anew."""
        guesses = self._rough.footprint.guesses
        new = {obj: [*self._guesses(obj)][:_MOST_GUESSES] for obj in guesses.uncovered if obj not in self._ends}
        self._ends.update(new.items())
        found = [*filter(new.get, new), *self._spilling(writes)]
        self.objects.update(found)
        for obj in found:
            guesses.known.clear()
            for key in self._rough.footprint.sink(obj, {end.cursor for ends in self._ends.values() for end in ends}):
                self._rough.variables.pop(key, None)
        return bool(found)

    def _spilling(self, writes: list[Write]) -> set[Object]:
        """Buffers whose first elements are carried as variables, of which the guesses at their values know nothing."""
        rough = self._rough
        read = {obj for obj, _ in rough.footprint.guesses.known} - self.objects
        own = (w for w in writes if w.object in read and isinstance(w.what, Int) and w.offset.value is not None)
        return {w.object for w in own if (w.object, w.offset.constant) in rough.footprint.slots and w.object.gauge}

    def hold(self, layers: list[Layer], backs: list[State], writes: list[Write]) -> bool:
        broken = [layer for layer in layers if layer.covers and not self._is_filled(layer, backs, writes)]
        for layer in broken:
            del self._ends[layer.object][0]
            self._rough.footprint.guesses.known.clear()
        return not broken

    def _is_filled(self, layer: Layer, backs: list[State], writes: list[Write]) -> bool:
        run, end, now = self._rough.run, self._ends[layer.object][0], layer.covers[0].end
        slot = self._rough.footprint.slots[end.cursor]
        least = self._rough.symbol(
            slot
        ).top.lo  # below it, the symbol would stand for a higher cursor with the same bits
        return slot.numeric and all(
            prove(back.context, ge(new := slot.number(slot.get(run, back)), least), Effort.NORMAL)
            and cursors.fills(run, back, layer, writes, now, end.base + new * end.unit, end.size)
            for back in backs
        )

    def _guesses(self, obj: Object) -> Iterator[End]:
        rough = self._rough
        pushes = [w for w in rough.writes if w.object is obj and isinstance(w.what, Int) and w.length.value]
        for key, v in rough.variables.items():
            slot = rough.footprint.slots.get(key)
            if not slot or v.step is not None or not (isinstance(slot.start, Int) or slot.objects == [obj]):
                continue
            ways = (way for _, new in v.nexts for way in invariants.arms_of(new, rough.born))
            names = {v.symbol, *(x for way in ways for x in way.atoms())}  # an inner loop has its own
            if own := [w for w in pushes if not names.isdisjoint(variables_in(w.offset, above=rough.born))]:
                size = own[0].length.constant
                stride = cursors.stride_of(own[0].offset, size)
                unit = stride if isinstance(slot.start, Int) else 1
                end = self._furthest(write.offset + size for write in own)
                base = end - self._furthest(new for _, new in v.nexts) * unit
                # The cursor of an inner loop is seen before its push.
                is_inner = all(new.atom and new.top.kind == "var" for _, new in v.nexts)
                yield from (End(key, base - shift, unit, size) for shift in (0, stride)[is_inner:])

    def _furthest(self, places: Iterable[Poly]) -> Poly:
        """With the cursor at 0, on the way through the round's tests that advances it most."""
        born = self._rough.born

        @cache
        def of(p: Poly) -> Poly:
            choice = next((atom for atom in p.atoms() if atom.kind == "ite" and atom > born), None)
            if choice is None:
                return cursors.older_part(p, born)
            factor, rest = p.split(choice)
            return max((of(factor * arm + rest) for arm in choice.args[1:]), key=lambda way: way.constant)

        return max(map(of, places), key=lambda way: way.constant)
