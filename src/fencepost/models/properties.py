"""What the runtime tells of the device: the limits of `--arch`, and an input for what varies among its cards."""

from fencepost.ir.nodes import I32, I64
from fencepost.models.machine import Call, Machine, Value, model

_STRUCT_BYTES = 1032
# Offsets in CUDA 12's cudaDeviceProp, and numbers in cudaDeviceAttr, from driver_types.h.
_FIELDS = {"sharedMemPerBlock": (296, I64, 8), "warpSize": (308, I32, 10), "maxThreadsPerBlock": (320, I32, 1)}
_FIELDS |= {f"block{axis}": (324 + 4 * axis, I32, 2 + axis) for axis in range(3)}
_FIELDS |= {f"grid{axis}": (336 + 4 * axis, I32, 5 + axis) for axis in range(3)}
_FIELDS |= {"major": (360, I32, 75), "minor": (364, I32, 76), "multiProcessorCount": (388, I32, 16)}
_FIELDS |= {"sharedMemPerBlockOptin": (696, I64, 97)}
_MOST_MULTIPROCESSORS = 256


def _value(machine: Machine, field: str) -> Value:
    if field == "multiProcessorCount":
        machine.assume(f"the device has at most {_MOST_MULTIPROCESSORS} multiprocessors")
        return machine.setting(field, 1, _MOST_MULTIPROCESSORS)
    device = machine.device
    major, minor = divmod(int(device.arch.removeprefix("sm_")), 10)
    values = {"major": major, "minor": minor, "warpSize": 32, "maxThreadsPerBlock": device.max_threads}
    values |= {"sharedMemPerBlock": device.shared_default, "sharedMemPerBlockOptin": device.shared_opt_in}
    values |= {f"block{axis}": n for axis, n in enumerate(device.max_block)}
    values |= {f"grid{axis}": n for axis, n in enumerate(device.max_grid)}
    return machine.integer(values[field])


@model("cudaGetDeviceProperties")
def _properties(machine: Machine, call: Call) -> int | None:
    if not call.title.endswith("_v2"):
        machine.unsupported("only CUDA 12's layout of cudaDeviceProp is known")
        return None
    machine.fill(call.args[0], None, _STRUCT_BYTES)
    for field, (offset, type_, _) in _FIELDS.items():
        machine.store(machine.moved(call.args[0], offset), type_, _value(machine, field))
    return 0


@model("cudaDeviceGetAttribute")
def _attribute(machine: Machine, call: Call) -> int:
    machine.fill(call.args[0], None, 4)
    for field, (_, _, number) in _FIELDS.items():
        if machine.known(call.args[1]) == number:
            machine.store(call.args[0], I32, _value(machine, field))
    return 0
