"""What one rank of an MPI job learns from rank 0 when they meet: its tests of the inputs, and what it broadcasts.

Rank 0 is one of the ranks that the run stands for. So each path that comes to a meeting also says, with 0 for the rank,
how rank 0 may come to it. Only what is said of inputs that all ranks share is kept, which errs toward knowing less.
"""

from __future__ import annotations

from itertools import islice

from fencepost.ir.labels import MOST_RANKS, RANK, RANK_COUNT
from fencepost.ir.nodes import I64
from fencepost.symex import memory, packing
from fencepost.symex.job import LateOffer, Offer
from fencepost.symex.strings import SymbolicStrings
from fencepost.symex.values import Int, Value
from fencepost.terms import TRUE, ZERO, Atom, Cond, Poly, Rewriter, all_of, any_of, eq, lt, ne, variable, variables_in

_MOST_CELLS = 64
_ASSUMED = (
    f"the MPI job has at most {MOST_RANKS:,} ranks (--assume '{RANK_COUNT} <= ...'), all with the same arguments, "
    "and the others do their part in each call"
)


class SymbolicRanks:
    def __init__(self, strings: SymbolicStrings) -> None:
        self.run, self.state, self.strings, self.job = strings.run, strings.state, strings, strings.run.job

    def count(self) -> Int:
        self.run.assumed[_ASSUMED] = None
        if RANK_COUNT in self.run.unread:
            self.run.inputs[RANK_COUNT] = self.run.unread.pop(RANK_COUNT)
        return Int(self.run.input(RANK_COUNT, 1, MOST_RANKS))

    def own(self) -> Int:
        count, rank = self.count().poly, self.run.input(RANK, 0, MOST_RANKS - 1)
        self.state.assume(lt(rank, count))
        return Int(ZERO if count.value == 1 else rank)

    def decided(self, end: Value, example: Value) -> Int:
        limit = self._number(end)
        if (most := self.state.context.range(limit)[1] - 1) <= 0:
            return Int(ZERO)
        chosen = variable("a number that other ranks decide", 0, most, "vague")
        self.state.assume(lt(chosen, limit))
        return Int(chosen)

    def note_read(self, label: str) -> None:
        """Ranks may read different files at one place."""
        rank, where = self.run.inputs.get(RANK), label.partition("@")[2]
        is_first = rank is not None and self.state.context.range(rank)[1] == 0
        self.job.readers[where] = is_first and self.job.readers.get(where, True)

    def offer(self, meeting: Value, data: Value, length: Poly) -> None:
        run, job, rank = self.run, self.job, self.own().poly
        if run.guessing or not run.checking or not job.listens or rank is ZERO:
            return
        as_first = Rewriter({rank.top: ZERO})
        facts = [part for cond in self.state.context.conds for part in as_first.cond(cond).conjuncts]
        if (context := self.state.context.assume(all_of([eq(rank), *facts]))) is None:
            return
        as_first = Rewriter({rank.top: ZERO}, context.truth)
        first, last = self._span(meeting)
        if first == last and not run.rounds:
            made = Offer(tuple(filter(self._is_common, facts)), self._cells(data, length, as_first))
            if made in job.offers.setdefault(first, []):
                return
            job.offers[first].append(made)
        else:
            job.blurred = min(job.blurred, first)
        if any(first <= heard <= last for heard in job.heard):
            raise LateOffer

    def accept(self, meeting: Value, waits: Value, data: Value, length: Poly) -> None:
        run, state, (number, last) = self.run, self.state, self._span(meeting)
        offers = self.job.offers.get(number)
        if not offers or number != last or number >= self.job.blurred or run.rounds or run.guessing:
            return
        self.job.heard.add(number)
        does_wait, ways = ne(self._number(waits)), [list(offer.facts) for offer in offers]
        if state.context.truth(does_wait) and (target := self.strings.only(data)):
            for at, size in [key for key in offers[0].cells if all(key in offer.cells for offer in offers)]:
                if state.context.range(length)[0] >= at + size:
                    value = _one_of([offer.cells[at, size] for offer in offers], ways)
                    memory.write(run, state, target.object, target.offset + at, size, value)
        known = {part for cond in state.context.conds for part in cond.conjuncts}
        ways = [[fact for fact in way if fact not in known] for way in ways]
        for fact in (*(fact for fact in ways[0] if all(fact in way for way in ways)), any_of(map(all_of, ways))):
            state.assume(~does_wait | fact)

    def _number(self, value: Value) -> Poly:
        return packing.as_type(self.run, self.state, value, I64).poly  # type: ignore[union-attr]

    def _span(self, value: Value) -> tuple[int, int]:
        return self.state.context.range(self._number(value))

    def _is_common(self, *terms: Cond | Poly) -> bool:
        return all(map(self._is_shared, variables_in(*terms)))

    def _is_shared(self, atom: Atom) -> bool:
        if atom in self.job.common:
            return True
        if setting := self.run.command.settings.get(atom):
            others = (v for v in self.job.steered.get(atom, ()) if v.role in ("input", "data", "vague"))
            return setting.is_verbatim and all(map(self._is_shared, others))
        is_input = atom.role == "input" and atom.name in self.run.inputs
        return is_input and (atom.name.startswith("argv[") or self.job.readers.get(atom.name.partition("@")[2], False))

    def _cells(self, data: Value, length: Poly, as_first: Rewriter) -> dict[tuple[int, int], Int]:
        target = self.strings.only(data) if length.value else None
        if target is None or (start := target.offset.value) is None:
            return {}
        cells = memory.contents_of(self.run, self.state, target.object).cells
        found = {
            (at - start, size): _rewritten(value, as_first)
            for at, (size, value) in cells.items()
            if start <= at <= start + length.constant - size and isinstance(value, Int)
        }
        return {
            key: value
            for key, value in islice(found.items(), _MOST_CELLS)
            if self._is_common(value.poly, *(hazard.holds for hazard in value.hazards))
        }


def _rewritten(value: Int, rewriter: Rewriter) -> Int:
    hazards = [hazard._replace(holds=rewriter.cond(hazard.holds), on_exit=None) for hazard in value.hazards]
    return Int(rewriter.poly(value.poly), tuple(h for h in hazards if h.earlier or h.holds is not TRUE), value.raw)


def _one_of(values: list[Int], ways: list[list[Cond]]) -> Int:
    """Adds to each way what the value is on it."""
    if len(set(values)) == 1:
        return values[0]
    ranges = [value.poly.range() for value in values]
    chosen = variable("a number that rank 0 broadcasts", min(lo for lo, _ in ranges), max(hi for _, hi in ranges))
    for value, way in zip(values, ways, strict=True):
        way.append(eq(chosen, value.poly))
    hazards = [hazard for value in values for hazard in value.hazards]
    return Int(chosen, tuple(hazards), any(value.raw for value in values))
