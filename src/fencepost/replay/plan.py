"""What a replay is asked to do, and what it saw."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fencepost.ir.flow import Loop
from fencepost.ir.nodes import Block, Function, Instr, Overrun
from fencepost.replay.memory import Region
from fencepost.replay.values import Cause, Stack

Coordinates = tuple[int, ...]
# What each instruction may write: an object's site, with an offset and size if they are fixed. No site: anything.
Touched = dict[Instr, set[tuple[Any, int | None, int | None]]]


class Skip(NamedTuple):
    """Rounds of a loop that are proved not to leave it."""

    calls: Stack
    header: Block
    rounds: int
    steps: dict[int, tuple[int, int]]  # register: (start, step)


class Suspect(NamedTuple):
    launch: Stack
    block: Coordinates
    thread: Coordinates


class Growth(NamedTuple):
    """How files are drafted."""

    reads: int  # that succeed at one place before the file ends
    lo: int  # of the numbers
    hi: int
    width: int = 3  # numbers in a line
    gap: bytes = b" "


class Miss(NamedTuple):
    """A comparison that has failed."""

    seen: bytes | int
    wanted: bytes | int
    passage: tuple[str, int, int] | None  # the file and the bytes of the latest read


@dataclass(kw_only=True)
class Plan:
    inputs: dict[str, int | float]
    steps: int
    target: Stack | None = None  # stop at a fault here; with none, at the first fault
    suspect: Suspect | None = None
    whole_grids: bool = True  # else only the suspect thread runs, and what the others may write becomes unknown
    skips: list[Skip] = field(default_factory=list)
    touched: Touched = field(default_factory=dict)
    reached: set[Block] = field(default_factory=set)  # no input runs any other block
    plain: frozenset[str] = frozenset()  # see Run.plain
    folded: dict[Stack, Function] = field(default_factory=dict)  # calls that stand for the deeper ones of a recursion
    lines: set[Stack] = field(default_factory=set)  # calls in loops that read a line, which FILLER fills
    items: int = 2000  # reads that succeed at one place before its file ends
    rounds: int = 0  # of the longest loop, by the model; a hint for the length of a file
    files: dict[str, bytes] | None = None  # by name; with none, only the numbers in the inputs are known of any
    growth: Growth | None = None
    surveys: bool = False  # goes on after the target, and runs the first and last threads of each launch that it skips
    minds_sides: bool = False  # at the target, a tensor must be on the side that uses it
    needed: frozenset[Loop] = frozenset()  # long loops that are run to their end all the same
    hurried: bool = False  # leaves a long counted loop that does not hold the target; what it writes becomes unknown


class Fault(NamedTuple):
    kind: str
    stack: Stack
    message: str
    detail: str
    cause: Cause | None
    thread: Suspect | None
    memory: int
    subject: Any = None  # an overrun object's site and whether it is left below its start, or why a launch is refused
    overrun: Overrun | None = None


@dataclass
class Outcome:
    fault: Fault | None = None  # at the target
    first: Fault | None = None  # anywhere
    faults: dict[Stack, Fault] = field(default_factory=dict)  # the first at each place
    stuck: str | None = None
    is_cut_off: bool = False  # it is stuck for lack of steps or time
    is_rejected: bool = False  # the program has refused its input
    offers: dict[int, Region] = field(default_factory=dict)  # by meeting; see ranks.py
    result: Any = None
    steps: int = 0
    skipped_rounds: int = 0
    parsed: dict[Stack, int] = field(default_factory=dict)  # the last number that each call read from a string
    skipped_loops: int = 0
    skipped_blocks: set[Block] = field(default_factory=set)  # for a test of unknown data, or as a long loop
    missed: dict[Loop, None] = field(default_factory=dict)  # long loops whose lost results were read, the latest last
    skipped_threads: bool = False
    visited: set[Block] = field(default_factory=set)
    wants_file: bool = False  # it has read numbers from a file that the inputs do not give
    reads_files: bool = False
    files: dict[str, bytes] = field(default_factory=dict)  # those of the plan that it has opened, as they have grown
    misses: dict[object, Miss] = field(default_factory=dict)  # of a survey, the latest last
    hits: set[object] = field(default_factory=set)  # comparisons that have held, by the same keys
    threads: int = 0  # of all its launches
