"""Spares the passes that only guess at a loop's summary the costly calls and loops that tell them nothing.

Such a part has been seen to change nothing but floats and bulk data. The pass that checks the loop runs it, and
verifies every guess, so a wrong memory of it costs time or precision and never a verdict. Without this, each level
of loops around a part would multiply its cost.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from fencepost.ir.flow import Loop
from fencepost.ir.nodes import Block, Function
from fencepost.models.machine import THROWN
from fencepost.symex import memory, rows
from fencepost.symex.history import Write
from fencepost.symex.omissions import Calls, Results
from fencepost.symex.rough import Exits
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.values import Flt, Int, Pack, Ptr, unknown
from fencepost.terms import ZERO, mark

_COSTLY = 100  # work
_COUNTERS = ("allocations", "launches", "lookups")


@dataclass
class Change:
    """Of one object."""

    is_bulk: bool = False  # it is written at symbolic offsets, or by many threads
    keeps_cells: bool = True
    keeps_text: bool = True
    lost: set[int] = field(default_factory=set)  # cells
    floats: dict[int, Cell] = field(default_factory=dict)

    def take_in(self, olds: list[Contents], new: Contents) -> bool:
        """Whether it can stand for this one too."""
        self.keeps_cells &= bool(new.cells) or not self.is_bulk
        self.keeps_text &= new.text is not None
        self.lost.update(at for old in olds for at in old.cells if at not in new.cells)
        for at, cell in new.cells.items():
            if any(old.cells.get(at) == cell for old in olds):
                continue
            if isinstance(cell.value, Flt):
                self.floats[at] = Cell(cell.size, Flt("unknown", cell.value.bits))
            elif isinstance(cell.value, Pack) and not cell.value.pieces:
                self.lost.add(at)
            else:
                return False
        return new.text is None or any(new.text == old.text for old in olds)


class Effect(NamedTuple):
    changes: dict[object, Change]  # by the objects' sites, since each pass makes its own
    counts: tuple[int, ...]
    target: Block | None = None  # of a loop's exits


def call(run: Run, function: Function, calls: Calls, invoke: Callable[[Calls], Results]) -> Results:
    is_own = run.instr.place and run.instr.place.in_user_code
    if not (_is_in_summary(run) and is_own and function.returns.kind in ("void", "float")):
        return invoke(calls)
    if effect := _recalled(run, function):
        return [(_repeated(run, state, effect), unknown(function.returns)) for state, _ in calls]
    watch = _Watch(run, function, [state for state, _ in calls])
    results = invoke(calls)
    watch.remember([state for state, _ in results if THROWN not in state.notes])
    return results


def loop(run: Run, own: Loop, entry: State, execute: Callable[[], Exits]) -> Exits:
    if not _is_in_summary(run):
        return execute()
    if (effect := _recalled(run, own)) and effect.target:
        state = _repeated(run, entry.fork(), effect)
        state.registers |= {phi.dest: unknown(phi.type) for phi in effect.target.phis}
        return [(effect.target, state)]
    watch = _Watch(run, own, [entry])
    exits = execute()
    targets = {target for target, state in exits if THROWN not in state.notes}
    is_silent = len(targets) == 1 and all(phi.type.kind == "float" for target in targets for phi in target.phis)
    watch.remember([state for _, state in exits if THROWN not in state.notes], next(iter(targets), None), is_silent)
    return exits


def _is_in_summary(run: Run) -> bool:
    return bool(run.summarising) and not run.recursions


def _recalled(run: Run, part: Function | Loop) -> Effect | None:
    """A deep run also sifts its guesses at what is written."""
    effect = None if run.checking else run.effects.get((part, run.calls), run.effects.get((part, ())))
    return None if effect and effect.changes and run.deep and not run.guessing else effect


def _repeated(run: Run, state: State, effect: Effect) -> State:
    for name, count in zip(_COUNTERS, effect.counts, strict=True):
        setattr(run, name, getattr(run, name) + count)
    others = [*run.statics.values(), *([run.launch.dynamic] if run.launch else [])]
    for obj in dict.fromkeys((*state.memory, *others)) if effect.changes else ():
        if (change := effect.changes.get(obj.site)) is None:
            continue
        state.recent.pop(obj, None)
        if change.is_bulk:
            run.log.append(Write(obj, run.instr, state.context, state.guards, ZERO, obj.size, None, state.epochs))
        if not memory.is_concurrent(run, obj):
            old = memory.contents_of(run, state, obj)
            cells = {at: cell for at, cell in old.cells.items() if change.keeps_cells and at not in change.lost}
            layers = rows.as_layers(rows.tables(old)) if change.is_bulk else old.layers
            state.memory[obj] = Contents(
                cells | change.floats, layers, old.dead, old.text if change.keeps_text else None
            )
            obj.last_set = run.work
    return state


class _Watch:
    """Over one real run of a part."""

    def __init__(self, run: Run, part: Function | Loop, states: list[State]) -> None:
        self._run, self._part, self._born = run, part, mark()
        self._before = [State(s.context, memory=dict(s.memory), notes=s.notes, epochs=s.epochs) for s in states]
        self._work, self._logged, self._hints = run.work, len(run.log), self._hints_now()
        self._counts = [getattr(run, name) for name in _COUNTERS]

    def _hints_now(self) -> tuple[int, int]:
        return len(self._run.hopes), len(self._run.indexed)

    def remember(self, after: list[State], target: Block | None = None, is_silent: bool = True) -> None:
        """Its runs on other paths count too. It `is_silent` if it hands on no integer or pointer in a register."""
        run, key = self._run, (self._part, self._run.calls)
        if not after or (known := run.effects.get(key, Effect({}, ()))) is None:
            return
        if key not in run.effects and run.work - self._work < _COSTLY:
            return
        hints = (*run.hopes[self._hints[0] :], *run.indexed[self._hints[1] :])
        if is_silent and all(hint.rank > self._born for hint in hints) and self._note(after, known.changes):
            counts = tuple(getattr(run, name) - old for name, old in zip(_COUNTERS, self._counts, strict=True))
            run.effects[key] = Effect(
                known.changes, tuple(map(max, zip_longest(counts, known.counts, fillvalue=0))), target
            )
        else:
            run.effects[key] = None
        # One that has changed nothing is taken to do so whoever calls it.
        is_pure = (effect := run.effects[key]) and not effect.changes and run.effects.get((self._part, ()), effect)
        run.effects[self._part, ()] = effect if is_pure else None

    def _note(self, after: list[State], changes: dict[object, Change]) -> bool:
        """Whether there is no more to the changes than floats and bulk data."""
        writes = [write for write in self._run.log[self._logged :] if write.object.born < self._born]
        if any(isinstance(w.what, Ptr) or (isinstance(w.what, Int) and w.object.space.is_scoped) for w in writes):
            return False
        written = {write.object for write in writes}
        for obj in written:
            changes.setdefault(obj.site, Change()).is_bulk = True
        for state in after:
            if not any((state.notes, state.epochs) == (old.notes, old.epochs) for old in self._before):
                return False
            for obj, new in state.memory.items():
                if obj.born > self._born or any(new is old.memory.get(obj) for old in self._before):
                    continue
                olds = [memory.contents_of(self._run, old, obj) for old in self._before]
                if not obj.space.is_scoped and all(new.dead != old.dead for old in olds):
                    return False
                is_touched = obj in written or obj.last_set >= self._work  # else it differs where paths have merged
                if is_touched and not changes.setdefault(obj.site, Change()).take_in(olds, new):
                    return False
        return True
