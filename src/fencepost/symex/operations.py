"""One handler for each operation of the IR that is neither a call nor a terminator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fencepost.ir.flow import flow_of
from fencepost.ir.nodes import ARRAY_SIZE, I1, I32, I64, PTR, Instr, Space, Type, int_type
from fencepost.ir.spaces import GLOBAL
from fencepost.prover import decided
from fencepost.symex import (
    access,
    floats,
    integers,
    logic,
    memory,
    overflows,
    packing,
    pointers,
    smears,
    threads,
    warps,
)
from fencepost.symex.run import Run
from fencepost.symex.state import Contents, State
from fencepost.symex.values import Flt, Int, Pack, Piece, Ptr, Value, pointer, truth, unknown
from fencepost.terms import ZERO, const

Handler = Callable[..., Value | None]
_ODD_WIDTHS = (24, 40, 48, 56)


def _alloca(run: Run, state: State, instr: Instr, count: Int) -> Value:
    slot = instr.info
    number = integers.read(run, state, count, instr.source.bits, False)
    overflows.require_exact(run, state, number.hazards, "the size of an array")
    space = Space.LOCAL if run.launch else Space.STACK
    (function, _, owned), size = run.frames[-1], number.poly * slot.size
    # Paths that enter together share a variable, so that it is still one object when they have merged.
    if owned and owned[-1].site is instr and owned[-1].size == size and instr in function.blocks[0].body:
        state.memory[owned[-1]] = Contents({})
    else:
        owned.append(memory.create(run, state, slot.name, space, size, slot.align, slot.element))
    obj = owned[-1]
    if instr.dest in flow_of(function).scoped:
        del state.memory[obj]
    return pointer(obj)


def _lifetime(run: Run, state: State, instr: Instr, p: Ptr) -> None:
    for _, obj, _ in p.targets:
        if obj.space.is_scoped:
            state.memory[obj] = Contents({})
            if instr.op == "end":  # a variable that is not in memory is out of scope
                del state.memory[obj]
            state.recent.pop(obj, None)


def _load(run: Run, state: State, instr: Instr, p: Ptr) -> Value:
    if instr.info.is_global:
        access.check_space(run, state, p, GLOBAL)
    value = access.load(run, state, p, instr.type, instr.info.align, instr.info.volatile and run.launch is not None)
    return _settled(run, state, value if run.launch else overflows.unwrapped(state, value), instr.type)


def _settled(run: Run, state: State, value: Value, type_: Type) -> Value:
    """A struct that travels in an integer register stays in pieces until it is used as a number."""
    if isinstance(value, Pack) and value.pieces:
        return value
    if type_.kind == "int" and isinstance(value, Flt | Ptr):
        return value
    value = packing.as_type(run, state, value, type_)
    return (
        integers.truncate(run, state, Instr("trunc", type=I1), value)
        if type_ is I1 and isinstance(value, Int)
        else value
    )


def _extend(run: Run, state: State, instr: Instr, value: Value) -> Value:
    """A struct of 3, 5, 6 or 7 bytes is widened to be passed, and stays in pieces."""
    if instr.op == "zext" and isinstance(value, Pack) and instr.source.bits in _ODD_WIDTHS:
        size = instr.source.bits // 8
        return packing.assemble([Piece(0, size, value), Piece(size, 8, Int(ZERO))], instr.type.size)
    return integers.extend(run, state, instr, _integer(run, state, instr, value))


def _truncate(run: Run, state: State, instr: Instr, value: Value) -> Value:
    if isinstance(value, Pack) and instr.type.bits in _ODD_WIDTHS:
        return packing.cut(value, instr.source.size, 0, instr.type.bits // 8)
    return integers.truncate(run, state, instr, _integer(run, state, instr, value))


def _integer(run: Run, state: State, instr: Instr, value: Value) -> Int:
    number = packing.as_type(run, state, value, instr.source)
    assert isinstance(number, Int)
    return number


def _store(run: Run, state: State, instr: Instr, value: Value, p: Ptr) -> None:
    logged = len(run.log)
    access.store(run, state, p, instr.source.size, value, instr.info.align)
    if run.deep and not run.crowd and (step := flow_of(run.frames[-1][0]).increments.get(instr)):
        for write in run.log[logged:]:
            write.added = const(step) if write.what is value else None
    for target in p.targets:
        if isinstance(value, Ptr) and len(value.targets) == 1 and not value.targets[0].object.name:
            value.targets[0].object.name = target.object.name if target.object.element == 8 else ""


def _compare(run: Run, state: State, instr: Instr, a: Any, b: Any) -> Value:
    if instr.source.kind == "ptr":
        return pointers.compare(run, state, instr.info, a, b)
    return integers.compare(run, state, instr.info, a, b, instr.source.bits)


def _opaque(run: Run, state: State, instr: Instr, *_: Value) -> Value:
    return unknown(instr.type, f"the result of {instr.info}")


def _select(run: Run, state: State, instr: Instr, cond: Int, yes: Value, no: Value) -> Value:
    known = decided(state.context, truth(cond))
    if known is None and instr.info == ARRAY_SIZE:  # as allocations are assumed to succeed
        state.assume(~truth(cond))
        return no
    if known is None and type(yes) is not type(no):
        yes, no = (packing.as_type(run, state, v, instr.type) for v in (yes, no))
    return integers.either(state, truth(cond), yes, no, instr.type.bits) if known is None else yes if known else no


def _extract(run: Run, state: State, instr: Instr, value: Value) -> Value:
    return _settled(run, state, packing.cut(value, instr.source.size, instr.info, instr.type.size), instr.type)


def _insert(run: Run, state: State, instr: Instr, whole: Value, part: Value) -> Value:
    return packing.replace(whole, instr.type.size, instr.info[0], instr.info[1].size, part)


def _unsupported(run: Run, state: State, instr: Instr) -> Value:
    run.unsupported(state, f"{instr.info} is not supported")
    return unknown(instr.type)


def _float(run: Run, state: State, instr: Instr, *args: Value) -> Value:
    if not all(isinstance(arg, Flt) for arg in args):
        return unknown(instr.type)
    return floats.operation(run, state, instr, *args)  # type: ignore[arg-type]


def _same(instr: Instr, index: int) -> Type | None:
    return instr.source


def _any(instr: Instr, index: int) -> Type | None:
    return None


def _offset_types(instr: Instr, index: int) -> Type | None:
    return int_type(instr.info[1][index - 1][1]) if index else PTR


def _first(type_: Type, position: int = 0) -> Callable[[Instr, int], Type | None]:
    return lambda instr, index: type_ if index == position else None


# Each entry gives the handler, and the type as which it needs each operand (None: as it comes).
HANDLERS: dict[str, tuple[Handler, Callable[[Instr, int], Type | None]]] = {
    **dict.fromkeys(("add", "sub", "mul", "shl"), (integers.ring, _same)),
    **dict.fromkeys(("sdiv", "udiv", "srem", "urem"), (integers.divide, _same)),
    **dict.fromkeys(("lshr", "ashr"), (integers.shift_right, _same)),
    **dict.fromkeys(("and", "xor"), (logic.apply, _same)),
    "or": (smears.bitwise_or, _same),
    **dict.fromkeys(("zext", "sext"), (_extend, _any)),
    **dict.fromkeys(("begin", "end"), (_lifetime, _same)),
    "trunc": (_truncate, _any),
    "integer": (threads.function, _same),
    "checked": (integers.checked, _same),
    "icmp": (_compare, _same),
    "float": (_float, _any),
    "itof": (floats.from_integer, _same),
    "ftoi": (floats.to_integer, _same),
    "fcmp": (floats.compare, _same),
    "select": (_select, _first(I1)),
    "copy": (lambda run, state, instr, value: value, _any),
    "opaque": (_opaque, _any),
    "unsupported": (_unsupported, _any),
    "extract": (_extract, _any),
    "insert": (_insert, _any),
    "ptrtoint": (lambda run, state, instr, p: pointers.to_integer(run, p), _same),
    "inttoptr": (lambda run, state, instr, n: pointers.from_integer(run, n), _first(I64)),
    "offset": (pointers.offset, _offset_types),
    "alloca": (_alloca, _same),
    "load": (_load, _same),
    "store": (_store, _first(PTR, 1)),
    "atomic": (threads.atomic, _first(PTR)),
    "special": (threads.special, _any),
    "barrier": (threads.barrier, _any),
    "shuffle": (warps.shuffle, _any),
    "vote": (threads.vote, lambda instr, index: I32 if index else instr.source),
}
