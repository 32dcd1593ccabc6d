"""Chooses the functions at which checking starts."""

import difflib

from fencepost.errors import NothingToCheck, UsageError
from fencepost.frontend.program import LinkedProgram
from fencepost.ir.flow import callee_name, instructions_under
from fencepost.ir.nodes import Const, Function, Symbol, link_name, short_title

_MOST_LISTED = 20
_CONTEXT = "(torch::autograd::AutogradContext*"
_BINDINGS = "__fp_bindings"  # see fencepost_bindings.h


def choose(program: LinkedProgram, wanted: str | None) -> list[Function]:
    """Lowering is slow, so functions are told apart by name where that is enough."""
    names = dict(program.user_functions())
    known = _named(program, list(names), wanted) if wanted is not None else [n for n in names if link_name(n) == "main"]
    functions = {f: names[name] for name in known or names if (f := program.function(name))}
    if known:
        return list(functions)
    bindings = [f for f in functions if _BINDINGS in f.name]
    functions = {f: external for f, external in functions.items() if f not in bindings}
    chosen = _with_bound(program, list(functions), bindings) or [f for f, external in functions.items() if external]
    if not chosen:
        hint = "; write a host function that allocates their buffers and launches them" if program.kernels() else ""
        raise NothingToCheck(f"no entry: the source defines {'only kernels' if hint else 'no host function'}{hint}")
    return chosen


def _named(program: LinkedProgram, names: list[str], wanted: str) -> list[str]:
    titles = {name: program.title(name) for name in names}
    found = [name for name, title in titles.items() if wanted in (title, link_name(name), short_title(title))]
    if found := found or [name for name, title in titles.items() if wanted in _unqualified(title)]:
        return found
    candidates = _candidates(list(titles.values()), wanted)
    if any(wanted == short_title(title).partition("<")[0] for title in program.kernels()):
        raise UsageError(f"`{wanted}` is a kernel; name the host function that launches it{candidates}")
    raise NothingToCheck(f"no function named `{wanted}`{candidates}")


def _unqualified(title: str) -> tuple[str, ...]:
    name = short_title(title).partition("<")[0]
    return name, name.rpartition("::")[2]


def _candidates(titles: list[str], wanted: str) -> str:
    names = list(dict.fromkeys(map(short_title, titles)))
    names.sort(key=lambda name: -difflib.SequenceMatcher(None, name, wanted).ratio())
    more = f", and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"; the candidates are: {', '.join(names[:_MOST_LISTED]) or 'none'}{more}"


def _with_bound(program: LinkedProgram, functions: list[Function], bindings: list[Function]) -> list[Function]:
    """What Python can call, and each outermost launcher that none of those reaches."""
    operands = [a for f in bindings for block in f.blocks for i in block.body for a in i.args[i.op == "call" :]]
    named = {a.value.name for a in operands if isinstance(a, Const) and isinstance(a.value, Symbol)}
    launchers = _outermost_launchers(program, functions)
    return [f for f in functions if f.name in named or f in launchers]


def _outermost_launchers(program: LinkedProgram, functions: list[Function]) -> list[Function]:
    reached = {f: {callee_name(i) for i in instructions_under(program, f.blocks) if i.op == "call"} for f in functions}
    for forward, backward in _autograd_pairs(functions):
        for names in reached.values():
            names |= {backward.name, *reached[backward]} if forward.name in names else set()
    launchers = [f for f, names in reached.items() if any(n and link_name(n).startswith("cudaLaunch") for n in names)]
    # Of functions that call each other in a cycle, all count as outermost.
    return [
        f
        for f in launchers
        if not any(f.name in reached[g] and g.name not in reached[f] for g in launchers if g is not f)
    ]


def _autograd_pairs(functions: list[Function]) -> list[tuple[Function, Function]]:
    """PyTorch calls `backward` for whoever has called `forward`, so it does not get arbitrary arguments."""

    def by_class(method: str) -> dict[str, Function]:
        mark = f"::{method}{_CONTEXT}"
        return {f.title.partition(mark)[0]: f for f in functions if mark in f.title}

    backwards = by_class("backward")
    return [(f, backwards[owner]) for owner, f in by_class("forward").items() if owner in backwards]
