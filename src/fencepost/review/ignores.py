"""`// fencepost: ignore[kind] reason`, on the line of a finding or of its cause, or alone on the line above."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from fencepost.ir.nodes import Place
from fencepost.kinds import KINDS
from fencepost.render.source import Sources
from fencepost.results import Notice, Report

_COMMENT = re.compile(
    r"""((?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^"'])*?)(?://|/\*)\s*fencepost:\s*(.*?)\s*(?:\*/.*)?$"""
)


class _Ignore(NamedTuple):
    comment: Place
    reason: str


def apply(report: Report, is_whole: bool) -> Report:
    """A comment counts as unused only where the whole project was checked."""
    sources, notices = Sources(report.texts), list[Notice]()
    places = [
        *report.marks,
        *(u.place for u in report.unknown),
        *(p for f in report.findings for p in (f.place, f.cause) if p),
    ]
    files = {os.path.realpath(file): file for file in (*report.files, *(place.file for place in places)) if file}
    ignores = {key: ignore for file in sorted(files.values()) for key, ignore in _read(file, sources, notices)}
    unused = dict(ignores)

    def reason(kind: str, where: Iterable[Place | None]) -> str | None:
        keys = [key for p in where if p and p.file and (key := (os.path.realpath(p.file), p.line, kind)) in ignores]
        for key in keys:
            unused.pop(key, None)
        return ignores[keys[0]].reason if keys else None

    findings = [
        replace(f, status="ignored", note=why) if (why := reason(f.kind, (f.place, f.cause))) else f
        for f in report.findings
    ]
    unknown = [replace(u, ignored=bool(reason("unknown", [u.place]))) for u in report.unknown]
    if is_whole:
        notices += [
            Notice(ignore.comment, f"`ignore[{kind}]` matches nothing; remove it")
            for (_, _, kind), ignore in unused.items()
        ]
    return replace(report, findings=findings, unknown=unknown, notices=[*report.notices, *notices])


def _read(file: str, sources: Sources, notices: list[Notice]) -> Iterator[tuple[tuple[str, int, str], _Ignore]]:
    for number, line in enumerate(sources.lines(file), 1):
        if "fencepost:" not in line or not (comment := _COMMENT.match(line)) or not comment[2].startswith("ignore"):
            continue
        place, found = Place(file, number, 0, True), re.fullmatch(r"ignore\[([^\]]*)]\W*(.*)", comment[2])
        kinds = [kind.strip() for kind in found[1].split(",")] if found else []
        if not found or not found[2]:
            notices.append(Notice(place, "this has no effect; write `fencepost: ignore[kind] reason`"))
        elif wrong := [kind for kind in kinds if kind not in KINDS]:
            notices.append(Notice(place, f"`{wrong[0]}` is no kind of finding; `fencepost explain` lists them"))
        else:
            target = number + (not comment[1].strip())
            yield from (((os.path.realpath(file), target, kind), _Ignore(place, found[2])) for kind in kinds)
