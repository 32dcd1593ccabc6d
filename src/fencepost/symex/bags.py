"""The elements of a container whose nodes are not followed: how many they are, and what values some may have.

An iterator is a place among `count` positions. Each element has a slot of its own, anywhere in a vast buffer, so a read
sees any value that was ever stored. Every change makes all iterators unknown, and a removal frees all references. These
err toward `unknown`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from fencepost.ir.nodes import PTR, Type, int_type
from fencepost.ir.titles import STRING, Leaf, size_of
from fencepost.symex import access, elastic, memory
from fencepost.symex.history import Layer
from fencepost.symex.machine import SymbolicMachine
from fencepost.symex.state import Contents
from fencepost.symex.values import Int, Object, Ptr, Value, literal, pointer
from fencepost.terms import ONE, ZERO, Poly, const, le, lt, mark, variable

_SLOTS = 1 << 40
Source = tuple[Value, Leaf]  # where a part of a new element comes from


@dataclass
class Bag:
    machine: SymbolicMachine
    positions: Object
    leaves: list[Leaf]

    @classmethod
    def empty(cls, machine: SymbolicMachine, leaves: list[Leaf]) -> Bag:
        run, state = machine.run, machine.state
        positions, slots = (elastic.create(run, state, n).targets[0].object for n in (ZERO, const(1 << 61)))
        assert positions.gauge
        positions.name = slots.name = "a container"
        positions.keeps, positions.gauge.keeps = (slots,), (positions,)
        state.memory[slots] = Contents({}, (Layer([], appended=ZERO),))
        return cls(machine, positions, leaves)

    @property
    def handle(self) -> Ptr:
        """What the container holds."""
        assert self.positions.gauge
        return pointer(self.positions.gauge)

    @property
    def slots(self) -> Object:
        return self.positions.keeps[0]

    @property
    def count(self) -> Poly:
        count = elastic.size_of(self.machine.run, self.machine.state, self.positions)
        self.machine.state.assume(le(ZERO, count) & le(count, self.machine.run.options.max_memory))
        return count

    def some(self, lo: int, hi: Poly) -> Poly:
        chosen = variable("a place or a count in a container", lo, max(lo, self.machine.state.context.range(hi)[1]))
        self.machine.state.assume(le(chosen, hi))
        return chosen

    def iterator(self, position: Poly) -> Ptr:
        return pointer(self.positions, position)

    def reference(self, position: Poly) -> Ptr:
        """Checks that an element is there. The same position gives the same slot, until the container changes."""
        state = self.machine.state
        self.machine.inspect(self.iterator(position), 1)
        seen = state.recent.get(self.positions, {})
        if not isinstance(offset := seen.get((position, 0)), Int):
            offset = Int(self._any_slot())
            state.recent[self.positions] = {**seen, (position, 0): offset}
        return pointer(self.slots, offset.poly)

    def _any_slot(self) -> Poly:
        return variable("slot", 0, _SLOTS) * size_of(self.leaves)

    def resize(self, count: Poly, removes: bool = False) -> None:
        run, state = self.machine.run, self.machine.state
        state.assume(le(count, run.options.max_memory))
        for obj, size in ((self.positions, count), (self.slots, const(1 << 61)))[: 1 + removes]:
            assert obj.gauge
            elastic.set_size(run, state, obj, size)
            elastic.move(run, state, obj, (obj.gauge, 0, 0))
        state.memory[self.positions] = Contents({}, (), state.memory[self.positions].dead)
        state.recent.pop(self.positions, None)

    def store(self, sources: list[Source | None]) -> Ptr:
        """Fills a new slot. A part with no source is 0, and one of another type than its source is unknown."""
        machine, slot = self.machine, pointer(self.slots, self._any_slot())
        for leaf, source in zip(self.leaves, sources, strict=True):
            to = machine.moved(slot, leaf.offset)
            if leaf.type == STRING or (source and source[1].type != leaf.type):
                machine.fill(to, None, leaf.size)
            elif source is None:
                machine.store(to, int_type(8 * leaf.size), literal(0))
            else:
                type_ = _type(leaf)
                machine.store(to, type_, machine.load(machine.moved(source[0], source[1].offset), type_))
        return slot

    def store_all(self, first: Value, count: Poly, leaves: list[Leaf]) -> None:
        """One slot for each element of an array."""
        run, state = self.machine.run, self.machine.state
        self.machine.inspect(first, count * size_of(leaves))
        born, logged, each = mark(), len(run.log), self.machine.on(state.fork())
        index = variable("element", 0, _SLOTS)
        if context := state.context.assume(lt(index, count)):
            each.state.context = context
            element = each.moved(first, index * size_of(leaves))
            replace(self, machine=each).store([(element, leaf) for leaf in leaves])
            held = memory.contents_of(run, state, self.slots)
            layers = memory.layered(run, held, Layer(run.log[logged:], born)) if run.deep else ()
            state.memory[self.slots] = held._replace(layers=layers)
            state.recent.pop(self.slots, None)

    def copy(self, other: Bag) -> None:
        if other.positions is not self.positions:
            self.resize(other.count, removes=True)
            self.machine.copy(
                pointer(self.slots), pointer(other.slots), (ONE + _SLOTS) * size_of(self.leaves), (None, None)
            )

    def destroy(self) -> None:
        elastic.forfeit(self.machine.run, self.machine.state, self.slots)
        for obj in (self.positions, self.slots):
            access.release(self.machine.run, self.machine.state, pointer(obj), "host")


def _type(leaf: Leaf) -> Type:
    if leaf.type.endswith("*"):
        return PTR
    return Type("float", leaf.size, 8 * leaf.size) if leaf.type in ("float", "double") else int_type(8 * leaf.size)
