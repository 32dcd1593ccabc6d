"""A tensor as a record in memory, to which `at::Tensor` points. The record outlives its storage."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import groupby
from math import prod
from typing import NamedTuple, NoReturn

from fencepost.ir.nodes import I64, PTR, Space
from fencepost.ir.tensors import DTYPES, MAX_RANK
from fencepost.models.machine import Machine
from fencepost.models.tensors import Number, Truth, Value

UNDEFINED = "_ZN3c1019UndefinedTensorImpl10_singletonE"
CPU, CUDA = 0, 1  # c10::DeviceType


class Header(NamedTuple):
    rank: Number
    numel: Number
    dtype: Number
    device: Number
    contiguous: Number
    shape_of: Number = 0  # the origin whose sizes these are
    strides_of: Number = 0  # the origin whose strides these are; -1 if they are known only where it is contiguous


class Sizes(NamedTuple):
    """A list of up to MAX_RANK integers, padded with 1."""

    count: Number
    items: tuple[Number, ...]


DATA = 16  # PyTorch's own code would find a table of methods and a count of references before this
_HEADER = DATA + 8
SIZES = _HEADER + 8 * len(Header._fields)
STRIDES = SIZES + 8 * MAX_RANK
BYTES = STRIDES + 8 * MAX_RANK
_FOR_GOOD = 1 << 32  # more holders than can end
_ABSENT = Header(1, 0, len(DTYPES), CPU, 1)


def padded(items: Sequence[Number]) -> Sizes:
    return Sizes(len(items), (*items, *[1] * (MAX_RANK - len(items))))


def dense_strides(sizes: Sequence[Number]) -> tuple[Number, ...]:
    return tuple(prod(sizes[n + 1 :]) for n in range(len(sizes)))


def fields(header: Header, sizes: Sequence[Number], strides: Sequence[Number]) -> list[tuple[int, Number]]:
    """The integers of a record, by offset."""
    return [(_HEADER + 8 * n, number) for n, number in enumerate((*header, *sizes, *strides))]


class Torch:
    """Arithmetic on shapes, and the making of tensors, during one call."""

    def __init__(self, machine: Machine, result: Value | None = None) -> None:
        self.machine, self.engine, self.result = machine, machine.tensors, result
        self.is_copy: Number = 1  # whether PyTorch would make new storage too, where this call does
        self.may_be_pinned = False  # what it makes on the CPU
        self.has_written = False  # new storage, or elements

    def fixed(self, number: Number) -> int | None:
        lo, hi = self.engine.limits(number)
        return lo if lo == hi else None

    def all(self, truths: Iterable[Truth]) -> Truth:
        return reduce(lambda a, b: a & b, truths, self.engine.eq(0, 0))

    def flag(self, truth: Truth) -> Number:
        return self.engine.pick(truth, 1, 0)

    def at(self, items: Sequence[Number], index: Number) -> Number:
        lo, hi = self.engine.limits(index)
        chosen = items[last := max(0, min(hi, len(items) - 1))]
        for n in range(last - 1, max(lo, 0) - 1, -1):
            chosen = self.engine.pick(self.engine.eq(index, n), items[n], chosen)
        return chosen

    def wrapped(self, index: Number, count: Number) -> Number:
        """As Python reads an index."""
        e = self.engine
        e.require(e.le(-count, index) & e.le(index, count - 1))
        return e.pick(e.le(0, index), index, index + count)

    def same(self, a: Sizes, b: Sizes) -> Truth:
        return self.all(self.engine.eq(x, y) for x, y in zip((a.count, *a.items), (b.count, *b.items), strict=True))

    def item_size(self, dtype: Number) -> Number:
        lo, hi = self.engine.limits(dtype)
        codes = range(max(lo, 0), min(hi + 1, len(DTYPES)))
        runs = [(size, max(run)) for size, run in groupby(codes, lambda code: DTYPES[code].size)] or [(0, hi)]
        chosen: Number = runs[-1][0]
        for size, last in runs[-2::-1]:
            chosen = self.engine.pick(self.engine.le(dtype, last), size, chosen)
        return chosen

    def is_dense(self, sizes: Sequence[Number], strides: Sequence[Number]) -> Truth:
        e, wanted = self.engine, dense_strides(sizes)
        steps = self.all(e.eq(n, 1) | e.eq(s, w) for n, s, w in zip(sizes, strides, wanted, strict=True))
        return steps | e.eq(prod(sizes), 0)

    def give_up(self, what: str) -> NoReturn:
        self.machine.abandon(f"{what} has no model")

    def limit_rank(self, rank: Number, is_added: bool = False) -> None:
        """Where a dimension is added to a tensor of any rank, the limit on arguments falls by one."""
        assumption = f"a tensor that is given another dimension has fewer than {MAX_RANK}" * is_added
        reason = f"a tensor may have more than {MAX_RANK} dimensions"
        self.engine.restrict(self.engine.le(rank, MAX_RANK), reason, assumption)

    def insist_contiguous(self, tensor: Tensor, what: str) -> None:
        reason = f"{what} of a tensor that is not contiguous has no model (--assume can rule that out)"
        self.engine.restrict(self.engine.eq(tensor.contiguous, 1), reason)

    def held(self, holder: Value) -> Tensor:
        """The tensor of an `at::Tensor`, which is the user's object and may lie past the end of a list."""
        self.machine.inspect(holder, 8)
        tensor = Tensor(self, self.engine.peek(holder, 0, PTR))
        tensor.holder = holder
        return tensor

    def make(self, header: Header, sizes: Sequence[Number], strides: Sequence[Number], data: Value) -> Tensor:
        return Tensor(self, self.engine.record(BYTES)).set(header, sizes, strides, data)

    def storage(self, count: Number, dtype: Number, device: Number, space: Space = Space.TENSOR) -> Value:
        e, item = self.engine, self.item_size(dtype)
        data = e.storage(space, count * item, item, self.result)
        is_pageable = e.eq(self.is_copy * (not self.may_be_pinned), 1)
        e.confine(data, e.eq(device, CUDA), e.eq(device, CPU) & is_pageable)
        self.has_written = True
        return self.counted(data)

    def counted(self, data: Value) -> Value:
        self.machine.assume("a tensor whose holders cannot be counted lives until the entry returns")
        self.engine.count_holders(data, self.is_copy)
        return data

    def may_share(self, source: Tensor, is_copy: Number = 0) -> None:
        """This call makes new storage, where PyTorch gives that of `source` unless `is_copy`."""
        self.engine.hold(source.data, _FOR_GOOD)
        self.is_copy *= is_copy

    def hand(self, place: Value, offset: int, tensor: Tensor, count: Number = 1) -> None:
        """Makes an `at::Tensor`. With a count of 0 it is no part of the result."""
        self.engine.poke(place, offset, 8, tensor.record)
        self.engine.hold(self.engine.data_of(self.machine.moved(place, offset)), count)

    def new(self, shape: Sizes, dtype: Number, device: Number, space: Space = Space.TENSOR) -> Tensor:
        for size in shape.items:
            self.engine.require(self.engine.le(0, size))
        header = Header(shape.count, prod(shape.items), dtype, device, 1)
        return self.make(
            header, shape.items, dense_strides(shape.items), self.storage(header.numel, dtype, device, space)
        )

    def like(self, model: Tensor, dtype: Number, device: Number, data: Value | None = None) -> Tensor:
        """Contiguous, where PyTorch may keep the order of the model's strides."""
        if data is None and not model.is_contiguous:
            self.machine.assume("a tensor that is made from one that is not contiguous is contiguous")
        header = model.header._replace(dtype=dtype, device=device, contiguous=1, strides_of=0)
        data = self.storage(header.numel, dtype, device) if data is None else data
        return self.make(header, model.stored(SIZES), dense_strides(model.stored(SIZES)), data)

    def deliver(self, result: Tensor, out: Tensor) -> None:
        """PyTorch resizes `out` unless it has the result's shape."""
        out.overwrite()
        if not self.engine.surely(self.same(result.shape, out.shape)):
            self.machine.assume("an `_out` operation leaves its result contiguous, in new storage")
            out.resize(result.shape)

    def view(
        self,
        base: Tensor,
        shape: Sizes,
        strides: Sequence[Number],
        offset: Number = 0,
        contiguous: Number | None = None,
    ) -> Tensor:
        contiguous = self.flag(self.is_dense(shape.items, strides)) if contiguous is None else contiguous
        header = Header(shape.count, prod(shape.items), base.dtype, base.device, contiguous)
        return self.make(header, shape.items, strides, self.machine.moved(base.data, offset * base.item_size))


class Tensor:
    def __init__(self, torch: Torch, record: Value) -> None:
        self.torch, self.engine, self.record = torch, torch.engine, record
        self.holder: Value | None = None  # the `at::Tensor` from which it was read
        absent = self.engine.points_to(record, UNDEFINED)
        self.defined = not self.engine.surely(absent)
        if self.defined and not self.engine.surely(self.engine.no(absent)):
            torch.machine.unsupported("a tensor that may be undefined is used")
            self.engine.require(self.engine.no(absent))

    def _field(self, name: str) -> Number:
        index = Header._fields.index(name)
        return self._number(_HEADER + 8 * index) if self.defined else _ABSENT[index]

    def _number(self, offset: int) -> Number:
        return self.engine.number(self.engine.peek(self.record, offset, I64))

    rank = property(lambda self: self._field("rank"))
    numel = property(lambda self: self._field("numel"))
    dtype = property(lambda self: self._field("dtype"))
    device = property(lambda self: self._field("device"))
    contiguous = property(lambda self: self._field("contiguous"))
    item_size = property(lambda self: self.torch.item_size(self.dtype))
    bytes = property(lambda self: self.numel * self.item_size)

    @property
    def is_contiguous(self) -> bool:
        """On every path."""
        return self.engine.surely(self.engine.eq(self.contiguous, 1))

    @property
    def is_argument(self) -> bool:
        """Whether it has all the elements of one of the entry's tensors, in their order."""
        return self.torch.fixed(self._field("strides_of")) not in (None, 0)

    def use(self) -> None:
        """PyTorch touches its elements. The buffer of `from_blob` may be gone by then."""
        if self.defined and not self.engine.is_storage(self.data):
            self.torch.machine.inspect(
                self.data, self.torch.flag(self.engine.le(1, self.numel)) * self.item_size, "any"
            )

    def overwrite(self, byte: int | None = None, is_exact: bool = False) -> Tensor:
        """Unless it `is_exact` and contiguous, all of its storage becomes unknown."""
        self.use()
        self.torch.has_written = True
        self.engine.overwrite(self.data, self.bytes if is_exact and self.is_contiguous else None, byte)
        return self

    def learn_strides(self) -> bool:
        """Whether they are known, even if it is not contiguous. A reshaped argument's become variables."""
        if self.is_contiguous or self.engine.limits(self._field("strides_of"))[0] >= 0:
            return True
        sizes = self.shape.items
        if strides := self.engine.view_strides(self.data, sizes, self.engine.eq(self.contiguous, 1)):
            self.set(self.header._replace(strides_of=0), sizes, strides, self.data)
        return bool(strides)

    @property
    def header(self) -> Header:
        self.need()
        return Header(*map(self._field, Header._fields))

    @property
    def data(self) -> Value:
        self.need()
        return self.engine.peek(self.record, DATA, PTR)

    def need(self) -> None:
        """Almost everything throws on an undefined tensor."""
        if not self.defined:
            self.torch.machine.throw()

    def set(self, header: Header, sizes: Sequence[Number], strides: Sequence[Number], data: Value) -> Tensor:
        for offset, number in fields(header, sizes, strides):
            self.engine.poke(self.record, offset, 8, self.torch.machine.integer(number))
        self.engine.poke(self.record, DATA, 8, data)
        return self

    def become(self, other: Tensor) -> Tensor:
        self.need()
        self.engine.hold(other.data, _FOR_GOOD)  # it is not known how many hold this record
        return self.set(other.header, other.stored(SIZES), other.stored(STRIDES), other.data)

    def resize(self, shape: Sizes) -> Tensor:
        """PyTorch keeps storage that is large enough. Here it is always replaced, so only the new size is valid."""
        other = self.torch.new(shape, self.dtype, self.device).overwrite()
        self.engine.outgrow(self.data, other.bytes)
        return self.become(other)

    def stored(self, array: int) -> tuple[Number, ...]:
        """For copying along with `shape_of` only. Until they are exposed, several dimensions may be folded into one."""
        return tuple(self._number(array + 8 * n) for n in range(MAX_RANK)) if self.defined else padded([0]).items

    @property
    def shape(self) -> Sizes:
        self.engine.expose(self._field("shape_of"), strides=False)
        return Sizes(self.rank, self.stored(SIZES))

    @property
    def strides(self) -> tuple[Number, ...]:
        self.engine.expose(self._field("shape_of"), strides=False)
        self.engine.expose(self._own_strides(), strides=True)
        return self.stored(STRIDES)

    def _own_strides(self) -> Number:
        self.need()
        if self.is_contiguous:
            return 0
        if not self.learn_strides():
            self.torch.insist_contiguous(self, "the stride of a view")
            return 0
        return self._field("strides_of")

    def size(self, index: Number) -> Number:
        place = self.torch.wrapped(index, self.rank)
        found = self.engine.dimension(self._field("shape_of"), index, stride=False)
        return self.torch.at(self.stored(SIZES), place) if found is None else found

    def stride(self, index: Number) -> Number:
        place = self.torch.wrapped(index, self.rank)
        found = self.engine.dimension(self._own_strides(), index, stride=True)
        if found is None and self.is_contiguous:
            found = self.engine.dimension(-self._field("shape_of"), index, stride=True)
        return self.torch.at(self.strides, place) if found is None else found
