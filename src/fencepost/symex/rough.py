"""The rough pass over a loop: one round from arbitrary values, which shows what changes and guesses by how much."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from fencepost.ir import bit_loops
from fencepost.ir.flow import Loop, flow_of
from fencepost.ir.nodes import Block
from fencepost.prover import Effort, prove, simplify
from fencepost.symex import counts, invariants, limited
from fencepost.symex.carried import Footprint, Key, Slot
from fencepost.symex.history import Write
from fencepost.symex.invariants import Variable
from fencepost.symex.recurrences import Recurrence
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Ptr, signed_range
from fencepost.terms import (
    FALSE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    any_of,
    div,
    ge,
    le,
    mark,
    maximum,
    variable,
    variables_in,
)

MOST_PASSES = 12
_ANY = 1 << 66

Exits = list[tuple[Block, State]]


class Round(NamedTuple):
    backs: list[State]
    exits: Exits


Body = Callable[[list[State]], Round]


class Rough:
    def __init__(self, run: Run, loop: Loop, entry: State, body: Body) -> None:
        self.run, self.loop, self.entry, self.body = run, loop, entry, body
        self.born = mark()
        self.footprint = Footprint(run, loop, entry, self.born)
        self.rounds = variable("round", 0, _ANY, "round")
        self.footprint.guesses.round = None if run.crowd else self.rounds.top
        self.symbols: dict[Key, Poly] = {}
        self.variables: dict[Key, Variable] = {}
        self.leaders: dict[Key, Key] = {}  # of the slots that are guessed to equal another, and have no variable
        self.stay: Cond = FALSE
        self.tests: list[Cond] = []
        self.hopes: list[Cond] = []
        self.indexed: list[Cond] = []
        self.writes: list[Write] = []
        self.allocates = self.looks_up = self.launches = self.walks_list = False
        self.backs: list[State] = []
        self.recurrences: list[Recurrence] = []
        for slot in map(self.footprint.slots.__getitem__, bit_loops.fading(flow_of(run.frames[-1][0]), loop)):
            run.fading |= {self.symbol(slot).top: slot.start.poly} if isinstance(slot.start, Int) else {}

    def numeric(self) -> list[Slot]:
        return [slot for slot in (*self.footprint.slots.values(), *self.recurrences) if slot.numeric]

    def _free(self) -> tuple[int, int]:
        """How many slots have a symbol, and how many pointers into constants, whose offset is fixed until it moves."""
        slots = self.numeric()
        return len(slots), sum(obj.read_only and obj not in slot.fixed for slot in slots for obj in slot.objects)

    def symbol(self, slot: Slot) -> Poly:
        if slot.key not in self.symbols:
            lo, hi = (0, 1) if slot.type.bits == 1 else signed_range(slot.type.bits + 1)
            self.symbols[slot.key] = variable("a variable that changes in a loop", lo, hi)
        return self.symbols[slot.key]

    def now(self, slot: Slot) -> Poly:
        slot = self.footprint.slots[self.leaders[slot.key]] if slot.key in self.leaders else slot
        known = self.variables.get(slot.key)
        return known.start + self.rounds * known.step if known and known.step is not None else self.symbol(slot)

    def probe(self, rising: Container[Key] = ()) -> Exits:
        """Runs a round from arbitrary values, with no checks, to see what changes and by how much.

        The `rising` variables are taken to be no lower than at the start, which keeps out a first round's branch.
        """
        run, outermost = self.run, not self.run.guessing
        point, allocations, lookups, launches = run.savepoint(), run.allocations, run.lookups, run.launches
        listings = run.listings
        with run.mode(guessing=True, checking=False, summarising=(*run.summarising, self.born)):
            for _ in range(MOST_PASSES):
                run.roll_back(point)
                head, _ = self.footprint.head({s.key: s.value(self.symbol(s), ()) for s in self.numeric()})
                risen = all_of(ge(self.symbol(s), s.number(s.start)) for s in self.numeric() if s.key in rising)
                head.context = head.context.assume(risen) or head.context
                with run.mode(hopes=[], indexed=[]):
                    backs, exits = self.body([head.fork()])
                    self.hopes, self.indexed = run.hopes, run.indexed
                self.writes = run.log[point[1] :]
                free, known = self._free(), set(self.footprint.slots)
                if self.footprint.widen(head, backs, self.writes) or free == self._free():
                    break
                self.footprint.doubt_elements(known)
            if outermost:
                run.roll_back(point)
                self.allocates = run.allocations != allocations
                self.launches = run.launches != launches
                self.looks_up = run.lookups != lookups
                self.walks_list = run.listings != listings
            self._learn(backs, exits)
            self.footprint.remember()
            run.hopes += () if outermost else self._hopes_for_outer_loop()
            for _, state in () if outermost else exits:
                self._guess_final_values(state)
        return exits

    def _hopes_for_outer_loop(self) -> Iterator[Cond]:
        """What the first round needs of its variables, for an outer loop to keep."""
        variables = [*self.variables.values()]
        first = Rewriter({v.symbol: v.start for v in variables})
        marks = {v.symbol for v in variables if v.is_mark}
        uneven = [v for v in variables if v.step is None and not v.is_noise]
        inherited = {v.symbol for v in uneven if v.start.value is None}
        for hope in dict.fromkeys(self.hopes):
            own = variables_in(hope, above=self.born)
            if marks & hope.variables or (own and inherited.issuperset(own)):
                yield first.cond(hope)
        yield from (cap for v in uneven for cap in invariants.caps(v, self.born))
        yield from (cap for v in uneven for cap in limited.for_outer_loop(v, self.stay, self.born))
        yield from map(first.cond, (*limited.flagged(uneven, self.stay, self.born), *self.capacities(variables)))

    def capacities(self, variables: list[Variable]) -> Iterator[Cond]:
        gauges = {obj.gauge for obj in self.footprint.changed if obj.is_recycled}
        sizes = [v for key, v in self.variables.items() if not isinstance(key, int) and key[0] in gauges]
        return invariants.capacities(sizes, variables, self.born)

    def _guess_final_values(self, state: State) -> None:
        """Puts the trip count into the values that leave, so that an outer loop can see their steps."""
        test = self.even().cond(~all_of(state.guards[len(self.entry.guards) :][-1:]))
        slope, first = test.poly.split(self.rounds.top)
        if test.kind == "ne" and slope.value and slope.value * self.entry.context.range(first)[0] > 0:
            slope, first = -slope, -first
        if test.parts or max(slope.rank, first.rank) > self.born or slope.range()[0] >= 0:
            self.footprint.restate(state, {v.symbol: v.start for v in self.variables.values() if v.step == ZERO})
            return
        count = div(first, -slope) + (test.kind == "ge")
        if not prove(self.entry.context, ge(count), Effort.NORMAL):
            count = maximum(count, ZERO)
        for v in self.variables.values():
            if v.step is None and not v.is_noise and (most := invariants.greatest_step(v, self.born)):
                state.context = state.context.assume(le(v.symbol.poly, v.start + count * most)) or state.context
        ends = {v.symbol: v.start + count * v.step for v in self.variables.values() if v.step is not None}
        sums = {x: Rewriter({self.rounds.top: count}).poly(p) for x, p in self.formulas().items()}
        self.footprint.restate(state, ends | sums)

    def formulas(self) -> dict[Atom, Poly]:
        uneven = [v for v in self.variables.values() if v.step is None and len(v.nexts) == 1 and not v.takes_data]
        steps = {v.symbol: self.even().poly(v.nexts[0][1] - v.symbol.poly) for v in uneven}
        paces = ((v, counts.pace_until_spent(steps[v.symbol], v.symbol, self.born)) for v in uneven)
        unspent = Rewriter({v.symbol: v.start + self.rounds * pace for v, pace in paces if pace})
        sums = ((v, counts.total(unspent.poly(steps[v.symbol]), self.rounds, self.born)) for v in uneven)
        return {v.symbol: v.start + total for v, total in sums if total is not None}

    def _learn(self, backs: list[State], exits: Exits) -> None:
        depth, self.backs = len(self.entry.guards), backs
        self.stay = any_of(all_of(back.guards[depth:]) for back in backs)
        self.tests = [guard for state in (*backs, *(s for _, s in exits)) for guard in state.guards[depth:]]
        for slot in self.numeric():
            symbol = self.symbol(slot)
            news = [(back.context, slot.number(slot.get(self.run, back))) for back in backs]
            nexts = [(context, symbol + simplify(context, new - symbol)) for context, new in news]
            start = slot.number(slot.start)
            steps = {ZERO if new == start else new - symbol for _, new in nexts} or {ZERO}
            step = steps.pop() if len(steps) == 1 else None
            even = step is not None and step.rank < self.born and (slot.type.bits > 1 or step == ZERO)
            is_mark = not isinstance(slot.key, int) and slot.key[0].is_family
            self.variables[slot.key] = Variable(
                symbol.top, start, slot.type.bits, step if even else None, nexts, is_mark=is_mark
            )
            if not even and self.run.arguments and self.run.command.learn(symbol.top, start, nexts, self.born):
                self.variables[slot.key] = self.variables[slot.key]._replace(is_option=True)
                self.run.job.steered[symbol.top] = self._deciding([new for _, new in news])
                if isinstance(slot.start, Ptr):  # a name, which no number spells
                    del self.run.command.settings[symbol.top]
        self.run.links.update([v.symbol for v in self.variables.values() if v.takes_data or self._takes_sum(v)])
        for key in invariants.exchanged(self.variables):
            self.variables[key] = self.variables[key]._replace(step=ZERO)
        for key in () if self.run.deep else invariants.noisy(self.variables):
            self.variables[key] = self.variables[key]._replace(is_noise=not self.variables[key].is_option)

    def _deciding(self, nexts: list[Poly]) -> list[Atom]:
        """What an option's value may depend on, beside the command line."""
        found = variables_in(*self.tests, *nexts, *(slot.number(slot.start) for slot in self.numeric()))
        own = self.run.command.parsers.keys() | self.run.command.words.keys()
        return [v for v in found if v < self.born or (v.role == "data" and v not in own)]

    def _takes_sum(self, v: Variable) -> bool:
        """Whether an inner loop adds to it what it reads from a buffer."""
        inner = (new.top for _, new in v.nexts if new.atom and new.top not in (p.top for p in self.symbols.values()))
        return v.step is None and not self.run.links.isdisjoint(inner)

    def even(self) -> Rewriter:
        return invariants.in_round(self.variables.values(), self.rounds)

    def cursors(self) -> dict[Slot, Variable]:
        """The host's sums, and its other integers and pointers that advance unevenly."""
        pairs = ((slot, self.variables.get(slot.key)) for slot in (() if self.run.crowd else self.numeric()))
        uneven = {slot: v for slot, v in pairs if v and v.step is None and not (v.is_option or v.is_mark)}
        return {slot: v for slot, v in uneven.items() if v.bits > 8 and v.start.rank < self.born}
