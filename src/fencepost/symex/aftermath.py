"""What the last pass of a summary tells the code after the loop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fencepost.symex import barriers, totals
from fencepost.symex.completion import Completion
from fencepost.symex.history import Layer, Related, Write
from fencepost.symex.recurrences import Recurrence
from fencepost.symex.state import State
from fencepost.symex.tables import Tables, publish_by_cursor
from fencepost.symex.values import Int
from fencepost.terms import const

if TYPE_CHECKING:
    from fencepost.symex.rough import Exits, Rough


def complete(
    summary: Rough, writes: list[Write], layers: list[Layer], backs: list[State], exits: Exits, related: Related
) -> None:
    completion = Completion(summary.entry, summary.rounds, summary.born, backs, exits)
    reads = completion.reads(summary.run, summary.footprint.changed)
    rest = [*writes, *reads]
    for slot in summary.numeric() if any(isinstance(write.what, Int) for write in rest) else ():
        if (now := summary.now(slot)) == summary.symbol(slot):
            nexts = [slot.number(slot.get(summary.run, back)) for back in backs]
            completion.bound(rest, now, nexts, max((o.element for o in slot.objects if o.gauge), default=1), related)
            packed = completion.packed(rest, now, slot.number(slot.start), nexts)
            rest = [write for write in rest if write not in packed]
            for layer in layers if not isinstance(slot, Recurrence) or len(layers) > 1 else ():
                if isinstance(slot.start, Int) or slot.objects == [layer.object]:
                    completion.fill(summary.run, layer, now, slot.number(slot.start), nexts, bool(slot.objects))
    completion.relate(summary.run, rest, related)
    completion.generalise(rest)
    completion.publish(summary.run, reads)


def leave(summary: Rough, exits: Exits, backs: list[State], stopped: bool) -> None:
    for _, state in exits:
        state.epochs = state.epochs.union(*(back.epochs for back in backs))
    if summary.run.launch and summary.run.deep and summary.footprint.synchronises:
        ends = [state for _, state in exits]
        barriers.leave_loop(summary.run, summary.run.launch, summary.entry, backs, ends, summary.born)
    if len(exits) == 1 and not stopped:
        exits[0][1].guards = summary.entry.guards  # whatever enters the loop comes out here


def pin_rounds(summary: Rough, state: State) -> None:
    """After a fixed number of rounds, the values that leave are the same on all paths through the loop."""
    lo, hi = state.context.range(summary.rounds)
    if lo == hi:
        summary.footprint.restate(state, {summary.rounds.top: const(lo)})


def publish(
    summary: Rough,
    backs: list[State],
    exits: list[State],
    writes: list[Write],
    started: int,
    related: Related | None,
) -> None:
    """The tables that it has filled, and its totals."""
    run, cursors = summary.run, summary.cursors()
    if len(backs) == 1:
        totals.Finished(summary.footprint, backs[0], summary.rounds, writes, started).publish(cursors, exits)
    Tables(run, summary.rounds, summary.born, backs, started, related).publish(writes, exits)
    for slot, v in cursors.items() if len(backs) > 1 else ():
        nexts = {back: slot.number(slot.get(run, back)) for back in backs}
        publish_by_cursor(run, v, nexts, summary.born, started, writes, exits)
