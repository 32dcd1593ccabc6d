"""What a folder's Makefile or CMakeLists.txt says of its sources. Nothing is run, so this is a hint and no more."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple

_LONGEST_TEXT = 2**20
_DEEPEST = 12
_ASSIGNMENT = re.compile(r"(?:export\s+|override\s+)?([\w.-]+)\s*([:?+]?)=\s*(.*)")
_CONDITIONAL = re.compile(r"(else\s+)?if(n?)(eq|def)\b\s*(.*)")
_INNERMOST = re.compile(r"\$[({]([^(){}]*)[)}]")


class BuildFile(NamedTuple):
    path: Path
    words: tuple[str, ...]  # of its rules and commands

    def names(self, source: Path) -> bool:
        names = {PurePath(word).name for word in self.words}
        suffixes = {name[1:] for name in names if re.fullmatch(r"%\.c\w*", name)} or {source.suffix}
        if f"{source.stem}.o" in names and source.suffix in suffixes:
            return True
        return any(fnmatchcase(source.name, name) for name in names if name.endswith(source.suffix))

    @property
    def flags(self) -> list[str]:
        """Its macros, include folders and standard, as one would pass them to a compiler."""
        found = re.findall(r"(?<!\S)(-[DI]|--?std[= ]) ?([^\s-]\S*)", " ".join(self.words))
        return list(dict.fromkeys(flag.replace(" ", "=") + value for flag, value in found))


def read(folder: Path) -> BuildFile | None:
    for name in ("GNUmakefile", "makefile", "Makefile"):
        if (folder / name).is_file():
            return BuildFile(folder / name, tuple(_Makefile(folder).words(folder / name)))
    if (path := folder / "CMakeLists.txt").is_file():
        return BuildFile(path, tuple(re.findall(r'[^\s()";]+\.(?:cu|cpp|cc|cxx|c|C)\b', " ".join(_lines(path)))))
    return None


def _lines(path: Path) -> list[str]:
    try:
        with path.open(errors="replace") as file:
            text = file.read(_LONGEST_TEXT).replace("\0", "")
    except OSError:
        return []
    return re.sub(r"#.*", "", re.sub(r"\\\n", " ", text)).splitlines()


class _Makefile:
    """Variables, conditionals and includes. A function stands for its last argument, and `shell` for nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._variables = folder, {"CURDIR": ".", "PWD": "."}
        self._included: set[Path] = set()
        self._expanded: dict[str, str] = {}

    def words(self, path: Path) -> Iterator[str]:
        rules = list(self._rules(path))
        for rule in (*rules, "$(CPPFLAGS) $(CFLAGS) $(CXXFLAGS)"):
            text = re.sub(r"""(?<!\\)["']""", "", self._expand(rule)).replace('\\"', '"')
            yield from re.sub(r":(?=\s|$)", " ", text).split()

    def _rules(self, path: Path) -> Iterator[str]:
        self._included.add(path.resolve())
        for line in self._active(_lines(path)):
            if found := _ASSIGNMENT.fullmatch(line):
                self._assign(*found.groups())
            elif found := re.fullmatch(r"-?include\s+(.*)", line):
                for other in (self._folder / name for name in self._expand(found[1]).split() if len(name) < 255):
                    if other.is_file() and other.resolve() not in self._included:
                        yield from self._rules(other)
            else:
                yield line

    def _assign(self, name: str, how: str, value: str) -> None:
        if how != "?" or name not in self._variables:
            value = self._expand(value) if how == ":" else value
            self._variables[name] = f"{self._variables.get(name, '')} {value}" if how == "+" else value
            self._expanded.clear()

    def _active(self, lines: list[str]) -> Iterator[str]:
        branches: list[list[bool]] = []  # for each open conditional, whether each of its branches so far holds
        for line in map(str.strip, lines):
            if found := _CONDITIONAL.fullmatch(line):
                branches += [[]] if not (found[1] and branches) else []
                branches[-1].append(not any(branches[-1]) and self._holds(found[3], found[4]) != bool(found[2]))
            elif line == "else" and branches:
                branches[-1].append(not any(branches[-1]))
            elif line == "endif":
                del branches[-1:]
            elif all(taken[-1] for taken in branches):
                yield line

    def _holds(self, test: str, text: str) -> bool:
        if test == "def":
            return bool(self._variables.get(text))
        left, _, right = self._expand(text)[1:-1].partition("," if text.startswith("(") else " ")
        return left.strip(" \"'") == right.strip(" \"'")

    def _expand(self, text: str, within: tuple[str, ...] = ()) -> str:
        for _ in range(_DEEPEST):
            text = _INNERMOST.sub(lambda found: self._reference(found[1], within), text)[:_LONGEST_TEXT]
        return text

    def _reference(self, text: str, within: tuple[str, ...]) -> str:
        function, _, arguments = text.partition(" ")
        if function == "addprefix":
            prefix, _, words = arguments.partition(",")
            return " ".join(prefix.strip() + word for word in words.split())
        if arguments:
            return "" if function == "shell" else arguments.rpartition(",")[2]
        name = text.partition(":")[0]
        if name in within or len(within) >= _DEEPEST:
            return ""
        if name not in self._expanded:
            self._expanded[name] = self._expand(self._variables.get(name, ""), (*within, name))
        return self._expanded[name]
