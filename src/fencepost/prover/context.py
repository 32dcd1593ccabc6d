"""What is known on a path, indexed for elimination. Dropping a fact here only loses proofs."""

from __future__ import annotations

import gc
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import Any

from fencepost.terms import FALSE, TRUE, Atom, Cond, Poly, any_of, const
from fencepost.terms.atoms import RANGES, by_masking, extreme, extreme_range, is_even, partner
from fencepost.terms.poly import Monomial, Range

_CONSEQUENCES = 24  # facts derived from each one that is assumed
_LARGEST_FACT = 24  # terms
_LARGE_CLAUSE = 6  # comparisons
_LARGEST_CLAUSE = 48  # that new facts are tried on; a larger one is left to case splits and Z3
_DEEPEST_ARM = 2  # of the choices within a choice, to which its test is applied
_HEAVIEST = 20_000_000  # entries in the contexts that are kept for reuse, about 1 GB


class OutOfTime(Exception):
    pass


class _Contradiction(Exception):
    pass


class _Ranges(dict[Atom, Range]):
    """Each is worked out when it is first needed."""

    __slots__ = ("owner",)
    owner: Context

    def __missing__(self, atom: Atom) -> Range:
        found = self.owner._limits.get(atom) or (atom.lo, atom.hi)
        if atom.args:
            lo, hi = self.owner._computed_range(atom)
            found = max(lo, found[0]), min(hi, found[1])
        self[atom] = found
        return found


@contextmanager
def uncollected() -> Iterator[None]:
    """A search for cycles among contexts takes up to a fifth of the time, and frees little before `_Kept` lets go."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # they are all old now, so the next collection does not go through them either
        if was_on:
            gc.enable()


class _Kept:
    """Contexts keep their children, so that a later pass finds its proofs again. Long paths would fill the memory."""

    def __init__(self) -> None:
        self.proved: dict[Poly, list[Context]] = {}
        self._tables: list[dict[Cond, Context | None]] = []
        self._weight = 0

    def make_room(self, table: dict[Cond, Context | None], weight: int) -> None:
        self._weight += weight
        if self._weight > _HEAVIEST:
            while self._tables:
                self._tables.pop().clear()
            self.proved.clear()
            self._weight = 0
            gc.collect()
        if not table:
            self._tables.append(table)


class Context:
    """Immutable once built. Each fact `f >= 0` is filed under its newest atom."""

    def __init__(self, parent: Context | None = None, deadline: float = math.inf) -> None:
        self.deadline = deadline  # only the root's counts
        self.hasty = False  # nor does any other's: no proof gets much effort
        self.lengths: dict[Poly, None] = parent.lengths if parent else {}  # of buffers, which are likely bounds
        self.conds: tuple[Cond, ...] = parent.conds if parent else ()
        self.ancestors: tuple[Context, ...] = (*parent.ancestors, self) if parent else (self,)
        self.facts: dict[Atom, tuple[Poly, ...]] = dict(parent.facts) if parent else {}
        self.clauses: tuple[Cond, ...] = parent.clauses if parent else ()
        self._kept: _Kept = parent._kept if parent else _Kept()
        self.proved = self._kept.proved
        self.known: set[Cond] = set(parent.known) if parent else set()
        self.memo: dict[Any, Any] = {}
        self._limits: dict[Atom, Range] = dict(parent._limits) if parent else {}
        self._products: dict[Atom, tuple[tuple[Monomial, int], ...]] = parent._products if parent else {}  # see _cap
        self._ranges: _Ranges = _Ranges(parent._ranges if parent else ())
        self._ranges.owner = self
        self._truths: dict[Cond, bool | None] = {}
        self._children: dict[Cond, Context | None] = {}

    def assume(self, cond: Cond) -> Context | None:
        """This context and `cond`; None if they are seen to contradict."""
        if cond is TRUE or cond in self.known:
            return self
        if cond not in self._children:
            if time.monotonic() > self.ancestors[0].deadline:
                raise OutOfTime
            self._kept.make_room(self._children, 40 + len(self.known) + len(self._ranges) + len(self._limits))
            child = Context(self)
            child.conds = (*self.conds, cond)
            try:
                child._add(cond)
                child._propagate_clauses(cond.variables)
                self._children[cond] = child
            except _Contradiction:
                self._children[cond] = None
        return self._children[cond]

    def extends(self, other: Context) -> bool:
        depth = len(other.ancestors)
        return depth <= len(self.ancestors) and self.ancestors[depth - 1] is other

    def range(self, p: Poly) -> Range:
        return p.range(self._ranges)

    def narrow_range(self, p: Poly) -> Range:
        """As `range`, and also by each fact that cancels the leading term."""
        lo, hi = self.range(p)
        if 2 < len(p.terms) < 12:
            (a, b), (c, d) = self.range(Poly(p.terms[:1])), self.narrow_range(Poly(p.terms[1:]))
            lo, hi = a + c, b + d
        elif self._products and p.value is None:
            lo, hi = self.capped_range(p, lo, hi)
        for fact in self.facts.get(p.top, ()) if len(p.terms) > 1 or p.degree > 1 else ():
            (monomial, c), (other, d) = p.terms[0], fact.terms[0]
            if monomial == other and c * d < 0:
                hi = min(hi, self.range(p * abs(d) + fact * abs(c))[1] // abs(d))
            elif monomial == other:
                lo = max(lo, -(-self.range(p * abs(d) - fact * abs(c))[0] // abs(d)))
        return lo, hi

    def capped_range(self, p: Poly, lo: int, hi: int) -> Range:
        """Improves the range of one term and a constant. A product is at most one that has further positive factors."""
        (monomial, c), *rest = p.terms
        if rest and rest[0][0]:
            return lo, hi
        for whole, most in self._products.get(monomial[0], ()):
            others = list(whole)
            for atom in monomial:
                if atom in others:
                    others.remove(atom)
            is_part = len(others) + len(monomial) == len(whole)
            if is_part and all(self._limits.get(atom, (atom.lo,))[0] > 0 for atom in others):
                end = c * max(most, 0) + p.constant
                lo, hi = (lo, min(hi, end)) if c > 0 else (max(lo, end), hi)
        return lo, hi

    def is_positive(self, divisor: Poly) -> bool:
        """Intervals alone miss a difference of sizes, such as the width of a convolution's output."""
        return self.range(divisor)[0] > 0 or self.narrow_range(divisor)[0] > 0

    def atom_range(self, atom: Atom) -> Range:
        return self._ranges[atom]

    def _computed_range(self, atom: Atom) -> Range:
        if atom.kind != "ite":
            return RANGES[atom.kind](*map(self.narrow_range, atom.args))
        cond, yes, no = atom.args
        if (truth := self.truth(cond)) is not None:
            return self.range(yes if truth else no)
        lo, hi = extreme_range(cond, yes, no, self.range(yes), self.range(no))
        (a, b), (c, d) = self._arm_range(yes, _tests(cond)), self._arm_range(no, _tests(~cond))
        return max(lo, min(a, c)), min(hi, max(b, d))

    def _arm_range(self, arm: Poly, tests: tuple[Poly, ...], depth: int = _DEEPEST_ARM) -> Range:
        """Where the tests are not negative. Those of an outer choice bound the arms of an inner one, as in a clamp."""
        lo, hi = whole = self.range(arm)
        if lo == hi or not tests:
            return whole
        for test in (test for test in tests if test.rank == arm.rank):
            (monomial, c), (other, d) = arm.terms[0], test.terms[0]
            times = abs(c // d) if monomial == other and c % d == 0 else 1
            lo, hi = max(lo, self.range(arm.plus(test, -times))[0]), min(hi, self.range(arm.plus(test, times))[1])
        if depth and (atom := arm.atom) is not None and atom.kind == "ite":
            _, yes, no = atom.args
            if tests := tuple(test for test in tests if test.top.variables <= atom.variables):
                a, b = self._arm_range(yes, tests, depth - 1), self._arm_range(no, tests, depth - 1)
                lo, hi = max(lo, min(a[0], b[0])), min(hi, max(a[1], b[1]))
        return (lo, hi) if lo <= hi else whole

    def states(self, p: Poly) -> bool:
        """Whether `p >= 0` is a filed fact, or one made weaker by a constant."""
        first = p.terms[0]
        return any(
            f.terms[0] == first and f.constant <= p.constant and _body(f) == _body(p) for f in self.facts.get(p.top, ())
        )

    def truth(self, cond: Cond) -> bool | None:
        """Decides by recall and by intervals alone."""
        if cond not in self._truths:
            self._truths[cond] = self._truth(cond)
        return self._truths[cond]

    def _changed(self, rank: int) -> None:
        """An atom's range follows from what is known of older ones."""
        for atom in [atom for atom in self._ranges if atom >= rank]:
            del self._ranges[atom]
        self._truths.clear()

    def _truth(self, cond: Cond) -> bool | None:
        if cond in self.known:
            return True
        if ~cond in self.known:
            return False
        if cond.kind in ("and", "or"):
            decisive = cond.kind == "or"
            truths = [self.truth(part) for part in cond.parts]
            return decisive if decisive in truths else None if None in truths else not decisive
        lo, hi = self.range(cond.poly)
        if cond.kind == "ge":
            return True if lo >= 0 else False if hi < 0 else None
        return cond.kind == "ne" if lo > 0 or hi < 0 else cond.kind == "eq" if lo == hi else None

    def _add(self, cond: Cond) -> None:
        if cond is FALSE or ~cond in self.known:
            raise _Contradiction
        self.known.add(cond)
        self._changed(cond.rank + 1)
        if cond.kind == "and":
            for part in cond.parts:
                self._add(part)
        elif cond.kind in ("or", "ne"):
            self.clauses = (*self.clauses, cond)
        else:
            self._add_fact(cond.poly)
            if cond.kind == "eq":
                self._add_fact(-cond.poly)

    def _propagate_clauses(self, news: frozenset[Atom]) -> None:
        for _ in range(4):
            clauses, self.clauses = self.clauses, ()
            changed = False
            for clause in clauses:
                is_idle = clause.size > _LARGEST_CLAUSE or news.isdisjoint(clause.variables)
                shorter = clause if is_idle else self._shorten(clause, news)
                if shorter is clause:
                    self.clauses = (*self.clauses, clause)
                elif shorter is not TRUE:
                    self._add(shorter)
                    changed, news = True, news | shorter.variables
            if not changed:
                return

    def _shorten(self, clause: Cond, news: frozenset[Atom]) -> Cond:
        if clause.kind == "ne":
            p = clause.poly
            lo, hi = self.range(p)
            if lo > 0 or hi < 0:
                return TRUE
            filed = self.facts.get(p.top, ())
            return (
                Cond("ge", p - 1) if lo == 0 or p in filed else Cond("ge", -p - 1) if hi == 0 or -p in filed else clause
            )
        truths = [self._new_truth(part, news) for part in clause.parts]
        if True in truths:
            return TRUE
        if False not in truths:
            return clause
        return any_of([part for part, truth in zip(clause.parts, truths, strict=True) if truth is None])

    def _new_truth(self, cond: Cond, news: frozenset[Atom]) -> bool | None:
        """As `truth`, but what shares no variable with the news is taken to be as open as it was."""
        if news.isdisjoint(cond.variables):
            return None
        if not cond.parts or cond.size < _LARGE_CLAUSE or cond in self._truths:
            return self.truth(cond)
        if cond in self.known or ~cond in self.known:
            return cond in self.known
        decisive, truths = cond.kind == "or", [self._new_truth(part, news) for part in cond.parts]
        return decisive if decisive in truths else None if None in truths else not decisive

    def _add_fact(self, fact: Poly) -> None:
        """Files the fact, and what it says of older atoms once its newest is eliminated."""
        queue: deque[tuple[Poly, Poly, int, Poly, Poly]] = deque()
        left = _CONSEQUENCES
        for found in chain([fact], _combinations(queue)):
            if not self._file(fact := found.primitive()):
                continue
            if not (left := left - 1):
                return
            atom = fact.top
            a, _ = fact.split(atom)
            sign, opposite = self._sign(a), -a
            for m, other in self.bounds(atom, upper=sign > 0) if sign else ():
                if m == opposite or m.value is not None or a.value is not None:
                    queue.append((fact, a, sign, m, other))

    def _file(self, fact: Poly) -> bool:
        lo, hi = self.range(fact)
        if hi < 0:
            raise _Contradiction
        if lo >= 0:
            return False
        atom, body = fact.top, _body(fact)
        if len(body) > 1 or len(body[0][0]) > 1:
            filed = self.facts.get(atom, ())
            same = [f for f in filed if f.terms[0] == body[0] and _body(f) == body]
            if same and same[0].constant <= fact.constant:
                return False
            self.facts[atom] = (*([f for f in filed if f not in same] if same else filed), fact)
            self._changed(atom + 1)
            if len(body) == 1 and body[0][1] < 0:
                self._cap(body[0][0], fact.constant // -body[0][1])
        self._narrow(fact)
        return True

    def _cap(self, monomial: Monomial, most: int) -> None:
        """Files the limit of a product under each factor, since it limits them only once the others are positive."""
        self._products = self._products | {
            atom: (*(each for each in self._products.get(atom, ()) if each[0] != monomial), (monomial, most))
            for atom in monomial
        }

    def _narrow(self, fact: Poly) -> None:
        for atom in fact.atoms():
            a, b = fact.split(atom)
            (a_lo, a_hi), most = self.range(a), self.range(b)[1]
            old = lo, hi = self.atom_range(atom)
            if a_lo > a_hi:
                raise _Contradiction
            if a_lo > 0:
                lo = max(lo, min(-(most // a_lo), -(most // a_hi)))
            elif a_hi < 0:
                hi = min(hi, max(most // -a_lo, most // -a_hi))
            elif a_lo == 0 < a_hi and most < 0:  # a product that is positive has no factor of 0
                lo = max(lo, -(most // a_hi))
            if lo > hi:
                raise _Contradiction
            if (lo, hi) != old:
                self._limits[atom] = lo, hi
                self._changed(atom)

    def _sign(self, p: Poly) -> int:
        lo, hi = self.range(p)
        return 1 if lo >= 0 else -1 if hi <= 0 else 0

    def bounds(self, atom: Atom, upper: bool) -> list[tuple[Poly, Poly]]:
        """Pairs (m, m*atom + c) with m*atom + c >= 0, where m is at most -1 for upper bounds, else at least 1."""
        lo, hi = self.atom_range(atom)
        found = []
        for fact in (*reversed(self.facts.get(atom, ())), *self._definition(atom)):
            m, _ = fact.split(atom)
            m_lo, m_hi = self.range(m)
            if m_hi < 0 if upper else m_lo > 0:
                found.append((m, fact))
        found.append((const(-1), hi - atom.poly) if upper else (const(1), atom.poly - lo))
        return found

    def _definition(self, atom: Atom) -> list[Poly]:
        x, kind = atom.poly, atom.kind
        if kind in ("div", "mod"):
            p, m = atom.args
            if not self.is_positive(m):
                return []
            if kind == "div" and m.value == 2 and is_even(p):
                return [p - x * m, x * m - p]
            if kind == "div":
                return [p - x * m, x * m + m - 1 - p, *([p - x] if m.value is None and self.range(p)[0] >= 0 else [])]
            exact = p - partner(atom) * m - x
            return [exact, -exact, *([m - 1 - x] if m.value is None else [])]
        if kind == "ite":
            cond, yes, no = atom.args
            if (truth := self.truth(cond)) is not None:
                return [x - (yes if truth else no), (yes if truth else no) - x]
            sign = extreme(cond, yes, no)
            return [(x - yes) * sign, (x - no) * sign] if sign else []
        if kind in ("and", "or", "xor"):
            a, b = atom.args
            natural = [p for p in (a, b) if self.range(p)[0] >= 0]
            if kind == "and":
                return [p - x for p in natural]
            capped = [top - 1 - x for top in self._powers_above(a, b) if top.rank < atom] if len(natural) == 2 else []
            if b.value is not None and (expanded := by_masking(kind, a, b.value)).rank < atom:
                return [*capped, x - expanded, expanded - x]
            return [*capped, a + b - x, *([x - a, x - b] if kind == "or" else [])] if len(natural) == 2 else []
        if kind == "sealed" and self.truth(atom.args[0].top.args[0]) is not None:
            return [x - atom.args[0], atom.args[0] - x]
        if kind == "rounded":
            p, scale = atom.args[0], 1 << atom.args[1].value
            lo, hi = self.range(p)
            if max(-lo, hi) <= scale:
                return [x - p, p - x]
            return [p * (scale + 1) - x * scale, x * scale - p * (scale - 1)] if lo >= 0 else []
        return []

    def _powers_above(self, a: Poly, b: Poly) -> list[Poly]:
        """Powers of 2 that are plainly greater than both."""
        facts = (fact for p in (a, b) if p.value is None for fact in self.facts.get(p.top, ()))
        powers = dict.fromkeys(atom.poly for fact in facts for atom in fact.atoms() if atom.kind == "power")
        return [top for top in powers if all(self.narrow_range(top - 1 - p)[0] >= 0 for p in (a, b))]


@lru_cache(1 << 14)
def _tests(cond: Cond) -> tuple[Poly, ...]:
    """Polynomials that it keeps from being negative. `x <= 4 || x <= 15` says as much as the weaker half."""
    found = []
    for part in cond.conjuncts:
        if part.kind == "or" and all(p.kind == "ge" and _body(p.poly) == _body(part.parts[0].poly) for p in part.parts):
            part = max(part.parts, key=lambda p: p.poly.constant, default=part)
        found += [part.poly] if part.kind == "ge" else []
    return tuple(found)


def _combinations(queue: deque[tuple[Poly, Poly, int, Poly, Poly]]) -> Iterator[Poly]:
    """Cancels the newest atom of each pair of facts, in which it has the factors a and m."""
    while queue:
        fact, a, sign, m, other = queue.popleft()
        combined = fact + other if m == -a else (other * (a * sign)).minus_product(m * sign, fact)
        if len(combined.terms) <= _LARGEST_FACT and combined.degree <= max(fact.degree, other.degree):
            yield combined


def _body(p: Poly) -> tuple[tuple[Monomial, int], ...]:
    return p.terms if p.terms[-1][0] else p.terms[:-1]
