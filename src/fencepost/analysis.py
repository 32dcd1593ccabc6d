"""The check of one entry: explore it, and settle what stays open."""

from __future__ import annotations

import math
import sys
import time

from fencepost.assumptions import Assumption
from fencepost.config import Options
from fencepost.findings import Ledger
from fencepost.ir.nodes import Function, Program
from fencepost.results import Report
from fencepost.symex.entry import explore
from fencepost.symex.run import Run
from fencepost.symex.tensors.shapes import Tensors, Use

_EXPLORING_SHARE = 0.7  # of the time left; the rest is kept for confirming what was found
_RECURSION_LIMIT = 20_000


def analyse(seconds: float, program: Program, name: str, options: Options, stated: list[Assumption]) -> Report:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    entry, deadline = program.function(name), time.monotonic() + seconds
    assert entry
    return _check_entry(program, entry, options, stated, deadline).report()


# CPython keeps frames in 16 KB chunks, and maps and unmaps one each time a call crosses the end of the last. A frame
# this large gets a chunk with as much again to spare, which holds the whole of the analysis.
analyse.__code__ = analyse.__code__.replace(co_stacksize=2**17)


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

    uses: dict[str, Use] = {}
    run = explored(_EXPLORING_SHARE)
    ledger = settled(run, 0.4 if run.meets_data and not run.timed_out else 1)
    return settled(explored(_EXPLORING_SHARE, ledger), 1, ledger) if ledger.needs_contents else ledger


def _after(share: float, deadline: float) -> float:
    return (now := time.monotonic()) + (deadline - now) * share
