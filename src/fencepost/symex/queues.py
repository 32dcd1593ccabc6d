"""Threads that take work from a counter until it passes a limit overshoot it only once each."""

from __future__ import annotations

from fencepost.prover import Effort, prove
from fencepost.symex.history import Add, Write
from fencepost.symex.state import State
from fencepost.symex.values import COUNT
from fencepost.terms import Atom, Cond, Poly, Rewriter, all_of, ge, le, variables_in


def limit(writes: list[Write], entry: State, backs: list[State], nexts: list[dict[Atom, Poly]], born: int) -> None:
    """Marks each addition that a thread makes again only if it has found at most some limit.

    `nexts` has, for each way back, the next values of the loop's round and variables. `born` is the launch's.
    """
    tests = [{part for guard in back.guards[len(entry.guards) :] for part in guard.conjuncts} for back in backs]
    for write in writes:
        add, now = write.what, next(iter(nexts[0])) if nexts else None
        if not (isinstance(add, Add) and add.found and now is not None and _is_plain(write, add.found, now, born)):
            continue
        # A round adds nothing, and is the last, if it fails a test that leads to the addition and to all ways back.
        ahead = [part for guard in write.branches for part in guard.conjuncts if all(part in each for each in tests)]
        ahead = [part for part in ahead if all(v in nexts[0] for v in variables_in(part, above=now - 1))]
        given = [all_of([*write.branches, *map(Rewriter(values).cond, ahead)]) for values in nexts]
        contexts = list(filter(None, (back.context.assume(cond) for back, cond in zip(backs, given, strict=True))))
        for most in _limits([part for guard in backs[0].guards for part in guard.conjuncts], now, born):
            if all(prove(context, le(add.found, most), Effort.NORMAL) for context in contexts):
                write.what = add._replace(limit=(now, most))
                break


def _is_plain(write: Write, found: Poly, now: Atom, born: int) -> bool:
    """It is made once in a round, to one counter, whose value is followed and is not negative."""
    is_once = write.offset.rank <= born and now in write.coordinates and max(write.coordinates) == now
    is_followed = any(v.name == COUNT for v in found.variables())
    return is_once and is_followed and prove(write.context, ge(found), Effort.NORMAL)


def _limits(tests: list[Cond], now: Atom, born: int) -> list[Poly]:
    """Of tests such as `item < n`."""
    parts = [test.poly.split(test.poly.top) for test in tests if test.kind == "ge" and test.rank > now]
    return list(dict.fromkeys(rest for slope, rest in parts if (slope.value or 0) < 0 and rest.rank <= born))
