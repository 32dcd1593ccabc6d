"""The models' interface, on a concrete run."""

from __future__ import annotations

import math
from functools import partial
from itertools import accumulate
from typing import Any, NoReturn

from fencepost import models
from fencepost.config import Device
from fencepost.ir.effects import is_function_table
from fencepost.ir.kernels import exported, shared_use
from fencepost.ir.labels import is_size
from fencepost.ir.nodes import I64, PTR, Function, Instr, Space, Symbol, Type, int_type, is_in_try, link_name, pack_type
from fencepost.ir.spaces import Limit
from fencepost.ir.types import ancestry
from fencepost.models import Call, Model
from fencepost.models.cuda import argument_places
from fencepost.models.machine import THROWN, UNCHANGED, Order, Thrown
from fencepost.replay import grid, integers, memory, reading
from fencepost.replay.interpreter import Interpreter
from fencepost.replay.listener import COMPARES, FINDS_LETTER, SEARCHES, Listener
from fencepost.replay.memory import Region
from fencepost.replay.operations import name_after
from fencepost.replay.outside import ConcreteOutside, ConcreteStrings
from fencepost.replay.ranks import ConcreteRanks
from fencepost.replay.tensors import ConcreteTensors
from fencepost.replay.values import (
    NULL,
    OUT_OF_MEMORY,
    UNKNOWN,
    Bytes,
    Cause,
    LacksData,
    Pointer,
    Stack,
    Stuck,
    Value,
    number_of,
    wrap,
)
from fencepost.replay.world import Finished, World, describe

_HELD_BY = {"host": (Space.HEAP,), "device": (Space.DEVICE, Space.MANAGED), "pinned": (Space.PINNED,)}
_MOST_SORTED = 1 << 16  # integers; more become unknown


class ConcreteMachine:
    def __init__(self, world: World) -> None:
        self.world, self.instr = world, Instr("entry")
        self.files = reading.Files(self)
        self.listener = Listener(world, self.files.passage)
        self.interpreter = Interpreter(world, self._call, self._callee, self.listener)
        self._titles: dict[str, str] = {}
        self.strings, self.outside = ConcreteStrings(self), ConcreteOutside(self)
        self.ranks = ConcreteRanks(self)
        self.tensors = ConcreteTensors(self)

    def _call(self, model: Model, instr: Instr, name: str, args: list[Value]) -> Value:
        self.instr = instr
        if name not in self._titles:
            self._titles[name] = self.world.program.title(name)
        self.strings.latest.clear()
        result = model(self, Call(self._titles[name], args, instr.info.aligns, instr.type, instr.info.makes))
        if len(texts := self.strings.latest) == 2 and self.listener.is_on and COMPARES.match(self._titles[name]):
            self.listener.texts([*texts], *texts.values())
        if self.listener.is_on and self._titles[name] in SEARCHES and (text := self.text(args[0])):
            letter = self.known(args[1]) if "chr" in name else None
            self.listener.search(text, self.text(args[1]) or b"" if letter is None else bytes([letter & 0xFF]))
        if self.listener.is_on and FINDS_LETTER.match(self._titles[name]) and (letter := self.known(args[1])):
            self.listener.search(self.text(self.load(args[0], PTR)) or b"", bytes([letter & 0xFF]))
        return UNKNOWN if result is None else result

    def _callee(self, name: str) -> Function | Model:
        model, function = models.find(self.world.program, name), self.world.program.function(name)
        if model is None and function and function.place and function.place.in_user_code:
            return function
        found = reading.refined(self.files, link_name(name), model) or function
        assert found
        return found

    @property
    def stack(self) -> Stack:
        return (*self.world.calls, self.instr)

    @property
    def device(self) -> Device:
        return self.world.options.device

    @property
    def on_device(self) -> bool:
        return self.world.thread is not None

    def pointer(self, value: Value) -> Pointer:
        p = self.world.typed(value, PTR)
        if p is UNKNOWN:
            raise LacksData("an address depends on data that is not known")
        return p  # type: ignore[no-any-return]

    def size(self, value: Value, bits: int = 64, signed: bool = False) -> int:
        if type(value) is int and value >= 0:
            return value
        if (value := self.world.typed(value, int_type(bits))) is UNKNOWN:
            raise LacksData("a size depends on data that is not known")
        number, cause = integers.read(value, bits, signed, self.stack)
        if cause:
            self.world.overflow(self.instr, cause, "a size")
        return number

    def known(self, value: Value) -> int | None:
        number = self.world.typed(value, I64)
        return None if number is UNKNOWN else number_of(number)

    def round_up(self, number: int, unit: int) -> int:
        return -(-number // unit) * unit

    def smaller(self, a: int, b: int) -> int:
        return min(a, b)

    def positive(self, number: int) -> int:
        return int(number > 0)

    def integer(self, number: int) -> Value:
        return number

    def any_integer(self, name: str, lo: int, hi: int) -> Value:
        chosen = self.world.plan.inputs.get(name)
        return min(max(int(chosen), lo), hi) if chosen is not None else self.world.vary(lo, hi)

    def setting(self, name: str, lo: int, hi: int, incidental: bool = True) -> Value:
        return self.world.plan.inputs.get(name, lo)

    def stated(self, name: str) -> Value | None:
        return self.world.plan.inputs.get(name)

    def bounds(self, value: Value, type_: Type, signed: bool) -> tuple[int, int] | None:
        number = self.world.typed(value, int_type(type_.bits))
        return None if number is UNKNOWN else (seen := wrap(number_of(number), type_.bits, signed), seen)

    def uniform(self, least: Value, end: Value) -> Value:
        return least

    def example(self, value: Value) -> Value:
        return value

    def give_handle(self, to: Value) -> None:
        self.store(to, PTR, Pointer(self.world.register(Region("a handle", Space.STATIC, None, 16, None)), 0))

    def real(self, value: Value) -> float | None:
        return value if isinstance(value, float) else None

    def magnitude(self, value: Value) -> float:
        return abs(value) if isinstance(value, float) else math.inf

    def guess(self, lo: int, hi: int) -> int:
        if lo != hi:
            raise LacksData("a string is not known")
        return lo

    def either(self, number: int, yes: Value, no: Value) -> Value:
        return yes if number > 0 else no

    def maybe(self, yes: Value, no: Value, possible: int = 1) -> Value:
        return UNKNOWN if possible else no

    def variable(self, name: str) -> Value:
        return self.world.address(Symbol(f"host:{name}"))

    def elastic(self, size: int) -> Value:
        region = self.world.register(Region("", Space.HEAP, size, 16, self.instr))
        self.world.usage += size
        return Pointer(region, 0)

    def resize(self, owner: Value, size: int | None) -> None:
        """The block never moves, which errs toward no fault."""
        if region := self.pointer(self.load(owner, PTR)).region:
            self.world.usage += (size or 0) - (region.size or 0)
            region.size = size

    def adopt(self, string: Value, block: Value) -> None:
        """A replay loses no string, and stops at one that it does not know."""

    def lent(self, string: Value) -> None:
        """As `adopt`."""

    def give_up(self, string: Value) -> bool:
        return False

    def record(self, fields: list[tuple[int, Value]], type_: Type) -> Value:
        fields = [*fields, (type_.size - sum(size for size, _ in fields), UNKNOWN)]
        starts = accumulate((size for size, _ in fields), initial=0)
        return Bytes(tuple((at, *field) for at, field in zip(starts, fields, strict=False)))

    def moved(self, pointer: Value, by: int) -> Value:
        p = self.pointer(pointer)
        return p._replace(offset=p.offset + by)

    def field(self, value: Value, whole: int, offset: int, type_: Type) -> Value:
        return self.world.typed(memory.cut(value, whole, offset, type_.size), type_)

    def allocate(self, space: Space, size: int, align: int, zeroed: bool = False) -> Value:
        self.world.usage += size
        if self.world.usage > self.world.options.max_memory:
            raise Stuck(OUT_OF_MEMORY)
        return Pointer(self.world.register(Region("", space, size, align, self.stack)), 0)

    def extent(self, pointer: Value) -> int:
        region, at, _ = self.pointer(pointer)
        return (region.size or 0) - at if region else 0

    def offset(self, pointer: Value) -> int:
        return self.pointer(pointer).offset

    def lies_in(self, pointer: Value, spaces: tuple[Space, ...]) -> Value | None:
        if self.world.typed(pointer, PTR) is UNKNOWN:
            return None
        region = self.pointer(pointer).region
        return int(region is not None and region.space in spaces)

    def promise_aligned(self, pointer: Value, align: int) -> None:
        pass

    def check_space(self, pointer: Value, limit: Limit) -> None:
        self.world.check_space(self.instr, self.world.typed(pointer, PTR), limit)

    def release(self, pointer: Value, owner: str) -> None:
        world, (region, at, _) = self.world, self.pointer(pointer)
        if region is None:
            return
        if region.space == Space.ARGUMENT:
            raise Stuck("the origin of a freed pointer is not known")
        if region.space not in _HELD_BY[owner] or isinstance(region.site, str):
            world.fault(self.instr, "wrong-space", f"{describe(region)} is freed as {owner} memory")
        elif not region.alive:
            world.fault(self.instr, "double-free", f"{describe(region)} is freed twice", cause=region.freed)
        elif at:
            world.fault(self.instr, "out-of-bounds", f"a pointer {at} bytes into {describe(region)} is freed")
        else:
            region.alive, region.freed = False, Cause(self.stack, "freed here")
            world.usage -= region.size or 0

    def checked(self, pointer: Value, size: int, verb: str, side: str | None = None, align: int = 1) -> Any:
        """The pointer, if the access is valid and not empty."""
        p = self.pointer(pointer) if size else NULL
        return p if size and self.world.check(self.instr, p, size, verb, align, side) else None

    def load(self, pointer: Value, type_: Type) -> Value:
        p = self.checked(pointer, type_.size, "read")
        return p.region.read(p.offset, type_.size) if p else 0

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        if p := self.checked(pointer, type_.size, "write"):
            p.region.write(p.offset, type_.size, value)
            name_after(value, p)

    def inspect(self, pointer: Value, length: int, side: str | None = None, align: int = 1) -> None:
        self.checked(pointer, length, "read", side, align)

    def inspect_text(self, pointer: Value) -> None:
        if type(pointer) is Pointer and pointer.region and pointer.region.size is not None:
            self.inspect(pointer, 1)

    def pin(self, pointer: Value, length: int) -> None:
        place = self.pointer(pointer)
        self.world.pinned.setdefault(place.region, {})[place.offset] = length

    def set_usable(self, pointer: Value, is_usable: bool) -> None:
        pass

    def new_graph(self) -> int:
        return 1

    def add_to_graph(self, graph: Value) -> None:
        pass

    def forget_graphs(self) -> None:
        pass

    def launch_graph(self, graph: Value) -> None:
        pass

    def forget_device(self) -> None:
        self.world.device_forgotten = True
        for region in (region for regions in self.world.by_site.values() for region in regions):
            if (region.space.reachable(on_device=True) or region in self.world.pinned) and not self.world.is_fixed(
                region
            ):
                region.forget()

    def reset_device(self) -> None:
        for site, regions in self.world.by_site.items():
            for region in regions:
                if (
                    region.alive
                    and region.space in (Space.DEVICE, Space.MANAGED, Space.PINNED)
                    and not isinstance(site, str)
                ):
                    region.alive, region.freed = (
                        False,
                        Cause(self.stack, "the device is reset here"),
                    )

    def fill(self, to: Value, byte: Value | None, length: int, side: str | None = None, align: int = 1) -> None:
        if p := self.checked(to, length, "write", side, align):
            number = None if byte is None else self.known(byte)
            p.region.fill(p.offset, length, UNKNOWN if number is None else number & 0xFF)

    def reorder(self, first: Value, length: int, size: int, order: Order | None = None) -> None:
        if order == UNCHANGED:
            self.checked(first, length, "write")
            return
        p = self.checked(first, length, "write") if order and 0 < length <= _MOST_SORTED * size else None
        values = [p.region.read(at, size) for at in range(p.offset, p.offset + length, size)] if p else []
        numbers = [self.world.typed(value, int_type(8 * size)) for value in values]
        if not (p and order) or any(number is UNKNOWN for number in numbers):
            self.fill(first, None, length)
            return
        half = order.is_signed << 8 * size - 1
        numbers.sort(key=lambda number: (number_of(number) + half) % (1 << 8 * size), reverse=bool(order.descends))
        for n, number in enumerate(numbers):
            p.region.write(p.offset + n * size, size, number)
        self.world.fuel -= len(numbers)

    def copy(
        self, to: Value, source: Value, length: int, sides: tuple[str | None, ...], aligns: tuple[int, ...] = (1, 1)
    ) -> None:
        q = self.checked(source, length, "read", sides[1], aligns[1])
        if (p := self.checked(to, length, "write", sides[0], aligns[0])) and q:
            self.world.fuel -= p.region.copy(p.offset, q.region, q.offset, length)

    def text(self, pointer: Value) -> bytes | None:
        return self.strings.text(pointer)

    def clobber(self, values: list[Value], by_system: bool = False) -> None:
        exported = self.world.program.exported_variables(by_system)
        named = [self.world.address(Symbol(name)) for name in exported if name.startswith("device") == self.on_device]
        given = self._reachable([*values])
        for region in given | self._reachable(named):
            found = self.world.program.variable(region.site) if isinstance(region.site, str) else None
            is_kept = found and region not in given and is_function_table(self.world.program, region.site)
            if not (is_kept or (found and found.read_only)):
                region.forget()

    def _reachable(self, work: list[Value]) -> set[Region]:
        seen = set()
        while work:
            value = work.pop()
            if type(value) is Bytes:
                work += [part for _, _, part in value.pieces]
            elif type(value) is Pointer and (region := value.region) and region not in seen:
                seen.add(region)
                work += [part for _, part in region.cells.values()]
        return seen

    def _device_name(self, pointer: Value) -> str:
        region = self.pointer(pointer).region
        if region is None or not isinstance(region.site, str):
            raise Stuck("a device symbol is not known")
        return self.world.program.on_device(region.site)

    def on_the_device(self, name: str) -> Value | None:
        return self.world.address(Symbol(found)) if (found := exported(self.world.program, name)) else None

    def device_symbol(self, pointer: Value) -> Value:
        return self.world.address(Symbol(self._device_name(pointer)))

    def _kernel(self, stub: Value) -> Function:
        if (kernel := self.world.program.function(self._device_name(stub))) is None:
            raise Stuck("a launched kernel is not known")
        return kernel

    def launch(self, stub: Value, shape: list[int], arguments: Value, is_last: bool = False) -> None:
        world, site, kernel = self.world, self.instr, self._kernel(stub)
        blocks, threads, shared = tuple(shape[:3]), tuple(shape[3:6]), shape[6]
        title = f"launch of {kernel.title.partition('(')[0].removeprefix('void ')} is refused"
        geometry = f"grid {blocks}, block {threads}".replace(", ", ",").replace("),", "), ")
        if 0 in shape[:6]:
            given = [v for n, v in world.plan.inputs.items() if is_size(n)]
            if world.plan.target != (*world.calls, site):  # else the search has ruled out the options that matter
                given += world.outcome.parsed.values()
            kind = "empty-input" if 0 in given else "invalid-launch"
            if kind == "invalid-launch" or kind in world.options.enable:
                world.fault(site, kind, f"{title}: the {'grid' if 0 in blocks else 'block'} is empty", geometry)
        elif why := grid.refusal(
            world, kernel, blocks, threads, shared, shared_use(world.program, kernel).static_bytes
        ):
            world.fault(site, "invalid-launch", f"{title}: {why}", geometry, subject=why)
        else:
            places = argument_places(self, kernel, arguments)
            args = [
                self.load(at, pack_type(p.copied or p.type.size)) for at, p in zip(places, kernel.params, strict=True)
            ]
            sizes = sorted((n for n in args if type(n) is int), reverse=True)
            start = partial(self.interpreter.invoke, kernel, args, site)
            grid.launch(world, grid.Grid(self.stack, kernel, blocks, threads, shared, start, sizes, is_last))

    def kernel_name(self, stub: Value) -> str:
        return self._kernel(stub).name

    def most_threads(self, stub: Value) -> int:
        return self._kernel(stub).max_threads or self.device.max_threads

    def allow_shared(self, stub: Value, size: int) -> None:
        self.remember(("shared", self._kernel(stub).name), size)

    def remember(self, key: Any, value: Any) -> None:
        self.world.notes[key] = value

    def recall(self, key: str) -> Any:
        if key not in self.world.notes:
            raise Stuck("a kernel is called without a launch configuration")
        return self.world.notes.pop(key)

    def assume(self, statement: str) -> None:
        """The symbolic run has reported it already."""

    def unsupported(self, reason: str) -> None:
        raise Stuck(reason)

    def abandon(self, reason: str) -> NoReturn:
        raise Stuck(reason)

    def doubt(self, reason: str) -> None:
        pass

    def end_replay(self, reason: str) -> None:
        raise Stuck(reason)

    def stop(self, rejected: str | None = None) -> NoReturn:
        self.world.outcome.is_rejected = bool(rejected)
        if rejected and "rejection" in self.world.options.enable:
            self.world.fault(self.instr, "rejection", f"the host {rejected}")
        raise Finished

    @property
    def may_be_caught(self) -> bool:
        return self.instr.info.may_throw and is_in_try(self.stack)

    @property
    def never_returns(self) -> bool:
        return bool(self.instr.info.is_last)

    def throw(self, exception: Value | None = None) -> NoReturn:
        if is_in_try(self.stack):
            if exception is None:
                raise Stuck("an exception may be caught")
            self.remember(THROWN, exception)
            raise Thrown
        self.stop("throws")

    def ancestry(self, type_info: Value) -> list[str] | None:
        region = self.pointer(type_info).region
        return ancestry(self.world.program, region.site) if region and isinstance(region.site, str) else None

    def fail(self, message: str) -> NoReturn:
        self.world.fault(self.instr, "assertion", f"the kernel {message}")
        raise Finished
