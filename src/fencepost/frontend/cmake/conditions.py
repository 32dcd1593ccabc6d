"""The conditions of `if`. None stands for one that cannot be told without running CMake."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

from fencepost.frontend.cmake.syntax import UNKNOWN, Lookup, Word, items

Truth = bool | None
_FALSE = re.compile(r"(?i:|0|off|no|false|n|ignore)|(.*-)?NOTFOUND", re.DOTALL)
_TRUE = re.compile(r"on|yes|true|y", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)", re.ASCII)
_LITERALS = re.compile(r"\^?[\w-]+\$?(\|\^?[\w-]+\$?)*")  # the only patterns that are matched, which takes no time
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}


def is_set(value: str | None) -> Truth:
    """As `if(NAME)` and `#cmakedefine NAME` judge a variable's value."""
    return None if UNKNOWN in (value or "") else not _FALSE.fullmatch(value or "")


def holds(words: list[Word], lookup: Lookup) -> Truth:
    """AND and OR bind alike, from the left."""
    truth: Truth = False
    joint, start, depth = "OR", 0, 0
    for n, word in enumerate([*words, Word("OR")]):
        depth += (word == Word("(")) - (word == Word(")"))
        if not depth and word in (Word("AND"), Word("OR")):
            both, decisive = (truth, _operand(words[start:n], lookup)), joint == "OR"
            truth = decisive if decisive in both else None if None in both else not decisive
            joint, start = word.text, n + 1
    return None if depth else truth


def _operand(words: list[Word], lookup: Lookup) -> Truth:
    match words:
        case []:
            return False
        case [Word("NOT", "plain"), *rest] if rest:
            return None if (truth := _operand(rest, lookup)) is None else not truth
        case [Word("(", "plain"), *inner, Word(")", "plain")]:
            return holds(inner, lookup)
        case [word]:
            return _alone(word, lookup)
        case [Word("DEFINED", "plain"), name]:
            value = UNKNOWN if UNKNOWN in name.text or "{" in name.text else lookup(name.text)
            return None if value == UNKNOWN else value is not None
        case [left, Word(test, "plain"), right]:
            other = lookup(right.text) or "" if test == "IN_LIST" else _value(right, lookup)
            return _compared(_value(left, lookup), test, right.text if test == "MATCHES" else other)
    return None


def _alone(word: Word, lookup: Lookup) -> Truth:
    if not (truth := is_set(word.text)) or _TRUE.fullmatch(word.text):
        return truth
    if _NUMBER.fullmatch(word.text):
        return float(word.text) != 0
    return word.form == "plain" and is_set(lookup(word.text))


def _value(word: Word, lookup: Lookup) -> str:
    value = lookup(word.text) if word.form == "plain" else None
    return word.text if value is None else value


def _compared(left: str, test: str, right: str) -> Truth:
    if UNKNOWN in left + right:
        return None
    if test == "IN_LIST":
        return left in items(right)
    if test == "MATCHES":
        return bool(re.search(right, left)) if _LITERALS.fullmatch(right) else None
    if order := _ORDERS.get(test):
        return order(float(left), float(right)) if _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right) else None
    if order := _ORDERS.get(test.removeprefix("STR")):
        return order(left, right)
    if order := _ORDERS.get(test.removeprefix("VERSION_")):
        return order(_version(left), _version(right))
    return None


def _version(text: str) -> list[float]:
    """It ends before the first part that is no number. Parts that are left out are 0."""
    parts = [float(part) for part in re.split(r"[^0-9.]", text)[0].split(".") if part]
    return parts + [0] * (8 - len(parts))
