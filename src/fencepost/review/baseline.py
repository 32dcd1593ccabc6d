"""A file of known findings, which do not fail a build. docs/ci.md describes it."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path

from fencepost.errors import UsageError
from fencepost.ir.nodes import Place
from fencepost.render.identity import Identity, identities
from fencepost.render.source import Sources
from fencepost.results import Notice, Report

FORMAT, VERSION = "fencepost-baseline", 1


def read(path: Path) -> list[Identity]:
    try:
        document = json.loads(path.read_bytes())
        if document["format"] == FORMAT and document["version"] != VERSION:
            raise UsageError(
                f"{path} is a baseline of version {document['version']}, and this fencepost reads version {VERSION}"
            )
        known = [Identity(*(entry[field] for field in Identity._fields)) for entry in document["findings"]]
        if document["format"] == FORMAT and all(list(map(type, key)) == [str, str, str, str, int] for key in known):
            return known
    except FileNotFoundError:
        raise UsageError(f"the baseline {path} does not exist; --update-baseline writes it") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise UsageError(f"{path} is not a baseline, or is damaged")


def _absent(
    report: Report, path: Path, known: list[Identity], found: list[Identity]
) -> tuple[list[Identity], list[Identity]]:
    """Those that are gone, and those of which this check cannot tell."""

    def names(files: list[str]) -> set[str]:
        return {os.path.relpath(os.path.realpath(file), os.path.realpath(path.parent)) for file in files if file}

    settled = names([place.file for place in report.marks] + report.files) - names(
        [u.place.file for u in report.unknown]
    )
    absent = [key for key in known if key not in found]
    gone = [key for key in absent if key.file in settled or not (path.parent / key.file).exists()]
    return gone, [key for key in absent if key not in gone]


def apply(report: Report, path: Path, known: list[Identity], is_whole: bool) -> Report:
    found = identities(report.findings, Sources(report.texts), path.parent)
    findings = [
        replace(finding, status="baseline", note=f"listed in {path}")
        if key in known and finding.status == "new"
        else finding
        for finding, key in zip(report.findings, found, strict=True)
    ]
    notices = [
        Notice(
            Place(str(path), 0, 0, True),
            f"the {key.kind} in {key.function} of {key.file} is gone; run --update-baseline",
        )
        for key in (_absent(report, path, known, found)[0] if is_whole else ())
    ]
    return replace(report, findings=findings, notices=[*report.notices, *notices])


def write(report: Report, path: Path, known: list[Identity], is_whole: bool) -> list[Identity]:
    """What this check did not cover stays in the file."""
    found = identities(report.findings, Sources(report.texts), path.parent)
    kept = _absent(report, path, known, found)[1] if is_whole else known
    keys = sorted({*kept, *(key for key, f in zip(found, report.findings, strict=True) if f.status != "ignored")})
    document = {"format": FORMAT, "version": VERSION, "findings": [key._asdict() for key in keys]}
    try:
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(json.dumps(document, indent=2) + "\n")
        partial.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return keys
