"""Machine integers as exact polynomials. Wrapping is put off until an operation depends on it."""

from __future__ import annotations

from fencepost.ir.nodes import ON_PURPOSE, Const, Instr
from fencepost.prover import Effort, prove, simplify
from fencepost.symex import overflows, reciprocals
from fencepost.symex.fields import Fields
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import (
    Hazard,
    Hazards,
    Int,
    Pack,
    Piece,
    Value,
    boolean,
    choose,
    joined,
    signed_range,
)
from fencepost.terms import (
    ONE,
    TRUE,
    ZERO,
    Cond,
    Poly,
    Valuation,
    absolute,
    between,
    const,
    div,
    eq,
    ge,
    gt,
    ite,
    le,
    length,
    lt,
    maximum,
    minimum,
    mod,
    ne,
    power,
    variable,
    variables_in,
)
from fencepost.terms.atoms import exponent_of, is_even
from fencepost.terms.poly import from_dict

_LARGEST_POLY, _HIGHEST_DEGREE = 200, 12
_MOST_WORDS = 5
_HASH = "a hash"
_VASTEST = 1024  # bits in the range of a term
_LONGEST = 4  # an exact coefficient, in widths of its type


def limits(bits: int, signed: bool) -> tuple[int, int]:
    return signed_range(bits) if signed else (0, (1 << bits) - 1)


def read(run: Run, state: State, value: Int, bits: int, signed: bool) -> Int:
    """The number that the machine sees in these bits. Where that may differ from the exact one, a hazard says so."""
    p, context = value.poly, state.context
    lo, hi = limits(bits, signed)
    least, most = p.range()
    if bits == 1 or (lo <= least and most <= hi) or (run.guessing and p.value is None):
        return Int(p, value.hazards)
    if signed and p in run.signless and not run.options.allow_negative and most < 1 << bits:
        state.assume(le(p, hi))  # it has turned out to be a signed input
        return Int(p, value.hazards)
    p = overflows.number_of(state, value)
    least, most = context.narrow_range(p)
    if value.raw and has_hash(p) and most - least >= 1 << bits:
        return Int(mod(p - lo, 1 << bits) + lo, value.hazards)
    effort = Effort.GLANCE if value.raw else Effort.NORMAL
    above = TRUE if least >= lo or run.attempt(context, ge(p, lo), effort, (run.instr.place, "low")) else ge(p, lo)
    below = TRUE if most <= hi or run.attempt(context, le(p, hi), effort, (run.instr.place, "high")) else le(p, hi)
    if above is TRUE and below is TRUE:
        return Int(p, value.hazards)
    span = 1 << bits
    if below is TRUE and least >= lo - span:
        wrapped = p + span
    elif above is TRUE and most <= hi + span:
        wrapped = p - span
    else:
        wrapped = mod(p - lo, span) + lo
    hazards = () if value.raw else (Hazard(above & below, None if signed else below),)
    return Int(ite(above & below, p, wrapped), joined(value.hazards, hazards))


def pattern(run: Run, state: State, value: Int, bits: int, signed: bool) -> Poly:
    """As `read`, for an operation that wraps on purpose."""
    return read(run, state, Int(value.poly, (), True), bits, signed).poly


def fits_either_way(state: State, value: Int, bits: int) -> Hazards:
    """For a use that does not say whether the integer is signed."""
    lo, hi = limits(bits, True)[0], limits(bits, False)[1]
    least, most = state.context.narrow_range(value.poly)
    return () if value.raw or (lo <= least and most <= hi) else (Hazard(between(value.poly, lo, hi)),)


def beside(state: State, value: Value, other: Value, bits: int) -> Value:
    """An arm of a choice. That is raw if the other arm is, so whether this one fits becomes a hazard."""
    if isinstance(value, Int) and isinstance(other, Int) and other.raw and bits > 8:
        return value._replace(hazards=joined(value.hazards, fits_either_way(state, value, bits)))
    return value


def either(state: State, cond: Cond, yes: Value, no: Value, bits: int) -> Value:
    return choose(cond, beside(state, yes, no, bits), beside(state, no, yes, bits))


def opaque(bits: int, hazards: Hazards = ()) -> Int:
    return Int(variable("bits", *signed_range(bits)), hazards, bits > 1)


def hashed(bits: int, hazards: Hazards) -> Int:
    """No proof is spent on what is made of it."""
    return Int(variable(_HASH, *signed_range(bits)), hazards, True)


def has_hash(p: Poly) -> bool:
    return any(atom.name == _HASH for monomial, _ in p.terms for atom in monomial)


def ring(run: Run, state: State, instr: Instr, a: Int, b: Int) -> Int:
    """Addition, subtraction, multiplication and left shift, which all commute with wrapping."""
    bits, op, signed = instr.type.bits, instr.op, instr.info == "signed"
    if bits == 1:
        return Int(mod(a.poly * b.poly if op == "mul" else a.poly + b.poly, 2))
    if op == "shl":
        b = Int(_power_of_two(run, state, b, bits), b.hazards)
    if signed:
        a, b = (read(run, state, v, bits, True) if v.raw or v.poly in run.signless else v for v in (a, b))
    if op == "add" or op == "sub":
        p = a.poly + b.poly if op == "add" else _difference(a.poly, b.poly)
    elif len(a.poly.terms) * len(b.poly.terms) > _LARGEST_POLY or a.poly.degree + b.poly.degree > _HIGHEST_DEGREE:
        return opaque(bits, () if a.raw or b.raw else (Hazard(ge(variable("overflow", 0, 1), 1)),))
    else:
        p = a.poly * b.poly
    hazards = joined(a.hazards, b.hazards)
    if op == "mul" and any(abs(c) >> _LONGEST * bits for _, c in p.terms):  # squaring would double it in each round
        wrapped = from_dict({m: (c + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1) for m, c in p.terms})
        return Int(wrapped, hazards if a.raw or b.raw else joined(hazards, (Hazard(eq(p - wrapped)),)), True)
    if signed:
        lo, hi = signed_range(bits)
        least, most = state.context.narrow_range(p)
        if least < lo or most > hi:
            fits = (ge(p, lo) if least < lo else TRUE) & (le(p, hi) if most > hi else TRUE)
            hazards = joined(hazards, (Hazard(fits, place=instr.place),))
        return Int(p, hazards) if len(p.terms) <= _LARGEST_POLY else opaque(bits, hazards)
    raw = a.raw or (b.raw and not _is_small_step(instr)) or _is_hash(instr) or instr.info == ON_PURPOSE
    if len(p.terms) > _LARGEST_POLY or (raw and p.value is None and _is_jumbled(state, p, bits)):
        return hashed(bits, hazards) if raw else opaque(bits, (Hazard(ge(variable("overflow", 0, 1), 1)),))
    if raw and p.value is not None:
        p = const(pattern(run, state, Int(p), bits, True).value or 0)
    return Int(p, hazards, raw)


def _difference(a: Poly, b: Poly) -> Poly:
    """Between pointers into one of several objects, it is taken for each object apart, so that the addresses cancel."""
    x, y = a.atom, b.atom
    if x and y and x.kind == y.kind == "ite" and any(v.role == "address" for v in x.variables):
        for cond, arms in ((y.args[0], y.args[1:]), (~y.args[0], y.args[:0:-1])):
            if cond == x.args[0]:
                return ite(cond, *map(_difference, x.args[1:], arms))
    return a - b


def _is_jumbled(state: State, p: Poly, bits: int) -> bool:
    """Whether it has wrapped many times over, or adds up many words of which nothing is known, as a hash does."""
    words = (state.context.atom_range(atom) for atom in (p.atoms() if len(p.terms) > _MOST_WORDS else ()))
    is_vast = max(map(abs, state.context.range(p))) >> 3 * bits
    return bool(is_vast) or sum(hi - lo + 1 >= 1 << bits for lo, hi in words) > _MOST_WORDS


def _is_small_step(instr: Instr) -> bool:
    """`x + -1` is how a decrement is spelt."""
    step = instr.args[1]
    return instr.op == "add" and isinstance(step, Const) and isinstance(step.value, int) and step.value > -(1 << 16)


def _is_hash(instr: Instr) -> bool:
    """An unsigned product with a huge odd constant is meant to wrap."""
    factors = [a.value for a in instr.args if isinstance(a, Const) and isinstance(a.value, int)]
    return instr.op == "mul" and any(f % 2 and abs(f) >> max(instr.type.bits - 8, 24) for f in factors)


def _power_of_two(run: Run, state: State, amount: Int, bits: int) -> Poly:
    """A shift by the width or more has no defined result."""
    n = pattern(run, state, amount, bits, False)
    if run.guessing or prove(state.context, lt(n, bits), Effort.NORMAL):
        return power(n)
    return ite(lt(n, bits), power(n), variable("shift", 1, 1 << bits))


def divide(run: Run, state: State, instr: Instr, a: Int, b: Int) -> Int:
    signed, remainder = instr.op[0] == "s", instr.op[1] == "r"
    a, b = (read(run, state, v, instr.type.bits, signed) for v in (a, b))
    p, m = a.poly, simplify(state.context, b.poly)
    hazards = b.hazards if remainder else joined(a.hazards, b.hazards)
    if run.guessing and not run.launch and state.context.truth(ne(m)) is None:
        run.hopes.append(ne(m))  # once a round has passed
    if not run.guessing and not prove(state.context, ne(m), Effort.NORMAL):
        if "empty-input" in run.options.enable:
            run.require(state, ne(m), "empty-input", "the divisor may be 0")
        if run.launch and not prove(state.context, ne(m), Effort.FULL):
            # A GPU does not trap: it goes on with some value.
            return Int(ite(ne(m), _truncating(run, state, p, m, remainder), opaque(instr.type.bits).poly), hazards)
        if not run.launch and (trap := state.context.assume(eq(m))):
            run.traps.append(trap)
        state.assume(ne(m))
    return Int(_tamed(state, _truncating(run, state, p, m, remainder)), hazards)


def _tamed(state: State, p: Poly) -> Poly:
    """A term does not know that its modulus is positive, so its own range would be squared again and again."""
    if not max(map(abs, p.range())) >> _VASTEST:
        return p
    number = variable("a remainder", *state.context.range(p))
    state.assume(eq(number, p))
    return number


def _truncating(run: Run, state: State, p: Poly, m: Poly, remainder: bool) -> Poly:
    """C rounds toward zero; the atoms round down. That is the same for a number that is natural, or leaves no rest."""

    def natural(x: Poly) -> Cond:
        effort = Effort.GLANCE if any(v.role == "data" for v in variables_in(x)) else Effort.NORMAL
        return TRUE if (run.guessing and x.value is None) or prove(state.context, ge(x), effort) else ge(x)

    def by(divisor: Poly) -> Poly:
        function = mod if remainder else div
        return (
            function(p, divisor) if p_natural is TRUE else ite(p_natural, function(p, divisor), -function(-p, divisor))
        )

    p_natural, m_natural = TRUE if m.value == 2 and is_even(p) else natural(p), natural(m)
    return by(m) if m_natural is TRUE else ite(m_natural, by(m), by(-m) if remainder else -by(-m))


def operand(instr: Instr, value: Int) -> Int:
    return Int(value.poly, (), True) if instr.info == ON_PURPOSE else value


def shift_right(run: Run, state: State, instr: Instr, a: Int, b: Int) -> Int:
    a = read(run, state, operand(instr, a), instr.type.bits, instr.op == "ashr")
    unit = _power_of_two(run, state, b, instr.type.bits)
    meant = reciprocals.quotient(run, state.context, a.poly, unit)
    return Int(div(a.poly, unit) if meant is None else meant, joined(a.hazards, b.hazards))


_ORDERS = {"gt": gt, "ge": ge, "lt": lt, "le": le}


def compare(run: Run, state: State, predicate: str, a: Int, b: Int, bits: int) -> Int:
    if predicate in ("eq", "ne"):
        same = _congruent(run, state, a, b, bits)
        return boolean(same if predicate == "eq" else ~same, joined(a.hazards, b.hazards))
    signed = predicate[0] == "s"
    x, y = read(run, state, a, bits, signed), read(run, state, b, bits, signed)
    hazards = joined(x.hazards, y.hazards)
    if not signed and x.poly != a.poly and y.poly == b.poly and predicate[1:] in ("lt", "ge"):
        # `(unsigned)x < n` is the usual test of 0 <= x < n.
        least, most = state.context.range(a.poly)
        if most < 1 << bits and least + (1 << bits) >= state.context.range(y.poly)[1]:
            inside = ge(a.poly) & lt(a.poly, y.poly)
            return boolean(inside if predicate == "ult" else ~inside, hazards)
    return boolean(_ORDERS[predicate[1:]](x.poly, y.poly), hazards)


def _congruent(run: Run, state: State, a: Int, b: Int, bits: int) -> Cond:
    gap, span = a.poly - b.poly, 1 << bits
    effort = Effort.GLANCE if a.raw or b.raw else Effort.NORMAL
    if (run.guessing and gap.value is None) or prove(state.context, between(gap, 1 - span, span - 1), effort):
        return eq(gap)
    return eq(mod(gap, span))


def extend(run: Run, state: State, instr: Instr, a: Int) -> Int:
    if instr.source.bits == 1:
        return Int(a.poly if instr.op == "zext" else -a.poly)
    return read(run, state, a, instr.source.bits, instr.op == "sext")


def truncate(run: Run, state: State, instr: Instr, a: Int) -> Int:
    return Int(mod(a.poly, 2)) if instr.type.bits == 1 else operand(instr, a)


def checked(run: Run, state: State, instr: Instr, a: Int, b: Int) -> Pack:
    (op, signed), bits = instr.info, instr.source.bits
    a, b = (read(run, state, v, bits, signed) for v in (a, b))
    p = a.poly + b.poly if op == "add" else a.poly - b.poly if op == "sub" else a.poly * b.poly
    overflowed = boolean(~between(p, *limits(bits, signed)))
    size = instr.source.size
    return Pack((Piece(0, size, Int(p, joined(a.hazards, b.hazards), True)), Piece(size, 1, overflowed)))


def function(run: Run, state: State, instr: Instr, *args: Int) -> Int:
    name, bits = instr.info, instr.source.bits
    if name in ("smin", "smax", "umin", "umax", "abs"):
        a, b = (read(run, state, v, bits, name[0] != "u") for v in (args[0], args[-1]))
        p = absolute(a.poly) if name == "abs" else (minimum if "min" in name else maximum)(a.poly, b.poly)
        return Int(simplify(state.context, p), joined(a.hazards, b.hazards))
    if name in ("mulhi", "umulhi"):
        p, q = (pattern(run, state, v, bits, name[0] != "u") for v in args)
        return Int(div(p * q, 1 << bits))
    if name in ("mul24", "umul24"):
        a, b = (read(run, state, v, 24, name[0] != "u") for v in args)
        return Int(a.poly * b.poly, joined(a.hazards, b.hazards))
    p = pattern(run, state, args[0], bits, False)
    if name == "clz":
        return Int(bits - length(p))
    if name in ("popcount", "ctz", "ffs"):
        return Int(_count_bits(name, p, bits, state))
    return opaque(instr.type.bits)


def _count_bits(name: str, p: Poly, bits: int, state: State) -> Poly:
    if p.value is not None:
        lowest = (p.value & -p.value).bit_length()
        return const(
            p.value.bit_count() if name == "popcount" else lowest if name == "ffs" else (lowest or bits + 1) - 1
        )
    if (exponent := exponent_of(p)) is not None:
        return ONE if name == "popcount" else exponent + (name == "ffs")
    if name == "popcount" and (rank := _rank_in_tile(p, state)) is not None:
        return rank
    width = max(state.context.range(p)[1].bit_length(), 1)
    if name == "popcount":
        width = (Fields(state.context).possible(p) % (1 << width)).bit_count()
    nonzero = variable(name, 1, width) if width > 1 else ONE
    return ite(ge(p, 1), nonzero - (name == "ctz"), const(bits) if name == "ctz" else ZERO)


def _rank_in_tile(p: Poly, state: State) -> Poly | None:
    """A thread finds its rank by counting the lanes of its tile below it. Each value of its index is tried."""
    if len(found := variables_in(p)) != 1 or found[0].role != "thread":
        return None
    lo, hi = state.context.atom_range(found[0])
    counts = {n: Valuation({found[0]: n}).poly(p).bit_count() for n in range(lo, hi + 1)}
    if len(sizes := set(counts.values())) == 1:  # the size of its tile
        return const(sizes.pop())
    tile = max(counts.values(), default=0) + 1
    return mod(found[0].poly, tile) if all(count == n % tile for n, count in counts.items()) else None
