"""Constant bounds on *fine* positions, which are as those of positions.py in steps of 2/FINE. They err toward wider."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

FINE = 1 << 40
WIDEST = FINE << 32
_ENDLESS = FINE << 200


class Span(NamedTuple):
    """`lo` and `hi` hold where it is a number."""

    lo: int = -_ENDLESS
    hi: int = _ENDLESS
    may_be_nan: bool = True

    @staticmethod
    def between(least: Fraction | float, most: Fraction | float) -> Span:
        return Span(at(least), at(most), False)

    @staticmethod
    def of_positions(lo: int, hi: int) -> Span:
        """A position far out stands for all beyond it."""
        half = FINE // 2
        lo, hi = lo * half - (half - 1) * (lo % 2), hi * half + (half - 1) * (hi % 2)
        return Span(lo if lo > -2 * WIDEST else -_ENDLESS, hi if hi < 2 * WIDEST else _ENDLESS)

    def __and__(self, other: Span) -> Span:
        return Span(max(self.lo, other.lo), min(self.hi, other.hi), self.may_be_nan and other.may_be_nan)

    def __or__(self, other: Span) -> Span:
        return Span(min(self.lo, other.lo), max(self.hi, other.hi), self.may_be_nan or other.may_be_nan)

    @property
    def is_tame(self) -> bool:
        return not self.may_be_nan and -WIDEST <= self.lo <= self.hi <= WIDEST

    @property
    def positions(self) -> tuple[int, int]:
        return self.lo // FINE - (-self.lo // FINE), self.hi // FINE - (-self.hi // FINE)

    @property
    def ends(self) -> tuple[float, float]:
        return self.lo // 2 * 2 / FINE, -(-self.hi // 2) * 2 / FINE


def at(number: Fraction | float) -> int:
    steps = Fraction(number) * FINE / 2
    return math.floor(steps) + math.ceil(steps)


def extreme(pick: Callable[[int, int], int], a: Span, b: Span) -> Span:
    """`fmin` and `fmax` give one side where the other is NaN."""
    span = Span(pick(a.lo, b.lo), pick(a.hi, b.hi), False)
    for one, other in ((a, b), (b, a)):
        span = span | other if one.may_be_nan else span
    return span._replace(may_be_nan=a.may_be_nan and b.may_be_nan)


def _power(x: Span, y: Span) -> list[float]:
    is_plain = x.lo >= 0 and y.lo >= 0 and max(x.lo, y.lo) > 1 and y.hi <= 16 * FINE
    return [base**exponent for base in x.ends for exponent in y.ends] if is_plain else []


def _hypotenuse(x: Span, y: Span) -> list[float]:
    (a, b), (c, d) = x.ends, y.ends
    return [math.hypot(max(a, -b, 0), max(c, -d, 0)), math.hypot(max(-a, b), max(-c, d))]


def _rising(function: Callable[[float], float], lo: int, hi: int = WIDEST) -> Callable[[Span], list[float]]:
    return lambda x: list(map(function, x.ends)) if lo <= x.lo and x.hi <= hi else []


_CORNERS: dict[str, Callable[..., list[float]]] = {
    "sqrt": _rising(math.sqrt, 0),
    "exp": _rising(math.exp, -WIDEST, 22 * FINE),
    "exp2": _rising(math.exp2, -WIDEST, 32 * FINE),
    "cbrt": _rising(math.cbrt, 0),
    "hypot": _hypotenuse,
    "pow": _power,
    **{name: _rising(getattr(math, name), 2) for name in ("log", "log2", "log10")},
}
FUNCTIONS = (*_CORNERS, "fmod")
# Over all floats in these ranges (and 7 exponents of `pow`), an H200 with --use_fast_math errs by under 1% of this.
_RELATIVE, _ABSOLUTE = 2**-10, 2**-16


def of_function(name: str, *args: Span) -> Span:
    if not all(arg.is_tame for arg in args):
        return Span()
    if name == "fmod":  # it is exact, and has the sign of the first
        x, y = args
        return Span(max(min(x.lo, 0), -y.hi), min(max(x.hi, 0), y.hi), False) if y.lo > 1 else Span()
    if not (corners := _CORNERS[name](*args)) or max(corners) * FINE > WIDEST:
        return Span()
    least, most = (
        end + side * (abs(end) * _RELATIVE + _ABSOLUTE) for side, end in ((-1, min(corners)), (1, max(corners)))
    )
    return Span.between(least if name.startswith("log") else max(least, 0), most)


def of_arithmetic(name: str, a: Span, b: Span) -> Span:
    """The interval of an expanded polynomial, such as the square of a difference, can be much wider."""
    if name == "div" or not (a.is_tame and b.is_tame):
        return Span()
    corners = [getattr(operator, name)(x, y) for x in a.ends for y in b.ends]
    error = max(map(abs, (*corners, *a.ends, *b.ends))) * 2**-22 + 2**-40
    return Span.between(min(corners) - error, max(corners) + error)
