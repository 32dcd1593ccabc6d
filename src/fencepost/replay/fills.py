"""Runs a loop that only fills arrays in one step. The result is that of running each round.

A value that follows from the counter is worked out when it is read.

Random numbers may be anything, so after some rounds they are taken to repeat the last one.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from fencepost.ir.flow import Flow, Loop, callee_name
from fencepost.ir.nodes import Const, Instr, Operand, Program, Symbol, link_name
from fencepost.replay.memory import Region, Series
from fencepost.replay.values import Exact, Pointer, Registers, Step, Value, wrap

_DIVISIONS = ("srem", "urem", "sdiv", "udiv")
_RING = ("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "sext", "zext", "trunc")
_PURE = (*_RING, *_DIVISIONS, "offset", "itof", "ftoi", "float", "copy", "icmp", "fcmp", "select")
_RANDOM = ("rand", "random", "lrand48")
VARIED = 256  # rounds in which random numbers differ
_FLOATS = {4: "<f", 8: "<d"}


class Fill(NamedTuple):
    counter: int  # a register, which rises by 1
    bits: int
    bound: Operand
    stores: tuple[Instr, ...]
    sources: tuple[Operand, ...]  # the fixed addresses that it reads
    varying: tuple[Instr, ...]  # that make a stored value from the counter; none if each round stores the same
    is_random: bool


def fill_of(program: Program, flow: Flow, loop: Loop) -> Fill | None:
    """For `for (; i < bound; ++i) a[i] = value, b[i] = i % 7;`."""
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
        if instr.op == "store" and strides.get(instr.args[1]) == instr.source.size:
            stores.append(instr)
        elif instr.dest == last.args[0] and instr.op == "icmp" and instr.info in ("slt", "ult") and moving == [0]:
            bound = instr.args[1] if instr.args[0] in indices else None
        elif instr.op == "load" and not moving and not instr.info.volatile:
            sources.append(instr.args[0])
        elif not _only_computes(program, instr, moving):
            return None
        elif instr.op in ("sext", "zext") and instr.args[0] in indices:
            indices.add(instr.dest)
        elif instr.op == "offset" and len(moving) == 1 and instr.args[moving[0]] in indices:
            strides[instr.dest] = instr.info[1][moving[0] - 1][0]
        varying.update([instr.dest] if moving and instr.dest is not None else ())
    body = [instr for block in blocks for instr in block.body]
    if not stores or bound is None:
        return None
    is_random = any(instr.op == "call" for instr in body)
    is_even = all(store.args[0] not in varying for store in stores)
    steps = () if is_even else tuple(instr for instr in body if instr.dest in varying)
    return Fill(counter, header.phis[0].type.bits, bound, tuple(stores), tuple(sources), steps, is_random)


def _only_computes(program: Program, instr: Instr, moving: list[int]) -> bool:
    """`moving` are the operands that change from round to round. A divisor that does may become 0."""
    if instr.op != "call":
        return instr.op in _PURE and not (instr.op in _DIVISIONS and 1 in moving)
    name = callee_name(instr)
    return name is not None and not moving and link_name(name) in _RANDOM and program.function(name) is None


class _Rounds:
    """Works out what any round stores, from the registers of one that has run."""

    def __init__(self, fill: Fill, r: Registers, steps: list[Step]) -> None:
        self._fill, self._registers, self._steps = fill, r.copy(), steps
        self._last = r[fill.counter] - 1

    def stored(self, store: Instr, later: int) -> Value:
        r = self._registers
        r[self._fill.counter] = self._last + later
        for step in self._steps:
            step(r)
        value = _value(r, store.args[0])
        return wrap(value.number, 8) if type(value) is Exact and store.source.size == 1 else value  # as a store does


def leap(fill: Fill, r: Registers, steps: Mapping[Instr, Step]) -> bool:
    """After a round, does all the further ones that stay inside their objects, except the last."""
    now, bound = r[fill.counter], _value(r, fill.bound)
    if type(now) is not int or type(bound) is not int or now < (VARIED if fill.is_random or fill.varying else 1):
        return False
    count, runs = min(bound, (1 << fill.bits - 1) - 1) - 1 - now, {}
    for store in fill.stores:
        p, size = _value(r, store.args[1]), store.source.size
        if type(p) is not Pointer or p.offset < 0 or not p.region or p.region in runs:
            return False
        count = min(count, ((p.region.size or 0) - p.offset) // size - 1)
        runs[p.region] = p.offset, store
        last = now - 1 if store.args[0] == fill.counter else _value(r, store.args[0])
        if (held := p.region.read(p.offset, size)) is not last and held != last:  # the store was refused
            return False
    sources = (_value(r, source) for source in fill.sources)
    if count <= 1 or any(p.region in runs if type(p) is Pointer else not _is_apart(p, runs) for p in sources):
        return False
    rounds = _Rounds(fill, r, [steps[instr] for instr in fill.varying])
    for region, (at, store) in runs.items():
        size, data = store.source.size, None if fill.varying else _bytes(_value(r, store.args[0]), store)
        region.fill(at + size, count * size, (data or Series(size, partial(rounds.stored, store)), at))
    r[fill.counter] = now + count
    return True


def _is_apart(address: Value, filled: Iterable[Region]) -> bool:
    return isinstance(address, Symbol) and all(region.site != address.name for region in filled)


def _value(r: Registers, operand: Operand) -> Value:
    return operand.value if isinstance(operand, Const) else r[operand]


def _bytes(value: Value, store: Instr) -> bytes | None:
    size = store.source.size
    if type(value) is int and store.source.kind == "int":
        return wrap(value, 8 * size, False).to_bytes(size, "little")
    return struct.pack(_FLOATS[size], value) if type(value) is float and size in _FLOATS else None
