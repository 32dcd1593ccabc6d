"""A write to shared memory races only with reads between the same two barriers. Errs toward more races.

An epoch is named by the barrier that opens it, so that what one pass over a kernel has found holds for the next.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from fencepost.ir.nodes import Instr
from fencepost.symex.obligations import Stack
from fencepost.symex.values import Object

Name = Stack | None  # None for the start of the kernel


@dataclass(eq=False)
class Windows:
    opened: dict[int, Stack] = field(default_factory=dict)
    _racing: dict[tuple[Object, Instr], set[Name]] = field(default_factory=dict)
    _always: set[tuple[Object, Instr]] = field(default_factory=set)
    _joined: list[set[Name]] = field(default_factory=list)

    def _names(self, epochs: Iterable[int]) -> set[Name]:
        return {self.opened.get(epoch) for epoch in epochs}

    def add(self, obj: Object, site: Instr, epochs: Iterable[int] | None) -> bool:
        """A write that races in these epochs, or in all. Returns whether that was known."""
        if (key := (obj, site)) in self._always:
            return True
        if epochs is None:
            self._always.add(key)
            return False
        known, names = self._racing.setdefault(key, set()), self._names(epochs)
        is_known = names <= known
        known |= names
        return is_known

    def join(self, epochs: Iterable[int]) -> bool:
        """These may be one, as the end of a round and the start of the next are. Returns whether that was known."""
        names = self._names(epochs)
        if len(names) < 2 or any(names <= group for group in self._joined):
            return True
        apart = [group for group in self._joined if group.isdisjoint(names)]
        self._joined = [*apart, names.union(*(group for group in self._joined if group not in apart))]
        return not self._racing

    def sites(self, obj: Object, among: Iterable[Instr], epochs: Iterable[int]) -> frozenset[Instr]:
        """Those that may race with a read in these epochs."""
        names = self._names(epochs)
        names = names.union(*(group for group in self._joined if not group.isdisjoint(names)))
        return frozenset(
            site for site in among if (obj, site) in self._always or names & self._racing.get((obj, site), names)
        )
