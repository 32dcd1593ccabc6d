"""Runs the program on variations of the inputs that searches have tried, and notes the faults that it meets.

It needs no solver, so it serves where goals are too many or too steep, have lost track of a value, or lie behind
the parsing of options and files. Finding nothing shows nothing.
"""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from math import isqrt
from typing import NamedTuple

from fencepost.ir.labels import FILLER
from fencepost.ir.nodes import Block
from fencepost.replay.plan import Outcome, Plan
from fencepost.replay.values import OUT_OF_MEMORY
from fencepost.symex.obligations import Obligation, Stack
from fencepost.symex.run import Run
from fencepost.terms import Valuation, variables_in
from fencepost.witness.command import Inputs
from fencepost.witness.variations import Variations, with_numbers

_STEPS = 400_000  # of one run
_SETUP = 2_000  # what starting one costs
_PATIENCE, _PARSING_PATIENCE = 200_000, 1_000_000  # steps with no new fault: for each place, and for options or files
_FIRST_STARTS = 4
_FEW_THREADS, _MOST_THREADS = 1 << 8, 1 << 14  # of a run that is always varied with all its threads, and ever
_LEAST_ITEMS = 64  # in a file whose bytes are not given
_RETREATS = 4  # from inputs that need too much memory
_MOST_ANSWERS = 4  # runs from which one comparison is answered
_NEAR_ENOUGH = 16  # a number is lowered to within this part of itself


class Seed(NamedTuple):
    """A run that has got somewhere new."""

    plan: Plan
    outcome: Outcome
    burden: tuple[bool, int]  # whether it has ended early or badly on the host, and its steps


class Trials:
    def __init__(self, run: Run, replay: Callable[[Plan], Outcome], sighted: Mapping[Stack, object]) -> None:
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
        self._blocks: dict[Stack, Block | None] = {}  # of the places that are open
        self._reads_files = run.reads_file or any("@" in name for name in run.inputs)
        self._idle = 0  # steps since the last news

    def search(self, starts: list[Plan], wanted: list[Obligation], deadline: float) -> None:
        """Aims at each place that is still open in turn, from inputs that are known to get there."""
        blocks = self._blocks = {o.stack: self._block(o.stack) for o in wanted}
        starts = starts or [Plan(inputs=self._least(), steps=_STEPS)]
        waiting = sorted(self._random.sample(starts, len(starts)), key=lambda plan: -self._vary.words(plan).count("x"))
        found: list[tuple[Plan, set[Stack]]] = []
        patience = _PARSING_PATIENCE * (self._reads_files or self._vary.has_words)
        pause = (4 * deadline + time.monotonic()) / 5
        while (left := [o for o in wanted if o.stack not in self._sighted]) and (waiting or self._seeds):
            target, roll = self._random.choice(left), self._random.random()
            near = [seed for seed in self._seeds if blocks[target.stack] in seed.outcome.visited]
            if waiting and (not self._seeds or len(starts) - len(waiting) < _FIRST_STARTS or roll < 0.1):
                plans = self._start(waiting.pop())
            elif self._leads and roll < (0.5 if near else 0.9):
                plans = self._once(self._leads.pop())
            elif near:
                plans = self._varied(min(self._random.choices(near, k=2), key=lambda seed: seed.burden), target)
            else:
                furthest = max(self._random.choices(self._seeds, k=3), key=lambda seed: len(seed.outcome.visited))
                plans = self._varied(furthest, None)
            for plan in plans:
                if news := {o.stack for o in left if o.stack in self._sighted}.difference(*(s for _, s in found)):
                    found.append((plan, news))
                    self._idle = 0
            if time.monotonic() > pause or self._idle > patience + _PATIENCE * len({o.stack for o in left}):
                break
        for n, (plan, news) in enumerate(found):
            self._shrink(plan, news, (now := time.monotonic()) + (deadline - now) / (len(found) - n))

    def _least(self) -> Inputs:
        return {name: max(p.range()[0], 0) for name, p in self.run.inputs.items() if name not in self.run.incidental}

    def _block(self, stack: Stack) -> Block | None:
        instr = next((i for i in reversed(stack) if i.place and i.place.in_user_code), stack[-1])
        owner = self.run.owners.get(instr)
        return next((block for block in owner.blocks if instr in block.body), None) if owner else None

    def _once(self, plan: Plan) -> Iterator[Plan]:
        """This and the next two give each plan after they have run it."""
        self._try(plan)
        yield plan

    def _start(self, plan: Plan) -> Iterator[Plan]:
        plan = replace(plan, items=max(plan.rounds + 1, _LEAST_ITEMS))
        for each in (filled := self._vary.with_values(plan), self._vary.ordinary(filled), plan):
            if self._reads_files:
                yield from self._once(self._vary.with_files(each))
            yield from self._once(each)

    def _varied(self, seed: Seed, target: Obligation | None) -> Iterator[Plan]:
        """`target` is one that the seed reaches."""
        plan, vary, roll = seed.plan, self._vary, self._random.random
        is_large = roll() < (0.8 if target and target.kind == "integer-overflow" else 0.25 if target else 0.1)
        is_due = seed.outcome.threads <= _FEW_THREADS or 3 * self._steps[True] < self._steps[False]
        plan = replace(plan, whole_grids=not is_large and is_due and seed.outcome.threads <= _MOST_THREADS)
        if seed.outcome.reads_files and plan.files is None and roll() < 0.5:
            yield from self._once(vary.with_files(plan))
        elif plan.files is not None and roll() < 0.6:
            yield from self._once(vary.other_files(plan, seed.outcome.files, is_large))
        elif vary.has_words and roll() < (0.2 if target else 0.5):
            yield from self._once(vary.other_words(plan, self._random.choice(self._seeds).plan))
        else:
            plan = vary.ordinary(plan) if roll() < 0.15 else plan
            old, own = vary.numbers(plan), {v.name for v in target.goal.variables} if target and target.goal else ()
            names = [name for name in old if roll() < (0.6 if name in own else 1 / len(old))]
            names = names or self._random.sample([*old], min(len(old), 1))
            new = {name: (vary.larger if is_large else vary.near)(*old[name]) for name in names}
            for _ in range(_RETREATS):
                outcome = self._try(varied := with_numbers(plan, new))
                yield varied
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
        known, run = len(self._sighted), self.run
        plan = replace(plan, target=(), suspect=None, skips=[], surveys=True, hurried=True, steps=_STEPS)
        plan = replace(plan, touched=run.touched, reached=run.reached, lines=run.repeated_lines)
        outcome = self._replay(plan)
        if plan.growth and not outcome.reads_files:
            plan = replace(plan, files=None, growth=None)
            outcome = self._replay(plan) if outcome.faults else outcome
        if plan.growth and any(stack in (sought or ()) or stack not in self._sighted for stack in outcome.faults):
            inputs = {n: v for n, v in plan.inputs.items() if n != FILLER and ("@" not in n or n in run.incidental)}
            outcome = self._replay(replace(plan, inputs=inputs, files=outcome.files, growth=None))
        self._idle += outcome.steps
        self._steps[plan.whole_grids] += outcome.steps
        if sought is None:
            self._learn(plan, outcome, len(self._sighted) > known)
        return outcome

    def _learn(self, plan: Plan, outcome: Outcome, is_news: bool) -> None:
        is_marred = bool(outcome.stuck) or any(fault.thread is None for fault in outcome.faults.values())
        seen, met = self._seen[is_marred], outcome.visited | outcome.hits
        if is_news or not met <= seen or (plan.growth and not any(seed.plan.growth for seed in self._seeds)):
            at = 0 if (met - seen).isdisjoint(self._blocks.values()) else len(self._leads)
            self._leads[at:at] = self._vary.with_each_option(plan, [seed.plan for seed in self._seeds])
            seen |= met
            self._idle //= 2
            plan = replace(plan, inputs={FILLER: 3} | plan.inputs) if outcome.wants_file else plan
            self._seeds.append(Seed(plan, outcome, (is_marred, outcome.steps)))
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

        for at in reversed(range(len(self._vary.words(plan)))):
            words = self._vary.words(plan)
            any(keeps(self._vary.with_words(plan, words[:at] + words[at + count :])) for count in (2, 1))
        for field in ("reads", "width") if plan.growth else ():
            _lower(1, getattr(plan.growth, field), lambda n: keeps(_regrown(plan, field, n)))  # noqa: B023
        for name, (value, (lowest, _)) in self._vary.numbers(plan).items():
            _lower(max(lowest, 0), value, lambda n: keeps(with_numbers(plan, {name: n})))  # noqa: B023


def _regrown(plan: Plan, field: str, number: int) -> Plan:
    return replace(plan, growth=plan.growth and plan.growth._replace(**{field: number}))  # type: ignore[arg-type]


def _lower(floor: int, least: int, will_do: Callable[[int], bool]) -> None:
    while _NEAR_ENOUGH * (least - floor) > abs(least):
        number = floor if floor < 2 else isqrt(floor * least)
        floor, least = (floor, number) if will_do(number) else (number + 1, least)


def _retreat(small: int, large: int) -> int:
    """A step back on the scale of logarithms, with the same low bits."""
    if large <= max(small, 1):
        return large
    number = int(large**0.8 * max(small, 1) ** 0.2)
    return min(number + (large - number) % 256, large) if number > 1024 else max(number, small)
