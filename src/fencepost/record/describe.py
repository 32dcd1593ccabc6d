"""A recorded event in words."""

from __future__ import annotations

import ctypes
import re
import struct
from collections.abc import Sequence
from functools import cache

from fencepost.ir.nodes import short_title
from fencepost.ir.tensors import parameter_types
from fencepost.record.trace import Event, HostFrame, Pointer

_LONGEST_STRUCT, _LONGEST_NAME = 16, 100  # fields, and letters
_PLUMBING = re.compile(
    r"__device_stub__|__wrapper__device_stub|^(cudaError )?_*cuda[A-Z]|^libcudart|"
    r"^_+(libc_)?start|^_?Py|^c10::(impl|Dispatcher|KernelF)|^at::_ops::|^(torch::jit|pybind11)::|^start_thread|clone3?$"
)
_SYSTEM_FILE = re.compile(r"/(libcudart|libc|libpython|libstdc\+\+)[^/]*\.so|/python[\d.]*$")


@cache
def title(symbol: str) -> str:
    """nvcc puts a prefix before the name of a static kernel in relocatable code."""
    symbol = re.sub(r"^__nv_static_\w*?_(?=_Z)", "", symbol)
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    plain = demangle(symbol.encode(errors="replace"), None, None, None) if symbol.startswith("_Z") else None
    return plain.decode(errors="replace") if plain else symbol or "a kernel with no name"


def name(signature: str) -> str:
    short = short_title(signature)
    return short if len(short) <= _LONGEST_NAME or "<" not in short else f"{short.partition('<')[0]}<...>"


def arguments(event: Event, names: Sequence[str] = ()) -> list[str]:
    types = parameter_types(title(event.kernel))
    return [
        (f"{names[n]}=" if names[n:] else "") + _value(event, n, data, "".join(types[n : n + 1]))
        for n, data in enumerate(event.args or ())
    ]


def _value(event: Event, n: int, data: bytes, type_: str) -> str:
    """A struct shows as its pointers, and the rest as integers of 4 bytes."""
    pointers = {p.at: _pointer(event, p) for p in event.pointers if p.argument == n}
    if len(data) == 8 and pointers:
        return pointers[0]
    if (type_, len(data)) in (("float", 4), ("double", 8)):
        return f"{struct.unpack('<' + type_[0], data)[0]:g}"
    if type_.endswith("*"):
        return f"{int.from_bytes(data, 'little'):#x} (in no known buffer)" if any(data) else "null"
    if len(data) <= 4 or (len(data) == 8 and (not type_ or type_.endswith("long"))):
        return str(int.from_bytes(data, "little", signed="unsigned" not in type_))
    starts = [at for at in range(0, len(data), 4) if at - 4 not in pointers]
    fields = [pointers.get(at) or str(int.from_bytes(data[at : at + 4], "little", signed=True)) for at in starts]
    return "{" + ", ".join(fields[:_LONGEST_STRUCT] + ["..."] * (len(fields) > _LONGEST_STRUCT)) + "}"


def _pointer(event: Event, pointer: Pointer) -> str:
    buffer = event.buffers[pointer.buffer]
    is_shared = sum(other.buffer == pointer.buffer for other in event.pointers) > 1
    kind = "freed " * buffer.freed + buffer.kind + f" #{pointer.buffer + 1}" * is_shared
    return f"{kind}[{buffer.size} bytes]" + f"+{pointer.offset}" * bool(pointer.offset)


def call(event: Event, names: Sequence[str] = ()) -> str:
    if event.type == "launch":
        grid, block = (",".join(map(str, sizes)) for sizes in (event.grid, event.block))
        values = "..." if event.args is None else ", ".join(arguments(event, names))
        return f"{name(title(event.kernel))}<<<({grid}), ({block}), {event.shared}>>>({values})"
    known = {pointer.argument: _pointer(event, pointer) for pointer in event.pointers}
    to, source = (known.get(n, "host or unknown memory") for n in range(2))
    return {
        "graph": "launch of a graph",
        "allocate": f"allocation of {event.length} bytes",
        "free": f"free of {to}",
        "copy": f"copy of {event.length} bytes from {source} to {to}",
        "fill": f"fill of {event.length} bytes in {to}",
    }[event.type]


def callers(event: Event) -> list[HostFrame]:
    """Innermost first, without the CUDA runtime, the kernel's stub and the interpreter."""
    stub = name(title(event.kernel)) if event.kernel else None
    frames = [frame._replace(function=name(frame.function)) for frame in event.frames]
    frames = [f for f in frames if not (_PLUMBING.search(f.function) or _SYSTEM_FILE.search(f.file))]
    frames = [f for f in frames if f.function != stub]
    return [*([f for f in frames if not f.function.startswith("0x")] or frames)[:8], *event.python]


def errors(event: Event) -> list[str]:
    texts = {
        "refused": "{api} refused it with {name}",
        "in": "it failed with {name}",
        "after": "it was the last launch before {api} reported {name}; `record --sync` pins an error on its launch",
    }
    pinned = any(error.relation == "in" for error in event.errors)
    shown = [error for error in event.errors if not (pinned and error.relation == "after")]
    return [texts.get(error.relation, "{api} reported {name}").format(**error._asdict()) for error in shown]
