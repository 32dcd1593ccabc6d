"""What a check found, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from math import prod

from fencepost.ir.labels import is_size
from fencepost.ir.nodes import Place
from fencepost.ir.tensors import Shape

GROUPS = ("ordinary", "large", "arguments")  # in the order of the report
Progress = Callable[[int, int], None]  # entries done, and in all
LARGE = 2**30  # bytes allocated, or the product of the sizes where a fault comes before the allocation


@dataclass(frozen=True)
class Frame:
    function: str
    place: Place


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: str
    message: str
    detail: str  # shown beside the source line
    place: Place
    cause: Place | None
    cause_detail: str
    frames: tuple[Frame, ...]  # in the user's code, innermost first
    cause_frames: tuple[Frame, ...] = ()  # the calls that lead to the cause and not to the fault
    launch: Place | None
    block: tuple[int, ...] | None
    thread: tuple[int, ...] | None
    entry: str
    witness: dict[str, int | float]
    memory: int  # bytes allocated when the fault happens
    smallest: bool  # proved to need the least memory
    replay: str  # how much of the program was run to confirm it
    tensors: dict[str, Shape] = field(default_factory=dict)  # the witness's tensors
    command: tuple[str, ...] | None = None  # the arguments, where the entry is `main`
    missing: tuple[str, ...] = ()  # checks that would refuse the witness's ill-formed tensors
    also: tuple[Place, ...] = ()  # other accesses that fail for the same cause
    subject: Hashable = None  # the buffer that is overrun, and at which end

    @property
    def group(self) -> str:
        """One of GROUPS."""
        sizes = prod(max(n, 1) for name, n in self.witness.items() if is_size(name) and not name.endswith("()"))
        return "arguments" if self.missing else "large" if max(self.memory, sizes) >= LARGE else "ordinary"


@dataclass(frozen=True)
class Unknown:
    place: Place
    reason: str
    entry: str


@dataclass(kw_only=True)
class Report:
    entries: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    kernels: list[str] = field(default_factory=list)
    accesses: int = 0
    proved: int = 0
    device_accesses: int = 0
    device_settled: int = 0  # proved or refuted
    final: bool = True  # more time or memory would change nothing

    @property
    def verdict(self) -> str:
        return "fault" if self.findings else "unknown" if self.unknown else "safe"
