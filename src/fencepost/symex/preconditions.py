"""Checks the calls of a dispatcher that were put off: once for all of them, and then each for what that leaves open.

The shared check starts from arguments of which it knows only those guesses that are proved at every call, and from
unknown memory. What it proves thus holds for each call. Its failures prove nothing, and are never searched. It goes on
as if a failed goal held, so none of its goals may be stricter than a call's own.
"""

from __future__ import annotations

import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from fencepost.ir.nodes import short_title
from fencepost.prover import OutOfTime
from fencepost.symex import common_arguments, memory, omissions, overflows
from fencepost.symex.dispatchers import Call
from fencepost.symex.executor import Executor
from fencepost.symex.obligations import Obligation, Omission, Stack, user_place
from fencepost.symex.pace import after, interrupted_after
from fencepost.symex.run import Run
from fencepost.symex.state import Contents, PathEnds, State
from fencepost.symex.values import NULL, Hazard, Int, Object, Ptr, coin
from fencepost.terms import mark

_PROVING_SHARE = 0.3  # of a shared check's time, for its hard goals


class Shared(NamedTuple):
    """The outcome of the check of a dispatcher for several calls."""

    run: Run
    objects: dict[Object, int | str]  # by the argument that leads to each, or by its name
    proved: set[tuple[Stack, str]]  # from the dispatcher down
    left: dict[tuple[Stack, str], str]  # the goals that stay open, and their reasons


def settle(run: Run) -> None:
    groups = defaultdict[object, list[Call]](list)
    for call in run.put_off:
        groups[call.function, _layout(call), frozenset(call.state.notes.items())].append(call)
    run.put_off, waiting = [], list[tuple[Call, Shared | None]]()
    for n, calls in enumerate(groups.values()):
        shared = _check_together(run, calls, after(min(2 / (len(groups) - n), 1), run.deadline))
        waiting += [(call, shared) for call in calls]
    waiting.sort(key=lambda pair: (bool(pair[1]), len(pair[0].state.context.conds)))
    start, done = time.monotonic(), 0
    for n, (call, common) in enumerate(waiting):
        # A place is proved only once all calls are. Short of that, the time is better spent on finding its fault.
        ends = (now := time.monotonic()) + (now - start) / max(done, 1) * (len(waiting) - n)
        with run.mode(**call.mode):
            shared = _adopted(run, call, common) if common else None
            is_needless = shared is not None and (not shared.left or (done > 0 and ends > run.deadline))
            if is_needless or not _check_alone(run, call, shared):
                _leave(run, call, shared)
            done += not is_needless


def _layout(call: Call) -> tuple[object, ...]:
    """Which pointers are null or the same, and which integers may wrap with no finding."""
    objects = [arg.targets[0].object if isinstance(arg, Ptr) else None for arg in call.args]
    return tuple(
        (obj.space, objects.index(obj), arg == NULL) if obj else isinstance(arg, Int) and arg.raw
        for obj, arg in zip(objects, call.args, strict=True)
    )


def _check_together(run: Run, calls: list[Call], deadline: float) -> Shared | None:
    """None if it is not worth while, or some path was not followed to its end."""
    if len(calls) == 1 or time.monotonic() > deadline:
        return None
    run.root.hasty = False
    own, dispatcher = Run(run.program, run.options, after(1 - _PROVING_SHARE, deadline), False), calls[0].dispatcher
    state, objects = State(own.root, notes=calls[0].state.notes), dict[Object, int | str]()
    for name in dispatcher.variables:
        objects[memory.static(own, name)] = name
    try:
        with interrupted_after(own.deadline):
            args = common_arguments.make(state, calls, objects)
            state.memory = {obj: Contents({}) for obj in objects}
            Executor(own).invoke(calls[0].function, [(state, args)])
    except (OutOfTime, PathEnds):
        return None
    own.attack_hard(deadline)
    gaps = [o for o in own.open if o.kind in ("unsupported", "timeout")]
    if own.folded or any(o.cuts or o.omission or not o.situation.thread for o in gaps):
        return None
    left = {(o.stack[1:], o.kind): o.reason for o in own.open}
    uses = (use for obj in objects for use in obj.stored.uses.values())  # of what the host may have stored
    left |= {(use.stack[1:], overflows.KIND): overflows.REASON.format(use.what) for use in uses}
    unclear = {o.situation.thread.launch for o in gaps if o.situation.thread}
    leaning = {(stack, overflows.KIND) for stack in own.leaning}
    proved = {
        (s[1:], kind) for s, kind in own.checked - leaning if all(s[: len(launch)] != launch for launch in unclear)
    }
    return Shared(own, objects, proved - left.keys(), left)


def _actual(run: Run, call: Call, shared: Shared) -> dict[Object, Object]:
    return {
        obj: memory.static(run, key) if isinstance(key, str) else call.target(key).object
        for obj, key in shared.objects.items()
    }


def _adopted(run: Run, call: Call, shared: Shared) -> Shared:
    """As it applies to this call. It has taken the arguments not to have overflowed."""
    own, sites = shared.run, {obj.site: actual.site for obj, actual in _actual(run, call, shared).items()}
    run.accesses |= {(*run.stack, *stack[1:]): on_device for stack, on_device in own.accesses.items()}
    for instr, touched in own.touched.items():
        run.touched.setdefault(instr, set()).update((sites[t[0]], None, None) if t[0] in sites else t for t in touched)
    run.reached |= own.reached
    run.launch_sites |= own.launch_sites
    run.kernels |= own.kernels
    run.assumed |= own.assumed
    run.owners |= own.owners
    with suppress(OutOfTime):
        if overflows.are_ruled_out(call.state.context, call.hazards):
            return shared
    return shared._replace(proved=set(), left=shared.left | {((), overflows.KIND): "an argument may have overflowed"})


def _check_alone(run: Run, call: Call, shared: Shared | None) -> bool:
    """False if there is no time for it."""
    granted = {((*run.stack, *stack), kind) for stack, kind in (shared.proved if shared else ())}
    logged, born = len(run.log), mark()
    with suppress(OutOfTime), run.mode(granted=run.granted | granted, interrupted=run.stack, frames=list(run.frames)):
        if time.monotonic() < run.deadline:
            with interrupted_after(run.deadline):
                Executor(run).invoke(call.function, [(call.state.fork(), call.args)])
            if any(w.object.born < born and w.object not in call.changed for w in run.log[logged:]):
                run.unsupported(call.state, "this call changes memory that it is not given; raise --timeout")
            return True
    return False


def _leave(run: Run, call: Call, shared: Shared | None) -> None:
    """The call has not been checked alone."""
    anywhere, function, kernels = run.situation(State(run.root)), call.function, tuple(call.dispatcher.kernels)
    name = short_title(function.title)
    if shared is None:
        blocks = [block for each in (function, *kernels) for block in each.blocks]
        omissions.report(run, call.state, f"`{name}`", blocks, Omission(frozenset([run.instr]), kernels))
        return
    listed = {(user_place(o.stack), o.reason) for o in run.open if o.kind == "timeout"}
    for (stack, _), reason in shared.left.items():
        doubt = f"{reason}; time ran out before each call of `{name}` was checked alone; raise --timeout"
        if (key := (user_place((*run.stack, *stack)), doubt)) not in listed:
            listed.add(key)
            run.open.append(Obligation("timeout", (*run.stack, *stack), doubt, None, anywhere))
    for obj, actual in _actual(run, call, shared).items():
        overflows.keep_with(run, actual, call.state, (Hazard(coin()),) if obj.stored.cases else ())
