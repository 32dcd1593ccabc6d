"""Finds the source of each recorded call, checks it, and says what could not be checked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fencepost.analysis import analyse_function
from fencepost.config import Options
from fencepost.frontend.program import LinkedProgram
from fencepost.ir.nodes import Function, Place
from fencepost.record import describe
from fencepost.record.trace import Event, HostFrame, Trace
from fencepost.results import Frame, Recorded, Report, Signature, Unknown
from fencepost.traces.host import host_function

ASSUMPTIONS = [
    "a recorded pointer belongs to the allocation that it points into",
    "buffers and the device's variables may hold anything",
]
_NOWHERE = Place("", 0, 0, True)


class Job(NamedTuple):
    program: LinkedProgram
    kernel: str | None
    event: Event
    frames: tuple[Frame, ...]
    errors: tuple[str, ...]


class Sorted(NamedTuple):
    jobs: list[Job]
    unknown: list[Unknown]
    launches: tuple[int, int]  # with source, and without


def sort(trace: Trace, programs: list[LinkedProgram]) -> Sorted:
    kernels: dict[str, dict[Place | None, tuple[LinkedProgram, Function]]] = {}
    wanted = {_comparable(describe.title(event.kernel)) for event in trace.launches}
    for program in programs:
        for name in program.kernel_names():
            if (title := _comparable(program.title(name))) in wanted and (kernel := program.function(name)):
                kernels.setdefault(title, {}).setdefault(kernel.place, (program, kernel))
    files = list({file for program in programs for file in program.files})
    jobs: dict[Hashable, Job] = {}
    unchecked: Counter[tuple[str, str]] = Counter()
    unknown, places = [], dict[tuple[str, str], Place]()
    failures = [(event, error.name) for event in trace.events for error in event.errors if error.relation != "refused"]
    for event in trace.events:
        frames = tuple(_frame(frame, files) for frame in describe.callers(event))
        later = [
            f"a later call failed with {name}"
            for e, name in failures
            if e.process == event.process and e.number > event.number
        ]
        errors = tuple(describe.errors(event) or later[:1])
        found = list(kernels.get(_comparable(describe.title(event.kernel)), {}).values()) if event.kernel else []
        if event.type == "launch" and (why := _obstacle(event, [kernel for _, kernel in found])):
            unchecked[key := (describe.name(describe.title(event.kernel)), why)] += 1
            places.setdefault(key, _site(frames))
        elif event.type == "launch":
            jobs.setdefault(_identity(event, found[0][1]), Job(found[0][0], found[0][1].name, event, frames, errors))
        elif _is_suspect(event):
            jobs[event.number] = Job(programs[0], None, event, frames, errors)
        unknown += [
            Unknown(
                _site(frames), f"call #{event.number}, {describe.call(event)}: {text}", "", failed_call=event.number
            )
            for text in describe.errors(event)
        ]
    for (title, why), count in unchecked.items():
        unknown.append(Unknown(places[title, why], f"launches {why} are not checked", f"{title} ({count} distinct)"))
    gaps = [
        *trace.problems,
        *[f"{trace.dropped} calls were not stored, past the recorder's limits"] * bool(trace.dropped),
    ]
    gaps += [f"{trace.damaged} lines of the trace are damaged or cut off"] * bool(trace.damaged)
    gaps += ["the trace holds no launch"] * (not trace.launches)
    unknown += [Unknown(_NOWHERE, text, "") for text in gaps]
    return Sorted(list(jobs.values()), unknown, (len(trace.launches) - unchecked.total(), unchecked.total()))


def _comparable(title: str) -> str:
    """nvcc may put what is local to a file in a namespace of its own."""
    return re.sub(r"_INTERNAL_\w+::", "", title)


def _obstacle(event: Event, kernels: list[Function]) -> str | None:
    if len(kernels) != 1:
        return "of a name that several kernels have" if kernels else "whose kernel has no source here"
    sizes = [param.copied or param.type.size for param in kernels[0].params]
    return (
        None if event.args is None or sizes == list(map(len, event.args)) else "whose arguments do not fit this source"
    )


def _identity(event: Event, kernel: Function) -> Hashable:
    """Processes that do the same work record the same launches at other addresses."""
    args = [bytearray(data) for data in event.args or ()]
    for pointer in event.pointers:
        args[pointer.argument][pointer.at : pointer.at + 8] = bytes(8)
    shape = event.grid, event.block, event.shared, event.api, bool(event.errors)
    return kernel.name, shape, tuple(map(bytes, args)), tuple(event.buffers), tuple(event.pointers)


def _is_suspect(event: Event) -> bool:
    """For a copy, a fill or a free."""
    return any(
        (buffer := event.buffers[p.buffer]).freed
        or p.offset + event.length > buffer.size
        or (event.type == "free" and p.offset)
        for p in event.pointers
    )


def _frame(frame: HostFrame, files: list[Path]) -> Frame:
    """The program may have been built in another folder, or on another machine."""
    recorded = Path(frame.file).parts[::-1]

    def common(file: Path) -> int:
        return next(
            (n for n, (a, b) in enumerate(zip(file.resolve().parts[::-1], recorded, strict=False)) if a != b),
            len(recorded),
        )

    best = max(sorted(files), key=common)
    is_ours = bool(frame.line and common(best))
    return Frame(frame.function, Place(str(best) if is_ours else frame.file, frame.line, 0, is_ours))


def _site(frames: tuple[Frame, ...]) -> Place:
    places = [frame.place for frame in frames]
    best = min(places, key=lambda place: (not place.in_user_code, not place.line), default=_NOWHERE)
    return best._replace(in_user_code=True)


def check_call(seconds: float, job: Job, options: Options) -> Report:
    program, name, event, frames, errors = job
    kernel = program.function(name) if name else None
    site = _site(frames)
    outer = [frame.place[:2] for frame in frames].index(site[:2]) if frames else 0
    entry = host_function(event, kernel, frames[outer].function if frames else "the host", site)
    report = analyse_function(seconds, program, entry, options, [])
    text = describe.call(event, [param.name for param in kernel.params] if kernel else ())
    recorded = Recorded(event.number, text, errors)
    report.entries, report.marks = [], {place: mark for place, mark in report.marks.items() if place != site}
    report.findings = [
        replace(
            finding,
            entry=f"call #{event.number}",
            recorded=recorded,
            signature=Signature(kernel.title, (), program.recipe(kernel.name)) if kernel else None,
            frames=(*finding.frames, *frames[outer + 1 :]),
            cause=None if finding.cause == site else finding.cause,
            cause_detail="" if finding.kind in ("use-after-free", "double-free") else finding.cause_detail,
        )
        for finding in report.findings
    ]
    report.assumptions = [text for text in report.assumptions if "cooperative" not in text]  # the driver has seen to it
    report.unknown = [replace(unknown, entry=f"call #{event.number}") for unknown in report.unknown]
    return report
