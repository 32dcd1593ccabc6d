"""The headers that CMake would make, and a folder that holds them."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path, PurePath
from typing import NamedTuple

from fencepost.config import cache_dir
from fencepost.frontend import store
from fencepost.frontend.cmake.conditions import is_set
from fencepost.frontend.cmake.syntax import UNKNOWN, Lookup

_CONDITIONAL = re.compile(r"^([^\n#]*#[ \t]*)cmakedefine(01)?[ \t]+(\w+)(.*)", re.MULTILINE)
_DEEPEST = 4  # parts of a path by which a header may be included


class Header(NamedTuple):
    path: PurePath
    text: str
    guessed: tuple[str, ...] = ()  # the macros that are left off, since it cannot be told whether they are on


def filled(path: PurePath, template: str, lookup: Lookup, options: Sequence[str]) -> Header:
    """As `configure_file` makes it. A variable that is not set may be one of a module's, so it counts as unknown."""
    guessed = []

    def define(line: re.Match[str]) -> str:
        start, is_digit, name, rest = line.groups()
        guessed.extend([name] * ((is_on := is_set(lookup(name))) is None))
        if is_digit:
            return f"{start}define {name}{rest} {int(bool(is_on))}"
        return f"{start}define {name}{rest}" if is_on else f"/* #undef {name} */"

    def value(reference: re.Match[str]) -> str:
        text = lookup(reference[reference.lastindex or 0])
        return UNKNOWN if text is None else text.replace('"', '\\"') if "ESCAPE_QUOTES" in options else text

    if "COPYONLY" in options:
        return Header(path, template)
    references = r"@(\w+)@" if "@ONLY" in options else r"@(\w+)@|\$\{(\w+)\}"
    return Header(path, re.sub(references, value, _CONDITIONAL.sub(define, template)), tuple(guessed))


def of_exports(folder: PurePath, target: str, options: Sequence[str]) -> Header:
    """As `generate_export_header` makes it for a static library."""
    given = dict(pairwise(options))
    base = given.get("BASE_NAME", target)
    macros = (
        given.get("PREFIX_NAME", "") + given.get(key, re.sub(r"\W", "_", f"{base}_{name}".upper()))
        for name in ("EXPORT", "NO_EXPORT", "DEPRECATED", "DEPRECATED_EXPORT", "DEPRECATED_NO_EXPORT")
        for key in [f"{name}_MACRO_NAME"]
    )
    path = folder / given.get("EXPORT_FILE_NAME", f"{base.lower()}_export.h")
    return Header(path, "".join(f"#define {macro}\n" for macro in macros))


def folder() -> Path:
    return cache_dir() / "generated"


def laid_out(headers: Sequence[Header]) -> list[Path]:
    """Writes them, and gives the folders to search, in which each is found by any end of its path."""
    top, found = folder() / hashlib.sha256(ascii(headers).encode()).hexdigest()[:24], list[Path]()
    for header in headers:
        parts = [part for part in PurePath(os.path.normpath(header.path)).parts if part not in ("/", "//", "..")]
        path = top.joinpath(*parts[-_DEEPEST:])
        store.write(path, os.fsencode(header.text))
        found += [parent for parent in path.parents if parent.is_relative_to(top)]
    return list(dict.fromkeys(found))
