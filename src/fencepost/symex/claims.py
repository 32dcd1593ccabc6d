"""Only one thread finds a flag still free when it sets it, so there are no more winners than flags."""

from __future__ import annotations

from typing import NamedTuple

from fencepost.ir.nodes import Space
from fencepost.prover import Effort, prove
from fencepost.symex.history import Add, Write
from fencepost.symex.values import Int, Object
from fencepost.terms import Atom, Cond, Poly, all_of, between, div, eq

_FREE = (0, -1, 2**32 - 1, 2**31 - 1)  # what a flag may hold before an exchange


class Claim(NamedTuple):
    """An exchange, or a compare-and-swap, which has a value that it `expects`."""

    flags: Object
    size: int
    found: Poly
    expects: Poly | None
    coordinates: tuple[Atom, ...]
    guards: tuple[Cond, ...]


def limit(claims: list[Claim], writes: list[Write], born: int) -> None:
    """Marks each addition that only the winner of a flag makes. `writes` are all those of the launch."""
    for claim in claims:
        flags, sets = claim.flags, [write for write in writes if write.object is claim.flags]
        if flags.space == Space.SHARED or not flags.size_known or flags.gauge or flags.row or flags.born > born:
            continue
        tried = _FREE if claim.expects is None else [claim.expects.value]
        frees = [free for free in tried if free is not None and all(_takes(write, claim.size, free) for write in sets)]
        wins = [all_of([*claim.guards, eq(claim.found, free)]) for free in frees]
        for write in (write for write in writes if write.coordinates == claim.coordinates):
            if isinstance(write.what, Add) and any(prove(write.context, won, Effort.NORMAL) for won in wins):
                write.what = write.what._replace(winners=(born, div(flags.size, claim.size)))


def _takes(write: Write, size: int, free: int) -> bool:
    """Whether it leaves a whole flag that is not free."""
    if not isinstance(write.what, Int) or write.length.value != size:
        return False
    gap, span = write.what.poly - free, 1 << 8 * size
    return any(prove(write.context, between(p, 1, span - 1), Effort.NORMAL) for p in (gap, -gap))
