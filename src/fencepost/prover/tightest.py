"""An upper bound that is near the truth, for a formula that people are to rely on.

Elimination takes any bound that finishes a proof. Here the bounds of each atom are compared, by what they come to on
sample inputs. Every step is proved, so the samples decide only how tight the result is.
"""

from __future__ import annotations

from collections.abc import Iterator

from fencepost.prover.context import Context
from fencepost.prover.eliminate import Budget, atom_bounds, nonnegative
from fencepost.terms import Atom, Cond, Poly, atoms_in, div
from fencepost.terms.atoms import RANGES, extreme_range, partner
from fencepost.terms.poly import Range

_BEAM, _MOST_STEPS, _MOST_TERMS, _DEEPEST = 3, 40, 40, 4
_SMALL, _LARGE = 11, 100_003  # about what a sample gives each input


class _Sample(dict[Atom, Range]):
    """A value for each input, and the range that this leaves every other atom. It need not meet the context."""

    def __init__(self, context: Context, above: int, scale: int) -> None:
        self.context, self.above, self.scale = context, above, scale

    def __missing__(self, atom: Atom) -> Range:
        lo, hi = self[atom] = self.context.atom_range(atom)
        if atom.kind == "ite":
            lo, hi = self._choice(*atom.args)
        elif atom.args:
            lo, hi = RANGES[atom.kind](*(p.range(self) for p in atom.args))
        elif atom <= self.above:
            lo = hi = max(lo, min(self.scale, (lo + 3 * hi) // 4))
        for m, fact in self.context.bounds(atom, upper=True) if atom > self.above else ():
            if (least := -m.range(self)[1]) > 0:
                hi = max(lo, min(hi, fact.split(atom)[1].range(self)[1] // least))
        self[atom] = lo, hi
        return lo, hi

    def _choice(self, cond: Cond, yes: Poly, no: Poly) -> Range:
        a, b = yes.range(self), no.range(self)
        if (truth := self.context.truth(cond)) is not None:
            return a if truth else b
        return extreme_range(cond, yes, no, a, b)

    def most(self, p: Poly) -> int:
        return p.range(self)[1]


def tightest(context: Context, p: Poly, above: int) -> Poly | None:
    """In atoms that rank no higher than `above`. It is a constant only if no formula was found."""
    return _search(_Sample(context, above, _SMALL), p, _DEEPEST)


def is_looser(context: Context, bound: Poly, tight: Poly, above: int) -> bool:
    """Whether it has an input too many, or is greater both on small inputs and on large ones."""
    if not bound.variables() <= tight.variables():
        return True
    samples = (_Sample(context, above, scale) for scale in (_SMALL, _LARGE))
    return all(sample.most(bound) > sample.most(tight) for sample in samples)


def _search(sample: _Sample, p: Poly, depth: int) -> Poly | None:
    beam, found = [p], []
    for _ in range(_MOST_STEPS):
        found += [_smoothed(sample.context, each, p.content or 1) for each in beam if each.rank <= sample.above]
        steps = dict.fromkeys(s for each in beam if each.rank > sample.above for s in _steps(sample, each, depth))
        short = (step for step in steps if len(step.terms) <= _MOST_TERMS)
        if not (beam := sorted(short, key=lambda step: (sample.most(step), step.rank))[:_BEAM]):
            break
    return min(found, key=lambda b: (b.value is not None, sample.most(b), len(atoms_in(b))), default=None)


def _steps(sample: _Sample, p: Poly, depth: int) -> Iterator[Poly]:
    """Bounds on p in which its newest atom is replaced."""
    context, atom = sample.context, p.top
    a, b = p.split(atom)
    if not (rising := nonnegative(context, a, Budget(8))) and not nonnegative(context, -a, Budget(8)):
        return
    for m, fact in _meant_bounds(sample, p, rising):
        times, rest = a.divide(m)
        if not rest.terms:
            yield p.minus_product(times, fact)
        elif rising and m.rank < atom and (most := _quotient(fact.split(atom)[1], -m)).rank < atom:
            yield a * most + b
            if depth and m.value is not None and a.value is not None:  # as where `i >> 5` has been taken apart
                unit, scale = p.content, -m.value
                scaled = (p - p.constant).floor_by(unit) * scale + fact * (a.value // unit)
                if (numerator := _search(sample, scaled, 0)) is not None:
                    yield _quotient(numerator, -m) * unit + p.constant
    if rising and depth and atom.kind == "div" and context.is_positive(divisor := atom.args[1]):
        numerator = _search(sample, atom.args[0], depth - 1)
        if numerator is not None and (most := _quotient(numerator, divisor)).rank < atom:
            yield a * most + b


def _meant_bounds(sample: _Sample, p: Poly, upper: bool) -> list[tuple[Poly, Poly]]:
    """Without those that hold by the way, and would be too large on other inputs than the sample's."""
    atom, own = p.top, p.variables()
    bounds = atom_bounds(sample.context, atom, upper)
    if atom.kind == "mod":  # a table that is read at `i % m` has m entries, however few values `i` takes
        bounds = [(m, fact) for m, fact in bounds if partner(atom).atom not in fact.atoms()]
    guards = (fact for _, fact in bounds if all(v in own or v <= sample.above for v in fact.variables()))
    if upper and atom.kind == "var" and any(min(fact.variables()) <= sample.above for fact in guards):
        bounds = [(m, fact) for m, fact in bounds if len(fact.variables()) > 1]  # `j < 4 && j < k` is about k
    return bounds


def _quotient(p: Poly, divisor: Poly) -> Poly:
    """For a positive divisor."""
    whole, rest = (p + 1).divide(divisor)
    return div(p, divisor) if rest.terms else whole - 1


def _smoothed(context: Context, p: Poly, unit: int) -> Poly:
    """With `n` units for `n / 4 * 4` of them. What is rounded up stays so."""
    for atom in sorted((atom for atom in p.atoms() if atom.kind == "div"), reverse=True):
        (numerator, m), (a, b) = atom.args, p.split(atom)
        is_up = numerator.constant > 0 or len((numerator - m + 1).terms) < len(numerator.terms)
        times, rest = a.divide(m * unit)
        if not (is_up or rest.terms) and context.is_positive(m) and context.range(times)[0] >= 0:
            p = times * numerator * unit + b
    return p
