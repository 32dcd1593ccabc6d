"""A loop that only clears bits of a variable, to visit each that is set, finds none that it did not start with."""

from __future__ import annotations

from fencepost.prover import Effort, prove
from fencepost.symex.fields import Fields
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.terms import ZERO, Atom, Cond, Poly, atoms_in, between, const, eq, ge, le, lt, mod


def bare(p: Poly, bits: int) -> Atom | None:
    """The variable that has the same bits, whether it is read as signed or not."""
    atom = (p - p.constant).atom if p.constant % (1 << bits) == 0 else None
    if atom is not None and atom.kind == "mod" and atom.args[1].value == 1 << bits:
        return bare(atom.args[0], bits)
    if atom is None or atom.kind != "ite":
        return atom
    yes, no = (bare(arm, bits) for arm in atom.args[1:])
    return yes if yes == no else None


def origin(run: Run, p: Poly) -> Poly:
    """A number that has all the bits that `p` has."""
    return origin(run, run.fading[p.top]) if p.atom in run.fading else p


def is_empty(state: State, p: Poly, bits: int) -> Cond:
    return eq(p) if max(map(abs, state.context.range(p))) < 1 << bits else eq(mod(p, 1 << bits))


def bound_lowest(run: Run, state: State, p: Poly, number: Poly, bits: int) -> None:
    """`number` counts from 1 to the lowest bit of `p`, which may have been cut to some width."""
    whole = origin(run, p)
    for limit in (atom for atom in atoms_in(whole) if atom.kind == "power" and whole is not p):
        width = limit.args[0]
        inner = state.context.assume(is_narrow := ge(width) & lt(width, bits))
        if inner and prove(inner, between(whole, 0, limit.poly - 1), Effort.NORMAL):
            state.assume(is_empty(state, p, bits) | ~is_narrow | le(number, width))


def most_rounds(run: Run, state: State, start: Poly, bits: int, born: int) -> list[Poly]:
    """Bounds on the number of bits that are set at the start of a loop. Only the last is sure to be constant."""
    where, counted = run.popcounts.get((start, bits), (None, ZERO))
    most = const((Fields(state.context).possible(start) % (1 << bits)).bit_count())
    return [counted, most] if where and state.context.extends(where) and counted.rank < born else [most]
