"""Inline PTX becomes a small function of the IR, so that neither engine knows of it."""

from __future__ import annotations

from contextlib import nullcontext

from fencepost.frontend.ptx import arithmetic, memory, syntax, threads
from fencepost.frontend.ptx.builder import Builder, Value, undefined
from fencepost.frontend.ptx.syntax import Malformed, Statement
from fencepost.ir.nodes import I1, VOID, Const, Function, Param, Type

__all__ = ["Malformed", "is_opaque", "translate"]

_HANDLERS = memory.HANDLERS | threads.HANDLERS | dict.fromkeys(arithmetic.PURE, arithmetic.compute)


def translate(
    name: str, text: str, constraints: str, returns: Type, outputs: list[tuple[int, Type]], inputs: list[Const | Type]
) -> Function:
    """`outputs` lie at these offsets of the result. An input that is a constant is given as such."""
    if "*" in constraints:
        raise Malformed
    b, operands = Builder(len(inputs)), [c for c in constraints.split(",") if c and c[0] != "~"]
    values = [Value(i, i.type) if isinstance(i, Const) else Value(n, i) for n, i in enumerate(inputs)]
    b.scopes[0] = {f"${n}": value for n, value in enumerate([*(undefined(type_) for _, type_ in outputs), *values])}
    tied = zip(operands[len(outputs) :], values, strict=True)
    b.scopes[0] |= {f"${constraint}": value for constraint, value in tied if constraint.isdigit()}
    try:
        for statement in syntax.statements(text):
            _statement(b, statement)
    except (ValueError, LookupError, StopIteration, TypeError) as error:  # the wrong operands or modifiers
        raise Malformed from error
    if len(b.scopes) != 1:
        raise Malformed
    result = b.register("$0") if len(outputs) == 1 else undefined(returns)
    for n, member in enumerate(outputs if len(outputs) > 1 else ()):
        result = b.emit("insert", returns, result, b.register(f"${n}"), info=member)
    b.emit("return", VOID, *[result] * bool(outputs))
    return Function(name, "inline PTX", [Param(f"${n}", v.type) for n, v in enumerate(values)], returns, b.blocks)


def _statement(b: Builder, s: Statement) -> None:
    if s.name == "{":
        b.scopes.append({})
    elif s.name == "}":
        b.scopes.pop()
    elif s.name == "reg":
        b.declare(s)
    else:
        with b.only_if(b.read(s.guard, I1)) if s.guard else nullcontext():
            _HANDLERS[s.name](b, s)


def is_opaque(function: Function) -> bool:
    """Whether nothing is known of its results, and it has no other effect."""
    body = [instr for block in function.blocks for instr in block.body]
    known = {instr.dest for instr in body if instr.op in ("opaque", "insert")}
    moves = [arg for instr in body if instr.op == "return" for arg in instr.args]
    moves += [instr.args[1] for instr in body if instr.op == "insert"]
    return all(instr.op in ("opaque", "insert", "return") for instr in body) and known.issuperset(moves)
