"""There is one device, unless an assumption names their count. Then they are alike, and share their memory."""

from __future__ import annotations

from fencepost.ir.labels import DEVICE_COUNT, MOST_DEVICES
from fencepost.ir.nodes import I32
from fencepost.models.machine import Call, Machine, Value, model


def _count(machine: Machine) -> Value | None:
    """None if it is 1."""
    count = machine.stated(DEVICE_COUNT)
    return None if count is None or machine.known(count) == 1 else count


def _noted(machine: Machine) -> Value | None:
    several = f"there are at most {MOST_DEVICES} devices, which are alike and can use each other's memory"
    machine.assume(several if (count := _count(machine)) else f"there is one device (--assume '{DEVICE_COUNT} <= ...')")
    return count


@model("cudaGetDeviceCount")
def _device_count(machine: Machine, call: Call) -> int:
    machine.store(call.args[0], I32, _noted(machine) or machine.integer(1))
    return 0


@model("cudaGetDevice")
def _device(machine: Machine, call: Call) -> int:
    if not _noted(machine):
        machine.store(call.args[0], I32, machine.integer(0))
    elif machine.on_device:
        machine.fill(call.args[0], None, 4)
    else:
        machine.store(call.args[0], I32, machine.load(machine.variable("__fp_device"), I32))
    return 0


@model("cudaSetDevice")
def _set_device(machine: Machine, call: Call) -> int:
    if _count(machine):
        machine.store(machine.variable("__fp_device"), I32, call.args[0])
    return 0


@model("cudaDeviceReset cudaThreadExit")
def _reset(machine: Machine, call: Call) -> int:
    if _count(machine):
        machine.doubt("which blocks the reset of one of several devices frees is not followed")
    else:
        machine.reset_device()
    return 0


@model("__fp_has_peers")
def _has_peers(machine: Machine, call: Call) -> Value | int | None:
    """A replay takes yes."""
    return machine.example(machine.integer(1)) if _count(machine) else 0
