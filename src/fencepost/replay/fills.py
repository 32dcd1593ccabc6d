"""Runs a loop that only fills arrays with fixed values in one step. The result is that of running each round.

Random numbers may be anything, so after some rounds they are taken to repeat the last one.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import NamedTuple

from fencepost.ir.flow import Flow, Loop, callee_name
from fencepost.ir.nodes import Const, Instr, Operand, Program, Symbol, link_name
from fencepost.replay.memory import Region
from fencepost.replay.operations import Registers
from fencepost.replay.values import Pointer, Stack, Value, wrap

_PURE = ("add", "sub", "mul", "shl", "sext", "zext", "trunc", "offset", "itof", "float", "copy", "srem", "urem", "and")
_RANDOM = ("rand", "random", "lrand48")
_VARIED = 256  # rounds in which random numbers differ
_FLOATS = {4: "<f", 8: "<d"}


class Fill(NamedTuple):
    counter: int  # a register, which rises by 1
    bits: int
    bound: Operand
    stores: tuple[Instr, ...]
    sources: tuple[Operand, ...]  # the fixed addresses that it reads
    body: frozenset[Instr]
    is_random: bool


def fill_of(program: Program, flow: Flow, loop: Loop) -> Fill | None:
    """For `for (; i < bound; ++i) a[i] = value, b[i] = other;`."""
    header, last = loop.header, loop.header.body[-1]
    if len(header.phis) != 1 or flow.counters(loop) != {(counter := header.phis[0].dest): 1}:
        return None
    if last.op != "branch" or last.targets[0] not in loop.blocks or last.targets[1] in loop.blocks:
        return None
    blocks = [block for block in flow.order if block in loop.blocks]
    if any(block.phis or block.body[-1].op != "jump" for block in blocks[1:]):
        return None
    indices: set[Operand | None] = {counter}
    varying: set[Operand | None] = {counter}
    strides: dict[Operand | None, int] = {}
    bound, stores, sources = None, [], []
    for instr in (instr for block in blocks for instr in block.body[:-1]):
        moving = [n for n, operand in enumerate(instr.args) if operand in varying]
        if instr.op == "store" and moving == [1] and strides.get(instr.args[1]) == instr.source.size:
            stores.append(instr)
        elif instr.dest == last.args[0] and instr.op == "icmp" and instr.info in ("slt", "ult") and moving == [0]:
            bound = instr.args[1] if instr.args[0] in indices else None
        elif instr.op == "load" and not moving and not instr.info.volatile:
            sources.append(instr.args[0])
        elif instr.op not in _PURE and not _draws(program, instr):
            return None
        elif instr.op in ("sext", "zext") and instr.args[0] in indices:
            indices.add(instr.dest)
        elif instr.op == "offset" and len(moving) == 1 and instr.args[moving[0]] in indices:
            strides[instr.dest] = instr.info[1][moving[0] - 1][0]
        varying.update([instr.dest] if moving else ())
    body = frozenset(instr for block in blocks for instr in block.body)
    if not stores or bound is None:
        return None
    is_random = any(instr.op == "call" for instr in body)
    return Fill(counter, header.phis[0].type.bits, bound, tuple(stores), tuple(sources), body, is_random)


def _draws(program: Program, instr: Instr) -> bool:
    name = callee_name(instr) if instr.op == "call" else None
    return name is not None and link_name(name) in _RANDOM and program.function(name) is None


def beats_skip(fill: Fill, r: Registers, target: Stack) -> bool:
    """Whether the loop only leads up to the fault, and its values are plain numbers, which a skip would lose."""
    is_plain = fill.is_random or all(_bytes(_value(r, store.args[0]), store) for store in fill.stores)
    return is_plain and fill.body.isdisjoint(target)


def leap(fill: Fill, r: Registers) -> bool:
    """After a round, does all the further ones that stay inside their objects, except the last."""
    now, bound = r[fill.counter], _value(r, fill.bound)
    if type(now) is not int or type(bound) is not int or now < (_VARIED if fill.is_random else 1):
        return False
    count, runs = min(bound, (1 << fill.bits - 1) - 1) - 1 - now, {}
    for store in fill.stores:
        data, p = _bytes(_value(r, store.args[0]), store), _value(r, store.args[1])
        if data is None or type(p) is not Pointer or p.offset < 0 or not p.region or p.region in runs:
            return False
        count = min(count, ((p.region.size or 0) - p.offset) // len(data) - 1)
        runs[p.region] = p.offset, data
        if p.region.read(p.offset, len(data)) is not _value(r, store.args[0]):  # the store was refused
            return False
    sources = (_value(r, source) for source in fill.sources)
    if any(p.region in runs if type(p) is Pointer else not _is_apart(p, runs) for p in sources):
        return False
    if count > 1:
        for region, (at, data) in runs.items():
            region.fill(at + len(data), count * len(data), (data, at))
        r[fill.counter] = now + count
    return count > 1


def _is_apart(address: Value, filled: Iterable[Region]) -> bool:
    return isinstance(address, Symbol) and all(region.site != address.name for region in filled)


def _value(r: Registers, operand: Operand) -> Value:
    return operand.value if isinstance(operand, Const) else r[operand]


def _bytes(value: Value, store: Instr) -> bytes | None:
    size = store.source.size
    if type(value) is int and store.source.kind == "int":
        return wrap(value, 8 * size, False).to_bytes(size, "little")
    return struct.pack(_FLOATS[size], value) if type(value) is float and size in _FLOATS else None
