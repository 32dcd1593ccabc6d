"""A division that is written as a product with a prepared number and a shift, as in a `FastDivmod`.

If `m * d == k + e` with `e >= 0` and `e * n < k`, then `n * m / k` and `n / d` round down to the same number.
"""

from __future__ import annotations

from fencepost.prover import Context, Effort, prove
from fencepost.symex.run import Run
from fencepost.terms import ONE, Atom, Cond, Poly, Rewriter, all_of, atoms_in, const, div, ge, lt, variables_in

_WORDS = (1 << 32, 1 << 64)
_MOST_SHIFTS = 64


def quotient(run: Run, context: Context, p: Poly, unit: Poly) -> Poly | None:
    """`p / unit` as the quotient that it stands for, if that is proved."""
    high = next((a for a in p.atoms() if a.kind == "div" and a.args[1].value in _WORDS and _divisor(a.args[0])), None)
    word = high.args[1] if high else ONE
    if high and p.split(high)[0] != ONE:
        return None
    product, k = high.args[0] + p.split(high)[1] * word if high else p, unit * word
    if product.degree < 2 or k.range()[1] < _WORDS[0] or not (found := _divisor(product)):
        return None
    prepared, d = found
    n = product.split(prepared)[0]
    m, rest = product.divide(n)
    if rest.terms or n.value is not None:
        return None
    least, most = context.range(n)
    if not run.guessing:
        if least < 0 and not prove(context, ge(n), Effort.NORMAL):
            return None
        error = m * d - k
        if not _holds(context, ge(d, 1) & ge(error) & lt(error * _limit(context, n, most), k)):
            return None
    return div(n, d)


def _divisor(p: Poly) -> tuple[Atom, Poly] | None:
    """The factor that has been made by dividing a power of 2, and what that was divided by."""
    for factor in p.atoms():
        for atom in atoms_in(factor.poly):
            if atom.kind == "div" and atom.args[1].value is None and _is_scale(atom.args[0]):
                return factor, atom.args[1]
    return None


def _is_scale(p: Poly) -> bool:
    is_vast = p.range()[1] >= _WORDS[0] // 2
    return is_vast and all(atom.kind == "power" for atom in p.atoms())


def _limit(context: Context, n: Poly, most: int) -> int:
    """One of a few round bounds, so that all quotients by one divisor share a proof."""
    bounds = ((1 << bits) - 1 for bits in (31, 32, 63))
    return next((bound for bound in bounds if prove(context, ge(bound - n), Effort.NORMAL)), most)


def _holds(context: Context, goal: Cond) -> bool:
    """It is tried with the facts on its own variables alone, which other threads and launches share.

    If a loop has found the shift, each of its rounds is a case.
    """
    facts = all_of(part for cond in context.conds for part in cond.conjuncts if part.variables <= goal.variables)
    cases = [Rewriter({})]
    for rounds in [v for v in variables_in(goal) if v.role == "round"][:1]:
        lo, hi = context.range(rounds.poly)
        cases = [Rewriter({rounds: const(n)}) for n in range(lo, hi + 1)] if hi - lo <= _MOST_SHIFTS else cases
    within = ((context.ancestors[0].assume(case.cond(facts)), case.cond(goal)) for case in cases)
    return all(own is None or prove(own, cond, Effort.FULL) for own, cond in within)
