"""std::from_chars, whose own code would lose which argument a number comes from."""

from __future__ import annotations

import errno
import re
from functools import partial

from fencepost.ir.nodes import Type, int_type
from fencepost.models.machine import Call, Machine, Value, family

_DIGITS = re.compile(rb"\d{1,18}(?![\d.eE])")
_INTEGERS = dict(zip("cahstijlmxy", (1, 1, 1, 2, 2, 4, 4, 8, 8, 8, 8), strict=True))  # sizes, by their link names
_REALS = {"f": 4, "d": 8, "e": 16}


def _from_chars(code: str, machine: Machine, call: Call) -> Value:
    first, last, to, style = call.args
    machine.inspect(first, length := machine.extent(first) - machine.extent(last))
    size, is_real = (_INTEGERS | _REALS)[code], code in _REALS
    type_ = Type("float", size, 8 * size) if is_real else int_type(8 * size)
    is_decimal, text = is_real or machine.known(style) == 10, machine.strings.prefix(first, length)
    digits = _DIGITS.match(text) if text and is_decimal else None
    if text is not None and is_decimal and not re.match(rb"[-.\dinIN]", text):
        return machine.record([(8, first), (4, machine.integer(errno.EINVAL))], call.returns)
    if digits and not is_real and int(digits[0]).bit_length() < type_.bits:
        machine.outside.note_parsed(int(digits[0]))
        machine.store(to, type_, machine.integer(int(digits[0])))
        return machine.record([(8, machine.moved(first, digits.end())), (4, machine.integer(0))], call.returns)
    if is_real and digits and (real := machine.outside.real(first, digits[0], type_.bits)) is not None:
        machine.store(to, type_, real)
        return machine.record([(8, machine.moved(first, digits.end())), (4, machine.integer(0))], call.returns)
    error, used = machine.guess(0, errno.ERANGE), machine.guess(0, length)
    number = (
        machine.outside.spells(first, type_, code in "ilx", to, 0, machine.known(style)) if code in "ijlmxy" else None
    )
    if number is None:
        machine.fill(to, None, size)
    else:
        machine.store(to, type_, machine.either(error, machine.load(to, type_), number))
    return machine.record([(8, machine.moved(first, used)), (4, machine.integer(error))], call.returns)


for _code in _INTEGERS | _REALS:
    family(f"_ZSt10from_chars(I|PKcS0_R){_code}")(partial(_from_chars, _code))
