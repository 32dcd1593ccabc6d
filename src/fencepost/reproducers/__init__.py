"""Writes a program for each finding, which includes the user's source and runs it on the failing input."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from fencepost.errors import UsageError
from fencepost.frontend.clang import OWN_HEADERS
from fencepost.record.trace import Trace
from fencepost.render import witness
from fencepost.render.source import plain
from fencepost.reproducers import bodies, commands
from fencepost.reproducers.bodies import NotWritten
from fencepost.results import Finding, Notice

_MARK = "// Written by fencepost"


def write_all(findings: list[Finding], folder: Path, trace: Trace | None) -> tuple[list[Path], list[Notice]]:
    written: list[Path] = []
    notices = []
    try:
        for finding in findings:
            stem = re.sub(r"\W+", "_", f"{Path(finding.file).stem[:80]}_{finding.line}_{finding.kind}", flags=re.ASCII)
            taken = sum(re.fullmatch(rf"{stem}(_\d+)?", path.stem) is not None for path in written)
            try:
                written.append(_write(finding, folder, stem + f"_{taken + 1}" * bool(taken), trace))
            except NotWritten as why:
                notices.append(Notice(finding.place, f"no reproducer: {why}"))
    except OSError as error:
        raise UsageError(f"cannot write a reproducer in {folder}: {error.strerror}") from None
    return written, notices


def _write(finding: Finding, folder: Path, stem: str, trace: Trace | None) -> Path:
    signature = finding.signature
    if not signature or not (recipe := signature.recipe):
        raise NotWritten("the call is not a launch")
    include = os.path.relpath(Path(recipe.home).resolve(), folder.resolve())
    if '"' in include or plain(include) != include:
        raise NotWritten("the path of its source cannot stand in an #include")
    build = commands.Build(finding, recipe, folder.resolve(), stem)
    event = trace.events[finding.recorded.number - 1] if trace and finding.recorded else None
    body = bodies.of_launch(event, signature.function, build) if event else bodies.of_entry(finding, signature, build)
    if plain(command := build.command()) != command:
        raise NotWritten("a path or a flag cannot stand in a comment")
    header = [
        f"{finding.kind} at {Path(finding.file).name}:{finding.line}: {finding.message}",
        f"Input: {witness.whole(finding)}",
        *([f"Not set here: {', '.join(body.unset)}"] if body.unset else []),
        f"Build: {command}",
        f"Run:   {build.run()}",
    ]
    lines = [
        f"{_MARK}. It fails until the fault is repaired.",
        *("// " + plain(line).rstrip("\\ /") for line in header),
    ]
    path = folder / build.file
    if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
        raise UsageError(f"{path} exists and is not a reproducer; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*lines, f'#include "{include}"', "", *body.lines, ""]), encoding="utf-8")
    if "harness" in recipe.needs and not (folder / "fencepost.h").exists():
        shutil.copy(OWN_HEADERS / "fencepost.h", folder)
    return path
