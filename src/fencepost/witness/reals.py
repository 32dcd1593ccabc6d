"""Gives values to the floats of a witness: parameters, arguments of `main`, and the contents of buffers."""

from __future__ import annotations

from itertools import pairwise

from fencepost.ir.nodes import Function
from fencepost.ir.options import is_label
from fencepost.ir.parameters import parts_of
from fencepost.prover import Effort, prove
from fencepost.symex.obligations import Obligation
from fencepost.symex.run import Run
from fencepost.terms import Atom, Cond, Valuation, all_of, between, eq, mod, variables_in
from fencepost.witness.command import Inputs

_STEPS = (1, 4, 1024)  # per unit
_LARGEST, _SANE = 2**30, 2**20
HIGHEST_DRAW: Inputs = {"rand()": 2**31 - 1}
FLOATS = ("float", "double")


def rest_on_floats(*conds: Cond) -> bool:
    return any("float" in v.name and v.role == "data" for v in variables_in(*conds))


def are_drawn(run: Run, conds: list[Cond], values: Inputs) -> bool:
    """Whether the fault rests on floats that the witness does not give, which a test program makes with `rand()`."""
    return "rand()" in run.drawn and "rand()" not in values and rest_on_floats(*conds)


def _readings(run: Run, conds: list[Cond]) -> list[Atom]:
    """The coarsest first."""
    found = [v for v in variables_in(*conds) if v in run.reals] if run.reals else []
    return sorted(found, key=lambda v: (run.reals[v].scale, v))


def wishes(run: Run, conds: list[Cond]) -> list[list[Cond]]:
    """Conditions to try in turn. Round numbers come first, since every float type holds them exactly."""
    atoms = _readings(run, conds)
    if not atoms:
        return [[]]
    plain = [eq(v.poly) for v in variables_in(*conds) if v.name == "nan"]
    for a, b in pairwise(sorted(atoms, key=run.reals.__getitem__)):
        plain += [eq(a.poly, b.poly)] * (run.reals[a] == run.reals[b])
    for v in atoms:
        most = _LARGEST * run.reals[v].scale
        is_signed = run.options.allow_negative or run.reals[v].name.startswith("each(")
        plain.append(between(v.poly, -most * is_signed, most))
    grids = [[eq(mod(v.poly, max(run.reals[v].scale // steps, 1))) for v in atoms] for steps in _STEPS]
    apart = [eq(v.poly) for v in variables_in(*conds) if v.name == "order"]  # two round numbers are equal or far apart
    return [[*plain, *grid] for grid in dict.fromkeys(map(tuple, ([*grids[0], *apart], *grids)))]


def chosen(run: Run, entry: Function, model: Valuation, conds: list[Cond], integers: Inputs) -> Inputs:
    """An odd position lies between two integers. An input that nothing tests is 1."""
    values = {reading.name: 1.0 for reading in run.reals.values() if not reading.name.startswith("each(")}
    values |= {run.reals[v].name: model.atom(v) / run.reals[v].scale for v in _readings(run, conds)}
    holders = [p.name for p in parts_of(run.program, entry, run.plain) if p.declared.element in FLOATS]
    buffers = {f"each({name})" for name in (*holders, *(tensor.name for tensor in run.tensors.arguments))}
    found: Inputs = {}
    for name, number in values.items():
        if name.startswith("argv["):
            if is_label(name) or int(name[5:-1]) < integers[entry.params[0].name]:
                found[name] = int(number) if number.is_integer() else number
        elif name in buffers or not name.startswith("each("):
            found[name] = number
    return found


def needs_vast_data(obligation: Obligation) -> bool:
    """Whether an overflow is ruled out for coordinates of any sane size. Others make no witness that convinces."""
    if obligation.kind != "integer-overflow" or obligation.goal is None:
        return False
    context, variables = obligation.situation.context, variables_in(obligation.goal)
    floats = [v for v in variables if v.role == "data" and v.name in ("float", "a float in a buffer")]
    sane = [*(between(v.poly, -_SANE, _SANE) for v in floats), *(eq(v.poly) for v in variables if v.name == "nan")]
    inner = context.assume(all_of(sane)) if floats else None
    return inner is not None and prove(inner, obligation.goal, Effort.NORMAL)
