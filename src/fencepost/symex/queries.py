"""A function that only asks the command line for a number is checked once, and its result becomes one variable.

That forgets how the result depends on the arguments, which errs toward more values. It keeps the many facts about
strings out of every later proof.
"""

from __future__ import annotations

from collections.abc import Callable

from fencepost.ir.flow import instructions_under
from fencepost.ir.nodes import Const, Function, Symbol
from fencepost.prover import Effort, prove
from fencepost.symex import packing
from fencepost.symex.argv import is_command_line
from fencepost.symex.command import Setting
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Ptr, Value
from fencepost.terms import ZERO, Poly, chosen_from, ge, mark, variable

Invoke = Callable[[Function, list[tuple[State, list[Value]]]], list[tuple[State, Value]]]


def answer(run: Run, function: Function, state: State, args: list[Value], invoke: Invoke) -> Value | None:
    """None if the call has to be followed as any other."""
    if run.launch or function.returns.kind != "int" or len(args) != 3:
        return None
    count, strings, word = args
    if not (_is_literal(word) and is_command_line(run, state, count, strings)):
        return None
    assert isinstance(word, Ptr)
    text = run.program.variable(word.targets[0].object.site)
    key = function, text and text.image, word.targets[0].offset
    if key not in run.command.answers:
        run.command.answers[key] = _ask(run, function, state, args, invoke)
    return run.command.answers[key]


def _is_literal(value: Value) -> bool:
    return isinstance(value, Ptr) and len(value.targets) == 1 and value.targets[0].object.read_only


def _uses_no_variable(run: Run, function: Function) -> bool:
    operands = (arg for instr in instructions_under(run.program, function.blocks) for arg in instr.args)
    names = {arg.value.name for arg in operands if isinstance(arg, Const) and isinstance(arg.value, Symbol)}
    return all(found.read_only for name in names if (found := run.program.variable(name)))


def _ask(run: Run, function: Function, caller: State, args: list[Value], invoke: Invoke) -> Value | None:
    """Runs it with nothing known and no memory but the constants, so that the outcome holds for every call."""
    if not _uses_no_variable(run, function):
        return None
    point, born, frames = run.savepoint(), mark(), list(run.frames)
    state, known = State(run.root, callers=caller.callers), set(run.command.settings)
    with run.mode(guessing=False, checking=True, tentative=False, rounds=(), summarising=(), unrolled=1):
        results = invoke(function, [(state, args)])
    run.frames = frames
    pure = run.savepoint()[::2] == point[::2] and all(obj.born > born for after, _ in results for obj in after.memory)
    hard = run.hard[point[3] :]
    settings = {atom: setting for atom, setting in run.command.settings.items() if atom not in known}
    run.roll_back(point)
    if not (pure and results and settings):
        return None
    run.hard += hard
    numbers = [packing.as_type(run, after, value, function.returns) for after, value in results]
    ranges = [_range(after, n.poly) for (after, _), n in zip(results, numbers, strict=True) if isinstance(n, Int)]
    result = variable("an option", min(lo for lo, _ in ranges), max(hi for _, hi in ranges), after=0)
    if result.value is None:
        chosen = max(settings.values(), key=lambda setting: bool(setting.parser))
        read = {ZERO, *(v.poly for v, each in settings.items() if each.is_verbatim and each.parser == chosen.parser)}
        is_verbatim = all(isinstance(n, Int) and chosen_from([n.poly]) <= read for n in numbers)
        default = None if chosen.parser else ZERO
        run.command.settings[result.top] = Setting(default, chosen.parser, chosen.words, is_verbatim)
    return Int(result, (), result.range()[0] < 0)


def _range(state: State, number: Poly) -> tuple[int, int]:
    lo, hi = state.context.range(number)
    return 0 if lo < 0 and prove(state.context, ge(number), Effort.FULL) else lo, hi
