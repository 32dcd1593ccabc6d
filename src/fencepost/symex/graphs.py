"""The blocks that each CUDA graph uses, which must outlive its launches. A kernel is taken to use all it is given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fencepost.ir.nodes import Space
from fencepost.symex.values import Object
from fencepost.terms import FALSE

if TYPE_CHECKING:
    from fencepost.symex.run import Run
    from fencepost.symex.state import State

_ADDING = "the graph that work is added to"
_UNCHECKED = "a graph that is updated, nested or one of many is launched while its buffers are allocated"


@dataclass
class Graphs:
    """A graph's handle is a number for the call that made it, and stands for the latest that this call made."""

    _numbers: dict[object, int] = field(default_factory=dict)
    _uses: dict[int, dict[Object, None]] = field(default_factory=dict)

    def create(self, run: Run) -> int:
        number = self._numbers.setdefault(run.stack, len(self._numbers) + 1)
        self._uses[number] = {}
        return number

    def add_to(self, state: State, number: int | None) -> None:
        """With 0, work is no longer added. What the graph frees itself is its own affair."""
        notes = state.notes = dict(state.notes)
        if uses := self._uses.get(notes.pop(_ADDING, 0)):
            for obj in [obj for obj in uses if obj not in state.memory or state.memory[obj].dead is not FALSE]:
                del uses[obj]
        if number in self._uses:
            notes[_ADDING] = number
        elif number is None:
            self.forget()

    def is_adding(self, state: State) -> bool:
        return _ADDING in state.notes

    def note(self, state: State, objects: Iterable[Object]) -> None:
        if (uses := self._uses.get(state.notes[_ADDING])) is not None:
            uses |= dict.fromkeys(obj for obj in objects if obj.space != Space.CODE and not obj.space.is_scoped)

    def forget(self) -> None:
        self._uses.clear()

    def launch(self, run: Run, state: State, number: int | None) -> None:
        run.assumed[_UNCHECKED] = None
        for obj in self._uses.get(number or 0, ()):
            if obj in state.memory and (dead := state.memory[obj].dead) is not FALSE:
                run.unsupported(state, f"the graph may be launched after {obj.title}, which it uses, is freed", dead)
