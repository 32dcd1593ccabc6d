"""Control flow of one function: block order, loops, liveness and join points."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from fencepost.ir.nodes import Block, Const, Function, Instr, Operand, Program, Symbol

RESULT = -1  # the register in which a function leaves its result


@dataclass(eq=False)
class Loop:
    header: Block
    blocks: set[Block]
    parent: Loop | None = None
    members: list[Block] = field(default_factory=list)  # own blocks and inner loops' headers, in order


@dataclass(slots=True)
class Live(Collection[int]):
    """A set for each place would take quadratic time in a block of thousands of calls."""

    last_uses: dict[int, int]
    position: int

    def __contains__(self, register: Any) -> bool:
        return self.last_uses.get(register, -1) >= self.position

    def __iter__(self) -> Iterator[int]:
        return (register for register, last in self.last_uses.items() if last >= self.position)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Flow:
    def __init__(self, function: Function) -> None:
        self.order = _reverse_postorder(function.blocks[0])
        self.position = {block: i for i, block in enumerate(self.order)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in block.successors:
                self.predecessors[successor].append(block)
        self._signature = dict(enumerate(param.type for param in function.params)) | {RESULT: function.returns}
        self.reducible = True
        self.loops: dict[Block, Loop] = {}
        self.innermost: dict[Block, Loop] = {}
        self.members: list[Block] = []
        self._last_uses: dict[Block, dict[int, int]] = {}
        for header in self.order:
            self._find_loop(header)
        for block in self.order:
            self._assign(block)

    def _find_loop(self, header: Block) -> None:
        work = [p for p in self.predecessors[header] if self.position[p] >= self.position[header]]
        if not work:
            return
        blocks = {header}
        while work:
            block = work.pop()
            if block not in blocks:
                blocks.add(block)
                work += self.predecessors[block]
        if any(self.position[block] < self.position[header] for block in blocks):
            self.reducible = False
            return
        loop = self.loops[header] = Loop(header, blocks, self.innermost.get(header))
        self.innermost.update(dict.fromkeys(blocks, loop))

    def _assign(self, block: Block) -> None:
        loop = self.innermost.get(block)
        if loop and loop.header is block:
            (loop.parent.members if loop.parent else self.members).append(block)
        (loop.members if loop else self.members).append(block)

    @cached_property
    def definitions(self) -> dict[int, Instr]:
        return {i.dest: i for block in self.order for i in block.body if i.dest is not None}

    @cached_property
    def widths(self) -> dict[int, int]:
        """The bits of each register."""
        types = {phi.dest: phi.type for block in self.order for phi in block.phis} | self._signature
        return {r: type_.bits for r, type_ in (types | {r: i.type for r, i in self.definitions.items()}).items()}

    @cached_property
    def scoped(self) -> set[object]:
        """The registers of the variables whose scope is marked."""
        return {instr.args[0] for block in self.order for instr in block.body if instr.op == "begin"}

    @cached_property
    def spent(self) -> dict[Instr, list[int]]:
        """The registers of unnamed arguments, such as a launch's dim3, by the read that is the last use of each."""
        roots: dict[object, int] = {}
        last: dict[int, Instr] = {}
        for instr in (instr for block in self.order for instr in block.body):
            if instr.op == "alloca" and instr.dest is not None and instr.info.name.startswith("agg.tmp"):
                roots[instr.dest] = instr.dest
            for root in [roots[arg] for arg in instr.args if isinstance(arg, int) and arg in roots]:
                last[root] = instr
                roots |= {instr.dest: root} if instr.op == "offset" else {}
        found: dict[Instr, list[int]] = {}
        for root, instr in last.items():
            is_copied = instr.op == "call" and "llvm.memcpy" in (callee_name(instr) or "") and instr.args[2] == root
            if is_copied or instr.op == "load":
                found.setdefault(instr, []).append(root)
        return found

    @cached_property
    def live(self) -> dict[Block, set[int]]:
        """The registers that may still be read, just after each block's phis."""
        live: dict[Block, set[int]] = {block: set() for block in self.order}
        changed = True
        while changed:
            changed = False
            for block in reversed(self.order):
                now = self._live_after(block, live)
                for instr in reversed(block.body):
                    now.discard(instr.dest)
                    now.update(a for a in instr.args if isinstance(a, int))
                if now != live[block]:
                    live[block], changed = now, True
        return live

    def live_at(self, block: Block, position: int) -> Live:
        """The registers that may still be read once the instruction at `position` has started."""
        if block not in self._last_uses:
            uses = {a: n for n, instr in enumerate(block.body) for a in instr.args if isinstance(a, int)}
            self._last_uses[block] = uses | dict.fromkeys(self._live_after(block, self.live), len(block.body))
        return Live(self._last_uses[block], position)

    def _live_after(self, block: Block, live: dict[Block, set[int]]) -> set[int]:
        found: set[int] = set()
        for successor in block.successors:
            found |= live[successor] - {phi.dest for phi in successor.phis}
            found.update(v for phi in successor.phis if isinstance(v := phi.incoming[block], int))
        return found

    def leaving_side(self, block: Block) -> int | None:
        """If `block` ends in a test that bounds a loop, which of its two ways leaves the loop."""
        loop, last = self.innermost.get(block), block.body[-1]
        if loop is None or last.op != "branch" or (block is not loop.header and self._seeks(loop, last.args[0])):
            return None
        for side, target in enumerate(last.targets):
            if target not in loop.blocks:  # an assertion in the body is no bound
                return side if block is loop.header or target.body[-1].op != "stop" else None
            # In `a && b`, a false `a` passes through the block that tests the whole.
            test = target.body[-1]
            for phi in target.phis if test.op == "branch" else ():
                flag = phi.incoming[block]
                if (
                    phi.dest == test.args[0]
                    and isinstance(flag, Const)
                    and test.targets[not flag.value] not in loop.blocks
                ):
                    return side
        return None

    def _seeks(self, loop: Loop, tested: Operand) -> bool:
        """`if (a[i] != expected) break`, in a loop whose header has a bound of its own."""

        def made(value: Operand, *ops: str) -> Instr | None:
            instr = self.definitions.get(value) if isinstance(value, int) else None
            return instr if instr and instr.op in ops else None

        def is_element(value: Operand) -> bool:
            load = made(cast.args[0] if (cast := made(value, "sext", "zext")) else value, "load")
            place = load and made(load.args[0], "offset", "call")
            indices = place.args[1 + (place.op == "call") :] if place else ()
            return any(isinstance(index, int) for index in indices)

        test = made(tested, "icmp")
        is_bounded = not loop.blocks.issuperset(loop.header.body[-1].targets)
        return test is not None and is_bounded and test.info in ("eq", "ne") and any(map(is_element, test.args))

    def is_geometric(self, loop: Loop) -> bool:
        """Whether some variable is multiplied, divided or shifted in each round, or the test is as `(1 << i) < n`."""
        for phi in loop.header.phis:
            for block, value in phi.incoming.items():
                if block in loop.blocks and phi.type.kind == "int" and self._scales(value, phi.dest, 3):
                    return True
        return self._test_shifts_by_counter(loop)

    def _test_shifts_by_counter(self, loop: Loop) -> bool:
        shifts = [i for i in loop.header.body if i.op in ("shl", "lshr", "ashr")]
        if not shifts or loop.blocks.issuperset(loop.header.ways):
            return False
        tested = self._operands(loop.header.body[-1], 3)
        return any(
            i.dest in tested and not self._operands(i, 3, first=1).isdisjoint(self.counters(loop)) for i in shifts
        )

    def _operands(self, instr: Instr, depth: int, first: int = 0) -> set[int]:
        """The registers that it is computed from, in so many steps, and not through memory or a call."""
        found = {arg for arg in instr.args[first:] if isinstance(arg, int)}
        steps = (step for arg in found if (step := self.definitions.get(arg)) and step.op not in ("load", "call"))
        return found.union(*(self._operands(step, depth - 1) for step in steps)) if depth > 1 else found

    def rounds_own_float(self, loop: Loop) -> bool:
        """Whether a float that it carries may become an integer, as the scale of a pyramid's levels does."""
        made = {phi.dest for phi in loop.header.phis if phi.type.kind == "float"}
        for block in sorted(loop.blocks, key=self.position.__getitem__) if made else ():
            made.update(phi.dest for phi in block.phis if not made.isdisjoint(phi.incoming.values()))
            for instr in (instr for instr in block.body if not made.isdisjoint(instr.args)):
                if instr.op in ("ftoi", "call") and instr.type.kind == "int" and len(instr.args) <= 2:
                    return True
                made.update([instr.dest] if instr.type.kind == "float" and instr.dest is not None else ())
        return False

    def only_stirs(self, loop: Loop) -> bool:
        """Whether it mixes bits and touches no memory, as a checksum does. Its formula would be of no use."""
        body = [instr for block in loop.blocks for instr in block.body]
        mixes = any(i.op == "xor" and i.type.bits > 1 for i in body)
        return mixes and self.only_computes(loop)

    def only_computes(self, loop: Loop) -> bool:
        return not any(i.op in ("load", "store", "atomic", "call", "shuffle") for b in loop.blocks for i in b.body)

    def chases_pointers(self, loop: Loop) -> bool:
        """Whether the loop has no counter, and takes the next value of some pointer from memory or a call."""
        nexts = [(phi, v) for phi in loop.header.phis for block, v in phi.incoming.items() if block in loop.blocks]
        ops = [(phi.type.kind, getattr(self.definitions.get(v), "op", "phi")) for phi, v in nexts if isinstance(v, int)]
        return any(kind == "ptr" for kind, _ in ops) and not any(op in ("add", "sub", "offset") for _, op in ops)

    def _scales(self, value: int | Const, variable: int, depth: int, scaled: bool = False) -> bool:
        if value == variable:
            return scaled
        instr = self.definitions.get(value) if isinstance(value, int) else None
        if instr is None or depth == 0:
            return False
        if instr.op == "add" and instr.args == (variable, variable):
            return True
        scaled |= instr.op in ("mul", "shl", "sdiv", "udiv", "lshr", "ashr")
        passes = scaled or instr.op in ("add", "sub", "sext", "zext", "trunc")
        return passes and any(self._scales(a, variable, depth - 1, scaled) for a in instr.args)

    @cached_property
    def increments(self) -> dict[Instr, int]:
        """The stores of the form `a[i]++`, and the constant that each adds."""
        found: dict[Instr, int] = {}
        for block in self.order:
            for load, add, store in zip(block.body, block.body[1:], block.body[2:], strict=False):
                if (load.op, add.op, store.op) == ("load", "add", "store") and isinstance(by := add.args[1], Const):
                    is_one = add.args[0] == load.dest and store.args == (add.dest, load.args[0])
                    found |= {store: by.value} if is_one and isinstance(by.value, int) else {}
        return found

    def counters(self, loop: Loop) -> dict[int, int]:
        """The integer variables of the loop that take a constant step in each round, and their steps."""
        found: dict[int, int] = {}
        for phi in loop.header.phis:
            nexts = {value for block, value in phi.incoming.items() if block in loop.blocks}
            step = self.definitions.get(value) if len(nexts) == 1 and isinstance(value := nexts.pop(), int) else None
            if step and step.op == "add" and step.args[0] == phi.dest and isinstance(by := step.args[1], Const):
                found |= {phi.dest: by.value} if isinstance(by.value, int) else {}
        return found

    def counts(self, loop: Loop) -> bool:
        """Whether some variable of the loop takes a step in each round: in a register, in memory, or as an iterator."""
        latches = [block for block in self.predecessors[loop.header] if block in loop.blocks]
        if all(any(map(self._steps_in_memory, block.body)) for block in latches):
            return True
        nexts = [(phi, v) for phi in loop.header.phis for block, v in phi.incoming.items() if block in loop.blocks]
        steps = [(phi, self.definitions.get(v)) for phi, v in nexts if isinstance(v, int)]
        return any(step and step.op in ("add", "sub", "offset") and phi.dest in step.args for phi, step in steps)

    def _steps_in_memory(self, instr: Instr) -> bool:
        if instr.op == "call":
            return (callee_name(instr) or "").endswith(("ppEv", "ppEi"))  # operator++
        step = self.definitions.get(instr.args[0]) if instr.op == "store" and isinstance(instr.args[0], int) else None
        old = (
            self.definitions.get(step.args[0]) if step and step.op == "add" and isinstance(step.args[0], int) else None
        )
        return bool(old and old.op == "load" and old.args[0] == instr.args[1])

    def diamond(self, start: Block, live: Container[Block]) -> tuple[Block, set[Block]] | None:
        """The block where all live paths from `start` meet again within the same round, and the blocks between."""
        return self._meet(start, self.innermost.get(start), set(), set(start.ways), live)

    def after(self, loop: Loop, live: Container[Block]) -> tuple[Block, set[Block]] | None:
        """The same for the paths that leave a loop. Its own blocks count as between."""
        exits = {way for block in loop.blocks for way in block.ways} - loop.blocks
        return self._meet(loop.header, loop.parent, set(loop.blocks), exits, live)

    def _meet(
        self, start: Block, loop: Loop | None, between: set[Block], frontier: set[Block], live: Container[Block]
    ) -> tuple[Block, set[Block]] | None:
        while frontier := {block for block in frontier if block in live}:
            block = min(frontier, key=self.position.__getitem__)
            if self.position[block] <= self.position[start] or (loop and not frontier <= loop.blocks):
                return None
            if len(frontier) == 1 and self.innermost.get(block) is loop and block not in self.loops:
                return block, between
            if not any(way in live for way in block.ways):
                return None
            between.add(block)
            frontier = (frontier | set(block.ways)) - between
        return None


_FLOWS: WeakKeyDictionary[Function, Flow] = WeakKeyDictionary()


def flow_of(function: Function) -> Flow:
    if function not in _FLOWS:
        _FLOWS[function] = Flow(function)
    return _FLOWS[function]


def callee_name(instr: Instr) -> str | None:
    callee = instr.args[0]
    return callee.value.name if isinstance(callee, Const) and isinstance(callee.value, Symbol) else None


def instructions_under(
    program: Program, blocks: Iterable[Block], live: Container[Block] | None = None
) -> Iterator[Instr]:
    """The instructions of `blocks` and of every function that they call by name, handlers and dead blocks aside."""
    work, seen = list(blocks), set()
    while work:
        block = work.pop()
        for instr in block.body if live is None or block in live else ():
            yield instr
            if instr.op == "call" and (name := callee_name(instr)) and name not in seen:
                seen.add(name)
                if function := program.function(name):
                    work += _without_handlers(function.blocks[0])


def _without_handlers(entry: Block) -> list[Block]:
    found, seen = [entry], {entry}
    for block in found:
        found += [way for way in dict.fromkeys(block.ways) if way not in seen]
        seen.update(block.ways)
    return found


def _reverse_postorder(entry: Block) -> list[Block]:
    order, seen = [], {entry}
    stack = [(entry, reversed(entry.successors))]
    while stack:
        block, rest = stack[-1]
        successor = next((s for s in rest if s not in seen), None)
        if successor is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(successor)
            stack.append((successor, reversed(successor.successors)))
    return order[::-1]
