"""An entry's parameters as the numbers, pointers and containers that they are made of, each of which is an input."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import groupby
from typing import NamedTuple

from fencepost.ir import tensors
from fencepost.ir.flow import callee_name
from fencepost.ir.nodes import Declared, Function, Member, Program, is_main

_FEW = 4  # members, which every witness lists


class Given(NamedTuple):
    """One parameter in the source."""

    name: str
    registers: tuple[int, ...]
    declared: Declared
    parts: tuple[Member, ...]  # by their whole names
    is_object: bool  # else it is its only part

    @property
    def is_large(self) -> bool:
        return len(self.parts) > _FEW


def given_to(program: Program, entry: Function, plain: Container[str] = ()) -> list[Given]:
    """Without those that PyTorch's bindings fill in. One is a buffer if `plain` has its `len` or `each`."""
    bound = {n for parameter in tensors.parameters(entry) for n in parameter.registers}
    declared, found = program.declared(entry), []
    for name, group in groupby(range(len(declared)), lambda n: entry.params[n].name.partition(".coerce")[0] or n):
        registers = tuple(group)
        own = declared[registers[0]]
        is_vector = any(member.declared.passing == "vector" and not member.name for member in own.members)
        is_open = not (f"len({name})" in plain or (f"each({name})" in plain and not is_vector) or is_main(entry))
        if registers[0] in bound:
            continue
        if is_open and _is_object(program, entry, registers[0], own):
            members = () if name == "this" else own.members  # whose constructor may have tied them together
            parts = tuple(member._replace(name=_path(str(name), own, member.name)) for member in members)
            found.append(Given(str(name), registers, own, parts, True))
        else:
            for n in registers:
                param = entry.params[n]
                found.append(Given(param.name, (n,), own, (Member(param.name, 0, param.type, own),), False))
    return found


def parts_of(program: Program, entry: Function, plain: Container[str] = ()) -> Iterator[Member]:
    return (part for given in given_to(program, entry, plain) for part in given.parts)


def _path(name: str, declared: Declared, member: str) -> str:
    return f"{name}->{member[1:]}" if declared.passing == "pointer" else f"{name}{member}"


def _is_object(program: Program, entry: Function, register: int, declared: Declared) -> bool:
    param = entry.params[register]
    if declared.passing == "pointer":
        is_struct = bool(declared.members) and declared.members[0].name.startswith(".")
        return param.name == "this" or (is_struct and _is_one(program, entry, register, declared.size))
    is_indirect = param.type.kind == "ptr" and ".coerce" not in param.name
    return bool(declared.members or (declared.size and is_indirect))


def _is_one(program: Program, entry: Function, register: int, size: int) -> bool:
    """A guess that a pointer leads to one struct, and not to an array: the host reads its members, and never steps."""
    work, reads = [(entry, register)], False
    for function, own in work:
        for instr in (instr for block in function.blocks for instr in block.body if own in instr.args):
            reached: list[tuple[Function, int]] = []
            if instr.op in ("offset", "copy") and instr.dest is not None:
                if instr.op == "offset" and any(step >= size for step, _ in instr.info[1]):
                    return False
                reached = [(function, instr.dest)]
            elif instr.op == "call" and (callee := program.function(callee_name(instr) or "")) and not callee.is_stub:
                reached = [(callee, n) for n, arg in enumerate(instr.args[1:]) if arg == own]
            reads |= instr.op == "load" or (instr.op == "call" and "llvm.memcpy" in (callee_name(instr) or ""))
            reads |= instr.op == "store" and instr.args[0] == own  # as a lambda's capture does
            work += [each for each in reached if each not in work]
    return reads
