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
    machine.assume("the tiles of WMMA are aligned as it demands")
    length = (machine.size(call.args[-1], 32) * (lines - 1) + run) * (bits // 8)
    if verb == "load":
        machine.inspect(call.args[0], length)
    else:
        machine.fill(call.args[0], None, length)
