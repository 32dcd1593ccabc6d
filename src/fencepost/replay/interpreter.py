"""Runs functions. A thread is a generator that pauses where it must wait for others."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cache

from fencepost import models
from fencepost.ir.flow import Loop, flow_of
from fencepost.ir.nodes import PTR, REST, Block, Call, Function, Instr, Space, is_of_device
from fencepost.ir.titles import takes_count
from fencepost.models.machine import Thrown
from fencepost.replay import fills, skips
from fencepost.replay.code import Code, code_of
from fencepost.replay.listener import Listener
from fencepost.replay.memory import Region
from fencepost.replay.operations import OWNED, entitle
from fencepost.replay.values import UNKNOWN, Exact, LacksData, Pointer, Registers, Stuck, Value, number_of, wrap
from fencepost.replay.world import World

MAX_CALL_DEPTH = 200
_PATIENCE = 8_000  # steps in one loop, in a hurried run
_PLANNED_PATIENCE = 1_000  # in one that the plan can skip
Wait = tuple[Instr, list[Value]]
Running = Generator[Wait, Value, Value]
CallModel = Callable[[models.Model, Instr, str, list[Value]], Value]


@dataclass(slots=True)
class _Visit:
    """A loop that is running."""

    start: int  # in steps
    leap: skips.Leap | None  # that is made if the loop turns out to be long
    rounds: int = 0
    loses_count: bool = False  # rounds of it were passed over, and with them what one of its integers holds


class Interpreter:
    def __init__(
        self, world: World, call_model: CallModel, callee: Callable[[str], Function | models.Model], listener: Listener
    ) -> None:
        self.world, self._call_model, self._callee, self._listener = world, call_model, cache(callee), listener
        self._codes: dict[Function, tuple[Code, Registers]] = {}

    def _prepare(self, function: Function) -> tuple[Code, Registers]:
        code = code_of(self.world.program, function)
        template = [*code.template, self._listener, self.world, ()]
        for slot, symbol in code.statics:
            template[slot] = self.world.address(symbol)
        self._codes[function] = code, template
        return code, template

    def _frame(self, function: Function, args: list[Value], site: Instr) -> tuple[Code, Registers]:
        code, template = self._codes.get(function) or self._prepare(function)
        r, params = template.copy(), function.params
        if len(args) == len(params):
            r[: len(args)] = args
        else:
            r[: min(len(args), len(params))] = args[: len(params)]
        if params and params[-1] is REST and site.op == "call":
            r[len(params) - 1] = self._slots(r, args, len(params) - 1, site)
        for n in code.copied:
            r[n] = self._copy_in(r, function, n, r[n], site)
        for slot, symbol in code.shared:
            r[slot] = self.world.address(symbol)
        return code, r

    def invoke(self, function: Function, args: list[Value], site: Instr) -> Running:
        world, outer = self.world, self.world.calls
        if len(outer) > MAX_CALL_DEPTH:
            raise Stuck("calls nest too deeply")
        code, r = self._frame(function, args, site)
        calls = world.calls = (*outer, site)
        node, visit = code.nodes[function.blocks[0]], world.outcome.visited.add
        visits: dict[Loop, _Visit] = {}
        while True:
            visit(node.block)
            world.fuel -= node.cost
            while world.fuel < 0:
                world.refuel()
            way: int | None = 0
            try:
                for steps, instr, operands in node.stretches:
                    for step in steps:
                        step(r)
                    if instr:
                        values = [r[a] for a in operands]
                        result = (yield from self._call(instr, values)) if instr.op == "call" else (yield instr, values)
                        world.calls = calls
                        if instr.dest is not None:
                            r[instr.dest] = result
                        if instr.op == "call" and (instr.info.variable or instr.info.receiver):
                            _entitle_after(instr.info, result, values)
            except Thrown:
                world.calls, way = calls, 1
                if instr is None or node.block.handler(instr) is None:
                    for region in r[OWNED]:
                        region.alive = False
                    raise
            except LacksData:
                if world.thread and len(calls) < len(world.thread.launch):
                    raise  # it has left a kernel, and this is the host's code
                world.calls = calls
                if (join := skips.around(world, function, node.block, r)) is None:
                    world.outcome.missed |= {loop: None for loop, each in visits.items() if each.loses_count}
                    raise
                node = code.nodes[join]
                continue
            op = node.last.op
            if op == "branch" and type(flag := r[node.operands[0]]) is int:
                way = 1 - flag
            elif op == "return":
                for region in r[OWNED]:
                    region.alive = False
                world.calls = outer
                return r[node.operands[0]] if node.operands else None
            elif op != "jump":
                way = self._choose(function, node.block, r, node.operands)
            if way is None:
                node = code.nodes[skips.both_ways(world, function, node.block, r)]
                continue
            node, moves, loop, is_back = node.edges[way]
            if moves:
                moves(r)
            if loop and not is_back:
                visits[loop] = self._enter(function, loop, r)
            elif loop and (join := self._next_round(function, code, loop, visits[loop], r)):
                node = code.nodes[join]

    def _enter(self, function: Function, loop: Loop, r: Registers) -> _Visit:
        world = self.world
        leap = skips.planned(world, loop, r) if world.plan.skips else None
        if leap and not skips.can_wait(world, loop):
            skips.rounds(world, function, loop, leap, r)
            leap = None
        return _Visit(world.steps, leap)

    def _next_round(self, function: Function, code: Code, loop: Loop, visit: _Visit, r: Registers) -> Block | None:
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
                visit.loses_count = any(phi.type.kind == "int" and r[phi.dest] is UNKNOWN for phi in loop.header.phis)
        elif world.plan.hurried and taken > _PATIENCE:
            visit.start = world.plan.steps  # it is tried once
            with world.blaming(loop):
                join = skips.rest(world, function, loop, r)
            visit.loses_count = join is not None and any(phi.type.kind == "int" for phi in join.phis)
            return join
        return None

    def _copy_in(self, r: Registers, function: Function, n: int, value: Value, site: Instr) -> Pointer:
        world, param = self.world, function.params[n]
        if not function.is_kernel:
            p = world.typed(value, PTR)
            value = p.region.read(p.offset, param.copied) if world.check(site, p, param.copied, "read") else 0
        region = Region(
            param.name, Space.LOCAL if world.thread else Space.STACK, param.copied, max(param.align, 16), site
        )
        region.is_parameter = function.is_kernel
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
        if type(instr.args[0]) is int and is_of_device(name) != bool(self.world.thread):
            own, other = ("device", "host") if self.world.thread else ("host", "device")
            self.world.fault(instr, "wrong-space", f"call of a {other} function by {own} code")
            raise Stuck("a function of the other side is called")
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

    def _choose(self, function: Function, block: Block, r: Registers, operands: list[int]) -> int | None:
        """The number of the target that is taken."""
        instr = block.body[-1]
        if instr.op == "stop":
            raise Stuck("execution reached a point that the compiler takes for unreachable")
        value = r[operands[0]]
        if type(value) is not int and (value := self.world.typed(value, instr.source)) is UNKNOWN:
            live = self.world.plan.reached.intersection(instr.targets)
            return instr.targets.index(live.pop()) if len(live) == 1 else None
        if instr.op == "switch":
            number = wrap(number_of(value), instr.source.bits)
            for case in operands[1:] if self._listener.is_on else ():
                self._listener.number(instr, number, r[case])
            return next((n for n, case in enumerate(operands) if n and r[case] == number), 0)
        side = 1 - number_of(value)
        leaving = flow_of(function).leaving_side(block) if type(value) is Exact else None
        if leaving is not None and (cause := value.spoiled or (value.origin if side != leaving else None)):
            self.world.overflow(instr, cause, "a loop's bound")
        return side


def _entitle_after(call: Call, result: Value, values: list[Value]) -> None:
    """`cudaMalloc(&s.rows, n)` leaves its buffer where the first argument points, and so does a container."""
    entitle(result, call.variable)
    if call.receiver and type(first := values[1]) is Pointer and first.region:
        entitle(first.region.cells.get(first.offset, (0, None))[1], call.receiver)
