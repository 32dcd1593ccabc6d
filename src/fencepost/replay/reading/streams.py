"""The C++ library's input streams, on files and on strings."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from fencepost.models import Call, cxx_string
from fencepost.models.streams import AT_END, CHAR, FILE, INTO_ARRAY, STATE, TEXT, extracted, take_width
from fencepost.replay.reading import scanning, stdio
from fencepost.replay.reading.files import DECLINED, WORD, ExactModel, Files, Reader
from fencepost.replay.values import Stuck, Value

_FAMILIES: list[tuple[re.Pattern[str], ExactModel]] = []
_IN, _OUT = 8, 16  # of std::ios::openmode
_QUERY = STATE + "(4goodEv|cvbEv|4failEv|3eofEv|ntEv|3badEv)"
_IDLE = rf"({FILE}|{TEXT})(D[012]|5close|7is_open)E|_ZNK?St7__cxx111[89]basic_i?stringstream\w+3strEv"


@cache
def find(name: str) -> ExactModel | None:
    return next((function for pattern, function in _FAMILIES if pattern.match(name)), None)


def is_still(name: str) -> bool:
    return bool(re.match(f"{_QUERY}|{_IDLE}|_ZNK?St7__cxx1119basic_ostringstream", name))


def _exact(pattern: str) -> Callable[[ExactModel], ExactModel]:
    def register(function: ExactModel) -> ExactModel:
        _FAMILIES.append((re.compile(pattern), function))
        return function

    return register


@_exact(FILE + "(C[12]|4open)E")
def _open(files: Files, call: Call) -> Value:
    """The general model lays the object out."""
    machine, (stream, *given) = files.machine, call.args
    if not given:
        files.attach(stream, Reader(bytearray(), is_lost=True))
        return DECLINED
    path = cxx_string.characters(machine, given[0]) if "basic_string<" in call.title else given[0]
    mode = machine.size(given[-1], 32) if "Openmode" in call.title else _OUT
    if "filesystem" in call.title or "&&" in call.title:
        raise Stuck("the name of a file is not known")
    reader = files.open(stream, path, "basic_ofstream" in call.title or bool(mode & _OUT and not mode & _IN))
    if mode & AT_END and not reader.is_lost:
        stdio.seek(files, reader, 0, 2)
    return DECLINED


@_exact(TEXT + "(C[12]E|3strE[RO])")
def _set_text(files: Files, call: Call) -> Value:
    machine, stream = files.machine, call.args[0]
    is_given = "(std::__cxx11::basic_string<" in call.title and "ostringstream" not in call.title
    text = machine.text(cxx_string.characters(machine, call.args[1])) if is_given else b""
    old = files.find(stream) if "::str(" in call.title else None
    new = Reader(bytearray(text or b""), eof=bool(old and old.eof), failed=bool(old and old.failed))
    new.is_lost = text is None or (is_given and len(text) != cxx_string.size_of(machine, call.args[1]))
    files.attach(stream, new)
    return DECLINED


@_exact(_IDLE)
def _idle(files: Files, call: Call) -> Value:
    if "::close(" in call.title:
        files.lose(call.args)
    return DECLINED


@_exact(_QUERY)
def _state(files: Files, call: Call) -> Value:
    if (found := files.find(call.args[0])) is None or (found.is_lost and not found.data and found.name is None):
        return DECLINED  # it writes
    reader, name = files.reader(call.args[0]), call.title.rpartition("::")[2].partition("(")[0]
    good, failed = not (reader.eof or reader.failed), reader.failed
    return int({"good": good, "eof": reader.eof, "bad": False, "operator bool": not failed}.get(name, failed))


@_exact(STATE + "5clearE")
def _clear(files: Files, call: Call) -> Value:
    if reader := files.find(call.args[0]):
        reader.eof = reader.failed = False
        reader.is_lost |= files.machine.known(call.args[1]) != 0
    return DECLINED


def _ready(files: Files, call: Call, counts: bool = True) -> Reader | None:
    """As a sentry, which fails on a stream that is not good. Only a read that `counts` changes `gcount`."""
    reader = files.reader(call.args[0])
    reader.failed |= reader.eof
    reader.count = 0 if counts else reader.count
    return None if reader.failed else reader


def _at_word(files: Files, call: Call, draft: Callable[[], bytes]) -> Reader | None:
    if reader := _ready(files, call, counts=False):
        files.expect_word(reader, lambda: draft() + b"\n")
        reader.match(scanning.SPACE)
        reader.failed = reader.eof
    return None if reader is None or reader.failed else reader


@_exact(r"_ZNSirsER[stijlmxyfd]$|_ZStrs" + CHAR + r"ERSt13basic_istreamIT_T0_ES6_RS3_$")
def _extract(files: Files, call: Call) -> Value:
    machine, (stream, to), (kind, size, signed) = files.machine, call.args, extracted(call)
    if (reader := _at_word(files, call, lambda: b"%d" % files.number(to))) is None:
        return stream
    if kind == "char":
        scanning.store_text(machine, to, reader.take(1))
    elif kind in ("float", "double"):
        reader.failed = (real := scanning.read_real(reader)) is None
        scanning.store_real(machine, to, real or 0.0, 8 * size)
    else:
        reader.failed = (number := scanning.read_integer(reader)) is None
        scanning.store_integer(machine, to, number or 0, 8 * size, signed)
    return stream


@_exact(rf"_ZStrs{CHAR}SaIcEERSt13basic_istream")
def _extract_word(files: Files, call: Call) -> Value:
    if (word := _word(files, call)) is not None:
        cxx_string.assign(files.machine, call.args[1], word)
    return call.args[0]


@_exact(INTO_ARRAY)
def _extract_characters(files: Files, call: Call) -> Value:
    if (word := _word(files, call, 1, *map(files.machine.size, call.args[2:]))) is not None:
        scanning.store_text(files.machine, call.args[1], word + b"\0")
    return call.args[0]


def _word(files: Files, call: Call, spare: int = 0, room: int = 0) -> bytes | None:
    """With `spare` more bytes it fits the stream's width and the room, each of which may be 0 for no limit."""
    if (reader := _at_word(files, call, lambda: WORD)) is None:
        return None
    if (width := take_width(files.machine, call.args[0])) is None:
        raise Stuck("the width of a stream is not known")
    word = reader.match(scanning.VISIBLE)
    if any(limit and len(word) + spare > limit for limit in (width, room)):
        raise Stuck("a word is longer than its read allows")
    return word


def _line(files: Files, reader: Reader, ends: list[Value], most: int) -> tuple[bytes, int]:
    """The line without its end, and the count of bytes taken."""
    end = bytes([files.machine.size(ends[0], 8) & 0xFF]) if ends else b"\n"
    files.expect_line(reader, end)
    line = reader.through(end, 1 << 30)
    if len(line.removesuffix(end)) > most:
        raise Stuck("a line is longer than its read allows")
    return line.removesuffix(end), len(line)


@_exact(rf"_ZSt7getline{CHAR}SaIcEERSt13basic_istream")
def _getline(files: Files, call: Call) -> Value:
    if reader := _ready(files, call, counts=False):
        line, taken = _line(files, reader, call.args[2:], 1 << 30)
        cxx_string.assign(files.machine, call.args[1], line)
        reader.failed = not taken
    return call.args[0]


@_exact(r"_ZNSi7getlineEPcl")
def _getline_into(files: Files, call: Call) -> Value:
    line, room = b"", files.machine.size(call.args[2], signed=True)
    if reader := _ready(files, call):
        line, reader.count = _line(files, reader, call.args[3:], room - 1)
        reader.failed = not reader.count
    scanning.store_text(files.machine, call.args[1], line + b"\0" * (room > 0))
    return call.args[0]


@_exact(r"_ZNSi4readEPcl")
def _read(files: Files, call: Call) -> Value:
    if reader := _ready(files, call):
        reader.count = stdio.read_block(files, reader, call.args[1], files.machine.size(call.args[2]))
        reader.failed = reader.eof
    return call.args[0]


@_exact(r"_ZNSi(3get|4peek)Ev")
def _get(files: Files, call: Call) -> Value:
    if (reader := _ready(files, call)) is None:
        return -1
    files.expect_letter(reader)
    letter = reader.take(1)
    if "peek" in call.title:
        reader.at -= len(letter)
    else:
        reader.count, reader.failed = len(letter), not letter
    return letter[0] if letter else -1


@_exact(r"_ZNSi6ignoreE")
def _ignore(files: Files, call: Call) -> Value:
    most, *end = (files.machine.known(value) for value in call.args[1:] or [1])
    if most is None or None in end:
        raise Stuck("what a stream ignores is not known")
    if (reader := _ready(files, call)) and most > 0:
        if last := bytes(letter for letter in end if letter is not None and 0 <= letter < 256):
            files.expect_line(reader, last)
            reader.count = len(reader.through(last, most))
        else:
            files.expect(reader, reader.at + most <= len(reader.data), lambda: b" " * min(most, 1 << 20))
            reader.count = len(reader.take(most))
    return call.args[0]


@_exact(r"_ZNKSi6gcountEv")
def _gcount(files: Files, call: Call) -> Value:
    return files.reader(call.args[0]).count


@_exact(r"_ZNSi5seekgE")
def _seekg(files: Files, call: Call) -> Value:
    machine, reader = files.machine, files.reader(call.args[0])
    reader.eof = False
    if not reader.failed:
        whence = machine.size(call.args[2], 32) if "Seekdir" in call.title else 0
        stdio.seek(files, reader, machine.size(call.args[1], signed=True), whence)
    return call.args[0]


@_exact(r"_ZNSi5tellgEv")
def _tellg(files: Files, call: Call) -> Value:
    reader = files.reader(call.args[0])
    reader.failed |= reader.eof
    return files.machine.record([(8, -1 if reader.failed else reader.at)], call.returns)
