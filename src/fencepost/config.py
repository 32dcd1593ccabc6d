"""What a check is asked to do, and the device that it assumes."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import platformdirs

VERSION = "0.1.0"
DEFAULT_SECONDS = 150  # for each entry, where no timeout is given
OPTIONAL_KINDS = ("empty-input", "rejection")


@dataclass(frozen=True)
class Device:
    """Limits from the CUDA C++ Programming Guide's table of compute capabilities."""

    arch: str
    shared_opt_in: int  # bytes for one block, after cudaFuncSetAttribute
    shared_per_multiprocessor: int
    resident_threads: int  # on one multiprocessor
    shared_default: int = 48 * 1024
    max_threads: int = 1024
    max_block: tuple[int, int, int] = (1024, 1024, 64)
    max_grid: tuple[int, int, int] = (2**31 - 1, 65535, 65535)


# KiB of shared memory for a block and for a multiprocessor, and resident threads.
_LIMITS = {60: (48, 64, 2048), 61: (48, 96, 2048), 70: (96, 96, 2048), 75: (64, 64, 1024), 80: (163, 164, 2048)}
_LIMITS |= {86: (99, 100, 1536), 87: (163, 164, 1536), 89: (99, 100, 1536), 90: (227, 228, 2048)}
_LIMITS |= {100: (227, 228, 2048), 120: (99, 100, 1536)}
DEVICES = {f"sm_{n}": Device(f"sm_{n}", a * 1024, b * 1024, threads) for n, (a, b, threads) in _LIMITS.items()}


class Axis(NamedTuple):
    """An input of a map, and its first and last value."""

    name: str
    lo: int
    hi: int


class Entry(NamedTuple):
    name: str
    assume: tuple[str, ...] = ()
    optional: bool = False  # it may be in a file that is not being checked


@dataclass(frozen=True, kw_only=True)
class Options:
    files: tuple[Path, ...]
    build_dir: Path | None = None
    entry: str | None = None
    entries: tuple[Entry, ...] = ()  # from a configuration file
    over: tuple[Axis, ...] = ()  # make a map of these
    sketch: bool = False  # make a small map around each entry's first finding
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
    cache: bool = True
    jobs: int = len(os.sched_getaffinity(0))
    shard: tuple[int, int] = (1, 1)
    dask: str | None = None  # the address of a scheduler
    worker_memory: int = 8 * 2**30

    @property
    def device(self) -> Device:
        return DEVICES[self.arch]


def cache_dir() -> Path:
    return Path(os.environ.get("FENCEPOST_CACHE") or platformdirs.user_cache_dir("fencepost"))
