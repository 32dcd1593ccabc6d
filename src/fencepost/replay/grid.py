"""Runs a launch: every thread, block by block, or only the suspect one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain, product
from math import prod
from typing import NamedTuple

from fencepost.ir.kernels import shared_use
from fencepost.ir.nodes import SHARED_LIMITS, Function, Space
from fencepost.replay.interpreter import Running, Wait
from fencepost.replay.memory import Region
from fencepost.replay.plan import Coordinates, Suspect
from fencepost.replay.values import UNKNOWN, Stack, Stuck, Value, number_of, wrap
from fencepost.replay.world import World

WARP = 32
_MOST_SURVEYED = 2  # launches at one place
_MOST_CORNERS = 8
Start = Callable[[], Running]


class Grid(NamedTuple):
    launch: Stack
    kernel: Function
    blocks: Coordinates
    threads: Coordinates
    shared: int  # dynamic bytes
    start: Start
    sizes: list[int]  # the integers among the arguments
    is_last: bool  # it waits for all else that its parent has launched


def refusal(
    world: World, kernel: Function, grid: Coordinates, block: Coordinates, shared: int, static: int
) -> str | None:
    device = world.options.device
    most = min(device.max_threads, kernel.max_threads or device.max_threads)
    for name, sizes, limits in (("grid", grid, device.max_grid), ("block", block, device.max_block)):
        for axis, size, limit in zip("xyz", sizes, limits, strict=True):
            if size > limit:
                return f"the {name}'s {axis} size is {size}, and the limit is {limit}"
    if prod(block) > most:
        return f"the block has {prod(block)} threads, and the limit is {most}"
    allowed = device.shared_opt_in - static
    if SHARED_LIMITS not in world.forgotten:
        allowed = min(allowed, world.notes.get(("shared", kernel.name), device.shared_default - static))
    return (
        f"{shared} bytes of dynamic shared memory are asked for, and the limit is {allowed}"
        if shared > allowed
        else None
    )


def launch(world: World, launched: Grid) -> None:
    """A kernel's own launches run after its grid, each with all that it launches: an order that any streams allow."""
    if world.thread:
        world.children += [launched] * world.plan.whole_grids
        return
    outer, waiting = world.calls, [launched]
    while waiting:
        world.children = []
        _run_grid(world, waiting.pop())
        waiting += reversed(sorted(world.children, key=lambda child: child.is_last))
    world.thread, world.calls = None, outer


def _run_grid(world: World, launched: Grid) -> None:
    stack, kernel, grid, block, shared, start, sizes, _ = launched
    outer, site, suspect = stack[:-1], stack[-1], world.plan.suspect
    world.outcome.threads += prod(grid) * prod(block)
    world.shared_aligns = shared_use(world.program, kernel).aligns
    if suspect and not (suspect.launch == stack and _inside(suspect.block, grid) and _inside(suspect.thread, block)):
        suspect = None
    world.shape = {"grid_size": grid, "block_size": block}

    def enter_block() -> None:
        world.shared, world.of_block = {}, {}
        world.share("", Region("", Space.SHARED, shared, 16, site))

    if world.plan.whole_grids:
        if suspect is None and prod(grid) * prod(block) * 4 > world.plan.steps - world.outcome.steps:
            raise Stuck("the run is too long")
        first = [suspect.block] if suspect else []
        for place in chain(first, (p for p in _places(grid) if p not in first)):
            enter_block()
            _run_block(world, [Suspect(stack, place, thread) for thread in _places(block)], start)
    else:
        world.outcome.skipped_threads = True
        if site not in world.plan.touched:
            raise Stuck("what a skipped launch writes is not known")
        world.forget_sites(world.plan.touched[site])
        # A goal on what the host has stored names no thread.
        is_sampled = world.plan.surveys or (not world.plan.suspect and (world.plan.target or ())[: len(stack)] == stack)
        world.surveyed[stack] += is_sampled
        # The plan's skips hold for the suspect alone.
        is_free = not any(skip.calls[: len(stack)] == stack for skip in world.plan.skips)
        corners = _corners(stack, grid, block, sizes) if is_free and 0 < world.surveyed[stack] <= _MOST_SURVEYED else []
        for thread in [suspect] if suspect and not world.outcome.fault else corners:
            enter_block()
            world.calls = outer
            with suppress(Stuck) if is_sampled else nullcontext():  # it is then one of the skipped threads
                _run_alone(world, thread, start)
            world.forget_sites(world.plan.touched[site])


def _corners(launch: Stack, grid: Coordinates, block: Coordinates, sizes: list[int]) -> list[Suspect]:
    """The first and the last threads, and those of the last block that are on either side of a size."""
    ends = [dict.fromkeys([tuple(n - 1 for n in each), (0, 0, 0)]) for each in (grid, block)]
    found = [Suspect(launch, *corner) for corner in product(*ends)]
    for axis, size, back in product(range(2), sizes, (0, 1)):
        last = [grid[axis] - 1 if n == axis else 0 for n in range(3)]
        if 0 < (at := size - back - last[axis] * block[axis]) < block[axis]:
            found.append(Suspect(launch, tuple(last), tuple(at * (n == axis) for n in range(3))))
    return list(dict.fromkeys(found))[:_MOST_CORNERS]


def _inside(place: Coordinates, sizes: Coordinates) -> bool:
    return all(n < size for n, size in zip(place, sizes, strict=True))


def _places(sizes: Coordinates) -> Iterator[Coordinates]:
    return ((x, y, z) for z in range(sizes[2]) for y in range(sizes[1]) for x in range(sizes[0]))


def _resume(world: World, thread: Suspect, running: Running, value: Value) -> Wait | None:
    world.thread = thread
    world.shape["thread"], world.shape["block"] = thread.thread, thread.block
    try:
        return running.send(value)
    except StopIteration:
        return None


def _run_alone(world: World, thread: Suspect, start: Start) -> None:
    running, value = start(), None
    while _resume(world, thread, running, value):
        world.forget_other_threads(thread)
        value = UNKNOWN


def _run_block(world: World, threads: list[Suspect], start: Start) -> None:
    runs: dict[int, Running] = {}
    waiting: dict[int, Wait] = {}
    for n, thread in enumerate(threads):
        world.calls = thread.launch[:-1]
        running = start()
        if wait := _resume(world, thread, running, None):
            runs[n], waiting[n] = running, wait
    while waiting:
        kinds = {instr.info for instr, _ in waiting.values()}
        if "partial" in kinds or ("block_grid" in kinds and prod(world.shape["grid_size"]) > 1):
            raise Stuck("threads wait for each other in a way that a replay does not follow")
        in_warps = {n: wait for n, wait in waiting.items() if not wait[0].info.startswith("block")}
        ready = in_warps or waiting
        # Lanes of one warp that wait at the same instruction exchange values; so does a block at its barrier.
        groups: dict[object, dict[int, Wait]] = {}
        for n, wait in ready.items():
            groups.setdefault((n // WARP, wait[0]) if in_warps else None, {})[n] = wait
        for n, value in [(n, _answer(n, group)) for group in groups.values() for n in group]:
            if wait := _resume(world, threads[n], runs[n], value):
                waiting[n] = wait
            else:
                del waiting[n]


def _answer(me: int, group: dict[int, Wait]) -> Value:
    instr, args = group[me]
    if instr.op == "barrier":
        return None
    if instr.op == "shuffle":
        if UNKNOWN in args[1:]:
            return UNKNOWN
        source = me - me % WARP + _source_lane(instr.info, me % WARP, *map(number_of, args[1:]))
        return group[source][1][0] if source in group else UNKNOWN
    if instr.info == "active":
        return wrap(sum(1 << n % WARP for n in group), 32)
    if args[1:] == [UNKNOWN]:
        return UNKNOWN
    group = {n: wait for n, wait in group.items() if not args[1:] or number_of(args[1]) >> n % WARP & 1}
    if me not in group or any(values[:1] in ([], [UNKNOWN]) for _, values in group.values()):
        return UNKNOWN
    numbers = {n: number_of(values[0]) for n, (_, values) in group.items()}
    if instr.info.startswith("lanes_"):
        read = [number % 2**32 if "_u" in instr.info else wrap(number, 32) for number in numbers.values()]
        return wrap({"add": sum(read), "min": min(read), "max": max(read)}[instr.info[-3:]], 32)
    yes = [n for n, number in numbers.items() if (number == number_of(args[0]) if instr.info == "match" else number)]
    ballot = sum(1 << n % WARP for n in yes)
    answers = {"all": len(yes) == len(group), "any": bool(yes), "uni": len(yes) in (0, len(group)), "popc": len(yes)}
    answers |= {"and": answers["all"], "or": answers["any"], "ballot": wrap(ballot, 32), "match": wrap(ballot, 32)}
    return int(answers[instr.info.removeprefix("block_")])


def _source_lane(mode: str, lane: int, b: int, c: int) -> int:
    """As the PTX ISA defines shfl.sync: c packs the clamp and the segment mask."""
    b, clamp, segment = b & 31, c & 31, c >> 8 & 31
    last = (lane & segment) | (clamp & ~segment)
    source = {"up": lane - b, "down": lane + b, "bfly": lane ^ b, "idx": (lane & segment) | (b & ~segment)}[mode]
    return source if (source >= last if mode == "up" else source <= last) else lane
