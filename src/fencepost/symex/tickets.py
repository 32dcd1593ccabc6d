"""Threads that take their places from one counter, as in `out[atomicAdd(count, 1)] = x`, leave no gap in `out`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from fencepost.ir.nodes import int_type
from fencepost.prover import Effort, prove
from fencepost.symex import memory, packing
from fencepost.symex.additions import total_added
from fencepost.symex.history import Add, Covered, Write
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Object, signed_range
from fencepost.terms import ONE, Cond, Poly, all_of, between, minimum, variable


class Counter(NamedTuple):
    object: Object
    at: int
    size: int
    last: Int  # its value after the launch
    covers: dict[Object, Covered]


class _Filling(NamedTuple):
    """Ticket k, if it is below `limit`, has `size` bytes of `object` written, from `base + k*size`."""

    object: Object
    base: Poly
    size: int
    limit: Poly | None


def counters(run: Run, host: State, writes: list[Write], born: int) -> Iterator[Counter]:
    """`host` is the state before the launch."""
    places = {(w.object, w.offset.value, w.length.value): w.stripe for w in writes if _ticket(w) is not None}
    for (obj, at, size), stripe in places.items():
        adds = [write for write in writes if write.object is obj and write.stripe.meets(stripe)]
        if at is None or size is None or any(_ticket(add) is None or add.stripe != stripe for add in adds):
            continue
        fillings = [list(_fillings(add, writes, born)) for add in adds]
        if not (common := [each for each in fillings[0] if all(each in own for own in fillings)]):
            continue
        totals, type_ = [total_added(host.context, add, born, size) for add in adds], int_type(8 * size)
        first = packing.as_type(run, host, memory.read(run, host, obj, adds[0].offset, type_), type_)
        if None in totals or not isinstance(first, Int):
            continue
        most, top = sum(filter(None, totals), first.poly), signed_range(8 * size)[1]
        if prove(host.context, between(first.poly, 0, top) & between(most, first.poly, top), Effort.NORMAL):
            last = variable("count", 0, min(host.context.range(most)[1], top), "data")
            host.assume(between(last, first.poly, most))
            covers = {each.object: _covered(each, host.guards, first.poly, last) for each in common}
            yield Counter(obj, at, size, Int(last, first.hazards), covers)


def _ticket(write: Write) -> Poly | None:
    return write.what.found if isinstance(write.what, Add) and write.what.amount == ONE else None


def _fillings(add: Write, writes: list[Write], born: int) -> Iterator[_Filling]:
    ticket = _ticket(add)
    assert ticket is not None
    for write in writes[writes.index(add) + 1 :]:
        size = write.length.value
        if not size or write.coordinates != add.coordinates or (base := write.offset - ticket * size).rank > born:
            continue
        tests = [part for guard in write.branches for part in guard.conjuncts if part not in add.context.known]
        room = next((t for t in tests if t.kind == "ge" and t.rank > born >= (t.poly + ticket).rank), None)
        if prove(add.context, all_of(test for test in tests if test is not room), Effort.NORMAL):
            yield _Filling(write.object, base, size, room.poly + ticket + 1 if room else None)


def _covered(filling: _Filling, guards: tuple[Cond, ...], first: Poly, last: Poly) -> Covered:
    end = last if filling.limit is None else minimum(last, filling.limit)
    return Covered(guards, filling.base + first * filling.size, filling.base + end * filling.size)
