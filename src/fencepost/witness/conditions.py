"""Short conditions on the inputs that hold whenever a fault happens. Each is guessed, and then proved.

A condition is necessary, and may also admit inputs that are safe. So a guard may refuse more than it has to.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, combinations, takewhile
from typing import NamedTuple

from fencepost.ir.nodes import VOID, Function, is_main
from fencepost.ir.parameters import parts_of
from fencepost.prover import Context, Effort, bounds_without, prove, smt
from fencepost.prover.tactics import degree
from fencepost.symex.formulas import NoFormula, formula
from fencepost.symex.obligations import Obligation
from fencepost.symex.run import Run
from fencepost.terms import (
    Atom,
    Cond,
    Poly,
    Valuation,
    all_of,
    any_of,
    atoms_in,
    eq,
    ge,
    le,
    mod,
    ne,
    variables_in,
)
from fencepost.terms.poly import from_dict

_MOST_CLAUSES, _MOST_RESIDUES, _LONGEST_TEXT = 3, 3, 70
_WORK, _HARD = 60, 25  # queries for each half of the guesses, and what one costs that Z3 gives up on
_STEEP = 3  # factors in a term, past which Z3 gives up on every query if it does on one
_LIMIT = smt.SHORT // 5
_UNTOLD = re.compile(r"\.\.\.|\.(dtype|is_)|==|^strlen\(")  # inputs whose numbers mean nothing to a reader
_SMALL = 4096  # an upper bound above this only reflects a limit of the device or of memory


class Clause(NamedTuple):
    cond: Cond
    text: str
    code: str | None = None  # as C, where the text is not


class Conditions:
    def __init__(self, run: Run, entry: Function, deadline: float) -> None:
        self.run, self.entry, self.deadline = run, entry, deadline
        self._inputs = {p.top: name for name, p in run.inputs.items() if p.value is None and not _UNTOLD.search(name)}
        self._work = 0

    def of(self, obligations: list[Obligation], witness: Mapping[str, int | float]) -> list[Clause]:
        if not obligations or any(o.goal is None for o in obligations):
            return []
        self._work, self._own = _WORK, obligations
        self._witness = Valuation({atom: int(witness[name]) for atom, name in self._inputs.items() if name in witness})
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
        return self._chosen

    def guard(self, findings: list[list[Clause]]) -> str | None:
        """Every path has been explored, so the entry is safe on the inputs for which no obligation stays open."""
        if not all(findings) or is_main(self.entry) or any(o.goal is None for o in self.run.open):
            return None
        distinct = list(dict.fromkeys(map(tuple, findings)))
        refused = any_of(all_of(clause.cond for clause in clauses) for clauses in distinct)
        self._work, self._own, self._failing = _WORK, self.run.open, []
        if len(distinct) > _MOST_CLAUSES or not self._is_plain_c(refused) or not self._is_needed(refused):
            return None
        if self._ask([*(self.run.accepted or self.run.root).conds, ~refused]).status != "sat":
            return None
        tests = [" && ".join(self._widened(clause) for clause in clauses) for clauses in distinct]
        test = tests[0] if len(tests) == 1 else " || ".join(f"({text})" for text in tests)
        test = (
            test[1:-1] if [len(clauses) for clauses in distinct] == [1] and distinct[0][0].cond.kind == "or" else test
        )
        if self.run.tensors.arguments:
            return f'TORCH_CHECK(!({test}), "these sizes are not supported");'
        leave = (
            "return" if self.entry.returns == VOID else "return -1" if self.entry.returns.kind == "int" else "abort()"
        )
        return f"if ({test}) {leave};"

    def _is_plain_c(self, cond: Cond) -> bool:
        """It names only parameters, never divides by 0, and rounds as C does."""
        owners = {t.name for t in self.run.tensors.arguments} | {p.name for p in self.entry.params}
        parts = {part.name for part in parts_of(self.run.program, self.entry, self.run.plain)}
        for atom in atoms_in(cond):
            if atom.kind == "var" and atom.name.partition(".")[0] not in owners and atom.name not in parts:
                return False
            if atom.kind in ("div", "mod"):
                contexts = [o.situation.context for o in self.run.open]
                if atom.args[1].value is None or any(context.range(atom.args[0])[0] < 0 for context in contexts):
                    return False
        return all(atom.kind in ("var", "div", "mod") for atom in atoms_in(cond))

    def _widened(self, clause: Clause) -> str:
        text = clause.code or clause.text
        if not re.search(r" [-+*] ", text):
            return text
        wide = "__int128" if max(map(abs, clause.cond.poly.range())) >= 2**63 else "long long"
        return re.sub(r"(?<![\w.])(?=[A-Za-z_])", f"({wide})", text)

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
        known: Context | None = self._accepted.assume(all_of(clause.cond for clause in self._chosen))
        if known is None or prove(known, cond, Effort.GLANCE):
            return False
        return self._ask([*known.conds, ~cond]).status == "sat"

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
        moving.sort(key=lambda atom: atom.name.startswith("len("))
        if (
            any(o.kind != "integer-overflow" for o in self._own)
            or max(map(self._witness.atom, moving), default=0) < _SMALL
        ):
            yield from self._residues(moving, broken, facts)
        self._work = _WORK
        before, worst = len(self._chosen), sorted(self._projections(), key=lambda cond: len(atoms_in(cond)))
        yield from takewhile(lambda _: len(self._chosen) == before, self._spelled(worst))
        yield from self._spelled(
            [fact for fact in facts if abs(fact.poly.constant) < _SMALL and fact.poly.constant != -1]
        )
        for atom in moving:
            yield from self._thresholds(atom.poly)
        for monomial in dict.fromkeys(m for o in self._own for m, _ in o.situation.usage.terms if len(m) > 1):
            product = from_dict({monomial: 1})
            top = (self._witness.poly(product) - 1).bit_length() - 1
            yield from self._spelled([ge(product, (1 << n) + 1) for n in range(top, max(top - 3, 16), -1)])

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
                conds = (~ge(_reduced(bound.primitive(), context)) for bound in bounds)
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
        found |= {abs(c) for cond in facts for m, c in cond.poly.terms if len(m) == 1 and m[0].role == "round"}
        moduli, before = sorted(m for m in found if m and 1 < m <= _SMALL), len(self._chosen)
        rests = [(mod(atom.poly, m), f"{atom.name} % {m}", atom, m) for m in moduli for atom in moving]
        rests = [rest for rest in rests if rest[0] != rest[2].poly]
        guesses = chain(
            (clause for rest in sorted(rests, key=lambda rest: -rest[3]) for clause in self._few(*rest)),
            (Clause(ne(rest), f"{name} != 0") for rest, name, atom, m in rests if not self._is_bounded(atom, m)),
            (
                Clause(ne(a[0]) | ne(b[0]), f"({a[1]} != 0 || {b[1]} != 0)")
                for a, b in combinations(rests, 2)
                if a[3] == b[3] and len(moving) <= 3 and not any(self._is_bounded(*rest[2:]) for rest in (a, b))
            ),
        )
        yield from takewhile(lambda _: len(self._chosen) == before and self._work > 0, guesses)

    def _few(self, rest: Poly, name: str, atom: Atom, m: int) -> Iterator[Clause]:
        for _ in range(_MOST_RESIDUES):
            seen = sorted({model.atom(atom) % m for model in self._failing})
            if len(seen) > min(_MOST_RESIDUES, m // 4) or self._is_bounded(atom, m):
                return
            text = f"{name} == {seen[0]}" if len(seen) == 1 else f"{name} is {' or '.join(map(str, seen))}"
            code = f"({' || '.join(f'{name} == {n}' for n in seen)})" if len(seen) > 1 else None
            tried = len(self._failing)
            yield Clause(any_of(eq(rest, n) for n in seen), text, code)
            if len(self._failing) == tried:
                return

    def _is_bounded(self, atom: Atom, m: int) -> bool:
        """A fault that needs a small input is better told by a threshold."""
        is_small = le(atom.poly, m - 1)
        return all(model.holds(is_small) for model in self._failing) and self._is_needed(is_small)

    def _spelled(self, conds: list[Cond]) -> Iterator[Clause]:
        for cond in dict.fromkeys(conds):
            if (
                cond.variables
                and not cond.parts
                and cond.variables <= self._inputs.keys()
                and len(cond.poly.terms) <= 5
            ):
                with suppress(NoFormula):
                    yield Clause(cond, _comparison(self._sharpened(cond)), _comparison(cond))

    def _sharpened(self, cond: Cond) -> Cond:
        """`n <= 1` reads better as `n == 1`, where n is at least 1."""
        is_edge = cond.kind == "ge" and self._accepted.range(cond.poly)[1] == 0
        return Cond("eq", cond.poly) if is_edge else cond


def _reduced(p: Poly, context: Context) -> Poly:
    """Without the positive inputs that divide it."""
    for atom in p.atoms() * p.degree:
        quotient, rest = p.divide(atom.poly)
        p = quotient if not rest.terms and context.atom_range(atom)[0] > 0 else p
    return p


def _comparison(cond: Cond) -> str:
    p = cond.poly
    left = from_dict({m: c for m, c in p.terms if m and c > 0})
    right, sign = left - p, {"ge": ">=", "eq": "==", "ne": "!="}[cond.kind]
    if not left.terms:
        left, right, sign = right - right.constant, left + p.constant, "<=" if sign == ">=" else sign
    if sign == ">=" and (right.constant == 1 or (right.constant > 1 and (right.constant - 1) % 8 == 0)):
        right, sign = right - 1, ">"
    if sign == "<=" and (right.constant + 1) % 8 == 0:
        right, sign = right + 1, "<"
    return f"{formula(left)} {sign} {formula(right)}"
