"""The command line of `main`."""

from __future__ import annotations

from fencepost.ir.labels import MOST_ARGUMENTS
from fencepost.ir.nodes import Space
from fencepost.ir.options import is_label
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State, Text
from fencepost.symex.strings import LONGEST_ARGUMENT, pool
from fencepost.symex.values import NULL, Int, Object, Value, choose, pointer, signed_range
from fencepost.terms import ZERO, Poly, gt, ite, le, mark, variable

ARGUMENTS_FOLLOWED = 16
_INT_MAX = signed_range(32)[1]


def table_of_arguments(run: Run, argc: Poly) -> Value:
    """The first few arguments are objects. One at a symbolic index is any string from outside."""
    run.buffers.clear()
    run.assumed[f"`argc` is at most {MOST_ARGUMENTS}"] = None
    table = Object("argv", Space.STACK, (argc + 1) * 8, 8, ("argument", "argv"), mark(), 8)
    cells = {}
    for i in range(ARGUMENTS_FOLLOWED):
        name = f"argv[{i}]"
        length = run.lengths[name] = variable(f"strlen({name})", 0, LONGEST_ARGUMENT, "input", after=0)
        text = Object(name, Space.STATIC, length + 1, 1, ("argument", i), 0)
        run.initial[text] = Contents({}, text=Text(length, ZERO, name))
        cells[8 * i] = Cell(8, choose(gt(argc, i), pointer(text), NULL))
    run.initial[table] = Contents(cells)
    run.arguments = table, argc, pool(run)
    return pointer(table)


def number_in(run: Run, state: State, name: str, lo: int, hi: int, base: int | None) -> Poly:
    """The input that an argument spells, as a type of lo..hi. Its first reader sets its range and its base."""
    lo *= run.options.allow_negative
    if name in run.unread:
        declared = run.unread.pop(name)
        is_wider = hi > _INT_MAX and not is_label(name)
        run.inputs[name] = variable(name, lo, hi, "input", after=0) if is_wider else declared
    if base is None or run.bases.setdefault(name, base) != base:
        return variable("an argument in another base", lo, hi)
    number = run.inputs[name]
    run.assumed["an argument fits each type that it is read as"] = None
    state.assume(le(number, hi))
    # On another path a narrower type may have come first. The ends of its range then stand for all that lies beyond.
    least, most = (number.top.lo, number.top.hi) if number.value is None else (lo, hi)
    if _INT_MAX <= most < hi:
        number = ite(le(number, most - 1), number, variable("a wide argument", most, hi))
    if lo < least and run.options.allow_negative and (least == 0 or least <= -_INT_MAX):
        number = ite(gt(number, least), number, variable("a wide argument", lo, least))
    return number


def is_command_line(run: Run, state: State, count: Value, strings: Value) -> bool:
    """Whether these are `main`'s arguments, and the program has not changed them."""
    if run.arguments is None or not isinstance(count, Int):
        return False
    table, argc, _ = run.arguments
    is_changed = any(obj.site[0] == "argument" for obj in state.memory if obj in run.initial and obj.site)
    return count.poly == argc and strings == pointer(table) and not is_changed
