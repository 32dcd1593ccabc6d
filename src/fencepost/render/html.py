"""The report as one page. It holds no script and loads nothing."""

from __future__ import annotations

import hashlib
import html
from collections import Counter
from pathlib import Path

from fencepost.ir.nodes import Overrun, Place
from fencepost.render import maps, text, witness
from fencepost.render.advice import advice
from fencepost.render.source import Sources, plain
from fencepost.results import Finding, Map, Report

_AROUND = 2  # lines
_WHOLE_FILE = 400  # lines; of a longer file only those near an access are shown
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_ORDER = ("proved", "unknown", "faulty")


def _t(value: object) -> str:
    return html.escape(plain(str(value)))


def page(title: str, body: str) -> str:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    head += f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><title>fencepost: {_t(title)}</title>'
    document = f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>{body}</body></html>'
    return document.encode("ascii", "xmlcharrefreplace").decode()


def _styled(parts: list[str]) -> str:
    style = Path(__file__).with_name("report.css").read_text()
    return "\n".join([f'<style>{style}</style><div class="fencepost">', *parts, "</div>"])


def render(report: Report) -> str:
    return page(report.verdict, fragment(report))


def render_map(report: Report) -> str:
    chart = report.maps[0]
    return page(
        maps.title(chart), _styled([_heading(chart.verdict, maps.title(chart)), _map(chart), *_assumptions(report)])
    )


def fragment(report: Report) -> str:
    """For a notebook too."""
    sources = Sources(report.texts)
    parts = [
        _heading(report.verdict, text.headline(report)),
        *(_finding(finding, sources) for finding in report.findings),
    ]
    parts += ["<h2>Which sizes</h2>", *map(_map, report.maps)] if report.maps else []
    parts += _list("Undecided", [f"{_link(u.place)} {_t(u.reason)}" for u in report.unknown])
    parts += _list("Fixed", [f"{_t(f.file)}:{f.line} {_t(f.kind)}; {_t(f.note)}" for f in report.fixed])
    parts += _list("Warnings", [f"{_link(notice.place)} {_t(notice.text)}" for notice in report.notices])
    files = sorted({place.file for place in report.marks})
    parts += ["<h2>Accesses</h2>", *(_file(file, report, sources) for file in files)] if files else []
    return _styled([*parts, *_assumptions(report)])


def _heading(verdict: str, words: str) -> str:
    return f'<h1><span class="badge {verdict}">{verdict}</span> {_t(words)}</h1>'


def _list(title: str, items: list[str]) -> list[str]:
    return [f"<h2>{title}</h2><ul>", *(f"<li>{item}</li>" for item in items), "</ul>"] if items else []


def _assumptions(report: Report) -> list[str]:
    return _list("Assuming", list(map(_t, report.assumptions)))


def _map(chart: Map) -> str:
    lines = [*maps.legend(chart).values(), *(chart.reasons if any(row.unknown for row in chart.rows) else ())]
    return f"<section>{maps.as_svg(chart)}{'<br>'.join(map(_t, lines))}</section>"


def _anchor(file: str, line: int) -> str:
    return f"f{hashlib.sha256(plain(file).encode()).hexdigest()[:8]}-{line}"


def _link(place: Place) -> str:
    return f'<a href="#{_anchor(*place[:2])}"><code>{_t(place.file)}:{place.line}</code></a>' if place.file else ""


def _listing(
    file: str, sources: Sources, wanted: list[int], marks: dict[int, str], notes: dict[int, str] | None = None
) -> str:
    """Without notes it is the file's own listing, which links lead to."""
    lines, rows, last = sources.lines(file), [], None
    for n in sorted({n for at in wanted for n in range(at - _AROUND, at + _AROUND + 1) if 1 <= n <= len(lines)}):
        rows += ['<div class="line">...</div>'] * (last is not None and n > last + 1)
        anchor = f' id="{_anchor(file, n)}"' * (notes is None)
        rows.append(
            f'<div class="line"{anchor} data-line="{n}" data-mark="{marks.get(n, "")}">'
            f"{_t(lines[n - 1].expandtabs(4))}</div>"
        )
        rows += [f'<div class="line note">^ {_t(notes[n])}</div>'] if notes and notes.get(n) else []
        last = n
    return f'<div class="source">{"".join(rows)}</div>' if rows else ""


def _file(file: str, report: Report, sources: Sources) -> str:
    own = sorted(
        ((p.line, mark) for p, mark in report.marks.items() if p.file == file), key=lambda m: _ORDER.index(m[1])
    )
    counts, length = Counter(mark for _, mark in own), len(sources.lines(file))
    wanted = list(range(1, length)) if length <= _WHOLE_FILE else [line for line, _ in own]
    wanted += [u.place.line for u in report.unknown if u.place.file == file]
    summary = f"<code>{_t(file)}</code>: {', '.join(f'{n} {mark}' for mark, n in counts.items())}"
    is_open = " open" * (set(counts) != {"proved"})
    return f"<details{is_open}><summary>{summary}</summary>{_listing(file, sources, wanted, dict(own))}</details>"


def _finding(finding: Finding, sources: Sources) -> str:
    status = f' <span class="badge">{finding.status}</span>' * (finding.status != "new")
    shown = [(finding.cause, "cause", finding.cause_detail)] if finding.cause else []
    shown.append(
        (
            finding.place,
            "faulty",
            "; ".join(filter(None, (finding.detail, "" if finding.cause else finding.cause_detail))),
        )
    )
    listings = []
    for file in dict.fromkeys(place.file for place, _, _ in shown):
        here = [(place.line, mark, note) for place, mark, note in shown if place.file == file]
        marks, notes = {n: mark for n, mark, _ in here}, {n: note for n, _, note in here}
        listings.append(_listing(file, sources, list(marks), marks, notes))
    code = {
        "Smallest input" if finding.smallest and not finding.recorded else "Failing input": witness.whole(finding),
        "Faults only when": ", and ".join(finding.condition),
        "Missing check": " && ".join(finding.missing),
        "Proved safe with": finding.guard,
        "Thread": finding.block and f"block {finding.block}, thread {finding.thread}",
    }
    facts = {name: f"<code>{_t(value)}</code>" for name, value in code.items() if value}
    facts["Calls"] = "<br>".join(f"{_t(frame.function)} at {_link(frame.place)}" for frame in finding.frames)
    facts["Also at"] = ", ".join(map(_link, finding.also))
    facts["On the GPU"] = _t("; ".join(finding.recorded.errors)) if finding.recorded else ""
    facts |= {"Advice": _t(advice(finding)), "Replayed": _t(finding.replay), "Note": _t(finding.note)}
    return (
        f'<section class="finding"><h3><span class="badge fault">{finding.kind}</span>{status} '
        f"{_t(finding.message)}</h3>"
        f'<p class="where">{_link(finding.place)} from {_t(finding.entry)}</p>{"".join(listings)}'
        f"{_drawing(finding.overrun) if finding.overrun else ''}"
        f"<dl>{''.join(f'<dt>{name}</dt><dd>{value}</dd>' for name, value in facts.items() if value)}</dl></section>"
    )


def _drawing(overrun: Overrun) -> str:
    """To scale, except that the access is wide enough to see, and a long gap is cut."""
    name, size, offset, length = overrun
    start, width, room = 240, 460, 150
    scale = width / max(size, 1)
    gap = max(offset - size, -offset - length, 0)
    before = offset < 0
    outside = min(-offset if before else offset + length - size, length)
    edge, space = start if before else start + width, min(max(gap * scale, 6 * bool(gap)), room)
    out, inside = min(max(outside * scale, 8), 80), min(length - outside, size) * scale
    x = edge - space - out if before else edge + space - inside
    label = f"bytes {offset:,} to {offset + length - 1:,}"
    anchor, label_x = ("start", x) if before else ("end", x + out + inside)
    return (
        f'<svg class="buffer" viewBox="0 0 940 84" font-size="13" role="img"><title>{_t(label)}</title>'
        f'<rect x="{start}" y="24" width="{width}" height="32" fill="{maps.COLOURS["safe"]}" stroke="#1a7f37"/>'
        f'<path d="M{edge} 40h{-space if before else space:g}" stroke="#c62828" stroke-dasharray="4 3"/>'
        f'<rect class="stray" x="{x:g}" y="24" width="{out + inside:g}" height="32" fill="#c62828" fill-opacity=".85"/>'
        f'<text x="{start + width // 2}" y="45" text-anchor="middle">{_t(name)}</text>'
        f'<text x="{start}" y="74" text-anchor="middle">0</text>'
        f'<text x="{start + width}" y="74" text-anchor="middle">{size:,}</text>'
        f'<text x="{label_x:g}" y="16" text-anchor="{anchor}" fill="#b71c1c" font-weight="600">{label}</text></svg>'
    )
