"""What the runtime tells of the device: the limits of `--arch`, and an input for what varies among its cards."""

import os
import zlib

from fencepost.ir.nodes import I32, I64
from fencepost.models.machine import Call, Machine, Value, family, model

_STRUCT_BYTES = 1032
# Offsets in CUDA 12's cudaDeviceProp, and numbers in cudaDeviceAttr, from driver_types.h.
_FIELDS = {"sharedMemPerBlock": (296, I64, 8), "warpSize": (308, I32, 10), "maxThreadsPerBlock": (320, I32, 1)}
_FIELDS |= {f"block{axis}": (324 + 4 * axis, I32, 2 + axis) for axis in range(3)}
_FIELDS |= {f"grid{axis}": (336 + 4 * axis, I32, 5 + axis) for axis in range(3)}
_FIELDS |= {"major": (360, I32, 75), "minor": (364, I32, 76), "multiProcessorCount": (388, I32, 16)}
_FIELDS |= {"sharedMemPerBlockOptin": (696, I64, 97)}
_FIELDS |= {"maxThreadsPerMultiProcessor": (624, I32, 39), "totalGlobalMem": (288, I64, -1)}
_FIELDS |= {"totalConstMem": (352, I64, 9), "regsPerBlock": (304, I32, 12), "computeMode": (404, I32, 20)}
_FIELDS |= {"canMapHostMemory": (400, I32, 19), "concurrentKernels": (576, I32, 31), "integrated": (396, I32, 18)}
_FIELDS |= {"unifiedAddressing": (604, I32, 41), "managedMemory": (652, I32, 83), "cooperativeLaunch": (688, I32, 95)}
_FIELDS |= {"concurrentManagedAccess": (676, I32, 89), "deviceOverlap": (384, I32, 15), "clockRate": (348, I32, 13)}
_FIELDS |= {"sharedMemPerMultiprocessor": (640, I64, 81), "memoryPoolsSupported": (744, I32, 115)}
_FIELDS |= {"pageableMemoryAccess": (672, I32, 88), "pageableMemoryAccessUsesHostPageTables": (704, I32, 100)}
_FIELDS |= {"directManagedMemAccessFromHost": (708, I32, 101), "hostNativeAtomicSupported": (664, I32, 86)}
_FIELDS |= {"tccDriver": (596, I32, 35), "streamPrioritiesSupported": (628, I32, 78)}
_FIELDS |= {"regsPerMultiprocessor": (648, I32, 82), "asyncEngineCount": (600, I32, 40)}
_FIELDS |= {"l2CacheSize": (616, I32, 38), "hostRegisterSupported": (728, I32, 99)}
_FIELDS |= {"maxBlocksPerMultiProcessor": (712, I32, 106)}
_COMMON = {"totalConstMem": 65536, "regsPerBlock": 65536, "computeMode": 0, "integrated": 0, "warpSize": 32}
_COMMON |= dict.fromkeys(("canMapHostMemory", "concurrentKernels", "unifiedAddressing", "managedMemory"), 1)
_COMMON |= dict.fromkeys(("cooperativeLaunch", "concurrentManagedAccess", "deviceOverlap", "memoryPoolsSupported"), 1)
_COMMON |= dict.fromkeys(("pageableMemoryAccess", "pageableMemoryAccessUsesHostPageTables", "tccDriver"), 0)
_COMMON |= dict.fromkeys(("directManagedMemAccessFromHost", "hostNativeAtomicSupported"), 0)
_COMMON |= {"streamPrioritiesSupported": 1, "hostRegisterSupported": 1, "regsPerMultiprocessor": 65536}
_RANGES = {"multiProcessorCount": (1, 256), "totalGlobalMem": (2**30, 2**38), "clockRate": (10**5, 4 * 10**6)}
_RANGES |= {"asyncEngineCount": (1, 8), "l2CacheSize": (2**18, 2**28), "maxBlocksPerMultiProcessor": (16, 32)}


def _value(machine: Machine, field: str) -> Value:
    machine.assume("the device is a discrete card under Linux, with at most 256 multiprocessors and 1 to 256 GiB")
    machine.assume("the device cannot use ordinary host memory (no HMM)")
    if field in _RANGES:
        return machine.setting(field, *_RANGES[field])
    device = machine.device
    major, minor = divmod(int(device.arch.removeprefix("sm_")), 10)
    values = _COMMON | {"major": major, "minor": minor, "maxThreadsPerBlock": device.max_threads}
    values |= {"maxThreadsPerMultiProcessor": device.resident_threads}
    values |= {"sharedMemPerMultiprocessor": device.shared_per_multiprocessor}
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
    machine.strings.put(call.args[0], 3, b"GPU")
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


def _number_of(machine: Machine, kernel: Value) -> Value:
    """One that is not known may be any, and so equal to another or not."""
    name = machine.kernel_name(kernel)
    return machine.integer(machine.guess(0, 2**32 - 1) if name is None else zlib.crc32(os.fsencode(name)))


@family(r"_ZL\d+cudaOccupancyMaxPotentialBlockSize(WithFlags)?I")
@model("__fp_best_block")
def _best_block(machine: Machine, call: Call) -> int | None:
    """Whole warps or the caller's limit, and one to 32 blocks for each multiprocessor."""
    grid, block, kernel, shared, limit = call.args[:5]
    machine.assume("a kernel whose occupancy is asked for fits on a multiprocessor")
    most = machine.most_threads(kernel)
    key = [_number_of(machine, kernel), shared, machine.integer(cap := machine.size(limit, 32, signed=True))]
    warps, blocks = (machine.outside.secret(name, key, 1, 32) for name in ("best_warps", "best_occupancy"))
    if warps is None or blocks is None:
        machine.unsupported("an occupancy is not known")
        return None
    threads = machine.smaller(
        32 * machine.size(warps), most + (machine.smaller(cap, most) - most) * machine.positive(cap)
    )
    machine.store(block, I32, machine.integer(threads))
    machine.store(
        grid, I32, machine.integer(machine.size(_value(machine, "multiProcessorCount")) * machine.size(blocks))
    )
    return 0


model("__fp_most_threads")(lambda machine, call: machine.most_threads(call.args[0]))
model("__fp_kernel_number")(lambda machine, call: _number_of(machine, call.args[0]))
