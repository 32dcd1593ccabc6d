"""Machine integer operations, with the trail of any overflow."""

from __future__ import annotations

import operator
from collections.abc import Callable

from fencepost.ir.nodes import ON_PURPOSE, Const, Instr
from fencepost.replay.values import UNKNOWN, Bytes, Cause, Exact, Stack, Value, number_of, wrap

Number = int | Exact
RING: dict[str, Callable[[int, int], int]] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
LOGIC: dict[str, Callable[[int, int], int]] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
ORDERS: dict[str, Callable[[int, int], bool]] = {n: getattr(operator, n) for n in ("eq", "ne", "lt", "le", "gt", "ge")}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "shl": "<<"}


class DivisionByZero(Exception):
    pass


def made(number: int, bits: int, spoiled: Cause | None = None, origin: Cause | None = None) -> Number:
    plain = 0 <= number < 1 << max(bits - 1, 1)
    return number if plain and not spoiled else Exact(number, None if plain else origin, spoiled)


def read(value: Number, bits: int, signed: bool, stack: Stack) -> tuple[int, Cause | None]:
    """The number that the machine sees, and why it is not the exact one, if it is not."""
    if isinstance(value, int):
        return value if signed or value >= 0 else value + (1 << bits), None
    seen = wrap(value.number, bits, signed)
    if value.spoiled or seen == value.number:
        return seen, value.spoiled
    return seen, value.origin or Cause(stack, f"{value.number} does not fit in {bits} bits, and is read as {seen}")


def _spoiled(*values: Number) -> Cause | None:
    return next((v.spoiled for v in values if isinstance(v, Exact) and v.spoiled), None)


def _is_pattern(value: Number) -> bool:
    return isinstance(value, int) and value < 0


def ring(instr: Instr, calls: Stack, a: Number, b: Number) -> Value:
    bits, x, y = instr.type.bits, number_of(a), number_of(b)
    if instr.op == "shl":
        y = wrap(y, bits, False)
        if y >= bits:
            return UNKNOWN
    number = x << y if instr.op == "shl" else RING[instr.op](x, y)
    spoiled, text = _spoiled(a, b), f"{x} {_SYMBOLS[instr.op]} {y}"
    origin = next((v.origin for v in (a, b) if isinstance(v, Exact) and v.origin), None)
    if bits == 1:
        return number & 1
    if instr.info == "signed":
        if not spoiled and wrap(number, bits) != number:
            spoiled = origin or Cause((*calls, instr), f"{text} overflows a signed {bits}-bit integer")
        return made(wrap(number, bits), bits, spoiled)
    factors = [c.value for c in instr.args if isinstance(c, Const) and isinstance(c.value, int)]
    hashing = instr.op == "mul" and any(f % 2 and abs(f) >> max(bits - 8, 24) for f in factors)
    decrement = instr.op == "add" and isinstance(instr.args[1], Const) and y > -(1 << 16)
    hashing |= instr.info == ON_PURPOSE
    if hashing or _is_pattern(a) or (_is_pattern(b) and not decrement) or number.bit_length() > 4 * bits:
        return Exact(wrap(number, bits), None, spoiled) if spoiled else wrap(number, bits)
    outcome = "wraps" if wrap(number, bits, False) != number else f"passes the largest signed {bits}-bit integer"
    return made(number, bits, spoiled, origin or Cause((*calls, instr), f"unsigned {text} {outcome}"))


def divide(instr: Instr, calls: Stack, a: Number, b: Number) -> Value:
    bits, stack = instr.type.bits, (*calls, instr)
    (x, first), (y, second) = (read(v, bits, instr.op[0] == "s", stack) for v in (a, b))
    if y == 0:
        raise DivisionByZero
    quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
    return made(x - quotient * y, bits, second) if "rem" in instr.op else made(quotient, bits, first or second)


def shift_right(instr: Instr, calls: Stack, a: Number, b: Number) -> Value:
    bits = instr.type.bits
    x, spoiled = read(a, bits, instr.op == "ashr", (*calls, instr))
    amount = wrap(number_of(b), bits, False)
    return made(x >> amount, bits, None if instr.info == ON_PURPOSE else spoiled) if amount < bits else UNKNOWN


def logic(instr: Instr, calls: Stack, a: Number, b: Number) -> Value:
    bits = instr.type.bits
    for value, mask in ((a, b), (b, a)):
        if instr.op == "and" and isinstance(value, Exact) and isinstance(mask, int) and mask < 0:
            return made(value.number & mask, bits, value.spoiled, value.origin)
    number = wrap(LOGIC[instr.op](number_of(a), number_of(b)), bits)
    if instr.info == ON_PURPOSE:
        return number
    spoiled = _spoiled(a, b) if instr.op != "and" or bits == 1 else None
    for value in (a, b) if instr.op == "or" else ():
        if isinstance(value, Exact) and not -(1 << bits - 1) <= value.number < 1 << bits:
            spoiled = spoiled or value.origin
    return Exact(number, None, spoiled) if spoiled else number


def compare(instr: Instr, calls: Stack, a: Number, b: Number) -> Value:
    """A true result of a spoiled test is `Exact(1)`. `origin` marks one that matters only if a loop goes on."""
    bits, predicate = instr.source.bits, instr.info
    if predicate in ("eq", "ne"):
        return made(int((wrap(number_of(a) - number_of(b), bits) == 0) == (predicate == "eq")), 1, _spoiled(a, b))
    (x, first), (y, second) = (read(v, bits, predicate[0] == "s", (*calls, instr)) for v in (a, b))
    result, cause = int(ORDERS[predicate[1:]](x, y)), first or second
    below_zero = predicate[0] == "u" and not _spoiled(a, b) and all(number_of(v) < 1 << bits for v in (a, b))
    return Exact(result, cause) if cause and below_zero else made(result, 1, cause)


def extend(instr: Instr, calls: Stack, a: Number) -> Value:
    if instr.source.bits == 1:
        return number_of(a) if instr.op == "zext" else -number_of(a)
    number, spoiled = read(a, instr.source.bits, instr.op == "sext", (*calls, instr))
    return made(number, instr.type.bits, spoiled)


def truncate(instr: Instr, calls: Stack, a: Number) -> Value:
    if instr.info == ON_PURPOSE:
        return wrap(number_of(a), instr.type.bits)
    bits, number = instr.type.bits, number_of(a)
    if bits == 1 or _is_pattern(a):
        return wrap(number, bits)
    origin = Cause((*calls, instr), f"{number} is narrowed to {bits} bits") if wrap(number, bits) != number else None
    return made(number, bits, _spoiled(a), (a.origin if isinstance(a, Exact) else None) or origin)


def checked(instr: Instr, calls: Stack, a: Number, b: Number) -> Value:
    (op, signed), bits, size = instr.info, instr.source.bits, instr.source.size
    (x, first), (y, second) = (read(v, bits, signed, (*calls, instr)) for v in (a, b))
    number = RING[op](x, y)
    result = Exact(wrap(number, bits), None, first or second) if first or second else wrap(number, bits)
    padding = (size + 1, instr.type.size - size - 1, 0)
    return Bytes(((0, size, result), (size, 1, int(wrap(number, bits, signed) != number)), padding))


_BIT_FUNCTIONS: dict[str, Callable[..., int]] = {
    "clz": lambda bits, x: bits - x.bit_length(),
    "ctz": lambda bits, x: (x & -x).bit_length() - 1 if x else bits,
    "ffs": lambda bits, x: (x & -x).bit_length(),
    "popcount": lambda bits, x: x.bit_count(),
    "reverse": lambda bits, x: int(f"{x:0{bits}b}"[::-1], 2),
    "bswap": lambda bits, x: int.from_bytes(x.to_bytes(bits // 8, "big"), "little"),
    "fshl": lambda bits, x, y, n: (x << bits | y) << n % bits >> bits,
    "fshr": lambda bits, x, y, n: (x << bits | y) >> n % bits,
    "umulhi": lambda bits, x, y: x * y >> bits,
    "mulhi": lambda bits, x, y: wrap(x, bits) * wrap(y, bits) >> bits,
}


def function(instr: Instr, calls: Stack, *args: Number) -> Value:
    name, bits = instr.info, instr.source.bits
    if name in _BIT_FUNCTIONS:
        return wrap(_BIT_FUNCTIONS[name](bits, *(wrap(number_of(a), bits, False) for a in args)), instr.type.bits)
    width = 24 if "mul24" in name else bits
    args = tuple(Exact(a) if width == 24 and isinstance(a, int) else a for a in args)
    (x, first), (y, second) = (read(v, width, name[0] != "u", (*calls, instr)) for v in (args[0], args[-1]))
    number = abs(x) if name == "abs" else x * y if "mul24" in name else min(x, y) if "min" in name else max(x, y)
    return made(number, bits, first or second)
