"""Functions whose result a replay can work out whenever it knows the bytes, with or without files."""

from __future__ import annotations

from fencepost.ir.nodes import I8
from fencepost.models import Call
from fencepost.models.strings import order
from fencepost.replay.reading import scanning
from fencepost.replay.reading.files import DECLINED, ExactModel, Files, Reader
from fencepost.replay.values import NULL, UNKNOWN, Stuck, Value, number_of

_LONGEST = 4096  # bytes


def _bytes(files: Files, pointer: Value, length: int) -> bytes | None:
    region, start, _ = files.machine.pointer(pointer)
    if region is None or length > _LONGEST or not region.alive or not 0 <= start <= (region.size or 0) - length:
        return None
    files.machine.inspect(pointer, length)
    found = [files.world.typed(region.read(at, 1), I8) for at in range(start, start + length)]
    return None if UNKNOWN in found else bytes(number_of(byte) & 0xFF for byte in found)


def _memcmp(files: Files, call: Call) -> Value:
    length = files.machine.size(call.args[2])
    a, b = (_bytes(files, pointer, length) if length else b"" for pointer in call.args[:2])
    if a is None or b is None:
        return DECLINED
    files.machine.listener.texts(call.args[:2], a, b)
    return order(a, b)


def _memchr(files: Files, call: Call) -> Value:
    machine, length = files.machine, files.machine.size(call.args[2])
    data, letter = _bytes(files, call.args[0], length) if length else b"", machine.known(call.args[1])
    if data is None or letter is None:
        return DECLINED
    return machine.moved(call.args[0], at) if (at := data.find(letter & 0xFF)) >= 0 else NULL


def _sscanf(files: Files, call: Call) -> Value:
    machine = files.machine
    if (text := machine.text(call.args[0])) is None or (form := machine.text(call.args[1])) is None:
        return DECLINED
    machine.inspect(call.args[0], len(text) + 1)
    try:
        stored = scanning.scan(machine, Reader(bytearray(text)), form, call.args[2:])
    except Stuck:
        return DECLINED
    wanted = text if stored >= len(call.args) - 2 else scanning.draft(form, lambda _: 3)
    machine.listener.note(form, text, wanted)
    return stored


FUNCTIONS: dict[str, ExactModel] = {"memcmp": _memcmp, "bcmp": _memcmp, "memchr": _memchr}
FUNCTIONS |= dict.fromkeys(("sscanf", "__isoc99_sscanf", "__isoc23_sscanf"), _sscanf)
