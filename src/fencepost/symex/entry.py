"""Makes the entry's inputs symbolic, applies the user's assumptions, and runs it."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable
from contextlib import suppress

from fencepost.assumptions import Assumption, Node, names_in
from fencepost.config import Options
from fencepost.ir import remainder
from fencepost.ir.labels import DEVICE_COUNT, MOST_ARGUMENTS, MOST_DEVICES, MOST_RANKS, RANK_COUNT
from fencepost.ir.nodes import Function, Program, is_main
from fencepost.ir.parameters import given_to
from fencepost.models.libc import AT_EXIT
from fencepost.prover import Effort, OutOfTime, prove, uncollected
from fencepost.symex import parameters, preconditions
from fencepost.symex.argv import ARGUMENTS_FOLLOWED, table_of_arguments
from fencepost.symex.executor import Executor
from fencepost.symex.history import Within
from fencepost.symex.job import uses_mpi
from fencepost.symex.obligations import Obligation
from fencepost.symex.pace import interrupted_after
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.tensors.arguments import Arguments
from fencepost.terms import (
    FALSE,
    ONE,
    ZERO,
    Cond,
    Poly,
    absolute,
    all_of,
    bitwise,
    const,
    div,
    eq,
    ge,
    gt,
    ite,
    le,
    lt,
    maximum,
    minimum,
    mod,
    ne,
    power,
    variable,
)


def explore(run: Run, entry: Function, assumptions: list[Assumption]) -> None:
    """Leaves the outcome in `run`."""
    state = State(run.root)
    names, bound = _declare(run, entry, assumptions)
    run.root.deadline = math.inf  # a contradiction is reported however little time there is
    bound.constrain(state)
    each = _assume(run, state, names, assumptions)
    run.stated = state.context.conds
    state.context.deadline = run.root.deadline = run.deadline
    for name, p in run.inputs.items():
        lo, hi = state.context.range(p)
        run.inputs[name] = const(lo) if lo == hi else p
    given = bound.values(state, each)
    for parameter in given_to(run.program, entry, run.plain):
        given |= parameters.values(run, state, entry, parameter, each)
    args = [given[n] for n in range(len(entry.params))]
    if is_main(entry):
        args[1] = table_of_arguments(run, run.inputs[entry.params[0].name])
    if run.program.has_destructors():
        run.assumed[AT_EXIT] = None
    executor, states = Executor(run), [state]
    try:
        with uncollected(), interrupted_after(run.deadline), run.mode(may_put_off=not run.deep):
            for constructor in run.program.constructors():
                states = [s for s, _ in executor.invoke(constructor, [(s, []) for s in states])]
            executor.invoke(entry, [(s, args) for s in states])
    except OutOfTime:
        reason = "time ran out here, and the rest was not checked; raise --timeout"
        run.open.append(Obligation("timeout", run.interrupted, reason, None, run.situation(state), cuts=True))
        for instr in run.interrupted:
            run.miss(remainder.blocks_from(run.owners[instr], instr) if instr in run.owners else ())
    if run.put_off:
        with uncollected():
            preconditions.settle(run)


def input_names(program: Program, entry: Function) -> set[str]:
    return set(_declare(Run(program, Options(files=()), 0, False), entry, [])[0])


def _declare(run: Run, entry: Function, assumptions: list[Assumption]) -> tuple[dict[str, Poly], Arguments]:
    """Every name that an assumption may use, and the parameters that PyTorch's bindings fill in."""
    used = {name for assumption in assumptions for name in names_in(assumption.tree)}
    bound = Arguments(run, entry, used)
    names = dict(bound.names)
    run.plain = frozenset(used)
    for n, parameter in enumerate(given_to(run.program, entry, run.plain)):
        if is_main(entry) and n < 2:
            for name in [parameter.name] if n == 0 else [f"argv[{i}]" for i in range(1, ARGUMENTS_FOLLOWED)]:
                half = 2**63 if name in used else 2**31  # of a type that is not known until something reads it
                lo, hi = (1, MOST_ARGUMENTS) if n == 0 else (-half * run.options.allow_negative, half - 1)
                names[name] = variable(name, lo, hi, "input")
                (run.inputs if n == 0 or name in used else run.unread)[name] = names[name]
        else:
            names |= parameters.declare(run, entry, parameter, used)
    if DEVICE_COUNT in used:
        names[DEVICE_COUNT] = run.inputs[DEVICE_COUNT] = variable(DEVICE_COUNT, 1, MOST_DEVICES, "input")
    if uses_mpi(run.program):
        names[RANK_COUNT] = variable(RANK_COUNT, 1, MOST_RANKS, "input")
        (run.inputs if RANK_COUNT in used else run.unread)[RANK_COUNT] = names[RANK_COUNT]
        run.job.common = {atom for p in names.values() for atom in p.variables() if atom.role == "input"}
    return names, bound


def _assume(run: Run, state: State, names: dict[str, Poly], assumptions: list[Assumption]) -> dict[str, Within]:
    conditions: dict[str, list[Cond]] = {}
    view = state.fork()
    for assumption in assumptions:
        cond = _condition(assumption, assumption.tree, names)
        buffers = sorted({name for name in names_in(assumption.tree) if name.startswith("each(")})
        if len(buffers) > 1:
            raise assumption.error("use `each` of one buffer at a time")
        for name in buffers:
            conditions.setdefault(name, []).append(cond)
        with suppress(PathEnds):
            view.assume(cond)
            if not prove(view.context, FALSE, Effort.FULL):
                state.assume(all_of(part for part in cond.conjuncts if all(v.role != "data" for v in part.variables)))
                continue
        raise assumption.error(
            "contradicts the other assumptions or the inputs' types: no input satisfies them all"
            + ("" if run.options.allow_negative else " (inputs are not negative, unless --allow-negative is given)")
        )
    run.contents_assumed = {names[name].top: all_of(conds) for name, conds in conditions.items()}
    return {name: Within(0, names[name].top, all_of(conds)) for name, conds in conditions.items()}


def _quotient(a: Poly, b: Poly) -> Poly:
    size = div(absolute(a), absolute(b))
    return ite((ge(a) & ge(b)) | (lt(a, 0) & lt(b, 0)), size, -size)


def _remainder(a: Poly, b: Poly) -> Poly:
    return ite(ge(a), mod(a, absolute(b)), -mod(-a, absolute(b)))


_COMPARE: dict[str, Callable[[Poly, Poly], Cond]] = {"==": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_ARITHMETIC: dict[str, Callable[..., Poly]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": _quotient,
    "%": _remainder,
    "&": lambda a, b: bitwise("and", a, b),
    "<<": lambda a, b: a * power(b),
    ">>": lambda a, b: div(a, power(b)),
    "neg": lambda a: -a,
    "min": minimum,
    "max": maximum,
}


def _condition(assumption: Assumption, node: Node, names: dict[str, Poly]) -> Cond:
    if node.op in _COMPARE:
        return _COMPARE[node.op](*(_number(assumption, arg, names) for arg in node.args))
    if node.op not in ("!", "&&", "||"):
        return ne(_number(assumption, node, names))
    parts = [_condition(assumption, arg, names) for arg in node.args]
    return ~parts[0] if node.op == "!" else parts[0] & parts[1] if node.op == "&&" else parts[0] | parts[1]


def _number(assumption: Assumption, node: Node, names: dict[str, Poly]) -> Poly:
    if node.op == "number":
        return const(int(node.text, 0))
    if node.op == "name":
        if node.text not in names:
            close = difflib.get_close_matches(node.text, names, 1)
            hint = (
                f"did you mean `{close[0]}`?"
                if close
                else f"the inputs are: {', '.join(n for n in names if '(-' not in n)[:600] or 'none'}"
            )
            raise assumption.error(f"`{node.text}` is not an integer input of the entry; {hint}")
        return names[node.text]
    if node.op not in _ARITHMETIC:
        return ite(_condition(assumption, node, names), ONE, ZERO)
    args = [_number(assumption, arg, names) for arg in node.args]
    if node.op in ("/", "%") and args[1] == ZERO:
        raise assumption.error("divides by zero")
    result = _ARITHMETIC[node.op](*args)
    if len(result.terms) > 200 or result.degree > 12:
        raise assumption.error("multiplies out to more than the limit of 200 terms or 12 factors")
    return result
