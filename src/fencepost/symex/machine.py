"""The models' interface, on one symbolic state."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Any, NoReturn

from fencepost.config import Device
from fencepost.errors import UsageError
from fencepost.ir.effects import is_function_table
from fencepost.ir.kernels import exported
from fencepost.ir.nodes import I8, I64, PTR, SHARED_LIMITS, Function, Space, Type, int_type, is_in_try, pack_type
from fencepost.ir.spaces import Limit
from fencepost.ir.types import ancestry
from fencepost.models.cuda import argument_places
from fencepost.models.machine import THROWN, Order, Thrown
from fencepost.symex import (
    access,
    elastic,
    float_ranges,
    floats,
    integers,
    launch,
    lost_strings,
    memory,
    overflows,
    packing,
    pointers,
    registered,
)
from fencepost.symex.history import Fill
from fencepost.symex.obligations import Omission
from fencepost.symex.outside import SymbolicOutside
from fencepost.symex.ranks import SymbolicRanks
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.strings import SymbolicStrings
from fencepost.symex.tensors.engine import SymbolicTensors
from fencepost.symex.values import (
    ANYTHING,
    NULL,
    WILD,
    Flt,
    Int,
    Object,
    Piece,
    Ptr,
    Value,
    boolean,
    choose,
    coin,
    literal,
    pointer,
    unknown,
)
from fencepost.terms import FALSE, ONE, TRUE, ZERO, Poly, any_of, const, div, eq, ge, ite, le, minimum, mod, variable


def _poly(number: Poly | int) -> Poly:
    return const(number) if isinstance(number, int) else number


Records = dict[tuple[int, Poly, int], Object]  # small heap objects, by order, size and alignment


class SymbolicMachine:
    def __init__(self, run: Run, state: State, enter: launch.Enter, records: Records) -> None:
        """`records` is shared with the other paths that are making the same call."""
        self.run, self.state, self._enter = run, state, enter
        self._records, self._allocations = records, 0
        self.strings = SymbolicStrings(run, state)
        self.outside = SymbolicOutside(self.strings)
        self.ranks = SymbolicRanks(self.strings)
        self.tensors = SymbolicTensors(self)

    def on(self, state: State) -> SymbolicMachine:
        return SymbolicMachine(self.run, state, self._enter, {})

    @property
    def device(self) -> Device:
        return self.run.options.device

    @property
    def on_device(self) -> bool:
        return self.run.launch is not None

    def result(self, returned: Value | int | None, type_: Type) -> Value:
        if isinstance(returned, int):
            return literal(returned) if type_.kind == "int" else NULL
        return unknown(type_, "the result of a function with no body") if returned is None else returned

    def _as(self, value: Value, type_: Type) -> Any:
        return packing.as_type(self.run, self.state, value, type_)

    def size(self, value: Value, bits: int = 64, signed: bool = False) -> Poly:
        number = integers.read(self.run, self.state, self._as(value, I64), bits, signed)
        overflows.require_exact(self.run, self.state, number.hazards, "a size")
        return overflows.number_of(self.state, number)

    def known(self, value: Value) -> int | None:
        lo, hi = self.state.context.range(self._as(value, I64).poly)
        return lo if lo == hi else None

    def round_up(self, number: Poly, unit: int) -> Poly:
        return div(number + unit - 1, unit) * unit

    def smaller(self, a: Poly | int, b: Poly | int) -> Poly:
        return minimum(_poly(a), _poly(b))

    def positive(self, number: Poly | int) -> Poly:
        above = ge(_poly(number), 1)
        return ONE if self.state.context.truth(above) else ite(above, ONE, ZERO)

    def integer(self, number: Poly | int) -> Value:
        return literal(number) if isinstance(number, int) else Int(number)

    def any_integer(self, name: str, lo: int, hi: Poly | int) -> Value:
        self.run.drawn.add(name)
        chosen = variable(name, lo, max(lo, self.state.context.range(_poly(hi))[1]), "data")
        self.state.assume(le(chosen, hi))
        return Int(chosen)

    def setting(self, name: str, lo: int, hi: int, incidental: bool = True) -> Value:
        self.run.input(name, lo, hi, incidental)
        if self.run.inputs[name].range() != (lo, hi):
            raise UsageError(f"two different inputs are both named `{name}`")
        return Int(self.run.inputs[name])

    def stated(self, name: str) -> Value | None:
        return Int(self.run.inputs[name]) if name in self.run.inputs else None

    def bounds(self, value: Value, type_: Type, signed: bool) -> tuple[int, int]:
        number = integers.pattern(self.run, self.state, self._as(value, int_type(type_.bits)), type_.bits, signed)
        (a, b), (c, d) = self.state.context.range(number), integers.limits(type_.bits, signed)
        return max(a, c), min(b, d)

    def uniform(self, least: Value, end: Value) -> Value:
        return floats.uniform(least, end)

    def example(self, value: Value) -> None:
        return None

    def give_handle(self, to: Value) -> None:
        self.fill(to, None, 8)

    def real(self, value: Value) -> float | None:
        return value.args[0] if isinstance(value, Flt) and value.op == "constant" else None

    def magnitude(self, value: Value) -> float:
        return float_ranges.magnitude(value) if isinstance(value, Flt) else math.inf

    def guess(self, lo: int, hi: Poly | int) -> Poly:
        chosen = variable("a length or place in a string", lo, max(lo, self.state.context.range(_poly(hi))[1]))
        self.state.assume(le(chosen, hi) | le(_poly(hi), lo - 1))
        return chosen

    def either(self, number: Poly | int, yes: Value, no: Value) -> Value:
        return choose(ge(_poly(number), 1), yes, no)

    def maybe(self, yes: Value, no: Value, possible: Poly | int = 1) -> Value:
        return choose(coin() & ge(_poly(possible), 1), yes, no)

    def variable(self, name: str) -> Value:
        return pointer(memory.static(self.run, f"host:{name}"))

    def elastic(self, size: Poly | int) -> Value:
        return elastic.create(self.run, self.state, _poly(size))

    def resize(self, owner: Value, size: Poly | int | None) -> None:
        assert size is not None
        holder, held = self.strings.only(owner), self.strings.only(self.load(owner, PTR))
        if holder is None or held is None or holder.offset.value is None or held.object.gauge is None:
            self.unsupported("a container that is one of many, or of unknown origin, changes its size")
            return
        self.run.touch(holder.object.site, holder.offset.value, 8)  # a replay's block keeps its old size
        elastic.set_size(self.run, self.state, held.object, _poly(size))
        elastic.move(self.run, self.state, held.object, (holder.object, holder.offset.value, holder.offset.value + 8))

    def adopt(self, string: Value, block: Value) -> None:
        lost_strings.adopt(self.strings, string, block)

    def lent(self, string: Value) -> tuple[Value, Poly] | None:
        return lost_strings.lent(self.strings, string)

    def give_up(self, string: Value) -> bool:
        return lost_strings.give_up(self.strings, string)

    def record(self, fields: list[tuple[int, Value]], type_: Type) -> Value:
        starts = accumulate((size for size, _ in fields), initial=0)
        return packing.assemble([Piece(at, *field) for at, field in zip(starts, fields, strict=False)], type_.size)

    def moved(self, p: Value, by: Poly | int) -> Value:
        return pointers.moved(self._as(p, PTR), _poly(by))

    def field(self, value: Value, whole: int, offset: int, type_: Type) -> Value:
        return self._as(packing.cut(value, whole, offset, type_.size), type_)  # type: ignore[no-any-return]

    def allocate(self, space: Space, size: Poly | int, align: int, zeroed: bool = False) -> Value:
        run, state, size = self.run, self.state, _poly(size)
        if self.on_device:
            self.assume("the device's heap has room for what kernels allocate")
        run.accepted = run.accepted or state.context
        if not state.context.assume(le(size, run.options.max_memory)):
            self._end()
        state.assume(le(size, run.options.max_memory))
        state.usage += size
        run.allocations += 1
        if size.value is None and not run.summarising:
            run.root.lengths[size.primitive()] = None
        obj = memory.create(run, state, "", space, size, align)
        obj.is_kernels = self.on_device
        obj.site = run.stack  # one wrapper of malloc may make every object of a program
        state.series += (obj,) * (run.unrolled > 1)
        self._allocations += 1
        is_record = space == Space.HEAP and size.value is not None and size.value <= memory.SMALL and not zeroed
        if is_record and run.unrolled == 1 and not run.summarising:
            # Paths that make it together share it. Else, once they have merged, each field is a choice among objects.
            contents = state.memory.pop(obj)
            obj = self._records.setdefault((self._allocations, size, align), obj)
            state.memory[obj] = contents
        if zeroed:
            memory.write_range(run, state, obj, ZERO, size, Fill(0))
        return pointer(obj)

    def extent(self, p: Value) -> Poly:
        total = ZERO
        for when, obj, at in access.feasible(self.state, self._as(p, PTR)):
            total = ite(when, elastic.size_of(self.run, self.state, obj) - at, total)
        return total

    def offset(self, p: Value) -> Poly:
        total = ZERO
        for when, _, at in access.feasible(self.state, self._as(p, PTR)):
            total = ite(when, at, total)
        return total

    def lies_in(self, p: Value, spaces: tuple[Space, ...]) -> Value | None:
        targets = access.feasible(self.state, self._as(p, PTR))
        found = any_of(target.when for target in targets if target.object.space in spaces)
        return None if any(target.object is ANYTHING for target in targets) else boolean(found)

    def promise_aligned(self, p: Value, align: int) -> None:
        for when, obj, at in access.feasible(self.state, self._as(p, PTR)):
            if obj.space not in (Space.CODE, Space.LOCAL):
                broken = when & ~eq(mod(at, align)) if obj.align >= align else when
                reason = f"the compiler is told that a pointer is a multiple of {align}, and it may not be"
                self.run.unsupported(self.state, reason, broken)

    def check_space(self, p: Value, limit: Limit) -> None:
        access.check_space(self.run, self.state, self._as(p, PTR), limit)

    def release(self, p: Value, owner: str) -> None:
        access.release(self.run, self.state, self._as(p, PTR), owner)

    def load(self, p: Value, type_: Type) -> Value:
        return access.load(self.run, self.state, self._as(p, PTR), type_)

    def store(self, p: Value, type_: Type, value: Value) -> None:
        to = self._as(p, PTR)
        if isinstance(value, Ptr) and not value.targets[0].object.name and to.targets[0].object.size == const(8):
            value.targets[0].object.name = to.targets[0].object.name
        access.store(self.run, self.state, to, type_.size, value)

    def inspect(self, p: Value, length: Poly | int, side: str | None = None, align: int = 1) -> None:
        access.check(self.run, self.state, self._as(p, PTR), _poly(length), align, side)

    def inspect_text(self, p: Value) -> None:
        targets = tuple(t for t in self._as(p, PTR).targets if t.object.size_known and t.object.space != Space.CODE)
        for target in targets:
            self.inspect(pointer(target.object, target.offset), ite(target.when, ONE, ZERO))

    def pin(self, p: Value, length: Poly) -> None:
        for target in access.feasible(self.state, self._as(p, PTR)):
            registered.note(self.run, self.state, target, ZERO + length)

    def set_usable(self, p: Value, is_usable: bool) -> None:
        dead = FALSE if is_usable else ge(variable("whether the memory is mapped and open yet", 0, 1, "vague"), 1)
        for when, obj, _ in access.feasible(self.state, self._as(p, PTR)):
            held = memory.contents_of(self.run, self.state, obj)
            self.state.memory[obj] = held._replace(dead=(when & dead) | (~when & held.dead))

    def new_graph(self) -> int:
        return self.run.graphs.create(self.run)

    def add_to_graph(self, graph: Value) -> None:
        self.run.graphs.add_to(self.state, self.known(graph))

    def forget_graphs(self) -> None:
        self.run.graphs.forget()

    def launch_graph(self, graph: Value) -> None:
        self.run.graphs.launch(self.run, self.state, self.known(graph))

    def forget_device(self) -> None:
        run = self.run
        run.device_forgotten = True
        run.touch(None)
        for obj in (*self.state.memory, *run.statics.values()):
            if obj.space.reachable(on_device=True) or obj in run.pinned:
                memory.forget(run, self.state, obj)

    def reset_device(self) -> None:
        self.run.touch(None)
        for obj, contents in self.state.memory.items():
            if obj.space in (Space.DEVICE, Space.MANAGED, Space.PINNED) and not isinstance(obj.site, str):
                self.state.memory[obj] = contents._replace(dead=TRUE)

    def fill(self, to: Value, byte: Value | None, length: Poly | int, side: str | None = None, align: int = 1) -> None:
        number = None if byte is None else self._as(byte, I8)
        access.fill(self.run, self.state, self._as(to, PTR), number, _poly(length), align, side)

    def reorder(self, first: Value, length: Poly | int, size: int, order: Order | None = None) -> None:
        access.reorder(self.run, self.state, self._as(first, PTR), _poly(length), size)

    def copy(
        self,
        to: Value,
        source: Value,
        length: Poly | int,
        sides: tuple[str | None, ...],
        aligns: tuple[int, ...] = (1, 1),
    ) -> None:
        access.copy(self.run, self.state, self._as(to, PTR), self._as(source, PTR), _poly(length), aligns, sides)

    def text(self, p: Value) -> bytes | None:
        return self.strings.text(p)

    def clobber(self, values: list[Value], by_system: bool = False) -> None:
        run = self.run
        exported = [n for n in run.program.exported_variables(by_system) if n.startswith("device") == self.on_device]
        roots = [*values, *(pointer(memory.static(run, name)) for name in exported)]
        given = set(access.reachable(run, self.state, [*values]))
        for obj in access.reachable(run, self.state, roots):
            function = run.program.function(obj.site) if obj.space == Space.CODE and obj.site else None
            if function and function.place and function.place.in_user_code:
                self.doubt(f"`{function.title}` may be called back by a function with no body")
            if obj not in given and isinstance(obj.site, str) and is_function_table(run.program, obj.site):
                self.assume(f"a function with no body does not change {obj.title} unless it is given it")
            else:
                memory.forget(run, self.state, obj)

    def _symbol(self, p: Value) -> str | None:
        targets = access.feasible(self.state, self._as(p, PTR))
        site = targets[0].object.site if len(targets) == 1 else None
        return self.run.program.on_device(site) if isinstance(site, str) else None

    def on_the_device(self, name: str) -> Value | None:
        return pointer(memory.static(self.run, found)) if (found := exported(self.run.program, name)) else None

    def device_symbol(self, p: Value) -> Value:
        name = self._symbol(p)
        return pointer(memory.static(self.run, name)) if name and self.run.program.variable(name) else WILD

    def _kernel(self, stub: Value) -> Function | None:
        name = self._symbol(stub)
        return self.run.program.function(name) if name else None

    def launch(self, stub: Value, shape: list[Poly], arguments: Value, is_last: bool = False) -> None:
        kernel = self._kernel(stub)
        if self.run.tensors.stale:
            return
        if kernel is None:
            self.unsupported("the kernel that is launched here is not known")
            return
        args = []
        for param, place in zip(kernel.params, argument_places(self, kernel, arguments), strict=True):
            args.append(self.load(place, pack_type(param.copied) if param.copied else param.type))
        if self.run.graphs.is_adding(self.state):
            self.run.graphs.note(self.state, access.reachable(self.run, self.state, list(args)))
        (launch.child if self.on_device else launch.launch)(self.run, self.state, kernel, shape, args, self._enter)

    def kernel_name(self, stub: Value) -> str | None:
        return self._symbol(stub)

    def most_threads(self, stub: Value) -> int:
        kernel = self._kernel(stub)
        return (kernel and kernel.max_threads) or self.device.max_threads

    def allow_shared(self, stub: Value, size: Poly) -> None:
        if kernel := self._kernel(stub):
            self.run.touch(SHARED_LIMITS)
            self.remember(("shared", kernel.name), size)

    def remember(self, key: Any, value: Any) -> None:
        self.state.notes = self.state.notes | {key: value}

    def recall(self, key: str) -> Any:
        notes = self.state.notes = dict(self.state.notes)
        if key not in notes:
            self.unsupported("a kernel is called without a launch configuration")
            raise PathEnds
        return notes.pop(key)

    def assume(self, statement: str) -> None:
        self.run.assumed[statement] = None

    def unsupported(self, reason: str) -> None:
        self.run.unsupported(self.state, reason)

    def abandon(self, reason: str) -> NoReturn:
        self.run.unsupported(self.state, f"{reason}, and the code after it was not checked", cuts=True)
        self.stop()

    def doubt(self, reason: str) -> None:
        self.run.unsupported(self.state, reason, omission=Omission(frozenset()))

    def end_replay(self, reason: str) -> None:
        self.run.touch(None)

    def stop(self, rejected: str | None = None) -> NoReturn:
        if self.run.launch and self.run.launch.is_alone:  # the host would go on without this path
            self.run.unsupported(self.state, "a kernel of one thread that manages memory ends early", cuts=True)
        self._end(rejected)

    def _end(self, rejected: str | None = None) -> NoReturn:
        self.run.ended.append(self.state.context)
        self._may_not_return()
        if rejected and "rejection" in self.run.options.enable:
            self.run.require(self.state, FALSE, "rejection", f"the host {rejected}")
        raise PathEnds

    def _may_not_return(self) -> None:
        if not self.run.guessing:
            self.run.touch(None)

    @property
    def may_be_caught(self) -> bool:
        return self.run.instr.info.may_throw and is_in_try(self.run.stack)

    @property
    def never_returns(self) -> bool:
        return bool(self.run.instr.info.is_last)

    def throw(self, exception: Value | None = None) -> NoReturn:
        self._may_not_return()
        if is_in_try(self.run.stack):
            if exception is not None:
                self.remember(THROWN, exception)
                raise Thrown
            self.unsupported("an exception from a library may be caught, and its handler is not followed")
        self.stop("throws")

    def ancestry(self, type_info: Value) -> list[str] | None:
        targets = access.feasible(self.state, self._as(type_info, PTR))
        site = targets[0].object.site if len(targets) == 1 else None
        return ancestry(self.run.program, site) if isinstance(site, str) else None

    def fail(self, message: str) -> NoReturn:
        self.run.require(self.state, FALSE, "assertion", f"the kernel {message}")
        self._end()
