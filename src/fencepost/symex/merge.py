"""Joins paths. A merged state stands for exactly the union of its parts, or for more where memory differs."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, TypeVar

from fencepost.ir.flow import flow_of
from fencepost.ir.nodes import Function, Space
from fencepost.models.machine import THROWN
from fencepost.symex import memory, packing, rows, stored_integers
from fencepost.symex.integers import beside
from fencepost.symex.run import Run
from fencepost.symex.state import FOREIGN, UNSET, Cell, Contents, State, Text
from fencepost.symex.values import NOTHING, Flt, Int, Object, Pack, Ptr, Value, choose, variables_of
from fencepost.terms import TRUE, Atom, Cond, all_of, any_of, between, const, ite, sealed
from fencepost.terms.cond import choose as choose_cond

K = TypeVar("K")
# Paths that disagree on a constant or an allocation are easier to prove apart, up to these many.
_MOST_APART_ON_HOST, _MOST_APART_ON_DEVICE = 24, 4
_HALVING = 800  # blocks run again for paths that are apart, after which half as many may be
_MOST_FAMILIES = 300
_LEAST_SIZES = 256  # values of an option that is more than a flag or a mode


def merge_similar(run: Run, states: list[State]) -> list[State]:
    if len(states) < 2:
        return states
    thrown = [state for state in states if THROWN in state.notes]
    if 0 < len(thrown) < len(states):
        return merge_similar(run, [state for state in states if state not in thrown]) + merge_similar(run, thrown)
    most = _MOST_APART_ON_DEVICE if run.launch or run.guessing else _MOST_APART_ON_HOST
    most = min(most, max(_MOST_APART_ON_HOST >> run.repeated // _HALVING, 2))
    most = 1 if run.hasty else most
    # Tables of buffers that loops have filled to different lengths merge very badly, so they get more room.
    families: dict[tuple[Object, ...], list[State]] = {}
    for state in states:
        families.setdefault(() if run.launch else state.series, []).append(state)
    if len(families) > _MOST_FAMILIES or run.rushed:
        return merge_all(run, states)
    groups = [group for family in families.values() for group in _similar(run, family, most)]
    return [merged for group in groups for merged in merge_all(run, group)]


def _similar(run: Run, states: list[State], most: int) -> list[list[State]]:
    groups: list[list[State]] = []
    for state in states:
        group = next((g for g in groups if not any(_differ(run, state, other) for other in g)), None)
        if group is None:
            groups.append([state])
        else:
            group.append(state)
        if len(groups) > most:
            return [states]
    return groups


def merge_all(run: Run, states: list[State]) -> list[State]:
    """At most one state. The closest relatives go first, so that their conditions cancel."""
    if len(states) < 2:
        return states
    depth = min(_shared(states[0].guards, state.guards) for state in states)
    branches: dict[tuple[Cond, ...], list[State]] = {}
    for state in states:
        branches.setdefault(state.guards[depth : depth + 1], []).append(state)
    parts = states if len(branches) == 1 else [s for branch in branches.values() for s in merge_all(run, branch)]
    result = parts[-1:]
    for state in parts[-2::-1]:
        merged = _merge(run, state, result[0]) if result else state
        result = [merged] if merged else []
    return result


def _shared(a: Sequence[Any], b: Sequence[Any]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x is not y and x != y), min(len(a), len(b)))


def _frames(state: State) -> list[dict[int, Value]]:
    return [*state.callers[1:], state.registers]


def _differ(run: Run, a: State, b: State) -> bool:
    if a.notes != b.notes:
        return True
    for (_, live, _), mine, theirs in zip(run.frames[::-1], _frames(a)[::-1], _frames(b)[::-1], strict=False):
        if mine is not theirs and any(_clash(mine.get(r), theirs.get(r)) for r in live):
            return True
    for obj, contents in a.memory.items():
        other = b.memory.get(obj)
        if other is contents:
            continue
        if other is None:
            if obj.space in (Space.HEAP, Space.DEVICE) and contents.dead is not TRUE and not isinstance(obj.site, str):
                return True
        elif TRUE not in (contents.dead, other.dead):
            if any(at in other.cells and _clash(c.value, other.cells[at].value) for at, c in contents.cells.items()):
                return True
        elif contents.dead != other.dead and not obj.space.is_scoped:
            return True
    return False


def _clash(a: Value | None, b: Value | None) -> bool:
    if a is b:
        return False
    if isinstance(a, Int) and isinstance(b, Int):
        return a.poly.value is not None and b.poly.value is not None and a.poly != b.poly
    if isinstance(a, Ptr) and isinstance(b, Ptr):
        mine, theirs = ({t.object for t in p.targets if not t.object.space.is_scoped} for p in (a, b))
        return mine != theirs and not all(map(_is_text, mine | theirs))
    if isinstance(a, Pack) and isinstance(b, Pack):
        return any(x[:2] != y[:2] or _clash(x.value, y.value) for x, y in zip(a.pieces, b.pieces, strict=False))
    return False


def _is_text(obj: Object) -> bool:
    """A literal, an argument or null, as the name of a file may be."""
    return obj is NOTHING or (
        obj.space == Space.STATIC and obj.element == 1 and (obj.read_only or type(obj.site) is tuple)
    )


class _Choice:
    """Between the values of two paths. One between unrelated sizes, such as a default and an option, is sealed."""

    def __init__(self, run: Run, first: Cond, a: State, b: State) -> None:
        self.first, self._states = first, (a, b)
        self._seals = not (run.launch or run.summarising)
        self._count = run.arguments and run.arguments[1].atom
        self.bounds: list[Cond] = []

    def of(self, yes: Value, no: Value, bits: int) -> Value:
        if yes is no:
            return yes
        mine, theirs = self._states
        value = choose(self.first, beside(mine, yes, no, bits), beside(theirs, no, yes, bits))
        if not (self._seals and isinstance(yes, Int) and isinstance(no, Int) and isinstance(value, Int)):
            return value
        arms = (yes.poly, no.poly)
        if yes.poly == no.poly or not all(p.value is not None or (p.atom and self._is_apart(p.top)) for p in arms):
            return value
        (a, b), (c, d) = mine.context.range(arms[0]), theirs.context.range(arms[1])
        if max(b - a, d - c) < _LEAST_SIZES:
            return value
        self.bounds.append(between(number := sealed(value.poly), min(a, c), max(b, d)))
        return value._replace(poly=number)

    def _is_apart(self, atom: Atom) -> bool:
        """Unlike an arm of a maximum, which the test says something of."""
        return atom.kind in ("var", "sealed") and atom.variables.isdisjoint(self.first.variables - {self._count})


def _merge(run: Run, a: State, b: State) -> State | None:
    run.tick()
    n = _shared(a.guards, b.guards)
    mine, theirs = a.guards[n:], b.guards[n:]
    first = mine[0] if mine and theirs and ~mine[0] == theirs[0] else all_of(mine)
    either = any_of([all_of(mine), all_of(theirs)])
    choice = _Choice(run, first, a, b)
    merged_memory = a.memory | b.memory
    unlike = [
        obj for obj, contents in merged_memory.items() if contents is not a.memory.get(obj) or obj not in b.memory
    ]
    merged_memory.update((obj, _contents(run, choice, a, b, obj)) for obj in unlike)
    base = a.context.ancestors[_shared(a.context.ancestors, b.context.ancestors) - 1]
    running = zip(_frames(a), _frames(b), run.frames[-len(a.callers) :], strict=True)
    frames = [_registers(choice, x, y, function, live) for x, y, (function, live, _) in running]
    changed = [v for new, old in zip(frames, _frames(b), strict=True) for r, v in new.items() if v is not old[r]]
    changed += [cell.value for obj in unlike for cell in merged_memory[obj].cells.values()]
    recent = {obj: _recent(run, choice, seen, b.recent.get(obj, {}), changed) for obj, seen in a.recent.items()}
    wanted = set(either.variables).union(*map(variables_of, changed))
    facts = any_of([_still_wanted(s, len(base.conds), wanted) for s in (a, b)])
    context = base.assume(all_of(filter(_is_brief, facts.conjuncts)) if run.hasty or run.guessing else facts)
    if (context := context and context.assume(all_of(choice.bounds))) is None:
        return None
    limits = {
        key: ite(first, *(s.notes.get(key, UNSET) for s in (a, b))) for key in a.notes | b.notes if _is_limit(key)
    }
    if a.notes | limits != b.notes | limits:
        run.unsupported(a, "paths that configure the CUDA runtime differently were merged", cuts=True)
    return State(
        context,
        (*a.guards[:n], *([] if either is TRUE else either.conjuncts)),
        dict(frames[-1]),
        (a.callers[0], *frames[:-1]),
        merged_memory,
        recent,
        ite(first, a.usage, b.usage),
        a.notes | limits,
        tuple(sorted(dict.fromkeys(a.trail + b.trail), key=lambda summary: summary.born)),
        a.epochs | b.epochs,
        tuple(dict.fromkeys(a.series + b.series)),
        a.vouched & b.vouched,
        tuple(total for total in a.totals if total in b.totals),
    )


def _recent(run: Run, choice: _Choice, a: dict[K, Value], b: dict[K, Value], changed: list[Value]) -> dict[K, Value]:
    """The host also keeps a pointer that each path has stored in its own way, as one that is null for no elements."""
    kept = {key: value for key, value in a.items() if b.get(key) is value}
    for key in () if run.launch or len(kept) == len(a) else a:
        if key not in kept and isinstance(a[key], Ptr) and isinstance(b.get(key), Ptr):
            kept[key] = choice.of(a[key], b[key], 64)
            changed.append(kept[key])
    return kept


def _is_limit(note: object) -> bool:
    """Of a kernel's dynamic shared memory."""
    return isinstance(note, tuple) and note[0] == "shared"


def _is_brief(fact: Cond) -> bool:
    return fact.size <= 4


def _still_wanted(state: State, start: int, wanted: set[Atom]) -> Cond:
    """The path's own facts, without those about data that it read and has no more use for."""
    conds, guards = state.context.conds[start:], set(state.guards)
    old = frozenset().union(*[cond.variables for cond in state.context.conds[:start]])
    data = [{v for v in cond.variables if v.role == "data"} - old for cond in conds]
    wanted = set(wanted)
    for own in (*reversed(data), *data, *reversed(data)):
        if not wanted.isdisjoint(own):
            wanted |= own
    return all_of(c for c, own in zip(conds, data, strict=True) if c in guards or not own or own <= wanted)


def _registers(
    choice: _Choice, a: dict[int, Value], b: dict[int, Value], function: Function, live: Container[int]
) -> dict[int, Value]:
    if a is b:
        return a
    widths = flow_of(function).widths
    return {r: choice.of(v, b[r], widths.get(r, 0)) for r, v in a.items() if r in b and (r in live or v is b[r])}


def _contents(run: Run, choice: _Choice, a: State, b: State, obj: Object) -> Contents:
    lasting = isinstance(obj.site, str) or obj in run.initial or obj.space.is_scoped
    if (obj not in a.memory or obj not in b.memory) and not lasting:
        return a.memory.get(obj) or b.memory[obj]  # the other path never made it, so holds no pointer to it
    x, y = memory.contents_of(run, a, obj), memory.contents_of(run, b, obj)
    if x is y:
        return x
    dead = choose_cond(choice.first, x.dead, y.dead)
    if TRUE in (x.dead, y.dead):
        return (y if x.dead is TRUE else x)._replace(dead=dead)
    layers = rows.merged(a, x, b, y, _shared(x.layers, y.layers)) or memory.dropped(x.layers + y.layers)
    cells: dict[int, Cell] = {}
    end, is_cut_differently = -(1 << 70), False
    for at, size in sorted({(at, cell.size) for contents in (x, y) for at, cell in contents.cells.items()}):
        if at < end:
            start, is_cut_differently = next(reversed(cells)), True
            end = max(end, at + size)
            cells[start] = Cell(end - start, obj.unknown_bytes)
        else:
            cells[at], end = Cell(size, _cell(run, choice, (a, b), (x, y), obj, at, size)), at + size
    for state, contents in ((a, x), (b, y)) if is_cut_differently else ():
        stored_integers.retire(run, state, obj, contents.cells, cells)
    return Contents(cells, layers, dead, _text(choice.first, x.text, y.text))


def _text(first: Cond, a: Text | None, b: Text | None) -> Text | None:
    if a is None or b is None or a == b:
        return a and b
    origin = a.origin if a.origin == b.origin else a.origin and b.origin and FOREIGN
    return Text(ite(first, a.end, b.end), a.start if a.start == b.start else None, origin)


def _cell(
    run: Run, choice: _Choice, states: tuple[State, ...], held: tuple[Contents, ...], obj: Object, at: int, size: int
) -> Value:
    found = [cell.value if (cell := c.cells.get(at)) and cell.size == size else None for c in held]
    if found[0] is found[1] and found[0] is not None:
        return found[0]
    model = max((v for v in found if v is not None), key=lambda v: (Pack, Int, Flt, Ptr).index(type(v)))
    type_ = memory.type_like(model, size)
    yes, no = (
        packing.as_type(run, state, memory.read(run, state, obj, const(at), type_) if v is None else v, type_)
        for state, v in zip(states, found, strict=True)
    )
    return choice.of(yes, no, 8 * size)
