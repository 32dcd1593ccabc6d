"""Contents to try for the caller's buffers, where tests of them decide how often an access is made.

A list of matches outgrows its room on data that is all alike, or that alternates. An index or a length that is read
from such a buffer is left alone, since the caller may answer for its range.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from fencepost.ir.labels import odd_label
from fencepost.ir.nodes import Declared, Function
from fencepost.ir.parameters import parts_of
from fencepost.symex.run import Run
from fencepost.symex.values import COUNT
from fencepost.terms import Atom, Cond, Valuation, variables_in
from fencepost.witness.command import Inputs
from fencepost.witness.reals import FLOATS, rest_on_floats

_FLOAT_PAIRS = ((0.0, 0.0), (2.0, 2.0), (0.5, 0.5), (2.0**32, 2.0**32), (-2.0, -2.0), (0.0, 2.0**32))
_LARGEST_NUMBER = 8  # bytes


class Buffer(NamedTuple):
    name: str
    is_float: bool
    unsigned_bits: int = 0
    is_struct: bool = False  # so it can only be cleared


def of_entry(run: Run, entry: Function) -> list[Buffer]:
    plain = set(run.buffers) - run.structs - {tensor.name for tensor in run.tensors.arguments}
    return [_buffer(part.name, part.declared) for part in parts_of(run.program, entry, run.plain) if part.name in plain]


def _buffer(name: str, declared: Declared) -> Buffer:
    bits = 1 if declared.element in ("bool", "_Bool") else 8 * declared.pointee * declared.unsigned
    return Buffer(name, declared.element in FLOATS, bits, declared.pointee > _LARGEST_NUMBER)


def is_by_count(run: Run, goal: Cond) -> bool:
    """Whether the access takes nothing from memory but a counter's value."""
    return all(v.role != "data" or v.name == COUNT or v in run.tickets for v in goal.variables)


def to_try(buffers: list[Buffer], conds: list[Cond], goal: Cond, model: Valuation, given: Inputs) -> list[Inputs]:
    """Each is to be added to the `given` inputs, whose own contents stay. The plainest come first."""
    buffers = [b for b in buffers if not isinstance(given.get(f"each({b.name})"), float if b.is_float else int | float)]
    reads = {b: [v for v in variables_in(*conds) if v.name == f"`{b.name}`"] for b in buffers}
    tested = {v for read in reads.values() for v in read}
    if any(_limits(cond, tested, goal) for cond in conds):
        return []
    seen = {b: list(dict.fromkeys(map(model.atom, read))) or [0] for b, read in reads.items()}
    alike = {b: (values[0], values[0]) for b, values in seen.items()}
    apart = {b: (values[0], [*values, int(not values[0])][1]) for b, values in seen.items()}
    plain = (dict.fromkeys(buffers, (n, n)) for n in (0, 1))
    fills = [(integers, _FLOAT_PAIRS[0]) for integers in (*plain, alike, apart)]
    fills += [(alike, pair) for pair in _FLOAT_PAIRS if rest_on_floats(*conds) or not tested]
    found = [tuple(item for b in buffers for item in _fill(b, pair if b.is_float else own[b])) for own, pair in fills]
    return [dict(items) for items in dict.fromkeys(found) if items]


def _limits(cond: Cond, tested: set[Atom], goal: Cond) -> bool:
    """Whether a number from a buffer is a bound on what the access depends on."""
    if cond.parts:
        return not tested.isdisjoint(cond.variables) and any(_limits(part, tested, goal) for part in cond.parts)
    return cond.kind == "ge" and not tested.isdisjoint(cond.variables) and bool(cond.variables & goal.variables)


def _fill(buffer: Buffer, pair: tuple[float, float]) -> Iterator[tuple[str, float]]:
    even, odd = (
        0 if buffer.is_struct else n % (1 << buffer.unsigned_bits) if buffer.unsigned_bits else n for n in pair
    )
    yield f"each({buffer.name})", even
    if odd != even:
        yield odd_label(buffer.name), odd
