"""Entries in parallel, in shards and on a cluster, and workers that fail."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from fencepost import analysis, schedule, workers
from fencepost.errors import UsageError
from fencepost.render import json

SOURCE = "".join(
    f"void entry{n}(int n, int m) {{ int a[{n + 4}]; if (n < {2 * n + 3} && m > n) a[n] = 0; }}\n" for n in range(5)
)


def check(checked, **options):
    return checked(SOURCE, "a.c", entry=None, **options)


def test_the_report_does_not_depend_on_the_jobs_or_the_hash_seed():
    case = Path(__file__).parent / "cases" / "lattice_neighbour_table.cu"

    def report(jobs, seed):
        command = [sys.executable, "-m", "fencepost", "check", case, "--no-cache", "--format=json", f"--jobs={jobs}"]
        return subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True).stdout

    assert b'"fault"' in (first := report(1, "1"))
    assert report(3, "2") == first


def test_several_entries_give_one_report_whatever_the_jobs(checked):
    assert len((report := check(checked, jobs=1)).findings) == 3
    assert json.render(check(checked, jobs=4)) == json.render(report)


def test_shards_split_the_entries(checked):
    shards = [check(checked, shard=(n, 3)).entries for n in (1, 2, 3)]
    assert shards == [["entry0", "entry3"], ["entry1", "entry4"], ["entry2"]]


FAILURES = {
    "ended by SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "did not stop": lambda: time.sleep(600),
    "exit status was 0": lambda: os._exit(0),
    "--worker-memory": lambda: bytearray(2**31),
    "internal error, ZeroDivisionError": lambda: 1 // 0,
}


@pytest.mark.parametrize("reason", FAILURES)
def test_a_lost_worker_costs_only_its_entry(checked, monkeypatch, reason):
    analyse = schedule.analyse
    monkeypatch.setattr(schedule, "analyse", lambda *a: FAILURES[reason]() if a[2].endswith("0") else analyse(*a))
    monkeypatch.setattr(workers, "patience", lambda seconds: 8)
    report = check(checked, worker_memory=2**30)
    (unknown,) = report.unknown
    assert (unknown.entry, len(report.findings), report.final) == ("entry0", 3, False)
    assert reason in unknown.reason


def test_an_error_in_a_deep_run_keeps_what_the_first_has_found(checked, monkeypatch):
    explore = analysis.explore
    monkeypatch.setattr(analysis, "explore", lambda run, *rest: 1 // 0 if run.deep else explore(run, *rest))
    source = """void other(int n) { int a[4]; a[n & 4] = 0; }
        void run(int n) { other(n); int t[99], a[4]; for (int i = 0; i < 99; i++) t[i] = i & 3; a[t[n % 99]] = 0; }"""
    report = checked(source, "a.c")
    assert [finding.place.line for finding in report.findings] == [1]
    assert "internal error, ZeroDivisionError" in report.unknown[-1].reason
    assert not report.final


def test_an_interrupt_ends_the_children(tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)
    script = """if True:
        import os, signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
        from fencepost import cli, schedule
        schedule.analyse = lambda *args: (print(os.getpid(), flush=True), time.sleep(600))
        sys.exit(cli.main(["check", "a.c", "--no-cache", "--jobs=1"]))"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        while len(os.listdir(f"/proc/{parent.pid}/task")) < 2:  # until it waits for that child
            time.sleep(0.01)
        parent.send_signal(signal.SIGINT)
        assert parent.wait() == 130
    with suppress(ProcessLookupError):
        assert select.select([os.pidfd_open(child)], [], [], 60)[0]


def test_a_dask_cluster_gives_the_same_report(checked):
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert json.render(check(checked, dask=cluster.scheduler_address)) == json.render(check(checked))


def test_a_bad_address_is_a_usage_error(checked):
    with pytest.raises(UsageError, match="cannot reach a Dask scheduler"):
        check(checked, dask="nonsense://")


def test_a_step_that_ignores_the_clock_loses_no_earlier_finding(checked, monkeypatch):
    monkeypatch.setattr("fencepost.symex.invariants.candidates", lambda *_: time.sleep(1000))
    source = "void run(int n) { int a[4]; a[n] = 0; for (int i = 0; i < n * 99; ++i) a[0] = i; }"
    report = checked(source, "slow.c", timeout=10)
    assert [finding.witness for finding in report.findings] == [{"n": 4}]
    assert [unknown.reason.partition(",")[0] for unknown in report.unknown] == ["time ran out here"]
