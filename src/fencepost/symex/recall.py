"""What an integer read from a buffer can be, given the writes that it may see. Errs toward more values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from fencepost.ir.nodes import Image, Instr
from fencepost.prover import Context, Effort, prove
from fencepost.symex.additions import total_added
from fencepost.symex.counts import by_index
from fencepost.symex.coverage import (
    is_own_element,
    of_last_round,
    own_variables,
    renamed,
    renamed_for,
    surely_writes,
)
from fencepost.symex.history import Add, Copy, Fill, Guess, Layer, Limits, Within, Write
from fencepost.symex.hulls import Case, inside, kept_by_all, proposed, ways
from fencepost.symex.state import Contents
from fencepost.symex.stripes import Stripe
from fencepost.symex.values import COUNT, LAST_VALUE, Int, Ptr, signed_range
from fencepost.terms import (
    FALSE,
    TRUE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    any_of,
    between,
    const,
    eq,
    ge,
    ite,
    le,
    lt,
    mark,
    mod,
    variable,
    variables_in,
)

Source = TypeVar("Source")
_MOST_SOURCES = 48
_MOST_PATCHES, _MOST_APART = 4, 3
_MOST_RENAMED = 6  # variables of another thread in a value from shared memory
_FAR, _MARKERS = 256, (2**15 - 1, 2**16 - 1, 0x7F7F7F7F, 2**31 - 1)
_LONGEST_TABLE = 64  # entries of a constant table that are told apart


class Recalled(NamedTuple):
    """The value, modulo its width, for some choice of new variables that satisfies `facts`."""

    value: Poly
    facts: Cond = TRUE


class Anything(Exception):
    pass


class Search(ABC, Generic[Source]):
    """Goes back through the writes that a read may see, until some surely cover it."""

    def __init__(
        self, context: Context, at: Poly, size: int, ignore: frozenset[Instr] = frozenset(), since: int = 0
    ) -> None:
        self.context, self.at, self.size, self.ignore = context, at, size, ignore
        self.since = since  # the racing layer stands in for the ignored sites in layers newer than this
        self.born = mark()
        self.sources: list[Source] = []
        self._stripe = Stripe.of(context, at, const(size))
        self._seen: list[tuple[Layer, dict[Atom, Poly]]] = []
        self._elements: list[tuple[dict[Atom, Poly], dict[Atom, Poly]]] = []  # earlier reads' variables, and its own
        self._guessed: set[Instr] = set()
        self._awaits_guess = False  # for a write that it relies on, so that this pass will be done again
        self._has_threads = False  # among the writers
        self._is_set = False  # so nothing shows that is older than the launch, which no layer need cover
        self._overwritten = FALSE  # where the layers above the present one surely hide it
        self._sure: dict[int, Cond] = {}  # where a source surely shows, if it is the only one of its cell or layer
        self._patches: list[Poly] = []  # places that a later write surely has to itself

    @abstractmethod
    def _add(self, context: Context, when: Cond, what: object, gap: Poly, length: Poly) -> bool:
        """Adds what lies `gap` bytes into a write as a source, if that is known."""

    @abstractmethod
    def _addition(self, write: Write, layer: Layer, is_replaced: bool) -> None: ...

    @abstractmethod
    def _guessed_addition(self, added: Poly) -> None: ...

    def search(self, contents: Contents | None, racing: Layer | None = None) -> bool:
        """Whether all sources are known."""
        try:
            if racing:
                self._layer(racing)
                self._is_set = racing.is_set
            if contents:
                self._contents(contents)
        except Anything:
            return False
        return True

    def _contents(self, contents: Contents) -> None:
        covered = tried = FALSE
        lo, hi = self.context.range(self.at)
        for offset, (size, value) in contents.cells.items():
            if offset < hi + self.size and offset + size > lo:
                if self._offer(TRUE, const(offset), const(size), value) and size == self.size:
                    self._sure[len(self.sources) - 1] = eq(self.at, offset)
                covered |= between(self.at, offset, offset + size - self.size) if size > self.size else FALSE
                covered |= eq(self.at, offset) if size == self.size else FALSE
                self._patches += [const(offset)] * (size == self.size)
        for layer in reversed(contents.layers):
            if covered != tried and prove(self.context, tried := covered, Effort.FULL):
                return
            self._overwritten, first = covered, len(self.sources)
            covered |= (own := self._layer(layer))
            if len(self.sources) == first + 1:
                self._sure[first] = own
        if not self._is_set and not prove(self.context, covered, Effort.FULL):
            for layer in contents.layers:
                if layer.guesses and layer.object:
                    layer.guesses.uncovered.add(layer.object)
            raise Anything

    def _layer(self, layer: Layer) -> Cond:
        if layer.is_lost:
            raise Anything
        covered = any_of(each.has(self.at, self.size) for each in layer.covers)
        if layer.guesses:
            assert layer.object
            known = layer.guesses.known.setdefault((layer.object, self.size), {})
            self._awaits_guess |= bool(layer.covers) and not known
            self._guessed.update(site for site, _ in known)
            for guess in (guess for (site, _), guess in known.items() if layer.sites is None or site in layer.sites):
                if self._stripe.meets_any(guess.stripes) and not self._is_passed(guess, layer.guesses.round):
                    self._guess(guess)
            return covered
        covered |= FALSE if layer.appended is None else ge(self.at, layer.appended)
        for write in layer.writes:
            replaced = write.site in self.ignore and layer.born > self.since
            if not write.stripe.meets(self._stripe):
                continue
            if isinstance(write.what, Add):
                self._addition(write, layer, replaced)
            elif replaced or self._write(layer, write):
                self._awaits_guess |= replaced and write.site not in self._guessed
                covered |= surely_writes(self.context, layer, write, self.at, self.size)
        self._patches += [write.offset for write in layer.writes if self._is_patch(layer, write)]
        return all_of([covered, *(guard for guard in layer.guards if guard not in self.context.known)])

    def _is_passed(self, guess: Guess, now: Atom | None) -> bool:
        """Whether all earlier rounds have written on one side of the read, as when a loop changes a table in place."""
        if now is None or guess.course == Limits():
            return False
        then = variable("round", 0, now.hi)
        earlier, context = Rewriter({now: then}), self.context.assume(lt(then, now.poly))
        gaps = [self.at - earlier.poly(p) for p in guess.course.uppers]
        gaps += [earlier.poly(p) - self.at for p in guess.course.lowers]
        return context is None or any(prove(context, ge(gap, self.size), Effort.NORMAL) for gap in gaps)

    def _is_patch(self, layer: Layer, write: Write) -> bool:
        is_plain = layer.above is None and isinstance(write.what, Int) and write.length.value == self.size
        return is_plain and self.context.known.issuperset(write.guards)

    def _unpatched(self, context: Context) -> Cond:
        """A write no longer shows at its first or last places if those have been set since, as a table's edges are."""
        found, places = TRUE, self._patches if len(self._patches) <= _MOST_PATCHES else []
        gaps = [gap for place in places for gap in (self.at - place, place - self.at)]
        while (gap := next((gap for gap in gaps if prove(context, ge(gap), Effort.NORMAL)), None)) is not None:
            found &= ge(gap, 1)
            context, gaps = context.assume(found) or context, [g for g in gaps if g not in (gap, -gap)]
        return found

    def _write(self, layer: Layer, write: Write) -> bool:
        self._has_threads |= any(v.role != "round" for v in write.coordinates)
        if self._is_own(layer, write):
            return self._offer(all_of(self._unknown(write.context.conds)), write.offset, write.length, write.what)
        facts = [c for c in write.context.conds if layer.above is not None or c not in self.context.known]
        rewrite, what = self._renamed(layer, write, facts)
        when = all_of(c for c in map(rewrite.cond, facts) if c not in self.context.known)
        when &= _if_mine(layer, write, rewrite)
        return self._offer(when, rewrite.poly(write.offset), rewrite.poly(write.length), what)

    def _unknown(self, conds: tuple[Cond, ...]) -> list[Cond]:
        return [cond for cond in conds if cond not in self.context.known]

    def _is_own(self, layer: Layer, write: Write) -> bool:
        """Whether it is to this thread's own element of shared memory, which no other thread's can then reach."""
        if not layer.logged or write.offset != self.at or write.length.value != self.size:
            return False
        place = own_variables(layer, *(v.poly for v in write.coordinates))
        return all(v.role == "thread" for v in place) and is_own_element(
            self.context, self.at, self.size, place, layer.above or 0
        )

    def _renamed(self, layer: Layer, write: Write, facts: list[Cond]) -> tuple[Rewriter, object]:
        """New variables for the thread and the round that make the write, and what they write."""
        what = write.what
        terms = [what.poly] if isinstance(what, Int) else [what.offset] if isinstance(what, Copy) else []
        own = own_variables(layer, write.offset, write.length, *terms, *facts)
        rewrite = Rewriter(names := renamed_for(layer, write, self.at, self.size, own))
        if isinstance(what, Int) and any(v.name == LAST_VALUE for v in own):
            self._seen.append((layer, names))
        if isinstance(what, Int):
            what = Int(rewrite.poly(what.poly))
            if (earlier := of_last_round(layer, write, self.at, self.size)) is not None:
                self._elements.append((earlier, names))
        elif isinstance(what, Copy) and layer.above is not None:
            # The source's own history mentions the same variables. That is sound only if it is older than they are.
            what = what._replace(offset=rewrite.poly(what.offset)) if _older(what.source, layer.above) else None
        return rewrite, what

    def _offer(self, when: Cond, offset: Poly, length: Poly, what: object) -> bool:
        """Adds the write as a source, unless it cannot overlap the read."""
        gap = self.at - offset
        whole = mod(gap, self.size) == ZERO and mod(length, self.size) == ZERO
        overlaps = eq(gap) if whole and length.value == self.size else between(gap, 1 - self.size, length - 1)
        if _never_overlap(gap, length, self.size) or (inner := self.context.assume(when & overlaps)) is None:
            return False
        if self._overwritten is not FALSE and prove(inner, self._overwritten, Effort.NORMAL):
            return False
        if not whole and isinstance(what, Int | Ptr) and length.value == self.size:  # a cursor that counts bytes
            whole = all(prove(inner, eq(mod(place, self.size)), Effort.NORMAL) for place in (offset, self.at))
            overlaps = eq(gap) if whole else overlaps
        elif not whole and not isinstance(what, Int):
            whole = prove(inner, between(gap, 0, length - self.size), Effort.NORMAL)
        if whole and isinstance(what, Int) and what.poly.value is None:
            when &= self._unpatched(inner)
        if whole and self._add(inner, when & overlaps, what, gap, length):
            return True
        if prove(inner, FALSE, Effort.FULL):
            return False
        raise Anything

    def _guess(self, guess: Guess) -> None:
        if guess.added is not None:
            self._guessed_addition(guess.added)
            return
        offset = variable("offset", -(1 << 62), 1 << 62, "data") * guess.stride + guess.phase
        value = variable("value", *signed_range(8 * self.size + 1), "data")
        when = inside(offset, guess.offset) & inside(value, guess.value or Limits())
        self._offer(when, offset, const(self.size), None if guess.value is None else Int(value))


class Reader(Search[Recalled]):
    added = ZERO

    def recall(self, contents: Contents, racing: Layer | None = None, adding: Poly = ZERO) -> Recalled | None:
        """`adding` is what the reader itself is about to add, which is counted among the racing additions."""
        if not self.search(None, racing):
            return None
        self.added -= adding if self.added != ZERO else 0
        if not self.search(contents):
            return None
        if not self.sources:
            return Recalled(ZERO) if self._awaits_guess else None
        is_plain = len(self.sources) == 1 and not self._is_tangled(self.sources[0], contents)
        found = self._as_before(self.sources[0]) if is_plain else self._hull()
        for layer, names in self._seen if is_plain else ():
            layer.seen[:] = [names, *layer.seen[:1]]
        if self.added == ZERO:
            return found
        count = variable(COUNT, 0, max(self.context.range(self.added)[1], 0), "data")
        bounded = le(count, self.added)
        if not prove(self.context, ge(self.added), Effort.NORMAL):
            bounded |= le(count, 0)
        return Recalled(found.value + count, found.facts & bounded)

    def _as_before(self, source: Recalled) -> Recalled:
        """In the variables of earlier reads of the element, so that a tile's start and its size stay related."""
        same = {
            new.top: earlier.setdefault(v, new)
            for earlier, names in self._elements
            for v, new in names.items()
            if new.value is None and new.top in source.facts.variables | source.value.variables()
        }
        for _, names in self._elements:
            names |= {v: same[new.top] for v, new in names.items() if new.value is None and new.top in same}
        return Recalled(Rewriter(same).poly(source.value), Rewriter(same).cond(source.facts))

    def _is_tangled(self, source: Recalled, contents: Contents) -> bool:
        """Threads that combine each other's values again and again would double the formula at each barrier."""
        is_shared = bool(contents.layers and contents.layers[-1].logged)
        return is_shared and sum(v > self.born for v in source.value.variables()) > _MOST_RENAMED

    def _add(self, context: Context, when: Cond, what: object, gap: Poly, length: Poly) -> bool:
        if (found := value_written(context, what, gap, length, self.size)) is None:
            return False
        if len(self.sources) > _MOST_SOURCES:
            raise Anything
        self.sources.append(Recalled(found.value, when & found.facts))
        return True

    def _write(self, layer: Layer, write: Write) -> bool:
        """An increment that data has placed and nothing bounds is counted, as an atomic one is."""
        is_counted = (
            write.added is not None
            and isinstance(write.what, Int)
            and write.context.range(write.what.poly)[1] > signed_range(8 * self.size)[1]
            and not set(own_variables(layer, write.offset)).issubset(write.coordinates)
            and mod(self.at - write.offset, self.size) == ZERO
        )
        if is_counted:
            self._addition(write.as_addition(), layer, False)
        return not is_counted and super()._write(layer, write)

    def _addition(self, write: Write, layer: Layer, is_replaced: bool) -> None:
        once = self._resets(write, layer)
        most = ZERO if is_replaced else total_added(self.context, write, layer.above, self.size, once)
        if most is None:
            raise Anything
        self.added += most

    def _resets(self, add: Write, layer: Layer) -> tuple[Atom, ...]:
        """The rounds in each of which the counter is set anew before this addition, so that only the last counts."""
        for write in takewhile(lambda write: write is not add, layer.writes if add in layer.writes else ()):
            rounds = write.coordinates
            if (
                isinstance(write.what, Int | Fill | Copy)
                and rounds == add.coordinates[: len(rounds)]
                and all(v.role == "round" for v in rounds)
                and write.branches == add.branches[: len(write.branches)]
                and not own_variables(layer, write.offset, write.length)
                and self.context.truth(between(self.at - write.offset, 0, write.length - self.size))
            ):
                return rounds
        return ()

    def _guessed_addition(self, added: Poly) -> None:
        self.added += added

    def _hull(self) -> Recalled:
        cases = [way for s in self.sources if (inner := self.context.assume(s.facts)) for way in ways(inner, s.value)]
        limits = kept_by_all(proposed(cases, self.born), cases)
        lo = max((b.value for b in limits.lowers if b.value is not None), default=None)
        hi = min((b.value for b in limits.uppers if b.value is not None), default=None)
        if lo is None or hi is None or lo > hi:
            return self.sources[0]  # no source is feasible, so neither is the read
        if (exact := self._exact()) is not None:
            return Recalled(exact, inside(exact, limits))
        value = variable("value", lo, hi, "data")
        return Recalled(value, inside(value, limits) & self._beside_marker(value, cases))

    def _exact(self) -> Poly | None:
        """Where a few loops of the host have each set a range by a formula of the index, the latest shows."""
        if len(self.sources) > _MOST_APART or len(self._sure) < len(self.sources) or self._has_threads:
            return None
        index = self.at.variables()
        *values, found = (by_index(source.value, [source.facts], index) for source in self.sources)
        if any(v > self.born or (v.role == "data" and v not in index) for v in variables_in(*values, found)):
            return None
        for n, value in reversed(list(enumerate(values))):
            if value != found:
                may, sure = self.context.assume(self.sources[n].facts), self._sure[n]
                if variables_in(sure, above=self.born) or (may and not prove(may, sure, Effort.NORMAL)):
                    return None
                open_parts = (part for part in sure.conjuncts if not prove(self.context, part, Effort.NORMAL))
                found = ite(all_of(open_parts), value, found)
        return found

    def _beside_marker(self, value: Poly, cases: list[Case]) -> Cond:
        """A constant such as INT_MAX, for "none yet", is kept apart from the other sources."""
        marks, others = {p for _, p in cases if p.value is not None}, [case for case in cases if case[1].value is None]
        if len(marks) != 1 or not others:
            return TRUE
        marker, ranges = marks.pop(), [context.range(p) for context, p in others]
        lo, hi = min(lo for lo, _ in ranges), max(hi for _, hi in ranges)
        if not lo - _FAR <= marker.constant <= hi + _FAR or marker.constant in _MARKERS:
            return eq(value, marker) | inside(value, kept_by_all(proposed(others, self.born), others))
        return TRUE


def _if_mine(layer: Layer, write: Write, rewrite: Rewriter) -> Cond:
    """A thread that has put a ticket into shared memory reads the same one after the barrier."""
    value = write.what.poly if isinstance(write.what, Int) and layer.logged else ZERO
    place = own_variables(layer, *(v.poly for v in write.coordinates))
    if not any(v.name == COUNT for v in value.variables()) or any(v.role != "thread" for v in place):
        return TRUE
    if any(rewrite.poly(v.poly) == v.poly for v in place):  # nothing is known of that coordinate
        return TRUE
    return ~all_of(eq(v.poly, rewrite.poly(v.poly)) for v in place) | eq(value, rewrite.poly(value))


def _never_overlap(gap: Poly, length: Poly, size: int) -> bool:
    """Different fields of the structs in an array."""
    stride = gap.content
    return bool(stride) and length.value is not None and length.value <= gap.constant % stride <= stride - size


def _older(contents: Contents, above: int) -> bool:
    if any(isinstance(cell.value, Int) and cell.value.poly.rank > above for cell in contents.cells.values()):
        return False
    return all(layer.born < above and not layer.guesses for layer in contents.layers)


def value_written(context: Context, what: object, gap: Poly, length: Poly, size: int) -> Recalled | None:
    """The integer of `size` bytes that lies `gap` bytes into a write."""
    if isinstance(what, Int) and what.poly.value and (length.value or 0) > size:  # a constant that was copied whole
        what = Image((what.poly.constant % (1 << 8 * length.constant)).to_bytes(length.constant, "little"))
    if isinstance(what, Int):
        return Recalled(what.poly) if length.value == size or what.poly == ZERO else None
    if isinstance(what, Fill):
        return Recalled(const(int.from_bytes(bytes([what.byte]) * size, "little", signed=True)))
    if isinstance(what, Copy) and what.shuffled:
        member = mod(gap, what.shuffled)
        place = variable("place", 0, 1 << 62, "data") * what.shuffled + member
        inner = context.assume(lt(place, length)) if context.range(member)[1] + size <= what.shuffled else None
        found = inner and Reader(inner, what.offset + place, size).recall(what.source)
        return found._replace(facts=found.facts & lt(place, length)) if found else None
    if isinstance(what, Copy):
        return Reader(context, what.offset + gap, size).recall(what.source)
    if mod(gap, size) != ZERO:
        return None
    if isinstance(what, Within) and what.size in (0, size):
        value = renamed([what.value])
        return Recalled(value[what.value], Rewriter(value).cond(what.holds))
    return _table_entry(context, what, gap, size) if isinstance(what, Image) else None


def _table_entry(context: Context, image: Image, gap: Poly, size: int) -> Recalled | None:
    lo, hi = context.range(gap)
    if image.addresses:
        return None
    stride = gap.content or size
    first = max(lo, 0) + (gap.constant - max(lo, 0)) % stride
    places = range(first, min(hi, len(image.data) + stride) + 1, stride) or range(first, first + 1)
    entries = [int.from_bytes(image.data[at : at + size].ljust(size, b"\0"), "little", signed=True) for at in places]
    if len(entries) > _LONGEST_TABLE:
        return Recalled(variable("entry", min(entries), max(entries), "data"))
    value = const(entries[-1])
    for at, entry in zip(places[-2::-1], entries[-2::-1], strict=True):
        value = ite(le(gap, at), const(entry), value)
    return Recalled(value)
