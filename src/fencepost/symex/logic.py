"""`and`, `or` and `xor`, as arithmetic where the operands allow it."""

from __future__ import annotations

from collections.abc import Callable

from fencepost.ir.nodes import ON_PURPOSE, Instr
from fencepost.prover import simplify
from fencepost.symex.fields import Fields, is_scattered
from fencepost.symex.integers import fits_either_way, has_hash, hashed, operand, pattern
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import (
    Hazards,
    Int,
    boolean,
    joined,
    signed_range,
    truth,
)
from fencepost.terms import (
    ZERO,
    Cond,
    Poly,
    atoms_in,
    bitwise,
    const,
    div,
    ge,
    ite,
    lt,
    mod,
    variable,
)

_MOST_MIXED = 8  # bitwise operations in the formula of one value
_LOGIC: dict[str, Callable[[Cond, Cond], Cond]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: (a & ~b) | (~a & b),
}


def apply(run: Run, state: State, instr: Instr, a: Int, b: Int) -> Int:
    a, b = operand(instr, a), operand(instr, b)
    bits, op, hazards = instr.type.bits, instr.op, joined(a.hazards, b.hazards)
    if all(lo >= 0 and hi <= 1 for lo, hi in (a.poly.range(), b.poly.range())):
        return boolean(_LOGIC[op](truth(a), truth(b)), hazards)
    if a.poly.value is not None and b.poly.value is None:
        a, b = b, a
    p, q = a.poly, simplify(state.context, b.poly)
    if q.value is not None:
        mask = pattern(run, state, Int(q), bits, True).value or 0
        if op == "and":
            is_spread = is_scattered(mask) and p.value is None and not has_hash(p)
            if is_spread and (kept := Fields(state.context).masked(p, mask % (1 << bits), bits)) is not None:
                return Int(kept)
            # A mask that keeps the high bits only rounds down. One that drops them ends the trail.
            return Int(bitwise(op, p, const(mask)), *((a.hazards, a.raw) if mask < 0 else ()))
        if mask >= 0 and not a.raw and not fits_either_way(state, a, bits):
            return Int(bitwise(op, p, const(mask)), hazards)
    if q.value is None and (has_hash(p) or has_hash(q)) and (op != "and" or (has_hash(p) and has_hash(q))):
        return _scrambled(state, p, q, bits, () if op == "and" else hazards)
    if op == "and" and (bit := _one_bit(run, state, p, q, bits) or _one_bit(run, state, q, p, bits)):
        return Int(bit, (), state.context.range(bit)[1] > signed_range(bits)[1])
    if op == "or":
        hazards = joined(hazards, fits_either_way(state, a, bits) + fits_either_way(state, b, bits))
    if op != "and" and q.value is None and (both := Fields(state.context).union(p, q, bits)) is not None:
        return Int(both, hazards, instr.info == ON_PURPOSE)
    mixed = [{atom for atom in atoms_in(x) if atom.kind in _LOGIC} for x in (p, q)]
    smears = op == "or" and mixed[0] == mixed[1]  # as `v |= v >> 4` does, on the way to a power of 2
    if all(mixed) and sum(map(len, mixed[smears:])) >= _MOST_MIXED:
        return _scrambled(state, p, q, bits, () if op == "and" else hazards)
    p, q = pattern(run, state, a, bits, True), pattern(run, state, Int(q), bits, True)
    if op == "and" and (low := _low_bits(p, q) or _low_bits(q, p)):
        return Int(low, (), state.context.range(low)[1] > signed_range(bits)[1])
    result = _chosen(state, op, p, q) or _chosen(state, op, q, p) or bitwise(op, p, q)
    return Int(result, () if op == "and" else hazards, instr.info == ON_PURPOSE or state.context.range(result)[0] < 0)


def _chosen(state: State, op: str, p: Poly, q: Poly) -> Poly | None:
    """A choice that is written with no branch: `q` is a mask of all ones or none, or is what such a mask has kept."""
    if state.context.range(q) == (-1, 0):
        return ite(lt(q, 0), bitwise(op, p, const(-1)), bitwise(op, p, ZERO))
    if op == "and" or not q.atom or q.top.kind != "ite" or ZERO not in q.top.args[1:]:
        return None
    cond, yes, no = q.top.args
    is_paired = p.atom and p.top.kind == "ite" and p.top.args[0] in (cond, ~cond)
    own = p.top.args[1:][:: 1 if p.top.args[0] == cond else -1] if is_paired else (p, p)
    is_undone = op == "xor" and any(arm.atom and arm.top.kind == op and p in arm.top.args for arm in (yes, no))
    return ite(cond, bitwise(op, own[0], yes), bitwise(op, own[1], no)) if is_paired or is_undone else None


def _scrambled(state: State, p: Poly, q: Poly, bits: int, hazards: Hazards) -> Int:
    """A round of a hash or a cipher, of which only the width is kept. Errs toward more values."""
    (a, b), (c, d) = state.context.range(p), state.context.range(q)
    width = max(b, d).bit_length()
    return (
        Int(variable("bits", 0, (1 << width) - 1), hazards)
        if min(a, c) >= 0 and width < bits
        else hashed(bits, hazards)
    )


def _one_bit(run: Run, state: State, p: Poly, mask: Poly, bits: int) -> Poly | None:
    is_bit = mask.atom and mask.top.kind == "power" and (run.guessing or not state.context.range(mask)[1] >> bits)
    return ite(ge(mod(div(p, mask), 2), 1), mask, ZERO) if is_bit else None


def _low_bits(p: Poly, mask: Poly) -> Poly | None:
    atom = (mask + 1).atom
    return mod(p, mask + 1) if atom is not None and atom.kind == "power" else None
