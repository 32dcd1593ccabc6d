"""Writes a polynomial in the inputs as C, which also fits --assume."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from fencepost.terms import Atom, Poly, const
from fencepost.terms.atoms import extreme


class NoFormula(Exception):
    pass


def formula(p: Poly, products: Mapping[Poly, str] | None = None, ceilings: bool = False) -> str:
    """`products` have names of their own. With `ceilings` it is for people: `2*ceil(n/8)`."""
    text = _Writer(products or {}, ceilings).sum(p)
    return text.replace(" * ", "*") if ceilings else text


class _Writer(NamedTuple):
    products: Mapping[Poly, str]
    ceilings: bool

    def sum(self, p: Poly) -> str:
        text = ""
        for monomial, c in sorted(p.terms, key=lambda term: (term[1] < 0, -len(term[0]), sorted(term[0]))):
            factors = [str(abs(c))] * (abs(c) != 1 or not monomial) + self._factors(sorted(monomial))
            text += (" - " if c < 0 else " + ") + " * ".join(factors)
        return text.removeprefix(" + ").strip() or "0"

    def _factors(self, atoms: list[Atom]) -> list[str]:
        for product, name in self.products.items():
            whole = product.terms[0][0] if len(product.terms) == 1 and product.terms[0][1] == 1 else ()
            if any("..." in atom.name for atom in whole) and set(whole) <= set(atoms):
                rest = list(atoms)
                for atom in whole:
                    rest.remove(atom)
                return [name, *self._factors(rest)]
            if len(whole) > 2 and sorted(whole) == atoms:
                return [name]
        return [self._atom(atom) for atom in atoms]

    def _operand(self, p: Poly) -> str:
        return self.sum(p) if p.atom is not None or p.value is not None else f"({self.sum(p)})"

    def _atom(self, atom: Atom) -> str:
        if atom.kind == "var" and "..." not in atom.name:
            return atom.name
        if atom.kind == "ite" and (sign := extreme(*atom.args)):
            return f"{'max' if sign > 0 else 'min'}({self.sum(atom.args[1])}, {self.sum(atom.args[2])})"
        if atom.kind not in ("div", "mod"):
            raise NoFormula
        a, b = atom.args
        if self.ceilings and atom.kind == "div" and len((a - b + const(1)).terms) < len(a.terms):
            return f"ceil({self._operand(a - b + 1)}/{self._operand(b)})"
        return f"({self._operand(a)} {'/' if atom.kind == 'div' else '%'} {self._operand(b)})"
