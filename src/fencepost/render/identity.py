"""What makes a finding the same one after lines have moved."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fencepost.render.source import Sources
from fencepost.results import Finding


class Identity(NamedTuple):
    kind: str
    file: str
    function: str
    source: str  # the line of the cause, or else of the access, or the missing check
    occurrence: int  # among findings that agree in all else

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()[:32]


def identities(findings: list[Finding], sources: Sources, root: Path) -> list[Identity]:
    """Spacing, comments and template arguments do not count."""
    seen: Counter[tuple[str, ...]] = Counter()
    found = []
    for finding in findings:
        place = finding.cause or finding.place
        function = finding.entry if finding.missing or not finding.frames else finding.frames[0].function
        text = " && ".join(finding.missing) or sources.line(place).partition("//")[0]
        file = os.path.relpath(os.path.realpath(place.file), os.path.realpath(root))
        key = finding.kind, file, function.partition("<")[0], "".join(text.split())
        seen[key] += 1
        found.append(Identity(*key, seen[key]))
    return found
