"""What a check that was cut short has left out. Errs toward more: a mention of a function is taken for a call."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from weakref import WeakKeyDictionary

from fencepost.ir.flow import callee_name, flow_of
from fencepost.ir.nodes import Block, Const, Function, Instr, Place, Program, Symbol, link_name

_ADDRESSED: WeakKeyDictionary[Function, list[Function]] = WeakKeyDictionary()
_MENTIONS: WeakKeyDictionary[Function, list[str]] = WeakKeyDictionary()
_LAUNCHING: WeakKeyDictionary[Program, dict[frozenset[Block], bool]] = WeakKeyDictionary()
_LAUNCH = re.compile(r"__cudaPushCallConfiguration|cu(da)?Launch(Cooperative)?Kernel|cudaGraphAdd(Kernel)?Node")


def unfinished(program: Program, entry: Function, cuts: Iterable[list[tuple[Function, Instr]]]) -> list[Function]:
    """The kernels that may run after any of these call stacks."""
    code: dict[Instr, None] = {}
    kernels: set[Function] = set()
    for frames in cuts:
        if not frames or frames[0][0] is not entry:  # in the constructor of a global
            code |= dict.fromkeys(_body(entry.blocks))
        for n, (function, instr) in enumerate(frames):
            is_under_way = n + 1 < len(frames)  # so the next frame says what is left of the call
            code |= dict.fromkeys(_from_here_on(function, instr)[is_under_way:])
            kernels.update([function] * function.is_kernel)
    return sorted(kernels.union(_kernels_under(program, list(code))), key=lambda kernel: kernel.name)


def addressed(program: Program, entry: Function) -> list[Function]:
    """The functions that a pointer may lead to: those that the code, or a table in it, names without calling."""
    if entry not in _ADDRESSED:
        blocks = blocks_under(program, [b for function in (entry, *program.constructors()) for b in function.blocks])
        stubs = {
            b for function in _functions_under(program, _body(blocks)) if function.is_stub for b in function.blocks
        }
        code = _body(block for block in blocks if block not in stubs)  # a stub names itself
        names = _named(arg for instr in code for arg in instr.args[instr.op == "call" :])
        names += _named(value for block in blocks for phi in block.phis for value in phi.incoming.values())
        seen = set(names)
        for name in names:
            if (table := program.variable(name)) and table.image:
                names += sorted({symbol.name for _, symbol in table.image.addresses} - seen)
                seen.update(symbol.name for _, symbol in table.image.addresses)
        _ADDRESSED[entry] = [function for name in dict.fromkeys(names) if (function := program.function(name))]
    return _ADDRESSED[entry]


def kernels_under(program: Program, functions: list[Function]) -> list[Function]:
    launched = (program.function(program.on_device(function.name)) for function in functions if function.is_stub)
    code = [instr for function in functions if not function.is_stub for instr in _body(function.blocks)]
    return [*filter(None, launched), *_kernels_under(program, code)]


def started_on_device(program: Program, parent: Function, site: Instr) -> list[Function]:
    """If this is a launch from a kernel, the kernels that its parent names, and those that they name."""
    if site.op != "call" or "LaunchDevice" not in (callee_name(site) or ""):
        return []
    return [each for each in _functions_under(program, _body(parent.blocks)) if each.is_kernel]


def blocks_from(function: Function, instr: Instr) -> list[Block]:
    """Its block, and all that the executor may visit after it, which includes the other ways of earlier tests."""
    flow = flow_of(function)
    start = next(block for block in flow.order if instr in block.body)
    loop = flow.innermost.get(start)
    while loop:
        start, loop = loop.header, loop.parent
    return flow.order[flow.position[start] :]


def _from_here_on(function: Function, instr: Instr) -> list[Instr]:
    first, *later = blocks_from(function, instr)
    if first in flow_of(function).innermost:
        return [instr, *_body([first, *later])]
    return [*first.body[first.body.index(instr) :], *_body(later)]


def _kernels_under(program: Program, code: list[Instr]) -> list[Function]:
    functions = list(_functions_under(program, code))
    stubs = {function.name for function in functions if function.is_stub}
    code = [*code, *(instr for function in functions if not function.is_stub for instr in _body(function.blocks))]
    callees = [callee_name(instr) or "" for instr in code if instr.op == "call"]
    by_address = sum(bool(_LAUNCH.match(link_name(name))) for name in callees) > sum(name in stubs for name in callees)
    names = program.kernel_names() if by_address else map(program.on_device, stubs)
    return [kernel for name in names if (kernel := program.function(name))]


def access_places(program: Program, kernel: Function) -> set[Place]:
    """Where the user's code uses memory, plain uses of local variables aside."""
    places = set()
    work = [(kernel, frozenset[int]())]  # with the parameters that lead to such a variable
    seen = set(work)
    for function, local in work:
        for instr in _body(function.blocks):
            is_access = not all(_is_local(function, local, p) for p in _addresses(instr))
            if is_access and instr.place and instr.place.in_user_code:
                places.add(instr.place)
            if instr.op == "call" and (callee := program.function(callee_name(instr) or "")):
                passed = frozenset(n for n, arg in enumerate(instr.args[1:]) if _is_local(function, local, arg))
                work += {(callee, passed)} - seen
                seen.add((callee, passed))
    return places


def may_launch(program: Program, blocks: Iterable[Block]) -> bool:
    if (own := frozenset(blocks)) not in (known := _LAUNCHING.setdefault(program, {})):
        called = (instr for function in _functions_under(program, _body(own)) for instr in _body(function.blocks))
        calls = (instr for instr in chain(_body(own), called) if instr.op == "call")
        indirect = (instr for instr in _body(own) if instr.op == "call" and isinstance(instr.args[0], int))
        known[own] = any(indirect) or any(_LAUNCH.match(link_name(callee_name(instr) or "")) for instr in calls)
    return known[own]


def variables_under(program: Program, blocks: Iterable[Block]) -> list[str]:
    own = list(_body(blocks))
    names = _symbols(own) + [name for function in _functions_under(program, own) for name in _mentions(function)]
    return [name for name in dict.fromkeys(names) if program.variable(name)]


def functions_under(program: Program, blocks: Iterable[Block]) -> Iterable[Function]:
    return _functions_under(program, _body(blocks))


def blocks_under(program: Program, blocks: Iterable[Block]) -> list[Block]:
    own = list(blocks)
    return own + [block for function in _functions_under(program, _body(own)) for block in function.blocks]


def _addresses(instr: Instr) -> tuple[int | Const, ...]:
    if instr.op == "call" and link_name(callee_name(instr) or "").startswith("llvm.mem"):
        return tuple(arg for arg, type_ in zip(instr.args[1:], instr.info.types, strict=False) if type_.kind == "ptr")
    return instr.args[1:2] if instr.op == "store" else instr.args[: instr.op in ("load", "atomic")]


def _is_local(function: Function, local: frozenset[int], address: int | Const) -> bool:
    if not isinstance(address, int):
        return False
    if address < len(function.params):
        return address in local or bool(function.params[address].copied)
    made = flow_of(function).definitions.get(address)
    if made and made.op in ("offset", "copy") and len(made.args) == 1:
        return _is_local(function, local, made.args[0])
    return bool(made and made.op == "alloca")


def _body(blocks: Iterable[Block]) -> Iterator[Instr]:
    return (instr for block in blocks for instr in block.body)


def _symbols(code: Iterable[Instr]) -> list[str]:
    return _named(arg for instr in code for arg in instr.args)


def _mentions(function: Function) -> list[str]:
    if function not in _MENTIONS:
        _MENTIONS[function] = list(dict.fromkeys(_symbols(_body(function.blocks))))
    return _MENTIONS[function]


def _named(operands: Iterable[int | Const]) -> list[str]:
    return [arg.value.name for arg in operands if isinstance(arg, Const) and isinstance(arg.value, Symbol)]


def _functions_under(program: Program, code: Iterable[Instr]) -> Iterator[Function]:
    work, seen = _symbols(code), set()
    while work:
        if (name := work.pop()) in seen:
            continue
        seen.add(name)
        if function := program.function(name):
            yield function
            work += _mentions(function)
        elif (table := program.variable(name)) and table.image:  # of virtual functions, for one
            work += [symbol.name for _, symbol in table.image.addresses]
