"""Walks functions block by block, with all paths in step so that they can be merged."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile

from fencepost import models
from fencepost.ir.flow import RESULT, Flow, Loop, callee_name, flow_of, instructions_under
from fencepost.ir.nodes import (
    PTR,
    REST,
    Block,
    Const,
    Function,
    Instr,
    Operand,
    Program,
    Space,
    Type,
    is_of_device,
    link_name,
    pack_type,
)
from fencepost.ir.remainder import may_launch
from fencepost.ir.titles import takes_count
from fencepost.models.machine import THROWN, Thrown
from fencepost.prover import Effort, decided, prove
from fencepost.symex import (
    access,
    algorithms,
    containers,
    dispatchers,
    integers,
    loops,
    memory,
    omissions,
    overflows,
    packing,
    queries,
    recursion,
    rows,
    scans,
    traceless,
    vectors,
    warps,
)
from fencepost.symex.machine import Records, SymbolicMachine
from fencepost.symex.merge import merge_all, merge_similar
from fencepost.symex.omissions import Calls, Results
from fencepost.symex.operations import HANDLERS
from fencepost.symex.pinning import pin_inputs
from fencepost.symex.rough import Exits, Round
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.values import ANYTHING, UNKNOWN_BYTES, Int, Object, Ptr, Value, pointer, truth, unknown
from fencepost.terms import FALSE, Cond, all_of, const

MAX_CALL_DEPTH = 120
_DEEPEST_RECURSION = 12
_RECURSION_WORK, _HASTY_WORK = 4000, 500
_UNWOUND = Block(-1)  # where an exception leaves a function
_COLLECTIVE = ("barrier", "shuffle", "vote")
_ARITHMETIC = ("float", "fcmp", "itof", "add", "sub", "mul", "icmp", "select", "copy", "jump", "branch", "return")


class Executor:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._constants: dict[Const, Value] = {}
        self._is_collective = cache(partial(_is_collective, run.program))
        self._only_computes = cache(_only_computes)
        self._started: dict[Function, int] = {}  # the work at its outermost call
        self._given: dict[Function, list[Value]] = {}  # the arguments of its innermost call
        self._unlike: set[Function] = set()  # recursions of which no summary was found

    def value(self, state: State, operand: Operand) -> Value:
        if isinstance(operand, int):
            return state.registers[operand]
        if not isinstance(operand.value, int):
            return memory.constant(self.run, operand)
        if operand not in self._constants:
            self._constants[operand] = memory.constant(self.run, operand)
        return self._constants[operand]

    def invoke(self, function: Function, calls: Calls) -> Results:
        run, flow = self.run, flow_of(function)
        # A kernel that a kernel launches has a stack of its own.
        own = takewhile(lambda frame: not frame[0].is_kernel, reversed(run.frames))
        depth = sum(frame[0] is function for frame in own)
        if depth and run.instr not in run.calls and not _is_users(function):
            depth = 0  # a library may call back code that uses it again, as a thread that starts a thread does
        if len(run.frames) >= MAX_CALL_DEPTH or not flow.reducible:
            why = "a jump into the middle of a loop" if not flow.reducible else "a very deep chain of calls"
            return omissions.unfollowed(run, function, calls, why)
        if not depth:
            self._started[function] = run.work
            return self._enter(function, calls)
        if self._only_computes(function):
            return [(state, unknown(function.returns, "the result of a recursive call")) for state, _ in calls]
        for state, _ in calls:
            rows.unsee(state)
        if function in run.recursions:
            return [result for call in calls for result in run.recursions[function].inner(*call)]
        return [result for call in calls for result in self._recur(function, depth, *call)]

    def _recur(self, function: Function, depth: int, state: State, args: list[Value]) -> Results:
        run = self.run
        is_spent = run.work > self._started[function] + (_HASTY_WORK if run.hasty else _RECURSION_WORK)
        is_spent |= depth >= (1 if run.hasty and _is_users(function) else _DEEPEST_RECURSION)  # which have summaries
        is_due = is_spent or not recursion.is_shallow(state.context, self._given[function], args)
        if is_due and _is_users(function) and REST not in function.params and function not in self._unlike:
            summary = recursion.Recursion(run, function, state, args, [param.type for param in function.params])
            if (results := summary.summarise(lambda *call: self._enter(function, [call]))) is not None:
                return results
            self._unlike.add(function)
        if is_spent:
            return omissions.unfollowed(run, function, [(state, args)], "recursion with no small bound")
        return self._enter(function, [(state, args)])

    def _enter(self, function: Function, calls: Calls) -> Results:
        run, flow, site = self.run, flow_of(function), self.run.instr
        if function.blocks[0].body[0] not in run.owners:
            run.owners.update((instr, function) for block in flow.order for instr in block.body)
        owned: list[Object] = []
        states = []
        for state, args in calls:
            with suppress(PathEnds):
                registers = dict(enumerate(self._arguments(function, state, args, owned)))
                state.callers, state.registers = (*state.callers, state.registers), registers
                states.append(state)
        run.frames.append((function, set(), owned))
        outer, self._given[function] = self._given.get(function, []), calls[0][1] if calls else []
        with run.mode(calls=run.stack, instr=site):
            returned: list[State] = []
            self._region(flow, None, {function.blocks[0]: states}, returned)
            for state in returned:
                for obj in owned:
                    state.memory.pop(obj, None)
                    state.recent.pop(obj, None)
            self._at({RESULT})
            returned = merge_similar(run, returned)
        run.frames.pop()
        self._given[function] = outer
        results = [(state, state.registers.get(RESULT, UNKNOWN_BYTES)) for state in returned]
        for state in returned:
            state.callers, state.registers = state.callers[:-1], dict(state.callers[-1])
        return results

    def _arguments(self, function: Function, state: State, args: list[Value], owned: list[Object]) -> list[Value]:
        run, values = self.run, []
        if REST in function.params[-1:] and run.instr.op == "call":
            named = len(function.params) - 1
            owned.append(slots := memory.create(run, state, "...", Space.STACK, const(8 * len(args[named:])), 16))
            for n, (value, type_) in enumerate(zip(args[named:], run.instr.info.types[named:], strict=True)):
                memory.write(run, state, slots, const(8 * n), type_.size, value)
            if not run.instr.info.plain:
                run.unsupported(state, "a variadic function is given a struct or a long double")
            args = [*args[:named], pointer(slots)]
        for param, value in zip(function.params, [*args, *[UNKNOWN_BYTES] * len(function.params)], strict=False):
            if param.copied:
                if not function.is_kernel:
                    value = access.load(run, state, self._typed(state, value, PTR), pack_type(param.copied))
                space = Space.LOCAL if run.launch else Space.STACK
                owned.append(memory.create(run, state, param.name, space, const(param.copied), max(param.align, 16)))
                owned[-1].is_parameter = function.is_kernel
                memory.write(run, state, owned[-1], const(0), param.copied, value)
                value = pointer(owned[-1])
            values.append(value)
        return values

    def _typed(self, state: State, value: Value, type_: Type) -> Ptr:
        return packing.as_type(self.run, state, value, type_)  # type: ignore[return-value]

    def _at(self, live: Collection[int]) -> None:
        function, _, owned = self.run.frames[-1]
        self.run.frames[-1] = (function, live, owned)

    def _region(
        self,
        flow: Flow,
        loop: Loop | None,
        waiting: dict[Block, list[State]],
        returned: list[State],
        plain: bool = False,
    ) -> Round:
        """Runs a function's body, or one round of a loop. A `plain` round stops once it may both leave and stay."""
        result = Round([], [])
        for block in loop.members if loop else flow.members:
            if plain and result.exits and waiting:
                return Round([state for states in waiting.values() for state in states], result.exits)
            if not (states := waiting.pop(block, [])):
                continue
            self._at(flow.live[block])
            inner = flow.loops.get(block)
            if inner or self.run.hasty or not _part_again(block, states):
                states = merge_similar(self.run, states)
            edges = (
                self._loop(flow, inner, states)
                if inner and inner is not loop
                else self._block(flow, block, states, returned)
            )
            for target, state in edges:
                if loop and target is loop.header:
                    result.backs.append(state)
                elif loop and target not in loop.blocks:
                    result.exits.append((target, state))
                elif target is _UNWOUND:
                    state.registers = {}
                    returned.append(state)
                else:
                    for echo in self.run.echoes:
                        if echo.loop is loop and flow.innermost[block] is loop and flow.leaving_side(block) is not None:
                            echo.enter(self.run, state)
                    waiting.setdefault(target, []).append(state)
        return result

    def _loop(self, flow: Flow, loop: Loop, states: list[State]) -> Exits:
        run = self.run
        if len(states) > 1 and (
            self._is_collective(loop) if run.launch else run.hasty and may_launch(run.program, loop.blocks)
        ):
            states = merge_all(run, states)

        def body(heads: list[State], plain: bool = False) -> Round:
            return self._region(flow, loop, {loop.header: heads}, [], plain)

        def execute(entry: State) -> Exits:
            return loops.execute(run, flow, loop, entry, body, self._is_short(flow, loop, entry))

        exits = []
        for n, state in enumerate(_affordable(run, states)):
            before = run.work, run.repeated
            with suppress(PathEnds):
                paced = partial(omissions.loop, run, loop, state, partial(vectors.loop, run, loop, state, execute))
                exits += traceless.loop(run, loop, state, paced)
            run.repeated = before[1] + run.work - before[0] if n and not run.launch else run.repeated
        return exits

    def _is_short(self, flow: Flow, loop: Loop, entry: State) -> bool:
        """A guess, from the loop's test alone, that it makes two rounds at most."""
        run, counters = self.run, flow.counters(loop)
        if not counters or any(instr.op in ("call", "store", "atomic", *_COLLECTIVE) for instr in loop.header.body):
            return False
        state = entry.fork()
        for register, step in counters.items():
            if isinstance(start := state.registers[register], Int):
                state.registers[register] = start._replace(poly=start.poly + loops.SHORT * step)
        with run.mode(guessing=True, checking=False):
            return all(target not in loop.blocks for target, _ in self._block(flow, loop.header, [state], []))

    def _block(self, flow: Flow, block: Block, states: list[State], returned: list[State]) -> Exits:
        run = self.run
        run.tick()
        run.repeated += 0 if run.launch else len(states) - 1
        if not run.guessing:
            run.reached.add(block)
        edges: Exits = []
        for position, instr in enumerate(block.body[:-1]):
            run.instr = instr
            if instr.op == "call" or instr.op in _COLLECTIVE:
                self._at(flow.live_at(block, position))
            if instr.op == "call":
                states = self._call(instr, states)
                edges += [(block.handler(instr) or _UNWOUND, state) for state in states if THROWN in state.notes]
                states = [state for state in states if THROWN not in state.notes]
            else:
                states = merge_all(run, states) if instr.op in _COLLECTIVE else states
                states = [state for state in states if self._step(instr, state)]
            for register in flow.spent.get(instr, ()):
                for state in states:
                    memory.clear(state, state.registers.get(register, UNKNOWN_BYTES))
        last = run.instr = block.body[-1]
        if last.op == "return":
            for state in states:
                state.registers = {RESULT: self.value(state, last.args[0])} if last.args else {}
            returned += states
        else:
            edges += [edge for state in states for edge in self._branch(flow, block, state)]
        for target, state in edges:
            state.registers.update([(phi.dest, self.value(state, phi.incoming[block])) for phi in target.phis])
        return edges

    def _step(self, instr: Instr, state: State) -> bool:
        handler, expects = HANDLERS[instr.op]
        try:
            args = []
            for index, operand in enumerate(instr.args):
                value = self.value(state, operand)
                if type_ := expects(instr, index):
                    typed = packing.as_type(self.run, state, value, type_)
                    if typed is not value and isinstance(operand, int):
                        state.registers[operand] = typed
                    value = typed
                args.append(value)
            result = handler(self.run, state, instr, *args)
        except PathEnds:
            return False
        if instr.dest is not None and result is not None:
            state.registers[instr.dest] = result
        return True

    def _branch(self, flow: Flow, block: Block, state: State) -> Exits:
        run, instr = self.run, block.body[-1]
        if instr.op == "jump":
            return [(instr.targets[0], state)]
        if instr.op == "stop":
            place = instr.place
            # The C++ library tells the optimiser of its own invariants with __builtin_unreachable.
            if len(block.body) == 1 and place and not place.in_user_code and omissions.STANDARD_HEADERS in place.file:
                if run.checking and not prove(state.context, FALSE, Effort.NORMAL):
                    run.assumed["what the C++ library's headers mark as unreachable is not reached"] = None
            else:
                run.unsupported(state, "execution may reach a point that the compiler takes for unreachable")
            return []
        tested, *cases = (packing.as_type(run, state, self.value(state, a), instr.source) for a in instr.args)
        assert isinstance(tested, Int)
        effort = Effort.GLANCE
        if instr.op == "branch":
            ways = [(instr.targets[0], truth(tested)), (instr.targets[1], ~truth(tested))]
            if (leaving := flow.leaving_side(block)) is not None:
                run.note_plain(overflows.KIND)
                overflows.require_exact(run, state, tested.hazards, "a loop's bound", leaving=ways[leaving][1])
                effort = Effort.NORMAL if run.unrolled > 1 and not run.guessing else effort
        else:
            bits = instr.source.bits
            matches = [truth(integers.compare(run, state, "eq", tested, c, bits)) for c in cases if isinstance(c, Int)]
            ways = [*zip(instr.targets[1:], matches, strict=True), (instr.targets[0], all_of(~m for m in matches))]
        return self._fork(state, ways, effort)

    def _fork(self, state: State, ways: list[tuple[Block, Cond]], effort: Effort) -> Exits:
        open_ways = []
        for target, cond in ways:
            known = decided(state.context, cond, effort)
            if known:
                return [(target, state)]
            if known is None and state.context.assume(cond):
                open_ways.append((target, cond))
        edges = []
        for n, (target, cond) in enumerate(open_ways):
            child = state.fork() if n + 1 < len(open_ways) else state
            (child.take if len(open_ways) > 1 else child.assume)(cond)
            if self.run.launch is None and not self.run.rounds and not self.run.guessing:
                pin_inputs(child, cond)
            edges.append((target, child))
        return edges

    def _call(self, instr: Instr, states: list[State]) -> list[State]:
        run = self.run
        groups: dict[str, list[tuple[State, list[Value]]]] = {}
        for state in states:
            callee, *args = (self.value(state, operand) for operand in instr.args)
            targets = access.feasible(state, self._typed(state, callee, PTR))
            for when, obj, _ in targets:
                is_known = obj.space == Space.CODE and obj.site is not None
                if not is_known and (run.launch or obj is not ANYTHING):
                    run.unknown_pointer(state, omissions.UNKNOWN_CALLEE, when, cuts=True)
                    continue
                if is_known and isinstance(instr.args[0], int) and is_of_device(obj.site) != bool(run.launch):
                    run.require(state, ~when, "wrong-space", "the pointer may lead to a function of the other side")
                    continue
                with suppress(PathEnds):
                    child = state.fork() if len(targets) > 1 else state
                    child.take(when)
                    groups.setdefault(obj.site or "", []).append((child, args))
        results = []
        for name, calls in groups.items():
            run.instr = instr
            for state, value in self._dispatch(name, calls) if name else omissions.unknown_callee(run, calls):
                if instr.dest is not None:
                    state.registers[instr.dest] = value
                results.append(state)
        return results

    def _dispatch(self, name: str, calls: Calls) -> Results:
        run, instr = self.run, self.run.instr
        model = models.find(run.program, name)
        if model is None:
            function = run.program.function(name)
            assert function
            if takes_count(function.title) and (refused := vectors.count(run, calls)):
                thrown, run.instr = self.invoke(function, refused), instr
                return thrown + self._dispatch(name, calls)
            if vectors.is_special(name):
                return vectors.call(run, function, calls, self.invoke)
            if warps.is_wide(name) and (results := warps.wide_shuffle(run, function, calls)) is not None:
                return results
            if scans.is_special(name):
                return scans.call(run, function, calls, self.invoke)
            if run.sorting and algorithms.is_comparison(name):
                algorithms.compare(run, function, calls, self.invoke)
                return []
            answered, rest = [], []
            for state, args in calls:
                with suppress(PathEnds):
                    if (value := self._by_contract(function, state, args)) is None:
                        rest.append((state, args))
                    else:
                        answered.append((state, value))
                run.instr = instr
            paced = partial(omissions.call, run, function, invoke=partial(self.invoke, function))
            watched = partial(traceless.call, run, function, invoke=paced)
            return answered + (dispatchers.call(run, function, rest, watched) if rest else [])
        if link_name(name).startswith("cudaLaunch"):
            calls = [each for call in calls for each in _by_kernel(*call)]
        results, records = [], Records()
        for n, (state, args) in enumerate(calls):
            run.instr, before = instr, run.work
            with suppress(PathEnds):
                machine, result = SymbolicMachine(run, state, self._enter_kernel, records), None
                with suppress(Thrown):
                    title = run.program.title(name)
                    result = model(machine, models.Call(title, args, instr.info.aligns, instr.type, instr.info.makes))
                results.append((state, machine.result(result, instr.type)))
            run.repeated += run.work - before if n and not run.launch else 0
        return results

    def _by_contract(self, function: Function, state: State, args: list[Value]) -> Value | None:
        """The result of a function whose body a replay runs, if something simpler can stand in for it here."""
        run = self.run
        if containers.is_special(function.name):
            return containers.answer(run, function, SymbolicMachine(run, state, self._enter_kernel, {}), args)
        if algorithms.is_special(function.name):
            machine = SymbolicMachine(run, state, self._enter_kernel, {})
            return algorithms.answer(run, function, machine, args, self.invoke)
        return queries.answer(run, function, state, args, self.invoke)

    def _enter_kernel(self, kernel: Function, state: State, args: list[Value]) -> Results:
        return self.invoke(kernel, [(state, args)])


def _affordable(run: Run, states: list[State]) -> Iterator[State]:
    """The paths that enter a loop. Once one has been slow, the others are merged."""
    site, frame = run.instr, run.frames[-1]  # a path through the loop leaves other registers live
    for n, state in enumerate(states):
        start = time.monotonic()
        yield state
        if len(rest := states[n + 1 :]) > 1 and not run.pace.affords(len(rest) * (time.monotonic() - start)):
            run.instr, run.frames[-1] = site, frame
            yield from merge_all(run, rest)
            return


def _by_kernel(state: State, args: list[Value]) -> Calls:
    """One path for each kernel that a launch through a pointer may start."""
    if not isinstance(args[0], Ptr) or len(targets := access.feasible(state, args[0])) < 2:
        return [(state, args)]
    calls: Calls = []
    for when, obj, at in targets:
        with suppress(PathEnds):
            (child := state.fork()).take(when)
            calls.append((child, [pointer(obj, at), *args[1:]]))
    return calls


def _part_again(block: Block, states: list[State]) -> bool:
    """At the end of `i < n && a[i] < m`, where a join would forget what the second half has read."""
    *rest, last = block.body
    if len(states) != 2 or last.op != "branch" or any(instr.op != "end" for instr in rest):
        return False
    tested = [state.registers[phi.dest] for phi in block.phis if phi.dest == last.args[0] for state in states]
    is_decided = any(isinstance(value, Int) and value.poly.value is not None for value in tested)
    reads = [
        {(obj, key) for obj, seen in state.recent.items() for key in seen if key[0].value is None} for state in states
    ]
    texts = ({obj for obj, contents in state.memory.items() if contents.text} for state in states)
    return is_decided and (reads[0] != reads[1] or next(texts) != next(texts))


def _is_users(function: Function) -> bool:
    return bool(function.place and function.place.in_user_code)


def _is_collective(program: Program, loop: Loop) -> bool:
    return any(instr.op in _COLLECTIVE for instr in instructions_under(program, loop.blocks))


def _only_computes(function: Function) -> bool:
    """Whether it gives a float, and has nothing to check: no memory, no loop, and no call but to itself."""
    body = [instr for block in function.blocks for instr in block.body]
    plain = all(i.op in _ARITHMETIC or (i.op == "call" and callee_name(i) == function.name) for i in body)
    return plain and function.returns.kind == "float" and not flow_of(function).loops
