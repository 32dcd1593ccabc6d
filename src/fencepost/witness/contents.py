"""Contents to try for the caller's buffers and for images: one value throughout, or two in turn.

A list of matches outgrows its room on such data, and a guard that is off by one lets such a value through. An index or
a length that the code takes on trust is left alone, since the caller may answer for its range.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fencepost.ir.labels import PIXELS, odd_label
from fencepost.ir.nodes import Declared, Function
from fencepost.ir.parameters import parts_of
from fencepost.replay.plan import Outcome
from fencepost.symex.run import Run
from fencepost.symex.values import COUNT
from fencepost.terms import Atom, Cond, Valuation, variables_in
from fencepost.witness.command import Inputs
from fencepost.witness.reals import FLOATS, rest_on_floats

_FLOAT_PAIRS = ((0.0, 0.0), (2.0, 2.0), (0.5, 0.5), (2.0**32, 2.0**32), (-2.0, -2.0), (0.0, 2.0**32))
_EDGES = (0.0, 1.0, 0.5, 0.25, 2.0, -1.0)
_FAR = 3.0 * 2**20  # a float that is beyond any guard, and still converts to an integer
_LARGEST_NUMBER = 8  # bytes
_MOST_INDICES = 8
_SHORT = 200_000  # steps of a replay that is worth repeating with fewer contents

Pair = tuple[float, float]
Replay = Callable[[Inputs], Outcome]


class Buffer(NamedTuple):
    name: str
    is_float: bool
    most: int = 0  # of its integers; a struct can only be cleared
    is_signed: bool = False

    def holding(self, pair: Pair) -> Inputs:
        even, odd = pair if self.is_float or self.is_signed else (int(n) % (self.most + 1) for n in pair)
        return {f"each({self.name})": even} | ({odd_label(self.name): odd} if odd != even else {})


def of_entry(run: Run, entry: Function) -> list[Buffer]:
    plain = set(run.buffers) - run.structs - {tensor.name for tensor in run.tensors.arguments}
    return [_buffer(part.name, part.declared) for part in parts_of(run.program, entry, run.plain) if part.name in plain]


def _buffer(name: str, declared: Declared) -> Buffer:
    if declared.pointee > _LARGEST_NUMBER or declared.element in ("bool", "_Bool"):
        return Buffer(name, False, int(declared.pointee == 1))
    return of_numbers(name, declared.element in FLOATS, declared.pointee, not declared.unsigned)


def of_numbers(name: str, is_float: bool, size: int, is_signed: bool) -> Buffer:
    return Buffer(name, is_float, (1 << 8 * size - is_signed) - 1, is_signed)


class Filler:
    """For one model. The `given` inputs keep what the user has assumed of the contents."""

    def __init__(
        self, run: Run, buffers: list[Buffer], conds: list[Cond], goal: Cond, model: Valuation, given: Inputs
    ) -> None:
        assumed = {atom.name for atom in run.contents_assumed}
        self._buffers = [buffer for buffer in buffers if f"each({buffer.name})" not in assumed]
        self._run, self._conds, self._goal, self._model, self._given = run, conds, goal, model, given
        self._reads = {b: [v for v in variables_in(*conds) if v.name == f"`{b.name}`"] for b in self._buffers}
        self._seen = {b: list(dict.fromkeys(map(model.atom, read))) or [0] for b, read in self._reads.items()}
        self._decisive = [v for v in variables_in(goal) if v.role == "data" and not _is_count(run, v)]
        self.is_trusted = False  # the access has been seen to take an index on trust

    def find(self, replay: Replay) -> tuple[Inputs, Outcome] | None:
        """Contents that show the fault, and their replay."""
        tested = {v for read in self._reads.values() for v in read}
        is_length = any(_limits(cond, tested, self._goal) for cond in self._conds)
        for data in self._pixels():
            if (outcome := replay(data)).fault:
                return data, outcome
        tries = self._indices() if self._decisive else () if is_length else self._matches()
        for data in map(dict, dict.fromkeys(tuple(data.items()) for data in tries if data)):
            if (outcome := replay(data)).fault:
                sources = self._sources() if self._decisive else self._links(data)
                self.is_trusted = bool(sources) and not _is_checked(sources, data, replay)
                return None if self.is_trusted else _fewest(data, outcome, replay)
        return None

    def _filled(self, integers: Callable[[Buffer], Pair], floats: Pair = (0.0, 0.0)) -> Inputs:
        fills = (buffer.holding(floats if buffer.is_float else integers(buffer)) for buffer in self._buffers)
        return {name: value for fill in fills for name, value in fill.items()}

    def _alike(self, buffer: Buffer) -> Pair:
        return self._seen[buffer][0], self._seen[buffer][0]

    def _apart(self, buffer: Buffer) -> Pair:
        first, *others = self._seen[buffer]
        return first, [*others, int(not first)][0]

    def _pixels(self) -> list[Inputs]:
        """Any image is fair."""
        read = [self._model.atom(v) % 256 for v in variables_in(*self._conds) if v.role == "data"]
        return [{PIXELS: n} for n in dict.fromkeys([255, *read[:1], 128]) if n and read and PIXELS in self._run.inputs]

    def _matches(self) -> Iterator[Inputs]:
        """The plainest come first."""
        yield from map(self._filled, (lambda _: (0, 0), lambda _: (1, 1), self._alike, self._apart))
        if rest_on_floats(*self._conds) or not any(self._reads.values()):
            yield from (self._filled(self._alike, pair) for pair in _FLOAT_PAIRS)

    def _sources(self) -> list[Buffer]:
        """Those of which the index may be made."""
        named = [buffer for buffer, read in self._reads.items() if set(read) & set(self._decisive)]
        return named or [buffer for buffer in self._buffers if buffer.is_float == rest_on_floats(self._goal)]

    def _indices(self) -> Iterator[Inputs]:
        """A guard most often has its edge at an input."""
        sources, plain = self._sources(), self._filled(self._alike)
        if sources and sources[0].is_float:
            edges = (*(n for n in self._given.values() if isinstance(n, float)), *_EDGES)
            yield from (plain | _each(sources, n) for n in edges)
            yield from (plain | _each([source], -1.0) for source in sources)
            return
        inputs = (n + step for step in (0, -1) for n in self._given.values() if isinstance(n, int))
        most = min((source.most for source in sources), default=-1)
        numbers = dict.fromkeys((*map(self._model.atom, self._decisive), *inputs, most))
        for n in [n for n in numbers if 0 <= n <= most][:_MOST_INDICES]:
            yield plain | _each(sources, n)

    def _links(self, data: Inputs) -> list[Buffer]:
        """Those from which a variable of a loop may take the index, as from a list's next."""
        used = [b for b in self._buffers if data[f"each({b.name})"] or data.get(odd_label(b.name))]
        return [] if self._run.links.isdisjoint(self._goal.variables) else [b for b in used if not b.is_float]


def _is_checked(sources: list[Buffer], data: Inputs, replay: Replay) -> bool:
    """Whether the code sees to the range itself: far values are refused, or all come to the same place."""

    def with_all(value: float) -> Outcome:
        labels = {odd_label(source.name) for source in sources}
        return replay({name: n for name, n in data.items() if name not in labels} | _each(sources, value))

    if sources[0].is_float:
        return all(_agree(with_all(far), with_all(far / 3)) for far in (_FAR, -_FAR))
    most = min(source.most for source in sources)
    if data == data | _each(sources, most) and _is_clean(with_all(most - 1)):
        return True  # a table lacks only the last value of the type
    return _agree(with_all(most), with_all(most // 3))


def _each(buffers: Iterable[Buffer], value: float) -> Inputs:
    return {f"each({buffer.name})": value for buffer in buffers}


def _is_count(run: Run, atom: Atom) -> bool:
    return atom.name == COUNT or atom in run.tickets


def _limits(cond: Cond, tested: set[Atom], goal: Cond) -> bool:
    """Whether a number from a buffer is a bound on what the access depends on."""
    if cond.parts:
        return not tested.isdisjoint(cond.variables) and any(_limits(part, tested, goal) for part in cond.parts)
    return cond.kind == "ge" and not tested.isdisjoint(cond.variables) and bool(cond.variables & goal.variables)


def _is_clean(outcome: Outcome) -> bool:
    return not (outcome.first or outcome.stuck)


def _agree(a: Outcome, b: Outcome) -> bool:
    if a.fault and b.fault:
        return bool(a.fault.overrun) and a.fault.overrun == b.fault.overrun and not a.fault.cause
    return _is_clean(a) and _is_clean(b)


def _fewest(data: Inputs, outcome: Outcome, replay: Replay) -> tuple[Inputs, Outcome]:
    for name in reversed([*data]) if len(data) > 1 and outcome.steps < _SHORT else ():
        fewer = {other: value for other, value in data.items() if other != name}
        if (trial := replay(fewer)).fault:
            data, outcome = fewer, trial
    return data, outcome
