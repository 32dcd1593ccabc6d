"""Standard output and standard error."""

import os
import sys
from pathlib import Path

from fencepost.errors import UsageError


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def show(text: str) -> None:
    try:
        sys.stdout.buffer.write(f"{text}\n".encode(sys.stdout.encoding, "replace"))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def save(text: str, path: Path) -> None:
    try:
        path.write_text(f"{text}\n", encoding="utf-8", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")
