"""Summarises a loop: one round, from a state that stands for every round."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from fencepost.ir.flow import Loop, flow_of
from fencepost.ir.nodes import Block
from fencepost.prover import Context, Effort, bounds_without, prove, simplify
from fencepost.symex import aftermath, counts, histograms, invariants, overflows, queues, recurrences, totals
from fencepost.symex.carried import Footprint, Key, Slot
from fencepost.symex.guesses import settle
from fencepost.symex.history import Related, Write
from fencepost.symex.invariants import Variable
from fencepost.symex.obligations import Summary
from fencepost.symex.recurrences import Recurrence
from fencepost.symex.run import Run, Savepoint
from fencepost.symex.state import PathEnds, State
from fencepost.symex.swaps import Swaps
from fencepost.symex.values import ANYTHING, Carried, Hazard, Int, Ptr, Value, joined, signed_range
from fencepost.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    any_of,
    div,
    eq,
    ge,
    le,
    mark,
    maximum,
    variable,
    variables_in,
)

_MOST_PASSES = 12
_ANY = 1 << 66

Exits = list[tuple[Block, State]]


class Round(NamedTuple):
    backs: list[State]
    exits: Exits


class Renews(Exception):
    """A round replaces a block, which the rough pass has missed."""


Body = Callable[[list[State]], Round]


def _weakness(guess: Cond) -> tuple[bool, int, int]:
    """An order in which guesses tend to follow from those before them."""
    return guess.kind != "eq", -len(guess.variables), guess.poly.constant


def _is_square(guess: Cond, rounds: Poly) -> bool:
    return guess.kind == "eq" and rounds.top in guess.poly.split(rounds.top)[0].atoms()


def _follows(context: Context, proved: Iterable[Cond], goal: Cond) -> bool:
    """A bound is often plain from one that has just been proved."""
    if (truth := context.truth(goal)) is not None:
        return truth
    gaps = (goal.poly - cond.poly for cond in proved if cond.kind == goal.kind == "ge" and cond.rank == goal.rank)
    return any(context.range(gap)[0] >= 0 for gap in gaps) or prove(context, goal, Effort.NORMAL)


class Summariser:
    def __init__(self, run: Run, loop: Loop, entry: State, body: Body, is_whole: bool = True) -> None:
        """Unless it `is_whole`, the first round has been run, so a replay cannot count rounds by the summary."""
        self.run, self.loop, self.entry, self.body, self._is_whole = run, loop, entry, body, is_whole
        self.born = mark()
        self.footprint = Footprint(run, loop, entry, self.born)
        self.rounds = variable("round", 0, _ANY, "round")
        self.footprint.guesses.round = None if run.crowd else self.rounds.top
        self.symbols: dict[Key, Poly] = {}
        self.variables: dict[Key, Variable] = {}
        self.stay: Cond = FALSE
        self.tests: list[Cond] = []
        self.hopes: list[Cond] = []
        self.indexed: list[Cond] = []
        self.writes: list[Write] = []
        self.allocates = self.looks_up = self.launches = self.walks_list = False
        self._trusts = False
        self.backs: list[State] = []  # of the rough pass
        self._recurrences: list[Recurrence] = []
        self._swaps = Swaps(run, entry)
        self._restepped: set[Key] = set()
        self._broken: set[Cond] = set()  # guesses that have not survived a round
        self._subtle: list[Cond] = []  # those that are worth every effort
        self._latest: list[Cond] = []  # those on numbers from outside
        self._paces: list[Cond] | None = None  # guesses that only a pass which reads the buffers can make
        self._echoes: list[totals.Echo] = []
        self._numbers: dict[Cond, tuple[int, int]] = {}
        self._key = loop, run.calls, run.summarising[:1]
        self._failed = run.failed_guesses.get(self._key, set())
        self._is_familiar = self._key in run.failed_guesses
        for slot in map(self.footprint.slots.__getitem__, flow_of(run.frames[-1][0]).fading(loop)):
            run.fading |= {self.symbol(slot).top: slot.start.poly} if isinstance(slot.start, Int) else {}

    def numeric(self) -> list[Slot]:
        return [slot for slot in (*self.footprint.slots.values(), *self._recurrences) if slot.numeric]

    def _free(self) -> tuple[int, int]:
        """How many slots have a symbol, and how many pointers into constants, whose offset is fixed until it moves."""
        slots = self.numeric()
        return len(slots), sum(obj.read_only and obj not in slot.fixed for slot in slots for obj in slot.objects)

    def symbol(self, slot: Slot) -> Poly:
        if slot.key not in self.symbols:
            lo, hi = (0, 1) if slot.type.bits == 1 else signed_range(slot.type.bits + 1)
            self.symbols[slot.key] = variable("a variable that changes in a loop", lo, hi)
        return self.symbols[slot.key]

    def probe(self, rising: Container[Key] = ()) -> Exits:
        """Runs a round from arbitrary values, with no checks, to see what changes and by how much.

        The `rising` variables are taken to be no lower than at the start, which keeps out a first round's branch.
        """
        run, outermost = self.run, not self.run.guessing
        point, allocations, lookups, launches = run.savepoint(), run.allocations, run.lookups, run.launches
        listings = run.listings
        with run.mode(guessing=True, checking=False, summarising=(*run.summarising, self.born)):
            for _ in range(_MOST_PASSES):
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
            run.hopes += () if outermost else self._hopes_on_rows()
            for _, state in () if outermost else exits:
                self._guess_final_values(state)
        return exits

    def _hopes_on_rows(self) -> list[Cond]:
        """What the first round needs of the marks on rows, for an outer loop to keep."""
        marks = {v.symbol for v in self.variables.values() if v.is_mark}
        first = Rewriter({v.symbol: v.start for v in self.variables.values()})
        return [first.cond(hope) for hope in dict.fromkeys(self.hopes) if marks & hope.variables]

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
        sums = {x: Rewriter({self.rounds.top: count}).poly(p) for x, p in self._formulas().items()}
        self.footprint.restate(state, ends | sums)

    def _formulas(self) -> dict[Atom, Poly]:
        uneven = [v for v in self.variables.values() if v.step is None and len(v.nexts) == 1 and not v.takes_data]
        even = self.even()
        sums = ((v, counts.total(even.poly(v.nexts[0][1] - v.symbol.poly), self.rounds, self.born)) for v in uneven)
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
                if isinstance(slot.start, Ptr):  # a name, which no number spells
                    del self.run.command.settings[symbol.top]
        self.run.links.update([v.symbol for v in self.variables.values() if v.takes_data or self._takes_sum(v)])
        for key in invariants.exchanged(self.variables):
            self.variables[key] = self.variables[key]._replace(step=ZERO)
        for key in () if self.run.deep else invariants.noisy(self.variables):
            self.variables[key] = self.variables[key]._replace(is_noise=not self.variables[key].is_option)

    def _takes_sum(self, v: Variable) -> bool:
        """Whether an inner loop adds to it what it reads from a buffer."""
        inner = (new.top for _, new in v.nexts if new.atom and new.top not in (p.top for p in self.symbols.values()))
        return v.step is None and not self.run.links.isdisjoint(inner)

    def even(self) -> Rewriter:
        return Rewriter(
            {v.symbol: v.start + self.rounds * v.step for v in self.variables.values() if v.step is not None}
        )

    def summarise(self, may_recycle: bool = False) -> Exits:
        run = self.run
        if not run.crowd and len(self.backs) == 1:
            self._add_recurrences(self.backs[0])
        if not (run.rushed or run.crowd):
            cursors, terms = [*self.cursors().values()], histograms.terms(self)
            useful = [*totals.useful(self.entry, {obj for obj, _, _ in terms}), *histograms.totals(self, terms)]
            self._echoes = [totals.Echo(total, self.loop, self.rounds, cursors, self.born) for total in useful]
        recent = (item for back in self.backs if self._echoes for item in back.recent.items())
        read = {obj for obj, seen in recent if any(at.rank > self.born for at, _ in seen)}
        guesses = self._guesses()
        point = run.savepoint()
        # While there are variables to learn about, expect guesses to fail, and leave the checks for last.
        checking = run.checking and (
            self._is_familiar
            or all(v.step is not None or not v.is_promising(self.born) for v in self.variables.values())
        )
        # Three buffers or more may well take their turns in another order than the guessed one.
        checking &= not any(slot.rotates and len(slot.objects) > 2 for slot in self.numeric())
        self._trusts = self._is_familiar and not (run.checking or self.launches)
        # A pass without checks does not enter the kernels.
        checking = checking and (run.deep or not self.launches or self._follow_from_the_test(guesses))
        for attempt in range(_MOST_PASSES * 4):
            run.roll_back(point)
            if attempt >= _MOST_PASSES:
                guesses = []
            elif run.rushed:
                guesses, checking = self._evident(guesses), run.checking and (checking or not self.launches)
            rounds, summarising = (*run.rounds, self.rounds.top), (*run.summarising, self.born)
            echoes = [e for e in self._echoes if read & e.total.objects() or any(guess in guesses for guess in e.paces)]
            with run.mode(checking=checking, rounds=rounds, summarising=summarising, echoes=echoes):
                exits, kept = self._pass(guesses, point)
            if exits is not None and checking == run.checking:
                if run.summarising:
                    run.failed_guesses[self._key] = self._failed | {
                        n for g, n in self._numbers.items() if g not in kept
                    }
                return exits
            if may_recycle and self.footprint.renewed:
                run.roll_back(point)
                raise Renews
            checking, guesses = run.checking and exits is not None, kept
        run.unsupported(self.entry, "no summary of this loop was found", cuts=True)
        return []

    def cursors(self) -> dict[Slot, Variable]:
        """The host's sums, and its other integers and pointers that advance unevenly."""
        pairs = ((slot, self.variables.get(slot.key)) for slot in (() if self.run.crowd else self.numeric()))
        uneven = {slot: v for slot, v in pairs if v and v.step is None and not (v.is_option or v.is_mark)}
        return {slot: v for slot, v in uneven.items() if v.bits > 8 and v.start.rank < self.born}

    def _add_recurrences(self, back: State) -> None:
        sums = {v.start for v in self.variables.values() if v.step is None}
        rough = self.run, self.entry, back, self.writes, self.even(), self.rounds, self.born
        for slot in recurrences.steps(*rough):
            self.variables[slot.key] = Variable(self.symbol(slot).top, slot.number(slot.start), 64, slot.written, [])
            self._recurrences.append(slot)
        for slot in recurrences.recurrences(*rough, sums) if self.run.deep else ():
            symbol, old = self.symbol(slot), slot.read.poly.atom if isinstance(slot.read, Int) else None
            nexts = [(back.context, Rewriter({old: symbol} if old else {}).poly(slot.written))]
            self.variables[slot.key] = Variable(symbol.top, slot.number(slot.start), slot.type.bits, None, nexts)
            self._recurrences.append(slot)

    def _follow_from_the_test(self, guesses: list[Cond]) -> bool:
        """A forecast that the first pass will be the last."""
        if any(v.step is None for v in self.variables.values()):
            return False
        context = self.entry.context.assume(all_of([*guesses, *self.even().cond(self.stay).conjuncts[:1]]))
        advance = Rewriter({self.rounds.top: self.rounds + 1})
        return context is None or all(prove(context, advance.cond(guess), Effort.NORMAL) for guess in guesses)

    def _evident(self, guesses: list[Cond]) -> list[Cond]:
        """Those on the counters that the loop's tests carry over a round, so that one pass is likely to be enough."""
        on_rounds = [self.rounds.top]
        guesses = [guess for guess in guesses if variables_in(guess, above=self.born) == on_rounds]
        tests = [p for p in self.even().cond(self.stay).conjuncts if variables_in(p, above=self.born) == on_rounds]
        advance = Rewriter({self.rounds.top: self.rounds + 1})
        while context := self.entry.context.assume(all_of([*guesses, *tests])):
            kept = [guess for guess in guesses if prove(context, advance.cond(guess), Effort.NORMAL)]
            if kept == guesses:
                break
            guesses = kept
        return guesses

    def _guesses(self) -> list[Cond]:
        variables = list(self.variables.values())
        studied = [v for v in variables if v.step is not None or not self.run.rushed]
        found = invariants.candidates(studied, self.rounds, self.born, self.stay, self.tests, self.hopes)
        self._subtle = list(invariants.padding(self.even().cond(self.stay), self.rounds))
        self._subtle += [] if self.run.hasty else [eq(x.poly, p) for x, p in self._formulas().items()]
        self._subtle += () if self.run.hasty else invariants.digits(studied, self.rounds, self.born)
        self._latest = invariants.latest(studied, self.rounds, self.born, self.stay)
        found += [*self._subtle, *self._latest, *(self._paces or ())]
        gauges = {obj.gauge for obj in self.footprint.changed if obj.is_recycled}
        sizes = [v for key, v in self.variables.items() if not isinstance(key, int) and key[0] in gauges]
        found += map(self.even().cond, invariants.capacities(sizes, studied, self.born))
        found += () if self.run.launch else invariants.tallies(*self._cursors_and_counts(studied), self.born)
        found += invariants.chased(studied, self.indexed, [*self.entry.context.lengths] * self.run.deep, self.born)
        found += invariants.passed_around(studied, [*self.entry.context.lengths]) if self.run.deep else ()
        found += (guess for echo in self._echoes for guess in (*echo.paces, echo.bound))
        firsts = {v.symbol: v.start for v in variables} | {echo.before: echo.total.first for echo in self._echoes}
        at_entry = Rewriter({self.rounds.top: ZERO} | firsts)
        # A loop in a loop is summarised once in each pass of the outer one. What failed then is not tried again.
        numbered = {guess: (len(found), n) for n, guess in enumerate(found) if (len(found), n) not in self._failed}
        nexts = {v.symbol: at_entry.poly(v.nexts[0][1]) for v in variables if len(v.nexts) == 1}
        uneven = {v.symbol for v in variables if v.step is None}
        after_one = Rewriter({self.rounds.top: ONE} | nexts)
        self._numbers = {
            guess: n
            for guess, n in numbered.items()
            if guess not in self._broken
            and not (self.run.hasty and len(guess.variables & uneven) > 1)
            and after_one.cond(guess) is not FALSE
            and self._holds_on_entry(at_entry.cond(guess))
        }
        return list(self._numbers)

    def _cursors_and_counts(self, studied: list[Variable]) -> tuple[list[tuple[Variable, int]], list[Variable]]:
        slots = [(s, v) for s in self.numeric() if (v := self.variables.get(s.key)) in studied and v]
        cursors = [(v, obj.element) for slot, v in slots for obj in slot.objects if obj.gauge]
        return cursors, [v for slot, v in slots if isinstance(slot.start, Int) and not v.is_option]

    def _holds_on_entry(self, cond: Cond) -> bool:
        self.run.keep_pace()
        return prove(self.entry.context, cond, Effort.NORMAL)

    def now(self, slot: Slot) -> Poly:
        known = self.variables.get(slot.key)
        return known.start + self.rounds * known.step if known and known.step is not None else self.symbol(slot)

    def _pass(self, guesses: list[Cond], point: Savepoint) -> tuple[Exits | None, list[Cond]]:
        """One round from the guessed state. Its exits count only if every guess survives the round."""
        run, slots = self.run, self.numeric()
        carried = {slot.key: Carried() for slot in slots}
        values: dict[Key, Value] = {}
        for slot in slots:
            hazards = joined(slot.hazards(self.entry, slot.start), (Hazard(TRUE, earlier=carried[slot.key]),))
            values[slot.key] = slot.value(self.now(slot), hazards, self.rounds)
        head, layers = self.footprint.head(values)
        steps = {k: (v.start, v.step) for k, v in self.variables.items() if isinstance(k, int) and v.step is not None}
        summary = Summary(
            self.loop.header,
            run.calls,
            self.entry.guards,
            self.rounds,
            self.born,
            steps,
            self.entry.context,
            run.rounds[:-1],
        )
        head.trail = (*head.trail, summary)
        try:
            for guess in sorted(guesses, key=lambda g: (g.kind == "or", len(g.variables) > 1, _weakness(g))):
                if not prove(head.context, guess, Effort.GLANCE):
                    head.assume(guess)
            self._swaps.assume(head, slots, values)
        except PathEnds:  # they hold on entry, so the entry itself is infeasible
            return [], guesses
        for slot in self._recurrences:
            slot.put(run, head, values[slot.key])
        for echo in run.echoes:
            echo.begin(self.entry, head)
        started, trapped = run.work, len(run.traps)
        backs, exits = self.body([head.fork()])
        writes = run.log[point[1] :]
        # False guesses may keep the round or a cursor small, so its writes would pass for cells that it carries.
        is_cramped = head.context.range(self.rounds)[1] == 0 or self._has_cursor_of_pointers()
        if is_cramped and (kept := self._surviving(guesses, slots, backs)) != guesses:
            self._broken.update(set(guesses).difference(kept))
            return None, kept
        stable = self.footprint.widen(head, backs, writes) & self._steps_hold(slots, backs) & self._swaps.hold(backs)
        stable &= all([echo.holds(self.entry, writes, started) for echo in run.echoes])
        # A pass of an outer loop that checks nothing is always followed by one that does, and proves these too.
        is_sifted = self._trusts or is_cramped
        kept = self._guesses() if not stable else guesses if is_sifted else self._surviving(guesses, slots, backs)
        if stable and not all(guess in kept or _is_square(guess, self.rounds) for guess in guesses):
            # False guesses may have cut the loop short, and a square of its few rounds is hard to see through.
            kept = [guess for guess in guesses if guess in kept or _is_square(guess, self.rounds)]
        self._broken.update(set(guesses).difference(kept) if stable else ())
        if run.deep:
            own = [w for w in writes if w.object in self.footprint.smeared]
            stable &= settle(self.footprint.guesses, own, dict.fromkeys(self.footprint.smeared, self.born))
        if not stable or kept != guesses:
            return None, kept
        if run.deep and self._paces is None and self._learn_paces(slots, backs):
            return None, self._guesses()
        for slot in slots:
            for back in backs:
                overflows.carry(run, carried[slot.key], back, slot.hazards(back, slot.get(run, back)))
        overflows.complete(run, list(carried.values()))
        stopped = run.ended[point[2] :]
        ends = (*stopped, *run.traps[trapped:], *(state.context for _, state in exits))
        summary.leaves = [all_of(context.conds[len(self.entry.context.conds) :]) for context in ends]
        summary.complete = self._is_whole
        for slot in slots:
            if isinstance(slot.key, int) and slot.key in steps and any(obj.is_recycled for obj in slot.objects):
                del steps[slot.key]
            elif isinstance(slot.key, int) and slot.key in steps and len(slot.objects) > 1:
                if slot.rotates:
                    summary.periods[slot.key] = len(slot.objects)
                elif not all(self._stays(values[slot.key], slot.get(run, back), back) for back in backs):
                    del steps[slot.key]
        for layer in layers:
            layer.writes, layer.guesses = [w for w in writes if w.object is layer.object], None
        related = Related(self.rounds.top) if run.deep else None
        if related and run.crowd:
            nexts = [{self.rounds.top: self.rounds + 1} | self._after(slots, back) for back in backs]
            queues.limit(writes, self.entry, backs, nexts, run.crowd.born)
        if related:
            aftermath.complete(self, writes, layers, backs, exits, related)
        for slot, (_, state) in product(self._recurrences, exits):
            slot.leave(run, state, values[slot.key])
        aftermath.leave(self, exits, backs, bool(stopped))
        aftermath.publish(self, backs, [state for _, state in exits], writes, started, related)
        for _, state in exits:
            aftermath.pin_rounds(self, state)
        return exits, kept

    def _has_cursor_of_pointers(self) -> bool:
        places = variables_in(*(write.offset for write in self.writes if isinstance(write.what, Ptr)))
        return any(v.symbol in places for v in self.cursors().values())

    def _learn_paces(self, slots: list[Slot], backs: list[State]) -> bool:
        """Whether there are new guesses. Those on the same sums that failed without them get another try."""
        self._paces = list(self._sums(slots, backs))
        sums = set(variables_in(*self._paces, above=self.born)) - {self.rounds.top}
        self._broken = {guess for guess in self._broken if sums.isdisjoint(guess.variables)}
        return bool(sums)

    def _sums(self, slots: list[Slot], backs: list[State]) -> Iterator[Cond]:
        """A sum of a buffer's elements grows by at least the smallest in each round, and at most the largest.

        A maximum of them, or the latest, is bounded as they are.
        """
        for slot, back in product(slots, backs[:1]):
            v, now = self.variables.get(slot.key), self.symbol(slot)
            step = slot.number(slot.get(self.run, back)) - now
            if v is None or v.step is not None or v.symbol not in self.run.links:
                continue
            if v.takes_data and now.top in step.variables():
                yield from invariants.extremes(v, back.context, step + now, self.born)
            else:
                lo, hi = back.context.range(step)
                is_bounded = hi - lo < 1 << 31 or not v.takes_data
                uppers = bounds_without(back.context, step, self.born, upper=True) if is_bounded else []
                yield from (le(now, v.start + self.rounds * bound) for bound in uppers)
                yield from [ge(now, v.start + self.rounds * lo)] if lo > 0 else []

    def _stays(self, old: Value, new: Value, back: State) -> bool:
        """Whether a pointer is still in the same object, so that its step says all about it."""
        assert isinstance(old, Ptr) and isinstance(new, Ptr)
        was = {target.object: target.when for target in old.targets if target.object is not ANYTHING}
        return prove(back.context, all_of(~t.when | was.get(t.object, FALSE) for t in new.targets), Effort.NORMAL)

    def _steps_hold(self, slots: list[Slot], backs: list[State]) -> bool:
        hold = True
        for slot in slots:
            if slot.rotates and len(slot.objects) > 1:
                turns = ((back, slot.in_turn(slot.get(self.run, back), self.rounds + 1)) for back in backs)
                slot.rotates = all(prove(back.context, turn, Effort.FULL) for back, turn in turns)
                hold &= slot.rotates
            known = self.variables.get(slot.key)
            if known and known.step is not None and slot.numeric:
                expected = self.now(slot) + known.step
                for back in backs:
                    gap = slot.number(slot.get(self.run, back)) - expected
                    # The rough pass does not see a fixed step wrap.
                    is_fixed = gap.rank < self.born and len(backs) == 1 and slot.key not in self._restepped
                    is_fixed &= not isinstance(slot, Recurrence) and any(atom.kind == "ite" for atom in gap.atoms())
                    if not prove(back.context, le(gap, 0) & le(-gap, 0), Effort.NORMAL if is_fixed else Effort.FULL):
                        self._restepped.add(slot.key)
                        self.variables[slot.key] = known._replace(step=known.step + gap if is_fixed else None)
                        hold = False
                        if isinstance(slot, Recurrence):  # a pointer, which may have left its object
                            self._recurrences.remove(slot)
                            del self.variables[slot.key]
                        break
        return hold

    def _after(self, slots: list[Slot], back: State) -> dict[Atom, Poly]:
        """The next values of the variables that do not advance evenly."""
        return {self.symbol(s).top: s.number(s.get(self.run, back)) for s in slots if self.now(s) == self.symbol(s)}

    def _surviving(self, guesses: list[Cond], slots: list[Slot], backs: list[State]) -> list[Cond]:
        noise = {v.symbol for v in self.variables.values() if v.is_noise}
        for back in backs:
            after = self._after(slots, back)
            echoed = {e.before: e.after for e in self.run.echoes if prove(back.context, e.is_there, Effort.NORMAL)}
            silent = {echo.before for echo in self._echoes} - echoed.keys()
            guesses = [guess for guess in guesses if silent.isdisjoint(guess.variables)]
            advance = Rewriter(after | echoed | {self.rounds.top: self.rounds + 1})
            held: dict[Cond, Cond] = {}
            for guess in sorted(guesses, key=lambda g: (len(g.variables) == 1, _weakness(g))):
                self.run.keep_pace()
                cond = advance.cond(guess)
                if noise & guess.variables and guess not in self._latest and guess.variables.isdisjoint(echoed):
                    holds = cond == guess
                elif guess in self._subtle:
                    holds = prove(back.context, cond, Effort.FULL)
                else:
                    holds = _follows(back.context, held.values(), cond)
                if holds:
                    held[guess] = cond
            guesses = [guess for guess in guesses if guess in held]
            # A symbol cannot hold a number outside its range; it then stands for the same bits, and no more.
            for symbol, new in after.items():
                others = [guess for guess in guesses if symbol not in guess.variables]
                fits = (_follows(back.context, held.values(), c) for c in (le(new, symbol.hi), ge(new, symbol.lo)))
                guesses = guesses if others == guesses or all(fits) else others
        return guesses
