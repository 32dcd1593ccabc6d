"""The host's conversions of 16-bit floats. Their bodies work bit by bit, which is slow to follow and tells nothing."""

import math
import struct

from fencepost.ir.nodes import F32
from fencepost.models.machine import Call, Machine, Value, family

_LARGEST = 65520  # from here on, a float rounds to infinity


@family(r"_ZL21__internal_half2floatt$")
def _widen(machine: Machine, call: Call) -> Value | None:
    if (bits := machine.known(call.args[0])) is None:
        return None
    number = struct.unpack("<e", (bits & 0xFFFF).to_bytes(2, "little"))[0]
    return machine.field(machine.integer(int.from_bytes(struct.pack("<f", number), "little")), 8, 0, F32)


@family(r"_ZL?\d+__float2half(_rn)?f$")
def _narrow(machine: Machine, call: Call) -> int | None:
    if (number := machine.real(call.args[0])) is None or math.isnan(number) or call.returns.kind != "int":
        return None
    return int.from_bytes(
        struct.pack("<e", number if abs(number) < _LARGEST else number * math.inf), "little", signed=True
    )
