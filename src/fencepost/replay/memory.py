"""Sparse memory: a region costs only what is written to it."""

from __future__ import annotations

import struct
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

from fencepost.ir.flow import Loop
from fencepost.ir.nodes import Space, Type
from fencepost.replay.values import NULL, UNKNOWN, Bytes, Cause, Exact, Pointer, Value, number_of, wrap

_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_ADDRESS_BITS = 40
_SHARED_BITS = 21
_serials, _shared_serials = count(1), count()
# Start, end, and a byte's value, UNKNOWN, or a pair: a series or bytes that repeat, and the offset at which they start.
Span = tuple[int, int, Any]


class Series(NamedTuple):
    """Elements that are worked out when they are read."""

    size: int
    element: Callable[[int], Value]

    def between(self, lo: int, hi: int) -> Value:
        pieces = []
        for n in range(lo // self.size, -(-hi // self.size)):
            a, b = max(lo, n * self.size), min(hi, (n + 1) * self.size)
            pieces.append((a - lo, b - a, cut(self.element(n), self.size, a - n * self.size, b - a)))
        return pieces[0][2] if len(pieces) == 1 else Bytes(tuple(pieces))


class Region:
    """Cells lie over spans (oldest first). Bytes that were never written read as 0, one of their possible values."""

    __slots__ = (
        "align",
        "alive",
        "base",
        "cells",
        "element",
        "freed",
        "holders",
        "is_parameter",
        "lost_to",
        "name",
        "refuses",
        "site",
        "size",
        "space",
        "spans",
        "title",
        "unit",
    )

    def __init__(self, name: str, space: Space, size: int | None, align: int, site: Any, element: int = 1) -> None:
        self.name, self.space, self.size, self.align, self.site, self.element = name, space, size, align, site, element
        self.title = ""  # for messages alone; inputs are named after `name`, as symbolic execution does
        self.alive = True
        self.is_parameter = False  # of a kernel, and passed by value
        self.freed: Cause | None = None
        self.refuses = False, False  # of a tensor's storage: whether the host, and the device, cannot use it
        self.holders: Region | None = None  # of a tensor's storage; see holders.py
        self.lost_to: Loop | None = None  # that writes here, and was passed over for its length
        self.base = 0
        self.cells: dict[int, tuple[int, Value]] = {}
        self.spans: list[Span] = []
        self.unit = 0  # the size of every cell, while they all have one size and are aligned to it; else -1

    @property
    def shown_as(self) -> str:
        """The C++ library's variables have reserved names, which tell the user nothing."""
        is_librarys = self.name.startswith("__") and self.space in (Space.HEAP, Space.DEVICE)
        return self.title or ("" if is_librarys else self.name)

    def address(self) -> int:
        """No more aligned than promised."""
        if not self.base and self.space == Space.SHARED:  # PTX keeps such an address in 32 bits
            self.base = (2 * (next(_shared_serials) % 1023) + 3 << _SHARED_BITS - 1) + self.align
        if not self.base:
            self.base = (next(_serials) % (1 << 22) + 1 << _ADDRESS_BITS) + self.align
        return self.base

    def read(self, at: int, size: int) -> Value:
        cell = self.cells.get(at)
        if cell and cell[0] == size:
            return cell[1]
        if not self.cells or (size == self.unit and not at % size):
            pieces = self._background(at, at + size, at)
            return pieces[0][2] if len(pieces) == 1 else Bytes(tuple(pieces))
        pieces, end = [], at
        for start, (length, value) in self._overlapping(at, size):
            lo, hi = max(start, at), min(start + length, at + size)
            pieces += self._background(end, lo, at)
            pieces.append((lo - at, hi - lo, cut(value, length, lo - start, hi - lo)))
            end = hi
        pieces += self._background(end, at + size, at)
        return pieces[0][2] if len(pieces) == 1 else Bytes(tuple(pieces))

    def _overlapping(self, at: int, size: int) -> list[tuple[int, tuple[int, Value]]]:
        cells, unit = self.cells, self.unit
        places = range(at - at % unit, at + size, unit) if unit > 0 else range(at - 15, at + size)
        is_long = places[len(cells) :]  # `len` takes no range of 2^63 places
        starts = sorted(p for p in cells if p in places) if is_long else [p for p in places if p in cells]
        return [(start, cells[start]) for start in starts if start + cells[start][0] > at]

    def _background(self, lo: int, hi: int, origin: int, below: int | None = None) -> list[tuple[int, int, Value]]:
        if lo >= hi:
            return []
        for n in range(len(self.spans) - 1 if below is None else below - 1, -1, -1):
            start, end, what = self.spans[n]
            if start < hi and end > lo:
                a, b = max(start, lo), min(end, hi)
                if isinstance(what, tuple) and isinstance(what[0], Series):
                    what = what[0].between(a - what[1], b - what[1])
                elif what is not UNKNOWN:
                    data = bytes([what]) * (b - a) if isinstance(what, int) else _slice(what, a, b)
                    what = wrap(int.from_bytes(data, "little"), 8 * (b - a))
                if a == lo and b == hi:
                    return [(a - origin, b - a, what)]
                return [
                    *self._background(lo, a, origin, n),
                    (a - origin, b - a, what),
                    *self._background(b, hi, origin, n),
                ]
        return [(lo - origin, hi - lo, 0)]

    def write(self, at: int, size: int, value: Value) -> None:
        if type(value) is Bytes:
            for start, length, part in value.pieces:
                self.write(at + start, length, part)
        elif size > 16:
            for start in range(0, size, 8):
                self.write(at + start, min(8, size - start), cut(value, size, start, min(8, size - start)))
        elif size:
            if size != self.unit or at % size:
                if self.cells.get(at, (0,))[0] != size:
                    self._clear(at, size)
                self.unit = -1 if self.cells or at % size else size
            self.cells[at] = size, value

    def _clear(self, at: int, size: int) -> None:
        for start, (length, value) in self._overlapping(at, size):
            del self.cells[start]
            for lo, hi in ((start, at), (at + size, start + length)):
                if lo < hi:
                    self.cells[lo], self.unit = (hi - lo, cut(value, length, lo - start, hi - lo)), -1

    def fill(self, at: int, size: int, what: Any) -> None:
        self._clear(at, size)
        self.spans[-8:] = [span for span in self.spans[-8:] if span[0] < at or span[1] > at + size]
        self.spans.append((at, at + size, what))

    def forget(self) -> None:
        self.cells, self.spans, self.unit = {}, [(0, 1 << 63, UNKNOWN)], 0

    def copy(self, at: int, source: Region, start: int, size: int) -> int:
        """Returns the work done."""
        self.lost_to = source.lost_to or self.lost_to
        if size <= 64:
            self.write(at, size, source.read(start, size))
            return 1
        shift, cells, spans = at - start, source._overlapping(start, size), list(source.spans)
        self.fill(at, size, 0)
        for lo, hi, what in spans:
            if lo < start + size and hi > start:
                moved = (what[0], what[1] + shift) if isinstance(what, tuple) else what
                self.spans.append((max(lo, start) + shift, min(hi, start + size) + shift, moved))
        for place, (length, value) in cells:
            lo, hi = max(place, start), min(place + length, start + size)
            self.write(lo + shift, hi - lo, cut(value, length, lo - place, hi - lo))
        return len(cells) + len(spans) + len(self.spans)


def _slice(pattern: tuple[bytes, int], start: int, end: int) -> bytes:
    data, origin = pattern
    at, count = (start - origin) % len(data), end - start
    return (data if at + count <= len(data) else data * (count // len(data) + 2))[at : at + count]


def bits_of(value: Value, size: int) -> Value:
    """The bytes as a plain integer."""
    if type(value) is Bytes:
        parts = [(at, length, bits_of(part, length)) for at, length, part in value.pieces if length]
        if any(part is UNKNOWN for _, _, part in parts):
            return UNKNOWN
        return wrap(sum(wrap(part, 8 * length, False) << 8 * at for at, length, part in parts), 8 * size)
    if isinstance(value, float):
        return int.from_bytes(struct.pack(_FORMATS[size], value), "little", signed=True) if size in (4, 8) else UNKNOWN
    if type(value) is Pointer:
        return value.offset + (value.region.address() if value.region else 0)
    return value if value is UNKNOWN else wrap(number_of(value), 8 * size)


def cut(value: Value, whole: int, start: int, size: int) -> Value:
    if start == 0 and size == whole:
        return value
    if type(value) is Bytes:
        pieces = []
        for at, length, part in value.pieces:
            lo, hi = max(at, start), min(at + length, start + size)
            if lo < hi:
                pieces.append((lo - start, hi - lo, cut(part, length, lo - at, hi - lo)))
        return pieces[0][2] if len(pieces) == 1 else Bytes(tuple(pieces))
    bits = bits_of(value, whole)
    return bits if bits is UNKNOWN else wrap(bits >> 8 * start, 8 * size)


def _slot(address: int) -> int:
    return address >> _ADDRESS_BITS << 32 or address >> _SHARED_BITS


def as_type(value: Value, type_: Type, regions: dict[int, Region]) -> Value:
    """`regions` holds those whose address has been seen as a number."""
    kind, held = type_.kind, type(value)
    if value is UNKNOWN or kind == "pack" or held is CLASSES.get(kind) or (held is Exact and kind == "int"):
        return value
    if kind == "float" and isinstance(value, float):
        return value
    if held is Pointer and value.region:
        regions[_slot(value.region.address())] = value.region
    bits = bits_of(value, type_.size)
    if bits is UNKNOWN or kind == "int":
        return bits
    if kind == "float":
        data = bits.to_bytes(type_.size, "little", signed=True)
        return struct.unpack(_FORMATS[type_.size], data)[0] if type_.size in (4, 8) else UNKNOWN
    region = regions.get(_slot(bits))
    return Pointer(region, bits - region.base) if region else NULL if bits == 0 else UNKNOWN


CLASSES = {"int": int, "float": float, "ptr": Pointer}
