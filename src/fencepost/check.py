"""The whole pipeline: compile, explore each entry, settle what stays open, and report."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable

from fencepost import assumptions, entries
from fencepost.assumptions import Assumption
from fencepost.config import DEFAULT_SECONDS, Options
from fencepost.errors import UsageError
from fencepost.findings import Ledger, standing_assumptions
from fencepost.frontend import builds, toolchain
from fencepost.frontend.clang import Failure
from fencepost.frontend.program import LinkedProgram
from fencepost.grouping import arranged
from fencepost.ir.nodes import Function, Place, Program, short_title
from fencepost.results import Report, Unknown
from fencepost.symex.entry import explore, input_names
from fencepost.symex.run import Run
from fencepost.symex.tensors.shapes import Tensors, Use
from fencepost.terms import forget_atoms

_EXPLORING_SHARE = 0.7  # of the time left; the rest is kept for confirming what was found
_RECURSION_LIMIT = 20_000


def check(options: Options, announce: Callable[[str], None] | None = None) -> Report:
    """Raises UsageError for input that cannot be checked."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    stated = [assumptions.parse(text) for text in options.assume]
    tools = toolchain.ensure(options.clang, announce)
    deadline = time.monotonic() + (options.timeout or 0)
    programs = [LinkedProgram(tools, options, build) for build in builds.make(tools, options)]
    chosen = _entries(programs, options.entry)
    report = Report(assumptions=[*standing_assumptions(options), *dict.fromkeys(n for p in programs for n in p.notes)])
    report.unknown += [_not_compiled(failure) for failure in programs[0].failures]
    names = {entry: input_names(program, entry) for program, entry in chosen}
    for n, (program, entry) in enumerate(chosen):
        own = [a for a in stated if _applies(a, names[entry]) or not any(_applies(a, o) for o in names.values())]
        left = (deadline - time.monotonic()) / (len(chosen) - n) if options.timeout else DEFAULT_SECONDS
        report.entries.append(short_title(entry.title))
        _check_entry(program, entry, options, own, time.monotonic() + left).add_to(report)
    report.findings = arranged(report.findings)
    return report


# CPython keeps frames in 16 KB chunks, and maps and unmaps one each time a call crosses the end of the last. A frame
# this large gets a chunk with as much again to spare, which holds the whole of the analysis.
check.__code__ = check.__code__.replace(co_stacksize=2**17)


def _entries(programs: list[LinkedProgram], wanted: str | None) -> list[tuple[LinkedProgram, Function]]:
    """An entry in a file that several programs share is checked in the first."""
    found: dict[object, tuple[LinkedProgram, Function]] = {}
    refusals = []
    for program in programs:
        try:
            for entry in entries.choose(program, wanted):
                found.setdefault((entry.place, entry.title), (program, entry))
        except UsageError as error:  # the entry may be in a file that did not compile
            refusals.append(program.failures[0].message if program.failures else str(error))
    if not found:
        raise UsageError(refusals[0])
    return list(found.values())


def _not_compiled(failure: Failure) -> Unknown:
    error = next((line for line in failure.message.splitlines() if "error: " in line), "")
    return Unknown(Place(str(failure.path), 1, 0, True), f"the file does not compile, and was not checked: {error}", "")


def _applies(assumption: Assumption, names: set[str]) -> bool:
    return names.issuperset(assumptions.names_in(assumption.tree))


def _check_entry(
    program: Program, entry: Function, options: Options, stated: list[Assumption], deadline: float
) -> Ledger:
    """Most programs index by arithmetic alone. Integers are followed through buffers only if that leaves doubt."""

    def explored(share: float, shallow: Ledger | None = None) -> Run:
        proved = shallow.run.proved if shallow else set()
        while True:
            run = Run(program, options, _after(share, deadline), bool(shallow), proved, tensors=Tensors(uses))
            explore(run, entry, stated)
            if run.timed_out or not run.tensors.stale:  # stale: it looked at more of a shape than it had variables for
                return run

    def settled(run: Run, share: float, earlier: Ledger | None = None) -> Ledger:
        run.attack_hard(_after(share / 3, deadline))
        run.root.deadline = math.inf  # the search keeps its own time
        return Ledger(run, entry, _after(share, deadline), earlier)

    forget_atoms()
    uses: dict[str, Use] = {}
    run = explored(_EXPLORING_SHARE)
    ledger = settled(run, 0.4 if run.meets_data and not run.timed_out else 1)
    return settled(explored(_EXPLORING_SHARE, ledger), 1, ledger) if ledger.needs_contents else ledger


def _after(share: float, deadline: float) -> float:
    return (now := time.monotonic()) + (deadline - now) * share
