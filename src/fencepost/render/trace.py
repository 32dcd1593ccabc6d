"""The calls of a trace, for `fencepost show`."""

import json
import shlex

from fencepost.record import describe
from fencepost.record.trace import VERSION, Event, Trace
from fencepost.render.source import plain


def summary(trace: Trace) -> str:
    launches = trace.launches
    total, kernels = sum(event.times for event in launches), len({event.kernel for event in launches})
    least = "at least " * (trace.status != 0)  # counts are written in full only on a normal exit
    parts = [
        f"launches: {least}{total:,}, distinct: {len(launches):,}, kernels: {kernels:,}, processes: {trace.processes}"
    ]
    parts += [f"calls not stored: {trace.dropped:,}"] * bool(trace.dropped)
    parts += [f"damaged lines: {trace.damaged}"] * bool(trace.damaged)
    return plain("; ".join([*parts, *trace.problems]))


def _shown(trace: Trace, everything: bool) -> list[Event]:
    return [event for event in trace.events if everything or event.errors or event.type in ("launch", "graph")]


def as_text(trace: Trace, everything: bool) -> str:
    status = trace.status
    end = "cut off" if status is None else f"ended by signal {-status}" if status < 0 else f"exit status {status}"
    lines = [f"{shlex.join(trace.command)} ({end})"]
    for event in _shown(trace, everything):
        remarks = [f"{event.times:,} times"] * (event.times > 1) + [f"process {event.process}"] * (trace.processes > 1)
        remarks += ["put in a graph"] * (event.type == "launch" and "Graph" in event.api)
        lines.append(f"#{event.number:<4} {describe.call(event)}" + f"   ({', '.join(remarks)})" * bool(remarks))
        frames = describe.callers(event)
        for frame in frames if everything else [min(frames, key=lambda frame: not frame.line)] if frames else []:
            lines.append(f"        from {frame.function} at {frame.file}" + f":{frame.line}" * bool(frame.line))
        lines += [f"        error: {text}" for text in describe.errors(event)]
    return "\n".join([*map(plain, lines), summary(trace)])


def as_json(trace: Trace, everything: bool) -> str:
    calls = [
        {
            "number": e.number,
            "type": e.type,
            "api": e.api,
            "process": e.process,
            "times": e.times,
            "text": describe.call(e),
        }
        | (
            {"kernel": describe.title(e.kernel), "grid": e.grid, "block": e.block, "shared": e.shared}
            if e.type == "launch"
            else {}
        )
        | {
            "arguments": describe.arguments(e),
            "stack": [f._asdict() for f in describe.callers(e)],
            "errors": describe.errors(e),
        }
        for e in _shown(trace, everything)
    ]
    return json.dumps({"schema": VERSION, "command": trace.command, "status": trace.status, "calls": calls}, indent=2)
