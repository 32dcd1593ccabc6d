"""Operations that cut a tensor into a `std::vector` of views."""

from __future__ import annotations

from collections.abc import Callable

from fencepost.ir.nodes import Space
from fencepost.models.machine import Call, Machine
from fencepost.models.tensors import Number
from fencepost.models.torch.calls import OPERATIONS, Arguments
from fencepost.models.torch.tensor import Tensor, Torch
from fencepost.models.torch.views import part, selected

_MOST_PARTS = 8
Parts = tuple[Number, Callable[[int], Tensor]]  # how many there are, and each by its number
Cut = Callable[[Torch, Arguments, Number, Number], Parts]


def _cut(names: str) -> Callable[[Cut], Cut]:
    """The function is given the dimension, which is the last integer of each operation, and its size."""

    def register(function: Cut) -> Cut:
        def run(machine: Machine, call: Call) -> None:
            torch, e = Torch(machine, call.args[0]), machine.tensors
            a = Arguments(torch, call, call.args[1:])
            count, nth = function(torch, a, torch.wrapped(a.integers[-1], a.self.rank), a.self.size(a.integers[-1]))
            most = _limited(a, count)
            block = machine.allocate(Space.HEAP, 8 * count, 16)
            for n in range(most):
                torch.hand(block, 8 * n, nth(n), torch.flag(e.le(n + 1, count)))
            for n, used in enumerate((0, count, count)):
                e.poke(call.args[0], 8 * n, 8, machine.moved(block, 8 * used))

        OPERATIONS.update(dict.fromkeys(names.split(), run))
        return function

    return register


def _limited(a: Arguments, count: Number) -> int:
    """Gives the most parts that there can then be."""
    e = a.engine
    e.restrict(e.le(count, _MOST_PARTS), f"PyTorch's `{a.name}` into over {_MOST_PARTS} parts has no model")
    return min(e.limits(count)[1], _MOST_PARTS)


def _pieces(torch: Torch, base: Tensor, place: Number, size: Number, width: Number) -> Callable[[int], Tensor]:
    """All are as wide as each other, but for the last."""
    e = torch.engine
    return lambda n: part(torch, base, place, n * width, e.pick(e.le((n + 1) * width, size), width, size - n * width))


@_cut("chunk unsafe_chunk")
def _chunk(torch: Torch, a: Arguments, place: Number, size: Number) -> Parts:
    """It gives fewer than were asked for where that many of one width would leave the last empty."""
    e, asked = torch.engine, a.integers[0]
    e.require(e.le(1, asked))
    most = _limited(a, asked)
    width = e.quotient(size + asked - 1, asked)
    filled = 1 + sum(torch.flag(e.le(n * width + 1, size)) for n in range(1, most))
    return e.pick(e.le(1, size), filled, asked), _pieces(torch, a.self, place, size, width)


@_cut("split split_with_sizes unsafe_split")
def _split(torch: Torch, a: Arguments, place: Number, size: Number) -> Parts:
    e = torch.engine
    if a.lists:
        count, items = a.lists[0]
        widths = [e.pick(e.le(n + 1, count), item, 0) for n, item in enumerate(items)]
        e.require(torch.all(e.le(0, width) for width in widths) & e.eq(sum(widths), size))
        return count, lambda n: part(torch, a.self, place, sum(widths[:n]), widths[n])
    width = a.integers[0]
    e.require(e.le(0, width) & (e.le(1, width) | e.eq(size, 0)))
    count = 1 + e.quotient(e.pick(e.le(1, size), size - 1, 0), e.pick(e.le(1, width), width, 1))
    return count, _pieces(torch, a.self, place, size, width)


@_cut("unbind")
def _unbind(torch: Torch, a: Arguments, place: Number, size: Number) -> Parts:
    return size, lambda n: selected(torch, a.self, place, n)
