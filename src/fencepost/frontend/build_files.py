"""What a folder's Makefile, CMakeLists.txt or setup.py says of its sources. Nothing is run, so it is only a hint."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple

from fencepost.frontend.processors import flags_among

_LONGEST_TEXT = 2**20
_DEEPEST = 12
_SETUP_LEVELS = 2  # folders above the sources in which setup.py is looked for
_ASSIGNMENT = re.compile(r"(?:export\s+|override\s+)?([\w.-]+)\s*([:?+]?)=\s*(.*)")
_CONDITIONAL = re.compile(r"(else\s+)?if(n?)(eq|def)\b\s*(.*)")
_SOURCE = re.compile(r"""[^\s()"';]+\.(?:cu|cpp|cc|cxx|c|C)\b""")
_FOR_AMD = re.compile(r"ROCM|[D_]HIP")
_INNERMOST = re.compile(r"\$[({]([^(){}]*)[)}]")


FAST_MATH = "-DFENCEPOST_FAST_MATH"  # stands for the flags with which nvcc rounds quotients or roots less well
_FAST_FLAGS = re.compile(r"-use_fast_math\b|-prec-(div|sqrt)[= ]false")


def fast_math_flags(words: Iterable[str]) -> tuple[str, ...]:
    return (FAST_MATH,) if _FAST_FLAGS.search(" ".join(words)) else ()


class BuildFile(NamedTuple):
    path: Path
    words: tuple[str, ...]  # of its rules and commands
    math_flags: tuple[str, ...] = ()  # which change what it computes, and are always used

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
    """An extension's setup.py builds what its other build file leaves out, such as the bindings."""
    setups = (home / "setup.py" for home in (folder, *folder.resolve().parents[:_SETUP_LEVELS]))
    native, setup = _native(folder), next(filter(Path.is_file, setups), None)
    if setup is None:
        return native
    text = " ".join(_lines(setup))
    macros = [macro for macro in _setup_macros(text) if not _FOR_AMD.search(macro)]
    if native is None:
        return BuildFile(setup, tuple(macros), fast_math_flags([text]))
    native = native._replace(math_flags=tuple(dict.fromkeys((*native.math_flags, *fast_math_flags([text])))))
    return native._replace(words=(*native.words, *_SOURCE.findall(text))) if setup.parent == folder else native


def _native(folder: Path) -> BuildFile | None:
    for name in ("GNUmakefile", "makefile", "Makefile"):
        if (folder / name).is_file():
            words = tuple(_Makefile(folder).words(folder / name))
            return BuildFile(folder / name, words, (*fast_math_flags(words), *dict.fromkeys(flags_among(words))))
    if not (path := folder / "CMakeLists.txt").is_file():
        return None
    lines = _lines(path)
    return BuildFile(path, tuple(_SOURCE.findall(" ".join(lines))), fast_math_flags(lines))


def _setup_macros(text: str) -> Iterator[str]:
    """Those that a Python extension spells out, as `"-DA=1"` or as `("A", "1")` in `define_macros`."""
    for quoted in re.findall(r"""(?<![\w"'])["'](-D[\w =.-]+)["']""", text):
        yield from quoted.split()
    for listed in re.findall(r"define_macros\s*(?:\+?=|\.append|\.extend)[\s(]*(\[.*?]|.*?\))", text):
        for name, value in re.findall(r"""["'](\w+)["']\s*,\s*(?:None|["']([\w.-]+)["'])""", listed):
            yield f"-D{name}={value or 1}"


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
