"""Which bytes of a host object cudaHostRegister has opened. Only the last range counts, which errs toward fewer.

The range is kept in a record of its own, so that branches and loops treat it as they treat any variable.
"""

from __future__ import annotations

from fencepost.ir.nodes import I64, PINNING, Space
from fencepost.symex import integers, memory, packing
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import Int, Object, Target
from fencepost.terms import ZERO, Cond, Poly, const, le

_ENDS = (0, 8)


def note(run: Run, state: State, target: Target, length: Poly) -> None:
    when, obj, at = target
    run.touch(PINNING)
    if obj.space == Space.CODE:
        return
    if obj not in run.pinned:
        run.pinned[obj] = Object("a registered range", Space.STATIC, const(16), 8, PINNING, 0)
        run.initial[run.pinned[obj]] = Contents(dict.fromkeys(_ENDS, Cell(8, Int(ZERO))))
    for place, end in zip(_ENDS, (at, at + length), strict=True):
        memory.write(run, state, run.pinned[obj], const(place), 8, Int(end), when)


def holds(run: Run, state: State, obj: Object, at: Poly, length: Poly) -> Cond:
    def end(place: int) -> Poly:
        found = packing.as_type(run, state, memory.read(run, state, run.pinned[obj], const(place), I64), I64)
        assert isinstance(found, Int)
        return integers.read(run, state, found, 64, True).poly

    first, last = map(end, _ENDS)
    return le(first, at) & le(at + length, last)
