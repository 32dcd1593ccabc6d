"""The range of indices that PyTorch has clamped, shifted or wrapped by whole numbers. It errs toward none."""

from __future__ import annotations

from fencepost.models.tensors import Number
from fencepost.models.torch.calls import Arguments
from fencepost.models.torch.contents import ends_of, limits_of
from fencepost.models.torch.tensor import Torch


def of_result(torch: Torch, a: Arguments) -> tuple[Number, Number] | None:
    """For an operation on each element. It holds where the result has the argument's type, and that can hold it."""
    e, name = torch.engine, a.name.removesuffix("_")
    scalars = [*a.scalars, *a.optional_scalars]
    if a.tensors[1:] or not scalars or any(scalar and scalar.integer is None for scalar in scalars):
        return None
    numbers: list[Number] = [scalar and scalar.integer for scalar in scalars]
    if name in ("add", "sub") and (ends := ends_of(torch, a.self)):
        step = numbers[0] * numbers[1] * (1 if name == "add" else -1)
        return ends[0] + step, ends[1] + step
    if name == "remainder" and not a.title.endswith("at::Tensor const&)"):  # else the tensor is the divisor
        return (0, numbers[0] - 1) if e.surely(e.le(1, numbers[0])) else None
    if name not in ("clamp", "clamp_min", "clamp_max"):
        return None
    least, most = [None] * (name == "clamp_max") + numbers + [None] * (name == "clamp_min")

    def clamped(end: Number) -> Number:
        end = end if least is None else e.pick(e.le(least, end), end, least)
        return end if most is None else e.pick(e.le(end, most), end, most)

    low, high = limits_of(torch, a.self)
    return clamped(low), clamped(high)
