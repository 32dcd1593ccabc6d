"""Reads of bytes that no single cell holds: from a fill, a file, a table of rows, or the history of writes."""

from __future__ import annotations

from fencepost.ir.labels import field_label
from fencepost.ir.nodes import I32, Image, Instr, Type
from fencepost.prover import Effort, prove
from fencepost.symex import packing, prefixes, rows, stored_floats, stored_integers, stored_pointers
from fencepost.symex.history import Fill, Foreign, Layer
from fencepost.symex.recall import Reader
from fencepost.symex.run import Run
from fencepost.symex.state import Contents, State
from fencepost.symex.values import NULL, Int, Object, Pack, Piece, Ptr, Value, unknown
from fencepost.terms import Poly, between, const


def read(
    run: Run, state: State, obj: Object, contents: Contents, at: Poly, type_: Type, racing: Layer | None = None
) -> Value:
    if racing is None and (plain := _plain_bytes(run, state, contents, at, type_)) is not None:
        return plain
    if racing is None and (entry := rows.read(run, state, contents, at, type_)) is not None:
        return entry
    hazards = stored_integers.within(state, obj, contents.cells, at, const(type_.size))
    worthwhile = (contents.cells or contents.layers) and not run.guessing and (run.deep or not racing)
    if type_.kind == "pack" and worthwhile and run.deep and type_.size % 4 == 0 and type_.size <= 64:
        return _members(run, state, obj, contents, at, type_.size, racing)
    if type_.kind == "ptr" and run.deep and (stored := _pointer(run, state, obj, contents, at, racing)):
        return stored
    if type_.kind == "int" and worthwhile and (run.deep or obj.read_only or contents is run.initial.get(obj)):
        found = Reader(state.context, at, type_.size, *_ignored(run, racing)).recall(contents, racing, run.adding)
        if found and (context := state.context.assume(found.facts)):
            state.context = context = prefixes.ordered(run, context, found.value)
            lo, hi = context.range(found.value)
            return Int(found.value, hazards, lo < 0 or hi >> type_.bits > 0)
    if type_.kind == "float":
        return stored_floats.read(run, state, obj, contents, at, type_)
    value = unknown(type_, obj.title, "vague" if contents.text and contents.text.origin else "data")
    return value._replace(hazards=hazards) if isinstance(value, Int | Pack) else value


def _ignored(run: Run, racing: Layer | None) -> tuple[frozenset[Instr], int]:
    """The writes for which the racing layer stands in, and since when."""
    return (racing.sites or frozenset(), run.launch.born) if racing and run.launch else (frozenset(), 0)


def _pointer(run: Run, state: State, obj: Object, contents: Contents, at: Poly, racing: Layer | None) -> Ptr | None:
    if not stored_pointers.all_in(contents):
        return None
    reader = stored_pointers.Reader(state.context, at, stored_pointers.SIZE, *_ignored(run, racing))
    return stored_pointers.read(state, obj, reader, contents, racing)


def _members(
    run: Run, state: State, obj: Object, contents: Contents, at: Poly, size: int, racing: Layer | None
) -> Value:
    """A struct that is copied, word by word."""
    words: list[Piece] = []
    has_floats, n = stored_floats.has_any(contents), 0
    while n < size:
        stored = _pointer(run, state, obj, contents, at + n, racing) if n % 8 == size % 8 == 0 else None
        if stored and stored != NULL:
            words.append(Piece(n, 8, stored))
        else:
            real = stored_floats.member(run, state, obj, contents, at + n) if has_floats else None
            words.append(Piece(n, 4, real or read(run, state, obj, contents, at + n, I32, racing)))
        n += words[-1].size
    return packing.assemble(words, size)


def _plain_bytes(run: Run, state: State, contents: Contents, at: Poly, type_: Type) -> Value | None:
    """The common cases that need no search: a fill, a constant's bytes or a file's, with nothing on top."""
    size = type_.size
    for layer in () if contents.cells else reversed(contents.layers):
        if layer.above or layer.guesses or len(layer.writes) != 1:
            return None
        write = layer.writes[0]
        what, gap = write.what, at - write.offset
        if gap.value is not None and write.length.value is not None and not -size < gap.value < write.length.value:
            continue
        if not isinstance(what, Fill) and not (isinstance(what, Image | Foreign) and gap.value is not None):
            return None
        inside = between(gap, 0, write.length - size)
        if not all(prove(state.context, cond, Effort.GLANCE) for cond in (*write.guards, inside)):
            return None
        if isinstance(what, Foreign):
            return _fields(run, what, gap.constant, type_)
        if isinstance(what, Fill):
            return packing.from_bytes(bytes([what.byte]) * size)
        return packing.from_bytes(what.data[gap.value :][:size].ljust(size, b"\0"))
    return None


def _fields(run: Run, block: Foreign, at: int, type_: Type) -> Value | None:
    if type_.kind == "pack" and type_.size % 4 == 0 and type_.size <= 64:
        return Pack(tuple(Piece(n, 4, field_input(run, block, at + n, 4)) for n in range(0, type_.size, 4)))
    return field_input(run, block, at, type_.size) if type_.kind == "int" else None


def field_input(run: Run, block: Foreign, at: int, size: int) -> Int:
    number = run.input(field_label(block.label, at, size), 0, 2 ** (8 * size) - 1)
    run.signless.add(number)
    return Int(number)
