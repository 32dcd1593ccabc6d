import operator
import weakref

import pytest
from expressions import POINTS, conditions, expressions, fresh_variables, term, valuation, value
from hypothesis import given
from hypothesis import strategies as st

from fencepost.prover import Context, Effort, bounds_without, prove, samples, simplify, smt, stepped
from fencepost.prover.climb import Climber
from fencepost.prover.eliminate import Budget, nonnegative
from fencepost.prover.point import Point
from fencepost.prover.solved import solved
from fencepost.prover.tactics import degree
from fencepost.terms import (
    Cond,
    Valuation,
    all_of,
    bitwise,
    const,
    div,
    eq,
    ge,
    ite,
    le,
    length,
    lt,
    mod,
    ne,
    power,
    sealed,
    variable,
)

premises = st.lists(conditions, max_size=3)


def assumed(trees, variables):
    context = Context()
    for tree in trees:
        context = context and context.assume(term(tree, variables))
    return context, [point for point in POINTS if all(value(tree, point) for tree in trees)]


@given(premises, expressions)
def test_no_bound_that_is_tighter_than_the_truth_is_proved(trees, tree):
    variables = fresh_variables()
    context, points = assumed(trees, variables)
    if not points:
        return
    p, values = term(tree, variables), [value(tree, point) for point in points]
    lo, hi = context.narrow_range(p)
    assert lo <= min(values) and max(values) <= hi
    # Sample points would mask an unsound step, so each layer is also asked without them.
    known = solved(context)
    for goal in (p - min(values) - 1, max(values) - 1 - p):
        assert not nonnegative(context, goal, Budget(300))
        assert not nonnegative(known.context, known.rewriter.poly(goal), Budget(300))
        assert not prove(context, ge(goal), Effort.FULL)


@given(premises, expressions)
def test_derived_bounds_and_simplifications_hold_at_every_point(trees, tree):
    variables = fresh_variables()
    context, points = assumed(trees, variables)
    if not points:
        return
    p = term(tree, variables)
    lowers, uppers = (bounds_without(context, p, variables["y"].top, upper) for upper in (False, True))
    for point in points[::2]:
        at = valuation(variables, point)
        assert (
            max(map(at.poly, lowers))
            <= at.poly(simplify(context, p))
            == value(tree, point)
            <= min(map(at.poly, uppers))
        )


@given(premises)
def test_z3_agrees_with_enumeration(trees):
    variables = fresh_variables()
    answer = smt.satisfy([term(tree, variables) for tree in trees], smt.SHORT)
    possible = any(all(value(tree, point) for tree in trees) for point in POINTS)
    assert answer.status in ("sat" if possible else "unsat", "unknown")


words = st.integers(-(2**20), 2**20) | st.sampled_from([-65536, -1, 0, 255, 256, 65535, 65536])


@given(st.sampled_from(["and", "or", "xor"]), words, words, st.integers(1, 300))
def test_z3_keeps_the_true_value_of_a_bitwise_operation(kind, a, b, spread):
    x, y = variable("x", a - spread, a), variable("y", b, b + spread)
    result, truth = bitwise(kind, x, y), getattr(operator, f"__{kind}__")(a, b)
    right, wrong = (smt.satisfy([eq(x, a), eq(y, b), test(result, truth)], smt.LONG).status for test in (eq, ne))
    assert right != "unsat"
    if 0 <= a < 2**16 or 0 <= b < 2**16:  # else the operation is only bounded
        assert (right, wrong) == ("sat", "unsat")


@pytest.mark.parametrize(("most", "status"), [(2, "unsat"), (3, "sat")])
def test_the_partner_in_a_sorting_network_takes_little_of_z3s_work(monkeypatch, most, status):
    monkeypatch.setattr(smt, "_UNITS_PER_MILLISECOND", 1)  # so that only work counts, and not the clock
    n, gap = variable("n", 2, 2**24), variable("gap", -(2**32), 2**32)
    i = variable("block", 0, 65535) * 256 + variable("thread", 0, 255)
    conds = [le(n, most), ge(gap, 1), lt(gap, n), lt(i, n), ge(bitwise("xor", i, gap), n)]
    assert smt.satisfy(conds, smt.SHORT // 10).status == status


@pytest.mark.parametrize("slack", [0, 1])
def test_a_chain_of_quotients_is_proved_without_z3_and_is_tight(slack):
    n, c, h, w = (variable(name, 1, 1024, "input") for name in "nchw")
    i = variable("i", 0, 2**40, "thread")
    context = Context().assume(lt(i, n * c * div(h, 2) * div(w, 2)) & ge(h, 2) & ge(w, 2))
    row, x = div(i, div(w, 2)), mod(i, div(w, 2))
    plane, y = div(row, div(h, 2)), mod(row, div(h, 2))
    index = (plane * h + y * 2 + 1) * w + x * 2 + 1
    assert prove(context, lt(index + slack, n * c * h * w), Effort.NORMAL) == (not slack)


def test_divisibility_is_used():
    n, k = variable("n", 0, 2**31, "input"), variable("k", 0, 2**31, "round")
    context = Context().assume(all_of([eq(mod(n, 8)), lt(k * 8, n)]))
    assert prove(context, le(k * 8 + 8, n), Effort.NORMAL)
    assert not prove(context, le(k * 8 + 9, n), Effort.FULL)


@given(premises, conditions)
def test_a_climbed_point_meets_the_premises_and_breaks_the_goal(trees, tree):
    variables = fresh_variables()
    context, _ = assumed(trees, variables)
    goal = term(tree, variables)
    if context and (found := Climber(context, goal).counterexample()):
        assert found.satisfies(context.conds) and not found.holds(goal)


@given(premises, conditions)
def test_a_mended_point_meets_the_premises_and_what_is_wanted(trees, tree):
    variables = fresh_variables()
    context, _ = assumed(trees, variables)
    wanted = term(tree, variables)
    assert not context or all(point.satisfies(context.conds) for point in samples.points(context))
    if context and (found := samples.mended(context, [wanted])):
        assert found.satisfies([*context.conds, wanted])


def test_points_are_found_where_chance_would_find_none():
    count, size, rounds = (variable(name, 0, 2**31, "input") for name in ("count", "size", "rounds"))
    context = Context()
    for cond in (eq(count * 3 + size, 7000), eq(mod(size, 64), 1) | eq(rounds, 99), eq(div(rounds, 8), size + 5)):
        context = context.assume(cond)
        assert samples.points(context)
    assert samples.refuted(context, ne(mod(rounds, 2), 1) & ne(mod(rounds, 4), 2))


def test_a_sealed_choice_has_its_own_facts_and_is_still_split():
    flag, option = variable("flag", 0, 1), variable("option", 0, 1000)
    size = sealed(ite(ge(flag, 1), option * 8, const(64)))
    context = Context().assume(ge(size, 100))
    assert context.range(size)[0] == 100
    assert prove(context, eq(flag, 1) & eq(mod(size, 8)), Effort.NORMAL)
    assert not prove(context, ge(size, 105), Effort.FULL)


def test_climbing_finds_the_overflow_of_a_long_product():
    sizes = [variable(f"size {n}", 1, 64, "input") for n in range(7)]
    volume = sizes[0] * sizes[1] * sizes[2] * sizes[3] * sizes[4] * sizes[5] * sizes[6]
    found = Climber(Context().assume(le(volume, 2**34)), lt(volume, 2**31)).counterexample()
    assert 2**31 <= found.poly(volume) <= 2**34


def test_a_factor_with_no_possible_value_is_a_contradiction():
    x, y, z = (variable(name, 0, 100) for name in "xyz")
    context = Context().assume(ge(length(x), 1)).assume(le(x, 0))
    assert context is None or context.assume(ge(length(x) * y + z, 3)) is None


def test_a_variable_may_be_wider_than_a_float():
    block = variable("block", -(1 << 3199), 1 << 3199, "data")
    assert all(block.top.lo <= Point(Context(), seed).poly(block) <= block.top.hi for seed in range(50))


def test_a_truth_value_in_a_term_counts_as_a_number():
    x = variable("x", -5, 5)
    assert smt.satisfy([eq(x + True)], smt.SHORT).model.poly(x) == -1


def test_contexts_that_no_path_holds_are_let_go_and_proofs_still_hold(monkeypatch):
    monkeypatch.setattr("fencepost.prover.context._HEAVIEST", 1000)
    x, y = (variable(name, 0, 1000) for name in "xy")
    held = Context().assume(le(y, x))
    first = weakref.ref(held.assume(le(x, 0)))
    assert all(prove(held.assume(le(x, n)), le(y, n), Effort.NORMAL) for n in range(1, 100))
    assert first() is None


def test_a_clause_whose_parts_are_shared_is_not_walked_as_a_tree():
    x, y = variable("x", 0, 1000), variable("y", 0, 1000)
    clause = ge(x, 500)
    for n in range(60):
        sides = (Cond("and", parts=(clause, ge(y, n + k))) for k in (1, 2))
        clause = Cond("or", parts=tuple(sides))
    context = Context().assume(clause)
    assert context.assume(ge(x, 3)).range(x) == (3, 1000)
    assert context.assume(~ge(x, 500)).truth(clause)  # it is too large to be tried, and stays as it is


def test_parts_that_conditions_share_are_visited_once():
    """Written out, the condition would have 2^60 comparisons."""
    x = variable("x", 0, 1000, "input")
    cond = ge(x * x, 5)
    for n in range(60):
        cond = Cond("or", parts=(Cond("and", parts=(cond, ge(x, n + 1))), Cond("and", parts=(cond, ge(x, n + 2)))))
    assert (degree(cond), Valuation({x.top: 500}).holds(cond), Valuation({x.top: 1}).holds(cond)) == (2, True, False)


@given(st.lists(st.integers(-3, 3), min_size=6, max_size=6), st.integers(0, 2))
def test_no_bound_on_a_parabola_is_tighter_than_the_truth(c, gap):
    def parabola(i, n, halved):
        return halved(i * i * c[0] + i * c[1] + i * n * c[2]) + halved(n * n * c[3] + n * c[4]) + i * c[5]

    n, i = variable("n", 0, 7), variable("i", 0, 7)
    p, context = parabola(i, n, lambda x: div(x, 2)), Context().assume(le(i, n - gap))
    values = [parabola(y, x, lambda x: x // 2) for x in range(8) for y in range(x - gap + 1)]
    assert not nonnegative(context, p - min(values) - 1, Budget(300))
    assert not nonnegative(context, max(values) - 1 - p, Budget(300))


@pytest.mark.parametrize("least", [0, 1])
def test_a_part_of_a_product_is_bounded_only_where_the_other_factors_are_positive(least):
    n, c, h, w = (variable(name, 0, 2**37, "input") for name in "nchw")
    context = Context().assume(le(n * c * h * w, 1000)).assume(ge(n * c * h * w, least))
    for part in (n, c * h * w, n * w):
        assert prove(context, le(part, 1000), Effort.GLANCE) == bool(least)
        assert not prove(context, le(part, 999), Effort.FULL)
    assert not prove(context, le(c * c, 1000), Effort.FULL)


@pytest.mark.parametrize("slack", [0, 1])
def test_the_start_of_a_row_is_bounded_by_a_product_of_four_sizes(slack):
    n, c, h, w = (variable(name, 1, 2**30, "input") for name in "nchw")
    row = variable("row", 0, 2**40, "thread")
    context = Context().assume(le(n * c * h * w, 2**30)).assume(lt(row, n * c * h))
    assert prove(context, lt(row * w + slack, 2**30), Effort.GLANCE) == (not slack)


@given(st.lists(st.tuples(st.sampled_from([-2, -1, 1, 2]), st.integers(-9, 9)), min_size=6, max_size=6), st.booleans())
def test_the_range_of_nested_choices_holds_every_value(lines, is_both):
    x = variable("x", -12, 12)
    a, b, c, yes, no, last = (x * slope + constant for slope, constant in lines)
    inner = ite(ge(b), ite(ge(c), yes, no), last)
    choice = ite(ge(a) & ge(c) if is_both else ge(a), const(0), inner)
    lo, hi = Context().range(choice)
    assert all(lo <= Valuation({x.top: n}).poly(choice) <= hi for n in range(-12, 13))


def test_a_clamp_made_of_two_tests_has_its_range():
    x = variable("x", 0, 1 << 30)
    assert Context().range(ite(ge(x, 97) & ge(x, 377), const(376), ite(ge(x, 97), x, const(96)))) == (96, 376)


@pytest.mark.parametrize("kind", ["or", "xor"])
@pytest.mark.parametrize(("spare", "other", "holds"), [(1, 1, True), (0, 1, False), (1, 0, False)])
def test_bits_below_a_power_of_two_stay_below_it(kind, spare, other, holds):
    top = power(variable("e", 0, 20))
    a, b = variable("a", 0, 1 << 20), variable("b", 0, 1 << 20)
    context = Context().assume(ge(top - a, spare) & ge(top - b, other))
    assert nonnegative(context, top - 1 - bitwise(kind, a, b), Budget(50)) == holds


@given(
    st.lists(st.tuples(conditions, st.integers(-8, 8), st.integers(-8, 8)), min_size=2, max_size=5), st.integers(-3, 3)
)
def test_a_chain_of_steps_is_bounded_by_their_sums(steps, factor):
    variables = fresh_variables()
    p = variables["x"]
    for test, yes, no in steps:
        p = ite(term(test, variables), p + yes, p + no)
    base, least, most, unit = stepped(p * factor)
    for at in (valuation(variables, point) for point in POINTS[::2]):
        added = at.poly(p * factor - base)
        assert least <= added <= most and (added - least) % (unit or 1 << 20) == 0


def test_many_conditional_steps_need_no_cases():
    p = start = variable("start", 0, 1 << 30)
    for n in range(20):
        p = ite(ge(variable(f"flag{n}", 0, 1), 1), p + 4, p)
    context = Context().assume(eq(mod(start, 4)))
    goals = ge(p, start), le(p, start + 80), eq(mod(p, 4)), le(p, start + 79), eq(mod(p - start, 8))
    assert [prove(context, goal, Effort.NORMAL) for goal in goals] == [True, True, True, False, False]
