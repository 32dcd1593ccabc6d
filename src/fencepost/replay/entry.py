"""Runs an entry on concrete inputs."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace

from fencepost.config import Options
from fencepost.ir.labels import null_label, pattern_in, size_label, string_in
from fencepost.ir.nodes import ENTRY, Function, Member, Program, Space, is_main
from fencepost.ir.parameters import Given, given_to
from fencepost.replay import floats, integers, tensors
from fencepost.replay.argv import table_of_arguments
from fencepost.replay.machine import ConcreteMachine
from fencepost.replay.memory import Region
from fencepost.replay.plan import Outcome, Plan
from fencepost.replay.ranks import plan_of_first
from fencepost.replay.values import NULL, UNKNOWN, Pointer, Stuck, Value
from fencepost.replay.world import Finished, World


def replay(program: Program, entry: Function, options: Options, plan: Plan, deadline: float = math.inf) -> Outcome:
    first = replay(program, entry, options, lead, deadline) if (lead := plan_of_first(plan)) else None
    if first and plan.files is not None:
        plan = replace(plan, files=plan.files | first.files)
    world = World(program, options, plan, deadline)
    machine = ConcreteMachine(world)
    try:
        if first:
            machine.ranks.follow(first)
        given = tensors.arguments(world, entry)
        for parameter in given_to(program, entry, plan.plain):
            given |= _values(world, entry, parameter)
        args = [given[n] for n in range(len(entry.params))]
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


def _values(world: World, entry: Function, given: Given) -> dict[int, Value]:
    """By register."""
    first, size = entry.params[given.registers[0]], given.declared.size
    if not given.is_object:
        return {given.registers[0]: _held(world, given.parts[0], UNKNOWN, first.copied)[0]}
    if world.plan.inputs.get(null_label(given.name)):
        return {given.registers[0]: NULL}
    region = _region(world, given.name, given.name, size if given.declared.passing == "value" else None, size)
    for part in given.parts:
        for n, value in enumerate(_held(world, part, 0 if part.type.kind == "int" else UNKNOWN)):
            region.write(part.offset + 8 * n, part.type.size, value)
    if ".coerce" in first.name:
        return {r: region.read(8 * n, entry.params[r].type.size) for n, r in enumerate(given.registers)}
    return {given.registers[0]: Pointer(region, 0)}


def _held(world: World, part: Member, default: Value, copied: int = 0) -> list[Value]:
    """Its words, of which a container has several."""
    inputs, (name, _, type_, declared) = world.plan.inputs, part
    if type_.kind != "ptr":
        value = inputs.get(name, default)
        if isinstance(value, float) and type_.bits == 32:
            return [floats.narrow(value, 32)]
        return [integers.made(value, type_.bits) if isinstance(value, int) else value]
    if inputs.get(null_label(name)):
        return [NULL]
    if declared.passing == "string":
        text = string_in(inputs, name).encode(errors="surrogateescape")
        region = _region(world, name, f"{name}.data()", len(text) + 1, 1)
        region.fill(0, len(text) + 1, (text + b"\0", 0))
        return [Pointer(region, 0), len(text)]
    is_vector = declared.passing == "vector"
    length, each = inputs.get(size_label(name) if is_vector else f"len({name})"), inputs.get(f"each({name})")
    size = copied or (None if length is None else int(length) * declared.pointee)
    region = _region(world, name, f"{name}.data()" if is_vector else name, size, declared.pointee)
    region.space = Space.HEAP if is_vector else region.space
    if each is not None:
        region.fill(0, 1 << 62 if size is None else size, (pattern_in(inputs, name, declared.pointee), 0))
    world.usage += size or 0
    return [Pointer(region, 0), *[Pointer(region, size or 0)] * 2 * is_vector]


def _region(world: World, name: str, site: str, size: int | None, element: int) -> Region:
    (region := world.register(Region(name, Space.ARGUMENT, size, 256, ("argument", site), element))).forget()
    return region
