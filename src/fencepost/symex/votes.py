"""The masks of lanes that votes give, and what programs count and look for in them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from fencepost.symex import masks, tallies
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import State
from fencepost.symex.values import Int
from fencepost.terms import (
    ONE,
    TRUE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    Valuation,
    all_of,
    between,
    div,
    eq,
    ge,
    ite,
    le,
    mod,
    power,
    variable,
    variables_in,
)

WARP = 32
_ALL = 2**WARP - 1
_NAME = "a vote"


class Vote(NamedTuple):
    mask: Poly
    has_me: Cond
    is_whole: bool  # every lane of the warp that is still running gets this mask
    size: Poly
    below: Poly  # its lanes below this thread's
    first: Poly  # the number of its lowest lane, plus 1
    last: Poly  # and of its highest
    lane: Poly  # stands for any lane that it has
    of_lane: Cond  # what is known of that one

    def facts(self, lane: Poly) -> Cond:
        is_first, is_filled = eq(self.first, lane + 1), ge(self.mask, 1)
        return all_of(
            [
                le(self.below + ite(self.has_me, ONE, ZERO), self.size),
                le(self.below, lane),
                le(self.first, self.last),
                le(self.size, self.last),
                ~self.has_me | (is_filled & between(lane + 1, self.first, self.last)),
                ~self.has_me | ge(self.below, 1) | is_first,
                ~is_first | le(self.below, 0),
                ~is_filled
                | (ge(self.first, 1) & ge(self.size, 1) & self.has(self.first - 1) & self.has(self.last - 1)),
                is_filled | le(self.last, 0),
            ]
        )

    def has(self, lane: Poly) -> Cond:
        """What follows if the mask has this lane."""
        return Rewriter({self.lane.top: lane}).cond(self.of_lane)


def lane_of(launch: Launch) -> Poly:
    (x, y, z), (width, height, _) = launch.thread.thread, launch.block
    return mod(x + width * (y + height * z), WARP)


def ballot(run: Run, state: State, has_me: Cond, asked: Int | None) -> Int:
    """`asked` has the lanes that take part. Without it they are those that happen to be active."""
    assert run.launch
    mask = variable(_NAME, int(has_me is TRUE), _ALL, "data")
    size, below, first, last = (variable(_NAME, 0, most, "data") for most in (WARP, WARP - 1, WARP, WARP))
    is_whole, other = asked is not None and asked.poly.value in (-1, _ALL), variable("a lane", 0, WARP - 1)
    known = _of_another_lane(run, state, has_me, other, is_whole)
    run.launch.votes[mask.top] = Vote(mask, has_me, is_whole, size, below, first, last, other, known)
    lane = lane_of(run.launch)
    leaders = (*(eq(lane, n) for n in (first - 1, last - 1, 0, WARP - 1)), has_me & le(below, 0))
    parts = tuple(tallies.part(run, state, when=has_me))
    run.launch.tallies[size.top] = tallies.Tally(size, parts, run.coordinates, leaders)
    return Int(mask, (), True)


def _in_lane(launch: Launch, lane: Poly) -> Rewriter | None:
    """From this thread's place to that of another lane of its warp. None if a warp may span rows of the block."""
    (x, y, z), width = launch.thread.thread, launch.block[0].value
    is_plain = x.value is None and (y == z == ZERO or (width and width % WARP == 0))
    return Rewriter({x.top: div(x, WARP) * WARP + lane}) if is_plain else None


def _is_placed(launch: Launch, term: Poly | Cond, rounds: tuple[Atom, ...] = ()) -> bool:
    """Whether it depends on nothing of a thread's but its place, and these rounds."""
    return all(v.role == "thread" or v in rounds for v in variables_in(term, above=launch.threads_born))


def is_of_warp(launch: Launch, term: Poly | Cond, rounds: tuple[Atom, ...] = ()) -> bool:
    """Whether it is the same in all lanes that are in the same `rounds`, as `threadIdx.x / 32` is."""
    if not _is_placed(launch, term, rounds) or not (moved := _in_lane(launch, lane := variable("a lane", 0, WARP - 1))):
        return False
    return lane.top not in variables_in(moved.poly(term) if isinstance(term, Poly) else moved.cond(term))


def _of_another_lane(run: Run, state: State, has_me: Cond, lane: Poly, is_whole: bool) -> Cond:
    """The parts of a test that depend only on a thread's place, for that lane of this warp."""
    launch = run.launch
    assert launch
    if (moved := _in_lane(launch, lane)) is None:
        return TRUE
    rounds = run.rounds if is_whole and all(is_of_warp(launch, guard, run.rounds) for guard in state.guards) else ()
    return all_of(moved.cond(part) for part in has_me.conjuncts if _is_placed(launch, part, rounds))


def count_bits(run: Run, state: State, name: str, p: Poly) -> Poly | None:
    """`popcount`, `ffs` or `clz` of a vote, `ffs` of some of its lanes, or `popcount` of those up to this one."""
    assert run.launch
    lane, known = lane_of(run.launch), run.launch.votes
    for whole, kept in _maskings(p):
        origin = masks.origin(run, whole) if name == "ffs" else whole
        if (mask := masks.bare(origin, WARP)) not in known:
            continue
        vote = known[mask]
        if origin is not whole and kept is None:
            found = _some_lane(run.launch, state, vote, p)
        elif kept is None:
            found = {"popcount": vote.size, "ffs": vote.first, "clz": WARP - vote.last}[name]
        elif name == "popcount" and _same_bits(state, kept, power(lane) - 1):
            found = vote.below
        elif name == "popcount" and _same_bits(state, kept, power(lane) * 2 - 1):
            found = vote.below + ite(vote.has_me, ONE, ZERO)
        else:
            continue
        run.assumed["the lanes of a vote make the same call"] = None
        if vote.is_whole and run.rounds:
            run.assumed["the lanes of a vote of the whole warp are in the same round"] = None
        state.assume(vote.facts(lane))
        return found
    return None


def _some_lane(launch: Launch, state: State, vote: Vote, part: Poly) -> Poly:
    """The number, plus 1, of a lane that is left in `part` of the mask."""
    number = variable(_NAME, 0, WARP, "data")
    launch.voters[number.top] = vote
    state.assume(le(number, vote.last))
    state.assume(masks.is_empty(state, part, WARP) | ge(number, 1))
    state.assume(le(number, 0) | (ge(number, vote.first) & vote.has(number - 1)))
    return number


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
