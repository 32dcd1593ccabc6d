"""What a thread knows of the other lanes of its warp: shuffles, and the masks that votes give."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from fencepost.ir.nodes import Instr
from fencepost.prover import bounds_without, simplify
from fencepost.symex import integers, tallies
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import State
from fencepost.symex.values import COUNT, Int, Value, unknown
from fencepost.terms import (
    TRUE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Valuation,
    all_of,
    eq,
    ge,
    ite,
    le,
    length,
    mod,
    power,
    variable,
    variables_in,
)

WARP = 32
_ALL = 2**WARP - 1


class Vote(NamedTuple):
    """A mask of lanes, and what programs count in it."""

    mask: Poly
    has_me: Cond
    is_whole: bool  # every lane of the warp that is still running gets this mask
    size: Poly
    below: Poly  # its lanes below this thread's
    first: Poly  # the number of its lowest lane, plus 1

    def facts(self, lane: Poly) -> Cond:
        mine, is_first = ite(self.has_me, ZERO + 1, ZERO), eq(self.first, lane + 1)
        return all_of(
            [
                le(self.below + mine, self.size),
                le(self.below, lane),
                ~self.has_me | (ge(self.first, 1) & le(self.first, lane + 1)),
                ~self.has_me | ge(self.below, 1) | is_first,
                ~is_first | le(self.below, 0),
                (ge(self.mask, 1) & ge(self.first, 1) & ge(self.size, 1))
                | (le(self.mask, 0) & le(self.first, 0) & le(self.size, 0)),
            ]
        )

    def members(self) -> tuple[Poly, Poly]:
        """The lowest and the highest lane of a mask that is not empty."""
        return self.first - 1, length(self.mask) - 1


def lane_of(launch: Launch) -> Poly:
    (x, y, z), (width, height, _) = launch.thread.thread, launch.block
    return mod(x + width * (y + height * z), WARP)


def ballot(run: Run, state: State, has_me: Cond, asked: Int | None) -> Int:
    """`asked` has the lanes that take part. Without it they are those that happen to be active."""
    assert run.launch
    mask = variable("a vote", int(has_me is TRUE), _ALL, "data")
    count, below, first = (variable("a vote", 0, most, "data") for most in (WARP, WARP - 1, WARP))
    is_whole = asked is not None and asked.poly.value in (-1, _ALL)
    vote = run.launch.votes[mask.top] = Vote(mask, has_me, is_whole, count, below, first)
    lane = lane_of(run.launch)
    leaders = (*(eq(lane, n) for n in (*vote.members(), 0, WARP - 1)), has_me & le(below, 0))
    parts = tuple(tallies.part(run, state, when=has_me))
    run.launch.tallies[count.top] = tallies.Tally(count, parts, run.coordinates, leaders)
    return Int(mask, (), True)


def count_bits(run: Run, state: State, name: str, p: Poly) -> Poly | None:
    """`popcount` or `ffs` of a vote, or the `popcount` of its lanes up to this one."""
    assert run.launch
    lane = lane_of(run.launch)
    for whole, kept in _maskings(p):
        if (mask := _bare(whole)) not in run.launch.votes:
            continue
        vote = run.launch.votes[mask]
        if kept is None:
            found = vote.size if name == "popcount" else vote.first
        elif name == "popcount" and _same_bits(state, kept, power(lane) - 1):
            found = vote.below
        elif name == "popcount" and _same_bits(state, kept, power(lane) * 2 - 1):
            found = vote.below + ite(vote.has_me, ZERO + 1, ZERO)
        else:
            continue
        run.assumed["the lanes of a vote make the same call"] = None
        state.assume(vote.facts(lane))
        return found
    return None


def _same_bits(state: State, a: Poly, b: Poly) -> bool:
    """Each value of the thread's index is tried."""
    if a == b or len(found := variables_in(a, b)) != 1 or found[0].role != "thread":
        return a == b
    lo, hi = state.context.atom_range(found[0])
    return not any(Valuation({found[0]: n}).poly(a - b) & _ALL for n in range(lo, hi + 1))


def _maskings(p: Poly) -> Iterator[tuple[Poly, Poly | None]]:
    """Ways to read it as some bits of a number."""
    yield p, None
    if p.atom and p.top.kind == "mod" and p.top.args[1].atom and p.top.args[1].top.kind == "power":
        yield p.top.args[0], p.top.args[1] - 1
    if p.atom and p.top.kind == "and":
        yield from (p.top.args, p.top.args[::-1])


def _bare(p: Poly) -> Atom | None:
    """The variable that has the same 32 bits, whether it is read as signed or not."""
    atom = (p - p.constant).atom if p.constant % (_ALL + 1) == 0 else None
    if atom is None or atom.kind != "ite":
        return atom
    yes, no = map(_bare, atom.args[1:])
    return yes if yes == no else None


def shuffle(run: Run, state: State, instr: Instr, value: Value, wanted: Value, limits: Value) -> Value:
    """Another lane's value obeys the bounds that hold for every lane that it may come from."""
    launch = run.launch
    assert launch
    run.assumed["a shuffle reads only from lanes that make the same call"] = None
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


def _source(state: State, launch: Launch, wanted: Poly, limits: int | None) -> _Source | None:
    """As the PTX ISA defines shfl.sync: `limits` packs the clamp and the segment mask."""
    if limits is None or limits & 31 != 31 or (width := WARP - (limits >> 8 & 31)).bit_count() != 1:
        return None
    lane, wanted, met = lane_of(launch), simplify(state.context, wanted), _votes(state, launch)
    if wanted.rank <= launch.threads_born:
        return _Source(TRUE, eq(mod(lane, width), mod(wanted, width)), [vote for vote in met if vote.is_whole])
    for vote in met if width == WARP else ():
        if wanted in vote.members():
            return _Source(ge(vote.first, 1), eq(lane, wanted) & vote.has_me, [vote])
    return None


def _votes(state: State, launch: Launch) -> list[Vote]:
    """The latest in which this path has counted."""
    met = frozenset().union(*(cond.variables for cond in state.context.conds))
    return [vote for vote in launch.votes.values() if vote.size.top in met][-2:]


def _from_source(run: Run, state: State, launch: Launch, source: _Source, other: Poly, value: Int) -> Cond:
    """The lane that has added a vote's count to a counter knows that the sum is within the counter's bounds."""
    if (context := state.context.assume(source.exists & source.is_me)) is None:
        return TRUE
    (there := state.fork()).context = context
    own = integers.pattern(run, there, Int(simplify(context, value.poly)), 32, True)
    facts = _bounds(there, launch, other, own)
    if not any(v.name == COUNT for v in own.variables()):
        return ~source.exists | all_of(facts)
    for vote in (vote for vote in source.votes if launch.tallies[vote.size.top].coordinates == run.coordinates):
        facts += _bounds(there, launch, other + vote.size, own + vote.size)
    return (~source.exists | all_of(facts)) & (~source.exists | ~source.is_me | eq(other, own))
