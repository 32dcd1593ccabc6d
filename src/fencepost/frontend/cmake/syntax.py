"""CMake's language: commands, their arguments, and references to variables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

UNKNOWN = "@?"  # stands for a value that only running CMake would give; no C compiler takes it outside a string
_LONGEST_VALUE = 2**16
_QUOTED = r'"(?:\\.|[^"\\])*+"'
_TOKEN = re.compile(
    r"#\[(=*)\[.*?(?:\]\1\]|\Z)|#[^\n]*|\[(=*)\[\n?(?P<bracket>.*?)(?:\]\2\]|\Z)"
    rf'|(?P<quoted>{_QUOTED})|".*|(?P<plain>[()]|(?:\\.|{_QUOTED}|[^\s()#"\\])+)',
    re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}

Lookup = Callable[[str], str | None]  # None for a variable that is not set


class Word(NamedTuple):
    text: str
    form: str = "plain"  # or quoted, or bracket


class Command(NamedTuple):
    name: str
    words: list[Word]


def commands(text: str) -> Iterator[Command]:
    name, depth, words = "", 0, list[Word]()
    for token in _TOKEN.finditer(text):
        if (form := token.lastgroup) is None:
            continue
        word = Word(token[form][1:-1] if form == "quoted" else token[form], form)
        if not depth:
            depth, words = int(word == Word("(")), []
            name = name if depth else word.text.lower()
            continue
        depth += (word == Word("(")) - (word == Word(")"))
        if depth:
            words.append(word)
        else:
            yield Command(name, words)


def expanded(words: list[Word], lookup: Lookup) -> list[Word]:
    """A plain word that holds a list gives one for each element."""
    found = []
    for word in words:
        text = word.text if word.form == "bracket" else _substituted(word.text, lookup)
        found += [Word(item) for item in items(text)] if word.form == "plain" else [Word(text, "quoted")]
    return found


def items(value: str) -> list[str]:
    return [item for item in value.split(";") if item]


def bounded(value: str) -> str:
    return value if len(value) <= _LONGEST_VALUE else UNKNOWN


def _substituted(text: str, lookup: Lookup) -> str:
    opened = [""]  # the text so far, and the names in the references that have not ended
    for piece in re.split(r"(\\.|\$(?:ENV|CACHE)?\{|\})", text, flags=re.DOTALL):
        if re.fullmatch(r"\$\w*\{", piece):
            opened.append(UNKNOWN * ("ENV" in piece))
            continue
        if piece == "}" and opened[1:]:
            name = opened.pop()
            piece = UNKNOWN if UNKNOWN in name else lookup(name) or ""
        elif piece.startswith("\\"):
            piece = _ESCAPES.get(piece[1:], piece[1:])
        opened[-1] = bounded(opened[-1] + piece)
    return UNKNOWN if opened[1:] else opened[0]
