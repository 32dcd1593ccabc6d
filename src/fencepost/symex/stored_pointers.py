"""What a pointer read from a buffer can be, given the writes that it may see. Errs toward one of unknown origin."""

from __future__ import annotations

from fencepost.ir.nodes import Space
from fencepost.prover import Context
from fencepost.symex.coverage import own_variables, renamed
from fencepost.symex.history import Copy, Layer, Write
from fencepost.symex.recall import Anything, Recalled, Search, value_written
from fencepost.symex.state import Contents, State
from fencepost.symex.values import NULL, Object, Ptr, Value, as_in_round, choose, coin, variables_of
from fencepost.terms import TRUE, ZERO, Atom, Cond, Poly, Rewriter, all_of, variables_in

SIZE = 8
_MOST_SOURCES = 12


def read(state: State, obj: Object, reader: Reader, contents: Contents, racing: Layer | None) -> Ptr | None:
    if not reader.search(contents, racing) or not reader.sources:
        return None
    value, facts = reader.sources[0]
    for other, when in reader.sources[1:]:
        picked = coin("data")
        chosen, facts = choose(picked, other, value), (picked & when) | (~picked & facts)
        assert isinstance(chosen, Ptr)
        value = chosen
    # Each block has its own shared memory, so a pointer to it means the same only to the threads of that block.
    is_stray = obj.space != Space.SHARED and any(target.object.space == Space.SHARED for target in value.targets)
    if is_stray or (context := state.context.assume(facts)) is None:
        return None
    state.context = context
    return value


def held(contents: Contents, copies: int = 3) -> list[Value]:
    """The pointers in its layers, as some thread or round stored them."""
    found: list[Value] = []
    for what in (write.what for layer in contents.layers for write in layer.writes):
        if isinstance(what, Ptr):
            found.append(what)
        elif isinstance(what, Copy) and copies:
            found += [*in_cells(what.source), *held(what.source, copies - 1)]
    return found


def in_cells(contents: Contents) -> list[Value]:
    return [cell.value for cell in contents.cells.values() if isinstance(cell.value, Ptr)]


class Reader(Search[tuple[Ptr, Cond]]):
    def _addition(self, write: Write, layer: Layer, is_replaced: bool) -> None:
        raise Anything

    def _guessed_addition(self, added: Poly) -> None:
        raise Anything

    def _renamed(self, layer: Layer, write: Write, facts: list[Cond]) -> tuple[Rewriter, object]:
        what = write.what
        if not isinstance(what, Ptr):
            rewrite, other = super()._renamed(layer, write, facts)
            is_own = isinstance(other, Copy) and not all(_precedes(p, layer) for p in all_in(other.source))
            return rewrite, None if is_own else other
        terms = [v.poly for v in _variables(what)]
        rewrite = Rewriter(renamed(own_variables(layer, write.offset, write.length, *terms, *facts)))
        if layer.above is not None and any(target.object.born > layer.above for target in what.targets):
            return rewrite, None  # each thread or round has its own such object
        return rewrite, as_in_round(what, rewrite, {})

    def _add(self, context: Context, when: Cond, what: object, gap: Poly, length: Poly) -> bool:
        if isinstance(what, Copy) and not what.shuffled:
            source = Reader(context, what.offset + gap, SIZE)
            found = source.sources if source.search(what.source) else None
        elif isinstance(what, Ptr):
            is_fixed = not any(t.object.space.is_scoped or t.object.gauge or t.object.row for t in what.targets)
            found = [(what, TRUE)] if is_fixed and length.value == SIZE else None
        else:
            found = [(NULL, TRUE)] if value_written(context, what, gap, length, SIZE) == Recalled(ZERO) else None
        self.sources += [(value, all_of([when, facts])) for value, facts in found or ()]
        return bool(found) and len(self.sources) <= _MOST_SOURCES


def all_in(contents: Contents) -> list[Value]:
    return in_cells(contents) + held(contents)


def _variables(p: Ptr) -> set[Atom]:
    return {*variables_of(p), *variables_in(*(hazard.holds for hazard in p.hazards))}


def _precedes(p: Value, layer: Layer) -> bool:
    assert isinstance(p, Ptr)
    return layer.above is None or max([*_variables(p), *(t.object.born for t in p.targets)]) <= layer.above
