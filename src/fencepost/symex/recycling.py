"""A block that the rounds of a summarised loop replace, as a workspace that grows is, keeps one elastic object.

At the end of a round, the new block takes the object over. Other pointers to the old one become unknown, and so do the
contents. Both err toward `unknown`.
"""

from __future__ import annotations

from fencepost.prover import Effort, prove
from fencepost.symex import access, elastic, memory, overflows, stored_integers
from fencepost.symex.carried import Footprint, Slot
from fencepost.symex.history import Write
from fencepost.symex.rough import Body, Round
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import ANYTHING, NOTHING, WILD, Object, Ptr, Target, pointer
from fencepost.terms import FALSE, TRUE, ZERO, any_of, ite, mark


def prepare(run: Run, footprint: Footprint, writes: list[Write], entry: State, body: Body) -> Body | None:
    """Changes `entry`, and gives the body to go with it. None if no block is replaced."""
    tabled = {t.object for write in writes if isinstance(write.what, Ptr) for t in write.what.targets}
    groups: dict[Object, list[Slot]] = {}
    for new, slots in footprint.renewed.items():
        taken = any(slot in group for group in groups.values() for slot in slots)
        if not (taken or new in tabled) and (block := _take_over(run, entry, slots, new)):
            groups[block] = slots

    def recycling(heads: list[State]) -> Round:
        born = mark()
        done = body(heads)
        for back in done.backs:
            for block, slots in groups.items():
                _replace(run, back, block, slots, born)
        return done

    return recycling if groups else None


def _pointer(run: Run, state: State, slot: Slot) -> Ptr:
    value = slot.get(run, state)
    return value if isinstance(value, Ptr) else WILD


def _take_over(run: Run, state: State, slots: list[Slot], like: Object) -> Object | None:
    """The slots hold one block, or null. They are led to an elastic one in its place."""
    starts = [slot.start for slot in slots if isinstance(slot.start, Ptr)]
    olds = [(when, obj) for when, obj, _ in starts[0].targets]
    is_block = all(obj is NOTHING or _is_like(obj, like) for _, obj in olds)
    if not is_block or any([target[:2] for target in start.targets] != olds for start in starts):
        return None
    size = ZERO
    for when, obj in olds:
        size = ite(when, elastic.size_of(run, state, obj), size)
    block = elastic.create(run, state, size, like.space).targets[0].object
    block.name, block.site, block.align = like.name, None, min(like.align, *(obj.align for _, obj in olds))
    block.is_recycled, block.may_be_null = True, any(obj is NOTHING or obj.may_be_null for _, obj in olds)
    dead = any_of(when & memory.contents_of(run, state, obj).dead for when, obj in olds)
    state.memory[block] = state.memory[block]._replace(dead=dead)
    for _, obj in olds:
        if obj is not NOTHING:
            _retire(run, state, obj, block, ANYTHING)
        if obj in run.regrown:
            run.regrown[block] = run.regrown[obj]
    for slot, start in zip(slots, starts, strict=True):
        slot.put(run, state, pointer(block, slot.number(start))._replace(hazards=start.hazards))
    return block


def _is_like(obj: Object, other: Object) -> bool:
    return obj.space == other.space and obj.size_known and not (obj.row or obj.keeps or isinstance(obj.site, str))


def _retire(run: Run, state: State, old: Object, heir: Object, pointers_to: Object) -> None:
    overflows.keep_with(run, heir, state, old.bulk_hazards)
    stored_integers.retire(run, state, heir, memory.contents_of(run, state, old).cells, {})
    elastic.redirect(state, old, pointers_to)
    state.memory[old] = memory.contents_of(run, state, old)._replace(dead=TRUE)


def _replace(run: Run, state: State, block: Object, slots: list[Slot], born: int) -> None:
    for when, new, _ in _targets(run, state, slots[0]):
        is_null = block.may_be_null and all(Target(when, NOTHING, ZERO) in _targets(run, state, slot) for slot in slots)
        is_fit = _is_like(new, block) and new.align >= block.align and new.may_be_null <= block.may_be_null
        if not (is_null or (new.born > born and is_fit)):
            continue
        size, held = elastic.size_of(run, state, new), memory.contents_of(run, state, block)
        dead = (when & memory.contents_of(run, state, new).dead) | (~when & held.dead)
        elastic.set_size(run, state, block, ite(when, size, elastic.size_of(run, state, block)))
        elastic.redirect(state, block, ANYTHING, only=when)
        if is_null:
            for slot in slots:
                slot.put(run, state, elastic.redirected(state, _pointer(run, state, slot), NOTHING, block))
        else:
            _retire(run, state, new, block, block)
        memory.forget(run, state, block)
        is_alive = prove(state.context, ~dead, Effort.NORMAL)
        state.memory[block] = state.memory[block]._replace(dead=FALSE if is_alive else dead)


def _targets(run: Run, state: State, slot: Slot) -> list[Target]:
    return access.feasible(state, _pointer(run, state, slot))
