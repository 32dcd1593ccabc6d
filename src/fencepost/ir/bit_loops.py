"""Loops that visit the set bits of a variable, and clear each."""

from __future__ import annotations

import re

from fencepost.ir.flow import Flow, Loop, callee_name
from fencepost.ir.nodes import Const, Instr, Operand, link_name

_FIRST_SET = re.compile(r"_ZL5__ffsi|_ZL7__ffsllx|ffsl{0,2}")  # these count from 1


def fading(flow: Flow, loop: Loop, by_one: bool = False) -> list[int]:
    """The variables of 32 bits or more from which each round only clears bits; with `by_one`, just the lowest."""
    backs = [block for block in flow.predecessors[loop.header] if block in loop.blocks]
    found = []
    for phi in (phi for phi in loop.header.phis if phi.type.bits >= 32):
        mask, nexts = _Mask(flow, phi.dest), [phi.incoming[block] for block in backs]
        if all(mask.loses_lowest(new) or (not by_one and phi.dest in mask.made(new, "and")) for new in nexts):
            found.append(phi.dest)
    return found


class _Mask:
    def __init__(self, flow: Flow, register: int) -> None:
        self._flow, self._own = flow, register

    def _step(self, operand: Operand | None) -> Instr | None:
        return self._flow.definitions.get(operand) if isinstance(operand, int) else None

    def made(self, operand: Operand | None, op: str) -> tuple[Operand, ...]:
        step = self._step(operand)
        return step.args if step and step.op == op else ()

    def _beside(self, operand: Operand | None, op: str, side: int, number: int) -> Operand | None:
        """The other operand, if the one on this side is the number."""
        args = self.made(operand, op)
        return args[1 - side] if args and isinstance(fixed := args[side], Const) and fixed.value == number else None

    def _less_one(self, operand: Operand | None) -> Operand | None:
        found = self._beside(operand, "sub", 1, 1)
        return self._beside(operand, "add", 1, -1) if found is None else found

    def _with_own(self, operand: Operand | None, op: str) -> Operand | None:
        args = self.made(operand, op)
        return args[1] if args[:1] == (self._own,) else args[0] if op != "sub" and self._own in args else None

    def loses_lowest(self, value: Operand) -> bool:
        kept = self._with_own(value, "and")
        bits = (self._with_own(value, "xor"), self._with_own(value, "sub"), self._beside(kept, "xor", 1, -1))
        return self._less_one(kept) == self._own or any(map(self._is_lowest, bits))

    def _is_lowest(self, bit: Operand | None) -> bool:
        """`x & -x`, or 1 shifted to its place."""
        if self._beside(self._with_own(bit, "and"), "sub", 0, 0) == self._own:
            return True
        place = self._unconverted(self._beside(bit, "shl", 0, 1))
        if (count := self._step(place)) and count.op == "integer":
            return bool(count.info == "ctz" and count.args[0] == self._own)
        call = self._step(self._less_one(place))
        name = link_name(callee_name(call) or "") if call and call.op == "call" else ""
        return bool(call and _FIRST_SET.fullmatch(name) and call.args[1:] == (self._own,))

    def _unconverted(self, place: Operand | None) -> Operand | None:
        """The place of a bit fits a byte."""
        step = self._step(place)
        is_conversion = step and step.op in ("zext", "sext", "trunc") and step.type.bits >= 8
        return self._unconverted(step.args[0]) if step and is_conversion else place
