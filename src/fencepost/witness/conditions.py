"""Short conditions on the inputs that hold whenever a fault happens. Each is guessed, and then proved.

A condition is necessary, and may also admit inputs that are safe. So a guard may refuse more than it has to.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, combinations, islice, takewhile

from fencepost.ir.nodes import Function, is_main
from fencepost.prover import Context, Effort, bounds_without, prove, smt
from fencepost.prover.tactics import degree
from fencepost.symex.formulas import NoFormula
from fencepost.symex.obligations import Obligation, in_full
from fencepost.symex.run import Run
from fencepost.terms import (
    Atom,
    Cond,
    Poly,
    Valuation,
    all_of,
    any_of,
    atoms_in,
    const,
    eq,
    ge,
    le,
    mod,
    ne,
    variables_in,
)
from fencepost.terms.poly import from_dict
from fencepost.witness import guards
from fencepost.witness.clauses import (
    Clause,
    Residue,
    as_threshold,
    comparison,
    is_not_zero,
    reduced,
    rounded,
    undivided,
    uneven,
    ways_of,
)
from fencepost.witness.command import Speller

_MOST_CLAUSES, _MOST_RESIDUES, _MOST_WAYS, _LONGEST_TEXT = 3, 3, 4, 70
_WORK, _HARD = 60, 25  # queries for each half of the guesses, and what one costs that Z3 gives up on
_MOST_UNAIDED = 24  # guesses that the prover tries alone
_STEEP = 3  # factors in a term, past which Z3 gives up on every query if it does on one
_LIMIT = smt.SHORT // 5
_UNTOLD = re.compile(r"\.\.\.|\.(dtype|is_)|==|^strlen\(")  # inputs whose numbers mean nothing to a reader
_STEPPING = ("round", "thread")  # the roles whose coefficient is a stride
_SMALL = 4096  # an upper bound above this only reflects a limit of the device or of memory


class Conditions:
    def __init__(self, run: Run, entry: Function, deadline: float, speller: Speller | None) -> None:
        self.run, self.entry, self.deadline, self._speller = run, entry, deadline, speller
        self._inputs = {p.top: name for name, p in run.inputs.items() if p.value is None and not _UNTOLD.search(name)}
        self._argc = run.arguments[1].variables() if run.arguments else frozenset()
        self._work = 0

    def of(
        self, obligations: list[Obligation], witness: Mapping[str, int | float], command: Sequence[str]
    ) -> list[Clause]:
        if not (obligations := in_full(obligations)) or any(o.goal is None for o in obligations):
            return []
        self._work, self._own = _WORK, obligations
        conds = [cond for o in obligations if o.goal for cond in (o.goal, *o.situation.context.conds)]
        options = self._speller.named(command, variables_in(*conds)) if self._speller else {}
        self._inputs |= {atom: atom.name for atom in options}
        # A loop's summary may have lost that no option is negative. This only drops clauses.
        self._obvious = [ge(v.poly) for v, n in options.items() if n >= 0 and not self.run.options.allow_negative]
        given = {atom: int(witness[name]) for atom, name in self._inputs.items() if name in witness}
        self._witness = Valuation(given | options)
        self._failing = [self._witness]
        self._accepted = self.run.accepted or obligations[0].situation.context
        self._chosen: list[Clause] = []
        for clause in self._guesses():
            if len(self._chosen) == _MOST_CLAUSES:
                break
            if (
                self._work > 0
                and len(clause.text) <= _LONGEST_TEXT
                and self._is_telling(clause.cond)
                and self._is_needed(clause.cond)
            ):
                self._chosen.append(clause)
        for clause in self._chosen[:-1]:
            others = self._accepted.assume(all_of(other.cond for other in self._chosen if other is not clause))
            if others and prove(others, clause.cond, Effort.NORMAL):
                self._chosen.remove(clause)
        if options:  # which say enough of the count of arguments
            self._chosen = [clause for clause in self._chosen if clause.cond.variables != self._argc] or self._chosen
        is_vast = any(abs(value) >= _SMALL for value in (*witness.values(), *options.values()))
        return [] if is_vast and all(is_not_zero(clause.cond) for clause in self._chosen) else self._chosen

    def guard(self, findings: list[list[Clause]]) -> str | None:
        """Every path has been explored, so the entry is safe on the inputs for which no obligation stays open."""
        still_open = in_full(self.run.open)
        if not all(findings) or is_main(self.entry) or any(o.goal is None for o in still_open):
            return None
        distinct = list(dict.fromkeys(map(tuple, findings)))
        refused = any_of(all_of(clause.cond for clause in clauses) for clauses in distinct)
        self._work, self._own, self._failing = _WORK, still_open, []
        contexts = [o.situation.context for o in still_open]
        is_plain = all(guards.is_plain_c(self.run, self.entry, clause, contexts) for clause in chain(*distinct))
        if len(distinct) > _MOST_CLAUSES or not is_plain or not self._is_needed(refused):
            return None
        if self._ask([*(self.run.accepted or self.run.root).conds, ~refused]).status != "sat":
            return None
        return guards.statement(self.run, self.entry, distinct)

    def _ask(self, conds: list[Cond]) -> smt.Answer:
        if self._work <= 0 or time.monotonic() > self.deadline:
            return smt.Answer("unknown")
        answer = smt.satisfy(conds, _LIMIT)
        self._work -= 1 if answer.status != "unknown" else _WORK if max(map(degree, conds)) > _STEEP else _HARD
        return answer

    def _is_telling(self, cond: Cond) -> bool:
        """It holds for every failing input that is known, and follows from nothing that has been said."""
        if not all(model.holds(cond) for model in self._failing):
            return False
        known: Context | None = self._accepted.assume(all_of([*self._obvious, *(c.cond for c in self._chosen)]))
        if known is None or prove(known, cond, Effort.GLANCE) or self._only_asks_for_work(cond):
            return False
        return self._ask([*known.conds, ~cond]).status == "sat"

    def _only_asks_for_work(self, cond: Cond) -> bool:
        """`pad > 0` tells something, but not `n > 0` where n is too large. As a guard that would refuse all use."""
        if not is_not_zero(cond):
            return False
        is_shape = any(".size(" in atom.name or ".numel(" in atom.name for atom in cond.variables)
        is_large = max(map(self._witness.atom, cond.variables)) >= _SMALL
        return is_shape or is_large or all(o.kind == "invalid-launch" for o in self._own)

    def _is_needed(self, cond: Cond) -> bool:
        for obligation in self._own:
            context, goal = obligation.situation.context.assume(~cond), obligation.goal
            assert goal
            if context is None or prove(context, goal, Effort.NORMAL):
                continue
            answer = self._ask([*context.conds, ~goal, le(obligation.situation.usage, self.run.options.max_memory)])
            self._failing += [answer.model] if answer.model else []
            if answer.status != "unsat":
                return False
        return True

    def _guesses(self) -> Iterator[Clause]:
        """The likeliest to be short and tight come first."""
        broken = [cond for o in self._own if o.goal for cond in (~o.goal).conjuncts]
        facts = [part for o in self._own[:1] for cond in o.situation.context.conds for part in cond.conjuncts]
        moving = [atom for atom in variables_in(*broken, *facts) if atom in self._inputs]
        yield from self._spelled(broken)
        if not self._chosen:
            yield from self._alternatives()
        moving.sort(key=lambda atom: atom.name.startswith("len("))
        if (
            any(o.kind != "integer-overflow" for o in self._own)
            or max(map(self._witness.atom, moving), default=0) < _SMALL
        ):
            yield from self._residues([atom for atom in moving if atom not in self._argc], broken, facts)
        self._work = _WORK
        before, worst = len(self._chosen), sorted(self._projections(), key=lambda cond: len(atoms_in(cond)))
        plain = [cond for cond in worst if all(atom.kind == "var" for atom in atoms_in(cond))]
        yield from takewhile(lambda _: len(self._chosen) == before, self._spelled(plain))
        yield from self._spelled(
            [fact for fact in facts if abs(fact.poly.constant) < _SMALL and fact.poly.constant != -1]
        )
        for atom in moving:
            yield from self._thresholds(atom.poly)
        yield from takewhile(lambda _: not self._chosen, self._spelled([cond for cond in worst if cond not in plain]))
        for monomial in dict.fromkeys(m for o in self._own for m, _ in o.situation.usage.terms if len(m) > 1):
            product = from_dict({monomial: 1})
            top = (self._witness.poly(product) - 1).bit_length() - 1
            if sum(self._witness.atom(atom) > 1 for atom in monomial) > 1 or not self._chosen:
                yield from self._spelled([ge(product, (1 << n) + 1) for n in range(top, max(top - 3, 16), -1)])

    def _alternatives(self) -> Iterator[Clause]:
        """One clause for each way to fail, as where a launch may pass any of several limits."""
        ways: dict[Cond, Clause] = {}
        for obligation in self._own:
            context = obligation.situation.context
            for way in ways_of(~obligation.goal)[: 3 * _MOST_WAYS] if obligation.goal else ():
                if not prove(context, ~way, Effort.NORMAL):
                    telling = (c for c in way.conjuncts if not (is_not_zero(c) or prove(context, c, Effort.GLANCE)))
                    clauses = list(self._spelled(list(telling)))
                    if not clauses:
                        return
                    clause = max(clauses, key=lambda clause: abs(clause.cond.poly.constant))
                    ways[clause.cond] = clause
        for cond in list(ways):
            rest = any_of(other for other in ways if other is not cond)
            if self._ask([*self._own[0].situation.context.conds, cond, ~rest]).status == "unsat":
                del ways[cond]
        if len(ways) == 1:
            yield from ways.values()
        elif 1 < len(ways) <= _MOST_WAYS:
            yield Clause(any_of(ways), f"({' || '.join(clause.text for clause in ways.values())})")

    def _projections(self) -> Iterator[Cond]:
        """The worst case over threads and rounds, in the inputs alone."""
        for obligation in self._own[:3]:
            context = obligation.situation.context
            parts = [
                part
                for part in (obligation.goal.conjuncts if obligation.goal else ())
                if not prove(context, part, Effort.NORMAL)
            ]
            for option in [o for part in parts[:4] for o in part.parts or (part,) if o.kind == "ge"]:
                *bounds, _ = bounds_without(context, option.poly, self.run.tensors.newest_input, upper=False)
                conds = (~ge(reduced(bound.primitive(), context)) for bound in bounds)
                yield from (
                    cond for cond in conds if all(c < _SMALL and (not m or c > -_SMALL) for m, c in cond.poly.terms)
                )

    def _thresholds(self, p: Poly) -> Iterator[Clause]:
        """A guess that fails leaves a new failing input, and so a weaker guess."""
        for pick, compare in ((max, le), (min, ge)):
            for _ in range(3):
                values = [model.poly(p) for model in self._failing]
                if pick(values) >= _SMALL if pick is max else pick(values) < max(2, values[0] // _SMALL):
                    break
                yield from self._spelled([compare(p, pick(values))])
                if len(values) == len(self._failing):
                    break

    def _residues(self, moving: list[Atom], broken: list[Cond], facts: list[Cond]) -> Iterator[Clause]:
        """A few residues say most of a large modulus, and `!= 0` of a small one."""
        atoms = atoms_in(*broken, *facts)
        found = {atom.args[1].value for atom in atoms if atom.kind in ("div", "mod")}
        found |= {atom.hi + 1 for atom in atoms if atom.role == "thread"}
        found |= {abs(c) for cond in facts for m, c in cond.poly.terms if len(m) == 1 and m[0].role in _STEPPING}
        moduli, before = sorted(m for m in found if m and 1 < m <= _SMALL), len(self._chosen)
        blocks, is_bounded = rounded(atoms, moving), cache(self._is_bounded)
        values = dict.fromkeys([*(rest.value for rest in blocks if rest.value.degree > 1), *(a.poly for a in moving)])
        rests = [Residue(value, const(m)) for m in moduli for value in values if mod(value, m) != value]
        pairs = sorted(combinations(rests, 2), key=lambda pair: (pair[0].modulus * pair[1].modulus).constant)
        singles = [(rest,) for rest in (*(rest for rest in blocks if rest.modulus.value is None), *rests)]
        unevenness = uneven([*singles, *pairs * (len(moving) <= 3), *[blocks] * (1 < len(blocks) <= 3)])
        guesses = chain(
            (clause for rest in sorted(rests, key=lambda rest: -rest.modulus.constant) for clause in self._few(rest)),
            (clause for parts, clause in unevenness if not any(map(is_bounded, parts))),
            (clause for atom in moving for clause in self._no_power_of_2(atom)),
        )
        yield from takewhile(lambda _: len(self._chosen) == before and self._work > 0, guesses)
        if len(self._chosen) == before and self._work <= 0:  # Z3 gives up on products, which the prover may settle
            self._work = _WORK
            sure = (
                clause
                for parts, clause in (*unevenness[:_MOST_UNAIDED], *unevenness[_MOST_UNAIDED:][-1:])
                if self._is_proved(clause.cond) and not any(self._is_proved(rest.is_whole) for rest in parts)
            )
            yield from islice(sure, 1)

    def _is_proved(self, cond: Cond) -> bool:
        """As `_is_needed`, without Z3."""
        if time.monotonic() > self.deadline or not all(model.holds(cond) for model in self._failing):
            return False
        rest = ((o.situation.context.assume(~cond), o.goal) for o in self._own)
        return all(context is None or (goal and prove(context, goal, Effort.NORMAL)) for context, goal in rest)

    def _no_power_of_2(self, atom: Atom) -> Iterator[Clause]:
        """As for the block of a tree reduction."""
        if len(seen := {model.atom(atom) for model in self._failing}) > 1 and all(2 < n < _SMALL for n in seen):
            cond = all_of(ne(atom.poly, 1 << n >> 1) for n in range(atom.hi.bit_length() + 1))
            yield Clause(cond, f"{atom.name} is not a power of 2", f"({atom.name} & ({atom.name} - 1)) != 0")

    def _few(self, rest: Residue) -> Iterator[Clause]:
        value, m, name = rest.value, rest.modulus.constant, rest.text
        for _ in range(_MOST_RESIDUES):
            seen = sorted({model.poly(value) % m for model in self._failing})
            if len(seen) > min(_MOST_RESIDUES, m // 4) or self._is_bounded(rest):
                return
            text = f"{name} == {seen[0]}" if len(seen) == 1 else f"{name} is {' or '.join(map(str, seen))}"
            code = f"({' || '.join(f'{name} == {n}' for n in seen)})" if len(seen) > 1 else None
            tried = len(self._failing)
            yield Clause(any_of(eq(rest.poly, n) for n in seen), text, code)
            if len(self._failing) == tried:
                return

    def _is_bounded(self, rest: Residue) -> bool:
        """A fault that needs a small input is better told by a threshold."""
        return all(model.holds(rest.is_whole) for model in self._failing) and self._is_needed(rest.is_whole)

    def _spelled(self, conds: list[Cond]) -> Iterator[Clause]:
        for cond in dict.fromkeys(as_threshold(undivided(cond)) for cond in conds):
            if (
                cond.variables
                and not cond.parts
                and cond.variables <= self._inputs.keys()
                and len(cond.poly.terms) <= 5
            ):
                with suppress(NoFormula):
                    yield Clause(cond, comparison(self._sharpened(cond)), comparison(cond))

    def _sharpened(self, cond: Cond) -> Cond:
        """`n <= 1` reads better as `n == 1`, where n is at least 1."""
        is_edge = cond.kind == "ge" and self._accepted.range(cond.poly)[1] == 0
        return Cond("eq", cond.poly) if is_edge else cond
