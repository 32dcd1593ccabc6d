"""A write to shared memory races only with reads between the same two barriers. Errs toward more races.

An epoch is named by the barrier that opens it, so that what one pass over a kernel has found holds for the next.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from fencepost.ir.nodes import Instr
from fencepost.symex.obligations import Stack
from fencepost.symex.values import Object
from fencepost.terms import Poly

if TYPE_CHECKING:
    from fencepost.symex.history import Write

Name = Stack | None  # None for the start of the kernel


class Rival(NamedTuple):
    """What is true of all the contested writes of one instruction."""

    names: frozenset[Name] | None  # of the epochs in which they race; None for all
    place: tuple[Poly, Poly] | None  # their offset and length
    is_by_first: bool  # no thread makes them but the first of its block


_ANY = Rival(None, None, False)


@dataclass(eq=False)
class Windows:
    opened: dict[int, Stack] = field(default_factory=dict)
    _rivals: dict[tuple[Object, Instr], Rival] = field(default_factory=dict)
    _joined: list[frozenset[Name]] = field(default_factory=list)

    def _names(self, epochs: Iterable[int]) -> frozenset[Name]:
        return frozenset(map(self.opened.get, epochs))

    def add(self, write: Write, is_late: bool, is_by_first: bool) -> bool:
        """Returns whether it tells nothing new. A late write is one that no barrier has published."""
        names, place = self._names(write.epochs), (write.offset, write.length)
        known = self._rivals.get(key := (write.object, write.site))
        old = known or Rival(names, place, is_by_first)
        if is_late or old.names is None:
            self._rivals[key] = _ANY
        else:
            self._rivals[key] = Rival(
                old.names | names, place if place == old.place else None, old.is_by_first & is_by_first
            )
        return self._rivals[key] == known

    def join(self, epochs: Iterable[int]) -> bool:
        """These may be one, as the end of a round and the start of the next are. Returns whether that is no news."""
        names = self._names(epochs)
        if len(names) < 2 or any(names <= group for group in self._joined):
            return True
        apart = [group for group in self._joined if group.isdisjoint(names)]
        self._joined = [*apart, names.union(*(group for group in self._joined if group not in apart))]
        return not self._rivals

    def rivals(self, obj: Object, sites: Iterable[Instr], epochs: Iterable[int]) -> dict[Instr, Rival]:
        """Those of the sites that may race with a read in these epochs."""
        names = self._names(epochs)
        names = names.union(*(group for group in self._joined if not group.isdisjoint(names)))
        known = {site: self._rivals.get((obj, site), _ANY) for site in sites}
        return {site: rival for site, rival in known.items() if rival.names is None or rival.names & names}
