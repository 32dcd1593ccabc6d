"""What the sums of `cub::BlockScan` give, which is lost on the way through their shared memory.

The library's code is still checked. Its results are then replaced, if the block is the one that it was made for.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from itertools import accumulate
from typing import NamedTuple

from fencepost.ir import titles
from fencepost.ir.nodes import PTR, Function, Type, int_type, link_name
from fencepost.prover import Effort, prove
from fencepost.symex import access, memory, packing, tallies
from fencepost.symex.omissions import Calls, Results
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.values import Int, Ptr, Value, joined, signed_range
from fencepost.terms import ZERO, all_of, between, eq, le, variable

_SUM = re.compile(r"_ZN3cub\w*?9BlockScanI\w*12(In|Ex)clusiveSum[EI]")
_ITEMS = re.compile(r"(.+) \(&\) ?\[(\d+)\]")


class _Form(NamedTuple):
    type: Type
    block: tuple[int, ...]
    items: int | None  # of each thread, if they come in an array
    is_inclusive: bool


@cache
def is_special(symbol: str) -> bool:
    return bool(_SUM.match(link_name(symbol)))


@cache
def _form(title: str) -> _Form | None:
    """None for a type other than an integer, and for the forms that take a callback or a count."""
    parsed = titles.parse(title)
    element, width, _, height, depth, *_ = parsed.owner.args
    first, second, *rest = parsed.params
    array, size = _ITEMS.fullmatch(first), titles.number_size(element)
    if size not in (4, 8) or element in ("float", "double") or "*" in element or rest not in ([], [f"{element}&"]):
        return None
    if second != (first if array else f"{element}&"):
        return None
    block = int(width), int(height), int(depth)
    return _Form(int_type(8 * size), block, int(array[2]) if array else None, parsed.function.name.startswith("In"))


def call(run: Run, function: Function, calls: Calls, invoke: Callable[[Function, Calls], Results]) -> Results:
    form, site = _form(function.title), run.instr
    if form is None or len(calls) != 1 or run.guessing or not _is_whole_block(run, calls[0][0], form):
        return invoke(function, calls)
    ((state, args),) = calls
    if form.items is None:
        given = [packing.as_type(run, state, args[1], form.type)]
    else:
        given = [_read(run, state, place, form.type) for place in _places(run, state, args[1], form, form.items)]
    results, run.instr = invoke(function, calls), site
    items = [value for value in given if isinstance(value, Int)]
    for after, _ in results if len(results) == 1 and len(items) == (form.items or 1) else ():
        with suppress(PathEnds):
            _replace(run, after, form, items, args[2:])
    return results


def _is_whole_block(run: Run, state: State, form: _Form) -> bool:
    """Whether all of its threads get here, and are as many as the template says."""
    if not (launch := run.crowd):
        return False
    own = {v for guard in state.guards for v in guard.variables if v > launch.threads_born} - tallies.alike(run)
    return not own and prove(state.context, all_of(map(eq, launch.block, form.block)), Effort.NORMAL)


def _places(run: Run, state: State, p: Value, form: _Form, count: int) -> list[Ptr]:
    """Nothing, unless it leads to one object."""
    start = packing.as_type(run, state, p, PTR)
    targets = access.feasible(state, start) if isinstance(start, Ptr) else []
    steps = range(0, count * form.type.size, form.type.size) if len(targets) == 1 else ()
    return [Ptr((targets[0]._replace(offset=targets[0].offset + step),)) for step in steps]


def _read(run: Run, state: State, p: Ptr, type_: Type) -> Value:
    return packing.as_type(run, state, access.fetch(run, state, list(p.targets), type_), type_)


def _replace(run: Run, state: State, form: _Form, items: list[Int], outputs: list[Value]) -> None:
    """Where no item is negative, a thread's prefix and items add up to at most the total."""
    assert run.launch
    own, threads = sum((item.poly for item in items), ZERO), math.prod(form.block)
    most = state.context.range(own)[1]
    if any(state.context.range(item.poly)[0] < 0 for item in items) or most * threads > signed_range(form.type.bits)[1]:
        return
    parts = [part for item in items for part in tallies.part(run, state, item.poly)]
    total = tallies.of_block(run, "the total of a scan", most * threads, parts)
    before = variable("a prefix of a scan", 0, most * (threads - 1), "data")
    (x, y, z), (width, height, _) = run.launch.thread.thread, form.block
    state.assume(between(before, 0, (x + (y + z * height) * width) * most) & le(before + own, total))
    sums = list(accumulate((item.poly for item in items), initial=before))[form.is_inclusive :][: len(items)]
    hazards = reduce(joined, (item.hazards for item in items))
    for p, values in zip(outputs, (sums, [total]), strict=False):
        for place, value in zip(_places(run, state, p, form, len(values)), values, strict=False):
            ((_, obj, at),) = place.targets
            if not memory.is_concurrent(run, obj):
                memory.write(run, state, obj, at, form.type.size, Int(value, hazards))
