"""scanf's conversions, on bytes that are known. A field that libraries may read in different ways stops the run."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from fencepost.ir.nodes import int_type
from fencepost.models.formats import LENGTH_BITS
from fencepost.replay import floats, integers
from fencepost.replay.reading.files import WORD, Reader
from fencepost.replay.values import Stuck, Value

if TYPE_CHECKING:
    from fencepost.replay.machine import ConcreteMachine

_DIRECTIVE = re.compile(rb"%(\*?)(\d*)([hlLqzjt]*)(\[\^?.[^]]*]|[a-zA-Z])|(\s+)|(%%|.)", re.DOTALL)
SPACE, VISIBLE = re.compile(rb"\s*"), re.compile(rb"\S*")
_INTEGER, _REAL = re.compile(rb"[-+]?\d*"), re.compile(rb"[-+]?\d*(\.\d*)?([eE][-+]?\d+)?")
_ODD = re.compile(rb"[-+]?(0[xX]|inf|nan|[\d.]+[eE](?![-+]?\d))", re.IGNORECASE)


def draft(form: bytes, number: Callable[[int], int]) -> bytes:
    """A text that matches the format. `number` is given the index of the field."""
    text, stored, is_open = b"", 0, False
    for skipped, width, _, letter, space, plain in _DIRECTIVE.findall(form):
        if letter == b"c" or letter[:1] in (b"s", b"["):
            field = (WORD * 40)[: int(width or 1)] if letter == b"c" else WORD[: int(width or 2)]
        else:
            field = b"%d" % number(-1 if skipped else stored) if letter not in b"n" else b""
        text += b" " * (is_open and bool(field) and letter != b"c") + field + space + plain[:1]
        is_open = bool(field) or (is_open and letter == b"n")
        stored += bool(letter and not skipped)
    return text


def scan(machine: ConcreteMachine, reader: Reader, form: bytes, places: list[Value]) -> int:
    start, stored, rest = reader.at, 0, iter(places)
    for skipped, width, size, letter, space, plain in _DIRECTIVE.findall(form):
        if space or plain == b"%%" or (letter and letter[:1] not in b"c[n"):
            reader.match(SPACE)
        if space:
            continue
        if letter != b"n" and reader.at >= len(reader.data):
            reader.eof = True
            return stored or -1
        if plain:
            if reader.data[reader.at] != plain[0]:
                return stored
            reader.at += 1
            continue
        if (to := None if skipped else next(rest, None)) is None and not skipped:
            raise Stuck("a format has too few places")
        if letter == b"n":
            store_integer(machine, to, reader.at - start, LENGTH_BITS.get(size, 64), True)
        elif not _convert(machine, reader, letter, size, int(width or 1 << 30), to):
            return stored
        stored += to is not None and letter != b"n"
    return stored


def _convert(machine: ConcreteMachine, reader: Reader, letter: bytes, size: bytes, most: int, to: Value) -> bool:
    if letter in b"dui":
        if (number := read_integer(reader, most)) is not None:
            store_integer(machine, to, number, LENGTH_BITS.get(size, 64), letter != b"u")
        return number is not None
    if letter in b"fegEG" and size in (b"", b"l"):
        if (real := read_real(reader, most)) is not None:
            store_real(machine, to, real, 64 if size else 32)
        return real is not None
    if size or letter[:1] not in b"cs[":
        raise Stuck(f"the conversion %{(size + letter).decode()} is not followed")
    text = reader.take(1 if most >> 30 else most) if letter == b"c" else reader.match(_letters(letter), most)
    if text and to is not None:
        store_text(machine, to, text + b"\0" * (letter != b"c"))
    return bool(text)


def _letters(conversion: bytes) -> re.Pattern[bytes]:
    if conversion == b"s":
        return VISIBLE
    negated = conversion.startswith(b"[^")
    members = re.escape(conversion[1 + negated : -1]).replace(b"\\-", b"-")
    try:
        return re.compile(b"[%s%s]*" % (b"^" * negated, members.replace(b"--", b"-\\-")))
    except re.error:
        raise Stuck("a range in a format runs backward") from None


def read_integer(reader: Reader, most: int = 1 << 30) -> int | None:
    if re.match(rb"[-+]?0[\dxX]|[-+](\D|$)", reader.data[reader.at : reader.at + 3]):
        raise Stuck("a number has an odd spelling")
    return int(text) if (text := reader.match(_INTEGER, min(most, 1 << 12))) else None


def read_real(reader: Reader, most: int = 1 << 30) -> float | None:
    head = bytes(reader.data[reader.at : reader.at + 64])
    if not re.match(rb"[-+.\diInN]", head):
        return None
    if _ODD.match(head) or not re.match(rb"[-+]?\.?\d", head[:most]):
        raise Stuck("a number has an odd spelling")
    return float(reader.match(_REAL, most))


def store_integer(machine: ConcreteMachine, to: Value, number: int, bits: int, signed: bool) -> None:
    if not -(signed << bits - 1) <= number < 1 << bits - signed:
        raise Stuck("a number that is read is out of range")
    if to is not None:
        machine.outside.note_parsed(number)
        machine.store(to, int_type(bits), integers.made(number, bits))


def store_real(machine: ConcreteMachine, to: Value, real: float, bits: int) -> None:
    if to is not None:
        machine.store(to, int_type(bits), floats.narrow(real, bits))


def store_text(machine: ConcreteMachine, to: Value, text: bytes) -> None:
    if p := machine.checked(to, len(text), "write"):
        p.region.fill(p.offset, len(text), (text, p.offset))
        machine.outside.unparsed.pop(p.region, None)
