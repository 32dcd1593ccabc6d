"""Guesses a formula for a count whose step depends only on the round, as in `if (j != i) out[m++] = j`."""

from __future__ import annotations

from fencepost.terms import ONE, ZERO, Cond, Poly, all_of, atoms_in, between, div, ite, maximum, minimum, variables_in

_MOST_TESTS = 6


def total(step: Poly, rounds: Poly, born: int) -> Poly | None:
    """The sum of `step` over the rounds before this one, if each of its tests adds a part of its own."""
    choices = (atom for atom in atoms_in(step, above=born) if atom.kind == "ite")
    tests = list(dict.fromkeys(atom.args[0] for atom in choices))
    if not 0 < len(tests) <= _MOST_TESTS:
        return None
    base = _where(step, set(), born)
    parts = {test: _where(step, {test}, born) - base for test in tests}
    if base + sum(parts.values(), ZERO) != _where(step, set(tests), born) or base.rank > born:
        return None
    found = base * rounds
    for test, part in parts.items():
        if part.rank > born or (times := _times(test, rounds, born)) is None:
            return None
        found += part * times
    return found


def _where(p: Poly, true: set[Cond], born: int) -> Poly:
    """Its value where these tests pass and the others fail."""
    while choice := next((atom for atom in p.atoms() if atom.kind == "ite" and atom > born), None):
        factor, rest = p.split(choice)
        p = factor * choice.args[1 if choice.args[0] in true else 2] + rest
    return p


def _times(test: Cond, rounds: Poly, born: int) -> Poly | None:
    """In how many of the earlier rounds it has passed."""
    if test.rank <= born:
        return ite(test, ONE, ZERO) * rounds
    if test.kind in ("or", "ne"):
        return None if (others := _times(~test, rounds, born)) is None else rounds - others
    if test.parts:
        own, *more = (part for part in test.parts if part.rank > born)
        times = None if more else _times(own, rounds, born)
        return times and ite(all_of(part for part in test.parts if part is not own), ONE, ZERO) * times
    if variables_in(test, above=born) != [rounds.top]:
        return None

    def below(limit: Poly) -> Poly:
        return minimum(rounds, maximum(limit, ZERO))

    top = test.poly.top
    slope, rest = test.poly.split(top)
    if slope.value not in (1, -1) or rest.rank > born:
        return None
    if top == rounds.top and test.kind == "eq":
        return ite(between(-rest * slope, 0, rounds - 1), ONE, ZERO)
    if top == rounds.top:
        return below(rest + 1) if slope.value < 0 else rounds - below(-rest)
    if top.kind == "mod" and test.kind == "ge" and rest.value == -(slope.value > 0):  # whether it is a multiple
        (pace, first), unit = top.args[0].split(rounds.top), top.args[1]
        if pace == ONE and max(first.rank, unit.rank) <= born:
            multiples = div(rounds + first - 1, unit) - div(first - 1, unit)
            return multiples if slope.value < 0 else rounds - multiples
    return None
