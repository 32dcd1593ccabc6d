"""Instructions of the device that fail on some of the memory that a thread can otherwise use."""

from __future__ import annotations

from typing import NamedTuple

from fencepost.ir.nodes import Space


class Limit(NamedTuple):
    verb: str
    refused: tuple[Space, ...]
    why: str
    advice: str
    spares_parameters: bool = False  # those of a kernel, which work if they are `__grid_constant__`
    needs_optimiser: bool = True  # with `nvcc -G` it does not fail


ATOMIC = Limit(
    "atomic update",
    (Space.LOCAL,),
    "atomics need global or shared memory",
    "no other thread sees this variable, so update it plainly, or declare it `__shared__`",
)
GLOBAL = Limit(
    "global access",
    (Space.LOCAL, Space.SHARED),
    "`__ldg`, cache hints and PTX's `.global` need global memory",
    "use a plain access where the pointer may lead to shared or local memory",
    spares_parameters=True,
    needs_optimiser=False,
)
MATRIX = Limit("matrix access", (Space.LOCAL,), "WMMA needs global or shared memory", "keep the tile in shared memory")


def behind(message: str) -> Limit | None:
    """The one that a finding is about."""
    return next((limit for limit in (ATOMIC, GLOBAL, MATRIX) if message.endswith(limit.why)), None)
