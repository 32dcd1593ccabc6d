"""One path, or several merged: its facts, registers and memory."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from fencepost.prover import Context
from fencepost.symex.values import Object, Value
from fencepost.terms import FALSE, TRUE, ZERO, Cond, Poly, const

if TYPE_CHECKING:
    from fencepost.symex.history import Layer
    from fencepost.symex.obligations import Summary
    from fencepost.symex.totals import Total


class PathEnds(Exception):
    """The path is infeasible, or the program stops on it."""


class Cell(NamedTuple):
    size: int
    value: Value


class Text(NamedTuple):
    """There is a NUL at `end`. If `start` is set, there is none from there up to it."""

    end: Poly
    start: Poly | None = None
    origin: str = ""  # the command-line argument that the bytes from `start` copy, or FOREIGN


FOREIGN = "outside"
STRING_START = "where a string from outside starts"  # the name of such variables
UNSET = const(-(1 << 32))  # a limit in the notes, on a path that has not set it


class Contents(NamedTuple):
    """Cells, by constant offset, lie over the layers (oldest first). With no layers the other bytes are unknown."""

    cells: dict[int, Cell]
    layers: tuple[Layer, ...] = ()
    dead: Cond = FALSE
    text: Text | None = None


@dataclass(eq=False, slots=True)
class State:
    context: Context
    # The branch conditions alone. Those of two states exclude each other; the context also holds assumed facts.
    guards: tuple[Cond, ...] = ()
    registers: dict[int, Value] = field(default_factory=dict)
    callers: tuple[dict[int, Value], ...] = ()
    memory: dict[Object, Contents] = field(default_factory=dict)
    recent: dict[Object, dict[tuple[Poly, int], Value]] = field(default_factory=dict)  # so that two reads agree
    usage: Poly = ZERO  # bytes in live allocations
    notes: dict[Any, Any] = field(default_factory=dict)  # kept by models; replaced, never changed in place
    trail: tuple[Summary, ...] = ()
    epochs: frozenset[int] = frozenset()  # which barriers may have been the last one passed
    series: tuple[Object, ...] = ()  # objects that unrolled loops have allocated or freed
    vouched: frozenset[object] = frozenset()  # values for whose past an earlier use answers; see overflows.py
    totals: tuple[Total, ...] = ()  # that the loops on this path have added up

    def fork(self) -> State:
        return replace(self, registers=dict(self.registers), memory=dict(self.memory), recent=dict(self.recent))

    def assume(self, cond: Cond) -> None:
        context = self.context.assume(cond)
        if context is None:
            raise PathEnds
        self.context = context

    def take(self, cond: Cond) -> None:
        self.assume(cond)
        if cond is not TRUE:
            self.guards = (*self.guards, cond)
