"""Reads a Makefile. Nothing is run, so it is only a hint."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

_LONGEST_TEXT = 2**20
_DEEPEST = 12
_ASSIGNMENT = re.compile(r"(?:export\s+|override\s+)?([\w.-]+)\s*([:?+]?)=\s*(.*)")
_CONDITIONAL = re.compile(r"(else\s+)?if(n?)(eq|def)\b\s*(.*)")
_INNERMOST = re.compile(r"\$[({]([^(){}]*)[)}]")
_RULE = re.compile(r"([^:=]+)::?(?:[^:=]+:)?([^:=]*)")
_MOST_WORDS = 2**18  # of the commands that are given
_NO_COMPILERS = ("echo", "printf", "mkdir", "rm", "cp", "touch")
_BUILT_IN = ("cc $(CPPFLAGS) $(CFLAGS) %.c", *(f"g++ $(CPPFLAGS) $(CXXFLAGS) %.{end}" for end in ("cc", "cpp", "C")))


def lines_of(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LONGEST_TEXT).replace("\0", "")
    except OSError:
        return []
    return re.sub(r"#.*", "", re.sub(r"\\\n", " ", text)).splitlines()


@dataclass(eq=False)
class _Rule:
    targets: list[str]
    needs: list[str]
    recipe: list[list[str]] = field(default_factory=list)


class Makefile:
    """Variables, conditionals and includes. Most functions stand for their last argument, and `shell` for nothing."""

    def __init__(self, path: Path) -> None:
        self._folder, self._variables = path.parent, {"CURDIR": ".", "PWD": "."}
        self._included: set[Path] = set()
        self._expanded: dict[str, str] = {}
        self._replaced: dict[str, None] = {}  # the words from which others were made, as sources give objects
        self._room = _LONGEST_TEXT  # for substitutions, past which they are not made
        self._lines = list(self._read(path))

    def words(self) -> Iterator[str]:
        """Of all its rules."""
        for line in (*self._lines, "$(CPPFLAGS) $(CFLAGS) $(CXXFLAGS)"):
            yield from self._split(re.sub(r":(?=\s|$)", " ", self._expand(line)))
        yield from self._split(" ".join(self._replaced))

    def commands(self) -> Iterator[tuple[str, ...]]:
        """Those of the default goal, then those of patterns and make's own. Variables of one target are left out."""
        rules = list(self._rules())
        by_target: dict[str, list[_Rule]] = {}
        for rule in rules:
            for target in rule.targets:
                by_target.setdefault(target, []).append(rule)
        goals = (target for target in by_target if "%" not in target and not re.fullmatch(r"\.[^/]*", target))
        work, reached = self._split(self._expand("$(.DEFAULT_GOAL)")) or list(islice(goals, 1)), dict[_Rule, None]()
        while work:
            for rule in by_target.pop(work.pop(), ()):
                work += [] if rule in reached else rule.needs[::-1]
                reached[rule] = None
        room = _MOST_WORDS
        for rule in (*reached, *(rule for rule in rules if "%" in "".join(rule.targets))):
            for line in (line for line in rule.recipe if line and line[0].lstrip("@-+") not in _NO_COMPILERS):
                used = rule.needs if {"$^", "$+", "$?"} & {*line} else rule.needs[: "$<" in line]
                if (room := room - len(line) - len(used)) < 0:
                    return
                yield (*line, *used)
        yield from (tuple(self._split(self._expand(command))) for command in _BUILT_IN)

    def _rules(self) -> Iterator[_Rule]:
        rule = _Rule([], [])
        for line in self._lines:
            if line.startswith("\t"):
                rule.recipe.append(self._split(self._expand(line)))
            elif found := _RULE.fullmatch(self._expand(line).strip()):
                targets, needs = self._split(found[1]), self._split(found[2])
                if old := re.fullmatch(r"(\.c\w*)\.o", " ".join(targets)):  # a suffix rule
                    targets, needs = ["%.o"], [f"%{old[1]}"]
                yield (rule := _Rule(targets, needs))

    @staticmethod
    def _split(text: str) -> list[str]:
        return re.sub(r"""(?<!\\)["']""", "", text).replace('\\"', '"').split()

    def _read(self, path: Path) -> Iterator[str]:
        self._included.add(path.resolve())
        for line in self._active(lines_of(path)):
            if found := _ASSIGNMENT.fullmatch(line.strip()):
                self._assign(*found.groups())
            elif found := re.fullmatch(r"-?include\s+(.*)", line.strip()):
                for other in (self._folder / name for name in self._expand(found[1]).split() if len(name) < 255):
                    if other.is_file() and other.resolve() not in self._included:
                        yield from self._read(other)
            else:
                yield line

    def _assign(self, name: str, how: str, value: str) -> None:
        if how != "?" or name not in self._variables:
            value = self._expand(value) if how == ":" else value
            self._variables[name] = f"{self._variables.get(name, '')} {value}" if how == "+" else value
            self._expanded.clear()

    def _active(self, lines: list[str]) -> Iterator[str]:
        branches: list[list[bool]] = []  # for each open conditional, whether each of its branches so far holds
        for whole in lines:
            line = whole.strip()
            if found := _CONDITIONAL.fullmatch(line):
                branches += [[]] if not (found[1] and branches) else []
                branches[-1].append(not any(branches[-1]) and self._holds(found[3], found[4]) != bool(found[2]))
            elif line == "else" and branches:
                branches[-1].append(not any(branches[-1]))
            elif line == "endif":
                del branches[-1:]
            elif all(taken[-1] for taken in branches):
                yield whole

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
        if function == "patsubst" and arguments.count(",") == 2:
            return self._substituted(*map(str.strip, arguments.split(",")))
        if arguments:
            return "" if function == "shell" else arguments.rpartition(",")[2]
        name, _, change = text.partition(":")
        if name in within or len(within) >= _DEEPEST:
            return ""
        if name not in self._expanded:
            self._expanded[name] = self._expand(self._variables.get(name, ""), (*within, name))
        old, is_changed, new = change.partition("=")
        return self._substituted(old, new, self._expanded[name]) if is_changed else self._expanded[name]

    def _substituted(self, old: str, new: str, words: str) -> str:
        """As `$(words:old=new)`."""
        self._room -= len(words)
        if self._room < 0:
            return words
        self._replaced.update(dict.fromkeys(words.split()))
        before, _, after = old.rpartition("%")
        form, changed, length = new if "%" in old else f"%{new}", [], 0
        for word in words.split():
            fits = word.startswith(before) and word.endswith(after)
            changed.append(form.replace("%", word[len(before) : len(word) - len(after)], 1) if fits else word)
            if (length := length + len(changed[-1])) > _LONGEST_TEXT:
                break
        return " ".join(changed)
