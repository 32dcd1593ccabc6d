"""Settles each open obligation: impossible after all, a replayed fault, or unknown with a reason."""

from __future__ import annotations

import math
import time
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import NamedTuple

from fencepost.ir.labels import FILLER, RANK_COUNT
from fencepost.ir.nodes import Function
from fencepost.prover import Context
from fencepost.prover.climb import Climber
from fencepost.prover.samples import mended
from fencepost.prover.tactics import degree
from fencepost.replay.entry import replay
from fencepost.replay.plan import Fault, Outcome, Plan, Suspect
from fencepost.replay.values import DIVISION_BY_ZERO
from fencepost.symex.obligations import Obligation, Stack
from fencepost.symex.run import Run
from fencepost.terms import FALSE, TRUE, Atom, Cond, Poly, Valuation, eq, ge, le, variables_in
from fencepost.witness import contents, reals
from fencepost.witness.command import Inputs, Speller
from fencepost.witness.needs import Needs
from fencepost.witness.search import Candidate, Search
from fencepost.witness.sightings import Confirmed, Sightings
from fencepost.witness.skips import skips
from fencepost.witness.trials import Trials

# Interpreter steps: for a quick run, for a whole grid, and for all the replays of one entry.
_QUICK, _LONG, _TOTAL = 200_000, 20_000_000, 40_000_000


_SETUP = 5_000  # what starting a replay costs, in steps
_LEAST_LEAP = 200  # rounds; fewer are simply run
_VAST = 1 << 28  # bytes, from which even a few rounds of an outer loop may be too long
_MOST_ITEMS = 1 << 17  # in a file that a loop reads
_MOST_SCOUTED = 3  # goals
_CROWD = 100  # open goals
_MANY_FACTS = 40  # from which Z3 is slow to find a point
_FEW_RANKS = (1, 2, 4, 16, 256)
_GRACE = 0.5  # seconds
_FILLERS = (65537, 3, 1, 33, 2**31 - 1)  # tried for all the numbers of a file at once
_VAST_DATA = "that takes a float in a buffer that is NaN or vast; clamp it before it becomes an integer"
_MASKED = "a replay met another fault first"


class Verdict(NamedTuple):
    """With neither field set, the obligation holds."""

    confirmed: Confirmed | None = None
    doubt: str | None = None
    is_excused: bool = False  # it holds only for arguments that pass the checks which are reported as missing


def _has_data(conds: list[Cond]) -> bool:
    return any(v.role == "data" for v in variables_in(*conds))


def _few_ranks(run: Run) -> list[Cond]:
    """More ranks mostly need less memory each, but a witness is better run on few."""
    count = run.inputs.get(RANK_COUNT)
    return [le(count, most) for most in _FEW_RANKS] if count is not None and count.value is None else []


class Confirmer:
    def __init__(self, run: Run, entry: Function, deadline: float, replays: dict[object, Outcome]) -> None:
        self.run, self.entry, self.deadline, self.replays = run, entry, deadline, replays
        self._last_moment = deadline  # `deadline` is moved, to give each obligation its share
        self._fillers = list(_FILLERS)
        self.steps_left = _TOTAL
        self.thorough = False  # else only cheap searches and short replays are made
        self.defers = False  # ill-formed arguments are not searched, since more missing checks may be reported
        self.reported: Container[str] = ()  # the missing checks that are findings
        self.frugal = False  # no long replays, and few larger sizes
        self.shrinking = math.inf  # the seconds in which to make a witness smaller
        self.hurried = False  # they have not been enough
        self.sighted = Sightings()
        self._shown: Plan | None = None  # the last that reached its target
        self.starts: dict[object, Plan] = {}  # for trials: one for each input that has been aimed at a goal
        self._surveyed: set[object] = set()
        self._needs, self._surveys_needs = Needs(self._run), Needs(self._run)
        self._trials: Trials | None = None  # that scouting has begun
        self._small_runs = 3
        self._fills = False  # the contents that are being tried may be ill-formed, so no other fault of theirs counts
        self._trusting: set[Stack] = set()  # accesses that take a caller's index on trust
        self._replays = True  # else a search only tells whether the obligation holds
        self.speller = (
            Speller(run.command, entry.params[0].name, run.options.allow_negative, self._run) if run.arguments else None
        )
        self._candidates: dict[tuple[Obligation, int], tuple[Search, Candidate]] = {}

    @property
    def _is_rushed(self) -> bool:
        """Whether many others wait for their first attempt, so that no whole grid is run yet."""
        return not self.thorough and len(self.run.open) > _CROWD

    def settle(self, obligation: Obligation, at_most: int | None = None) -> Verdict:
        """`at_most` restricts the search to inputs that need no more memory than that."""
        if obligation.goal is None:
            return Verdict(self._try_small_inputs(obligation), obligation.reason)
        if time.monotonic() > self._last_moment:
            return Verdict(doubt=f"{obligation.reason}; time ran out; raise --timeout")
        if self.run.buffers and reals.needs_vast_data(obligation):
            return Verdict(doubt=f"{obligation.reason}; {_VAST_DATA}")
        run, situation = self.run, obligation.situation
        limit = run.options.max_memory if at_most is None else at_most
        conds = [*situation.context.conds, ~obligation.goal, le(situation.usage, limit)]
        if (obligation, limit) not in self._candidates:
            inputs = [p.top for p in self._relevant_inputs(conds).values() if p.value is None]
            inputs += [atom for atom in variables_in(*conds) if atom in run.command.settings]
            followers = self._followers(situation.context)
            search = Search(conds, situation.context, inputs, situation.usage, self.deadline, followers)
            is_curved = search.is_steep or degree(obligation.goal) > 1
            model = Climber(situation.context, obligation.goal, conds[-1:]).counterexample() if is_curved else None
            if model is None and (is_curved or len(conds) > _MANY_FACTS):
                model = mended(situation.context, conds[-2:])
            if (model := model or search.first(self.thorough)) is None:
                late = time.monotonic() > self.deadline
                why = "time ran out; raise --timeout" if late else "neither a proof nor a failing input was found"
                return Verdict(doubt=None if search.impossible else f"{obligation.reason}; {why}")
            if not self._replays:
                return Verdict(doubt=f"{obligation.reason}; {self._why(obligation, Outcome())}")
            same = self._uniform(conds)
            for floats in reals.wishes(run, conds):
                if uniform := [*same, *floats]:
                    search = Search(
                        [*conds, *uniform], situation.context, inputs, situation.usage, self.deadline, followers
                    )
                    if plain := search.first(self.thorough):
                        model = plain
                        break
            for few in _few_ranks(run):
                fewer = Search(
                    [*search.conds, few], situation.context, inputs, situation.usage, self.deadline, followers
                )
                if plain := fewer.first(thorough=False):
                    search, model, uniform = fewer, plain, [*uniform, few]
                    break
            search.deadline = min(self._patience(), time.monotonic() + self.shrinking)
            candidate = search.shrink(model)
            self.hurried |= time.monotonic() > search.deadline
            self._candidates[obligation, limit] = (
                search,
                candidate._replace(smallest=candidate.smallest and not uniform),
            )
        search, candidate = self._candidates[obligation, limit]
        search.deadline, outcome = self.deadline, Outcome()
        stops: list[str | None] = []
        for model in self._models(search, candidate.model, conds, stops):
            values = self._spelled(obligation.goal, model, conds)
            steps = (
                _LONG
                if self.thorough and not self.frugal and (model is candidate.model or _has_data(conds))
                else _QUICK
            )
            outcome = self._replay(obligation, model, values, steps)
            stops.append(outcome.stuck)
            if outcome.wants_file and not outcome.fault and model is candidate.model:
                values, outcome = self._with_file(obligation, model, values) or (values, outcome)
            if not (outcome.first or outcome.is_cut_off):
                if model is candidate.model and reals.are_drawn(run, conds, values):
                    top = self._replay(obligation, model, values | reals.HIGHEST_DRAW, _QUICK)
                    values, outcome = (values | reals.HIGHEST_DRAW, top) if top.fault else (values, outcome)
                if not outcome.fault and (outcome.stuck or _has_data(conds)):
                    values, outcome = self._with_contents(obligation, model, conds, values, steps) or (values, outcome)
            if outcome.first and not outcome.fault and self._is_news(outcome.first):
                return Verdict(Confirmed(outcome.first, values, False, outcome), f"{obligation.reason}; {_MASKED}")
            if outcome.fault and self.speller and FILLER not in values:
                values, outcome = self._fewer_options(obligation, model, conds, values, outcome)
            if outcome.fault:
                smallest = candidate.smallest and model is candidate.model and not run.command.settings
                smallest &= FILLER not in values
                return Verdict(Confirmed(outcome.fault, values, smallest, outcome))
        return Verdict(doubt=f"{obligation.reason}; {self._why(obligation, outcome)}")

    def _followers(self, context: Context) -> dict[Atom, Poly]:
        """See `Search`."""
        return {}

    def _buffers(self, model: Valuation) -> list[contents.Buffer]:
        return contents.of_entry(self.run, self.entry)

    def _with_contents(
        self, obligation: Obligation, model: Valuation, conds: list[Cond], values: Inputs, steps: int
    ) -> tuple[Inputs, Outcome] | None:
        def replayed(data: Inputs) -> Outcome:
            outcome = self._replay(obligation, model, values | data, steps)
            if outcome.fault or not outcome.skipped_threads:
                return outcome
            # The thread was chosen without these contents, and may not pass their test.
            return self._run(replace(self._plan(obligation, model, values | data), steps=steps))

        if obligation.goal is None or obligation.stack in self._trusting:
            return None
        filler = contents.Filler(self.run, self._buffers(model), conds, obligation.goal, model, values)
        self._fills = True
        try:
            found = filler.find(replayed)
        finally:
            self._fills = False
        self._trusting.update([obligation.stack] * filler.is_trusted)
        return found and (values | found[0], found[1])

    def _fewer_options(
        self, obligation: Obligation, model: Valuation, conds: list[Cond], values: Inputs, outcome: Outcome
    ) -> tuple[Inputs, Outcome]:
        """Leaves out each option whose default shows the fault as well, in no more memory."""
        assert obligation.goal
        idle: set[Atom] = set()
        options = self.run.command.settings.keys() | self.run.command.words.keys()
        for atom in variables_in(*conds):
            if atom not in options or atom in obligation.goal.variables or outcome.steps > _QUICK:
                continue
            if (fewer := self._spelled(obligation.goal, model, conds, idle | {atom})) != values:
                trial = self._run(replace(self._plan(obligation, model, fewer), whole_grids=False, hurried=True))
                if trial.fault and outcome.fault and trial.fault.memory <= outcome.fault.memory:
                    values, outcome, idle = fewer, trial, idle | {atom}
        return values, outcome

    def _with_file(self, obligation: Obligation, model: Valuation, values: Inputs) -> tuple[Inputs, Outcome] | None:
        """Tries files in which all the numbers that the witness does not name are equal."""
        assert obligation.goal
        own = [model.atom(v) for v in variables_in(obligation.goal) if v.role in ("data", "vague")]
        fillers = dict.fromkeys([*(n for n in own[:2] if 0 <= n < 2**31), *self._fillers])
        for filler in islice(fillers, None if self.thorough else 3):
            plan = replace(self._plan(obligation, model, values | {FILLER: filler}), lines=self.run.repeated_lines)
            outcome = self._needs.run(replace(plan, hurried=True, whole_grids=False), 25 * _QUICK)
            if not outcome.fault and outcome.skipped_threads and plan.suspect and not self._is_rushed:
                outcome = self._run(plan)
            if outcome.fault or (outcome.first and self._is_news(outcome.first)):
                self._fillers.insert(0, filler)
                return plan.inputs, outcome
        return None

    def survey(self) -> None:
        """An input that shows one fault often shows more, and a run costs less than a search for each."""
        if (plan := self._shown) and (inputs := tuple(plan.inputs.items())) not in self._surveyed:
            self._surveyed.add(inputs)
            self._survey(replace(plan, surveys=True, whole_grids=False, hurried=True, steps=3 * _QUICK))

    def _survey(self, plan: Plan) -> Outcome:
        return self._surveys_needs.run(plan, 25 * _QUICK)

    def try_variations(self, wanted: list[Obligation], deadline: float) -> None:
        """What they show is added to `sighted`."""
        if not self.run.tensors.arguments:
            self._small_runs *= not (self.run.arguments or self.run.reads_file)  # these do better
            self.deadline, steps_left = deadline, self.steps_left
            trials = self._trials or Trials(self.run, self._survey, self.sighted)
            self.hurried |= trials.search([*self.starts.values()], wanted, deadline)
            self.steps_left = steps_left

    def scout(self, wanted: list[Obligation], deadline: float) -> None:
        """Starts from an input that reaches one of the first goals, a kernel's if there is one."""
        for obligation in sorted(wanted, key=lambda o: o.situation.thread is None)[:_MOST_SCOUTED]:
            context = obligation.situation.context
            if obligation.goal and (model := mended(context, [])):
                start = self._plan(obligation, model, self._spelled(obligation.goal, model, list(context.conds)))
                self.deadline, self._trials = deadline, Trials(self.run, self._survey, self.sighted)
                self._trials.scout(start, wanted, deadline)
                self.steps_left, self.hurried = _TOTAL, time.monotonic() > deadline
                return

    def strays(self) -> list[Confirmed]:
        """Faults that were the first of their runs, in code that the symbolic run has not understood."""
        firsts = self.sighted.firsts()
        return [seen for seen in firsts if seen.fault.kind != "integer-overflow" and self._is_news(seen.fault)]

    def glimpse(self, obligation: Obligation) -> bool:
        """Whether a few small inputs show the fault. It is only a hint, since the exploration is not over."""
        assert obligation.goal
        context, usage = obligation.situation.context, obligation.situation.usage
        conds = [*context.conds, ~obligation.goal]
        inputs = [p.top for p in self._relevant_inputs(conds).values() if p.value is None]
        search = Search(conds, context, inputs, usage, self.deadline)
        if self.run.tensors.arguments or (first := search.first(thorough=False)) is None:
            return False
        first = search.lowered(first)
        for model in chain([first], islice(search.larger(first), 4)):
            plan = self._plan(obligation, model, self._spelled(obligation.goal, model, conds))
            if self._run(replace(plan, steps=_QUICK // 4, reached=set())).fault:
                return True
        return False

    def usual(self, obligation: Obligation) -> Obligation | None:
        """The obligation on well-formed arguments only; None if it cannot arise there."""
        return obligation

    def reproduces(self, obligation: Obligation, model: Valuation, conds: list[Cond]) -> bool:
        """Whether a replay of the model's inputs meets any fault."""
        assert obligation.goal
        self.steps_left, values = _TOTAL, self._spelled(obligation.goal, model, conds)
        if self._run(replace(self._plan(obligation, model, values), whole_grids=False, hurried=True)).first:
            return True
        return self._replay(obligation, model, values, _LONG if _has_data(conds) else _QUICK).first is not None

    def _spelled(self, goal: Cond, model: Valuation, conds: list[Cond], idle: Container[Atom] = ()) -> Inputs:
        values = self._telling(self._inputs(model, conds), goal)
        unused = {v for v in self.run.command.option_ends if sum(v in cond.variables for cond in conds) < 2}
        variables = [v for v in variables_in(*conds) if v not in idle and v not in unused]
        return self.speller.spell(values, model, variables) if self.speller else values

    def _relevant_inputs(self, conds: list[Cond]) -> dict[str, Poly]:
        named = {atom.name for atom in variables_in(*conds)}
        return {name: p for name, p in self.run.inputs.items() if name in named or name not in self.run.incidental}

    def _telling(self, values: Inputs, goal: Cond) -> Inputs:
        """Without the incidental inputs that have their default value, and no part in the fault itself."""
        idle = (self.run.incidental & self.run.inputs.keys()) - {atom.name for atom in goal.variables}
        return {name: n for name, n in values.items() if name not in idle or n != self.run.inputs[name].range()[0]}

    def _is_news(self, fault: Fault) -> bool:
        """The first fault of a run is real wherever it is. One that has an obligation gets its own search."""
        if fault.kind == "integer-overflow" and self.run.is_whole:  # it knows better which wraps are meant
            return False
        return all(o.stack != fault.stack or o.goal is None for o in self.run.open)

    def _try_small_inputs(self, obligation: Obligation) -> Confirmed | None:
        """Code that is not understood symbolically may still fault when it is simply run."""
        if (
            obligation.kind == "timeout"
            or self._small_runs <= 0
            or not self.thorough
            or time.monotonic() > self.deadline
        ):
            return None
        self._small_runs -= 1
        context, usage = obligation.situation.context, obligation.situation.usage
        inputs = [p.top for p in self._relevant_inputs(list(context.conds)).values() if p.value is None]
        search = Search(list(context.conds), context, inputs, usage, self.deadline)
        if (model := search.ask({}).model) is None:
            return None
        first = search.shrink(model).model
        for model in islice(chain([first], search.larger(first)), 12):
            conds = [c for c in context.conds if not _has_data([c])]
            values = self._spelled(TRUE, model, conds) if self.run.command.slots else self._inputs(model, conds)
            outcome = self._run(Plan(inputs=values, steps=_QUICK))
            if outcome.fault:
                return Confirmed(outcome.fault, values, False, outcome)
        return None

    def _models(
        self, search: Search, first: Valuation, conds: list[Cond], stops: list[str | None]
    ) -> Iterator[Valuation]:
        """The caller adds to `stops` why each one's replay has stopped."""
        yield first
        # A summary forgets that the first round of its loop would have divided by an input.
        if DIVISION_BY_ZERO in stops and (positive := search.without_zeros(first)):
            yield positive
        data = _has_data(conds)
        if not self.thorough or (data and not self.run.deep):
            return  # a later pass will do better
        floor = 0 if data else self.steps_left - 5 * _QUICK
        vague = data or any(v.role == "vague" for v in variables_in(*conds))
        for model in islice(search.larger(first), 32 if vague and not self.frugal else 4):
            if self.steps_left <= floor:
                return
            yield model

    def _chosen(self, conds: list[Cond]) -> dict[str, list[Atom]]:
        """The variables that stand for values from outside, such as `rand()` or `each(table)`, by name."""
        groups: dict[str, list[Atom]] = {atom.name: [atom] for atom in self.run.contents_assumed}
        for atom in variables_in(*conds):
            if atom.role == "data" and atom.name.endswith(")") and atom.name[0] != "`":
                groups.setdefault(atom.name, []).append(atom)
        return groups

    def _uniform(self, conds: list[Cond]) -> list[Cond]:
        """A replay gives each of those one value throughout, and no option a negative one."""
        same = [eq(atom.poly, group[0].poly) for group in self._chosen(conds).values() for atom in group[1:]]
        same += [eq(a.poly, b.poly) for a, b in pairwise(self.run.positions)]
        variables = variables_in(*conds)
        options = [] if self.run.options.allow_negative else variables
        natural = [
            ge(v.poly) | (FALSE if option.default is None else eq(v.poly, option.default))
            for v in options
            if (option := self.run.command.settings.get(v))
        ]
        return [*self.run.contents_assumed.values(), *same, *natural]

    def _inputs(self, model: Valuation, conds: list[Cond]) -> Inputs:
        values: Inputs = {name: model.poly(p) for name, p in self._relevant_inputs(conds).items()}
        values = reals.chosen(self.run, self.entry, model, conds, values) | values
        allowed = model.satisfies(self.run.contents_assumed.values())
        chosen = {name: model.atom(group[0]) for name, group in self._chosen(conds).items()}
        return values | {name: value for name, value in chosen.items() if allowed or not name.startswith("each(")}

    def _plan(self, obligation: Obligation, model: Valuation, inputs: Inputs) -> Plan:
        thread, suspect = obligation.situation.thread, None
        if thread and not thread.is_child:  # which runs only if all its parents do
            suspect = Suspect(
                thread.launch, tuple(map(model.poly, thread.block)), tuple(map(model.poly, thread.thread))
            )
        plan = Plan(inputs=inputs, steps=_QUICK, target=obligation.stack, suspect=suspect)
        plan.minds_sides = obligation.kind == "wrong-space"
        rounds = (model.poly(summary.round) for summary in obligation.situation.trail)
        plan.rounds = max([0, *(n for n in rounds if n < _MOST_ITEMS)])
        plan.items = max(plan.items, plan.rounds + 1)
        return replace(plan, touched=self.run.touched, reached=self.run.reached)

    def _replay(self, obligation: Obligation, model: Valuation, inputs: Inputs, steps: int) -> Outcome:
        """From the cheapest honest run to the most complete."""
        plan = self._plan(obligation, model, inputs)
        hurried = replace(plan, whole_grids=False, hurried=True, steps=3 * _QUICK)
        is_vast = model.poly(obligation.situation.usage) > _VAST
        leaps = skips(obligation.situation.trail, model, 1 if is_vast else _LEAST_LEAP, self._patience())
        outcome = self._needs.run(replace(hurried, skips=leaps), (25 if self.thorough else 5) * _QUICK)
        if outcome.stuck and not outcome.fault:
            more = skips(obligation.situation.trail, model, _LEAST_LEAP if is_vast else 1, self._patience())
            if self.thorough or len(more) != len(leaps):
                outcome = self._run(replace(hurried, skips=more, steps=(10 if self.thorough else 3) * _QUICK))
        if self._is_rushed and is_vast:
            return outcome
        if not outcome.fault and outcome.stuck and outcome.skipped_loops + outcome.skipped_rounds:
            outcome = self._run(replace(plan, whole_grids=False, steps=max(steps // 10, _QUICK)))
        if not outcome.fault and (
            outcome.stuck or outcome.skipped_blocks or (outcome.skipped_threads and not plan.suspect)
        ):
            outcome = self._run(replace(plan, steps=steps if self.steps_left > steps // 4 else _QUICK))
        elif not outcome.fault and plan.suspect and self.thorough and obligation.rests_on("vague"):
            whole = self._run(plan)  # the goal may have lost which thread it is
            outcome = whole if whole.fault else outcome
        return outcome

    def _patience(self) -> float:
        """A search that has used up its share is still worth a little shrinking, and a short replay."""
        return max(self.deadline, min(time.monotonic() + _GRACE, self._last_moment))

    def _run(self, plan: Plan) -> Outcome:
        """A whole run that missed its target has seen every other fault of those inputs."""
        key = (tuple(plan.inputs.items()), plan.steps)
        seen = self.replays.get(key) if plan.whole_grids and plan.target else None
        if seen and plan.target and (plan.target in seen.faults or not (seen.stuck and plan.suspect)):
            passed_over = any(instr in plan.target for block in seen.skipped_blocks for instr in block.body)
            if plan.target in seen.faults or not passed_over:
                return replace(seen, fault=seen.faults.get(plan.target))
        deadline = self._patience()
        own = replace(plan, skips=[*plan.skips], folded=self.run.folded, plain=self.run.plain)
        outcome = replay(self.run.program, self.entry, self.run.options, own, deadline)
        if not self._fills:
            self._note(plan, outcome)
        self.steps_left -= outcome.steps + _SETUP
        if plan.whole_grids and not (outcome.fault or plan.surveys) and time.monotonic() < deadline:
            self.replays[key] = outcome
        return outcome

    def _note(self, plan: Plan, outcome: Outcome) -> None:
        self._shown = plan if outcome.fault and plan.target else self._shown
        if not self.run.tensors.arguments:
            self.sighted.note(plan, outcome)
        if plan.target:
            self.starts.setdefault(tuple(plan.inputs.items()), replace(plan, whole_grids=False))

    def _why(self, obligation: Obligation, outcome: Outcome) -> str:
        assert obligation.goal
        loose = [v.name for v in variables_in(obligation.goal) if v.role in ("data", "vague")]
        for name in self.run.buffers:
            if f"`{name}`" in loose and name in self.run.structs:
                return f"it depends on members of `{name}` that are not inputs; write a harness that makes the object"
            if f"`{name}`" in loose:
                return f"it depends on the contents of `{name}`; bound them with --assume 'each({name}) < ...'"
        if named := [name for name in loose if " " in name or "`" in name]:
            return (
                f"it depends on {'the contents of ' * named[0].startswith('`')}{named[0]}, and no replay showed a fault"
            )
        return f"a replay stopped because {outcome.stuck}" if outcome.stuck else "no replay showed a fault"
