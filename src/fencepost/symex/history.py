"""Records of writes that cannot be held as cells, because their place is symbolic or they stand for many."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from fencepost.ir.nodes import Image, Instr
from fencepost.prover import Context
from fencepost.symex.state import Contents
from fencepost.symex.stripes import Stripe
from fencepost.symex.values import Object, Pack, Row, Value
from fencepost.terms import Atom, Cond, Poly, all_of, ge, le, mark, variable
from fencepost.terms.poly import Range


class Fill(NamedTuple):
    byte: int


class Copy(NamedTuple):
    source: Contents
    offset: Poly
    shuffled: int = 0  # if so, the size of the elements that arrive in any order
    origin: Object | None = None  # that held the source


class Foreign(NamedTuple):
    """Bytes of a file. An integer at a fixed place among them is an input."""

    label: str


class Add(NamedTuple):
    """An atomic addition."""

    amount: Poly
    found: Poly | None = None  # what was there before
    parts: tuple[Write, ...] | None = None  # of the tally that it adds; see tallies.py
    limit: tuple[Atom, Poly] | None = None  # a thread makes it in no later round if it finds more; see queues.py
    winners: tuple[int, Poly] | None = None  # its launch's rank, and the most times that this makes it; see claims.py


class Within(NamedTuple):
    """Integers of one size (0: of any), of which a condition on `value` is assumed."""

    size: int
    value: Atom
    holds: Cond


class Rising(NamedTuple):
    """A variable of a loop that none of its `rounds` lowers."""

    before: Atom
    after: Poly
    rounds: Poly


@dataclass(eq=False)
class Related:
    """The values that a loop's own variables had in the rounds that have been asked for, so that all readers agree."""

    round: Atom
    origins: dict[Atom, tuple[Atom, Poly]] = field(default_factory=dict)  # the variable and the round of each value
    sums: list[Rising] = field(default_factory=list)
    asked: dict[Poly, None] = field(default_factory=dict)  # the rounds of those that reads have seen, oldest first
    _values: dict[tuple[Atom, Poly], Poly] = field(default_factory=dict)

    def value(self, own: Atom, number: Poly) -> Poly:
        if (own, number) not in self._values:
            value = self._values[own, number] = variable(own.name, own.lo, own.hi, "data")
            self.origins[value.top] = own, number
        return self._values[own, number]


@dataclass(eq=False)
class Write:
    object: Object
    site: Instr
    context: Context  # necessary for the write to happen
    guards: tuple[Cond, ...]  # sufficient for it to happen
    offset: Poly
    length: Poly
    what: Value | Fill | Copy | Foreign | Add | Image | Within | None
    epochs: frozenset[int] = frozenset()
    coordinates: tuple[Atom, ...] = ()  # the block, thread and loop counters that tell its executions apart
    related: Related | None = None  # once its innermost loop has ended
    added: Poly | None = None  # by a plain store that increments what is there
    member: int = 0  # its offset in a struct that is written whole
    branches: tuple[Cond, ...] = ()  # the guards, for a thread that has reached the round; a loop does not change them

    def as_addition(self) -> Write:
        assert self.added is not None
        return replace(self, what=Add(self.added))

    @cached_property
    def stripe(self) -> Stripe:
        return Stripe.of(self.context, self.offset, self.length)


class Limits(NamedTuple):
    lowers: tuple[Poly, ...] = ()
    uppers: tuple[Poly, ...] = ()


class Guess(NamedTuple):
    """What one instruction writes, as bounds that every execution of it must be shown to keep."""

    offset: Limits
    value: Limits | None  # None: anything
    stride: int  # offsets are `phase` modulo this
    phase: int
    added: Poly | None = None  # for an atomic addition, the most that all of its executions add
    patience: int = 2  # how many more times a bound that fails may be replaced by a looser one
    stripes: tuple[Stripe, ...] = ()  # all that it may touch
    course: Limits = Limits()  # of the offset, in terms of the round that writes


Site = tuple[Instr, int]  # and the member


@dataclass(eq=False)
class Guesses:
    """For writes that a read may see although they come later in the code: other threads', or earlier rounds'."""

    known: dict[tuple[Object, int], dict[Site, Guess]] = field(default_factory=dict)  # by object and size of read
    round: Atom | None = None  # of the running one, if they stand for earlier rounds
    uncovered: set[Object] = field(default_factory=set)  # where a read has found no sure write


class Element(NamedTuple):
    """The one of a buffer that belongs to a thread and a round; see in_place.py."""

    size: int
    number: Poly
    digits: tuple[Poly, ...]  # of the number, from the lowest


class Nest(NamedTuple):
    """One round of the loop around a table's own."""

    values: dict[Atom, Poly]
    objects: dict[Object, Object]
    first: Poly  # the number of the table's first row, among those of all rounds


class Rows(NamedTuple):
    """If the guards hold, each k below `filled` has `slot` at `start + k*stride`, with k in the place of `round`."""

    start: Poly
    stride: int
    filled: Poly
    round: Atom
    slot: Pack
    blocks: dict[Object, Row]  # that are another block for each k
    made: dict[Object, Contents]  # those of them that round k has allocated, and what it has left in each
    own: dict[Atom, Range]  # variables that may have another value for each k
    facts: Cond  # on those
    seen: dict[Poly, tuple[Pack, Cond]]  # the slots that have been read, with their facts
    marks: Object | None = None  # for each pointer in the slot; see marks.py
    origins: tuple[tuple[Atom, Related, Atom, Poly], ...] = ()  # own variables, as some loop's in a round made from k
    spacing: int = 0  # of the numbers of the rows that are in two successive rows
    nest: Nest | None = None  # for a table that is itself in a row
    guards: tuple[Cond, ...] = ()
    spoilt: frozenset[int] | None = None  # once it has outlasted a write: the offsets of the pieces that may not hold


class Covered(NamedTuple):
    """If the guards hold, each of these bytes is written by some write of the layer."""

    guards: tuple[Cond, ...]
    start: Poly
    end: Poly

    def has(self, at: Poly, size: int) -> Cond:
        return all_of([*self.guards, ge(at, self.start), le(at + size, self.end)])


@dataclass(eq=False)
class Layer:
    """Writes in no known order. Each happens for all values of the variables ranked above `above`, except `fixed`.

    While `guesses` is set, the writes are not all known yet and the guesses stand in for them.
    """

    writes: list[Write]
    above: int | None = None
    fixed: frozenset[Atom] = frozenset()
    guesses: Guesses | None = None
    object: Object | None = None
    sites: frozenset[Instr] | None = None  # whose guesses count, if not all do
    is_set: bool = False  # the reader's thread has surely written what it reads, at one of those sites
    born: int = field(default_factory=mark)
    rows: Rows | None = None  # what is known of the layers below, and no write of its own
    appended: Poly | None = None  # from this offset on, no byte can be read before a later layer has written it
    covers: tuple[Covered, ...] = ()
    logged: int = 0  # of shared memory: the writes in the log up to here are no later than it; see barriers.py
    is_lost: bool = False  # it stands for such layers that have been dropped
    guards: tuple[Cond, ...] = ()  # of the reader's path, on which alone it hides the layers below
    # The variables of the threads or rounds that reads have lately seen, in any layer of the same launch or loop.
    seen: list[dict[Atom, Poly]] = field(default_factory=list)
    elements: dict[Hashable, dict[Atom, Poly]] = field(default_factory=dict)  # of the round that last wrote each
