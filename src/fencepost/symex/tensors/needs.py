"""How much of a tensor an access needs, as a formula that a caller could check."""

from __future__ import annotations

from fencepost.prover import Context, Effort, prove
from fencepost.prover.samples import mended
from fencepost.symex.lengths import is_natural, natural_bounds
from fencepost.symex.run import Run
from fencepost.symex.tensors.settling import settled
from fencepost.terms import Poly, atoms_in, eq, gt, le, lt, variables_in

_LARGEST_FIXED_NEED = 1 << 24  # bytes
_MOST_TERMS = 4
_SAMPLES = (4, 8, 32)


def need_of(run: Run, context: Context, end: Poly) -> tuple[Poly | None, bool]:
    """A bound on `end` in the inputs, and whether it comes of rounding a size up or down to whole blocks."""
    *bounds, largest = natural_bounds(run, context, end)
    bounds = [settled(context, bound) for bound in bounds]
    bounds = [bound for bound in bounds if is_natural(bound)]
    grid = run.launch.grid if run.launch else ()
    rounding = {atom for size in grid for atom in size.atoms() if atom.kind == "div"}
    if plain := [b for b in bounds if rounding.isdisjoint(atoms_in(b))]:
        plain.sort(key=lambda b: (len(atoms_in(b)) > len(b.variables()), b.degree, len(b.terms)))
        tighter = (b for b in plain if b.content < plain[0].content and prove(context, le(b, plain[0]), Effort.NORMAL))
        return next(tighter, plain[0]), False  # the first may have a size's limit in place of the size
    for bound in bounds:
        for atom in rounding.intersection(bound.atoms()):
            factor, rest = bound.split(atom)
            times, left = factor.divide(atom.args[1])
            if not left.terms and context.range(factor)[0] >= 0:
                bound = times * atom.args[0] + rest
        if rounding.isdisjoint(atoms_in(bound)):
            return bound, True
    return largest if not bounds and largest.constant <= _LARGEST_FIXED_NEED else None, bool(bounds)


def whole_records(context: Context, need: Poly) -> Poly:
    """The last record is to be whole: `3*m - 1` is `3*m`, and `3*n*b - 2*n` is `3*n*b`. But `n*b - n` stays."""
    need -= need.constant if -need.content < need.constant < 0 else 0
    for count in (atom for atom in need.atoms() if atom.kind == "var"):
        record, rest = need.split(count)
        is_part = rest.value is None and rest.variables() <= record.variables()
        if is_part and prove(context, le(rest, 0) & gt(record + rest, 0), Effort.NORMAL):
            return need - rest
    return need


def leading(p: Poly) -> Poly:
    return Poly(tuple(term for term in p.terms if len(term[0]) == p.degree))


def has_rows_to_spare(need: Poly, rounded: bool) -> bool:
    """As `h*w + w` has, which is more often a guard that is off by one, or missing, than a layout."""
    whole = leading(need)
    is_plain = all(atom.kind == "var" for atom in whole.atoms())
    extra = [monomial for monomial, c in (need - whole).terms if c > 0 and (monomial or rounded)]
    return any(rounded or (is_plain and whole.variables().issuperset(monomial)) for monomial in extra)


def is_fit_to_state(context: Context, end: Poly, need: Poly) -> bool:
    """Whether it is short, and not seen to ask for more than any thread uses, which would refuse good inputs."""
    if len((need - need.constant).terms) > _MOST_TERMS:
        return False
    if len(need.terms) == 1 and need.content <= end.content:
        return True
    for size in variables_in(need):
        context = next(filter(None, (context.assume(eq(size.poly, n)) for n in _SAMPLES)), context)
    return mended(context, []) is None or not prove(context, lt(8 * end, 7 * need), Effort.FULL)


def as_meant(run: Run, need: Poly) -> Poly:
    """A path goes on as if an unguarded access had fitted its tensor. That tensor stands for the guard's limit."""
    for count, limit in run.tensors.meant.items():
        times, rest = need.divide(count)
        need = times * limit + rest
    return need
