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
        # Overruns that came after a size had overflowed, and are put down to that unless some input shows them alone.
        self.sequels: dict[Stack, Confirmed] = {}

    def note(self, plan: Plan, outcome: Outcome) -> None:
        """Up to the first fault that made the run go on with an invented value, from which the others may follow."""
        shrunk = None
        for stack, fault in () if plan.growth else outcome.faults.items():
            seen = Confirmed(fault, plan.inputs, False, outcome)
            if shrunk and fault.kind == "out-of-bounds":
                self.sequels.setdefault(stack, seen._replace(fault=fault._replace(cause=fault.cause or shrunk)))
            elif stack not in self or _size(seen) < _size(self[stack]):
                self[stack] = seen
            if fault.kind == "integer-overflow" and stack[-1].op in ("call", "alloca"):
                shrunk = shrunk or fault.cause
            is_exact = fault.kind in ("integer-overflow", "invalid-launch", "misaligned") or stack[-1].op == "store"
            if not (is_exact or (plan.surveys and stack[-1].op == "load")):
                break

    def firsts(self) -> list[Confirmed]:
        """Those that no other fault came before."""
        return [seen for stack, seen in self.items() if seen.outcome.first and seen.outcome.first.stack == stack]


def _size(seen: Confirmed) -> tuple[int, int]:
    return seen.fault.memory, len(seen.inputs) + sum(map(len, seen.outcome.files.values()))
