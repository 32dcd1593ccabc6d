"""Two entries of a prefix sum are in the order of their places, and so are the terms that lie between them.

So `offset[i] + count[i]` is at most `offset[n - 1] + count[n - 1]`, from which programs size their buffers.
"""

from __future__ import annotations

from collections.abc import Iterator

from fencepost.prover import Context, Effort, prove
from fencepost.symex.history import Related, Rising
from fencepost.symex.run import Run
from fencepost.terms import FALSE, Cond, Poly, Rewriter, all_of, eq, ge, le, lt, variables_in

_MOST_COMPARED = 4  # of the latest entries that the path has read


def ordered(run: Run, context: Context, value: Poly) -> Context:
    """With what follows from the rounds in which a value that has just been read was made."""
    for related in (each for each in run.related if each.sums):
        for number in dict.fromkeys(related.origins[v][1] for v in sorted(value.variables()) if v in related.origins):
            met = {related.origins[v][1] for cond in context.conds for v in cond.variables if v in related.origins}
            others = [other for other in related.asked if other != number and other in met][-_MOST_COMPARED:]
            related.asked[number] = None
            facts = [fact for rising in related.sums for fact in _facts(context, related, rising, number, others)]
            context = context.assume(all_of(facts)) or context
    return context


def _facts(context: Context, related: Related, rising: Rising, number: Poly, others: list[Poly]) -> Iterator[Cond]:
    own = [rising.before, *variables_in(rising.after, above=related.round - 1)]
    for i, j in (pair for other in others for pair in ((number, other), (other, number))):
        if not prove(context, le(i, j) & lt(j, rising.rounds), Effort.NORMAL):
            continue
        rounds = [Rewriter({v: related.value(v, n) for v in own}) for n in (i, j)]
        (a, b), (c, d) = ((each.poly(rising.before.poly), each.poly(rising.after)) for each in rounds)
        if (j - i).value == 1:
            between = eq(b, c)
        else:
            between = le(b, c) if prove(context, lt(i, j), Effort.NORMAL) else le(a, c) & le(b, d)
        is_early = FALSE if prove(context, ge(i), Effort.NORMAL) else lt(i, 0)
        yield is_early | (le(a, b) & between & le(c, d))
