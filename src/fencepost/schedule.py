"""Shares the entries out among workers, and joins their reports."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fencepost import assumptions, entries, workers
from fencepost.analysis import analyse
from fencepost.assumptions import Assumption
from fencepost.config import DEFAULT_SECONDS, Options
from fencepost.errors import UsageError
from fencepost.findings import standing_assumptions
from fencepost.frontend.builds import Build
from fencepost.frontend.clang import Failure
from fencepost.frontend.program import LinkedProgram
from fencepost.frontend.toolchain import Toolchain
from fencepost.grouping import joined
from fencepost.ir.nodes import Function, Place, short_title
from fencepost.ir.remainder import functions_under
from fencepost.record.trace import Trace
from fencepost.results import Progress, Report, Unknown
from fencepost.symex.entry import input_names


class _Task(NamedTuple):
    title: str
    place: Place | None
    function: Callable[..., Report]  # takes its seconds, and then the arguments
    args: tuple[object, ...]
    weight: Callable[[], int] = lambda: 0  # a guess at how long it takes, beside the others


def check_all(
    tools: Toolchain,
    options: Options,
    made: list[Build],
    deadline: float | None,
    progress: Progress | None,
    trace: Trace | None,
) -> Report:
    programs = [LinkedProgram(tools, options, build) for build in made]
    common = Report(unknown=[_not_compiled(failure) for failure in programs[0].failures])
    tasks = _calls(trace, programs, options, common) if trace else _checks(programs, options, common)
    shard, shards = options.shard
    common.assumptions += [note for program in programs for note in program.notes]
    common.assumptions += [f"the entries of the other shards are checked elsewhere (--shard {shard}/{shards})"] * (
        shards > 1
    )
    report = joined([common, *_run(tasks[shard - 1 :: shards], options, deadline, progress)])
    if trace:  # an error of the GPU is explained by a finding at or before its call
        first = min((finding.recorded.number for finding in report.findings if finding.recorded), default=math.inf)
        report.unknown = [u for u in report.unknown if u.failed_call is None or u.failed_call < first]
        report.accesses, report.proved = len(report.marks), list(report.marks.values()).count("proved")
    return replace(
        report, launches=common.launches, files=sorted({str(file) for program in programs for file in program.files})
    )


def _checks(programs: list[LinkedProgram], options: Options, common: Report) -> list[_Task]:
    stated, every = list(map(assumptions.parse, options.assume)), _configured(programs, options)
    if options.over and len(every) > 1:
        raise UsageError(
            f"a map is of one entry; choose with --entry: {', '.join(entry.title for _, entry, _ in every[:20])}"
        )
    names = {entry: input_names(program, entry) if stated else set() for program, entry, _ in every}
    common.assumptions, tasks = standing_assumptions(options), []
    for program, entry, configured in every:
        own = [a for a in stated if _applies(a, names[entry]) or not any(_applies(a, o) for o in names.values())]
        own += map(assumptions.parse, configured)
        common.assumptions += [f"{text} (in {short_title(entry.title)})" for text in configured]
        args, weight = (program, entry.name, options, own), partial(_weight, program, entry)
        tasks.append(_Task(short_title(entry.title), entry.place, analyse, args, weight))
    return tasks


def _weight(program: LinkedProgram, entry: Function) -> int:
    """The launches that it may come to."""
    return sum(function.is_stub for function in functions_under(program, entry.blocks))


def _calls(trace: Trace, programs: list[LinkedProgram], options: Options, common: Report) -> list[_Task]:
    from fencepost.traces import calls

    jobs, unknown, common.launches = calls.sort(trace, programs)
    common.unknown += unknown
    common.assumptions = [*calls.ASSUMPTIONS, f"the source is what ran, compiled for {options.arch} (--arch)"]
    return [_Task(f"call #{job.event.number}", None, calls.check_call, (job, options)) for job in jobs]


def _run(tasks: list[_Task], options: Options, deadline: float | None, progress: Progress | None) -> list[Report]:
    """Where they share a deadline, the light ones run first, so that the time which they leave goes to the heavy."""
    futures: dict[int, Future[Report]] = {}
    running: set[Future[Report]] = set()
    if progress:
        progress(0, len(tasks))
    with _pool(options) as (submit, width):
        order = sorted(range(len(tasks)), key=lambda n: tasks[n].weight() if deadline and len(tasks) > width else 0)
        for started, n in enumerate(order):
            if len(running) >= width:  # so that its share is of the time that is then left
                running = wait(running, return_when=FIRST_COMPLETED).not_done
            turns = -(-(len(tasks) - started) // width)
            seconds = (deadline - time.monotonic()) / turns if deadline else DEFAULT_SECONDS
            futures[n] = submit(tasks[n].function, max(seconds, 0), *tasks[n].args)
            running.add(futures[n])
            if progress:
                futures[n].add_done_callback(lambda _: progress(sum(f.done() for f in [*futures.values()]), len(tasks)))
        return [_result(futures[n], task) for n, task in enumerate(tasks)]


@contextmanager
def _pool(options: Options) -> Iterator[tuple[Callable[..., Future[Report]], int]]:
    """An executor's `submit`, and how many tasks it runs at a time."""
    if options.dask is None:
        with workers.Forks(options.jobs, options.worker_memory) as forks:
            yield forks.submit, options.jobs
        return
    try:
        from distributed import Client

        client = Client(options.dask, timeout=10)
    except ImportError:
        raise UsageError("--dask needs the extra: pip install 'fencepost[dask]'") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {options.dask}: {error}") from None
    with client:
        submit = partial(client.get_executor(pure=False).submit, workers.alone, options.worker_memory)
        yield submit, max(sum(client.nthreads().values()), 1)


def _result(future: Future[Report], task: _Task) -> Report:
    try:
        return future.result()
    except UsageError:
        raise
    except Exception as error:  # a cluster has its own ways to lose a task
        title, place = task.title, task.place or Place("", 0, 0, True)
        lost = Unknown(place, f"the check of this entry was lost: {error}", title, is_gap=True)
        return Report(entries=[title], unknown=[lost], final=False)


def _configured(
    programs: list[LinkedProgram], options: Options
) -> list[tuple[LinkedProgram, Function, tuple[str, ...]]]:
    """The entries, each with the assumptions that the configuration gives it."""
    found = []
    for name, assume, optional in options.entries:
        with suppress(*[UsageError] * (optional or options.entry is not None)):
            found += [(program, entry, assume) for program, entry in _entries(programs, name)]
    if found and options.entry is None:
        return found
    own = {entry: assume for _, entry, assume in found}
    return [(program, entry, own.get(entry, ())) for program, entry in _entries(programs, options.entry)]


def _entries(programs: list[LinkedProgram], wanted: str | None) -> list[tuple[LinkedProgram, Function]]:
    """An entry in a file that several programs share is checked once for each set of files that it draws on."""
    found: dict[object, list[tuple[LinkedProgram, Function]]] = {}
    refusals = []
    for program in programs:
        try:
            for entry in entries.choose(program, wanted):
                found.setdefault((entry.place, entry.title, program.variant), []).append((program, entry))
        except UsageError as error:  # the entry may be in a file that did not compile
            refusals.append(UsageError(program.failures[0].message) if program.failures else error)
    if not found:
        raise refusals[0]
    return [each for copies in found.values() for each in (_distinct(copies) if copies[1:] else copies)]


def _distinct(copies: list[tuple[LinkedProgram, Function]]) -> list[tuple[LinkedProgram, Function]]:
    homes = [program.homes(entry) for program, entry in copies]
    return [copies[homes.index(own)] for own in dict.fromkeys(homes)]


def _not_compiled(failure: Failure) -> Unknown:
    error = next((line for line in failure.message.splitlines() if "error: " in line), "")
    return Unknown(Place(str(failure.path), 1, 0, True), f"the file does not compile, and was not checked: {error}", "")


def _applies(assumption: Assumption, names: set[str]) -> bool:
    return names.issuperset(assumptions.names_in(assumption.tree))
