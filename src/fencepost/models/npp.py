"""NPP's images. A function's name gives its operation, its types and its channels, and so the order of its arguments.

A call whose region is empty touches nothing, and a negative step runs upward. The gaps between rows count as touched,
and so do rows that overlap, which NPP refuses; both err toward a fault.
"""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from fencepost.ir.nodes import I32, Space
from fencepost.models.machine import MODELS, Call, Machine, Number, Value, family, model

_PITCH = 512
_TYPE = r"(8|16|32|64)[usf](c?)"
_NAME = re.compile(
    rf"nppi(?P<operation>\w+?)_(?P<types>(?:{_TYPE}){{1,2}})_(?P<channels>(?:A?C[1-4]){{1,2}})"
    r"(?P<in_place>I?)R(?:Sfs)?(?:_Ctx)?$"
)
_COLOURS = "(RGB|BGR)To(Gray|YUV|YCbCr|HSV|HLS|XYZ|LUV)|(YUV|YCbCr|HSV|HLS|XYZ|LUV)To(RGB|BGR)"
_ARITHMETIC = "Add|Sub|Mul|Div|And|Or|Xor"
_FIXED = "Filter(Gauss|Laplace|HighPass|LowPass|Sharpen|(Sobel|Prewitt)(Horiz|Vert))|(Dilate|Erode)3x3"
_MASK_SIDES = {200: 3, 201: 5, 400: 7, 500: 9, 600: 11, 700: 13, 800: 15}  # NppiMaskSize


class _Form(NamedTuple):
    """Of one function. A pixel has so many bytes."""

    operation: str
    source: int
    target: int
    channels: int  # of the source, without an alpha channel that it leaves alone
    in_place: bool


def _bytes(types: str) -> list[int]:
    return [int(bits) // 8 * (2 if is_complex else 1) for bits, is_complex in re.findall(_TYPE, types)]


def _form(title: str) -> _Form:
    found = _NAME.match(title)
    assert found
    sizes, counts = _bytes(found["types"]), [int(n) for n in re.findall(r"\d", found["channels"])]
    used = counts[0] - found["channels"].startswith("A")
    return _Form(found["operation"], sizes[0] * counts[0], sizes[-1] * counts[-1], used, bool(found["in_place"]))


def _named(operations: str, layout: str = r"A?C[1-4]I?") -> str:
    return rf"nppi({operations})_({_TYPE}){{1,2}}_({layout})R(Sfs)?(_Ctx)?$"


def _pair(machine: Machine, value: Value) -> tuple[Number, Number]:
    """An NppiSize or an NppiPoint."""
    x, y = (machine.size(machine.field(value, 8, at, I32), 32, signed=True) for at in (0, 4))
    return x, y


def _touch(
    machine: Machine,
    image: list[Value],
    pixel: int,
    size: tuple[Number, Number],
    writes: bool = False,
    before: tuple[Number, Number] = (0, 0),
    is_run: Number = 1,
) -> None:
    """`image` starts with a pointer and a step. The pixels start so many columns and rows `before` that pointer."""
    (width, height), step = size, machine.size(image[1], 32, signed=True)
    upward = machine.smaller(step, 0)
    first = machine.moved(image[0], (height - 1) * upward - before[0] * pixel - before[1] * step)
    length = is_run * _is_full(machine, size) * ((height - 1) * (step - 2 * upward) + width * pixel)
    if writes:
        machine.fill(first, None, length, "device")
    else:
        machine.inspect(first, length, "device")


def _is_full(machine: Machine, size: tuple[Number, Number]) -> Number:
    return machine.positive(size[0]) * machine.positive(size[1])


@family(rf"nppiMalloc_{_TYPE}_C[1-4]$")
def _allocate_image(machine: Machine, call: Call) -> Value:
    machine.assume(f"nppiMalloc rounds each row up to {_PITCH} bytes, and no further")
    width, height = (machine.size(value, 32) for value in call.args[:2])
    step = machine.round_up(width * _bytes(call.title)[0] * int(call.title[-1]), _PITCH)
    machine.store(call.args[2], I32, machine.integer(step))
    return machine.allocate(Space.DEVICE, step * height, _PITCH)


@family(rf"nppsMalloc_{_TYPE}$")
def _allocate_signal(machine: Machine, call: Call) -> Value:
    return machine.allocate(Space.DEVICE, machine.size(call.args[0]) * _bytes(call.title)[0], 256)


model("nppiFree nppsFree")(lambda machine, call: MODELS["cudaFree"](machine, call))


def _pointwise(machine: Machine, call: Call, sources: int, has_constant: bool = False) -> int:
    """The sources come first, then a constant, the target and the region. In place, the target is the last source."""
    form = _form(call.title)
    at = 2 * (sources - form.in_place)
    target = call.args[at + has_constant :]
    size = _pair(machine, target[2])
    for n in range(0, at, 2):
        _touch(machine, call.args[n:], form.source, size)
    if has_constant and form.channels > 1:
        is_wide = "Shift" in form.operation or "_16f_" in call.title  # these take 4 bytes for each channel
        machine.inspect(call.args[at], form.channels * (4 if is_wide else _bytes(call.title)[0]), "any")
    pixel = 1 if form.operation.startswith("Compare") else form.target
    _touch(machine, target, pixel, size[::-1] if form.operation == "Transpose" else size, writes=True)
    return 0


_UNARY = "Copy|Convert|Scale|Transpose|Mirror|Not|Abs|Sqr|Sqrt|Ln|Exp|Threshold(_[GL]T)?(_?Val)?"
family(_named(_UNARY))(partial(_pointwise, sources=1))
family(_named(f"SwapChannels|{_COLOURS}", "A?C[34](C[134])?I?"))(partial(_pointwise, sources=1))
family(_named(f"{_ARITHMETIC}|AbsDiff|Compare"))(partial(_pointwise, sources=2))
family(_named(f"({_ARITHMETIC}|[LR]Shift|Compare)C"))(partial(_pointwise, sources=1, has_constant=True))
family(_named("Set"))(partial(_pointwise, sources=0, has_constant=True))


@family(_named("Resize", "A?C[1-4]"))
def _resize(machine: Machine, call: Call) -> int:
    """It may use all of both images. Their regions lie between the arguments, the first in two registers."""
    form, source, target = _form(call.title), call.args[:3], call.args[5:]
    sizes = _pair(machine, source[2]), _pair(machine, target[2])
    _touch(machine, source, form.source, sizes[0], is_run=_is_full(machine, sizes[1]))
    _touch(machine, target, form.target, sizes[1], writes=True, is_run=_is_full(machine, sizes[0]))
    return 0


@family(_named(f"FilterBox|{_FIXED}", "A?C[1-4]"))
def _filter(machine: Machine, call: Call) -> int:
    """It reads a margin around the region, which the caller must provide."""
    form, size, rest = (
        _form(call.title),
        _pair(machine, call.args[4]),
        call.args[5 : -1 if "_Ctx" in call.title else None],
    )
    if form.operation == "FilterBox":
        mask, anchor = _pair(machine, rest[0]), _pair(machine, rest[1])
    elif side := _MASK_SIDES.get(machine.known(rest[0]) or 0) if rest else 3:
        mask, anchor = (side, side), (side // 2, side // 2)
    else:
        machine.abandon(f"the mask of `{call.title}` is not known")
    is_run = _is_full(machine, size) * _is_full(machine, mask)
    _touch(machine, call.args, form.source, (size[0] + mask[0] - 1, size[1] + mask[1] - 1), False, anchor, is_run)
    _touch(machine, call.args[2:], form.target, size, writes=True, is_run=is_run)
    return 0


@family(_named(f"(FilterBox|{_FIXED})Border", "A?C[1-4]"))
def _filter_with_border(machine: Machine, call: Call) -> int:
    """It may use all of the source image, in which its pointer stands at an offset."""
    form, (whole, offset), size = _form(call.title), call.args[2:4], _pair(machine, call.args[6])
    _touch(
        machine, call.args, form.source, _pair(machine, whole), False, _pair(machine, offset), _is_full(machine, size)
    )
    _touch(machine, call.args[4:], form.target, size, writes=True)
    return 0
