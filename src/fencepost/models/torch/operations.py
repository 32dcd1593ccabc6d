"""PyTorch's own computations. They are taken to be safe. A result has its shape, and unknown contents."""

from __future__ import annotations

from functools import reduce
from math import prod

from fencepost.ir.tensors import CODES, MAX_RANK
from fencepost.models.tensors import Number
from fencepost.models.torch import promotion, ranges
from fencepost.models.torch.calls import Arguments, operation
from fencepost.models.torch.contents import among, extreme, within
from fencepost.models.torch.promotion import dtype_if, is_floating
from fencepost.models.torch.tensor import Sizes, Tensor, Torch, padded
from fencepost.models.torch.unmodelled import any_tensor
from fencepost.models.torch.views import inserted, removed, replaced

_BOOL, _LONG = CODES["bool"], CODES["int64"]
_KEEP_DTYPE = "abs neg relu sign floor ceil round trunc square softmax log_softmax tril triu flip roll bitwise_not"
_KEEP_DTYPE += " index_add index_copy index_fill scatter scatter_add nan_to_num leaky_relu hardtanh frac"
_ARITHMETIC = "add sub rsub mul pow clamp clamp_min clamp_max maximum minimum remainder fmod masked_fill addcmul"
_ARITHMETIC += " floor_divide bitwise_and bitwise_or bitwise_xor multiply subtract"
_REAL = "div exp log log2 log1p sqrt rsqrt reciprocal sigmoid tanh sin cos erf gelu silu addcdiv lerp"
_REAL += " true_divide divide atan2 tan asin acos atan sinh cosh exp2 expm1 log10 erfc softplus elu mish"
_TESTS = "eq ne lt le gt ge logical_and logical_or logical_not isnan isinf isfinite"
_IN_PLACE = "normal uniform bernoulli random addmm addmv baddbmm"


def _result(torch: Torch, model: Tensor, shape: Sizes | None, dtype: Number) -> Tensor:
    made = torch.like(model, dtype, model.device) if shape is None else torch.new(shape, dtype, model.device)
    return made.overwrite()


@operation(" ".join(f"{name}_" for name in f"{_KEEP_DTYPE} {_ARITHMETIC} {_REAL} {_IN_PLACE}".split()))
def _in_place(torch: Torch, a: Arguments) -> Tensor:
    ends = ranges.of_result(torch, a)
    a.self.overwrite()
    return within(torch, a.self, *ends) if ends else a.self


def _promoted(torch: Torch, a: Arguments) -> Number:
    if a.name == "masked_fill":
        return a.self.dtype
    scalars = [scalar for scalar in (*a.scalars, *a.optional_scalars) if scalar]
    # Between two tensors, the scalar of `add` or `addcmul` is a factor that has no say.
    operands = [] if a.tensors[1:] and not a.name.startswith("clamp") else scalars
    return promotion.result(
        torch.engine, [(t.dtype, t.rank) for t in a.tensors], [s.tag for s in operands], a.name in _REAL.split()
    )


def _broadcast(torch: Torch, x: Sizes, y: Sizes) -> Sizes:
    e = torch.engine
    if e.surely(torch.same(x, y)):
        return x
    rank, items = e.pick(e.le(x.count, y.count), y.count, x.count), []
    for p, q in zip(_aligned(torch, x, rank), _aligned(torch, y, rank), strict=True):
        e.require(e.eq(p, q) | e.eq(p, 1) | e.eq(q, 1))
        items.append(p if e.surely(e.eq(q, 1) | e.eq(p, q)) else e.pick(e.eq(p, 1), q, p))
    return Sizes(rank, tuple(items))


@operation(f"{_ARITHMETIC} {_REAL} {_TESTS}", has_out=True)
def _elementwise(torch: Torch, a: Arguments) -> Tensor:
    shape = reduce(lambda x, y: _broadcast(torch, x, y), (t.shape for t in a.tensors)) if a.tensors[1:] else None
    result = _result(torch, a.self, shape, _BOOL if a.name in _TESTS.split() else _promoted(torch, a))
    return within(torch, result, *ends) if (ends := ranges.of_result(torch, a)) else result


@operation("where")
def _where(torch: Torch, a: Arguments) -> Tensor:
    if "Tensor::where" in a.title or not (a.tensors[1:] or a.scalars):
        torch.give_up("this form of PyTorch's `where`")
    shape = reduce(lambda x, y: _broadcast(torch, x, y), (t.shape for t in a.tensors))
    e, model, other = torch.engine, a.tensors[-1], a.tensors[min(1, len(a.tensors) - 1)]
    is_plain = e.eq(model.dtype, other.dtype) & (is_floating(torch.engine, model.dtype) if a.scalars else e.eq(0, 0))
    return _result(torch, a.self, shape, dtype_if(torch.engine, is_plain, model.dtype))


@operation(_KEEP_DTYPE, has_out=True)
def _same_shape(torch: Torch, a: Arguments) -> Tensor:
    return _result(torch, a.self, None, a.chosen(a.options.dtype, a.self.dtype))


def _accumulated(torch: Torch, a: Arguments) -> Number:
    e, dtype = torch.engine, a.self.dtype
    unsigned = e.le(CODES["uint16"], dtype) & e.le(dtype, CODES["uint64"])
    return a.chosen(a.options.dtype, e.pick(e.le(dtype, _LONG) | e.eq(dtype, _BOOL) | unsigned, _LONG, dtype))


@operation("cumsum cumprod", has_out=True)
def _scan(torch: Torch, a: Arguments) -> Tensor:
    return _result(torch, a.self, None, _accumulated(torch, a))


def _places(torch: Torch, source: Tensor, shape: Sizes | None, dimension: Number | None) -> Tensor:
    """Indices along a dimension of the source, or into all of it."""
    e = torch.engine
    # A scalar has no sizes, but takes 0 and -1 as dimensions.
    is_flat = dimension is None or (not e.surely(e.le(1, source.rank)) and torch.fixed(dimension) in (0, -1))
    result = _result(torch, source, shape, _LONG)
    return within(torch, result, 0, (source.numel if is_flat else source.size(dimension)) - 1)


@operation("topk")
def _largest(torch: Torch, a: Arguments) -> tuple[Tensor, ...]:
    (count, dimension), (rank, sizes), e = a.integers, a.self.shape, torch.engine
    torch.machine.assume("a tensor that is reduced along a dimension has one")
    e.require(e.le(0, count) & e.le(count, a.self.size(dimension)))
    shape = Sizes(rank, replaced(torch, sizes, torch.wrapped(dimension, rank), count))
    return _result(torch, a.self, shape, a.self.dtype), _places(torch, a.self, shape, dimension)


@operation("nonzero")
def _nonzero(torch: Torch, a: Arguments) -> Tensor:
    count = torch.engine.some("the number of elements that are not 0", 0, a.self.numel)
    return _places(torch, a.self, padded([count, a.self.rank]), None)


@operation("masked_select")
def _selected(torch: Torch, a: Arguments) -> Tensor:
    most = prod(_broadcast(torch, a.self.shape, a.tensors[1].shape).items)
    return _result(torch, a.self, padded([torch.engine.some("the number of selected elements", 0, most)]), a.self.dtype)


@operation("sort argsort")
def _sort(torch: Torch, a: Arguments) -> Tensor | tuple[Tensor, ...]:
    order = _places(torch, a.self, None, a.integers[0])
    return order if a.name == "argsort" else (among(torch, _result(torch, a.self, None, a.self.dtype), a.self), order)


def _reduced(torch: Torch, a: Arguments) -> Sizes:
    e, indices = torch.engine, list(a.integers)
    for count, items in a.lists:
        if not torch.fixed(count):
            torch.give_up("a reduction over an empty or varying list of dimensions")
        indices += items[: torch.fixed(count)]
    for present, value in a.optionals:
        indices += [] if e.surely(e.no(present)) else [value]
    keeps = torch.fixed(a.flags[-1]) if a.flags and (a.lists or a.name not in ("var", "std")) else 0
    if keeps is None or (keeps and not indices):
        torch.give_up("this use of `keepdim`")
    if not indices:
        return padded([])
    if not e.surely(e.le(1, a.self.rank)):
        torch.machine.assume("a tensor that is reduced along a dimension has one")
    rank, sizes = a.self.shape
    places = [torch.wrapped(index, rank) for index in indices]
    for n, place in enumerate(places):
        earlier = sum(torch.flag(e.le(other + 1, place)) for other in places[:n])
        sizes = replaced(torch, sizes, place, 1) if keeps else removed(torch, sizes, place - earlier)
    return Sizes(rank - (0 if keeps else len(places)), sizes)


@operation("argmax argmin")
def _place_of_extreme(torch: Torch, a: Arguments) -> Tensor:
    present, dimension = a.optionals[0]
    return _places(torch, a.self, _reduced(torch, a), dimension if torch.engine.surely(present) else None)


@operation("any all")
def _test(torch: Torch, a: Arguments) -> Tensor:
    return _result(torch, a.self, _reduced(torch, a), torch.engine.pick(torch.engine.eq(a.self.dtype, 0), 0, _BOOL))


@operation("sum prod mean amax amin", has_out=True)
def _reduce(torch: Torch, a: Arguments) -> Tensor:
    dtype = _accumulated(torch, a) if a.name in ("sum", "prod") else a.chosen(a.options.dtype, a.self.dtype)
    return _result(torch, a.self, _reduced(torch, a), dtype)


@operation("norm var std logsumexp")
def _statistic(torch: Torch, a: Arguments) -> Tensor:
    dtype = a.chosen(a.options.dtype, a.self.dtype)
    return _result(torch, a.self, _reduced(torch, a), dtype_if(torch.engine, is_floating(torch.engine, dtype), dtype))


@operation("max min")
def _extreme(torch: Torch, a: Arguments) -> Tensor | tuple[Tensor, ...]:
    if a.tensors[1:]:
        return _result(torch, a.self, _broadcast(torch, a.self.shape, a.tensors[1].shape), _promoted(torch, a))
    shape = _reduced(torch, a)
    torch.engine.require(torch.engine.le(1, a.self.size(a.integers[0]) if a.integers else a.self.numel))
    values = _result(torch, a.self, shape, a.self.dtype)
    if not a.integers or torch.engine.surely(torch.engine.le(1, a.self.numel)):
        extreme(torch, a.self, values, a.name == "max")
    return (values, _places(torch, a.self, shape, a.integers[0])) if a.integers else values


def _aligned(torch: Torch, shape: Sizes, rank: Number) -> list[Number]:
    """With sizes of 1 in front."""
    e, added = torch.engine, rank - shape.count
    return [e.pick(e.le(added, n), torch.at(shape.items, n - added), 1) for n in range(MAX_RANK)]


@operation("repeat tile")
def _repeat(torch: Torch, a: Arguments) -> Tensor:
    e, shape, times = torch.engine, a.self.shape, a.lists[0]
    if a.name == "repeat":
        e.require(e.le(shape.count, times.count))
    rank = e.pick(e.le(shape.count, times.count), times.count, shape.count)
    sizes = (x * y for x, y in zip(_aligned(torch, shape, rank), _aligned(torch, times, rank), strict=True))
    return _result(torch, a.self, Sizes(rank, tuple(sizes)), a.self.dtype)


@operation("repeat_interleave")
def _repeat_each(torch: Torch, a: Arguments) -> Tensor:
    if not a.integers or (has_dimension := torch.fixed(torch.flag(a.optionals[0].present))) is None:
        return any_tensor(torch, a.name)
    rank, sizes = a.self.shape if has_dimension else padded([a.self.numel])
    place = torch.wrapped(a.optionals[0].value, rank) if has_dimension else 0
    shape = Sizes(rank, replaced(torch, sizes, place, torch.at(sizes, place) * a.integers[0]))
    return among(torch, _result(torch, a.self, shape, a.self.dtype), a.self)


@operation("constant_pad_nd")
def _pad(torch: Torch, a: Arguments) -> Tensor:
    """The amounts come in pairs, from the last dimension to the first."""
    e, (rank, sizes), (count, amounts) = torch.engine, a.self.shape, a.lists[0]
    e.require(e.eq(count, 2 * e.quotient(count, 2)) & e.le(count, 2 * rank))
    for n in range(MAX_RANK // 2):
        added, place = e.pick(e.le(2 * n + 2, count), amounts[2 * n] + amounts[2 * n + 1], 0), rank - 1 - n
        sizes = replaced(torch, sizes, place, torch.at(sizes, place) + added)
    return _result(torch, a.self, Sizes(rank, sizes), a.self.dtype)


@operation("outer")
def _outer(torch: Torch, a: Arguments) -> Tensor:
    e, (x, y) = torch.engine, a.tensors
    e.require(e.eq(x.rank, 1) & e.eq(y.rank, 1))
    return _result(torch, x, padded([x.numel, y.numel]), dtype_if(torch.engine, e.eq(x.dtype, y.dtype), x.dtype))


@operation("mm addmm bmm baddbmm matmul mv", has_out=True)
def _product(torch: Torch, a: Arguments) -> Tensor:
    e, (x, y) = torch.engine, a.tensors[-2:]
    rank = 3 if a.name in ("bmm", "baddbmm") else 2
    if a.name == "matmul":
        e.require(e.le(1, x.rank) & e.le(1, y.rank))
    else:
        e.require(e.eq(x.rank, rank) & e.eq(y.rank, 1 if a.name == "mv" else rank))
    # A vector stands for one row or one column, whose dimension the result lacks.
    is_row, is_column = (torch.flag(e.eq(t.rank, 1)) for t in (x, y))
    inner = y.rank - 2 + is_column
    e.require(e.eq(x.size(-1), y.size(inner)) & e.eq(x.dtype, y.dtype))
    rows = Sizes(x.rank + is_row, replaced(torch, x.shape.items, x.rank - 1, 1))
    columns = Sizes(y.rank + is_column, replaced(torch, y.shape.items, inner, 1))
    count, sizes = _broadcast(torch, rows, columns)
    sizes = removed(torch, sizes, e.pick(e.eq(is_row, 1), count - 2, MAX_RANK))
    return _result(torch, x, Sizes(count - is_row - is_column, sizes), x.dtype)


@operation("index_select", has_out=True)
def _index_select(torch: Torch, a: Arguments) -> Tensor:
    rank, sizes = a.self.shape
    sizes = replaced(torch, sizes, torch.wrapped(a.integers[0], rank), a.tensors[1].numel)
    return among(torch, _result(torch, a.self, Sizes(rank, sizes), a.self.dtype), a.self)


@operation("gather", has_out=True)
def _gather(torch: Torch, a: Arguments) -> Tensor:
    return among(torch, _result(torch, a.tensors[1], None, a.self.dtype), a.self)


@operation("cat stack")
def _join(torch: Torch, a: Arguments) -> Tensor:
    e, shapes = torch.engine, [tensor.shape for tensor in a.tensors]
    if not a.tensors:
        torch.machine.throw()
    dtype = dtype_if(torch.engine, torch.all(e.eq(t.dtype, a.self.dtype) for t in a.tensors), a.self.dtype)
    rank, sizes = shapes[0]
    if a.name == "stack":
        torch.limit_rank(rank + 1, is_added=True)
        e.require(torch.all(torch.same(shape, shapes[0]) for shape in shapes))
        sizes = inserted(torch, sizes, torch.wrapped(a.integers[0], rank + 1), len(shapes))
        return _result(torch, a.self, Sizes(rank + 1, sizes), dtype)
    torch.machine.assume("the tensors that `cat` joins have one rank")
    place = torch.wrapped(a.integers[0], rank)
    others = [Sizes(count, replaced(torch, items, place, 1)) for count, items in shapes]
    e.require(torch.all(torch.same(other, others[0]) for other in others))
    total = sum(torch.at(shape.items, place) for shape in shapes)
    return _result(torch, a.self, Sizes(rank, replaced(torch, sizes, place, total)), dtype)
