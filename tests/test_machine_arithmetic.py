"""Both engines against ctypes, at the edges of each width."""

import ctypes
import math
import operator
from types import SimpleNamespace

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fencepost.config import Options
from fencepost.ir.nodes import I1, Instr, int_type
from fencepost.replay.operations import compile_step
from fencepost.replay.plan import Plan
from fencepost.replay.values import number_of
from fencepost.replay.world import World
from fencepost.symex.operations import HANDLERS
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int
from fencepost.terms import Valuation, const, variable

OPTIONS = Options(files=())


def signed(x, bits):
    return getattr(ctypes, f"c_int{bits}")(x).value


def unsigned(x, bits):
    return getattr(ctypes, f"c_uint{bits}")(x).value


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# (operation, info): how its operands are read, and what it computes.
TRUTH = {
    **{(op, info): (signed, getattr(operator, op)) for op in ("add", "sub", "mul") for info in (None, "signed")},
    ("and", None): (signed, operator.and_),
    ("or", None): (signed, operator.or_),
    ("xor", None): (signed, operator.xor),
    ("shl", None): (unsigned, operator.lshift),
    ("lshr", None): (unsigned, operator.rshift),
    ("ashr", None): (signed, operator.rshift),
    ("udiv", None): (unsigned, operator.floordiv),
    ("urem", None): (unsigned, operator.mod),
    ("sdiv", None): (signed, quotient),
    ("srem", None): (signed, lambda a, b: a - quotient(a, b) * b),
    **{("icmp", name): (signed, getattr(operator, name)) for name in ("eq", "ne")},
    **{("icmp", f"s{name}"): (signed, getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    **{("icmp", f"u{name}"): (unsigned, getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    **{("integer", f"s{f.__name__}"): (signed, f) for f in (min, max)},
    **{("integer", f"u{f.__name__}"): (unsigned, f) for f in (min, max)},
}
edges = st.builds(
    lambda n, sign, d: sign * (1 << n) + d,
    st.sampled_from([0, 3, 7, 8, 15, 16, 31, 32, 63]),
    st.sampled_from([1, -1]),
    st.integers(-2, 2),
)


@st.composite
def operations(draw):
    key, bits = draw(st.sampled_from(list(TRUTH))), draw(st.sampled_from([8, 16, 32, 64]))
    a, b = draw(edges), draw(st.integers(0, bits - 1) if "sh" in key[0] else edges)
    assume(signed(b, bits) != 0 or key[0][1:] not in ("div", "rem"))
    read, function = TRUTH[key]
    instr = Instr(key[0], 2, I1 if key[0] == "icmp" else int_type(bits), (0, 1), key[1], int_type(bits))
    return instr, a, b, unsigned(int(function(read(a, bits), read(b, bits))), bits)


@settings(max_examples=1500)
@given(operations())
def test_interpreter(case):
    instr, a, b, expected = case
    bits = instr.source.bits
    registers = [signed(a, bits), signed(b, bits), None, World(None, OPTIONS, Plan(inputs={}, steps=0), math.inf), ()]
    compile_step(instr, [0, 1])(registers)
    assert unsigned(number_of(registers[2]), bits) == expected


@settings(max_examples=1500)
@given(operations(), st.sampled_from([0, 3, 200, 2**33]), st.booleans(), st.booleans())
def test_symbolic_engine(case, width, raw, constant):
    """Operands are exact integers that may lie outside the type's range, as they do after a wrap."""
    instr, a, b, expected = case
    run = Run(SimpleNamespace(kernel_names=list), OPTIONS, math.inf, deep=False)
    x, y = variable("x", a - width, a + width), const(b) if constant else variable("y", b - width, b + width)
    result = HANDLERS[instr.op][0](run, State(run.root), instr, Int(x, (), raw), Int(y))
    at = Valuation({p.top: n for p, n in ((x, a), (y, b)) if p.value is None})
    assume(all(v in at.given for v in result.poly.variables()))  # else it gave up, and claims nothing
    assert unsigned(at.poly(result.poly), instr.source.bits) == expected
