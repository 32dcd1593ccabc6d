"""Floats are kept as expressions. They matter, and are analysed, only where they become integers or decide a branch."""

from __future__ import annotations

import math

from fencepost.ir.nodes import QUICK, STRICT, Instr
from fencepost.prover import Effort, prove
from fencepost.symex import fine, integers
from fencepost.symex.estimates import Estimate
from fencepost.symex.fine import FINE, Span
from fencepost.symex.float_ranges import ANGLES, POWERS, interval
from fencepost.symex.obligations import Reading
from fencepost.symex.positions import DIGITS, TO_INTEGER, Analysis, new_stand_ins
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import UNKNOWN_BYTES, Flt, Hazard, Hazards, Int, Value, boolean, coin, joined, signed_range
from fencepost.terms import (
    FALSE,
    TRUE,
    between,
    eq,
    ge,
    gt,
    ite,
    le,
    lt,
    mod,
    variable,
)

_MOST_TESTS = 4  # against fractions, that one float remembers
_ARITHMETIC = ("add", "sub", "mul", "div", "fma", "neg")
_KEEP_BOUNDS = ("fmin", "fmax", "saturate", "fabs", "sin", "cos", "tanh")
_FOLLOWED = (*_ARITHMETIC, "convert", "sqrt", *TO_INTEGER, *_KEEP_BOUNDS, *ANGLES)


def constant(number: float, bits: int) -> Flt:
    return Flt("constant", bits, (number,)) if math.isfinite(number) and bits in DIGITS else Flt("unknown", bits)


def given(run: Run, name: str, bits: int) -> Flt:
    """An input. It has its position from the start, so that a witness can give it."""
    position, nan = new_stand_ins("vague")
    run.reals[position.top] = Reading(name, 2)
    return Flt("unknown", bits, stand_ins=(position, nan), origin=name, is_input=True)


def uniform(least: Value, end: Value) -> Value:
    """What `u * (end - least) + least` gives for 0 <= u < 1."""
    if not (isinstance(least, Flt) and isinstance(end, Flt)):
        return UNKNOWN_BYTES
    (lo, _, a_nan), (low_end, hi, b_nan) = interval(least), interval(end)
    if a_nan or b_nan or not -(2**30) < lo <= interval(least)[1] < low_end <= hi < 2**30:
        return Flt("unknown", least.bits)
    error = (hi - lo + abs(hi)) * 2**-22
    last = fine.at(hi) - 1 | 1 if interval(least)[:2] == (0, 0) else fine.at(hi + error)
    return Flt("unknown", least.bits, bounds=lambda: Span(fine.at(lo), last, False))


def operation(run: Run, state: State, instr: Instr, *args: Flt) -> Flt:
    op = instr.info.removeprefix(QUICK).removeprefix(STRICT)
    result = _operation(run, op, instr.type.bits, args)
    if instr.info.startswith(STRICT):  # no sum is fused with what has been converted
        return _operation(run, "convert", result.bits, (result,)) if op == "mul" else result
    result.may_fuse = op == "fma" or (op in ("add", "sub") and run.launch is not None)
    if op not in ("div", "sqrt") or result.bits != 32 or not run.launch or result.op == "unknown":
        return result
    if op == "div" and args[1].op == "constant" and abs(math.frexp(args[1].args[0])[0]) == 0.5:
        return result
    if op == instr.info:
        result.assumes = "kernels are built without --use_fast_math; if not, pass -DFENCEPOST_FAST_MATH"
        return result
    assumption = "with --use_fast_math, a kernel's quotient or square root may be off by two last places"
    error = Flt("nearly one", 32, assumes=assumption)
    return _operation(run, "mul", 32, (result, error))


def _operation(run: Run, op: str, bits: int, args: tuple[Flt, ...]) -> Flt:
    if op == "convert" and args[0].is_input and DIGITS.get(bits, 64) < DIGITS.get(args[0].bits, 0):
        return given(run, args[0].origin, bits)
    if op == "div" and bits == 64 and not run.launch and args[0].op == "~log" and _is_log_of_2(args[1]):
        result = _operation(run, "log2", bits, args[0].args)
        result.is_quotient, result.assumes = True, "the host's `log` of a power of 2 is correctly rounded"
        return result
    opaque = [a.is_opaque for a in args]
    hopeless = (
        all(opaque) if op in ("fmin", "fmax") else any(opaque) and op not in ("convert", *TO_INTEGER, *_KEEP_BOUNDS)
    )
    depth, is_data = max(a.depth for a in args) + 1, any(a.is_data for a in args)
    is_loose = hopeless or not (op in _FOLLOWED or (op in POWERS and not run.launch))
    # It is kept for estimates.py, if something is known of each operand.
    is_kept = op in (*_ARITHMETIC, *fine.FUNCTIONS) and all(a.op != "unknown" or a.stand_ins or a.bounds for a in args)
    if (is_loose and not is_kept) or depth > 24 or not {bits, *(a.bits for a in args)} <= set(DIGITS):
        return Flt("unknown", bits, is_data=is_data, is_natural=_is_natural(op, args))
    op = f"~{op}" if is_loose and op in fine.FUNCTIONS else op
    hazards: Hazards = ()
    for arg in () if is_loose else args:
        hazards = joined(hazards, arg.hazards)
    if op == "saturate":  # all three turn NaN into 0
        op, args = "fmin", (Flt("fmax", bits, (args[0], constant(0.0, bits)), depth), constant(1.0, bits))
    if op == "fma":
        op, args = "add", (Flt("mul", bits, args[:2], depth, is_loose=any(opaque[:2])), args[2])
    return Flt(op, bits, args, depth, hazards, is_data=is_data, is_loose=is_loose)


def _is_log_of_2(f: Flt) -> bool:
    return interval(f.args[0]) == (2, 2, False) if f.op == "~log" else interval(f) == (math.log(2), math.log(2), False)


def _is_natural(op: str, args: tuple[Flt, ...]) -> bool:
    if op in ("mul", "fma") and args[0] is args[1]:
        return all(arg.is_natural for arg in args[2:])
    return op in ("sqrt", "exp") or (op == "add" and all(arg.is_natural for arg in args))


def from_integer(run: Run, state: State, instr: Instr, value: Int) -> Flt:
    if instr.type.bits not in DIGITS:
        return Flt("unknown", instr.type.bits)
    return Flt("integer", instr.type.bits, (value, instr.source.bits, instr.info == "signed"), 0, value.hazards)


def to_integer(run: Run, state: State, instr: Instr, value: Flt) -> Int:
    signedness, _, mode = instr.info.partition(" ")
    if value.op == "unknown" and value.stand_ins is None and not (value.bounds and value.bounds().is_tame):
        if value.is_data:
            return Int(variable("a float in a buffer", *signed_range(instr.type.bits), "data"), (), instr.type.bits > 1)
        return integers.opaque(instr.type.bits)
    analysis = (Analysis if run.rushed else Estimate)(run, state)
    whole, nan = analysis.to_whole(mode or "trunc", value)
    fits = ~nan & between(whole, *integers.limits(instr.type.bits, signedness == "signed"))
    hazards = joined(value.hazards, analysis.hazards)
    if run.guessing or prove(state.context, fits, Effort.NORMAL):
        _offer_contents(run, value, set())
        return Int(whole, hazards)
    if analysis.real(value):
        hazards = joined(hazards, (Hazard(fits),))
    return Int(ite(fits, whole, integers.opaque(instr.type.bits).poly), hazards, True)


def _offer_contents(run: Run, f: Flt, seen: set[Flt]) -> None:
    """The code has tested or clamped the floats under `f`, so it expects any, and a witness may choose them."""
    seen.add(f)
    if f.origin and f.stand_ins and not f.is_input:
        run.reals[f.stand_ins[0].top] = Reading(f"each({f.origin})", 2)
        if f.fine:
            run.reals[f.fine.top] = Reading(f"each({f.origin})", FINE)
    for arg in f.args:
        if isinstance(arg, Flt) and arg not in seen:
            _offer_contents(run, arg, seen)


def compare(run: Run, state: State, instr: Instr, a: Flt, b: Flt) -> Int:
    """The predicate's bits accept, from the lowest: equal, greater, less, unordered."""
    if all(f.is_opaque and f.stand_ins is None for f in (a, b)) or (run.hasty and run.launch):
        return boolean(coin("data"), joined(a.hazards, b.hazards))
    analysis = Analysis(run, state)
    x, y = analysis.real(a), analysis.real(b)
    if x and y and x.exact and y.exact:
        gap, nan = x.num * y.den - y.num * x.den, FALSE
    else:
        (p, p_nan), (q, q_nan) = analysis.position(a), analysis.position(b)
        gap, nan = p - q, p_nan | q_nan
        if mod(p, 2).value != 0 and mod(q, 2).value != 0:  # two that lie between the same integers may be in any order
            gap = gap * 2 + variable("order", -1, 1, "data")
            if x and y:
                state.assume(analysis.order(gap, x, y))
            for tested, edge, sign in ((a, b, 1), (b, a, -1)):
                if tested.is_opaque and edge.op == "constant" and len(tested.tests) < _MOST_TESTS:
                    tested.tests += ((gap * sign, fine.at(edge.args[0])),)
    accepted = instr.info & 7
    ordered = (FALSE, eq(gap), gt(gap, 0), ge(gap), lt(gap, 0), le(gap, 0), ~eq(gap), TRUE)[accepted]
    return boolean(nan | ordered if instr.info & 8 else ~nan & ordered, joined(a.hazards, b.hazards))
