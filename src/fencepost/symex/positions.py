"""Places a float among the integers: position 2n means exactly n, and 2n + 1 means between n and n + 1.

Rounding errors widen the set of possible positions; they never narrow it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple

from fencepost.prover import Effort, prove
from fencepost.symex import integers, roots
from fencepost.symex.float_ranges import QUICK_ERROR, interval
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Flt, Hazards, coin, joined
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
    ge,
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

DIGITS = {32: 24, 64: 53}
FAR = 1 << 70  # positions are clamped here, beyond every machine integer
FLOAT = "float"  # the name of a position
_DIRECTED = ("floor", "ceil", "trunc")
TO_INTEGER = (*_DIRECTED, "round", "rint")
_TANGLED = 12  # atoms in a goal
_HIGHEST_POWER = 99  # of 2
_SHARP_QUOTIENT = (1 << 29) - 1  # `log(2^29) / log(2.0)` is the first that is not whole
_FUSED = "whether the compiler fuses a product with a sum"


def new_stand_ins(role: str) -> tuple[Poly, Poly]:
    return variable(FLOAT, -FAR, FAR, role), variable("nan", 0, 1)


class Real(NamedTuple):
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


def _exactly(number: float) -> Real:
    numerator, denominator = number.as_integer_ratio()
    return Real(const(numerator), const(denominator))


def _one_of(pick: Callable[[Poly, Poly], Poly], x: Real, y: Real) -> Real:
    a, b, den = (x.num, y.num, x.den) if x.den == y.den else (x.num * y.den, y.num * x.den, x.den * y.den)
    return Real(
        pick(a, b), den, max(x.relative, y.relative), max(x.slack, y.slack), x.same_position and y.same_position
    )


class Analysis:
    def __init__(self, run: Run, state: State) -> None:
        self.run, self.state = run, state
        self.hazards: Hazards = ()
        self._reals: dict[Flt, Real | None] = {}
        self._positions: dict[Flt, tuple[Poly, Cond]] = {}

    def _proves(self, cond: Cond) -> bool:
        is_plain = len(atoms_in(cond)) <= _TANGLED
        return prove(self.state.context, cond, Effort.NORMAL if is_plain else Effort.GLANCE)

    def _within(self, p: Poly, bound: int) -> bool:
        return self._proves(between(p, -bound, bound))

    def _magnitude(self, x: Real) -> Fraction:
        return Fraction(max(map(abs, self.state.context.range(x.num))), max(self.state.context.range(x.den)[0], 1))

    def real(self, f: Flt) -> Real | None:
        if f not in self._reals:
            if f.assumes:
                self.run.assumed[f.assumes] = None
            self._reals[f] = self._if_tame(self._real(f))
        return self._reals[f]

    def _if_tame(self, x: Real | None) -> Real | None:
        """Far from 1, a float may overflow or lose digits."""
        tame = x and self._magnitude(x) < 1 << 100 and self.state.context.range(x.den)[1] < 1 << 100
        return x if tame and x and len(x.num.terms) < 40 else None

    def _real(self, f: Flt) -> Real | None:
        if f.is_loose:
            return None
        if f.op == "constant":
            return _exactly(f.args[0])
        if f.op == "nearly one":
            return Real(ONE, relative=Fraction(QUICK_ERROR), same_position=False)
        if f.op == "integer" and _is_random(f.args[0].poly):
            return None
        if f.op == "integer":
            number = integers.read(self.run, self.state, *f.args)
            self.hazards = joined(self.hazards, number.hazards)
            digits = DIGITS[f.bits]
            return Real(number.poly if self._within(number.poly, 1 << digits) else rounded(number.poly, digits))
        if f.op in TO_INTEGER and (self.real(f.args[0]) or (f.op in _DIRECTED and self._root(f.args[0]))):
            return Real(self.to_whole(f.op, f.args[0])[0])
        if f.op in TO_INTEGER and _is_logarithm(f.args[0]):
            whole, nan = self.to_whole(f.op, f.args[0])
            return Real(whole) if nan is FALSE and self._proves(between(whole, 0, 1 << 10)) else None
        parts = [self.operand(f, a) for a in f.args if isinstance(a, Flt)]
        if not parts or None in parts or (x := parts[0]) is None or (y := parts[-1]) is None:
            return None
        if f.op in ("neg", "fabs"):
            return x._replace(num=-x.num if f.op == "neg" else absolute(x.num))
        if f.op in ("select", "fmin", "fmax"):
            return _one_of(
                partial(ite, f.args[0]) if f.op == "select" else minimum if f.op == "fmin" else maximum, x, y
            )
        if f.op == "convert":
            return x if f.bits >= f.args[0].bits else self._round(x, f.bits)
        if f.op in ("pow", "exp2"):
            return self._power(x if f.op == "pow" else Real(const(2)), y, f.bits)
        result = self._arithmetic(f.op, x, y)
        return self._round(result, f.bits) if result else None

    def operand(self, f: Flt, arg: Flt) -> Real | None:
        """As `f` uses it. The error of a product that is not known exactly covers the product before it is rounded."""
        x = self.real(arg)
        if not (x and x.exact and f.may_fuse):
            return x
        if arg.op == "neg":
            inner = self.operand(f, arg.args[0])
            return inner and inner._replace(num=-inner.num)
        if (product := self._unrounded(arg)) is None:
            return x
        f.fusions = f.fusions or {}
        is_fused = f.fusions.setdefault(arg, ge(variable(_FUSED, 0, 1, "vague"), 1))
        return _one_of(partial(ite, is_fused), product, x)

    def _unrounded(self, f: Flt) -> Real | None:
        """What a sum may use in place of a product, if rounding has changed that."""
        if f.op == "neg":
            inner = self._unrounded(f.args[0])
            return inner and inner._replace(num=-inner.num)
        x, a, b = map(self.real, (f, *f.args)) if f.op == "mul" else (None, None, None)
        if not (x and a and b) or a.num * b.num * x.den == x.num * a.den * b.den:
            return None
        return Real(a.num * b.num, a.den * b.den)

    def _power(self, x: Real, y: Real, bits: int) -> Real | None:
        if not (x.is_whole and y.is_whole):
            return None
        if x.num.value == 2 and self._proves(between(y.num, 0, _HIGHEST_POWER)):
            return Real(power(minimum(y.num, const(_HIGHEST_POWER))))
        if (base := x.num.constant) > 2 and x.num.value and self._proves(ge(y.num)):
            last = self.state.context.range(y.num)[1]
            if last <= DIGITS[bits] and base**last <= 1 << DIGITS[bits]:
                return Real(reduce(lambda low, n: ite(ge(y.num, n), const(base**n), low), range(1, last + 1), ONE))
        if y.num.value in (2, 3, 4) and len(x.num.terms) < 4:
            result = math.prod([x.num] * y.num.constant, start=ONE)
            error = Fraction(0 if self._within(result, 1 << DIGITS[bits]) else 2, 1 << DIGITS[bits])
            return Real(result, ONE, error, same_position=not error)
        return None

    def _arithmetic(self, op: str, x: Real, y: Real) -> Real | None:
        if op in ("add", "sub"):
            other = y.num if op == "add" else -y.num
            num, den = (x.num + other, x.den) if x.den == y.den else (x.num * y.den + other * x.den, x.den * y.den)
            if (x.relative or y.relative) and self._proves(ge(x.num) & ge(other)):
                return Real(num, den, max(x.relative, y.relative), x.slack + y.slack)
            return Real(
                num, den, Fraction(0), sum((v.relative * self._magnitude(v) + v.slack for v in (x, y)), Fraction())
            )
        if op == "div" and not y.slack and y.relative < 1 and self._proves(ge(y.num, 1)):
            op, y = "mul", Real(y.den, y.num, y.relative / (1 - y.relative))
        if op != "mul":
            return None
        slack = x.slack * y.slack + sum(a.slack * self._magnitude(b) * (1 + b.relative) for a, b in ((x, y), (y, x)))
        return Real(x.num * y.num, x.den * y.den, (1 + x.relative) * (1 + y.relative) - 1, slack)

    def _round(self, x: Real, bits: int) -> Real:
        digits = DIGITS[bits]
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
            return Real(x.num if is_rounded or self._within(core, 1 << digits) else self._nearest(x.num, digits), x.den)
        # A quotient that is not whole is at least 1/den from an integer, which is more than its rounding error.
        same_position = x.exact and self._within(x.num, (1 << digits) - 1)
        unit = Fraction(1, 1 << digits)
        return Real(x.num, x.den, (1 + x.relative) * (1 + unit) - 1, x.slack * (1 + unit), same_position)

    def _nearest(self, p: Poly, digits: int) -> Poly:
        """The prover bounds a rounding only where intervals show the sign, which they do not for `r*n - r`."""
        near, scale = rounded(p, digits), 1 << digits
        if self.state.context.range(p)[0] < 0 and self._proves(ge(p)):
            self.state.assume(ge(near) & between(near * scale, p * (scale - 1), p * (scale + 1)))
        return near

    def to_whole(self, mode: str, f: Flt) -> tuple[Poly, Cond]:
        x = self.real(f)
        if mode in ("round", "rint") and x:
            half = x._replace(num=x.num * 2 + x.den, den=x.den * 2)
            if x.exact and mode == "round" and self._proves(ge(x.num)):
                return div(half.num, half.den), FALSE
            if x.relative and not self._proves(ge(x.num)):
                half = half._replace(relative=Fraction(0), slack=x.slack + x.relative * self._magnitude(x))
            nearest = self._place(half._replace(same_position=x.exact))
            return div(nearest - variable("tie", 0, 1), 2), FALSE
        if x and x.same_position and mode in _DIRECTED:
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
        if f.op in TO_INTEGER:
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
        if f.op == "log2" and (x := self.real(f.args[0])) and x.is_whole:
            return self._logarithm(x.num, f), FALSE if self._proves(ge(x.num)) else lt(x.num, 0)
        p, flag = self._stand_ins(f)
        lo, hi, may_be_nan = interval(f)
        self.state.assume(between(p, _position_of(lo), _position_of(hi)))
        if f.op == "sqrt" and (x := self.real(f.args[0])) and self._proves(ge(x.num)) and not x.slack:
            self._bound_root(p, x, f.bits)
            return p, FALSE
        if root := self._root(f):
            self.state.assume(root.places(p, self.state.context))
            return p, FALSE
        if f.op == "pow" and (most := self._greatest_root(*f.args)) is not None:
            self.state.assume(between(p, 0, _position_of(most)))
            return p, FALSE
        return p, ge(flag, 1) if may_be_nan else FALSE

    def _root(self, f: Flt) -> roots.Root | None:
        root = roots.read(f, self._exact)
        return root if root and root.is_sharp(DIGITS[root.bits], self._proves) else None

    def _exact(self, f: Flt) -> tuple[Poly, int] | None:
        x = self.real(f)
        is_plain = x and x.exact and x.den.value and x.den.value.bit_count() == 1
        return (x.num, x.den.constant) if x and is_plain and self._unrounded(f) is None else None

    def _greatest_root(self, base: Flt, exponent: Flt) -> float | None:
        """For `pow(n, 1.0 / 3)` and its like. It errs high."""
        (least, most, may_be_nan), x = interval(exponent), self.real(base)
        if may_be_nan or not (x and 0 < least <= most <= 1 and not x.slack and x.relative < 1):
            return None
        return (float(self._magnitude(x)) * 2 + 1) ** most + 1 if self._proves(ge(x.num)) else None

    def _logarithm(self, n: Poly, f: Flt) -> Poly:
        """That of a large number may be rounded to the integer on either side, and a quotient a little beyond."""
        digits = length(n)
        p = digits + length(n - 1) - 1
        if not self._within(n, sharp := _SHARP_QUOTIENT if f.is_quotient else 1 << DIGITS[f.bits] - 8):
            blurred = self._stand_ins(f)[0]
            self.state.assume(between(blurred, digits * 2 - 2, digits * 2 + f.is_quotient))
            p = ite(le(n, sharp), p, blurred)
        return p if self._proves(ge(n, 1)) else ite(ge(n, 1), p, const(-FAR))

    def _bound_root(self, p: Poly, x: Real, bits: int) -> None:
        """With n = floor(root): n*n <= x < (n+1)*(n+1), and the root is whole only if x is its square."""
        n, small = div(p, 2), x.exact and x.den == ONE and self._within(x.num, 1 << DIGITS[bits] - 2)
        if small:
            self.state.assume(ge(p) & le(n * n, x.num) & lt(x.num, (n + 1) * (n + 1)) & ge(x.num, n * n + mod(p, 2)))
            self.state.assume(ge(mod(p, 2), 1) | le(x.num, n * n))
        elif x.relative < Fraction(1, 4):
            self.state.assume(ge(p) & le(n * n * x.den, x.num * 2))

    def order(self, gap: Poly, x: Real, y: Real) -> Cond:
        """What the sign of the difference of two floats, which is that of `gap`, says of their fractions."""
        if x.slack or y.slack or max(x.relative, y.relative) >= 1 or not self._proves(ge(x.num) & ge(y.num)):
            return TRUE
        scale = 1 << 20
        up, down = (scale + sign * math.ceil(max(x.relative, y.relative) * scale) for sign in (1, -1))
        a, b = x.num * y.den, y.num * x.den
        return (lt(gap, 0) | ge(a * up, b * down)) & (ge(gap, 1) | ge(b * up, a * down))

    def _stand_ins(self, f: Flt | None) -> tuple[Poly, Poly]:
        pair = f.stand_ins if f else None
        if pair is None:
            pair = new_stand_ins("data" if f and (f.is_opaque or f.is_data) else "vague")
            if f:
                f.stand_ins = pair
        return pair

    def _place(self, x: Real, f: Flt | None = None) -> Poly:
        if x.same_position:
            return div(x.num, x.den) + div(x.num + x.den - 1, x.den)
        if self._magnitude(x) * (1 + x.relative) + x.slack >= FAR >> 2:
            return self._stand_ins(f)[0]
        p = self._stand_ins(f)[0]
        self.state.assume(self._near(p, x))
        return p

    def _near(self, p: Poly, x: Real) -> Cond:
        scale = 1 << 40
        size = x.num if self._proves(ge(x.num)) else absolute(x.num)
        error = size * math.ceil(x.relative * scale) + x.den * math.ceil(x.slack * scale)
        # The float lies in [floor, ceil] and within the error of num/den.
        floor, ceil = div(p, 2) * x.den * scale, div(p + 1, 2) * x.den * scale
        reach = math.ceil(self._magnitude(x) * (1 + x.relative) + x.slack) * 2
        lowest = 0 if size == x.num and not x.slack and x.relative < 1 else -reach
        return between(p, lowest, reach) & le(floor, x.num * scale + error) & ge(ceil, x.num * scale - error)


def _is_random(p: Poly) -> bool:
    """A generator's state is known by a huge odd factor. Its range is all that is worth knowing of it."""
    parts = [p, *(arg for atom in atoms_in(p) for arg in atom.args if isinstance(arg, Poly))]
    return any(c % 2 and abs(c) >> 24 for part in parts for monomial, c in part.terms if monomial)


def _is_logarithm(f: Flt) -> bool:
    return f.op == "log2" or (f.op == "convert" and _is_logarithm(f.args[0]))


def _position_of(number: float) -> int:
    return (
        max(-FAR, min(FAR, math.floor(number) + math.ceil(number)))
        if math.isfinite(number)
        else int(math.copysign(FAR, number))
    )
