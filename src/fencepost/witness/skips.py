"""Works out which rounds of long loops a replay may pass over."""

from __future__ import annotations

import time

from fencepost.prover import smt
from fencepost.replay.plan import Skip
from fencepost.symex.obligations import Summary
from fencepost.terms import Atom, Cond, Rewriter, Valuation, any_of, const, lt, ne, variables_in

_FIXED = ("input", "block", "thread")  # what a replay controls; all else may take any value


def skips(trail: tuple[Summary, ...], model: Valuation, least: int, deadline: float) -> list[Skip]:
    """A replay is in the model's round of an outer loop only if that is the first, or is skipped to."""
    found, placed = [], {s.round.top for s in trail if model.poly(s.round) == 0}
    for summary in trail:
        is_long = summary.complete and model.poly(summary.round) >= least and model.satisfies(summary.entered)
        if is_long and (skip := _skip(summary, model, placed.intersection(summary.around), deadline)):
            found.append(skip)
            placed.add(summary.round.top)
    return found


def _skip(summary: Summary, model: Valuation, placed: set[Atom], deadline: float) -> Skip | None:
    """The model's count of an earlier loop's rounds need not be the real one, so a proof must hold for any."""
    rounds, leaves, known = model.poly(summary.round), any_of(summary.leaves), summary.context.conds
    terms = [p for pair in summary.steps.values() for p in pair]
    outer = [v for v in variables_in(leaves, *known, *terms) if v < summary.born and (v.role in _FIXED or v in placed)]
    fixed = Rewriter({v: const(model.atom(v)) for v in outer})

    def never(*conds: Cond) -> bool:
        if time.monotonic() > deadline:
            return False
        return smt.satisfy([fixed.cond(cond) for cond in (*conds, *known)], smt.LONG).status == "unsat"

    if not never(leaves, lt(summary.round, rounds)):
        return None
    steps = {
        register: (model.poly(start), model.poly(step))
        for register, (start, step) in summary.steps.items()
        if rounds % summary.periods.get(register, 1) == 0
        and all((rest := fixed.poly(p)).value is not None or never(ne(rest, model.poly(p))) for p in (start, step))
    }
    return Skip(summary.stack, summary.header, rounds, steps)
