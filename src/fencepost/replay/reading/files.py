"""The files of a replay, and the places that it has read up to.

With a plan's `growth`, a file that a read finds empty gets what suits that read. That only drafts an input: the run
may differ from one on the finished file, so its faults count for nothing.
"""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fencepost.ir.labels import STANDARD_INPUT
from fencepost.ir.nodes import PTR
from fencepost.models import Call
from fencepost.replay.memory import Region
from fencepost.replay.values import Pointer, Stack, Stuck, Value

if TYPE_CHECKING:
    from fencepost.replay.machine import ConcreteMachine

ExactModel = Callable[["Files", Call], Value]
DECLINED = object()  # by an exact model, where the general one serves
WORD = b"xy"
LARGEST = 1 << 16  # bytes that a file grows to
_VISIBLE = re.compile(rb"\S")


@dataclass(eq=False)
class Reader:
    data: bytearray
    name: str | None = None  # none: it reads a string
    at: int = 0
    eof: bool = False
    failed: bool = False
    count: int = 0  # bytes that the last unformatted read has taken
    is_lost: bool = False  # a function that is not followed may have moved it

    def take(self, count: int) -> bytes:
        found = bytes(self.data[self.at : self.at + count])
        self.at += len(found)
        self.eof |= len(found) < count
        return found

    def through(self, end: bytes, most: int) -> bytes:
        at = self.data.find(end, self.at, self.at + most)
        return self.take(most if at < 0 else at + 1 - self.at)

    def match(self, pattern: re.Pattern[bytes], most: int = 1 << 30) -> bytes:
        """It has then looked at one byte more."""
        found = pattern.match(self.data, self.at, self.at + most)
        text = self.take(len(found[0]) if found else 0)
        self.eof |= self.at >= len(self.data) and len(text) < most
        return text


class Files:
    def __init__(self, machine: ConcreteMachine) -> None:
        self.machine, self.world = machine, machine.world
        self.readers: dict[tuple[Region | None, int], Reader] = {}
        self._opened: dict[str, bytearray] = {}
        self._whole: set[str | None] = {None}  # those that grow no more
        self._written: set[str] = set()
        self._reads: Counter[Stack] = Counter()
        self._random = random.Random(0)
        self._input: Reader | None = None
        self._latest: tuple[Reader, int] | None = None

    def passage(self) -> tuple[str, int, int] | None:
        """The file and the bytes of the latest read."""
        return self._latest and (self._latest[0].name or "", self._latest[1], self._latest[0].at)

    def finish(self) -> None:
        self.world.outcome.files |= {name: bytes(data) for name, data in self._opened.items()}

    def open(self, handle: Value, path: Value, writes: bool) -> Reader:
        if (text := self.machine.text(path)) is None and not writes:
            raise Stuck("the name of a file is not known")
        name = (text or b"").decode(errors="surrogateescape")
        if name in self._written and not writes:
            raise Stuck("the program reads a file that it has written")
        if writes:
            self._written.add(name)
            for other in self.readers.values():
                other.is_lost |= other.name == name
        return self.attach(handle, Reader(bytearray(), is_lost=True) if writes else self._new(name))

    def _new(self, name: str) -> Reader:
        if not name:
            raise Stuck("the name of a file is empty")
        return Reader(self._opened.setdefault(name, bytearray((self.world.plan.files or {}).get(name, b""))), name)

    def attach(self, handle: Value, reader: Reader) -> Reader:
        self.readers[self.machine.pointer(handle)[:2]] = reader
        return reader

    def standard_input(self) -> Reader:
        self._input = self._input or self._new(STANDARD_INPUT)
        return self._input

    def find(self, handle: Value) -> Reader | None:
        p = self.world.typed(handle, PTR)
        if type(p) is Pointer and p.region and str(p.region.site).endswith("_ZSt3cin"):
            return self.standard_input()
        return self.readers.get(p[:2]) if type(p) is Pointer else None

    def reader(self, handle: Value) -> Reader:
        region = self.machine.pointer(handle).region
        found = self.standard_input() if region and str(region.site).endswith("__fp_file") else self.find(handle)
        if found is None or found.is_lost:
            raise Stuck("the place in a file is not known")
        return found

    def lose(self, values: list[Value]) -> None:
        """They are given to a function that is not followed. A stream that writes too has a second base."""
        for p in (value for value in values if type(value) is Pointer):
            for reader in filter(None, (self.find(p), self.readers.get((p.region, p.offset - 16)))):
                reader.is_lost = True

    def expect(self, reader: Reader, is_there: bool, draft: Callable[[], bytes]) -> None:
        """Comes before each read. `is_there` says whether the file already has what it asks for."""
        stack, growth = self.machine.stack, self.world.plan.growth
        if growth and not is_there and reader.name not in self._whole:
            self._reads[stack] += 1
            if self._reads[stack] > growth.reads or len(more := draft()) + len(reader.data) > LARGEST:
                self._whole.add(reader.name)
            else:
                reader.data += more
        if reader.name is not None:
            self._latest = reader, reader.at

    def expect_word(self, reader: Reader, draft: Callable[[], bytes]) -> None:
        self.expect(reader, _VISIBLE.search(reader.data, reader.at) is not None, lambda: _apart(reader, draft()))

    def expect_line(self, reader: Reader, end: bytes = b"\n") -> None:
        self.expect(reader, reader.data.find(end, reader.at) >= 0, lambda: _apart(reader, self._line()[:-1] + end))

    def expect_letter(self, reader: Reader) -> None:
        self.expect(reader, reader.at < len(reader.data), lambda: _apart(reader, self._line()))

    def expect_block(self, reader: Reader, to: Value, length: int) -> None:
        held = max(len(reader.data) - reader.at, 0)
        self.expect(reader, held >= length, lambda: self._block(to, min(length, LARGEST + 1))[held:])

    def expect_all(self, reader: Reader) -> None:
        if growth := self.world.plan.growth:
            self.expect(reader, bool(reader.data), lambda: b"".join(self._line() for _ in range(min(growth.reads, 99))))
        self._whole.add(reader.name)

    def number(self, to: Value | None = None, part: int = 0) -> int:
        """The plan's own, if it has one for this read."""
        plan, is_first = self.world.plan, self._reads[self.machine.stack] <= 1
        assert plan.growth
        chosen = plan.inputs.get(self.machine.outside.label(to, part)) if to is not None and is_first else None
        return self._random.randint(plan.growth.lo, plan.growth.hi) if chosen is None else int(chosen)

    def _line(self) -> bytes:
        growth = self.world.plan.growth
        assert growth
        return growth.gap.join(b"%d" % self.number() for _ in range(growth.width)) + b"\n"

    def _block(self, to: Value, length: int) -> bytes:
        unit = 8 if length == 8 else 4
        data = bytearray(b"".join((self.number() % 2**32).to_bytes(unit, "little") for _ in range(0, length, unit)))
        for (start, end), value in self.machine.outside.fields(to).items():
            data[start:end] = (value % (1 << 8 * (end - start))).to_bytes(end - start, "little")
        return bytes(data[:length])


def _apart(reader: Reader, text: bytes) -> bytes:
    return b" " * (reader.data[-1:].isalnum() and text[:1].isalnum()) + text
