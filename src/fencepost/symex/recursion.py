"""Summarises a recursion: one call, from arguments and memory that stand for every call below it.

Guesses bound the arguments and the result, and count only once they hold at each inner call and each return. Memory
that any call changes is unknown at the start and after each inner call, which errs toward more values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import permutations, product
from math import gcd

from fencepost.ir.nodes import Function, Space, Type
from fencepost.prover import Context, Effort, bounds_without, prove
from fencepost.symex import access, memory, overflows, packing
from fencepost.symex.carried import Slot
from fencepost.symex.integers import limits
from fencepost.symex.run import Run
from fencepost.symex.state import Contents, PathEnds, State
from fencepost.symex.values import (
    UNKNOWN_BYTES,
    Carried,
    Hazard,
    Int,
    Object,
    Pack,
    Ptr,
    Value,
    coin,
    joined,
    signed_range,
    unknown,
)
from fencepost.terms import (
    TRUE,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    between,
    const,
    eq,
    ge,
    le,
    lt,
    mark,
    mod,
    variable,
)

_MOST_PASSES = 12
_FEW = 16  # values of an argument, through which a recursion is unrolled

Results = list[tuple[State, Value]]
Body = Callable[[State, list[Value]], Results]
Place = tuple[int, int]  # an argument, and the offset of a member in it; -1 for the whole


class _Unlike(Exception):
    """An inner call is given an object that the outer one has made, or waits for other threads, or throws."""


def is_shallow(context: Context, before: list[Value], args: list[Value]) -> bool:
    """A guess that unrolling will reach the end: a small number has changed, or a pointer has left its object."""
    for old, new in zip(before, args, strict=False):
        if isinstance(new, Int) and new != old and (span := context.range(new.poly))[1] - span[0] < _FEW:
            return True
        if isinstance(new, Ptr) and not {t.object for t in new.targets} <= _objects(*before):
            return True
    return False


def _objects(*values: Value) -> set[Object]:
    return {target.object for value in values if isinstance(value, Ptr) for target in value.targets}


class Recursion:
    def __init__(self, run: Run, function: Function, entry: State, args: list[Value], types: list[Type]) -> None:
        self.run, self.function, self.entry, self.args, self.types = run, function, entry, args, types
        self._born, self._is_rough, self._recurs = mark(), run.guessing, False
        self._starts = self._members(entry, args)
        self._slots: dict[Place, Slot] = {}  # of the arguments that vary
        self._symbols: dict[Place, Poly] = {}
        self._result = variable("the result of a recursive call", *signed_range(function.returns.bits + 1))
        self._cells: dict[tuple[Object, int, int], Type] = {}  # by offset and size
        self._changed: dict[Object, None] = {}  # at places that vary
        self._mortal: dict[Object, None] = {}
        self._needs: list[Cond] = []  # of the arguments
        self._gives: list[Cond] = []  # of the result
        self._calls: list[tuple[State, dict[Place, Value]]] = []
        self._carried: dict[Place | None, Carried] = {}

    def summarise(self, body: Body) -> Results | None:
        """None if no summary is found."""
        run, frames, instr = self.run, list(self.run.frames), self.run.instr
        point, checking = run.savepoint(), False
        with suppress(_Unlike), run.mode(recursions=run.recursions | {self.function: self}, unrolled=run.unrolled * 2):
            for _ in range(_MOST_PASSES):
                run.roll_back(point)
                with run.mode(checking=checking):
                    is_stable = self._pass(body, point[1])
                run.instr = instr
                if not self._recurs:  # it ends here, and loses nothing by being run as it is
                    break
                if is_stable and checking == run.checking:
                    run.folded[run.stack] = self.function
                    del run.log[len(run.log) if self.function.is_kernel else point[1] :]
                    return self._after(self.entry, self._starts)
                checking = is_stable and run.checking
        run.roll_back(point)
        run.frames, run.instr = frames, instr
        return None if self._recurs else body(self.entry, self.args)

    def inner(self, state: State, args: list[Value]) -> Results:
        """Stands in for a call that the summarised one makes."""
        members, self._recurs = self._members(state, args), True
        if self._is_rough or not self.run.guessing:  # the rough pass of a loop is followed by an exact one
            self._calls.append((state.fork(), members))
        return self._after(state, members)

    def _members(self, state: State, args: list[Value]) -> dict[Place, Value]:
        found: dict[Place, Value] = {}
        for n, (value, type_) in enumerate(zip(args, self.types, strict=False)):
            if type_.kind == "pack":
                found |= {(n, at): part for at, _, part in value.pieces} if isinstance(value, Pack) else {}
            else:
                found[n, -1] = _without_null(state, packing.as_type(self.run, state, value, type_))
        return found

    def _type(self, place: Place) -> Type:
        value = self.args[place[0]]
        if place[1] < 0 or not isinstance(value, Pack):
            return self.types[place[0]]
        return next(memory.type_like(part, size) for at, size, part in value.pieces if at == place[1])

    def _pass(self, body: Body, logged: int) -> bool:
        """Whether all that it has assumed has held."""
        run, head = self.run, self.entry.fork()
        self._calls, self._carried = [], {key: Carried() for key in (*self._slots, None)}
        self._loosen(head)
        logged = max(logged, len(run.log))
        try:
            head.assume(all_of(self._needs))
        except PathEnds:  # they hold on entry, so the entry itself is infeasible
            return True
        results = body(head.fork(), [self._argument(n) for n in range(len(self.args))])
        before = self._extent()
        self._widen(head, [state for state, _ in (*results, *self._calls)], logged)
        if self._extent() != before:
            self._needs, self._gives = self._guessed_needs(), self._guessed_results()
            return False
        returned = [(state, packing.as_type(run, state, v, self.function.returns)) for state, v in results]
        numbers = [(state, value) for state, value in returned if isinstance(value, Int)]
        needs, gives = self._needs, self._gives
        for state, members in self._calls:
            needs = _surviving(state.context, needs, self._numbers(members))
        for state, value in numbers:
            gives = _surviving(state.context, gives, {self._result.top: value.poly})
        if (needs, gives) != (self._needs, self._gives):
            self._needs, self._gives = needs, gives
            return False
        for state, value in numbers:
            overflows.carry(run, self._carried[None], state, value.hazards)
        for (state, members), place in product(self._calls, self._symbols):
            overflows.carry(run, self._carried[place], state, getattr(members[place], "hazards", ()))
        overflows.complete(run, list(self._carried.values()))
        return True

    def _argument(self, n: int) -> Value:
        def member(place: Place) -> Value:
            if (slot := self._slots.get(place)) is None:
                return self._starts[place]
            if place not in self._symbols:
                return unknown(slot.type)
            hazards = joined(getattr(slot.start, "hazards", ()), (Hazard(TRUE, earlier=self._carried[place]),))
            return slot.value(self._symbols[place], hazards)

        if (n, -1) in self._starts:
            return member((n, -1))
        whole = self.args[n]
        pieces = whole.pieces if isinstance(whole, Pack) else ()
        return Pack(tuple(piece._replace(value=member((n, piece.offset))) for piece in pieces))

    def _numbers(self, members: dict[Place, Value]) -> dict[Atom, Poly]:
        found = {}
        for place, symbol in self._symbols.items():
            value = members.get(place, UNKNOWN_BYTES)
            is_alike = type(value) is type(self._starts[place])
            found[symbol.top] = self._slots[place].number(value) if is_alike else variable("bits", *symbol.range())
        return found

    def _after(self, state: State, members: dict[Place, Value]) -> Results:
        """A launch leaves its parent as it was."""
        if self.function.is_kernel:
            return [(state, UNKNOWN_BYTES)]
        self._loosen(state)
        if self.function.returns.kind != "int":
            return [(state, unknown(self.function.returns, "the result of a recursive call"))]
        number, fresh = unknown(self.function.returns, "the result of a recursive call"), self._result
        if self._gives:
            fresh = variable(fresh.top.name, *fresh.range())
            rewrite = Rewriter(self._numbers(members) | {self._result.top: fresh})
            if (context := state.context.assume(rewrite.cond(all_of(self._gives)))) is None:
                return []
            state.context, number = context, Int(fresh, (), context.range(fresh)[0] < 0)
        assert isinstance(number, Int)
        return [(state, number._replace(hazards=(Hazard(TRUE, earlier=self._carried[None]),)))]

    def _loosen(self, state: State) -> None:
        for (obj, at, size), type_ in self._cells.items():
            value = unknown(type_, "a variable that changes in a recursion")
            value = value._replace(hazards=obj.bulk_hazards) if isinstance(value, Int) else value
            memory.write(self.run, state, obj, const(at), size, value)
        for obj in self._changed:
            memory.forget(self.run, state, obj)
        for obj in self._mortal:
            state.memory[obj] = memory.contents_of(self.run, state, obj)._replace(dead=coin())

    def _extent(self) -> object:
        slots = [(place, slot.numeric, slot.raw, len(slot.objects)) for place, slot in self._slots.items()]
        return slots, len(self._cells), len(self._changed), len(self._mortal)

    def _widen(self, head: State, states: list[State], logged: int) -> None:
        for _, members in self._calls:
            for place, start in self._starts.items():
                if (value := members.get(place, UNKNOWN_BYTES)) != start or type(value) is not type(start):
                    self._follow(place, value)
        if self.function.is_kernel:  # what threads write, the launch keeps track of
            return
        self._changed |= {w.object: None for w in self.run.log[logged:] if w.object.born < self._born}
        for state in states:
            if state.epochs != head.epochs or state.notes != head.notes:
                raise _Unlike
            for obj, new in state.memory.items():
                if obj.born < self._born and new is not (old := memory.contents_of(self.run, head, obj)):
                    self._compare(state, obj, old, new)

    def _compare(self, state: State, obj: Object, old: Contents, new: Contents) -> None:
        if obj.gauge or obj.is_family:
            raise _Unlike
        if old.dead != new.dead:
            self._mortal[obj] = None
        for at in old.cells | new.cells:
            pair = old.cells.get(at), new.cells.get(at)
            for size, value in filter(None, pair) if pair[0] != pair[1] else ():
                self._cells.setdefault((obj, at, size), memory.type_like(value, size))
                overflows.keep_with(self.run, obj, state, getattr(value, "hazards", ()))

    def _follow(self, place: Place, value: Value) -> None:
        start = self._starts[place]
        slot = self._slots.setdefault(place, Slot(place[0], self._type(place), start, [*_targets(start)]))
        slot.lost |= type(value) is not type(start)
        slot.raw |= any(isinstance(v, Int) and v.raw and v.poly.value is None for v in (start, value))
        slot.objects += [obj for obj in _targets(value) if obj not in slot.objects]
        if any(obj.born > self._born or obj.space == Space.CODE for obj in slot.objects):
            raise _Unlike
        if not slot.numeric:
            self._symbols.pop(place, None)
        elif place not in self._symbols:
            lo, hi = (0, 1) if slot.type.bits == 1 else signed_range(slot.type.bits + 1)
            self._symbols[place] = variable("an argument of a recursive call", lo, hi)

    def _integers(self) -> list[Poly]:
        kept = {place: v for place, v in self._starts.items() if place in self._symbols or place not in self._slots}
        return [self._symbols.get(place, value.poly) for place, value in kept.items() if isinstance(value, Int)]

    def _guessed_needs(self) -> list[Cond]:
        starts = self._numbers(self._starts)
        on_entry = Rewriter(starts)
        guesses = [guess for place in self._symbols for guess in self._guesses(place, on_entry)]
        for x, y in permutations(self._symbols.values(), 2):  # the end of a part that starts at x and has length y
            guesses += [le(x + y * unit, on_entry.poly(x + y * unit)) for unit in (1, 2, 4, 8, 16)]
        return _surviving(self.entry.context, list(dict.fromkeys(guesses)), starts)

    def _guesses(self, place: Place, on_entry: Rewriter) -> Iterator[Cond]:
        x, slot = self._symbols[place], self._slots[place]
        start = on_entry.poly(x)
        yield from (ge(x, start), le(x, start), ge(x, 1), ge(x), ge(x, -1))
        yield from (le(x, limits(slot.type.bits, signed)[1]) for signed in (True, False))
        for y in self._integers() if isinstance(slot.start, Int) else ():
            for other in dict.fromkeys((y, on_entry.poly(y))) if y != x else ():
                yield from (lt(x, other), le(x, other), le(x, other + 1), ge(x, other), ge(x, other - 1))
        for state, members in self._calls:
            new = self._numbers(members)[x.top]
            yield from (eq(mod(x - start, gcd((new - start).content, (new - start).constant, n))) for n in (16, 256))
            yield from (le(x, bound) for bound in bounds_without(state.context, new, self._born, upper=True))

    def _guessed_results(self) -> list[Cond]:
        r, bits = self._result, self.function.returns.bits
        if self.function.returns.kind != "int" or bits == 1:
            return []
        guesses = [ge(r, 1), ge(r), ge(r, -1), le(r, limits(bits, True)[1])]
        return guesses + [guess for x in self._integers() for guess in (lt(r, x), le(r, x), ge(r, x))]


def _without_null(state: State, value: Value) -> Value:
    """A pointer that has been tested keeps only its real targets."""
    if isinstance(value, Ptr):
        return value._replace(targets=tuple(access.feasible(state, value, Effort.NORMAL)))
    return value


def _targets(value: Value) -> list[Object]:
    return [target.object for target in value.targets] if isinstance(value, Ptr) else []


def _surviving(context: Context, guesses: list[Cond], numbers: dict[Atom, Poly]) -> list[Cond]:
    """A symbol cannot hold a number outside its range; it then stands for the same bits, and no more."""
    rewrite = Rewriter(numbers)
    wild = {v for v, p in numbers.items() if not prove(context, between(p, v.lo, v.hi), Effort.NORMAL)}
    return [g for g in guesses if wild.isdisjoint(g.variables) and prove(context, rewrite.cond(g), Effort.NORMAL)]
