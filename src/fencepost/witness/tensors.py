"""Witnesses for an entry that takes tensors: on well-formed arguments if there is one, and with plain shapes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from fencepost.ir.tensors import CODES, DTYPES, MAX_RANK, describe
from fencepost.prover import Context, Effort, OutOfTime, prove
from fencepost.prover.solved import solved
from fencepost.replay.plan import Fault
from fencepost.symex.obligations import Obligation
from fencepost.symex.pace import interrupted_after
from fencepost.symex.run import Run
from fencepost.symex.tensors.shapes import Argument, Check
from fencepost.terms import TRUE, Atom, Cond, Poly, Valuation, all_of, atoms_in, between, eq, ge, le, variables_in
from fencepost.witness.confirm import Confirmer, Verdict
from fencepost.witness.contents import Buffer, of_numbers
from fencepost.witness.sightings import Confirmed

_LATE = "; time ran out; raise --timeout"


class TensorConfirmer(Confirmer):
    def settle(self, obligation: Obligation, at_most: int | None = None) -> Verdict:
        if obligation.goal is None or time.monotonic() < self._last_moment:
            with suppress(OutOfTime), interrupted_after(self._patience()):  # to solve for many strides can take long
                return self._settle(obligation, at_most)
        return Verdict(doubt=obligation.reason + _LATE * (obligation.goal is not None))

    def _settle(self, obligation: Obligation, at_most: int | None) -> Verdict:
        """Only the last search, which is not restricted, can show that the obligation holds."""
        tensors = self.run.tensors
        self._goal = obligation.goal or TRUE
        if (base := _assuming(obligation.situation.context, (t.realisable for t in tensors.arguments))) is None:
            return Verdict()
        own = tensors.checks.get(obligation.kind)
        checks = [check for check in self._expected() if not own or not _is_part(check, own)]
        if obligation.kind == "use-after-free":  # code that makes a contiguous copy means to accept any strides
            checks = [check for check in checks if not check.text.endswith(".is_contiguous()")]
        checks += (
            [*self._on_contents(base, obligation.kind), *self._unstated(obligation)]
            if obligation.goal is not None
            else []
        )
        news = _assuming(base, (check.holds for check in checks if check.text in self.reported))
        if news is not base and _is_ruled_out(news, obligation.goal):
            return Verdict(is_excused=True)
        assert news
        formed = _assuming(news, (check.holds for check in checks))
        formed = (formed and own and formed.assume(~own.holds)) or formed  # a witness that the check would refuse
        if unbounded := self._unbounded_reads():
            return self._settle_by_contents(obligation, unbounded, news, formed, at_most)
        if obligation.goal is None:
            found, doubt, _ = super().settle(_within(obligation, self._plain(formed) if formed else news), at_most)
            return Verdict(found and self._blamed(found, self._broken(checks)), doubt)
        verdict = Verdict(doubt=obligation.reason + _LATE)
        for context in self._ladder(obligation, news, formed, at_most):
            found, doubt, _ = super().settle(_within(obligation, context), at_most)
            if found:
                return Verdict(self._blamed(found, [own] if own and not doubt else self._broken(checks)), doubt)
            if doubt or context is news:
                verdict = Verdict(None, doubt, not doubt and news is not base)
        return verdict

    def _settle_by_contents(
        self, obligation: Obligation, read: list[Atom], news: Context, formed: Context | None, at_most: int | None
    ) -> Verdict:
        """An index from an argument gets a witness only if the code has tested or clamped it; see contents.py."""
        is_tested = any(cond.variables & {*read} for cond in news.conds) or any(a.args for a in atoms_in(self._goal))
        if formed and is_tested and obligation.kind == "out-of-bounds" and not self.defers:
            natural = _assuming(formed, (ge(v.poly) for v in read))
            if natural and not _is_ruled_out(natural, self._goal):
                found, doubt, _ = super().settle(_within(obligation, self._plain(natural)), at_most)
                if found and not doubt:
                    return Verdict(self._blamed(found, []))
        self._replays = False
        try:
            return super().settle(_within(obligation, news), at_most)
        finally:
            self._replays = True

    def _broken(self, checks: list[Check]) -> list[Check]:
        """By the latest witness."""
        return [check for check in checks if not self._model.holds(check.holds)]

    def _blamed(self, found: Confirmed, broken: list[Check]) -> Confirmed:
        broken = self._relevant(broken) or self._unsized(found.fault)
        missing = tuple(check.text for check in broken[:1])  # which is enough to refuse this witness
        return found._replace(smallest=False, missing=missing)

    def _ladder(
        self, obligation: Obligation, news: Context, formed: Context | None, at_most: int | None
    ) -> Iterator[Context]:
        """From the arguments that are easiest to believe to any that the reported checks let through."""
        tensors, contexts = self.run.tensors.arguments, list[Context | None]()
        if formed and not _is_ruled_out(formed, obligation.goal):
            plain, is_vast = self._plain(formed), obligation.kind in ("integer-overflow", "invalid-launch")
            contexts += [None if is_vast else _small(plain, tensors, self._numbers()), plain]
            contexts += [_usual(formed, tensors)] * (at_most is None)
        is_pending = any(check.text not in self.reported for check in self.run.tensors.checks.values())
        if at_most is None and not (self.defers and is_pending):
            contexts += [_usual(news, tensors), news]
        return iter(dict.fromkeys(filter(None, contexts)))

    def _followers(self, context: Context) -> dict[Atom, Poly]:
        """Such as the strides of a contiguous tensor."""
        known = solved(context)
        found = {atom: known.rewriter.poly(atom.poly) for atom in known.replacements if atom.role == "input"}
        inputs = {p.top for p in self.run.inputs.values() if p.value is None}
        return {a: p for a, p in found.items() if a in inputs and inputs.issuperset(p.variables())}

    def _unstated(self, obligation: Obligation) -> list[Check]:
        """A size with no formula must at least hold this thread's accesses, up to this one, in exact arithmetic."""
        tensors, context = self.run.tensors, obligation.situation.context
        known = {*variables_in(self._goal, *context.conds), *(p.top for p in self.run.inputs.values() if p.atom)}
        found = []
        for other in self.run.open:
            check, is_here = tensors.checks.get(other.kind), other.stack == obligation.stack
            if is_here and (obligation.kind, other.kind) == ("integer-overflow", "out-of-bounds"):
                check = tensors.unsized.get(other.stack)
            if check and check.holds is TRUE and other.goal and other.kind != obligation.kind:
                is_passed = is_here or context.extends(other.situation.context)
                found += [check._replace(holds=other.goal)] * (is_passed and other.goal.variables <= known)
        return found

    def _numbers(self) -> list[Poly]:
        """The inputs that are no part of a tensor."""
        parts = {name for tensor in self.run.tensors.arguments for name in tensor.inputs}
        return [p for name, p in self.run.inputs.items() if name not in parts and p.range()[1] > _TINY]

    def _buffers(self, model: Valuation) -> list[Buffer]:
        present = (tensor for tensor in self.run.tensors.arguments if model.holds(tensor.present))
        kinds = [(tensor.name, DTYPES[model.poly(tensor.dtype)]) for tensor in present]
        floats = [of_numbers(name, True, kind.size, True) for name, kind in kinds if CODES[kind.name] in _FLOATS]
        whole = [of_numbers(name, False, kind.size, kind.name[0] == "i") for name, kind in kinds if "int" in kind.name]
        return [*super()._buffers(model), *floats, *whole]

    def _unbounded_reads(self) -> list[Atom]:
        """What the goal takes from the arguments, of which nothing is assumed."""
        bounded = {atom.name for atom in self.run.contents_assumed}
        names = {f"`{t.name}`" for t in self.run.tensors.arguments if f"each({t.name})" not in bounded}
        return [v for v in variables_in(self._goal) if v.name in names]

    def _expected(self) -> list[Check]:
        tensors = self.run.tensors
        return [
            *(Check(t.name, f"{t.name}.is_contiguous()", t.contiguous) for t in tensors.arguments),
            *tensors.expected,
            *(
                Check(t.name, f"the size of {t.name}", ge(slot.size, 1))  # in a dimension that the code never names
                for t in tensors.arguments
                for slot in t.slots
                if slot.place is None and t.slots[1:]
            ),
        ]

    def _unsized(self, fault: Fault) -> list[Check]:
        """With no formula for the size that an access needs, no witness can be said to have that size."""
        check = self.run.tensors.unsized.get(fault.stack)
        is_short = fault.overrun and (not fault.overrun.size or (fault.overrun.offset >= 0 and not fault.cause))
        return [check] if check and is_short else []

    def _on_contents(self, context: Context, kind: str) -> list[Check]:
        """A length or an offset that is read from an argument is surely well-formed only if it is 0 or 1.

        What a kernel asserts of may be an index, for which only 0 is.
        """
        compared = variables_in(*(cond for cond in context.conds if len(cond.variables) > 1))
        found = []
        for tensor in self.run.tensors.arguments:
            if read := [v for v in compared if v.name == f"`{tensor.name}`" and v not in self._goal.variables]:
                small = all_of(between(v.poly, 0, int(kind != "assertion")) for v in read)
                found.append(Check(tensor.name, f"the contents of {tensor.name}", small))
        return found

    def usual(self, obligation: Obligation) -> Obligation | None:
        tensors, self._goal = self.run.tensors, obligation.goal or TRUE
        wishes = [*(t.realisable for t in tensors.arguments), *(check.holds for check in self._expected())]
        context = None if obligation.kind in tensors.checks else _assuming(obligation.situation.context, wishes)
        return _within(obligation, context) if context else None

    def _uniform(self, conds: list[Cond]) -> list[Cond]:
        data = [v for v in variables_in(*conds) if v.role == "data"]
        groups = ([v for v in data if v.name == f"`{tensor.name}`"] for tensor in self.run.tensors.arguments)
        return [*super()._uniform(conds), *(eq(v.poly, group[0].poly) for group in groups for v in group[1:])]

    def _relevant(self, broken: list[Check]) -> list[Check]:
        named = {v.name.partition(".")[0] for v in variables_in(self._goal)}
        return [check for check in broken if check.tensor in named] or broken

    def _plain(self, context: Context) -> Context:
        """Adds what makes a witness easy to read, and to believe. The search is repeated without it."""
        start, failing = self._wished(context, lambda wished: wished is not None)
        return start if _is_consistent(failing) else self._wished(context, _is_consistent)[0]

    def _wished(self, context: Context, is_possible: Callable[[Context | None], bool]) -> tuple[Context, Context]:
        """With the wishes that are granted; and with the goal broken too."""
        tensors, start = self.run.tensors.arguments, context
        context, wishes = context.assume(~self._goal) or context, list[list[Cond]]()
        for tensor in tensors:
            dtypes = [eq(tensor.dtype, other.dtype) for other in tensors[:1] if other is not tensor]
            wishes += [[eq(tensor.on_device, 1)], [*dtypes, *(eq(tensor.dtype, CODES[name]) for name in _USUAL)]]
            wishes.append(_ranks(tensor))
            wishes += [[ge(slot.size, 1)] for slot in tensor.slots]
            read = [v for v in variables_in(*context.conds) if v.name == f"`{tensor.name}`"]
            wishes += [[between(v.poly, 0, 1)] for v in read if v not in self._goal.variables]
        for choices in (*wishes, *([ge(number, 1)] for number in self._numbers())):
            for wish in choices:
                if is_possible(context.assume(wish)):
                    context, start = context.assume(wish) or context, start.assume(wish) or start
                    break
        return start, context

    def _inputs(self, model: Valuation, conds: list[Cond]) -> dict[str, int | float]:
        """A tensor holds one value throughout. It is left unknown where the fault's own address is read from it."""
        self._model, values = model, super()._inputs(model, conds)
        read = {v.name: v for v in variables_in(*conds) if v.role == "data"}
        decisive = {v.name for v in variables_in(self._goal)}
        for tensor in self.run.tensors.arguments:
            name, each = f"`{tensor.name}`", f"each({tensor.name})"
            values = {key: value for key, value in values.items() if key not in tensor.inputs}
            if model.holds(tensor.present):
                values |= describe(tensor.name, tensor.shape(model))
                if isinstance(values.get(each), float):
                    if model.poly(tensor.dtype) in _FLOATS:
                        continue
                    del values[each]
                if name not in decisive and all(atom.name != each for atom in self.run.contents_assumed):
                    values[each] = model.atom(read[name]) if name in read else 0
        return values


_TINY, _FEW_DIMENSIONS = 3, 6
_FLOATS = CODES["float32"], CODES["float64"]  # of which a witness can give the contents
_USUAL = ("float32", "float16", "bfloat16", "int32", "int64", "float64", "uint8")


def _ranks(tensor: Argument) -> list[Cond]:
    looked_at = max((index + 1 for index in tensor.use.read if index >= 0), default=0)
    natural = max(1, min(looked_at, tensor.leading) + tensor.trailing)
    return [eq(tensor.rank, rank) for rank in ([natural] if tensor.leading < MAX_RANK else range(1, MAX_RANK + 1))]


def _small(context: Context | None, tensors: list[Argument], numbers: list[Poly]) -> Context | None:
    """Where there are many dimensions, a search among tiny ones is much quicker than shrinking them all."""
    sizes = [slot.size for tensor in tensors for slot in tensor.slots]
    for size in (*sizes, *numbers):
        context = context and (context.assume(le(size, _TINY)) or context)
    return context if len(sizes) > _FEW_DIMENSIONS else None


def _usual(context: Context | None, tensors: list[Argument]) -> Context | None:
    for tensor in tensors:
        context = context and (context.assume(eq(tensor.on_device, 1)) or context)
    return context


def _is_consistent(context: Context | None) -> bool:
    return context is not None and solved(context).context is not None


def _is_ruled_out(context: Context | None, goal: Cond | None) -> bool:
    if context is None or (known := solved(context)).context is None:
        return True
    return goal is not None and prove(known.context, known.rewriter.cond(goal), Effort.NORMAL)


def _is_part(check: Check, own: Check) -> bool:
    """Whether a witness for `own` may have to break it too. The checks of different dimensions stand apart."""
    subjects = {text.split()[0] for text in (check.text, own.text)}
    is_apart = len(subjects) > 1 and all(".size(" in subject or ".dim(" in subject for subject in subjects)
    is_alike = check.tensor == own.tensor and "contig" not in check.text + own.text and not is_apart
    return is_alike or check.text in own.text.split(" && ")


def _assuming(context: Context | None, conds: Iterable[Cond]) -> Context | None:
    for cond in conds:
        context = context and context.assume(cond)
    return context


def _within(obligation: Obligation, context: Context) -> Obligation:
    return obligation._replace(situation=obligation.situation._replace(context=context))


def confirmer_for(run: Run) -> type[Confirmer]:
    return TensorConfirmer if run.tensors.arguments else Confirmer
