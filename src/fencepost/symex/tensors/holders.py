"""Counts the `at::Tensor`s that hold a storage, which ends with the last. Errs toward a longer life."""

from __future__ import annotations

from collections.abc import Iterator

from fencepost.ir.nodes import I64, PTR, Space
from fencepost.models.torch.tensor import DATA
from fencepost.prover import Effort, prove
from fencepost.symex import access, memory, packing
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Int, Object, Ptr, Target, Value
from fencepost.terms import FALSE, TRUE, ZERO, Cond, Poly, const, eq, gt

_COUNT, _IS_OWN = 0, 8  # offsets in a counter


def attach(run: Run, state: State, storage: Object) -> None:
    storage.holders = counter = memory.create(run, state, "", Space.STATIC, const(16), 16)
    counter.site = ("holders", storage.site[1])
    for offset in (_COUNT, _IS_OWN):
        memory.write(run, state, counter, const(offset), 8, Int(ZERO), TRUE)


def begin(run: Run, state: State, storage: Object, is_own: Poly) -> None:
    """One object stands for all contiguous copies of an argument, so it may begin again."""
    if storage.holders is None:
        attach(run, state, storage)
    assert storage.holders
    held = memory.contents_of(run, state, storage)
    if held.dead is not FALSE or _read(run, state, storage.holders, _COUNT) != ZERO:
        run.assumed[f"a pointer into a contiguous copy of `{storage.name}` is valid while any such copy lives"] = None
    if held.dead is not FALSE:
        state.memory[storage] = held._replace(dead=FALSE)
    memory.write(run, state, storage.holders, const(_IS_OWN), 8, Int(is_own), TRUE)


def change(run: Run, state: State, data: Value, by: Poly) -> None:
    for when, storage, _ in _targets(run, state, data):
        if (counter := storage.holders) is None or counter not in state.memory:
            continue
        count = _read(run, state, counter, _COUNT) + by
        memory.write(run, state, counter, const(_COUNT), 8, Int(count), when)
        if by.value == -1 and prove(state.context, ~when | eq(count), Effort.GLANCE):
            _end(run, state, storage, when & eq(_read(run, state, counter, _IS_OWN), 1))


def outgrow(run: Run, state: State, data: Value, size: Poly) -> None:
    for when, storage, at in _targets(run, state, data):
        if (counter := storage.holders) is None or counter not in state.memory:
            continue
        if prove(state.context, ~when | eq(_read(run, state, counter, _COUNT), 1), Effort.GLANCE):
            _end(run, state, storage, when & eq(_read(run, state, counter, _IS_OWN), 1) & gt(at + size, storage.size))


def data_of(run: Run, state: State, holder: Value) -> Value:
    """Without a demand on the holder, which may be empty or of unknown origin."""
    record = access.fetch(run, state, list(_targets(run, state, holder)), PTR)
    places = [t._replace(offset=t.offset + DATA) for t in _targets(run, state, record)]
    return access.fetch(run, state, places, PTR)


def _end(run: Run, state: State, storage: Object, when: Cond) -> None:
    if when is not FALSE:
        held = memory.contents_of(run, state, storage)
        state.memory[storage] = held._replace(dead=held.dead | when)


def _read(run: Run, state: State, counter: Object, offset: int) -> Poly:
    value = packing.as_type(run, state, access.fetch(run, state, [Target(TRUE, counter, const(offset))], I64), I64)
    assert isinstance(value, Int)
    return value.poly


def _targets(run: Run, state: State, p: Value) -> Iterator[Target]:
    return (t for t in access.feasible(state, p) if t.object.space != Space.CODE) if isinstance(p, Ptr) else iter(())
