"""Chooses the guesses at a loop's invariants, and sifts out those that do not survive a round."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import product

from fencepost.ir import bit_loops
from fencepost.ir.flow import flow_of
from fencepost.prover import Context, Effort, bounds_without, prove
from fencepost.symex import balances, counts, digits, indices, invariants, limited, masks, odometers, periods, totals
from fencepost.symex.carried import Slot
from fencepost.symex.invariants import Variable
from fencepost.symex.rough import Rough
from fencepost.symex.state import State
from fencepost.symex.values import Int
from fencepost.terms import (
    FALSE,
    ONE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    eq,
    ge,
    le,
    mod,
    variables_in,
)

_VAST = 1 << 30  # a number in a guess, which then comes from a range that differs from pass to pass


def weakness(guess: Cond) -> tuple[bool, int, int]:
    """An order in which guesses tend to follow from those before them."""
    return guess.kind != "eq", -len(guess.variables), guess.poly.constant


def _follows(context: Context, proved: Iterable[Cond], goal: Cond) -> bool:
    """A bound is often plain from one that has just been proved."""
    if (truth := context.truth(goal)) is not None:
        return truth
    gaps = (goal.poly - cond.poly for cond in proved if cond.kind == goal.kind == "ge" and cond.rank == goal.rank)
    return any(context.range(gap)[0] >= 0 for gap in gaps) or prove(context, goal, Effort.NORMAL)


class Sieve:
    def __init__(self, rough: Rough) -> None:
        self._rough, run = rough, rough.run
        self.echoes: list[totals.Echo] = []
        self.broken: set[Cond] = set()  # guesses that have not survived a round
        self._masks: dict[Cond, Cond] = {}  # guesses that count bits, each with all that a round must show for it
        self._subtle: list[Cond] = []  # those that are worth every effort
        self._latest: list[Cond] = []  # those on numbers from outside
        self._paces: list[Cond] | None = None  # guesses that only a pass which reads the buffers can make
        self._names: dict[Cond, Hashable] = {}
        self._key = rough.loop, run.calls, run.summarising[:1]
        self._failed = run.failed_guesses.get(self._key, set())
        self.is_familiar = self._key in run.failed_guesses

    def remember(self, kept: list[Cond]) -> None:
        """For the later passes of an outer loop."""
        failed = {name for guess, name in self._names.items() if guess not in kept}
        self._rough.run.failed_guesses[self._key] = self._failed | failed

    def guesses(self) -> list[Cond]:
        rough = self._rough
        variables = list(rough.variables.values())
        studied = [v for v in variables if v.step is not None or not rough.run.rushed]
        found = invariants.candidates(studied, rough.rounds, rough.born, rough.stay, rough.tests, rough.hopes)
        self._subtle = list(invariants.padding(rough.even().cond(rough.stay), rough.rounds))
        self._subtle += [] if rough.run.hasty else [eq(x.poly, p) for x, p in rough.formulas().items()]
        self._subtle += () if rough.run.hasty else digits.guesses(studied, rough.rounds, rough.born, rough.stay)
        self._subtle += () if rough.run.hasty else invariants.tips(studied, rough.rounds, rough.born, rough.stay)
        self._latest = invariants.latest(studied, rough.rounds, rough.born, rough.stay)
        for family in () if rough.run.hasty else (odometers, balances, periods):
            found += family.guesses(studied, rough.rounds, rough.born)
        found += [*self._subtle, *self._latest, *(self._paces or ())]
        self._subtle += [guess for guess in self._paces or () if guess.kind == "eq"]
        found += map(rough.even().cond, rough.capacities(studied))
        found += () if rough.run.launch else invariants.tallies(*self._cursors_and_counts(studied), rough.born)
        found += () if rough.run.hasty else map(rough.even().cond, limited.guesses(studied, rough.stay, rough.born))
        found += self._on_masks()
        found += indices.guesses(rough, studied)
        found += (guess for echo in self.echoes for guess in (*echo.paces, echo.bound))
        firsts = {v.symbol: v.start for v in variables} | {echo.before: echo.total.first for echo in self.echoes}
        at_entry = Rewriter({rough.rounds.top: ZERO} | firsts)
        # A loop in a loop is summarised once in each pass of the outer one. What failed then is not tried again.
        named = {guess: name for guess, name in self._names_of(found) if name not in self._failed}
        nexts = {v.symbol: at_entry.poly(v.nexts[0][1]) for v in variables if len(v.nexts) == 1}
        uneven = {v.symbol for v in variables if v.step is None}
        after_one = Rewriter({rough.rounds.top: ONE} | nexts)
        self._names = {
            guess: name
            for guess, name in named.items()
            if guess not in self.broken
            and not (rough.run.hasty and len(guess.variables & uneven) > 1)
            and after_one.cond(guess) is not FALSE
            and self._holds_on_entry(at_entry.cond(guess))
        }
        return list(self._names)

    def _names_of(self, guesses: list[Cond]) -> Iterator[tuple[Cond, Hashable]]:
        """What stays the same of each from pass to pass of an outer loop, although the variables are new."""
        rough, seen = self._rough, Counter[Hashable]()
        lasting = rough.run.summarising[0] if rough.run.summarising else rough.born
        own = {v.symbol: -n for n, v in enumerate(rough.variables.values())}

        def form(cond: Cond) -> Hashable:
            terms = ((m, c if abs(c) < _VAST else c > 0) for m, c in cond.poly.terms)
            labels = tuple((*(a if a < lasting else own.get(a, a.kind) for a in m), c) for m, c in terms)
            return cond.kind, labels, *map(form, cond.parts)

        for guess in dict.fromkeys(guesses):
            seen[key := form(guess)] += 1
            yield guess, (len(guesses), key, seen[key])

    def _on_masks(self) -> Iterator[Cond]:
        """If each round finds a bit and clears it, there are no more rounds than bits."""
        rough = self._rough
        for register in bit_loops.fading(flow_of(rough.run.frames[-1][0]), rough.loop, by_one=True):
            if (v := rough.variables.get(register)) and v.step is None:
                for most in masks.most_rounds(rough.run, rough.entry, v.start, v.bits, rough.born):
                    is_empty = eq(mod(v.symbol.poly, 1 << v.bits))
                    self._masks[guess := is_empty | le(rough.rounds, most - 1)] = ~is_empty
                    yield from (guess, le(rough.rounds, most))

    def _cursors_and_counts(self, studied: list[Variable]) -> tuple[list[tuple[Variable, int]], list[Variable]]:
        slots = [(s, v) for s in self._rough.numeric() if (v := self._rough.variables.get(s.key)) in studied and v]
        cursors = [(v, obj.element) for slot, v in slots for obj in slot.objects if obj.gauge]
        return cursors, [v for slot, v in slots if isinstance(slot.start, Int) and not v.is_option]

    def _holds_on_entry(self, cond: Cond) -> bool:
        self._rough.run.keep_pace()
        return prove(self._rough.entry.context, cond, Effort.NORMAL)

    def follow_from_the_test(self, guesses: list[Cond]) -> bool:
        """A forecast that the first pass will be the last."""
        rough = self._rough
        if any(v.step is None for v in rough.variables.values()):
            return False
        context = rough.entry.context.assume(all_of([*guesses, *rough.even().cond(rough.stay).conjuncts[:1]]))
        advance = Rewriter({rough.rounds.top: rough.rounds + 1})
        return context is None or all(prove(context, advance.cond(guess), Effort.NORMAL) for guess in guesses)

    def evident(self, guesses: list[Cond]) -> list[Cond]:
        """Those on the counters that the loop's tests carry over a round, so that one pass is likely to be enough."""
        rough = self._rough
        on_rounds = [rough.rounds.top]
        guesses = [guess for guess in guesses if variables_in(guess, above=rough.born) == on_rounds]
        tests = [p for p in rough.even().cond(rough.stay).conjuncts if variables_in(p, above=rough.born) == on_rounds]
        advance = Rewriter({rough.rounds.top: rough.rounds + 1})
        while context := rough.entry.context.assume(all_of([*guesses, *tests])):
            kept = [guess for guess in guesses if prove(context, advance.cond(guess), Effort.NORMAL)]
            if kept == guesses:
                break
            guesses = kept
        return guesses

    def learn_paces(self, slots: list[Slot], backs: list[State]) -> bool:
        """Whether there are new guesses. Those on the same sums that failed without them get another try."""
        if self._paces is not None:
            return False
        self._paces = list(self._sums(slots, backs))
        sums = set(variables_in(*self._paces, above=self._rough.born)) - {self._rough.rounds.top}
        self.broken = {guess for guess in self.broken if sums.isdisjoint(guess.variables)}
        return bool(sums)

    def _sums(self, slots: list[Slot], backs: list[State]) -> Iterator[Cond]:
        """A sum of a buffer's elements grows by at least the smallest in each round, and at most the largest.

        A maximum of them, or the latest, is bounded as they are.
        """
        rough = self._rough
        for slot, back in product(slots, backs[:1]):
            v, now = rough.variables.get(slot.key), rough.symbol(slot)
            step = slot.number(slot.get(rough.run, back)) - now
            if v is None or v.step is not None:
                continue
            if v.takes_data and not rough.run.hasty:
                term = counts.by_index(step, back.context.conds[len(rough.entry.context.conds) :])
                if (formula := counts.total(term, rough.rounds, rough.born)) is not None:
                    yield eq(now, v.start + formula)
            if v.symbol not in rough.run.links:
                continue
            if v.takes_data and now.top in step.variables():
                yield from invariants.extremes(v, back.context, step + now, rough.born)
            else:
                lo, hi = back.context.range(step)
                is_bounded = hi - lo < 1 << 31 or not v.takes_data
                uppers = bounds_without(back.context, step, rough.born, upper=True) if is_bounded else []
                yield from (le(now, v.start + rough.rounds * bound) for bound in uppers)
                yield from [ge(now, v.start + rough.rounds * lo)] if lo > 0 else []

    def after(self, slots: list[Slot], back: State) -> dict[Atom, Poly]:
        """The next values of the variables that do not advance evenly."""
        rough = self._rough
        return {rough.symbol(s).top: s.number(s.get(rough.run, back)) for s in slots if rough.now(s) == rough.symbol(s)}

    def surviving(self, guesses: list[Cond], slots: list[Slot], backs: list[State]) -> list[Cond]:
        rough = self._rough
        noise = {v.symbol for v in rough.variables.values() if v.is_noise}
        for back in backs:
            after = self.after(slots, back)
            echoed = {e.before: e.after for e in rough.run.echoes if prove(back.context, e.is_there, Effort.NORMAL)}
            silent = {echo.before for echo in self.echoes} - echoed.keys()
            guesses = [guess for guess in guesses if silent.isdisjoint(guess.variables)]
            advance = Rewriter(after | echoed | {rough.rounds.top: rough.rounds + 1})
            held: dict[Cond, Cond] = {}
            for guess in sorted(guesses, key=lambda g: (len(g.variables) == 1, weakness(g))):
                rough.run.keep_pace()
                cond = advance.cond(guess)
                if guess in self._masks:
                    holds = prove(back.context, self._masks[guess], Effort.NORMAL)
                elif noise & guess.variables and guess not in self._latest and guess.variables.isdisjoint(echoed):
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
