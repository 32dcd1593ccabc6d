"""What a model may do. Symbolic execution and replay each provide it, so a model is written once."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, Protocol

from fencepost.config import Device
from fencepost.ir.nodes import Space, Type

Value = Any  # a register's value, opaque to models
Number = Any  # an exact integer, concrete or symbolic, with + - and *


class Call(NamedTuple):
    title: str
    args: list[Value]
    aligns: tuple[int, ...]
    returns: Type


class Machine(Protocol):
    """A `side` is whose memory a pointer must be: "host", "device", "any", or None for the running code's."""

    @property
    def device(self) -> Device: ...
    @property
    def on_device(self) -> bool: ...

    def size(self, value: Value, bits: int = 64, signed: bool = False) -> Number:
        """The number in a register that serves as a size, which must not have overflowed."""

    def known(self, value: Value) -> int | None:
        """The number in a register, if it is the same on every path. A null pointer is 0."""

    def round_up(self, number: Number, unit: int) -> Number: ...
    def smaller(self, a: Number, b: Number) -> Number: ...
    def positive(self, number: Number) -> Number:
        """1 if the number is above 0, else 0."""

    def integer(self, number: Number) -> Value: ...
    def any_integer(self, name: str, lo: int, hi: Number) -> Value:
        """A value that the outside world chooses."""

    def setting(self, name: str, lo: int, hi: int) -> Value:
        """A further input: a number that the outside world chooses once for the whole run."""

    def parsed(self, text: Value) -> Value | None:
        """The number that a command-line argument spells; None for any other string."""

    def moved(self, pointer: Value, by: Number) -> Value: ...
    def field(self, value: Value, whole: int, offset: int, type_: Type) -> Value: ...
    def allocate(self, space: Space, size: Number, align: int, zeroed: bool = False) -> Value: ...
    def extent(self, pointer: Value) -> Number:
        """Bytes from the pointer to the end of its object; 0 for null."""

    def release(self, pointer: Value, owner: str) -> None: ...
    def load(self, pointer: Value, type_: Type) -> Value: ...
    def store(self, pointer: Value, type_: Type, value: Value) -> None: ...
    def inspect(self, pointer: Value, length: Number, side: str | None = None) -> None:
        """Reads the bytes, and keeps nothing."""

    def inspect_text(self, pointer: Value) -> None:
        """Reads the first byte of a string, unless it is null or a library's."""

    def reset_device(self) -> None:
        """Frees all that the CUDA runtime has allocated."""

    def fill(self, to: Value, byte: Value | None, length: Number, side: str | None = None, align: int = 1) -> None: ...
    def copy(
        self, to: Value, source: Value, length: Number, sides: tuple[str | None, ...], aligns: tuple[int, ...] = (1, 1)
    ) -> None: ...
    def text(self, pointer: Value) -> bytes | None:
        """The C string there, if it is a constant."""

    def clobber(self, values: list[Value]) -> None:
        """Everything that the values lead to may have changed."""

    def device_symbol(self, pointer: Value) -> Value: ...
    def launch(self, stub: Value, shape: list[Number], arguments: Value) -> None: ...
    def allow_shared(self, stub: Value, size: Number) -> None: ...
    def remember(self, key: str, value: Any) -> None: ...
    def recall(self, key: str) -> Any:
        """Takes back what `remember` kept."""

    def assume(self, statement: str) -> None:
        """Adds a sentence to the report's assumptions."""

    def unsupported(self, reason: str) -> None: ...
    def stop(self, rejected: str | None = None) -> NoReturn:
        """The program ends; `rejected` says how, if it refuses its input."""

    def throw(self) -> NoReturn: ...
    def fail(self, message: str) -> NoReturn:
        """An assertion on the device is false."""


# A model returns a register's value, a plain integer, or None for a result that is unknown or void.
Model = Callable[[Machine, Call], Value | int | None]
MODELS: dict[str, Model] = {}


def model(names: str) -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        MODELS.update(dict.fromkeys(names.split(), function))
        return function

    return register
