"""Strings, and what files give, on a concrete run. Of a file, only the numbers that are inputs are known."""

from __future__ import annotations

import os
import re
from collections import Counter
from typing import TYPE_CHECKING

from fencepost.ir.labels import FILLER, MOST_ARGUMENTS, environment_label, label
from fencepost.ir.nodes import I8, I64, PTR, Space, Type
from fencepost.ir.options import Declared
from fencepost.replay import floats, integers, options
from fencepost.replay.memory import Region
from fencepost.replay.values import NULL, UNKNOWN, LacksData, Pointer, Stack, Stuck, Value, number_of, wrap

if TYPE_CHECKING:
    from fencepost.replay.machine import ConcreteMachine

_LONGEST_VALUE = 1 << 17  # of an environment variable
_LONGEST_PREFIX = 4096
_REAL = re.compile(rb"\s*-?\d{1,30}(\.\d*)?(?![\w.])")
_WORDS = 8  # numbers in a line


def _string(text: bytes) -> Pointer:
    region = Region("", Space.STATIC, len(text) + 1, 1, None)
    region.fill(0, len(text), (text, 0))
    return Pointer(region, 0)


class ConcreteStrings:
    def __init__(self, machine: ConcreteMachine) -> None:
        self.machine, self.world = machine, machine.world
        self.latest: dict[Value, bytes] = {}  # the texts that the running model has asked for

    def _scan(self, value: Value, most: int | None = None) -> tuple[bytes, bool] | None:
        """The bytes up to a NUL, the object's end or the limit, and whether there was a NUL."""
        p = self.world.typed(value, PTR)
        if p is UNKNOWN or p.region is None or p.region.size is None or p.offset < 0:
            return None
        found = bytearray()
        for at in range(p.offset, p.region.size)[:most]:
            if (byte := self.world.typed(p.region.read(at, 1), I8)) is UNKNOWN:
                return None
            if number_of(byte) & 0xFF == 0:
                return bytes(found), True
            found.append(number_of(byte) & 0xFF)
            self.world.fuel -= 1
            if self.world.fuel < 0:
                self.world.refuel()
        return bytes(found), False

    def text(self, value: Value) -> bytes | None:
        found = self._scan(value)
        if found and found[1]:
            self.latest[value] = found[0]
        return found[0] if found and found[1] else None

    def measure(self, value: Value, most: int | None = None) -> int | None:
        if value is UNKNOWN or (type(value) is Pointer and value.region and value.region.size is None):
            return None
        found = self._scan(value, most)
        read = len(found[0]) + 1 if found else 1
        self.machine.inspect(value, read if most is None else min(read, most))
        return len(found[0]) if found else None

    def put(self, to: Value, length: int, source: Value | bytes | None, whole: bool = False) -> None:
        if not (p := self.machine.checked(to, length + 1, "write")):
            return
        if isinstance(source, bytes | None):
            p.region.fill(p.offset, length, (source, p.offset) if source else UNKNOWN)
        else:
            self.machine.copy(p, source, length, (None, None))
        p.region.fill(p.offset + length, 1, 0)
        self.machine.outside.unparsed.pop(p.region, None)

    def prefix(self, value: Value, length: int) -> bytes | None:
        p = self.world.typed(value, PTR)
        if p is UNKNOWN or p.region is None or not 0 <= p.offset <= p.offset + length <= (p.region.size or 0):
            return None
        found = bytearray()
        for at in range(p.offset, p.offset + length) if length <= _LONGEST_PREFIX else ():
            if (byte := self.world.typed(p.region.read(at, 1), I8)) is UNKNOWN:
                return None
            found.append(number_of(byte) & 0xFF)
        self.world.fuel -= len(found)
        return self.latest.setdefault(value, bytes(found)) if len(found) == length else None

    def begins(self, pointer: Value, word: bytes) -> None:
        """As `equal`."""

    def snapshot(self, value: Value) -> Value:
        p = self.machine.pointer(value)
        return p if (text := self.text(p)) is None else _string(text)

    def some(self) -> Value:
        return UNKNOWN

    def equal(self, pointer: Value, word: bytes) -> None:
        """The bytes of an argument are known, so this is asked only of other strings."""

    def signed(self, sign: int) -> Value:
        return self.machine.integer(sign)

    def resembles(self, pointer: Value, word: bytes, lacking: int = 0) -> int | None:
        """A line of a file that nothing has looked at yet is chosen to be the word that is expected."""
        unparsed, p = self.machine.outside.unparsed, self.world.typed(pointer, PTR)
        is_fresh = type(p) is Pointer and not p.offset and unparsed.get(p.region, ()) is None  # type: ignore[arg-type]
        if not (is_fresh and word and FILLER in self.world.plan.inputs and len(word) + 1 < self.machine.extent(p)):
            return None
        self.put(p, len(word) + 1, word + b"\n")
        return 0


class ConcreteOutside:
    def __init__(self, machine: ConcreteMachine) -> None:
        self.machine, self.world = machine, machine.world
        self.unparsed: dict[Region, Stack | None] = {}  # lines of files, and the call that has chosen their numbers
        self._ends: dict[Region | None, int] = {}  # the furthest that each of those lines may reach
        self._reads: Counter[Stack] = Counter()
        self._environment: dict[bytes, Region] = {}
        self._secrets: dict[object, int] = {}
        self._lists: dict[Value, list[Pointer]] = {}  # the values of each option, by the first
        self._free, self._has_sought = True, False
        self._sizes: set[int] = set()

    def number(self, to: Value | None, type_: Type, signed: bool, part: int = 0) -> Value | None:
        chosen = self.world.plan.inputs.get(self.label(to, part)) if self._free or to is None else None
        if chosen is None and to is not None and (chosen := self._filler()) is not None and chosen >> type_.bits - 1:
            return None
        return None if chosen is None else integers.made(int(chosen), type_.bits)

    def _filler(self) -> int | None:
        if self.world.plan.files is not None:
            raise Stuck("a file is read in a way that is not followed on its bytes")
        self.world.outcome.wants_file |= self._free
        found = self.world.plan.inputs.get(FILLER) if self._free else None
        return None if found is None else int(found)

    def label(self, to: Value | None, part: int) -> str:
        name = to.region.name if type(to) is Pointer and to.region else ""
        return label(self.world.program, self.machine.stack, part, name)

    def block(self, to: Value, length: int) -> None:
        if not (p := self.machine.checked(to, length, "write")):
            return
        filler = self._filler()
        p.region.fill(p.offset, length, UNKNOWN if filler is None else (filler.to_bytes(4, "little"), p.offset))
        for (start, end), value in self.fields(p).items() if self._free else ():
            if end <= length:
                p.region.write(p.offset + start, end - start, wrap(value, 8 * (end - start)))

    def fields(self, to: Value) -> dict[tuple[int, int], int]:
        """The inputs that lie in the block that is being read, by their bytes."""
        stem, _, where = self.label(to, 0).partition("@")
        pattern = re.compile(rf"{re.escape(stem)}\[(\d+):(\d+)]@{re.escape(where)}")
        inputs = self.world.plan.inputs.items()
        return {(int(found[1]), int(found[2])): int(n) for name, n in inputs if (found := pattern.fullmatch(name))}

    def longest(self, text: Value) -> int:
        """Only a line of a file may be chosen to be as long as its read allows."""
        p = self.machine.pointer(text)
        if p.region in self.unparsed:
            return max(self._ends[p.region] - p.offset, 0)
        if self._is_target():
            raise LacksData("the length of a string is not known")
        return max(self.machine.extent(p) - 1, 0)

    def line(self, to: Value, most: int, least: int = 0, foreign: bool = True, is_word: bool = False) -> int | None:
        """The line is as long as its buffer allows, unless the read itself would allow more."""
        p, filler = self.machine.pointer(to), self._filler() if foreign else None
        if filler is not None and self.machine.stack in self.world.plan.lines and not self._is_target():
            word = b"%d" % filler
            text = b" ".join([word] * min(most // (len(word) + 1), 1 if is_word else _WORDS)) + b"\n" * bool(least)
            if word in text and len(text) < self.machine.extent(p):
                self.machine.strings.put(p, len(text), text)
                return len(text)
        if self.machine.checked(p, most + 1 if self._is_target() else 1, "write"):
            p.region.fill(p.offset, most + 1, UNKNOWN)  # type: ignore[union-attr]
            self.unparsed.pop(p.region, None)  # type: ignore[arg-type]
            if foreign and p.region:
                self.unparsed[p.region], self._ends[p.region] = None, p.offset + most
        return None

    def _is_target(self) -> bool:
        return self._free and self.world.plan.target == self.machine.stack

    def spells(
        self, text: Value, type_: Type, signed: bool, to: Value | None = None, part: int = 0, base: int | None = 10
    ) -> Value | None:
        region = text.region if type(text) is Pointer else None
        if region not in self.unparsed or (not part and self.unparsed[region] not in (None, self.machine.stack)):
            return None
        self.unparsed[region] = self.machine.stack
        return self.number(to or text, type_, signed, part)

    def outcome(self, success: int | None, lo: int, hi: int, at_end: int | None = None) -> Value | None:
        self._reads[self.machine.stack] += 1
        if self._reads[self.machine.stack] <= self.world.plan.items:
            return success
        self._free = False
        return lo if at_end is None else at_end

    def note_parsed(self, number: int) -> None:
        self.world.outcome.parsed[self.machine.stack] = number

    def option(self, options: object, after: int) -> tuple[Value, Value]:
        return UNKNOWN, UNKNOWN

    def command(self, declared: list[Declared], argc: Value, argv: Value) -> list[tuple[int, Value]] | None:
        machine = self.machine
        count = machine.size(argc, 32)
        places = (machine.moved(argv, 8 * n) for n in range(1, min(count, MOST_ARGUMENTS)))
        texts = [machine.text(machine.load(place, PTR)) for place in places]
        if None in texts or count > MOST_ARGUMENTS or machine.known(argv) == 0:
            raise LacksData("the words that are parsed as options are not known")
        try:
            found = list(options.values(declared, [os.fsdecode(text or b"") for text in texts]))
        except options.Refused:
            return None
        lists = [[_string(os.fsencode(word)) for word in words] for words in found]
        self._lists |= {items[0]: items for items in lists if items}
        return [(len(items), items[0] if items else NULL) for items in lists]

    def item(self, text: Value, index: int) -> Value:
        return self._lists[text][index]

    def option_number(self, text: Value, lo: int, hi: int) -> Value:
        return int(self.machine.text(text) or b"")

    def defaulted(self, text: Value, default: bytes) -> None:
        """Whether the option is given is known."""

    def secret(self, name: str, key: list[Value], lo: int, hi: int) -> Value | None:
        numbers = tuple(map(self.machine.known, key))
        chosen = self.world.plan.inputs.get(label(self.world.program, self.machine.stack, 0, name), lo)
        return None if None in numbers else self._secrets.setdefault((name, numbers), int(chosen))

    def environment(self, name: bytes | None) -> Value:
        """Its text is like a line of a file: the first number that is read from it is an input."""
        if name is None:
            return UNKNOWN
        if not self.world.plan.inputs.get(environment_label(name)):
            return NULL
        if name not in self._environment:
            region = self._environment[name] = Region(
                environment_label(name), Space.STATIC, _LONGEST_VALUE + 1, 1, None
            )
            region.forget()
            self.unparsed[region], self._ends[region] = None, 1
        return Pointer(self._environment[name], 0)

    def real(self, pointer: Value, text: bytes | None, bits: int) -> Value | None:
        return floats.narrow(float(found[0]), bits) if text and (found := _REAL.match(text)) else None

    def position(self) -> Value | None:
        number = self.number(None, I64, True)
        if self._has_sought and number is not None:
            self._sizes.add(number_of(number))
            if len(self._sizes) > 1:
                raise Stuck("it needs two sizes of what may be one file")
        return number

    def seek(self) -> None:
        self._has_sought = True
        self._free &= not self._reads
