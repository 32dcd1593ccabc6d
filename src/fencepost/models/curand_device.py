"""The pseudo-random generators of cuRAND's device API. Any word may come out; the distributions run as they are."""

from __future__ import annotations

from fencepost.ir.nodes import I32
from fencepost.models.machine import Call, Machine, Value, family

# Bytes of a state that the generator owns, and in all. Two flags of the normal distribution follow the generator's.
_STATES = {"XORWOW": (24, 48), "MRG32k3a": (24, 48), "Philox4_32_10": (44, 64)}
_STATE = rf"P\d+curandState({'|'.join(_STATES)})$"


def _sizes(call: Call) -> tuple[int, int]:
    return next(sizes for name, sizes in _STATES.items() if f"curandState{name}" in call.title)


@family(rf"_ZL11curand_inityyy{_STATE}")
def _start(machine: Machine, call: Call) -> None:
    own, whole = _sizes(call)
    machine.fill(call.args[-1], None, whole)
    for flag in (own, own + 4):
        machine.store(machine.moved(call.args[-1], flag), I32, machine.integer(0))


@family(rf"_ZL\d+skipahead(_sequence|_subsequence)?y{_STATE}")
def _advance(machine: Machine, call: Call) -> None:
    machine.fill(call.args[-1], None, _sizes(call)[0])


@family(rf"_ZL6curand{_STATE}")
def _word(machine: Machine, call: Call) -> Value:
    _advance(machine, call)
    return machine.any_integer("curand()", 0, 2**32 - 1)
