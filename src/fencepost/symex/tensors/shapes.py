"""The symbolic shape of a tensor argument.

A product of six unknown sizes would swamp the prover. So only the first and last few dimensions, those that the code
looks at, get a variable each, and all that lie between are folded into one. That loses nothing: the code can tell only
their product. A run that looks at a folded dimension is started again with a wider `Use`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from fencepost.ir.tensors import DTYPES, MAX_RANK, Shape
from fencepost.terms import (
    ONE,
    TRUE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Valuation,
    all_of,
    any_of,
    const,
    eq,
    ge,
    gt,
    ite,
    le,
    ne,
    variable,
)

if TYPE_CHECKING:
    from fencepost.symex.state import Contents
    from fencepost.symex.values import Object


@dataclass
class Use:
    """What the code has been seen to ask of one tensor. It outlives a run."""

    leading: int = 0
    trailing: int = 0
    strides: bool = False
    viewed: bool = False  # it reads the strides of a reshaped view, which may reach as far as the tensor's own
    read: set[int] = field(default_factory=set)  # the indices whose sizes it reads

    def widen(self, index: int) -> bool:
        """Whether the dimension was folded."""
        self.read.add(index)
        if self.leading == MAX_RANK or -self.trailing <= index < self.leading:
            return False
        self.leading, self.trailing = max(self.leading, index + 1), max(self.trailing, -index)
        if self.leading + self.trailing >= MAX_RANK:
            self.leading, self.trailing = MAX_RANK, 0
        return True


class Slot(NamedTuple):
    place: int | None  # None for the folded dimensions
    present: Cond  # else the size is 1
    size: Poly
    stride: Poly  # a variable where the code reads strides; else as in a contiguous tensor
    dense: Poly


class Argument:
    storage: Object
    packed: Object  # what `contiguous()` gives while the tensor may not be contiguous
    untouched: dict[Object, Contents]  # what those two hold at the start

    def __init__(self, name: str, use: Use, most: int, present: Cond = TRUE) -> None:
        self.name, self.use, self.present, self.inputs = name, use, present, dict[str, Poly]()
        self.leading, self.trailing, self.strided = use.leading, use.trailing, use.strides
        self.loose = use.strides or use.viewed  # its strides are variables
        self.dtype = self._input("dtype", len(DTYPES) - 1)
        self.on_device, self.flag = self._input("is_cuda()", 1), self._input("is_contiguous()", 1)
        self.rank = rank = self._input("dim()", MAX_RANK)
        places: list[tuple[int | None, Cond]] = [(n, gt(rank, n)) for n in range(self.leading)]
        places += [(None, gt(rank, self.leading + self.trailing))] * (self.leading < MAX_RANK)
        places += [(-n, ge(rank, self.leading + n)) for n in range(self.trailing, 0, -1)]
        titles = ["..." if index is None else str(index) for index, _ in places]
        sizes = [self._input(f"size({title})" if places[1:] else "numel()", most) for title in titles]
        dense = [prod(sizes[n + 1 :], start=ONE) for n in range(len(sizes))]
        strides = [self._input(f"stride({title})", most) for title in titles] if self.loose else dense
        self.slots = [Slot(*place, *rest) for place, *rest in zip(places, sizes, strides, dense, strict=True)]
        self.numel, self.item = prod(sizes, start=ONE), _item_size(self.dtype)
        self.contiguous = ge(self.flag, 1)

    def _input(self, what: str, most: int) -> Poly:
        name = f"{self.name}.{what}"
        self.inputs[name] = variable(name, 0, most, "input")
        return self.inputs[name]

    @property
    def extent(self) -> Poly:
        """Elements. Where the code never reads strides, they stand apart: see `access.py`."""
        if not self.loose:
            return self.numel
        last = sum(((slot.size - 1) * slot.stride for slot in self.slots), ZERO)
        return ite(all_of(ge(slot.size, 1) for slot in self.slots), last + 1, ZERO)

    def facts(self, most: int) -> list[Cond]:
        facts = [slot.present | eq(slot.size, 1) for slot in self.slots]
        facts += [~self.contiguous | eq(slot.stride, slot.dense) for slot in self.slots if self.loose]
        return [*facts, le(self.numel, most), le(self.extent, most)]

    @property
    def realisable(self) -> Cond:
        """A proof does not need this, but a witness does: what is said not to be contiguous is not."""
        odd = any_of(ge(slot.size, 2) & (ne(slot.stride, slot.dense) if self.loose else TRUE) for slot in self.slots)
        return self.contiguous | (odd & all_of(ge(slot.size, 1) for slot in self.slots))

    @property
    def dense_strides(self) -> dict[Atom, Poly]:
        return {slot.stride.top: slot.dense for slot in self.slots if self.loose}

    def dimension(self, index: int, what: str) -> Poly:
        """The `size`, `stride` or `dense` stride at an index that is not folded. A size out of range is 1."""
        values = {slot.place: getattr(slot, what) for slot in self.slots}
        if index >= 0:
            return values[index]  # type: ignore[no-any-return]
        chosen = values.get(index, ONE)
        for n in range(self.leading):
            chosen = ite(eq(self.rank, n - index), values[n], chosen)
        return chosen  # type: ignore[no-any-return]

    def cells(self) -> tuple[list[Poly], list[Poly]]:
        """Sizes and strides for the tensor's record, with all but the leading dimensions folded into one."""
        first, rest = self.slots[: self.leading], self.slots[self.leading :]
        sizes = [*(slot.size for slot in first), prod((slot.size for slot in rest), start=ONE), *[ONE] * MAX_RANK]
        return sizes[:MAX_RANK], [*(slot.stride for slot in first), *[ONE] * MAX_RANK][:MAX_RANK]

    def shape(self, model: Valuation) -> Shape:
        rank, pairs = model.poly(self.rank), []
        for slot in self.slots:
            if model.holds(slot.present):
                scale = 1 if self.loose else model.poly(self.flag)
                pairs.append((model.poly(slot.size), model.poly(slot.stride) * scale))
                pairs += (
                    [(1, model.poly(slot.dense))] * (rank - self.leading - self.trailing - 1) * (slot.place is None)
                )
        sizes, strides = (tuple(pair[n] for pair in pairs) for n in (0, 1))
        return Shape(sizes, strides, model.poly(self.dtype), bool(model.poly(self.on_device)))


def _item_size(dtype: Poly) -> Poly:
    size = const(DTYPES[-1].size)
    for code in range(len(DTYPES) - 2, -1, -1):
        if DTYPES[code].size != DTYPES[code + 1].size:
            size = ite(le(dtype, code), const(DTYPES[code].size), size)
    return size


class Check(NamedTuple):
    """A condition on the arguments that the code relies on, and does not test."""

    tensor: str
    text: str
    holds: Cond


@dataclass
class Tensors:
    """Of one run."""

    uses: dict[str, Use] = field(default_factory=dict)
    arguments: list[Argument] = field(default_factory=list)
    owners: dict[Object, Argument] = field(default_factory=dict)
    lists: dict[Object, tuple[str, int]] = field(default_factory=dict)  # of parameters: a name, and an item's size
    checks: dict[str, Check] = field(default_factory=dict)  # by the kind of the obligations that break them
    expected: list[Check] = field(default_factory=list)  # these, and others that well-formed arguments meet
    unsized: dict[object, Check] = field(default_factory=dict)  # by stack: accesses whose need has no formula
    demanded: set[Cond] = field(default_factory=set)  # sizes that accesses need, and that paths then take for granted
    meant: dict[Poly, Poly] = field(default_factory=dict)  # by a tensor's count; see `needs.as_meant`
    accessed: set[Object] = field(default_factory=set)
    newest_input: int = 0
    stale: bool = False  # a folded dimension was read, so the run only gathers more uses
