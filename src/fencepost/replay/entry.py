"""Runs an entry on concrete inputs."""

from __future__ import annotations

import math
from contextlib import suppress

from fencepost.config import Options
from fencepost.ir.labels import element_bytes
from fencepost.ir.nodes import ENTRY, Declared, Function, Param, Program, Space, is_main
from fencepost.ir.vectors import members
from fencepost.replay import floats, integers, tensors
from fencepost.replay.argv import table_of_arguments
from fencepost.replay.machine import ConcreteMachine
from fencepost.replay.memory import Region
from fencepost.replay.plan import Outcome, Plan
from fencepost.replay.values import UNKNOWN, Bytes, Pointer, Stuck, Value
from fencepost.replay.world import Finished, World


def replay(program: Program, entry: Function, options: Options, plan: Plan, deadline: float = math.inf) -> Outcome:
    world = World(program, options, plan, deadline)
    machine = ConcreteMachine(world)
    try:
        given, declared = tensors.arguments(world, entry), program.declared(entry)
        for n, held in members(entry).items():
            values = [integers.made(int(plan.inputs.get(name, 0)), 32) for name in held.names]
            given[n] = Bytes(((0, 4, values[0]), (4, 4, values[1]))) if values[1:] else values[0]
        args = [given[n] if n in given else _argument(world, p, declared[n]) for n, p in enumerate(entry.params)]
        if is_main(entry):
            args[1] = table_of_arguments(world, args[0])
        with suppress(Finished):
            for function, values in (*((c, []) for c in program.constructors()), (entry, args)):
                running = machine.interpreter.invoke(function, values, ENTRY)
                try:
                    running.send(None)
                    while True:
                        running.send(UNKNOWN)  # a fence on the host
                except StopIteration as end:
                    world.outcome.result = end.value
    except Stuck as reason:
        world.outcome.stuck = str(reason)
    machine.files.finish()
    world.outcome.steps -= world.fuel
    return world.outcome


def _argument(world: World, param: Param, declared: Declared) -> Value:
    inputs = world.plan.inputs
    if param.type.kind != "ptr":
        value = inputs.get(param.name, UNKNOWN)
        if isinstance(value, float) and param.type.bits == 32:
            return floats.narrow(value, 32)
        return integers.made(value, param.type.bits) if isinstance(value, int) else value
    length, each = inputs.get(f"len({param.name})"), inputs.get(f"each({param.name})")
    size = param.copied or (None if length is None else int(length) * declared.pointee)
    region = world.register(Region(param.name, Space.ARGUMENT, size, 256, ("argument", param.name), declared.pointee))
    if each is None:
        region.forget()
    else:
        region.fill(0, 1 << 62 if size is None else size, (element_bytes(each, declared.pointee), 0))
    world.usage += size or 0
    return Pointer(region, 0)
