"""Which sizes fault, over one or two inputs.

A size is safe if no obligation can stay open there, and faulting if a replay says so. In a long range, where one
formula for the guilty thread is proved to break an obligation at every size, a sample that has both ends is replayed.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from fencepost.config import Axis
from fencepost.errors import UsageError
from fencepost.ir.nodes import Function, short_title
from fencepost.prover import smt
from fencepost.results import Finding, Map, Range, Row, without
from fencepost.symex.obligations import Obligation, in_full
from fencepost.symex.run import Run
from fencepost.terms import (
    Atom,
    Cond,
    Poly,
    Rewriter,
    Valuation,
    all_of,
    between,
    const,
    div,
    eq,
    le,
    mod,
    variable,
    variables_in,
)
from fencepost.witness.confirm import Confirmer
from fencepost.witness.search import Search
from fencepost.witness.tensors import confirmer_for

_LONG = 32  # sizes in a range, past which a sample of this many is replayed
_FEWER_AFTER = 4096  # replays, after which a sample is only the ends
_SKETCH = 400  # sizes
_TIME = "time ran out; raise --timeout or narrow --over"
Guess = dict[Atom, Poly]  # each variable as a function of the size


def chart(
    run: Run, entry: Function, axes: tuple[Axis, ...], deadline: float, pinned: dict[str, int] | None = None
) -> Map:
    """Inputs that are neither mapped nor pinned may have any value."""
    pinned, inputs = pinned or {}, run.inputs
    for axis in axes:
        if axis.name not in inputs:
            raise UsageError(f"--over {axis.name}: not an input of the entry; there are: {', '.join(inputs) or 'none'}")
    confirmer = confirmer_for(run)(run, entry, deadline, {})
    fixed = [eq(inputs[name], value) for name, value in pinned.items()]
    rows = [[eq(inputs[a.name], n)] for a in axes[1:] for n in range(a.lo, a.hi + 1)] or [[]]
    surveyor = _Surveyor(run, confirmer, axes[0])
    found = [surveyor.row([*fixed, *row]) for row in rows]
    return Map(short_title(entry.title), axes, found, surveyor.replayed, list(surveyor.reasons), pinned)


def sketch(run: Run, entry: Function, finding: Finding, deadline: float) -> list[Map]:
    """The sizes around a witness, in the input that its condition names first."""
    values = {
        name: int(n) for name, n in finding.witness.items() if name in run.inputs and run.inputs[name].value is None
    }
    if not values or finding.missing:
        return []
    text = " ".join(finding.condition)
    name = min(values, key=lambda name: (text.find(name) % (len(text) + 1), -values[name]))
    lo, hi = (run.accepted or run.root).range(run.inputs[name])
    start = max(lo, (size := values.pop(name)) - _SKETCH // 2)
    return [
        chart(run, entry, (Axis(name, min(start, size), max(size, min(hi, start + _SKETCH - 1))),), deadline, values)
    ]


def _merged(ranges: list[Range]) -> list[Range]:
    merged: list[Range] = []
    for lo, hi in sorted(ranges):
        if merged and lo <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(hi, merged[-1][1])
        else:
            merged.append((lo, hi))
    return merged


class _Undecided(Exception):
    pass


class _Surveyor:
    def __init__(self, run: Run, confirmer: Confirmer, axis: Axis) -> None:
        self.run, self.confirmer, self.axis = run, confirmer, axis
        self.replayed, self.reasons = 0, dict[str, None]()
        size = run.inputs[axis.name]
        self.size = size if size.value is None else variable(axis.name, size.value, size.value + 1, "input")
        self.pin = eq(self.size, size)  # where the assumptions leave one size

    def row(self, fixed: list[Cond]) -> Row:
        faulting: list[Range] = []
        unknown: list[Range] = []
        for obligation in sorted(in_full(self.run.open), key=lambda o: o.goal is None):
            if self.run.is_partial(obligation) and obligation.goal is None:
                unknown.append(self.axis[1:])
                self.reasons[obligation.reason or "the length of a pointer parameter is not known; see `check`"] = None
            elif usual := self.confirmer.usual(obligation):
                walk = _Walk(self, usual, fixed)
                for found, is_fault in walk.over(without([self.axis[1:]], faulting)):
                    (faulting if is_fault else unknown).append(found)
        return Row(_merged(faulting), without(_merged(unknown), faulting))


class _Walk:
    """Goes up through the sizes at which one obligation may fail."""

    def __init__(self, surveyor: _Surveyor, obligation: Obligation, fixed: list[Cond]) -> None:
        self.surveyor, self.obligation, self.size = surveyor, obligation, surveyor.size
        situation, goal = obligation.situation, obligation.goal
        self.conds = [
            *situation.context.conds,
            *fixed,
            surveyor.pin,
            le(situation.usage, surveyor.run.options.max_memory),
        ]
        self.conds += [~goal] if goal else []
        self.is_exact = goal is not None and all(v.role not in ("data", "vague") for v in goal.variables)
        self.others = [v for v in variables_in(*self.conds, *surveyor.run.inputs.values()) if v is not self.size.top]
        inputs = [v for v in self.others if v.role == "input"]
        self.search = Search(self.conds, situation.context, inputs, situation.usage, surveyor.confirmer.deadline)
        self.models: dict[int, Valuation] = {}
        self.starts: list[int] = []  # of the ranges so far
        self._is_hopeless = False  # a long range did not replay

    def over(self, gaps: list[Range]) -> Iterator[tuple[Range, bool]]:
        at, pending = gaps[0][0] if gaps else 0, gaps[::-1]
        try:
            while pending and (at := self._next(max(at, pending[-1][0]), gaps[-1][1])) <= gaps[-1][1]:
                while pending[-1][1] < at:
                    pending.pop()
                if at >= pending[-1][0]:
                    self.starts.append(at)
                    for (lo, hi), is_fault in self._range(at, pending[-1][1]):
                        yield (lo, hi), is_fault
                        at = hi + 1
        except _Undecided:
            late = time.monotonic() > self.search.deadline
            self.surveyor.reasons[_TIME if late else f"{self.obligation.reason}; the solver gave up"] = None
            yield (at, gaps[-1][1]), False

    def _solve(self, ask: Callable[[int], smt.Answer]) -> Valuation | None:
        for limit in (smt.SHORT, smt.LONG):
            if (answer := ask(limit)).status != "unknown":
                return answer.model
        raise _Undecided

    def _least(self, lo: int, hi: int, within: Callable[[int, int], Valuation | None], found: int | None = None) -> int:
        """The least size in lo..hi that has a model, or hi + 1. It alternates between checking the best and halving."""
        best, halves = hi + 1 if found is None else found, False
        while lo < best:
            top = (lo + best - 1) // 2 if halves else best - 1
            if model := within(lo, top):
                best = model.poly(self.size)
            else:
                lo = top + 1
            halves = not halves and best <= hi
        return best

    def _failing(self, lo: int, hi: int) -> Valuation | None:
        pins, extra = ({self.size.top: lo}, []) if lo == hi else ({}, [between(self.size, lo, hi)])
        if lo > self.size.top.hi or hi < self.size.top.lo:
            return None
        if model := self._solve(lambda limit: self.search.ask(pins, *extra, limit=limit)):
            self.models[model.poly(self.size)] = model
        return model

    def _next(self, lo: int, hi: int) -> int:
        """Faults tend to come at even intervals."""
        guess = 2 * self.starts[-1] - self.starts[-2] if len(self.starts) > 1 else lo
        return self._least(lo, hi, self._failing, guess if lo <= guess <= hi and self._predicted(guess) else None)

    def _predicted(self, size: int) -> Valuation | None:
        for step in (1, *([self.starts[-1] - self.starts[-2]] if len(self.starts) > 1 else [])):
            last, before = self.models.get(size - step), self.models.get(size - 2 * step)
            for earlier in filter(None, (last, before) if last and size not in self.models else ()):
                assert last
                values = {v: 2 * last.atom(v) - earlier.atom(v) for v in self.others} | {self.size.top: size}
                if all(v.lo <= n <= v.hi for v, n in values.items()) and Valuation(values).satisfies(self.conds):
                    self.models[size] = Valuation(values)
        return self.models.get(size)

    def _range(self, start: int, hi: int) -> Iterator[tuple[Range, bool]]:
        at = start
        while at <= hi and (model := self._predicted(at) or self._failing(at, at)):
            if time.monotonic() > self.search.deadline:
                raise _Undecided
            guess, end = (
                self._generalised(at, hi) if at - start == _LONG // 4 or (at - start) % _LONG == _LONG - 1 else ({}, at)
            )
            verdict = self._sampled(guess, at, end) if end - at >= _LONG else None
            end = at if verdict is None else end
            yield (at, end), self._replays(model) if verdict is None else verdict
            at = end + 1

    def _sampled(self, guess: Guess, lo: int, hi: int) -> bool | None:
        """None if each size has to be replayed."""
        count = _LONG if self.surveyor.replayed < _FEWER_AFTER else 2
        sizes = [Valuation({self.size.top: lo + (hi - lo) * n // (count - 1)}) for n in range(count)]
        models = [Valuation(at.given | {v: at.poly(p) for v, p in guess.items()}) for at in sizes]
        self.models[hi] = models[-1]
        if self._is_hopeless or not self._replays(models[0]):
            self._is_hopeless = True
            return False
        return (self.is_exact and all(map(self._replays, models[1:]))) or None

    def _replays(self, model: Valuation) -> bool:
        surveyor, obligation = self.surveyor, self.obligation
        if obligation.goal is None:
            surveyor.reasons[obligation.reason] = None
            return False
        confirmer = surveyor.confirmer
        small = (self._smallest(model) for _ in range(any(v.role == "input" for v in self.others)))
        if confirmer.reproduces(obligation, model, self.conds) or any(
            confirmer.reproduces(obligation, m, self.conds) for m in small
        ):
            surveyor.replayed += 1
            return True
        surveyor.reasons[f"{obligation.reason}; no replay showed a fault"] = None
        return False

    def _smallest(self, model: Valuation) -> Valuation:
        size, old = model.poly(self.size), self.search
        context = self.obligation.situation.context
        search = Search([*self.conds, eq(self.size, size)], context, old.inputs, old.usage, old.deadline)
        self.models[size] = search.shrink(model).model
        return self.models[size]

    def _generalised(self, at: int, hi: int) -> tuple[Guess, int]:
        """The guess that fails the obligation at the most sizes in a row, and the last of them."""
        best: tuple[Guess, int] = {}, at
        for guess in self._guesses(at) if hi - at >= _LONG else ():
            if (end := self._reach(guess, at, hi)) > best[1]:
                best = guess, end
            if end == hi or (end > at and not self._failing(end + 1, end + 1)):
                break
        return best

    def _guesses(self, at: int) -> Iterator[Guess]:
        """The same thread throughout, or one that moves evenly with the size, carrying into the block and the round."""
        yield {v: const(self.models[at].atom(v)) for v in self.others}
        before, last = (self._smallest(self.models[size]) if size in self.models else None for size in (at - 1, at))
        if before and last:
            moving = {v: (self.size - at) * (last.atom(v) - before.atom(v)) + last.atom(v) for v in self.others}
            named = {v.name: v for v in self.others}
            carried = dict(moving)
            for axis in "xyz":
                if (thread := named.get(f"thread.{axis}")) and (block := named.get(f"block.{axis}")):
                    index = moving[block] * (thread.hi + 1) + moving[thread]
                    carried |= {block: div(index, thread.hi + 1), thread: mod(index, thread.hi + 1)}
            yield from (carried, moving) if carried != moving else (moving,)

    def _reach(self, guess: Guess, at: int, hi: int) -> int:
        rewriter = Rewriter(guess)
        holds = all_of([*map(rewriter.cond, self.conds), *(between(p, v.lo, v.hi) for v, p in guess.items())])

        def broken(lo: int, top: int) -> Valuation | None:
            return self._solve(lambda limit: smt.satisfy([~holds, between(self.size, lo, top)], limit))

        try:
            return self._least(at, min(hi, self.size.top.hi), broken) - 1
        except _Undecided:
            return at
