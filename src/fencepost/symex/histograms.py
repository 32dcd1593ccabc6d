"""A table of counts that was cleared adds up to at most what has been added to it. Errs toward no bound.

A loop that walks over it, as the prefix sum of a counting sort does, is told so as if by an earlier loop (totals.py).
"""

from __future__ import annotations

from collections.abc import Iterator

from fencepost.prover import Context, Effort, prove
from fencepost.symex import memory
from fencepost.symex.history import Copy, Layer, Write
from fencepost.symex.invariants import short_of_end
from fencepost.symex.recall import Anything, Search, total_added, value_written
from fencepost.symex.run import Run
from fencepost.symex.state import Contents, State
from fencepost.symex.totals import Read, Total, sealed_in
from fencepost.symex.values import Int, Object, signed_range
from fencepost.terms import TRUE, ZERO, Cond, Poly, between, ge, le, lt, mark, mod, variable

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


def totals(run: Run, entry: State, places: list[Place], stay: Cond, rounds: Poly, born: int) -> Iterator[Total]:
    """For those places, of which each round of a loop reads one, that lie in a table of counts."""
    test = stay.conjuncts[0] if stay.conjuncts else TRUE
    slope, last = (short_of_end(test, rounds) if test.kind == "ne" else test).poly.split(rounds.top)
    if test.parts or slope.value != -1 or last.rank > born:
        return
    for obj, at, size in places:
        (stride, first), (least, top) = at.split(rounds.top), signed_range(8 * size)
        if abs(stride.value or 0) < size or first.rank > born:
            continue
        contents, start = memory.contents_of(run, entry, obj), ZERO
        earlier = entry.recent.get(obj, {}).get((first - stride, size))  # with which `std::partial_sum` starts
        if (
            isinstance(earlier, Int)
            and earlier.poly.atom
            and prove(entry.context, between(earlier.poly, least, top) & ge(last, -1), Effort.NORMAL)
        ):
            start = earlier.poly
        behind = int(start != ZERO)
        most = _most(entry.context, contents, first - stride * behind, stride, last + 1 + behind, size)
        if most is None or not prove(entry.context, le(most, top), Effort.NORMAL):
            continue
        entry.context = entry.context.assume(between(start, 0, most)) or entry.context
        own, number = mark(), variable("round", 0, rounds.top.hi, "round")
        before, count = variable("a sum of counts", 0, top), variable(obj.title, 0, top, "data")
        reads, seal = (Read(obj, first + stride * number, size, Int(count)),), sealed_in(entry, [obj])
        yield Total(start, most, last + 1, own, number.top, before.top, before + count, TRUE, reads, (), seal)


def _most(context: Context, contents: Contents, first: Poly, stride: Poly, count: Poly, size: int) -> Poly | None:
    number = variable("element", 0, 1 << 62, "data")
    if (inside := context.assume(lt(number, count))) is None:
        return None
    found = _Additions(inside, first + stride * number, size)
    if not found.search(contents) or not found.sources:
        return None
    parts = [total_added(context, write, above, size) for write, above in found.sources]
    return None if None in parts else sum(filter(None, parts), ZERO)
