"""Loops are summarised for every round at once, or unrolled to a proved end. They are never cut off."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from typing import Protocol

from fencepost.ir.flow import Flow, Loop, callee_name, instructions_under
from fencepost.ir.nodes import link_name
from fencepost.prover import Effort, prove
from fencepost.symex import access, recycling, traits
from fencepost.symex.carried import Key
from fencepost.symex.containers import Outgrown
from fencepost.symex.rough import Body, Exits, Round
from fencepost.symex.run import Run, TooCoarse
from fencepost.symex.state import PathEnds, State
from fencepost.symex.summaries import Renews, Summariser
from fencepost.symex.values import ANYTHING, NULL, Hazard, Int, Ptr, coin, pointer, signed_range
from fencepost.terms import (
    FALSE,
    atoms_in,
    variable,
)

_MOST_ROUNDS = 66  # a 64-bit variable that doubles, with room to leave
_MOST_COPIES = 1200
SHORT = 2  # rounds that cost less than a summary
_MOST_SHORT_COPIES = 8
_MOST_LAUNCH_ROUNDS = 3  # that are unrolled before a summary has been tried
_MOST_LEVELS = 8  # likewise, where each looks its sizes up in a table
_MOST_REPLACING_ROUNDS = 16  # likewise, of a loop that replaces a block
_MOST_FILLING = 4000  # work
_MOST_NODES, _MOST_SEARCHING = 130, 3000  # rounds, and work
_MOST_VECTORS = 8
_MOST_LISTED = 1000  # rounds
_LOCAL_STATIC = re.compile(r"_Z(GV)?Z|\w+\.\w")  # its link name in C++, its guard's, and its name in C
_STALLED = 4  # rounds in which no range has changed
_TANGLED = 24  # atoms in a value


class Rounds(Protocol):
    def __call__(self, heads: list[State], plain: bool = False) -> Round: ...


def execute(run: Run, flow: Flow, loop: Loop, entry: State, body: Rounds, short: bool) -> Exits:
    """A container that a few plain rounds fill stays exact."""
    point, frames = run.savepoint(), list(run.frames)
    try:
        return _execute(run, flow, loop, entry, body, short)
    except Outgrown:
        run.roll_back(point)
        run.frames = frames
        if run.summarising or (exits := _walk(run, entry, body, run.work + _MOST_FILLING)) is None:
            raise
        return exits


def _execute(run: Run, flow: Flow, loop: Loop, entry: State, body: Rounds, short: bool) -> Exits:
    if _is_listed(loop) and (exits := _walk(run, entry, body, rounds=_MOST_LISTED, is_single=False)) is not None:
        return exits
    if loop in run.over_vectors:
        if (exits := _walk(run, entry, body, rounds=_MOST_VECTORS + 1, is_single=False)) is not None:
            return exits
        run.over_vectors.remove(loop)
    if _is_constant(flow, loop, entry) and (exits := _walk(run, entry, body)) is not None:
        return exits
    if (
        short
        and run.unrolled <= _MOST_SHORT_COPIES
        and (exits := _unroll(run, loop, entry, body, SHORT + 1, 1, not run.launch)) is not None
    ):
        return exits
    if run.hasty:
        return _in_haste(run, flow, loop, entry, body)
    if not run.launch and flow.chases_pointers(loop) and (exits := _chase(run, loop, entry, body)) is not None:
        return exits
    if run.launch and flow.chases_pointers(loop) and (exits := _walk(run, entry, body)) is not None:
        return exits
    starts = [entry.registers[phi.dest] for phi in loop.header.phis]
    stirs = flow.only_stirs(loop) and any(isinstance(start, Int) and start.poly.value is None for start in starts)
    geometric = flow.is_geometric(loop) and not run.guessing and not run.tentative and not stirs
    if geometric and _is_heavy(run, flow, loop) and (exits := _try_summary(run, loop, entry, body)) is not None:
        return exits
    if geometric and (exits := _unroll_geometric(run, loop, entry, body)) is not None:
        return exits
    if not run.guessing and (known := run.allocating.pop(loop, None)) is not None:
        # It was unrolled on another path, which spares the rough pass on this one.
        exits = _unroll(run, loop, entry, body, _MOST_ROUNDS, known, True)
        if exits is not None:
            run.allocating[loop] = known
            return exits
    summary = Summariser(run, loop, entry, body)
    rough = summary.probe()
    if not (run.launch or summary.launches) and traits.wanders(summary):
        exits = (
            _chase(run, loop, entry, body)
            if traits.moves(summary) or traits.scans(summary)
            else _walk(run, entry, body)
        )
        if exits is not None:
            return exits
    if run.guessing:
        return _recycled(run, summary)[1] or rough
    if _is_passed_over(run, summary):
        return rough
    if stirs:
        return summary.summarise()
    if not geometric and not run.tentative and traits.scales(summary):
        geometric = True
        if (exits := _unroll_geometric(run, loop, entry, body)) is not None:
            return exits
    few = traits.bisections(summary) or traits.table_rows(summary) or traits.corrections(summary)
    rounds = None if geometric else few or traits.worth_unrolling(summary)
    needed = traits.hands_on_buffers(summary)
    if (rounds or 0) > _MOST_LAUNCH_ROUNDS and not needed and traits.only_repeats(summary):
        rounds = None
    is_long = rounds is not None and rounds > _MOST_LAUNCH_ROUNDS and summary.launches and not (needed or run.tentative)
    is_long &= not (summary.looks_up and (rounds or 0) <= _MOST_LEVELS)
    is_long |= (rounds or 0) > _MOST_REPLACING_ROUNDS and bool(summary.footprint.renewed)
    if is_long and _is_heavy(run, flow, loop) and (exits := _try_summary(run, loop, entry, body)) is not None:
        return exits
    if rounds is not None and (exits := _unroll(run, loop, entry, body, rounds + 1, rounds, needed)) is not None:
        if summary.allocates and rounds:
            run.allocating[loop] = rounds
        return exits
    return _summarise(run, summary)


def _in_haste(run: Run, flow: Flow, loop: Loop, entry: State, body: Rounds) -> Exits:
    """Unrolls only where a summary would lose the program's buffers."""
    if not run.launch and flow.chases_pointers(loop) and (exits := _chase(run, loop, entry, body)) is not None:
        return exits
    summary = Summariser(run, loop, entry, body)
    rough = summary.probe()
    if run.guessing:
        return _recycled(run, summary)[1] or rough
    if _is_passed_over(run, summary):
        return rough
    if (recycled := _recycled(run, summary)[0]) is not summary and not traits.hands_on_buffers(recycled):
        return recycled.summarise()
    rounds = traits.worth_unrolling(summary) if traits.hands_on_buffers(summary) else None
    if rounds is not None and (exits := _unroll(run, loop, entry, body, rounds + 1, rounds, True)) is not None:
        return exits
    return _summarise(run, summary)


def _summarise(run: Run, summary: Summariser) -> Exits:
    seeds = run.deep and not run.launch and traits.seeds_table(summary)
    rising = [key for key, v in summary.variables.items() if seeds and v.step and (v.step.value or 0) > 0]
    if seeds or (not run.launch and (_sets_up_once(run, summary) or (run.deep and traits.fills_spare(summary)))):
        with run.mode(unrolled=run.unrolled * 2):
            backs, exits = summary.body([summary.entry.fork()])
            for back in backs:
                (rest := Summariser(run, summary.loop, back, summary.body, is_whole=False)).probe(rising)
                exits += rest.summarise()
        return exits
    return _completed(run, _recycled(run, summary)[0])


def _completed(run: Run, summary: Summariser) -> Exits:
    try:
        return summary.summarise(may_recycle=not (run.launch or summary.footprint.renewed))
    except Renews:
        return _recycled(run, summary)[0].summarise()


def _recycled(run: Run, summary: Summariser) -> tuple[Summariser, Exits]:
    """If its rounds replace a block, the loop with one object for all of them, and the exits of its rough pass."""
    if summary.footprint.renewed and not run.launch:
        entry = summary.entry.fork()
        if body := recycling.prepare(run, summary.footprint, summary.writes, entry, summary.body):
            recycled = Summariser(run, summary.loop, entry, body)
            return recycled, recycled.probe()
    return summary, []


def _sets_up_once(run: Run, summary: Summariser) -> bool:
    """A guess that only the first round makes a block that outlives it, or sets a function's static variable."""
    footprint = summary.footprint
    makes = footprint.keeps_new and any(slot.start == NULL for slots in footprint.renewed.values() for slot in slots)
    if not (statics := set(filter(_is_local_static, footprint.slots))) and not makes:
        return False
    point = run.savepoint()
    with run.mode(guessing=True, checking=False):
        backs = summary.body([summary.entry.fork()]).backs
        if rest := Summariser(run, summary.loop, backs[0], summary.body) if len(backs) == 1 else None:
            rest.probe()
    run.roll_back(point)
    if rest is None:
        return False
    return (makes and not rest.footprint.keeps_new) or not statics <= rest.footprint.slots.keys()


def _is_local_static(key: Key) -> bool:
    site = None if isinstance(key, int) else key[0].site
    return isinstance(site, str) and bool(_LOCAL_STATIC.match(link_name(site)))


def _is_constant(flow: Flow, loop: Loop, entry: State) -> bool:
    """Whether it works out an integer from constants alone, as a search for the highest bit of a fixed size does."""
    if not flow.only_computes(loop):
        return False
    own = {instr.dest for block in loop.blocks for instr in block.body}
    own |= {phi.dest for block in loop.blocks - {loop.header} for phi in block.phis}
    operands = {arg for block in loop.blocks for instr in block.body for arg in instr.args if isinstance(arg, int)}
    return all(
        isinstance(value := entry.registers.get(r), Int) and value.poly.value is not None for r in operands - own
    )


def _is_listed(loop: Loop) -> bool:
    """Whether a contract asks for each round to be run."""
    return any(instr.op == "call" and callee_name(instr) == "host:__fp_each_round" for instr in loop.header.body)


def _is_passed_over(run: Run, summary: Summariser) -> bool:
    """A pass that checks nothing only sifts an outer loop's guesses. A later one proves them."""
    if run.checking or run.deep or not traits.leaves_no_trace(summary) or traits.builds_table(summary):
        return False
    run.log += summary.writes
    return True


def _is_heavy(run: Run, flow: Flow, loop: Loop) -> bool:
    """A loop around loops or launches is slow to unroll. If no integer leaves it, a summary may do."""
    calls = (callee_name(instr) for instr in instructions_under(run.program, loop.blocks) if instr.op == "call")
    nested = any(inner.parent is loop for inner in flow.loops.values()) or any("cudaLaunch" in (n or "") for n in calls)
    exits = {target for block in loop.blocks for target in block.ways} - loop.blocks
    return nested and not any(phi.type.kind != "float" for target in exits for phi in target.phis)


def _try_summary(run: Run, loop: Loop, entry: State, body: Body) -> Exits | None:
    point, frames = run.savepoint(), list(run.frames)
    try:
        with run.mode(tentative=True):
            summary = Summariser(run, loop, entry.fork(), body)
            summary.probe()
            summary = _recycled(run, summary)[0]
            is_lossy = traits.hands_on_buffers(summary) or traits.builds_table(summary)
            return None if is_lossy else _completed(run, summary)
    except TooCoarse:
        run.roll_back(point)
        run.frames = frames
        return None


def _unroll_geometric(run: Run, loop: Loop, entry: State, body: Body) -> Exits | None:
    return _unroll(run, loop, entry, body, _MOST_ROUNDS, 8, may_stall=True)


def _unroll(
    run: Run,
    loop: Loop,
    entry: State,
    body: Body,
    limit: int,
    copies: int,
    needed: bool = False,
    may_stall: bool = False,
) -> Exits | None:
    if run.unrolled * copies > _MOST_COPIES or (run.hasty and not needed):
        return None
    point, states, exits, spans = run.savepoint(), [entry.fork()], [], []
    with run.mode(unrolled=run.unrolled * max(copies, 2)):
        for n in range(limit):
            states, left = body(states)
            exits += left
            if left and n + 1 in (34, limit):
                states = [state for state in states if not prove(state.context, FALSE, Effort.FULL)]
            if not states:
                return exits
            if any(_is_unwieldy(state) for state in states) or (run.hasty and not needed):
                break
            spans.append(_spans(loop, states) if left and may_stall else None)
            if spans[-1] and spans[-_STALLED:].count(spans[-1]) == _STALLED:
                break
            for state in states if n >= SHORT else ():
                _untangle(loop, state)
    run.roll_back(point)
    return None


def _spans(loop: Loop, states: list[State]) -> set[tuple[object, tuple[int, int]]]:
    """The ranges of the loop's integers, unless its tests are on none. They stall where a divisor may be 1."""
    held = [(phi, state, state.registers.get(phi.dest)) for state in states for phi in loop.header.phis]
    numbers = [(phi, state, value.poly) for phi, state, value in held if isinstance(value, Int)]
    is_tested = any(p.variables() & guard.variables for _, state, p in numbers for guard in state.guards[-1:])
    return {(phi.dest, state.context.range(p)) for phi, state, p in numbers if is_tested}


def _walk(
    run: Run, entry: State, body: Rounds, until: float = math.inf, rounds: int = _MOST_ROUNDS, is_single: bool = True
) -> Exits | None:
    """Follows a list, a tree or a string for as long as it is plain in each round whether the loop goes on."""
    point, states = run.savepoint(), [entry.fork()]
    with run.mode(unrolled=run.unrolled * 2):
        for _ in range(rounds):
            states, exits = body(states, plain=True)
            if not states:
                return exits
            if exits or (is_single and len(states) > 1) or run.work > until:
                break
    run.roll_back(point)
    return None


def _chase(run: Run, loop: Loop, entry: State, body: Rounds) -> Exits | None:
    exits = _walk(run, entry, body)
    return _search(run, loop, entry, body) if exits is None and loop not in run.unsearchable else exits


def _search(run: Run, loop: Loop, entry: State, body: Rounds) -> Exits | None:
    """Follows each way down a small tree or list whose nodes are all known, as a lookup of any key in a map takes."""
    point, waiting, exits, until = run.savepoint(), [entry.fork()], Exits(), run.work + _MOST_SEARCHING
    before = run.allocations, run.launches
    with run.mode(unrolled=run.unrolled * 2):
        for _ in range(_MOST_NODES):
            if before != (run.allocations, run.launches):  # a search only looks
                until = 0
            if not waiting or run.work > until or (heads := _at_each_node(loop, waiting[-1])) is None:
                break
            waiting.pop()
            for backs, left in (body([head]) for head in heads):
                waiting += backs
                exits += left
        else:
            until = 0
    if not waiting:
        return exits
    run.unsearchable.update([loop] * (run.work > until))
    run.roll_back(point)
    return None


def _at_each_node(loop: Loop, state: State) -> list[State] | None:
    """One path for each place at which the loop's pointers may be. None unless all of those are known."""
    states = [state]
    for register in (phi.dest for phi in loop.header.phis if phi.type.kind == "ptr"):
        parents, states = states, []
        for parent in parents:
            if not isinstance(p := parent.registers[register], Ptr):
                return None
            for when, obj, at in access.feasible(parent, p):
                if obj is ANYTHING or obj.row or at.value is None or obj.size.value is None:
                    return None
                with suppress(PathEnds):
                    (child := parent.fork()).take(when)
                    child.registers[register] = pointer(obj, at)._replace(hazards=p.hazards)
                    states.append(child)
    return states


def _untangle(loop: Loop, state: State) -> None:
    """Forgets a hash or a checksum, whose formula grows with each round. Errs toward more values."""
    for phi in loop.header.phis:
        value = state.registers.get(phi.dest)
        if isinstance(value, Int) and len(atoms_in(value.poly)) > _TANGLED:
            (lo, hi), whole = state.context.range(value.poly), 1 << phi.type.bits
            if hi - lo >= whole >> 1:
                number = variable("a variable that changes in a loop", *signed_range(phi.type.bits))
                state.registers[phi.dest] = Int(number, (Hazard(coin()),) if value.hazards else (), True)


def _is_unwieldy(state: State) -> bool:
    """The exit depends on values that grow more tangled with each round, so no end is in sight."""
    return bool(state.guards) and len(atoms_in(state.guards[-1])) > 120
