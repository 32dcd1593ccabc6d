"""Traversals of terms: their atoms, substitution and evaluation."""

from collections.abc import Callable, Iterable, Mapping

from fencepost.terms.atoms import BUILDERS, MEANINGS
from fencepost.terms.cond import Cond, all_of, any_of, eq, ge, ne
from fencepost.terms.poly import ZERO, Atom, Poly, const


def atoms_in(*terms: Poly | Cond, above: int = 0) -> list[Atom]:
    """Every atom at any depth that ranks above `above`, oldest first."""
    found: set[Atom] = set()
    seen: set[Cond] = set()
    work = list(terms)
    while work:
        term = work.pop()
        if term.rank <= above:
            continue
        if isinstance(term, Cond):
            if term not in seen:
                seen.add(term)
                work += term.parts or (term.poly,)
            continue
        for monomial, _ in term.terms:
            for atom in monomial:
                if atom > above and atom not in found:
                    found.add(atom)
                    work += atom.args
    return sorted(found)


def variables_in(*terms: Poly | Cond, above: int = 0) -> list[Atom]:
    found = frozenset().union(*[term.variables if isinstance(term, Cond) else term.variables() for term in terms])
    return sorted([atom for atom in found if atom > above])


def chosen_from(values: Iterable[Poly]) -> set[Poly]:
    """The values, with each that is only a choice replaced by its arms, at any depth."""
    found, work = set[Poly](), list(values)
    for p in work:
        if p.atom and p.top.kind == "ite":
            work += [arm for arm in p.top.args[1:] if arm not in work]
        else:
            found.add(p)
    return found


class Rewriter:
    """Replaces atoms, at any depth, and simplifies again. Replacements are final unless `repeat` is set."""

    def __init__(
        self,
        replacements: Mapping[Atom, Poly],
        decide: Callable[[Cond], bool | None] | None = None,
        repeat: bool = False,
    ) -> None:
        self._replacements, self._decide, self._repeat = replacements, decide, repeat
        self._oldest = 0 if decide else min(replacements, default=None)
        self._atoms: dict[Atom, Poly] = {}
        self._conds: dict[Cond, Cond] = {}

    def poly(self, p: Poly) -> Poly:
        if self._oldest is None or p.rank < self._oldest or all(self._atom(a) is a.poly for a in p.atoms()):
            return p
        total = ZERO
        for monomial, c in p.terms:
            product = const(c)
            for atom in monomial:
                product *= self._atom(atom)
            total += product
        return total

    def _atom(self, atom: Atom) -> Poly:
        if atom not in self._atoms:
            self._atoms[atom] = atom.poly
            self._atoms[atom] = self._rebuild(atom)
        return self._atoms[atom]

    def _rebuild(self, atom: Atom) -> Poly:
        if atom in self._replacements:
            return self.poly(self._replacements[atom]) if self._repeat else self._replacements[atom]
        if atom.kind == "sealed" and self._decide and atom.variables.isdisjoint(self._replacements):
            return atom.poly  # its arm would not have its facts
        if atom.kind == "ite" and self._decide and (truth := self._decide(atom.args[0])) is not None:
            return self.poly(atom.args[1 if truth else 2])
        args = [self.cond(a) if isinstance(a, Cond) else self.poly(a) for a in atom.args]
        if all(new is old for new, old in zip(args, atom.args, strict=True)):
            return atom.poly
        rebuilt = BUILDERS[atom.kind](*args)
        return self.poly(rebuilt) if self._repeat else rebuilt

    def cond(self, cond: Cond) -> Cond:
        if self._oldest is None or cond.rank < self._oldest:
            return cond
        if cond not in self._conds:
            if cond.kind in _COMPARE:
                p = self.poly(cond.poly)
                new = cond if p is cond.poly else _COMPARE[cond.kind](p)
            else:
                parts = tuple([self.cond(part) for part in cond.parts])
                new = cond if parts == cond.parts else (all_of if cond.kind == "and" else any_of)(parts)
            self._conds[cond] = new
        return cond if self._conds[cond] == cond else self._conds[cond]


_COMPARE: dict[str, Callable[[Poly], Cond]] = {"ge": ge, "eq": eq, "ne": ne}


class Valuation:
    """Values for variables. A variable without one takes the value in its range that is nearest to 0."""

    def __init__(self, values: Mapping[Atom, int]) -> None:
        self.given = dict(values)
        self._values = dict(values)
        self._truths: dict[Cond, bool] = {}

    def atom(self, atom: Atom) -> int:
        if atom not in self._values:
            if atom.kind == "var":
                value = min(max(0, atom.lo), atom.hi)
            elif atom.kind == "ite":
                value = self.poly(atom.args[1 if self.holds(atom.args[0]) else 2])
            else:
                value = MEANINGS[atom.kind](*map(self.poly, atom.args))
            self._values[atom] = value
        return self._values[atom]

    def poly(self, p: Poly) -> int:
        total, known = 0, self._values
        for monomial, c in p.terms:
            for atom in monomial:
                c *= known[atom] if atom in known else self.atom(atom)
            total += c
        return total

    def holds(self, cond: Cond) -> bool:
        if cond.kind in ("and", "or"):
            if cond not in self._truths:  # merged paths share their parts, many times over
                self._truths[cond] = (all if cond.kind == "and" else any)(map(self.holds, cond.parts))
            return self._truths[cond]
        value = self.poly(cond.poly)
        return value >= 0 if cond.kind == "ge" else (value == 0) == (cond.kind == "eq")

    def satisfies(self, conds: Iterable[Cond]) -> bool:
        return all(map(self.holds, conds))
