"""Names for what a program reads from outside. Symbolic execution and replay must agree on them."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping
from pathlib import PurePath
from weakref import WeakKeyDictionary

from fencepost.ir.nodes import Instr, Program
from fencepost.ir.tensors import describes_layout

PIXELS = "each(byte of an image)"
FILLER = "each(number in a file)"  # the value of all that have no name of their own
SEPARATORS = "xX,:/"  # between the numbers of one argument, as in 640x480
MOST_ARGUMENTS = 4096  # of `main`
STANDARD_INPUT = "<stdin>"  # among the names of a witness's files
RANK, RANK_COUNT, MOST_RANKS = "MPI.rank", "MPI.size", 65_536
DEVICE_COUNT, MOST_DEVICES = "CUDA.devices", 64
_NO_SIZES = (RANK, "strlen(", "getenv(", "is_null(", "given(")
_LABELS: WeakKeyDictionary[Program, dict[tuple[tuple[Instr, ...], int], str]] = WeakKeyDictionary()


def label(program: Program, stack: tuple[Instr, ...], part: int, variable: str) -> str:
    """`rows@main.c:12`, and different for each call path and part."""
    known = _LABELS.setdefault(program, {})
    if (stack, part) not in known:
        place = next((i.place for i in reversed(stack) if i.place and i.place.in_user_code), None)
        where = f"@{PurePath(place.file).name}:{place.line}" if place else "@"
        stem = variable if variable.isidentifier() else "number"
        names = (f"{stem}{f'.{n}' * (n > 1)}{where}" for n in range(1, len(known) + 2))
        known[stack, part] = next(name for name in names if name not in known.values())
    return known[stack, part]


def field_label(block: str, at: int, size: int) -> str:
    """`header[8:12]@main.c:12`."""
    stem, _, where = block.partition("@")
    return f"{stem}[{at}:{at + size}]@{where}"


def word_label(argument: str, word: bytes) -> str:
    """The input that is 1 where the argument is this word."""
    return f"{argument}=={word.decode(errors='surrogateescape')}"


def environment_label(name: bytes) -> str:
    """The input that is 1 where the variable is set."""
    return f"getenv({name.decode(errors='surrogateescape')})"


def null_label(pointer: str) -> str:
    """The input that is 1 where the entry is given a null pointer."""
    return f"is_null({pointer})"


def size_label(container: str) -> str:
    return f"{container}.size()"


def is_size(name: str) -> bool:
    """Whether the input's being 0 can excuse an empty grid."""
    return "==" not in name and not describes_layout(name) and not name.startswith(_NO_SIZES)


def spelled_numbers(inputs: Mapping[str, int | float]) -> dict[str, int]:
    """The values of options, which a witness gives as words: `512`, or `-width=512`."""
    found = {name: re.search(r"==(?:.*=)?(\d{1,20})$", name) for name, is_chosen in inputs.items() if is_chosen}
    return {name: int(number[1]) for name, number in found.items() if number}


def chosen_word(inputs: Mapping[str, int | float], name: str) -> str | None:
    return next(
        (key.partition("==")[2] for key, value in inputs.items() if value and key.startswith(f"{name}==")), None
    )


def string_in(inputs: Mapping[str, int | float], name: str) -> str:
    """The text of a `std::string` that the entry is given."""
    word = chosen_word(inputs, name)
    return "x" * int(inputs.get(size_label(name), 0)) if word is None else word


def spelled(inputs: Mapping[str, int | float], index: int) -> str:
    """The text of a command-line argument in a witness. A number is padded with spaces to the length that it needs."""
    name = f"argv[{index}]"
    if (word := chosen_word(inputs, name)) is not None:
        return word
    length = int(inputs.get(f"strlen({name})", 1))
    return str(inputs[name]).rjust(length) if name in inputs else "x" * length


def odd_label(name: str) -> str:
    """Of the value at the odd indices of a buffer, if that is not its `each`."""
    return f"odd({name})"


def pattern_in(inputs: Mapping[str, int | float], name: str, size: int) -> bytes:
    """The bytes that repeat throughout a buffer whose `each` is given."""
    return b"".join(element_bytes(inputs[key], size) for key in (f"each({name})", odd_label(name)) if key in inputs)


def element_bytes(each: float, size: int) -> bytes:
    """What each element of a buffer holds, where a witness gives `each(buffer)`."""
    if isinstance(each, float):
        return struct.pack("<f" if size == 4 else "<d", each)
    return (each % (1 << 8 * size)).to_bytes(size, "little")
