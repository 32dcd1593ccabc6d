"""Puts the findings of all entries in the order of the report, with one finding for one cause."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from fencepost.results import GROUPS, Finding, Report, burden, is_far_fetched, is_stricter

_LEAST_ROW = 4  # findings; fewer are taken for separate defects
_WORSE = ("proved", "unknown", "faulty")


def joined(parts: list[Report]) -> Report:
    findings = [finding for part in parts for finding in part.findings]
    faulty = {place[:2] for f in findings if not f.missing for place in (f.place, f.cause) if place}
    unknown = {(u.place[:2], u.reason): u for part in reversed(parts) for u in reversed(part.unknown)}
    order = dict.fromkeys((u.place[:2], u.reason) for part in parts for u in part.unknown)
    return Report(
        entries=[entry for part in parts for entry in part.entries],
        findings=_arranged(findings),
        unknown=[unknown[key] for key in order if key[0] not in faulty or unknown[key].is_gap],
        assumptions=list(dict.fromkeys(note for part in parts for note in part.assumptions)),
        kernels=list(dict.fromkeys(kernel for part in parts for kernel in part.kernels)),
        unfinished=list(dict.fromkeys(kernel for part in parts for kernel in part.unfinished)),
        accesses=sum(part.accesses for part in parts),
        proved=sum(part.proved for part in parts),
        device_accesses=sum(part.device_accesses for part in parts),
        device_settled=sum(part.device_settled for part in parts),
        final=all(part.final for part in parts),
        marks=dict(sorted((mark for part in parts for mark in part.marks.items()), key=lambda m: _WORSE.index(m[1]))),
        maps=[chart for part in parts for chart in part.maps],
    )


def _arranged(findings: list[Finding]) -> list[Finding]:
    """`findings` are in the order in which the program meets them."""
    cheapest: dict[Hashable, Finding] = {}
    for finding in findings:
        if burden(finding) < burden(cheapest.setdefault(key := _defect(finding), finding)) and not finding.recorded:
            cheapest[key] = finding
    merged: dict[Hashable, Finding] = {}
    rows = Counter(map(_row, {_overrun(finding): finding for finding in cheapest.values()}.values()))
    for finding in cheapest.values():
        key = _row(finding) if rows[_row(finding)] >= _LEAST_ROW else _overrun(finding)
        first = merged.setdefault(key, finding)
        if first is not finding:
            common = tuple(clause for clause in first.condition if clause in finding.condition)
            merged[key] = replace(first, also=(*first.also, finding.place), condition=common)
    faulty = {f.place for f in findings if not f.missing and f.group == "ordinary"}
    kept = [f for f in merged.values() if not (f.missing and f.place in faulty)]
    return sorted((f for f in kept if not any(_implies(other, f) for other in kept)), key=_order)


def _implies(strong: Finding, weak: Finding) -> bool:
    """A formula for a tensor's size also says more than that its size is wrong."""
    if not (strong.entry == weak.entry and len(strong.missing) == len(weak.missing) == 1):
        return False
    (precise,), (other,) = strong.missing, weak.missing
    is_vaguer = strong.place == weak.place and " >= " in precise and other == f"the size of {precise.partition('.')[0]}"
    return is_vaguer or is_stricter(precise, other)


def _defect(finding: Finding) -> Hashable:
    """A line is one defect whichever entry reaches it. A check is missing from one entry, for all of a list."""
    if not finding.missing:
        return (finding.cause or finding.place)[:2]
    general = tuple(re.sub(r"\[\d+]", "[]", check) for check in finding.missing)
    return finding.entry, general, general != finding.missing and finding.place


def _overrun(finding: Finding) -> Hashable:
    """Accesses of one launch that leave one buffer at the same end, on the same smallest input, share a cause."""
    if finding.subject is None or finding.kind == "invalid-launch" or finding.cause or finding.missing:
        return _defect(finding)
    scope = finding.launch or finding.frames[0].function if finding.frames else finding.place
    return finding.entry, finding.subject, scope, (*finding.witness.items(), *finding.files.items())


def _row(finding: Finding) -> Hashable:
    """Where `p[0]`, `p[1]`, `p[2]` and more each leave the buffer at their own size, it is the buffer that is short.

    Likewise, the launches in the cases of a switch that break one limit share their grid.
    """
    if not finding.subject or finding.cause or finding.missing or not finding.frames:
        return _defect(finding)
    return finding.entry, finding.subject, finding.launch, finding.frames[0].function, finding.group


def _order(finding: Finding) -> tuple[object, ...]:
    group = finding.group
    if finding.recorded:
        return (finding.recorded.number, *finding.place[:3])
    return (
        GROUPS.index(group),
        group == "ordinary" and is_far_fetched(finding),
        finding.memory * (group == "large"),
        finding.entry * (group == "arguments"),
        finding.place[:3],
    )
