"""Writes a tensor's need as a condition that fits both TORCH_CHECK and --assume."""

from __future__ import annotations

from math import prod

from fencepost.ir.tensors import MAX_RANK
from fencepost.prover import Context
from fencepost.symex.formulas import NoFormula, formula
from fencepost.symex.tensors.settling import settled
from fencepost.symex.tensors.shapes import Argument, Tensors
from fencepost.terms import ONE, Poly


def size_check(tensors: Tensors, context: Context, tensor: Argument, need: Poly) -> str:
    """`need` is in bytes."""
    count, left = need.divide(settled(context, tensor.item))
    looked_at = [slot for slot in tensor.slots if slot.place in tensor.use.read]
    rank = max((slot.place + 1 for slot in looked_at if slot.place is not None and slot.place >= 0), default=0)
    for n in () if left.terms else range(1, rank + 1):
        whole = count == settled(context, prod((slot.size for slot in tensor.slots[:n]), start=ONE))
        if whole and (n == rank or rank == MAX_RANK):  # a loop over the dimensions looks at them all
            return f"{tensor.name}.dim() == {n}"
    products = {settled(context, t.numel): f"{t.name}.numel()" for t in tensors.arguments if t is not tensor}
    try:
        if left.terms:
            return f"{tensor.name}.nbytes() >= {formula(need, products)}"
        return f"{tensor.name}.numel() >= {formula(count, products)}"
    except NoFormula:
        return f"the size of {tensor.name}"
