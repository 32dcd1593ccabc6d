"""Writes a tensor's need as a condition that fits both TORCH_CHECK and --assume."""

from __future__ import annotations

from math import prod

from fencepost.prover import Context
from fencepost.symex.tensors.settling import settled
from fencepost.symex.tensors.shapes import Argument, Tensors
from fencepost.terms import ONE, Atom, Poly

_OPERATORS = {"div": "/", "mod": "%"}


class _NoFormula(Exception):
    pass


def size_check(tensors: Tensors, context: Context, tensor: Argument, need: Poly) -> str:
    """`need` is in bytes."""
    count, left = need.divide(settled(context, tensor.item))
    looked_at = [slot for slot in tensor.slots if slot.place in tensor.use.read]
    rank = max((slot.place + 1 for slot in looked_at if slot.place is not None and slot.place >= 0), default=0)
    if not left.terms and rank and count == settled(context, prod((s.size for s in tensor.slots[:rank]), start=ONE)):
        return f"{tensor.name}.dim() == {rank}"
    products = {settled(context, t.numel): f"{t.name}.numel()" for t in tensors.arguments if t is not tensor}
    try:
        if left.terms:
            return f"{tensor.name}.nbytes() >= {_sum(need, products)}"
        return f"{tensor.name}.numel() >= {_sum(count, products)}"
    except _NoFormula:
        return f"the size of {tensor.name}"


def _sum(p: Poly, products: dict[Poly, str]) -> str:
    text = ""
    for monomial, c in sorted(p.terms, key=lambda term: (term[1] < 0, -len(term[0]), sorted(term[0]))):
        factors = [str(abs(c))] * (abs(c) != 1 or not monomial) + _factors(sorted(monomial), products)
        text += (" - " if c < 0 else " + ") + " * ".join(factors)
    return text.removeprefix(" + ").strip() or "0"


def _factors(atoms: list[Atom], products: dict[Poly, str]) -> list[str]:
    for product, name in products.items():
        whole = product.terms[0][0] if len(product.terms) == 1 and product.terms[0][1] == 1 else ()
        if any("..." in atom.name for atom in whole) and set(whole) <= set(atoms):
            rest = list(atoms)
            for atom in whole:
                rest.remove(atom)
            return [name, *_factors(rest, products)]
        if len(whole) > 2 and sorted(whole) == atoms:
            return [name]
    return [_atom(atom, products) for atom in atoms]


def _atom(atom: Atom, products: dict[Poly, str]) -> str:
    if atom.kind == "var" and "..." not in atom.name:
        return atom.name
    if atom.kind not in _OPERATORS:
        raise _NoFormula
    a, b = (_sum(p, products) if len(p.terms) == 1 and p.degree < 2 else f"({_sum(p, products)})" for p in atom.args)
    return f"({a} {_OPERATORS[atom.kind]} {b if ' ' not in b or b[0] == '(' else f'({b})'})"
