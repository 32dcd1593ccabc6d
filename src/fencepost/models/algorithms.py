"""Algorithms on whole arrays. Those that reorder keep only the range of the elements."""

from __future__ import annotations

import re

from fencepost.ir import titles
from fencepost.models.machine import UNCHANGED, Call, Machine, Model, Number, Order, Value, family, model

SORT = re.compile(r"_ZSt(4sort|11stable_sort|11nth_element|12partial_sort)I")
SHUFFLE = re.compile(r"_ZSt(7shuffle|14random_shuffle)I")
_PLAIN_ORDERS = ("std::less", "std::greater")


def iterators(title: str) -> int:
    """How many a sort takes."""
    return 3 if titles.parse(title).function.name in ("nth_element", "partial_sort") else 2


def element_of(title: str) -> str:
    """The type that the first parameter leads to, if that is a pointer or a vector's iterator."""
    return next(map(titles.pointee, titles.parse(title).params), None) or ""


def is_run_as_written(name: str, title: str) -> bool:
    """A sort by a function, or a shuffle of structs, has no model: a replay runs it. See `symex/algorithms.py`."""
    if not (SORT.match(name) or SHUFFLE.match(name)) or not (element := element_of(title)):
        return False
    return not (titles.number_size(element) and (SHUFFLE.match(name) or has_plain_order(title)))


def has_plain_order(title: str) -> bool:
    return all(titles.template(order).name in _PLAIN_ORDERS for order in titles.parse(title).params[iterators(title) :])


def reach(machine: Machine, ends: list[Value]) -> Number:
    """The bytes from the first iterator to the last. One between them must lie in the array too."""
    for middle in ends[1:-1]:
        machine.inspect(ends[0], machine.extent(ends[0]) - machine.extent(middle))
    return machine.extent(ends[0]) - machine.extent(ends[-1])


@family(f"{SORT.pattern}|{SHUFFLE.pattern}")
def _reorder(machine: Machine, call: Call) -> None:
    size = titles.number_size(element_of(call.title))
    if size is None:
        machine.unsupported("this form of sorting or shuffling is not followed")
        machine.clobber(call.args)
    else:
        length = reach(machine, call.args[: iterators(call.title)])
        machine.reorder(call.args[0], length, size, _order(call.title))


def _order(title: str) -> Order | None:
    """Of a whole sort of integers, whose result is the same in every library, or one that a shuffle may give."""
    parsed, element = titles.parse(title), element_of(title)
    if parsed.function.name.endswith("shuffle"):
        return UNCHANGED
    if parsed.function.name not in ("sort", "stable_sort") or element in ("float", "double"):
        return None
    orders = [titles.template(order) for order in parsed.params[2:]]
    if any(order.args not in (("void",), (element,)) for order in orders):
        return None
    return Order(not element.startswith(("unsigned", "bool")), any(order.name == "std::greater" for order in orders))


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
family("_ZSt25__uninitialized_default_nIPP")(_zeroes(8))  # or its pointers null
