"""Runs functions. A thread is a generator that pauses where it must wait for others."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import cache

from fencepost import models
from fencepost.ir.flow import Loop, flow_of
from fencepost.ir.nodes import PTR, REST, Block, Call, Const, Function, Image, Instr, Operand, Space, Symbol
from fencepost.ir.titles import takes_count
from fencepost.models.machine import Thrown
from fencepost.replay import fills, skips
from fencepost.replay.listener import Listener
from fencepost.replay.memory import Region
from fencepost.replay.operations import OWNED, Registers, Step, compile_step, entitle
from fencepost.replay.values import UNKNOWN, Exact, LacksData, Pointer, Stuck, Value, number_of, wrap
from fencepost.replay.world import World

MAX_CALL_DEPTH = 200
_PATIENCE = 8_000  # steps in one loop, in a hurried run
_PLANNED_PATIENCE = 1_000  # in one that the plan can skip
Wait = tuple[Instr, list[Value]]
Running = Generator[Wait, Value, Value]
CallModel = Callable[[models.Model, Instr, str, list[Value]], Value]
_PAUSING = ("call", "barrier", "shuffle", "vote")


@dataclass
class _Code:
    """A function with its constants laid out after its registers, so that every operand is an index."""

    template: Registers
    copied: list[int] = field(default_factory=list)  # the parameters that are structs passed by value
    shared: list[tuple[int, Symbol]] = field(default_factory=list)  # addresses that differ from block to block
    blocks: dict[Block, list[tuple[Step | None, Instr, list[int]]]] = field(default_factory=dict)
    steps: dict[Instr, Step] = field(default_factory=dict)
    moves: dict[tuple[Block, Block], tuple[list[int], list[int]]] = field(default_factory=dict)
    loops: dict[Block, Loop] = field(default_factory=dict)
    fills: dict[Loop, fills.Fill | None] = field(default_factory=dict)


@dataclass(slots=True)
class _Visit:
    """A loop that is running."""

    start: int  # in steps
    leap: skips.Leap | None  # that is made if the loop turns out to be long
    rounds: int = 0


class Interpreter:
    def __init__(
        self, world: World, call_model: CallModel, callee: Callable[[str], Function | models.Model], listener: Listener
    ) -> None:
        self.world, self._call_model, self._callee, self._listener = world, call_model, cache(callee), listener
        self._codes: dict[Function, _Code] = {}

    def _code(self, function: Function) -> _Code:
        if function not in self._codes:
            blocks = flow_of(function).order
            dests = [n for b in blocks for n in (*(p.dest for p in b.phis), *(i.dest or 0 for i in b.body))]
            code = self._codes[function] = _Code([UNKNOWN] * (max(*dests, len(function.params)) + 1))
            for block in blocks:
                code.blocks[block] = [self._compile(code, instr) for instr in block.body]
                code.steps |= {instr: step for step, instr, _ in code.blocks[block] if step}
                for target in block.successors:
                    sources = [self._slot(code, phi.incoming[block]) for phi in target.phis]
                    code.moves[block, target] = [phi.dest for phi in target.phis], sources
            code.template.append(())
            code.loops = flow_of(function).loops
            code.fills = {
                loop: fills.fill_of(self.world.program, flow_of(function), loop) for loop in code.loops.values()
            }
            code.copied = [n for n, param in enumerate(function.params) if param.copied]
        return self._codes[function]

    def _compile(self, code: _Code, instr: Instr) -> tuple[Step | None, Instr, list[int]]:
        args = [self._slot(code, operand) for operand in instr.args]
        simple = instr.op not in (*_PAUSING, "jump", "branch", "switch", "return", "stop")
        return (
            self._listener.around(compile_step(self.world, instr, args), instr, args) if simple else None,
            instr,
            args,
        )

    def _slot(self, code: _Code, operand: Operand) -> int:
        if isinstance(operand, int):
            return operand
        value = operand.value
        found = self.world.program.variable(value.name) if isinstance(value, Symbol) else None
        if isinstance(value, Symbol) and found and found.space == Space.SHARED:
            code.shared.append((len(code.template), value))
            code.template.append(UNKNOWN)
        else:
            code.template.append(self._constant(operand))
        return len(code.template) - 1

    def _constant(self, operand: Const) -> Value:
        value = operand.value
        if isinstance(value, Symbol):
            return self.world.address(value)
        if isinstance(value, Image):
            return UNKNOWN if value.addresses else wrap(int.from_bytes(value.data, "little"), operand.type.bits)
        if isinstance(value, int) and operand.type is PTR:
            return Pointer(None, value)
        return UNKNOWN if value is None else value

    def invoke(self, function: Function, args: list[Value], site: Instr) -> Running:
        world, code, outer = self.world, self._code(function), self.world.calls
        if len(outer) > MAX_CALL_DEPTH:
            raise Stuck("calls nest too deeply")
        r = code.template.copy()
        count = min(len(args), len(function.params))
        r[:count] = args[:count]
        if function.params and function.params[-1] is REST and site.op == "call":
            r[len(function.params) - 1] = self._slots(r, args, len(function.params) - 1, site)
        for n in code.copied:
            r[n] = self._copy_in(r, function, n, r[n], site)
        for slot, symbol in code.shared:
            r[slot] = world.address(symbol)
        calls = world.calls = (*outer, site)
        block, visits = function.blocks[0], dict[Loop, _Visit]()
        visit = world.outcome.visited.add
        while True:
            visit(block)
            steps = code.blocks[block]
            world.fuel -= len(steps)
            while world.fuel < 0:
                world.refuel()
            handler = None
            try:
                for step, instr, operands in steps:
                    if step:
                        step(r)
                    elif instr.op in _PAUSING:
                        values = [r[a] for a in operands]
                        result = (yield from self._call(instr, values)) if instr.op == "call" else (yield instr, values)
                        world.calls = calls
                        if instr.dest is not None:
                            r[instr.dest] = result
                        if instr.op == "call" and (instr.info.variable or instr.info.receiver):
                            _entitle_after(instr.info, result, values)
            except Thrown:
                world.calls = calls
                if (handler := block.handler(instr)) is None:
                    for region in r[OWNED]:
                        region.alive = False
                    raise
            except LacksData:
                if world.thread and len(calls) < len(world.thread.launch):
                    raise  # it has left a kernel, and this is the host's code
                world.calls = calls
                if (block := skips.around(world, function, block, r)) is None:  # type: ignore[assignment]
                    raise
                continue
            if instr.op == "return":
                for region in r[OWNED]:
                    region.alive = False
                world.calls = outer
                return r[operands[0]] if operands else None
            target: Block | None = None
            if handler:
                target = handler
            elif instr.op == "jump":
                target = instr.targets[0]
            elif instr.op == "branch" and type(flag := r[operands[0]]) is int:
                target = instr.targets[1 - flag]
            else:
                target = self._choose(function, block, r, operands)
            if target is None:
                block = skips.both_ways(world, function, block, r)
                continue
            if target.phis:
                dests, sources = code.moves[block, target]
                for dest, value in zip(dests, [r[a] for a in sources], strict=True):
                    r[dest] = value
            if loop := code.loops.get(target):
                if block in loop.blocks:
                    target = self._next_round(function, code, loop, visits[loop], r) or target
                else:
                    visits[loop] = self._enter(function, loop, r)
            block = target

    def _enter(self, function: Function, loop: Loop, r: Registers) -> _Visit:
        world = self.world
        leap = skips.planned(world, loop, r) if world.plan.skips else None
        if leap and not skips.can_wait(world, loop):
            skips.rounds(world, function, loop, leap, r)
            leap = None
        return _Visit(world.steps, leap)

    def _next_round(self, function: Function, code: _Code, loop: Loop, visit: _Visit, r: Registers) -> Block | None:
        """Gives the block after the loop, if the rest of it is passed over."""
        world = self.world
        visit.rounds += 1
        if fill := None if world.thread else code.fills[loop]:
            if fills.leap(fill, r, code.steps):
                visit.leap = None
            if visit.rounds <= fills.VARIED:
                return None
        taken = 0 if loop in world.plan.needed else world.steps - visit.start
        if visit.leap and taken > _PLANNED_PATIENCE:
            leap, visit.leap = visit.leap, None
            if visit.rounds < leap.skip.rounds:
                with world.blaming(loop):
                    skips.rounds(world, function, loop, leap, r)
        elif world.plan.hurried and taken > _PATIENCE:
            visit.start = world.plan.steps  # it is tried once
            with world.blaming(loop):
                return skips.rest(world, function, loop, r)
        return None

    def _copy_in(self, r: Registers, function: Function, n: int, value: Value, site: Instr) -> Pointer:
        world, param = self.world, function.params[n]
        if not function.is_kernel:
            p = world.typed(value, PTR)
            value = p.region.read(p.offset, param.copied) if world.check(site, p, param.copied, "read") else 0
        region = Region(
            param.name, Space.LOCAL if world.thread else Space.STACK, param.copied, max(param.align, 16), site
        )
        region.write(0, param.copied, value)
        r[OWNED] = (*r[OWNED], world.register(region))
        return Pointer(region, 0)

    def _slots(self, r: Registers, args: list[Value], named: int, site: Instr) -> Pointer:
        if not site.info.plain:
            raise Stuck("a variadic function is given a struct or a long double")
        region = self.world.register(Region("...", Space.STACK, 8 * len(args[named:]), 16, site))
        for n, (value, type_) in enumerate(zip(args[named:], site.info.types[named:], strict=True)):
            region.write(8 * n, type_.size, value)
        r[OWNED] = (*r[OWNED], region)
        return Pointer(region, 0)

    def _call(self, instr: Instr, values: list[Value]) -> Running:
        pointer, *args = values
        pointer = self.world.typed(pointer, PTR)
        if type(pointer) is not Pointer or pointer.region is None or pointer.region.space != Space.CODE:
            raise Stuck("the function that a pointer calls is not known")
        callee = self._callee(name := pointer.region.site)
        if isinstance(callee, Function):
            calls = self.world.calls
            if len(args) > 1 and type(args[1]) is Exact and takes_count(callee.title):
                self._check_count(instr, args[1])
            try:
                return (yield from self.invoke(callee, args, instr))
            except LacksData:
                self.world.calls = calls
                if not skips.call(self.world, callee, instr):
                    raise
                return UNKNOWN
        return self._call_model(callee, instr, name, args)

    def _check_count(self, instr: Instr, count: Exact) -> None:
        """A vector throws for a negative one."""
        if count.spoiled and wrap(count.number, 64) >= 0:
            self.world.overflow(instr, count.spoiled, "a size")

    def _choose(self, function: Function, block: Block, r: Registers, operands: list[int]) -> Block | None:
        instr = block.body[-1]
        if instr.op == "stop":
            raise Stuck("execution reached a point that the compiler takes for unreachable")
        value = r[operands[0]]
        if type(value) is not int and (value := self.world.typed(value, instr.source)) is UNKNOWN:
            live = self.world.plan.reached.intersection(instr.targets)
            return live.pop() if len(live) == 1 else None
        if instr.op == "switch":
            number = wrap(number_of(value), instr.source.bits)
            for case in operands[1:] if self._listener.is_on else ():
                self._listener.number(instr, number, r[case])
            return next(
                (t for t, a in zip(instr.targets[1:], operands[1:], strict=True) if r[a] == number), instr.targets[0]
            )
        side = 1 - number_of(value)
        leaving = flow_of(function).leaving_side(block) if type(value) is Exact else None
        if leaving is not None and (cause := value.spoiled or (value.origin if side != leaving else None)):
            self.world.overflow(instr, cause, "a loop's bound")
        return instr.targets[side]


def _entitle_after(call: Call, result: Value, values: list[Value]) -> None:
    """`cudaMalloc(&s.rows, n)` leaves its buffer where the first argument points, and so does a container."""
    entitle(result, call.variable)
    if call.receiver and type(first := values[1]) is Pointer and first.region:
        entitle(first.region.cells.get(first.offset, (0, None))[1], call.receiver)
