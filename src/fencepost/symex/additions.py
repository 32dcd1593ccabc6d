"""Upper bounds on what all the executions of an atomic addition add."""

from __future__ import annotations

from collections.abc import Iterable

from fencepost.prover import Context, Effort, bounds_without, prove
from fencepost.symex.coverage import (
    executions,
)
from fencepost.symex.history import Add, Write
from fencepost.terms import (
    ZERO,
    Atom,
    Poly,
    const,
    ge,
    maximum,
)


def total_added(
    context: Context, write: Write, above: int | None, size: int, once: tuple[Atom, ...] = ()
) -> Poly | None:
    """The most that its executions add, in one of the rounds `once`, on any path that has passed `context`."""
    assert isinstance(write.what, Add)
    lo, hi = write.context.range(write.what.amount)
    if above is None or write.length.value != size or lo < 0:
        return None
    if (parts := write.what.parts) is not None:
        return all_added(context, parts, above, once)
    each = const(hi) if lo == hi else bounds_without(write.context, write.what.amount, above, upper=True)[0]
    if write.what.winners and write.what.winners[0] == above:
        return _natural(context, write.what.winners[1] * each)
    if write.what.limit and max(write.what.limit[1].rank, write.offset.rank) <= above:
        now, limit = write.what.limit
        lasts = executions(write, above, (*once, now))
        return _natural(context, limit + each) + _natural(context, lasts * each)
    return _natural(context, executions(write, above, once) * each)


def all_added(context: Context, writes: Iterable[Write], above: int, once: tuple[Atom, ...] = ()) -> Poly | None:
    totals = [total_added(context, write, above, write.length.constant, once) for write in writes]
    return None if None in totals else sum(filter(None, totals), ZERO)


def _natural(context: Context, total: Poly) -> Poly:
    """The bound was derived for a write that happens; where none does, it may be negative."""
    return total if prove(context, ge(total), Effort.NORMAL) else maximum(total, ZERO)
