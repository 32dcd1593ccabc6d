"""Values seen as bytes: cutting them up, and reading them as another type."""

from __future__ import annotations

import struct
from typing import cast

from fencepost.ir.nodes import Type
from fencepost.symex import floats, integers, pointers
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import (
    NULL,
    UNKNOWN_BYTES,
    WILD,
    Flt,
    Hazards,
    Int,
    Pack,
    Piece,
    Ptr,
    Value,
    joined,
    literal,
    unknown,
)
from fencepost.terms import ZERO, const, div, variable

_FORMATS = {4: "<f", 8: "<d"}
_CLASSES = {"int": Int, "float": Flt, "ptr": Ptr, "pack": Pack, "void": Pack}


def from_bytes(data: bytes) -> Int:
    return literal(int.from_bytes(data, "little", signed=True))


def cut(value: Value, whole: int, start: int, size: int) -> Value:
    """`size` bytes, from `start`, of a value that has `whole` bytes."""
    if isinstance(value, Pack):
        moved = [piece._replace(offset=piece.offset - start) for piece in value.pieces]
        return with_unknown(assemble(moved, size), size, value.hazards)
    if start == 0 and size == whole:
        return value
    if isinstance(value, Flt) and value.op == "constant":
        value = from_bytes(struct.pack(_FORMATS[whole], value.args[0]))
    if isinstance(value, Ptr) and value == NULL:
        return Int(ZERO)
    if not (size and isinstance(value, Int)):
        return UNKNOWN_BYTES
    part = div(value.poly, 1 << 8 * start)
    if part.value is None:
        return Int(part, (), True)
    number = part.value % (1 << 8 * size)
    return Int(const(number), (), number >> 8 * size - 1 > 0)


def assemble(pieces: list[Piece], size: int) -> Value:
    """The bytes 0..size of pieces that may reach beyond them."""
    kept: list[Piece] = []
    hazards: Hazards = ()
    for at, length, value in pieces:
        lo, hi = max(at, 0), min(at + length, size)
        if lo < hi:
            part = cut(value, length, lo - at, hi - lo)
            if isinstance(part, Pack):
                kept += [p._replace(offset=p.offset + lo) for p in part.pieces]
                hazards = joined(hazards, part.hazards)
            else:
                kept.append(Piece(lo, hi - lo, part))
    if len(kept) == 1 and kept[0].size == size:
        return kept[0].value
    return Pack(tuple(sorted(kept, key=lambda p: p[0])), hazards)


def with_unknown(value: Value, size: int, hazards: Hazards) -> Value:
    """Gives these hazards to those of its `size` bytes that are not known."""
    if hazards and isinstance(value, Pack) and sum(piece.size for piece in value.pieces) < size:
        return value._replace(hazards=joined(value.hazards, hazards))
    return value


def replace(value: Value, whole: int, start: int, size: int, new: Value) -> Value:
    end = start + size
    before, after = Piece(0, start, cut(value, whole, 0, start)), cut(value, whole, end, whole - end)
    return assemble([before, Piece(start, size, new), Piece(end, whole - end, after)], whole)


def as_type(run: Run, state: State, value: Value, type_: Type) -> Value:
    if type(value) is _CLASSES[type_.kind] or type_.kind in ("pack", "void"):
        return value
    if isinstance(value, Pack) and value.hazards and type_.kind == "int":
        return cast(Int, as_type(run, state, Pack(value.pieces), type_))._replace(hazards=value.hazards)
    if isinstance(value, Pack):
        value = _join(run, state, value, type_.size)
    if isinstance(value, Ptr):
        return pointers.to_integer(run, value) if type_.kind == "int" else unknown(type_)
    if isinstance(value, Flt) and value.op == "constant":
        value = from_bytes(struct.pack(_FORMATS[value.bits // 8], value.args[0]))
    if not isinstance(value, Int):
        return WILD if type_.kind == "ptr" else unknown(type_, "bits", "data")
    if type_.kind == "ptr":
        return pointers.from_integer(run, value)
    if type_.kind == "float" and value.poly.value is not None and type_.size in _FORMATS:
        data = (value.poly.value % (1 << type_.bits)).to_bytes(type_.size, "little")
        return floats.constant(struct.unpack(_FORMATS[type_.size], data)[0], type_.bits)
    return value if type_.kind == "int" else unknown(type_)


def _join(run: Run, state: State, pack: Pack, size: int) -> Value:
    """Bytes that no piece covers may be anything, as in a word of bit-fields of which only some are set."""
    if not pack.pieces or not all(isinstance(p.value, Int) for p in pack.pieces):
        return UNKNOWN_BYTES
    total, end = ZERO, 0
    for at, length, value in (*pack.pieces, Piece(size, 0, Int(ZERO))):
        assert isinstance(value, Int)
        if at > end:
            total += variable("bits", 0, (1 << 8 * (at - end)) - 1, "data") * (1 << 8 * end)
        if length:
            total += integers.pattern(run, state, value, 8 * length, False) * (1 << 8 * at)
        end = at + length
    return Int(total, (), True)
