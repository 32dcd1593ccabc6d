"""The `fencepost` command. Nothing else prints."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from fencepost.cli.arguments import parser, to_options
from fencepost.errors import UsageError

_EXIT_STATUS = {"safe": 0, "fault": 1, "unknown": 3}
_USAGE, _INTERNAL, _INTERRUPTED = 2, 101, 130


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    try:
        return _setup(args) if args.command == "setup" else _check(args)
    except UsageError as error:
        _tell(f"fencepost: error: {error}")
        return _USAGE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("FENCEPOST_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        _tell(f"fencepost: internal error: {error!r}\nPlease report it. FENCEPOST_DEBUG=1 shows the traceback.")
        return _INTERNAL


def command() -> NoReturn:
    """Leaves without Python's teardown, which is slow on a large heap and can crash on the installer's threads."""
    status = main()
    sys.stderr.flush()
    os._exit(status)


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def _show(text: str) -> None:
    try:
        sys.stdout.buffer.write(f"{text}\n".encode(sys.stdout.encoding, "replace"))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _setup(args: Namespace) -> int:
    from fencepost.frontend import toolchain

    _show(f"Ready: {toolchain.ensure(args.clang, _tell).clang}")
    return 0


def _check(args: Namespace) -> int:
    from fencepost.check import check
    from fencepost.cli import progress
    from fencepost.render import json, text

    gc.set_threshold(200_000, 20, 100)  # terms are many, long-lived and hardly cyclic
    with progress.bar() as advance:
        report = check(to_options(args), _tell, advance)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    _show(json.render(report) if args.format == "json" else text.render(report, colour))
    return _EXIT_STATUS[report.verdict]
