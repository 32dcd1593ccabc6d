"""IEEE 754 arithmetic in single and double precision. Library functions are as near as Python's."""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Callable
from fractions import Fraction

from fencepost.ir.nodes import QUICK, STRICT, Instr
from fencepost.replay import integers
from fencepost.replay.values import UNKNOWN, Cause, Exact, Stack, Value, wrap


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _whole(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def _fused(a: float, b: float, c: float) -> float:
    return float(Fraction(a) * Fraction(b) + Fraction(c)) if math.isfinite(a * b + c) else a * b + c


def _logarithm(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: function(x) if x else -math.inf


_SAME = "sqrt fmod exp exp2 expm1 log1p pow sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc cbrt hypot"
FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")},
    **{name: getattr(math, name) for name in (*_SAME.split(), "copysign", "fabs")},
    **{name: _logarithm(getattr(math, name)) for name in ("log", "log2", "log10")},
    **{name: _whole(getattr(math, name)) for name in ("floor", "ceil", "trunc")},
    "div": _divide,
    "convert": float,
    "rint": _whole(round),
    "round": _whole(lambda x: math.floor(abs(Fraction(x)) + Fraction(1, 2))),
    "fmin": lambda a, b: b if b < a or a != a else a,
    "fmax": lambda a, b: b if b > a or a != a else a,
    "fma": _fused,
    "rsqrt": lambda x: _divide(1.0, math.sqrt(x)),
    "saturate": lambda x: min(x, 1.0) if x > 0 else 0.0,
}
FUNCTIONS |= {QUICK + name: FUNCTIONS[name] for name in ("div", "sqrt")}  # one of the results that they may give
FUNCTIONS |= {STRICT + name: FUNCTIONS[name] for name in ("add", "sub", "mul", "div")}


def narrow(number: float, bits: int) -> Value:
    return number if bits == 64 else ctypes.c_float(number).value if bits == 32 else UNKNOWN


def operation(instr: Instr, calls: Stack, *args: float) -> Value:
    if instr.info not in FUNCTIONS:
        return UNKNOWN
    try:
        return narrow(FUNCTIONS[instr.info](*args), instr.type.bits)
    except ValueError:
        return math.nan
    except OverflowError:
        return math.inf if instr.info in ("exp", "exp2") else UNKNOWN


class Spoiled(float):
    """A float made from an integer that had overflowed."""

    cause: Cause


def spoil(number: Value, cause: Cause | None) -> Value:
    if cause is None or number is UNKNOWN:
        return number
    marked = Spoiled(number)
    marked.cause = cause
    return marked


def tainted_operation(instr: Instr, calls: Stack, *args: float) -> Value:
    result = operation(instr, calls, *args)
    for arg in args:
        if type(arg) is Spoiled:
            return spoil(result, arg.cause)
    return result


def from_integer(instr: Instr, calls: Stack, value: integers.Number) -> Value:
    number, cause = integers.read(value, instr.source.bits, instr.info == "signed", (*calls, instr))
    if instr.type.bits == 32 and (extra := abs(number).bit_length() - 53) > 0:
        number = (number >> extra | bool(number % (1 << extra))) << extra  # so that it is not rounded twice
    return spoil(narrow(float(number), instr.type.bits), cause)


def to_integer(instr: Instr, calls: Stack, value: float) -> Value:
    signedness, _, mode = instr.info.partition(" ")
    bits, signed = instr.type.bits, signedness == "signed"
    if not math.isfinite(value):
        return UNKNOWN
    number = int(FUNCTIONS[mode or "trunc"](value))
    if wrap(number, bits, signed) != number:
        # The result is undefined in C. A GPU clamps it, and that stands in for any other choice.
        nearest = min(max(number, -(1 << bits - 1) * signed), (1 << bits - signed) - 1)
        return Exact(nearest, None, Cause((*calls, instr), f"{value:g} does not fit in {bits} bits"))
    return integers.made(number, bits, value.cause if isinstance(value, Spoiled) else None)


def compare(instr: Instr, calls: Stack, a: float, b: float) -> Value:
    return int(bool(instr.info & (1 if a == b else 2 if a > b else 4 if a < b else 8)))
