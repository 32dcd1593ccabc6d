"""Reads a command line for the options that a program has declared.

It takes only the plainest spellings, on which all the libraries agree. To refuse one errs toward no fault.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from fencepost.ir.options import Declared, Kind, Takes, flattened

_INTEGER, _FRACTION = r"0|-?[1-9]\d{0,19}", r"-?(0|[1-9]\d{0,19})\.\d{1,20}"
_UNLIMITED = -(2**63), 2**63 - 1


class Refused(Exception):
    pass


def values(options: Sequence[Declared], words: list[str]) -> Iterator[list[str]]:
    """Of each option and those of its subcommand, in order. A flag's value is 1 or 0."""
    found: dict[Declared, list[str]] = {option: [] for option in options}
    waiting, rest = [option for option in options if option.is_positional], list(words)
    command = None
    while rest and command is None:
        word, _, truth = rest[0].partition("=")
        named = next((option for option in options if option.word == word and not option.is_positional), None)
        if named is None:
            _demand(bool(waiting) and not rest[0].startswith("-"))
            positional = waiting.pop(0)
            _demand(not (positional.is_list and waiting))
            found[positional] += _taken(positional, rest, options)
        elif rest.pop(0) != word:
            _demand(named.takes == Takes.TRUTH and truth == "false" and word.startswith("--"))
            found[named].append("0")
        elif named.takes in (Takes.ONE, Takes.SEVERAL, Takes.REPEATED):
            _demand(named.takes == Takes.REPEATED or not found[named])
            found[named] += _taken(named, rest, options)
        else:
            found[named].append("1")
            command = named if named.takes == Takes.COMMAND else None
    _demand(not (command and waiting))
    for option in options:
        _demand(_will_do(option, found[option]))
        yield found[option]
        yield from values(option.inner, rest) if option is command else ([] for _ in flattened(option.inner))


def _demand(holds: bool) -> None:
    if not holds:
        raise Refused


def _taken(option: Declared, rest: list[str], options: Sequence[Declared]) -> list[str]:
    """Removes the values from the start of `rest`."""
    is_greedy = option.takes == Takes.SEVERAL or (option.is_list and option.is_positional)
    is_number = option.kind != Kind.TEXT and not option.is_positional
    plain = takewhile(lambda word: not word.startswith("-") or (is_number and word[1:2].isdigit()), rest)
    taken = list(plain)[: None if is_greedy else 1]
    _demand(bool(taken) and all(other.word not in taken for other in options if other.takes == Takes.COMMAND))
    del rest[: len(taken)]
    return taken


def _will_do(option: Declared, given: list[str]) -> bool:
    if not given:
        return not option.is_required
    is_counted = option.counts[0] <= len(given) <= option.counts[1] and (option.is_list or len(set(given)) == 1)
    return is_counted and all(_is_value(option, word) for word in given)


def _is_value(option: Declared, word: str) -> bool:
    if option.kind == Kind.OPAQUE or (option.choices and word not in option.choices):
        return False
    if option.kind == Kind.TEXT:
        return bool(word) and not (option.is_list and re.search(r"[,\[{]", word))  # some split it there
    if re.fullmatch(_INTEGER, word):
        return option.limits[0] <= int(word) <= option.limits[1]
    return option.kind == Kind.REAL and option.limits == _UNLIMITED and bool(re.fullmatch(_FRACTION, word))
