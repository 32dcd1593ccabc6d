"""An option, as a program has declared it to a parsing library. `frontend/include/stand_ins/options.h` fills it in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple


class Takes(IntEnum):
    NOTHING = 0
    TRUTH = 1  # `--fast` or `--fast=false`
    ONE = 2
    SEVERAL = 3  # `--size 3 4`
    REPEATED = 4  # `--size 3 --size 4`
    COMMAND = 5  # the options of a subcommand


class Kind(IntEnum):
    TEXT = 0
    INTEGER = 1
    REAL = 2
    OPAQUE = 3  # its text becomes a value in a way that is not followed


class Declared(NamedTuple):
    word: str  # the one spelling that a witness uses; of a positional argument or a subcommand, its name
    takes: Takes
    kind: Kind
    is_required: bool
    counts: tuple[int, int]  # of its values or occurrences, if it is given
    limits: tuple[int, int]  # of a number
    choices: tuple[str, ...]
    inner: tuple[Declared, ...]

    @property
    def is_positional(self) -> bool:
        return self.takes != Takes.COMMAND and not self.word.startswith("-")

    @property
    def is_list(self) -> bool:
        return self.takes in (Takes.SEVERAL, Takes.REPEATED)


def label_of(option: Declared, commands: str) -> str:
    """`argv[run --size]`: the input that is its value. `commands` has the subcommands that lead to it."""
    return f"argv[{commands}{f'<{option.word}>' if option.is_positional else option.word}]"


def is_label(name: str) -> bool:
    """Whether the input is of a declared option, and not of an argument at a fixed place."""
    return "argv[" in name and not name.partition("argv[")[2].partition("]")[0].isdigit()


def flattened(options: Sequence[Declared]) -> Iterator[Declared]:
    for option in options:
        yield option
        yield from flattened(option.inner)
