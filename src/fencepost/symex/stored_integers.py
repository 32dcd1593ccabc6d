"""Keeps the hazards of integers that become an object's bulk data. A read of any element takes on those of all."""

from __future__ import annotations

from functools import reduce

from fencepost.symex import overflows
from fencepost.symex.integers import fits_either_way
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, State
from fencepost.symex.values import Hazards, Int, Object, Pack, Value, joined
from fencepost.terms import Poly

Cells = dict[int, Cell]


def keep(run: Run, state: State, obj: Object, value: Value, size: int) -> None:
    overflows.keep_with(run, obj, state, hazards_of(state, value, size))


def retire(run: Run, state: State, obj: Object, old: Cells, kept: Cells) -> None:
    """The cells that are not kept may still hold their integers."""
    if run.checking:
        lost = [cell for at, cell in old.items() if at not in kept or isinstance(kept[at].value, Pack)]
        overflows.keep_with(run, obj, state, _of_cells(state, lost))


def within(state: State, obj: Object, cells: Cells, at: Poly, length: Poly) -> Hazards:
    """Of all that an access to these bytes may meet."""
    if not cells:
        return obj.bulk_hazards
    (lo, hi), size, step = state.context.range(at), state.context.range(length)[1], at.content or 1
    near = [
        cell
        for start, cell in cells.items()
        if lo - cell.size < start < hi + size and not size <= (start - at.constant) % step <= step - cell.size
    ]
    return joined(obj.bulk_hazards, _of_cells(state, near))


def _of_cells(state: State, cells: list[Cell]) -> Hazards:
    return reduce(joined, (hazards_of(state, cell.value, cell.size) for cell in cells), ())


def hazards_of(state: State, value: Value, size: int) -> Hazards:
    """Those of arithmetic on sizes, not on data. A byte in a buffer is taken modulo 256 on purpose."""
    if not isinstance(value, Int) or size == 1:
        return ()
    hazards = joined(value.hazards, fits_either_way(state, value, 8 * size))
    return tuple(h for h in hazards if all(v.role not in ("data", "vague") for v in h.holds.variables))
