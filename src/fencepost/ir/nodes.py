"""Types, operands, instructions and functions. docs/architecture.md lists the operations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple, Protocol


class Space(StrEnum):
    """Where an object lives. The value is the word that reports use."""

    STACK = "stack"
    HEAP = "heap"
    STATIC = "static"
    DEVICE = "global"
    CONSTANT = "constant"
    SHARED = "shared"
    LOCAL = "local"
    MANAGED = "managed"
    PINNED = "pinned"
    ARGUMENT = "argument"
    TENSOR = "tensor"
    CODE = "code"

    @property
    def is_scoped(self) -> bool:
        """Whether its objects are the variables of one call."""
        return self in _SCOPED

    def reachable(self, on_device: bool) -> bool:
        return self not in (_HOST_ONLY if on_device else _DEVICE_ONLY)

    def alignment(self, size: int | None, declared: int) -> int:
        """What an access needs. Neighbours may be joined into one, but in shared memory to no more than 16 bytes."""
        return min(declared, 16) if self == Space.SHARED and size is not None and size <= 16 else declared


_SCOPED = (Space.STACK, Space.LOCAL)
_HOST_ONLY = (Space.STACK, Space.HEAP, Space.STATIC)
_DEVICE_ONLY = (Space.DEVICE, Space.CONSTANT, Space.SHARED, Space.LOCAL)


class Type(NamedTuple):
    kind: str  # int, float, ptr, pack (a struct, array or vector held as a value), void
    size: int
    bits: int

    def __str__(self) -> str:
        return f"{self.kind[0]}{self.bits}" if self.kind in ("int", "float", "pack") else self.kind


@cache
def int_type(bits: int) -> Type:
    return Type("int", (bits + 7) // 8, bits)


def pack_type(size: int) -> Type:
    return Type("pack", size, 8 * size)


I1, I8, I32, I64 = (int_type(bits) for bits in (1, 8, 32, 64))
F32, F64 = Type("float", 4, 32), Type("float", 8, 64)
PTR = Type("ptr", 8, 64)
VOID = Type("void", 0, 0)


class Place(NamedTuple):
    file: str
    line: int
    column: int
    in_user_code: bool


class Overrun(NamedTuple):
    """An access that leaves its buffer, in bytes."""

    buffer: str
    size: int
    offset: int
    length: int


CODE_ALIGN = 2  # of a function. A pointer to a member is odd only if that is virtual.


class Symbol(NamedTuple):
    """The address of a global or a function, plus bytes."""

    name: str
    offset: int = 0


class Image(NamedTuple):
    """Constant bytes, and the addresses among them. Bytes past `data` are zero."""

    data: bytes
    addresses: tuple[tuple[int, Symbol], ...] = ()


@dataclass(frozen=True, slots=True)
class Const:
    type: Type
    value: int | float | Symbol | Image | None  # integers are signed, except i1; None is an undefined value


Operand = int | Const  # an int is a register


@dataclass(eq=False, slots=True)
class Instr:
    op: str
    dest: int | None = None
    type: Type = VOID
    args: tuple[Operand, ...] = ()
    info: Any = None
    source: Type = VOID  # of the first operand
    place: Place | None = None
    targets: tuple[Block, ...] = ()


class Access(NamedTuple):
    """`info` of a load, a store or an atomic."""

    align: int
    volatile: bool = False
    update: str = ""  # the atomic's operation
    variable: str = ""  # the user's variable or member that a pointer is stored in
    is_global: bool = False  # a load that only works on global memory


class Slot(NamedTuple):
    """`info` of an alloca."""

    name: str
    size: int
    align: int
    element: int
    variable: str = ""  # its name in the user's source


class Call(NamedTuple):
    """`info` of a call, whose first operand is the callee."""

    types: tuple[Type, ...]
    aligns: tuple[int, ...]
    catches: bool
    plain: bool = True  # every argument fits a register
    variable: str = ""  # the user's variable that is given the result
    receiver: str = ""  # the one, or the member, that the first argument points to
    makes: tuple[str, ...] = ()  # the class that it returns through its first argument, or those in a tuple
    may_throw: bool = False  # as it is declared
    is_last: bool = False  # it never returns


def is_in_try(stack: Iterable[Instr]) -> bool:
    return any(call.op == "call" and call.info.catches for call in stack)


class Phi(NamedTuple):
    dest: int
    type: Type
    incoming: dict[Block, Operand]


@dataclass(eq=False, slots=True)
class Block:
    index: int
    phis: list[Phi] = field(default_factory=list)
    body: list[Instr] = field(default_factory=list)  # the last one is the terminator

    @property
    def successors(self) -> tuple[Block, ...]:
        return self.body[-1].targets

    @property
    def ways(self) -> tuple[Block, ...]:
        """The successors if nothing throws. A jump's second target handles an exception from the call before it."""
        last = self.body[-1]
        return last.targets[:1] if last.op == "jump" else last.targets

    def handler(self, call: Instr) -> Block | None:
        last = self.body[-1]
        return last.targets[1] if last.op == "jump" and len(last.targets) == 2 and self.body[-2] is call else None


class Param(NamedTuple):
    name: str
    type: Type
    copied: int = 0  # bytes, where the pointer stands for a struct passed by value
    align: int = 1


class Declared(NamedTuple):
    """What the source says of a parameter."""

    unsigned: bool = False
    pointee: int = 1  # bytes
    element: str = "byte"  # the name of the type that is pointed to
    passing: str = "value"  # or pointer or reference; for a member also vector or string
    size: int = 0  # of the value, or of what it leads to; and so for the rest
    spelling: str = ""  # of the type, in C
    members: tuple[Member, ...] = ()


class Member(NamedTuple):
    """A number, a pointer or a container, at any depth of a struct."""

    name: str  # `.size.x`, or `[2]`
    offset: int
    type: Type
    declared: Declared


@dataclass(eq=False)
class Function:
    name: str
    title: str  # demangled
    params: list[Param]  # in registers 0, 1, ...
    returns: Type
    blocks: list[Block]
    place: Place | None = None
    max_threads: int | None = None
    is_kernel: bool = False
    is_stub: bool = False  # made by the compiler to launch a kernel


@dataclass(eq=False)
class Global:
    name: str
    title: str
    space: Space
    size: int | None  # None: defined elsewhere, or sized by the launch
    align: int
    element: int
    image: Image | None
    read_only: bool


class Recipe(NamedTuple):
    """What it takes to build a function natively."""

    home: str  # the file that is compiled to get it
    others: tuple[str, ...]
    flags: tuple[str, ...]  # of `home`, as clang spells them
    is_cuda: bool  # whether `home` is
    needs: frozenset[str]  # main, cuda, harness, and libraries by their link names


class Program(Protocol):
    """Names are unique across files, and across the host and device sides."""

    def function(self, name: str) -> Function | None: ...
    def variable(self, name: str) -> Global | None: ...
    def on_device(self, host_name: str) -> str: ...
    def kernel_names(self) -> list[str]: ...
    def constructors(self) -> list[Function]: ...
    def has_destructors(self) -> bool: ...
    def declared(self, function: Function) -> list[Declared]: ...
    def exported_variables(self, by_system: bool = False) -> list[str]: ...
    def title(self, name: str) -> str: ...
    def recipe(self, name: str) -> Recipe | None: ...


def link_name(name: str) -> str:
    """A symbol's name as the linker sees it, without the side and file that make it unique."""
    return name.partition(":")[2]


def is_of_device(name: str) -> bool:
    return name.startswith("device")


REST = Param("...", PTR)  # the last of a variadic function: its further arguments, in slots of 8 bytes
ON_PURPOSE = "on purpose"  # `info` of an integer operation that is meant to drop bits
WAIT = "a wait at a barrier"  # an opaque flag, which a replay takes to say that the wait is over
ARRAY_SIZE = "array size"  # a select that makes the allocation right after it fail
# Before the name of an operation on floats: one that is not rounded correctly, and one that no compiler may change.
QUICK, STRICT = "quick_", "strict_"
SHARED_LIMITS, PINNING = ("limits",), ("pinning",)  # sites that stand for what the CUDA runtime has been told
ANY_NEW = ("new",)  # a site that stands for every call of `operator new`
ENTRY = Instr("entry")  # stands for the call of the entry function


def is_main(function: Function) -> bool:
    """Whether the first two parameters are argc and argv."""
    return link_name(function.name) == "main" and len(function.params) >= 2


@cache
def short_title(title: str) -> str:
    """A demangled name without its result type and parameters."""
    depth, start, end = 0, 0, len(title)
    for at, letter in enumerate(title):
        if depth == 0 and letter == " " and end == len(title) and not title[:at].endswith("operator"):
            start = at + 1
        elif depth == 0 and letter == "(" and at > start:
            end = at
        elif depth == 0 and letter == ":":
            end = len(title)
        depth += (letter in "<({") - (letter in ">)}" and depth > 0)
    return title[start:end]
