"""The functions of fencepost.h."""

from fencepost.errors import UsageError
from fencepost.ir.nodes import Space
from fencepost.models.machine import Call, Machine, Value, model


@model("fencepost_any")
def _any(machine: Machine, call: Call) -> Value:
    name, lo, hi = machine.text(call.args[0]), machine.known(call.args[1]), machine.known(call.args[2])
    if name is None or lo is None or hi is None:
        raise UsageError("fencepost_any needs a literal name and constant bounds; relate inputs with fencepost_assume")
    if lo > hi:
        raise UsageError(f"fencepost_any: the range {lo}..{hi} of `{name.decode(errors='replace')}` is empty")
    return machine.setting(name.decode(errors="replace"), lo, hi, incidental=False)


@model("fencepost_between")
def _between(machine: Machine, call: Call) -> Value:
    if (lo := machine.known(call.args[0])) is None:
        raise UsageError("fencepost_between needs a constant lower bound")
    return machine.any_integer("fencepost_between()", lo, machine.size(call.args[1], signed=True))


@model("fencepost_buffer")
def _buffer(machine: Machine, call: Call) -> Value:
    return machine.allocate(Space.MANAGED, machine.size(call.args[0]), 256)


@model("fencepost_discard")
def _discard(machine: Machine, call: Call) -> None:
    machine.assume("the conditions of fencepost_assume hold")
    machine.stop()
