"""Guesses that a number which a loop builds from bits stays below a power of 2."""

from __future__ import annotations

from collections.abc import Iterator

from fencepost.prover import bounds_without
from fencepost.symex.invariants import Variable, arms_of, in_round
from fencepost.symex.values import signed_range
from fencepost.terms import ZERO, Cond, Poly, Rewriter, atoms_in, ge, le, lt, power

_MOST_POWERS = 2  # from outside the loop, that are tried as bounds


def guesses(variables: list[Variable], rounds: Poly, born: int, stay: Cond) -> Iterator[Cond]:
    even = in_round(variables, rounds)
    yield from _scanned(even.cond(stay), rounds, born)
    for v in (v for v in variables if v.step is None and not v.is_noise and v.is_promising(born)):
        arms = [arm for _, new in v.nexts for arm in arms_of(new, born)]
        if v.start == ZERO:
            yield from _shifted_in(v, arms, rounds)
            yield from _set_in_turn(v, even, rounds, born)
        yield from (lt(v.symbol.poly, 1 << width) for width in _widths(v, arms, born) if width < v.bits - 1)
        if any(arm.atom and arm.top.kind in ("or", "xor") for arm in arms):  # as a counter in reversed order is
            known = atoms_in(stay, *(other.start for other in variables))
            powers = [atom for atom in known if atom.kind == "power" and atom < born]
            yield from (lt(v.symbol.poly, atom.poly) for atom in powers[-_MOST_POWERS:])


def _widths(v: Variable, arms: list[Poly], born: int) -> list[int]:
    """Of the bytes or shorts that it takes, which a rough pass sees as signed, and of the taps of a shift register."""
    found = [width for arm in arms for width in (8, 16) if arm.range() == signed_range(width)]
    mixed = [atom for atom in atoms_in(*arms, above=born) if atom.kind == "xor" and v.symbol in atom.variables]
    for context, _ in v.nexts[:1]:
        ends = (context.range(arg) for atom in mixed[:2] for arg in atom.args)
        found += [hi.bit_length() - less for lo, hi in ends if lo >= 0 and hi > 1 for less in (0, 1)]
    return sorted(set(found))


def _scanned(stay: Cond, rounds: Poly, born: int) -> Iterator[Cond]:
    """A search for the highest bit has found none above its place."""
    atoms = atoms_in(stay, above=born)
    numbers = [p for a in atoms if a.kind in ("and", "div") for p in a.args if p.rank < born and p.value is None]
    for place in (atom.args[0] for atom in atoms if atom.kind == "power"):
        if place.split(rounds.top)[0].value == -1:
            yield from (le(place, -1) & le(p, 0) | ge(place) & lt(p, power(place + 1)) for p in numbers)


def _shifted_in(v: Variable, arms: list[Poly], rounds: Poly) -> Iterator[Cond]:
    """As in a reversed index or a k-mer."""
    base, *others = {arm.split(v.symbol)[0].value or 0 for arm in arms} or {0}
    if not others and base > 1 and base.bit_count() == 1:
        yield lt(v.symbol.poly, power(rounds * (base.bit_length() - 1)))


def _set_in_turn(v: Variable, even: Rewriter, rounds: Poly, born: int) -> Iterator[Cond]:
    """Each round sets or adds bits at a place that moves, as in a local binary pattern."""
    x = v.symbol.poly
    for context, new in v.nexts:
        added = [p for arm in arms_of(new, born) for p in _added(arm, x)]
        for bit in (atom for p in added for atom in p.atoms() if atom.kind == "power" and atom > born):
            step, first = (place := even.poly(bit.args[0])).split(rounds.top)
            if not step.value or first.rank > born:
                ends = bounds_without(context, place, born, upper=True)[:2]
                yield from (lt(x, power(end + 1)) for end in ends)
            elif step.value > 0:
                yield lt(x, power(place))
            else:
                yield from (lt(x, power(first - step)), le(x, power(first - step) - power(place - step)))


def _added(new: Poly, x: Poly) -> list[Poly]:
    if new.atom and new.top.kind in ("or", "xor") and x in new.top.args:
        return [arg for arg in new.top.args if arg != x]
    return [new - x] if new.split(x.top)[0].value == 1 else []
