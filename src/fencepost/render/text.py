"""The report for a terminal."""

import re
from functools import cache
from itertools import groupby
from pathlib import Path

from fencepost.ir.nodes import Place
from fencepost.render import witness
from fencepost.results import GROUPS, LARGE, Finding, Report, Unknown

_CODES = {"fault": "1;31", "unknown": "1;33", "safe": "1;32", "strong": "1", "margin": "34", "note": "31"}
_WIDEST_SOURCE = 110
_MOST_LARGE_IN_FULL = 2
_MOST_PLACES = 8  # for one reason


class _Painter:
    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._colour else text


def render(report: Report, colour: bool = False) -> str:
    paint = _Painter(colour)
    ordinary, large, unchecked = ([f for f in report.findings if f.group == group] for group in GROUPS)
    in_full = large if len(large) <= _MOST_LARGE_IN_FULL else large[: not ordinary]
    sections = [_finding(finding, paint, len(report.entries) > 1) for finding in (*ordinary, *in_full)]
    sections += [_large(large[len(in_full) :], paint, len(report.entries) > 1)] * (len(large) > len(in_full))
    sections += [_unchecked(entry, list(group), paint) for entry, group in groupby(unchecked, lambda f: f.entry)]
    reasons: dict[str, list[Unknown]] = {}
    for unknown in report.unknown:
        reasons.setdefault(unknown.reason, []).append(unknown)
    sections += [_unknown(reason, group, paint) for reason, group in sorted(reasons.items(), key=lambda r: -len(r[1]))]
    return "\n\n".join("\n".join(section) for section in (*sections, _summary(report, paint)))


def _plain(text: str) -> str:
    """The user's text must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text.replace("\t", " "))


@cache
def _lines(file: str) -> list[str]:
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError:
        return []


def _source(place: Place) -> str:
    text = _plain("".join(_lines(place.file)[place.line - 1 : place.line]).strip())
    return text if len(text) <= _WIDEST_SOURCE else text[: _WIDEST_SOURCE - 3] + "..."


def _where(place: Place) -> str:
    return f"{_plain(place.file)}:{place.line}"


def _excerpt(place: Place, note: str, paint: _Painter) -> list[str]:
    lines = [f"{paint('margin', f'{place.line:>6} |')}   {_source(place)}"]
    return lines + [f"{paint('margin', '       |')}   {paint('note', f'^ {_plain(note)}')}"] * bool(note)


def _finding(finding: Finding, paint: _Painter, name_entry: bool) -> list[str]:
    place, cause = finding.place, finding.cause
    context = [f"in {_plain(frame.function)}" for frame in finding.frames[:1]]
    if finding.launch and finding.block and finding.thread:
        block, thread = (",".join(map(str, numbers)) for numbers in (finding.block, finding.thread))
        context += [f"block ({block})", f"thread ({thread})", f"launched at {_where(finding.launch)}"]
    lines = [
        f"{paint('fault', f'error[{finding.kind}]')}: {paint('strong', _plain(finding.message))}",
        f"  {paint('margin', '-->')} {_where(place)}:{place.column}   {', '.join(context)}",
    ]
    if cause:
        elsewhere = f" ({_where(cause)})" * (cause.file != place.file)
        lines += _excerpt(cause, f"cause{elsewhere}: {finding.cause_detail}", paint)
    lines += _excerpt(place, "; ".join(filter(None, (finding.detail, "" if cause else finding.cause_detail))), paint)
    for frame in finding.frames[1:]:
        verb = "launched" if frame.place == finding.launch else "called"
        lines.append(f"  {verb} from {_plain(frame.function)} at {_where(frame.place)}")
    lines += [f"  the cause was called from {_plain(f.function)} at {_where(f.place)}" for f in finding.cause_frames]
    lines += [f"  also overrun at {_where(other)}   {_source(other)}" for other in finding.also]
    label = ("smallest input" if finding.smallest else "failing input") + f" of {finding.entry}" * name_entry
    lines.append(f"  {paint('strong', label)}: {_inputs(finding)} (needs {size_text(finding.memory)})")
    return [*lines, f"  replayed: {finding.replay}"]


def _inputs(finding: Finding) -> str:
    command = "" if finding.command is None else witness.command_line(finding.command)
    return _plain(" with ".join(filter(None, (command, witness.inputs(finding))))) or "none needed"


def _large(findings: list[Finding], paint: _Painter, name_entry: bool) -> list[str]:
    lines = [
        f"{paint('fault', 'error')}: {paint('strong', _counted(len(findings), 'fault') + ' at sizes of gigabytes')}"
    ]
    for finding in findings:
        place = finding.cause or finding.place
        threshold = f"{'from' if finding.smallest else 'at'} {size_text(finding.memory)}"
        threshold = threshold if finding.memory >= LARGE else "before it is allocated"
        lines.append(f"  {paint('margin', '-->')} {_where(place)}   {paint('strong', threshold)}, {finding.kind}")
        lines += _excerpt(place, finding.cause_detail or finding.message, paint)
        lines += [f"      also at {_where(other)}" for other in (*[finding.place] * bool(finding.cause), *finding.also)]
        lines.append(f"      {f'{_plain(finding.entry)}: ' * name_entry}{_inputs(finding)}")
    return lines


def _unchecked(entry: str, findings: list[Finding], paint: _Painter) -> list[str]:
    title = f"{_plain(entry)} faults on mismatched or non-contiguous tensors that it does not refuse"
    lines = [f"{paint('fault', 'error[unchecked-argument]')}: {paint('strong', title)}"]
    for finding in findings:
        lines.append(f"  missing check: {paint('strong', _plain(' && '.join(finding.missing)))}")
        lines.append(f"    {paint('margin', '-->')} {_where(finding.place)}   {_plain(finding.message)}")
        lines.append(f"        on {_inputs(finding)}")
    return lines


def size_text(count: int) -> str:
    for unit, scale in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("KB", 10**3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return _counted(count, "byte")


def _unknown(reason: str, group: list[Unknown], paint: _Painter) -> list[str]:
    places = [f"  {paint('margin', '-->')} {_where(u.place)}   {_source(u.place)}" for u in group]
    more = [f"  and {len(places) - _MOST_PLACES} more; --format json lists them"] * (len(places) > _MOST_PLACES)
    return [f"{paint('unknown', 'unknown')}: {_plain(reason)}", *places[:_MOST_PLACES], *more]


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count} {noun}{plural * (count != 1)}"


def _summary(report: Report, paint: _Painter) -> list[str]:
    accesses = _counted(report.accesses, "access", "es")
    unchecked = sum(f.group == "arguments" for f in report.findings)
    parts = [_counted(len(report.findings) - unchecked, "finding")] * (len(report.findings) > unchecked)
    parts += [_counted(unchecked, "missing check")] * bool(unchecked)
    parts += [f"{_counted(len(report.unknown), 'place')} undecided"] * bool(report.unknown)
    parts.append(f"{accesses} proved for every input" if not parts else f"{report.proved} of {accesses} proved")
    kernels = f"through {_counted(len(report.kernels), 'kernel')}" if report.kernels else "(no kernel ran)"
    entries = _plain(", ".join(report.entries[:6])) + ", ..." * (len(report.entries) > 6)
    return [
        f"{paint(report.verdict, report.verdict)}: {', '.join(parts)}, from {entries} {kernels}",
        "assuming:",
        *(f"  - {_plain(assumption)}" for assumption in report.assumptions),
    ]
