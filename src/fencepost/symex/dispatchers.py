"""Puts off the calls of a slow dispatcher: a host function that does nothing but choose among many launches.

The host goes on as if the call had changed all that it was given, and might not have returned, which errs toward
`unknown`. The calls are checked together once the host's code has been explored; see preconditions.py.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from fencepost.ir import remainder
from fencepost.ir.flow import callee_name
from fencepost.ir.kernels import manages_memory
from fencepost.ir.nodes import REST, Block, Function, Program, Space, link_name
from fencepost.models import is_modelled
from fencepost.prover import Effort, prove
from fencepost.symex import access, memory, packing
from fencepost.symex.launch import holds_little
from fencepost.symex.omissions import Calls, Results
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import UNKNOWN_BYTES, Hazards, Int, Object, Ptr, Target, Value
from fencepost.terms import ZERO, between

_MANY_LAUNCHES = 8
# Functions with no body that leave nothing behind.
_HARMLESS = re.compile(
    r"llvm\.|__cuda(Push|Pop)CallConfiguration$|cudaLaunchKernel|cuda(Get|PeekAt)LastError$|cudaGetError(String|Name)$|"
    r"cuda(Device|Stream)Synchronize|(f?printf|puts|exit|abort|__assert_fail|__gxx_personality_v0)$"
)
_BUFFERS = (Space.DEVICE, Space.MANAGED, Space.PINNED)
_DISPATCHERS: WeakKeyDictionary[Function, Dispatcher | None] = WeakKeyDictionary()


class Dispatcher(NamedTuple):
    kernels: list[Function]
    variables: list[str]  # that it or its kernels name, and that may change


class Call(NamedTuple):
    function: Function
    dispatcher: Dispatcher
    state: State
    args: list[Value]  # each pointer has one target
    changed: list[Object]
    mode: dict[str, Any]  # of the run

    @property
    def hazards(self) -> Hazards:
        return tuple(hazard for arg in self.args for hazard in arg.hazards)

    def target(self, n: int) -> Target:
        arg = self.args[n]
        assert isinstance(arg, Ptr)
        return arg.targets[0]


def call(run: Run, function: Function, calls: Calls, invoke: Callable[[Calls], Results]) -> Results:
    if run.launch or run.recursions or not run.may_put_off or not (dispatcher := _dispatcher(run.program, function)):
        return invoke(calls)
    if not run.pace.puts_off(function.place):  # which is the same for all instances of a template
        with run.pace.dispatching(function.place):
            return invoke(calls)
    results, rest = Results(), Calls()
    for state, args in calls:
        if _put_off(run, function, dispatcher, state, args):
            results.append((state, UNKNOWN_BYTES))
        else:
            rest.append((state, args))
    return results + (invoke(rest) if rest else [])


def _dispatcher(program: Program, function: Function) -> Dispatcher | None:
    if function not in _DISPATCHERS:
        _DISPATCHERS[function] = _recognised(program, function)
    return _DISPATCHERS[function]


def _recognised(program: Program, function: Function) -> Dispatcher | None:
    is_plain = REST not in function.params and not any(p.copied or p.type.kind == "pack" for p in function.params)
    if not (is_plain and function.returns.kind == "void" and function.place and function.place.in_user_code):
        return None
    own = (callee_name(instr) for block in function.blocks for instr in block.body if instr.op == "call")
    if sum(name == "host:__cudaPushCallConfiguration" for name in own) < _MANY_LAUNCHES:
        return None
    blocks = remainder.blocks_under(program, function.blocks)
    if not all(_HARMLESS.match(link_name(name)) for name in _outside(program, blocks)):
        return None
    kernels = remainder.kernels_under(program, [function])
    on_device = remainder.blocks_under(program, [block for kernel in kernels for block in kernel.blocks])
    is_known = all(map(is_modelled, _outside(program, on_device)))
    if not is_known or any(manages_memory(program, kernel) for kernel in kernels):
        return None
    named = [v for name in remainder.variables_under(program, [*blocks, *on_device]) if (v := program.variable(name))]
    if any(v.image and (v.image.addresses or (v.space == Space.STATIC and not v.read_only)) for v in named):
        return None  # it leads to further variables, or is the host's own
    return Dispatcher(kernels, [v.name for v in named if not v.read_only and v.space != Space.SHARED])


def _outside(program: Program, blocks: list[Block]) -> set[str]:
    """The functions with no body that they call. A call through a pointer has no name."""
    names = {callee_name(instr) or "" for block in blocks for instr in block.body if instr.op == "call"}
    return {name for name in names if not (name and program.function(name))}


def _put_off(run: Run, function: Function, dispatcher: Dispatcher, state: State, given: list[Value]) -> bool:
    params = function.params
    if len(given) != len(params) or any(not isinstance(key, tuple) for key in state.notes):
        return False
    args = [packing.as_type(run, state, value, param.type) for value, param in zip(given, params, strict=True)]
    args = [arg._replace(targets=tuple(access.feasible(state, arg))) if isinstance(arg, Ptr) else arg for arg in args]
    is_signless = any(isinstance(arg, Int) and arg.poly in run.signless for arg in args)
    if is_signless or (changed := _changed(run, dispatcher, state, args)) is None:
        return False
    if run.checking:
        mode = {name: getattr(run, name) for name in ("calls", "instr", "rounds", "summarising", "unrolled")}
        run.put_off.append(Call(function, dispatcher, state.fork(), args, changed, mode | {"frames": list(run.frames)}))
    run.pace.was_hasty = True
    run.accepted = run.accepted or state.context
    run.launches += 1
    run.ended.append(state.context)
    for obj in changed:
        memory.forget(run, state, obj)
    return True


def _changed(run: Run, dispatcher: Dispatcher, state: State, args: list[Value]) -> list[Object] | None:
    """All that the call may write. None unless its pointers lead to plain buffers, with one place in each."""
    pointers = [arg.targets for arg in args if isinstance(arg, Ptr)]
    if any(len(targets) != 1 for targets in pointers):
        return None
    places = {(obj, at) for ((_, obj, at),) in pointers if obj.space != Space.CODE}
    buffers = [*dict.fromkeys(obj for ((_, obj, _),) in pointers if obj.space != Space.CODE)]
    named = [memory.static(run, name) for name in dispatcher.variables]
    changed = buffers + [obj for obj in named if obj.space != Space.CONSTANT]
    if len(places) > len(buffers) or not all(map(_is_buffer, buffers)):
        return None
    if not all(holds_little(run, state, obj) for obj in changed):
        return None
    goals = (~memory.contents_of(run, state, obj).dead & between(at, ZERO, obj.size) for obj, at in places)
    return changed if run.guessing or all(prove(state.context, goal, Effort.NORMAL) for goal in goals) else None


def _is_buffer(obj: Object) -> bool:
    is_odd = obj.row or obj.family or obj.gauge or obj.may_be_null or obj.is_optional or isinstance(obj.site, str)
    return obj.space in _BUFFERS and obj.size_known and not is_odd
