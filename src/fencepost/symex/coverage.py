"""Counting arguments over all threads and rounds: which cells are surely written, and how often."""

from __future__ import annotations

from functools import reduce
from math import gcd

from fencepost.prover import Context, Effort, bounds_without, prove
from fencepost.symex.history import Layer, Write
from fencepost.terms import (
    FALSE,
    ONE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    any_of,
    between,
    const,
    div,
    ge,
    gt,
    le,
    minimum,
    mod,
    variable,
    variables_in,
)


def own_variables(layer: Layer, *terms: Poly | Cond) -> list[Atom]:
    return [] if layer.above is None else [v for v in variables_in(*terms, above=layer.above) if v not in layer.fixed]


def renamed(variables: list[Atom]) -> dict[Atom, Poly]:
    return {v: variable(v.name, v.lo, v.hi, "data") for v in variables}


def renamed_for(layer: Layer, write: Write, at: Poly, size: int, variables: list[Atom]) -> dict[Atom, Poly]:
    """Reads of what one round wrote get the same variables, so that a row's start and its length stay related."""
    counters = [v for v in write.coordinates if layer.above is not None and v > layer.above]
    if write.related is None or len(counters) != 1 or own_variables(layer, write.offset) != counters:
        return renamed(variables)
    stride, first = write.offset.split(counters[0])
    if not stride.value or own_variables(layer, first) or not size <= (write.length.value or 0) <= abs(stride.value):
        return renamed(variables)
    number, rest = (at - first).divide(stride)
    return {v: write.related.value(v, number) for v in variables} if rest == ZERO else renamed(variables)


def of_last_round(layer: Layer, write: Write, at: Poly, size: int) -> dict[Atom, Poly] | None:
    """The variables that reads have given the last round to write this element, if its members are written together.

    Writes that happen under the same tests, at fixed distances, have the same last round there. Not so among threads.
    """
    rounds = tuple(v for v in write.coordinates if v.role == "round")
    is_serial = bool(rounds) and all(v.role not in ("thread", "block") for v in write.coordinates)
    is_exact = bool(write.branches) and write.context.known.issuperset(write.branches)
    if layer.above is None or not (is_serial and is_exact and write.length.value == size):
        return None
    member = write.offset.constant
    return layer.elements.setdefault((rounds, write.branches, write.offset - member, at - member), {})


def surely_writes(context: Context, layer: Layer, write: Write, at: Poly, size: int) -> Cond:
    """A condition under which the write reaches these bytes. It names the thread and round that do it."""
    own = own_variables(layer, write.offset, write.length, *write.guards)
    # The counter of a loop that has ended is not free to choose, and neither is data.
    if not (bound := [v for v in own if v not in write.coordinates]):
        return _reaches(context, write, at, size, own, {})
    # They are known of a thread that an earlier read has seen, as its row's count is. It chooses only what is newer.
    fixed, free = [v for v in own if v <= bound[-1]], [v for v in own if v > bound[-1]]
    threads = [{v: names[v] for v in fixed} for names in layer.seen if all(v in names for v in fixed)]
    return any_of(_reaches(context, write, at, size, free, thread) for thread in threads)


def _reaches(context: Context, write: Write, at: Poly, size: int, own: list[Atom], fixed: dict[Atom, Poly]) -> Cond:
    choice = {v: const(v.lo) for v in own} | fixed
    solution = _solve(context, Rewriter(fixed).poly(write.offset), at, own)
    if solution is None:
        return FALSE
    rewrite = Rewriter(choice | solution)
    start = rewrite.poly(write.offset)
    return all_of(
        [
            *(between(p, v.lo, v.hi) for v, p in solution.items()),
            *(rewrite.cond(guard) for guard in write.guards if choice or guard not in context.known),
            le(start, at),
            ge(start + rewrite.poly(write.length), at + size),
        ]
    )


def _solve(context: Context, offset: Poly, at: Poly, unknowns: list[Atom]) -> dict[Atom, Poly] | None:
    """Reads `at` as a number whose digits are the unknowns, and whose place values are their strides."""
    strides: list[tuple[Poly, Atom, Poly]] = []
    for atom in offset.atoms():
        inner = atom.args[0].atom if atom.kind == "div" else atom
        if inner is not None and inner in unknowns:
            stride, offset = offset.split(atom)
            strides.append((stride, inner, atom.args[1] if atom.kind == "div" else ONE))
    if any(v in unknowns for v in variables_in(offset, *(s[0] for s in strides))):
        return None
    rest = at - offset
    if strides and all(context.range(s[0])[1] < 0 for s in strides):
        rest, strides = -rest, [(-stride, v, scale) for stride, v, scale in strides]
    unit = gcd(*(n for s in strides for n in (s[0].content, s[0].constant))) or 1
    rest, solution = div(rest, unit), {}
    for stride, v, scale in sorted(
        strides, key=lambda s: (context.range(s[0])[::-1], s[1].role != "thread"), reverse=True
    ):
        step = stride.floor_by(unit)
        if not prove(context, gt(step, 0), Effort.NORMAL):
            return None
        solution[v], rest = div(rest, step) * scale, mod(rest, step)
    return solution


def executions(write: Write, above: int, once: tuple[Atom, ...] = ()) -> Poly:
    """An upper bound on how many threads and rounds make this write, in any one of the rounds `once`."""
    context = write.context
    left = [v for v in write.coordinates if v > above and v not in once]
    total = ONE
    parts = [part for guard in write.branches for part in guard.conjuncts if part.kind == "ge"]
    for part in reversed(sorted(parts, key=lambda part: len(part.variables.intersection(left)))):
        digits = variables_in(part.poly, above=above)
        if len(digits) > 1 and all(v in left for v in digits) and (count := _distinct(context, part.poly, digits)):
            total, left = total * count, [v for v in left if v not in digits]
    for v in left:
        *bounds, fixed = bounds_without(context, v.poly, above, upper=True)
        least = reduce(lambda a, b: b if prove(context, le(b, a), Effort.NORMAL) else a, bounds) if bounds else fixed
        total *= (least if prove(context, le(least, fixed), Effort.NORMAL) else minimum(least, fixed)) + 1
    return total


def _distinct(context: Context, slack: Poly, digits: list[Atom]) -> Poly | None:
    """For `limit - step*index >= 0`, where no two executions share an index: at most limit/step + 1 of them pass."""
    if by_place(context, -slack, digits) is None:
        return None
    limit = Rewriter(dict.fromkeys(digits, ZERO)).poly(slack)
    return div(limit, (limit - slack).content) + 1


def is_own_element(context: Context, at: Poly, size: int, place: list[Atom], above: int) -> bool:
    """Whether no two threads, which these coordinates tell apart, share these bytes."""
    number, rest = at.divide(const(size))
    is_placed = rest == ZERO and set(variables_in(at, above=above)) == set(place) and at.degree == 1
    return is_placed and by_place(context.ancestors[0], number, place) is not None


def by_place(context: Context, number: Poly, digits: list[Atom]) -> list[Atom] | None:
    """The digits from the lowest, if each has a place value above all that the lower ones make."""
    strides = []
    for v in digits:
        stride, number = number.split(v)
        strides.append((stride, v))
    if any(v in digits for v in variables_in(number, *(stride for stride, _ in strides))):
        return None
    strides.sort(key=lambda s: context.range(s[0])[::-1])
    lower = ZERO
    for stride, v in strides:
        if not prove(context, gt(stride, lower), Effort.NORMAL):
            return None
        lower += stride * v.poly
    return [v for _, v in strides]
