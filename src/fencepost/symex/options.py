"""The inputs that stand for the options which a program has declared to a parsing library.

Each may be given or not, whatever `argc` is and whatever the others are, which errs toward more command lines.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from fencepost.ir.labels import word_label
from fencepost.ir.nodes import Space
from fencepost.ir.options import Declared, Kind, label_of
from fencepost.symex.command import Slot
from fencepost.symex.run import Run
from fencepost.symex.state import Contents, Text
from fencepost.symex.strings import LONGEST_ARGUMENT, SymbolicStrings
from fencepost.symex.values import FROM_OUTSIDE, Int, Object, Value, pointer
from fencepost.terms import ONE, ZERO, Poly, any_of, const, eq, ge, ite, variable

_BEYOND_INPUTS = re.compile(rb"-\d|\d{10}")  # a number that is read from an argument is none of these


def parse(strings: SymbolicStrings, options: Sequence[Declared], is_own: bool) -> list[tuple[Poly, Value]]:
    """How often each is given, and its text. Only those of `main`'s own command line have names."""
    return list(_given(strings, options, "" if is_own else None, ONE))


def _given(
    strings: SymbolicStrings, options: Sequence[Declared], commands: str | None, is_active: Poly
) -> Iterator[tuple[Poly, Value]]:
    run, state = strings.run, strings.state
    for option in options:
        name = None if commands is None else label_of(option, commands)
        if name and name not in run.command.slots:
            run.command.slots[name] = _slot(run, name, option, commands or "")
        slot = run.command.slots[name] if name and run.command.slots[name].option == option else None
        given = slot.given if slot else variable("whether an option is given", 0, 1)
        count = slot.uses if slot else variable("how often an option is given", *option.counts)
        state.assume(ge(is_active, given))
        if option.is_required:
            state.assume(ge(given, is_active))
        if slot and name and option.choices and not option.is_list:
            _restrict(strings, name, slot)
        text = _text(run, name, slot.length) if slot and name and not option.is_list else strings.some()
        yield count if state.context.truth(ge(given, 1)) else ite(ge(given, 1), count, ZERO), text
        yield from _given(strings, option.inner, f"{commands}{option.word} " if slot else None, given)


def _slot(run: Run, name: str, option: Declared, commands: str) -> Slot:
    given, count = run.input(f"given({name})", 0, 1, True), run.input(f"count({name})", *option.counts, True)
    length = run.lengths[name] = variable(f"strlen({name})", 0, LONGEST_ARGUMENT, "input", after=0)
    limits = option.limits if option.kind == Kind.INTEGER else (-(2**31), 2**31 - 1)
    number = run.unread[name] = variable(name, *_usual(run, *limits), "input", after=0)
    run.incidental |= {name, f"strlen({name})"}
    return Slot(option, commands, given, count, length, number)


def _usual(run: Run, lo: int, hi: int) -> tuple[int, int]:
    return lo if run.options.allow_negative or hi < 0 else max(lo, 0), max(lo, hi)


def _restrict(strings: SymbolicStrings, name: str, slot: Slot) -> None:
    run, choices = strings.run, slot.option.choices
    if slot.option.kind == Kind.TEXT:
        chosen = [ge(run.input(word_label(name, os.fsencode(word)), 0, 1, True), 1) for word in choices]
        chosen = [is_word & eq(slot.length, len(os.fsencode(w))) for is_word, w in zip(chosen, choices, strict=True)]
    elif slot.option.kind == Kind.INTEGER and all(word.isdigit() for word in choices):
        chosen = [eq(slot.number, int(word)) for word in choices]
    else:
        return
    strings.state.assume(any_of(chosen) | eq(slot.given))


def _text(run: Run, name: str, length: Poly) -> Value:
    if (key := f"{name} of {length}") not in run.statics:
        obj = run.statics[key] = Object(name, Space.STATIC, length + 1, 1, ("argument", -1), 0)
        run.initial[obj] = Contents({}, text=Text(length, ZERO, name))
    return pointer(run.statics[key])


def number(strings: SymbolicStrings, text: Value, lo: int, hi: int) -> Value:
    run, name = strings.run, strings.origin(text)
    if name not in run.command.slots:
        limits = _usual(run, lo, hi) if run.command.slots else (lo, max(lo, hi))
        return Int(variable(FROM_OUTSIDE, *limits, "data"), (), limits[0] < 0)
    run.inputs[name] = run.command.slots[name].number
    return Int(run.inputs[name])


def defaulted(strings: SymbolicStrings, text: Value, default: bytes) -> Value | None:
    """One string for the option's text or its default. A choice of two would no longer be told from other strings."""
    run, name = strings.run, strings.origin(text)
    if name not in run.command.slots or _BEYOND_INPUTS.search(default):
        return None
    if run.command.defaults.setdefault(name, default) != default:
        return None
    slot = run.command.slots[name]
    return _text(run, name, ite(ge(slot.given, 1), slot.length, const(len(default))))
