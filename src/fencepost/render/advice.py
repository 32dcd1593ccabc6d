"""One line on how to repair a finding, chosen by its cause."""

import re

from fencepost.ir import spaces
from fencepost.results import Finding

_BY_KIND = {
    "use-after-free": "keep the block alive until this use, or take the pointer again after it moves",
    "double-free": "give the block one owner, and clear each other pointer to it",
    "misaligned": "pad each row to the width of this access, or take a scalar path for other sizes",
    "invalid-launch": "cap this size of the launch, and loop over the rest inside the kernel",
    "wrong-space": "allocate this buffer on the side that uses it",
    "null-pointer": "test the pointer before this access",
    "assertion": "refuse this input on the host, before the launch",
    "empty-input": "return early when an input is 0",
    "rejection": "accept this input if it is valid, or rule it out with --assume",
}
_NEAR = 2**20  # bytes past a buffer, up to which a larger one is a sensible repair


def advice(finding: Finding) -> str:
    cause, overrun = finding.cause_detail, finding.overrun
    if finding.missing:
        return "add the missing check with TORCH_CHECK"
    if finding.kind == "invalid-launch" and "empty" in finding.message:
        return "round the size of the launch up, or skip the launch when it is 0"
    if finding.kind == "invalid-launch" and "shared memory" in finding.message:
        return "work in tiles of a fixed size, or raise the limit with cudaFuncSetAttribute if the device has room"
    if finding.kind == "use-after-free" and "last tensor" in cause:
        return "keep the tensor in a variable for as long as its pointer is used"
    if finding.kind == "wrong-space" and re.search(r", which is on the [CG]PU,", finding.message):
        return "use a copy on this side, from `.cpu()` or `.to(device)`"
    if limit := spaces.behind(finding.message):
        return limit.advice
    if finding.kind in _BY_KIND:
        return _BY_KIND[finding.kind]
    line = f"line {(finding.cause or finding.place).line}"
    if "unsigned" in cause and " - " in cause:
        return f"the subtraction at {line} goes below zero: compare before it, or make it signed and test the result"
    if re.match(r"-\d+ does not fit .* is read as", cause):
        return f"a negative value becomes unsigned at {line}: test it first, or keep the arithmetic signed"
    if cause or overrun is None:
        return (
            f"widen the arithmetic at {line} to 64 bits, by a cast on an operand"
            if cause
            else "pass the start of the block"
        )
    verb = "load" if finding.message.startswith("read") else "store"
    needed = overrun.offset + overrun.length
    if overrun.offset < 0 or needed - overrun.size > _NEAR:
        return f"guard this {verb}, or clamp its index"
    return f"guard this {verb}, or allocate more: on this input it needs {needed:,} bytes, not {overrun.size:,}"
