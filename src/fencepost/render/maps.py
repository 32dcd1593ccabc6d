"""A map as ranges, as a strip for the terminal, as JSON and as a picture."""

from __future__ import annotations

import json
from html import escape
from typing import Any

from fencepost.config import Axis
from fencepost.render.json import SCHEMA
from fencepost.render.source import plain
from fencepost.render.text import Painter, assuming
from fencepost.results import Map, Range, Report, Row

_COLUMNS, _LINES, _MOST_LISTED = 96, 32, 24
_SIGNS = (("safe", "."), ("unknown", "?"), ("fault", "#"))  # from the best to the worst
COLOURS = {"safe": "#cfe8d5", "unknown": "#e9a820", "fault": "#c62828"}
_WIDTH, _LEFT, _TOP = 800, 70, 26


def as_json(report: Report) -> str:
    chart = report.maps[0]
    rows = [_row(chart, row) for row in chart.rows]
    document: dict[str, Any] = {"schema": SCHEMA, "verdict": chart.verdict, "entry": chart.entry}
    document["over"] = [{"name": name, "from": lo, "to": hi} for name, lo, hi in chart.axes]
    if chart.axes[1:]:
        numbered = list(enumerate(rows, chart.axes[1].lo))
        document |= {key: [[list(r), [n, n]] for n, row in numbered for r in row[key]] for key in rows[0]}
    else:
        document |= rows[0]
    return json.dumps(
        document | {"replayed": chart.replayed, "reasons": chart.reasons, "assumptions": report.assumptions}
    )


def _row(chart: Map, row: Row) -> dict[str, list[Range]]:
    return {"faulting": row.faulting, "unknown": row.unknown, "safe": chart.safe(row)}


def title(chart: Map) -> str:
    over = " and ".join(f"{name} = {lo}..{hi}" for name, lo, hi in chart.axes)
    return plain(f"{chart.entry} over {over}" + "".join(f", at {name} = {n}" for name, n in chart.pinned.items()))


def _count(ranges: list[Range]) -> int:
    return sum(hi - lo + 1 for lo, hi in ranges)


def _listed(ranges: list[Range]) -> str:
    texts = [str(lo) if lo == hi else f"{lo}-{hi}" for lo, hi in ranges[:_MOST_LISTED]]
    return ", ".join(texts) + f", and {len(ranges) - _MOST_LISTED} more ranges" * (len(ranges) > _MOST_LISTED)


def legend(chart: Map) -> dict[str, str]:
    """By verdict."""
    rows, found = [_row(chart, row) for row in chart.rows], {}
    for verdict, key in (("fault", "faulting"), ("unknown", "unknown"), ("safe", "safe")):
        count = sum(_count(row[key]) for row in rows)
        ranges = f": {_listed(rows[0][key])}" * bool(count and not chart.axes[1:])
        found[verdict] = f"{count:,} {key}{ranges}"
    return found


def _cells(row: Row, axis: Axis, width: int) -> list[int]:
    """Each takes the worst of its sizes, as an index into _SIGNS."""
    cells, span = [0] * width, axis.hi - axis.lo + 1
    for level, ranges in ((1, row.unknown), (2, row.faulting)):
        for lo, hi in ranges:
            first, last = ((n - axis.lo) * width // span for n in (lo, hi))
            cells[first : last + 1] = [level] * (last - first + 1)
    return cells


def _grid(chart: Map, columns: int, lines: int) -> dict[int, list[int]]:
    """Lines by the index of their first row."""
    axis, step = chart.axes[0], -(-len(chart.rows) // lines)
    rows = [_cells(row, axis, min(columns, axis.hi - axis.lo + 1)) for row in chart.rows]
    return {n: [max(cells) for cells in zip(*rows[n : n + step], strict=True)] for n in range(0, len(rows), step)}


def as_text(report: Report, colour: bool = False) -> str:
    chart, paint = report.maps[0], Painter(colour)
    axis, grid = chart.axes[0], _grid(chart, _COLUMNS, _LINES)
    labels = {n: "".join(f"{plain(a.name)}={a.lo + n} " for a in chart.axes[1:]) for n in grid}
    margin, width = max(map(len, labels.values())) + 2, len(grid[0])
    lines = [paint("strong", title(chart)), ""]
    lines += [labels[n].rjust(margin) + "".join(paint(*_SIGNS[cell]) for cell in cells) for n, cells in grid.items()]
    lines += [" " * margin + f"{axis.lo} " + str(axis.hi).rjust(width - len(str(axis.lo)) - 1), ""]
    lines += [f"  {paint(verdict, dict(_SIGNS)[verdict])} {text}" for verdict, text in legend(chart).items()]
    lines += [
        f"  unknown because {plain(reason)}" for reason in chart.reasons if any(row.unknown for row in chart.rows)
    ]
    return "\n".join([*lines, f"  {chart.replayed:,} sizes were replayed", *assuming(report)])


def as_svg(chart: Map) -> str:
    axis, grid = chart.axes[0], _grid(chart, _WIDTH // 2, 200)
    height = max(36 / len(grid), min(8, 400 / len(grid)))
    bottom, unit = _TOP + height * len(grid), _WIDTH / len(grid[0])
    parts = [
        f'<rect width="100%" height="100%" fill="#fff"/>'
        f'<text x="{_LEFT}" y="16" font-weight="bold">{escape(title(chart))}</text>'
    ]
    parts.append(f'<rect x="{_LEFT}" y="{_TOP}" width="{_WIDTH}" height="{bottom - _TOP:g}" fill="{COLOURS["safe"]}"/>')
    for line, cells in enumerate(grid.values()):
        starts = [n for n in range(len(cells)) if not n or cells[n] != cells[n - 1]]
        for start, end in zip(starts, [*starts[1:], len(cells)], strict=True):
            if cells[start]:
                verdict = _SIGNS[cells[start]][0]
                box = f'x="{_LEFT + start * unit:g}" y="{_TOP + line * height:g}"'
                box += f' width="{(end - start) * unit:g}" height="{height:g}"'
                parts.append(f'<rect class="{verdict}" {box} fill="{COLOURS[verdict]}" shape-rendering="crispEdges"/>')
    for size in sorted({axis.lo + (axis.hi - axis.lo) * n // 4 for n in range(5)}):
        x = _LEFT + _WIDTH * (size - axis.lo + 0.5) / (axis.hi - axis.lo + 1)
        parts.append(
            f'<path d="M{x:g} {bottom:g}v4" stroke="#555"/>'
            f'<text x="{x:g}" y="{bottom + 17:g}" text-anchor="middle">{size}</text>'
        )
    for other in chart.axes[1:]:
        for size, y in ((other.lo, _TOP + 10), (other.hi, bottom)):
            parts.append(f'<text x="{_LEFT - 6}" y="{y:g}" text-anchor="end">{size}</text>')
    for n, (verdict, text) in enumerate(legend(chart).items()):
        x = _LEFT + 200 * n
        parts.append(f'<rect x="{x}" y="{bottom + 28:g}" width="12" height="12" fill="{COLOURS[verdict]}"/>')
        parts.append(f'<text x="{x + 18}" y="{bottom + 39:g}">{text.partition(":")[0]}</text>')
    frame = f'viewBox="0 0 {_WIDTH + 2 * _LEFT} {bottom + 48:g}" font-family="sans-serif" font-size="13" role="img"'
    parts.insert(0, f"<title>{escape(title(chart))}</title>")
    return f'<svg xmlns="http://www.w3.org/2000/svg" class="map" {frame}>{"".join(parts)}</svg>'
