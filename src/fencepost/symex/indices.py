"""Guesses that a variable of a loop stays an index into some buffer. Each is proved before it is used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from fencepost.symex.invariants import CROWD, Variable, arms_of
from fencepost.symex.rough import Rough
from fencepost.terms import (
    ZERO,
    Cond,
    Poly,
    lt,
    variables_in,
)

_MOST_LENGTHS = 4  # of the latest buffers, that are tried as bounds


def guesses(rough: Rough, variables: list[Variable]) -> Iterator[Cond]:
    lengths = [*rough.entry.context.lengths][-_MOST_LENGTHS:] * rough.run.deep
    yield from _chased(variables, rough.indexed, lengths, rough.born)
    yield from _passed_around(variables, lengths)
    yield from _best_places(variables, lengths, rough.born) if rough.run.launch else ()


def _chased(variables: list[Variable], bounds: list[Cond], lengths: Sequence[Poly], born: int) -> list[Cond]:
    """An index that is read from a buffer, as the next of a list is, may stay within what it indexes, or a row."""
    links = [[v.symbol] for v in variables if v.is_link]
    found = [bound for bound in dict.fromkeys(bounds) if variables_in(bound, above=born) in links]
    for bound, (link,) in product(dict.fromkeys(bounds), links):
        size, rest = bound.poly.split(link)
        for row in variables_in(rest, above=born) if size.value and bound not in found else ():
            width, left = rest.split(row)[0].divide(size)
            found += [lt(link.poly, width)] * (left == ZERO and width.rank < born and width.range()[1] > 1)
    return found + [lt(link.poly, length) for (link,) in links for length in lengths]


def _passed_around(variables: list[Variable], lengths: Sequence[Poly]) -> list[Cond]:
    """Variables that take each other's values, as the two roots of a union do, may all index one buffer."""
    indices = [v.symbol.poly for v in variables if v.is_passed_around and not v.is_noise]
    return [lt(x, length) for x in indices for length in lengths if 1 < len(indices) <= CROWD]


def _best_places(variables: list[Variable], lengths: Sequence[Poly], born: int) -> Iterator[Cond]:
    """The place of the best element so far, which a round keeps or replaces, may index some buffer."""
    for v in variables:
        arms = [arm for _, new in v.nexts for arm in arms_of(new, born) if arm != v.symbol.poly]
        made = variables_in(*arms, above=born)
        if v.step is None and v.bits >= 32 and made and all(x != v.symbol and x.role != "data" for x in made):
            yield from (lt(v.symbol.poly, length) for length in lengths)
