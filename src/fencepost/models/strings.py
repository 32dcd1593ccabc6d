"""C strings. Where all bytes are known the result is exact; elsewhere it may be anything that fits."""

from __future__ import annotations

import re
from collections.abc import Callable

from fencepost.ir.nodes import I32, PTR, Space
from fencepost.models.machine import Call, Machine, Number, Value, model

_INTEGER = re.compile(rb"\s*([-+]?(?:0[xX](?=[0-9a-fA-F]))?)([0-9a-zA-Z]*)")


def length_of(machine: Machine, text: Value, most: Number | None = None) -> Number:
    if (length := machine.strings.measure(text, most)) is None:
        machine.unsupported("the length of a string is not known")
    return length


def null(machine: Machine) -> Value:
    return machine.field(machine.integer(0), 8, 0, PTR)


@model("strlen")
def _strlen(machine: Machine, call: Call) -> Value | None:
    length = machine.strings.measure(call.args[0])
    return None if length is None else machine.integer(length)


@model("strnlen")
def _strnlen(machine: Machine, call: Call) -> Value:
    return machine.integer(length_of(machine, call.args[0], machine.size(call.args[1])))


@model("strcpy stpcpy strcat strncat")
def _copy(machine: Machine, call: Call) -> Value:
    to, source, *limit = call.args
    length = length_of(machine, source, *map(machine.size, limit))
    end = machine.moved(to, length_of(machine, to)) if "cat" in call.title else to
    machine.strings.put(end, length, source, not limit)
    return machine.moved(to, length) if call.title == "stpcpy" else to


@model("strncpy")
def _strncpy(machine: Machine, call: Call) -> Value:
    to, source, room = call.args[0], call.args[1], machine.size(call.args[2])
    length = length_of(machine, source, room)
    machine.fill(to, machine.integer(0), room)
    machine.copy(to, source, length, (None, None))
    return to


@model("strdup strndup")
def _strdup(machine: Machine, call: Call) -> Value:
    source, *limit = call.args
    length = length_of(machine, source, *map(machine.size, limit))
    block = machine.allocate(Space.HEAP, length + 1, 16)
    machine.strings.put(block, length, source, not limit)
    return block


def order(machine: Machine, a: bytes, b: bytes) -> Value | int:
    return 0 if a == b else machine.strings.signed(1 if a > b else -1)


def compared(machine: Machine, first: Value, second: Value) -> Value | int | None:
    return _order_of(machine, (first, second), machine.text(first), machine.text(second), machine.strings.equal)


def _order_of(
    machine: Machine,
    places: tuple[Value, Value],
    a: bytes | None,
    b: bytes | None,
    against: Callable[[Value, bytes], Value | None],
) -> Value | int | None:
    """`a` and `b` are the bytes at the places, where known. `against` compares unknown ones with a word."""
    if a is not None and b is not None:
        return order(machine, a, b)
    if a and (reverse := against(places[1], a)) is not None:
        return machine.integer(-machine.size(reverse, 32, True))
    return against(places[0], b) if b else None


@model("strcmp strcoll strncmp strcasecmp strncasecmp")
def _compare(machine: Machine, call: Call) -> Value | int | None:
    first, second, *limit = call.args
    a, b = machine.text(first), machine.text(second)
    count = machine.known(limit[0]) if limit else None
    most = machine.size(limit[0]) if limit else None
    lengths = [
        machine.strings.measure(text, most if most is None or other is None else machine.smaller(most, len(other) + 1))
        for text, other in ((first, b), (second, a))
    ]
    if call.title == "strcmp":
        return compared(machine, first, second)
    if (a is None) != (b is None):
        own, known = lengths if a is None else lengths[::-1]
        lacking = 0 if own is None or known is None else known - own
        return machine.strings.resembles(first if b else second, a or b or b"", lacking)
    if a is None or b is None or (limit and count is None):
        return None
    return order(machine, *((text.lower() if "case" in call.title else text)[:count] for text in (a, b)))


def ordered(machine: Machine, first: Value, second: Value, lengths: tuple[Number, Number]) -> Value | int | None:
    """The order of two runs of bytes, which have been checked. If their lengths differ, it may be anything."""
    if all(machine.known(machine.integer(length)) == 0 for length in lengths):
        return 0
    a, b = machine.strings.prefix(first, lengths[0]), machine.strings.prefix(second, lengths[1])
    return _order_of(machine, (first, second), a, b, machine.strings.begins)


@model("memcmp bcmp")
def _memcmp(machine: Machine, call: Call) -> Value | int | None:
    first, second, length = *call.args[:2], machine.size(call.args[2])
    machine.inspect(first, length)
    machine.inspect(second, length)
    return ordered(machine, first, second, (length, length))


def _span(text: bytes, letters: bytes, inside: bool) -> int:
    return next((at for at, letter in enumerate(text) if (letter in letters) != inside), len(text))


_SEARCHES: dict[str, Callable[[bytes, bytes], int]] = {
    "strchr": lambda text, wanted: (text + b"\0").find(wanted),
    "strrchr": lambda text, wanted: (text + b"\0").rfind(wanted),
    "strstr": bytes.find,
    "strpbrk": lambda text, letters: at if (at := _span(text, letters, False)) < len(text) else -1,
}


@model(" ".join(_SEARCHES))
def _search(machine: Machine, call: Call) -> Value | None:
    start, sought = call.args
    length, text = machine.strings.measure(start), machine.text(start)
    if "chr" in call.title:
        wanted = None if (letter := machine.known(sought)) is None else bytes([letter & 0xFF])
    else:
        wanted = machine.text(sought)
        machine.strings.measure(sought)
    if text is not None and wanted is not None:
        at = _SEARCHES[call.title](text, wanted)
        return machine.moved(start, at) if at >= 0 else null(machine)
    if length is None:
        return None
    least = len((wanted or b"").strip(b"\0")[: None if call.title == "strstr" else 1])
    last = (length - least) * machine.positive(length - least)
    return machine.maybe(
        machine.moved(start, machine.guess(0, last)), null(machine), machine.positive(length - least + 1)
    )


@model("strspn strcspn")
def _prefix(machine: Machine, call: Call) -> Value | int | None:
    length, _ = map(machine.strings.measure, call.args)
    text, letters = map(machine.text, call.args)
    if text is not None and letters is not None:
        return _span(text, letters, call.title == "strspn")
    return None if length is None else machine.integer(machine.guess(0, length))


@model("getenv secure_getenv")
def _getenv(machine: Machine, call: Call) -> Value:
    is_changed = machine.known(machine.load(machine.variable("__fp_environment_changed"), I32)) != 0
    return machine.outside.environment(None if is_changed else machine.text(call.args[0]))


@model("setenv unsetenv putenv clearenv")
def _setenv(machine: Machine, call: Call) -> None:
    machine.store(machine.variable("__fp_environment_changed"), I32, machine.integer(1))


@model("strerror ctime asctime")
def _message(machine: Machine, call: Call) -> Value:
    return machine.strings.some()


def leading_integer(text: bytes, base: int | None) -> tuple[int, int] | None:
    """The number at the start of the text, and the bytes that it takes."""
    found = _INTEGER.match(text)
    assert found
    prefix, digits = found[1].lower(), found[2]
    if base not in (0, 8, 10, 16) or (b"x" in prefix and base not in (0, 16)):
        return None
    base = base or (16 if b"x" in prefix else 8 if digits.startswith(b"0") else 10)
    digits = digits[: _span(digits.lower(), b"0123456789abcdef"[:base], True)]
    return (int(prefix + digits, base), found.start(2) + len(digits)) if digits else (0, 0)


def parsed(machine: Machine, call: Call, start: Value, base: int | None) -> tuple[Value | int | None, int | None]:
    machine.strings.measure(start)
    text, bits = machine.text(start), call.returns.bits
    if call.returns.kind != "int":
        return machine.outside.real(start, text, bits), None
    signed, half = "stou" not in call.title.replace("strtou", "stou"), 2 ** (bits - 1)
    if text is not None and (found := leading_integer(text, base)):
        machine.outside.note_parsed(found[0])
        fits = -half < found[0] < (half if signed else 2 * half)
        return ((found[0] + half) % (2 * half) - half if fits else None), found[1]
    return machine.outside.spells(start, call.returns, signed, base=base), None


@model("atoi atol atoll atof")
def _parse(machine: Machine, call: Call) -> Value | int | None:
    return parsed(machine, call, call.args[0], 10)[0]


@model("strtol strtoll strtoul strtoull strtod strtof strtold strtoimax strtoumax")
@model("__isoc23_strtol __isoc23_strtoll __isoc23_strtoul __isoc23_strtoull")
def _parse_with_end(machine: Machine, call: Call) -> Value | int | None:
    start, end, *base = call.args
    number, used = parsed(machine, call, start, machine.known(base[0]) if base else None)
    if machine.known(end) != 0:
        length = machine.strings.measure(start)
        if used is None and (text := machine.text(start)) is not None and re.fullmatch(rb"[0-9]+(\.[0-9]*)?", text):
            used = len(text)
        if length is None:
            machine.fill(end, None, 8)
        else:
            machine.store(end, PTR, machine.moved(start, machine.guess(0, length) if used is None else used))
    return number


_MURMUR, _WORD = 0xC6A4A7935BD1E995, (1 << 64) - 1


@model("_ZSt11_Hash_bytesPKvmm")
def _hash(machine: Machine, call: Call) -> Value | None:
    """libstdc++'s MurmurHash64A, of a known string. Other bytes may have any hash."""
    machine.inspect(call.args[0], length := machine.size(call.args[1]))
    count, seed = machine.known(machine.integer(length)), machine.known(call.args[2])
    text = machine.text(call.args[0])
    if text is None or count is None or seed is None or count > len(text):
        return None
    state = (seed ^ count * _MURMUR) & _WORD
    for at in range(0, count, 8):
        word = int.from_bytes(text[at : min(at + 8, count)], "little")
        word = _mixed(word) * _MURMUR & _WORD if at + 8 <= count else word
        state = (state ^ word) * _MURMUR & _WORD
    return machine.integer((_mixed(state ^ state >> 47) ^ 1 << 63) - (1 << 63))  # with its top bit as the sign


def _mixed(word: int) -> int:
    word = word * _MURMUR & _WORD
    return word ^ word >> 47
