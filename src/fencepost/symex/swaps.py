"""Pointers that a loop of the host swaps, in no fixed order, are guessed to stay in different blocks."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations

from fencepost.ir.nodes import Space
from fencepost.prover import Effort, prove
from fencepost.symex.carried import Key, Slot
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Ptr, Value
from fencepost.terms import Cond, all_of

_MOST_POINTERS = 16


class Swaps:
    def __init__(self, run: Run, entry: State) -> None:
        self._run, self._entry = run, entry
        self._assumed: list[tuple[Slot, Slot]] = []
        self._broken: set[tuple[Slot, Slot]] = set()

    def assume(self, head: State, slots: list[Slot], values: Mapping[Key, Value]) -> None:
        moving = [] if self._run.launch else [slot for slot in slots if len(slot.objects) > 1]
        self._assumed = [
            (a, b)
            for a, b in combinations(moving[:_MOST_POINTERS], 2)
            if set(a.objects) == set(b.objects) and not (a.rotates and b.rotates) and (a, b) not in self._broken
            if prove(self._entry.context, _apart(a.start, b.start), Effort.NORMAL)
        ]
        head.assume(all_of(_apart(values[a.key], values[b.key]) for a, b in self._assumed))

    def hold(self, backs: list[State]) -> bool:
        """Whether a round keeps all that was assumed."""
        broken = {
            (a, b)
            for a, b in self._assumed
            for back in backs
            if not (a.numeric and b.numeric)
            or not prove(back.context, _apart(a.get(self._run, back), b.get(self._run, back)), Effort.NORMAL)
        }
        self._broken |= broken
        return not broken


def _apart(a: Value, b: Value) -> Cond:
    """Null pointers, and those of unknown origin, may be equal."""
    assert isinstance(a, Ptr) and isinstance(b, Ptr)
    alike = ((x, y) for x in a.targets for y in b.targets if x.object is y.object and x.object.space != Space.CODE)
    return all_of(~x.when | ~y.when for x, y in alike)
