"""What code may do with the pointers that it is given, judged from its text. Errs toward more writes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from fencepost.ir.flow import callee_name, flow_of
from fencepost.ir.nodes import REST, Block, Function, Instr, Program, link_name

_WRITTEN: WeakKeyDictionary[Function, set[int]] = WeakKeyDictionary()
_FREES = {"host": re.compile(r"(free|realloc)$|_Zd[la]"), "device": re.compile(r"cu(da|Mem)(Free|DeviceReset)")}
_HARMLESS = ("load", "icmp", "begin", "end")
_DERIVING = ("offset", "copy", "select")


def is_function_table(program: Program, name: str) -> bool:
    """Whether the variable starts with the addresses of functions, and nothing else."""
    found = program.variable(name)
    addresses = found.image.addresses if found and found.image else ()
    is_full = found is not None and 8 * len(addresses) == found.size and bool(addresses)
    return is_full and not any(program.variable(symbol.name) for _, symbol in addresses)


def written_parameters(program: Program, function: Function) -> set[int]:
    """Those that it may write through, or let go anywhere. What it does with pointers that it loads is not said."""
    if function not in _WRITTEN:
        every = _WRITTEN[function] = set(range(len(function.params)))  # for a recursive call
        _WRITTEN[function] = every & written_registers(program, flow_of(function).order)
    return _WRITTEN[function]


def written_registers(program: Program, blocks: list[Block]) -> set[int]:
    """The same for the registers that these blocks use."""
    sources: dict[object, list[object]] = {phi.dest: list(phi.incoming.values()) for b in blocks for phi in b.phis}
    work: list[object] = []
    for instr in (instr for block in blocks for instr in block.body):
        if instr.op in _DERIVING:
            sources[instr.dest] = list(instr.args)
        elif instr.op not in _HARMLESS:
            work += _written_arguments(program, instr) if instr.op == "call" else instr.args
    found = set()
    while work:
        if isinstance(register := work.pop(), int) and register not in found:
            found.add(register)
            work += sources.get(register, ())
    return found


def _written_arguments(program: Program, call: Instr) -> Iterable[object]:
    name, args = callee_name(call) or "", call.args[1:]
    if link_name(name).startswith("llvm.mem"):
        return args[:1]
    if (callee := program.function(name)) is None:
        return args
    written = written_parameters(program, callee)
    return args if REST in callee.params[-1:] else [arg for n, arg in enumerate(args) if n in written]


def used_registers(blocks: Iterable[Block]) -> set[object]:
    return {
        operand
        for block in blocks
        for operands in (*(instr.args for instr in block.body), *(phi.incoming.values() for phi in block.phis))
        for operand in operands
    } | {phi.dest for block in blocks for phi in block.phis}


def freed_sides(blocks: Iterable[Block]) -> list[str]:
    """Whose memory the calls in these blocks may free: the host's or the device's."""
    names = {link_name(callee_name(instr) or "") for block in blocks for instr in block.body if instr.op == "call"}
    return [side for side, pattern in _FREES.items() if any(map(pattern.match, names))]
