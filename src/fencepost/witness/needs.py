"""Learns which long loops a replay cannot pass over, since the way on depends on what they make, such as a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fencepost.ir.flow import Loop
from fencepost.replay.plan import Outcome, Plan

_MOST_NEEDED = 3  # loops that are added for one run


class Needs:
    def __init__(self, replay: Callable[[Plan], Outcome]) -> None:
        self._replay = replay
        self._loops: frozenset[Loop] = frozenset()  # that have helped a run on
        self._steps = 0  # which that run took
        self._endless: set[object] = set()  # loops that were too long, with the inputs and the steps that they had

    def run(self, plan: Plan, most: int) -> Outcome:
        """A run that has lacked the results of a loop is made again with all of that loop, in `most` steps."""
        first = outcome = self._replay(replace(plan, needed=self._loops, steps=plan.steps + self._steps))
        if outcome.is_cut_off and self._loops:  # at these sizes they are too long
            return self._replay(plan)
        needed = self._loops
        for _ in range(_MOST_NEEDED):
            if outcome.fault or not outcome.stuck or not outcome.missed:
                break
            needed |= {[*outcome.missed][-1]}
            if (key := (needed, most, *(plan.inputs.items() if plan.target else ()))) in self._endless:
                break
            outcome = self._replay(replace(plan, needed=needed, steps=max(most, plan.steps)))
            if outcome.is_cut_off:
                self._endless.add(key)
                return first
        if outcome is not first and (outcome.fault if plan.target else outcome.visited > first.visited):
            self._loops, self._steps = needed, outcome.steps
        return outcome
