"""Collects the outcome of one entry, so that one defect is one finding."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from heapq import nsmallest
from typing import TYPE_CHECKING

from fencepost.config import Options
from fencepost.ir.labels import spelled
from fencepost.ir.nodes import Function, Place, is_main, short_title
from fencepost.ir.parameters import given_to
from fencepost.ir.remainder import access_places, functions_under, kernels_under
from fencepost.ir.tensors import Shape, shape_in
from fencepost.prover import Effort, OutOfTime, prove, uncollected
from fencepost.replay.plan import Fault, Outcome, Plan
from fencepost.results import GROUPS, LARGE, Finding, Frame, Report, Unknown, burden, is_far_fetched, is_stricter
from fencepost.signatures import signature
from fencepost.symex import lengths, omissions
from fencepost.symex.obligations import Obligation, Stack
from fencepost.symex.pace import after, interrupted_after
from fencepost.symex.run import Run
from fencepost.terms import all_of, variables_in

if TYPE_CHECKING:
    from fencepost.witness.confirm import Confirmer
    from fencepost.witness.sightings import Confirmed

_LONG_REPLAY = 1_000_000  # steps
_LEAST_SHARE = {False: 0.2, True: 0.5}  # of the time left, for a cheap and for a thorough attempt
_MANY = 24  # open goals, past which the kernels' come first and each gets less
_EARLIEST = 3  # of the host's among so many
_FEW = 4  # open goals, which get a thorough search before any trials
_BEFORE_TRIALS, _TRIALS_SHARE = 0.3, 0.6  # of the time, and of what is then left
_SCOUTING_SHARE = 0.3
_LEAST_SHRINKING = 2  # seconds
_COSTLY_RUN = 5000  # work, past which a deep run is not made for a function that already has a finding
Key = tuple[str, int]  # a file and a line, or a missing check and 0


def standing_assumptions(options: Options) -> list[str]:
    return [
        *([] if options.allow_negative else ["integer inputs are not negative (--allow-negative)"]),
        f"live allocations fit in {options.max_memory / 2**30:g} GiB (--max-memory) and succeed",
        *([] if "rejection" in options.enable else ["host asserts and exits are preconditions (--enable rejection)"]),
        *(
            []
            if "empty-input" in options.enable
            else ["a host division by 0 ends the run, and an input of 0 may give an empty grid (--enable empty-input)"]
        ),
        f"the device has the limits of {options.arch} (--arch)",
        *(f"{text} (--assume)" for text in options.assume),
    ]


_COUNTING = 4  # seconds past the deadline, well before the worker is stopped
_UNCOUNTED = "time ran out before the accesses of the unfinished kernels were counted; raise --timeout"


class Ledger:
    def __init__(self, run: Run, entry: Function, deadline: float, earlier: Ledger | None) -> None:
        self.run, self.entry = run, entry
        self.findings: dict[Key, Finding] = dict(earlier.findings) if earlier else {}
        self.refuted: set[Stack] = set(earlier.refuted) if earlier else set()
        self.unchecked: set[Stack] = set(earlier.unchecked) if earlier else set()  # refuted by ill-formed tensors
        self.replays: dict[object, Outcome] = earlier.replays if earlier else {}
        self._starts: dict[object, Plan] = earlier._starts if earlier else {}
        self._reported: set[str] = earlier._reported if earlier else set()  # missing checks
        self._shown: set[str] = earlier._shown if earlier else set()  # of those, by an access that relies on them
        self._subjects: dict[object, int] = earlier._subjects if earlier else {}
        self.hurried: bool = run.timed_out or run.pace.was_hasty or bool(earlier and earlier.hurried)
        self._at_place: dict[Key, Key] = dict(earlier._at_place) if earlier else {}
        self._costly: set[Key] = set()  # where one replay was long enough
        self._causes: set[object] = set()  # overflows that are findings; other uses go on as if they had not happened
        self._overflows: set[Place] = set(earlier._overflows) if earlier else set()  # the same, by their arithmetic
        self._trials_due = math.inf
        self._knows_all = False
        self._places: dict[Stack, Place] = {}
        self.doubts: dict[Stack, str] = {}
        self.needs_contents = False
        self.mishap = ""  # why a deep run has given nothing
        self.echoes: set[Place] = set()  # where a defect that is reported elsewhere shows too
        self._postpones = not run.deep and not run.is_last  # what rests on contents, to a deep run
        falls_back = earlier if run.timed_out else None
        scout = None if earlier else self._scout(deadline)
        seen = {(stack, each.fault.kind) for stack, each in scout.sighted.items()} if scout else set()
        broken = {o.stack for o in (*run.hard, *run.open) if (o.stack, o.kind) in seen}
        with uncollected():
            run.attack_hard(after(1 / (2 if run.pace.was_hasty else 3), deadline), broken)
        run.root.deadline = math.inf  # the search keeps its own time
        if run.open:
            until = after(0.5, deadline) if falls_back else deadline
            self._settle_all(scout or self.confirmer(until), until, frozenset(self.refuted))
        if falls_back:
            left = falls_back.doubts.keys() - omissions.cleared(falls_back.run, run, self.doubts)
            self.run, self.doubts = falls_back.run, {}
            self.run.assumed |= run.assumed
            self._settle_all(self.confirmer(deadline), deadline, frozenset(self.refuted), left)
        self.needs_contents &= not (run.timed_out or run.is_last)

    def confirmer(self, deadline: float) -> Confirmer:
        from fencepost.witness.tensors import confirmer_for

        confirmer = confirmer_for(self.run)(self.run, self.entry, deadline, self.replays)
        confirmer.starts, confirmer.reported = self._starts, self._reported
        return confirmer

    def _scout(self, deadline: float) -> Confirmer | None:
        """Where many goals wait, one run on large sizes often breaks most, and spares the attempts to prove them."""
        if self.run.tensors.arguments or len(waiting := [*self.run.hard, *self.run.open]) <= _MANY:
            return None
        self.run.root.deadline = math.inf
        (confirmer := self.confirmer(deadline)).scout(waiting, after(_SCOUTING_SHARE, deadline))
        return confirmer

    def _settle_all(
        self, confirmer: Confirmer, deadline: float, done: frozenset[Stack], only: Container[Stack] | None = None
    ) -> None:
        checks, reasons = self.run.tensors.checks, dict[Obligation, str]()
        waiting = sorted(
            (
                o
                for o in self.run.open
                if (only is None or o.stack in only) and not o.need and (o.kind in checks or o.stack not in done)
            ),
            key=lambda o: (
                o.goal is None,
                o.kind == "integer-overflow" and bool(self.run.tensors.arguments),  # the slowest, and the least likely
                o.kind in checks,
                o.kind in checks and self._strictest(checks[o.kind].text) != checks[o.kind].text,
                o.rests_on("data") and len(self.run.open) > _MANY,  # their replays are long, and often fail
                o.situation.thread is None and len(self.run.open) > _MANY,
            ),
        )
        waiting = self._in_turns(waiting) if len(waiting) > _MANY else waiting
        # Cheap attempts come first and each has a share of the time, so that one hard place hides no easy one.
        repeats: list[Obligation] = []  # at a place that is known to fault, which they can only make smaller
        self._trials_due = after(_BEFORE_TRIALS, deadline)
        confirmer.defers = True
        waiting = self._attempt_each(confirmer, waiting, deadline, reasons, repeats)
        confirmer.defers = False
        if len(waiting) > _FEW or self.run.arguments or self.run.reads_file:
            self._try_variations(confirmer, waiting, deadline)
        confirmer.thorough = True
        waiting = self._attempt_each(confirmer, waiting, deadline, reasons, repeats)
        confirmer.thorough = False
        self._try_variations(confirmer, waiting, deadline)
        for obligation in waiting + self._attempt_each(confirmer, repeats, deadline, reasons):
            sighted = confirmer.sighted.get(obligation.stack) or confirmer.sighted.sequels.get(obligation.stack)
            if obligation.goal is not None and sighted:
                self._keep(sighted)
            elif _cause(obligation) not in self._causes and not self._is_explained(obligation):
                self._doubt(obligation, reasons[obligation])
        for stray in () if self.run.is_whole else confirmer.strays():
            self._keep(stray)
        self._advise_lengths()

    def _is_explained(self, obligation: Obligation) -> bool:
        """Whether it can fail only by overflows that are findings already."""
        known = [hazard.holds for hazard in obligation.hazards if hazard.place in self._overflows]
        if not known or obligation.goal is None:
            return False
        context = obligation.situation.context.assume(all_of(known))
        return context is None or prove(context, obligation.goal, Effort.NORMAL)

    def _try_variations(self, confirmer: Confirmer, waiting: list[Obligation], deadline: float) -> None:
        """Only the first call does anything. A few goals that a deep run may prove are left to it."""
        is_early = self._postpones and len(waiting) <= _MANY and any(map(self._may_need_contents, waiting))
        if self._trials_due < math.inf and not is_early:
            self._trials_due = math.inf
            confirmer.try_variations(waiting, after(_TRIALS_SHARE, deadline))
            self.hurried |= confirmer.hurried

    def _in_turns(self, waiting: list[Obligation]) -> list[Obligation]:
        """Each place gets one attempt before any gets a second, for another path or instance of a template.

        The host's earliest come first, since their searches are the smallest, and their replays the shortest.
        """
        seen = Counter[tuple[Place, str]]()
        turns = {}
        for obligation in waiting:
            seen[key := (self._place(obligation.stack), obligation.kind)] += 1
            turns[obligation] = seen[key]
        on_host = (o for o in waiting if o.goal and not o.situation.thread and turns[o] == 1 and not _involves_data(o))
        early = nsmallest(_EARLIEST, on_host, key=lambda o: len(o.situation.context.conds))
        return sorted(waiting, key=lambda o: (o.goal is None, o not in early, turns[o]))

    def _attempt_each(
        self,
        confirmer: Confirmer,
        waiting: list[Obligation],
        deadline: float,
        reasons: dict[Obligation, str],
        repeats: list[Obligation] | None = None,
    ) -> list[Obligation]:
        """Gives those that stay in doubt."""
        doubted: list[Obligation] = []
        for n, obligation in enumerate(waiting):
            if len(waiting) > _MANY and time.monotonic() > self._trials_due:
                self._try_variations(confirmer, [*doubted, *waiting[n:]], deadline)
            is_repeat = self._place(obligation.stack)[:2] in self._at_place
            is_repeat = is_repeat or self._is_explained(obligation)
            is_late = len(waiting) > _MANY or self._trials_due == math.inf
            is_repeat |= is_late and obligation.goal is not None and obligation.stack in confirmer.sighted
            if repeats is not None and is_repeat and obligation.kind not in self.run.tensors.checks:
                repeats.append(obligation)
                continue
            now = time.monotonic()
            least = _LEAST_SHARE[confirmer.thorough] * min(max(_MANY / len(waiting), 0.25), 1)
            confirmer.deadline = now + (deadline - now) * max(least, 1 / (len(waiting) - n))
            confirmer.shrinking = max(_LEAST_SHRINKING, (deadline - now) / (len(waiting) - n))
            if doubt := self._attempt(confirmer, obligation):
                doubted.append(obligation)
                if obligation not in reasons or "time ran out" not in doubt:
                    reasons[obligation] = doubt
            elif len(waiting) - n > _MANY // 2 or doubted:
                confirmer.survey()
            self.hurried |= confirmer.hurried or time.monotonic() > confirmer.deadline
        return doubted

    def _advise_lengths(self) -> None:
        given = given_to(self.run.program, self.entry, self.run.plain)
        declared = {each.name: each.declared for each in given} | {p.name: p.declared for g in given for p in g.parts}
        needs = [(o.stack, o.need) for o in self.run.open if o.need]
        advice = {name: lengths.advice(self.run, name, declared[name]) for name in {need.buffer for _, need in needs}}
        for stack, need in needs:
            self.doubts.setdefault(stack, advice[need.buffer])

    def _attempt(self, confirmer: Confirmer, obligation: Obligation) -> str | None:
        """Gives the doubt that remains."""
        if _cause(obligation) in self._causes:
            return None
        confirmer.frugal = bool(self._finding_near(obligation))
        is_data = obligation.rests_on("data") or (confirmer.thorough and _involves_data(obligation))
        if self._postpones and is_data and (near := self._awaited_repair(obligation)):
            return f"{obligation.reason}; it is looked into once the fault at line {near.line} is repaired"
        if self._postpones and is_data and not (self.run.reads_file and not confirmer.thorough):
            return f"{obligation.reason}; it depends on the contents of a buffer, and time ran out; raise --timeout"
        check = self.run.tensors.checks.get(obligation.kind)
        return self._settle_check(confirmer, obligation, check.text) if check else self._settle(confirmer, obligation)

    def _awaited_repair(self, obligation: Obligation) -> Finding | None:
        """The fault that spares a costly deep run. Most extensions have some of other groups, which stay unrepaired."""
        groups = ("ordinary",) if self.run.tensors.arguments else GROUPS
        return self._finding_near(obligation, groups) if self.run.work > _COSTLY_RUN else None

    def _finding_near(self, obligation: Obligation, groups: Container[str] = GROUPS) -> Finding | None:
        """One in the same function, which may be the reason for the doubt too."""
        here = [frame.function for frame in self._frames(obligation.stack)][:2]
        here = here[: 1 + ("operator()" in "".join(here[:1]))]
        near = (f for f in self.findings.values() if f.frames and f.frames[0].function in here)
        return next((f for f in near if f.group in groups), None)

    def _settle(self, confirmer: Confirmer, obligation: Obligation) -> str | None:
        place = self._place(obligation.stack)[:2]
        rival = self.findings.get(self._at_place.get(place, ("", 0)))
        doubt: str | None
        if rival and (place in self._costly or (rival.tensors and rival.group == "ordinary")):
            confirmed, doubt = None, "not searched"
        else:
            at_most, followed = _most_to_beat(rival, obligation) if rival else None, obligation.followed()
            confirmed, doubt, _ = confirmer.settle(followed, at_most) if followed else (None, None, False)
            if confirmed and not doubt:
                confirmed = confirmed._replace(smallest=False)
            else:
                confirmed, doubt, is_excused = confirmer.settle(obligation, at_most)
                self.unchecked.update([obligation.stack] * is_excused)
        if confirmed and confirmed.outcome.steps > _LONG_REPLAY:
            self._costly.add(place)
        if confirmed and doubt:  # a fault elsewhere
            self._keep(confirmed)
            return doubt
        if confirmed and confirmed.missing:
            self._keep(confirmed)
        elif confirmed:
            self._at_place[place] = self._keep(confirmed)
            self._causes.update([_cause(obligation)] * (obligation.kind == confirmed.fault.kind == "integer-overflow"))
        elif rival:
            self.findings[self._at_place[place]] = replace(rival, smallest=rival.smallest and not doubt)
            self.refuted.add(obligation.stack)
        else:
            return doubt
        return None

    def _settle_check(self, confirmer: Confirmer, obligation: Obligation, check: str) -> str | None:
        """One witness is enough for a check that is missing, however many accesses rely on it."""
        if check in self._shown or (check := self._strictest(check)) in self._shown:
            self.unchecked.add(obligation.stack)
            return None
        confirmed, doubt, is_excused = confirmer.settle(obligation)
        self.unchecked.update([obligation.stack] * is_excused)
        if confirmed:
            self._keep(confirmed)
            self._shown.update(() if doubt else confirmed.missing)
        return doubt and f"{doubt} (it relies on {check})"

    def _strictest(self, check: str) -> str:
        """Of the checks that the entry lacks, the one that makes this one needless."""
        for other in self.run.tensors.checks.values():
            check = other.text if is_stricter(other.text, check) else check
        return check

    def _doubt(self, obligation: Obligation, reason: str) -> None:
        self.doubts.setdefault(obligation.stack, reason)
        self.needs_contents |= self._may_need_contents(obligation)

    def _may_need_contents(self, obligation: Obligation) -> bool:
        return not (self.run.deep or self._awaited_repair(obligation)) and (
            obligation.rests_on("data")
            or _involves_data(obligation)
            or (obligation.is_about_pointer and self.run.moves_pointers)
            or (obligation.goal is not None and not self.run.links.isdisjoint(obligation.goal.variables))
        )

    def _keep(self, confirmed: Confirmed) -> Key:
        finding = self._finding(*confirmed)
        key = _key(finding)
        self._reported.update(finding.missing)
        (self.unchecked if finding.missing else self.refuted).add(confirmed.fault.stack)
        arithmetic = confirmed.fault.cause.stack[-1].place if confirmed.fault.cause and not finding.missing else None
        self._overflows.update([arithmetic] if arithmetic and arithmetic.in_user_code else [])
        self.echoes |= set() if finding.missing else {finding.place}
        if key not in self.findings or _cost(finding) < _cost(self.findings[key]):
            self.findings[key] = finding
        return key

    def _frames(self, stack: Stack) -> list[Frame]:
        """The user's own frames, innermost first."""
        if not self._knows_all and any(instr not in self.run.owners and instr.place for instr in stack):
            self._knows_all = True  # a replay has gone where the symbolic run has not
            under = [*functions_under(self.run.program, self.entry.blocks)]
            kernels = kernels_under(self.run.program, [self.entry])
            under += [f for kernel in kernels for f in (kernel, *functions_under(self.run.program, kernel.blocks))]
            self.run.owners |= {instr: f for f in under for block in f.blocks for instr in block.body}
        owners = [self.run.owners.get(instr) for instr in stack]
        return [
            Frame(short_title(function.title), instr.place)
            for instr, function in reversed(list(zip(stack, owners, strict=True)))
            if function and not function.is_stub and instr.place and instr.place.in_user_code
        ]

    def _place(self, stack: Stack) -> Place:
        if stack not in self._places:
            places = [frame.place for frame in self._frames(stack)]
            self._places[stack] = next(filter(None, (*places, self.entry.place)), Place("", 0, 0, True))
        return self._places[stack]

    def _finding(
        self, fault: Fault, inputs: dict[str, int | float], smallest: bool, outcome: Outcome, missing: tuple[str, ...]
    ) -> Finding:
        shapes = {t.name: shape for t in self.run.tensors.arguments if (shape := shape_in(inputs, t.name))}
        place, thread = self._place(fault.stack), fault.thread
        frames = self._frames(fault.stack)
        cause = self._place(fault.cause.stack) if fault.cause else None
        return Finding(
            kind=fault.kind,
            message=fault.message,
            detail=fault.detail,
            place=place,
            cause=cause if cause and cause[:2] != place[:2] else None,
            cause_detail=fault.cause.text if fault.cause else "",
            frames=tuple(frames),
            cause_frames=tuple(f for f in self._frames(fault.cause.stack)[1:] if f not in frames)
            if fault.cause
            else (),
            launch=self._place(thread.launch) if thread else None,
            block=thread.block if thread else None,
            thread=thread.thread if thread else None,
            entry=short_title(self.entry.title),
            witness={name: value for name, value in inputs.items() if not self._is_plain(name, value, shapes)},
            memory=fault.memory,
            smallest=smallest,
            replay=_extent(outcome, on_device=thread is not None),
            tensors=shapes,
            command=_command(self.entry, inputs),
            files=outcome.files,
            missing=missing,
            subject=fault.subject and self._subjects.setdefault(fault.subject, len(self._subjects) + 1),
            overrun=fault.overrun,
            signature=signature(self.run.program, self.entry, self.run.plain),
        )

    def _is_plain(self, name: str, value: float, shapes: dict[str, Shape]) -> bool:
        """Whether a witness can leave the input out: it is the usual thing, or belongs to an absent element."""
        tensor, _, what = name.partition(".")
        if tensor in shapes:
            return what in ("dtype", "is_cuda()") or (what.startswith("stride") and shapes[tensor].contiguous)
        return not value and name.startswith("each(") and name[5:-1] in shapes

    def open_at(self, key: Key) -> list[Obligation]:
        """What could not be proved at the places of one finding."""
        places = {self.findings[key].place[:2], *(place for place, owner in self._at_place.items() if owner == key)}
        return [o for o in self.run.open if self._place(o.stack)[:2] in places and not o.need]

    def report(self, deadline: float) -> Report:
        run, entry = self.run, short_title(self.entry.title)
        met = {place: n for n, place in enumerate(dict.fromkeys(map(self._place, run.accesses)))}
        findings = sorted(self.findings.values(), key=lambda finding: met.get(finding.place, len(met)))
        report = Report(entries=[entry], findings=findings, final=not self.hurried)
        faulty = {place[:2] for f in report.findings if not f.missing for place in (f.place, f.cause) if place}
        faulty |= {place[:2] for place in self.echoes}
        listed = {(u.place[:2], u.reason) for u in report.unknown}
        cut_short = dict.fromkeys((o.stack, o.reason) for o in run.open if o.kind == "timeout" or o.cuts)
        for stack, reason in (*self.doubts.items(), *cut_short):
            place = self._place(stack)
            is_gap = (stack, reason) in cut_short
            if (is_gap or place[:2] not in faulty) and (place[:2], reason) not in listed:
                listed.add((place[:2], reason))
                report.unknown.append(Unknown(place, reason, entry, is_gap=is_gap))
        report.unknown += [Unknown(self._place(()), self.mishap, entry, is_gap=True)] * bool(self.mishap)
        self._count(report, deadline)
        report.kernels = list(map(short_title, run.kernels))
        notes = list(run.assumed)
        if set(run.buffers) - {tensor.name for tensor in run.tensors.arguments}:
            notes.append("pointer parameters lead to the start of a buffer, do not overlap, and are aligned")
        if run.kernels:
            notes.append("a thread reads back what it wrote, until a barrier or an atomic (races are not checked)")
        report.assumptions = notes
        return report

    def _count(self, report: Report, deadline: float) -> None:
        """An access is a place in the user's source, however many paths and instances reach it."""
        accesses = {self._place(stack): on_device for stack, on_device in self.run.accesses.items()}
        doubtful, refuted = (
            {self._place(stack) for stack in stacks} for stacks in (self.doubts, self.refuted | self.unchecked)
        )
        doubtful |= set(map(self._place, omissions.accesses(self.run)))
        try:
            with interrupted_after(deadline + _COUNTING):
                unfinished = [(k.title, self._places_in(k)) for k in omissions.unfinished_kernels(self.run, self.entry)]
        except OutOfTime:  # to read the code that was not reached can take long
            names, seen = self.run.program.kernel_names(), {place for place, on in accesses.items() if on}
            unfinished = [(self.run.program.title(name), seen) for name in names]
            report.unknown.append(Unknown(self._place(()), _UNCOUNTED, report.entries[0], is_gap=True))
        for title, places in unfinished:
            accesses |= dict.fromkeys(sorted(places), True)
            doubtful |= places
            report.unfinished.append(short_title(title))
        report.marks = {p: "faulty" if p in refuted else "unknown" if p in doubtful else "proved" for p in accesses}
        report.accesses += len(accesses)
        report.proved += sum(place not in doubtful and place not in refuted for place in accesses)
        report.device_accesses += sum(accesses.values())
        report.device_settled += sum(
            on and (place in refuted or place not in doubtful) for place, on in accesses.items()
        )

    def _places_in(self, kernel: Function) -> set[Place]:
        met = {self._place(stack) for stack in self.run.accesses if kernel in map(self.run.owners.get, stack)}
        return access_places(self.run.program, kernel) | met


def _key(finding: Finding) -> Key:
    return (" && ".join(finding.missing), 0) if finding.missing else (finding.cause or finding.place)[:2]


def _cause(obligation: Obligation) -> object:
    """The same for all uses of a value that has overflowed at the end of an earlier round, or on its way to memory."""
    return obligation.goal, obligation.situation.context


def _command(entry: Function, inputs: dict[str, int | float]) -> tuple[str, ...] | None:
    if not is_main(entry):
        return None
    return tuple(spelled(inputs, index) for index in range(1, int(inputs.get(entry.params[0].name, 1))))


def _cost(finding: Finding) -> tuple[bool, bool, int, bool]:
    return *burden(finding), not finding.smallest


def _most_to_beat(rival: Finding, obligation: Obligation) -> int:
    """The memory that a better witness may need. A vast number that overflows may need none, and hide a plain fault."""
    is_plainer = is_far_fetched(rival) and obligation.kind != "integer-overflow"
    return max(rival.memory, LARGE * is_plainer) - 1


def _involves_data(obligation: Obligation) -> bool:
    return obligation.goal is not None and any(
        v.role == "data" for v in variables_in(*obligation.situation.context.conds)
    )


def _extent(outcome: Outcome, on_device: bool) -> str:
    if not outcome.skipped_threads:
        text = "every thread up to the fault" if on_device else "the program up to the fault"
    else:
        text = "the host and the guilty thread" if on_device else "the host"
    skipped = f", skipping {outcome.skipped_rounds:,} loop rounds that are proved not to exit"
    loops = ", and passing over code on whose results the fault does not depend" * bool(outcome.skipped_loops)
    return text + skipped * bool(outcome.skipped_rounds) + loops
