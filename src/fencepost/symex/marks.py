"""Counts below which the rows of a table may have been freed or rewritten. Those from there on are as they were made.

The counts are the cells of an object of their own, so loops and joins treat them as any other variable. Rows that
change out of order err toward changed.
"""

from __future__ import annotations

from collections.abc import Iterable

from fencepost.prover import Effort, prove
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import Int, Object
from fencepost.terms import FALSE, TRUE, ZERO, Cond, Poly, const, le, maximum

NUMBERS = 1 << 62  # which rows may have, so that a count always fits its cell
ALL = const(2 * NUMBERS)


def untouched(keys: Iterable[int]) -> Contents:
    return Contents({8 * key: Cell(8, Int(ZERO)) for key in keys})


def get(state: State, marks: Object | None, key: int) -> Poly | None:
    held = state.memory.get(marks) if marks else None
    cell = held.cells.get(8 * key) if held else None
    return cell.value.poly if cell and isinstance(cell.value, Int) else None


def put(state: State, marks: Object, key: int, count: Poly) -> None:
    held = state.memory[marks]
    state.memory[marks] = held._replace(cells=held.cells | {8 * key: Cell(8, Int(count))})


def advance(state: State, marks: Object | None, key: int, row: Poly) -> None:
    if marks and (count := get(state, marks, key)) is not None:
        is_next = prove(state.context, le(count, row + 1), Effort.GLANCE)
        put(state, marks, key, row + 1 if is_next else maximum(count, row + 1))


def spares(run: Run, state: State, marks: Object | None, key: int, row: Poly) -> Cond:
    """That this row is still as it was made. A loop that asks takes it for a guess at an invariant."""
    if (count := get(state, marks, key)) is None:
        return FALSE
    if count == ZERO:
        return TRUE
    run.hopes += [le(count, row)] * run.guessing
    return le(count, row)
