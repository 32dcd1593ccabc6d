"""A statement of C that refuses the inputs which meet some conditions."""

from __future__ import annotations

import re

from fencepost.ir.nodes import VOID, Function
from fencepost.ir.parameters import parts_of
from fencepost.prover import Context
from fencepost.symex.run import Run
from fencepost.terms import atoms_in
from fencepost.witness.clauses import Clause


def is_plain_c(run: Run, entry: Function, clause: Clause, contexts: list[Context]) -> bool:
    """It names only parameters, never divides by 0, and rounds as C does."""
    owners = {t.name for t in run.tensors.arguments} | {p.name for p in entry.params}
    parts = {part.name for part in parts_of(run.program, entry, run.plain)}
    for atom in (atoms := atoms_in(clause.cond)):
        if atom.kind == "var" and atom.name.partition(".")[0] not in owners and atom.name not in parts:
            return False
        if atom.kind in ("div", "mod") and (
            (atom.args[1].value is None and atom.args[1] != clause.divisor)
            or any(context.range(atom.args[0])[0] < 0 for context in contexts)
        ):
            return False
    return all(atom.kind in ("var", "div", "mod") for atom in atoms)


def statement(run: Run, entry: Function, conditions: list[tuple[Clause, ...]]) -> str:
    tests = dict.fromkeys(test for clauses in conditions for test in _alternatives(clauses))
    test = " || ".join(f"({text})" if " && " in text and len(tests) > 1 else text for text in tests)
    if run.tensors.arguments:
        return f'TORCH_CHECK(!({test}), "these sizes are not supported");'
    leave = "return" if entry.returns == VOID else "return -1" if entry.returns.kind == "int" else "abort()"
    return f"if ({test}) {leave};"


def _alternatives(clauses: tuple[Clause, ...]) -> list[str]:
    text = " && ".join(map(_widened, clauses))
    return text[1:-1].split(" || ") if len(clauses) == 1 and " || " in text else [text]


def _widened(clause: Clause) -> str:
    text = clause.code or clause.text
    if not re.search(r" [-+*] ", text):
        return text
    values = [part.poly for part in clause.cond.parts or (clause.cond,)]
    values += [arg for atom in atoms_in(clause.cond) for arg in atom.args]
    wide = "__int128" if max(abs(end) for value in values for end in value.range()) >= 2**63 else "long long"
    return re.sub(r"(?<![\w.])(?=[A-Za-z_])", f"({wide})", text)
