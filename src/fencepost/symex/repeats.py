"""Spares a launch that an earlier one covers, as the warm-up of a benchmark covers its timed runs.

The earlier one had the same shape and arguments, no more facts to go on, and knew no more of memory. So whatever can
fail now is among its goals. A deep run follows what each launch writes, and spares none.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from fencepost.ir.nodes import Function, Space
from fencepost.prover import Context
from fencepost.symex import memory, stored_integers
from fencepost.symex.history import Write
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import Flt, Object, Pack, Value
from fencepost.terms import Cond, Poly

if TYPE_CHECKING:
    from fencepost.symex.run import Launch, Run

_MOST_COMPARED = 200  # of the latest launches


class Checked(NamedTuple):
    kernel: Function
    shape: list[Poly]
    args: list[Value]
    context: Context
    notes: dict[Any, Any]
    known: dict[Object, Contents]  # what its reads have relied on
    dead: dict[Object, Cond]
    doubtful: dict[tuple[Object, int], Cell]
    writes: list[Write]


def remember(
    run: Run, host: State, kernel: Function, shape: list[Poly], args: list[Value], done: Launch, writes: list[Write]
) -> None:
    if run.checking and not run.deep:
        known = {obj: memory.contents_of(run, host, obj) for obj in done.reads if obj.space != Space.SHARED}
        known |= {obj: held for obj, held in host.memory.items() if obj.is_family}
        known |= {record: memory.contents_of(run, host, record) for record in run.pinned.values()}
        dead = {obj: held.dead for obj, held in host.memory.items() if obj.space != Space.STACK or obj in run.pinned}
        run.launched.append(
            Checked(kernel, shape, args, host.context, host.notes, known, dead, _doubtful(run, host), writes)
        )


def covering(run: Run, host: State, kernel: Function, shape: list[Poly], args: list[Value]) -> Checked | None:
    doubtful = None
    for earlier in run.launched[-_MOST_COMPARED:]:
        if (
            (earlier.kernel, earlier.shape, earlier.notes) == (kernel, shape, host.notes)
            and earlier.context in host.context.ancestors
            and all(map(_same, earlier.args, args))
            and all(memory.contents_of(run, host, obj) == held for obj, held in earlier.known.items())
            and all(memory.contents_of(run, host, obj).dead == dead for obj, dead in earlier.dead.items())
        ):
            doubtful = _doubtful(run, host) if doubtful is None else doubtful
            if all(earlier.doubtful.get(place) == cell for place, cell in doubtful.items()):
                return earlier
    return None


def _doubtful(run: Run, host: State) -> dict[tuple[Object, int], Cell]:
    """The values that may have overflowed. To read unknown bytes in their place says nothing of that."""
    return {
        (obj, at): cell
        for obj, held in host.memory.items()
        if obj.space.reachable(True) or obj in run.pinned
        for at, cell in held.cells.items()
        if cell.value.hazards or stored_integers.hazards_of(host, cell.value, cell.size)
    }


def _same(a: Value, b: Value) -> bool:
    if isinstance(a, Flt) and isinstance(b, Flt):
        return a is b or (a.op == b.op == "constant" and a.args == b.args)
    if isinstance(a, Pack) and isinstance(b, Pack) and len(a.pieces) == len(b.pieces):
        return all(x[:2] == y[:2] and _same(x.value, y.value) for x, y in zip(a.pieces, b.pieces, strict=True))
    return type(a) is type(b) and a == b
