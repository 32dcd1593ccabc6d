"""What a check found, as plain data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from fencepost.config import Axis
from fencepost.ir.labels import is_size, spelled_numbers
from fencepost.ir.nodes import Overrun, Place, Recipe
from fencepost.ir.tensors import Shape

GROUPS = ("ordinary", "large", "arguments")  # in the order of the report
Progress = Callable[[int, int], None]  # entries done, and in all
LARGE = 2**30  # bytes allocated, or the product of the sizes where a fault comes before the allocation
_MODEST = 1024  # three such numbers multiply without an overflow


@dataclass(frozen=True)
class Frame:
    function: str
    place: Place


class Argument(NamedTuple):
    """A parameter of an entry, as far as a reproducer needs to know it."""

    name: str
    kind: str  # int, float, ptr, vector, string, tensor, optional (a tensor), object, address (of one), or other
    element: int = 1  # bytes behind a pointer
    spelling: str = ""  # of an object's type
    parts: tuple[Argument, ...] = ()  # its members


class Signature(NamedTuple):
    function: str
    arguments: tuple[Argument, ...]
    recipe: Recipe | None


class Recorded(NamedTuple):
    """The call in a trace that a finding is about."""

    number: int
    text: str
    errors: tuple[str, ...]  # what the GPU reported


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
    files: dict[str, bytes] = field(default_factory=dict)  # that the program reads, where the witness needs their bytes
    missing: tuple[str, ...] = ()  # checks that would refuse the witness's ill-formed tensors
    also: tuple[Place, ...] = ()  # other accesses that fail for the same cause
    subject: Hashable = None  # the buffer that is overrun and at which end, or the limit that a launch breaks
    overrun: Overrun | None = None
    condition: tuple[str, ...] = ()  # all of these are proved to hold whenever it happens
    guard: str | None = None  # a statement for the start of the entry, with which the entry is proved safe
    signature: Signature | None = None
    recorded: Recorded | None = None
    status: str = "new"  # or why it does not fail a build: ignored, baseline or older
    note: str = ""  # on that status

    @property
    def file(self) -> str:
        return self.place.file

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def group(self) -> str:
        """One of GROUPS."""
        if self.recorded:
            return "ordinary"
        sizes = {name: max(n, 1) for name, n in self.witness.items() if is_size(name) and not name.endswith("()")}
        sizes |= {name: max(n, 1) for name, n in spelled_numbers(self.witness).items()}
        numbers = prod(n for name, n in sizes.items() if name.partition(".")[0] not in self.tensors)
        elements = (prod(max(n, 1) for n in shape.sizes) for shape in self.tensors.values())
        is_large = max(self.memory, numbers * max(elements, default=1), 8 * max(sizes.values(), default=0)) >= LARGE
        return "arguments" if self.missing else "large" if is_large else "ordinary"


@dataclass(frozen=True)
class Unknown:
    place: Place
    reason: str
    entry: str
    ignored: bool = False
    failed_call: int | None = None  # the number of a recorded call for which the GPU reported an error
    is_gap: bool = False  # code was left unchecked, which no finding on the line explains


class Notice(NamedTuple):
    place: Place
    text: str


Range = tuple[int, int]  # inclusive


class Row(NamedTuple):
    """Sizes of a map's first input. The rest are safe."""

    faulting: list[Range]
    unknown: list[Range]


@dataclass(frozen=True)
class Map:
    entry: str
    axes: tuple[Axis, ...]
    rows: list[Row]  # one for each value of the second input, if there is one
    replayed: int  # sizes
    reasons: list[str]  # for those that are unknown
    pinned: dict[str, int] = field(default_factory=dict)  # other inputs

    @property
    def verdict(self) -> str:
        faulting, unknown = (any(ranges) for ranges in zip(*self.rows, strict=True))
        return "fault" if faulting else "unknown" if unknown else "safe"

    def safe(self, row: Row) -> list[Range]:
        return without([self.axes[0][1:]], [*row.faulting, *row.unknown])


def without(ranges: list[Range], holes: list[Range]) -> list[Range]:
    """`ranges` are in order and apart, and so is the result."""
    left, pending = [], sorted(holes, reverse=True)
    for lo, hi in ranges:
        while pending and pending[-1][0] <= hi and lo <= hi:
            start, end = pending[-1]
            left += [(lo, start - 1)] * (lo < start)
            lo = max(lo, end + 1)
            if end <= hi:
                pending.pop()
        left += [(lo, hi)] * (lo <= hi)
    return left


@dataclass(kw_only=True)
class Report:
    entries: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    kernels: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)  # kernels that may be launched where the check was cut short
    accesses: int = 0
    proved: int = 0
    device_accesses: int = 0
    device_settled: int = 0  # proved or refuted
    final: bool = True  # more time or memory would change nothing
    marks: dict[Place, str] = field(default_factory=dict)  # each access: proved, faulty or unknown
    maps: list[Map] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)  # since the revision that was compared
    launches: tuple[int, int] | None = None  # of a trace: distinct ones that were checked, and that had no source
    files: list[str] = field(default_factory=list)  # that were compiled
    texts: dict[str, str] = field(default_factory=dict)  # of sources that are not files

    @property
    def verdict(self) -> str:
        return "fault" if self.findings else "unknown" if self.unknown else "safe"


def burden(finding: Finding) -> tuple[bool, bool, int]:
    """Orders the witnesses of one defect. An empty tensor of vast dimensions needs no memory, but convinces nobody."""
    return any(0 in shape.sizes for shape in finding.tensors.values()), is_far_fetched(finding), finding.memory


def is_far_fetched(finding: Finding) -> bool:
    """Whether it takes gigabytes, or numbers so large that they overflow."""
    overflows = finding.kind == "integer-overflow" or bool(finding.cause_detail)
    numbers = (*finding.witness.values(), *spelled_numbers(finding.witness).values())
    return finding.group == "large" or (overflows and any(abs(n) > _MODEST for n in numbers))


def is_stricter(strong: str, weak: str) -> bool:
    """`p.numel() >= 3 * m` makes `p.numel() >= 3 * m - 1` needless, and `p.numel() >= m` too."""
    (size, _, more), (same, _, less) = (check.partition(" >= ") for check in (strong, weak))
    return size == same and _terms(more) > _terms(less)


def _terms(formula: str) -> Counter[str]:
    """The coefficient of each product. A formula that is no plain sum is one term, less any constant."""
    *signed, last = re.split(r" (?=[+-] )", formula)
    is_plain = not re.search(r"[(/%?]", re.sub(r"\(-?\d*\)", "", formula))
    terms = [*signed, last] if is_plain else [" ".join(signed), last] if re.fullmatch(r"- \d+", last) else [formula]
    found = Counter[str]()
    for term in terms:
        factors = term.removeprefix("+ ").removeprefix("- ").split(" * ")
        count = int(factors.pop(0)) if factors[0].isdigit() else 1
        found[" * ".join(factors)] += -count if term.startswith("- ") else count
    return found
