"""`fencepost record` and `fencepost show`. They load nothing of the analysis."""

import os
import resource
import shlex
import signal
from argparse import Namespace

from fencepost.cli.output import show, tell
from fencepost.errors import UsageError
from fencepost.record import describe, recorder, trace
from fencepost.render import trace as render
from fencepost.render.source import plain


def record(args: Namespace) -> int:
    """It ends as the program did."""
    if not (command := args.program[args.program[:1] == ["--"] :]):
        raise UsageError("name the program to run: fencepost record -o TRACE -- ./app ARG...")
    recorded = recorder.record(command, args.output, args.sync, args.cupti)
    for event in recorded.events:
        for error in describe.errors(event):
            tell(plain(f"fencepost: call #{event.number}, {describe.call(event)}: {error}"))
    tell(f"fencepost: {render.summary(recorded)}")
    tell(
        f"fencepost: next: fencepost check SOURCES --trace {shlex.quote(str(args.output))}"
        if recorded.events
        else "fencepost: nothing was recorded"
    )
    if (status := recorded.status or 0) < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def list_calls(args: Namespace) -> int:
    show((render.as_json if args.format == "json" else render.as_text)(trace.read(args.trace), args.all))
    return 0
