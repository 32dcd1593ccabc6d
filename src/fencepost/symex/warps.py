"""What a thread knows of a value from other lanes of its warp."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from fencepost.ir.nodes import Function, Instr, link_name
from fencepost.prover import Effort, bounds_without, prove, simplify
from fencepost.symex import integers
from fencepost.symex.omissions import Calls, Results
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.values import COUNT, Int, Value, signed_range, unknown
from fencepost.symex.votes import WARP, Vote, is_of_warp, lane_of
from fencepost.terms import TRUE, Cond, Poly, all_of, eq, ge, le, mod, variable

_WIDE = re.compile(r"_Z\d+__shfl(_up|_down|_xor)?_syncj[lmxy][ij]i")
_ALIKE = "a shuffle reads only from lanes that make the same call"


def reduced(run: Run, state: State, operation: str, value: Int) -> Int:
    """The least or the greatest is some lane's value. The sum of counts is at least this lane's."""
    assert run.launch
    run.assumed[_ALIKE] = None
    own = integers.pattern(run, state, value, 32, not operation.startswith("u"))
    lo, hi = state.context.range(own)
    if operation != "add":
        found = variable("a value from another lane", lo, hi, "data")
        state.assume(all_of([*_bounds(state, run.launch, found, own), (le if "min" in operation else ge)(found, own)]))
    elif lo >= 0 and hi * WARP <= signed_range(32)[1]:
        found = own + variable("a sum of other lanes", 0, hi * (WARP - 1), "data")
    else:
        return integers.opaque(32, value.hazards)
    return Int(found, value.hazards, value.raw or lo < 0)


def shuffle(run: Run, state: State, instr: Instr, value: Value, wanted: Value, limits: Value) -> Value:
    """As the PTX ISA defines shfl.sync: `limits` packs the clamp and the segment mask."""
    run.assumed[_ALIKE] = None
    if not isinstance(value, Int):
        return unknown(instr.type)
    packed = limits.poly.value if isinstance(limits, Int) and instr.info == "idx" else None
    width = WARP - (packed >> 8 & 31) if packed is not None and packed & 31 == 31 else None
    return _exchanged(run, state, value, 32, wanted.poly if isinstance(wanted, Int) else None, width)


def is_wide(symbol: str) -> bool:
    return bool(_WIDE.fullmatch(link_name(symbol)))


def wide_shuffle(run: Run, function: Function, calls: Calls) -> Results | None:
    """Of a 64-bit integer, which the headers would send in two halves. Paths that are apart have to meet in those."""
    state, (_, value, wanted, width) = calls[0]
    if len(calls) > 1 or not (isinstance(value, Int) and isinstance(wanted, Int) and isinstance(width, Int)):
        return None
    run.assumed[_ALIKE] = None
    run.stand_in(function)
    among = width.poly.value if "__shfl_sync" in function.name else None
    with suppress(PathEnds):
        return [(state, _exchanged(run, state, value, 64, wanted.poly, among))]
    return []


def _exchanged(run: Run, state: State, value: Int, bits: int, wanted: Poly | None, width: int | None) -> Int:
    """Another lane's value obeys the bounds that hold for every lane that it may come from.

    With a `width`, that is lane `wanted` among so many.
    """
    launch = run.launch
    assert launch
    if value.poly.rank <= launch.threads_born or is_of_warp(launch, value.poly):
        return value
    own = integers.pattern(run, state, value, bits, True)
    lo, hi = state.context.range(own)
    other = variable("a value from another lane", lo, hi, "data")
    state.assume(all_of(_bounds(state, launch, other, own)))
    if wanted and width and not run.guessing and (source := _source(state, launch, wanted, width)):
        state.assume(_from_source(run, state, launch, source, other, value, bits))
    return Int(other, value.hazards, value.raw or lo < 0)


def _bounds(state: State, launch: Launch, other: Poly, own: Poly) -> list[Cond]:
    lowers, uppers = (bounds_without(state.context, own, launch.threads_born, upper) for upper in (False, True))
    return [*(ge(other, b) for b in lowers), *(le(other, b) for b in uppers)]


class _Source(NamedTuple):
    """Where `exists`, a shuffle reads from the lane in which `is_me` holds. That lane has the same `votes`."""

    exists: Cond
    is_me: Cond
    votes: list[Vote]
    is_one: bool = True  # `is_me` holds in no other lane


def _source(state: State, launch: Launch, wanted: Poly, width: int) -> _Source | None:
    if width.bit_count() != 1 or not 0 < width <= WARP:
        return None
    lane, wanted, met = lane_of(launch), simplify(state.context, wanted), _votes(state, launch)
    if wanted.rank <= launch.threads_born:
        return _Source(TRUE, eq(mod(lane, width), mod(wanted, width)), [vote for vote in met if vote.is_whole])
    for vote in met if width == WARP else ():
        if wanted + 1 in (vote.first, vote.last):
            return _Source(ge(vote.first, 1), eq(lane, wanted) & vote.has_me, [vote])
    voted = launch.voters.get((wanted + 1).atom) if width == WARP else None
    return _Source(ge(wanted), voted.has_me, [], is_one=False) if voted and voted.is_whole else None


def _votes(state: State, launch: Launch) -> list[Vote]:
    """The latest in which this path has counted."""
    met = frozenset().union(*(cond.variables for cond in state.context.conds))
    return [vote for vote in launch.votes.values() if vote.size.top in met][-2:]


def _from_source(run: Run, state: State, launch: Launch, source: _Source, other: Poly, value: Int, bits: int) -> Cond:
    """The lane that has added a vote's count to a counter knows that the sum is within the counter's bounds."""
    if (context := state.context.assume(source.is_me & (source.exists if source.is_one else TRUE))) is None:
        return TRUE
    (there := state.fork()).context = context
    own = integers.pattern(run, there, Int(simplify(context, value.poly)), bits, True)
    facts = _bounds(there, launch, other, own)
    if not (source.is_one and any(v.name == COUNT for v in own.variables())):
        return ~source.exists | all_of(facts)
    for vote in (vote for vote in source.votes if launch.tallies[vote.size.top].coordinates == run.coordinates):
        facts += _bounds(there, launch, other + vote.size, own + vote.size)
        if prove(context, le(own + vote.size, most := context.range(own)[1] + 1), Effort.NORMAL):  # of a fixed size
            facts.append(le(other + vote.size, most))
    return (~source.exists | all_of(facts)) & (~source.exists | ~source.is_me | eq(other, own))
