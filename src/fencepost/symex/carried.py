"""What a loop carries from one round to the next: registers, cells, and whole objects."""

from __future__ import annotations

from dataclasses import dataclass, field

from fencepost.ir.flow import Loop
from fencepost.ir.nodes import Space, Type
from fencepost.prover import Effort, prove
from fencepost.symex import elastic, memory, packing, rows, strings
from fencepost.symex.history import Guesses, Layer, Rows, Write
from fencepost.symex.integers import fits_either_way
from fencepost.symex.run import Run
from fencepost.symex.state import FOREIGN, Cell, State, Text
from fencepost.symex.values import (
    ANYTHING,
    NOTHING,
    UNKNOWN_BYTES,
    WILD,
    Hazards,
    Int,
    Object,
    Pack,
    Ptr,
    Target,
    Value,
    coin,
    joined,
    rewritten,
    unknown,
)
from fencepost.terms import FALSE, TRUE, ZERO, Atom, Cond, Poly, Rewriter, all_of, const, eq, lt, mod, variable

Key = int | tuple[Object, int]  # a register, or an object and an offset


@dataclass(eq=False)
class Slot:
    key: Key
    type: Type
    start: Value
    objects: list[Object] = field(default_factory=list)  # that a pointer may point into
    fixed: dict[Object, Poly] = field(default_factory=dict)  # its offset in a constant, from null, or in the pool
    raw: bool = False
    rotates: bool = True  # a pointer visits its objects in turn, as swapped buffers do
    lost: bool = False  # nothing is known of it

    @property
    def numeric(self) -> bool:
        return not self.lost and self.type.kind != "pack" and isinstance(self.start, Int | Ptr)

    def hazards(self, state: State, value: Value) -> Hazards:
        """Of a value that enters the slot. A raw slot no longer shows whether that fits."""
        if self.raw and isinstance(value, Int) and self.type.bits > 8:
            return joined(value.hazards, fits_either_way(state, value, self.type.bits))
        return value.hazards

    def number(self, value: Value) -> Poly:
        """The integer, or the pointer's offset."""
        if isinstance(value, Int):
            return value.poly
        assert isinstance(value, Ptr)
        return value.offset

    def value(self, number: Poly, hazards: Hazards, rounds: Poly | None = None) -> Value:
        if isinstance(self.start, Int):
            return Int(number, hazards, self.raw)
        count = len(self.objects)
        which = mod(rounds, count) if rounds and self.rotates else variable("which", 0, count - 1)
        return Ptr(
            tuple(Target(eq(which, i), obj, self.fixed.get(obj, number)) for i, obj in enumerate(self.objects)), hazards
        )

    def in_turn(self, value: Value, rounds: Poly) -> Cond:
        """That the pointer is in the object whose turn it is in this round."""
        assert isinstance(value, Ptr)
        turns = {obj: eq(mod(rounds, len(self.objects)), i) for i, obj in enumerate(self.objects)}
        return all_of(~t.when | turns.get(t.object, FALSE) for t in value.targets)

    def get(self, run: Run, state: State) -> Value:
        if isinstance(self.key, int):
            value = state.registers[self.key]
        else:
            cell = memory.contents_of(run, state, self.key[0]).cells.get(self.key[1])
            value = cell.value if cell and cell.size == self.type.size else UNKNOWN_BYTES
        return packing.as_type(run, state, value, self.type)

    def put(self, run: Run, state: State, value: Value) -> None:
        if isinstance(self.key, int):
            state.registers[self.key] = value
        else:
            obj, at = self.key
            contents = memory.contents_of(run, state, obj)
            cells = memory.without_bytes(contents.cells, at, self.type.size) | {at: Cell(self.type.size, value)}
            state.memory[obj] = contents._replace(cells=cells)


class Footprint:
    """Everything that some round changes. It grows until a round that starts from it stays inside it."""

    def __init__(self, run: Run, loop: Loop, entry: State, born: int) -> None:
        self.run, self.entry, self.born = run, entry, born
        self.slots: dict[Key, Slot] = {}
        self.changed: dict[Object, None] = {}
        self.smeared: dict[Object, None] = {}  # written at symbolic offsets
        self.sunk: dict[tuple[Object, int], None] = {}  # cells that such writes take into the bulk data
        self.tables: dict[Object, list[Rows]] = {}  # of the changed objects, what every round leaves of their tables
        self.mortal: dict[Object, None] = {}  # freed, or brought back into scope
        self.shared: dict[Object, None] = {}  # written while other threads can see
        self.unended: dict[Object, None] = {}  # strings whose last NUL may be overwritten
        self.synchronises = False
        self.keeps_new = False  # a pointer to something that one round makes outlives that round
        self.renewed: dict[Object, list[Slot]] = {}  # such blocks, and the slots that point to each
        self.guesses, self._recalls = Guesses(), run.deep and not run.guessing
        for phi in loop.header.phis:
            self._add(phi.dest, phi.type, entry.registers[phi.dest])
        # A loop in a loop is met again and again. Finding its cells anew would double the passes at each level.
        self._key = loop, run.calls
        known = run.carried_cells.get(self._key, {}) if run.summarising else {}
        for obj in entry.memory if known else ():
            for at, type_ in known.get(obj.site, ()) if obj.space.is_scoped and obj not in run.stacks else ():
                self._add((obj, at), type_, memory.read(run, entry, obj, const(at), type_))

    def remember(self) -> None:
        cells = self.run.carried_cells[self._key] = {}
        for key, slot in self.slots.items():
            if not isinstance(key, int) and slot.numeric and slot.type.kind == "int" and key[0].space.is_scoped:
                cells.setdefault(key[0].site, []).append((key[1], slot.type))

    def _add(self, key: Key, type_: Type, start: Value) -> None:
        if not (isinstance(start, Pack) and start.pieces):
            start = packing.as_type(self.run, self.entry, start, type_)
        slot = self.slots[key] = Slot(
            key, type_, start, raw=isinstance(start, Int) and start.raw and start.poly.value is None
        )
        if isinstance(start, Ptr):
            slot.objects = [target.object for target in start.targets]
            slot.rotates = len(slot.objects) == 1
            slot.fixed = {o: at for _, o, at in start.targets if (o.read_only or o is NOTHING) and at.value is not None}
            if not isinstance(key, int):  # such as the stream of an iterator
                slot.fixed |= {o: at for _, o, at in start.targets if o.space.is_scoped and at == ZERO}
            slot.fixed |= {o: strings.some_start() for _, o, at in start.targets if strings.is_start(self.run, o, at)}

    def widen(self, head: State, backs: list[State], writes: list[Write]) -> bool:
        """Takes in what a round from `head` changed. Returns whether all of it was known already."""
        before = self._extent()
        for write in writes:
            if write.object.born < self.born and memory.is_concurrent(self.run, write.object):
                self.shared[write.object] = None
            elif self.run.guessing and self._is_bulk(write):  # a rough pass keeps no layers to compare
                self.changed[write.object] = self.smeared[write.object] = None
        for back in backs:
            self.synchronises |= back.epochs != head.epochs
            for obj, contents in back.memory.items():
                if obj.born < self.born and contents is not head.memory.get(obj) and obj not in self.shared:
                    self._compare(head, back, obj)
            for slot in self.slots.values():
                self._follow(back, slot, slot.get(self.run, back) if slot.numeric else UNKNOWN_BYTES)
        return self._extent() == before

    def doubt_elements(self, known: set[Key]) -> None:
        """A round that took an iterator for constant wrote one element. The next shows whether each round does."""
        new = [key for key in self.slots if key not in known and not isinstance(key, int)]
        elements = [key for key in new if key[0].size.value is None or key[0].size.value > memory.SMALL]
        for key in elements if len(elements) < len(new) else ():
            if not key[0].space.is_scoped:
                del self.slots[key]
        kept = {block: [slot for slot in slots if slot.key in self.slots] for block, slots in self.renewed.items()}
        self.renewed = {block: slots for block, slots in kept.items() if slots}

    def sink(self, obj: Object, spared: set[Key]) -> list[Key]:
        """Its other integers are no longer carried, and join its bulk data."""
        numbers = (key for key, slot in self.slots.items() if isinstance(slot.start, Int) and key not in spared)
        keys = [key for key in numbers if not isinstance(key, int) and key[0] is obj]
        for key in keys:
            del self.slots[key]
            self.sunk[key] = None
        return [*keys]

    def _is_bulk(self, write: Write) -> bool:
        obj = write.object
        old = obj.born < self.born and memory.contents_of(self.run, self.entry, obj).dead is not TRUE
        return old and not isinstance(write.what, Ptr) and (self.run.deep or obj.size.value is None)

    def _remembered(self, obj: Object) -> bool:
        """Whether the head of a round knows something of the object that its mere change would undo."""
        gauges = (grown.gauge for grown in self.run.regrown)
        return obj in self.entry.recent or bool(memory.contents_of(self.run, self.entry, obj).text) or obj in gauges

    def _extent(self) -> tuple[object, ...]:
        slots = [(s.key, s.type.size, len(s.objects), len(s.fixed), s.raw, s.lost) for s in self.slots.values()]
        return (
            slots,
            sum(map(self._remembered, self.changed)),
            len(self.unended),
            len(self.smeared),
            len(self.sunk),
            [(obj, table.spoilt) for obj, kept in self.tables.items() for table in kept],
            len(self.mortal),
            len(self.shared),
            self.synchronises,
        )

    def _compare(self, head: State, back: State, obj: Object) -> None:
        old, new = (memory.contents_of(self.run, state, obj) for state in (head, back))
        self.changed[obj] = None
        if old.text and (
            new.text is None or new.text.end != old.text.end or bool(new.text.origin) < bool(old.text.origin)
        ):
            self.unended[obj] = None
        # A join may have brought in the path that frees it and then leaves the loop.
        if old.dead != new.dead and not (old.dead is FALSE and prove(back.context, ~new.dead, Effort.NORMAL)):
            self.mortal[obj] = None
        if TRUE in (old.dead, new.dead) and old.dead == new.dead:
            return
        if old.layers != new.layers:
            self.smeared[obj] = None
        if known := rows.tables(old):
            self.tables[obj] = rows.common(self.tables.get(obj, known), rows.tables(new))
        for at in old.cells | new.cells:
            a, b = old.cells.get(at), new.cells.get(at)
            if a == b and type(a and a.value) is type(b and b.value):
                continue
            if b is None and (old.layers != new.layers or obj in self.smeared) and (obj, at) not in self.slots:
                self.sunk[obj, at] = None
                continue
            cell = b or a
            assert cell
            slot = self.slots.get((obj, at))
            if slot is None or slot.type.size < cell.size:
                type_ = memory.type_like(cell.value, cell.size)
                self._add((obj, at), type_, self._at_entry(obj, at, type_))
            # An initialiser fills several members as one cell. The next round starts with them apart.
            if a and b and a.size != b.size and not (slot is None and b.size < a.size):
                self.slots[obj, at].lost = True
                self.slots[obj, at].type = memory.type_like(
                    UNKNOWN_BYTES, max(a.size, b.size, self.slots[obj, at].type.size)
                )

    def _at_entry(self, obj: Object, at: int, type_: Type) -> Value:
        """What a buffer's history says of an element, as a variable that is older than the loop."""
        run, entry = self.run, self.entry
        if not self._recalls or type_.kind != "int" or not memory.contents_of(run, entry, obj).layers:
            return memory.read(run, entry, obj, const(at), type_)
        with run.mode(guessing=False):
            value = memory.read(run, entry, obj, const(at), type_)
        if not isinstance(value, Int) or value.poly.rank < self.born:
            return value
        first = variable("value", *entry.context.range(value.poly), "data", after=self.born - 1)
        entry.assume(eq(first, value.poly))
        return value._replace(poly=first)

    def _follow(self, back: State, slot: Slot, value: Value) -> None:
        if isinstance(value, Int):
            slot.raw |= value.raw and value.poly.value is None
        elif isinstance(value, Ptr):
            for target in (t for t in value.targets if back.context.truth(t.when) is not False):
                obj = target.object if target.object.born < self.born else ANYTHING
                self.keeps_new |= obj is not target.object
                is_block = obj is not target.object and not target.object.space.is_scoped
                if is_block and memory.contents_of(self.run, back, target.object).dead is not TRUE:
                    self.renewed.setdefault(target.object, []).append(slot)
                if strings.is_start(self.run, obj, target.offset):
                    slot.fixed |= {} if obj in slot.objects else {obj: strings.some_start()}
                elif slot.fixed.get(obj, target.offset) != target.offset:
                    del slot.fixed[obj]
                if obj not in slot.objects:
                    slot.objects.append(obj)

    def restate(self, state: State, finals: dict[Atom, Poly]) -> None:
        """Puts these into the values that leave the loop."""
        final = Rewriter(finals)
        state.registers = {r: rewritten(value, final) for r, value in state.registers.items()}
        for slot in self.slots.values():
            if slot.numeric and not isinstance(slot.key, int):
                old = slot.get(self.run, state)
                if (new := rewritten(old, final)) is not old:
                    slot.put(self.run, state, new)

    def head(self, values: dict[Key, Value]) -> tuple[State, list[Layer]]:
        """The state at the start of any round, and the layers that stand for the earlier rounds' writes."""
        run, state, layers = self.run, self.entry.fork(), list[Layer]()
        for obj in self.changed:
            if (contents := memory.contents_of(run, state, obj)).text:
                kept = Text(contents.text.end, None, contents.text.origin and FOREIGN)
                state.memory[obj] = contents._replace(text=None if obj in self.unended else kept)
        for obj in self.smeared:
            contents = memory.contents_of(run, state, obj)
            contents = memory.sunk(
                run, state, obj, contents, [at for own, at in self.sunk if own is obj], predates=True
            )
            layers.append(Layer([], self.born, guesses=self.guesses, object=obj, seen=layers[0].seen if layers else []))
            deep = run.deep and not run.guessing
            below = memory.layered(run, contents, layers[-1]) if deep else ()
            tables = rows.common(rows.tables(contents), self.tables.get(obj, []))
            state.memory[obj] = contents._replace(layers=below + rows.as_layers(tables))
        for obj in self.mortal:
            state.memory[obj] = memory.contents_of(run, state, obj)._replace(dead=coin())
        for slot in self.slots.values():
            slot.put(run, state, values.get(slot.key) or (WILD if slot.type.kind == "ptr" else unknown(slot.type)))
            for obj, at in slot.fixed.items():
                state.assume(TRUE if at.value is not None else lt(at, obj.size))
        for obj, owner in list(run.regrown.items()):
            if obj.gauge in self.changed:
                elastic.move(run, state, obj, owner)
                elastic.align(run, state, obj, owner)
        rows.unsee(state)
        for obj in list(state.recent):
            if obj in self.changed or obj in self.shared or (self.synchronises and memory.is_concurrent(run, obj)):
                del state.recent[obj]
        for obj in self.shared if self.synchronises and run.launch else ():
            if obj.space == Space.SHARED and run.launch:
                contents = memory.contents_of(run, state, obj)
                earlier = Layer([], guesses=run.launch.carried, object=obj, logged=len(run.log))
                state.memory[obj] = contents._replace(layers=memory.layered(run, contents, earlier) if run.deep else ())
        return state, layers
