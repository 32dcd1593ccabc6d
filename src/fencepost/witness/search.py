"""Finds values that break an obligation, and shrinks them to the least memory."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from math import isqrt
from typing import NamedTuple

from fencepost.prover import Context, smt
from fencepost.prover.climb import nearby
from fencepost.prover.tactics import degree
from fencepost.terms import TRUE, Atom, Cond, Poly, Rewriter, Valuation, between, const, ge, le, lt, variables_in

_STEEP = 4  # factors in a term, from which Z3 answers at once or not at all
_SMALL_RANGE, _MOST_TRADES = 64, 3
_MOST_CORNERS = 48
_MANY_INPUTS = 4
_ORDINARY, _MOST_SWEPT = 4096, 256  # an input below the first has so many of its lowest values tried in turn
_MOST_MEMORY_QUERIES = 48


class Candidate(NamedTuple):
    model: Valuation
    smallest: bool = False


class Search:
    def __init__(
        self,
        conds: list[Cond],
        context: Context,
        inputs: list[Atom],
        usage: Poly,
        deadline: float,
        followers: Mapping[Atom, Poly] | None = None,
    ) -> None:
        """`followers` are inputs that the conditions make equal to a formula of the others, and move with them."""
        self.followers = followers or {}
        limits = [between(p, atom.lo, atom.hi) for atom, p in self.followers.items()]
        plain = Rewriter(self.followers)
        self.conds = conds = [c for c in map(plain.cond, (*conds, *limits)) if c is not TRUE]
        self.inputs = inputs = [atom for atom in inputs if atom not in self.followers]
        self.usage, self.deadline = plain.poly(usage), deadline
        self.ranges = {atom: context.atom_range(atom) for atom in (*inputs, *variables_in(*conds))}
        self.context, self.impossible = context, False
        self.is_steep = max(map(degree, conds), default=0) >= _STEEP
        self._brief = smt.SHORT // (5 if self.is_steep else 1)

    def ask(self, pins: Mapping[Atom, int], *extra: Cond, limit: int = smt.SHORT) -> smt.Answer:
        if time.monotonic() > self.deadline:
            return smt.Answer("unknown")
        rewrite = Rewriter({atom: const(value) for atom, value in pins.items()})
        answer = smt.satisfy([rewrite.cond(cond) for cond in (*self.conds, *extra)], limit)
        if answer.model is None:
            return answer
        model = self._whole(Valuation(answer.model.given | dict(pins)))
        return smt.Answer("sat", model) if model.satisfies((*self.conds, *extra)) else smt.Answer("unknown")

    def _whole(self, model: Valuation) -> Valuation:
        return Valuation(model.given | {atom: model.poly(p) for atom, p in self.followers.items()})

    def _nearby(self, model: Valuation, pins: Mapping[Atom, int], conds: Sequence[Cond]) -> Valuation | None:
        moved = Valuation(model.given | dict(pins))
        found = nearby(self.context, model, {**pins, **{a: moved.poly(p) for a, p in self.followers.items()}}, conds)
        return found and self._whole(found)

    def first(self, thorough: bool = True) -> Valuation | None:
        """With all inputs fixed the query is nearly linear, so corners succeed where the whole query does not."""
        for limit in (smt.SHORT, smt.LONG)[: 1 + thorough]:
            answer = self.ask({}, limit=limit)
            self.impossible = answer.status == "unsat"
            if answer.status != "unknown":
                return answer.model
            for pins in islice(self._corners(), 0 if limit == smt.LONG else _MOST_CORNERS if thorough else 9):
                if model := self.ask(pins).model:
                    return model
        return None

    def _corners(self) -> Iterator[dict[Atom, int]]:
        spans = [self.ranges[atom] for atom in self.inputs]
        for share in (0, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1):
            yield {
                a: lo + int(max(hi - lo + 1, 1) ** share) - 1 for a, (lo, hi) in zip(self.inputs, spans, strict=True)
            }
        for free in self.inputs:
            for end in (0, 1):
                yield {atom: self.ranges[atom][end] for atom in self.inputs if atom is not free}
        for corner in product(*spans):
            yield dict(zip(self.inputs, corner, strict=True))

    def lowered(self, model: Valuation) -> Valuation:
        return self._lower_each(model, self.inputs)

    def shrink(self, model: Valuation) -> Candidate:
        first, model = model, self.lowered(self._slid(model) if len(self.inputs) > _MANY_INPUTS else model)
        model = self._traded(model) if self.is_steep else model
        best, floor, smallest = model, 0, False
        for n in range(_MOST_MEMORY_QUERIES):
            used = best.poly(self.usage)
            if used <= floor:
                smallest = True
                break
            # Alternate between asking whether this is the least, and halving the gap.
            bound = used - 1 if n % 2 == 0 else (floor + used) // 2
            answer = self.ask({}, le(self.usage, bound), limit=self._brief)
            if answer.status == "unknown":
                break
            if answer.model:
                best = self._lower_each(answer.model, self.inputs) if n < 4 else answer.model
            else:
                floor = bound + 1
        if best is not (model if self.is_steep else first):  # one input's fall may let an earlier one fall further
            best = self.lowered(best)
        return Candidate(self.earliest(self._slid(best)), smallest)

    def earliest(self, model: Valuation) -> Valuation:
        """The same inputs, with the first block, thread and round that show the fault."""
        pins = {atom: model.atom(atom) for atom in self.inputs}
        order = [atom for atom in self.ranges if atom.role in ("block", "thread", "round")]
        for atom in sorted(order):
            model = self._lower(model, atom, pins)
            pins[atom] = model.atom(atom)
        return model

    def _slid(self, model: Valuation) -> Valuation:
        """Lowers every input by evaluation, so that a search that runs out of time leaves none of them large."""
        for atom in (*self.inputs, *self.inputs):
            pins = {other: model.atom(other) for other in self.inputs}
            floor = max(self.ranges[atom][0], min(0, model.atom(atom)))
            model = self._slide(model, atom, floor, pins, (le(self.usage, model.poly(self.usage)),))
        return model

    def _lower_each(self, model: Valuation, atoms: list[Atom]) -> Valuation:
        for atom in atoms:
            pins = {other: model.atom(other) for other in atoms if other is not atom}
            pins = {other: value for other, value in pins.items() if not self._tied(model, atom, other)}
            model = self._lower(model, atom, pins, le(self.usage, model.poly(self.usage)))
        return model

    def _tied(self, model: Valuation, a: Atom, b: Atom) -> bool:
        """Sizes that a check makes equal can only shrink together."""
        return model.atom(a) == model.atom(b) > 1 and any(cond.variables >= {a, b} for cond in self.conds)

    def _lower(self, model: Valuation, atom: Atom, pins: dict[Atom, int], *extra: Cond) -> Valuation:
        if model.atom(atom) < 0 <= self.ranges[atom][1]:
            model = self.ask(pins, ge(atom.poly), *extra).model or model
        floor = max(self.ranges[atom][0], min(0, model.atom(atom)))
        model = self._slide(model, atom, floor, pins, extra)
        is_hard = False
        for n in range(140):  # the slide has most often found the least, which one query shows
            value = model.atom(atom)
            if value <= floor or (is_hard and n > 1):
                break
            bound = floor + 1 if n == 1 else value if n in (0, 2) else (floor + value + 1) // 2
            answer = self.ask(pins, lt(atom.poly, bound), *extra, limit=self._brief)
            if answer.model:
                model = self._slide(answer.model, atom, floor, pins, extra)
            elif answer.status == "unsat" or n == 1:
                floor = bound
            else:
                is_hard = True
        return self._swept(model, atom, floor, pins, extra) if is_hard and atom in self.inputs else model

    def _swept(
        self, model: Valuation, atom: Atom, floor: int, pins: dict[Atom, int], extra: Sequence[Cond]
    ) -> Valuation:
        """Bisection steps over the failing values where they are few and far apart, as for a rounded square."""
        conds, value = (*extra, *reversed(self.conds)), model.atom(atom)
        for lower in range(floor, value)[:_MOST_SWEPT] if value < _ORDINARY else ():
            if time.monotonic() > self.deadline:
                break
            if found := self._nearby(model, pins | {atom: lower}, conds):
                return found
        return model

    def _slide(
        self, model: Valuation, atom: Atom, floor: int, pins: dict[Atom, int], extra: Sequence[Cond]
    ) -> Valuation:
        """Bisects by evaluation alone, which spares most queries."""
        conds, middle = (*extra, *reversed(self.conds)), floor
        while model.atom(atom) > floor and time.monotonic() < self.deadline:
            if found := self._nearby(model, pins | {atom: middle}, conds):
                model = found
            else:
                floor = middle + 1
            value = model.atom(atom)
            middle = isqrt(floor * value) if 0 < 4 * floor < value else (floor + value) // 2
        return model

    def _traded(self, model: Valuation) -> Valuation:
        """A larger value of one input may let the others fall by more."""
        for atom in self.inputs:
            for _ in range(_MOST_TRADES if self.ranges[atom][1] <= _SMALL_RANGE else 0):
                trial = self._raised(model, atom)
                if trial is None or trial.poly(self.usage) >= model.poly(self.usage):
                    break
                model = trial
        return model

    def _raised(self, model: Valuation, atom: Atom) -> Valuation | None:
        pins = {a: model.atom(a) + (a is atom) for a in self.inputs}
        trial = self._nearby(model, pins, self.conds) if pins[atom] <= self.ranges[atom][1] else None
        if trial is None:
            return None
        for other in self.inputs:
            if other is not atom:
                pins = {a: trial.atom(a) for a in self.inputs if a is not other}
                trial = self._slide(trial, other, max(self.ranges[other][0], 0), pins, ())
        return trial

    def without_zeros(self, model: Valuation) -> Valuation | None:
        """The same inputs, with 1 for each 0 that allows it."""
        pins, found = {atom: model.atom(atom) for atom in self.inputs}, None
        for atom in [atom for atom, value in pins.items() if value == 0 < self.ranges[atom][1]]:
            if raised := self.ask(pins | {atom: 1}).model:
                pins[atom], found = 1, raised
        return found and self.earliest(found)

    def larger(self, model: Valuation) -> Iterator[Valuation]:
        """For a fault that rests on contents, which the query knows only as ranges: other sizes worth a replay."""
        values = {atom: model.atom(atom) for atom in self.inputs}
        reach = max(
            (abs(model.atom(a)) for a in self.ranges if a.role == "data" and abs(model.atom(a)) < 1 << 17), default=0
        )
        seen = [values]
        # Cheap replays come first, since they all draw on one budget.
        options = [{a: max(v, n) for a, v in values.items()} for n in (2, 3, 5, 9)]
        options += [values | {a: v + n} for n in (1, 2) for a, v in values.items()]
        options += [{a: max(v, n) for a, v in values.items()} for n in (33, 65)]
        reaching = [values | {a: max(values[a], reach + 1)} for a in sorted(values, key=values.__getitem__)]
        options = reaching + options if reach > 33 else options + reaching
        options += [values | {a: v + n} for n in (33, 257, 1025) for a, v in values.items()]
        for option in options:
            option = {atom: min(value, self.ranges[atom][1]) for atom, value in option.items()}
            if option not in seen:
                seen.append(option)
                at_least = [le(const(value), atom.poly) for atom, value in option.items()]
                at_most = [le(atom.poly, 2 * value + 64) for atom, value in option.items()]
                if found := self.ask(option).model or self.ask({}, *at_least, *at_most).model:
                    yield found
