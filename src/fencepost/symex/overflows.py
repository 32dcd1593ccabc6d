"""Checks that an integer has not wrapped, where it is used: on this path, in an earlier round, or before it was stored.

As with any goal, a path goes on as if this one held. So only the first use of a value answers for its past.
"""

from __future__ import annotations

from typing import NamedTuple

from fencepost.prover import Context, Effort, prove, simplify
from fencepost.symex.obligations import Obligation, Situation, Stack
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Carried, Hazard, Hazards, Int, Object, Ptr, Value
from fencepost.terms import FALSE, TRUE, Atom, Cond, Poly, Rewriter, all_of

KIND, REASON = "integer-overflow", "an integer that reaches {} may have overflowed"


class Use(NamedTuple):
    what: str
    stack: Stack
    situation: Situation


def require_exact(
    run: Run,
    state: State,
    hazards: Hazards,
    use: str,
    when: Cond = TRUE,
    leaving: Cond = FALSE,
    variables: frozenset[Atom] = frozenset(),
) -> None:
    """The integer is about to serve as `use`. Its `variables` tell one element of a buffer from another."""
    if run.guessing or not hazards:
        return
    goal = all_of(h.holds | (leaving & h.on_exit) if h.on_exit else h.holds for h in hazards)
    is_plain = prove(state.context, ~when | goal, Effort.GLANCE)
    wrapless = ~when | (goal if is_plain else _without_wraps(state.context, goal))
    run.require(state, wrapless, KIND, REASON.format(use), hazards)
    # Proved or not, and even in a pass that checks nothing, the path goes on as if it held. A grant is no ground for
    # that, since the run that gave it may have let the value wrap.
    if not is_plain and ((run.stack, KIND) not in run.granted or prove(state.context, wrapless, Effort.NORMAL)):
        _assume(state, wrapless, ~when | goal)
    if not run.checking:
        return
    seen: set[Carried] = set()
    for carried in (hazard.earlier for hazard in hazards if hazard.earlier):
        run.lineages[run.stack].add(carried.lineage)
        element = frozenset(v for v in variables if v.role in ("data", "vague")) if carried.is_bulk else None
        if (carried, element) not in state.vouched:
            _use(run, carried, Use(use, run.stack, run.situation(state)), seen)
            if when is TRUE and (element or not carried.is_bulk):
                state.vouched |= {(carried, element)}


def _without_wraps(context: Context, goal: Cond) -> Cond:
    """The same condition. A later operation need only fit where the earlier ones have, and so have not wrapped."""
    parts = set(goal.conjuncts)
    return Rewriter({}, lambda cond: parts.issuperset(cond.conjuncts) or context.truth(cond)).cond(goal)


def _assume(state: State, *conds: Cond) -> None:
    for cond in conds:
        news = all_of(part for part in cond.conjuncts if not state.context.truth(part))
        state.context = state.context.assume(news) or state.context


def take_as_exact(state: State, hazards: Hazards) -> None:
    """The caller answers for it."""
    goal = all_of(hazard.holds for hazard in hazards)
    _assume(state, _without_wraps(state.context, goal), goal)


def are_ruled_out(context: Context, hazards: Hazards) -> bool:
    """Once the loops around them have been summarised. More may yet join the bulk data of a buffer."""
    cases, seen = [(context, hazards)], set[Carried]()
    for where, own in cases:
        for carried in dict.fromkeys(h.earlier for h in own if h.earlier and h.earlier not in seen):
            if carried.is_bulk or not carried.complete:
                return False
            seen.add(carried)
            cases += [(situation.context, earlier) for situation, earlier in carried.cases]
        if not prove(where, _without_wraps(where, all_of(hazard.holds for hazard in own)), Effort.NORMAL):
            return False
    return True


def number_of(state: State, value: Int) -> Poly:
    """Without the wraps that an earlier use has ruled out."""
    return simplify(state.context, value.poly) if value.hazards else value.poly


def unwrapped(state: State, value: Value) -> Value:
    """The same, for a value of any kind."""
    if isinstance(value, Int) and value.hazards:
        return value._replace(poly=number_of(state, value))
    if isinstance(value, Ptr) and value.hazards:
        return value._replace(
            targets=tuple(t._replace(offset=simplify(state.context, t.offset)) for t in value.targets)
        )
    return value


def carry(run: Run, carried: Carried, state: State, hazards: Hazards) -> bool:
    """Adds a way in which the value comes about. Gives whether that leaves anything to check."""
    carried.lineage.sources.update(hazard.earlier.lineage for hazard in hazards if hazard.earlier)
    if left := tuple(hazard for hazard in hazards if (hazard.earlier, None) not in state.vouched):
        carried.cases.append((run.situation(state), left))
        carried.links.update(hazard for hazard in left if hazard.earlier)
    return bool(left)


def keep_with(run: Run, obj: Object, state: State, hazards: Hazards) -> None:
    """A value with these hazards joins the object's bulk data. Reads that came first may see it too."""
    hazards = tuple(h for h in hazards if h.earlier is not obj.stored and not _is_linked(obj.stored, h))
    if run.checking and carry(run, obj.stored, state, hazards):
        for use in list(obj.stored.uses.values()):
            _check(run, obj.stored, obj.stored.cases[-1], use, set())


def _is_linked(stored: Carried, hazard: Hazard) -> bool:
    """Whether it only says that another buffer has been copied here, which holds in every situation, and is known."""
    return bool(hazard.earlier and hazard.earlier.is_bulk) and hazard.holds is TRUE and hazard in stored.links


def complete(run: Run, group: list[Carried]) -> None:
    """The loop's back edges are known: checks the uses that were waiting for them."""
    waiting = [(carried, use) for carried in group for use in carried.uses.values()]
    for carried in group:
        carried.complete = True
    for carried, use in waiting:
        _use(run, carried, use, set())


def _use(run: Run, carried: Carried, use: Use, seen: set[Carried]) -> None:
    carried.uses.setdefault(use[:2], use)
    if carried.complete and carried not in seen:
        seen.add(carried)
        for case in carried.cases:
            _check(run, carried, case, use, seen)


def _check(run: Run, carried: Carried, case: tuple[Situation, Hazards], use: Use, seen: set[Carried]) -> None:
    situation, hazards = case
    goal, sequel = all_of(hazard.holds for hazard in hazards), use.situation
    obligation = Obligation(KIND, use.stack, REASON.format(use.what), goal, situation, hazards=hazards, sequel=sequel)
    if not run.settle(obligation):
        carried.lineage.doubted_at.add(use.stack)
    for hazard in hazards:
        if hazard.earlier:
            _use(run, hazard.earlier, use, seen)
