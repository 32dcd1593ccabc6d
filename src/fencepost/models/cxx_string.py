"""std::string: a pointer to an elastic block, then the length. The short-string buffer is never used."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from fencepost.ir.nodes import I8, I64, PTR
from fencepost.ir.titles import STRING
from fencepost.models.formats import digits
from fencepost.models.machine import Call, Machine, Number, Value, family
from fencepost.models.strings import compared, length_of, order, ordered, parsed

MEMBER = r"_ZNK?St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
_KINDS = {f"{STRING} const&": "S", f"{STRING}&&": "S", f"{STRING}&": "S", "char const*": "P", "char*": "P"}
_KINDS |= {"unsigned long": "N", "char": "C", "std::allocator<char> const&": "", "": ""}
_KINDS |= {"std::forward_iterator_tag": "", "std::initializer_list<char>": "PN", "view const&": "W"}
_VIEW = "std::basic_string_view<char, std::char_traits<char> >"
_LONGEST_LINE, LONGEST_FILE = 1 << 20, 1 << 48


class Run(NamedTuple):
    """Some characters."""

    start: Value | bytes | None
    length: Number
    whole: bool = False  # they may be all of the string at `start`


def _kinds(call: Call) -> str:
    """A letter for each argument after `this`: String, Pointer or iterator, Number, Character, W for a view."""
    listed = call.title.removesuffix(" const")[:-1].rpartition("(")[2].replace(STRING, "@").replace(_VIEW, "view")
    listed = re.sub(r"__gnu_cxx::__normal_iterator<[^>]*>", "char*", listed)
    return "".join(_KINDS.get(word.replace("@", STRING), "?") for word in listed.split(", "))


def characters(machine: Machine, string: Value) -> Value:
    return lent[0] if (lent := machine.lent(string)) else machine.load(string, PTR)


def size_of(machine: Machine, string: Value) -> Number:
    return machine.size(_length(machine, string))


def _length(machine: Machine, string: Value) -> Value:
    return machine.integer(lent[1]) if (lent := machine.lent(string)) else machine.load(machine.moved(string, 8), I64)


def _known(machine: Machine, run: Run) -> bytes | None:
    text = run.start if isinstance(run.start, bytes | None) else machine.text(run.start)
    length = machine.known(machine.integer(run.length))
    return text[:length] if text is not None and length is not None and length <= len(text) else None


def _clipped(machine: Machine, count: Value, most: Number) -> Number:
    """`npos` is a count on purpose, not an overflow."""
    return most if machine.known(count) in (-1, 2**64 - 1) else machine.smaller(machine.size(count), most)


def _operand(machine: Machine, kinds: str, args: list[Value]) -> Run:
    if kinds == "":
        return Run(b"", 0)
    if kinds[0] == "S":
        start, length = machine.lent(args[0]) or (characters(machine, args[0]), size_of(machine, args[0]))
        if kinds == "S":
            return Run(start, length, True)
        skipped = machine.smaller(machine.size(args[1]), length)
        count = _clipped(machine, args[2], length - skipped) if kinds == "SNN" else length - skipped
        return Run(machine.moved(start, skipped), count)
    if kinds == "P":
        return Run(args[0], length_of(machine, args[0]), True)
    if kinds in ("PN", "PP"):
        count = machine.size(args[1]) if kinds == "PN" else machine.extent(args[0]) - machine.extent(args[1])
        return Run(args[0], count, True)
    if kinds == "W":
        return _operand(machine, "V", [machine.load(args[0], I64), machine.load(machine.moved(args[0], 8), PTR)])
    if kinds == "V":
        return Run(args[1], machine.size(args[0]), True)
    if kinds in ("C", "NC"):
        count = machine.size(args[0]) if kinds == "NC" else 1
        letter, times = machine.bounds(args[len(kinds) - 1], I8, False), machine.known(machine.integer(count))
        known = letter and letter[0] == letter[1] and times is not None and times < 4096
        return Run(bytes(letter[:1]) * times if known and letter and times is not None else None, count)
    machine.unsupported("this overload of a member of std::string is not followed")
    return Run(None, machine.guess(0, _LONGEST_LINE))


def create(machine: Machine, string: Value, run: Run) -> None:
    block = machine.elastic(run.length + 1)
    machine.strings.put(block, run.length, run.start, run.whole)
    machine.store(string, PTR, block)
    machine.adopt(string, block)
    machine.store(machine.moved(string, 8), I64, machine.integer(run.length))


def _write(machine: Machine, string: Value, at: Number, run: Run) -> Value:
    """Replaces all from `at` on."""
    if machine.lent(string) and not isinstance(run.start, bytes | None):
        machine.inspect(run.start, run.length)
    if machine.give_up(string):
        machine.fill(machine.moved(string, 8), None, 8)
        return string
    machine.resize(string, at + run.length + 1)
    machine.strings.put(machine.moved(characters(machine, string), at), run.length, run.start, run.whole)
    machine.store(machine.moved(string, 8), I64, machine.integer(at + run.length))
    return string


def assign(machine: Machine, string: Value, text: bytes) -> None:
    _write(machine, string, 0, Run(text, len(text)))


def read_into(machine: Machine, string: Value, foreign: bool, is_word: bool = False) -> None:
    """Any text. If it is not `foreign`, from a file, the program made it and a replay may not choose it."""
    if machine.give_up(string):
        return machine.fill(machine.moved(string, 8), None, 8)
    machine.resize(string, _LONGEST_LINE + 1)
    length = machine.outside.line(characters(machine, string), _LONGEST_LINE, foreign=foreign, is_word=is_word)
    if length is None:
        machine.fill(machine.moved(string, 8), None, 8)
    else:
        machine.store(machine.moved(string, 8), I64, length)
    machine.resize(string, None if length is None else machine.size(length) + 1)


@family(MEMBER + "C[12]")
def _construct(machine: Machine, call: Call) -> None:
    if "(std::istreambuf_iterator<" in call.title:
        return create(machine, call.args[0], Run(None, machine.guess(0, LONGEST_FILE)))
    create(machine, call.args[0], _operand(machine, _kinds(call), call.args[1:]))
    _leave_empty(machine, call)


def _leave_empty(machine: Machine, call: Call) -> None:
    if "&&" in call.title:
        _write(machine, call.args[1], 0, Run(b"", 0))


def may_be_moved(machine: Machine, string: Value) -> None:
    _write(machine, string, machine.guess(0, size_of(machine, string)), Run(b"", 0))


@family(MEMBER + "(D[12]|10_M_dispose)")
def _destroy(machine: Machine, call: Call) -> None:
    if not machine.give_up(call.args[0]):
        machine.release(characters(machine, call.args[0]), "host")


@family(MEMBER + "(aSE|6assignE|9_M_assignE)")
def _assign(machine: Machine, call: Call) -> Value:
    _write(machine, call.args[0], 0, _operand(machine, _kinds(call), call.args[1:]))
    _leave_empty(machine, call)
    return call.args[0]


@family(MEMBER + "(pLE|6appendE|9_M_appendE|9push_backE)")
def _append(machine: Machine, call: Call) -> Value:
    run = _operand(machine, _kinds(call), call.args[1:])
    return _write(machine, call.args[0], size_of(machine, call.args[0]), run._replace(whole=False))


@family(MEMBER + "(10_M_replaceE|14_M_replace_auxE|8_M_eraseE)")
def _replace(machine: Machine, call: Call) -> Value:
    string, at, count = call.args[0], machine.size(call.args[1]), machine.size(call.args[2])
    new, old = _operand(machine, _kinds(call)[2:], call.args[3:]), _operand(machine, "S", [string])
    text, middle = _known(machine, old), _known(machine, new)
    start, end = (machine.known(machine.integer(n)) for n in (at, at + count))
    whole = None if text is None or middle is None or None in (start, end) else text[:start] + middle + text[end:]
    return _write(machine, string, 0, Run(whole, old.length - count + new.length))


@family(MEMBER + "6resizeEmc")
def _resize(machine: Machine, call: Call) -> None:
    kept = machine.smaller(size := machine.size(call.args[1]), size_of(machine, call.args[0]))
    _write(machine, call.args[0], kept, Run(None, size - kept))


@family(MEMBER + "4swapE")
def _swap(machine: Machine, call: Call) -> None:
    for string, other in (call.args, call.args[::-1]):
        machine.adopt(string, machine.load(other, PTR))
        machine.give_up(string)
    for at, type_ in ((0, PTR), (8, I64)):
        a, b = (machine.moved(string, at) for string in call.args)
        x, y = machine.load(a, type_), machine.load(b, type_)
        machine.store(a, type_, y)
        machine.store(b, type_, x)


@family(MEMBER + "4copyE")
def _copy_out(machine: Machine, call: Call) -> Value:
    string, to, count, start = call.args
    run = _operand(machine, "SNN", [string, start, count])
    machine.copy(to, run.start, run.length, (None, None))
    return machine.integer(run.length)


@family(MEMBER + "(7reserve|13shrink_to_fit)E")
def _move(machine: Machine, call: Call) -> None:
    if not machine.give_up(call.args[0]):
        machine.resize(call.args[0], size_of(machine, call.args[0]) + 1)


family(MEMBER + "(8capacity|4size|6length)E")(lambda machine, call: _length(machine, call.args[0]))
family(MEMBER + "7_M_dataEv")(lambda machine, call: characters(machine, call.args[0]))


@family(MEMBER + "7compareE")
def _compare(machine: Machine, call: Call) -> Value | int | None:
    kinds, args, own = _kinds(call), call.args[1:], [call.args[0]]
    if kinds in ("P", "S"):
        other = args[0] if kinds == "P" else characters(machine, args[0])
        machine.inspect_text(other)
        return compared(machine, characters(machine, own[0]), other)
    a = _known(machine, _operand(machine, "SNN", own + args[:2]))
    b = _known(machine, _operand(machine, kinds[2:], args[2:]))
    return None if a is None or b is None else order(machine, a, b)


@family(r"_ZSteqIcSt11char_traitsIcESaIcEEbRKNSt7__cxx1112basic_stringIT_T0_T1_EEPKS5_$")
def _equals(machine: Machine, call: Call) -> Value | int | None:
    machine.inspect_text(call.args[1])
    difference = compared(machine, characters(machine, call.args[0]), call.args[1])
    if difference is None or isinstance(difference, int):
        return None if difference is None else int(difference == 0)
    return _is_0(machine, difference)


@family(r"_ZSteqIcSt11char_traitsIcESaIcEEbRKNSt7__cxx1112basic_stringIT_T0_T1_EESA_$")
@family(r"_ZSteqIcSt11char_traitsIcEEb.*17basic_string_view")
def _are_equal(machine: Machine, call: Call) -> Value | int | None:
    """The library's code would hide the comparison of texts of different lengths from a search for witnesses."""
    kind = "V" if "string_view" in call.title else "S"
    halves = call.args[: len(call.args) // 2], call.args[len(call.args) // 2 :]
    if any(
        machine.bounds(half[0] if kind == "V" else _length(machine, half[0]), I64, False) is None for half in halves
    ):
        return None
    a, b = (_operand(machine, kind, half) for half in halves)
    differs, no = machine.positive(a.length - b.length) + machine.positive(b.length - a.length), machine.integer(0)
    for run in (a, b):
        machine.inspect(run.start, machine.size(machine.either(differs, no, machine.integer(run.length))))
    difference = ordered(machine, a.start, b.start, (a.length, b.length))
    if isinstance(difference, int):
        return int(difference == 0)
    same = machine.maybe(no, machine.integer(1), a.length) if difference is None else _is_0(machine, difference)
    return machine.either(differs, no, same)


def _is_0(machine: Machine, difference: Value) -> Value:
    number = machine.size(difference, 32, True)
    return machine.integer(1 - machine.positive(number) - machine.positive(-number))


def _among(inside: bool, places: Callable[[int, int], range]) -> Callable[[bytes, bytes, int], int]:
    return lambda text, letters, at: next((n for n in places(len(text), at) if (text[n] in letters) == inside), -1)


_SEARCHES: dict[str, Callable[[bytes, bytes, int], int]] = {
    "find": lambda text, sought, at: text.find(sought, min(at, len(text) + 1)),
    "rfind": lambda text, sought, at: text.rfind(sought, 0, min(at, len(text)) + len(sought)),
    **{
        f"find_{end}_{'' if inside else 'not_'}of": _among(inside, places)
        for end, places in (
            ("first", lambda n, at: range(at, n)),
            ("last", lambda n, at: range(min(at, n - 1), -1, -1)),
        )
        for inside in (True, False)
    },
}


@family(MEMBER + r"\d+r?find\w*?E")
def _find(machine: Machine, call: Call) -> Value | int:
    string, sought, start, *count = call.args
    name = re.search(r"::(r?find\w*)\(", call.title)[1]  # type: ignore[index]
    own, other = (
        _operand(machine, "S", [string]),
        _operand(machine, _kinds(call)[0] + "N" * len(count), [sought, *count]),
    )
    text, wanted, at = _known(machine, own), _known(machine, other), machine.known(start)
    if text is not None and wanted is not None and at is not None:
        return _SEARCHES[name](text, wanted, at % 2**64)
    last = own.length - (other.length if name.endswith("find") else 1)
    found = machine.integer(machine.guess(0, last * machine.positive(last)))
    return machine.maybe(found, machine.integer(-1), machine.positive(last + 1))


@family(r"_ZNSt7__cxx119to_stringE")
def _to_string(machine: Machine, call: Call) -> None:
    kind = call.title.rpartition("(")[2]
    if "double" in kind or "float" in kind:
        text = machine.guess(1, 317) if (real := machine.real(call.args[1])) is None else b"%f" % real
    else:
        text = digits(machine, b"%d", call.args[1], 64 if "long" in kind else 32, "unsigned" not in kind)
    create(machine, call.args[0], Run(text, len(text)) if isinstance(text, bytes) else Run(None, text))


@family(r"_ZNSt7__cxx11\dsto(i|u?ll?|f|l?d)ERKNS_12basic_stringIc")
def _to_number(machine: Machine, call: Call) -> Value | int | None:
    string, used, *base = call.args
    if machine.known(used) != 0:
        machine.store(used, I64, machine.integer(machine.guess(0, size_of(machine, string))))
    machine.assume("the strings that std::stoi and its relatives parse are numbers")
    number, taken = parsed(machine, call, characters(machine, string), machine.known(base[0]) if base else None)
    return machine.throw() if taken == 0 else number
