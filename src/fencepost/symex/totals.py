"""A sum or a maximum that one loop of the host has taken bounds a later loop over the same terms.

Programs measure, allocate, and then fill. Round k of the later loop is told what round k of the earlier one has read
and added, in variables of its own. That the cursor stays behind that sum is a guess, which is proved as any other.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fencepost.ir.flow import Loop
from fencepost.ir.nodes import PTR, int_type
from fencepost.prover import Effort, prove, simplify
from fencepost.symex import memory
from fencepost.symex.carried import Footprint, Slot
from fencepost.symex.history import Write
from fencepost.symex.invariants import Variable, unit_of
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import ANYTHING, Flt, Int, Object, Ptr, Value, another, as_in_round, variables_of
from fencepost.terms import ZERO, Atom, Cond, Poly, Rewriter, all_of, between, eq, le, lt, variable, variables_in

_MOST_TOTALS, _MOST_CURSORS = 3, 4  # that one loop is tried with
_MOST_FACTS = 40
_UNCHANGED = Int(ZERO)
Seal = tuple[Poly, int]  # a key in `State.recent`, which any write to the object removes


class Read(NamedTuple):
    object: Object
    at: Poly
    size: int
    value: Value


@dataclass(frozen=True, eq=False)
class Total:
    """It has risen from `first` to `last` in `count` rounds. The variables above `born` belong to any one of them."""

    first: Poly
    last: Poly
    count: Poly
    born: int
    round: Atom
    before: Atom  # the sum at the start of that round
    after: Poly
    facts: Cond
    reads: tuple[Read, ...]  # which the objects still held when the loop ended
    inner: tuple[Total, ...]  # of the loops in the round
    seal: Seal  # on the objects that are unchanged since
    given: dict[Atom, Poly] = field(default_factory=dict)  # the variables of one round of the loops around it

    def objects(self) -> set[Object]:
        return {read.object for read in self.reads}.union(*(each.objects() for each in self.inner))

    def variables(self) -> set[Atom]:
        own = variables_in(self.first, self.last, self.count, self.after, self.facts, *(r.at for r in self.reads))
        return set(own).union(*(_variables(r.value) for r in self.reads), *(each.variables() for each in self.inner))

    def only_of(self, objects: Container[Object]) -> Total:
        reads = tuple(read for read in self.reads if read.object in objects)
        return replace(self, reads=reads, inner=tuple(each.only_of(objects) for each in self.inner))


def _new_seal() -> Seal:
    return variable("any place", 0, 1 << 62), 0


def _put(seal: Seal, objects: Iterable[Object], state: State) -> None:
    for obj in objects:
        state.recent[obj] = {**state.recent.get(obj, {}), seal: _UNCHANGED}


def sealed_in(state: State, objects: Iterable[Object]) -> Seal:
    _put(seal := _new_seal(), objects, state)
    return seal


def _variables(value: Value) -> set[Atom]:
    if isinstance(value, Flt):
        return {*variables_in(*value.stand_ins or ())}
    return {*variables_of(value), *variables_in(*(hazard.holds for hazard in value.hazards))}


class Finished(NamedTuple):
    """The last pass of a summary."""

    footprint: Footprint
    back: State
    rounds: Poly
    writes: list[Write]
    started: int  # the run's work before it

    @property
    def born(self) -> int:
        return self.footprint.born

    def publish(self, cursors: dict[Slot, Variable], exits: list[State]) -> None:
        """An integer that no round lowers is a total."""
        for slot, v in cursors.items():
            if v.is_noise or slot.objects:
                continue
            before, after = v.symbol.poly, slot.number(slot.get(self.footprint.run, self.back))
            if after != before and prove(self.back.context, between(after, before, v.symbol.hi), Effort.NORMAL):
                total = self._total(v, after)
                for state in exits:
                    state.totals += (total,)
                    _put(total.seal, total.objects(), state)

    def _total(self, v: Variable, after: Poly) -> Total:
        inner = [t for t in self.back.totals if t.born > self.born and t.before in after.variables()]
        kept = {obj for total in inner for obj in total.objects() if obj.born < self.born and self._is_unchanged(obj)}
        facts = [part for cond in self.back.context.conds if cond.rank > self.born for part in cond.conjuncts]
        return Total(
            v.start,
            v.symbol.poly,
            self.rounds,
            self.born,
            self.rounds.top,
            v.symbol,
            after,
            all_of([fact for fact in facts if fact.rank > self.born][-_MOST_FACTS:]),
            tuple(self._reads()),
            tuple(total.only_of(kept) for total in inner),
            _new_seal(),
        )

    def _reads(self) -> Iterator[Read]:
        for obj, seen in self.back.recent.items():
            for (at, size), value in seen.items() if obj.born < self.born and not (obj.row or obj.keeps) else ():
                is_own = size > 0 and any(v > self.born for v in _variables(value))
                if is_own and (self._is_unchanged(obj) or self._is_own_slot(obj, at, size)):
                    yield Read(obj, at, size, value)

    def _is_unchanged(self, obj: Object) -> bool:
        """On the ways out of the loop too."""
        is_written = obj.last_set > self.started or any(write.object is obj for write in self.writes)
        return not is_written and obj not in self.footprint.changed

    def _is_own_slot(self, obj: Object, at: Poly, size: int) -> bool:
        """Whether no other round writes there."""
        stride, first = at.split(self.rounds.top)
        is_apart = abs(stride.value or 0) >= size and first.rank < self.born and obj.last_set <= self.started
        return is_apart and all((w.offset, w.length.value) == (at, size) for w in self.writes if w.object is obj)


class Echo:
    """The round of a total that has the same number as the running one of `loop`."""

    def __init__(self, total: Total, loop: Loop, rounds: Poly, cursors: list[Variable], born: int) -> None:
        self.total, self.loop, self._rounds, self._born = total, loop, rounds, born
        own = sorted(v for v in total.variables() | {total.before} if v > total.born)
        fresh = {v: another(v, v.lo, v.hi) for v in own}
        self._values = total.given | fresh | {total.round: rounds}
        self._rewriter = Rewriter(self._values)
        self.before, self.after = fresh[total.before].top, self._rewriter.poly(total.after)
        self._seal = _new_seal()
        self._spoilt: set[Object] = set()  # where a round has been seen to write ahead
        self.is_there = lt(rounds, total.count)
        self.bound = le(self.before.poly, total.last)
        self.paces = [guess for v in cursors[:_MOST_CURSORS] for guess in self._paces(v)]

    def _paces(self, cursor: Variable) -> Iterator[Cond]:
        """One of the two may count bytes, and the other elements."""
        total, now = self.total, cursor.symbol.poly
        term = unit_of([total.after - total.before.poly], total.born)
        step = unit_of([new - now for _, new in cursor.nexts], self._born)
        for a, b in dict.fromkeys([(1, 1), (term, step)]):
            yield le((now - cursor.start) * a, (self.before.poly - total.first) * b)

    def _trusted(self, entry: State) -> set[Object]:
        own = {read.object for read in self.total.reads} - self._spoilt
        return {obj for obj in own if self.total.seal in entry.recent.get(obj, {})}

    def begin(self, entry: State, head: State) -> None:
        """Guesses that no earlier round has written what this one reads."""
        _put(self._seal, self._trusted(entry), head)

    def holds(self, entry: State, writes: list[Write], started: int) -> bool:
        """Whether that guess is true of a round with these writes. If not, the next `begin` guesses less."""
        trusted = self._trusted(entry)
        for obj, at, size, _ in self.total.reads:
            if obj.last_set > started or not all(self._trails(w, at, size) for w in writes if w.object is obj):
                self._spoilt.add(obj)
        return trusted.isdisjoint(self._spoilt)

    def _trails(self, write: Write, at: Poly, size: int) -> bool:
        """Whether it lies behind what all later rounds read, as in a scan in place."""
        at = self._rewriter.poly(at)
        (stride, first), gap, length = at.split(self._rounds.top), (at - write.offset).value, write.length.value
        if not (stride.value and length and gap is not None and first.rank < self._born):
            return False
        return gap + stride.value >= length if stride.value > 0 else gap + stride.value + size <= 0

    def enter(self, run: Run, state: State) -> None:
        """Each time that the round has passed a test of the loop, until it is known to have a counterpart."""
        total, rewriter, within = self.total, self._rewriter, le(self.after, self.total.last)
        if within in state.context.known or not prove(state.context, self.is_there, Effort.NORMAL):
            return
        facts = rewriter.cond(total.facts) & le(self.before.poly, self.after) & within
        state.context = state.context.assume(facts) or state.context
        for read in total.reads:
            if self._seal in state.recent.get(read.object, {}):
                self._recall(run, state, read._replace(at=simplify(state.context, rewriter.poly(read.at))))
        for each in total.inner:
            first, last, count = map(rewriter.poly, (each.first, each.last, each.count))
            given = {v: p for v, p in self._values.items() if v < each.born}
            state.totals += (replace(each, first=first, last=last, count=count, seal=total.seal, given=given),)

    def _recall(self, run: Run, state: State, read: Read) -> None:
        obj, at, size, value = read
        if isinstance(value, Ptr):  # each index has its own object for a row
            found = memory.read(run, state, obj, at, PTR)
            if isinstance(found, Ptr) and all(t.object is not ANYTHING for t in (*value.targets, *found.targets)):
                same = eq(self._rewriter.poly(value.offset), found.offset)
                state.context = state.context.assume(same) or state.context
            return
        if isinstance(value, Flt) and value.op == "unknown" and value.stand_ins:
            position, nan = map(self._rewriter.poly, value.stand_ins)
            value = Flt("unknown", value.bits, stand_ins=(position, nan), is_data=True, origin=value.origin)
        elif isinstance(value, Int):
            value = as_in_round(value, self._rewriter, {})
            _equate(run, state, read._replace(value=value))
        else:
            return
        state.recent[obj] = {(at, size): value} | state.recent[obj]


def _equate(run: Run, state: State, read: Read) -> None:
    """The object's history may relate this integer to others, as a length to the size of its row."""
    obj, at, size, value = read
    has_history = size <= 8 and memory.contents_of(run, state, obj).layers  # a longer read is the length of a string
    found = memory.read(run, state, obj, at, int_type(8 * size), fresh=True) if has_history else None
    if isinstance(found, Int) and isinstance(value, Int):
        gap = found.poly - value.poly  # they have the same bits
        if max(map(abs, state.context.range(gap))) < 1 << 8 * size:
            state.context = state.context.assume(eq(gap)) or state.context


def useful(entry: State, scanned: set[Object]) -> list[Total]:
    """The latest from which some buffer has its size, those inside one, and those of what is now `scanned`."""
    sizes = {v for obj in entry.memory for v in obj.size.variables()} if entry.totals else set()
    return [t for t in entry.totals if t.given or t.before in sizes or scanned & t.objects()][-_MOST_TOTALS:]
