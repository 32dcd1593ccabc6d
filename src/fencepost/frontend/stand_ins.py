"""Libraries for options, images, logs and MPI are not followed: a program is compiled with stand-ins for their headers.
The small helpers of the CUDA samples, MATLAB and Windows have one too, for a checkout that lacks them.

A stand-in declares only what it can follow. A program that needs more does not compile with it, and keeps the library.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fencepost.config import cache_dir
from fencepost.frontend import store

_PARSER = ", and a command line that it refuses ends the program"
LONG_IS_WIDE = "`long` has 64 bits here, but 32 on Windows"


class Library(NamedTuple):
    name: str
    stand_in: str  # in include/stand_ins
    files: str  # a pattern for their names, as they are included
    mark: bytes | None = None  # and one for text that tells them from others of those names; with none, a copy is kept
    assumed: str = ""


_LIBRARIES = (
    Library("CLI11", "cli11.h", r"CLI11\.hpp|CLI/CLI\.hpp", rb"define CLI11_VERSION|CLI Library includes", _PARSER),
    Library("cxxopts", "cxxopts.h", r"cxxopts\.hpp", rb"define CXXOPTS__VERSION_MAJOR", _PARSER),
    Library("argparse", "argparse.h", r"argparse\.hpp", rb"p-ranav/argparse", _PARSER),
    Library("gflags", "gflags.h", r"gflags/gflags\.h", rb"define GFLAGS_GFLAGS_H_", _PARSER),
    Library("Boost.Program_options", "boost.h", r"boost/program_options\.hpp", rb"define PROGRAM_OPTIONS_VP_", _PARSER),
    Library("stb_image", "stb_read.h", r"stb_image\.h", rb"define STBI_INCLUDE_STB_IMAGE_H"),
    Library("stb_image_write", "stb_write.h", r"stb_image_write\.h", rb"define INCLUDE_STB_IMAGE_WRITE_H"),
    Library("LodePNG", "png.h", r"lodepng\.(h|c|cpp)", rb"LodePNG version"),
    Library("OpenCV", "opencv.h", r"opencv2/[\w/]+\.h(pp)?", rb"(?i)opencv"),
    Library("CImg", "cimg.h", r"CImg\.h", rb"define cimg_version"),
    Library("glog", "glog.h", r"glog/logging\.h", rb"define (_LOGGING_H_|GLOG_LOGGING_H)"),
    Library("MPI", "mpi_api.h", r"mpi(-ext)?\.h", rb"define (MPI_INCLUDED|OMPI_MPI_H|OMPI_MPI_EXT_H)"),
    Library("cblas.h", "cblas.h", r"cblas\.h"),
    Library("nccl.h", "nccl.h", r"nccl\.h"),
    Library("helper_cuda.h", "samples_cuda.h", r"helper_cuda\.h"),
    Library("helper_string.h", "samples_string.h", r"helper_string\.h"),
    Library("helper_functions.h", "samples_functions.h", r"helper_(functions|timer|image)\.h"),
    Library("helper_math.h", "samples_math.h", r"(helper|cutil)_math\.h"),
    Library("cutil.h", "samples_cutil.h", r"cutil(_inline(_runtime)?)?\.h"),
    Library("mex.h", "mex.h", r"mex\.h"),
    Library("Windows", "windows.h", r"([Ww]indows|conio|tchar|SDKDDKVer)\.h", None, f", and {LONG_IS_WIDE}"),
)


class StandIn(NamedTuple):
    files: tuple[str, ...]  # that it replaces
    bitcode: bytes | None  # of the unit, if it compiles so
    error: str


def _library_of(file: str) -> Library | None:
    return next((library for library in _LIBRARIES if re.search(f"(^|/)({library.files})$", file)), None)


def _libraries(files: Iterable[str]) -> list[Library]:
    return list(dict.fromkeys(filter(None, map(_library_of, files))))


def folder() -> Path:
    """Of the files that clang is given. They only forward, since their own code would be taken for the user's."""
    return cache_dir() / "stand-ins"


def _forward(path: Path, library: Library) -> bool:
    """Gives whether the file is there."""
    store.write(path, f"#include <stand_ins/{library.stand_in}>\n".encode())
    return path.exists()


def folder_with(header: str) -> Path | None:
    """For a header that is missing. The folder has no other."""
    library, own = _library_of(header), folder() / header.replace("/", "+")
    return own if library and re.fullmatch(r"([\w-]+/)*[\w.-]+", header) and _forward(own / header, library) else None


def among(files: Iterable[str]) -> dict[str, Path]:
    """Those that have a stand-in, with it. Clang cannot replace a file with a `;` in its path."""
    known = {file: library for file in files if (library := _library_of(file)) and ";" not in file}
    marked = {
        file: library
        for file, library in known.items()
        if library.mark and re.search(library.mark, Path(file).read_bytes())
    }
    there = {library for library in set(marked.values()) if _forward(folder() / library.stand_in, library)}
    return {file: folder() / library.stand_in for file, library in marked.items() if library in there}


def missing(included: Iterable[str]) -> list[str]:
    """Notes on the headers that were found only here."""
    inside = os.path.join(folder(), "")
    own = _libraries(file for file in included if file.startswith(inside))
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
