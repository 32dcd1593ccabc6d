"""fencepost.toml, or [tool.fencepost] in pyproject.toml. docs/ci.md lists the keys."""

from __future__ import annotations

import difflib
import glob
import os
import tomllib
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from fencepost.cli import values
from fencepost.config import DEVICES, OPTIONAL_KINDS, Entry
from fencepost.errors import UsageError

VERSION = 1


def _typed(value: Any, type_: type, description: str) -> Any:
    if type(value) is not type_ or (isinstance(value, str) and "\0" in value):
        raise ArgumentTypeError(f"{value!r} is not {description}")
    return value


def _text(value: Any) -> Any:
    return _typed(value, str, "a string")


def _list(read: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda value: [read(item) for item in _typed(value, list, "a list")]


def _one_of(choices: Collection[str]) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if _text(value) not in choices:
            raise ArgumentTypeError(f"{value!r} is not one of {', '.join(choices)}")
        return str(value)

    return read


def _known(table: dict[str, Any], keys: Collection[str]) -> None:
    for key in table:
        if key not in keys:
            close = difflib.get_close_matches(key, keys, 1)
            raise ArgumentTypeError(
                f"unknown key `{key}`; " + (f"did you mean `{close[0]}`?" if close else f"there are: {', '.join(keys)}")
            )


def _entry(value: Any) -> Entry:
    table = {"name": value} if isinstance(value, str) else _typed(value, dict, "a name or a table")
    _known(table, ("name", "assume"))
    if "name" not in table:
        raise ArgumentTypeError("an entry has no `name`")
    return Entry(_text(table["name"]), tuple(_list(_text)(table.get("assume", []))))


def _version(value: Any) -> None:
    if value != VERSION:
        raise ArgumentTypeError(f"the version is {value!r}, and this fencepost reads version {VERSION}")


def _readers(home: Path) -> dict[str, Callable[[Any], Any]]:
    def path(value: Any) -> Path:
        return Path(os.path.relpath(home / _text(value)))

    def sources(value: Any) -> list[Path]:
        found = [(name, sorted(glob.glob(name, root_dir=home, recursive=True))) for name in _list(_text)(value)]
        return [
            path(match)
            for name, matches in found
            for match in (matches if not (home / name).exists() and matches else [name])
        ]

    return {
        "version": _version,
        "sources": sources,
        "build-dir": path,
        "include-dirs": _list(path),
        "defines": _list(_text),
        "std": _text,
        "arch": _one_of(DEVICES),
        "entries": _list(_entry),
        "assume": _list(_text),
        "enable": _list(_one_of(OPTIONAL_KINDS)),
        "allow-negative": lambda value: _typed(value, bool, "true or false"),
        "max-memory": lambda value: values.size(str(value)),
        "worker-memory": lambda value: values.size(str(value)),
        "timeout": lambda value: values.seconds(str(value)),
        "jobs": lambda value: values.count(str(value)),
        "baseline": path,
        "unknown": _one_of(("fail", "pass")),
    }


def _table(path: Path) -> Any:
    """None for a pyproject.toml that does not speak of fencepost."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if path.name != "pyproject.toml":
            return tomllib.loads(text)
        return tomllib.loads(text).get("tool", {}).get("fencepost") if "fencepost" in text else None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def _nearest() -> tuple[Path, Any] | None:
    """The search ends at the root of the repository."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        for path in (folder / "fencepost.toml", folder / "pyproject.toml"):
            if path.is_file() and (table := _table(path)) is not None:
                return Path(os.path.relpath(path)), table
        if (folder / ".git").exists():
            break
    return None


def apply(args: Namespace) -> None:
    """The command line adds to a list, and overrides all else. Files that it names replace `sources`."""
    found = None if args.no_config else (args.config, _table(args.config)) if args.config else _nearest()
    if found is None:
        return
    (path, table), key = found, ""
    readers, has_files = _readers(path.parent), bool(args.files)
    if not isinstance(table, dict):
        raise UsageError(f"{path} has no table [tool.fencepost]")
    try:
        _version(table.get("version", VERSION))
        _known(table, readers)
        for key, raw in table.items():
            name, value = key.replace("-", "_"), readers[key](raw)
            if key == "sources":
                args.files = args.files or value
            elif key == "entries":
                args.entries = [entry._replace(optional=has_files) for entry in value]
            elif isinstance(value, list):
                setattr(args, name, value + getattr(args, name))
            elif getattr(args, name, None) is None:
                setattr(args, name, value)
    except ArgumentTypeError as error:
        raise UsageError(f"{path}: {f'{key}: ' * bool(key)}{error}") from None
