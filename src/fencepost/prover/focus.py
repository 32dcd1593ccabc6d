"""The part of a context that bears on a goal. A long host program leaves many facts about loops that have ended.

Dropping a fact only loses proofs.
"""

from __future__ import annotations

from functools import lru_cache

from fencepost.prover.context import Context
from fencepost.terms import TRUE, Atom, Cond, all_of, any_of, between, ge

_WORTHWHILE = 6  # facts to drop
_LASTING = ("input", "block", "thread")


def focused(context: Context, goal: Cond) -> Context | None:
    """Keeps the inputs and the thread, and the other variables that facts link to the goal's. None: they contradict."""
    groups = _groups(context)
    wanted = frozenset(groups[v] for v in goal.variables if v in groups)
    if (key := ("focus", wanted)) not in context.memo:
        context.memo[key] = _without(context, frozenset(v for v, group in groups.items() if group not in wanted))
    return context.memo[key]  # type: ignore[no-any-return]


def _groups(context: Context) -> dict[Atom, frozenset[Atom]]:
    if "groups" not in context.memo:
        start = len(context.ancestors) - 1
        while start and "groups" not in context.ancestors[start].memo:
            start -= 1
        base = context.ancestors[start]
        groups = dict(base.memo.get("groups", ()))
        for part in (part for cond in context.conds[len(base.conds) :] for part in cond.conjuncts):
            own = [v for v in part.variables if v.role not in _LASTING]
            group = frozenset(own).union(*[groups.get(v, ()) for v in own])
            groups.update(dict.fromkeys(group, group))
        context.memo["groups"] = groups
    return context.memo["groups"]  # type: ignore[no-any-return]


def _without(context: Context, idle: frozenset[Atom]) -> Context | None:
    parts = [part for cond in context.conds for part in cond.conjuncts]
    if sum(not idle.isdisjoint(part.variables) for part in parts) < _WORTHWHILE:
        return context
    # What the idle variables have taught about the inputs is kept.
    touched = frozenset().union(*[part.variables for part in parts if not idle.isdisjoint(part.variables)]) - idle
    taught = [between(v.poly, *context.atom_range(v)) for v in sorted(touched)]
    taught += [
        ge(fact)
        for atom, filed in context.facts.items()
        if atom.variables <= touched
        for fact in filed
        if idle.isdisjoint(fact.variables())
    ]
    near: Context | None = context.ancestors[0]
    for cond in (*(_weakened(part, idle) for part in parts), *taught):
        near = near and (near if near.truth(cond) else near.assume(cond))
    return near


@lru_cache(1 << 14)  # merged paths share their parts, many times over
def _weakened(cond: Cond, idle: frozenset[Atom]) -> Cond:
    if idle.isdisjoint(cond.variables):
        return cond
    if not cond.parts or cond.variables <= idle:
        return TRUE
    return (all_of if cond.kind == "and" else any_of)([_weakened(part, idle) for part in cond.parts])
