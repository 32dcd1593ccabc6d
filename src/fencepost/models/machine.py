"""What a model may do. Symbolic execution and replay each provide it, so a model is written once."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, Protocol

from fencepost.config import Device
from fencepost.ir.nodes import Space, Type
from fencepost.ir.options import Declared
from fencepost.ir.spaces import Limit
from fencepost.models.tensors import Tensors

Value = Any  # a register's value, opaque to models
Number = Any  # an exact integer, concrete or symbolic, with + - and *


class Order(NamedTuple):
    """Of integers."""

    is_signed: bool
    descends: bool | None


UNCHANGED = Order(False, None)


class Call(NamedTuple):
    title: str
    args: list[Value]
    aligns: tuple[int, ...]
    returns: Type
    makes: tuple[str, ...] = ()  # the class that it returns through its first argument, or those in a tuple


class Option(NamedTuple):
    """Of getopt."""

    word: bytes
    code: int
    takes: int  # 0: no argument, 1: one, 2: perhaps one


THROWN = "thrown"  # the key under which a machine remembers an exception in flight


class Thrown(Exception):
    """The checked program has thrown an exception that some caller may catch."""


class Strings(Protocol):
    """Text that ends in NUL."""

    def measure(self, pointer: Value, most: Number | None = None) -> Number | None:
        """Checks that the string ends inside its object, or has `most` bytes there. None if a replay cannot tell."""

    def put(self, to: Value, length: Number, source: Value | bytes | None, whole: bool = False) -> None:
        """Writes `length` bytes and a NUL. Only if `whole` may they be all of the string at `source`."""

    def prefix(self, pointer: Value, length: Number) -> bytes | None:
        """So many bytes, if they are known and few. They need no end."""

    def begins(self, pointer: Value, word: bytes) -> Value | None:
        """The unknown order of the first bytes of a string from outside and a word."""

    def snapshot(self, pointer: Value) -> Value:
        """A copy that is never freed."""

    def some(self) -> Value:
        """A string that a library or the environment owns."""

    def equal(self, pointer: Value, word: bytes) -> Value | None:
        """For a command-line argument: 0 if it is this word, else not 0."""

    def signed(self, sign: int) -> Value:
        """The result of a comparison whose sign is known. C promises no more, and a replay gives the sign itself."""

    def resembles(self, pointer: Value, word: bytes, lacking: Number = 0) -> Value | None:
        """The unknown result of comparing a string from outside with a word, which a witness may then try.

        They differ if the string is `lacking` any of the letters that are compared.
        """


class Outside(Protocol):
    """Files, the terminal and the command line. What one place reads once is an input; in a loop it is data."""

    def number(self, to: Value | None, type_: Type, signed: bool, part: int = 0) -> Value | None:
        """A number in a text file, named after the variable that it goes to. `part` tells apart those of one call."""

    def block(self, to: Value, length: Number) -> None:
        """Bytes of a binary file."""

    def longest(self, text: Value) -> Number:
        """The length to expect of a word in this string, whose own length is not known."""

    def line(
        self, to: Value, most: Number, least: Number = 0, foreign: bool = True, is_word: bool = False
    ) -> Value | None:
        """Writes a string of up to `most` bytes from a file, and gives its length."""

    def spells(
        self, text: Value, type_: Type, signed: bool, to: Value | None = None, part: int = 0, base: int | None = 10
    ) -> Value | None:
        """The `part`th number in a string, if the string is a command-line argument or comes from a file."""

    def real(self, pointer: Value, text: bytes | None, bits: int) -> Value | None:
        """The float that a string spells."""

    def outcome(self, success: Number, lo: int, hi: Number, at_end: Number | None = None) -> Value | None:
        """The result of a read: any of lo..hi. A replay gives `success`, then `at_end` (by default `lo`)."""

    def note_parsed(self, number: int) -> None:
        """This call has read the number from a known string."""

    def option(self, options: list[Option], after: Number) -> tuple[Value, Value]:
        """What getopt may give: any code, and the argument that goes with it. `after` is its next index."""

    def command(self, options: list[Declared], argc: Value, argv: Value) -> list[tuple[Number, Value]] | None:
        """How often each is given, and its text, with those of a subcommand after it. None if the line is refused."""

    def item(self, text: Value, index: Number) -> Value:
        """The text of one value of the list that `command` has given this text for."""

    def option_number(self, text: Value, lo: int, hi: int) -> Value:
        """The integer that such a text spells, which is in lo..hi."""

    def defaulted(self, text: Value, default: bytes) -> Value | None:
        """One string that is such a text, or else the default. With None the model has to choose."""

    def secret(self, name: str, key: list[Value], lo: int, hi: int) -> Value | None:
        """A number in lo..hi that only a closed library knows. Equal keys give equal numbers."""

    def environment(self, name: bytes | None) -> Value:
        """The text of a variable, or null. If it has a name, whether it is set is an input."""

    def position(self) -> Value | None:
        """In a file. After a seek it may be the file's size, so a witness has the same at each such call."""

    def seek(self) -> None:
        """What is read from here on may have been read before, so a replay is no longer free to choose it."""


class Ranks(Protocol):
    """A meeting is a call that all ranks make. They are numbered in the order in which each rank comes to them."""

    def count(self) -> Value: ...
    def own(self) -> Value: ...
    def decided(self, end: Value, example: Value) -> Value | None:
        """Any of 0..end-1, which is not empty. A replay takes the example, unless that is negative."""

    def offer(self, meeting: Value, data: Value, length: Number) -> None:
        """The running rank has come so far, with these bytes."""

    def accept(self, meeting: Value, waits: Value, data: Value, length: Number) -> None:
        """If it `waits`, then rank 0 has come so far too, and the bytes are those that it has offered."""


class Machine(Protocol):
    """A `side` is whose memory a pointer must be: "host", "device", "any", or None for the running code's."""

    @property
    def device(self) -> Device: ...
    @property
    def on_device(self) -> bool: ...
    @property
    def may_be_caught(self) -> bool:
        """Whether the running call is declared as one that may throw, and is inside a `try`."""

    @property
    def never_returns(self) -> bool:
        """Of the running call, as it is declared."""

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

    def setting(self, name: str, lo: int, hi: int, incidental: bool = True) -> Value:
        """A further input, chosen once for the whole run. A witness names an incidental one only if it matters."""

    def stated(self, name: str) -> Value | None:
        """An input that there is only if an assumption names it."""

    @property
    def strings(self) -> Strings: ...
    @property
    def outside(self) -> Outside: ...
    @property
    def ranks(self) -> Ranks: ...
    @property
    def tensors(self) -> Tensors: ...
    def bounds(self, value: Value, type_: Type, signed: bool) -> tuple[int, int] | None:
        """Limits on the number in a register; None if a replay does not know it."""

    def uniform(self, least: Value, end: Value) -> Value:
        """Any float from one up to the other. A replay takes the first."""

    def example(self, value: Value) -> Value | None:
        """Stands for any value. A replay takes this one."""

    def give_handle(self, to: Value) -> None:
        """Stores any pointer. In a replay it is not null, and unlike all others."""

    def real(self, value: Value) -> float | None:
        """The float in a register, if it is the same on every path."""

    def magnitude(self, value: Value) -> float:
        """A bound on the absolute value of the float in a register."""

    def guess(self, lo: int, hi: Number) -> Number:
        """A number in lo..hi that the model cannot work out. It ends a replay."""

    def either(self, number: Number, yes: Value, no: Value) -> Value:
        """`yes` where the number is above 0."""

    def maybe(self, yes: Value, no: Value, possible: Number = 1) -> Value:
        """One of the two, and the model cannot work out which. It is `no` where `possible` is 0."""

    def variable(self, name: str) -> Value:
        """The address of a global, which a contract in `library/` may define."""

    def elastic(self, size: Number) -> Value:
        """A heap block for `resize`. It is not counted against --max-memory."""

    def resize(self, owner: Value, size: Number | None) -> None:
        """`owner` is the one place that owns a pointer to an elastic block. Other pointers to it may now dangle."""

    def adopt(self, string: Value, block: Value) -> None:
        """The block is now that of this std::string."""

    def lent(self, string: Value) -> tuple[Value, Number] | None:
        """The characters and the length that stand for those of a std::string whose own are no longer known."""

    def give_up(self, string: Value) -> bool:
        """Before a std::string changes or ends. Gives whether it is such a one, which then needs no more than this."""

    def moved(self, pointer: Value, by: Number) -> Value: ...
    def record(self, fields: list[tuple[int, Value]], type_: Type) -> Value:
        """A struct that starts with these (size, value) fields. The rest is unknown."""

    def field(self, value: Value, whole: int, offset: int, type_: Type) -> Value: ...
    def allocate(self, space: Space, size: Number, align: int, zeroed: bool = False) -> Value: ...
    def extent(self, pointer: Value) -> Number:
        """Bytes from the pointer to the end of its object; 0 for null."""

    def offset(self, pointer: Value) -> Number:
        """Bytes from the start of its object."""

    def lies_in(self, pointer: Value, spaces: tuple[Space, ...]) -> Value | None:
        """1 if it points into one of the spaces, else 0; None if its origin is not known."""

    def promise_aligned(self, pointer: Value, align: int) -> None:
        """A promise that may be false forbids `safe`. Whether it harms is up to the compiler, so a replay goes on."""

    def check_space(self, pointer: Value, limit: Limit) -> None:
        """It is a fault if the pointer leads to memory that such an instruction refuses."""

    def release(self, pointer: Value, owner: str) -> None: ...
    def load(self, pointer: Value, type_: Type) -> Value: ...
    def store(self, pointer: Value, type_: Type, value: Value) -> None: ...
    def inspect(self, pointer: Value, length: Number, side: str | None = None, align: int = 1) -> None:
        """Reads the bytes, and keeps nothing."""

    def inspect_text(self, pointer: Value) -> None:
        """Reads the first byte of a string, unless it is null or a library's."""

    def pin(self, pointer: Value, length: Number) -> None:
        """Lets the device use these bytes of the host's, in place of any range that started there."""

    def set_usable(self, pointer: Value, is_usable: bool) -> None:
        """No use of a live object is proved while it is not usable. A replay allows it, which errs toward no fault."""

    def new_graph(self) -> int:
        """Its handle. This and the next three follow the blocks that a graph uses, which a replay does not."""

    def add_to_graph(self, graph: Value) -> None:
        """Launches and copies belong to it from here on; to none, if it is null."""

    def forget_graphs(self) -> None:
        """Any of them may have been changed."""

    def launch_graph(self, graph: Value) -> None: ...
    def forget_device(self) -> None:
        """The contents of all that the device can write become unknown."""

    def reset_device(self) -> None:
        """Frees all that the CUDA runtime has allocated."""

    def fill(self, to: Value, byte: Value | None, length: Number, side: str | None = None, align: int = 1) -> None: ...
    def reorder(self, first: Value, length: Number, size: int, order: Order | None = None) -> None:
        """The elements, of `size` bytes (0: not known), come in any order. A replay may use the one that is given."""

    def copy(
        self, to: Value, source: Value, length: Number, sides: tuple[str | None, ...], aligns: tuple[int, ...] = (1, 1)
    ) -> None: ...
    def text(self, pointer: Value) -> bytes | None:
        """The C string there, if all its bytes are known."""

    def clobber(self, values: list[Value], by_system: bool = False) -> None:
        """Everything that the values or a global lead to may have changed. The system knows only its own globals."""

    def on_the_device(self, name: str) -> Value | None:
        """The kernel or the device's variable with this link name."""

    def device_symbol(self, pointer: Value) -> Value: ...
    def launch(self, stub: Value, shape: list[Number], arguments: Value, is_last: bool = False) -> None:
        """From a kernel, one that `is_last` waits for all else that its parent launches."""

    def kernel_name(self, stub: Value) -> str | None: ...
    def most_threads(self, stub: Value) -> int:
        """In a block of this kernel, by its launch bounds and the device."""

    def allow_shared(self, stub: Value, size: Number) -> None: ...
    def remember(self, key: str, value: Any) -> None: ...
    def recall(self, key: str) -> Any:
        """Takes back what `remember` kept."""

    def assume(self, statement: str) -> None:
        """Adds a sentence to the report's assumptions."""

    def unsupported(self, reason: str) -> None: ...
    def abandon(self, reason: str) -> NoReturn:
        """The code after this call is not checked."""

    def doubt(self, reason: str) -> None:
        """Forbids `safe`, and a kernel that is never reached counts as unfinished. A replay goes on."""

    def end_replay(self, reason: str) -> None:
        """What follows may not happen. A proof covers it all the same."""

    def stop(self, rejected: str | None = None) -> NoReturn:
        """The program ends; `rejected` says how, if it refuses its input."""

    def throw(self, exception: Value | None = None) -> NoReturn:
        """`exception` is the object from `models/exceptions.py`. Without one, no handler can be followed."""

    def ancestry(self, type_info: Value) -> list[str] | None:
        """The link names of a type's description and of its bases', if it has one base at most."""

    def fail(self, message: str) -> NoReturn:
        """An assertion on the device is false."""


# A model returns a register's value, a plain integer, or None for a result that is unknown or void.
Model = Callable[[Machine, Call], Value | int | None]


class _Registry:
    """Models by link name, or by a pattern for a family of mangled names."""

    def __init__(self) -> None:
        self.names: dict[str, Model | None] = {}
        self.patterns: list[tuple[re.Pattern[str], Model]] = []

    def get(self, name: str) -> Model | None:
        if name not in self.names:
            self.names[name] = next((found for pattern, found in self.patterns if pattern.match(name)), None)
        return self.names[name]

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def __getitem__(self, name: str) -> Model:
        found = self.get(name)
        assert found
        return found


MODELS = _Registry()


def model(names: str) -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        MODELS.names.update(dict.fromkeys(names.split(), function))
        return function

    return register


def family(pattern: str) -> Callable[[Model], Model]:
    """The first pattern that matches the start of a link name wins."""

    def register(function: Model) -> Model:
        MODELS.patterns.append((re.compile(pattern), function))
        return function

    return register
