"""The functions that polynomials cannot express: how each is built, bounded and evaluated."""

from collections.abc import Callable
from math import gcd

from fencepost.terms.cond import FALSE, TRUE, Cond, ge
from fencepost.terms.poly import ZERO, Atom, Poly, Range, const, derived, from_dict

MAX_EXPONENT = 128


def div(p: Poly, divisor: Poly | int) -> Poly:
    """Flooring division. It is meaningful only for a positive divisor; for any other the atom is 0."""
    return _divmod(p, const(divisor) if isinstance(divisor, int) else divisor)[0]


def mod(p: Poly, divisor: Poly | int) -> Poly:
    """`p - divisor * div(p, divisor)`."""
    return _divmod(p, const(divisor) if isinstance(divisor, int) else divisor)[1]


def _divmod(p: Poly, divisor: Poly) -> tuple[Poly, Poly]:
    if divisor.range()[1] <= 0:
        return ZERO, p
    m = divisor.value
    if m is None:
        whole, rest = p.divide(divisor) if len(divisor.terms) == 1 else (ZERO, p)
        if rest.terms and not (exact := p.divide(divisor))[1].terms:
            whole, rest = exact
        # Splitting off part of the quotient helps only while the rest keeps its sign.
        if rest.range()[0] < 0 <= p.range()[0]:
            whole, rest = ZERO, p
        if not rest.terms:
            return whole, ZERO
        return whole + _make("div", rest, divisor), _make("mod", rest, divisor)
    whole = from_dict({n: c // m for n, c in p.terms if c % m == 0 or not n})
    rest = p - whole * m
    lo, hi = rest.range()
    if lo // m == hi // m:
        return whole + lo // m, rest - lo // m * m
    if (factor := _common_factor(rest, m)) > 1:
        high = from_dict({n: c // factor for n, c in rest.terms if c % factor == 0 or not n})
        quotient, remainder = _divmod(high, const(m // factor))
        return whole + quotient, remainder * factor + (rest - high * factor)
    return whole + _make("div", rest, divisor), _make("mod", rest, divisor)


def _common_factor(p: Poly, m: int) -> int:
    """The largest divisor g of m with p = g*high + low and 0 <= low < g."""
    for g in sorted({gcd(m, p.content), *(gcd(m, c) for n, c in p.terms if n)}, reverse=True):
        lo, hi = from_dict({n: c if n else c % g for n, c in p.terms if c % g}).range()
        if lo >= 0 and hi < g:
            return g
    return 1


def is_even(p: Poly) -> bool:
    """As n*(n + 1) is: modulo 2, a power is its base."""
    odd: set[frozenset[Atom]] = set()
    for monomial, c in p.terms:
        odd ^= {frozenset(monomial)} if c % 2 else set()
    return not odd


def ite(cond: Cond, yes: Poly, no: Poly) -> Poly:
    if cond is TRUE or yes == no:
        return yes
    if cond is FALSE:
        return no
    yes, no = _arm(yes, cond), _arm(no, ~cond)
    if _agree(cond, yes, no):
        return no
    if _agree(~cond, yes, no):
        return yes
    if (up := _rounded_up(cond, yes, no) or _rounded_up(~cond, no, yes)) is not None:
        return up
    (a, b), (c, d) = yes.range(), no.range()
    bounds = extreme_range(cond, yes, no, (a, b), (c, d))
    return yes if yes == no else derived("ite", (cond, yes, no), bounds)


def _agree(cond: Cond, a: Poly, b: Poly) -> bool:
    """Whether its equations make them equal, as in a special case that the general one covers: `n == 1 ? z : z * n`."""
    zeros = [part.poly for part in cond.conjuncts if part.kind == "eq"]
    if not zeros or (gap := a - b).value is not None:
        return False
    for zero in zeros:
        gap = gap.divide(zero)[1]
    return not gap.terms


def _rounded_up(cond: Cond, yes: Poly, no: Poly) -> Poly | None:
    """`n % 32 ? n / 32 + 1 : n / 32`, or 32 times that, as one quotient."""
    rest = cond.poly.top if cond.kind == "ge" and len(cond.poly.terms) == 2 else None
    if rest is None or rest.kind != "mod" or cond.poly != rest.poly - 1 or rest.args[1].range()[0] < 1:
        return None
    (p, m), down = rest.args, partner(rest)
    slope, gap = (yes - no).split(rest)
    if down.atom is None or gap.rank >= min(rest, down.top) or slope.value is None:
        return None
    times, base = no.split(rest)
    up = base + (times + slope) * (p - down * m) + gap * (div(p + m - 1, m) - down)
    return None if down.top in up.atoms() else up


def _arm(p: Poly, cond: Cond) -> Poly:
    atom = p.atom
    if atom is not None and atom.kind == "ite" and atom.args[0] in (cond, ~cond):
        return atom.args[1 if atom.args[0] == cond else 2]  # type: ignore[no-any-return]
    return p


def extreme(cond: Cond, yes: Poly, no: Poly) -> int:
    """1 if the choice is a maximum, -1 if it is a minimum, else 0."""
    if cond.kind == "ge" and (gap := yes - no).value is None:
        for sign in (1, -1):
            if cond.poly in ((gap * sign).primitive(), (gap * sign - 1).primitive()):
                return sign
    return 0


def extreme_range(cond: Cond, yes: Poly, no: Poly, a: Range, b: Range) -> Range:
    sign = extreme(cond, yes, no)
    return (max if sign > 0 else min)(a[0], b[0]), (min if sign < 0 else max)(a[1], b[1])


def minimum(a: Poly, b: Poly) -> Poly:
    return ite(ge(b, a), a, b)


def maximum(a: Poly, b: Poly) -> Poly:
    return ite(ge(a, b), a, b)


def absolute(a: Poly) -> Poly:
    return maximum(a, -a)


def bitwise(op: str, a: Poly, b: Poly) -> Poly:
    """`and`, `or` or `xor` of two's complement integers of unlimited width."""
    if a.value is not None:
        a, b = b, a
    if b.value is not None and (a.value is not None or op == "and" or b.value in (0, -1)):
        return by_masking(op, a, b.value)
    if a == b:
        return ZERO if op == "xor" else a
    for low, high in ((a, b), (b, a)):
        if op == "xor" and (inner := high.atom) is not None and inner.kind == op and low in inner.args:
            return inner.args[inner.args[0] == low]  # type: ignore[no-any-return]
        lo, hi = low.range()
        if lo >= 0 and gcd(high.content, high.constant) % (1 << hi.bit_length()) == 0:
            return ZERO if op == "and" else a + b
    if b.value is not None:
        expanded = by_masking(op, a, b.value)  # its atoms must rank below the one that they define
        if (expanded - a).value is not None:
            return expanded
    return _make(op, a, b)


def by_masking(op: str, a: Poly, mask: int) -> Poly:
    both = _masked(a, mask)
    return both if op == "and" else a + mask - both * (1 if op == "or" else 2)


def _masked(a: Poly, mask: int) -> Poly:
    if a.value is not None:
        return const(a.value & mask)
    if mask < 0:
        start = (mask & -mask).bit_length() - 1
        return div(a, 1 << start) * (1 << start) if mask >> start == -1 else a - _masked(a, ~mask)
    total = ZERO
    while mask:
        start = mask & -mask
        end = (mask + start) & -(mask + start)
        total += mod(div(a, start), end // start) * start
        mask -= end - start
    return total


def power(exponent: Poly) -> Poly:
    """2 to an exponent that is clamped to 0..MAX_EXPONENT."""
    return _make("power", exponent)


def length(p: Poly) -> Poly:
    """The number of binary digits of a positive value, else 0."""
    if p.constant in (0, -1) and (exponent := exponent_of(p - p.constant)) is not None:
        return exponent + 1 + p.constant
    return _make("length", p)


def exponent_of(p: Poly) -> Poly | None:
    """If it is plainly a power of 2."""
    if (atom := p.atom) is None or atom.kind != "power":
        return None
    lo, hi = atom.args[0].range()
    return atom.args[0] if lo >= 0 and hi <= MAX_EXPONENT else None


def rounded(p: Poly, digits: int) -> Poly:
    """The nearest integer with at most `digits` significant bits, ties to even."""
    lo, hi = p.range()
    return p if max(-lo, hi) <= 1 << digits else _make("rounded", p, const(digits))


def sealed(p: Poly) -> Poly:
    """The same number. A choice becomes an atom of its own, which has facts and is split only in a search by cases."""
    return _make("sealed", p) if p.atom is not None and p.top.kind == "ite" else p


def _round(value: int, digits: int) -> int:
    unit = 1 << max(abs(value).bit_length() - digits, 0)
    quotient, rest = divmod(value, unit)
    return (quotient + (2 * rest > unit or (2 * rest == unit and quotient % 2))) * unit


def _make(kind: str, *args: Poly) -> Poly:
    values = [a.value for a in args]
    if None not in values:
        return const(MEANINGS[kind](*values))
    return derived(kind, args, RANGES[kind](*[a.range() for a in args]))


def _div_range(p: Range, m: Range) -> Range:
    corners = [n // d for n in p for d in (max(m[0], 1), max(m[1], 1))] + ([0] if m[0] <= 0 else [])
    return min(corners), max(corners)


def _mod_range(p: Range, m: Range) -> Range:
    if m[0] <= 0:
        return min(p[0], 0), max(p[1], m[1] - 1 if p[0] < 0 else 0)
    if m[0] == m[1] and p[0] // m[0] == p[1] // m[0]:
        return p[0] % m[0], p[1] % m[0]
    return 0, min(p[1], m[1] - 1) if p[0] >= 0 else m[1] - 1


def _bits_range(a: Range, b: Range) -> Range:
    top = 1 << max((n if n >= 0 else ~n).bit_length() for n in (*a, *b))
    return (0, min(top - 1, a[1] + b[1])) if min(a[0], b[0]) >= 0 else (-top, top - 1)


def _and_range(a: Range, b: Range) -> Range:
    tops = [hi for lo, hi in (a, b) if lo >= 0]
    return (0, min(tops)) if tops else _bits_range(a, b)


def _monotone(kind: str) -> Callable[..., Range]:
    return lambda *ranges: (MEANINGS[kind](*[r[0] for r in ranges]), MEANINGS[kind](*[r[1] for r in ranges]))


MEANINGS: dict[str, Callable[..., int]] = {
    "div": lambda p, m: p // m if m > 0 else 0,
    "mod": lambda p, m: p % m if m > 0 else p,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "power": lambda e: 1 << min(max(e, 0), MAX_EXPONENT),
    "length": lambda p: max(p, 0).bit_length(),
    "rounded": _round,
    "sealed": lambda p: p,
}
RANGES: dict[str, Callable[..., Range]] = {
    "div": _div_range,
    "mod": _mod_range,
    "and": _and_range,
    "or": _bits_range,
    "xor": _bits_range,
    **{kind: _monotone(kind) for kind in ("power", "length", "rounded", "sealed")},
}
BUILDERS: dict[str, Callable[..., Poly]] = {
    "div": div,
    "mod": mod,
    "ite": ite,
    "power": power,
    "length": length,
    "sealed": sealed,
    "rounded": lambda p, digits: rounded(p, digits.value),
    **{op: (lambda a, b, op=op: bitwise(op, a, b)) for op in ("and", "or", "xor")},
}


def partner(atom: Atom) -> Poly:
    """The quotient that goes with a remainder."""
    return _make("div", *atom.args)
