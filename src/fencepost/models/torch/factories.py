"""Functions that make a tensor, convert one, or change its size."""

from __future__ import annotations

from math import prod

from fencepost.ir.nodes import PTR, Space
from fencepost.ir.tensors import CODES, DTYPES, MAX_RANK
from fencepost.models.machine import Call, Machine
from fencepost.models.tensors import Number
from fencepost.models.torch.calls import Arguments, operation, support
from fencepost.models.torch.contents import among, within
from fencepost.models.torch.queries import CHANNELS_LAST
from fencepost.models.torch.tensor import CPU, Header, Sizes, Tensor, Torch, dense_strides, padded

_FLOAT, _LONG = CODES["float32"], CODES["int64"]
EITHER_OR_COPY = "where PyTorch may return either a tensor or a copy of it, writes to one do not show in the other"


def _new(torch: Torch, a: Arguments, shape: Sizes, dtype: Number = _FLOAT) -> Tensor:
    """With no device and no tensor to take one from, it is host memory."""
    dtype, device = (a.self.dtype, a.self.device) if a.tensors else (dtype, CPU)
    placed = a.tensors or not torch.engine.surely(torch.engine.no(a.options.device.present))
    space = Space.TENSOR if placed or a.pinned else Space.HEAP
    return _formatted(torch, a, torch.new(shape, a.chosen(a.options.dtype, dtype), _device(a, device), space))


def _device(a: Arguments, otherwise: Number) -> Number:
    return a.chosen(a.options.device, otherwise)


def _format(torch: Torch, a: Arguments) -> tuple[int, ...] | None:
    layout = torch.fixed(a.chosen(a.options.format, 0))
    if layout is None:
        torch.give_up("a memory format that varies")
    return CHANNELS_LAST.get(layout or 0)


def _formatted(torch: Torch, a: Arguments, dense: Tensor) -> Tensor:
    if (order := _format(torch, a)) is None:
        return dense
    torch.engine.require(torch.engine.eq(dense.rank, len(order)))
    shape = dense.shape
    steps = dict(zip(order, dense_strides([shape.items[n] for n in order]), strict=True))
    dense.overwrite()
    return torch.view(dense, shape, [steps.get(n, 1) for n in range(MAX_RANK)])


def fill(torch: Torch, a: Arguments, tensor: Tensor) -> Tensor:
    """Contents are known where they are indices, or all their bytes are the same."""
    given = 0 if "zero" in a.name else 1 if "ones" in a.name else a.scalars[0].integer if a.scalars else None
    value = None if given is None else torch.fixed(given)
    is_integer = torch.engine.surely(torch.engine.le(tensor.dtype, _LONG))
    byte = 0 if value == 0 else 0xFF if value == -1 and is_integer else None
    tensor.overwrite(byte, is_exact=True)
    return within(torch, tensor, given, given) if byte is None and given is not None else tensor


def _has_integer(a: Arguments) -> bool:
    return bool(a.scalars) and a.scalars[0].integer is not None


@operation("empty new_empty", reads=False)
def _empty(torch: Torch, a: Arguments) -> Tensor:
    return _new(torch, a, a.lists[0])


@operation("zeros ones full rand randn new_zeros new_ones new_full", reads=False)
def _filled(torch: Torch, a: Arguments) -> Tensor:
    return fill(torch, a, _new(torch, a, a.lists[0], _LONG if _has_integer(a) else _FLOAT))


@operation("empty_like", reads=False)
def like(torch: Torch, a: Arguments) -> Tensor:
    return _formatted(torch, a, torch.like(a.self, a.chosen(a.options.dtype, a.self.dtype), _device(a, a.self.device)))


@operation("zeros_like ones_like full_like rand_like randn_like", reads=False)
def _filled_like(torch: Torch, a: Arguments) -> Tensor:
    return fill(torch, a, like(torch, a))


@operation("zero_ fill_")
def _fill_in_place(torch: Torch, a: Arguments) -> Tensor:
    return fill(torch, a, a.self)


@operation("arange")
def _range(torch: Torch, a: Arguments) -> Tensor:
    e = torch.engine
    numbers: list[Number] = [scalar.integer for scalar in a.scalars]
    if any(number is None for number in numbers):
        torch.give_up("PyTorch's `arange` of floats")
    start, end, step = ([0] * (len(numbers) == 1) + numbers + [1])[:3]
    e.require(e.no(e.eq(step, 0)))
    if e.surely(e.le(step, -1)):
        least, most, step = end + 1, start, -step
    else:
        e.restrict(e.le(1, step), "PyTorch's `arange` with a step of either sign has no model")
        least, most = start, end - 1
    e.require(e.le(least, most + 1))
    count = e.quotient(most - least + step, step)
    return within(torch, _new(torch, a, padded([count]), _LONG).overwrite(), least, most)


@operation("linspace")
def _spaced(torch: Torch, a: Arguments) -> Tensor:
    a.tensors.clear()  # its ends, which give it neither dtype nor device
    return _new(torch, a, padded(a.integers[:1])).overwrite()


@operation("randperm")
def _permutation(torch: Torch, a: Arguments) -> Tensor:
    return within(torch, _new(torch, a, padded(a.integers[:1]), _LONG).overwrite(), 0, a.integers[0] - 1)


@operation("randint")
def _random_integers(torch: Torch, a: Arguments) -> Tensor:
    """In C++, its dtype is the default one unless the options give another."""
    least, end = [0, *a.integers][-2:]
    torch.engine.require(torch.engine.le(least + 1, end))
    return within(torch, _new(torch, a, a.lists[0]).overwrite(), least, end - 1)


@operation("eye")
def _identity(torch: Torch, a: Arguments) -> Tensor:
    return within(torch, _new(torch, a, padded([a.integers[0], a.integers[-1]])).overwrite(), 0, 1)


@operation("scalar_tensor")
def _single(torch: Torch, a: Arguments) -> Tensor:
    return fill(torch, a, _new(torch, a, padded([])))


@support(r"^at::tensor\(c10::ArrayRef<[^<>]+>, c10::TensorOptions const&\)")
def _from_values(machine: Machine, call: Call) -> None:
    (place, first, count, options), e = call.args, machine.tensors
    torch = Torch(machine, place)
    a = Arguments(torch, call._replace(title="tensor(c10::TensorOptions const&)"), [options])
    own = next(code for code, dtype in enumerate(DTYPES) if f"<{dtype.cxx}>" in call.title)
    length = machine.size(count)
    machine.inspect(first, length * DTYPES[own].size)
    made = _new(torch, a, padded([length]), own).overwrite()
    if e.surely(e.eq(made.dtype, own)):
        e.transfer(made.data, first, made.bytes)
    torch.hand(place, 0, made)


@support(r"^torch::autograd::make_variable\(at::Tensor, bool, bool\)")
def _same_tensor(machine: Machine, call: Call) -> None:
    machine.tensors.poke(call.args[0], 0, 8, machine.load(call.args[1], PTR))
    machine.tensors.hold(machine.tensors.data_of(call.args[0]), 1)


@operation("empty_strided", reads=False)
def _strided(torch: Torch, a: Arguments) -> Tensor:
    e, (shape, strides) = torch.engine, a.lists
    e.require(e.eq(shape.count, strides.count) & torch.all(e.le(0, n) for n in (*shape.items, *strides.items)))
    return torch.view(_new(torch, a, padded([_span(torch, shape, strides)])), shape, strides.items)


def _span(torch: Torch, shape: Sizes, strides: Sizes) -> Number:
    """In elements, from the first to the last."""
    last = sum((n - 1) * step for n, step in zip(shape.items, strides.items, strict=True))
    return torch.engine.pick(torch.engine.le(1, prod(shape.items)), last + 1, 0)


@operation("from_blob")
def _from_blob(torch: Torch, a: Arguments) -> Tensor:
    """PyTorch may use all of it, so the buffer must hold all of it."""
    shape = a.lists[0]
    torch.engine.require(torch.all(torch.engine.le(0, n) for given in a.lists for n in given.items))
    header = Header(shape.count, prod(shape.items), a.chosen(a.options.dtype, _FLOAT), _device(a, CPU), 1)
    dense = torch.make(header, shape.items, dense_strides(shape.items), a.pointers[0])
    count = _span(torch, shape, a.lists[1]) if a.lists[1:] else header.numel
    torch.machine.inspect(a.pointers[0], count * dense.item_size, "any")
    return torch.view(dense, shape, a.lists[1].items) if a.lists[1:] else dense


def copy(torch: Torch, to: Tensor, source: Tensor) -> Tensor:
    e = torch.engine
    if (
        to.is_contiguous
        and source.is_contiguous
        and e.surely(e.eq(to.dtype, source.dtype) & e.eq(to.numel, source.numel))
    ):
        torch.has_written = True
        e.transfer(to.data, source.data, to.bytes)
        return to
    return to.overwrite()


@operation("copy_")
def _copy_in_place(torch: Torch, a: Arguments) -> Tensor:
    return copy(torch, a.self, a.tensors[1])


@operation("clone pin_memory")
def _clone(torch: Torch, a: Arguments) -> Tensor:
    if a.name == "pin_memory":  # it may be pinned already
        torch.may_share(a.self)
        torch.may_be_pinned = True
    return copy(torch, _formatted(torch, a, torch.like(a.self, a.self.dtype, a.self.device)), a.self)


def contiguous(torch: Torch, tensor: Tensor) -> Tensor:
    if tensor.is_contiguous:
        return tensor
    if not torch.engine.surely(torch.engine.eq(tensor.contiguous, 0)):
        _may_alias(torch, tensor, 1 - tensor.contiguous)
    if tensor.is_argument and (packed := torch.engine.packed(tensor.data, tensor.bytes)) is not None:
        return torch.like(tensor, tensor.dtype, tensor.device, torch.counted(packed))
    storage = torch.storage(tensor.numel, tensor.dtype, tensor.device)
    return torch.like(tensor, tensor.dtype, tensor.device, storage).overwrite()


def _may_alias(torch: Torch, source: Tensor, is_copy: Number) -> None:
    torch.machine.assume(EITHER_OR_COPY)
    torch.may_share(source, is_copy)


@operation("contiguous")
def _contiguous(torch: Torch, a: Arguments) -> Tensor:
    if _format(torch, a) is None:
        return contiguous(torch, a.self)
    _may_alias(torch, a.self, 0)
    copy: Tensor = like(torch, a)
    return copy


@operation("to toType type_as cpu cuda")
def _to(torch: Torch, a: Arguments) -> Tensor:
    """With nothing to change it gives the tensor itself, which may not be contiguous."""
    e, source = torch.engine, a.self
    other = a.tensors.pop() if a.tensors[1:] else source  # whose elements are not used
    dtype = a.chosen(a.options.dtype, other.dtype)
    device = {"cpu": 0, "cuda": 1}.get(a.name, _device(a, other.device))
    forced = a.flags[1] if a.flags[1:] else 0
    torch.may_be_pinned |= bool(a.flags) and torch.fixed(a.flags[0]) != 0  # as `non_blocking` makes it
    is_same = e.eq(dtype, source.dtype) & e.eq(device, source.device) & e.eq(forced, 0)
    if e.surely(is_same) and _format(torch, a) is None:
        return source
    if not e.surely(e.no(is_same)):
        _may_alias(torch, source, 1 - torch.flag(is_same))
    made = copy(torch, _formatted(torch, a, torch.like(source, dtype, device)), source)
    return among(torch, made, source) if e.surely(e.no(e.eq(dtype, source.dtype))) else made


@operation("resize_ resize_as_", reads=False)
def _resize(torch: Torch, a: Arguments) -> Tensor:
    shape = a.lists[0] if a.lists else a.tensors[1].shape
    tensor = a.self
    torch.result = tensor.holder
    torch.machine.assume("resize_ leaves a tensor contiguous")
    return tensor.resize(shape)
