"""A std::string whose block a summary has lost is taken to be a valid one, with any text.

A block is lent to it for as long as nothing is written near it. Once it changes, every block that it may have had is
*forfeit*: a pointer into one may dangle, and its string is lost too. These err toward `unknown`.
"""

from __future__ import annotations

from fencepost.ir.nodes import PTR
from fencepost.symex import access, elastic, memory
from fencepost.symex.strings import SymbolicStrings
from fencepost.symex.values import ANYTHING, Int, Object, Ptr, Value, pointer
from fencepost.terms import FALSE, Poly, variable

_ASSUMPTION = "a std::string in memory whose contents are not followed is a valid one"
_BLOCK, _LENGTH = 1 << 60, (1 << 60) + 1  # the sizes under which `State.recent` keeps them


def adopt(strings: SymbolicStrings, string: Value, block: Value) -> None:
    for holder in _holders(strings, string):
        strings.run.texts.setdefault(holder, {}).update((t.object, False) for t in strings.pointer(block).targets)


def _holders(strings: SymbolicStrings, string: Value) -> list[Object]:
    return [target.object for target in access.feasible(strings.state, strings.pointer(string))]


def _is_lost(strings: SymbolicStrings, string: Value) -> bool:
    run, state = strings.run, strings.state
    block = strings.pointer(access.load(run, state, strings.pointer(string), PTR))
    for _, obj, _ in access.feasible(state, block):
        is_forfeit = (obj.row.family if obj.row else obj) in run.forfeit
        if obj is ANYTHING or (is_forfeit and memory.contents_of(run, state, obj).dead is not FALSE):
            return True
    return False


def lent(strings: SymbolicStrings, string: Value) -> tuple[Ptr, Poly] | None:
    """Its characters and their count; None if it has its own."""
    if not _is_lost(strings, string):
        return None
    run, state, place = strings.run, strings.state, strings.only(string)
    run.assumed.update([(_ASSUMPTION, None)] * run.checking)
    seen = state.recent.get(place.object, {}) if place else {}
    if place and isinstance(old := seen.get((place.offset, _BLOCK)), Ptr):
        count = seen.get((place.offset, _LENGTH))
        is_good = len(old.targets) == 1 and memory.contents_of(run, state, old.targets[0].object).dead is FALSE
        if is_good and isinstance(count, Int) and old.targets[0].object.gauge:
            return old, count.poly
    length = variable("the length of a string that is not followed", 0, run.options.max_memory)
    block = elastic.create(run, state, length + 1).targets[0].object
    strings.put(pointer(block), length, None)
    for holder in _holders(strings, string):
        run.texts.setdefault(holder, {})[block] = True
    if place:
        own: dict[tuple[Poly, int], Value] = {
            (place.offset, _BLOCK): pointer(block),
            (place.offset, _LENGTH): Int(length),
        }
        state.recent[place.object] = seen | own
    return pointer(block), length


def give_up(strings: SymbolicStrings, string: Value) -> bool:
    """For a string that is about to change or end. Gives whether it is lost, so that nothing more is to be done."""
    run, is_lost = strings.run, _is_lost(strings, string)
    if is_lost:
        run.touch(None)
        run.allocations += 1  # so that a short loop is unrolled, which may know the string
        run.assumed.update([(_ASSUMPTION, None)] * run.checking)
        adopt(strings, string, access.load(run, strings.state, strings.pointer(string), PTR))
    for holder in _holders(strings, string):
        family = holder.row and holder.row.family
        alike = [each for each in run.texts if family in (each.family, each.row and each.row.family)] if family else []
        for each in (holder, *alike):
            elastic.forfeit(run, strings.state, each, only_lent=run.guessing or not is_lost)
    return is_lost
