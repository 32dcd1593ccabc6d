"""The command line of `main`."""

from __future__ import annotations

from fencepost.ir.nodes import Space
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import NULL, Object, Value, choose, pointer
from fencepost.terms import ZERO, Poly, gt, mark

ARGUMENTS_FOLLOWED = 16


def table_of_arguments(run: Run, state: State, argc: Poly) -> Value:
    run.buffers.clear()
    table = Object("argv", Space.STACK, (argc + 1) * 8, 8, ("argument", "argv"), mark(), 8)
    cells = {}
    for i in range(ARGUMENTS_FOLLOWED):
        text = Object(f"argv[{i}]", Space.STATIC, ZERO, 1, ("argument", i), mark(), size_known=False)
        cells[8 * i] = Cell(8, choose(gt(argc, i), pointer(text), NULL))
    state.memory[table] = Contents(cells)
    return pointer(table)
