"""Floats matter only where they turn into integers or decide a branch, so they are analysed there.

Each float is placed among the integers: position 2n means exactly n, and 2n + 1 means between n and n + 1.
Rounding errors widen the set of possible positions; they never narrow it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from fencepost.ir.nodes import Instr
from fencepost.prover import Effort, prove
from fencepost.symex import integers
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Flt, Hazard, Hazards, Int, boolean, coin, joined
from fencepost.terms import (
    FALSE,
    ONE,
    TRUE,
    Cond,
    Poly,
    absolute,
    atoms_in,
    between,
    const,
    div,
    eq,
    ge,
    gt,
    ite,
    le,
    length,
    lt,
    maximum,
    minimum,
    mod,
    power,
    rounded,
    variable,
)

_DIGITS = {32: 24, 64: 53}
_FAR = 1 << 70  # positions are clamped here, beyond every machine integer
_TANGLED = 12  # atoms in a goal
_HIGHEST_POWER = 99  # of 2
_TO_INTEGER = ("floor", "ceil", "trunc", "round", "rint")
_KEEP_BOUNDS = ("fmin", "fmax", "saturate", "fabs", "sin", "cos", "tanh")
_FOLLOWED = ("add", "sub", "mul", "div", "neg", "convert", "fma", "sqrt", *_TO_INTEGER, *_KEEP_BOUNDS)
# On the host these err by less than the last place, so a result that a float can hold is exact. Not so on a GPU.
_POWERS = ("pow", "exp2", "log2")


def constant(number: float, bits: int) -> Flt:
    return Flt("constant", bits, (number,)) if math.isfinite(number) and bits in _DIGITS else Flt("unknown", bits)


def placed(bits: int) -> Flt:
    """An unknown float that has its position from the start, so that a witness can give it."""
    return Flt("unknown", bits, stand_ins=_new_stand_ins("vague"))


def _new_stand_ins(role: str) -> tuple[Poly, Poly]:
    return variable("float", -_FAR, _FAR, role), variable("nan", 0, 1)


def operation(run: Run, state: State, instr: Instr, *args: Flt) -> Flt:
    op, bits = instr.info, instr.type.bits
    opaque = [a.op == "unknown" for a in args]
    hopeless = (
        all(opaque) if op in ("fmin", "fmax") else any(opaque) and op not in ("convert", *_TO_INTEGER, *_KEEP_BOUNDS)
    )
    depth = max(a.depth for a in args) + 1
    followed = op in _FOLLOWED or (op in _POWERS and not run.launch)
    if hopeless or not followed or depth > 24 or not {bits, *(a.bits for a in args)} <= set(_DIGITS):
        return Flt("unknown", bits)
    hazards: Hazards = ()
    for arg in args:
        hazards = joined(hazards, arg.hazards)
    if op == "fma":  # rounding twice errs more than the fused operation does
        return Flt("add", bits, (Flt("mul", bits, args[:2], depth), args[2]), depth, hazards)
    return Flt(op, bits, args, depth, hazards)


def from_integer(run: Run, state: State, instr: Instr, value: Int) -> Flt:
    if instr.type.bits not in _DIGITS:
        return Flt("unknown", instr.type.bits)
    return Flt("integer", instr.type.bits, (value, instr.source.bits, instr.info == "signed"), 0, value.hazards)


def to_integer(run: Run, state: State, instr: Instr, value: Flt) -> Int:
    signedness, _, mode = instr.info.partition(" ")
    if value.op == "unknown" and value.stand_ins is None:
        return integers.opaque(instr.type.bits)
    analysis = _Analysis(run, state)
    whole, nan = analysis.to_whole(mode or "trunc", value)
    fits = ~nan & between(whole, *integers.limits(instr.type.bits, signedness == "signed"))
    hazards = joined(value.hazards, analysis.hazards)
    if run.guessing or prove(state.context, fits, Effort.NORMAL):
        return Int(whole, hazards)
    if analysis.real(value):
        hazards = joined(hazards, (Hazard(fits),))
    return Int(ite(fits, whole, integers.opaque(instr.type.bits).poly), hazards, True)


def compare(run: Run, state: State, instr: Instr, a: Flt, b: Flt) -> Int:
    """The predicate's bits accept, from the lowest: equal, greater, less, unordered."""
    if all(f.op == "unknown" and f.stand_ins is None for f in (a, b)) or (run.hasty and run.launch):
        return boolean(coin("data"), joined(a.hazards, b.hazards))
    analysis = _Analysis(run, state)
    x, y = analysis.real(a), analysis.real(b)
    if x and y and x.exact and y.exact:
        gap, nan = x.num * y.den - y.num * x.den, FALSE
    else:
        (p, p_nan), (q, q_nan) = analysis.position(a), analysis.position(b)
        gap, nan = p - q, p_nan | q_nan
        if mod(p, 2).value != 0 and mod(q, 2).value != 0:  # two that lie between the same integers may be in any order
            gap = gap * 2 + variable("order", -1, 1, "data")
    accepted = instr.info & 7
    ordered = (FALSE, eq(gap), gt(gap, 0), ge(gap), lt(gap, 0), le(gap, 0), ~eq(gap), TRUE)[accepted]
    return boolean(nan | ordered if instr.info & 8 else ~nan & ordered, joined(a.hazards, b.hazards))


class _Real(NamedTuple):
    """The float is within `relative * |num/den| + slack` of num/den, where den >= 1."""

    num: Poly
    den: Poly = ONE
    relative: Fraction = Fraction(0)
    slack: Fraction = Fraction(0)
    same_position: bool = True  # rounding has moved it neither onto nor across an integer

    @property
    def exact(self) -> bool:
        return not (self.relative or self.slack)

    @property
    def is_whole(self) -> bool:
        return self.exact and self.den == ONE


def _exactly(number: float) -> _Real:
    numerator, denominator = number.as_integer_ratio()
    return _Real(const(numerator), const(denominator))


class _Analysis:
    def __init__(self, run: Run, state: State) -> None:
        self.run, self.state = run, state
        self.hazards: Hazards = ()
        self._reals: dict[Flt, _Real | None] = {}
        self._positions: dict[Flt, tuple[Poly, Cond]] = {}

    def _proves(self, cond: Cond) -> bool:
        is_plain = len(atoms_in(cond)) <= _TANGLED
        return prove(self.state.context, cond, Effort.NORMAL if is_plain else Effort.GLANCE)

    def _within(self, p: Poly, bound: int) -> bool:
        return self._proves(between(p, -bound, bound))

    def _magnitude(self, x: _Real) -> Fraction:
        return Fraction(max(map(abs, self.state.context.range(x.num))), max(self.state.context.range(x.den)[0], 1))

    def real(self, f: Flt) -> _Real | None:
        if f not in self._reals:
            x = self._real(f)
            # Far from 1, a float may overflow or lose digits.
            tame = x and self._magnitude(x) < 1 << 100 and self.state.context.range(x.den)[1] < 1 << 100
            self._reals[f] = x if tame and x and len(x.num.terms) < 40 else None
        return self._reals[f]

    def _real(self, f: Flt) -> _Real | None:
        if f.op == "constant":
            return _exactly(f.args[0])
        if f.op == "integer" and _is_random(f.args[0].poly):
            return None
        if f.op == "integer":
            number = integers.read(self.run, self.state, *f.args)
            self.hazards = joined(self.hazards, number.hazards)
            digits = _DIGITS[f.bits]
            return _Real(number.poly if self._within(number.poly, 1 << digits) else rounded(number.poly, digits))
        if f.op in _TO_INTEGER and self.real(f.args[0]):
            return _Real(self.to_whole(f.op, f.args[0])[0])
        if f.op in _TO_INTEGER and _is_logarithm(f.args[0]):
            whole, nan = self.to_whole(f.op, f.args[0])
            return _Real(whole) if nan is FALSE and self._proves(between(whole, 0, 1 << 10)) else None
        parts = [self.real(a) for a in f.args if isinstance(a, Flt)]
        if not parts or None in parts or (x := parts[0]) is None or (y := parts[-1]) is None:
            return None
        if f.op in ("neg", "fabs"):
            return x._replace(num=-x.num if f.op == "neg" else absolute(x.num))
        if f.op in ("select", "fmin", "fmax"):
            a, b = (x.num, y.num) if x.den == y.den else (x.num * y.den, y.num * x.den)
            num = ite(f.args[0], a, b) if f.op == "select" else (minimum if f.op == "fmin" else maximum)(a, b)
            errors = max(x.relative, y.relative), max(x.slack, y.slack), x.same_position and y.same_position
            return _Real(num, x.den if x.den == y.den else x.den * y.den, *errors)
        if f.op == "convert":
            return x if f.bits >= f.args[0].bits else self._round(x, f.bits)
        if f.op in ("pow", "exp2"):
            return self._power(x if f.op == "pow" else _Real(const(2)), y, f.bits)
        result = self._arithmetic(f.op, x, y)
        return self._round(result, f.bits) if result else None

    def _power(self, x: _Real, y: _Real, bits: int) -> _Real | None:
        if not (x.is_whole and y.is_whole):
            return None
        if x.num.value == 2 and self._proves(between(y.num, 0, _HIGHEST_POWER)):
            return _Real(power(minimum(y.num, const(_HIGHEST_POWER))))
        if y.num.value in (2, 3, 4) and len(x.num.terms) < 4:
            result = math.prod([x.num] * y.num.constant, start=ONE)
            error = Fraction(0 if self._within(result, 1 << _DIGITS[bits]) else 2, 1 << _DIGITS[bits])
            return _Real(result, ONE, error, same_position=not error)
        return None

    def _arithmetic(self, op: str, x: _Real, y: _Real) -> _Real | None:
        if op in ("add", "sub"):
            other = y.num if op == "add" else -y.num
            num, den = (x.num + other, x.den) if x.den == y.den else (x.num * y.den + other * x.den, x.den * y.den)
            if (x.relative or y.relative) and self._proves(ge(x.num) & ge(other)):
                return _Real(num, den, max(x.relative, y.relative), x.slack + y.slack)
            return _Real(
                num, den, Fraction(0), sum((v.relative * self._magnitude(v) + v.slack for v in (x, y)), Fraction())
            )
        if op == "div" and not y.slack and y.relative < 1 and self._proves(ge(y.num, 1)):
            op, y = "mul", _Real(y.den, y.num, y.relative / (1 - y.relative))
        if op != "mul":
            return None
        slack = x.slack * y.slack + sum(a.slack * self._magnitude(b) * (1 + b.relative) for a, b in ((x, y), (y, x)))
        return _Real(x.num * y.num, x.den * y.den, (1 + x.relative) * (1 + y.relative) - 1, slack)

    def _round(self, x: _Real, bits: int) -> _Real:
        digits = _DIGITS[bits]
        common = math.gcd(x.num.content, x.num.constant, x.den.content, x.den.constant)
        x = x._replace(num=x.num.floor_by(common), den=x.den.floor_by(common))
        if x.exact and x.num.value is not None and x.den.value is not None:
            value = x.num.value / x.den.value
            if bits == 64 or (abs(value) < 1e38 and abs(x.num.value) * x.den.value < 1 << 50):
                value = value if bits == 64 else struct.unpack("f", struct.pack("f", value))[0]
                return _exactly(value)
        if x.exact and x.den.value is not None and x.den.value.bit_count() == 1:
            scale = math.gcd(x.num.content, x.num.constant, 1 << 64)
            core = x.num.floor_by(scale)
            is_rounded = core.atom is not None and core.atom.kind == "rounded" and core.atom.args[1].value <= digits
            return _Real(x.num if is_rounded or self._within(core, 1 << digits) else rounded(x.num, digits), x.den)
        # A quotient that is not whole is at least 1/den from an integer, which is more than its rounding error.
        same_position = x.exact and self._within(x.num, (1 << digits) - 1)
        unit = Fraction(1, 1 << digits)
        return _Real(x.num, x.den, (1 + x.relative) * (1 + unit) - 1, x.slack * (1 + unit), same_position)

    def to_whole(self, mode: str, f: Flt) -> tuple[Poly, Cond]:
        x = self.real(f)
        if mode in ("round", "rint") and x:
            half = x._replace(num=x.num * 2 + x.den, den=x.den * 2)
            if x.exact and mode == "round" and self._proves(ge(x.num)):
                return div(half.num, half.den), FALSE
            slack = x.slack + x.relative * self._magnitude(x)
            nearest = self._place(_Real(half.num, half.den, Fraction(0), slack, x.exact))
            return div(nearest - variable("tie", 0, 1), 2), FALSE
        if x and x.same_position and mode in ("floor", "ceil", "trunc"):
            down, up, nan, sign = div(x.num, x.den), div(x.num + x.den - 1, x.den), FALSE, x.num
        else:
            sign, nan = self.position(f)
            down, up = div(sign, 2), div(sign + 1, 2)
        if mode in ("round", "rint"):
            return ite(coin("data"), down, up), nan
        if mode == "trunc":
            return down if self._proves(ge(sign)) else ite(ge(sign), down, up), nan
        return down if mode == "floor" else up, nan

    def position(self, f: Flt) -> tuple[Poly, Cond]:
        if f not in self._positions:
            self._positions[f] = self._position(f)
        return self._positions[f]

    def _position(self, f: Flt) -> tuple[Poly, Cond]:
        x = self.real(f)
        if x and (x.same_position or f.op not in ("select", "fmin", "fmax")):
            return self._place(x, f), FALSE
        if f.op in _TO_INTEGER:
            whole, nan = self.to_whole(f.op, f.args[0])
            return whole * 2, nan
        if f.op in ("neg", "fabs") or (f.op == "convert" and f.bits >= f.args[0].bits):
            p, nan = self.position(f.args[0])
            return -p if f.op == "neg" else absolute(p) if f.op == "fabs" else p, nan
        if f.op in ("select", "fmin", "fmax"):
            (p, p_nan), (q, q_nan) = self.position(f.args[-2]), self.position(f.args[-1])
            if f.op == "select":
                return ite(f.args[0], p, q), (f.args[0] & p_nan) | (~f.args[0] & q_nan)
            return ite(p_nan, q, ite(q_nan, p, (minimum if f.op == "fmin" else maximum)(p, q))), p_nan & q_nan
        if f.op == "log2" and (x := self.real(f.args[0])) and x.is_whole and self._proves(ge(x.num)):
            return self._logarithm(x.num, f), FALSE
        p, flag = self._stand_ins(f)
        lo, hi, may_be_nan = _interval(f)
        self.state.assume(between(p, _position_of(lo), _position_of(hi)))
        if f.op == "sqrt" and (x := self.real(f.args[0])) and self._proves(ge(x.num)) and not x.slack:
            self._bound_root(p, x, f.bits)
            return p, FALSE
        return p, ge(flag, 1) if may_be_nan else FALSE

    def _logarithm(self, n: Poly, f: Flt) -> Poly:
        """That of a large number may be rounded to the integer on either side."""
        digits = length(n)
        p = digits + length(n - 1) - 1
        if not self._within(n, sharp := 1 << _DIGITS[f.bits] - 8):
            blurred = self._stand_ins(f)[0]
            self.state.assume(between(blurred, digits * 2 - 2, digits * 2))
            p = ite(le(n, sharp), p, blurred)
        return p if self._proves(ge(n, 1)) else ite(ge(n, 1), p, const(-_FAR))

    def _bound_root(self, p: Poly, x: _Real, bits: int) -> None:
        """With n = floor(root): n*n <= x < (n+1)*(n+1), and the root is whole only if x is its square."""
        n, small = div(p, 2), x.exact and x.den == ONE and self._within(x.num, 1 << _DIGITS[bits] - 2)
        if small:
            self.state.assume(ge(p) & le(n * n, x.num) & lt(x.num, (n + 1) * (n + 1)) & ge(x.num, n * n + mod(p, 2)))
            self.state.assume(ge(mod(p, 2), 1) | le(x.num, n * n))
        elif x.relative < Fraction(1, 4):
            self.state.assume(ge(p) & le(n * n * x.den, x.num * 2))

    def _stand_ins(self, f: Flt | None) -> tuple[Poly, Poly]:
        pair = f.stand_ins if f else None
        if pair is None:
            pair = _new_stand_ins("data" if f and f.op == "unknown" else "vague")
            if f:
                f.stand_ins = pair
        return pair

    def _place(self, x: _Real, f: Flt | None = None) -> Poly:
        if x.same_position:
            return div(x.num, x.den) + div(x.num + x.den - 1, x.den)
        if self._magnitude(x) * (1 + x.relative) + x.slack >= _FAR >> 2:
            return self._stand_ins(f)[0]
        p, scale = self._stand_ins(f)[0], 1 << 40
        size = x.num if self._proves(ge(x.num)) else absolute(x.num)
        error = size * math.ceil(x.relative * scale) + x.den * math.ceil(x.slack * scale)
        # The float lies in [floor, ceil] and within the error of num/den.
        floor, ceil = div(p, 2) * x.den * scale, div(p + 1, 2) * x.den * scale
        reach = math.ceil(self._magnitude(x) * (1 + x.relative) + x.slack) * 2
        lowest = 0 if size == x.num and not x.slack and x.relative < 1 else -reach
        self.state.assume(
            between(p, lowest, reach) & le(floor, x.num * scale + error) & ge(ceil, x.num * scale - error)
        )
        return p


def _is_random(p: Poly) -> bool:
    """A generator's state is known by a huge odd factor. Its range is all that is worth knowing of it."""
    parts = [p, *(arg for atom in atoms_in(p) for arg in atom.args if isinstance(arg, Poly))]
    return any(c % 2 and abs(c) >> 24 for part in parts for monomial, c in part.terms if monomial)


def _is_logarithm(f: Flt) -> bool:
    return f.op == "log2" or (f.op == "convert" and _is_logarithm(f.args[0]))


def _position_of(number: float) -> int:
    return (
        max(-_FAR, min(_FAR, math.floor(number) + math.ceil(number)))
        if math.isfinite(number)
        else int(math.copysign(_FAR, number))
    )


def magnitude(f: Flt) -> float:
    """A bound on its absolute value, where it is a number."""
    lo, hi, _ = _interval(f)
    return max(-lo, hi)


def _interval(f: Flt, depth: int = 8) -> tuple[float, float, bool]:
    """Bounds from constants and clamps alone, and whether the value may be NaN. Rounding keeps order."""
    everything = -math.inf, math.inf, True
    if f.op == "constant":
        return f.args[0], f.args[0], False
    if f.op == "integer":
        lo, hi = f.args[0].poly.range()
        inside = integers.limits(*f.args[1:])
        lo, hi = (lo, hi) if inside[0] <= lo and hi <= inside[1] else inside
        return _narrow(float(lo), f.bits), _narrow(float(hi), f.bits), False
    parts = [_interval(a, depth - 1) for a in f.args if isinstance(a, Flt)] if depth else []
    if not parts or f.op in _POWERS:
        return everything
    (a, b, a_nan), (c, d, c_nan) = parts[0], parts[-1]
    if f.op in ("saturate", "sin", "cos", "tanh"):
        if f.op != "saturate" and a == b and abs(a) < 10:  # over all such floats, an H200's quick forms err by < 2^-16
            exact = getattr(math, f.op)(a)
            return max(exact - 2**-9, -1.0), min(exact + 2**-9, 1.0), a_nan
        return (0.0, 1.0, False) if f.op == "saturate" else (-1.0, 1.0, a_nan or not math.isfinite(b - a))
    if f.op in ("fmin", "fmax"):
        pick = min if f.op == "fmin" else max
        options = [(pick(a, c), pick(b, d)), *([(c, d)] * a_nan), *([(a, b)] * c_nan)]
        return min(lo for lo, _ in options), max(hi for _, hi in options), a_nan and c_nan
    if f.op == "select":
        return min(a, c), max(b, d), a_nan or c_nan
    if f.op in ("fabs", "sqrt"):
        return 0.0, max(-a, b, 1.0 if f.op == "sqrt" else 0.0), a_nan or (f.op == "sqrt" and a < 0)
    if not all(map(math.isfinite, (a, b, c, d))) or (f.op == "div" and c <= 0 <= d):
        return everything
    rules: dict[str, Callable[[], tuple[float, ...]]] = {
        "add": lambda: (a + c, b + d),
        "sub": lambda: (a - d, b - c),
        "mul": lambda: (a * c, a * d, b * c, b * d),
        "div": lambda: (a / c, a / d, b / c, b / d),
        "neg": lambda: (-a, -b),
        "convert": lambda: (a, b),
    }
    corners = rules.get(f.op, lambda: (float(math.floor(a)), float(math.ceil(b))))()
    return _narrow(min(corners), f.bits), _narrow(max(corners), f.bits), a_nan or c_nan


def _narrow(number: float, bits: int) -> float:
    if bits == 64:
        return number
    return float(struct.unpack("f", struct.pack("f", number))[0]) if abs(number) < 3e38 else number * math.inf
