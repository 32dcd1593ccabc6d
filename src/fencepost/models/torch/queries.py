"""What a tensor tells of itself."""

from __future__ import annotations

import re

from fencepost.ir.tensors import DTYPES
from fencepost.models.tensors import Number, Value
from fencepost.models.torch.calls import HAS_DEVICE, HAS_DTYPE, HAS_LAYOUT, Arguments, Operation, query
from fencepost.models.torch.tensor import BYTES, CUDA, SIZES, STRIDES, Torch

CHANNELS_LAST = {2: (0, 2, 3, 1), 3: (0, 2, 3, 4, 1)}  # by c10::MemoryFormat: the dimensions, slowest first
_WITHIN_RANK = "sizes() and strides() are not read past a tensor's rank"
_NUMBERS: dict[str, Operation] = {
    "dim ndimension": lambda torch, a: a.self.rank,
    "scalar_type dtype": lambda torch, a: a.self.dtype,
    "numel": lambda torch, a: a.self.numel,
    "size": lambda torch, a: a.self.size(a.integers[0]),
    "stride": lambda torch, a: a.self.stride(a.integers[0]),
    "element_size itemsize": lambda torch, a: a.self.item_size,
    "nbytes": lambda torch, a: a.self.bytes,
    "is_cuda": lambda torch, a: a.self.device,
    "is_cpu": lambda torch, a: (CUDA - a.self.device) * a.self.defined,
    "get_device": lambda torch, a: a.self.device - 1,
    "has_storage": lambda torch, a: int(a.self.defined),
    # Strided, and on the CPU or a CUDA device.
    "layout is_sparse is_sparse_csr is_mkldnn is_quantized is_nested is_meta is_mps is_xpu is_xla is_hip": lambda *_: 0,
}


def _answer(number: Operation) -> Operation:
    return lambda torch, arguments: torch.machine.integer(number(torch, arguments))


for _names, _number in _NUMBERS.items():
    query(_names)(_answer(_number))
query("requires_grad is_pinned is_leaf is_inference is_conj is_neg storage_offset")(lambda torch, arguments: None)


@query("is_contiguous is_contiguous_or_false")
def _is_contiguous(torch: Torch, a: Arguments) -> Value:
    layout = torch.fixed(a.options.format.value)
    if layout is None:
        torch.give_up("a memory format that varies")
    order = CHANNELS_LAST.get(layout or 0)
    if order is None:
        return torch.machine.integer(a.self.contiguous)
    if torch.engine.surely(torch.engine.no(fits := torch.engine.eq(a.self.rank, len(order)))):
        return 0
    sizes, strides = ([numbers[n] for n in order] for numbers in (a.self.shape.items, a.self.strides))
    return torch.machine.integer(torch.flag(fits & torch.is_dense(sizes, strides)))


@query("suggest_memory_format")
def _suggested_format(torch: Torch, a: Arguments) -> int:
    torch.machine.assume("no tensor is laid out with its channels last where suggest_memory_format is called")
    return 0


@query("device")
def _device(torch: Torch, a: Arguments) -> Value:
    a.self.need()
    return torch.engine.pack([(0, 1, a.self.device), (1, 1, a.self.device - 1)])


def options(torch: Torch, dtype: Number, device: Number, flags: int) -> Value:
    return torch.engine.pack([(0, 1, device), (1, 1, device - 1), (2, 2, dtype), (4, 2, 0), (6, 1, flags), (7, 1, 0)])


@query("options")
def _options(torch: Torch, a: Arguments) -> Value:
    a.self.need()
    return options(torch, a.self.dtype, a.self.device, HAS_DEVICE | HAS_DTYPE | HAS_LAYOUT)


@query("type")
def _type(torch: Torch, a: Arguments) -> Value:
    """A DeprecatedTypeProperties. c10::Backend numbers the CPU and CUDA as c10::DeviceType does."""
    properties = torch.engine.record(8)
    torch.engine.poke(properties, 0, 4, torch.machine.integer(a.self.device))
    torch.engine.poke(properties, 4, 1, torch.machine.integer(a.self.dtype))
    return properties


@query("sizes")
def _sizes(torch: Torch, a: Arguments) -> Value:
    rank = a.self.shape.count
    torch.machine.assume(_WITHIN_RANK)
    if a.self.defined:
        return torch.engine.pack([(0, 8, torch.machine.moved(a.self.record, SIZES)), (8, 8, rank)])
    torch.engine.poke(empty := torch.engine.record(BYTES), 0, 8, torch.machine.integer(0))
    return torch.engine.pack([(0, 8, empty), (8, 8, rank)])


@query("strides")
def _strides(torch: Torch, a: Arguments) -> Value:
    assert a.self.strides
    torch.machine.assume(_WITHIN_RANK)
    return torch.engine.pack([(0, 8, torch.machine.moved(a.self.record, STRIDES)), (8, 8, a.self.rank)])


def _template_dtype(a: Arguments) -> int | None:
    named = re.search(r"::\w+<(.+?)( const)?(, 0)? ?>\(", a.title)
    return next((code for code, dtype in enumerate(DTYPES) if named and dtype.cxx == named[1]), None)


@query("data_ptr mutable_data_ptr const_data_ptr")
def _data(torch: Torch, a: Arguments) -> Value:
    if (wanted := _template_dtype(a)) is not None:
        torch.engine.require(torch.engine.eq(a.self.dtype, wanted))
    return a.self.data


@query("is_non_overlapping_and_dense")
def _is_packed(torch: Torch, a: Arguments) -> Value:
    return _if_contiguous(torch, a, 1)


@query("canUse32BitIndexMath")
def _is_small(torch: Torch, a: Arguments) -> Value:
    """Both the count and the last offset are below the limit."""
    e, tensor, limit = torch.engine, a.self, a.integers[0]
    is_few = e.le(tensor.numel + 1, limit)
    if tensor.is_contiguous or not tensor.learn_strides():
        return _if_contiguous(torch, a, torch.flag(is_few))
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape.items, tensor.strides, strict=True))
    return torch.machine.integer(torch.flag(is_few & (e.eq(tensor.numel, 0) | e.le(last + 1, limit))))


def _if_contiguous(torch: Torch, a: Arguments, answer: Number) -> Value:
    e = torch.engine
    if not a.self.is_contiguous:
        answer = e.pick(e.eq(a.self.contiguous, 1), answer, e.some(f"the result of PyTorch's `{a.name}`", 0, 1))
    return torch.machine.integer(answer)


@query("is_same_size")
def _same_size(torch: Torch, a: Arguments) -> Value:
    return torch.machine.integer(torch.flag(torch.same(a.self.shape, a.tensors[1].shape)))
