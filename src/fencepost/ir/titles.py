"""Takes apart the demangled names of the C++ library's templates."""

from __future__ import annotations

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

_NUMBERS = {"bool": 1, "char": 1, "short": 2, "int": 4, "long": 8, "long long": 8, "float": 4, "double": 8}
_ANGLED = re.compile(r"operator(<<=?|>>=?|<=>|[<>]=?|->)(?=\(.*::)")  # around a lambda, where it would upset the count
_VECTOR = re.compile(r"std::vector$|thrust::.*(host_vector|device_vector|vector_base)$")
_SIZING = ("vector", "host_vector", "device_vector", "resize", "reserve", "assign")
STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"


class Template(NamedTuple):
    name: str
    args: tuple[str, ...]


class Title(NamedTuple):
    owner: Template  # the class or the namespace
    function: Template
    params: tuple[str, ...]


class Leaf(NamedTuple):
    """A number or a string in a value."""

    offset: int
    size: int
    type: str


def _before_brackets(text: str) -> tuple[str, tuple[str, ...]]:
    """What precedes the last pair of brackets, and the items in it."""
    depth, cuts = 0, [len(text) - 1]
    for at in range(len(text) - 1, -1, -1):
        depth += (text[at] in ">)}") - (text[at] in "<({")
        if not depth or (depth == 1 and text[at] == ","):
            cuts.append(at)
        if not depth:
            break
    items = (text[start + 1 : end].strip() for end, start in pairwise(cuts))
    return text[: cuts[-1]], tuple(filter(None, items))[::-1]


def template(text: str) -> Template:
    return Template(*_before_brackets(text)) if text.endswith(">") and not text.endswith("->") else Template(text, ())


def parse(title: str) -> Title:
    """The owner's name may start with the function's result type."""
    qualified, params = _before_brackets(_ANGLED.sub("operator", title.removesuffix(" const")))
    path, args = template(qualified)
    owner, _, name = path.rpartition("::")
    return Title(template(owner), Template(name, args), params)


@cache
def takes_count(title: str) -> bool:
    """Whether it is a member of a vector that is first given a number of elements."""
    if "(unsigned long" not in title or not title.endswith(")"):
        return False
    owner, function, params = parse(title)
    return bool(_VECTOR.match(owner.name)) and function.name in _SIZING and params[:1] == ("unsigned long",)


def bare(type_: str) -> str:
    return type_.rstrip("&").removesuffix(" const")


def pointee(iterator: str) -> str | None:
    """Of a pointer, or of a vector's iterator."""
    name, args = template(iterator := bare(iterator))
    pointer = args[0] if name == "__gnu_cxx::__normal_iterator" else iterator
    return bare(pointer[:-1]) if pointer.endswith("*") else None


def number_size(type_: str) -> int | None:
    return _NUMBERS.get(type_.removeprefix("unsigned ").removeprefix("signed "))


def leaves(type_: str) -> list[Leaf] | None:
    """None unless it is a number, a pointer, a string, or a pair or a simple tuple of such."""
    type_ = bare(type_)
    if size := 32 if type_ == STRING else 8 if type_.endswith("*") else number_size(type_):
        return [Leaf(0, size, type_)]
    name, args = template(type_)
    if name == "std::tuple" and len(set(map(number_size, args))) == 1:
        args = args[::-1]  # as libstdc++ lays them out
    elif name != "std::pair":
        return None
    found: list[Leaf] = []
    for part in map(leaves, args):
        if part is None:
            return None
        start = _round_up(size_of(found), _alignment(part))
        found += [leaf._replace(offset=start + leaf.offset) for leaf in part]
    return found[::-1] if name == "std::tuple" else found


def size_of(parts: list[Leaf]) -> int:
    return _round_up(max(leaf.offset + leaf.size for leaf in parts), _alignment(parts)) if parts else 0


def _alignment(parts: list[Leaf]) -> int:
    return min(max(leaf.size for leaf in parts), 8)


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit
