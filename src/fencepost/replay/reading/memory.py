"""Functions whose result a replay can work out whenever it knows the bytes, with or without files."""

from __future__ import annotations

from fencepost.models import Call
from fencepost.replay.reading import scanning
from fencepost.replay.reading.files import DECLINED, ExactModel, Files, Reader
from fencepost.replay.values import NULL, Stuck, Value


def _memchr(files: Files, call: Call) -> Value:
    machine, length = files.machine, files.machine.size(call.args[2])
    data, letter = machine.strings.prefix(call.args[0], length) if length else b"", machine.known(call.args[1])
    if data is None or letter is None:
        return DECLINED
    machine.inspect(call.args[0], length)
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


FUNCTIONS: dict[str, ExactModel] = {"memchr": _memchr}
FUNCTIONS |= dict.fromkeys(("sscanf", "__isoc99_sscanf", "__isoc23_sscanf"), _sscanf)
