"""OpenMP's runtime. Its pragmas are ignored, which is the run in which every team has one thread."""

from __future__ import annotations

from fencepost.models.machine import Call, Machine, family, model


@model("omp_get_thread_num omp_in_parallel omp_get_num_threads omp_get_max_threads omp_get_num_procs omp_test_lock")
def _team(machine: Machine, call: Call) -> int:
    machine.assume("OpenMP runs one thread")
    return int(call.title not in ("omp_get_thread_num", "omp_in_parallel"))


@family(r"omp_set_(num_threads|dynamic|nested|max_active_levels)$|omp_get_(dynamic|nested|wtick)$")
def _setting(machine: Machine, call: Call) -> None:
    machine.assume("OpenMP runs one thread")


@family(r"omp_(init|destroy|set|unset)_(nest_)?lock$")
def _lock(machine: Machine, call: Call) -> None:
    machine.fill(call.args[0], None, 4)
