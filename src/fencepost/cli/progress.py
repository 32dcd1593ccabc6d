"""A bar on a terminal, while several entries are checked."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from fencepost.results import Progress

if TYPE_CHECKING:
    import rich.progress


@contextmanager
def bar() -> Iterator[Progress | None]:
    with ExitStack() as stack:

        @cache
        def started() -> rich.progress.Progress:
            from rich import console, progress  # slow to load

            # It has no thread of its own, which a forked worker could inherit in the middle of a write.
            shown = progress.Progress(console=console.Console(stderr=True), transient=True, auto_refresh=False)
            shown.add_task("Checking entries")
            return stack.enter_context(shown)

        def advance(done: int, total: int) -> None:
            if total > 1:
                started().update(started().task_ids[0], completed=done, total=total, refresh=True)

        yield advance if sys.stderr.isatty() else None
