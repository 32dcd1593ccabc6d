"""`fencepost check` and `fencepost map`."""

import gc
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fencepost import pipeline
from fencepost.cli import progress, settings
from fencepost.cli.arguments import to_options
from fencepost.cli.output import has_colour, save, show, tell
from fencepost.config import DEVICES, Options
from fencepost.errors import UsageError
from fencepost.frontend.sources import LANGUAGES
from fencepost.record import trace as traces
from fencepost.render import html, json, maps, sarif, text
from fencepost.results import Report
from fencepost.review import baseline, ignores, since

_STATUS = {"safe": 0, "fault": 1, "unknown": 3}
_MOST_ROWS = 1024


def _options(args: Namespace) -> Options:
    settings.apply(args)
    if args.output and (args.output.suffix in (*LANGUAGES, ".h") or args.output == getattr(args, "trace", None)):
        raise UsageError(f"-o {args.output} would overwrite an input")
    if args.output and not args.output.parent.is_dir():
        raise UsageError(f"cannot write {args.output}: its folder does not exist")
    return to_options(args)


def _run(options: Options, trace: traces.Trace | None = None) -> Report:
    gc.set_threshold(200_000, 20, 100)  # terms are many, long-lived and hardly cyclic
    with progress.bar() as advance:
        return pipeline.check(options, tell, advance, trace)


def _emit(args: Namespace, renderers: dict[str, Callable[[bool], str]]) -> None:
    if args.output:
        save(renderers[args.format](False), args.output)
    show(renderers["text" if args.output else args.format](has_colour()))


def check(args: Namespace) -> int:
    if args.trace and (args.entry or args.assume or args.since):
        raise UsageError("--trace checks what was recorded, so it takes no --entry, --assume or --since")
    options = replace(_options(args), sketch=args.format == "html")
    trace = traces.read(args.trace) if args.trace else None
    if trace and not args.arch and (recorded := max((event.arch for event in trace.launches), default=0)):
        options = replace(options, arch=min(DEVICES, key=lambda name: abs(int(name[3:]) - recorded)))
    if args.update_baseline and not args.baseline:
        raise UsageError("--update-baseline needs --baseline FILE")
    known = (
        baseline.read(args.baseline) if args.baseline and (args.baseline.exists() or not args.update_baseline) else []
    )
    if args.since:
        since.resolve(options, args.since)  # fails before the long part
    is_whole = not (trace or options.entry or options.shard[1] > 1)
    report = ignores.apply(_run(options, trace), is_whole)
    if args.baseline:
        known = baseline.write(report, args.baseline, known, is_whole) if args.update_baseline else known
        report = baseline.apply(report, args.baseline, known, is_whole)
    if args.since:
        report = since.apply(report, options, args.since, _run)
    if args.reproducer:
        from fencepost import reproducers

        written, notices = reproducers.write_all(report.findings, args.reproducer, trace)
        report.notices += notices
        for path in written:
            tell(f"wrote {path}")
    _emit(
        args,
        {
            "text": lambda colour: text.render(report, colour),
            "json": lambda _: json.render(report),
            "sarif": lambda _: sarif.render(report, since.repository(Path()) or Path()),
            "html": lambda _: html.render(report),
        },
    )
    if any(finding.status == "new" for finding in report.findings):
        return _STATUS["fault"]
    return _STATUS["unknown"] * (args.unknown != "pass" and not all(unknown.ignored for unknown in report.unknown))


def chart(args: Namespace) -> int:
    axes = args.over
    if len(axes) > 2 or len({axis.name for axis in axes}) < len(axes):
        raise UsageError("--over takes one input, or two different ones")
    if axes[1:] and axes[1].hi - axes[1].lo >= _MOST_ROWS:
        raise UsageError(f"the second --over is limited to {_MOST_ROWS} values; put the longer range first")
    report = _run(_options(args))
    if not report.maps:
        tell(text.render(report))
        return _STATUS["unknown"]
    _emit(
        args,
        {
            "text": lambda colour: maps.as_text(report, colour),
            "json": lambda _: maps.as_json(report),
            "svg": lambda _: maps.as_svg(report.maps[0]),
            "html": lambda _: html.render_map(report),
        },
    )
    return _STATUS[report.maps[0].verdict]
