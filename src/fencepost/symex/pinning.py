"""Once a branch fixes an input (`depth == 4`), that path goes on with the constant."""

from __future__ import annotations

from fencepost.symex.state import Cell, State
from fencepost.symex.values import rewritten
from fencepost.terms import Cond, Rewriter, const


def pin_inputs(state: State, cond: Cond) -> None:
    if cond.kind != "eq" or len(cond.variables) != 1:
        return
    (atom,) = cond.variables
    lo, hi = state.context.atom_range(atom)
    if atom.role != "input" or lo != hi:
        return
    rewriter = Rewriter({atom: const(lo)})
    *callers, state.registers = (
        {r: rewritten(value, rewriter) for r, value in frame.items()} for frame in (*state.callers, state.registers)
    )
    state.callers = tuple(callers)
    for obj, contents in state.memory.items():
        cells = {at: Cell(size, rewritten(value, rewriter)) for at, (size, value) in contents.cells.items()}
        if any(cells[at].value is not cell.value for at, cell in contents.cells.items()):
            state.memory[obj] = contents._replace(cells=cells)
