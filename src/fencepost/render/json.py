"""The JSON report. docs/reference.md describes its keys."""

import json
from typing import Any

from fencepost.ir.nodes import Place
from fencepost.ir.tensors import DTYPES, Shape
from fencepost.render.advice import advice
from fencepost.results import Finding, Report

SCHEMA = 1


def render(report: Report) -> str:
    document = {
        "schema": SCHEMA,
        "verdict": report.verdict,
        "findings": [_finding(finding) for finding in report.findings],
        "unknown": [
            _place(u.place) | {"reason": u.reason, "entry": u.entry, "ignored": u.ignored} for u in report.unknown
        ],
        "assumptions": report.assumptions,
        "entries": report.entries,
        "kernels": report.kernels,
        "unfinished_kernels": report.unfinished,
        "accesses": {
            "total": report.accesses,
            "proved": report.proved,
            "device": report.device_accesses,
            "device_settled": report.device_settled,
        },
        "fixed": [_finding(finding) for finding in report.fixed],
        "warnings": [_place(notice.place) | {"message": notice.text} for notice in report.notices],
        "launches": report.launches and dict(zip(("checked", "unchecked"), report.launches, strict=True)),
    }
    return json.dumps(document, indent=2)


def _place(place: Place) -> dict[str, Any]:
    return {"file": place.file, "line": place.line, "column": place.column}


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        **_place(finding.place),
        "message": finding.message,
        "detail": finding.detail,
        "cause": finding.cause and _place(finding.cause) | {"message": finding.cause_detail},
        "witness": finding.witness,
        "memory": finding.memory,
        "smallest": finding.smallest,
        "entry": finding.entry,
        "launch": finding.launch and _place(finding.launch),
        "block": finding.block,
        "thread": finding.thread,
        "stack": [{"function": frame.function, **_place(frame.place)} for frame in finding.frames],
        "cause_stack": [{"function": frame.function, **_place(frame.place)} for frame in finding.cause_frames],
        "replay": finding.replay,
        "group": finding.group,
        "also": [_place(place) for place in finding.also],
        "command_line": finding.command,
        "files": {name: data.decode("latin-1") for name, data in finding.files.items()},
        "tensors": {name: _tensor(shape) for name, shape in finding.tensors.items()},
        "missing_checks": finding.missing,
        "condition": finding.condition,
        "guard": finding.guard,
        "advice": advice(finding),
        "status": finding.status,
        "note": finding.note,
        "call": finding.recorded and finding.recorded._asdict(),
    }


def _tensor(shape: Shape) -> dict[str, Any]:
    device = "cuda" if shape.on_device else "cpu"
    return {"shape": shape.sizes, "strides": shape.strides, "dtype": DTYPES[shape.dtype].name, "device": device}
