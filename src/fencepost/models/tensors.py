"""What the models of PyTorch need of an engine, beyond `Machine`. They never branch: a choice is a value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from fencepost.ir.nodes import Space, Type

Value = Any
Number = Any
Truth = Any  # concrete or symbolic, with & and |


class Tensors(Protocol):
    """An `origin` numbers one of the entry's tensors in a symbolic run. It is 0 for any other tensor."""

    def number(self, value: Value, bits: int = 64, signed: bool = True) -> Number: ...
    def eq(self, a: Number, b: Number) -> Truth: ...
    def le(self, a: Number, b: Number) -> Truth: ...
    def no(self, truth: Truth) -> Truth: ...
    def pick(self, truth: Truth, yes: Number, no: Number) -> Number: ...
    def quotient(self, a: Number, b: Number) -> Number:
        """For `a` >= 0 and `b` > 0."""

    def surely(self, truth: Truth) -> bool: ...
    def limits(self, number: Number) -> tuple[int, int]: ...
    def require(self, truth: Truth) -> None:
        """PyTorch throws otherwise."""

    def restrict(self, truth: Truth, reason: str, assumption: str = "") -> None:
        """The model covers no other case, and the code after the call is not checked for one.

        With an assumption, that is no gap in the check unless no case is left.
        """

    def some(self, what: str, least: int, most: Number) -> Number:
        """A number that the model cannot work out. It ends a replay."""

    def bound(self, pointer: Value, count: Number, size: int, when: Truth, least: Number, most: Number) -> None:
        """Tells what these signed integers are known to hold. Anything else that was known of them may be lost."""

    def extremes(self, pointer: Value, count: Number, size: int, when: Truth) -> tuple[Number, Number] | None:
        """The least and the largest of these signed integers. They mean nothing if there are none, or unless `when`."""

    def pack(self, pieces: list[tuple[int, int, Number]]) -> Value:
        """A struct, from the offset, size and value of each field. They cover it."""

    def peek(self, pointer: Value, offset: int, type_: Type) -> Value:
        """This and the next three are PyTorch's own accesses, which are not checked."""

    def poke(self, pointer: Value, offset: int, size: int, value: Value) -> None: ...
    def overwrite(self, pointer: Value, length: Number | None, byte: int | None) -> None:
        """With no length, all of the object becomes unknown. With no byte, the bytes do."""

    def transfer(self, to: Value, source: Value, length: Number) -> None: ...
    def record(self, size: int) -> Value:
        """Memory that is never freed and is not counted."""

    def is_record(self, pointer: Value) -> bool: ...
    def points_to(self, pointer: Value, variable: str) -> Truth: ...
    def storage(self, space: Space, size: Number, item: Number, holder: Value) -> Value:
        """It is named after the variable `holder`."""

    def confine(self, data: Value, to_device: Truth, to_host: Truth) -> None:
        """Of new storage: when only that side can use it. It counts where the path makes that sure."""

    def is_storage(self, data: Value) -> bool:
        """Whether it may be PyTorch's own, which lives as long as its tensors do."""

    def count_holders(self, data: Value, is_own: Number) -> None:
        """Of new storage. Where `is_own` is 1, it ends with its last holder."""

    def hold(self, data: Value, change: Number) -> None:
        """Changes the count of its holders, if it has one."""

    def outgrow(self, data: Value, size: Number) -> None:
        """The storage ends if it has one holder, and fewer bytes than this from here on."""

    def data_of(self, holder: Value) -> Value:
        """Of an `at::Tensor` that may be empty or not known, and then gives an unknown pointer."""

    def dimension(self, origin: Number, index: Number, stride: bool) -> Number | None:
        """A size or a stride, for an index that is in range. None if the record has it."""

    def expose(self, origin: Number, strides: bool) -> None:
        """All the sizes in the record, and perhaps the strides, are about to be read."""

    def view_strides(self, data: Value, sizes: Sequence[Number], is_dense: Truth) -> Sequence[Number] | None:
        """Any with which a view of these sizes stays inside the entry's tensor that starts here, if one does."""

    def packed(self, data: Value, size: Number) -> Value | None:
        """The contiguous copy of the entry's tensor that starts here, if one does."""
