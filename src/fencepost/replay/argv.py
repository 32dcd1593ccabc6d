"""The command line of `main`."""

from __future__ import annotations

from fencepost.ir.labels import spelled
from fencepost.ir.nodes import Space
from fencepost.replay.memory import Region
from fencepost.replay.values import Pointer
from fencepost.replay.world import World


def table_of_arguments(world: World, argc: int) -> Pointer:
    table = world.register(Region("argv", Space.STACK, 8 * (argc + 1), 8, ("argument", "argv"), 8))
    for i in range(argc):
        text = spelled(world.plan.inputs, i).encode(errors="surrogateescape")
        region = world.register(Region(f"argv[{i}]", Space.STATIC, len(text) + 1, 1, ("argument", i)))
        region.fill(0, len(text), (text, 0))
        table.write(8 * i, 8, Pointer(region, 0))
    return Pointer(table, 0)
