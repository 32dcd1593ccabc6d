"""Algorithms whose own loops are too much for a summary: sorts, shuffles, heaps, searches for extremes, and `gcd`.

A replay runs the library's code.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from typing import cast

from fencepost.ir import remainder, titles
from fencepost.ir.flow import callee_name
from fencepost.ir.nodes import Function, Program, Symbol, int_type, link_name
from fencepost.models.algorithms import SHUFFLE, SORT, element_of, has_plain_order, iterators, reach
from fencepost.models.cxx_string import MEMBER
from fencepost.models.machine import THROWN
from fencepost.prover import Effort, prove
from fencepost.symex import elastic, integers, memory, packing
from fencepost.symex.history import Layer, Write
from fencepost.symex.machine import SymbolicMachine
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.values import UNKNOWN_BYTES, Int, Value, joined
from fencepost.terms import ONE, ZERO, Poly, all_of, const, div, eq, ge, ite, le, lt, mark, mod, variable

Calls = list[tuple[State, list[Value]]]
Invoke = Callable[[Function, Calls], list[tuple[State, Value]]]
_FEW = 16  # elements, among which the library's code finds the extreme exactly
_EXTREME = re.compile(r"_ZSt(11max|11min|14minmax)_elementI")
_HEAP = re.compile(r"_ZSt\d(push|pop|make|sort)_heapI")
_DIVISOR = re.compile(r"_ZNSt8__detail5__gcdI|_ZSt5__gcdI[ijlmxy]E")  # what std::gcd and std::lcm call, and its elder
_MOST_TRIED = 4096  # a constant whose divisors are told apart
_MOVES = re.compile(rf"{MEMBER}(C[12]|D[12]|aS)E|llvm.memcpy")
_COMPARISON = re.compile(r"_ZNK?9__gnu_cxx5__ops\d+_Iter_(comp|less)_iter.*clI")


@cache
def is_special(symbol: str) -> bool:
    return any(pattern.match(link_name(symbol)) for pattern in (SORT, SHUFFLE, _HEAP, _EXTREME, _DIVISOR))


def is_comparison(symbol: str) -> bool:
    """The library's wrapper around the user's."""
    return bool(_COMPARISON.match(link_name(symbol)))


def answer(run: Run, function: Function, machine: SymbolicMachine, args: list[Value], invoke: Invoke) -> Value | None:
    """None if the library's code is to be run."""
    if _DIVISOR.match(name := link_name(function.name)):
        return _divisor(machine, function, args)
    value: Value | None = UNKNOWN_BYTES
    if SORT.match(name):
        _sort(machine, function, args, invoke)
    elif SHUFFLE.match(name):
        _shuffle(machine, function, args)
    else:
        value = (_heap if _HEAP.match(name) else _extreme)(machine, function, args)
    if value is not None:
        run.stand_in(function)
    return value


def _shuffle(machine: SymbolicMachine, function: Function, args: list[Value]) -> int | None:
    """Puts the elements in any order, and gives their size. None if they are not followed."""
    run = machine.run
    length, size = reach(machine, args[: iterators(function.title)]), _element_size(run.program, function)
    machine.reorder(args[0], length, size or 0)
    movers = _moves_by_user(run.program, function)
    if size is None or not all(map(_only_moves, movers)):
        what = "sort" if SORT.match(link_name(function.name)) else "shuffle"
        machine.unsupported(f"a {what} of elements that have their own constructors is not followed")
        machine.clobber(args)
        return None
    if movers:
        for holder in machine.strings.pointer(args[0]).targets:
            elastic.forfeit(run, machine.state, holder.object)
        machine.fill(args[0], None, length)
    return size


def _sort(machine: SymbolicMachine, function: Function, args: list[Value], invoke: Invoke) -> None:
    """Shuffles the elements, and follows a sort of the first two up to its comparison, which then sees any pair."""
    run, state, count = machine.run, machine.state, iterators(function.title)
    machine.assume("the comparison of a sort is a strict weak order")
    if (size := _shuffle(machine, function, args)) is None:
        return
    length = machine.extent(args[0]) - machine.extent(args[count - 1])
    trial, logged = state.fork(), len(run.log)
    ends = [machine.moved(args[0], size * n) for n in ((0, 2) if count == 2 else (0, 1, 2))]
    with suppress(PathEnds), run.mode(sorting=True, instr=run.instr):
        trial.take(ge(length, 2 * size))
        for after, _ in invoke(function, [(trial, [*ends, *args[count:]])]):
            run.unsupported(after, "this sort's comparison was not found")
    del run.log[logged:]


def _heap(machine: SymbolicMachine, function: Function, args: list[Value]) -> Value | None:
    """Of numbers, or pairs of them, in their own order. It is any order here."""
    leaves = titles.leaves(element_of(function.title))
    if not leaves or not all(titles.number_size(leaf.type) for leaf in leaves) or not has_plain_order(function.title):
        return None
    if machine.run.launch or (length := reach(machine, args[:2])).value is not None:
        return None
    machine.reorder(args[0], length, titles.size_of(leaves))
    return UNKNOWN_BYTES


def compare(run: Run, function: Function, calls: Calls, invoke: Invoke) -> None:
    """Ends the trial of a sort."""
    for state, args in calls:
        before = dict(state.memory)
        with run.mode(sorting=False, instr=run.instr):
            for after, _ in invoke(function, [(state, args)]):
                kept = all(held == before.get(obj, run.initial.get(obj)) for obj, held in after.memory.items())
                if not kept or THROWN in after.notes:
                    run.unsupported(after, "a sort whose comparison changes memory, or throws, is not followed")


def _element_size(program: Program, sort: Function) -> int | None:
    """By how much the library's loops advance the iterator."""
    iterator = titles.parse(sort.title).function.args[0]
    loops = [f"std::__{name}<{iterator}, " for name in ("insertion_sort", "heap_select")]
    signs = [*loops, f"shuffle<{iterator}"] if iterator.endswith("*") else [f"{iterator}::operator++()"]
    for function in (sort, *remainder.functions_under(program, sort.blocks)):
        offsets = (i.info for block in function.blocks for i in block.body if i.op == "offset")
        if any(sign in function.title for sign in signs):
            return next((fixed for fixed, steps in offsets if fixed > 0 and not steps), None)
    return None


def _moves_by_user(program: Program, sort: Function) -> list[Function]:
    under = list(remainder.functions_under(program, sort.blocks))
    comparisons = [block for function in under if is_comparison(function.name) for block in function.blocks]
    compared = set(remainder.functions_under(program, comparisons))
    return [f for f in under if f.place and f.place.in_user_code and f not in compared]


def _only_moves(function: Function) -> bool:
    """As the members that the compiler writes for a struct of numbers and strings do."""
    for instr in (instr for block in function.blocks for instr in block.body):
        callee = link_name(callee_name(instr) or "") if instr.op == "call" else ""
        operands = instr.args[1:] if instr.op == "call" else instr.args
        is_plain = instr.op in ("load", "store", "return", "jump") or (instr.op == "offset" and len(instr.args) == 1)
        if not (is_plain or _MOVES.match(callee)) or any(isinstance(getattr(a, "value", 0), Symbol) for a in operands):
            return False
    return True


def _extreme(machine: SymbolicMachine, function: Function, args: list[Value]) -> Value | None:
    run, title = machine.run, titles.parse(function.title)
    element = element_of(function.title)
    size = titles.number_size(element)
    if run.launch or not size or len(title.params) != 2:
        return None
    length = reach(machine, args)
    if length.value is not None and length.value <= _FEW * size:
        return None
    machine.inspect(args[0], length)
    ends = [end == "max" for end in ("min", "max") if end in title.function.name]
    found = [_some_extreme(machine, args[0], element, size, div(length, size), is_largest) for is_largest in ends]
    return machine.record([(8, place) for place in found], function.returns) if found[1:] else found[0]


def _some_extreme(
    machine: SymbolicMachine, first: Value, element: str, size: int, count: Poly, is_largest: bool
) -> Value:
    """The place of some element, which no other integer passes."""
    run, state = machine.run, machine.state
    index = variable("the place of an extreme", 0, run.options.max_memory)
    state.assume(lt(index, count) | le(index, 0))
    found = machine.moved(first, index * size)
    array = machine.strings.only(first)
    if not (
        run.deep and array and element not in ("float", "double") and prove(state.context, ge(count, 1), Effort.NORMAL)
    ):
        return found

    def number(machine: SymbolicMachine, place: Value) -> Poly:
        value = packing.as_type(run, machine.state, machine.load(place, int_type(8 * size)), int_type(8 * size))
        assert isinstance(value, Int)
        return integers.pattern(run, machine.state, value, 8 * size, not element.startswith(("unsigned", "bool")))

    best, born, each = number(machine, found), mark(), machine.on(state.fork())
    other = variable("element", 0, run.options.max_memory)
    each.state.take(lt(other, count))
    value = number(each, each.moved(first, other * size))
    each.state.assume(le(value, best) if is_largest else ge(value, best))
    _, obj, start = array
    seen = Write(obj, run.instr, each.state.context, each.state.guards, start + other * size, const(size), Int(value))
    seen.coordinates, held = (other.top,), memory.contents_of(run, state, obj)
    state.memory[obj] = held._replace(layers=memory.layered(run, held, Layer([seen], born)))
    return found


def _divisor(machine: SymbolicMachine, function: Function, args: list[Value]) -> Value | None:
    """The greatest common one, if a number is a small constant. Otherwise errs toward any common one."""
    run, state, type_ = machine.run, machine.state, function.returns
    signed = not titles.parse(function.title).params[0].startswith("unsigned")
    given = (cast(Int, packing.as_type(run, state, arg, type_)) for arg in args)
    first, second = (integers.read(run, state, number, type_.bits, signed) for number in given)
    m, n = sorted((first.poly, second.poly), key=lambda p: p.value is None)
    if not run.guessing and not prove(state.context, ge(m) & ge(n), Effort.NORMAL):
        return None
    if n.value is not None:
        found = const(math.gcd(m.constant, n.value))
    elif m.value is not None and 0 < m.value <= _MOST_TRIED:
        divisors = (d for d in range(2, m.value + 1) if m.value % d == 0)
        found = reduce(lambda less, d: ite(eq(mod(n, d)), const(d), less), divisors, ONE)
    else:
        common = variable("a common divisor", 1, max(state.context.range(m)[1], state.context.range(n)[1], 1))
        state.assume(all_of(eq(mod(p, common)) & (le(common, p) | le(p, 0)) for p in (m, n)))
        found = ite(ge(m + n, 1), common, ZERO)
    run.stand_in(function)
    return Int(found, joined(first.hazards, second.hazards))
