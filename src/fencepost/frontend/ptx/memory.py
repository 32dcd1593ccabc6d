"""PTX instructions that touch memory. An asynchronous copy is taken to happen at once."""

from __future__ import annotations

import re

from fencepost.frontend.ptx import syntax
from fencepost.frontend.ptx.builder import Builder, Handler, Value, number, types_of, undefined
from fencepost.frontend.ptx.syntax import Malformed, Statement
from fencepost.ir.nodes import I1, I8, I32, I64, PTR, VOID, WAIT, Access, Type, pack_type

_SPACES = {"global": "global", "shared": "shared", "shared::cta": "shared", "local": "local", "const": "const"}
_UPDATES = {"exch": "exchange", "cas": "compare", "inc": "increment", "dec": "decrement"}
_UPDATES |= {name: name for name in ("add", "and", "or", "xor", "min", "max")}
_ROW = pack_type(16)  # of an 8x8 matrix


def _space(s: Statement) -> str | None:
    if any(re.match(r"param|shared::cluster|async|bulk", modifier) for modifier in s.modifiers):
        raise Malformed
    return next((_SPACES[modifier] for modifier in s.modifiers if modifier in _SPACES), None)


def _address(b: Builder, text: str, space: str | None) -> Value:
    if not (found := re.fullmatch(r"\[([^,+]+)(?:\+([^,+]+))?\]", text)):
        raise Malformed
    base = b.register(found[1])
    p = base if base.type is PTR else b.emit("inttoptr", PTR, base)
    if found[2]:
        n = syntax.integer(found[2])
        step = b.register(found[2]) if n is None else number(n)
        p = b.emit("offset", PTR, p, step, info=(0, ((1, step.type.bits),)))
    if space:
        b.call(f"__fp_expect_{space}", VOID, p)
    return p


def _load(b: Builder, s: Statement) -> None:
    (type_, signed), names = types_of(s)[-1], syntax.parts(s.operands[0])
    whole = _whole(type_, len(names))
    volatile = not {"volatile", "relaxed", "acquire", "cv", "mmio"}.isdisjoint(s.modifiers)
    value = b.emit("load", whole, _address(b, s.operands[1], _space(s)), info=Access(whole.size, volatile))
    for n, name in enumerate(names):
        b.write(name, b.emit("extract", type_, value, info=n * type_.size) if len(names) > 1 else value, signed)


def _store(b: Builder, s: Statement) -> None:
    type_, names = types_of(s)[-1][0], syntax.parts(s.operands[1])
    whole = _whole(type_, len(names))
    value = undefined(whole) if len(names) > 1 else b.read(names[0], type_)
    for n, name in enumerate(names if len(names) > 1 else ()):
        value = b.emit("insert", whole, value, b.read(name, type_), info=(n * type_.size, type_))
    b.emit("store", VOID, value, _address(b, s.operands[0], _space(s)), info=Access(whole.size))


def _whole(type_: Type, count: int) -> Type:
    return pack_type(type_.size * count) if count > 1 else type_


def _atomic(b: Builder, s: Statement) -> None:
    (type_, signed), (result, where, *rest) = types_of(s)[-1], ["_"] * (s.name == "red") + s.operands
    update = next(_UPDATES[modifier] for modifier in s.modifiers if modifier in _UPDATES)
    if count := len(syntax.parts(rest[0])) * rest[0].startswith("{"):  # only floats come in vectors
        whole = _whole(type_, count)
        b.emit("store", VOID, b.opaque(whole), _address(b, where, _space(s)), info=Access(whole.size))
        return b.forget(result)
    args = [b.read(text, type_) for text in rest[: 2 if update == "compare" else 1]][::-1]
    if any("f16" in modifier for modifier in s.modifiers):
        update, args = "exchange", [b.opaque(type_)]
    elif type_.kind == "float" or update in ("min", "max"):
        update = ("f" if type_.kind == "float" else "s" if signed else "u") + update
    p = _address(b, where, _space(s))
    b.write(result, b.emit("atomic", type_, p, *args, info=Access(type_.size, update=update)))


def _convert_address(b: Builder, s: Statement) -> None:
    """An address is the same number in every space."""
    _space(s)
    b.write(s.operands[0], b.read(s.operands[1], types_of(s)[0][0]))


def _is_in_space(b: Builder, s: Statement) -> None:
    b.write(s.operands[0], b.call(f"llvm.nvvm.isspacep.{_space(s)}", I1, b.register(s.operands[1])))


def _copy(b: Builder, s: Statement) -> None:
    if s.modifiers[:2] == ["async", "mbarrier"]:
        return _barrier_object(b, s._replace(modifiers=s.modifiers[1:]))
    if s.modifiers[:2] in (["async", "commit_group"], ["async", "wait_group"], ["async", "wait_all"]):
        return None
    if s.modifiers[:2] not in (["async", "ca"], ["async", "cg"]):
        raise Malformed
    to, source = _address(b, s.operands[0], "shared"), _address(b, s.operands[1], "global")
    rest = s.operands[3 : -1 if "L2::cache_hint" in s.modifiers else None]
    size = taken = number(length := b.constant(s.operands[2]))
    if rest and b.is_predicate(rest[0]):
        taken = b.select(b.read(rest[0], I1), number(0), size)
    elif rest:
        taken = b.read(rest[0], I32)
    if taken != size:
        b.call("llvm.memset", VOID, to, number(0, I8), size, align=length)
    b.call("llvm.memcpy", VOID, to, source, b.resized(taken, I64), align=length)


def _matrix(b: Builder, s: Statement) -> None:
    """Eight lanes for each matrix give the address of one row each."""
    if "m8n8" not in s.modifiers or "b16" not in s.modifiers:
        raise Malformed
    registers, where = s.operands[:: 1 if s.name == "ldmatrix" else -1]
    with b.only_if(b.compare("ult", b.lane(), 8 * len(syntax.parts(registers)))):
        p = _address(b, where, "shared")
        if s.name == "ldmatrix":
            b.emit("load", _ROW, p, info=Access(_ROW.size))
        else:
            b.emit("store", VOID, b.opaque(_ROW), p, info=Access(_ROW.size))
    if s.name == "ldmatrix":
        b.forget(registers)


def _barrier_object(b: Builder, s: Statement) -> None:
    """An mbarrier is 8 bytes of unknown state. No order among threads is drawn from it."""
    for operand in s.operands:
        if operand.startswith("["):
            b.emit("store", VOID, b.opaque(I64), _address(b, operand, _space(s)), info=Access(8))
    if s.modifiers[0].endswith("_wait"):
        b.emit("barrier", VOID, info="partial")
        b.write(s.operands[0], b.emit("opaque", b.register(s.operands[0]).type, info=WAIT))
    elif not s.operands[0].startswith("["):
        b.forget(s.operands[0])


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("ld", "ldu"), _load),
    **dict.fromkeys(("atom", "red"), _atomic),
    **dict.fromkeys(("ldmatrix", "stmatrix"), _matrix),
    "st": _store,
    "cvta": _convert_address,
    "isspacep": _is_in_space,
    "cp": _copy,
    "mbarrier": _barrier_object,
}
