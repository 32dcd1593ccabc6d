"""A host function that makes one recorded call again, on buffers of the recorded sizes."""

from __future__ import annotations

import struct

from fencepost.ir.nodes import (
    I32,
    I64,
    PTR,
    VOID,
    Access,
    Block,
    Call,
    Const,
    Function,
    Instr,
    Operand,
    Place,
    Slot,
    Symbol,
    Type,
    int_type,
)
from fencepost.models.recorded import SPACES
from fencepost.record.trace import Event, Pointer

_MAX_DYNAMIC_SHARED = 8


def host_function(event: Event, kernel: Function | None, title: str, place: Place) -> Function:
    writer = _Writer(event, place)
    if kernel:
        writer.launch(kernel)
    for pointer in () if kernel else event.pointers:
        address, length = writer.address(pointer, ""), Const(I64, event.length)
        if event.type == "free":
            writer.free(address, pointer)
        elif pointer.argument == 0:
            writer.call("cudaMemset", address, Const(I32, 0), length)
        else:
            writer.call("cudaMemPrefetchAsync", address, length)  # it only reads
    writer.body.append(Instr("return", place=place))
    return Function(f"host:recorded.{event.number}", title, [], VOID, [Block(0, [], writer.body)], place)


class _Writer:
    def __init__(self, event: Event, place: Place) -> None:
        self.event, self.place = event, place
        self.body: list[Instr] = []
        self._buffers: dict[int, int] = {}

    def emit(self, op: str, type_: Type, args: tuple[Operand, ...], info: object, source: Type) -> int:
        dest = len(self.body)
        self.body.append(Instr(op, None if type_ == VOID else dest, type_, args, info, source, self.place))
        return dest

    def call(self, name: str, *args: Operand, returns: Type = I32) -> int:
        types = tuple(arg.type if isinstance(arg, Const) else PTR for arg in args)
        return self.emit(
            "call", returns, (Const(PTR, Symbol(f"host:{name}")), *args), Call(types, (1,) * len(args), False), PTR
        )

    def variable(self, name: str, size: int) -> int:
        return self.emit("alloca", PTR, (Const(I32, 1),), Slot(name, size, 16, size), I32)

    def moved(self, pointer: int, by: int) -> int:
        return self.emit("offset", PTR, (pointer,), (by, ()), PTR) if by else pointer

    def store(self, to: int, at: int, value: Operand) -> None:
        self.emit(
            "store", VOID, (value, self.moved(to, at)), Access(1), value.type if isinstance(value, Const) else PTR
        )

    def free(self, address: int, pointer: Pointer) -> None:
        self.call("cudaFreeHost" if self.event.buffers[pointer.buffer].kind == "pinned" else "cudaFree", address)

    def address(self, pointer: Pointer, name: str) -> int:
        if pointer.buffer not in self._buffers:
            size, kind, align, freed = self.event.buffers[pointer.buffer]
            numbers = (Const(I64, n) for n in (size, list(SPACES).index(kind), align))
            start = self._buffers[pointer.buffer] = self.call("__fp_recorded_buffer", *numbers, returns=PTR)
            self.store(self.variable(name, 8), 0, start)  # which names the buffer
            if freed:
                self.free(start, pointer)
        return self.moved(self._buffers[pointer.buffer], pointer.offset)

    def launch(self, kernel: Function) -> None:
        event, stub = self.event, Const(PTR, Symbol(kernel.name))
        self.call("__fp_recorded_variables", returns=VOID)
        table = self.variable("", 8 * len(kernel.params) + 8)
        for n, param in enumerate(kernel.params):
            slot = self.variable("", param.copied or param.type.size)
            self.store(table, 8 * n, slot)
            if event.args is None:
                self.call("__fp_recorded_unknown", slot, Const(I64, param.copied or param.type.size), returns=VOID)
                continue
            found = {p.at: p for p in event.pointers if p.argument == n and param.type.kind != "float"}
            self._fill(slot, event.args[n], found, param.name, VOID if param.copied else param.type)
        if not any(error.relation == "refused" for error in event.errors):
            self.call("cudaFuncSetAttribute", stub, Const(I32, _MAX_DYNAMIC_SHARED), Const(I32, event.shared))
        sizes = [
            _number(struct.pack(f, *part))
            for s in (event.grid, event.block)
            for f, part in (("<II", s[:2]), ("<I", s[2:]))
        ]
        launcher = "cudaLaunchCooperativeKernel" if event.api != "cuLaunchKernel" else "cudaLaunchKernel"
        self.call(launcher, stub, *sizes, table, Const(I64, event.shared))

    def _fill(self, slot: int, data: bytes, pointers: dict[int, Pointer], name: str, type_: Type) -> None:
        if type_.kind == "float" and len(data) in (4, 8):
            self.store(slot, 0, Const(type_, struct.unpack("<f" if len(data) == 4 else "<d", data)[0]))
        elif type_.kind == "int" and not pointers:
            self.store(slot, 0, _number(data))
        elif type_.kind == "ptr" and not pointers:
            self.store(slot, 0, Const(PTR, None if any(data) else 0))
        else:
            at = 0
            while at < len(data):
                size = 8 if at in pointers else 4 if at + 4 <= len(data) else 1
                self.store(
                    slot, at, self.address(pointers[at], name) if at in pointers else _number(data[at : at + size])
                )
                at += size


def _number(data: bytes) -> Const:
    return Const(int_type(8 * len(data)), int.from_bytes(data, "little", signed=True))
