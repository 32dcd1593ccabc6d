"""Reads an offset into a tensor as one index for each dimension, as an accessor makes it.

The access is inside the tensor if each index is inside its dimension, whatever the strides; but not only then.
"""

from __future__ import annotations

from fencepost.prover import Context, simplify
from fencepost.symex.tensors.settling import settled
from fencepost.symex.tensors.shapes import Argument, Slot
from fencepost.symex.values import Object
from fencepost.terms import ZERO, Poly


def subscripts(context: Context, tensor: Argument, obj: Object, at: Poly, length: Poly) -> dict[Slot, Poly] | None:
    item, offset = settled(context, tensor.item), settled(context, simplify(context, at))
    if item.value is None or length != item:
        return None
    is_loose = obj is tensor.storage and not offset.variables().isdisjoint(tensor.dense_strides)
    if not (is_loose or obj is tensor.packed or context.truth(tensor.contiguous)):
        return None
    strides = {slot: settled(context, slot.stride if is_loose else slot.dense) * item for slot in tensor.slots}
    indices = {}
    for slot, stride in strides.items():
        is_idle = stride == ZERO or settled(context, slot.size).value == 1
        indices[slot], offset = (ZERO, offset) if is_idle else offset.divide(stride)
    # A flat index fits any shape, and says nothing of the dimensions.
    is_flat = not is_loose and (strides[first := tensor.slots[0]].value is not None or indices[first] == ZERO)
    return None if is_flat or offset != ZERO else indices
