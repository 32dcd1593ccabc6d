"""The report for a terminal."""

import re
from itertools import groupby, zip_longest

from fencepost.ir.nodes import Place, short_title
from fencepost.render import witness
from fencepost.render.advice import advice
from fencepost.render.source import Sources, plain
from fencepost.results import GROUPS, LARGE, Finding, Frame, Report, Unknown

_CODES = {"fault": "1;31", "unknown": "1;33", "safe": "1;32", "strong": "1", "margin": "34", "note": "31"}
_LAMBDA = "::{lambda"
_WIDEST_SOURCE = 110
_MOST_LARGE_IN_FULL, _MOST_LARGE_APART = 2, 12
_MOST_PLACES = 8  # for one reason


class Painter:
    def __init__(self, colour: bool, sources: Sources | None = None) -> None:
        self._colour, self._sources = colour, sources or Sources({})

    def source(self, place: Place) -> str:
        text = plain(self._sources.line(place))
        return text if len(text) <= _WIDEST_SOURCE else text[: _WIDEST_SOURCE - 3] + "..."

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self._colour else text


def render(report: Report, colour: bool = False) -> str:
    paint = Painter(colour, Sources(report.texts))
    new = [finding for finding in report.findings if finding.status == "new"]
    ordinary, large, unchecked = ([f for f in new if f.group == group] for group in GROUPS)
    in_full = large if len(large) <= _MOST_LARGE_IN_FULL else large[: not ordinary]
    sections = [_finding(finding, paint, len(report.entries) > 1) for finding in (*ordinary, *in_full)]
    sections += [_large(large[len(in_full) :], paint, len(report.entries) > 1)] * (len(large) > len(in_full))
    sections += [_unchecked(entry, list(group), paint) for entry, group in groupby(unchecked, lambda f: f.entry)]
    reasons: dict[str, list[Unknown]] = {}
    for unknown in (unknown for unknown in report.unknown if not unknown.ignored):
        reasons.setdefault(unknown.reason, []).append(unknown)
    sections += [_unknown(reason, group, paint) for reason, group in sorted(reasons.items(), key=lambda r: -len(r[1]))]
    sections += [_remarks(report, paint), _summary(report, paint)]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _where(place: Place) -> str:
    return plain(place.file) + f":{place.line}" * bool(place.line)


def _function(frame: Frame) -> str:
    outer, is_lambda, _ = frame.function.partition(_LAMBDA)
    return plain(f"a lambda of {short_title(outer)}" if is_lambda else outer)


def _excerpt(place: Place, note: str, paint: Painter) -> list[str]:
    lines = [f"{paint('margin', f'{place.line:>6} |')}   {paint.source(place)}"]
    return lines + [f"{paint('margin', '       |')}   {paint('note', f'^ {plain(note)}')}"] * bool(note)


def _finding(finding: Finding, paint: Painter, name_entry: bool) -> list[str]:
    place, cause = finding.place, finding.cause
    context = [f"in {_function(frame)}" for frame in finding.frames[:1]]
    if finding.launch and finding.block and finding.thread:
        block, thread = (",".join(map(str, numbers)) for numbers in (finding.block, finding.thread))
        context += [f"block ({block})", f"thread ({thread})", f"launched at {_where(finding.launch)}"]
    lines = [
        f"{paint('fault', f'error[{finding.kind}]')}: {paint('strong', plain(finding.message))}",
        f"  {paint('margin', '-->')} {_where(place)}{f':{place.column}' * bool(place.column)}   {', '.join(context)}",
    ]
    if cause:
        elsewhere = f" ({_where(cause)})" * (cause.file != place.file)
        lines += _excerpt(cause, f"cause{elsewhere}: {finding.cause_detail}", paint)
    lines += _excerpt(place, "; ".join(filter(None, (finding.detail, "" if cause else finding.cause_detail))), paint)
    for frame, caller in zip_longest(finding.frames[1:], finding.frames[2:]):
        if (
            caller
            and caller.place[:2] == frame.place[:2]
            and _LAMBDA in frame.function
            and frame.place != finding.launch
        ):
            continue  # a dispatch macro wraps its body in one
        verb = "launched" if frame.place == finding.launch else "called"
        lines.append(f"  {verb} from {_function(frame)} at {_where(frame.place)}")
    lines += [f"  the cause was called from {_function(f)} at {_where(f.place)}" for f in finding.cause_frames]
    lines += [f"  also overrun at {_where(other)}   {paint.source(other)}" for other in finding.also]
    label = ("smallest input" if finding.smallest else "failing input") + f" of {finding.entry}" * name_entry
    if recorded := finding.recorded:
        lines.append(f"  {paint('strong', f'first at call #{recorded.number}')}: {plain(recorded.text)}")
        lines.append(f"  on the GPU: {plain('; '.join(recorded.errors)) or 'no error was reported for it'}")
    else:
        lines.append(f"  {paint('strong', label)}: {witness.whole(finding)} (needs {size_text(finding.memory)})")
    return [*lines, *_repairs(finding, paint, "  "), f"  replayed: {finding.replay}"]


def _repairs(finding: Finding, paint: Painter, indent: str) -> list[str]:
    lines = [f"{paint('strong', 'faults only when')}: {plain(', and '.join(finding.condition))}"] * bool(
        finding.condition
    )
    lines.append(f"advice: {advice(finding)}")
    lines += [f"{plain(finding.entry)} is proved safe if it starts with: {plain(finding.guard or '')}"] * bool(
        finding.guard
    )
    return [indent + line for line in lines]


def _remarks(report: Report, paint: Painter) -> list[str]:
    accepted = [(f.status, f.place, f"{f.kind}; {f.note}") for f in report.findings if f.status != "new"]
    accepted += [("ignored", u.place, f"unknown; {u.reason}") for u in report.unknown if u.ignored]
    lines = [f"{paint('margin', status)}: {_where(place)}   {plain(text)}" for status, place, text in accepted]
    lines += [f"{paint('safe', 'fixed')}: {_where(f.place)}   {plain(f'{f.kind}; {f.note}')}" for f in report.fixed]
    return lines + [f"{paint('unknown', 'warning')}: {_where(n.place)}   {plain(n.text)}" for n in report.notices]


def _large(findings: list[Finding], paint: Painter, name_entry: bool) -> list[str]:
    lines = [
        f"{paint('fault', 'error')}: {paint('strong', _counted(len(findings), 'fault') + ' at sizes of gigabytes')}"
    ]
    together: dict[object, list[Finding]] = {}
    for finding in findings:
        origin = (finding.cause or finding.place).file, finding.entry
        together.setdefault(origin if len(findings) > _MOST_LARGE_APART else id(finding), []).append(finding)
    for finding, *others in together.values():
        place, threshold = finding.cause or finding.place, _threshold(finding)
        lines.append(f"  {paint('margin', '-->')} {_where(place)}   {paint('strong', threshold)}, {finding.kind}")
        lines += _excerpt(place, finding.cause_detail or finding.message, paint)
        lines += [f"      also at {_where(other)}" for other in (*[finding.place] * bool(finding.cause), *finding.also)]
        lines.append(f"      {f'{plain(finding.entry)}: ' * name_entry}{witness.whole(finding)}")
        lines += _repairs(finding, paint, " " * 6)
        lines += [f"      {len(others)} more in this file, from the same entry:"] * bool(others)
        for other in sorted(others, key=lambda f: (f.cause or f.place).line):
            lines.append(f"{_excerpt(other.cause or other.place, '', paint)[0]}   ({_threshold(other)})")
    hint = "  --format json gives an input for each; --max-memory leaves out sizes that your device cannot hold"
    return lines + [hint] * (len(together) < len(findings))


def _threshold(finding: Finding) -> str:
    if finding.memory < LARGE:
        return "before it is allocated"
    return f"{'from' if finding.smallest else 'at'} {size_text(finding.memory)}"


def _unchecked(entry: str, findings: list[Finding], paint: Painter) -> list[str]:
    title = f"{plain(entry)} faults on mismatched or non-contiguous tensors that it does not refuse"
    lines = [f"{paint('fault', 'error[unchecked-argument]')}: {paint('strong', title)}"]
    for finding in findings:
        lines.append(f"  missing check: {paint('strong', plain(' && '.join(finding.missing)))}")
        lines.append(f"    {paint('margin', '-->')} {_where(finding.place)}   {plain(finding.message)}")
        lines.append(f"        on {witness.whole(finding)}")
    return lines


def size_text(count: int) -> str:
    for unit, scale in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("KB", 10**3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return _counted(count, "byte")


def _unknown(reason: str, group: list[Unknown], paint: Painter) -> list[str]:
    places = [
        f"  {paint('margin', '-->')} {_where(u.place)}   {paint.source(u.place)}{_which(u)}"
        for u in group
        if u.place.file or u.entry
    ]
    more = [f"  and {len(places) - _MOST_PLACES} more; --format json lists them"] * (len(places) > _MOST_PLACES)
    return [f"{paint('unknown', 'unknown')}: {plain(reason)}", *places[:_MOST_PLACES], *more]


def _which(unknown: Unknown) -> str:
    return f"   ({plain(unknown.entry)})" if re.match(r"call #|.* distinct\)$", unknown.entry) else ""


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count} {noun}{plural * (count != 1)}"


def headline(report: Report) -> str:
    accesses = _counted(report.accesses, "access", "es")
    unchecked = sum(f.group == "arguments" for f in report.findings)
    parts = [_counted(len(report.findings) - unchecked, "finding")] * (len(report.findings) > unchecked)
    parts += [_counted(unchecked, "missing check")] * bool(unchecked)
    parts += [f"{_counted(len(report.unknown), 'place')} undecided"] * bool(report.unknown)
    scope = "every recorded launch" if report.launches else "every input"
    parts.append(f"{accesses} proved for {scope}" if not parts else f"{report.proved} of {accesses} proved")
    kernels = f"through {_counted(len(report.kernels), 'kernel')}" if report.kernels else "(no kernel ran)"
    entries = plain(", ".join(report.entries[:6])) + ", ..." * (len(report.entries) > 6)
    if report.launches:
        checked, unchecked = report.launches
        return (
            f"{', '.join(parts)}, in {_counted(checked, 'distinct launch', 'es')}"
            + f"; {unchecked} more not checked" * bool(unchecked)
        )
    return f"{', '.join(parts)}, from {entries} {kernels}"


def _summary(report: Report, paint: Painter) -> list[str]:
    accepted = sum(finding.status != "new" for finding in report.findings)
    new = f" ({len(report.findings) - accepted} new)" * bool(accepted)
    left = plain(", ".join(report.unfinished[:6])) + ", ..." * (len(report.unfinished) > 6)
    unfinished = [f"the check ended before the last launch of {left}"] * bool(left)
    return [f"{paint(report.verdict, report.verdict)}{new}: {headline(report)}", *unfinished, *assuming(report)]


def assuming(report: Report) -> list[str]:
    return ["assuming:", *(f"  - {plain(assumption)}" for assumption in report.assumptions)]
