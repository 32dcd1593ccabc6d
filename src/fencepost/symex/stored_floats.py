"""Constant bounds on a float that is read from a buffer, from the floats that were stored there. Errs toward none.

They are worked out only when the float turns into an integer, which few do.
"""

from __future__ import annotations

from dataclasses import replace

from fencepost.ir.nodes import F32, Space, Type
from fencepost.prover import Context
from fencepost.symex.estimates import Estimate
from fencepost.symex.fine import Span
from fencepost.symex.history import Copy, Fill, Write
from fencepost.symex.recall import Reader
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, PathEnds, State
from fencepost.symex.values import UNKNOWN_BYTES, Flt, Int, Object, Value, unknown
from fencepost.terms import ZERO, Poly, variable

_MOST_WRITES = 64


def read(run: Run, state: State, obj: Object, contents: Contents, at: Poly, type_: Type) -> Flt:
    value = unknown(type_, obj.title, "data")
    assert isinstance(value, Flt)
    if not (run.deep and (contents.layers or contents.cells)) or run.guessing or obj.space == Space.SHARED:
        return value
    launch, context, epochs = run.crowd, state.context, state.epochs

    known: list[Span] = []

    def bounds() -> Span:
        if not known:
            known.append(Span())  # meanwhile, since a loop may have stored there what it made of this float
            known[0] = from_history()
        return known[0]

    def from_history() -> Span:
        if launch and not obj.read_only:
            if run.launch is not launch or obj in launch.contested:
                return Span()
            launch.reads.setdefault(obj, set()).update(epochs)  # the launch is run again if it writes here
        numbers = _Translation(run).contents(contents, context)
        found = Reader(context, at, type_.bits // 8).recall(numbers) if numbers else None
        inner = context.assume(found.facts) if found else None
        return Span(*inner.range(found.value), False) if found and inner else Span()

    return replace(value, bounds=bounds)


def member(run: Run, state: State, obj: Object, contents: Contents, at: Poly) -> Flt | None:
    """A word of a struct that is copied, if what was stored there shows it to be a float. Zeros may be an integer."""
    value = read(run, state, obj, contents, at, F32)
    span = value.bounds() if value.bounds else Span()
    return value if span.is_tame and span[:2] != (0, 0) else None


def has_any(contents: Contents, copies: int = 3) -> bool:
    stored = [write.what for layer in contents.layers for write in layer.writes]
    return any(
        copies > 0 and has_any(what.source, copies - 1)
        if isinstance(what, Copy)
        else isinstance(what, Flt) and what.op != "unknown"
        for what in stored
    )


class _Translation:
    """Gives a history in which each float is its fine position, and all else is unknown."""

    def __init__(self, run: Run) -> None:
        self.run, self._left = run, _MOST_WRITES

    def contents(self, contents: Contents, context: Context) -> Contents | None:
        self._left -= len(contents.cells) + sum(len(layer.writes) for layer in contents.layers)
        if self._left < 0 or any(layer.guesses for layer in contents.layers):
            return None
        cells = {at: Cell(size, self._value(value, context)) for at, (size, value) in contents.cells.items()}
        return Contents(
            cells, tuple(replace(old, writes=list(map(self._write, old.writes))) for old in contents.layers)
        )

    def _write(self, write: Write) -> Write:
        what = write.what
        if isinstance(what, Copy):
            source = self.contents(what.source, write.context)
            return replace(write, what=source and what._replace(source=source))
        return (
            write if isinstance(what, Fill) and not what.byte else replace(write, what=self._value(what, write.context))
        )

    def _value(self, value: object, context: Context) -> Value:
        if isinstance(value, Int) and value.poly == ZERO:
            return value
        try:
            span = Estimate(self.run, State(context)).span(value) if isinstance(value, Flt) else Span()
        except PathEnds:
            span = Span()
        return Int(variable("fine", span.lo, span.hi)) if span.is_tame else UNKNOWN_BYTES
