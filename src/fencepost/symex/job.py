"""What the paths of one run have learnt of an MPI job. See ranks.py."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from fencepost.ir.nodes import Program
from fencepost.symex.values import Int
from fencepost.terms import Atom, Cond


class LateOffer(Exception):
    """Rank 0 turns out to have a further way to a meeting, of which another rank has been told all already."""


class Offer(NamedTuple):
    facts: tuple[Cond, ...]
    cells: dict[tuple[int, int], Int]  # by offset and size


@dataclass
class Job:
    listens: bool = True  # else no rank learns anything
    common: set[Atom] = field(default_factory=set)  # the entry's own inputs
    readers: dict[str, bool] = field(default_factory=dict)  # whether only rank 0 reads from outside, by `@file:line`
    steered: dict[Atom, list[Atom]] = field(default_factory=dict)  # what else the loop that sets each option tests
    offers: dict[int, list[Offer]] = field(default_factory=dict)
    heard: set[int] = field(default_factory=set)  # meetings whose offers have been used
    blurred: float = math.inf  # the first meeting to which rank 0 may come with no offer


def uses_mpi(program: Program) -> bool:
    return program.function("host:fp_MPI_Comm_size") is not None
