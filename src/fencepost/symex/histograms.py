"""A table of counts that was cleared adds up to at most what has been added to it. Errs toward no bound.

A loop that walks over it, as the prefix sum of a counting sort does, is told so as if by an earlier loop (totals.py).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fencepost.prover import Context, Effort, prove
from fencepost.symex import memory
from fencepost.symex.additions import total_added
from fencepost.symex.history import Copy, Layer, Write
from fencepost.symex.invariants import short_of_end
from fencepost.symex.recall import Anything, Search, value_written
from fencepost.symex.recurrences import Recurrence
from fencepost.symex.state import Contents, State
from fencepost.symex.totals import Read, Total, sealed_in
from fencepost.symex.values import Int, Object, signed_range
from fencepost.terms import TRUE, ZERO, Cond, Poly, between, ge, le, lt, mark, mod, variable, variables_in

if TYPE_CHECKING:
    from fencepost.symex.rough import Rough

Place = tuple[Object, Poly, int]  # an offset that moves with the round, and a size


class _Additions(Search[tuple[Write, int | None]]):
    """All that may have reached a place since it was cleared, each with the rank above which its variables lie."""

    def _add(self, context: Context, when: Cond, what: object, gap: Poly, length: Poly) -> bool:
        if not isinstance(what, Copy):
            found = value_written(context, what, gap, length, self.size)
            return found is not None and found.value == ZERO
        inner = _Additions(context, what.offset + gap, self.size)
        inner.sources = self.sources
        return not what.shuffled and inner.search(what.source)

    def _layer(self, layer: Layer) -> Cond:
        """A copy that each round or thread makes may bring one count many times."""
        if layer.guesses or (layer.above is not None and any(isinstance(w.what, Copy) for w in layer.writes)):
            raise Anything
        return super()._layer(layer)

    def _write(self, layer: Layer, write: Write) -> bool:
        if write.added is None:
            return super()._write(layer, write)
        self._addition(write.as_addition(), layer, False)
        return False

    def _addition(self, write: Write, layer: Layer, is_replaced: bool) -> None:
        if mod(self.at - write.offset, self.size) != ZERO:
            raise Anything
        self.sources.append((write, layer.above))

    def _guessed_addition(self, added: Poly) -> None:
        raise Anything


def terms(loop: Rough) -> list[Place]:
    """Where it reads integers, if it may be a prefix sum of them."""
    sums = {v.symbol for v in loop.cursors().values() if v.takes_data} if loop.run.deep else set()
    if not sums or len(loop.backs) != 1:
        return []
    own = {(slot.table, slot.now) for slot in loop.numeric() if isinstance(slot, Recurrence)}
    if not own and sums.isdisjoint(variables_in(*(w.what.poly for w in loop.writes if isinstance(w.what, Int)))):
        return []
    even, recent = loop.even(), ((obj, seen) for obj, seen in loop.backs[0].recent.items() if obj.born < loop.born)
    places = [(obj, even.poly(at), size) for obj, seen in recent for at, size in seen if size in (4, 8)]
    return [place for place in places if place[:2] not in own]


def totals(loop: Rough, places: list[Place]) -> Iterator[Total]:
    """For those places that go through a table of counts, one element in each round."""
    if not places or (count := _rounds(loop)) is None:
        return
    entry = loop.entry
    for obj, at, size in places:
        (stride, first), top = at.split(loop.rounds.top), signed_range(8 * size)[1]
        if abs(stride.value or 0) < size or first.rank > loop.born:
            continue
        start = _taken_before(entry, (obj, first - stride, size), count)
        behind, contents = int(start != ZERO), memory.contents_of(loop.run, entry, obj)
        most = _most(entry.context, contents, first - stride * behind, stride, count + behind, size)
        if most is None or not prove(entry.context, le(most, top), Effort.NORMAL):
            continue
        entry.context = entry.context.assume(between(start, 0, most)) or entry.context
        born, number = mark(), variable("round", 0, loop.rounds.top.hi, "round")
        before, term = variable("a sum of counts", 0, top), variable(obj.title, 0, top, "data")
        reads, seal = (Read(obj, first + stride * number, size, Int(term)),), sealed_in(entry, [obj])
        yield Total(start, most, count, born, number.top, before.top, before + term, TRUE, reads, (), seal)


def _rounds(loop: Rough) -> Poly | None:
    """A guess, from its first test. Only the rounds below it are told anything."""
    test = next(iter(loop.even().cond(loop.stay).conjuncts), TRUE)
    slope, last = (short_of_end(test, loop.rounds) if test.kind == "ne" else test).poly.split(loop.rounds.top)
    return last + 1 if not test.parts and slope.value == -1 and last.rank <= loop.born else None


def _taken_before(entry: State, place: Place, count: Poly) -> Poly:
    """The element in front of the first round's, if the sum starts with it, as `std::partial_sum` does. Else 0."""
    obj, at, size = place
    if not isinstance(value := entry.recent.get(obj, {}).get((at, size)), Int) or value.poly.atom is None:
        return ZERO
    is_exact = between(value.poly, *signed_range(8 * size)) & ge(count)
    return value.poly if prove(entry.context, is_exact, Effort.NORMAL) else ZERO


def _most(context: Context, contents: Contents, first: Poly, stride: Poly, count: Poly, size: int) -> Poly | None:
    number = variable("element", 0, 1 << 62, "data")
    if (inside := context.assume(lt(number, count))) is None:
        return None
    found = _Additions(inside, first + stride * number, size)
    if not found.search(contents) or not found.sources:
        return None
    parts = [total_added(context, write, above, size) for write, above in found.sources]
    return None if None in parts else sum(filter(None, parts), ZERO)
