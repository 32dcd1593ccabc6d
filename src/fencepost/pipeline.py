"""The whole pipeline: compile, check each entry, and report."""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from fencepost import assumptions
from fencepost.config import Options
from fencepost.frontend import build_settings, builds, store, toolchain
from fencepost.frontend.sources import collect
from fencepost.record.trace import Trace
from fencepost.results import Progress, Report


def check(
    options: Options,
    announce: Callable[[str], None] | None = None,
    progress: Progress | None = None,
    trace: Trace | None = None,
) -> Report:
    """Checks the entries, or else the calls of a trace. Raises UsageError for input that cannot be checked."""
    for text in (*options.assume, *(text for entry in options.entries for text in entry.assume)):
        assumptions.parse(text)
    tools = toolchain.ensure(options.clang, announce)
    deadline = options.timeout and time.monotonic() + options.timeout
    sources = collect(options)
    asked = replace(options, enable=frozenset(), timeout=None, jobs=0, dask=None, worker_memory=0)
    chosen = [source for source in sources if not source.spare] or sources
    hints = build_settings.build_file(options, chosen), build_settings.cmake_settings(options, chosen)
    key = (tools, asked, sorted(options.enable), sources, hints)
    if options.cache and not trace and isinstance(stored := store.load(key), Report):
        return stored
    with ThreadPoolExecutor(1) as beside:  # the analysis takes as long to load as clang takes to run
        beside.submit(importlib.import_module, "fencepost.schedule")
        made, inputs = builds.make(tools, options, sources)
    from fencepost.schedule import check_all

    report = check_all(tools, options, made, deadline, progress, trace)
    if inputs and report.final and not trace:
        store.save(key, inputs, report)
    store.trim()
    return report
