"""Shares the entries out among workers, and joins their reports."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from functools import partial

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
from fencepost.results import Progress, Report, Unknown
from fencepost.symex.entry import input_names


def check_all(
    tools: Toolchain,
    options: Options,
    made: list[Build],
    stated: list[Assumption],
    deadline: float | None,
    progress: Progress | None,
) -> Report:
    programs = [LinkedProgram(tools, options, build) for build in made]
    every, (shard, shards) = _entries(programs, options.entry), options.shard
    names = {entry: input_names(program, entry) if stated else set() for program, entry in every}
    chosen, futures = every[shard - 1 :: shards], list[Future[Report]]()
    if progress:
        progress(0, len(chosen))
    with _pool(options) as (pool, task, width):
        for n, (program, entry) in enumerate(chosen):
            if len(running := [future for future in futures if not future.done()]) >= width:
                wait(running, return_when=FIRST_COMPLETED)  # so that its share is of the time that is then left
            own = [a for a in stated if _applies(a, names[entry]) or not any(_applies(a, o) for o in names.values())]
            seconds = (deadline - time.monotonic()) / -(-(len(chosen) - n) // width) if deadline else DEFAULT_SECONDS
            futures.append(pool.submit(task, max(seconds, 0), program, entry.name, options, own))
            if progress:
                futures[-1].add_done_callback(lambda _: progress(sum(f.done() for f in futures), len(chosen)))
        parts = [_result(future, entry) for future, (_, entry) in zip(futures, chosen, strict=True)]
    notes = [note for program in programs for note in program.notes]
    notes += [f"the entries of the other shards are checked elsewhere (--shard {shard}/{shards})"] * (shards > 1)
    common = Report(assumptions=[*standing_assumptions(options), *notes])
    common.unknown = [_not_compiled(failure) for failure in programs[0].failures]
    return joined([common, *parts])


@contextmanager
def _pool(options: Options) -> Iterator[tuple[Executor, Callable[..., Report], int]]:
    """The executor, what to give it, and how many tasks it runs at a time."""
    if options.dask is None:
        with workers.Forks(options.jobs, options.worker_memory) as forks:
            yield forks, analyse, options.jobs
        return
    try:
        from distributed import Client

        client = Client(options.dask, timeout=10)
    except ImportError:
        raise UsageError("--dask needs the extra: pip install 'fencepost[dask]'") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {options.dask}: {error}") from None
    with client:
        task = partial(workers.alone, options.worker_memory, analyse)
        yield client.get_executor(pure=False), task, max(sum(client.nthreads().values()), 1)


def _result(future: Future[Report], entry: Function) -> Report:
    try:
        return future.result()
    except UsageError:
        raise
    except Exception as error:  # a cluster has its own ways to lose a task
        title, place = short_title(entry.title), entry.place or Place("", 0, 0, True)
        lost = Unknown(place, f"the check of this entry was lost: {error}", title)
        return Report(entries=[title], unknown=[lost], final=False)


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
