"""C++ exceptions. The object follows a header that holds its type and counts its holders.

Each throw is a holder until its handler ends, and so is each `std::exception_ptr`. The handlers that are running form
a list from `__fp_caught`, innermost first, since one object may be in several of them.
"""

from __future__ import annotations

import re
import zlib

from fencepost.ir.nodes import I32, PTR
from fencepost.ir.types import standard_type
from fencepost.models.machine import THROWN, Call, Machine, Value, family, model

_HEADER = 32
_TYPE, _HOLDERS = -32, -24
_OUTER = 8  # in a handler's record, after its exception
_POINTER = "_ZNSt15__exception_ptr13exception_ptr"
_ERRORS = (
    r"_ZNK?St\d+(exception|(runtime|logic|length|range|domain|overflow|underflow)_error|invalid_argument|out_of_range)"
)


def _create(machine: Machine, size: Value) -> Value:
    """The block is elastic so that a loop which may throw does not count as one that allocates."""
    exception = machine.moved(machine.elastic(size + _HEADER), _HEADER)
    machine.store(machine.moved(exception, _HOLDERS), I32, machine.integer(0))
    return exception


def _hold(machine: Machine, exception: Value, change: int = 1) -> None:
    """An object whose count is not known is freed by any holder, which errs toward `unknown`."""
    place = machine.moved(exception, _HOLDERS)
    count = machine.known(machine.load(place, I32))
    if count is not None:
        machine.store(place, I32, machine.integer(count + change))
    if change < 0 and count in (1, None):
        machine.release(machine.moved(exception, -_HEADER), "host")


def _innermost(machine: Machine) -> Value:
    return machine.load(machine.variable("__fp_caught"), PTR)


model("__cxa_allocate_exception")(lambda machine, call: _create(machine, machine.size(call.args[0])))
model("__cxa_free_exception")(lambda machine, call: machine.release(machine.moved(call.args[0], -_HEADER), "host"))


def _raise(machine: Machine, exception: Value, type_info: Value | None = None) -> None:
    if type_info is not None:
        machine.store(machine.moved(exception, _TYPE), PTR, type_info)
    _hold(machine, exception)
    machine.throw(exception)


model("__cxa_throw")(lambda machine, call: _raise(machine, call.args[0], call.args[1]))
model("__cxa_rethrow")(lambda machine, call: _raise(machine, machine.load(_innermost(machine), PTR)))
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
    exception, handler = call.args[0], machine.elastic(16)
    machine.store(handler, PTR, exception)
    machine.store(machine.moved(handler, _OUTER), PTR, _innermost(machine))
    machine.store(machine.variable("__fp_caught"), PTR, handler)
    types = machine.ancestry(machine.load(machine.moved(exception, _TYPE), PTR))
    return machine.load(exception, PTR) if types and types[0].startswith("_ZTIP") else exception


@model("__cxa_end_catch")
def _end_catch(machine: Machine, call: Call) -> None:
    handler = _innermost(machine)
    machine.store(machine.variable("__fp_caught"), PTR, machine.load(machine.moved(handler, _OUTER), PTR))
    machine.assume("the destructors of exception objects are not run")
    _hold(machine, machine.load(handler, PTR), -1)
    machine.release(handler, "host")


def _point(machine: Machine, pointer: Value, exception: Value) -> None:
    machine.store(pointer, PTR, exception)
    _hold(machine, exception)


@model("_ZSt17current_exceptionv")
def _current_exception(machine: Machine, call: Call) -> None:
    handler = _innermost(machine)
    if machine.known(handler) == 0:
        machine.store(call.args[0], PTR, handler)
    else:
        _point(machine, call.args[0], machine.load(handler, PTR))


@model("__cxa_init_primary_exception")
def _describe(machine: Machine, call: Call) -> None:
    machine.store(machine.moved(call.args[0], _TYPE), PTR, call.args[1])


family(_POINTER + "C[12]EPv")(lambda machine, call: _point(machine, *call.args))
family(_POINTER + "9_M_addref")(lambda machine, call: _hold(machine, machine.load(call.args[0], PTR)))
family(_POINTER + "10_M_release")(lambda machine, call: _hold(machine, machine.load(call.args[0], PTR), -1))
family("_ZSt17rethrow_exception")(lambda machine, call: _raise(machine, machine.load(call.args[0], PTR)))

family(_ERRORS + "4whatEv")(lambda machine, call: machine.strings.some())
family(_ERRORS + "D[012]Ev")(lambda machine, call: None)
family(_ERRORS + "C[12]E")(lambda machine, call: machine.store(call.args[0], PTR, machine.variable("__fp_error_table")))
