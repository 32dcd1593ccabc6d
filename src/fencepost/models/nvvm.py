"""The device's intrinsics that touch memory: state spaces, asynchronous copies and WMMA."""

from __future__ import annotations

import re

from fencepost.ir.nodes import Space
from fencepost.ir.spaces import GLOBAL, MATRIX
from fencepost.models.machine import Call, Machine, Value, family

_SPACES = {
    "global": (Space.DEVICE, Space.MANAGED, Space.PINNED, Space.ARGUMENT),
    "shared": (Space.SHARED,),
    "local": (Space.LOCAL,),
    "const": (Space.CONSTANT,),
}
_WMMA = re.compile(r"llvm\.nvvm\.wmma\.m(\d+)n(\d+)k(\d+)\.(load|store)\.([abcd])\.(row|col)\.stride\.[a-z]+(\d+)\.")


@family(r"llvm\.nvvm\.isspacep\.(global|shared|local|const)$")
def _is_in_space(machine: Machine, call: Call) -> Value | None:
    return machine.lies_in(call.args[0], _SPACES[call.title.rpartition(".")[2]])


@family(r"__fp_expect_global$")
def _expect_global(machine: Machine, call: Call) -> None:
    machine.check_space(call.args[0], GLOBAL)


@family(r"__fp_expect_(shared|local|const)$")
def _expect_space(machine: Machine, call: Call) -> None:
    """A pointer that the device cannot use at all is left to the check of the access."""
    space = call.title.rpartition("_")[2]
    others = tuple(other for name, spaces in _SPACES.items() if name != space for other in spaces)
    if (elsewhere := machine.lies_in(call.args[0], others)) is not None and machine.known(elsewhere) != 0:
        machine.unsupported(f"inline PTX takes an address for one of {space} memory, and it may be of another space")


@family(r"llvm\.nvvm\.cp\.async\.c[ag]\.shared\.global\.\d+(\.s)?$")
def _copy_async(machine: Machine, call: Call) -> None:
    size, (to, source, *taken) = int(call.title.split(".")[7]), call.args
    if taken:
        machine.fill(to, machine.integer(0), size, None, size)
    machine.copy(to, source, machine.size(taken[0], 32) if taken else size, (None, None), (size, size))


@family(_WMMA.pattern)
def _matrix(machine: Machine, call: Call) -> None:
    """Every lane is taken to touch the whole tile, and the gaps between its rows."""
    found = _WMMA.match(call.title)
    assert found
    machine.check_space(call.args[0], MATRIX)
    (m, n, k), (verb, operand, layout), bits = map(int, found.groups()[:3]), found.groups()[3:6], int(found[7])
    rows, columns = {"a": (m, k), "b": (k, n)}.get(operand, (m, n))
    lines, run = (rows, columns) if layout == "row" else (columns, rows)
    if bits < 8:
        machine.unsupported("WMMA on elements of less than a byte is not supported")
        return
    machine.assume("the tiles of WMMA need only the alignment of nvcc 13.0's accesses, which is less than CUDA demands")
    tile, size, step = call.args[0], bits // 8, machine.size(call.args[-1], 32)
    is_shared = (inside := machine.lies_in(tile, (Space.SHARED,))) is not None and machine.known(inside) == 1
    align = _width(call.title, operand, layout, size, is_shared)
    length = (step * (lines - 1) + run) * size
    if verb == "load":
        machine.inspect(tile, length, None, align)
    else:
        machine.fill(tile, None, length, None, align)
    if align > size:  # a stride that does not suit the accesses ends the kernel, or is rounded without a word
        machine.inspect(machine.moved(tile, step * size), run * size, None, align)


def _width(title: str, operand: str, layout: str, size: int, is_shared: bool) -> int:
    """Of the accesses that nvcc 13.0 makes for sm_75 to sm_120; the least where those differ."""
    if operand in "ab":
        if size > 2 or (size == 1 and (operand, layout) not in (("a", "row"), ("b", "col"))):
            return size
        return 16 if is_shared and ".bf16." not in title else 4
    if size == 2 or (".m8n32" in title and ".s32." in title):
        return 4
    return 2 * size if layout == ("col" if ".m8n32" in title else "row") else size
