"""The state of a concrete run, and the checks on each access."""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from fencepost.config import Options
from fencepost.ir.flow import Loop, callee_name, instructions_under
from fencepost.ir.nodes import (
    ANY_NEW,
    CODE_ALIGN,
    PINNING,
    Block,
    Instr,
    Overrun,
    Program,
    Space,
    Symbol,
    Type,
    link_name,
)
from fencepost.ir.spaces import Limit
from fencepost.replay import memory
from fencepost.replay.memory import Region
from fencepost.replay.plan import Coordinates, Fault, Outcome, Plan, Suspect
from fencepost.replay.reading import moves_a_reader
from fencepost.replay.values import UNKNOWN, Cause, LacksData, Pointer, Stack, Stuck, Value

if TYPE_CHECKING:
    from fencepost.replay.grid import Grid

_CLOCK_EVERY = 20_000  # steps
_ON_HOST, _ON_DEVICE = (frozenset(s for s in Space if s.reachable(side) and s != Space.CODE) for side in (False, True))
_PROCESSOR = ("__cpu_model", "__cpu_features2")  # for `__builtin_cpu_supports`, to which a replay says yes
_SHARED = Space.SHARED


class Finished(Exception):
    """The program has ended, or the fault that was looked for has happened."""


class World:
    def __init__(self, program: Program, options: Options, plan: Plan, deadline: float) -> None:
        self.program, self.options, self.plan, self.deadline = program, options, plan, deadline
        self.outcome = Outcome()
        self.fuel = 0
        self.calls: Stack = ()
        self.thread: Suspect | None = None
        self.children: list[Grid] = []  # that wait for the running grid to end
        self.shape: dict[str, Coordinates] = {}
        self.shared: dict[str, Region] = {}  # of the running block; the dynamic array has the empty name
        self.shared_aligns: dict[str, int] = {}  # by the layout of the running kernel
        self.statics: dict[str, Region] = {}
        self.by_site: dict[Any, list[Region]] = {}
        self.of_block: dict[Any, list[Region]] = {}  # the same for those of the running block, where all blocks run
        self.forgotten: set[Any] = set()  # sites
        self.numbered: dict[int, Region] = {}
        self.from_null = range(0)  # numbers that may come of the last offset from null that was made one
        self.pinned: dict[Region | None, dict[int, int]] = {}  # the length of each range, by its start
        self.device_forgotten = False
        self.surveyed: Counter[Stack] = Counter()  # launches
        self.usage = 0
        self._blamed: Loop | None = None
        self._random = random.Random(0)
        self.notes: dict[Any, Any] = {}

    @property
    def steps(self) -> int:
        return self.outcome.steps - self.fuel

    def refuel(self) -> None:
        self.outcome.steps += _CLOCK_EVERY
        self.fuel += _CLOCK_EVERY
        if (is_long := self.outcome.steps > self.plan.steps) or time.monotonic() > self.deadline:
            self.outcome.is_cut_off = True
            raise Stuck("the run is too long" if is_long else "time ran out")

    def vary(self, lo: int, hi: int) -> int:
        """One of the values that the outside world may give."""
        return self._random.randint(lo, hi)

    def register(self, region: Region) -> Region:
        regions = self.peers(region)
        if regions and not regions[-1].alive:
            regions.pop()
        regions.append(region)
        return region

    def _check_side(self, instr: Instr, region: Region, verb: str, on_device: bool) -> None:
        if region.refuses[on_device] and self._folded((*self.calls, instr)) == self.plan.target:
            where, user = ("CPU", "device") if on_device else ("GPU", "host")
            self.fault(instr, "wrong-space", f"{verb} of {describe(region)}, which is on the {where}, by the {user}")

    def check_space(self, instr: Instr, p: Value, limit: Limit) -> None:
        region = p.region if type(p) is Pointer else None
        if region and region.space in limit.refused and not (limit.spares_parameters and region.is_parameter):
            self.fault(instr, "wrong-space", f"{limit.verb} of {describe(region)}; {limit.why}")

    def peers(self, region: Region) -> list[Region]:
        """Those that were made at its site."""
        is_passing = self.plan.whole_grids and region.space in (Space.LOCAL, Space.SHARED)
        return (self.of_block if is_passing else self.by_site).setdefault(region.site, [])

    def address(self, symbol: Symbol) -> Pointer:
        found = self.program.variable(symbol.name)
        if found and found.space == Space.SHARED:
            name = symbol.name if found.size is not None else ""
            if name not in self.shared:
                align = max(found.align, self.shared_aligns.get(name, 1))
                self.share(name, Region(found.title, Space.SHARED, found.size, align, name, found.element))
            if not name:
                self.shared[name].name, self.shared[name].element = found.title, found.element
            return Pointer(self.shared[name], symbol.offset)
        if symbol.name not in self.statics:
            self._create_static(symbol.name)
        return Pointer(self.statics[symbol.name], symbol.offset)

    def share(self, name: str, region: Region) -> None:
        self.shared[name] = self.register(region)
        if not self.plan.whole_grids or region.site in self.forgotten:
            region.forget()

    def _create_static(self, name: str) -> None:
        found = self.program.variable(name)
        if found is None:
            self.statics[name] = Region(name, Space.CODE, 0, CODE_ALIGN, name)
            return
        region = self.statics[name] = Region(found.title, found.space, found.size, found.align, name, found.element)
        self.by_site.setdefault(name, []).append(region)
        if link_name(name) in _PROCESSOR:
            region.fill(0, found.size or 0, 0xFF)
            return
        if found.image is None or (self.device_forgotten and found.space.reachable(True) and not found.read_only):
            region.forget()
            return
        region.fill(0, len(found.image.data), (found.image.data, 0))
        for at, symbol in found.image.addresses:
            region.write(at, 8, self.address(symbol))

    def typed(self, value: Value, type_: Type) -> Value:
        return memory.as_type(value, type_, self.numbered)

    def fault(
        self,
        instr: Instr,
        kind: str,
        message: str,
        detail: str = "",
        cause: Cause | None = None,
        subject: Any = None,
        overrun: Overrun | None = None,
    ) -> None:
        """Stops if this is the fault that is looked for. Else the run goes on as if it had not happened."""
        fault = Fault(
            kind, self._folded((*self.calls, instr)), message, detail, cause, self.thread, self.usage, subject, overrun
        )
        self.outcome.first = self.outcome.first or fault
        self.outcome.faults.setdefault(fault.stack, fault)
        if self.plan.target in (None, fault.stack):
            self.outcome.fault = fault
            if not self.plan.surveys:
                raise Finished
            self.plan = replace(self.plan, target=(), skips=[])

    def _folded(self, stack: Stack) -> Stack:
        """Without the deeper calls of a recursion that the symbolic run has summarised."""
        for calls, function in self.plan.folded.items():
            if stack[: len(calls)] == calls and len(stack) > len(calls):
                own = {instr for block in function.blocks for instr in block.body}
                stack = calls + stack[max(n for n, instr in enumerate(stack) if instr in own or n == len(calls)) :]
        return stack

    def where(self, instr: Instr) -> str:
        """Its line in the user's code, for a message."""
        place = next((i.place for i in (instr, *reversed(self.calls)) if i.place and i.place.in_user_code), None)
        return f" at {PurePath(place.file).name}:{place.line}" if place else ""

    def overflow(self, instr: Instr, cause: Cause, use: str) -> None:
        self.fault(instr, "integer-overflow", f"an integer that has overflowed is used as {use}", "", cause)

    def _is_pinned(self, region: Region, at: int, size: int) -> bool:
        """What lies outside the region is another fault."""
        ranges = sorted(pair for pair in self.pinned.get(region, {}).items() if pair[1])
        reached = max(at, 0)
        for start, length in ranges:
            reached = max(reached, start + length) if start <= reached else reached
        return bool(ranges) and reached >= min(at + size, region.size or at + size)

    def check(self, instr: Instr, p: Value, size: int, verb: str, align: int = 1, side: str | None = None) -> bool:
        if type(p) is not Pointer:
            raise LacksData(f"an address{self.where(instr)} depends on data that is not known")
        region, at, spoiled = p
        if self.plan.minds_sides and region and side != "any":
            self._check_side(instr, region, verb, self.thread is not None if side is None else side == "device")
        if (
            region
            and region.space in (_ON_DEVICE if self.thread else _ON_HOST)
            and 0 <= at <= (region.size or -1) - size
            and region.alive
            and not (spoiled or side or at % align or region.align < align)
            and (verb == "read" or type(region.site) is not str or region.space is _SHARED)
        ):
            return True
        if region is None:
            self.fault(instr, "null-pointer", f"{verb} of {_bytes(size)} through a null pointer", cause=spoiled)
            return False
        if region.size is None and region.space == Space.ARGUMENT:  # it is as long as the run needs
            if at < 0:
                message = f"{verb} of {_bytes(size)}, {_bytes(-at)} before argument `{region.name}`"
                self.fault(instr, "out-of-bounds", message, "", spoiled, (region.site, True))
                return False
        elif region.size is None or region.space == Space.CODE:
            raise Stuck(f"the length of `{region.name}` is not known")
        on_device = self.thread is not None if side is None else side == "device"
        if side != "any" and not region.space.reachable(on_device) and not self._is_pinned(region, at, size):
            if any(call.place and not call.place.in_user_code and "/pstl/" in call.place.file for call in self.calls):
                raise Stuck("a parallel algorithm is given device memory, which only `nvc++ -stdpar=gpu` allows")
            if PINNING in self.forgotten and on_device:
                raise Stuck("skipped code may have made host memory usable on the device")
            by = "a copy that expects {} memory" if side else "{} code"
            self.fault(
                instr, "wrong-space", f"{verb} of {describe(region)} by " + by.format("device" if on_device else "host")
            )
        elif verb != "read" and region.space in (Space.STATIC, Space.CONSTANT, Space.DEVICE) and self.is_fixed(region):
            self.fault(instr, "wrong-space", f"{verb} of {_bytes(size)} to {describe(region)}, which is read-only")
        elif not region.alive:
            end = "its scope has ended" if region.space.is_scoped else "it was freed"
            message = f"{verb} of {_bytes(size)} in {describe(region)} after {end}"
            self.fault(instr, "use-after-free", message, cause=region.freed)
            return 0 <= at <= (region.size or 0) - size
        elif region.size is not None and (at < 0 or at + size > region.size):
            overrun = Overrun(describe(region), region.size, _effective(region, at), size)
            self.fault(
                instr,
                "out-of-bounds",
                *_outside(region, overrun.offset, size, verb),
                spoiled,
                (region.site, at < 0),
                overrun,
            )
        elif at % align or region.align < align:
            align = region.space.alignment(size, align)
            message = f"{verb} of {_bytes(size)} needs {align}-byte alignment in {describe(region)}"
            if at % min(align, region.align):
                self.fault(instr, "misaligned", message, f"byte offset {at}, which is {at % align} past a boundary")
            return True
        else:
            if spoiled:
                self.overflow(instr, spoiled, "an address")
            return True
        return False

    def is_fixed(self, region: Region) -> bool:
        found = self.program.variable(region.site) if isinstance(region.site, str) else None
        return found is not None and (found.read_only or (found.space == Space.CONSTANT and self.thread is not None))

    @contextmanager
    def blaming(self, loop: Loop) -> Iterator[None]:
        """What is forgotten meanwhile would be known if this loop were run."""
        self._blamed = loop
        try:
            yield
        finally:
            self._blamed = None

    def forget_writes_of(self, blocks: Iterable[Block]) -> None:
        """The blocks are being skipped, so whatever they may write becomes unknown."""
        for instr in instructions_under(self.program, blocks, self.plan.reached):
            if instr.op == "unsupported" or (instr.op == "call" and callee_name(instr) is None):
                raise Stuck("skipped code has effects that are not known")
            if (
                self.plan.files is not None
                and instr.op == "call"
                and moves_a_reader(link_name(callee_name(instr) or ""))
            ):
                raise Stuck("skipped code reads a file")
            self.forget_sites(self.plan.touched.get(instr, ()))
            if self.thread and instr.op in ("barrier", "shuffle", "vote"):
                if self.plan.whole_grids:
                    raise Stuck("other threads wait for code that depends on data that is not known")
                self.forget_other_threads(self.thread)

    def forget_other_threads(self, thread: Suspect) -> None:
        """Where it runs alone, and has waited for them."""
        self.forget_sites(self.plan.touched[thread.launch[-1]], spared=Space.LOCAL)
        for region in self.shared.values():
            region.forget()

    def forget_sites(self, sites: Iterable[tuple[Any, int | None, int | None]], spared: Space | None = None) -> None:
        for site, at, size in sites:
            if site is None:
                raise Stuck("skipped code has effects that are not known")
            self.forgotten.add(site)
            if isinstance(site, str) and (found := self.program.variable(site)) and found.space != Space.SHARED:
                self.address(Symbol(site))
            keys = [s for s in self.by_site if isinstance(s, tuple) and _is_new(s[-1])] if site == ANY_NEW else [site]
            regions = (region for s in keys for table in (self.by_site, self.of_block) for region in table.get(s, ()))
            for region in (region for region in regions if region.space != spared):
                region.lost_to = self._blamed or region.lost_to
                if at is None or size is None:
                    region.forget()
                else:
                    region.fill(at, size, UNKNOWN)


def _is_new(instr: object) -> bool:
    return isinstance(instr, Instr) and instr.op == "call" and link_name(callee_name(instr) or "").startswith("_Znw")


def _bytes(count: int) -> str:
    return f"{count:,} byte{'s' * (count != 1)}"


def describe(region: Region) -> str:
    name = f"{region.space} `{region.shown_as}`" if region.shown_as else f"a {region.space} buffer"
    return name if region.size is None else f"{name} ({_bytes(region.size)})"


def _effective(region: Region, at: int) -> int:
    """Shared addresses have 32 bits."""
    wraps = region.space == Space.SHARED and (at + (1 << 31)) % (1 << 32) < 1 << 31
    return at % (1 << 32) - (1 << 32) if wraps else at


def _outside(region: Region, at: int, size: int, verb: str) -> tuple[str, str]:
    extent = region.size or 0
    if at < 0:
        where = f"{_bytes(-at)} before"
    else:
        where = f"{_bytes(at - extent)} after" if at > extent else "just after" if at == extent else "across the end of"
    unit = region.element if region.element > 1 else size
    if at % unit == 0 and size <= unit <= max(64, region.element) and extent >= unit:
        detail = f"index {at // unit}, valid 0..{extent // unit - 1}"
    else:
        detail = f"bytes {at}..{at + size - 1}, " + (f"valid 0..{extent - 1}" if extent else "none valid")
    return f"{verb} of {_bytes(size)}, {where} {describe(region)}", detail
