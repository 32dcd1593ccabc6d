"""The parts of a condition, in the forms that read best."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from fencepost.prover import Context
from fencepost.symex.formulas import formula
from fencepost.terms import Atom, Cond, Poly, Valuation, all_of, any_of, chosen_from, ge, lt, mod, ne
from fencepost.terms.poly import from_dict


class Clause(NamedTuple):
    cond: Cond
    text: str
    code: str | None = None  # as C, where the text is not
    divisor: Poly | None = None  # an input that the code tests before it divides by it


class Residue(NamedTuple):
    value: Poly  # an input, or a product of inputs
    modulus: Poly  # a number, or an input

    @property
    def poly(self) -> Poly:
        return mod(self.value, self.modulus)

    @property
    def text(self) -> str:
        return f"{formula(self.value)} % {formula(self.modulus)}"

    @property
    def is_whole(self) -> Cond:
        """The input is its own residue."""
        return lt(self.value, self.modulus)


def rounded(atoms: Iterable[Atom], inputs: Container[Atom]) -> list[Residue]:
    """What is left over where an input, or a product of inputs, is divided into blocks."""
    found = []
    for numerator, divisor in (atom.args for atom in atoms if atom.kind == "div"):
        terms = [monomial for monomial, _ in numerator.terms if monomial and monomial != tuple(divisor.atoms())]
        is_simple = divisor.value is not None or divisor == divisor.top.poly
        if is_simple and len(terms) == 1 and all(atom in inputs for atom in (*terms[0], *divisor.atoms())):
            found.append(Residue(from_dict({terms[0]: 1}), divisor))
        elif divisor.atom is not None and divisor.top in inputs and len(terms) == 1 == len(terms[0]):
            arms = sorted(chosen_from([_unsealed(terms[0][0])]), key=lambda arm: arm.rank)  # an argument or its default
            found += [Residue(arm, divisor) for arm in arms if arm.atom in inputs]
    return [*dict.fromkeys(found)]


def _unsealed(atom: Atom) -> Poly:
    return atom.args[0] if atom.kind == "sealed" else atom.poly


def uneven(groups: Iterable[Sequence[Residue]]) -> list[tuple[Sequence[Residue], Clause]]:
    """For each group of different inputs, that one of them is no multiple."""
    found = []
    for rests in groups:
        if all(a.value.variables().isdisjoint(b.value.variables()) for a, b in combinations(rests, 2)):
            text = " || ".join(f"{rest.text} != 0" for rest in rests)
            clause = Clause(any_of(ne(rest.poly) for rest in rests), f"({text})" if rests[1:] else text)
            if not rests[1:] and (divisor := rests[0].modulus).value is None:
                clause = Clause(ge(divisor, 1) & clause.cond, text, f"{formula(divisor)} > 0 && {text}", divisor)
            found.append((rests, clause))
    return found


def is_not_zero(cond: Cond) -> bool:
    cond = undivided(cond)
    return any(cond is ge(atom.poly, 1) or cond is ne(atom.poly) for atom in cond.variables)


def ways_of(cond: Cond) -> list[Cond]:
    """Conjunctions, of which one holds if it does."""
    if cond.kind == "or":
        return [way for part in cond.parts for way in ways_of(part)]
    choice = max((part for part in cond.conjuncts if part.kind == "or"), key=lambda c: len(c.parts), default=None)
    rest = all_of(part for part in cond.conjuncts if part is not choice)
    return [rest & way for way in ways_of(choice)] if choice else [cond]


def undivided(cond: Cond) -> Cond:
    """`(h + 15) / 16 >= 65536` as a bound on h."""
    if cond.kind == "ge" and cond.poly.value is None and (atom := cond.poly.top).kind == "div":
        (sign, rest), (numerator, divisor) = cond.poly.split(atom), atom.args
        if sign.value in (1, -1) and rest.value is not None and (divisor.value or 0) > 0:
            inner = ge(numerator, -rest * divisor) if sign.value == 1 else lt(numerator, (rest + 1) * divisor)
            return undivided(inner)
    return cond


def as_threshold(cond: Cond) -> Cond:
    """`r * r + r >= 20` as `r >= 4`, for one input that is not negative."""
    p = cond.poly
    if cond.kind != "ge" or p.degree < 2 or len(p.atoms()) != 1 or (atom := p.top).kind != "var" or atom.lo < 0:
        return cond
    if len({c > 0 for monomial, c in p.terms if monomial}) != 1:
        return cond
    first = Valuation({atom: 0}).holds(cond)
    edge = bisect_left(range(min(atom.hi, 1 << 62)), True, key=lambda n: Valuation({atom: n}).holds(cond) != first)
    return lt(atom.poly, edge) if first else ge(atom.poly, edge)


def reduced(p: Poly, context: Context) -> Poly:
    """Without the positive inputs that divide it, or their last indices, as after rows and columns are mixed up."""
    for atom in p.atoms() * p.degree:
        for factor in (atom.poly, atom.poly - 1):
            quotient, rest = p.divide(factor)
            is_factor = not rest.terms and context.atom_range(atom)[0] > 0
            p = quotient if is_factor and (factor == atom.poly or quotient.value is None) else p
    return p


def comparison(cond: Cond) -> str:
    p = cond.poly
    left = from_dict({m: c for m, c in p.terms if m and c > 0})
    right, sign = left - p, {"ge": ">=", "eq": "==", "ne": "!="}[cond.kind]
    if not left.terms:
        left, right, sign = right - right.constant, left + p.constant, "<=" if sign == ">=" else sign
    if sign == ">=" and (right.constant == 1 or (right.constant > 1 and (right.constant - 1) % 8 == 0)):
        right, sign = right - 1, ">"
    if sign == "<=" and (right.constant + 1) % 8 == 0:
        right, sign = right + 1, "<"
    return f"{formula(left)} {sign} {formula(right)}"
