"""Compares a report with that of an older revision, which is unpacked in a temporary folder."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fencepost.config import Options
from fencepost.errors import NothingToCheck, UsageError
from fencepost.render import witness
from fencepost.render.identity import identities
from fencepost.render.source import Sources
from fencepost.results import Finding, Notice, Report


def _git(folder: Path, *words: str, index: Path | None = None) -> str:
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(["git", "-C", folder, *words], capture_output=True, env=environment)
    except OSError as error:
        raise UsageError(f"--since needs git: {error.strerror}") from None
    if done.returncode:
        raise UsageError(f"--since: {done.stderr.decode(errors='replace').strip().removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def repository(inside: Path) -> Path | None:
    with suppress(UsageError):
        return Path(_git(inside if inside.is_dir() else inside.parent, "rev-parse", "--show-toplevel"))
    return None


def resolve(options: Options, revision: str) -> tuple[Path, str]:
    """The repository of the sources, and the commit."""
    first = next(iter(options.files), Path())
    if (root := repository(first)) is None:
        raise UsageError(f"--since: {first} is not in a git repository")
    with suppress(UsageError):
        return root, _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    raise UsageError(f"--since: git does not know the revision {revision!r}; a shallow clone may lack it")


def apply(report: Report, options: Options, revision: str, check: Callable[[Options], Report]) -> Report:
    root, commit = resolve(options, revision)
    with tempfile.TemporaryDirectory(prefix="fencepost-") as scratch:
        old_root = Path(scratch, "tree").resolve()
        _unpack(root, commit, old_root)
        old = Report()
        try:
            if moved := _moved(options, root, old_root):
                old = check(moved)
        except NothingToCheck:
            pass
        except UsageError as error:
            raise UsageError(f"--since: at {revision}, {str(error).replace(f'{old_root}/', '')}") from None
        before = dict(zip(identities(old.findings, Sources({}), old_root), old.findings, strict=True))
    now = identities(report.findings, Sources(report.texts), root)
    findings = [_aged(finding, before.get(key), revision) for finding, key in zip(report.findings, now, strict=True)]
    undecided = {os.path.relpath(os.path.realpath(u.place.file), root) for u in report.unknown if u.place.file}
    fixed, notices = [], list(report.notices)
    for key, finding in before.items():
        place = finding.place._replace(file=os.path.relpath(root / os.path.relpath(finding.file, old_root)))
        if key not in now and (
            key.file in undecided or any(key[:3] == other[:3] for other in now if other not in before)
        ):
            notices.append(
                Notice(place, f"the {key.kind} that was here at {revision} has changed, and is not proved fixed")
            )
        elif key not in now:
            note = f"at {revision} it failed on {witness.whole(finding)}"
            fixed.append(
                replace(
                    finding,
                    place=place,
                    cause=None,
                    launch=None,
                    frames=(),
                    cause_frames=(),
                    also=(),
                    status="fixed",
                    note=note,
                )
            )
    doubted = {os.path.relpath(u.place.file or ".", old_root) for u in old.unknown}
    notices += [
        Notice(finding.place, f"this file was not fully decided at {revision}, so the fault may be older")
        for finding, key in zip(findings, now, strict=True)
        if finding.status == "new" and key.file in doubted
    ]
    return replace(report, findings=findings, fixed=fixed, notices=notices)


def _aged(finding: Finding, old: Finding | None, revision: str) -> Finding:
    """Where the smallest input differs, the change has exposed or hidden some of an old fault."""
    if old is None or finding.status != "new":
        return finding
    then, now = witness.whole(old), witness.whole(finding)
    return replace(finding, status="older", note=f"also at {revision}" + f", on {then}; now on {now}" * (then != now))


def _unpack(root: Path, commit: str, to: Path) -> None:
    """Through an index of its own. Submodules and ignored files, such as generated headers, are today's."""
    index = to.with_name("index")
    to.mkdir()
    _git(root, "-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", commit, index=index)
    _git(root, "checkout-index", "--all", f"--prefix={to}/", index=index)
    staged = _git(root, "ls-files", "--stage", "-z", index=index).split("\0")
    modules = [line.partition("\t")[2] for line in staged if line.startswith("160000")]
    ignored = _git(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z").split("\0")
    for name in filter(None, (*modules, *ignored)):
        with suppress(OSError):
            (to / name).rmdir()
        with suppress(OSError):
            if (to / name).parent.resolve().is_relative_to(to):
                (to / name).symlink_to(root / name)


def _moved(options: Options, root: Path, old_root: Path) -> Options | None:
    def then(path: Path) -> Path:
        return old_root / path.resolve().relative_to(root) if path.resolve().is_relative_to(root) else path

    files = tuple(path for path in map(then, options.files) if path.exists())
    if options.files and not files:
        return None
    database = options.build_dir
    if database:
        text = (database / "compile_commands.json" if database.is_dir() else database).read_text("utf-8-sig", "replace")
        commands = json.loads(text.replace(json.dumps(str(root))[1:-1], json.dumps(str(old_root))[1:-1]))
        home = then(database if database.is_dir() else database.parent)
        commands = [command | {"directory": str(home / command["directory"])} for command in commands]
        if not (commands := [c for c in commands if Path(c["directory"], c["file"]).exists()]):
            return None
        database = old_root.with_name("compile_commands.json")
        database.write_text(json.dumps(commands))
    entries = tuple(entry._replace(optional=True) for entry in options.entries)
    includes = tuple(map(then, options.include_dirs))
    return replace(
        options, files=files, build_dir=database, include_dirs=includes, entries=entries, sketch=False, cache=False
    )
