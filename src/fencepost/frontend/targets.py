"""Where the user's build differs from a check's, which is by clang for x86-64 Linux."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

SIGNS_OF_CHAR = ("-fsigned-char", "-funsigned-char", "-fno-signed-char", "-fno-unsigned-char")
_NOT_FOLLOWED = re.compile(
    r"-m(32|x32|ms-bitfields)|-f(short-(enums|wchar)|pack-struct(=\d+)?|single-precision-constant)"
)
# In the name of a cross compiler, or after `--target`.
_PROCESSOR = re.compile(r"(?:--target=|(?:[^-].*)?/)?(aarch64|arm\w*|p(?:ower)?pc\w*|riscv\d+|s390x|i[3-6]86)-[\w.+-]+")
_GPU = re.compile(r"(?:^|arch=|architecture=)(?:sm|compute)_(\d+)")
_TESTS = re.compile(rb"^[ \t]*#[ \t]*(?:el)?if.*", re.MULTILINE)
# A macro that a build may set otherwise, and whether a check has it.
_MACROS = {
    "__clang__": True,
    "_OPENMP": False,
    "__FAST_MATH__": False,
    "__CUDACC_RDC__": False,
    "__CUDACC_DEBUG__": False,
}


def processor(words: Sequence[str]) -> str | None:
    """Of a command that builds for another one than x86-64."""
    named = [word for before, word in pairwise(words) if before in ("-target", "-ccbin")]
    named += [word.removeprefix("-ccbin=") for word in words if word.startswith(("--target=", "-ccbin="))]
    named += [word for word in words[:2] if re.search(r"(cc|\+\+|clang)(-[\d.]+)?$", word)]
    return next((found[1] for word in named if (found := _PROCESSOR.fullmatch(word))), None)


def gpus(words: Iterable[str]) -> list[str]:
    """Those that a command builds for."""
    return [f"sm_{number}" for word in words for number in _GPU.findall(word)]


def default_flags(processor: str | None) -> list[str]:
    return ["-funsigned-char"] if processor and not processor.endswith("86") else []


def is_not_followed(flag: str) -> bool:
    """These change the layout of the libraries' own types, on which their contracts rely."""
    return bool(_NOT_FOLLOWED.fullmatch(flag))


def _tests(files: Iterable[str]) -> str:
    return b" ".join(line for file in files for line in _TESTS.findall(Path(file).read_bytes())).decode("latin-1")


def tested_macros(files: Iterable[str]) -> list[str]:
    return re.findall(r"\w+", _tests(files))


def gpu_notes(built_for: Sequence[str], arch: str, files: Iterable[str]) -> list[str]:
    """For the device's side."""
    if others := [gpu for gpu in built_for if gpu != arch]:
        return [f"the code is checked for {arch}, and not for the build's {', '.join(others)} (--arch)"]
    is_compared = re.search(r"__CUDA_ARCH__\W*?[<>=]=?\s*[1-9]|\d\s*[<>=]=?\W*__CUDA_ARCH__", _tests(files))
    return [f"__CUDA_ARCH__ is {arch[3:]}0 (--arch)"] if is_compared else []


def notes(unfollowed: Iterable[str], flags: Sequence[str], tested: Iterable[str]) -> list[str]:
    unset = set(tested) - {flag[2:].partition("=")[0] for flag in flags}
    said = [f"the build is {how}, but the code is checked as for plain x86-64" for how in unfollowed]
    return said + [
        f"{macro} is defined" if is_set else f"{macro} is not defined (-D{macro})"
        for macro, is_set in _MACROS.items()
        if macro in unset
    ]
