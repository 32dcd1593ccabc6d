"""A function, made ready to run. It belongs to no world, so all replays share it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fencepost.ir.flow import Loop, flow_of
from fencepost.ir.nodes import PTR, Block, Const, Function, Image, Instr, Operand, Program, Space, Symbol
from fencepost.replay import fills, listener
from fencepost.replay.operations import compile_step
from fencepost.replay.values import UNKNOWN, Pointer, Registers, Step, Value, wrap

_PAUSING = ("call", "barrier", "shuffle", "vote")


class Stretch(NamedTuple):
    """Simple instructions, and then one at which a thread may have to wait."""

    steps: list[Step]
    pause: Instr | None
    operands: list[int]


class Edge(NamedTuple):
    target: Node
    moves: Step | None  # for its phis
    loop: Loop | None  # that it enters, or goes round
    is_back: bool


@dataclass(eq=False, slots=True)
class Node:
    block: Block
    cost: int
    last: Instr
    operands: list[int] = field(default_factory=list)  # of the last instruction
    stretches: list[Stretch] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)  # one for each of its targets


class Code:
    """Constants are laid out after the registers, so that every operand is an index."""

    def __init__(self, program: Program, function: Function) -> None:
        flow = flow_of(function)
        dests = [n for b in flow.order for n in (*(p.dest for p in b.phis), *(i.dest or 0 for i in b.body))]
        self.template: Registers = [UNKNOWN] * (max(*dests, len(function.params)) + 1)
        self.copied = [n for n, param in enumerate(function.params) if param.copied]  # structs passed by value
        self.steps: dict[Instr, Step] = {}
        self.nodes = {block: Node(block, len(block.body), block.body[-1]) for block in flow.order}
        self.fills = {loop: fills.fill_of(program, flow, loop) for loop in flow.loops.values()}
        self._symbols: dict[Symbol, int] = {}
        self._is_on_host = not function.name.startswith("device")
        for block, node in self.nodes.items():
            node.stretches, node.operands = self._stretches(block), [*map(self._slot, node.last.args)]
            for target in block.successors:
                loop = flow.loops.get(target)
                is_back = loop is not None and block in loop.blocks
                node.edges.append(Edge(self.nodes[target], self._moves(block, target), loop, is_back))
        self.statics: list[tuple[int, Symbol]] = []  # addresses that differ from world to world
        self.shared: list[tuple[int, Symbol]] = []  # and from block to block
        for symbol, slot in self._symbols.items():
            found = program.variable(symbol.name)
            (self.shared if found and found.space == Space.SHARED else self.statics).append((slot, symbol))

    def _stretches(self, block: Block) -> list[Stretch]:
        found: list[Stretch] = []
        steps: list[Step] = []
        for instr in block.body[:-1]:
            operands = [*map(self._slot, instr.args)]
            if instr.op in _PAUSING:
                found.append(Stretch(steps, instr, operands))
                steps = []
            else:
                step = compile_step(instr, operands)
                steps.append(listener.around(step, instr, operands) if self._is_on_host else step)
                self.steps[instr] = steps[-1]
        return [*found, Stretch(steps, None, [])] if steps else found

    def _moves(self, block: Block, target: Block) -> Step | None:
        dests, sources = [p.dest for p in target.phis], [self._slot(p.incoming[block]) for p in target.phis]
        if not dests:
            return None
        fetch: Callable[[Registers], Value] = itemgetter(*sources)
        dest, source = dests[0], sources[0]

        def one(r: Registers) -> None:
            r[dest] = r[source]

        def several(r: Registers) -> None:
            for dest, value in zip(dests, fetch(r)):  # noqa: B905
                r[dest] = value

        return several if dests[1:] else one

    def _slot(self, operand: Operand) -> int:
        if isinstance(operand, int):
            return operand
        if isinstance(operand.value, Symbol):
            if operand.value in self._symbols:
                return self._symbols[operand.value]
            self._symbols[operand.value] = len(self.template)
        self.template.append(_constant(operand))
        return len(self.template) - 1


def _constant(operand: Const) -> Value:
    value = operand.value
    if isinstance(value, Image):
        return wrap(int.from_bytes(value.data, "little"), operand.type.bits)
    if isinstance(value, int) and operand.type is PTR:
        return Pointer(None, value)
    return UNKNOWN if value is None or isinstance(value, Symbol) else value


_CODES: WeakKeyDictionary[Function, Code] = WeakKeyDictionary()


def code_of(program: Program, function: Function) -> Code:
    if function not in _CODES:
        _CODES[function] = Code(program, function)
    return _CODES[function]
