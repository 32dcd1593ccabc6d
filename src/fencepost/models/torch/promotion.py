"""The dtype that arithmetic gives. Where a case is not followed it may be any, and no replay goes on."""

from __future__ import annotations

from fencepost.ir.tensors import CODES, DTYPES
from fencepost.models.tensors import Number, Tensors, Truth
from fencepost.models.torch.calls import SCALAR_INTEGER, SCALAR_REAL

_BOOL, _LONG, _FLOAT, _DOUBLE = (CODES[name] for name in ("bool", "int64", "float32", "float64"))
Operand = tuple[Number, Number]  # a tensor's dtype and rank


def is_floating(e: Tensors, dtype: Number) -> Truth:
    return (e.le(CODES["float16"], dtype) & e.le(dtype, _DOUBLE)) | e.eq(dtype, CODES["bfloat16"])


def dtype_if(e: Tensors, is_followed: Truth, dtype: Number) -> Number:
    if e.surely(is_followed):
        return dtype
    return e.pick(is_followed, dtype, e.some("a promoted dtype", 0, len(DTYPES) - 1))


def result(e: Tensors, tensors: list[Operand], scalars: list[int | None], is_real: bool) -> Number:
    """`scalars` holds their tags. An operation that `is_real` gives floats for integers."""
    dtype, is_followed = tensors[0][0], e.eq(0, 0)
    for other, _ in tensors[1:]:
        is_followed &= e.eq(dtype, other)
    if len(tensors) == 2 and not e.surely(is_followed):
        dtype, is_followed = _of_two(e, *tensors)
    floats = is_floating(e, dtype)
    is_followed &= floats | e.le(dtype, _LONG) | e.eq(dtype, _BOOL)
    if not set(scalars) <= {SCALAR_INTEGER, SCALAR_REAL}:
        is_followed &= floats  # which takes a scalar of unknown type not to be complex
    elif is_real or SCALAR_REAL in scalars:
        dtype = e.pick(floats, dtype, _FLOAT)
    elif scalars:
        dtype = e.pick(e.eq(dtype, _BOOL), _LONG, dtype)
    return dtype_if(e, is_followed, dtype)


def _of_two(e: Tensors, first: Operand, second: Operand) -> tuple[Number, Truth]:
    """Up to float64 the codes are in order, but for the two of one byte. Among equals, a single number has no say."""
    (a, a_rank), (b, b_rank) = first, second
    a_is_single, b_is_single = e.eq(a_rank, 0), e.eq(b_rank, 0)
    are_equals = (e.le(a, _LONG) & e.le(b, _LONG)) | (is_floating(e, a) & is_floating(e, b))
    a_yields = e.eq(a, _BOOL) | (are_equals & a_is_single & e.no(b_is_single))
    b_yields = e.eq(b, _BOOL) | (are_equals & b_is_single & e.no(a_is_single))
    are_ordered = e.le(a, _DOUBLE) & e.le(b, _DOUBLE) & e.no(e.eq(a + b, 1))
    dtype = e.pick(a_yields, b, e.pick(b_yields | e.le(b, a), a, b))
    return dtype, e.eq(a, b) | a_yields | b_yields | are_ordered
