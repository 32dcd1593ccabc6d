"""`x |= x >> 1; x |= x >> 2; ...` sets every bit below the highest, on the way to a power of 2."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from fencepost.ir.flow import flow_of
from fencepost.ir.nodes import Const, Instr
from fencepost.prover import Context
from fencepost.symex import integers, logic
from fencepost.symex.state import State
from fencepost.symex.values import Int, signed_range
from fencepost.terms import Poly, length, power

if TYPE_CHECKING:
    from fencepost.symex.run import Run


class Smear(NamedTuple):
    context: Context  # in which a value is this
    number: Poly
    width: int  # the `or` of the number, shifted right by each amount below this


def bitwise_or(run: Run, state: State, instr: Instr, a: Int, b: Int) -> Int:
    result, bits = logic.apply(run, state, instr, a, b), instr.type.bits
    amounts = ((value, _shift(run, state, instr, side)) for side, value in enumerate((a, b)))
    value, amount = next(((value, amount) for value, amount in amounts if amount), (a, 0))
    if not amount or result.poly.value is not None or run.guessing:
        return result
    smear = run.smears.get((value.poly, bits))
    if smear is None or not state.context.extends(smear.context):
        smear = Smear(state.context, integers.pattern(run, state, value, bits, False), 1) if amount == 1 else None
    if smear is None or amount > smear.width:
        return result
    smear = Smear(state.context, smear.number, smear.width + amount)
    if smear.width >= min(state.context.range(smear.number)[1].bit_length(), bits):
        ones = power(length(smear.number)) - 1
        result = Int(ones, result.hazards, state.context.range(ones)[1] > signed_range(bits)[1])
    run.smears[result.poly, bits] = smear
    return result


def _shift(run: Run, state: State, instr: Instr, side: int) -> int | None:
    """By how much the other operand is this one, shifted right."""
    own, other = instr.args[side], instr.args[1 - side]
    step = flow_of(run.frames[-1][0]).definitions.get(other) if run.frames and isinstance(other, int) else None
    if step is None or step.op not in ("lshr", "ashr") or step.args[0] != own:
        return None
    if isinstance(by := step.args[1], Const):
        amount = by.value
    else:
        amount = held.poly.value if isinstance(held := state.registers.get(by), Int) else None
    return amount if isinstance(amount, int) and 0 < amount < instr.type.bits else None
