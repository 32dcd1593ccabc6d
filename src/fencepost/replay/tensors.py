"""PyTorch's tensors in a concrete run: the entry's arguments, and what the models need."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING

from fencepost.ir.labels import element_bytes, pattern_in
from fencepost.ir.nodes import Function, Space, Type, int_type, link_name
from fencepost.ir.tensors import (
    ALIGNMENT,
    DTYPES,
    Parameter,
    Shape,
    is_storage,
    object_size,
    parameters,
    shape_in,
)
from fencepost.models.torch.tensor import BYTES, DATA, Header, fields, padded
from fencepost.replay import holders
from fencepost.replay.memory import Region, bits_of
from fencepost.replay.values import UNKNOWN, Bytes, Pointer, Stuck, Value, number_of, wrap
from fencepost.replay.world import World

if TYPE_CHECKING:
    from fencepost.replay.machine import ConcreteMachine

_LONGEST_LIST = 64
_MOST_COMPARED = 1 << 12


class ConcreteTensors:
    def __init__(self, machine: ConcreteMachine) -> None:
        self.machine, self.world = machine, machine.world

    def number(self, value: Value, bits: int = 64, signed: bool = True) -> int:
        if (number := self.world.typed(value, int_type(bits))) is UNKNOWN:
            raise Stuck("an argument of a PyTorch function is not known")
        return wrap(number_of(number), bits, signed)

    def eq(self, a: int, b: int) -> bool:
        return a == b

    def le(self, a: int, b: int) -> bool:
        return a <= b

    def no(self, truth: bool) -> bool:
        return not truth

    def pick(self, truth: bool, yes: int, no: int) -> int:
        return yes if truth else no

    def quotient(self, a: int, b: int) -> int:
        return a // b

    def surely(self, truth: bool) -> bool:
        return truth

    def limits(self, number: int) -> tuple[int, int]:
        return number, number

    def require(self, truth: bool) -> None:
        if not truth:
            self.machine.throw()

    def restrict(self, truth: bool, reason: str, assumption: str = "") -> None:
        if not truth:
            raise Stuck(reason)

    def some(self, what: str, least: int, most: int) -> int:
        if least != most:
            raise Stuck(f"{what} is not known")
        return least

    def bound(self, pointer: Value, count: int, size: int, when: bool, least: int, most: int) -> None:
        region, at = self._at(pointer)
        if when and least == most:
            region.fill(at, count * size, (element_bytes(least, size), at))

    def extremes(self, pointer: Value, count: int, size: int, when: bool) -> tuple[int, int] | None:
        if not (when and count):
            return None
        region, at = self._at(pointer)
        first, end, what = region.spans[-1] if region.spans else (0, 0, None)
        repeats = isinstance(what, int) or (
            isinstance(what, tuple) and isinstance(what[0], bytes) and not size % len(what[0])
        )
        if repeats and not region.cells and first <= at and at + count * size <= end:
            count = 1
        numbers = [bits_of(region.read(at + n * size, size), size) for n in range(min(count, _MOST_COMPARED))]
        return None if count > _MOST_COMPARED or UNKNOWN in numbers else (min(numbers), max(numbers))

    def pack(self, pieces: list[tuple[int, int, Value]]) -> Value:
        return Bytes(tuple(pieces))

    def _at(self, pointer: Value) -> tuple[Region, int]:
        region, at, _ = self.machine.pointer(pointer)
        if region is None:
            raise Stuck("PyTorch is given a null pointer")
        return region, at

    def peek(self, pointer: Value, offset: int, type_: Type) -> Value:
        region, at = self._at(pointer)
        return region.read(at + offset, type_.size)

    def poke(self, pointer: Value, offset: int, size: int, value: Value) -> None:
        region, at = self._at(pointer)
        region.write(at + offset, size, value)

    def overwrite(self, pointer: Value, length: int | None, byte: int | None) -> None:
        region, at = self._at(pointer)
        if length is None:
            region.forget()
        else:
            region.fill(at, length, UNKNOWN if byte is None else byte)

    def transfer(self, to: Value, source: Value, length: int) -> None:
        region, at = self._at(to)
        self.world.fuel -= region.copy(at, *self._at(source), length)

    def record(self, size: int) -> Value:
        return Pointer(_record(self.world, "", size, self.machine.instr), 0)

    def is_record(self, pointer: Value) -> bool:
        return False

    def points_to(self, pointer: Value, variable: str) -> bool:
        site = self._at(pointer)[0].site
        return isinstance(site, str) and link_name(site) == variable

    def storage(self, space: Space, size: int, item: int, holder: Value | None) -> Value:
        name = "" if holder is None else self._at(holder)[0].name
        return _storage(self.world, name if name.isidentifier() else "", space, size, item, self.machine.instr)

    def confine(self, data: Value, to_device: bool, to_host: bool) -> None:
        self._at(data)[0].refuses = to_device, to_host

    def is_storage(self, data: Value) -> bool:
        return type(data) is not Pointer or data.region is None or is_storage(data.region.site)

    def count_holders(self, data: Value, is_own: int) -> None:
        if is_own:
            holders.begin(self.world, self._at(data)[0])

    def hold(self, data: Value, change: int) -> None:
        holders.change(data, change, self.machine.stack)

    def outgrow(self, data: Value, size: int) -> None:
        holders.outgrow(data, size, self.machine.stack)

    def data_of(self, holder: Value) -> Value:
        return holders.data_of(holder)

    def dimension(self, origin: int, index: int, stride: bool) -> None:
        return None

    def expose(self, origin: int, strides: bool) -> None:
        """A concrete record is whole."""

    def view_strides(self, data: Value, sizes: Sequence[int], is_dense: bool) -> None:
        return None

    def packed(self, data: Value, size: int) -> Value | None:
        source, _ = self._at(data)
        if not isinstance(source.site, tuple) or not isinstance(source.site[1], str):
            return None
        made = _storage(self.world, source.name, Space.TENSOR, size, source.element, source.site[1])
        made.region.refuses = source.refuses
        if source.cells or len(source.spans) > 1:
            made.region.forget()
        else:
            made.region.spans = list(source.spans)
        return made


def _storage(world: World, name: str, space: Space, size: int, item: int, site: object) -> Value:
    world.usage += size
    if world.usage > world.options.max_memory:
        raise Stuck("the allocations exceed --max-memory")
    return Pointer(world.register(Region(name, space, size, ALIGNMENT, ("tensor", site), item)), 0)


def arguments(world: World, entry: Function) -> dict[int, Value]:
    """By the place among the function's parameters."""
    values: dict[int, Value] = {}
    for parameter in parameters(entry):
        size = object_size(parameter, parameter.wrappers)
        holder = world.register(Region(parameter.name, Space.STACK, size, 16, ("argument", parameter.name)))
        _put(world, parameter, parameter.name, parameter.wrappers, Pointer(holder, 0))
        for n, place in enumerate(parameter.registers):
            values[place] = Pointer(holder, 0) if parameter.indirect else holder.read(8 * n, 8)
    return values


def _put(world: World, parameter: Parameter, name: str, wrappers: tuple[str, ...], to: Pointer) -> None:
    inputs, (region, at, _) = world.plan.inputs, to
    assert region
    step = object_size(parameter, wrappers[1:])
    if wrappers[:1] == ("optional",):
        region.write(at + step, 1, present := int(inputs.get(f"{name}.has_value()", 0)))
        if present:
            _put(world, parameter, name, wrappers[1:], to)
    elif wrappers:
        if (length := int(inputs.get(f"len({name})", 0))) > _LONGEST_LIST:
            raise Stuck("a list is too long")
        items = world.register(Region(name, Space.HEAP, length * step, 16, ("argument", f"{name}.data()"), step))
        for n in range(length):
            _put(world, parameter, f"{name}[{n}]", wrappers[1:], Pointer(items, n * step))
        ends = [length] if wrappers[0] == "array" else [Pointer(items, length * step)] * 2
        for n, value in enumerate([Pointer(items, 0), *ends]):
            region.write(at + 8 * n, 8, value)
    elif parameter.element == "tensor":
        shape = shape_in(inputs, name)
        region.write(at, 8, UNKNOWN if shape is None else _tensor(world, name, shape))
    elif parameter.element != "result":
        region.write(at, parameter.size, inputs.get(name, UNKNOWN))


def _tensor(world: World, name: str, shape: Shape) -> Value:
    item, each = DTYPES[shape.dtype].size, world.plan.inputs.get(f"each({name})")
    data = _storage(world, name, Space.TENSOR, shape.extent * item, item, name)
    data.region.refuses = shape.on_device, False
    if each is None:
        data.region.forget()
    else:
        data.region.fill(0, 1 << 62, (pattern_in(world.plan.inputs, name, item), 0))
    header = Header(len(shape.sizes), prod(shape.sizes), shape.dtype, int(shape.on_device), int(shape.contiguous), 1, 1)
    record = _record(world, name, BYTES, name)
    for at, number in fields(header, padded(shape.sizes).items, padded(shape.strides).items):
        record.write(at, 8, number)
    record.write(DATA, 8, data)
    return Pointer(record, 0)


def _record(world: World, name: str, size: int, maker: object) -> Region:
    """What PyTorch itself would have put there, such as a table of methods, is not known."""
    record = world.register(Region(name, Space.STATIC, size, 16, ("record", maker)))
    record.fill(0, size, UNKNOWN)
    return record
