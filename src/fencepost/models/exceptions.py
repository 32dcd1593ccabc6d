"""C++ exceptions. The object follows a header that holds its type, the one caught before, and a flag."""

from __future__ import annotations

import re
import zlib

from fencepost.ir.nodes import I32, PTR
from fencepost.ir.types import standard_type
from fencepost.models.machine import THROWN, Call, Machine, Value, family, model

_HEADER = 32
_TYPE, _OUTER, _FLYING = -32, -24, -16
_ERRORS = (
    r"_ZNK?St\d+(exception|(runtime|logic|length|range|domain|overflow|underflow)_error|invalid_argument|out_of_range)"
)


def _create(machine: Machine, size: Value) -> Value:
    """The block is elastic so that a loop which may throw does not count as one that allocates."""
    return machine.moved(machine.elastic(size + _HEADER), _HEADER)


model("__cxa_allocate_exception")(lambda machine, call: _create(machine, machine.size(call.args[0])))
model("__cxa_free_exception")(lambda machine, call: machine.release(machine.moved(call.args[0], -_HEADER), "host"))


def _raise(machine: Machine, exception: Value, type_info: Value | None = None) -> None:
    if type_info is not None:
        machine.store(machine.moved(exception, _TYPE), PTR, type_info)
    machine.store(machine.moved(exception, _FLYING), I32, machine.integer(1))
    machine.throw(exception)


model("__cxa_throw")(lambda machine, call: _raise(machine, call.args[0], call.args[1]))
model("__cxa_rethrow")(lambda machine, call: _raise(machine, machine.load(machine.variable("__fp_caught"), PTR)))
model("__fp_resume")(lambda machine, call: machine.throw(machine.field(call.args[0], 16, 0, PTR)))


@model("__cxa_bad_cast __cxa_throw_bad_array_new_length")
def _throw_standard(machine: Machine, call: Call) -> None:
    """Also stands for the library's `__throw_` helpers."""
    found = re.search(r"(?:__throw|__cxa_throw|__cxa)_(\w+?)(?:_fmt)?\b", call.title)
    if (
        found is None
        or machine.on_device
        or machine.ancestry(kind := machine.variable(standard_type(found[1]))) is None
    ):
        machine.throw()
    exception = _create(machine, 16)
    machine.store(exception, PTR, machine.variable("__fp_error_table"))
    _raise(machine, exception, kind)


def _selector(name: str) -> int:
    return zlib.crc32(name.encode()) >> 2 | 1


def _lineage(machine: Machine, type_info: Value) -> list[str]:
    if (found := machine.ancestry(type_info)) is None:
        machine.unsupported("an exception whose type has several bases, or unknown ones, is not followed")
    return found or [""]


model("llvm.eh")(lambda machine, call: _selector(_lineage(machine, call.args[0])[0]))


@model("__fp_landing")
def _landing(machine: Machine, call: Call) -> Value:
    """The arguments are the types that the function catches here, innermost first; null stands for any."""
    exception = machine.recall(THROWN)
    types = _lineage(machine, machine.load(machine.moved(exception, _TYPE), PTR)) if call.args else []
    selector = 0
    for clause in call.args:
        if machine.known(clause) == 0:
            break
        if (wanted := _lineage(machine, clause)[0]) in types:
            selector = _selector(wanted)
            break
        if wanted.startswith("_ZTIP") and types[0].startswith("_ZTIP"):
            machine.unsupported("a handler that converts a thrown pointer is not followed")
    return machine.record([(8, exception), (4, machine.integer(selector))], call.returns)


model("__cxa_get_exception_ptr")(lambda machine, call: call.args[0])


@model("__cxa_begin_catch")
def _begin_catch(machine: Machine, call: Call) -> Value:
    exception, caught = call.args[0], machine.variable("__fp_caught")
    machine.store(machine.moved(exception, _OUTER), PTR, machine.load(caught, PTR))
    machine.store(machine.moved(exception, _FLYING), I32, machine.integer(0))
    machine.store(caught, PTR, exception)
    types = machine.ancestry(machine.load(machine.moved(exception, _TYPE), PTR))
    return machine.load(exception, PTR) if types and types[0].startswith("_ZTIP") else exception


@model("__cxa_end_catch")
def _end_catch(machine: Machine, call: Call) -> None:
    caught = machine.variable("__fp_caught")
    exception = machine.load(caught, PTR)
    machine.store(caught, PTR, machine.load(machine.moved(exception, _OUTER), PTR))
    machine.assume("the destructors of exception objects are not run")
    if machine.known(machine.load(machine.moved(exception, _FLYING), I32)) != 1:
        machine.release(machine.moved(exception, -_HEADER), "host")


family(_ERRORS + "4whatEv")(lambda machine, call: machine.strings.some())
family(_ERRORS + "D[012]Ev")(lambda machine, call: None)
family(_ERRORS + "C[12]E")(lambda machine, call: machine.store(call.args[0], PTR, machine.variable("__fp_error_table")))
