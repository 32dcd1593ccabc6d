"""Hints that tie a run's variables to the options of a command line. A replay checks what comes of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from fencepost.ir.options import Declared
from fencepost.prover import Context
from fencepost.symex.obligations import Stack
from fencepost.symex.values import Object, Value
from fencepost.terms import ZERO, Atom, Cond, Poly, Rewriter, chosen_from, const, variables_in


class Setting(NamedTuple):
    """A variable that a loop over the arguments sets."""

    default: Poly | None
    parser: Stack | None  # the call that reads its number; none for a flag
    words: tuple[bytes, ...]  # that may set it, the likeliest first
    is_verbatim: bool = False  # it holds the number as that was read, or else its default or 0
    is_cursor: bool = False  # every round changes it, as it does the index in argv


class Slot(NamedTuple):
    """The inputs of an option that the program has declared to a library."""

    option: Declared
    commands: str  # the subcommands that lead to it
    given: Poly  # 0 or 1
    uses: Poly  # the others matter only if it is given
    length: Poly
    number: Poly


@dataclass
class CommandHints:
    words: dict[Atom, dict[int, bytes]] = field(default_factory=dict)  # the values of a variable that mean a word
    endings: dict[Atom, tuple[str, bytes]] = field(default_factory=dict)  # 0 if this argument ends in this word
    orders: dict[tuple[str, bytes], Cond] = field(default_factory=dict)  # whether a named string sorts after a word
    option_ends: set[Atom] = field(default_factory=set)  # values of getopt's index
    indices: dict[Poly, Poly] = field(default_factory=dict)  # in argv, of strings by their offsets in the pool
    operands: dict[Atom, Poly] = field(default_factory=dict)  # the same, of numbers that were read from those
    parsers: dict[Atom, Stack] = field(default_factory=dict)  # numbers that were read from a string
    values: dict[Atom, tuple[Atom, Stack]] = field(default_factory=dict)  # by the test for a word before each
    settings: dict[Atom, Setting] = field(default_factory=dict)
    slots: dict[str, Slot] = field(default_factory=dict)  # by the names of their values
    defaults: dict[str, bytes] = field(default_factory=dict)  # the texts of those that are not given
    lines: set[Object] = field(default_factory=set)  # these hold text from files, not from the command line
    answers: dict[object, Value | None] = field(default_factory=dict)  # see queries.py

    def learn(self, symbol: Atom, default: Poly, nexts: list[tuple[Context, Poly]], born: int) -> bool:
        """Whether the loop's variable is one that an option sets."""
        for context, new in nexts if self.words else ():
            if new == symbol.poly or new.split(symbol)[0].value:
                continue
            own = variables_in(new, above=born)
            tests = [v for v in (*variables_in(*context.conds, above=born), *own) if v in self.words]
            others = {test: const(-1 if 1 in self.words[test] else 1) for test in tests}
            outcomes = [
                (word, Rewriter(others | {test: const(value)}).poly(new))
                for test in reversed(tests)
                for value, word in self.words[test].items()
                if context.atom_range(test)[0] <= value <= context.atom_range(test)[1]
            ]
            if outcomes := [(word, p) for word, p in outcomes if p != symbol.poly] or outcomes:
                parser = next((self.parsers[v] for v in own if v in self.parsers), None)
                ends = chosen_from(p for _, p in nexts)
                numbers = {p for p in ends if parser and p.atom is not None and self.parsers.get(p.atom) == parser}
                self.settings[symbol] = Setting(
                    default,
                    parser,
                    tuple(dict.fromkeys(word for word, _ in outcomes)),
                    is_verbatim=default.value is not None and ends <= {symbol.poly, default, ZERO, *numbers},
                    is_cursor=symbol.poly not in ends,
                )
                return True
        return False
