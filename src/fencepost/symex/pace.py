"""Spreads the time over a program, so that one slow part does not keep the rest from being checked.

A part that has used its share goes on *in haste*: with short proofs, few invariants, merged paths and no unrolling.
Later it is *rushed*: loops keep no invariant but on their counters, and a goal that is not plain waits for the end.
All of these err toward `unknown`. A part that is still too slow is left out; see omissions.py.
"""

from __future__ import annotations

import signal
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fencepost.ir.nodes import Function
from fencepost.prover import OutOfTime

# Shares of the time for exploring.
_HOST_SHARE = 0.3
_LAST_CALL = 0.7  # after which everything is done in haste
_RUSH = 0.8  # after which no invariant is sought
_RUSH_SHARE = 0.4  # of what is left, that any launch may take
_PART_SHARE = 0.06  # for one call or loop of the host, once it is in haste
_REPEATING_SHARE = 0.25  # of what is left, for further paths through one loop
_SLOW_PARTS = 3  # parts of one file that were left out, after which calls into it get little time
_OVERTIME = 2  # seconds
_LEAST_SECONDS = 3  # of any share: haste gains too little on what is quicker


def after(share: float, deadline: float) -> float:
    """The moment at which this share of the time left will have passed."""
    return (now := time.monotonic()) + (deadline - now) * share


@contextmanager
def interrupted_after(moment: float) -> Iterator[None]:
    """For a step that is long and does not look at the clock. It gets a little longer, and then `OutOfTime`."""

    def interrupt(*_: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, min(max(moment - time.monotonic(), 0) + _OVERTIME, 2**31 - 1))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


class Part(NamedTuple):
    """A call or a loop that the host is in."""

    start: float  # as if all of its runs had been one
    launches: Callable[[], bool]
    library: str | None = None  # the file that a call from another file enters
    key: object = None  # the same in all of its runs


class TooSlow(Exception):
    def __init__(self, part: Part) -> None:
        self.part = part


class Pace:
    def __init__(self, deadline: float, kernels: int) -> None:
        """`kernels` is how many the program has."""
        now = time.monotonic()
        self.deadline, self._kernels = deadline, kernels
        self.hasty_from = now + max((deadline - now) * (_HOST_SHARE if kernels else _LAST_CALL), _LEAST_SECONDS)
        self.rushed_from = now + max((deadline - now) * _RUSH, 2 * _LEAST_SECONDS)
        self.was_hasty = False
        self.parts: list[Part] = []
        self.spent_on = defaultdict[object, float](float)  # each of them, over all the passes of the loops around it
        self._last_call = now + max((deadline - now) * _LAST_CALL, _LEAST_SECONDS)
        self._patience = (deadline - now) * _PART_SHARE
        self._least_patience = self._patience / 5  # there may be many such parts
        self.slow_files = Counter[str]()  # parts that were left out in each
        self._warned: set[object] = set()  # parts that are rushed
        self._looked = now
        self._spent: dict[Function, float] = {}
        self._dispatching = max((deadline - now) * _PART_SHARE, _LEAST_SECONDS)
        self._dispatched = defaultdict[object, float](float)

    def is_rushed(self, now: float) -> bool:
        return now > self.rushed_from or any(part.key in self._warned for part in self.parts)

    def affords(self, seconds: float) -> bool:
        """Whether there is time to spend this on paths that could be merged. If not, that is a kind of haste."""
        is_affordable = seconds < max((self.deadline - time.monotonic()) * _REPEATING_SHARE, _LEAST_SECONDS)
        self.was_hasty |= not is_affordable
        return is_affordable

    def prod(self, now: float) -> None:
        """Rushes, and then gives up, the innermost part of the host that is slow, unless it may launch a kernel."""
        for part in self.parts if self.slow_files else ():
            count = self.slow_files[part.library or ""]
            if count >= _SLOW_PARTS and now > part.start + self._least_patience / count and not part.launches():
                raise TooSlow(part)
        if now < max(self.hasty_from, self._looked) + self._patience / 2:
            return
        self._looked = now
        slow = [part for part in self.parts if now > part.start + self._patience / 2]
        if not slow or slow[-1].launches():
            self._looked -= self._patience / 4
        elif not self.is_rushed(now):
            self._warned.add(slow[-1].key)
        else:
            self._patience = max(self._patience * 0.7, self._least_patience)
            raise TooSlow(slow[-1])

    def leave(self, part: Part) -> None:
        """A slow part that launches nothing, such as a reference on the CPU, does not hurry the launches after it."""
        self.parts.pop()
        before, self.spent_on[part.key] = self.spent_on[part.key], (now := time.monotonic()) - part.start
        taken = self.spent_on[part.key] - before
        is_due = self._kernels and now > self.hasty_from and taken > self._patience and not part.launches()
        if is_due and all(outer.launches() for outer in self.parts):
            self.hasty_from = min(after(_HOST_SHARE, self.deadline), self._last_call)

    def puts_off(self, dispatcher: object) -> bool:
        return self._dispatched[dispatcher] > self._dispatching

    @contextmanager
    def dispatching(self, dispatcher: object) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._dispatched[dispatcher] += time.monotonic() - start

    @contextmanager
    def kernel(self, kernel: Function) -> Iterator[float]:
        """Gives the moment at which to leave it out."""
        start, host, spent = time.monotonic(), self.hasty_from, self._spent.setdefault(kernel, 0)
        waiting, left = max(self._kernels - len(self._spent), 0) + 1, self.deadline - start + spent
        self.hasty_from = min(start - spent + max(left * max(0.4 / waiting, 0.12), _LEAST_SECONDS), self._last_call)
        limit = min(start - spent + max(left * min(max(1.5 / waiting, 0.3), 0.9), 2 * _LEAST_SECONDS), self.deadline)
        rushed_from, self.rushed_from = self.rushed_from, min(self.rushed_from, (2 * self.hasty_from + limit) / 3)
        try:
            yield max(limit, start + (self.deadline - start) * _RUSH_SHARE)
        finally:
            self.rushed_from = rushed_from
            taken = time.monotonic() - start
            self._spent[kernel] += taken
            self.hasty_from = min(host + taken, self._last_call)
