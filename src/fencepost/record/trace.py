"""A trace as plain data. docs/recording.md describes the file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from fencepost.errors import UsageError

FORMAT, VERSION = "fencepost-trace", 1
_EVENTS = ("launch", "graph", "allocate", "free", "copy", "fill")
_KINDS = ("device", "managed", "pinned", "tensor")
_LONGEST_HEADER = 2**22


class Buffer(NamedTuple):
    size: int
    kind: str  # one of _KINDS
    align: int
    freed: bool


class Pointer(NamedTuple):
    argument: int
    at: int  # bytes into the argument
    buffer: int
    offset: int


class HostFrame(NamedTuple):
    function: str
    file: str  # the program or library, where there is no line
    line: int = 0


class Error(NamedTuple):
    api: str
    name: str
    relation: str  # refused: by this call; in: while waiting for it; after: by some call that followed it


@dataclass(kw_only=True)
class Event:
    number: int  # from 1, in the order of first occurrence
    process: int
    type: str
    api: str
    buffers: list[Buffer]
    pointers: list[Pointer]
    addresses: list[tuple[str, int]]
    python: list[HostFrame]
    frames: list[HostFrame] = field(default_factory=list)
    times: int = 1
    errors: list[Error] = field(default_factory=list)
    length: int = 0  # bytes that are allocated, copied or filled
    kernel: str = ""
    arch: int = 0
    grid: tuple[int, ...] = ()
    block: tuple[int, ...] = ()
    shared: int = 0
    args: list[bytes] | None = None


@dataclass
class Trace:
    command: list[str]
    events: list[Event] = field(default_factory=list)
    processes: int = 0
    dropped: int = 0  # calls that were not stored
    damaged: int = 0  # lines
    problems: list[str] = field(default_factory=list)
    status: int | None = None  # of the program; None if the trace was cut off

    @property
    def launches(self) -> list[Event]:
        return [event for event in self.events if event.type == "launch"]


def read(path: Path) -> Trace:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            reader = _Reader(Trace(_command(path, file.readline(_LONGEST_HEADER))))
            for line in filter(str.strip, file):
                try:
                    reader.take(json.loads(line))
                except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                    reader.trace.damaged += 1
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return reader.finished()


def _command(path: Path, line: str) -> list[str]:
    try:
        header = json.loads(line)
        known, version, command = header["format"] == FORMAT, header["version"], list(map(str, header["command"]))
    except (ValueError, TypeError, KeyError, RecursionError):
        known = False
    if not known:
        raise UsageError(f"{path} is not a trace; `fencepost record` writes one")
    if version != VERSION:
        raise UsageError(f"{path} is a trace of version {version}, and this fencepost reads version {VERSION}")
    return command


class _Reader:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._events: dict[tuple[int, int], Event] = {}
        self._dropped: dict[int, int] = {}
        self._places: dict[tuple[str, int], list[HostFrame]] = {}

    def take(self, record: dict[str, Any]) -> None:
        """A record of a type that is not known here is passed over."""
        trace, kind, key = self.trace, record["type"], (record.get("pid", 0), record.get("id", -1))
        if kind in _EVENTS:
            self._events[key] = _event(record, len(trace.events) + 1)
            trace.events.append(self._events[key])
        elif kind == "count":
            self._events[key].times = max(self._events[key].times, _natural(record["times"]))
        elif kind == "error" and key in self._events:
            name = record["name"] or f"error {record['status']}"
            self._events[key].errors.append(Error(str(record["api"]), str(name), str(record["relation"])))
        elif kind == "dropped":
            self._dropped[key[0]] = _natural(record["times"])
        elif kind == "place":
            frames = [HostFrame(str(function), str(file), _natural(line)) for function, file, line in record["frames"]]
            self._places[record["file"], record["address"]] = frames
        elif kind == "problem":
            trace.problems.append(str(record["text"]))
        elif kind == "start":
            trace.processes += 1
        elif kind == "exit":
            trace.status = int(record["status"])

    def finished(self) -> Trace:
        self.trace.dropped = sum(self._dropped.values())
        for event in self.trace.events:
            event.frames = [
                frame
                for file, address in event.addresses
                for frame in self._places.get((file, address), [HostFrame(f"{address:#x}", file)])
            ]
        return self.trace


def _natural(value: Any, bits: int = 64) -> int:
    if type(value) is not int or not 0 <= value < 2**bits:
        raise ValueError
    return value


def _event(record: dict[str, Any], number: int) -> Event:
    event = Event(
        number=number,
        process=_natural(record["pid"]),
        type=record["type"],
        api=str(record["api"]),
        buffers=[Buffer(_natural(n), kind, _natural(a, 9), bool(freed)) for n, kind, a, freed in record["buffers"]],
        pointers=[Pointer(*map(_natural, pointer)) for pointer in record["pointers"]],
        addresses=[(str(file), _natural(address)) for file, *addresses in record["stack"] for address in addresses],
        python=list(_python(record.get("python", ""))),
        length=_natural(record.get("bytes", 0)),
    )
    if event.type == "launch":
        event.kernel, event.arch = str(record["kernel"]), _natural(record["arch"])
        event.grid, event.block = (tuple(_natural(record[key][n], 32) for n in range(3)) for key in ("grid", "block"))
        event.shared = _natural(record["shared"], 32)
        event.args = [bytes.fromhex(text) for text in record["args"]] if "args" in record else None
    sizes = list(map(len, event.args or ())) if event.type == "launch" else [8, 8]
    if any(p.at + 8 > sizes[p.argument] or p.offset > event.buffers[p.buffer].size for p in event.pointers):
        raise ValueError
    if any(buffer.kind not in _KINDS or not buffer.align for buffer in event.buffers):
        raise ValueError
    return event


def _python(traceback: str) -> Iterator[HostFrame]:
    for file, line, function in re.findall(r'^  File "(.*)", line (\d+) in (.*)\n', traceback, re.MULTILINE):
        yield HostFrame(function, file, int(line))
