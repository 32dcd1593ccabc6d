"""Whether a round leaves no gap behind a cursor that it advances. Errs toward a gap."""

from __future__ import annotations

from functools import cache

from fencepost.prover import Context, Effort, prove
from fencepost.symex import memory
from fencepost.symex.coverage import surely_writes
from fencepost.symex.history import Layer, Write
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.terms import ZERO, Poly, Rewriter, all_of, any_of, le, lt, variable, variables_in


def fills(run: Run, back: State, head: Layer, writes: list[Write], start: Poly, end: Poly, size: int) -> bool:
    """Whether the round has written each element between these offsets."""
    assert head.object
    layers = memory.contents_of(run, back, head.object).layers
    at = start + variable("element", 0, 1 << 62, "data") * size
    if head not in layers or (context := back.context.assume(lt(at, end))) is None:
        return head in layers
    own = layers[layers.index(head) + 1 :]
    made = [(layer, write) for layer in own for write in layer.writes if write in writes]
    if _is_chained(back.context, start, end, [write for layer, write in made if layer.above is None], size):
        return True
    ways = [each.has(at, size) for layer in own for each in layer.covers]
    ways += [surely_writes(context, layer, write, at, size) for layer, write in made]
    return prove(context, any_of(ways), Effort.FULL)


def _is_chained(context: Context, start: Poly, end: Poly, writes: list[Write], size: int) -> bool:
    """Goes back from the end, write by write. Appends under many tests in a row have too many cases for the prover."""
    endings = [(write.offset + size, write) for write in writes if write.length.value == size]

    def reaches(known: Context, p: Poly) -> bool:
        if last := [write for ending, write in endings if ending == p]:
            happens = prove(known, any_of(all_of(write.guards) for write in last), Effort.NORMAL)
            return happens and (always(p - size) or (known is not context and reaches(known, p - size)))
        choice = next((atom for atom in p.atoms() if atom.kind == "ite" and atom > start.rank), None)
        if choice is None:
            return bool(known.truth(le(p, start)))
        (factor, rest), (test, yes, no) = p.split(choice), choice.args
        ways = ((known.assume(case), factor * arm + rest) for case, arm in ((test, yes), (~test, no)))
        return all(inner is None or always(way) or reaches(inner, way) for inner, way in ways)

    @cache
    def always(p: Poly) -> bool:
        return reaches(context, p)

    return bool(endings) and always(end)


def stride_of(offset: Poly, size: int) -> int:
    """Of the structs in which a write of this size is a member, if its newest part is a cursor."""
    monomial, factor = offset.terms[0]
    return factor if len(monomial) == 1 and factor > size and factor % size == 0 else size


def older_part(p: Poly, above: int) -> Poly:
    """Of a cursor that tests may have advanced, that on one way through them."""
    while choice := next((atom for atom in p.atoms() if atom.kind == "ite" and atom > above), None):
        factor, rest = p.split(choice)
        p = factor * min(choice.args[1:], key=lambda arm: (arm.rank, arm.constant)) + rest
    return Rewriter(dict.fromkeys(variables_in(p, above=above), ZERO)).poly(p)
