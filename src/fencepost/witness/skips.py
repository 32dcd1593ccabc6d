"""Works out which rounds of long loops a replay may pass over."""

from __future__ import annotations

from fencepost.prover import smt
from fencepost.replay.plan import Skip
from fencepost.symex.obligations import Summary
from fencepost.terms import Rewriter, Valuation, any_of, const, lt, variables_in

_FIXED = ("input", "block", "thread", "round")  # what a replay controls; all else may take any value


def skips(trail: tuple[Summary, ...], model: Valuation, least: int) -> list[Skip]:
    found = [_skip(s, model) for s in trail if model.poly(s.round) >= least and model.satisfies(s.entered)]
    return [skip for skip in found if skip]


def _skip(summary: Summary, model: Valuation) -> Skip | None:
    rounds, leaves = model.poly(summary.round), any_of(summary.leaves)
    if not summary.complete:
        return None
    outer = [v for v in variables_in(leaves) if v < summary.born and v.role in _FIXED]
    early = Rewriter({v: const(model.atom(v)) for v in outer}).cond(leaves)
    if smt.satisfy([early, lt(summary.round, rounds)], smt.LONG).status != "unsat":
        return None
    steps = {
        register: (model.poly(start), model.poly(step))
        for register, (start, step) in summary.steps.items()
        if all(v.role in _FIXED for v in variables_in(start, step))
    }
    return Skip(summary.stack, summary.header, rounds, steps)
