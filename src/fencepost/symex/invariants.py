"""Guesses at what a loop keeps true. A guess is used only once it is proved on entry and across a round."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import combinations, product
from math import gcd
from typing import NamedTuple, TypeVar

from fencepost.prover import Context, bounds_without, stepped
from fencepost.symex.integers import limits
from fencepost.symex.values import FROM_OUTSIDE, UNINITIALISED
from fencepost.terms import (
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    atoms_in,
    chosen_from,
    const,
    div,
    eq,
    ge,
    le,
    lt,
    mod,
    variables_in,
)

K = TypeVar("K")
_MOST_TESTS = 12
_MOST_DATA = 8  # values from buffers that a variable may depend on, and still be worth guesses
CROWD = 16  # variables that change unevenly in one loop
_LONGEST_CYCLE = 32
_MOST_RELATED = 48  # variables, of which each pair is compared


class Variable(NamedTuple):
    """A value that changes from round to round, as the rough pass saw it."""

    symbol: Atom
    start: Poly
    bits: int
    step: Poly | None  # if it advances evenly
    nexts: list[tuple[Context, Poly]]
    is_option: bool = False  # of the command line, and so unrelated to the others
    is_noise: bool = False  # it takes in data of which nothing is known, so no guess would hold
    is_mark: bool = False  # on rows, of which only upper bounds matter

    @property
    def is_link(self) -> bool:
        """Whether it takes its next value from a buffer, as an index into a linked list does."""
        return any(arm.atom and arm.top.role == "data" for _, new in self.nexts for arm in arms_of(new, self.symbol))

    @property
    def is_passed_around(self) -> bool:
        """Whether each round leaves it as it is, or gives it another variable's value."""
        news = [new for _, new in self.nexts] if self.step is None and self.bits >= 32 else []
        others = [p for p in chosen_from(news) if p.value is None and p != self.symbol.poly]
        return bool(others) and all(p.atom and p.top.kind == "var" for p in others)

    @property
    def has_one_rule(self) -> bool:
        """Whether it advances unevenly, by a single formula, and is an ordinary number."""
        return self.step is None and len(self.nexts) == 1 and not (self.is_option or self.is_mark)

    @property
    def takes_data(self) -> bool:
        return any(atom.role == "data" for _, new in self.nexts for atom in new.variables())

    def choices(self, born: int) -> list[Cond]:
        """The tests within a round on which its next value depends."""
        return [atom.args[0] for _, new in self.nexts for atom in atoms_in(new, above=born) if atom.kind == "ite"]

    def is_promising(self, born: int) -> bool:
        """A cell that the rough pass only may have hit can turn out never to change."""
        if self.is_noise and not all(new.atom and new.top.kind == "ite" for _, new in self.nexts):
            return False
        return self.start.rank < born and not (self.start.atom and self.start.top.name == UNINITIALISED)


def in_round(variables: Iterable[Variable], rounds: Poly) -> Rewriter:
    """Gives the variables that advance evenly their values after so many rounds."""
    return Rewriter({v.symbol: v.start + rounds * v.step for v in variables if v.step is not None})


def candidates(
    variables: list[Variable], rounds: Poly, born: int, stay: Cond, tests: list[Cond], hopes: list[Cond]
) -> list[Cond]:
    """Conditions on `rounds` and on the symbols of the variables that do not advance evenly.

    `stay` leads to the next round, and `tests` are the comparisons that the body makes.
    """
    even = in_round(variables, rounds)
    untouched = [eq(v.symbol.poly, v.start) for v in variables if v.is_noise and v.is_promising(born)]
    marks = [v for v in variables if v.is_mark and v.step is None]
    untouched += [guess for v in marks for guess in _on_mark(v, rounds, born)]
    variables = [v for v in variables if v.is_promising(born) and not v.is_noise and v not in marks]
    if sum(v.step is None for v in variables) > CROWD:  # most are scratch, which each round sets before it reads it
        read = set(
            variables_in(stay, *tests, *(new for v in variables for _, new in v.nexts if v.symbol in new.variables()))
        )
        variables = [v for v in variables if v.step is not None or v.symbol in read]
    uneven = [v for v in variables if v.step is None]
    known = {rounds.top, *(v.symbol for v in (*uneven, *marks))}

    def usable(cond: Cond) -> bool:
        return cond.rank > born and all(v in known for v in variables_in(cond, above=born))

    found = [even.cond(hope) if hope.rank > born else le(rounds, 0) | hope for hope in hopes]
    previous = Rewriter({rounds.top: rounds - 1})
    for part in map(even.cond, stay.conjuncts):
        if variables_in(part, above=born) == [rounds.top]:
            for side in (ge(part.poly, 1), le(part.poly, -1)) if part.kind == "ne" else (part,):
                found += [previous.cond(side), le(rounds, 0) | previous.cond(side)]
    for v in variables:
        if v.step != ZERO:
            now = even.poly(v.symbol.poly)
            found += [ge(now), *(le(now, limits(v.bits, signed)[1]) for signed in (True, False))]
            found.append(ge(now, limits(v.bits, True)[0]))
    comparisons = list(dict.fromkeys(c for test in (stay, *tests) for c in comparisons_in(test)))
    # One that each round sets to the same value, as a launch does its temporaries, keeps pace with no other.
    related = [v for v in variables if not v.is_option and any(new.rank > born for _, new in v.nexts)]
    if sum(v.step is None for v in related) > CROWD:
        tested = set(variables_in(stay, *tests))
        related = [v for v in related if v.step is not None or v.symbol in tested]
    related = related[:_MOST_RELATED]
    options = [v for v in uneven if v.is_option]
    found += [eq(a.symbol.poly, b.symbol.poly) for a, b in combinations(options, 2) if _alike(a, b)]
    unset = [v for v in options if v.start.value == -1]  # until a flag says that it has been found
    found += [eq(flag.symbol.poly) | ge(v.symbol.poly) for v in unset for flag in options if flag.start == ZERO]
    for v in uneven:
        own = [even.cond(guess) for guess in _uneven(v, related if v in related else [], rounds, born, comparisons)]
        # A short last round may break the pace, but then no further round runs.
        last = [even.cond(~part) for part in stay.conjuncts[:1] if v.symbol in part.variables]
        found += own + [guess | done for done in last for guess in own if rounds.top in guess.variables]
    return [cond for cond in dict.fromkeys(found) if usable(cond)] + untouched


def _on_mark(v: Variable, rounds: Poly, born: int) -> Iterator[Cond]:
    yield le(v.symbol.poly, v.start + rounds)
    for context, new in v.nexts:
        bounds = [bound for arm in arms_of(new, born) for bound in bounds_without(context, arm, born, upper=True)[:2]]
        yield from (le(v.symbol.poly, bound) for bound in bounds)


def caps(v: Variable, born: int) -> Iterator[Cond]:
    """A count that is raised only below a limit stays within it, if it starts so. That is for an outer loop to keep."""
    for p in (p for choice in v.choices(born) for p in comparisons_in(choice)) if greatest_step(v, born) else ():
        slope, rest = _unstepped(p).split(v.symbol)
        if slope.value in (1, -1) and rest.rank < born:
            yield le(v.start, -rest if slope.value == 1 else rest + 1)


def capacities(sizes: list[Variable], variables: list[Variable], born: int) -> Iterator[Cond]:
    """A block that is replaced has room for some variable's worth of elements, if it has when it is new."""
    for size, v in product(sizes, variables):
        news = (arm for _, new in size.nexts for arm in arms_of(new, born))
        counts = [arm for _, new in v.nexts for arm in arms_of(new, born) if arm.rank > born]
        for room, count in product(news, counts if v is not size else ()):
            unit, rest = room.divide(count)
            if unit != ZERO and max(unit.rank, rest.rank) < born:
                yield eq(size.symbol.poly, unit * v.symbol.poly + rest)
                yield ge(size.symbol.poly, unit * v.symbol.poly + rest)


def tallies(cursors: list[tuple[Variable, int]], counts: list[Variable], born: int) -> Iterator[Cond]:
    """An inner loop, whose rounds are not known, may count what it appends to a vector with elements of this size."""
    hidden = [(v, unit) for v, unit in (*cursors, *((v, 1) for v in counts)) if v.step is None and not _paces(v, born)]
    for (v, unit), (other, pace) in combinations(hidden[:CROWD], 2):
        if v not in counts:
            yield eq((v.symbol.poly - v.start) * pace, (other.symbol.poly - other.start) * unit)


def latest(variables: list[Variable], rounds: Poly, born: int, stay: Cond) -> list[Cond]:
    """Numbers that each round reads anew, such as a frame's sizes, keep what it has tested and made of them."""
    news = {v.symbol: v.nexts[0][1] for v in variables if len(v.nexts) == 1 and not v.is_option}
    read = {new.top: symbol.poly for symbol, new in news.items() if new.atom and new.top.name == FROM_OUTSIDE}
    facts = [*stay.conjuncts, *(eq(symbol.poly, new) for symbol, new in news.items() if not new.atom)]
    made = {symbol for symbol, new in news.items() if (own := variables_in(new, above=born)) and read.keys() >= {*own}}
    facts = [f for f in facts if {*variables_in(f, above=born)} - made <= read.keys() and f.variables & read.keys()]
    facts += [
        f
        for v in variables
        if v.symbol in made
        for f in (ge(v.symbol.poly), le(v.symbol.poly, limits(v.bits, True)[1]))
    ]
    return [le(rounds, 0) | fact for fact in map(Rewriter(read).cond, facts[: _MOST_TESTS * 2])]


def exchanged(variables: Mapping[K, Variable]) -> list[K]:
    """Those that only take each other's values, which are all the same, as the offsets of swapped buffers do."""
    still = {key: v for key, v in variables.items() if v.step is None and v.nexts and _is_copied(v)}
    while True:
        starts = Rewriter({v.symbol: v.start for v in still.values()})
        kept = {key: v for key, v in still.items() if all(starts.poly(new) == v.start for _, new in v.nexts)}
        if len(kept) == len(still):
            return list(kept)
        still = kept


def _is_copied(v: Variable) -> bool:
    return all(arm == v.start or arm.atom for _, new in v.nexts for arm in arms_of(new, 0))


def noisy(variables: Mapping[K, Variable]) -> list[K]:
    """Those that take an unbounded number from a buffer, as a sum or an array of loaded values does."""
    found: dict[K, Atom] = {}

    @cache
    def is_noise(context: Context, p: Poly, own: Poly, bits: int) -> bool:
        if sum(v.role == "data" for v in p.variables()) > _MOST_DATA:
            return True
        for atom in [m[0] for m, _ in p.terms if len(m) == 1]:
            lo, hi = context.atom_range(atom)
            if hi - lo + 1 < 1 << max(8, min(bits, 32)):
                continue
            if atom.kind == "var" and (atom.role == "data" or atom in found.values()):
                return True
            if atom.kind == "ite" and all(v.role != "data" for v in atom.args[0].variables):
                arms = [arm for arm in atom.args[1:] if arm != own or p != atom.poly]
                if all(is_noise(context, arm, own, bits) for arm in arms):
                    return True
        return False

    while more := {
        key: v.symbol
        for key, v in variables.items()
        if v.step is None
        and key not in found
        and any(is_noise(context, p, v.symbol.poly, v.bits) for context, new in v.nexts for p in (new, v.start))
    }:
        found |= more
        is_noise.cache_clear()
    return list(found)


def padding(stay: Cond, rounds: Poly) -> Iterator[Cond]:
    """`while (n % 32) n++` stops at the next multiple, and `n--` at the one before."""
    tests = [part for part in stay.conjuncts if not part.parts]
    for atom in (atom for test in tests for atom in test.poly.atoms() if atom > rounds.top):
        if atom.kind == "mod" and atom.args[1].rank < rounds.top:
            (step, start), unit = atom.args[0].split(rounds.top), atom.args[1]
            if step.value in (1, -1) and start.rank < rounds.top:
                yield le(rounds, div(start * step + unit - 1, unit) * unit - start * step)


def _alike(a: Variable, b: Variable) -> bool:
    """As after `width = height = atoi(optarg)`."""
    renamed = Rewriter({a.symbol: b.symbol.poly})
    return a.start == b.start and [renamed.poly(new) for _, new in a.nexts] == [new for _, new in b.nexts]


def comparisons_in(cond: Cond) -> Iterator[Poly]:
    work, seen = [cond], set()
    while work:
        if (cond := work.pop()) not in seen:
            seen.add(cond)
            work += reversed(cond.parts)
            if not cond.parts and cond.poly.value is None:
                yield cond.poly


def _uneven(v: Variable, variables: list[Variable], rounds: Poly, born: int, comparisons: list[Poly]) -> Iterator[Cond]:
    x = v.symbol.poly
    yield from (ge(x, v.start), le(x, v.start), ge(x, 1), ge(x, -1))
    yield from (ge(x, v.start + rounds), le(x, v.start + rounds), le(x, v.start - rounds))
    yield from _cycle(v, rounds)
    if v.start.value == -1:  # for "none yet", which the first round may replace
        yield le(rounds, 0) | ge(x)
    slopes = (arm.split(v.symbol)[0].value for _, new in v.nexts for arm in arms_of(new, born))
    if -1 in slopes:  # a place that is reflected at an image's edge
        yield from (ge(x, -(1 << 30)), le(x, 1 << 30))
    if (unit := gcd(v.start.content, v.start.constant)) > 1 and any(new.rank != v.symbol for _, new in v.nexts):
        yield eq(mod(x, unit))
    changes = [new - x for _, new in v.nexts]
    is_irregular = v.takes_data or any(arm.rank > born for change in changes for arm in arms_of(change, born))
    if is_irregular and (unit := unit_of(changes, born)) > 1:
        yield eq(mod(x - v.start, unit))
    for other in variables:
        if other.step is None and v.symbol < other.symbol:  # a count and a cursor that advance together
            for a, b in product(_paces(v, born)[:1], _paces(other, born)[:1]):
                yield eq((x - v.start) * b, (other.symbol.poly - other.start) * a)
        if other is not v and other.step != ZERO and other.bits == v.bits:
            y = other.symbol.poly
            if any(new == y for _, new in v.nexts):  # as in Euclid's algorithm
                yield eq(y, other.start) | le(x, other.start)
            yield from (le(x, y), lt(x, y), le(x, y + 1), le(x - v.start, y - other.start), ge(x, y))
            if other.step is None and v.symbol < other.symbol:
                yield from (eq(x - v.start + y - other.start, rounds * n) for n in (0, 1))
                yield from _turns(v, other, rounds, born)
    yield from _bisection(v, variables, born)
    yield from _quotients(v, variables)
    yield from _triangle(v, variables, rounds, born)
    tested = [*comparisons, *(p for c in v.choices(born) for p in comparisons_in(c))]
    own = [p for p in dict.fromkeys((*tested, *map(_unstepped, tested))) if p.split(v.symbol)[0].value]
    yield from _marks(v, own[:_MOST_TESTS], born)
    for p in own[:_MOST_TESTS]:
        slack = abs(p.split(v.symbol)[0].value or 0)
        yield from (ge(p), ge(p, -slack), le(p, -1), le(p, slack - 1))
    for context, new in v.nexts:
        change = new - x
        for arm in arms_of(change, born):
            if arm.rank <= born and arm != ZERO:
                yield from (le(x, v.start + rounds * arm), ge(x, v.start + rounds * arm))
                if arm.value is not None and abs(arm.value) > 1:
                    yield eq(mod(x - v.start, abs(arm.value)))
        for bound in bounds_without(context, change, born, upper=True)[:2]:
            yield le(x, v.start + rounds * bound)
        yield from _hull(v, context, new, born) if v.start.value is None else _outdone(v, context, new, rounds, born)
        for arm in arms_of(new, born):
            yield from (le(x, bound) for bound in bounds_without(context, arm, born, upper=True))
            yield from (ge(x, bound) for bound in bounds_without(context, arm, born, upper=False))
            # A variable that copies the index (the best so far) is bounded as the index is.
            for other in variables:
                if other is not v and other.symbol in arm.atoms():
                    if other.step is not None and abs(other.step.value or 0) > 1:
                        yield eq(mod(x - v.start, abs(other.step.constant)))
                    swap = Rewriter({other.symbol: x - arm + other.symbol.poly})
                    yield from (ge(swap.poly(p)) for p in comparisons[:_MOST_TESTS] if other.symbol in p.atoms())


def _unstepped(p: Poly) -> Poly:
    """A limit that is tested after a count may have moved is also one at the start of the next round."""
    return stepped(p).base + p.constant


def _marks(v: Variable, comparisons: list[Poly], born: int) -> Iterator[Cond]:
    """A count that is lowered whenever a round has filled it, as that of a staging buffer is, stays below that mark."""
    for p in comparisons if v.takes_data else ():
        bare = Rewriter({added: ZERO for added in variables_in(p, above=born) if added.role == "data"}).poly(p)
        slope, rest = bare.split(v.symbol)
        if rest.value is not None:
            yield lt(bare, 0) if slope.constant > 0 else ge(bare)


def extremes(v: Variable, context: Context, new: Poly, born: int) -> Iterator[Cond]:
    """For a variable that keeps its value, or takes one that `context` bounds."""
    yield from _hull(v, context, new, born)
    for arm in _replacements(v, new, born):
        if context.range(arm)[1] < limits(v.bits, True)[1]:
            yield from (le(v.symbol.poly, bound) for bound in bounds_without(context, arm, born, upper=True)[:2])


def _hull(v: Variable, context: Context, new: Poly, born: int) -> Iterator[Cond]:
    """The first value may lie on either side of the later ones, so that neither bounds the variable alone."""
    if news := _replacements(v, new, born):
        ends, (least, most) = [n for p in (v.start, *news) for n in context.range(p)], limits(v.bits, True)
        yield from [ge(v.symbol.poly, min(ends))] * (min(ends) > least)
        yield from [le(v.symbol.poly, max(ends))] * (max(ends) < most)


def _outdone(v: Variable, context: Context, new: Poly, rounds: Poly, born: int) -> Iterator[Cond]:
    """A maximum or a minimum leaves its first value in the first round, if that is beyond all the others."""
    is_extreme = new.atom and new.top.kind == "ite" and v.symbol in new.top.args[0].variables
    if is_extreme and v.symbol.poly in new.top.args[1:] and (news := _replacements(v, new, born)):
        ends = [n for p in news for n in context.range(p)]
        yield from [le(rounds, 0) | ge(v.symbol.poly, min(ends))] * (min(ends) > v.start.constant)
        yield from [le(rounds, 0) | le(v.symbol.poly, max(ends))] * (max(ends) < v.start.constant)


def _replacements(v: Variable, new: Poly, born: int) -> list[Poly]:
    return [arm for arm in arms_of(new, born) if v.symbol not in arm.variables()]


def _turns(a: Variable, b: Variable, rounds: Poly, born: int) -> Iterator[Cond]:
    """Each round moves one of two cursors or both, as in a merge or in the way back through an alignment."""
    ways = [set(_changes(v, born)) for v in (a, b)]
    if all(way in ({0, 1}, {0, -1}) for way in ways):
        first, second = (
            (v.symbol.poly - v.start) * (1 if 1 in way else -1) for v, way in zip((a, b), ways, strict=True)
        )
        yield ge(first + second, rounds)


def _bisection(v: Variable, variables: list[Variable], born: int) -> Iterator[Cond]:
    """A cursor that moves by part of a shrinking length never passes the end of the first range."""
    moved = v.symbol.poly - v.start
    for arm in (arm for _, new in v.nexts for arm in arms_of(new - v.symbol.poly, born)):
        for atom, other in product(arm.atoms(), variables):
            stride = arm.split(atom)[0].value or 0
            if atom.kind == "div" and atom.args[0] == other.symbol.poly and other is not v and stride > 0:
                yield from (le(moved, (other.start - other.symbol.poly) * stride), eq(mod(moved, stride)))


def _quotients(v: Variable, variables: list[Variable]) -> Iterator[Cond]:
    """A count that each round takes from a vector's end, which is in bytes."""
    for (_, new), other in product(v.nexts[:1], variables):
        for unit in {atom.args[1] for atom in new.atoms() if atom.kind == "div" and atom.args[1].value}:
            if other is not v and any(div(end, unit) == new for _, end in other.nexts[:1]):
                yield eq(v.symbol.poly, div(other.symbol.poly, unit))


def _triangle(v: Variable, variables: list[Variable], rounds: Poly, born: int) -> Iterator[Cond]:
    """A sum whose terms advance evenly, as the cursor of a packed triangle does."""
    for first, growth in _progressions(v, variables, rounds, born):
        yield eq((v.symbol.poly - v.start) * 2, rounds * first * 2 + rounds * (rounds - 1) * growth)


def tips(variables: list[Variable], rounds: Poly, born: int, stay: Cond) -> Iterator[Cond]:
    """A search for the row of a packed triangle, whose rows get shorter, ends before they are empty."""
    for v in (v for v in variables if v.step is None and v.symbol in stay.variables):
        for first, growth in _progressions(v, variables, rounds, born):
            yield le((first + rounds * growth) * growth, 0)


def _progressions(v: Variable, variables: list[Variable], rounds: Poly, born: int) -> Iterator[tuple[Poly, Poly]]:
    """What the first round may add, and by which constant that grows."""
    even = in_round(variables, rounds)
    for _, new in v.nexts[:1]:
        for arm in arms_of(new - v.symbol.poly, born):
            growth, first = even.poly(arm).split(rounds.top)
            if growth.value and first.rank < born:
                yield first, growth


def _cycle(v: Variable, rounds: Poly) -> Iterator[Cond]:
    """For a variable that runs through a few constants, such as the stage of a double buffer."""
    x, seen = v.symbol.poly, [v.start]
    for now in seen:
        if now.value is None or len(seen) > _LONGEST_CYCLE:
            yield le(x, 1)
            return
        seen += {Rewriter({v.symbol: now}).poly(new) for _, new in v.nexts}.difference(seen)
    values = [p.constant for p in seen]
    yield from (ge(x, min(values)), le(x, max(values)), eq(x, mod(rounds + v.start, len(values))))


def is_scaled(new: Poly, symbol: Atom, born: int) -> bool:
    """Whether the next value is a multiple or a quotient of the last, wraps aside."""
    arms = [arm for arm in arms_of(new, born) if all(atom.kind != "mod" for atom in atoms_in(arm, above=born))]
    return any(symbol in arm.variables() and arm.split(symbol)[0].value not in (1, -1) for arm in arms)


def _changes(v: Variable, born: int) -> list[int | None]:
    """What each way through a round adds, where that is a constant."""
    return [arm.value for _, new in v.nexts for arm in arms_of(new - v.symbol.poly, born)]


def short_of_end(test: Cond, rounds: Poly) -> Cond:
    """`i < n`, for the test `i != n`."""
    return le(test.poly if test.poly.split(rounds.top)[0].range()[0] > 0 else -test.poly, -1)


def greatest_step(v: Variable, born: int) -> Poly | None:
    """Of a count that some rounds raise, or an inner loop."""
    steps = [stepped(new - v.symbol.poly) for _, new in v.nexts]
    if all(step.base == ZERO and step.least >= 0 for step in steps):
        return const(most) if (most := max((step.most for step in steps), default=0)) else None
    (context, new), *others = v.nexts
    if others or not new.atom or new.top.kind != "var" or new.top.role != "vague":
        return None
    bound = bounds_without(context, new - v.symbol.poly, born, upper=True)[0]
    return bound if context.range(bound)[1] > 0 and bound.constant < 1 << 31 else None


def unit_of(changes: list[Poly], born: int) -> int:
    """What all of them are multiples of."""
    return gcd(*(n for change in changes for arm in arms_of(change, born) for n in (arm.content, arm.constant))) or 1


def _paces(v: Variable, born: int) -> list[int]:
    changes = _changes(v, born)
    return [change for change in dict.fromkeys(changes) if change]


def arms_of(p: Poly, born: int, depth: int = 3) -> list[Poly]:
    choice = next((a for a in p.atoms() if a.kind == "ite" and a > born), None)
    if choice is None or not depth:
        return [p]
    a, b = p.split(choice)
    return [arm for option in choice.args[1:] for arm in arms_of(a * option + b, born, depth - 1)]
