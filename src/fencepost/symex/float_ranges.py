"""Bounds on a float from constants and clamps alone. They err toward the wider."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from fractions import Fraction

from fencepost.symex import integers
from fencepost.symex.values import Flt

# On the host these err by less than the last place, so a result that a float can hold is exact. Not so on a GPU.
POWERS = ("pow", "exp2", "log2")
ANGLES = {"atan2": (-1, 1), "atan": (-0.5, 0.5), "asin": (-0.5, 0.5), "acos": (0, 1)}  # in half turns
QUICK_ERROR = 2**-22  # relative: the two last places that PTX allows `div.approx`, which `sqrt.approx` stays within
_ANGLE_ERROR = 2**-16  # relative: far more than the few last places by which a library may pass an end


def magnitude(f: Flt) -> float:
    """A bound on its absolute value, where it is a number."""
    lo, hi, _ = interval(f)
    return max(-lo, hi)


def interval(f: Flt, depth: int = 8, is_fused: bool = False) -> tuple[float, float, bool]:
    """Its least and greatest value, and whether the value may be NaN. Rounding keeps order.

    If `is_fused`, they also hold for a product before it is rounded.
    """
    everything = -math.inf, math.inf, True
    if f.op == "constant":
        return f.args[0], f.args[0], False
    if f.op == "nearly one":
        return 1 - QUICK_ERROR, 1 + QUICK_ERROR, False
    if f.op == "integer":
        lo, hi = f.args[0].poly.range()
        inside = integers.limits(*f.args[1:])
        lo, hi = (lo, hi) if inside[0] <= lo and hi <= inside[1] else inside
        return _narrow(float(lo), f.bits), _narrow(float(hi), f.bits), False
    fuses = f.may_fuse or (is_fused and f.op == "neg")
    parts = [interval(a, depth - 1, fuses) for a in f.args if isinstance(a, Flt)] if depth else []
    if f.is_natural:
        return 0.0, math.inf, True
    if not parts or f.op in POWERS or f.op.startswith("~"):
        return everything
    (a, b, a_nan), (c, d, c_nan) = parts[0], parts[-1]
    if f.op in ("sin", "cos", "tanh"):
        if a == b and abs(a) < 10:  # over all such floats, an H200's quick forms err by < 2^-16
            exact = getattr(math, f.op)(a)
            return max(exact - 2**-9, -1.0), min(exact + 2**-9, 1.0), a_nan
        return -1.0, 1.0, a_nan or not math.isfinite(b - a)
    if f.op in ANGLES:
        least, most = (turns * math.pi * (1 + _ANGLE_ERROR) for turns in ANGLES[f.op])
        return least, most, a_nan or c_nan or (f.op in ("asin", "acos") and (a < -1 or b > 1))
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
    lo, hi = _narrow(min(corners), f.bits), _narrow(max(corners), f.bits)
    if is_fused and f.op == "mul":
        exact = [Fraction(x) * Fraction(y) for x in (a, b) for y in (c, d)]
        lo = lo if lo <= min(exact) else math.nextafter(min(corners), -math.inf)
        hi = hi if hi >= max(exact) else math.nextafter(max(corners), math.inf)
    elif is_fused and f.op == "neg":
        lo, hi = -b, -a
    return lo, hi, a_nan or c_nan


def _narrow(number: float, bits: int) -> float:
    if bits == 64:
        return number
    return float(struct.unpack("f", struct.pack("f", number))[0]) if abs(number) < 3e38 else number * math.inf
