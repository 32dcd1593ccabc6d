"""The check of one entry: explore it, and settle what stays open."""

from __future__ import annotations

import math
import sys
import time
from contextlib import suppress
from dataclasses import replace

from fencepost.assumptions import Assumption, parse
from fencepost.config import Options
from fencepost.findings import Ledger
from fencepost.ir.nodes import Function, Program
from fencepost.ir.titles import Template
from fencepost.prover import OutOfTime
from fencepost.results import Report
from fencepost.symex.containers import Outgrown
from fencepost.symex.entry import explore, input_names
from fencepost.symex.job import LateOffer
from fencepost.symex.obligations import Obligation
from fencepost.symex.pace import after, interrupted_after
from fencepost.symex.run import Run
from fencepost.symex.tensors.shapes import Tensors, Use
from fencepost.workers import explained

_EXPLORING_SHARE = 0.75  # of the time left; the rest is kept for confirming what was found
_FIRST_SEARCH_SHARE = 0.35  # where a deep run may follow
_SKETCH_SECONDS = 10
_MOST_EXPLAINED = 8  # findings of one entry that get a condition
_RECURSION_LIMIT = 20_000


def analyse(seconds: float, program: Program, name: str, options: Options, stated: list[Assumption]) -> Report:
    entry = program.function(name)
    assert entry
    return analyse_function(seconds, program, entry, options, stated)


def analyse_function(
    seconds: float, program: Program, entry: Function, options: Options, stated: list[Assumption]
) -> Report:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    deadline = time.monotonic() + seconds
    if options.over:
        return _mapped(program, entry, options, stated, deadline)
    ledger = _check_entry(program, entry, options, stated, deadline)
    if ledger.findings and ledger.run.inputs:
        with suppress(OutOfTime), interrupted_after(deadline):
            _add_conditions(ledger, deadline)
    report = ledger.report(deadline)
    if options.sketch and report.findings:
        from fencepost.witness.maps import sketch

        report.maps = sketch(ledger.run, entry, report.findings[0], min(deadline, time.monotonic() + _SKETCH_SECONDS))
    return report


# CPython keeps frames in 16 KB chunks, and maps and unmaps one each time a call crosses the end of the last. A frame
# this large gets a chunk with as much again to spare, which holds the whole of the analysis.
analyse_function.__code__ = analyse_function.__code__.replace(co_stacksize=2**17)


def _add_conditions(ledger: Ledger, deadline: float) -> None:
    """Says when each finding happens, and gives a guard where the conditions rule out all that is open."""
    from fencepost.witness.conditions import Conditions

    speller = ledger.confirmer(deadline).speller if ledger.run.command.settings or ledger.run.command.values else None
    conditions, clauses = Conditions(ledger.run, ledger.entry, deadline, speller), []
    for key, finding in list(ledger.findings.items())[:_MOST_EXPLAINED]:
        own = ledger.open_at(key)
        if not finding.cause_detail:  # an overflow on this line is a finding of its own
            own = [o for o in own if o.kind != "integer-overflow"]
        elif finding.kind == "integer-overflow" and finding.place[:2] in ledger.findings.keys() - {key}:
            own = [o for o in own if o.kind == "integer-overflow"]  # and so is the plain fault where it is used
        counts = {f"{name}.numel()": math.prod(shape.sizes) for name, shape in finding.tensors.items()}
        if not finding.missing:
            clauses.append(conditions.of(own, finding.witness | counts, finding.command or ()))
            ledger.findings[key] = replace(finding, condition=tuple(clause.text for clause in clauses[-1]))
    if len(clauses) == len(ledger.findings) and (guard := conditions.guard(clauses)):
        ledger.findings = {key: replace(finding, guard=guard) for key, finding in ledger.findings.items()}


def _mapped(program: Program, entry: Function, options: Options, stated: list[Assumption], deadline: float) -> Report:
    from fencepost.witness.maps import chart

    names = input_names(program, entry)
    within = [parse(f"{name} >= {lo} && {name} <= {hi}") for name, lo, hi in options.over if name in names]
    ledger = _check_entry(program, entry, options, [*stated, *within], after(0.5, deadline))
    report = ledger.report(deadline)
    report.maps, report.final = [chart(ledger.run, entry, options.over, deadline)], False
    report.assumptions += ["tensors are contiguous, and pass the checks that `check` finds missing"] * bool(
        ledger.run.tensors.arguments
    )
    return report


def _check_entry(
    program: Program, entry: Function, options: Options, stated: list[Assumption], deadline: float
) -> Ledger:
    """Most programs index by arithmetic alone. Integers are followed through buffers only if that leaves doubt."""

    def is_real(run: Run, obligation: Obligation) -> bool:
        from fencepost.witness.confirm import Confirmer

        return Confirmer(run, entry, run.deadline, {}).glimpse(obligation)

    def explored(share: float, shallow: Ledger | None = None) -> Run:
        proved, listens = shallow.run.proved if shallow else set(), not shallow or shallow.run.job.listens
        while True:
            run = Run(program, options, after(share, deadline), bool(shallow), proved, tensors=Tensors(uses))
            run.is_real, run.real, run.bagged = is_real, set(shallow.refuted if shallow else ()), bagged
            run.job.listens = listens
            try:
                explore(run, entry, stated)
            except Outgrown as grown:
                bagged.add(grown.type)
                continue
            except LateOffer:
                listens = False
                continue
            if run.timed_out or not run.tensors.stale:  # stale: it looked at more of a shape than it had variables for
                return run

    uses: dict[str, Use] = {}
    bagged: set[Template] = set()
    start = time.monotonic()
    run = explored(_EXPLORING_SHARE)
    # A deep run takes longer than this one, and proves nothing unless it ends.
    room = (deadline - time.monotonic()) * (1 - _FIRST_SEARCH_SHARE) * _EXPLORING_SHARE
    run.is_last = run.timed_out or (run.pace.was_hasty and time.monotonic() - start > room)
    ledger = Ledger(run, entry, after(_FIRST_SEARCH_SHARE if run.meets_data and not run.is_last else 1, deadline), None)
    try:
        return Ledger(explored(_EXPLORING_SHARE, ledger), entry, deadline, ledger) if ledger.needs_contents else ledger
    except Exception as error:  # what the first run has settled still stands
        ledger.mishap, ledger.hurried = f"the check of what buffers hold was lost: {explained(error)}", True
        return ledger
