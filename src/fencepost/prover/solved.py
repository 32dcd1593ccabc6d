"""A context with its equations solved: `n % 8 == 0` turns n into 8*k everywhere, and a settled choice into its arm."""

from __future__ import annotations

from typing import NamedTuple

from fencepost.prover.context import Context
from fencepost.terms import ZERO, Atom, Cond, Poly, Rewriter, atoms_in, between, const, variable
from fencepost.terms.atoms import RANGES

_MOST_ROUNDS = 12


class Solved(NamedTuple):
    context: Context | None  # None: the facts contradict each other
    replacements: dict[Atom, Poly]
    rewriter: Rewriter


def solved(context: Context) -> Solved:
    start = len(context.ancestors)
    while start > 1 and "solved" not in context.ancestors[start - 1].memo:
        start -= 1
    base = context.ancestors[start - 1]
    if "solved" not in base.memo:
        base.memo["solved"] = Solved(base, {}, Rewriter({}))
    if base is not context:
        context.memo["solved"] = extend(base.memo["solved"], context.conds[len(base.conds) :])
    return context.memo["solved"]  # type: ignore[no-any-return]


def extend(known: Solved, conds: tuple[Cond, ...]) -> Solved:
    context, replacements, rewriter = known
    if context is None:
        return known
    root = context.ancestors[0]
    for _ in range(_MOST_ROUNDS):
        for cond in conds:
            if (context := context.assume(rewriter.cond(cond))) is None:
                return Solved(None, replacements, rewriter)
        found = _settled(context) or _equations(context)
        found = {atom: p for atom, p in found.items() if atom not in replacements}
        if not found:
            break
        limits = [between(p, atom.lo, atom.hi) for atom, p in found.items() if atom.kind == "var"]
        replacements = replacements | found
        rewriter = Rewriter(replacements, repeat=True)
        conds, context = (*limits, *context.conds), root
    else:
        for cond in conds:
            if (context := context.assume(rewriter.cond(cond))) is None:
                break
    return Solved(context, replacements, rewriter)


def with_plain_divisors(known: Solved, goal: Cond) -> Solved | None:
    """Makes each divisor such as `w - k + 1` a variable, so that the products in which it stands can be seen."""
    found: dict[Atom, Poly] = {}
    for atom in atoms_in(known.rewriter.cond(goal)):
        divisor = Rewriter(found, repeat=True).poly(atom.args[1]) if atom.kind in ("div", "mod") else ZERO
        if len(divisor.terms) > 1 and divisor.degree == 1 and all(a.role == "input" for a in divisor.atoms()):
            name = variable("a divisor", *divisor.range(), "input", after=divisor.top)
            rising = [a for a in divisor.atoms() if divisor.split(a)[0].value == 1]
            found |= {old: name - divisor.split(old)[1] for old in rising[:1]}
    if not found or known.context is None:
        return None
    replacements = known.replacements | found
    limits = [between(p, old.lo, old.hi) for old, p in found.items()]
    fresh = Solved(known.context.ancestors[0], replacements, Rewriter(replacements, repeat=True))
    return extend(fresh, (*limits, *known.context.conds))


def with_choices_made(context: Context) -> Context:
    """Restates each fact about a settled choice, such as an index that has not wrapped, for its arm. Variables stay."""
    arms = {atom: arm for atom, arm in _settled(context).items() if atom.kind == "ite"}
    rewriter = Rewriter(arms, repeat=True)
    for cond in context.conds if arms else ():
        if (restated := rewriter.cond(cond)) != cond:
            context = context.assume(restated) or context
    return context


def _settled(context: Context) -> dict[Atom, Poly]:
    found = {}
    for atom in atoms_in(*context.conds):
        if atom.kind in ("var", "length"):
            lo, hi = RANGES["length"](context.range(atom.args[0])) if atom.args else context.atom_range(atom)
            if lo == hi:
                found[atom] = const(lo)
        elif atom.kind == "ite" and (truth := context.truth(atom.args[0])) is not None:
            found[atom] = atom.args[1 if truth else 2]
    return found


def _equations(context: Context) -> dict[Atom, Poly]:
    zeros = [part.poly for cond in context.conds for part in cond.conjuncts if part.kind == "eq"]
    zeros += [f for filed in context.facts.values() for f in filed if -f in filed]
    found: dict[Atom, Poly] = {}
    for p in dict.fromkeys(zeros):  # all at once, since each round builds the context anew
        found |= _isolate(Rewriter(found, repeat=True).poly(p))
    if found:
        return found
    for atom in atoms_in(*context.conds):
        lo, hi = context.atom_range(atom)
        if atom.kind == "mod" and lo == hi and context.range(atom.args[1])[0] > 0:
            p, m = atom.args
            lowest, highest = p.range()
            quotient = variable("multiple", min(lowest, 0) - 1, max(highest, 0) + 1, after=atom)
            if found := _isolate(p - lo, m * quotient):
                return found
    return {}


def _isolate(p: Poly, equals: Poly | None = None) -> dict[Atom, Poly]:
    """Solves `p == equals` for the newest variable that it can."""
    equation = p if equals is None else p - equals
    for atom in sorted(p.atoms(), reverse=True):
        a, b = equation.split(atom)
        if atom.kind == "var" and a.value in (1, -1) and atom not in atoms_in(b):
            return {atom: b * -a.value}
    return {}
