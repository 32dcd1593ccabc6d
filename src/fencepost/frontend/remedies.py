"""Further flags that may get a file to compile which clang has refused."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from fencepost.frontend import cuda_headers
from fencepost.frontend.sources import Source
from fencepost.frontend.toolchain import CUDA_VERSION, Toolchain, libraries_dir

_OWN_HEADERS = Path(__file__).parent / "include"
# An error, and flags with which clang takes the code as nvcc or gcc does.
_FLAGS = {
    r"'(texture|surface|(texture|surface)Reference|cuda(Bind|Unbind)(Texture|Surface)\w*)'": (
        "-include",
        str(_OWN_HEADERS / "fencepost_texture_references.h"),
    ),
}


def remedy(toolchain: Toolchain, source: Source, flags: list[str], errors: str) -> list[str] | None:
    """The flags for the next try, in place of `flags`; None if nothing more can be done."""
    error = next((line.partition("error: ")[2] for line in errors.splitlines() if "error: " in line), "")
    return next(([*flags, *more] for more in _candidates(source, error) if more[-1] not in flags), None)


def _candidates(source: Source, error: str) -> Iterator[tuple[str, ...]]:
    missing = re.match(r"'([^']+)' file not found", error)
    if missing and (package := cuda_headers.package_of(missing[1])):
        yield "-isystem", str(cuda_headers.provide(libraries_dir(), package, missing[1], CUDA_VERSION))
    yield from (more for pattern, more in _FLAGS.items() if re.search(pattern, error))
