"""Arguments that stand for those of several calls. Of them only guesses proved at every call are known."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, permutations
from math import gcd

from fencepost.ir.nodes import Space
from fencepost.prover import Effort, prove
from fencepost.symex import overflows
from fencepost.symex.dispatchers import Call
from fencepost.symex.state import State
from fencepost.symex.values import NOTHING, NULL, WILD, Int, Object, Value, pointer, unknown
from fencepost.terms import ONE, Atom, Cond, Poly, Rewriter, all_of, ge, le, mark, variable

_MOST_RELATED = 6  # integers, between which relations are guessed
_LIMITS = [(1 << bits) - less for bits in (10, 16, 20, 24, 28, 29, 30, 31, 32) for less in (1, 0)]
_ELEMENTS = (16, 8, 4, 2, 1)  # bytes
Ladder = list[Cond]  # from the strongest guess to the weakest


def make(state: State, calls: list[Call], objects: dict[Object, int | str]) -> list[Value]:
    """Makes them, and has the state know what holds of them at every call."""
    calls = [*map(_without_wraps, calls)]
    args: list[Value] = []
    numbers: dict[Poly, list[Poly]] = {}  # what each variable stands for at each call
    sizes: dict[Poly, list[Poly]] = {}

    def standing_for(name: str, values: list[Poly]) -> Poly:
        ranges = [call.state.context.range(value) for call, value in zip(calls, values, strict=True)]
        return variable(name, min(map(min, ranges)), max(map(max, ranges)), "input")

    for n, param in enumerate(calls[0].function.params):
        if integers := [arg for call in calls if isinstance(arg := call.args[n], Int)]:
            number = standing_for(param.name, values := [each.poly for each in integers])
            numbers[number] = values
            args.append(Int(number, (), integers[0].raw))
        elif param.type.kind != "ptr":
            args.append(unknown(param.type))
        elif (first := calls[0].target(n).object).space == Space.CODE:
            args.append(NULL if first is NOTHING and calls[0].args[n] == NULL else WILD)
        elif same := [m for m in objects.values() if isinstance(m, int) and calls[0].target(m).object is first]:
            args.append(args[same[0]])
        else:
            targets = [call.target(n) for call in calls]
            size = standing_for(f"len({param.name})", values := [obj.size - at for _, obj, at in targets])
            step = gcd(*(part for _, _, at in targets for part in (at.content, at.constant))) or 1
            start = standing_for(f"the place of {param.name}", [at.floor_by(step) for _, _, at in targets]) * step
            state.assume(ge(start))
            align = min(obj.align for _, obj, _ in targets)
            objects[obj := Object(param.name, first.space, start + size, align, ("argument", str(n)), mark())] = n
            sizes[size] = values
            args.append(pointer(obj, start))
    ladders = list(_guesses([x for x in numbers if x.value is None], [size for size in sizes if size.value is None]))
    for n, call in enumerate(calls):
        actual: dict[Atom, Poly] = {x.top: values[n] for x, values in (numbers | sizes).items() if x.value is None}
        ladders = [rest for ladder in ladders if (rest := _from_first_proved(call, Rewriter(actual), ladder))]
    state.assume(all_of(ladder[0] for ladder in ladders))
    return args


def _without_wraps(call: Call) -> Call:
    state = call.state.fork()
    overflows.take_as_exact(state, call.hazards)
    return call._replace(state=state, args=[overflows.unwrapped(state, arg) for arg in call.args])


def _guesses(numbers: list[Poly], sizes: list[Poly]) -> Iterator[Ladder]:
    related = numbers[:_MOST_RELATED]
    products = [x * y for x, y in combinations(related, 2)]
    yield from ([ge(x, 1), ge(x)] for x in numbers)
    yield from ([le(x, limit) for limit in _LIMITS] for x in (*numbers, *products))
    yield from ([le(x, y)] for x, y in permutations(related, 2))
    yield from ([le(x * y, z), le(x * y, z + y)] for x, y, z in permutations(related, 3))  # a count of blocks
    yield from ([ge(x * y, z)] for x, y in combinations(related, 2) for z in related if z not in (x, y))
    yield from ([ge(size, x * unit) for unit in _ELEMENTS] for size in sizes for x in (ONE, *numbers, *products))


def _from_first_proved(call: Call, actual: Rewriter, ladder: Ladder) -> Ladder:
    def holds(guess: Cond) -> bool:
        return prove(call.state.context, actual.cond(guess), Effort.NORMAL)

    if holds(ladder[0]):
        return ladder
    if not ladder[1:] or not holds(ladder[-1]):
        return []
    return next(ladder[n:] for n in range(1, len(ladder)) if holds(ladder[n]))
