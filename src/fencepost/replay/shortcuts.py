"""Quick forms of the operations on plain numbers. Each gives what the general form would, or leaves the work to it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from ctypes import c_float

from fencepost.ir.nodes import F32, F64, I1, Instr
from fencepost.replay import integers
from fencepost.replay.values import UNKNOWN, Registers, Step

# On operands that are plain and not negative, these agree with the machine whenever the result is so too.
_NATURAL: dict[str, Callable[[int, int], int]] = {
    **integers.RING,
    **integers.LOGIC,
    **dict.fromkeys(("sdiv", "udiv"), lambda a, b: a // b if b else -1),
    **dict.fromkeys(("srem", "urem"), lambda a, b: a % b if b else -1),
}
_SHIFTS = {"shl": operator.lshift, "lshr": operator.rshift, "ashr": operator.rshift}


def before(general: Step, instr: Instr, args: list[int]) -> Step:
    if instr.op == "float":
        is_quick = instr.info in integers.RING and instr.type in (F32, F64)
        return _real(general, instr, *args) if is_quick else general
    if instr.op == "icmp":
        return _comparison(general, instr, *args)
    if instr.op in ("zext", "trunc") or (instr.op == "sext" and instr.source is not I1):
        return _resized(general, instr, *args)
    if instr.op in _SHIFTS:
        shift, bits = _SHIFTS[instr.op], instr.type.bits
        return _natural(general, lambda a, b: shift(a, b) if b < bits else -1, instr, *args)
    return _natural(general, _NATURAL[instr.op], instr, *args) if instr.op in _NATURAL else general


def _end(instr: Instr) -> int:
    return 1 << max(instr.type.bits - 1, 1)


def _natural(general: Step, function: Callable[[int, int], int], instr: Instr, first: int, second: int) -> Step:
    dest, end = instr.dest or 0, _end(instr)

    def step(r: Registers) -> None:
        a, b = r[first], r[second]
        if type(a) is int and type(b) is int and a >= 0 and b >= 0 and 0 <= (result := function(a, b)) < end:
            r[dest] = result
        else:
            general(r)

    return step


def _resized(general: Step, instr: Instr, source: int) -> Step:
    dest, end = instr.dest or 0, _end(instr)

    def step(r: Registers) -> None:
        if type(a := r[source]) is int and 0 <= a < end:
            r[dest] = a
        else:
            general(r)

    return step


def _comparison(general: Step, instr: Instr, first: int, second: int) -> Step:
    dest, order, is_signed = instr.dest or 0, integers.ORDERS[instr.info[-2:]], instr.info[0] == "s"

    def step(r: Registers) -> None:
        a, b = r[first], r[second]
        if type(a) is int and type(b) is int and (is_signed or (a >= 0 and b >= 0)):
            r[dest] = 1 if order(a, b) else 0
        else:
            general(r)

    return step


def _real(general: Step, instr: Instr, first: int, second: int) -> Step:
    dest, is_double = instr.dest or 0, instr.type == F64
    function = getattr(operator, instr.info)

    def step(r: Registers) -> None:
        a, b = r[first], r[second]
        if type(a) is float and type(b) is float:
            r[dest] = function(a, b) if is_double else c_float(function(a, b)).value
        elif a is UNKNOWN or b is UNKNOWN:
            r[dest] = UNKNOWN
        else:
            general(r)

    return step
