"""Proves `p >= 0` by cancelling the newest atom of p against one of its bounds, again and again."""

from collections.abc import Callable, Iterator
from itertools import islice, product

from fencepost.prover.context import Context
from fencepost.prover.steps import chain_bound
from fencepost.terms import Atom, Cond, Poly, const, div
from fencepost.terms.atoms import MAX_EXPONENT

_LARGEST_GOAL = 120  # terms


class Budget:
    """Work left, counted in steps so that results do not depend on the machine."""

    def __init__(self, steps: int) -> None:
        self.steps = steps


def nonnegative(context: Context, p: Poly, budget: Budget) -> bool:
    if p.value is not None:
        return p.value >= 0
    lo, hi = context.range(p := p.primitive())
    if lo < 0 <= hi and len(p.terms) == 2:
        lo, hi = context.capped_range(p, lo, hi)
    if lo >= 0 or hi < 0:
        return lo >= 0
    if context.states(p) or any(map(context.extends, context.proved.get(p, ()))):
        return True
    if p in context.memo or budget.steps <= 0 or len(p.terms) > _LARGEST_GOAL:
        return False
    budget.steps -= 1
    context.memo[p] = False
    if any(point.poly(p) < 0 for point in context.memo.get("points", ())):
        return False
    if _eliminate(context, p, budget):
        context.proved.setdefault(p, []).append(context)
        return True
    if budget.steps <= 0:
        del context.memo[p]
    return False


def _eliminate(context: Context, p: Poly, budget: Budget) -> bool:
    for factor in dict.fromkeys(p.terms[0][0]) if not p.constant else ():
        rest, without = p.split(factor)
        if not without.terms and context.atom_range(factor)[0] > 0:
            return nonnegative(context, rest, budget)
    rests = _without_product(context, p)
    if any(context.range(rest)[0] >= 0 for rest in rests):
        return True
    atom = p.top
    a, _ = p.split(atom)
    if nonnegative(context, a, budget):
        proved = _any_bound(context, p, a, budget, upper=False) or _by_digits(context, p, a, budget)
    elif nonnegative(context, -a, budget):
        proved = _any_bound(context, p, a, budget, upper=True) or _by_digits(context, p, -a, budget)
    else:
        proved = all(_any_bound(context, p, a, budget, upper, sign_known=False) for upper in (False, True))
    proved = proved or (atom in a.atoms() and _by_slope(context, p, budget))
    proved = proved or (atom.kind == "ite" and _both_arms(context, p, atom, budget))
    proved = proved or _by_powers(context, p, budget) or _by_high_bits(context, p, budget)
    return proved or any(nonnegative(context, rest, budget) for rest in rests[:2])


def _by_powers(context: Context, p: Poly, budget: Budget) -> bool:
    """A power of 2 in the goal bounds a lower one, and the `or` and `xor` of numbers that are below it."""
    atoms = p.atoms()
    for top, atom in product((atom for atom in atoms if atom.kind == "power"), atoms):
        if atom is top or atom.kind not in ("power", "or", "xor"):
            continue
        slope, rest = p.split(atom)
        if context.range(slope)[1] > 0:
            continue
        if atom.kind == "power":
            (low,), (high,) = atom.args, top.args
            gap = high - low
            is_exact = context.range(high)[1] <= MAX_EXPONENT and nonnegative(context, low, budget)
            steps = (*(context.range(gap)[:1] if gap.value else ()), 1, 0) if is_exact else (0,)
            step = next((n for n in steps if 0 <= n <= MAX_EXPONENT and nonnegative(context, gap - n, budget)), None)
            if step is not None and nonnegative(context, slope * top.poly + (rest + 1) * (1 << step) - 1, budget):
                return True
        else:
            needs = (slope * (top.poly - 1) + rest, *atom.args, *(top.poly - 1 - arg for arg in atom.args))
            if all(nonnegative(context, need, budget) for need in needs):
                return True
    return False


def _by_high_bits(context: Context, p: Poly, budget: Budget) -> bool:
    """An `or` or a `xor` with a small number, as in a swizzle, stays in the same aligned group."""
    atom = p.top
    slope, rest = p.split(atom)
    for large, small in (atom.args, atom.args[::-1]) if atom.kind in ("or", "xor") else ():
        (lo, hi), (least, most) = context.range(small), context.range(slope)
        unit = 1 << hi.bit_length()
        if lo >= 0 and context.range(large)[1] >= unit and (least >= 0 or most <= 0):
            end = div(large, unit) * unit + (0 if least >= 0 else unit - 1)
            if nonnegative(context, slope * end + rest, budget):
                return True
    return False


def _without_product(context: Context, p: Poly) -> list[Poly]:
    """What is left of p after each fact that starts with the same product, even where a factor may be 0."""
    monomial, c = p.terms[0]
    facts = reversed(context.facts.get(p.top, ())) if len(monomial) > 1 else ()
    alike = [(fact, abs(d)) for fact in facts for other, d in fact.terms[:1] if other == monomial and c * d > 0]
    return [p * d + (d - 1) - fact * abs(c) for fact, d in alike]


def _by_slope(context: Context, p: Poly, budget: Budget) -> bool:
    """For a square, as in the index of a packed triangle: p is its value at a bound, and a slope times the distance."""
    for upper in (True, False):
        for m, fact in atom_bounds(context, p.top, upper)[:3]:
            if m.value in (1, -1):
                slope, rest = p.divide(fact)
                if rest.rank < p.top and nonnegative(context, rest, budget) and nonnegative(context, slope, budget):
                    return True
    return False


def _any_bound(context: Context, p: Poly, a: Poly, budget: Budget, upper: bool, sign_known: bool = True) -> bool:
    """Each goal tried here is at most p, or a positive multiple of it, at one end of the atom's range."""
    goals = []
    for m, fact in atom_bounds(context, p.top, upper):
        times, rest = a.divide(m)
        if not rest.terms:
            goals.append((0, p.minus_product(times, fact)))
        elif sign_known and (m.value is not None or fact.degree < 4):
            scale, weight = (-m, -a) if upper else (m, a)
            goals.append((m.value is None, (p * scale + (scale - 1)).minus_product(weight, fact)))
    goals.sort(key=lambda goal: (goal[0], len(goal[1].terms) > 1, goal[1].rank, len(goal[1].terms)))
    if any(context.range(goal.primitive())[0] >= 0 for _, goal in goals):
        return True
    return any(nonnegative(context, goal, budget) for _, goal in goals)


def _by_digits(context: Context, p: Poly, base: Poly, budget: Budget) -> bool:
    """Writes p as `high*base + low`, for a base that is not negative, and proves both digits, perhaps with a borrow."""
    if base.value is not None:
        return False
    high, low = p.divide(base)
    return len(high.terms) > 1 and any(
        nonnegative(context, low + base * borrow, budget) and nonnegative(context, high - borrow, budget)
        for borrow in (0, 1)
    )


def _both_arms(context: Context, p: Poly, atom: Atom, budget: Budget) -> bool:
    cond, yes, no = atom.args
    a, b = p.split(atom)
    for case, arm in ((cond, yes), (~cond, no)):
        budget.steps -= 4
        # The equation hands the facts about the choice down to its arm.
        inner = context.assume(case & Cond("eq", atom.poly - arm)) if budget.steps > 0 else context
        if inner and not nonnegative(inner, a * arm + b, budget):
            return False
    return True


def atom_bounds(context: Context, atom: Atom, upper: bool) -> list[tuple[Poly, Poly]]:
    key = (atom, upper)
    if key not in context.memo:
        context.memo[key] = context.bounds(atom, upper)
        if upper and atom.kind == "div" and context.is_positive(atom.args[1]):
            context.memo[key] = [*_quotient_bounds(context, atom), *context.memo[key]]
        if (bound := chain_bound(atom, upper)) is not None:
            sign = -1 if upper else 1
            context.memo[key] = [(const(sign), (atom.poly - bound) * sign), *context.memo[key]]
    return context.memo[key]  # type: ignore[no-any-return]


def _quotient_bounds(context: Context, atom: Atom) -> list[tuple[Poly, Poly]]:
    """`i < X*m` gives `i / m < X`. Over the rationals that is weaker by almost 1, which loses most proofs."""
    numerator, m = atom.args
    found: list[Poly] = []
    for bound in _weakenings(context, numerator, upper=True, limit=24):
        whole, rest = (bound + 1).divide(m)
        if whole.value is not None or whole.rank >= atom or any(whole - n in found for n in (0, 1)):
            continue
        if nonnegative(context, -rest, Budget(8)):
            found.append(whole - 1)
        elif m.value is not None and rest.value is not None:
            found.append(whole + (rest.value - 1) // m.value)
        elif nonnegative(context, m - rest, Budget(8)):
            found.append(whole)
    return [(const(-1), bound - atom.poly) for bound in found[:3]]


def _weakenings(
    context: Context,
    p: Poly,
    upper: bool,
    limit: int,
    down_to: int = 0,
    is_useful: Callable[[Poly], bool] | None = None,
) -> Iterator[Poly]:
    """Bounds on p, each with one more of its atoms replaced, depth first."""
    work, seen = [(p, 0)], {p}
    while work and limit:
        p, depth = work.pop()
        limit -= 1
        yield p
        if p.rank <= down_to or (depth >= 5 and not down_to):
            continue
        a, _ = p.split(p.top)
        rising = nonnegative(context, a, Budget(8))
        if rising or nonnegative(context, -a, Budget(8)):
            for m, fact in reversed(atom_bounds(context, p.top, upper == rising)):
                times, rest = a.divide(m)
                if not rest.terms and (bound := p.minus_product(times, fact)) not in seen:
                    seen.add(bound)
                    work += [(bound, depth + 1)] * (not is_useful or is_useful(bound))


def bounds_without(
    context: Context, p: Poly, above: int, upper: bool, is_useful: Callable[[Poly], bool] | None = None
) -> list[Poly]:
    """A few proved bounds on p in atoms that rank no higher than `above`. The last is a constant."""
    weaker = [b for b in _weakenings(context, p, upper, 80, above, is_useful) if b.rank <= above]
    found, numbers = [b for b in weaker if b.value is None], [b.value for b in weaker if b.value is not None]
    if not found:
        sign, cases = 1 if upper else -1, list(islice(_cases(context, p, above), 8))
        guesses = [b for case in cases for b in _weakenings(*case, upper, 40, above, is_useful) if b.rank <= above]
        guesses = [b for b in dict.fromkeys(guesses) if b.value is None and len(cases) > 1]
        found = [b for b in guesses[:6] if nonnegative(context, (b - p) * sign, Budget(200))]
    return [*found[:4], const((min if upper else max)([context.range(p)[upper], *numbers]))]


def _cases(context: Context, p: Poly, above: int) -> Iterator[tuple[Context, Poly]]:
    choice = next((atom for atom in p.atoms() if atom.kind == "ite" and atom > above), None)
    if choice is None:
        yield context, p
        return
    (a, b), (cond, yes, no) = p.split(choice), choice.args
    for case, arm in ((cond, yes), (~cond, no)):
        if inner := context.assume(case):
            yield from _cases(inner, a * arm + b, above)
