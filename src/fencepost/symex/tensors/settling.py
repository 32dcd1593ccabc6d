"""Puts in what a path has fixed: a rank, a dtype, or a size."""

from __future__ import annotations

from fencepost.prover import Context
from fencepost.prover.solved import solved
from fencepost.terms import Poly, Rewriter


def settled(context: Context, p: Poly) -> Poly:
    """Equal to `p` in this context."""
    if p.value is not None:
        return p
    if "settler" not in context.memo:
        known = solved(context)
        values = {atom: known.rewriter.poly(atom.poly) for atom in known.replacements if atom.role == "input"}
        fixed = {atom: value for atom, value in values.items() if value.value is not None}
        context.memo["settler"] = Rewriter(fixed, context.truth)
    return context.memo["settler"].poly(p)  # type: ignore[no-any-return]
