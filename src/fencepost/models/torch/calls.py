"""Reads the arguments of a call into PyTorch by its demangled signature, under the System V calling convention."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from fencepost.ir.nodes import I8, I32, I64, PTR, VOID, int_type
from fencepost.ir.tensors import MAX_RANK, parameter_types
from fencepost.models.machine import Call, Machine, Model
from fencepost.models.tensors import Number, Truth, Value
from fencepost.models.torch.tensor import Sizes, Tensor, Torch

_REGISTERS = 6
_LONGEST_LIST = 16
_KINDS = {
    "tensor": r"at::Tensor(Base)?( const)?&?",
    "sizes": r"c10::(HeaderOnly)?ArrayRef<long>",
    "some_sizes": r"c10::OptionalArrayRef<long>",
    "tensors": r"c10::ArrayRef<at::Tensor>",
    "tensor_list": r"c10::IListRef<at::Tensor> const&",
    "scalar": r"c10::Scalar( const&)?",
    "some_scalar": r"\w+::optional<c10::Scalar> const&",
    "integer": r"long",
    "some_integer": r"\w+::optional<long>",
    "flag": r"bool",
    "options": r"c10::TensorOptions",
    "options_at": r"c10::TensorOptions const&",
    "dtype": r"c10::ScalarType",
    "meta": r"caffe2::TypeMeta",
    "some_dtype": r"\w+::optional<c10::ScalarType>",
    "device": r"c10::Device",
    "some_device": r"\w+::optional<c10::Device>",
    "format": r"c10::MemoryFormat",
    "some_format": r"\w+::optional<c10::MemoryFormat>",
    "pointer": r"void\*",
    "real": r"double|float",
    "unread": r"\w+::optional<(bool|c10::Layout|at::Generator)>|std::function<.*",
}
_PAIRS = ("sizes", "tensors", "some_integer")
# Of c10::TensorOptions: offsets, and bits in the byte of flags.
DEVICE, DTYPE, FORMAT, FLAGS = 0, 2, 5, 6
HAS_DEVICE, HAS_DTYPE, HAS_LAYOUT, HAS_PINNED, HAS_FORMAT = 4, 8, 16, 64, 128
SCALAR_REAL, SCALAR_INTEGER = 0, 1  # tags of c10::Scalar
SCALAR_VALUE = 16  # its offset
_SCALAR_BYTES = 32


class Some(NamedTuple):
    present: Truth
    value: Number


class Scalar(NamedTuple):
    integer: Number | None  # None: of another type
    tag: int | None = None  # if it is known


class Options(NamedTuple):
    dtype: Some
    device: Some
    format: Some


class Arguments:
    """Each list holds the arguments of one type, in order. The object of a method is the first tensor."""

    def __init__(self, torch: Torch, call: Call, values: list[Value]) -> None:
        self.torch, self.engine, self.title = torch, torch.engine, call.title
        self.name = re.findall(r"\w+", re.sub(r"<.*>", "", call.title.partition("(")[0]))[-1]
        self.pinned = False
        self.tensors: list[Tensor] = []
        self.lists: list[Sizes] = []
        self.integers: list[Number] = []
        self.optionals: list[Some] = []
        self.flags: list[Number] = []
        self.scalars: list[Scalar] = []
        self.optional_scalars: list[Scalar | None] = []  # one that may or may not be there counts as no integer
        self.pointers: list[Value] = []
        nothing = Some(self.engine.eq(0, 1), 0)
        self.options = Options(nothing, nothing, nothing)
        rest, free = iter(values), _REGISTERS - (torch.result is not None)
        for kind in _kinds(call.title):
            if kind in _PAIRS:
                getattr(self, f"_{kind}")(*self._pair(rest, in_registers=free >= 2))
                free -= 2 * (free >= 2)
            else:
                getattr(self, f"_{kind}")(next(rest))
                free -= kind not in ("real", "some_sizes")
        torch.may_be_pinned = self.pinned or "optional<bool>" in call.title

    @property
    def self(self) -> Tensor:
        return self.tensors[0]

    def _pair(self, rest: Iterator[Value], in_registers: bool) -> tuple[Value, Value]:
        first = next(rest)
        return (first, next(rest)) if in_registers else (self._load(first, 0, I64), self._load(first, 8, I64))

    def _load(self, pointer: Value, offset: int, type_: Any) -> Value:
        return self.engine.peek(pointer, offset, type_)

    def _part(self, value: Value, whole: int, offset: int, size: int = 1) -> Number:
        return self.engine.number(self.torch.machine.field(value, whole, offset, int_type(8 * size)), 8 * size, False)

    def _some(self, engaged: Number, read: Callable[[], Number]) -> Some:
        """The value of an empty optional is not initialised, so it must not be read."""
        present = self.engine.eq(engaged, 1)
        return Some(present, 0 if self.engine.surely(self.engine.no(present)) else read())

    def _tensor(self, holder: Value) -> None:
        self.tensors.append(self.torch.held(holder))

    def _sizes(self, first: Value, count: Value) -> None:
        self.lists.append(read_sizes(self.torch, first, self.engine.number(count)))

    def _some_sizes(self, place: Value) -> None:
        if (engaged := self.torch.fixed(self.engine.number(self._load(place, 16, I8), 8))) is None:
            self.torch.give_up("a list of dimensions that may be absent")
        if engaged:
            self._sizes(self._load(place, 0, PTR), self._load(place, 8, I64))

    def _tensors(self, first: Value, count: Value) -> None:
        length = self.torch.fixed(self.engine.number(count))
        if length is None or length > _LONGEST_LIST:
            self.torch.give_up("a list of tensors that has no small, fixed length")
        for n in range(length or 0):
            self._tensor(self.torch.machine.moved(first, 8 * n))

    def _tensor_list(self, place: Value) -> None:
        self._tensors(self._load(place, 0, PTR), self._load(place, 8, I64))

    def _scalar(self, place: Value) -> None:
        tag = self.torch.fixed(self.engine.number(self._load(place, 0, I32), 32))
        integer = self.engine.number(self._load(place, SCALAR_VALUE, I64)) if tag == SCALAR_INTEGER else None
        self.scalars.append(Scalar(integer, tag))

    def _some_scalar(self, place: Value) -> None:
        engaged = self.torch.fixed(self.engine.number(self._load(place, _SCALAR_BYTES, I8), 8))
        if engaged:
            self._scalar(place)
        self.optional_scalars.append(self.scalars.pop() if engaged else Scalar(None) if engaged is None else None)

    def _integer(self, value: Value) -> None:
        self.integers.append(self.torch.machine.size(value, signed=True))

    def _some_integer(self, value: Value, engaged: Value) -> None:
        self.optionals.append(self._some(self._part(engaged, 8, 0), lambda: self.torch.machine.size(value, 64, True)))

    def _flag(self, value: Value) -> None:
        self.flags.append(self.engine.number(value, 1, False))

    def _set(self, **given: Some) -> None:
        self.options = self.options._replace(**given)

    def _options(self, value: Value) -> None:
        flags, e = self._part(value, 8, FLAGS), self.engine

        def field(bit: int, offset: int, size: int = 1) -> Some:
            present = e.quotient(flags, bit) - 2 * e.quotient(flags, 2 * bit)
            return self._some(present, lambda: self._part(value, 8, offset, size))

        self.pinned = not e.surely(e.no(field(HAS_PINNED, FLAGS).present))
        self._set(dtype=field(HAS_DTYPE, DTYPE, 2), device=field(HAS_DEVICE, DEVICE), format=field(HAS_FORMAT, FORMAT))

    def _options_at(self, place: Value) -> None:
        self._options(self._load(place, 0, I64))

    def _given(self, value: Value, whole: int, size: int = 1) -> Some:
        return self._some(1, lambda: self._part(value, whole, 0, size))

    def _dtype(self, value: Value) -> None:
        self._set(dtype=self._given(value, 1))

    def _meta(self, value: Value) -> None:
        self._set(dtype=self._given(value, 2, 2))

    def _device(self, value: Value) -> None:
        self._set(device=self._given(value, 2))

    def _format(self, value: Value) -> None:
        self._set(format=self._given(value, 1))

    def _optional(self, name: str, value: Value, whole: int) -> None:
        found = self._some(self._part(value, whole, whole - 1), lambda: self._part(value, whole, 0))
        if not self.engine.surely(self.engine.no(found.present)):
            self._set(**{name: found})

    def _some_dtype(self, value: Value) -> None:
        self._optional("dtype", value, 2)

    def _some_device(self, value: Value) -> None:
        self._optional("device", value, 3)

    def _some_format(self, value: Value) -> None:
        self._optional("format", value, 2)

    def _pointer(self, value: Value) -> None:
        self.pointers.append(value)

    def _unread(self, value: Value) -> None:
        """It has no bearing on a shape."""

    _real = _unread

    def chosen(self, option: Some, otherwise: Number) -> Number:
        return self.engine.pick(option.present, option.value, otherwise)


@cache
def _kinds(title: str) -> list[str]:
    """One is empty if its type is not known here."""
    types = ["at::Tensor"] * bool(re.search(r"at::Tensor(Base)?::", title.partition("(")[0])) + parameter_types(title)
    return [next((kind for kind, form in _KINDS.items() if re.fullmatch(form, type_)), "") for type_ in types]


def is_readable(title: str) -> bool:
    return all(_kinds(title))


def read_sizes(torch: Torch, first: Value, count: Number, is_used: bool = True) -> Sizes:
    """A list that is only compared may hold numbers that have wrapped."""
    e = torch.engine
    torch.limit_rank(count)
    most, is_padded = min(e.limits(count)[1], MAX_RANK), e.is_record(first)
    if not is_padded:
        torch.machine.inspect(first, 8 * count)
    values = [e.peek(first, 8 * n, I64) for n in range(most)]
    items = [torch.machine.size(value, signed=True) if is_used else e.number(value) for value in values]
    items = items if is_padded else [e.pick(e.le(n + 1, count), item, 1) for n, item in enumerate(items)]
    return Sizes(count, (*items, *[1] * (MAX_RANK - most)))


Operation = Callable[[Torch, Arguments], Any]
OPERATIONS: dict[str, Model] = {}  # by the name that a function and a method share
SUPPORT: list[tuple[re.Pattern[str], Model]] = []  # by a pattern for the demangled name


def operation(names: str, has_out: bool = False, reads: bool = True) -> Callable[[Operation], Operation]:
    """For those that give tensors. A name that ends in `_` gives a reference to its first argument.

    With `has_out`, each also has a form that takes the tensor for its result first. One that makes or writes
    storage uses the elements of its arguments, unless it `reads` only their shapes and types.
    """

    def register(function: Operation) -> Operation:
        def use(torch: Torch, arguments: Arguments) -> None:
            for tensor in arguments.tensors if reads and torch.has_written else ():
                tensor.use()

        def run(machine: Machine, call: Call) -> Value | None:
            returned = call.returns is VOID
            torch = Torch(machine, call.args[0] if returned else None)
            arguments = Arguments(torch, call, call.args[returned:])
            made = function(torch, arguments)
            use(torch, arguments)
            if not returned:
                return arguments.self.holder
            # libstdc++ lays a tuple out backwards.
            for n, tensor in enumerate(made[::-1] if isinstance(made, tuple) else [made]):
                torch.hand(call.args[0], 8 * n, tensor)
            return None

        def into(machine: Machine, call: Call) -> Value:
            arguments = Arguments(torch := Torch(machine), call, call.args)
            arguments.name, out = arguments.name.removesuffix("_out"), arguments.tensors.pop(0)
            torch.result = out.holder
            torch.deliver(function(torch, arguments), out)
            use(torch, arguments)
            return out.holder

        OPERATIONS.update(dict.fromkeys(names.split(), run))
        OPERATIONS.update({f"{name}_out": into for name in names.split() if has_out})
        return function

    return register


def query(names: str) -> Callable[[Operation], Operation]:
    """For those that give a register's value."""

    def register(function: Operation) -> Operation:
        def run(machine: Machine, call: Call) -> Value | None:
            torch = Torch(machine)
            return function(torch, Arguments(torch, call, call.args))

        OPERATIONS.update(dict.fromkeys(names.split(), run))
        return function

    return register


def support(pattern: str) -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        SUPPORT.append((re.compile(pattern), function))
        return function

    return register
