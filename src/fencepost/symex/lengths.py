"""The length that a pointer parameter needs, as a formula in the inputs. It errs toward too long."""

from __future__ import annotations

from fencepost.ir.labels import size_label
from fencepost.ir.nodes import Declared
from fencepost.prover import Context, Effort, bounds_without, prove
from fencepost.prover.solved import with_choices_made
from fencepost.prover.tightest import is_looser, tightest
from fencepost.symex.formulas import NoFormula, formula
from fencepost.symex.obligations import Need, Obligation
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Object
from fencepost.terms import ZERO, Cond, Poly, atoms_in, div, le

_LARGEST_FIXED = 1 << 26  # bytes
_MOST_TERMS = 4


def demand(run: Run, state: State, obj: Object, end: Poly, when: Cond) -> bool:
    """The object has at least its `size`. False if the need rests on that size itself, so that no other would do."""
    if (context := state.context.assume(when)) is None or (run.launch and not run.launch.stable):
        return True
    if obj.size != ZERO and prove(context, le(end, obj.size), Effort.NORMAL):
        return True
    need = Need(obj.name, _bound(run, context, end))
    if not obj.size.variables().isdisjoint((need.end or end).variables()):
        return False
    if not any(o.need == need and o.stack == run.stack for o in run.open):
        run.open.append(Obligation("length", run.stack, "", None, run.situation(state), need))
    return True


def is_natural(bound: Poly) -> bool:
    """A huge coefficient only reflects the range of a type."""
    return all(abs(c) <= _LARGEST_FIXED for _, c in bound.terms)


def natural_bounds(run: Run, context: Context, end: Poly) -> list[Poly]:
    """Upper bounds in the inputs, as a person might state them. The last is a constant."""
    context, above = with_choices_made(context), run.tensors.newest_input
    *bounds, fixed = bounds_without(context, end, above, upper=True, is_useful=is_natural)
    if (tight := tightest(context, end, above)) is not None and is_natural(tight):
        bounds = [bound for bound in bounds if not is_looser(context, bound, tight, above)]
        bounds = bounds or [tight] * (tight.value is None)
        fixed = fixed if tight.value is None else min(fixed, tight, key=lambda bound: bound.constant)
    return [*bounds, fixed]


def _bound(run: Run, context: Context, end: Poly) -> Poly | None:
    *bounds, fixed = natural_bounds(run, context, end)
    bounds = [b for b in bounds if is_natural(b) and all(v.role == "input" for v in b.variables())]
    bounds.sort(key=lambda b: len(atoms_in(b)))
    bounds += [fixed] * is_natural(fixed)
    least = (b for b in bounds if all(prove(context, le(b, other), Effort.NORMAL) for other in bounds))
    return next(least, bounds[0] if bounds else None)


def advice(run: Run, name: str, declared: Declared) -> str:
    needs = {o.need.end: o.situation.context for o in run.open if o.need and o.need.buffer == name}
    ends = [end for end in needs if end is not None]
    for end in list(ends):
        if any(other is not end and prove(needs[end], le(end, other), Effort.NORMAL) for other in ends):
            ends.remove(end)
    length = size_label(name) if declared.passing == "vector" else f"len({name})"
    counts = [div(end + declared.pointee - 1, declared.pointee) for end in ends]
    try:
        if None in needs or len(counts) > _MOST_TERMS:
            raise NoFormula
        shown, stated = (_largest([formula(n, ceilings=ceilings) for n in counts]) for ceilings in (True, False))
    except NoFormula:
        return f"the length of `{name}` is not known; state it with --assume '{length} >= ...'"
    ending = "s" * (shown != "1")
    is_word = declared.element.isalpha() and not declared.element.endswith("s")
    unit = declared.element + ending if is_word else f"value{ending} of {declared.element}"
    return f"`{name}` needs {shown} {unit}; --assume '{length} >= {stated}' completes the check"


def _largest(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"max({terms[0]}, {_largest(terms[1:])})"
