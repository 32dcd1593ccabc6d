"""The faults that replays have met on their way, each with the least input that has shown it."""

from __future__ import annotations

from typing import NamedTuple

from fencepost.replay.plan import Fault, Outcome, Plan
from fencepost.symex.obligations import Stack
from fencepost.witness.command import Inputs


class Confirmed(NamedTuple):
    fault: Fault
    inputs: Inputs
    smallest: bool
    outcome: Outcome
    missing: tuple[str, ...] = ()  # checks on tensor arguments that the inputs would fail


class Sightings(dict[Stack, Confirmed]):
    def __init__(self) -> None:
        self._ranks: dict[Stack, tuple[bool, int, int]] = {}

    def note(self, plan: Plan, outcome: Outcome) -> None:
        """Up to the first fault that made the run go on with an invented value, from which the others may follow.

        An overrun after a size has overflowed is put down to that, until some input shows it alone.
        """
        shrunk, length = None, len(plan.inputs) + sum(map(len, outcome.files.values()))
        for stack, fault in () if plan.growth else outcome.faults.items():
            if stack not in self or (bool(shrunk), fault.memory, length) < self._ranks[stack]:
                self._ranks[stack] = bool(shrunk), fault.memory, length
                blamed = fault._replace(cause=fault.cause or shrunk) if fault.kind == "out-of-bounds" else fault
                self[stack] = Confirmed(blamed, plan.inputs, False, outcome)
            if fault.kind == "integer-overflow" and stack[-1].op in ("call", "alloca"):
                shrunk = shrunk or fault.cause
            is_exact = fault.kind in ("integer-overflow", "invalid-launch", "misaligned") or stack[-1].op == "store"
            if not (is_exact or (plan.surveys and stack[-1].op == "load")):
                break

    def firsts(self) -> list[Confirmed]:
        """Those that no other fault came before."""
        return [seen for stack, seen in self.items() if seen.outcome.first and seen.outcome.first.stack == stack]
