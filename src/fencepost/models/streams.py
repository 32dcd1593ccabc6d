"""C++ streams. A stream holds a table pointer, which the compiler's casts read, and the text that it parses."""

from __future__ import annotations

import re

from fencepost.ir.nodes import I32, I64, PTR, Space, int_type
from fencepost.ir.titles import STRING
from fencepost.models import cxx_string
from fencepost.models.files import FAILED_READ, OPENS
from fencepost.models.formats import LONGEST_WORD, store_number
from fencepost.models.machine import Call, Machine, Value, family
from fencepost.models.strings import leading_integer, null

CHAR = "IcSt11char_traitsIcE"
FILE = rf"_ZNK?St1[34]basic_[io]?fstream{CHAR}E"
TEXT = rf"_ZNK?St7__cxx111[89]basic_[io]?stringstream{CHAR}SaIcEE"
STATE = rf"_ZNK?St(9basic_ios{CHAR}E|8ios_base)"
_TABLE_MIDDLE = 32
AT_END = 2  # std::ios::ate
_SOURCE, _TAKEN = 8, 16  # offsets: null for a file, else the string; and how many items have been taken from it
_COUNTED = 24  # the offset of `gcount`
_FAILED, _WIDTH = 64, 72  # offsets: 1 from `setstate` until `clear`; and the limit on the next word, or 0
_OUTPUT, _REWRITABLE = 16, 96  # offsets in a stringstream: its second base; and 1 while it parses a given text
_TWO_WAYS = 2  # stands there in a file stream that can be both read and written
_FAILURES = 1 | 4  # std::ios::badbit and failbit
_HOW_IT_READS = 2 | 8 | 64 | 4096  # std::ios::dec, hex, oct and skipws
# `>>` into characters. From C++20 it knows the array, and gives its length to a helper.
INTO_ARRAY = f"_ZStrs{CHAR}ERSt13basic_istreamIT_T0_ES6_PS3_$|_ZSt17__istream_extractRSiPcl"
_SIZES = {"bool": 1, "char": 1, "short": 2, "int": 4, "long": 8, "float": 4, "double": 8}


def _parse(machine: Machine, stream: Value, text: Value) -> None:
    machine.store(machine.moved(stream, _SOURCE), PTR, text)
    machine.store(machine.moved(stream, _TAKEN), I32, machine.integer(0))


@family(f"({FILE}|{TEXT})C[12]E")
def _construct(machine: Machine, call: Call) -> None:
    stream, table = call.args[0], machine.moved(machine.variable("__fp_stream_table"), _TABLE_MIDDLE)
    machine.store(stream, PTR, table)
    machine.store(machine.moved(stream, _WIDTH), I64, machine.integer(0))
    _clear(machine, call)
    if "fstream" in call.title:
        machine.assume(OPENS)
        _open(machine, call)
        _parse(machine, stream, null(machine))
        if "basic_fstream" in call.title:
            machine.store(machine.moved(stream, _REWRITABLE), I32, machine.integer(_TWO_WAYS))
    elif re.search(r"\(std::__cxx11::basic_string<", call.title):
        _set_text(machine, call)
    else:
        _lose_text(machine, stream)


def _is_file(machine: Machine, stream: Value) -> bool:
    return machine.known(machine.load(machine.moved(stream, _SOURCE), PTR)) == 0


def _lose_text(machine: Machine, stream: Value) -> None:
    _parse(machine, stream, machine.variable("__fp_stream_table"))
    machine.fill(machine.moved(stream, _TAKEN), None, 4)


def _note_output(machine: Machine, output: Value) -> None:
    """What is written to a stringstream takes the place of the text that it was given. Output uses up a width."""
    is_placed = machine.lies_in(output, (Space.STACK, Space.HEAP, Space.STATIC))
    if is_placed is None or not machine.known(is_placed) or machine.known(machine.integer(machine.offset(output))) == 0:
        return
    mark = machine.bounds(machine.tensors.peek(output, _REWRITABLE - _OUTPUT, I32), I32, False)
    if mark == (_TWO_WAYS, _TWO_WAYS):
        take_width(machine, machine.moved(output, -_OUTPUT))
    elif mark in ((0, 1), (1, 1)):
        _lose_text(machine, stream := machine.moved(output, -_OUTPUT))
        machine.store(machine.moved(stream, _REWRITABLE), I32, machine.integer(0))


@family(FILE + "4openE")
def _open(machine: Machine, call: Call) -> None:
    mode = machine.known(call.args[-1]) if "Openmode" in call.title else 0
    if mode is None or mode & AT_END:
        machine.outside.seek()
    _clear(machine, call)


@family(TEXT + "3strE[RO]")
def _set_text(machine: Machine, call: Call) -> None:
    copy = machine.strings.snapshot(cxx_string.characters(machine, call.args[1]))
    _parse(machine, call.args[0], copy)
    if "basic_stringstream" in call.title:
        machine.store(machine.moved(call.args[0], _REWRITABLE), I32, machine.integer(1))


@family(TEXT.replace("K?", "K[RO]?") + "3strEv")
def _get_text(machine: Machine, call: Call) -> None:
    cxx_string.create(machine, call.args[0], cxx_string.Run(b"", 0))
    cxx_string.read_into(machine, call.args[0], foreign=False)


family(FILE + "7is_openEv")(lambda machine, call: 1)
family(STATE + "(4goodEv|cvbEv)")(lambda machine, call: _state(machine, call, 1))
family(STATE + "(4failEv|3eofEv|ntEv)")(lambda machine, call: _state(machine, call, 0))
family(STATE + "3badEv")(lambda machine, call: 0)


def _state(machine: Machine, call: Call, good: int) -> Value | None:
    is_file = _is_file(machine, call.args[0])
    state = machine.outside.outcome(good if is_file or "eof" not in call.title else None, 0, 1, 1 - good)
    failed = machine.load(machine.moved(call.args[0], _FAILED), I32)
    if "eof" in call.title or machine.bounds(failed, I32, False) not in ((0, 1), (1, 1)):
        return state
    return machine.either(machine.size(failed, 32), machine.integer(1 - good), state)


@family(STATE + "(5clearE|5rdbufEP)")
def _clear(machine: Machine, call: Call) -> None:
    machine.store(machine.moved(call.args[0], _FAILED), I32, machine.integer(0))
    if "::clear(" in call.title:
        _set_state(machine, call)


@family(STATE + "8setstateE")
def _set_state(machine: Machine, call: Call) -> None:
    if (bits := machine.known(call.args[1])) is None:
        machine.end_replay("the state that a stream is given is not known")
    elif bits & _FAILURES:
        machine.store(machine.moved(call.args[0], _FAILED), I32, machine.integer(1))


@family(STATE + "5widthEl")
def _set_width(machine: Machine, call: Call) -> None:
    machine.store(machine.moved(call.args[0], _WIDTH), I64, call.args[1])


def take_width(machine: Machine, stream: Value) -> int | None:
    """It holds for one word. 0 stands for no limit."""
    width = machine.known(machine.load(place := machine.moved(stream, _WIDTH), I64))
    if width != 0:
        machine.store(place, I64, machine.integer(0))
    return width and max(width, 0)


@family(STATE + "(4setf|6unsetf)E")
def _set_flags(machine: Machine, call: Call) -> None:
    """As after `std::hex`, the next number may not be the one that the text starts with."""
    if (flags := machine.known(call.args[-1])) is None or flags & _HOW_IT_READS:
        _take(machine, call.args[0])


@family(r"_ZNSirsER[stijlmxyfdb]$|_ZStrs" + CHAR + r"ERSt13basic_istreamIT_T0_ES6_RS3_$")
def _extract(machine: Machine, call: Call) -> Value:
    stream, to = call.args
    kind, size, signed = extracted(call)
    source, taken = machine.load(machine.moved(stream, _SOURCE), PTR), _take(machine, stream)
    number: Value | None = None
    machine.assume(FAILED_READ)
    if kind not in ("short", "int", "long"):
        pass
    elif machine.known(source) == 0:
        number = machine.outside.number(to, int_type(8 * size), signed)
    elif taken == 0 and (text := machine.text(source)) and (found := leading_integer(text, 10)):
        number = machine.integer(found[0])
        machine.outside.note_parsed(found[0])
    elif taken is not None:
        number = machine.outside.spells(source, int_type(8 * size), signed, to, taken)
    store_number(machine, to, 8 * size, number)
    return stream


def extracted(call: Call) -> tuple[str, int, bool]:
    """The type that `>>` reads, its size, and whether it is signed."""
    words = re.findall(r"\w+", call.title.rpartition("(")[2].rpartition(",")[2])
    return words[-1], _SIZES[words[-1]], "unsigned" not in words


def _take(machine: Machine, stream: Value) -> int | None:
    if _is_file(machine, stream):
        return None
    place = machine.moved(stream, _TAKEN)
    taken = machine.known(machine.load(place, I32))
    store_number(machine, place, 32, None if taken is None else machine.integer(taken + 1))
    return taken


def _take_counted(machine: Machine, stream: Value, count: Value | None = None) -> None:
    """For a read that sets `gcount`."""
    _take(machine, stream)
    store_number(machine, machine.moved(stream, _COUNTED), 64, count)


@family(rf"_ZSt(rs|7getline){CHAR}SaIcEERSt13basic_istream")
def _extract_string(machine: Machine, call: Call) -> Value:
    _take(machine, call.args[0])
    is_file = _is_file(machine, call.args[0])
    if "getline" not in call.title and take_width(machine, call.args[0]):
        machine.end_replay("the width of a stream limits a string")
    cxx_string.read_into(machine, call.args[1], foreign=is_file, is_word="getline" not in call.title)
    return call.args[0]


@family(INTO_ARRAY)
def _extract_characters(machine: Machine, call: Call) -> Value:
    """An unknown width counts as none, and a stream's own text may have grown. Both err toward `unknown`."""
    stream, to, *room = call.args
    _take(machine, stream)
    is_file, width = _is_file(machine, stream), take_width(machine, stream)
    width = width if is_file else None  # output resets it too
    most = machine.smaller(LONGEST_WORD, machine.size(room[0]) - 1) if room else LONGEST_WORD
    if width is None:
        machine.end_replay("the word that a stream gives is not known")
    machine.assume(FAILED_READ)
    machine.outside.line(to, machine.smaller(most, width - 1) if width else most, foreign=is_file, is_word=True)
    return stream


@family(r"_ZNSi(7getline|3get)EPcl")
def _extract_line(machine: Machine, call: Call) -> Value:
    _take_counted(machine, call.args[0])
    machine.fill(call.args[1], None, room := machine.size(call.args[2]))
    machine.outside.line(call.args[1], room - 1)
    return call.args[0]


@family(r"_ZNSi4readEPcl")
def _read(machine: Machine, call: Call) -> Value:
    machine.outside.block(call.args[1], room := machine.size(call.args[2]))
    _take_counted(machine, call.args[0], machine.outside.outcome(room, 0, room))
    return call.args[0]


@family(r"_ZNSi8readsomeEPcl")
def _read_some(machine: Machine, call: Call) -> Value:
    machine.fill(call.args[1], None, room := machine.size(call.args[2]))
    _take_counted(machine, call.args[0], count := machine.any_integer("readsome()", 0, room))
    return count


def insert(machine: Machine, call: Call) -> Value:
    _note_output(machine, call.args[0])
    if "__ostream_insert" in call.title:
        machine.inspect(call.args[1], machine.size(call.args[2]))
    elif call.title.endswith("char const*)"):
        machine.inspect_text(call.args[1])
    elif call.title.endswith(f"{STRING} const&)"):
        machine.inspect_text(cxx_string.characters(machine, call.args[1]))
    return call.args[0]


@family(r"_ZNSo5writeEPKcl")
def _write(machine: Machine, call: Call) -> Value:
    _note_output(machine, call.args[0])
    machine.inspect(call.args[1], machine.size(call.args[2]))
    return call.args[0]


@family(r"_ZNSi5seekgE")
def _seek(machine: Machine, call: Call) -> Value:
    _take(machine, call.args[0])
    machine.outside.seek()
    return call.args[0]


@family(r"_ZNSi5tellgEv")
def _tell(machine: Machine, call: Call) -> Value | None:
    position = machine.outside.position()
    return None if position is None else machine.record([(8, position)], call.returns)


@family(r"_ZNSi3getEv")
def _get(machine: Machine, call: Call) -> Value | None:
    _take_counted(machine, call.args[0])
    return machine.outside.outcome(None, -1, 255)


@family(r"_ZNSi4peekEv")
def _peek(machine: Machine, call: Call) -> Value | None:
    machine.store(machine.moved(call.args[0], _COUNTED), I64, machine.integer(0))
    return machine.outside.outcome(None, -1, 255)


@family(r"_ZNSi(6ignore|5unget|7putback)E|_ZNSirsEPFRSt8ios_base")
def _skip(machine: Machine, call: Call) -> Value:
    """After these, or `std::hex`, the next number is not the one that the text starts with."""
    _take_counted(machine, call.args[0])
    return call.args[0]


family(r"_ZNKSi6gcountEv")(lambda machine, call: machine.load(machine.moved(call.args[0], _COUNTED), I64))
family(r"_ZNSirsEPF(?!RSt8ios_base)|_ZSt2wsI|_ZNSo5seekpE")(lambda machine, call: call.args[0])
family(rf"({FILE}|{TEXT})(D[012]|5close)E|_ZNSo5tellpEv")(lambda machine, call: None)
family(STATE + "10exceptionsES")(
    lambda machine, call: machine.assume("a stream throws nothing, even after a call of `exceptions`")
)
family(STATE + r"\d+(exceptions|precision|width|fill|flags|sync_with_stdio|tie)E")(lambda machine, call: None)
# These would read members that no constructor has set here. A buffer of unknown origin can be passed on, but not used.
family(rf"({FILE}|{TEXT}|{STATE})(5rdbuf|7rdstate)E")(lambda machine, call: None)
family(STATE + "(5widen|6narrow)E")(lambda machine, call: call.args[1])
