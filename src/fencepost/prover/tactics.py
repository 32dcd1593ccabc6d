"""The order of attack: intervals, elimination, solved equations, case splits, and Z3 last."""

from enum import IntEnum
from functools import cache

from fencepost.prover.climb import Climber
from fencepost.prover.context import Context
from fencepost.prover.eliminate import Budget, nonnegative
from fencepost.prover.focus import focused
from fencepost.prover.samples import plain_points, points, refuted
from fencepost.prover.solved import Solved, extend, solved, with_plain_divisors
from fencepost.prover.steps import stepped
from fencepost.terms import (
    FALSE,
    TRUE,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    atoms_in,
    between,
    const,
    eq,
    ge,
    le,
    mod,
    variables_in,
)

_STEPS_PER_CASE = 150
_OVERDRAFT = 40  # steps, in which the cases of a goal are still tried by intervals
_STEEP = 5  # factors in a term, from which Z3 seldom finds a proof
_WIDEST_SPLIT = 64  # values of one variable


class Effort(IntEnum):
    GLANCE = 25
    HASTY = 60
    NORMAL = 400
    FULL = 6000


def prove(context: Context, goal: Cond, effort: Effort) -> bool:
    if effort > Effort.HASTY and context.ancestors[0].hasty:
        effort = Effort.NORMAL if effort == Effort.FULL else Effort.HASTY
    return _proved(context, goal, effort)


def _proved(context: Context, goal: Cond, effort: Effort) -> bool:
    if (truth := context.truth(goal)) is not None and (truth or effort < Effort.FULL):
        return truth
    if goal.kind == "and":
        return all(_proved(context, part, effort) for part in goal.parts)
    key = (goal, effort)
    if key not in context.memo:
        context.memo[key] = _attack(context, goal, effort)
    return bool(context.memo[key])


def _attack(context: Context, goal: Cond, effort: Effort) -> bool:
    if effort <= Effort.HASTY:
        return _holds(context, goal, Budget(effort))
    if effort == Effort.NORMAL:
        if prove(context, goal, Effort.GLANCE):
            return True
        if (simpler := _without_whole_steps(goal)) is not goal:
            return prove(context, simpler, effort)
        if refuted(context, goal):
            return False
        if (part := focused(context, goal)) is None:
            return True
        if points(context):
            part.memo.setdefault("points", [*points(context)])
        if (key := (goal, "in focus")) not in part.memo:
            part.memo[key] = all(point.holds(goal) for point in points(part)) and (
                _holds(part, goal, Budget(effort)) or _by_cases(solved(part), goal, Budget(effort), 3)
            )
        return bool(part.memo[key])
    if prove(context, goal, Effort.NORMAL):
        return True
    if refuted(context, goal) or (degree(goal) > 1 and Climber(context, goal).counterexample()):
        return False
    if any(prove(context, coarse, Effort.NORMAL) for coarse in _in_elements(context, goal)):
        return True
    near = _near(context, goal)
    if near is None or (near is not context and prove(near, goal, Effort.NORMAL)):
        return True
    from fencepost.prover import smt

    known = solved(context)
    if known.context is None:
        return True
    if (plain := with_plain_divisors(known, goal)) and _eliminated(plain, goal):
        return True
    query = _slice(known.context.conds, ~known.rewriter.cond(goal))
    if (is_steep := degree(goal) >= _STEEP) and _eliminated(known, goal):
        return True
    answer = smt.satisfy(query, smt.SHORT)
    if answer.status != "unknown":
        return answer.status == "unsat"
    return (near is not context and smt.satisfy([*near.conds, ~goal], smt.SHORT).status == "unsat") or (
        not is_steep and (_eliminated(known, goal) or smt.satisfy(query, smt.LONG).status == "unsat")
    )


def _without_whole_steps(goal: Cond) -> Cond:
    """The remainder of a pointer is the same on all ways that move it by whole elements."""
    rest = goal.poly.top if not goal.parts and goal.poly.value is None else None
    if rest is None or rest.kind != "mod" or not (unit := rest.args[1].value):
        return goal
    base, least, _, step = stepped(rest.args[0])
    return Rewriter({rest: mod(base + least, unit)}).cond(goal) if step and step % unit == 0 else goal


def _in_elements(context: Context, goal: Cond) -> list[Cond]:
    """The same goal without the place inside the least and the largest unit, such as an element and a tile."""
    p, found = goal.poly, []
    for size in sorted({abs(c) for monomial, c in p.terms if monomial} - {1}) if goal.kind == "ge" else ():
        inner = Poly(tuple(term for term in p.terms if term[1] % size))
        lo, hi = context.range(inner)
        if inner.value is None and lo // size == hi // size:
            found.append(ge(p - inner + lo))
    return found[:1] + found[1:][-1:]


def _eliminated(known: Solved, goal: Cond) -> bool:
    return (
        known.context is None
        or _holds(known.context, known.rewriter.cond(goal), Budget(Effort.FULL // 2))
        or _by_cases(known, goal, Budget(Effort.FULL), 8)
    )


@cache
def degree(cond: Cond) -> int:
    return max(map(degree, cond.parts)) if cond.parts else cond.poly.degree if cond.poly.terms else 0


def _near(context: Context, goal: Cond) -> Context | None:
    """Only the facts that bound the goal's own variables. A long host program leaves many others, which mislead."""
    facts = [part for cond in context.conds for part in cond.conjuncts]
    moving = {v for v in goal.variables if v.role != "input"}
    own = [f for f in facts if not f.parts and max(f.variables, default=None) in moving]
    named = goal.variables.union(*(f.variables for f in own))
    kept = [f for f in facts if f in own or (f.variables <= named and not f.parts and len(f.poly.terms) <= 3)]
    if len(kept) + 4 > len(facts):
        return context
    near: Context | None = context.ancestors[0]
    for fact in kept:
        near = near and near.assume(fact)
    return near


def decided(context: Context, cond: Cond, effort: Effort = Effort.GLANCE) -> bool | None:
    return True if prove(context, cond, effort) else False if prove(context, ~cond, effort) else None


def simplify(context: Context, p: Poly) -> Poly:
    """An equal polynomial, without the choices that the context plainly settles."""
    lo, hi = context.range(p)
    if lo == hi:
        return const(lo)
    if all(atom.kind == "var" for atom in p.atoms()):
        return p
    if "simplifier" not in context.memo:
        context.memo["simplifier"] = Rewriter({}, context.truth)
    return context.memo["simplifier"].poly(p)  # type: ignore[no-any-return]


def _holds(context: Context, goal: Cond, budget: Budget) -> bool:
    if context.truth(goal):
        return True
    p = goal.poly
    if goal.kind == "ge":
        return nonnegative(context, p, budget)
    if goal.kind == "eq":
        return nonnegative(context, p, budget) and nonnegative(context, -p, budget)
    if goal.kind == "ne":
        return nonnegative(context, p - 1, budget) or nonnegative(context, -p - 1, budget)
    if goal.kind == "and":
        return all(_holds(context, part, budget) for part in goal.parts)
    for part in goal.parts[:8]:
        budget.steps -= 4 + goal.size // 4
        if budget.steps < -_OVERDRAFT:
            break
        others = context.assume(all_of([~other for other in goal.parts if other is not part]))
        if others is None or _holds(others, part, budget):
            return True
    return False


def _by_cases(known: Solved, goal: Cond, budget: Budget, depth: int) -> bool:
    context = known.context
    if context is None:
        return True
    goal = Rewriter({}, context.truth).cond(known.rewriter.cond(goal))
    if not all(point.holds(goal) for point in plain_points(context)):
        return False
    share = Budget(min(budget.steps, _STEPS_PER_CASE))
    before = share.steps
    proved = _holds(context, goal, share)
    budget.steps -= before - share.steps + 4 + sum(len(filed) for filed in context.facts.values()) // 2
    if proved or context.assume(~goal) is None:
        return True
    cases = _cases(context, goal) if depth and budget.steps > 0 else []
    return bool(cases) and all(_by_cases(extend(known, (case,)), goal, budget, depth - 1) for case in cases)


def _cases(context: Context, goal: Cond) -> list[Cond]:
    """Conditions of which one must hold, chosen nearest to the goal first."""
    near = atoms_in(goal)
    for _ in range(2):
        for atom in reversed(near):
            if atom.kind == "ite" and context.truth(atom.args[0]) is None:
                return [atom.args[0], ~atom.args[0]]
        variables = {atom for atom in near if atom.kind == "var"}
        clauses = [c for c in context.clauses if not variables.isdisjoint(c.variables)]
        if clauses:
            clause = max(clauses, key=lambda c: (c.kind == "or", c.rank))
            return list(clause.parts) or [ge(clause.poly, 1), le(clause.poly, -1)]
        linked = [cond for cond in context.conds if not variables.isdisjoint(cond.variables)]
        near = atoms_in(goal, *linked)
    for atom in (atom for atom in atoms_in(goal) if atom.kind == "length"):  # of a size that is a power of 2
        (lo, hi), number = context.atom_range(atom), atom.args[0]
        if lo < hi:
            return [between(number, 1 << n - 1, (1 << n) - 1) if n else le(number, 0) for n in range(lo, hi + 1)]
    widths = {a: context.atom_range(a) for a in _awkward_variables(near, goal)}
    atom = min(widths, key=lambda a: widths[a][1] - widths[a][0], default=None)  # type: ignore[assignment]
    if atom is None or not 0 < widths[atom][1] - widths[atom][0] < _WIDEST_SPLIT:
        return []
    return [eq(atom.poly, n) for n in range(widths[atom][0], widths[atom][1] + 1)]


def _awkward_variables(atoms: list[Atom], goal: Cond) -> list[Atom]:
    """Those in exponents, divisors and masks, which turn simple once they are constant."""
    polys = [atom.args[-1] for atom in atoms if atom.kind in ("power", "div", "mod", "and", "or", "xor")]
    return variables_in(*polys) or [a for m, _ in goal.poly.terms if len(m) > 1 for a in m if a.role == "input"]


def _slice(conds: tuple[Cond, ...], target: Cond) -> list[Cond]:
    """The target, and the conditions that share variables with it, directly or not."""
    if target is TRUE or target is FALSE:
        return [*conds, target]
    rest = {part: part.variables for cond in conds for part in cond.conjuncts}
    kept, variables = [target], set(variables_in(target))
    while linked := [part for part, own in rest.items() if not own.isdisjoint(variables)]:
        for part in linked:
            variables |= rest.pop(part)
        kept += linked
    return kept
