"""What a block's barrier makes visible: the writes to shared memory since the one before, as a layer.

After a branch or a loop, the one before is one of several. A write may then have been published already, and
overwritten since. It hides only the layers that are older than it, which errs toward more values.
"""

from __future__ import annotations

from dataclasses import replace

from fencepost.ir.nodes import Space
from fencepost.symex import memory, tallies
from fencepost.symex.history import Add, Layer, Write
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Object, Ptr
from fencepost.terms import FALSE


def publish(run: Run, state: State, launch: Launch) -> None:
    launch.closed |= state.epochs
    waiting: dict[Object, dict[Write, int]] = {}
    for n, write in enumerate(run.log[launch.log_start :], launch.log_start):
        if write.object.space == Space.SHARED and write.epochs & state.epochs:
            waiting.setdefault(write.object, {})[write] = n
            launch.published.add(write)
    for obj, writes in waiting.items():
        contents = memory.contents_of(run, state, obj)
        for layer in _on_top(run, state, launch, contents.layers, _lasting(writes)):
            contents = contents._replace(layers=memory.layered(run, contents, layer))
        state.memory[obj] = contents


def _lasting(writes: dict[Write, int]) -> dict[Write, int]:
    """Without those that the same thread surely replaces, as a constructor replaces its base class's table."""
    later: dict[object, list[Write]] = {}
    kept = []
    for write in reversed(writes):
        over = later.setdefault((write.offset, write.length, write.coordinates), [])
        is_replaced = any(write.context.known.issuperset((*other.guards, *other.branches)) for other in over)
        if isinstance(write.what, Add) or not is_replaced:
            kept.append(write)
        over += [write] * isinstance(write.what, Int | Ptr)
    return {write: writes[write] for write in reversed(kept)}


def _on_top(run: Run, state: State, launch: Launch, below: tuple[Layer, ...], writes: dict[Write, int]) -> list[Layer]:
    """`writes` have their places in the log, from the earliest."""

    def layer(own: list[Write]) -> Layer:
        return Layer(own, launch.threads_born, tallies.alike(run), logged=len(run.log), guards=state.guards)

    latest = max((each.logged for each in below), default=0)
    if not (stale := [write for write, n in writes.items() if n < latest]):
        return [layer([*writes])]
    first = next(n for n, each in enumerate(below) if each.logged > writes[stale[0]])
    unsure = [replace(write, guards=(FALSE,)) if write in stale else write for write in writes]
    return [layer(stale), *below[first:], layer(unsure)]


def leave_loop(run: Run, launch: Launch, entry: State, backs: list[State], exits: list[State], born: int) -> None:
    """The end of a round and the start of the next lie between the same two barriers."""
    for epochs in launch.reads.values():
        if any(epochs & back.epochs for back in backs):
            epochs |= entry.epochs
    launch.stable &= launch.windows.join(entry.epochs.union(*(back.epochs for back in backs)))
    shared = (held for state in exits for obj, held in state.memory.items() if obj.space == Space.SHARED)
    for layer in (layer for held in shared for layer in held.layers):
        if layer.guesses and layer.born > born:  # it now stands for all the rounds
            layer.logged = len(run.log)
