"""What a check is asked to do, and the device that it assumes."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_SECONDS = 150  # for each entry, where no timeout is given
OPTIONAL_KINDS = ("empty-input", "rejection")


@dataclass(frozen=True)
class Device:
    """Limits from the CUDA C++ Programming Guide's table of compute capabilities."""

    arch: str
    shared_opt_in: int  # bytes for one block, after cudaFuncSetAttribute
    shared_default: int = 48 * 1024
    max_threads: int = 1024
    max_block: tuple[int, int, int] = (1024, 1024, 64)
    max_grid: tuple[int, int, int] = (2**31 - 1, 65535, 65535)


_SHARED_KIB = {"60": 48, "61": 48, "70": 96, "75": 64, "80": 163, "86": 99, "87": 163, "89": 99, "90": 227}
_SHARED_KIB |= {"100": 227, "120": 99}
DEVICES = {f"sm_{n}": Device(f"sm_{n}", kib * 1024) for n, kib in _SHARED_KIB.items()}


@dataclass(frozen=True, kw_only=True)
class Options:
    files: tuple[Path, ...]
    build_dir: Path | None = None
    entry: str | None = None
    assume: tuple[str, ...] = ()
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    std: str | None = None
    enable: frozenset[str] = frozenset()
    arch: str = "sm_80"
    max_memory: int = 192 * 2**30
    allow_negative: bool = False
    timeout: float | None = None
    clang: str | None = None

    @property
    def device(self) -> Device:
        return DEVICES[self.arch]
