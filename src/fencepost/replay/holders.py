"""Counts the `at::Tensor`s that hold a storage, which ends with the last. One whose count is not known lives on."""

from __future__ import annotations

from fencepost.ir.nodes import Space
from fencepost.models.torch.tensor import DATA
from fencepost.replay.memory import Region
from fencepost.replay.values import UNKNOWN, Cause, Pointer, Stack, Value
from fencepost.replay.world import World


def begin(world: World, storage: Region) -> None:
    """The count is in memory, so that it is forgotten with code that is passed over."""
    storage.holders = world.register(Region("", Space.STATIC, 8, 8, ("holders", storage.site[1])))
    storage.holders.write(0, 8, 0)


def change(data: Value, by: int, stack: Stack) -> None:
    storage = data.region if type(data) is Pointer else None
    if storage and storage.holders and type(count := storage.holders.read(0, 8)) is int:
        storage.holders.write(0, 8, count + by)
        if by < 0 and not count + by:
            storage.alive, storage.freed = False, Cause(stack, "the last tensor that holds it ends here")


def outgrow(data: Value, size: int, stack: Stack) -> None:
    if type(data) is not Pointer or not (storage := data.region) or not storage.holders or storage.size is None:
        return
    if storage.holders.read(0, 8) == 1 and data.offset + size > storage.size:
        storage.alive, storage.freed = False, Cause(stack, "its tensor moves to larger storage here")


def data_of(holder: Value) -> Value:
    return _at(_at(holder, 0), DATA)


def _at(pointer: Value, offset: int) -> Value:
    return pointer.region.read(pointer.offset + offset, 8) if type(pointer) is Pointer and pointer.region else UNKNOWN
