"""Libraries that parse options are too large to follow, so a program is compiled with a stand-in for their header.

A stand-in declares only what it can follow. A program that needs more does not compile with it, and keeps the library.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# Each file here only forwards: the code of one that replaces a header would be taken for the user's.
FOLDER = Path(__file__).parent / "include" / "parsers" / "public"
_REFUSAL = "and a command line that it refuses ends the program"
MISSING = f"a missing header is that of the option parser of its name, whose own code is not checked, {_REFUSAL}"
# By the header, whose name a file in FOLDER has too: the library, and text that tells it from others of that name.
_HEADERS = {
    "CLI11.hpp": ("CLI11", rb"define CLI11_VERSION"),
    "CLI/CLI.hpp": ("CLI11", rb"CLI Library includes"),
    "cxxopts.hpp": ("cxxopts", rb"define CXXOPTS__VERSION_MAJOR"),
    "argparse.hpp": ("argparse", rb"p-ranav/argparse"),
    "argparse/argparse.hpp": ("argparse", rb"p-ranav/argparse"),
    "gflags/gflags.h": ("gflags", rb"define GFLAGS_GFLAGS_H_"),
    "boost/program_options.hpp": ("Boost.Program_options", rb"define PROGRAM_OPTIONS_VP_"),
}


class StandIn(NamedTuple):
    libraries: tuple[str, ...]
    bitcode: bytes | None  # of the file, if it compiles so
    error: str


def has_stand_in(header: str) -> bool:
    return header in _HEADERS


def headers_among(files: Iterable[str]) -> dict[str, tuple[str, Path]]:
    """With the library of each, and the stand-in. Clang cannot replace a file with a `;` in its path."""
    return {
        file: (library, FOLDER / header)
        for file in files
        for header, (library, mark) in _HEADERS.items()
        if f"/{file}".endswith(f"/{header}") and ";" not in file and re.search(mark, Path(file).read_bytes())
    }


def notes(stand_ins: list[StandIn]) -> list[str]:
    libraries = [library for each in stand_ins for library in each.libraries]
    if error := next((each.error for each in stand_ins if not each.bitcode), None):
        return [f"{name} is followed as it is written, since its stand-in falls short: {error}" for name in libraries]
    return [f"the code of {library} is not checked, {_REFUSAL}" for library in libraries]
