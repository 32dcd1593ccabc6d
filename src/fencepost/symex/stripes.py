"""The bytes that an access may touch, in numbers alone. They tell the members of a struct apart, and err wide."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from typing import NamedTuple

from fencepost.prover import Context
from fencepost.terms import Poly

_FAR = 1 << 200


class Stripe(NamedTuple):
    """Runs of `length` bytes between `lo` and `end`, each of which starts at `phase` modulo `stride`."""

    lo: int
    end: int
    stride: int
    phase: int
    length: int

    @staticmethod
    def of(context: Context, at: Poly, length: Poly) -> Stripe:
        (lo, hi), most = context.range(at), max(context.range(length)[1], 0)
        return Stripe(lo, hi + most, at.content, at.constant, most)

    @staticmethod
    def fixed(at: int, length: int) -> Stripe:
        return Stripe(at, at + length, 0, at, length)

    @property
    def unbounded(self) -> Stripe:
        return self._replace(lo=-_FAR, end=_FAR) if self.length < self.stride else EVERYWHERE

    def meets(self, other: Stripe) -> bool:
        if self.lo >= other.end or other.lo >= self.end:
            return False
        stride = gcd(self.stride, other.stride)
        return not (stride and self.length <= (other.phase - self.phase) % stride <= stride - other.length)

    def meets_any(self, others: Iterable[Stripe]) -> bool:
        return any(map(self.meets, others))


EVERYWHERE = Stripe(-_FAR, _FAR, 1, 0, 1)
