"""The processes of an MPI job. One is checked, whose rank is an input; of the others it hears only from rank 0."""

from __future__ import annotations

from fencepost.ir.labels import MOST_RANKS
from fencepost.models.machine import Call, Machine, model


def longest_side(ranks: int, dimensions: int) -> int | None:
    """Of the most even grid. None where implementations that deal out prime factors, largest first, give another."""
    sides, rest = [1] * dimensions, ranks
    for factor in range(ranks, 1, -1):
        while rest % factor == 0 and all(factor % n for n in range(2, factor)):
            sides[sides.index(min(sides))] *= factor
            rest //= factor
    return None if _can_fit(ranks, dimensions, max(sides) - 1) else max(sides)


def _can_fit(ranks: int, dimensions: int, most: int) -> bool:
    if dimensions == 1:
        return ranks <= most
    return any(ranks % side == 0 and _can_fit(ranks // side, dimensions - 1, side) for side in range(1, most + 1))


model("__fp_rank_count")(lambda machine, call: machine.ranks.count())
model("__fp_rank")(lambda machine, call: machine.ranks.own())
model("__fp_offer")(lambda machine, call: machine.ranks.offer(call.args[0], call.args[1], machine.size(call.args[2])))
model("__fp_decided")(lambda machine, call: machine.ranks.decided(*call.args))


@model("__fp_accept")
def _accept(machine: Machine, call: Call) -> None:
    meeting, waits, data, length = call.args
    machine.ranks.accept(meeting, waits, data, machine.size(length))


@model("__fp_longest_side")
def _longest_side(machine: Machine, call: Call) -> int:
    ranks, dimensions = map(machine.known, call.args)
    return (ranks and dimensions and ranks <= MOST_RANKS and longest_side(ranks, dimensions)) or 0
