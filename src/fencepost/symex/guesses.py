"""Bounds on the writes that a read may see although they come later in the code. Each is guessed, then verified."""

from __future__ import annotations

from math import gcd

from fencepost.prover import Context, Effort, bounds_without, prove
from fencepost.symex.additions import total_added
from fencepost.symex.history import Add, Guess, Guesses, Limits, Site, Write
from fencepost.symex.hulls import Case, kept_by_all, proposed, ways
from fencepost.symex.recall import value_written
from fencepost.symex.stripes import EVERYWHERE, Stripe
from fencepost.symex.values import Object, signed_range
from fencepost.terms import (
    ZERO,
    Atom,
    Poly,
    between,
    const,
    eq,
    lt,
    mod,
    variable,
)

_MOST_STRIPES = 48
# A first guess at what an endless loop adds, under which its limit shows; see queues.py.
_SCOUTING = const((1 << 30) + 1)


def settle(guesses: Guesses, writes: list[Write], above: dict[Object, int], launch: Context | None = None) -> bool:
    """Makes a guess for each write that lacks one, and weakens those that fail. Returns whether all held.

    Additions are counted if the context in which their `launch` starts is given.
    """
    stable = True
    for (obj, size), known in list(guesses.known.items()):
        sites: dict[Site, list[Write]] = {}
        for write in writes:
            if write.object is obj:
                sites.setdefault((write.site, write.member), []).append(write)
        for site, group in sites.items():
            new = _revised(known.get(site), group, above[obj], size, launch)
            new = new._replace(stripes=_widened(known[site].stripes if site in known else (), group))
            if guesses.round:
                new = new._replace(course=_course(known.get(site), group, guesses.round, size))
            stable &= new == known.get(site)
            known[site] = new
    return stable


def _course(old: Guess | None, writes: list[Write], now: Atom, size: int) -> Limits:
    if any(write.length.value != size for write in writes):
        return Limits()
    places = [(write.context, write.offset) for write in writes]
    found = old.course if old else [bounds_without(*places[0], now, upper) for upper in (False, True)]
    return kept_by_all(Limits(*(tuple(p for p in side if now in p.variables()) for side in found)), places)


def _widened(old: tuple[Stripe, ...], writes: list[Write]) -> tuple[Stripe, ...]:
    """The range of a symbolic offset may grow with each pass, so only its stride is kept."""
    news = {write.stripe if write.offset.value is not None else write.stripe.unbounded for write in writes}
    if news.issubset(old) or old == (EVERYWHERE,):
        return old
    return (EVERYWHERE,) if old or len(news) > _MOST_STRIPES else tuple(sorted(news))


def _revised(old: Guess | None, writes: list[Write], above: int, size: int, launch: Context | None) -> Guess:
    if launch and all(isinstance(write.what, Add) for write in writes) and (old is None or old.added is not None):
        totals = [total_added(launch, write, above, size) for write in writes]
        added = sum((t for t in totals if t is not None), ZERO)
        if old is None and _may_be_queue(writes[0], added, above):
            return Guess(Limits(), None, 1, 0, _SCOUTING)
        if None not in totals and (old is None or old.added in (added, _SCOUTING)):
            return Guess(Limits(), None, 1, 0, added)
    places: list[Case] = []
    values: list[Case] | None = []
    for write in writes:
        # Some `size` bytes that the write touches, wholly if its length allows.
        whole = mod(write.length, size) == ZERO
        gap = ZERO if write.length.value == size else variable("part", 0, 1 << 62, "data") * (size if whole else 1)
        if (context := write.context.assume(lt(gap, write.length))) is None:
            continue
        places.append((context, write.offset + gap))
        found = value_written(context, write.what, gap, write.length, size) if whole else None
        if found is None or values is None:
            values = None
        elif inner := context.assume(found.facts):
            values += ways(inner, found.value)
    phase = old.phase if old else places[0][1].constant if places else 0
    stride = gcd(old.stride if old else 1 << 12, *(_stride(*place, phase, size) for place in places))
    patience = old.patience if old else Guess._field_defaults["patience"]
    offset = _loosened(old and old.offset, places, above, patience)
    lo, hi = signed_range(8 * size + 1)
    limits = None
    wanted = values is not None and not (old and old.value is None)
    if wanted and all(prove(context, between(p, lo, hi), Effort.NORMAL) for context, p in values or ()):
        limits = _loosened(old and old.value, values or [], above, patience)
    new = Guess(offset, limits, stride, phase, None, patience)
    is_same = old is None or new == old._replace(stripes=(), course=Limits())
    return new if is_same else new._replace(patience=max(patience - 1, 0))


def _stride(context: Context, offset: Poly, phase: int, size: int) -> int:
    """A pointer's offset counts bytes, so only the facts show that it is aligned."""
    plain = gcd(offset.content, offset.constant - phase)
    return size if plain % size and prove(context, eq(mod(offset - phase, size)), Effort.NORMAL) else plain


def _may_be_queue(write: Write, added: Poly, above: int) -> bool:
    return write.offset.rank <= above and added.range()[1] >> 64 > 0


def _loosened(old: Limits | None, cases: list[Case], above: int, patience: int) -> Limits:
    if old is not None and ((kept := kept_by_all(old, cases)) == old or not patience):
        return kept
    fresh = proposed(cases, above)
    lowers, uppers = (*fresh.lowers, ZERO, const(-1)), (*fresh.uppers, const(2**31 - 1))
    both = Limits(*(tuple(dict.fromkeys(a + b)) for a, b in zip(old or Limits(), (lowers, uppers), strict=True)))
    return kept_by_all(both, cases)
