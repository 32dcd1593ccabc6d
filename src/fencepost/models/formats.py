"""The printf and scanf families."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from fencepost.ir.nodes import I32, PTR, Space, int_type
from fencepost.models.files import FAILED_READ
from fencepost.models.machine import Call, Machine, Number, Value, model
from fencepost.models.strings import leading_integer, length_of

_PRINTED = re.compile(rb"%([-+ #0']*)(\*|\d*)(?:\.(\*|\d*))?([hlLqzjt]*)([a-zA-Z%])|([^%]+)")
_ENDS_IN_PLACE = re.compile(rb"(?s)(.*(?<!%)%l*[dugfes])?\s*%n")  # which is reached if all fields are read
_SCANNED = re.compile(rb"%(\*?)(\d*)([hlLqzjt]*)(\[\^?.[^]]*]|[a-zA-Z%])")
_NUMBERED = re.compile(rb"(?<!%)%\d+\$")
LENGTH_BITS = {b"": 32, b"h": 16, b"hh": 8}
_VARIABLE_FORMAT = "a format that is not a constant is not followed"
LONGEST_WORD = 1 << 20


@model("puts fputs")
def _puts(machine: Machine, call: Call) -> None:
    machine.inspect_text(call.args[0])


@model("printf fprintf")
def _printf(machine: Machine, call: Call) -> None:
    form, *values = call.args[call.title == "fprintf" :]
    rest = iter(values)
    machine.inspect_text(form)
    for _, width, precision, _, letter, _ in _fields(machine, machine.text(form) or b""):
        taken = [next(rest, None) for wanted in (width == b"*", precision == b"*", letter not in b"%") if wanted]
        if not taken or any(value is None for value in taken):
            continue
        if letter == b"s" and precision == b"*":
            machine.strings.measure(taken[-1], _precision(machine, taken[-2]))
        elif letter == b"s" and precision != b"0":
            machine.inspect_text(taken[-1])
        elif letter == b"n":
            machine.fill(taken[-1], None, 4)


def _fields(machine: Machine, form: bytes) -> list[tuple[bytes, ...]]:
    if _NUMBERED.search(form):
        machine.unsupported("a format that numbers its values is not followed")
    return _PRINTED.findall(form)


def _precision(machine: Machine, value: Value) -> Number:
    """A negative one counts as none."""
    number = machine.size(value, 32, signed=True)
    return number + machine.positive(-number) * (1 << 32)


@model("vprintf")
def _device_printf(machine: Machine, call: Call) -> None:
    """A kernel's `printf`, whose values the compiler has laid out as the members of a struct."""
    at = 0
    for _, width, precision, size, letter, _ in _PRINTED.findall(machine.text(call.args[0]) or b""):
        if machine.on_device and letter not in b"%":
            at += 4 * [width, precision].count(b"*")
            length = 4 if letter in b"diuxXoc" and size in LENGTH_BITS else 8
            at += -at % length + length
            if (
                letter == b"s"
                and not precision
                and at <= (machine.known(machine.integer(machine.extent(call.args[1]))) or 0)
            ):
                machine.inspect_text(machine.load(machine.moved(call.args[1], at - 8), PTR))


def digits(machine: Machine, form: bytes, value: Value, bits: int, signed: bool) -> bytes | Number:
    """The text if the number is known, else its length."""
    lo, hi = machine.bounds(value, int_type(bits), signed) or (0, 1)
    if lo == hi:
        return form % lo
    return machine.guess(len(form % min(max(0, lo), hi)), max(len(form % lo), len(form % hi)))


def _field(machine: Machine, spec: tuple[bytes, ...], value: Value) -> bytes | Number:
    flags, width, precision, size, letter = spec
    form = b"%" + flags.replace(b"'", b"") + width + b"." * bool(precision) + precision
    if letter in b"diuxXo":
        return digits(machine, form + letter, value, LENGTH_BITS.get(size, 64), letter in b"di")
    if letter == b"s":
        if (text := machine.text(value)) is not None:
            return (form + letter) % text
        length = length_of(machine, value, int(precision) if precision else None)
        return length + int(width or 0) - machine.smaller(length, int(width or 0))
    if letter == b"c":
        return max(int(width or 0), 1) if (code := machine.known(value)) is None else (form + letter) % (code & 0xFF)
    if letter in b"fFeEgG" and (real := machine.real(value)) is not None:
        return (form + letter) % real
    longest = 18 + int(precision or 6)
    if letter in b"fF":
        # Not from the format itself, in which an empty precision may mean 0 or 6. `-nan` has 4 letters.
        largest = min(machine.magnitude(value), sys.float_info.max)
        longest = max(len(b"-%.0f." % largest) + int(precision or 6), 4)
    return machine.guess(1, max(longest, int(width or 0)))


def _pieces(machine: Machine, form: bytes, values: list[Value]) -> Iterator[bytes | Number]:
    rest = iter(values)
    for *spec, plain in _fields(machine, form):
        for at in (1, 2):  # the width and the precision
            given = next(rest, None) if spec[at] == b"*" else None
            lo, hi = (given is not None and machine.bounds(given, I32, True)) or (0, 1)
            if 0 <= lo == hi <= LONGEST_WORD:
                spec[at] = b"%d" % lo
        if plain or spec[-1] == b"%":
            yield plain or b"%"
        elif b"*" in spec or spec[-1] == b"n" or (value := next(rest, None)) is None:
            machine.unsupported("a format with a `*` that varies, `%n` or too few values is not followed")
        else:
            yield _field(machine, tuple(spec), value)


@model("vsnprintf")
def _vsnprintf(machine: Machine, call: Call) -> Value | None:
    machine.assume("the values in a va_list suit their format")
    if machine.known(call.args[1]) != 0:
        machine.outside.line(call.args[0], machine.size(call.args[1]) - 1, foreign=False)
    return machine.outside.outcome(None, 0, LONGEST_WORD)


@model("sprintf snprintf")
def _sprintf(machine: Machine, call: Call) -> Value | None:
    limited = call.title == "snprintf"
    to, form, values = call.args[0], machine.text(call.args[1 + limited]), call.args[2 + limited :]
    if form is None:
        machine.unsupported(_VARIABLE_FORMAT)
        machine.clobber([to], by_system=True)
        return None
    length, text = _printed(machine, form, values)
    written = length
    if limited:
        if machine.known(call.args[1]) == 0:
            return machine.integer(length)
        written = machine.smaller(length, machine.size(call.args[1]) - 1)
    machine.strings.put(to, written, text)
    return machine.integer(length)


@model("asprintf")
def _asprintf(machine: Machine, call: Call) -> Value | None:
    if (form := machine.text(call.args[1])) is None:
        machine.unsupported(_VARIABLE_FORMAT)
        machine.clobber(call.args[:1], by_system=True)
        return None
    length, text = _printed(machine, form, call.args[2:])
    machine.store(call.args[0], PTR, block := machine.allocate(Space.HEAP, length + 1, 16))
    machine.strings.put(block, length, text)
    return machine.integer(length)


def _printed(machine: Machine, form: bytes, values: list[Value]) -> tuple[Number, bytes | None]:
    """The length, and the text if it is known."""
    pieces = list(_pieces(machine, form, values))
    text = b"".join(pieces) if all(isinstance(piece, bytes) for piece in pieces) else None
    return sum(len(piece) if isinstance(piece, bytes) else piece for piece in pieces), text


@model("scanf fscanf sscanf __isoc99_scanf __isoc99_fscanf __isoc99_sscanf __isoc23_scanf __isoc23_fscanf")
@model("__isoc23_sscanf")
def _scanf(machine: Machine, call: Call) -> Value | int | None:
    name = call.title.rpartition("_")[2]
    spelling, *places = call.args[name != "scanf" :]
    form = machine.text(spelling)
    fields = [field[1:] for field in _SCANNED.findall(form or b"") if not field[0] and field[3] != b"%"]
    if form is None or len(fields) > len(places):
        machine.unsupported("a format that is not a constant, or has too few places, is not followed")
        machine.clobber(places, by_system=True)
        return None
    source = call.args[0] if name == "sscanf" else None
    available = LONGEST_WORD if source is None else machine.strings.measure(source)
    text = None if source is None else machine.text(source)
    if text is not None and re.fullmatch(rb"%[hlzj]*[du]", form) and (found := leading_integer(text, 10)):
        if found[1]:
            machine.store(places[0], int_type(LENGTH_BITS.get(fields[0][1], 64)), machine.integer(found[0]))
        return int(found[1] > 0)
    if (
        text is not None
        and re.fullmatch(rb"(\s*%[lzj]*[dufg])+\s*", form)
        and re.fullmatch(rb"(\s*\d{1,10}\b)*\s*", text)
    ):
        return _scan_numbers(machine, fields, places, list(map(int, text.split())))
    machine.assume(FAILED_READ)
    for part, ((width, size, letter), to) in enumerate(zip(fields, places, strict=False)):
        if letter in b"diuxXo":
            type_, signed = int_type(LENGTH_BITS.get(size, 64)), letter in b"di"
            # Only a format of one number makes the whole of an argument that number.
            part += len(fields) > 1 or not form.startswith(b"%")
            if source is None:
                store_number(machine, to, type_.bits, machine.outside.number(to, type_, signed, part))
            else:
                base = {b"i": 0, b"o": 8, b"x": 16}.get(letter.lower(), 10)
                store_number(machine, to, type_.bits, machine.outside.spells(source, type_, signed, to, part, base))
        elif letter[:1] in b"s[":
            most = machine.outside.longest(source) if available is None else available
            machine.outside.line(to, machine.smaller(most, int(width)) if width else most, is_word=True)
        elif letter != b"n":
            machine.fill(to, None, int(width or 1) if letter == b"c" else {b"": 4, b"L": 10}.get(size, 8))
    count = sum(letter != b"n" for _, _, letter in fields)
    result = None if text is not None else machine.outside.outcome(count, -1, count)
    for (_, size, letter), to in zip(fields, places, strict=False):
        if letter == b"n" and text is None and source is not None and available is not None:
            # It is left as it was if the scan ends before it.
            missing = count - machine.size(result, 32, signed=True) if _ENDS_IN_PLACE.fullmatch(form) else 1
            type_, place = int_type(LENGTH_BITS.get(size, 64)), machine.integer(machine.guess(0, available))
            machine.store(to, type_, machine.maybe(machine.load(to, type_), place, missing))
        elif letter == b"n":
            store_number(machine, to, LENGTH_BITS.get(size, 64), None)
    return result


def _scan_numbers(machine: Machine, fields: list[tuple[bytes, ...]], places: list[Value], numbers: list[int]) -> int:
    for (_, size, letter), to, number in zip(fields, places, numbers, strict=False):
        bits = LENGTH_BITS.get(size, 64)
        store_number(machine, to, bits, machine.integer(number) if letter in b"du" and number < 2**31 else None)
    return min(len(fields), len(numbers)) or -1


def store_number(machine: Machine, to: Value, bits: int, number: Value | None) -> None:
    if number is None:
        machine.fill(to, None, bits // 8)
    else:
        machine.store(to, int_type(bits), number)
