"""Guesses for double buffers and pipelines: variables that come back to their first values, or lag a round behind."""

from __future__ import annotations

from collections.abc import Iterator

from fencepost.symex.invariants import CROWD, Variable, comparisons_in, in_round
from fencepost.terms import Atom, Cond, Poly, Rewriter, atoms_in, eq, le, mod, ne, variables_in

_LONGEST = 4  # rounds
_MOST_ATOMS = 12  # in a value


def guesses(variables: list[Variable], rounds: Poly, born: int) -> Iterator[Cond]:
    plain = [v for v in variables if v.has_one_rule][:CROWD]
    yield from _lagging(plain, variables, rounds, born)
    yield from _periodic(plain, variables, rounds, born)


def _lagging(plain: list[Variable], variables: list[Variable], rounds: Poly, born: int) -> Iterator[Cond]:
    """It is what the last round has made of the counters, as the place and the size of the previous chunk are."""
    before, even = in_round(variables, rounds - 1), {v.symbol for v in variables if v.step is not None}
    for v in (v for v in plain if v.is_promising(born) and v.bits >= 32):
        own = variables_in(new := v.nexts[0][1], above=born)
        if own and even.issuperset(own):
            yield le(rounds, 0) | eq(v.symbol.poly, before.poly(new))


def _periodic(plain: list[Variable], variables: list[Variable], rounds: Poly, born: int) -> Iterator[Cond]:
    still = Rewriter({v.symbol: v.start for v in variables if v.step is not None and not v.step.terms})
    nexts = {v.symbol: still.poly(v.nexts[0][1]) for v in plain if v.is_promising(born)}
    nexts = {x: new for x, new in nexts.items() if _is_linear(new, born)}
    while open_ := [x for x, new in nexts.items() if not nexts.keys() >= set(variables_in(new, above=born))]:
        del nexts[open_[0]]
    states = [{v.symbol: v.start for v in plain if v.symbol in nexts}]
    while len(states) <= _LONGEST and len(atoms_in(*states[-1].values())) <= _MOST_ATOMS * len(nexts):
        advance = Rewriter(states[-1])
        states.append({x: advance.poly(new) for x, new in nexts.items()})
    for x in nexts:
        group = _needs(x, nexts, born)
        period = next((n for n, state in enumerate(states) if n and all(state[y] == states[0][y] for y in group)), 0)
        is_constant = len(group) == 1 and states[0][x].value is not None  # its range is guessed anyway
        if period > 1 and not is_constant:
            yield from (ne(mod(rounds, period), n) | eq(x.poly, states[n][x]) for n in range(period))


def _is_linear(p: Poly, born: int) -> bool:
    """Products of the loop's variables would grow vast within a few rounds."""
    args = [arg for atom in atoms_in(p, above=born) for arg in atom.args]
    parts = [p, *(q for arg in args for q in (comparisons_in(arg) if isinstance(arg, Cond) else [arg]))]
    return all(sum(atom > born for atom in monomial) < 2 for part in parts for monomial, _ in part.terms)


def _needs(x: Atom, nexts: dict[Atom, Poly], born: int) -> list[Atom]:
    found = [x]
    for y in found:
        found += [z for z in variables_in(nexts[y], above=born) if z not in found]
    return found
