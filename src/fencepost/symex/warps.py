"""What a thread knows of a value from other lanes of its warp."""

from __future__ import annotations

from typing import NamedTuple

from fencepost.ir.nodes import Instr
from fencepost.prover import bounds_without, simplify
from fencepost.symex import integers
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import State
from fencepost.symex.values import COUNT, Int, Value, signed_range, unknown
from fencepost.symex.votes import WARP, Vote, lane_of
from fencepost.terms import TRUE, Cond, Poly, all_of, eq, ge, le, mod, variable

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
    """Another lane's value obeys the bounds that hold for every lane that it may come from."""
    launch = run.launch
    assert launch
    run.assumed[_ALIKE] = None
    if not isinstance(value, Int):
        return unknown(instr.type)
    if value.poly.rank <= launch.threads_born:
        return value
    own = integers.pattern(run, state, value, 32, True)
    lo, hi = state.context.range(own)
    other = variable("a value from another lane", lo, hi, "data")
    state.assume(all_of(_bounds(state, launch, other, own)))
    is_chosen = instr.info == "idx" and isinstance(wanted, Int) and isinstance(limits, Int) and not run.guessing
    if is_chosen and (source := _source(state, launch, wanted.poly, limits.poly.value)):  # type: ignore[union-attr]
        state.assume(_from_source(run, state, launch, source, other, value))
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


def _source(state: State, launch: Launch, wanted: Poly, limits: int | None) -> _Source | None:
    """As the PTX ISA defines shfl.sync: `limits` packs the clamp and the segment mask."""
    if limits is None or limits & 31 != 31 or (width := WARP - (limits >> 8 & 31)).bit_count() != 1:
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


def _from_source(run: Run, state: State, launch: Launch, source: _Source, other: Poly, value: Int) -> Cond:
    """The lane that has added a vote's count to a counter knows that the sum is within the counter's bounds."""
    if (context := state.context.assume(source.is_me & (source.exists if source.is_one else TRUE))) is None:
        return TRUE
    (there := state.fork()).context = context
    own = integers.pattern(run, there, Int(simplify(context, value.poly)), 32, True)
    facts = _bounds(there, launch, other, own)
    if not (source.is_one and any(v.name == COUNT for v in own.variables())):
        return ~source.exists | all_of(facts)
    for vote in (vote for vote in source.votes if launch.tallies[vote.size.top].coordinates == run.coordinates):
        facts += _bounds(there, launch, other + vote.size, own + vote.size)
    return (~source.exists | all_of(facts)) & (~source.exists | ~source.is_me | eq(other, own))
