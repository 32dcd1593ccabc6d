"""PTX instructions on registers. The integer ones that can feed an index are exact; the others give unknown values."""

from __future__ import annotations

from fencepost.frontend.ptx import syntax
from fencepost.frontend.ptx.builder import Builder, Handler, Value, number, types_of, undefined
from fencepost.frontend.ptx.syntax import Statement
from fencepost.ir.nodes import I1, I32, int_type

# They change nothing but their first operand.
_PURE = """abs activemask add addc and bfe bfi bfind bmsk brev clz cnot copysign cos createpolicy cvt div dp2a dp4a
    ex2 fma fns lg2 lop3 mad mad24 madc match max min mma mov movmatrix mul mul24 neg not or popc prmt rcp redux rem
    rsqrt sad selp set setp shf shl shr sin slct sqrt sub subc szext tanh testp vabsdiff vabsdiff2 vabsdiff4 vadd vadd2
    vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vset vset2 vset4 vshl vshr vsub vsub2 vsub4 xor elect"""
PURE = _PURE.split()
_INTEGER_TYPES = {"pred"} | {f"{kind}{bits}" for kind in "bsu" for bits in (8, 16, 32, 64)}
_ORDERS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"} | {name: name for name in ("lt", "le", "gt", "ge")}
_EXACT_MODIFIERS = _INTEGER_TYPES | {"eq", "ne", "wide", "cc", "l", "r", "clamp", "wrap", *_ORDERS}


def _sources(b: Builder, s: Statement) -> list[Value]:
    return [b.read(text, types_of(s)[-1][0]) for text in s.operands[1:]]


def _sign(s: Statement) -> str:
    return "s" if types_of(s)[-1][1] else "u"


def _binary(b: Builder, s: Statement) -> None:
    op = _sign(s) + s.name if s.name in ("div", "rem") else s.name
    b.write(s.operands[0], b.apply(op, *_sources(b, s)))


def _shift(b: Builder, s: Statement) -> None:
    """PTX clamps an amount past the width, where the IR gives an unknown value."""
    type_, signed = types_of(s)[0]
    amount = b.read(s.operands[2], I32)
    if type_.bits < 32:
        amount = b.emit("integer", I32, amount, number(type_.bits), info="umin")
    op = "shl" if s.name == "shl" else "ashr" if signed else "lshr"
    b.write(s.operands[0], b.apply(op, b.read(s.operands[1], type_), b.resized(amount, type_)))


def _funnel(b: Builder, s: Statement) -> None:
    """Shifts two registers as one, and keeps the half toward which they move."""
    low, high, amount = _sources(b, s)
    is_left, wide = "l" in s.modifiers, int_type(64)
    if "clamp" in s.modifiers:
        amount = b.emit("integer", I32, amount, number(32), info="umin")
    else:
        amount = b.apply("and", amount, 31)
    both = b.apply("add", b.apply("shl", b.resized(high, wide), 32), b.resized(low, wide))
    by = b.apply("sub", number(32), amount) if is_left else amount
    b.write(s.operands[0], b.resized(b.apply("lshr", both, b.resized(by, wide)), I32))


def _multiply(b: Builder, s: Statement) -> None:
    type_, signed = types_of(s)[0]
    x, y = (b.read(text, type_) for text in s.operands[1:3])
    if "wide" in s.modifiers:
        x, y = (b.resized(v, int_type(2 * type_.bits), signed) for v in (x, y))
    high = "mulhi" if signed else "umulhi"
    result = b.emit("integer", type_, x, y, info=high) if "hi" in s.modifiers else b.apply("mul", x, y)
    b.write(s.operands[0], b.apply("add", result, b.read(s.operands[3], result.type)) if s.name == "mad" else result)


def _function(b: Builder, s: Statement) -> None:
    names = {"min": f"{_sign(s)}min", "max": f"{_sign(s)}max", "popc": "popcount", "brev": "reverse"}
    args = _sources(b, s)
    b.write(s.operands[0], b.emit("integer", args[0].type, *args, info=names.get(s.name, s.name)))


def _negate(b: Builder, s: Statement) -> None:
    (x,) = _sources(b, s)
    b.write(s.operands[0], b.apply("sub", number(0, x.type), x) if s.name == "neg" else b.apply("xor", x, -1))


def _highest_bit(b: Builder, s: Statement) -> None:
    (x,) = _sources(b, s)
    if _sign(s) == "s":
        return b.forget(s.operands[0])
    b.write(s.operands[0], b.apply("sub", number(x.type.bits - 1, x.type), b.emit("integer", x.type, x, info="clz")))


def _bit_field(b: Builder, s: Statement) -> None:
    type_, signed = types_of(s)[0]
    if signed:
        return b.forget(s.operands[0])
    start, length = (b.resized(b.apply("and", b.read(text, I32), 0xFF), type_) for text in s.operands[2:])
    mask = b.apply("sub", b.apply("shl", number(1, type_), length), 1)
    b.write(s.operands[0], b.apply("and", b.apply("lshr", b.read(s.operands[1], type_), start), mask))


def _convert(b: Builder, s: Statement) -> None:
    (to, to_signed), (source, signed) = types_of(s)
    b.write(s.operands[0], b.resized(b.read(s.operands[1], source), to, signed), to_signed)


def _compare(b: Builder, s: Statement) -> None:
    test = s.modifiers[0]
    result = b.compare(_sign(s) + _ORDERS[test] if test in _ORDERS else test, *_sources(b, s))
    yes, *no = syntax.parts(s.operands[0])
    b.write(yes, result)
    for name in no:
        b.write(name, b.apply("xor", result, 1))


def _select(b: Builder, s: Statement) -> None:
    yes, no = (b.read(text, types_of(s)[0][0]) for text in s.operands[1:3])
    b.write(s.operands[0], b.select(b.read(s.operands[3], I1), yes, no))


def _move(b: Builder, s: Statement) -> None:
    whole, (to, source) = types_of(s)[0][0], map(syntax.parts, s.operands)
    part = int_type(whole.bits // max(len(to), len(source)))
    value = undefined(whole) if len(source) > 1 else b.read(source[0], whole)
    for n, name in enumerate(source if len(source) > 1 else ()):
        value = b.emit("insert", whole, value, b.read(name, part), info=(n * part.size, part))
    for n, name in enumerate(to):
        b.write(name, b.emit("extract", part, value, info=n * part.size) if len(to) > 1 else value)


_EXACT: dict[str, Handler] = {
    **dict.fromkeys(("add", "sub", "and", "or", "xor", "div", "rem"), _binary),
    **dict.fromkeys(("min", "max", "abs", "popc", "clz", "brev"), _function),
    **dict.fromkeys(("shl", "shr"), _shift),
    **dict.fromkeys(("mul", "mad"), _multiply),
    **dict.fromkeys(("neg", "not"), _negate),
    "shf": _funnel,
    "bfind": _highest_bit,
    "bfe": _bit_field,
    "cvt": _convert,
    "setp": _compare,
}


def compute(b: Builder, s: Statement) -> None:
    if s.name in ("mov", "selp") and len(s.modifiers) == 1:
        (_move if s.name == "mov" else _select)(b, s)
    elif s.name in _EXACT and _EXACT_MODIFIERS.issuperset(s.modifiers):
        _EXACT[s.name](b, s)
    else:
        b.forget(s.operands[0])
