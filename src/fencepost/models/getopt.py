"""getopt and its long forms. On a command line that is not known, any option may come next."""

from __future__ import annotations

import re

from fencepost.ir.labels import MOST_ARGUMENTS
from fencepost.ir.nodes import I32, PTR
from fencepost.models.machine import Call, Machine, Option, Value, model
from fencepost.models.strings import null

_ENTRY_BYTES = 32  # of struct option: name, has_arg, flag, val


@model("getopt __posix_getopt getopt_long getopt_long_only")
def _getopt(machine: Machine, call: Call) -> Value | int | None:
    argc, argv, letters, *long = call.args
    index, count = machine.variable("optind"), machine.known(argc)
    at = machine.known(machine.load(index, I32))
    is_known = at is not None and count is not None and count <= MOST_ARGUMENTS
    rest = _arguments(machine, argv, max(at or 0, 1), count or 0) if is_known else None
    dashes = b"-" if call.title.endswith("only") else b"--"
    if rest is not None and not any(word is None or word.startswith(dashes) for word in map(machine.text, rest)):
        long = []  # the table is read only for a long option
    if (options := _options(machine, letters, long[0] if long else None)) is None:
        machine.unsupported("getopt is followed only with fixed options that set no flag variable")
        return None
    machine.assume("options come before the other arguments, so getopt leaves `argv` in its order")
    if long and machine.known(long[1]) != 0:
        machine.fill(long[1], None, 4)
    if at is not None and rest is not None and (found := _next(machine, options, rest, max(at, 1))):
        code, argument, after = found
    else:
        after = machine.guess(1, machine.size(argc, 32, signed=True))
        code, argument = machine.outside.option(options, after)
    machine.store(index, I32, machine.integer(after))
    machine.store(machine.variable("optarg"), PTR, argument)
    machine.fill(machine.variable("optopt"), None, 4)
    return code


def _options(machine: Machine, letters: Value, table: Value | None) -> list[Option] | None:
    if (text := machine.text(letters)) is None or text.startswith(b"-"):
        return None
    options = [Option(b"-" + letter, letter[0], len(colons)) for letter, colons in re.findall(rb"([^:+])(:*)", text)]
    while table is not None and machine.known(name := machine.load(table, PTR)) != 0:
        takes, flag, code = (
            machine.known(machine.load(machine.moved(table, at), type_))
            for at, type_ in ((8, I32), (16, PTR), (24, I32))
        )
        if (word := machine.text(name)) is None or takes is None or flag != 0 or code is None:
            return None
        options.append(Option(b"--" + word, code, takes))
        table = machine.moved(table, _ENTRY_BYTES)
    return options


def _arguments(machine: Machine, argv: Value, first: int, count: int) -> list[Value]:
    return [machine.load(machine.moved(argv, 8 * n), PTR) for n in range(first, count)]


def _next(machine: Machine, options: list[Option], rest: list[Value], at: int) -> tuple[int, Value, int] | None:
    """The code, its argument and the next index, where the words are known and plainly spelt."""
    words = [machine.text(pointer) for pointer in rest]
    if all(word is not None and not word.startswith(b"-") for word in words):
        return -1, null(machine), at
    for word, code, takes in options:
        if word == words[0] and takes != 1:
            return code, null(machine), at + 1
        if word == words[0] and len(rest) > 1:
            return code, rest[1], at + 2
        if takes and word.startswith(b"--") and (words[0] or b"").startswith(word + b"="):
            return code, machine.moved(rest[0], len(word) + 1), at + 1
    return None
