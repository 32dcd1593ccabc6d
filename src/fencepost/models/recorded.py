"""What the host code that stands for a recorded call needs, beyond the CUDA runtime."""

from fencepost.ir.nodes import Space
from fencepost.models.machine import Call, Machine, Value, model

SPACES = {"device": Space.DEVICE, "tensor": Space.DEVICE, "managed": Space.MANAGED, "pinned": Space.PINNED}


@model("__fp_recorded_buffer")
def _buffer(machine: Machine, call: Call) -> Value:
    """A trace holds no contents."""
    size, space, align = machine.size(call.args[0]), machine.known(call.args[1]), machine.known(call.args[2])
    pointer = machine.allocate(list(SPACES.values())[space or 0], size, align or 1)
    machine.fill(pointer, None, size, "any")
    return pointer


@model("__fp_recorded_variables")
def _variables(machine: Machine, call: Call) -> None:
    machine.forget_device()


@model("__fp_recorded_unknown")
def _unknown(machine: Machine, call: Call) -> None:
    machine.fill(call.args[0], None, machine.size(call.args[1]))
