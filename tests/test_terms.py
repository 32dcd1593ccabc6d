import struct

from expressions import POINTS, conditions, expressions, fresh_variables, term, valuation, value
from hypothesis import given
from hypothesis import strategies as st

from fencepost.terms import Rewriter, const, div, eq, ge, ite, mod, ne, rounded, variable


@given(expressions)
def test_a_term_equals_its_expression_and_stays_in_its_range(tree):
    variables = fresh_variables()
    p = term(tree, variables)
    lo, hi = p.range()
    for point in POINTS[::3]:
        assert lo <= valuation(variables, point).poly(p) == value(tree, point) <= hi


@given(conditions)
def test_a_condition_and_its_negation(tree):
    variables = fresh_variables()
    cond = term(tree, variables)
    for point in POINTS[::3]:
        at = valuation(variables, point)
        assert at.holds(cond) == value(tree, point) != at.holds(~cond)


@given(expressions, st.sampled_from(POINTS))
def test_substituting_every_variable_gives_the_value(tree, point):
    variables = fresh_variables()
    rewrite = Rewriter({variables[name].top: const(number) for name, number in point.items()})
    assert rewrite.poly(term(tree, variables)).value == value(tree, point)


@given(expressions, expressions)
def test_polynomial_division_loses_nothing(a, b):
    variables = fresh_variables()
    p, divisor = term(a, variables), term(b, variables) * 2 + 1
    quotient, rest = p.divide(divisor)
    assert quotient * divisor + rest == p


@given(st.integers(-(2**40), 2**40))
def test_rounding_is_that_of_single_precision(number):
    assert rounded(const(number), 24).value == struct.unpack("f", struct.pack("f", number))[0]


def test_a_special_case_that_the_general_formula_covers_is_no_choice():
    n, z = variable("n", 0, 9), variable("z", 0, 9)
    assert ite(eq(n, 1), z, z * n) == ite(ne(n, 1), z * n, z) == ite(eq(n, 1) & ge(z, 3), z, z * n) == z * n
    assert z * n not in (ite(eq(n, 2), z, z * n), ite(eq(n, 1) | ge(z, 3), z, z * n), ite(ne(n, 1), z, z * n))


@given(expressions, st.sampled_from([1, 2, 3, 4]), st.tuples(*[st.integers(-4, 4)] * 4), st.booleans())
def test_a_choice_by_a_remainder_keeps_its_value(tree, unit, factors, is_whole):
    variables = fresh_variables()
    p, (a, b, c, d) = term(tree, variables), factors
    m = variables["z"] if unit == 1 else const(unit)
    no = p if is_whole else div(p, m) * a + mod(p, m) * b
    yes = no + (m - mod(p, m) if is_whole else mod(p, m) * c + d)
    choice = ite(ne(mod(p, m)), yes, no)
    for at in (valuation(variables, point) for point in POINTS[::3]):
        assert at.poly(choice) == at.poly(yes if at.poly(mod(p, m)) else no)


def test_the_ways_to_round_up_are_one_quotient():
    n = variable("n", 0, 1000)
    assert ite(eq(mod(n, 32)), div(n, 32), div(n, 32) + 1) == div(n + 31, 32)
    assert ite(ne(mod(n, 32)), n + 32 - mod(n, 32), n) == div(n + 31, 32) * 32
