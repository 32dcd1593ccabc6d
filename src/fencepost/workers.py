"""Runs each task in a process of its own, so that a crash, a hang or a lack of memory costs only that task."""

from __future__ import annotations

import os
import pickle
import resource
import select
import signal
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from fencepost.errors import UsageError


class Lost(Exception):
    """The task gave no result. The message says why."""


class Forks(Executor):
    """A child inherits all that has been loaded. `submit` waits until fewer than `jobs` are running.

    The first argument of each task is the seconds that it means to take. It is stopped well after that.
    """

    def __init__(self, jobs: int, memory: int) -> None:
        self._room, self._memory = threading.Semaphore(jobs), memory
        self._running: dict[int, threading.Thread] = {}

    def submit(self, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self._room.acquire()
        future, (out, into) = Future[Any](), os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # our other threads only wait
            child = os.fork()
        if not child:
            _work(lambda: task(*args, **kwargs), into, self._memory)
        os.close(into)
        waiter = self._running[child] = threading.Thread(target=self._wait, args=(child, out, args[0], future))
        waiter.start()
        return future

    def _wait(self, child: int, out: int, seconds: float, future: Future[Any]) -> None:
        with open(out, "rb") as pipe:
            poll = select.poll()
            poll.register(pipe)
            if hangs := not poll.poll(min(patience(seconds) * 1000, 2**31 - 1)):
                os.kill(child, signal.SIGKILL)
            data = pipe.read()
        del self._running[child]
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if hangs or status or not data:
            why = f"it was ended by {signal.Signals(-status).name}" if status < 0 else f"its exit status was {status}"
            result = Lost("it did not stop when its time ran out" if hangs else why)
        else:
            result = pickle.loads(data)
        (future.set_exception if isinstance(result, Exception) else future.set_result)(result)
        self._room.release()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends the children that still run."""
        for child, waiter in list(self._running.items()):
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            with suppress(RuntimeError):  # an interrupt came while it was being started
                waiter.join()


def patience(seconds: float) -> float:
    return seconds * 1.2 + 10


def _work(task: Callable[[], Any], into: int, memory: int) -> NoReturn:
    status = 1
    try:
        with open(into, "wb") as pipe:
            pipe.write(pickle.dumps(_result(task, memory)))
        status = 0
    finally:
        os._exit(status)


def _result(task: Callable[[], Any], memory: int) -> Any:
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (min(n for n in (mapped + memory, soft) if n > 0), hard))
    try:
        return task()
    except UsageError as error:
        return error
    except Exception as error:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
        return Lost(explained(error))


def explained(error: Exception) -> str:
    if isinstance(error, MemoryError) or "out of memory" in str(error):
        return "it needed more memory than --worker-memory"
    if os.environ.get("FENCEPOST_DEBUG"):
        traceback.print_exception(error)
    return f"an internal error, {error!r}; please report it (FENCEPOST_DEBUG=1 shows the traceback)"


def alone(memory: int, task: Callable[..., Any], *args: Any) -> Any:
    """For the worker of another executor."""
    with Forks(1, memory) as forks:
        return forks.submit(task, *args).result()
