"""Builds the function that stands for one piece of inline PTX."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from fencepost.frontend.ptx import syntax
from fencepost.frontend.ptx.syntax import Malformed, Statement
from fencepost.ir.nodes import (
    F32,
    F64,
    I1,
    I32,
    PTR,
    VOID,
    Block,
    Call,
    Const,
    Instr,
    Operand,
    Phi,
    Symbol,
    Type,
    int_type,
)

COORDINATES = {"tid": "thread", "ctaid": "block", "ntid": "block_size", "nctaid": "grid_size"}
_OTHER_TYPES = {"pred": I1, "f32": F32, "f64": F64, "f16x2": I32, "bf16x2": I32, "tf32": I32}


class Value(NamedTuple):
    operand: Operand
    type: Type


def type_named(name: str) -> Type | None:
    """Floats that the IR has no arithmetic for are bits."""
    found = re.fullmatch(r"(?:[bsu]|b?f(?=16))(8|16|32|64|128)", name)
    return int_type(int(found[1])) if found else _OTHER_TYPES.get(name)


def types_of(statement: Statement) -> list[tuple[Type, bool]]:
    """Each type that the instruction names, and whether it is signed."""
    found = [(type_, name[0] == "s") for name in statement.modifiers if (type_ := type_named(name))]
    if not found:
        raise Malformed
    return found


def number(n: int, type_: Type = I32) -> Value:
    half = 1 << type_.bits - 1
    return Value(Const(type_, n & 1 if type_ is I1 else (n + half) % (2 * half) - half), type_)


def undefined(type_: Type) -> Value:
    return Value(Const(type_, None), type_)


class Builder:
    def __init__(self, parameters: int) -> None:
        self.blocks = [Block(0)]
        self.scopes: list[dict[str, Value]] = [{}]
        self._registers = parameters

    def _fresh(self) -> int:
        self._registers += 1
        return self._registers - 1

    def emit(self, op: str, type_: Type, *args: Value, info: Any = None, source: Type | None = None) -> Value:
        dest = self._fresh()
        source = source or (args[0].type if args else VOID)
        operands = tuple(arg.operand for arg in args)
        self.blocks[-1].body.append(Instr(op, None if type_ is VOID else dest, type_, operands, info, source))
        return Value(dest, type_)

    def apply(self, op: str, a: Value, b: Value | int) -> Value:
        return self.emit(op, a.type, a, number(b, a.type) if isinstance(b, int) else b)

    def compare(self, predicate: str, a: Value, b: Value | int) -> Value:
        return self.emit("icmp", I1, a, number(b, a.type) if isinstance(b, int) else b, info=predicate)

    def select(self, cond: Value, yes: Value, no: Value) -> Value:
        return self.emit("select", yes.type, cond, yes, no)

    def opaque(self, type_: Type) -> Value:
        return self.emit("opaque", type_, info="inline PTX")

    def call(self, name: str, type_: Type, *args: Value, align: int = 1) -> Value:
        info = Call(tuple(arg.type for arg in args), (align,) * len(args), False)
        return self.emit("call", type_, Value(Const(PTR, Symbol(f"device:{name}")), PTR), *args, info=info)

    def resized(self, value: Value, type_: Type, signed: bool = False) -> Value:
        if value.type.bits == type_.bits:
            return Value(value.operand, type_)
        op = "trunc" if type_.bits < value.type.bits else "sext" if signed else "zext"
        return self.emit(op, int_type(type_.bits), value, source=int_type(value.type.bits))

    def lane(self) -> Value:
        return self.emit("special", I32, info=("lane", 0))

    def declare(self, statement: Statement) -> None:
        if any(re.fullmatch(r"v\d", modifier) for modifier in statement.modifiers):
            raise Malformed
        for operand in statement.operands:
            many = re.fullmatch(r"(.+)<(\d{1,3})>", operand)
            for name in [f"{many[1]}{n}" for n in range(int(many[2]))] if many else [operand]:
                self.scopes[-1][name] = undefined(types_of(statement)[0][0])

    def _scope_of(self, name: str) -> dict[str, Value] | None:
        return next((scope for scope in reversed(self.scopes) if name in scope), None)

    def register(self, name: str) -> Value:
        if not (scope := self._scope_of(name)):
            raise Malformed
        return scope[name]

    def is_predicate(self, text: str) -> bool:
        return self._scope_of(text) is not None and self.register(text).type is I1

    def constant(self, text: str) -> int:
        operand = self.register(text).operand if self._scope_of(text) else Const(I32, syntax.integer(text))
        if not (isinstance(operand, Const) and isinstance(operand.value, int)):
            raise Malformed
        return operand.value

    def read(self, text: str, type_: Type) -> Value:
        if text.startswith("!"):
            return self.apply("xor", self.read(text[1:], I1), 1)
        if self._scope_of(text):
            value = self.register(text)
            is_literal = isinstance(value.operand, Const) and isinstance(value.operand.value, int)
            return self.resized(value, type_, signed=is_literal and value.type is not I1)
        if (n := syntax.integer(text)) is not None and type_.kind == "int":
            return number(n, type_)
        if text.startswith("%"):
            return self.resized(self._special(text[1:], type_), type_)
        if re.fullmatch(r"-?\d[\w.+-]*", text):
            return self.opaque(type_)
        raise Malformed

    def _special(self, name: str, type_: Type) -> Value:
        if found := re.fullmatch(r"(n?tid|n?ctaid)\.([xyz])", name):
            return self.emit("special", I32, info=(COORDINATES[found[1]], "xyz".index(found[2])))
        if found := re.fullmatch(r"lanemask_(eq|lt|le|gt|ge)", name):
            bit = self.apply("shl", number(2 if found[1] in ("le", "gt") else 1), self.lane())
            below = bit if found[1] == "eq" else self.apply("sub", bit, 1)
            return self.apply("xor", below, -1) if found[1][0] == "g" else below
        return self.lane() if name == "laneid" else self.opaque(type_)

    def write(self, name: str, value: Value, signed: bool = False) -> None:
        if name != "_":
            value = self.resized(value, self.register(name).type, signed)
            (self._scope_of(name) or {})[name] = value

    def forget(self, operand: str) -> None:
        for name in syntax.parts(operand):
            if name != "_":
                self.write(name, self.opaque(self.register(name).type))

    def _start_block(self) -> Block:
        self.blocks.append(Block(len(self.blocks)))
        return self.blocks[-1]

    @contextmanager
    def only_if(self, cond: Value) -> Iterator[None]:
        before, head = [dict(scope) for scope in self.scopes], self.blocks[-1]
        first = self._start_block()
        yield
        last, join = self.blocks[-1], self._start_block()
        head.body.append(Instr("branch", args=(cond.operand,), source=I1, targets=(first, join)))
        last.body.append(Instr("jump", targets=(join,)))
        for old, scope in zip(before, self.scopes, strict=True):
            for name, value in scope.items():
                if value != old[name]:
                    join.phis.append(Phi(self._fresh(), value.type, {head: old[name].operand, last: value.operand}))
                    scope[name] = Value(join.phis[-1].dest, value.type)


Handler = Callable[[Builder, Statement], None]
