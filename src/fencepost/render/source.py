"""The user's text, for a report."""

import re
from collections.abc import Mapping
from pathlib import Path

from fencepost.ir.nodes import Place


def plain(text: str) -> str:
    """Without what could steer a terminal, reorder a line, or fail to encode."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]", "?", text.replace("\t", " "))


class Sources:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._lines = {name: re.split(r"\r\n?|\n", text) for name, text in texts.items()}

    def lines(self, file: str) -> list[str]:
        if file not in self._lines:
            try:
                self._lines[file] = Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
            except (OSError, ValueError):
                self._lines[file] = []
        return self._lines[file]

    def line(self, place: Place) -> str:
        return "".join(self.lines(place.file)[place.line - 1 : place.line]).strip() if place.line else ""
