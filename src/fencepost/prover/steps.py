"""Choices that only add constants, as `if (a) n++; if (b) n++;` does, are seen through without a split into cases."""

from __future__ import annotations

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from fencepost.terms import Atom, Poly


class Stepped(NamedTuple):
    """A number is `base` plus something from `least` to `most`, which differs from `least` by a multiple of `unit`."""

    base: Poly
    least: int
    most: int
    unit: int = 0


def stepped(p: Poly) -> Stepped:
    base, least, most, unit = p - p.constant, p.constant, p.constant, 0
    for monomial, factor in p.terms:
        if len(monomial) == 1 and monomial[0].kind == "ite" and (inner := _of_choice(monomial[0])):
            base += (inner.base - monomial[0].poly) * factor
            low, high = sorted((inner.least * factor, inner.most * factor))
            least, most, unit = least + low, most + high, gcd(unit, inner.unit * factor)
    return Stepped(base, least, most, unit)


@lru_cache(maxsize=1 << 12)
def _of_choice(atom: Atom) -> Stepped | None:
    a, b = map(stepped, atom.args[1:])
    if a.base != b.base:
        return None
    return Stepped(a.base, min(a.least, b.least), max(a.most, b.most), gcd(a.unit, b.unit, a.least - b.least))


def chain_bound(atom: Atom, upper: bool) -> Poly | None:
    """Of a choice between earlier ones."""
    found = _of_choice(atom) if atom.kind == "ite" else None
    if found is None or not found.base.terms or all((arm - found.base).value is not None for arm in atom.args[1:]):
        return None
    return found.base + (found.most if upper else found.least)
