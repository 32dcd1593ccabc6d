"""Notes what the host compares its input with, so that a later run can be given what it looks for."""

from __future__ import annotations

import re
from collections.abc import Callable

from fencepost.ir.labels import SEPARATORS
from fencepost.ir.nodes import Const, Instr, Space
from fencepost.replay.operations import LISTENER
from fencepost.replay.plan import Miss
from fencepost.replay.values import Pointer, Registers, Step, Value
from fencepost.replay.world import World

COMPARES = re.compile(
    r"strn?(case)?cmp$|strstr$|(mem|b)cmp$|.*basic_string.*::(compare|r?find)\(|bool std::operator==<"
)
FINDS_LETTER = re.compile(r".*basic_string.*::r?find\(char,")
SEARCHES = ("strstr", "strchr", "strrchr")
_MOST_KEPT = 400


class Listener:
    def __init__(self, world: World, passage: Callable[[], tuple[str, int, int] | None]) -> None:
        self.world, self.is_on, self._passage = world, world.plan.surveys, passage

    def texts(self, places: list[Value], a: bytes, b: bytes) -> None:
        for place, seen, wanted in zip(places, (a, b), (b, a), strict=True):
            region = place.region if type(place) is Pointer else None
            if not (region and region.space == Space.STATIC and self.world.is_fixed(region)):
                self.note(wanted, seen, wanted)

    def search(self, text: bytes, sought: bytes) -> None:
        """A search for a separator wants numbers on both its sides."""
        if len(sought) == 1 and sought in SEPARATORS.encode():
            is_split = text[:1].isdigit() and sought in text
            self.note((SEPARATORS, sought), text, text if is_split else b"3%s3" % sought)

    def number(self, instr: Instr, seen: Value, wanted: Value) -> None:
        if type(seen) is int and type(wanted) is int and wanted not in (0, -1):
            self.note((instr, wanted), seen, wanted)

    def note(self, key: object, seen: bytes | int, wanted: bytes | int) -> None:
        outcome = self.world.outcome
        if not self.is_on or self.world.thread:
            return
        if seen == wanted:
            outcome.hits.add(key)
        elif outcome.misses.pop(key, None) or len(outcome.misses) < _MOST_KEPT:
            outcome.misses[key] = Miss(seen, wanted, self._passage())


def around(step: Step, instr: Instr, operands: list[int]) -> Step:
    """The step, heard if it compares a number with a constant."""
    is_test = instr.op == "icmp" and isinstance(instr.args[1], Const)
    if not (is_test and instr.place and instr.place.in_user_code):
        return step

    def heard(r: Registers) -> None:
        if r[LISTENER].is_on:
            r[LISTENER].number(instr, r[operands[0]], r[operands[1]])
        step(r)

    return heard
