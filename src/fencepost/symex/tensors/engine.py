"""What the models of PyTorch need, on one symbolic state."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from fencepost.ir.nodes import PTR, Space, Type, int_type, link_name
from fencepost.ir.tensors import ALIGNMENT, MAX_RANK, is_storage
from fencepost.models.torch.tensor import dense_strides
from fencepost.prover import Context, Effort, decided, prove, simplify
from fencepost.prover.solved import solved
from fencepost.symex import access, integers, memory, packing
from fencepost.symex.history import Fill, Within
from fencepost.symex.pinning import pin_inputs
from fencepost.symex.state import PathEnds
from fencepost.symex.tensors import holders
from fencepost.symex.tensors.settling import settled
from fencepost.symex.tensors.shapes import Argument
from fencepost.symex.values import Int, Piece, Ptr, Target, Value, pointer
from fencepost.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Cond,
    Poly,
    all_of,
    any_of,
    between,
    const,
    div,
    eq,
    ite,
    le,
    lt,
    variable,
)

if TYPE_CHECKING:
    from fencepost.symex.machine import SymbolicMachine


class SymbolicTensors:
    def __init__(self, machine: SymbolicMachine) -> None:
        self.machine, self.run, self.state = machine, machine.run, machine.state

    @property
    def _context(self) -> Context:
        return self.state.context

    def number(self, value: Value, bits: int = 64, signed: bool = True) -> Poly:
        typed = packing.as_type(self.run, self.state, value, int_type(bits))
        assert isinstance(typed, Int)
        # A product of sizes is bounded by a fact that `read` would have to find again at each call.
        exact = bits == 64 and not typed.raw and not typed.hazards
        number = typed if exact else integers.read(self.run, self.state, typed, bits, signed)
        return settled(self._context, number.poly)

    def eq(self, a: Poly | int, b: Poly | int) -> Cond:
        return eq(ZERO + a, b)

    def le(self, a: Poly | int, b: Poly | int) -> Cond:
        return le(ZERO + a, b)

    def no(self, truth: Cond) -> Cond:
        return ~truth

    def pick(self, truth: Cond, yes: Poly | int, no: Poly | int) -> Poly:
        known = decided(self._context, truth)
        return ite(truth, ZERO + yes, ZERO + no) if known is None else ZERO + (yes if known else no)

    def quotient(self, a: Poly | int, b: Poly | int) -> Poly:
        return div(ZERO + a, b)

    def surely(self, truth: Cond) -> bool:
        if prove(self._context, truth, Effort.GLANCE):
            return True
        known = solved(self._context)
        return known.context is None or prove(known.context, known.rewriter.cond(truth), Effort.GLANCE)

    def limits(self, number: Poly | int) -> tuple[int, int]:
        return self._context.range(settled(self._context, ZERO + number))

    def require(self, truth: Cond) -> None:
        if self.surely(truth):
            return
        refused = self.machine.on(self.state.fork())
        with suppress(PathEnds):
            refused.state.take(~truth)
            refused.throw()
        self.state.take(truth)
        if not self.run.rounds and not self.run.guessing:
            pin_inputs(self.state, truth)

    def restrict(self, truth: Cond, reason: str, assumption: str = "") -> None:
        if self.surely(truth):
            return
        if assumption and not prove(self._context, ~truth, Effort.FULL):
            self.machine.assume(assumption)
        else:
            gap = f"{reason}, and the code after it was not checked for that"
            self.run.unsupported(self.state, gap, ~truth, cuts=True)
        self.run.touch(None)
        self.state.take(truth)

    def some(self, what: str, least: int, most: Poly | int) -> Poly:
        chosen = variable(what, least, max(least, self.limits(most)[1]))
        self.state.assume(le(chosen, most))
        return chosen

    def bound(self, p: Value, count: Poly | int, size: int, when: Cond, least: Poly | int, most: Poly | int) -> None:
        if self.run.summarising:  # the bounds would stand for those of every round
            return
        value = variable("an element of a tensor", *integers.limits(8 * size, True), "data")
        what = Within(size, value.top, between(value, least, most))
        when = TRUE if self.surely(when) else when
        for chosen, obj, at in self._targets(p):
            memory.write_range(self.run, self.state, obj, at, ZERO + count * size, what, chosen & when)

    def extremes(self, p: Value, count: Poly | int, size: int, when: Cond) -> tuple[Poly, Poly] | None:
        """Any two elements, so that all that is known of the elements holds for them."""
        when &= le(ONE, count)
        if (inner := self._context.assume(when)) is None:
            return None
        view = self.machine.on(self.state.fork())
        view.state.context = inner

        def element() -> Poly:
            place = view.moved(p, view.tensors.some("the place of an extreme", 0, count - 1) * size)
            return view.tensors.number(view.tensors.peek(place, 0, int_type(8 * size)), 8 * size)

        least = element()
        most = least if count == 1 else element()
        learnt = all_of(view.state.context.conds[len(inner.conds) :])
        self.state.assume(learnt if self.surely(when) else ~when | learnt)
        return least, most

    def pack(self, pieces: list[tuple[int, int, Value | Poly | int]]) -> Value:
        parts = [Piece(at, size, v if isinstance(v, Ptr) else Int(ZERO + v)) for at, size, v in pieces]  # type: ignore[operator]
        return packing.assemble(parts, sum(part.size for part in parts))

    def _as_pointer(self, p: Value) -> Ptr:
        typed = packing.as_type(self.run, self.state, p, PTR)
        assert isinstance(typed, Ptr)
        return typed

    def _targets(self, p: Value, offset: int = 0) -> list[Target]:
        targets = access.feasible(self.state, self._as_pointer(p))
        for when, obj, _ in targets:
            if obj.space == Space.CODE and obj.address is None:
                what = "a late element of a list, or another object" if self.run.tensors.lists else "an object"
                self.run.unsupported(self.state, f"PyTorch is given {what} whose origin is not known", when, cuts=True)
                self.state.take(~when)
        return [t._replace(offset=t.offset + offset) for t in targets if t.object.space != Space.CODE]

    def peek(self, p: Value, offset: int, type_: Type) -> Value:
        return access.fetch(self.run, self.state, self._targets(p, offset), type_)

    def poke(self, p: Value, offset: int, size: int, value: Value) -> None:
        for when, obj, at in self._targets(p, offset):
            memory.write(self.run, self.state, obj, at, size, value, when)

    def overwrite(self, p: Value, length: Poly | int | None, byte: int | None) -> None:
        for when, obj, at in self._targets(p):
            if length is None:
                memory.forget(self.run, self.state, obj)
            else:
                what = None if byte is None else Fill(byte)
                memory.write_range(self.run, self.state, obj, at, ZERO + length, what, when)

    def transfer(self, to: Value, source: Value, length: Poly | int) -> None:
        with self.run.mode(checking=False):
            self.machine.copy(to, source, length, ("any", "any"))

    def record(self, size: int) -> Value:
        obj = memory.create(self.run, self.state, "", Space.STATIC, const(size), 16)
        obj.site = ("record", obj.site)
        self.run.allocations += 1
        return pointer(obj)

    def is_record(self, p: Value) -> bool:
        return all(isinstance(site := t.object.site, tuple) and site[0] == "record" for t in self._targets(p))

    def points_to(self, p: Value, variable: str) -> Cond:
        return any_of(
            t.when for t in self._targets(p) if isinstance(s := t.object.site, str) and link_name(s) == variable
        )

    def storage(self, space: Space, size: Poly | int, item: Poly | int, holder: Value | None) -> Value:
        made = self.machine.allocate(space, size, ALIGNMENT)
        if self.limits(item)[0] > 0 and not (count := (ZERO + size).divide(ZERO + item))[1].terms:
            self.state.assume(le(count[0], self.run.options.max_memory))  # hard to see while the dtype is open
        (target,) = self._targets(made)
        target.object.site = ("tensor", target.object.site)
        name = next((t.object.name for t in self._targets(holder)), "") if holder else ""
        target.object.name = name if name.isidentifier() else ""  # the compiler's temporaries have dots
        return made

    def confine(self, data: Value, to_device: Cond, to_host: Cond) -> None:
        for target in self._targets(data):
            target.object.refuses = to_device, to_host

    def is_storage(self, data: Value) -> bool:
        return any(is_storage(t.object.site) or t.object.space == Space.CODE for t in self._as_pointer(data).targets)

    def count_holders(self, data: Value, is_own: Poly | int) -> None:
        for target in self._targets(data):
            holders.begin(self.run, self.state, target.object, ZERO + is_own)

    def hold(self, data: Value, change: Poly | int) -> None:
        holders.change(self.run, self.state, data, ZERO + change)

    def outgrow(self, data: Value, size: Poly | int) -> None:
        holders.outgrow(self.run, self.state, data, ZERO + size)

    def data_of(self, holder: Value) -> Value:
        return holders.data_of(self.run, self.state, holder)

    def _arguments(self, origin: Poly) -> list[Argument]:
        lo, hi = self.limits(origin)
        return [a for n, a in enumerate(self.run.tensors.arguments, 1) if lo <= n <= hi or lo <= -n <= hi]

    def _restart(self) -> None:
        self.run.tensors.stale = True

    def dimension(self, origin: Poly | int, index: Poly | int, stride: bool) -> Poly | None:
        origin, index = ZERO + origin, settled(self._context, ZERO + index)
        tensors, own = self._arguments(origin), stride and self.limits(origin)[1] > 0
        if len(tensors) == 1 and origin.value is not None:
            (tensor,) = tensors
            from_end = simplify(self._context, index - settled(self._context, tensor.rank)).value
            place = from_end if index.value is None else index.value
            if place is not None:
                return self._dimension(tensor, place, "stride" if own else "dense" if stride else "size")
        self.run.lookups += index.value is None  # so that a loop over the dimensions is unrolled
        self.expose(origin, own)
        return None

    def _dimension(self, tensor: Argument, index: int, what: str) -> Poly:
        if index < 0 and (rank := settled(self._context, tensor.rank).value) is not None:
            index += rank
        was_read = index in tensor.use.read
        tensor.use.widen(index)
        if what != "size" and not was_read:
            tensor.use.read.discard(index)
        tensor.use.strides |= what == "stride"
        if (tensor.use.leading, tensor.use.trailing, tensor.use.strides) != (
            tensor.leading,
            tensor.trailing,
            tensor.strided,
        ):
            self._restart()
            return variable("a size", 0, self.run.options.max_memory)
        return settled(self._context, tensor.dimension(index, what))

    def expose(self, origin: Poly | int, strides: bool) -> None:
        for tensor in self._arguments(ZERO + origin):
            most = min(self.limits(tensor.rank)[1], MAX_RANK)
            folded = [tensor.use.widen(index) for index in range(most)]
            tensor.use.strides |= strides
            if any(folded) or tensor.use.strides != tensor.strided:
                self._restart()

    def view_strides(self, data: Value, sizes: Sequence[Poly | int], is_dense: Cond) -> list[Poly] | None:
        targets, most = self._targets(data), self.run.options.max_memory
        tensor = self.run.tensors.owners.get(targets[0].object) if len(targets) == 1 else None
        if tensor is None or targets[0][1:] != (tensor.storage, ZERO):
            return None
        if tensor.use.strides:  # a test of those may leave too little room for the strides of a copy
            self.machine.assume("`reshape` does not copy a tensor whose elements overlap")
        tensor.use.viewed = True
        if not tensor.loose:
            self._restart()
        pairs = [(ZERO + size, ZERO + dense) for size, dense in zip(sizes, dense_strides(sizes), strict=True)]
        strides = [dense if size == ONE else variable("the stride of a view", 0, most) for size, dense in pairs]
        reaches = [(size - 1) * stride for (size, _), stride in zip(pairs, strides, strict=True)]
        self.state.assume(~is_dense | all_of(eq(s, dense) for (_, dense), s in zip(pairs, strides, strict=True)))
        for reach in (*reaches, sum(reaches, ZERO)):
            self.state.assume(le(tensor.numel, 0) | (lt(reach, tensor.extent) & lt(reach, most)))
        return strides

    def packed(self, data: Value, size: Poly | int) -> Value | None:
        targets = self._targets(data)
        tensor = self.run.tensors.owners.get(targets[0].object) if len(targets) == 1 else None
        if tensor is None:
            return None
        # One object stands for all its copies, which hold what it held at the start only until something is written.
        held = {obj: memory.contents_of(self.run, self.state, obj)._replace(dead=FALSE) for obj in tensor.untouched}
        if held != tensor.untouched and (held[tensor.packed].cells or held[tensor.packed].layers):
            memory.forget(self.run, self.state, tensor.packed)
        self.state.recent.pop(tensor.packed, None)
        return pointer(tensor.packed)
