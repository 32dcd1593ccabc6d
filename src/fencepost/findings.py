"""Collects the outcome of one entry, so that one defect is one finding."""

from __future__ import annotations

from dataclasses import replace

from fencepost.config import Options
from fencepost.ir.nodes import Function, Place, short_title
from fencepost.replay.plan import Fault, Outcome
from fencepost.results import Finding, Frame, Report, Unknown
from fencepost.symex.obligations import Obligation, Stack
from fencepost.symex.run import Run
from fencepost.terms import variables_in

_LONG_REPLAY = 1_000_000  # steps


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


class Ledger:
    def __init__(self, run: Run, entry: Function, deadline: float, earlier: Ledger | None) -> None:
        self.run, self.entry = run, entry
        self.findings: dict[tuple[str, int], Finding] = dict(earlier.findings) if earlier else {}
        self.refuted: set[Stack] = set(earlier.refuted) if earlier else set()
        self.doubts: dict[Stack, str] = {}
        self.needs_contents = False
        self.echoes: set[Place] = set()  # where a defect that is reported elsewhere shows too
        timed_out = any(o.kind == "timeout" for o in run.open)
        if run.open:
            self._settle_all(deadline, frozenset(self.refuted))
        self.needs_contents &= not timed_out
        if earlier and timed_out:
            self.run, self.doubts = earlier.run, earlier.doubts

    def _settle_all(self, deadline: float, done: frozenset[Stack]) -> None:
        from fencepost.witness.confirm import Confirmer, Verdict  # Z3 is slow to load

        confirmer = Confirmer(self.run, self.entry, deadline)
        at_place: dict[tuple[str, int], tuple[str, int]] = {}
        costly: set[tuple[str, int]] = set()  # where one replay was long enough
        for obligation in sorted(
            self.run.open,
            key=lambda o: (o.goal is None, o.situation.thread is None and self.run.accesses.get(o.stack, False)),
        ):
            if obligation.stack in done:
                continue
            place = self._place(obligation.stack)[:2]
            rival = self.findings.get(at_place.get(place, ("", 0)))
            if rival and place in costly:
                verdict = Verdict(doubt="not searched")
            else:
                verdict = confirmer.settle(obligation, rival.memory - 1 if rival else None)
            if verdict.confirmed and verdict.confirmed.outcome.steps > _LONG_REPLAY:
                costly.add(place)
            if verdict.confirmed and verdict.doubt:  # a fault elsewhere
                self._keep(self._finding(*verdict.confirmed))
                self.refuted.add(verdict.confirmed.fault.stack)
                self.doubts.setdefault(obligation.stack, verdict.doubt)
                continue
            if verdict.confirmed:
                at_place[place] = self._keep(self._finding(*verdict.confirmed))
            elif verdict.doubt and rival:
                self.findings[at_place[place]] = replace(rival, smallest=False)
            elif verdict.doubt:
                self.doubts.setdefault(obligation.stack, verdict.doubt)
                self.needs_contents |= not self.run.deep and _involves_data(obligation)
            if verdict.confirmed or rival:
                self.refuted.add(obligation.stack)

    def _keep(self, finding: Finding) -> tuple[str, int]:
        key = (finding.cause or finding.place)[:2]
        self.echoes.add(finding.place)
        if key not in self.findings or _cost(finding) < _cost(self.findings[key]):
            self.findings[key] = finding
        return key

    def _frames(self, stack: Stack) -> list[Frame]:
        """The user's own frames, innermost first."""
        owners = [self.run.owners.get(instr) for instr in stack]
        return [
            Frame(short_title(function.title), instr.place)
            for instr, function in reversed(list(zip(stack, owners, strict=True)))
            if function and not function.is_stub and instr.place and instr.place.in_user_code
        ]

    def _place(self, stack: Stack) -> Place:
        places = [frame.place for frame in self._frames(stack)]
        return next(filter(None, (*places, self.entry.place)), Place("", 0, 0, True))

    def _finding(self, fault: Fault, inputs: dict[str, int | float], smallest: bool, outcome: Outcome) -> Finding:
        place, thread = self._place(fault.stack), fault.thread
        cause = self._place(fault.cause.stack) if fault.cause else None
        return Finding(
            kind=fault.kind,
            message=fault.message,
            detail=fault.detail,
            place=place,
            cause=cause if cause and cause[:2] != place[:2] else None,
            cause_detail=fault.cause.text if fault.cause else "",
            frames=tuple(self._frames(fault.stack)),
            launch=self._place(thread.launch) if thread else None,
            block=thread.block if thread else None,
            thread=thread.thread if thread else None,
            entry=short_title(self.entry.title),
            witness=inputs,
            memory=fault.memory,
            smallest=smallest,
            replay=_extent(outcome, on_device=thread is not None),
        )

    def add_to(self, report: Report) -> None:
        run, entry = self.run, short_title(self.entry.title)
        known = {(f.cause or f.place)[:2] for f in report.findings}
        report.findings += [f for f in self.findings.values() if (f.cause or f.place)[:2] not in known]
        report.findings.sort(key=lambda f: (f.memory >= 2**30, f.place[:3]))
        faulty = {place[:2] for f in report.findings for place in (f.place, f.cause) if place}
        faulty |= {place[:2] for place in self.echoes}
        listed = {(u.place[:2], u.reason) for u in report.unknown}
        for stack, reason in self.doubts.items():
            place = self._place(stack)
            if (place[:2] not in faulty or reason.startswith("time ran out")) and (place[:2], reason) not in listed:
                listed.add((place[:2], reason))
                report.unknown.append(Unknown(place, reason, entry))
        self._count(report)
        report.kernels += [name for name in map(short_title, run.kernels) if name not in report.kernels]
        notes = list(run.assumed)
        if run.buffers:
            notes.append("pointer parameters are not null, do not overlap, and are aligned")
        if run.kernels:
            notes.append("a thread reads back what it wrote, until a barrier or an atomic (races are not checked)")
        report.assumptions += [note for note in notes if note not in report.assumptions]

    def _count(self, report: Report) -> None:
        """An access is a place in the user's source, however many paths and instances reach it."""
        accesses = {self._place(stack): on_device for stack, on_device in self.run.accesses.items()}
        doubtful, refuted = ({self._place(stack) for stack in stacks} for stacks in (self.doubts, self.refuted))
        report.accesses += len(accesses)
        report.proved += sum(place not in doubtful and place not in refuted for place in accesses)
        report.device_accesses += sum(accesses.values())
        report.device_settled += sum(
            on and (place in refuted or place not in doubtful) for place, on in accesses.items()
        )


def _cost(finding: Finding) -> tuple[int, bool]:
    return finding.memory, not finding.smallest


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
    return text + skipped * bool(outcome.skipped_rounds)
