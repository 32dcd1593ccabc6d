"""Concrete values.

A plain `int` is a register's bits read as signed. If it is negative its signedness in the source is not known.
Every other integer is an `Exact`, which remembers what unlimited arithmetic would have given.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from fencepost.ir.nodes import Instr

if TYPE_CHECKING:
    from fencepost.replay.memory import Region

Stack = tuple[Instr, ...]
Value = Any
Registers = list[Value]
Step = Callable[[Registers], None]


class Unknown:
    """What skipped code, or a function with no body, left behind. Nothing may be concluded from it."""


UNKNOWN = Unknown()
DIVISION_BY_ZERO = "the host divides by zero"  # a reason to be stuck
OUT_OF_MEMORY = "the allocations exceed --max-memory"  # another


class Stuck(Exception):
    """The run cannot go on honestly."""


class LacksData(Stuck):
    """It needs a value that is not known. Code that does not need it can still run."""


class Cause(NamedTuple):
    stack: Stack
    text: str


class Exact(NamedTuple):
    number: int  # the machine's bits are this, modulo 2^width
    origin: Cause | None = None  # where it left its type's range, which is harmless if it comes back
    spoiled: Cause | None = None  # where a wrapped value was taken for the real one


class Pointer(NamedTuple):
    region: Region | None
    offset: int
    spoiled: Cause | None = None


class Bytes(NamedTuple):
    """A struct or vector as (offset, size, value) pieces that cover it."""

    pieces: tuple[tuple[int, int, Value], ...]


NULL = Pointer(None, 0)


def wrap(number: int, bits: int, signed: bool = True) -> int:
    number &= (1 << bits) - 1
    return number - (1 << bits) if signed and bits > 1 and number >> bits - 1 else number


def number_of(value: int | Exact) -> int:
    return value if isinstance(value, int) else value.number
