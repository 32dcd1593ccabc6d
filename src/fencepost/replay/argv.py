"""The command line of `main`."""

from __future__ import annotations

from fencepost.ir.nodes import Space
from fencepost.replay.memory import Region
from fencepost.replay.values import Pointer
from fencepost.replay.world import World


def table_of_arguments(world: World, argc: int) -> Pointer:
    table = world.register(Region("argv", Space.STACK, 8 * (argc + 1), 8, ("argument", "argv"), 8))
    for i in range(argc):
        table.write(8 * i, 8, Pointer(Region(f"argv[{i}]", Space.STATIC, None, 1, ("argument", i)), 0))
    return Pointer(table, 0)
