"""PyTorch's own computations. They are taken to be safe. A result has its shape, and unknown contents."""

from __future__ import annotations

from functools import reduce

from fencepost.ir.tensors import CODES, DTYPES, MAX_RANK
from fencepost.models.tensors import Number
from fencepost.models.torch.calls import Arguments, operation
from fencepost.models.torch.tensor import Sizes, Tensor, Torch, padded
from fencepost.models.torch.views import inserted, removed, replaced

_BOOL, _LONG, _FLOAT = CODES["bool"], CODES["int64"], CODES["float32"]
_KEEP_DTYPE = "abs neg relu sign floor ceil round trunc square softmax log_softmax tril triu flip roll bitwise_not"
_ARITHMETIC = "add sub rsub mul pow clamp clamp_min clamp_max maximum minimum remainder fmod masked_fill addcmul"
_REAL = "div exp log log2 log1p sqrt rsqrt reciprocal sigmoid tanh sin cos erf gelu silu addcdiv lerp"
_TESTS = "eq ne lt le gt ge logical_and logical_or logical_not isnan isinf isfinite"
_IN_PLACE = "normal uniform bernoulli random index_add index_copy index_fill scatter scatter_add addmm addmv baddbmm"


def _result(torch: Torch, model: Tensor, shape: Sizes | None, dtype: Number) -> Tensor:
    made = torch.like(model, dtype, model.device) if shape is None else torch.new(shape, dtype, model.device)
    torch.engine.overwrite(made.data, None, None)
    return made


@operation(" ".join(f"{name}_" for name in f"{_KEEP_DTYPE} {_ARITHMETIC} {_REAL} {_IN_PLACE}".split()))
def _in_place(torch: Torch, a: Arguments) -> Tensor:
    torch.engine.overwrite(a.self.data, None, None)
    return a.self


def _is_floating(torch: Torch, dtype: Number) -> Number:
    e = torch.engine
    return (e.le(CODES["float16"], dtype) & e.le(dtype, CODES["float64"])) | e.eq(dtype, CODES["bfloat16"])


def _promoted(torch: Torch, a: Arguments) -> Number:
    """Only the plain cases of promotion are followed. Any dtype may come of the others, and no replay goes on."""
    e, dtype = torch.engine, a.self.dtype
    operands = a.tensors[:1] if a.name == "masked_fill" else a.tensors
    whole = (
        a.name in _ARITHMETIC.split() and "optional" not in a.title and all(s.integer is not None for s in a.scalars)
    )
    plain = torch.all(e.eq(t.dtype, dtype) for t in operands) & (
        _is_floating(torch, dtype) | (e.le(dtype, _LONG) & e.eq(int(whole), 1))
    )
    return dtype if e.surely(plain) else e.pick(plain, dtype, torch.machine.guess(0, len(DTYPES) - 1))


def _broadcast(torch: Torch, x: Sizes, y: Sizes) -> Sizes:
    e = torch.engine
    if e.surely(torch.same(x, y)):
        return x
    rank, items = e.pick(e.le(x.count, y.count), y.count, x.count), []
    for n in range(MAX_RANK):
        p, q = (e.pick(e.le(rank - s.count, n), torch.at(s.items, n - rank + s.count), 1) for s in (x, y))
        e.require(e.eq(p, q) | e.eq(p, 1) | e.eq(q, 1))
        items.append(p if e.surely(e.eq(q, 1) | e.eq(p, q)) else e.pick(e.eq(p, 1), q, p))
    return Sizes(rank, tuple(items))


@operation(f"{_ARITHMETIC} {_REAL} {_TESTS}")
def _elementwise(torch: Torch, a: Arguments) -> Tensor:
    shape = reduce(lambda x, y: _broadcast(torch, x, y), (t.shape for t in a.tensors)) if a.tensors[1:] else None
    return _result(torch, a.self, shape, _BOOL if a.name in _TESTS.split() else _promoted(torch, a))


@operation(_KEEP_DTYPE)
def _same_shape(torch: Torch, a: Arguments) -> Tensor:
    return _result(torch, a.self, None, a.chosen(a.options.dtype, a.self.dtype))


def _accumulated(torch: Torch, a: Arguments) -> Number:
    e, dtype = torch.engine, a.self.dtype
    unsigned = e.le(CODES["uint16"], dtype) & e.le(dtype, CODES["uint64"])
    return a.chosen(a.options.dtype, e.pick(e.le(dtype, _LONG) | e.eq(dtype, _BOOL) | unsigned, _LONG, dtype))


@operation("cumsum cumprod")
def _scan(torch: Torch, a: Arguments) -> Tensor:
    return _result(torch, a.self, None, _accumulated(torch, a))


@operation("sort argsort")
def _sort(torch: Torch, a: Arguments) -> Tensor | tuple[Tensor, ...]:
    order = _result(torch, a.self, None, _LONG)
    return order if a.name == "argsort" else (_result(torch, a.self, None, a.self.dtype), order)


def _reduced(torch: Torch, a: Arguments) -> Sizes:
    e, indices = torch.engine, list(a.integers)
    for count, items in a.lists:
        if not torch.fixed(count):
            torch.give_up("a reduction over an empty or varying list of dimensions")
        indices += items[: torch.fixed(count)]
    for present, value in a.optionals:
        indices += [] if e.surely(e.no(present)) else [value]
    keeps = torch.fixed(a.flags[0]) if a.flags else 0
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


@operation("sum prod mean amax amin argmax argmin")
def _reduce(torch: Torch, a: Arguments) -> Tensor:
    dtype = _accumulated(torch, a) if a.name in ("sum", "prod") else a.chosen(a.options.dtype, a.self.dtype)
    return _result(torch, a.self, _reduced(torch, a), _LONG if a.name.startswith("arg") else dtype)


@operation("max min")
def _extreme(torch: Torch, a: Arguments) -> Tensor | tuple[Tensor, ...]:
    if a.tensors[1:]:
        return _result(torch, a.self, _broadcast(torch, a.self.shape, a.tensors[1].shape), _promoted(torch, a))
    shape = _reduced(torch, a)
    values = _result(torch, a.self, shape, a.self.dtype)
    return (values, _result(torch, a.self, shape, _LONG)) if a.integers else values


@operation("mm addmm bmm baddbmm matmul")
def _product(torch: Torch, a: Arguments) -> Tensor:
    e, (x, y) = torch.engine, a.tensors[-2:]
    rank = 3 if a.name in ("bmm", "baddbmm") else 2
    if a.name == "matmul":
        if not e.surely(e.eq(x.rank, y.rank) | e.eq(y.rank, 2)) or not e.surely(e.le(2, x.rank)):
            torch.give_up("PyTorch's `matmul` of tensors whose ranks are not checked")
    else:
        e.require(e.eq(x.rank, rank) & e.eq(y.rank, rank))
    e.require(e.eq(x.size(-1), y.size(-2)) & e.eq(x.dtype, y.dtype))
    rows = Sizes(x.rank, replaced(torch, x.shape.items, x.rank - 1, 1))
    columns = Sizes(y.rank, replaced(torch, y.shape.items, y.rank - 2, 1))
    return _result(torch, x, _broadcast(torch, rows, columns), x.dtype)


@operation("index_select")
def _index_select(torch: Torch, a: Arguments) -> Tensor:
    rank, sizes = a.self.shape
    sizes = replaced(torch, sizes, torch.wrapped(a.integers[0], rank), a.tensors[1].numel)
    return _result(torch, a.self, Sizes(rank, sizes), a.self.dtype)


@operation("gather")
def _gather(torch: Torch, a: Arguments) -> Tensor:
    return _result(torch, a.tensors[1], None, a.self.dtype)


@operation("cat stack")
def _join(torch: Torch, a: Arguments) -> Tensor:
    e, shapes = torch.engine, [tensor.shape for tensor in a.tensors]
    if not a.tensors or not e.surely(torch.all(e.eq(t.dtype, a.self.dtype) for t in a.tensors)):
        torch.give_up("the joining of tensors whose dtypes may differ")
    rank, sizes = shapes[0]
    if a.name == "stack":
        torch.limit_rank(rank + 1)
        e.require(torch.all(torch.same(shape, shapes[0]) for shape in shapes))
        sizes = inserted(torch, sizes, torch.wrapped(a.integers[0], rank + 1), len(shapes))
        return _result(torch, a.self, Sizes(rank + 1, sizes), a.self.dtype)
    torch.machine.assume("the tensors that `cat` joins have one rank")
    place = torch.wrapped(a.integers[0], rank)
    others = [Sizes(count, replaced(torch, items, place, 1)) for count, items in shapes]
    e.require(torch.all(torch.same(other, others[0]) for other in others))
    total = sum(torch.at(shape.items, place) for shape in shapes)
    return _result(torch, a.self, Sizes(rank, replaced(torch, sizes, place, total)), a.self.dtype)
