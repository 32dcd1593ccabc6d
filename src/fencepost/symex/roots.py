"""The row of a packed triangle by its formula, such as `(sqrt(8.0 * k + 1) - 1) / 2`.

The root of a number that is no square is at least 1/(2*root + 1) from any integer. While rounding errors stay below
that, the float lies between the same integers as the exact value does.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import isqrt
from typing import NamedTuple

from fencepost.prover import Context
from fencepost.symex.values import Flt
from fencepost.terms import ZERO, Cond, Poly, between, div, eq, ge, le, lt, mod

Exact = Callable[[Flt], tuple[Poly, int] | None]  # a float as a numerator and a power of 2, if it is just that
_LARGEST_SCALE = 1 << 10


class Root(NamedTuple):
    """`(sign * sqrt(square) + whole) / scale`, where the scale is a power of 2."""

    square: Poly
    scale: int
    bits: int  # of the narrowest float on the way
    sign: int = 1
    whole: Poly = ZERO

    def widened(self, times: int) -> Root:
        return self._replace(square=self.square * times**2, whole=self.whole * times, scale=self.scale * times)

    def negated(self) -> Root:
        return self._replace(sign=-self.sign, whole=-self.whole)

    def is_sharp(self, digits: int, proves: Callable[[Cond], bool]) -> bool:
        """To take a smaller integer from the root is exact. Any other sum errs by twice as much as the root may."""
        toward = (self.whole * self.sign).value
        is_exact = toward is not None and toward <= 0 and proves(ge(self.square, toward**2))
        most = isqrt((1 << digits) // (4 if is_exact else 12))
        return proves(between(self.square, 0, most**2) & between(self.whole, -most, most))

    def places(self, p: Poly, context: Context) -> Cond:
        """What holds of its position."""
        roots = [self.sign * (isqrt(max(n, 0)) + up) for up, n in enumerate(context.range(self.square))]
        least, most = (end + root for end, root in zip(context.range(self.whole), sorted(roots), strict=True))
        near = (div(p, 2) * self.scale - self.whole) * self.sign
        far, odd = near + self.sign * self.scale, mod(p, 2)
        if self.sign > 0:
            sides = (lt(near, 0) | le(near * near + odd, self.square)) & ge(far, 1) & lt(self.square, far * far)
        else:
            sides = ge(near) & le(self.square + odd, near * near) & (lt(far, 0) | lt(far * far, self.square))
        within = between(p, least // self.scale * 2, most // self.scale * 2 + 1)
        return within & sides & (ge(odd, 1) | eq(near * near, self.square))


def read(f: Flt, exact: Exact) -> Root | None:
    """A root with at most one sum, and any factors that are powers of 2."""
    if f.is_loose or exact(f):
        return None
    if f.op == "sqrt" and (x := exact(f.args[0])):
        num, den = x if x[1].bit_length() % 2 else (x[0] * 2, x[1] * 2)
        return Root(num, isqrt(den), f.bits)
    if f.op == "neg" or (f.op == "convert" and f.bits >= f.args[0].bits):
        root = read(f.args[0], exact)
        return root.negated() if root and f.op == "neg" else root
    if f.op not in ("add", "sub", "mul", "div"):
        return None
    for n in (0,) if f.op == "div" else (0, 1):
        if (other := exact(f.args[1 - n])) and (root := read(f.args[n], exact)):
            if f.op in ("mul", "div"):
                return _scaled(root, *other, is_quotient=f.op == "div")
            root = root.negated() if f.op == "sub" and n else root
            return _shifted(root, -other[0] if f.op == "sub" and not n else other[0], other[1])
    return None


def _shifted(root: Root, num: Poly, den: int) -> Root | None:
    if root.whole != ZERO or den > _LARGEST_SCALE:
        return None
    root = root.widened(max(den // root.scale, 1))
    return root._replace(whole=num * (root.scale // den))


def _scaled(root: Root, num: Poly, den: int, is_quotient: bool) -> Root | None:
    if not num.value or num.value.bit_count() != 1:
        return None
    factor = Fraction(abs(num.value), den) ** (-1 if is_quotient else 1)
    root = root.widened(max(int(factor / root.scale), 1))
    root = root._replace(scale=int(root.scale / factor))
    return None if root.scale > _LARGEST_SCALE else root.negated() if num.value < 0 else root
