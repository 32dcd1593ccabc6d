"""Contracts that need branches or loops are written in C++, in `library/`, and run as any other code does.

A file's first line is `// Serves: REGEX`. The file is linked into each program that has a symbol which matches. Its
external functions fill in missing bodies and replace those from library headers, but never the user's own.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent / "library"


@cache
def _patterns() -> dict[Path, re.Pattern[str]]:
    lines = {path: path.read_text().partition("\n")[0] for path in sorted(FOLDER.glob("*.c*"))}
    return {path: re.compile(line.removeprefix("// Serves: ")) for path, line in lines.items()}


def needed(symbols: Iterable[str]) -> list[Path]:
    names = set(symbols)
    return [path for path, pattern in _patterns().items() if any(map(pattern.match, names))]
