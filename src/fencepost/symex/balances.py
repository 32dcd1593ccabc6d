"""Guesses that one variable gains as another loses: spare bits and the bytes read, or a column and its row."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from fencepost.symex.invariants import CROWD, Variable, in_round
from fencepost.terms import ONE, ZERO, Atom, Cond, Poly, eq, ite

_MOST_CHOICES = 4  # that are taken apart in one step


def guesses(variables: list[Variable], rounds: Poly, born: int) -> Iterator[Cond]:
    even = in_round(variables, rounds)
    uneven = [v for v in variables if v.has_one_rule and v.is_promising(born) and v.bits > 8][:CROWD]
    steps = [_parts(even.poly(v.nexts[0][1] - v.symbol.poly), born) for v in uneven]
    for (x, (own, fixed)), (y, (other, other_fixed)) in combinations(zip(uneven, steps, strict=True), 2):
        if not own or own.keys() != other.keys():
            continue
        a, b = (parts[max(own)] for parts in (own, other))
        if all(own[key] * b == other[key] * a for key in own):
            moved = (x.symbol.poly - x.start) * b - (y.symbol.poly - y.start) * a
            yield eq(moved, rounds * (fixed * b - other_fixed * a))


def _parts(step: Poly, born: int) -> tuple[dict[tuple[Atom, ...], Poly], Poly]:
    """The factor of each product of atoms that differs from round to round, and what every round adds."""
    parts: dict[tuple[Atom, ...], Poly] = {}
    for monomial, c in _with_flags(step, born).terms:
        key = tuple(atom for atom in monomial if atom > born)
        parts[key] = parts.get(key, ZERO) + Poly(((monomial[len(key) :], c),))
    return parts, parts.pop((), ZERO)


def _with_flags(p: Poly, born: int) -> Poly:
    """Each choice becomes a multiple of 1 or 0, so that two which go by one test have an atom in common."""
    for _ in range(_MOST_CHOICES):
        choices = (atom for atom in p.atoms() if atom.kind == "ite" and atom > born)
        choice = next((atom for atom in choices if atom.args[1:] != (ONE, ZERO) or _is_flipped(atom)), None)
        if choice is None:
            break
        cond, yes, no = choice.args
        cond, yes, no = (~cond, no, yes) if _is_flipped(choice) else (cond, yes, no)
        factor, rest = p.split(choice)
        p = factor * (no + ite(cond, ONE, ZERO) * (yes - no)) + rest
    return p


def _is_flipped(choice: Atom) -> bool:
    """Of a test and its opposite, exactly one is."""
    cond = choice.args[0]
    return bool(cond.kind in ("or", "ne") or (cond.kind == "ge" and cond.poly.terms[0][1] < 0))
