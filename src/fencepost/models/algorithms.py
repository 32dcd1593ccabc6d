"""Algorithms on whole arrays. Those that reorder keep only the range of the elements."""

from __future__ import annotations

import re

from fencepost.models.machine import Call, Machine, Model, Value, family, model

_NUMBER = r"(?:(?:un)?signed )?(char|short|int|long|long long|float|double)"
_INTEGERS = {"char": 1, "short": 2, "int": 4, "long": 8, "long long": 8}
_ITERATOR = re.compile(rf"<(?:__gnu_cxx::__normal_iterator<)?{_NUMBER}\*")
_PLAIN_ORDER = re.compile(r", std::(less|greater)<[^<>]*> ?>\(")


def _arity(title: str) -> int:
    """An empty comparison object is a parameter in the source, though not in the IR."""
    while (shorter := re.sub(r"<[^<>]*>|\{[^{}]*}|\([^()]*\)(?!$)", "", title)) != title:
        title = shorter
    return title.count(",") + 1


def _reorder(machine: Machine, call: Call, ordered_by_user: bool) -> None:
    if ordered_by_user or not (found := _ITERATOR.match(call.title, call.title.index("<"))):
        machine.unsupported("sorting or shuffling is followed only for arrays of numbers, in their natural order")
        machine.clobber(call.args)
    else:
        first, last = call.args[0], call.args[2 if "nth_element" in call.title or "partial" in call.title else 1]
        machine.reorder(first, machine.extent(first) - machine.extent(last), _INTEGERS.get(found[1], 0))


@family(r"_ZSt(4sort|11stable_sort|11nth_element|12partial_sort)I")
def _sort(machine: Machine, call: Call) -> None:
    parameters = call.title[: call.title.index("(") + 1]
    iterators = 3 if "nth_element" in parameters or "partial" in parameters else 2
    _reorder(machine, call, _arity(call.title) > iterators and not _PLAIN_ORDER.search(parameters))


family(r"_ZSt(7shuffle|14random_shuffle)I")(lambda machine, call: _reorder(machine, call, False))


_SIZES = {"c": 1, "a": 1, "h": 1, "b": 1, "s": 2, "t": 2, "i": 4, "j": 4, "f": 4, **dict.fromkeys("lmxyd", 8)}


def _zeroes(size: int) -> Model:
    def zero(machine: Machine, call: Call) -> Value:
        length = machine.size(call.args[1]) * size
        machine.fill(call.args[0], machine.integer(0), length)
        return machine.moved(call.args[0], length)

    return zero


# How a vector makes its numbers zero. The library's loop would cost a replay one round for each.
for _letter, _size in _SIZES.items():
    model(f"_ZSt25__uninitialized_default_nIP{_letter}mET_S1_T0_")(_zeroes(_size))
