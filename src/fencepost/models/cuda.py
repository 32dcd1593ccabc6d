"""The CUDA runtime. Every call succeeds, and work in streams is taken to finish in program order."""

from fencepost.ir.nodes import I32, I64, PTR, Function, Space
from fencepost.models.machine import Call, Machine, Number, Value, family, model

SUCCESS = 0
_ALIGN = 256  # the least that cudaMalloc promises
_PITCH = 512
# cudaMemcpyKind, as the sides of the destination and the source.
_DIRECTIONS = {0: ("host", "host"), 1: ("device", "host"), 2: ("host", "device"), 3: ("device", "device")}
_MAX_DYNAMIC_SHARED = 8  # cudaFuncAttributeMaxDynamicSharedMemorySize
_TAIL_LAUNCH = 3  # cudaStreamTailLaunch
_SPACES = {"cudaMallocManaged": Space.MANAGED, "cudaMallocHost": Space.PINNED, "cudaHostAlloc": Space.PINNED}


@model("cudaMalloc cudaMallocManaged cudaMallocHost cudaHostAlloc")
def _malloc(machine: Machine, call: Call) -> int:
    block = machine.allocate(_SPACES.get(call.title, Space.DEVICE), machine.size(call.args[1]), _ALIGN)
    machine.store(call.args[0], PTR, block)
    return SUCCESS


@model("cudaMallocPitch")
def _malloc_pitch(machine: Machine, call: Call) -> int:
    machine.assume(f"cudaMallocPitch rounds each row up to {_PITCH} bytes")
    pitch = machine.round_up(machine.size(call.args[2]), _PITCH)
    machine.store(call.args[0], PTR, machine.allocate(Space.DEVICE, pitch * machine.size(call.args[3]), _PITCH))
    machine.store(call.args[1], I64, machine.integer(pitch))
    return SUCCESS


@model("cudaFree cudaFreeHost")
def _free(machine: Machine, call: Call) -> int:
    machine.release(call.args[0], "pinned" if call.title == "cudaFreeHost" else "device")
    return SUCCESS


@model("cudaHostGetDevicePointer")
def _device_pointer(machine: Machine, call: Call) -> int:
    machine.store(call.args[0], PTR, call.args[1])
    return SUCCESS


def _sides(machine: Machine, kind: Value) -> tuple[str, str]:
    direction = machine.known(kind)
    return ("any", "any") if direction is None else _DIRECTIONS.get(direction, ("any", "any"))


def _note_order(machine: Machine, call: Call) -> None:
    if call.title.endswith("Async"):
        machine.assume("an asynchronous copy has ended before the code after it runs (a missing wait is not found)")


@model("cudaMemcpy cudaMemcpyAsync")
def _memcpy(machine: Machine, call: Call) -> int:
    _note_order(machine, call)
    machine.copy(call.args[0], call.args[1], machine.size(call.args[2]), _sides(machine, call.args[3]))
    return SUCCESS


@model("cudaMemset cudaMemsetAsync")
def _memset(machine: Machine, call: Call) -> int:
    machine.fill(call.args[0], call.args[1], machine.size(call.args[2]), "device")
    return SUCCESS


def _span(machine: Machine, pitch: Value, width: Value, height: Value) -> Number:
    """Bytes from the start of the first row to the end of the last."""
    rows, columns = machine.size(height), machine.size(width)
    return ((rows - 1) * machine.size(pitch) + columns) * machine.positive(rows) * machine.positive(columns)


@model("cudaMemcpy2D cudaMemcpy2DAsync")
def _memcpy_2d(machine: Machine, call: Call) -> int:
    _note_order(machine, call)
    to, to_pitch, source, source_pitch, width, height, kind = call.args[:7]
    sides = _sides(machine, kind)
    machine.inspect(source, _span(machine, source_pitch, width, height), sides[1])
    machine.fill(to, None, _span(machine, to_pitch, width, height), sides[0])
    return SUCCESS


@model("cudaMemset2D cudaMemset2DAsync")
def _memset_2d(machine: Machine, call: Call) -> int:
    to, pitch, _, width, height = call.args[:5]
    machine.fill(to, None, _span(machine, pitch, width, height), "device")
    return SUCCESS


@model("cudaMemcpyToSymbol cudaMemcpyToSymbolAsync")
def _to_symbol(machine: Machine, call: Call) -> int:
    _note_order(machine, call)
    symbol, source, length, offset, kind = call.args[:5]
    to = machine.moved(machine.device_symbol(symbol), machine.size(offset))
    machine.copy(to, source, machine.size(length), ("device", _sides(machine, kind)[1]))
    return SUCCESS


@model("cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync")
def _from_symbol(machine: Machine, call: Call) -> int:
    _note_order(machine, call)
    to, symbol, length, offset, kind = call.args[:5]
    source = machine.moved(machine.device_symbol(symbol), machine.size(offset))
    machine.copy(to, source, machine.size(length), (_sides(machine, kind)[0], "device"))
    return SUCCESS


@model("cudaGetSymbolAddress")
def _symbol_address(machine: Machine, call: Call) -> int:
    machine.store(call.args[0], PTR, machine.device_symbol(call.args[1]))
    return SUCCESS


@model("__cudaPushCallConfiguration")
def _push_configuration(machine: Machine, call: Call) -> int:
    machine.remember("configuration", call.args)
    return SUCCESS


@model("__cudaPopCallConfiguration")
def _pop_configuration(machine: Machine, call: Call) -> int:
    grid_xy, grid_z, block_xy, block_z, shared, stream = machine.recall("configuration")
    for pointer, xy, z in ((call.args[0], grid_xy, grid_z), (call.args[1], block_xy, block_z)):
        machine.store(pointer, I64, xy)
        machine.store(machine.moved(pointer, 8), I32, z)
    machine.store(call.args[2], I64, shared)
    machine.store(call.args[3], PTR, stream)
    return SUCCESS


@model("cudaLaunchKernel cudaLaunchCooperativeKernel")
def _launch(machine: Machine, call: Call) -> int:
    """Each dim3 arrives as x and y in one register, and z in the next."""
    stub, grid_xy, grid_z, block_xy, block_z, arguments, shared = call.args[:7]
    shape = []
    for xy, z in ((grid_xy, grid_z), (block_xy, block_z)):
        shape += [machine.size(n, 32) for n in (machine.field(xy, 8, 0, I32), machine.field(xy, 8, 4, I32), z)]
    machine.remember("cooperative", "Cooperative" in call.title)
    machine.launch(stub, [*shape, machine.size(shared)], arguments)
    if machine.recall("cooperative"):
        machine.assume("the blocks of a cooperative launch fit on the device together")
    return SUCCESS


@model("cudaGetParameterBuffer")
def _parameter_buffer(machine: Machine, call: Call) -> Value:
    return machine.allocate(Space.LOCAL, machine.size(call.args[1]), _ALIGN)


@model("cudaLaunchDevice")
def _launch_child(machine: Machine, call: Call) -> int:
    kernel, arguments, grid, block, shared, stream = call.args
    sizes = [machine.load(machine.moved(each, at), I32) for each in (grid, block) for at in (0, 4, 8)]
    shape = [machine.size(n, 32) for n in (*sizes, shared)]
    machine.launch(kernel, shape, arguments, is_last=machine.known(stream) == _TAIL_LAUNCH)
    return SUCCESS


@model("cudaDeviceSynchronize")
def _synchronize(machine: Machine, call: Call) -> int:
    if machine.on_device:
        machine.unsupported("a kernel waits for those that it has launched")
    return SUCCESS


def argument_places(machine: Machine, kernel: Function, arguments: Value) -> list[Value]:
    """The host gives a table of pointers. A kernel gives one buffer, with each argument at its own alignment."""
    if not machine.on_device:
        return [machine.load(machine.moved(arguments, 8 * n), PTR) for n in range(len(kernel.params))]
    places, end = [], 0
    for param in kernel.params:
        start = end + -end % (param.align if param.copied else param.type.size)
        places.append(machine.moved(arguments, start))
        end = start + (param.copied or param.type.size)
    return places


@family(r"_ZN18cooperative_groups.*18get_grid_workspaceE")
def _grid_workspace(machine: Machine, call: Call) -> Value:
    """Null, so that a grid's barrier traps, unless the launch is cooperative. It is never read."""
    machine.remember("cooperative", cooperative := machine.recall("cooperative"))
    return machine.integer(_ALIGN * cooperative)


@model("cudaFuncSetAttribute")
def _set_attribute(machine: Machine, call: Call) -> int:
    if machine.known(call.args[1]) == _MAX_DYNAMIC_SHARED:
        machine.allow_shared(call.args[0], machine.size(call.args[2], 32, signed=True))
    return SUCCESS


@model(
    "cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority cudaEventCreate cudaEventCreateWithFlags"
)
def _create_handle(machine: Machine, call: Call) -> int:
    machine.give_handle(call.args[0])
    return SUCCESS


@model("cudaEventElapsedTime")
def _elapsed(machine: Machine, call: Call) -> int:
    machine.fill(call.args[0], None, 4)
    return SUCCESS


@model(
    """cudaThreadSynchronize cudaStreamSynchronize cudaEventSynchronize cudaEventRecord
    cudaEventDestroy cudaStreamDestroy cudaStreamWaitEvent cudaGetLastError cudaPeekAtLastError
    cudaSetDeviceFlags cudaDeviceSetCacheConfig cudaFuncSetCacheConfig cudaDeviceSetLimit cudaProfilerStart
    cudaProfilerStop cudaDeviceSetSharedMemConfig cudaMemAdvise"""
)
def _succeeds(machine: Machine, call: Call) -> int:
    return SUCCESS


@model("cudaMemPrefetchAsync")
def _prefetch(machine: Machine, call: Call) -> int:
    machine.inspect(call.args[0], machine.size(call.args[1]), "any")
    return SUCCESS


@model("cudaGetErrorString cudaGetErrorName")
def _error_text(machine: Machine, call: Call) -> None:
    return None


@model("cudaPointerGetAttributes")
def _pointer_attributes(machine: Machine, call: Call) -> int:
    """Ordinary memory may have been registered, and an entry's pointer may be of any type."""
    (attributes, pointer), types = call.args, {Space.PINNED: 1, Space.DEVICE: 2, Space.MANAGED: 3}
    machine.fill(attributes, None, 24)
    machine.store(machine.moved(attributes, 4), I32, machine.integer(0))
    for space in (*types, Space.HEAP, Space.STACK):
        if (inside := machine.lies_in(pointer, (space,))) is not None and machine.known(inside) == 1:
            machine.store(attributes, I32, machine.integer(types.get(space) or machine.guess(0, 1)))
            for at in {Space.DEVICE: (8,), Space.MANAGED: (8, 16), Space.PINNED: (8, 16)}.get(space, ()):
                machine.store(machine.moved(attributes, at), PTR, pointer)
    return SUCCESS
