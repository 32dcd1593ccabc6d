"""An MPI job on a concrete run. Rank 0 is replayed before any other, which gets its broadcasts and ends if it does."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from fencepost.ir.labels import RANK, RANK_COUNT
from fencepost.ir.nodes import Space
from fencepost.replay.memory import Region
from fencepost.replay.plan import Outcome, Plan
from fencepost.replay.values import Pointer, Stuck, Value

if TYPE_CHECKING:
    from fencepost.replay.machine import ConcreteMachine

_MOST_STEPS = 600_000  # of rank 0's run


def plan_of_first(plan: Plan) -> Plan | None:
    """For rank 0, if the plan is for another. It looks for no fault, and runs no kernel."""
    if not plan.inputs.get(RANK):
        return None
    inputs, steps = plan.inputs | {RANK: 0}, min(plan.steps, _MOST_STEPS)
    return replace(
        plan,
        inputs=inputs,
        steps=steps,
        target=(),
        suspect=None,
        whole_grids=False,
        hurried=True,
        skips=[],
        surveys=False,
    )


class ConcreteRanks:
    def __init__(self, machine: ConcreteMachine) -> None:
        self.machine, self.world = machine, machine.world
        self._first: Outcome | None = None

    def follow(self, first: Outcome) -> None:
        """What rank 0 has read from outside is part of the witness."""
        self._first, own = first, self.world.outcome
        own.steps += first.steps
        own.wants_file, own.reads_files = first.wants_file, first.reads_files
        own.parsed |= first.parsed
        own.files |= first.files
        if first.is_rejected:
            raise Stuck("rank 0 ends the job on these inputs")

    def count(self) -> int:
        count = int(self.world.plan.inputs.get(RANK_COUNT, 1))
        if not 0 <= self.world.plan.inputs.get(RANK, 0) < count:
            raise Stuck("the rank is not one of the job's")
        return count

    def own(self) -> int:
        self.count()
        return int(self.world.plan.inputs.get(RANK, 0))

    def decided(self, end: Value, example: Value) -> int | None:
        chosen = self.machine.size(example, signed=True)
        return chosen if chosen >= 0 else 0 if self.machine.known(end) == 1 else None

    def offer(self, meeting: Value, data: Value, length: int) -> None:
        if self._first is None and (number := self.machine.known(meeting)) is not None:
            kept = self.world.outcome.offers[number] = Region("", Space.STATIC, length, 1, None)
            self.machine.copy(Pointer(kept, 0), data, length, ("any", "any"))

    def accept(self, meeting: Value, waits: Value, data: Value, length: int) -> None:
        first, number = self._first, self.machine.known(meeting)
        if first is None or number is None or not self.machine.known(waits):
            return
        if (kept := first.offers.get(number)) is None:
            if not (first.stuck or first.skipped_blocks):
                raise Stuck("rank 0 has ended on these inputs, and this one waits for it")
        elif kept.size == length:
            self.machine.copy(data, Pointer(kept, 0), length, ("any", "any"))
