"""Guesses that counters which carry into each other, as in `if (++x == w) x = 0, y++`, are the digits of a number."""

from __future__ import annotations

from collections.abc import Iterator

from fencepost.symex.invariants import Variable
from fencepost.terms import ONE, ZERO, Atom, Cond, Poly, atoms_in, eq, ge, lt, variables_in

_MOST_DIGITS = 6


def guesses(variables: list[Variable], rounds: Poly, born: int) -> Iterator[Cond]:
    uneven = {v.symbol: v for v in variables if v.step is None and len(v.nexts) == 1 and v.start.rank < born}
    needs = {x: set(variables_in(v.nexts[0][1], above=born)) for x, v in uneven.items()}
    for low in (x for x in uneven if needs[x] == {x}):
        digits, number, place = [low], low.poly - uneven[low].start, ONE
        step, radix = _cycle(uneven[low], born)
        while step is not None and radix is not None and len(digits) < _MOST_DIGITS:
            high = next((x for x in uneven if x not in digits and needs[x] == {x, *digits}), None)
            if high is None:
                break
            place *= radix
            number += (high.poly - uneven[high].start) * place
            yield from (ge(digits[-1].poly), lt(digits[-1].poly, radix), ge(high.poly), eq(number, rounds * step))
            digits.append(high)
            radix = _cycle(uneven[high], born)[1]


def _cycle(v: Variable, born: int) -> tuple[Poly | None, Poly | None]:
    """Its step, and the number at which it starts anew."""
    new = v.nexts[0][1]
    atoms = atoms_in(new, above=born)
    arms = [arm for atom in atoms if atom.kind in ("ite", "mod") for arm in atom.args if isinstance(arm, Poly)]
    changes = (arm - v.symbol.poly for arm in arms)
    steps = [step for step in changes if step.rank < born and step != ZERO and step.range()[0] >= 0]
    ends = (end for step in steps[:1] for atom in atoms if (end := _end(atom, v.symbol, step)) and end.rank < born)
    return next(iter(steps), None), next(ends, None)


def _end(atom: Atom, x: Atom, step: Poly) -> Poly | None:
    if atom.kind == "mod" and atom.args[0] == x.poly + step:
        return atom.args[1]  # type: ignore[no-any-return]
    for test in (atom.args[0].parts or atom.args[:1]) if atom.kind == "ite" else ():
        slope, rest = test.poly.split(x)
        if slope.value in (1, -1):
            return step - rest if slope.value == 1 else step + rest + (test.kind == "ge")  # type: ignore[no-any-return]
    return None
