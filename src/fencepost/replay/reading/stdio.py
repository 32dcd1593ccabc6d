"""The C library's files."""

from __future__ import annotations

from collections.abc import Callable

from fencepost.ir.nodes import I64, PTR, Space
from fencepost.models import Call
from fencepost.replay.memory import Region
from fencepost.replay.reading import scanning
from fencepost.replay.reading.files import DECLINED, ExactModel, Files, Reader
from fencepost.replay.values import NULL, Pointer, Stuck, Value

FUNCTIONS: dict[str, ExactModel] = {}
STILL = ("feof", "ferror", "ftell", "ftello", "ftello64", "fclose")
_SEEK_SET, _SEEK_END = 0, 2
_FIRST_LINE = 120  # bytes that glibc's getline allocates


def _exact(names: str) -> Callable[[ExactModel], ExactModel]:
    def register(function: ExactModel) -> ExactModel:
        FUNCTIONS.update(dict.fromkeys(names.split(), function))
        return function

    return register


@_exact("fopen fopen64")
def _open(files: Files, call: Call) -> Value:
    files.machine.inspect_text(call.args[0])
    handle = Pointer(Region("FILE", Space.STATIC, None, 8, None), 0)
    files.open(handle, call.args[0], (files.machine.text(call.args[1]) or b"")[:1] != b"r")
    return handle


@_exact("fdopen tmpfile freopen freopen64 fstat stat lstat fstat64 stat64 lstat64")
def _not_followed(files: Files, call: Call) -> Value:
    raise Stuck(f"`{call.title}` is not followed on the bytes of a file")


@_exact("fclose ferror")
def _succeeds(files: Files, call: Call) -> Value:
    return 0


@_exact("scanf fscanf __isoc99_scanf __isoc99_fscanf __isoc23_scanf __isoc23_fscanf")
def _scanf(files: Files, call: Call) -> Value:
    is_named = call.title.endswith("fscanf")
    reader = files.reader(call.args[0]) if is_named else files.standard_input()
    spelling, *places = call.args[is_named:]
    if (form := files.machine.text(spelling)) is None:
        raise Stuck("a format is not known")
    shift = len(places) > 1 or not form.startswith(b"%")  # as the general model names its inputs

    def number(n: int) -> int:
        return files.number(places[n], n + shift) if 0 <= n < len(places) else files.number()

    files.expect_word(reader, lambda: scanning.draft(form, number))
    return scanning.scan(files.machine, reader, form, places)


@_exact("fread")
def _fread(files: Files, call: Call) -> Value:
    to, size, count = call.args[0], files.machine.size(call.args[1]), files.machine.size(call.args[2])
    return read_block(files, files.reader(call.args[3]), to, size * count) // max(size, 1)


def read_block(files: Files, reader: Reader, to: Value, length: int) -> int:
    files.expect_block(reader, to, length)
    scanning.store_text(files.machine, to, data := reader.take(length))
    return len(data)


@_exact("fgets")
def _fgets(files: Files, call: Call) -> Value:
    reader, room = files.reader(call.args[2]), files.machine.size(call.args[1], 32, signed=True)
    if room < 2:
        raise Stuck("fgets has no room for a letter")
    files.expect_line(reader)
    if not (line := reader.through(b"\n", room - 1)):
        return NULL
    scanning.store_text(files.machine, call.args[0], line + b"\0")
    return call.args[0]


@_exact("getline getdelim __getdelim")
def _getline(files: Files, call: Call) -> Value:
    """The block grows as glibc's does."""
    machine, (holder, held, *end, handle) = files.machine, call.args
    reader, last = files.reader(handle), bytes([machine.size(end[0], 32) & 0xFF]) if end else b"\n"
    files.expect_line(reader, last)
    line, block = reader.through(last, 1 << 30), machine.pointer(machine.load(holder, PTR))
    room = machine.size(machine.load(held, I64)) if block.region else 0
    if room <= len(line):
        machine.release(block if room else NULL, "host")
        room = max(len(line) + 1, 2 * room or _FIRST_LINE)
        machine.store(holder, PTR, block := machine.allocate(Space.HEAP, room, 16))
        machine.store(held, I64, room)
    scanning.store_text(machine, block, line + b"\0" * bool(line))
    return len(line) or -1


@_exact("fgetc getc _IO_getc getchar")
def _fgetc(files: Files, call: Call) -> Value:
    reader = files.reader(call.args[0]) if call.args else files.standard_input()
    files.expect_letter(reader)
    return next(iter(reader.take(1)), -1)


@_exact("ungetc")
def _ungetc(files: Files, call: Call) -> Value:
    reader, letter = files.reader(call.args[1]), files.machine.size(call.args[0], 32, signed=True)
    if letter != -1:
        if not 0 < reader.at <= len(reader.data) or reader.data[reader.at - 1] != letter & 0xFF:
            raise Stuck("a letter is put back that was not read")
        reader.at, reader.eof = reader.at - 1, False
    return letter


@_exact("feof")
def _feof(files: Files, call: Call) -> Value:
    return int(files.reader(call.args[0]).eof)


@_exact("fseek fseeko fseeko64 rewind")
def _fseek(files: Files, call: Call) -> Value:
    if (reader := files.find(call.args[0])) and reader.name is None:
        return DECLINED  # it is being written
    by, whence = (
        files.machine.size(call.args[n], bits, True) if call.args[1:] else 0 for n, bits in ((1, 64), (2, 32))
    )
    seek(files, files.reader(call.args[0]), by, whence)
    return 0


def seek(files: Files, reader: Reader, by: int, whence: int) -> None:
    if whence == _SEEK_END:
        files.expect_all(reader)
    at = by + (0 if whence == _SEEK_SET else len(reader.data) if whence == _SEEK_END else reader.at)
    if at < 0 or (at > len(reader.data) and reader.name is None):
        raise Stuck("a seek fails")
    files.expect(reader, at <= len(reader.data), lambda: bytes(min(at - len(reader.data), 1 << 20)))
    reader.at, reader.eof = at, False


@_exact("ftell ftello ftello64")
def _ftell(files: Files, call: Call) -> Value:
    return files.reader(call.args[0]).at
