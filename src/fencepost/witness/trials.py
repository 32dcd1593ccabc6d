"""Runs the program on variations of the inputs that searches have tried, and notes the faults that it meets.

It needs no solver, so it serves where goals are too many or too steep, have lost track of a value, or lie behind
the parsing of options and files. Finding nothing shows nothing.
"""

from __future__ import annotations

import os
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import replace
from itertools import product
from math import isqrt
from typing import NamedTuple

from fencepost.ir.labels import FILLER
from fencepost.ir.nodes import Block
from fencepost.replay.plan import Outcome, Plan
from fencepost.replay.values import OUT_OF_MEMORY
from fencepost.symex.obligations import Obligation, Stack, own_frame
from fencepost.symex.pace import after
from fencepost.symex.run import Run
from fencepost.terms import Valuation, variables_in
from fencepost.terms.poly import Range
from fencepost.witness.command import Inputs
from fencepost.witness.variations import Variations, with_numbers

_STEPS, _MORE_STEPS = 400_000, 8_000_000  # of one run, and of one that keeps meeting faults
_MANY_UNREACHED = 8
_SETUP = 2_000  # what starting one costs
_PATIENCE, _PARSING_PATIENCE = 200_000, 1_000_000  # steps with no new fault: for each place, and for options or files
_FIRST_STARTS = 4
_FEW_THREADS, _MOST_THREADS = 1 << 8, 1 << 14  # of a run that is always varied with all its threads, and ever
_LEAST_ITEMS = 64  # in a file whose bytes are not given
_FEW_NUMBERS, _SMALL = 2, 16  # so few inputs are each tried at every value up to this
_LARGEST = 2**31 - 1
_RETREATS = 4  # from inputs that need too much memory
_MOST_ANSWERS = 4  # runs from which one comparison is answered
_NEGATIVE = re.compile(rb"-\d")
_NEAR_ENOUGH = 16  # a number is lowered to within this part of itself


class Seed(NamedTuple):
    """A run that has got somewhere new."""

    plan: Plan
    outcome: Outcome

    @property
    def burden(self) -> tuple[bool, int]:
        return _is_marred(self.outcome), self.outcome.steps


class Trials:
    def __init__(self, run: Run, replay: Callable[[Plan], Outcome], sighted: Container[Stack]) -> None:
        """`replay` adds the faults that it meets to `sighted`."""
        self.run, self._replay, self._sighted = run, replay, sighted
        self._random = random.Random(run.deep)
        self._vary = Variations(run, self._random)
        self._seeds: list[Seed] = []
        self._leads: list[Plan] = []  # that answer a comparison, the most promising last
        self._answered: Counter[object] = Counter()
        self._seen: dict[bool, set[object]] = {False: set(), True: set()}  # by clean runs, and by the others
        self._steps = {False: 0, True: 0}  # of runs with a few threads of each grid, and with all
        self._tried: set[object] = set()
        self._open: dict[Stack, Block | None] = {}  # with the block of the user's code that each place is in
        self._found: list[tuple[Plan, set[Stack]]] = []
        self._reads_files = run.reads_file or any("@" in name for name in run.inputs)
        self._idle = 0  # steps since the last news

    def search(self, starts: list[Plan], wanted: list[Obligation], deadline: float) -> bool:
        """Aims at the places that are still open, from inputs that get there. Gives whether the clock has ended it."""
        self._aim(wanted)
        starts = starts or [Plan(inputs=self._least(), steps=_STEPS)]
        waiting = sorted(self._random.sample(starts, len(starts)), key=lambda plan: -self._vary.words(plan).count("x"))
        patience = _PARSING_PATIENCE * (self._reads_files or self._vary.has_words)
        pause = (4 * deadline + time.monotonic()) / 5
        self._sweep(waiting[-1], (time.monotonic() + pause) / 2)
        while (left := [o for o in wanted if o.stack in self._open]) and (waiting or self._seeds):
            target, roll = self._random.choice(left), self._random.random()
            near = [seed for seed in self._seeds if self._open[target.stack] in seed.outcome.visited]
            if waiting and (not self._seeds or len(starts) - len(waiting) < _FIRST_STARTS or roll < 0.1):
                self._start(waiting.pop())
            elif self._leads and roll < (0.5 if near else 0.9):
                self._try(self._leads.pop())
            elif near:
                self._varied(min(self._random.choices(near, k=2), key=lambda seed: seed.burden), target)
            else:
                furthest = max(self._random.choices(self._seeds, k=3), key=lambda seed: len(seed.outcome.visited))
                self._varied(furthest, None)
            if time.monotonic() > pause or self._idle > patience + _PATIENCE * len(self._open):
                break
        for n, (plan, news) in enumerate(self._found):
            self._shrink(plan, news, after(1 / (len(self._found) - n), deadline))
        return time.monotonic() > pause

    def scout(self, start: Plan, wanted: list[Obligation], deadline: float) -> None:
        """A few runs, before any search: on small numbers, and with each in turn about as large as memory allows."""
        self._aim(wanted)
        plan = self._vary.with_values(replace(start, whole_grids=False, items=_LEAST_ITEMS))
        plan = with_numbers(plan, {n: min(max(2, lo), hi) for n, (_, (lo, hi)) in self._vary.numbers(plan).items()})
        numbers = self._vary.numbers(plan)
        for names in (*([name] for name in numbers), *[[*numbers]] * (len(numbers) > 1), []):
            self._descend(plan, {name: numbers[name][1] for name in names}, deadline)

    def _descend(self, plan: Plan, limits: dict[str, Range], deadline: float) -> None:
        size = _LARGEST
        while size > _SMALL and time.monotonic() < deadline:
            outcome = self._try(with_numbers(plan, {name: min(max(size, lo), hi) for name, (lo, hi) in limits.items()}))
            if outcome and outcome.stuck != OUT_OF_MEMORY:
                return
            size //= 3  # powers of 2 would wrap to 0, with which little code runs

    def _aim(self, wanted: list[Obligation]) -> None:
        self._open = {o.stack: self._block(o.stack) for o in wanted if o.stack not in self._sighted}
        self._idle = 0

    def _least(self) -> Inputs:
        return {name: max(p.range()[0], 0) for name, p in self.run.inputs.items() if name not in self.run.incidental}

    def _block(self, stack: Stack) -> Block | None:
        instr = own_frame(stack) or stack[-1]
        owner = self.run.owners.get(instr)
        return next((block for block in owner.blocks if instr in block.body), None) if owner else None

    def _start(self, plan: Plan) -> None:
        plan = replace(plan, items=max(plan.rounds + 1, _LEAST_ITEMS))
        for each in (filled := self._vary.with_values(plan), self._vary.ordinary(filled), plan):
            if self._reads_files:
                self._try(self._vary.with_files(each))
            self._try(each)

    def _sweep(self, plan: Plan, deadline: float) -> None:
        """Tries each of a few plain numbers at every small value."""
        if self._reads_files or self._vary.has_words or len(names := self._vary.numbers(plan)) > _FEW_NUMBERS:
            return
        for n, (name, (_, (lo, hi))) in product(range(1, _SMALL + 1), names.items()):
            if lo <= n <= hi and self._open and time.monotonic() < deadline:
                self._try(with_numbers(plan, {name: n}))
        self._idle = 0

    def _varied(self, seed: Seed, target: Obligation | None) -> None:
        """`target` is one that the seed reaches."""
        plan, vary, roll = seed.plan, self._vary, self._random.random
        is_large = roll() < (0.8 if target and target.kind == "integer-overflow" else 0.25 if target else 0.1)
        is_due = seed.outcome.threads <= _FEW_THREADS or 3 * self._steps[True] < self._steps[False]
        plan = replace(plan, whole_grids=not is_large and is_due and seed.outcome.threads <= _MOST_THREADS)
        if seed.outcome.reads_files and plan.files is None and roll() < 0.5:
            self._try(vary.with_files(plan))
        elif plan.files is not None and roll() < 0.6:
            self._try(vary.other_files(plan, seed.outcome.files, is_large))
        elif vary.has_words and roll() < (0.2 if target else 0.5):
            self._try(vary.other_words(plan, self._random.choice(self._seeds).plan))
        else:
            plan = vary.ordinary(plan) if roll() < 0.15 else plan
            old, own = vary.numbers(plan), {v.name for v in target.goal.variables} if target and target.goal else ()
            names = [name for name in old if roll() < (0.6 if name in own else 1 / len(old))]
            names = names or self._random.sample([*old], min(len(old), 1))
            new = {name: (vary.larger if is_large else vary.near)(*old[name]) for name in names}
            for _ in range(_RETREATS):
                outcome = self._try(with_numbers(plan, new))
                if not outcome or outcome.stuck != OUT_OF_MEMORY:
                    break
                new = {name: _retreat(old[name][0], n) for name, n in new.items()}

    def _try(self, plan: Plan, sought: set[Stack] | None = None) -> Outcome | None:
        """A run that drafts its files is made again on the finished ones, if it has met a new or a `sought` fault."""
        key = (*plan.inputs.items(), plan.whole_grids, plan.growth, *(plan.files or {}).items())
        self._idle += _SETUP
        if key in self._tried or not self._is_allowed(plan):
            return None
        self._tried.add(key)
        run = self.run
        plan = replace(plan, target=(), suspect=None, skips=[], surveys=True, hurried=True, steps=_STEPS)
        plan = replace(plan, touched=run.touched, reached=run.reached, lines=run.repeated_lines)
        outcome = self._replay(plan)
        if outcome.is_cut_off and sought is None and not plan.growth and self._is_rich(outcome):
            outcome = self._replay(replace(plan, steps=_MORE_STEPS))
        if plan.growth and not outcome.reads_files:
            plan = replace(plan, files=None, growth=None)
            outcome = self._replay(plan) if outcome.faults else outcome
        if plan.growth and any(stack in (sought or ()) or stack not in self._sighted for stack in outcome.faults):
            inputs = {n: v for n, v in plan.inputs.items() if n != FILLER and ("@" not in n or n in run.incidental)}
            outcome = self._replay(replace(plan, inputs=inputs, files=outcome.files, growth=None))
        self._idle += outcome.steps
        self._steps[plan.whole_grids] += outcome.steps
        if sought is None:
            self._learn(plan, outcome)
        return outcome

    def _is_rich(self, outcome: Outcome) -> bool:
        """Whether it has met new faults, and has not yet come to many of the places that are open."""
        unreached = sum(block not in outcome.visited for block in self._open.values())
        return unreached > _MANY_UNREACHED and not self._open.keys().isdisjoint(outcome.faults)

    def _learn(self, plan: Plan, outcome: Outcome) -> None:
        if news := {stack for stack in outcome.faults if stack in self._open and stack in self._sighted}:
            self._found.append((plan, news))
            self._open, self._idle = {stack: block for stack, block in self._open.items() if stack not in news}, 0
        seen, met = self._seen[_is_marred(outcome)], outcome.visited | outcome.hits
        if news or not met <= seen or (plan.growth and not any(seed.plan.growth for seed in self._seeds)):
            at = 0 if (met - seen).isdisjoint(self._open.values()) else len(self._leads)
            self._leads[at:at] = self._vary.with_each_option(plan, [seed.plan for seed in self._seeds])
            seen |= met
            self._idle //= 2
            plan = replace(plan, inputs={FILLER: 3} | plan.inputs) if outcome.wants_file else plan
            self._seeds.append(Seed(plan, outcome))
            self._answer(plan, outcome, _MOST_ANSWERS)
        else:
            self._answer(plan, outcome, 1)

    def _answer(self, plan: Plan, outcome: Outcome, most: int) -> None:
        """Leaves out the comparisons that have been answered that often."""
        for key, miss in outcome.misses.items():
            if self._answered[key] < most and key not in outcome.hits and (most > 1 or isinstance(miss.seen, bytes)):
                answers = list(self._vary.answers(plan, outcome.files, miss))
                self._answered[key] += bool(answers)
                at = 0 if any(key in each for each in self._seen.values()) else len(self._leads)
                self._leads[at:at] = reversed(answers)

    def _is_allowed(self, plan: Plan) -> bool:
        """A replay does not know what the user has assumed."""
        texts = [*(plan.files or {}).values(), *map(os.fsencode, self._vary.words(plan))]
        if not self.run.options.allow_negative and any(map(_NEGATIVE.search, texts)):
            return False
        names = {atom: plan.inputs.get(atom.name) for atom in variables_in(*self.run.stated)}
        return Valuation({atom: int(n) for atom, n in names.items() if n is not None}).satisfies(self.run.stated)

    def _shrink(self, plan: Plan, faults: set[Stack], deadline: float) -> None:
        """Drops words and lowers numbers while some of the faults stay. The least input of a fault is its witness."""

        def keeps(smaller: Plan) -> bool:
            nonlocal plan, faults
            if time.monotonic() > deadline or not (outcome := self._try(smaller, faults)):
                return False
            if kept := faults.intersection(outcome.faults):
                plan, faults = smaller, kept
            return bool(kept)

        for at in reversed(range(self._vary.editable_words(plan))):
            words = self._vary.words(plan)
            any(keeps(self._vary.with_words(plan, words[:at] + words[at + count :])) for count in (2, 1))
        if FILLER in plan.inputs:
            keeps(replace(plan, inputs={name: n for name, n in plan.inputs.items() if name != FILLER}))
        if growth := plan.growth:
            reads = _lower(1, growth.reads, lambda n: keeps(replace(plan, growth=growth._replace(reads=n))))
            _lower(1, growth.width, lambda n: keeps(replace(plan, growth=growth._replace(reads=reads, width=n))))
        for name, (value, (lowest, _)) in self._vary.numbers(plan).items():
            _lower(max(lowest, 0), value, lambda n: keeps(with_numbers(plan, {name: n})))  # noqa: B023


def _is_marred(outcome: Outcome) -> bool:
    """Whether it has ended early, or badly on the host."""
    return bool(outcome.stuck) or any(fault.thread is None for fault in outcome.faults.values())


def _lower(floor: int, least: int, will_do: Callable[[int], bool]) -> int:
    while _NEAR_ENOUGH * (least - floor) > abs(least):
        number = floor if floor < 2 else isqrt(floor * least)
        floor, least = (floor, number) if will_do(number) else (number + 1, least)
    return least


def _retreat(small: int, large: int) -> int:
    """A step back on the scale of logarithms, with the same low bits."""
    if large <= max(small, 1):
        return large
    number = int(large**0.8 * max(small, 1) ** 0.2)
    return min(number + (large - number) % 256, large) if number > 1024 else max(number, small)
