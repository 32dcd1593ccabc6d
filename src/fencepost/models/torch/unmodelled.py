"""Operations with no model of their own. A result may be any tensor, which errs toward `unknown` and ends a replay."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile
from math import prod

from fencepost.ir.nodes import PTR, VOID
from fencepost.ir.tensors import DTYPES, MAX_RANK, parameter_types
from fencepost.models.machine import Call, Machine
from fencepost.models.tensors import Value
from fencepost.models.torch.factories import EITHER_OR_COPY
from fencepost.models.torch.tensor import UNDEFINED, Header, Tensor, Torch, dense_strides

_OPERATION = re.compile(r"at::(?:_ops::(\w+)::call|Tensor::(index_put_))\(")
_RESHAPES = re.compile(r"_*(resize|set|as_strided|(un)?squeeze|t|transpose|swap|rename|sparse|mkldnn|copy_sparse)_")
_FLAGS = re.compile(r"(requires_grad|detach)_")
_LARGEST = 1 << 48


def call(machine: Machine, call: Call) -> Value | None:
    torch, found = Torch(machine), _OPERATION.match(call.title)
    name = found and (found[1] or found[2])
    written = [n for n, type_ in enumerate(parameter_types(call.title)) if type_ == "at::Tensor&"]
    given = zip(_leading(call.title), call.args[call.returns is VOID and bool(call.makes) :], strict=False)
    holders = [holder for type_, holder in given if name and type_.startswith("at::Tensor")]
    for holder in holders:
        machine.inspect(holder, 8)
    if name and set(call.makes) == {"at::Tensor"} and not written:
        torch.result = call.args[0]
        for n in range(len(call.makes)):
            torch.hand(call.args[0], 8 * n, any_tensor(torch, name))
        _use(torch, holders)  # it may only make a view, but no replay comes this far
        return None
    is_in_place = name and re.search(r"[^_]_($|_)", name) and not _RESHAPES.match(name) and not name.endswith("_out")
    if is_in_place and call.returns is PTR and (written == [0] or name == "index_put_"):
        if not _FLAGS.match(name or ""):
            torch.held(call.args[0]).overwrite()
            _use(torch, holders[1:])
        return call.args[0]
    torch.give_up(f"PyTorch's `{name or call.title.partition('(')[0]}`")


def _use(torch: Torch, holders: list[Value]) -> None:
    """An argument may be undefined, and then has no elements."""
    e = torch.engine
    for holder in holders:
        if e.surely(e.no(e.points_to(e.peek(holder, 0, PTR), UNDEFINED))):
            torch.held(holder).use()


def _leading(title: str) -> Iterable[str]:
    """The types of the first parameters, for as long as each takes one register."""
    types = ["at::Tensor&"] * title.startswith("at::Tensor::") + parameter_types(title)
    return takewhile(lambda type_: type_.endswith("&") or type_ in ("long", "bool", "double"), types)


def any_tensor(torch: Torch, name: str) -> Tensor:
    """If it is not contiguous, its strides are not known, and it may have a single element behind it."""
    e, what = torch.engine, f"the result of PyTorch's `{name}`"
    torch.machine.assume(f"PyTorch's `{name}` leaves its arguments as they are; its result is taken to be any tensor")
    torch.machine.assume(f"a tensor from an operation with no model has at most {MAX_RANK} dimensions")
    torch.machine.assume(EITHER_OR_COPY)
    torch.is_copy = 0
    rank, dtype, device, dense = (e.some(what, 0, most) for most in (MAX_RANK, len(DTYPES) - 1, 1, 1))
    sizes = [e.pick(e.le(n + 1, rank), e.some(what, 0, _LARGEST), 1) for n in range(MAX_RANK)]
    stored = e.pick(e.eq(dense, 1), prod(sizes), e.some(what, 0, 1))
    e.overwrite(data := torch.storage(stored, dtype, device), None, None)
    return torch.make(Header(rank, prod(sizes), dtype, device, dense, 0, -1), sizes, dense_strides(sizes), data)
