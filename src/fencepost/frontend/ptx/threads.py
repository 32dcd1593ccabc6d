"""PTX instructions by which threads wait for each other, exchange values, or end."""

from __future__ import annotations

from fencepost.frontend.ptx import syntax
from fencepost.frontend.ptx.builder import Builder, Handler, Value
from fencepost.frontend.ptx.syntax import Malformed, Statement
from fencepost.ir.nodes import I1, I32, VOID


def _mode(s: Statement, *modes: str) -> str:
    return next(modifier for modifier in s.modifiers if modifier in modes)


def _shuffle(b: Builder, s: Statement) -> None:
    mode, (to, *valid) = _mode(s, "up", "down", "bfly", "idx"), syntax.parts(s.operands[0])
    value, step, limits = (b.read(text, I32) for text in s.operands[1:4])
    b.write(to, b.emit("shuffle", I32, value, step, limits, info=mode))
    for name in valid:
        b.write(name, _in_range(b, mode, b.apply("and", step, 31), limits))


def _in_range(b: Builder, mode: str, step: Value, limits: Value) -> Value:
    """As the PTX ISA defines shfl.sync: `limits` packs the clamp and the segment mask."""
    lane, segment = b.lane(), b.apply("and", b.apply("lshr", limits, 8), 31)
    first, within = b.apply("and", lane, segment), b.apply("xor", segment, 31)
    last = b.apply("add", first, b.apply("and", limits, within))
    if mode == "up":
        return b.compare("uge", lane, b.apply("add", last, step))
    if mode == "idx":
        return b.compare("ule", b.apply("add", first, b.apply("and", step, within)), last)
    return b.compare("ule", b.apply("add" if mode == "down" else "xor", lane, step), last)


def _vote(b: Builder, s: Statement) -> None:
    mode = _mode(s, "all", "any", "uni", "ballot")
    given = b.read(s.operands[1], I1), *(b.read(mask, I32) for mask in s.operands[2:])
    b.write(s.operands[0], b.emit("vote", I32 if mode == "ballot" else I1, *given, info=mode))


def _barrier(b: Builder, s: Statement) -> None:
    if "cluster" in s.modifiers:
        raise Malformed
    if "red" in s.modifiers and len(s.operands) == 3:
        mode = _mode(s, "popc", "and", "or")
        mine = b.read(s.operands[2], I1)
        b.write(s.operands[0], b.emit("vote", I32 if mode == "popc" else I1, mine, info=f"block_{mode}"))
        return
    whole = "sync" in s.modifiers and len(s.operands) == 1
    b.emit("barrier", VOID, info="warp" if "warp" in s.modifiers else "block" if whole else "partial")
    if "red" in s.modifiers:
        b.forget(s.operands[0])


def _fence(b: Builder, s: Statement) -> None:
    b.emit("barrier", VOID, info="fence")


def _end(b: Builder, s: Statement) -> None:
    b.call("__fp_discard" if s.name == "exit" else "llvm.trap", VOID)


_WITHOUT_EFFECT = ("nanosleep", "prefetch", "prefetchu", "pmevent", "griddepcontrol", "setmaxnreg", "pragma")
HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(_WITHOUT_EFFECT, lambda b, s: None),
    **dict.fromkeys(("bar", "barrier"), _barrier),
    **dict.fromkeys(("membar", "fence"), _fence),
    **dict.fromkeys(("exit", "trap", "brkpt"), _end),
    "shfl": _shuffle,
    "vote": _vote,
}
