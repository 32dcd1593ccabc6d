"""The files that a compilation has read, and those that it would read in their place if they existed."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

_NAMED = re.compile(rb'(?:include|include_next|import|embed)\s*\(?\s*["<]([^">\n\0]+)[">]')
_LONGEST_NAME = 5  # components


class _File(NamedTuple):
    path: str
    status: tuple[int, ...]
    digest: bytes


class Inputs(NamedTuple):
    files: tuple[_File, ...]
    folders: tuple[str, ...]  # of the user's, in which a header may be looked for
    names: tuple[str, ...]  # by which one may be asked for
    present: frozenset[str]

    def unchanged(self) -> bool:
        try:
            same = all(_status(f.path) == f.status or _digest(_read(f.path)) == f.digest for f in self.files)
        except OSError:
            return False
        return same and _present(self.folders, self.names) == self.present


def observe(paths: Iterable[str], folders: Iterable[str], fixed: tuple[str, ...], since_ns: int) -> Inputs | None:
    """Files under a `fixed` folder never change. None if one of the others has changed since the compiler started."""
    files, names, searched = [], set[str](), set(folders)
    for path in dict.fromkeys(paths):
        parts = os.path.normpath(path).split(os.sep)
        names.update("/".join(parts[-n:]) for n in range(1, min(len(parts), _LONGEST_NAME + 1)))
        if path.startswith(fixed):
            continue
        try:
            data, status = _read(path), _status(path)
        except OSError:
            return None
        if status[0] >= since_ns:
            return None
        files.append(_File(path, status, _digest(data)))
        names.update(map(os.fsdecode, _NAMED.findall(data)))
        searched.add(os.path.dirname(path) or ".")
    ordered = tuple(sorted(searched)), tuple(sorted(names))
    return Inputs(tuple(files), *ordered, _present(*ordered))


def listed_in(rule: bytes) -> list[str]:
    """The prerequisites of a rule that clang has written for make."""
    words = re.findall(rb"(?:\\ |\S)+", rule.partition(b": ")[2].replace(b"\\\n", b" "))
    return [os.fsdecode(re.sub(rb"\\([ #])|\$(\$)", rb"\1\2", word)) for word in words]


def _present(folders: tuple[str, ...], names: tuple[str, ...]) -> frozenset[str]:
    by_first: dict[str, list[str]] = {}
    for name in names:
        by_first.setdefault(name.partition("/")[0], []).append(name)
    found: set[str] = set()
    for folder in filter(os.path.isdir, folders):
        firsts = (*os.listdir(folder), ".", "..", "")
        found.update(os.path.join(folder, name) for first in firsts for name in by_first.get(first, ()))
    return frozenset(filter(os.path.isfile, found))


def _status(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
