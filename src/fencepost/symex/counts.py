"""Guesses a formula for a count whose step depends only on the round, as in `if (j != i) out[m++] = j`."""

from __future__ import annotations

from collections.abc import Container, Iterable

from fencepost.terms import (
    ONE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    atoms_in,
    between,
    div,
    ite,
    maximum,
    minimum,
    variables_in,
)

_MOST_TESTS = 6


def pace_until_spent(step: Poly, symbol: Atom, born: int) -> int | None:
    """Of a count that stops at a limit, as in `if (left > 0) --left`. Its test goes as if it never stopped."""
    tests = _tests(step, born)
    if len(tests) != 1 or tests[0].kind != "ge" or variables_in(tests[0], above=born) != [symbol]:
        return None
    passed, failed = (_where(step, true, born).value for true in (set(tests), set[Cond]()))
    return passed if failed == 0 else failed if passed == 0 else None


def by_index(value: Poly, facts: Iterable[Cond], given: Container[Atom] = ()) -> Poly:
    """Of a value from a table that a loop has filled: the same, with the reader's index for that loop's round."""
    solved: dict[Atom, Poly] = {}
    for equation in (part.poly for cond in facts for part in cond.conjuncts if part.kind == "eq"):
        p = Rewriter(solved, repeat=True).poly(equation)
        for atom in sorted((a for a in p.atoms() if a.kind == "var" and a.role == "data"), reverse=True):
            slope, rest = p.split(atom)
            if slope.value in (1, -1) and atom not in given and atom not in rest.variables():
                solved[atom] = -rest * slope
                break
    return Rewriter(solved, repeat=True).poly(value)


def _tests(step: Poly, born: int) -> list[Cond]:
    return list(dict.fromkeys(atom.args[0] for atom in atoms_in(step, above=born) if atom.kind == "ite"))


def total(step: Poly, rounds: Poly, born: int) -> Poly | None:
    """The sum of `step` over the rounds before this one, if each of its tests adds a part of its own."""
    tests = _tests(step, born)
    if len(tests) > _MOST_TESTS:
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
