"""Parameters of CUDA's small integer vectors, such as dim3, whose members are inputs."""

from __future__ import annotations

import re
from typing import NamedTuple

from fencepost.ir.nodes import Function
from fencepost.ir.tensors import declared_parameters


class Members(NamedTuple):
    names: tuple[str, ...]  # of those in one register, 4 bytes each: `grid.x`
    signed: bool


def members(function: Function) -> dict[int, Members]:
    """By register."""
    found: dict[int, Members] = {}
    for name, registers, type_ in declared_parameters(function):
        if vector := re.fullmatch(r"(dim|u?int)([234])", type_):
            names = tuple(f"{name}.{axis}" for axis in "xyzw"[: int(vector[2])])
            found |= {r: Members(names[2 * n : 2 * n + 2], vector[1] == "int") for n, r in enumerate(registers)}
    return found
