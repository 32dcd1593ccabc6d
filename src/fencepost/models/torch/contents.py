"""What is known of the integers in a tensor that PyTorch has filled, and the reading of one of them."""

from __future__ import annotations

import re

from fencepost.ir.nodes import VOID
from fencepost.ir.tensors import CODES, DTYPES
from fencepost.models.machine import Call, Machine
from fencepost.models.tensors import Number, Truth, Value
from fencepost.models.torch.calls import SCALAR_INTEGER, SCALAR_VALUE, support
from fencepost.models.torch.tensor import Tensor, Torch

_INDICES = (CODES["int32"], CODES["int64"])  # the dtypes whose elements are followed
_BOOL_TAG, _COMPLEX_TAG = 4, 3  # of c10::Scalar


def _widths(torch: Torch, tensor: Tensor) -> list[tuple[int, Truth]]:
    """The sizes that its elements may have as indices, each with its condition."""
    e = torch.engine
    cases = [(DTYPES[code].size, e.eq(tensor.dtype, code) & e.eq(tensor.contiguous, 1)) for code in _INDICES]
    return [(size, when) for size, when in cases if not e.surely(e.no(when))]


def within(torch: Torch, tensor: Tensor, least: Number, most: Number) -> Tensor:
    """Says that the elements lie in least..most, unless that does not fit their type."""
    e = torch.engine
    for size, when in _widths(torch, tensor):
        fits = e.le(-(1 << 8 * size - 1), least) & e.le(most, (1 << 8 * size - 1) - 1)
        e.bound(tensor.data, tensor.numel, size, when if e.surely(fits) else when & fits, least, most)
    return tensor


def extreme(torch: Torch, source: Tensor, result: Tensor, is_largest: bool) -> Tensor:
    """For a maximum or a minimum, which then also bounds the source."""
    e, is_whole = torch.engine, torch.engine.eq(result.numel, 1)
    for size, when in _widths(torch, source):
        if ends := e.extremes(source.data, source.numel, size, when):
            e.bound(source.data, source.numel, size, when, *ends)
            own = (e.pick(is_whole, ends[is_largest], end) for end in ends)
            e.bound(result.data, result.numel, size, when, *own)
    return result


def ends_of(torch: Torch, tensor: Tensor) -> tuple[Number, Number] | None:
    """Its least and its largest element, if it surely holds indices."""
    e = torch.engine
    sure = [(size, when) for size, when in _widths(torch, tensor) if e.surely(when)]
    return e.extremes(tensor.data, tensor.numel, *sure[0]) if sure else None


def limits_of(torch: Torch, tensor: Tensor) -> tuple[Number, Number]:
    """Bounds on its elements, whichever type of index they have."""
    e = torch.engine
    half = e.pick(e.eq(tensor.dtype, CODES["int32"]), 1 << 31, 1 << 63)
    least, most = -half, half - 1
    for size, when in _widths(torch, tensor):
        if ends := e.extremes(tensor.data, tensor.numel, size, when):
            least, most = e.pick(when, ends[0], least), e.pick(when, ends[1], most)
    return least, most


def among(torch: Torch, result: Tensor, source: Tensor) -> Tensor:
    """For a result that is made of the source's elements."""
    return within(torch, result, *ends) if (ends := ends_of(torch, source)) else result


def _only_element(torch: Torch, tensor: Tensor) -> Number | None:
    """None unless it may be an index."""
    e, widths = torch.engine, _widths(torch, tensor)
    found = [(when, ends[0]) for size, when in widths if (ends := e.extremes(tensor.data, 1, size, when))]
    if not found:
        return None
    number = found[0][1] if e.surely(found[0][0]) else e.some("the value of a tensor", -(1 << 63), (1 << 63) - 1)
    for when, own in found:
        number = e.pick(when, own, number)
    return number


def _tensor_at(torch: Torch, holder: Value) -> Tensor:
    tensor = torch.held(holder)
    torch.engine.require(torch.engine.eq(tensor.numel, 1))
    tensor.use()
    return tensor


@support(r"^at::Tensor::item\(\)")
def _scalar(machine: Machine, call: Call) -> None:
    torch, e, (place, holder) = Torch(machine), machine.tensors, call.args
    dtype = (tensor := _tensor_at(torch, holder)).dtype
    is_complex = e.le(CODES["complex32"], dtype) & e.le(dtype, CODES["complex128"])
    is_whole = e.le(dtype, CODES["int64"]) | (e.le(CODES["uint16"], dtype) & e.le(dtype, CODES["uint64"]))
    tag = e.pick(e.eq(dtype, CODES["bool"]), _BOOL_TAG, e.pick(is_complex, _COMPLEX_TAG, 0))
    e.overwrite(place, 2 * SCALAR_VALUE, None)
    e.poke(place, 0, 4, machine.integer(e.pick(is_whole, SCALAR_INTEGER, tag)))
    if (number := _only_element(torch, tensor)) is not None:
        e.poke(place, SCALAR_VALUE, 8, machine.integer(number))


@support(r"at::Tensor::item<")
def _typed(machine: Machine, call: Call) -> Value | None:
    """PyTorch refuses a value that does not fit."""
    torch, e = Torch(machine), machine.tensors
    tensor = _tensor_at(torch, call.args[call.returns is VOID])
    if not re.match(r"(signed char|short|int|long) ", call.title) or (number := _only_element(torch, tensor)) is None:
        return None
    half = 1 << call.returns.bits - 1
    e.require(e.le(-half, number) & e.le(number, half - 1))
    return machine.integer(number)
