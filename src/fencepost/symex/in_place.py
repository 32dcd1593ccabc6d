"""A kernel that changes each element in place, as in `a[i] += d`, reads what the buffer held before the launch.

No other thread or round writes that element. One pass of the launch suggests this, and the next verifies it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from fencepost.ir.nodes import Space
from fencepost.prover import Context
from fencepost.symex.coverage import by_place, is_own_element
from fencepost.symex.history import Element, Write
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import State
from fencepost.symex.values import Object
from fencepost.symex.windows import Rival
from fencepost.terms import ZERO, Atom, Poly, Rewriter, const, variable, variables_in

_ROUNDS = [variable("round", 0, 1 << 66) for _ in range(4)]  # by depth, since each pass has its own counters


def _element(
    launch: Launch, context: Context, at: Poly, size: int | None, coordinates: Sequence[Atom]
) -> Element | None:
    """None unless each thread and round has another."""
    own = [v for v in coordinates if v > launch.born]
    rounds = [v for v in own if v.role == "round"]
    if not size or len(rounds) > len(_ROUNDS) or not set(own).issuperset(variables_in(at, above=launch.born)):
        return None
    number, rest = at.divide(const(size))
    if rest != ZERO or (digits := by_place(context, number, own)) is None:
        return None
    by_depth = Rewriter(dict(zip(rounds, _ROUNDS, strict=False)))
    return Element(size, by_depth.poly(number), tuple(by_depth.poly(v.poly) for v in digits))


def is_untouched(run: Run, context: Context, obj: Object, at: Poly, size: int) -> bool:
    """Whether only a later write of this thread and round can reach these bytes."""
    launch = run.launch
    assert launch
    if run.recursions or (owned := launch.owned.get(obj)) is None:
        return False
    if any(write.object is obj for write in run.log[launch.log_start :]):
        return False
    return _element(launch, context, at, size, run.coordinates) == owned


def is_own_shared(run: Run, state: State, obj: Object, at: Poly, size: int, rivals: Iterable[Rival]) -> bool:
    """Whether each thread writes only its own element between these barriers, and this one has yet to."""
    launch = run.launch
    assert launch
    if run.recursions or any(rival.place != (at, const(size)) for rival in rivals):
        return False
    has_written = any(write.object is obj and write.epochs & state.epochs for write in run.log[launch.log_start :])
    if has_written or any(now > min(state.epochs) for now in run.rounds):
        return False
    place = [p.top for p in launch.thread.thread if p.value is None]
    return is_own_element(state.context, at, size, place, launch.threads_born)


def verify(launch: Launch, writes: list[Write]) -> bool:
    """Whether this pass has written as the last one did. If not, the object has no owners from here on."""
    stable = True
    for obj in launch.contested:
        if obj.space == Space.SHARED or launch.owned.get(obj, ()) is None:
            continue
        each = {_element(launch, w.context, w.offset, w.length.value, w.coordinates) for w in writes if w.object is obj}
        found = each.pop() if len(each) == 1 else None
        if launch.owned.setdefault(obj, found) != found:
            launch.owned[obj], stable = None, False
    return stable
