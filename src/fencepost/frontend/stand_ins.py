"""Libraries for options and images are too large to follow, so a program is compiled with stand-ins for their headers.

A stand-in declares only what it can follow. A program that needs more does not compile with it, and keeps the library.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# Each file here only forwards: the code of one that replaces a header would be taken for the user's.
FOLDER = Path(__file__).parent / "include" / "stand_ins" / "public"
_PARSER = ", and a command line that it refuses ends the program"


class Library(NamedTuple):
    name: str
    files: str  # how their names in FOLDER start
    mark: bytes  # a pattern for text that tells them from others of those names
    assumed: str = ""


_LIBRARIES = (
    Library("CLI11", "CLI", rb"define CLI11_VERSION|CLI Library includes", _PARSER),
    Library("cxxopts", "cxxopts", rb"define CXXOPTS__VERSION_MAJOR", _PARSER),
    Library("argparse", "argparse", rb"p-ranav/argparse", _PARSER),
    Library("gflags", "gflags", rb"define GFLAGS_GFLAGS_H_", _PARSER),
    Library("Boost.Program_options", "boost", rb"define PROGRAM_OPTIONS_VP_", _PARSER),
    Library("stb", "stb", rb"define (STBI_)?INCLUDE_STB_IMAGE"),
    Library("LodePNG", "lodepng", rb"LodePNG version"),
    Library("OpenCV", "opencv2", rb"(?i)opencv"),
)
_FILES = {
    name: next(library for library in _LIBRARIES if name.startswith(library.files))
    for name in sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob("*.*"))
}


class StandIn(NamedTuple):
    files: tuple[str, ...]  # that it replaces
    bitcode: bytes | None  # of the unit, if it compiles so
    error: str


def has(header: str) -> bool:
    return header in _FILES


def _name_of(file: str) -> str | None:
    return next((name for name in _FILES if f"/{file}".endswith(f"/{name}")), None)


def among(files: Iterable[str]) -> dict[str, Path]:
    """Those that have a stand-in, with it. Clang cannot replace a file with a `;` in its path."""
    named = ((file, name) for file in files if (name := _name_of(file)) and ";" not in file)
    return {file: FOLDER / name for file, name in named if re.search(_FILES[name].mark, Path(file).read_bytes())}


def _libraries(files: Iterable[str]) -> list[Library]:
    return list(dict.fromkeys(_FILES[name] for file in files if (name := _name_of(file))))


def missing(included: Iterable[str]) -> list[str]:
    """Notes on the headers that were found only here."""
    own = _libraries(file for file in included if Path(file).is_relative_to(FOLDER))
    return [f"{library.name} was not found: a stand-in takes its place{library.assumed}" for library in own]


def judge(stand_ins: list[StandIn], entry: str | None) -> tuple[bool, list[str]]:
    """Whether a program gets them, and notes on that. It gets all or none, since its files may share their objects."""
    files = {file: None for each in stand_ins for file in each.files}
    if entry not in (None, "main") and any(os.fsencode(f" {entry}(") in _spaced(file) for file in files):
        return False, []  # the library itself is to be checked
    if errors := [each.error for each in stand_ins if not each.bitcode]:
        why = f"is followed as it is written, since a stand-in falls short: {errors[0]}"
        return False, [f"{library.name} {why}" for library in _libraries(files)]
    return True, [f"the code of {library.name} is not checked{library.assumed}" for library in _libraries(files)]


def _spaced(file: str) -> bytes:
    return Path(file).read_bytes().replace(b"*", b" ")
