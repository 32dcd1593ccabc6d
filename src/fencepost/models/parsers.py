"""What the stand-ins for option parsers stand on. The layout is that of `frontend/include/stand_ins/options.h`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from fencepost.ir.nodes import I64, PTR
from fencepost.ir.options import Declared, Kind, Takes, flattened
from fencepost.models.machine import Call, Machine, Value, model
from fencepost.models.strings import null

_NEXT, _NAMES, _INNER, _CHOICES, _TEXT = range(5)  # pointers
_STYLE, _TAKES, _KIND, _REQUIRED, _LEAST, _MOST, _LO, _HI, _WIDE, _COUNT = range(5, 15)
_DASHED, _BY_LENGTH, _LONG = range(3)  # styles of names: "-n,--size", "n,size" and "size,n"
_LARGEST = 2**63 - 1
_NOT_FIXED = "the options of the command line are not all fixed"


def _field(machine: Machine, node: Value, field: int) -> Value:
    return machine.load(machine.moved(node, 8 * field), PTR if field < _STYLE else I64)


def _fixed(machine: Machine, node: Value, field: int) -> int:
    number = machine.known(_field(machine, node, field))
    return machine.abandon(_NOT_FIXED) if number is None else number


def _listed(machine: Machine, node: Value, field: int) -> Iterator[Value]:
    """The nodes of a list. Each is known to be there, so a list that is not fixed ends at the first doubt."""
    node = _field(machine, node, field)
    while machine.known(node) != 0:
        if machine.known(machine.integer(machine.positive(machine.extent(node)))) != 1:
            machine.abandon(_NOT_FIXED)
        yield node
        node = _field(machine, node, _NEXT)


def _names(machine: Machine, node: Value) -> list[str]:
    if (text := machine.text(_field(machine, node, _NAMES))) is None:
        machine.abandon(_NOT_FIXED)
    return [name.strip() for name in os.fsdecode(text).split(",")]


def _word(names: list[str], style: int) -> str:
    if style == _DASHED:
        plain = [name for name in names if not re.search("[!{]", name)] or names
        return min(plain, key=lambda name: (name.startswith("-"), not name.startswith("--")))
    if style == _LONG:
        return f"--{names[0]}" if names[0] else f"-{names[-1]}"
    return f"--{longest}" if len(longest := max(names, key=len)) > 1 else f"-{longest}"


def _limits(machine: Machine, node: Value) -> tuple[int, int]:
    """Those that the program has computed are widened."""
    lo, hi = (machine.bounds(_field(machine, node, field), I64, True) for field in (_LO, _HI))
    if lo is None or hi is None:
        machine.abandon(_NOT_FIXED)
    return lo[0], 2**64 - 1 if hi[1] == _LARGEST and _fixed(machine, node, _WIDE) else hi[1]


def _declared(machine: Machine, node: Value, nodes: list[Value]) -> Declared:
    nodes.append(node)
    word = _word(_names(machine, node), _fixed(machine, node, _STYLE))
    choices = [machine.text(_field(machine, choice, _NAMES)) for choice in _listed(machine, node, _CHOICES)]
    is_plain = None not in choices and not re.search("[!{]", word)
    return Declared(
        word,
        Takes(_fixed(machine, node, _TAKES)),
        Kind(_fixed(machine, node, _KIND)) if is_plain else Kind.OPAQUE,
        bool(_fixed(machine, node, _REQUIRED)),
        (max(_fixed(machine, node, _LEAST), 1), max(_fixed(machine, node, _MOST), 1)),
        _limits(machine, node),
        tuple(os.fsdecode(choice or b"") for choice in choices) * is_plain,
        tuple(_declared(machine, inner, nodes) for inner in _listed(machine, node, _INNER)),
    )


@model("__fp_parse_options")
def _parse(machine: Machine, call: Call) -> None:
    root, argc, argv = call.args
    nodes: list[Value] = []
    options = [_declared(machine, node, nodes) for node in _listed(machine, root, _INNER)]
    if (given := machine.outside.command(options, argc, argv)) is None:
        machine.stop()
    for node, option, (count, text) in zip(nodes, flattened(options), given, strict=True):
        machine.store(machine.moved(node, 8 * _KIND), I64, machine.integer(int(option.kind)))
        machine.store(machine.moved(node, 8 * _COUNT), I64, machine.integer(count))
        machine.store(machine.moved(node, 8 * _TEXT), PTR, text)


@model("__fp_find_option")
def _find(machine: Machine, call: Call) -> Value:
    if (text := machine.text(call.args[1])) is None:
        machine.abandon("an option is looked up by a name that is not known")
    wanted = os.fsdecode(text)
    nodes = [(node, _names(machine, node)) for node in _listed(machine, call.args[0], _INNER)]
    found = (node for dashes in ("", "-", "--") for node, names in nodes if dashes + wanted in names)
    return next(found, null(machine))


def _value(machine: Machine, call: Call, read: Callable[[Value], Value | None]) -> Value | None:
    """The option's value at an index, or the last argument if it is not given."""
    node, index, otherwise = call.args
    is_given = machine.positive(machine.size(_field(machine, node, _COUNT)))
    if machine.known(machine.integer(is_given)) == 0:
        return otherwise
    text = _field(machine, node, _TEXT)
    is_list = _fixed(machine, node, _TAKES) in (Takes.SEVERAL, Takes.REPEATED)
    value = read(machine.outside.item(text, machine.size(index)) if is_list else text)
    return None if value is None else machine.either(is_given, value, otherwise)


@model("__fp_option_integer")
def _integer(machine: Machine, call: Call) -> Value | None:
    return _value(machine, call, lambda text: machine.outside.option_number(text, *_limits(machine, call.args[0])))


@model("__fp_option_real")
def _real(machine: Machine, call: Call) -> Value | None:
    return _value(machine, call, lambda text: machine.outside.real(text, machine.text(text), 64))


@model("__fp_option_text")
def _text(machine: Machine, call: Call) -> Value | None:
    default = machine.text(call.args[2])
    whole = None if default is None else machine.outside.defaulted(_field(machine, call.args[0], _TEXT), default)
    return _value(machine, call, lambda text: text) if whole is None else whole


model("__fp_keep")(lambda machine, call: machine.strings.snapshot(call.args[0]))
model("__fp_some_text")(lambda machine, call: machine.strings.some())
