"""Random integer expressions, each with a term and a plain Python meaning."""

import operator

from hypothesis import strategies as st

from fencepost import terms

NAMES = "xyz"
_BINARY = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "min": (terms.minimum, min),
    "max": (terms.maximum, max),
    "div": (lambda a, b: terms.div(a, terms.absolute(b) + 1), lambda a, b: a // (abs(b) + 1)),
    "mod": (lambda a, b: terms.mod(a, terms.absolute(b) + 1), lambda a, b: a % (abs(b) + 1)),
    "divx": (lambda a, b: terms.div(a, b * b + 1), lambda a, b: a // (b * b + 1)),
    "and": (lambda a, b: terms.bitwise("and", a, b), operator.and_),
    "or": (lambda a, b: terms.bitwise("or", a, b), operator.or_),
    "xor": (lambda a, b: terms.bitwise("xor", a, b), operator.xor),
    "shl": (lambda a, b: a * terms.power(terms.mod(b, 3)), lambda a, b: a << b % 3),
    "length": (lambda a, b: terms.length(a + b), lambda a, b: max(a + b, 0).bit_length()),
    "choose": (lambda a, b: terms.ite(terms.eq(a, b), a + 1, terms.const(2)), lambda a, b: a + 1 if a == b else 2),
}
_TESTS = {">=": (terms.ge, operator.ge), "<": (terms.lt, operator.lt), "==": (terms.eq, operator.eq)}
_TESTS["!="] = (terms.ne, operator.ne)

expressions = st.recursive(
    st.sampled_from(NAMES) | st.integers(-4, 8),
    lambda inner: st.tuples(st.sampled_from(list(_BINARY)), inner, inner),
    max_leaves=5,
)
conditions = st.recursive(
    st.tuples(st.sampled_from(list(_TESTS)), expressions, expressions),
    lambda inner: st.tuples(st.sampled_from(["&&", "||"]), inner, inner),
    max_leaves=2,
)
_MEANINGS = _BINARY | _TESTS | {"&&": (operator.and_, operator.and_), "||": (operator.or_, operator.or_)}


def term(tree, variables):
    if isinstance(tree, tuple):
        return _MEANINGS[tree[0]][0](term(tree[1], variables), term(tree[2], variables))
    return variables[tree] if isinstance(tree, str) else terms.const(tree)


def value(tree, values):
    if isinstance(tree, tuple):
        return _MEANINGS[tree[0]][1](value(tree[1], values), value(tree[2], values))
    return values[tree] if isinstance(tree, str) else tree


RANGES = {"x": range(-3, 5), "y": range(7), "z": range(1, 6)}
POINTS = [{"x": x, "y": y, "z": z} for x in RANGES["x"] for y in RANGES["y"] for z in RANGES["z"]]


def fresh_variables():
    return {name: terms.variable(name, span[0], span[-1], "input") for name, span in RANGES.items()}


def valuation(variables, point):
    return terms.Valuation({variables[name].top: number for name, number in point.items()})
