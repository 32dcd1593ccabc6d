"""Further flags that may get a file to compile which clang has refused."""

from __future__ import annotations

from fencepost.frontend.sources import Source
from fencepost.frontend.toolchain import Toolchain


def remedy(toolchain: Toolchain, source: Source, flags: list[str], errors: str) -> list[str] | None:
    """The flags for the next try, in place of `flags`; None if nothing more can be done."""
    return None
