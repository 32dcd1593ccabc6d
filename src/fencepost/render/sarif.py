"""SARIF 2.1.0, with what GitHub's code scanning needs: rules with help, relative paths, and stable fingerprints."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fencepost.config import VERSION
from fencepost.ir.nodes import Place
from fencepost.kinds import KINDS, Kind
from fencepost.render import witness
from fencepost.render.advice import advice
from fencepost.render.identity import identities
from fencepost.render.source import Sources, plain
from fencepost.results import Finding, Report

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(report: Report, root: Path) -> str:
    """Paths are relative to `root`, which should be that of the repository."""
    keys = identities(report.findings, Sources(report.texts), root)
    results = [
        _finding(f, root) | {"partialFingerprints": {"fencepost/v1": key.digest}}
        for f, key in zip(report.findings, keys, strict=True)
    ]
    results += [
        _result("unknown", "warning", u.reason, u.place, root) | _suppressed("inSource" if u.ignored else None, "")
        for u in report.unknown
        if u.place.file
    ]
    remarks = [u.reason for u in report.unknown if not u.place.file]
    remarks += [f"{notice.place.file}:{notice.place.line}: {notice.text}" for notice in report.notices]
    run = {
        "tool": {
            "driver": {"name": "fencepost", "version": VERSION, "rules": [_rule(*item) for item in KINDS.items()]}
        },
        "originalUriBaseIds": {"%SRCROOT%": {"uri": root.absolute().as_uri().rstrip("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": True,
                "toolExecutionNotifications": [{"message": _message(text)} for text in remarks],
            }
        ],
        "results": results,
        "properties": {"verdict": report.verdict, "assumptions": report.assumptions},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(name: str, kind: Kind) -> dict[str, Any]:
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": name.replace("-", " ").capitalize()},
        "fullDescription": {"text": kind.summary},
        "help": {"text": kind.repair},
        "defaultConfiguration": {"level": "warning" if name == "unknown" else "error"},
        "properties": {"precision": "low" if name == "unknown" else "very-high", "tags": ["correctness"]},
    }


def _message(text: str) -> dict[str, str]:
    """Braces would be placeholders, and `[text](target)` a link."""
    text = plain(text).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]") if "](" in text else text}


def _location(place: Place, root: Path) -> dict[str, Any]:
    artifact = {"uri": quote(os.fsencode(os.path.relpath(place.file or ".", root))), "uriBaseId": "%SRCROOT%"}
    region = {"startLine": max(place.line, 1), "startColumn": max(place.column, 1)}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _result(rule: str, level: str, text: str, place: Place, root: Path) -> dict[str, Any]:
    return {
        "ruleId": rule,
        "ruleIndex": list(KINDS).index(rule),
        "level": level,
        "message": _message(text),
        "locations": [_location(place, root)],
    }


def _suppressed(kind: str | None, why: str) -> dict[str, Any]:
    return {"suppressions": [{"kind": kind, "justification": plain(why)}] if kind else []}


def _finding(finding: Finding, root: Path) -> dict[str, Any]:
    parts = [finding.message, f"Input: {witness.whole(finding)}"]
    parts += [f"It happens only when {', and '.join(finding.condition)}"] * bool(finding.condition)
    parts += [f"Missing check: {' && '.join(finding.missing)}"] if finding.missing else [f"Advice: {advice(finding)}"]
    related = [(finding.cause, f"cause: {finding.cause_detail}"), (finding.launch, "launched here")]
    related += [(place, "also overrun here") for place in finding.also]
    frames = [{"location": _location(f.place, root) | {"message": _message(f.function)}} for f in finding.frames]
    return {
        **_result(finding.kind, "error", ". ".join(parts) + ".", finding.place, root),
        **_suppressed({"new": None, "ignored": "inSource"}.get(finding.status, "external"), finding.note),
        "relatedLocations": [
            _location(p, root) | {"id": n, "message": _message(text)} for n, (p, text) in enumerate(related) if p
        ],
        "stacks": [{"frames": frames}],
        "properties": {"witness": finding.witness, "guard": finding.guard},
    }
