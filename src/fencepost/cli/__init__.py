"""The `fencepost` command."""

import os
import sys
import textwrap
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from fencepost.cli.arguments import parse, parser
from fencepost.cli.output import show, tell
from fencepost.errors import UsageError
from fencepost.kinds import KINDS
from fencepost.render.source import plain

_USAGE, _INTERNAL, _INTERRUPTED = 2, 101, 130


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(argv)
    try:
        return _dispatch(args)
    except UsageError as error:
        tell("\n".join(map(plain, f"fencepost: error: {error}".split("\n"))))
        return _USAGE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("FENCEPOST_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        tell(f"fencepost: internal error: {error!r}\nPlease report it. FENCEPOST_DEBUG=1 shows the traceback.")
        return _INTERNAL


def command() -> NoReturn:
    """Leaves without Python's teardown, which is slow on a large heap and can crash on the installer's threads."""
    status = main()
    sys.stderr.flush()
    os._exit(status)


def _dispatch(args: Namespace) -> int:
    """Each command loads only what it needs."""
    if args.command in ("check", "map"):
        from fencepost.cli import checking

        return (checking.check if args.command == "check" else checking.chart)(args)
    if args.command in ("record", "show"):
        from fencepost.cli import recording

        return (recording.record if args.command == "record" else recording.list_calls)(args)
    show({"setup": _setup, "explain": _explain, "completion": _completion}[args.command](args))
    return 0


def _setup(args: Namespace) -> str:
    from fencepost.frontend import toolchain

    return f"Ready: {toolchain.ensure(args.clang, tell).clang}"


def _explain(args: Namespace) -> str:
    if args.kind is None:
        return "\n".join(f"{name:18}{kind.summary}" for name, kind in KINDS.items())
    summary, example, repair = KINDS[args.kind]
    return f"{textwrap.fill(f'{args.kind}: {summary}', 100)}\n\n    {example}\n\n{textwrap.fill(repair, 100)}"


def _completion(args: Namespace) -> str:
    import shtab

    return shtab.complete(parser(), args.shell)
