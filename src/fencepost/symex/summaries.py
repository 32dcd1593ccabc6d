"""Summarises a loop: one round, from a state that stands for every round."""

from __future__ import annotations

from itertools import product

from fencepost.ir.flow import Loop
from fencepost.prover import Effort, prove
from fencepost.symex import aftermath, histograms, overflows, queues, recurrences, totals, vectors
from fencepost.symex.carried import Key, Slot
from fencepost.symex.guesses import settle
from fencepost.symex.history import Related
from fencepost.symex.invariants import Variable
from fencepost.symex.obligations import Summary
from fencepost.symex.recurrences import Recurrence
from fencepost.symex.rough import MOST_PASSES, Body, Exits, Rough
from fencepost.symex.run import Run, Savepoint
from fencepost.symex.sieve import Sieve, weakness
from fencepost.symex.stacks import Stacks
from fencepost.symex.state import PathEnds, State
from fencepost.symex.swaps import Swaps
from fencepost.symex.values import ANYTHING, Carried, Hazard, Int, Ptr, Value, joined
from fencepost.terms import (
    FALSE,
    TRUE,
    Cond,
    Poly,
    Rewriter,
    all_of,
    eq,
    le,
    variables_in,
)


class Renews(Exception):
    """A round replaces a block, which the rough pass has missed."""


def _is_square(guess: Cond, rounds: Poly) -> bool:
    return guess.kind == "eq" and rounds.top in guess.poly.split(rounds.top)[0].atoms()


class Summariser(Rough):
    def __init__(self, run: Run, loop: Loop, entry: State, body: Body, is_whole: bool = True) -> None:
        """Unless it `is_whole`, the first round has been run, so a replay cannot count rounds by the summary."""
        super().__init__(run, loop, entry, body)
        self._is_whole, self._trusts = is_whole, False
        self._swaps, self._stacks = Swaps(run, entry), Stacks(self)
        self._restepped: set[Key] = set()
        self._followers: dict[Key, Variable] = {}

    def summarise(self, may_recycle: bool = False) -> Exits:
        run, sieve = self.run, Sieve(self)
        self._add_followers()
        if not run.crowd and len(self.backs) == 1:
            self._add_recurrences(self.backs[0])
        if not (run.rushed or run.crowd):
            cursors, terms = [*self.cursors().values()], histograms.terms(self)
            useful = [*totals.useful(self.entry, {obj for obj, _, _ in terms}), *histograms.totals(self, terms)]
            sieve.echoes = [totals.Echo(total, self.loop, self.rounds, cursors, self.born) for total in useful]
        recent = (item for back in self.backs if sieve.echoes for item in back.recent.items())
        read = {obj for obj, seen in recent if any(at.rank > self.born for at, _ in seen)}
        guesses = sieve.guesses()
        point = run.savepoint()
        # While there are variables to learn about, expect guesses to fail, and leave the checks for last.
        checking = run.checking and (
            sieve.is_familiar
            or all(v.step is not None or not v.is_promising(self.born) for v in self.variables.values())
        )
        # Three buffers or more may well take their turns in another order than the guessed one.
        checking &= not any(slot.rotates and len(slot.objects) > 2 for slot in self.numeric())
        self._trusts = sieve.is_familiar and not (run.checking or self.launches)
        # A pass without checks does not enter the kernels.
        checking = checking and (run.deep or not self.launches or sieve.follow_from_the_test(guesses))
        for attempt in range(MOST_PASSES * 4):
            run.roll_back(point)
            if attempt >= MOST_PASSES * (1 + bool(self._stacks.objects)):
                guesses = []
            elif run.rushed:
                guesses, checking = sieve.evident(guesses), run.checking and (checking or not self.launches)
            rounds, summarising = (*run.rounds, self.rounds.top), (*run.summarising, self.born)
            echoes = [e for e in sieve.echoes if read & e.total.objects() or any(guess in guesses for guess in e.paces)]
            with run.mode(checking=checking, rounds=rounds, summarising=summarising, echoes=echoes):
                exits, kept = self._pass(sieve, guesses, point)
            if exits is not None and checking == run.checking:
                if run.summarising:
                    sieve.remember(kept)
                return exits
            if may_recycle and self.footprint.renewed:
                run.roll_back(point)
                raise Renews
            checking, guesses = run.checking and exits is not None, kept
        run.unsupported(self.entry, "no summary of this loop was found", cuts=True)
        return []

    def _add_followers(self) -> None:
        """A vector that only grows is always full. One variable for its three sizes spares most of the guesses."""
        for storage, (holder, at, _) in self.run.regrown.items():
            finish, *others = ((holder, at + vectors.FINISH), (holder, at + vectors.END), (storage.gauge, 0))
            for key in others if finish in self.variables and not storage.keeps else ():
                if key in self.variables and self.variables[key].start == self.variables[finish].start:
                    self.leaders[key], self._followers[key] = finish, self.variables.pop(key)

    def _followers_hold(self, backs: list[State]) -> bool:
        before = len(self.leaders)
        for key in list(self.leaders):
            slot, leader = self.footprint.slots[key], self.footprint.slots[self.leaders[key]]
            if not (slot.numeric and leader.numeric and all(self._are_equal(slot, leader, back) for back in backs)):
                del self.leaders[key]
                self.variables[key] = self._followers[key]._replace(step=None)
        return len(self.leaders) == before

    def _are_equal(self, a: Slot, b: Slot, state: State) -> bool:
        return prove(state.context, eq(*(slot.number(slot.get(self.run, state)) for slot in (a, b))), Effort.NORMAL)

    def _add_recurrences(self, back: State) -> None:
        sums = {v.start for v in self.variables.values() if v.step is None}
        rough = self.run, self.entry, back, self.writes, self.even(), self.rounds, self.born
        for slot in recurrences.steps(*rough):
            self.variables[slot.key] = Variable(self.symbol(slot).top, slot.number(slot.start), 64, slot.written, [])
            self.recurrences.append(slot)
        for slot in recurrences.recurrences(*rough, sums) if self.run.deep else ():
            symbol, old = self.symbol(slot), slot.read.poly.atom if isinstance(slot.read, Int) else None
            nexts = [(back.context, Rewriter({old: symbol} if old else {}).poly(slot.written))]
            self.variables[slot.key] = Variable(symbol.top, slot.number(slot.start), slot.type.bits, None, nexts)
            self.recurrences.append(slot)

    def _pass(self, sieve: Sieve, guesses: list[Cond], point: Savepoint) -> tuple[Exits | None, list[Cond]]:
        """One round from the guessed state. Its exits count only if every guess survives the round."""
        run, slots = self.run, self.numeric()
        carried = {slot.key: Carried() for slot in slots}
        values: dict[Key, Value] = {}
        for slot in slots:
            hazards = joined(slot.hazards(self.entry, slot.start), (Hazard(TRUE, earlier=carried[slot.key]),))
            values[slot.key] = slot.value(self.now(slot), hazards, self.rounds)
        head, layers = self.footprint.head(values)
        self._stacks.assume(layers)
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
            for guess in sorted(guesses, key=lambda g: (g.kind == "or", len(g.variables) > 1, weakness(g))):
                if not prove(head.context, guess, Effort.GLANCE):
                    head.assume(guess)
            self._swaps.assume(head, slots, values)
        except PathEnds:  # they hold on entry, so the entry itself is infeasible
            return [], guesses
        for slot in self.recurrences:
            slot.put(run, head, values[slot.key])
        for echo in run.echoes:
            echo.begin(self.entry, head)
        started, trapped = run.work, len(run.traps)
        with run.mode(stacks=run.stacks | self._stacks.objects):
            backs, exits = self.body([head.fork()])
        writes = run.log[point[1] :]
        if self._stacks.learn(writes):
            sieve.broken.clear()
            return None, sieve.guesses()
        # False guesses may keep the round or a cursor small, so its writes would pass for cells that it carries.
        is_cramped = head.context.range(self.rounds)[1] == 0 or self._has_cursor()
        if is_cramped and (kept := sieve.surviving(guesses, slots, backs)) != guesses:
            sieve.broken.update(set(guesses).difference(kept))
            return None, kept
        stable = self.footprint.widen(head, backs, writes) & self._steps_hold(slots, backs) & self._swaps.hold(backs)
        stable &= self._followers_hold(backs)
        stable &= all([echo.holds(self.entry, writes, started) for echo in run.echoes])
        # A pass of an outer loop that checks nothing is always followed by one that does, and proves these too.
        is_sifted = self._trusts or is_cramped
        kept = sieve.guesses() if not stable else guesses if is_sifted else sieve.surviving(guesses, slots, backs)
        if stable and not all(guess in kept or _is_square(guess, self.rounds) for guess in guesses):
            # False guesses may have cut the loop short, and a square of its few rounds is hard to see through.
            kept = [guess for guess in guesses if guess in kept or _is_square(guess, self.rounds)]
        sieve.broken.update(set(guesses).difference(kept) if stable else ())
        if run.deep:
            own = [w for w in writes if w.object in self.footprint.smeared]
            stable &= settle(self.footprint.guesses, own, dict.fromkeys(self.footprint.smeared, self.born))
        if not stable or kept != guesses:
            return None, kept
        if not self._stacks.hold(layers, backs, writes):  # others may have failed for what it left unknown
            sieve.broken.clear()
            return None, sieve.guesses()
        if run.deep and sieve.learn_paces(slots, backs):
            return None, sieve.guesses()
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
            nexts = [{self.rounds.top: self.rounds + 1} | sieve.after(slots, back) for back in backs]
            queues.limit(writes, self.entry, backs, nexts, run.crowd.born)
        if related:
            aftermath.complete(self, writes, layers, backs, exits, related)
        for slot, (_, state) in product(self.recurrences, exits):
            slot.leave(run, state, values[slot.key])
        aftermath.leave(self, exits, backs, bool(stopped))
        aftermath.publish(self, backs, [state for _, state in exits], writes, started, related)
        for _, state in exits:
            aftermath.pin_rounds(self, state)
        return exits, kept

    def _has_cursor(self) -> bool:
        """Whether it writes pointers, or integers that it reads back, at a place that advances unevenly."""
        places = variables_in(*(write.offset for write in self.writes if isinstance(write.what, Ptr)))
        if any(v.symbol in places for v in self.cursors().values()):
            return True
        read = {obj for obj, _ in self.footprint.guesses.known}
        places = variables_in(*(w.offset for w in self.writes if w.object in read and isinstance(w.what, Int)))
        return any(v.step is None and v.symbol in places for v in self.variables.values())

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
                            self.recurrences.remove(slot)
                            del self.variables[slot.key]
                        break
        return hold
