"""A kernel of one thread, such as one that builds objects with virtual functions on the device, or a library's scan.

Nothing races with it, so it changes memory as the host does, and the host goes on from the state in which it ends.
That is worth its cost if the kernel allocates or frees, or if the run follows what buffers hold.
"""

from __future__ import annotations

from fencepost.ir.kernels import manages_memory, shared_use
from fencepost.ir.nodes import Function, Space
from fencepost.ir.remainder import functions_under
from fencepost.symex.merge import merge_all
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.terms import Poly


def applies(run: Run, host: State, kernel: Function, shape: list[Poly]) -> bool:
    if [host.context.range(n) for n in shape] != [*[(1, 1)] * 6, (0, 0)]:
        return False
    if not (run.deep and not run.guessing) and not manages_memory(run.program, kernel):
        return False
    launches = any(function.is_kernel for function in functions_under(run.program, kernel.blocks))
    return not (launches or shared_use(run.program, kernel).static_bytes)


def hand_over(run: Run, host: State, ends: list[State]) -> None:
    """`ends` are the paths on which the thread returns."""
    for end in merge_all(run, ends):
        changed = [obj for obj, held in end.memory.items() if held is not host.memory.get(obj)]
        for obj in changed:
            if obj.space not in (Space.LOCAL, Space.SHARED):
                host.memory[obj] = end.memory[obj]
                run.touch(obj.site)
        host.context, host.guards, host.totals = end.context, end.guards, end.totals
        host.recent = {obj: seen for obj, seen in end.recent.items() if obj.space != Space.LOCAL}
