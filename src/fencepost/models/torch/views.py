"""Tensors that share another's storage. An access through one is judged by all of that storage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from fencepost.ir.tensors import MAX_RANK
from fencepost.models.tensors import Number
from fencepost.models.torch.calls import Arguments, operation
from fencepost.models.torch.factories import contiguous
from fencepost.models.torch.tensor import SIZES, STRIDES, Header, Sizes, Tensor, Torch, dense_strides
from fencepost.models.torch.unmodelled import any_tensor

View = Callable[[Torch, Arguments], Tensor]


def _view(names: str) -> Callable[[View], View]:
    """Registers the form that changes its argument too."""

    def register(function: View) -> View:
        operation(names)(function)
        operation(" ".join(f"{name}_" for name in names.split()))(lambda torch, a: a.self.become(function(torch, a)))
        return function

    return register


@_view("detach alias")
def _same(torch: Torch, a: Arguments) -> Tensor:
    return torch.make(a.self.header, a.self.stored(SIZES), a.self.stored(STRIDES), a.self.data)


def _reshaped(torch: Torch, base: Tensor, shape: Sizes, may_copy: bool) -> Tensor:
    """Of an argument that may not be contiguous it is a view, which errs toward a fault that a replay then decides."""
    e = torch.engine
    one_element = torch.all(
        e.eq(n, 1) | e.eq(s, 0) for n, s in zip(base.stored(SIZES), base.stored(STRIDES), strict=True)
    )
    if not base.is_contiguous and not (
        base.is_argument and (not e.surely(e.eq(base.contiguous, 0)) or e.surely(one_element))
    ):
        if not may_copy:
            torch.insist_contiguous(base, "a view")
        torch.may_share(base)  # some strides allow a view
        base = contiguous(torch, base)
    known = base.is_contiguous
    header = Header(shape.count, base.numel, base.dtype, base.device, base.contiguous, 0, 0 if known else -1)
    return torch.make(header, shape.items, [s * base.contiguous for s in dense_strides(shape.items)], base.data)


def _inferred(torch: Torch, shape: Sizes, numel: Number) -> Sizes:
    e, items = torch.engine, list(shape.items)
    open_places = [n for n, item in enumerate(items) if torch.fixed(item) == -1]
    named = torch.all(e.no(e.eq(item, -1)) for n, item in enumerate(items) if n not in open_places[:1])
    e.restrict(named, "a shape in which a variable is -1 has no model")
    for place in open_places[:1]:
        others = prod(items[:place] + items[place + 1 :])
        e.require(e.le(1, others))
        items[place] = e.quotient(numel, others)
    e.require(torch.all(e.le(0, item) for item in items) & e.eq(prod(items), numel))
    return Sizes(shape.count, tuple(items))


def _retyped(torch: Torch, base: Tensor, dtype: Number) -> Tensor:
    """Elements of another size change the last dimension."""
    e, item = torch.engine, torch.item_size(dtype)
    if e.surely(e.eq(item, base.item_size)):
        return torch.make(base.header._replace(dtype=dtype), base.stored(SIZES), base.stored(STRIDES), base.data)
    torch.insist_contiguous(base, "a view with another dtype")
    rank, sizes = base.shape
    row = torch.at(sizes, rank - 1) * base.item_size
    e.require(e.eq(row, item * (last := e.quotient(row, item))))
    sizes = replaced(torch, sizes, rank - 1, last)
    return torch.make(Header(rank, prod(sizes), dtype, base.device, 1), sizes, dense_strides(sizes), base.data)


@operation("view view_as reshape reshape_as")
def _reshape(torch: Torch, a: Arguments) -> Tensor:
    if not a.lists and not a.tensors[1:]:
        return _retyped(torch, a.self, a.options.dtype.value)
    shape = _inferred(torch, a.lists[0] if a.lists else a.tensors.pop().shape, a.self.numel)
    return _reshaped(torch, a.self, shape, may_copy=a.name.startswith("reshape"))


@operation("flatten")
def _flatten(torch: Torch, a: Arguments) -> Tensor:
    e = torch.engine
    if [torch.fixed(n) for n in a.integers] == [0, -1]:
        return _reshaped(torch, a.self, Sizes(1, (a.self.numel, *[1] * (MAX_RANK - 1))), may_copy=True)
    rank, sizes = a.self.shape
    rank = e.pick(e.le(1, rank), rank, 1)
    first, last = (torch.wrapped(n, rank) for n in a.integers)
    e.require(e.le(first, last))
    joined = prod(e.pick(e.le(first, n) & e.le(n, last), size, 1) for n, size in enumerate(sizes))
    after = [torch.at((*sizes, 1), n + last - first) for n in range(MAX_RANK)]
    items = [e.pick(e.le(n + 1, first), sizes[n], e.pick(e.eq(n, first), joined, after[n])) for n in range(MAX_RANK)]
    return _reshaped(torch, a.self, Sizes(rank - last + first, tuple(items)), may_copy=True)


def replaced(torch: Torch, items: Sequence[Number], place: Number, new: Number) -> tuple[Number, ...]:
    return tuple(torch.engine.pick(torch.engine.eq(place, n), new, item) for n, item in enumerate(items))


def removed(torch: Torch, items: Sequence[Number], place: Number) -> tuple[Number, ...]:
    e, later = torch.engine, (*items[1:], 1)
    return tuple(e.pick(e.le(place, n), later[n], item) for n, item in enumerate(items))


def inserted(torch: Torch, items: Sequence[Number], place: Number, new: Number) -> tuple[Number, ...]:
    e, earlier = torch.engine, (1, *items)
    return replaced(torch, [e.pick(e.le(place, n), earlier[n], item) for n, item in enumerate(items)], place, new)


@_view("unsqueeze")
def _unsqueeze(torch: Torch, a: Arguments) -> Tensor:
    (rank, sizes), strides, e = a.self.shape, a.self.strides, torch.engine
    place = torch.wrapped(a.integers[0], rank + 1)
    torch.limit_rank(rank + 1, is_added=True)
    step = e.pick(e.eq(place, rank), 1, torch.at(sizes, place) * torch.at(strides, place))
    shape = Sizes(rank + 1, inserted(torch, sizes, place, 1))
    return torch.view(a.self, shape, inserted(torch, strides, place, step), contiguous=a.self.contiguous)


@_view("squeeze")
def _squeeze(torch: Torch, a: Arguments) -> Tensor:
    (rank, sizes), strides, e = a.self.shape, a.self.strides, torch.engine
    if a.lists:
        torch.give_up("PyTorch's `squeeze` of several dimensions")
    places = [torch.wrapped(n, e.pick(e.le(1, rank), rank, 1)) for n in a.integers] or range(MAX_RANK - 1, -1, -1)
    for place in places:
        gone = e.le(place + 1, rank) & e.eq(torch.at(sizes, place), 1)
        sizes, strides = (removed(torch, items, e.pick(gone, place, MAX_RANK)) for items in (sizes, strides))
        rank -= torch.flag(gone)
    return torch.view(a.self, Sizes(rank, sizes), strides, contiguous=a.self.contiguous)


@_view("transpose swapaxes swapdims t mT")
def _transpose(torch: Torch, a: Arguments) -> Tensor:
    (rank, sizes), strides, e = a.self.shape, a.self.strides, torch.engine
    if a.name == "mT":
        a.integers += [-2, -1]
    elif not a.integers:
        e.require(e.le(rank, 2))
    count = e.pick(e.le(1, rank), rank, 1)
    first, second = (torch.wrapped(n, count) for n in a.integers or (0, -1))
    sizes, strides = (
        replaced(torch, replaced(torch, items, first, torch.at(items, second)), second, torch.at(items, first))
        for items in (sizes, strides)
    )
    return torch.view(a.self, Sizes(rank, sizes), strides)


@operation("permute")
def _permute(torch: Torch, a: Arguments) -> Tensor:
    if (count := torch.fixed(a.lists[0].count)) is None:
        torch.give_up("a permutation of varying length")
    torch.engine.require(torch.engine.eq(a.self.rank, count))
    order = [torch.wrapped(n, count) for n in a.lists[0].items[:count]]
    order += range(len(order), MAX_RANK)
    sizes, strides = (tuple(torch.at(items, n) for n in order) for items in (a.self.shape.items, a.self.strides))
    return torch.view(a.self, Sizes(count, sizes), strides)


@operation("movedim moveaxis")
def _move(torch: Torch, a: Arguments) -> Tensor:
    if a.lists:
        return any_tensor(torch, a.name)
    (rank, sizes), strides, e = a.self.shape, a.self.strides, torch.engine
    source, target = (torch.wrapped(n, e.pick(e.le(1, rank), rank, 1)) for n in a.integers)
    sizes, strides = (
        inserted(torch, removed(torch, items, source), target, torch.at(items, source)) for items in (sizes, strides)
    )
    return torch.view(a.self, Sizes(rank, sizes), strides)


@operation("unfold")
def _windows(torch: Torch, a: Arguments) -> Tensor:
    """A scalar counts as one element along dimension 0, which its result lacks."""
    (rank, sizes), strides, e, (index, length, step) = a.self.shape, a.self.strides, torch.engine, a.integers
    torch.limit_rank(rank + 1, is_added=True)
    place = torch.wrapped(index, e.pick(e.le(1, rank), rank, 1))
    size, stride = torch.at(sizes, place), torch.at(strides, place)
    e.require(e.le(0, length) & e.le(length, size) & e.le(1, step))
    sizes = replaced(torch, replaced(torch, sizes, place, e.quotient(size - length, step) + 1), rank, length)
    strides = replaced(torch, replaced(torch, strides, place, stride * step), rank, stride)
    return torch.view(a.self, Sizes(rank + 1, sizes), strides)


@operation("select")
def _select(torch: Torch, a: Arguments) -> Tensor:
    place = torch.wrapped(a.integers[0], a.self.rank)
    return selected(torch, a.self, place, torch.wrapped(a.integers[1], torch.at(a.self.shape.items, place)))


def selected(torch: Torch, base: Tensor, place: Number, index: Number) -> Tensor:
    (rank, sizes), strides = base.shape, base.strides
    contiguous = 1 if base.is_contiguous and torch.fixed(place) == 0 else None
    shape = Sizes(rank - 1, removed(torch, sizes, place))
    return torch.view(base, shape, removed(torch, strides, place), index * torch.at(strides, place), contiguous)


def part(torch: Torch, base: Tensor, place: Number, start: Number, length: Number, step: Number = 1) -> Tensor:
    (rank, sizes), strides = base.shape, base.strides
    stride = torch.at(strides, place)
    contiguous = 1 if base.is_contiguous and (torch.fixed(place), torch.fixed(step)) == (0, 1) else None
    shape = Sizes(rank, replaced(torch, sizes, place, length))
    return torch.view(base, shape, replaced(torch, strides, place, stride * step), start * stride, contiguous)


@operation("narrow")
def _narrow(torch: Torch, a: Arguments) -> Tensor:
    if a.tensors[1:]:
        torch.give_up("PyTorch's `narrow` from a tensor")
    e, (index, start, length) = torch.engine, a.integers
    size = a.self.size(index)
    start = e.pick(e.le(0, start), start, start + size)
    e.require(e.le(0, start) & e.le(0, length) & e.le(start + length, size))
    return part(torch, a.self, torch.wrapped(index, a.self.rank), start, length)


@operation("slice")
def _slice(torch: Torch, a: Arguments) -> Tensor:
    e, (index, step) = torch.engine, a.integers
    size = a.self.size(index)
    e.require(e.le(1, step))

    def clamped(bound: Number, least: Number) -> Number:
        bound = e.pick(e.le(0, bound), bound, bound + size)
        return e.pick(e.le(least, bound), e.pick(e.le(bound, size), bound, size), least)

    start = clamped(a.chosen(a.optionals[0], 0), 0)
    length = e.quotient(clamped(a.chosen(a.optionals[1], size), start) - start + step - 1, step)
    return part(torch, a.self, torch.wrapped(index, a.self.rank), start, length, step)


@operation("expand expand_as broadcast_to")
def _expand(torch: Torch, a: Arguments) -> Tensor:
    e, wanted = torch.engine, a.lists[0] if a.lists else a.tensors[1].shape
    (rank, sizes), strides = a.self.shape, a.self.strides
    e.require(e.le(rank, wanted.count))
    new_sizes, new_strides = [], []
    for n, asked in enumerate(wanted.items):
        source = n - (wanted.count - rank)
        old = e.pick(e.le(0, source), torch.at(sizes, source), 1)
        new = e.pick(e.eq(asked, -1) & e.le(0, source), old, asked)
        e.require(e.le(0, new) & (e.eq(old, new) | e.eq(old, 1)))
        new_sizes.append(new)
        new_strides.append(e.pick(e.eq(old, new) & e.le(0, source), torch.at(strides, source), 0))
    return torch.view(a.self, Sizes(wanted.count, tuple(new_sizes)), new_strides)
