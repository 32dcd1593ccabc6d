"""The functions of `contract.h`, on which the contracts that are written in C++ stand."""

from __future__ import annotations

import math

from fencepost.ir.nodes import I64
from fencepost.models.machine import Call, Machine, Value, model

_SIDES = (None, "host", "device", "any")


def _number(machine: Machine, value: Value) -> int:
    number = machine.known(value)
    assert number is not None
    return number


def _sentence(machine: Machine, value: Value) -> str:
    return (machine.text(value) or b"").decode(errors="replace")


@model("__fp_read")
def _read(machine: Machine, call: Call) -> None:
    machine.inspect(call.args[0], machine.size(call.args[1]), _SIDES[_number(machine, call.args[2])])


@model("__fp_write")
def _write(machine: Machine, call: Call) -> None:
    machine.fill(call.args[0], None, machine.size(call.args[1]), _SIDES[_number(machine, call.args[2])])


@model("__fp_lanes")
def _lanes(machine: Machine, call: Call) -> None:
    """Of a masked access, from the lowest lane that is known to be on; see `frontend/simd.py`."""
    base, mask, end, size, writes = call.args
    bits, size = machine.known(mask) or 1, _number(machine, size)
    low = (bits & -bits).bit_length() - 1
    first, length = machine.moved(base, low * size), (machine.size(end) - low) * size
    align = math.gcd(call.aligns[0], low * size)
    if _number(machine, writes):
        machine.fill(first, None, length, None, align)
    else:
        machine.inspect(first, length, None, align)


@model("__fp_copy")
def _copy(machine: Machine, call: Call) -> None:
    to, source, length, *sides = call.args
    machine.copy(to, source, machine.size(length), tuple(_SIDES[_number(machine, side)] for side in sides))


@model("__fp_strided")
def _strided(machine: Machine, call: Call) -> None:
    first, writes, side = call.args[0], _number(machine, call.args[1]), _SIDES[_number(machine, call.args[2])]
    element, run, rows, row_stride, slices, slice_stride = (machine.size(n, signed=True) for n in call.args[3:])
    length = element * (run + (rows - 1) * row_stride + (slices - 1) * slice_stride)
    if writes:
        machine.fill(first, None, length, side)
    else:
        machine.inspect(first, length, side)


@model("__fp_aligned")
def _aligned(machine: Machine, call: Call) -> None:
    if size := machine.known(call.args[1]):
        machine.inspect(call.args[0], size, "device", size)


@model("__fp_promise_aligned")
def _promise_aligned(machine: Machine, call: Call) -> None:
    if align := machine.known(call.args[1]):
        machine.promise_aligned(call.args[0], align)


@model("__fp_extent")
def _extent(machine: Machine, call: Call) -> Value:
    return machine.integer(machine.extent(call.args[0]))


model("__fp_offset")(lambda machine, call: machine.integer(machine.offset(call.args[0])))


@model("__fp_input")
def _input(machine: Machine, call: Call) -> Value:
    name, lo, hi = call.args
    return machine.setting(_sentence(machine, name), _number(machine, lo), _number(machine, hi))


@model("__fp_choice")
def _choice(machine: Machine, call: Call) -> Value:
    name, lo, hi = call.args
    return machine.any_integer(_sentence(machine, name), _number(machine, lo), machine.size(hi, signed=True))


@model("__fp_secret")
def _secret(machine: Machine, call: Call) -> Value:
    name, lo, hi, first, count = call.args
    key = [machine.load(machine.moved(first, 8 * n), I64) for n in range(_number(machine, count))]
    return machine.outside.secret(_sentence(machine, name), key, _number(machine, lo), _number(machine, hi))


@model("__fp_guess")
def _guess(machine: Machine, call: Call) -> Value:
    return machine.integer(machine.guess(_number(machine, call.args[0]), machine.size(call.args[1], signed=True)))


@model("__fp_exported")
def _exported(machine: Machine, call: Call) -> Value | None:
    name = _sentence(machine, call.args[0])
    if (found := machine.on_the_device(name)) is None:
        machine.unsupported(f"no file here defines `{name}` of a module" if name else "a name in a module is not known")
    return found


model("__fp_is_surely")(lambda machine, call: int(bool(machine.known(call.args[0]))))
model("__fp_example")(lambda machine, call: machine.example(call.args[0]))
model("__fp_pin")(lambda machine, call: machine.pin(call.args[0], machine.size(call.args[1])))
model("__fp_usable")(lambda machine, call: machine.set_usable(call.args[0], bool(_number(machine, call.args[1]))))
model("__fp_new_graph")(lambda machine, call: machine.new_graph())
model("__fp_add_to_graph")(lambda machine, call: machine.add_to_graph(call.args[0]))
model("__fp_forget_graphs")(lambda machine, call: machine.forget_graphs())
model("__fp_launch_graph")(lambda machine, call: machine.launch_graph(call.args[0]))
model("__fp_forget_device")(lambda machine, call: machine.forget_device())


@model("__fp_unknown __fp_unknown_real __fp_each_round")
def _unknown(machine: Machine, call: Call) -> None:
    return None


@model("__fp_note")
def _note(machine: Machine, call: Call) -> None:
    machine.assume(_sentence(machine, call.args[0]))


@model("__fp_unsupported")
def _unsupported(machine: Machine, call: Call) -> None:
    machine.unsupported(_sentence(machine, call.args[0]))


@model("__fp_scan_with_sizes")
def _scan_with_sizes(machine: Machine, call: Call) -> None:
    machine.abandon("`scanf_s` of a word or a character is not followed")


@model("__fp_doubt")
def _doubt(machine: Machine, call: Call) -> None:
    machine.doubt(_sentence(machine, call.args[0]))


@model("__fp_end_replay")
def _end_replay(machine: Machine, call: Call) -> None:
    machine.end_replay(_sentence(machine, call.args[0]))


@model("__fp_pass_over")
def _pass_over(machine: Machine, call: Call) -> None:
    _doubt(machine, call)
    _unsupported(machine, call)
    machine.clobber(call.args[1:])


@model("__fp_discard")
def _discard(machine: Machine, call: Call) -> None:
    machine.stop()
