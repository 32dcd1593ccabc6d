"""Facts about a kernel that follow from its code alone."""

import re
from math import gcd
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fencepost.ir.flow import callee_name, instructions_under
from fencepost.ir.nodes import Const, Function, Program, Space, Symbol, link_name


class SharedUse(NamedTuple):
    static_bytes: int  # without padding, so perhaps a few too few
    dynamic_name: str
    aligns: dict[str, int]  # of each static variable, in whatever order they are laid end to end


_MANAGES = re.compile(r"(malloc|free)$|_Z(n[wa]m|d[la]Pv)")
_FIRST_START = 16  # bytes, of which the start of shared memory is a multiple
_USES: WeakKeyDictionary[Function, SharedUse] = WeakKeyDictionary()


def shared_use(program: Program, kernel: Function) -> SharedUse:
    if kernel not in _USES:
        operands = (arg for instr in instructions_under(program, kernel.blocks) for arg in instr.args)
        names = {arg.value.name for arg in operands if isinstance(arg, Const) and isinstance(arg.value, Symbol)}
        shared = [v for name in sorted(names) if (v := program.variable(name)) and v.space == Space.SHARED]
        sizes = {v.name: v.size for v in shared if v.size is not None}
        starts = {own: gcd(_FIRST_START, *(size for name, size in sizes.items() if name != own)) for own in sizes}
        _USES[kernel] = SharedUse(sum(sizes.values()), next((v.title for v in shared if v.size is None), ""), starts)
    return _USES[kernel]


def manages_memory(program: Program, kernel: Function) -> bool:
    """Whether it allocates or frees, or may do so in a function that it calls through a pointer."""
    calls = (callee_name(instr) for instr in instructions_under(program, kernel.blocks) if instr.op == "call")
    return any(name is None or _MANAGES.match(link_name(name)) for name in calls)


def exported(program: Program, name: str) -> str | None:
    """The symbol of a kernel or variable that a module would give by this name."""
    function = program.function(symbol := f"device:{name}")
    return symbol if (function and function.is_kernel) or program.variable(symbol) else None
