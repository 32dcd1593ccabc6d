"""What the rough pass has shown of a loop, for the choice between a summary and unrolling. These are only hints."""

from __future__ import annotations

from fencepost.ir.flow import flow_of
from fencepost.ir.tensors import LISTED
from fencepost.prover import Effort, prove
from fencepost.symex import invariants, memory
from fencepost.symex.history import Copy, Fill
from fencepost.symex.invariants import Variable
from fencepost.symex.positions import FLOAT
from fencepost.symex.rough import Rough
from fencepost.symex.state import FOREIGN
from fencepost.symex.values import Int, Ptr
from fencepost.terms import FALSE, ZERO, Rewriter, all_of, atoms_in, ge, variables_in

_SHORT_RANGE = 32


def scales(rough: Rough) -> bool:
    """Whether the exit depends on a variable that is multiplied or divided, perhaps in a callee or in memory."""
    for v in rough.variables.values():
        for _, new in v.nexts if v.step is None and v.symbol in rough.stay.variables else ():
            if variables_in(new, above=rough.born) == [v.symbol] and invariants.is_scaled(new, v.symbol, rough.born):
                return True
    return False


def wanders(rough: Rough) -> bool:
    """Whether the loop looks for the end of a table, or moves from object to object with no counter to end it."""
    indexes = any(instr.op == "offset" and len(instr.args) > 1 for instr in rough.loop.header.body)
    if indexes or any(v.role == "data" for test in rough.stay.conjuncts[:1] for v in test.variables):
        return True
    counters = [v.symbol for v in rough.variables.values() if v.step not in (None, ZERO)]
    return moves(rough) and rough.stay.variables.isdisjoint(counters)


def moves(rough: Rough) -> bool:
    """A pointer that takes the strings from outside, as `optarg` does, is on no walk over known nodes."""
    pool = rough.run.statics.get(FOREIGN)
    return any(len(slot.objects) > 1 and pool not in slot.objects for slot in rough.footprint.slots.values())


def scans(rough: Rough) -> bool:
    """Whether it only looks through constants for an entry, and has no counter to end it."""
    recent = (back.recent.items() for back in rough.backs)
    read = {obj for seen in recent for obj, places in seen if any(at.rank > rough.born for at, _ in places)}
    is_short = bool(read) and all(obj.read_only and (obj.size.value or 0) <= _SHORT_RANGE * 8 for obj in read)
    return is_short and not rough.writes and len(rough.stay.conjuncts) == len(rough.variables) == 1


def bisections(rough: Rough) -> int | None:
    """The likely rounds of a search that halves a short, fixed range."""
    ends = [v for v in rough.variables.values() if v.step is None and v.symbol in rough.stay.variables]
    halves = (a for v in ends for _, new in v.nexts for a in atoms_in(new) if a.kind == "div" and a.args[1].value == 2)
    if not ends or any(v.start.value is None or abs(v.start.value) > _SHORT_RANGE for v in ends):
        return None
    is_halved = any(v.symbol in half.variables for half in halves for v in ends)
    return max(abs(v.start.constant) for v in ends).bit_length() + 1 if is_halved else None


def table_rows(rough: Rough) -> int | None:
    """How many a short table of constants or pointers has, if the host steps a pointer through it."""
    for key, slot in () if rough.run.launch else rough.footprint.slots.items():
        step = v.step.value if (v := rough.variables.get(key)) and v.step is not None else None
        if step and step >= 8 and len(slot.objects) == 1 and (size := (table := slot.objects[0]).size.value):
            cells = memory.contents_of(rough.run, rough.entry, table).cells.values()
            if size // step <= _SHORT_RANGE and (table.read_only or any(isinstance(c.value, Ptr) for c in cells)):
                return size // step
    return None


def corrections(rough: Rough) -> int | None:
    """The likely rounds of a loop that only mends the rounding of a root."""
    stay = rough.even().cond(rough.stay)
    is_square = not stay.parts and rough.rounds.top in stay.poly.split(rough.rounds.top)[0].atoms()
    is_square |= not stay.parts and any(a.kind == "div" and a.args[0].degree > 1 for a in stay.poly.atoms())
    from_float = any(x.name == FLOAT for v in rough.variables.values() for x in v.start.variables())
    return 2 if is_square and from_float and not rough.writes else None


def builds_table(rough: Rough) -> bool:
    private = [w for w in rough.writes if w.object.space.is_scoped and w.object.born < rough.born]
    return any(isinstance(w.what, Int | Ptr) for w in private)


def is_structural(rough: Rough) -> bool:
    return rough.allocates or any(isinstance(w.what, Ptr) for w in rough.writes)


def hands_on_buffers(rough: Rough) -> bool:
    """Whether a round leaves pointers for later ones, or frees what is older than it."""
    stored = any(isinstance(w.what, Ptr) and w.object.born < rough.born for w in rough.writes)
    freed = any(not obj.space.is_scoped for obj in rough.footprint.mortal)
    return is_structural(rough) and (stored or freed or rough.footprint.keeps_new)


def fills_spare(rough: Rough) -> bool:
    """Whether it swaps a buffer of integers with one that only its first round fills."""
    for slot in rough.footprint.slots.values():
        held = [memory.contents_of(rough.run, rough.entry, obj) for obj in slot.objects]
        writes = [write for contents in held for layer in contents.layers for write in layer.writes]
        is_followed = any(isinstance(write.what, Int | Copy | Fill) for write in writes)
        if len(held) == 2 and slot.rotates and is_followed and not all(each.layers or each.cells for each in held):
            return True
    return False


def seeds_table(rough: Rough) -> bool:
    """Whether each round but the first makes an entry of a table from what it reads there."""
    even, is_later = rough.even(), ge(rough.rounds, 1)
    values = ((write, write.what.poly) for write in rough.writes if isinstance(write.what, Int))
    derived = (write for write, value in values if any(v.name == write.object.title for v in value.variables()))
    return any(even.cond(guard) is is_later for write in derived for guard in write.guards[len(rough.entry.guards) :])


def _fills_array(rough: Rough) -> bool:
    sizes = [w.object.size.value for w in rough.writes if isinstance(w.what, Int) and w.object.born < rough.born]
    return any(size is not None and size <= memory.SMALL for size in sizes)


def _follows_links(rough: Rough) -> bool:
    """Whether a pointer in a register goes from object to object, other than by turns."""
    slots = rough.footprint.slots.items()
    return any(isinstance(key, int) and len(slot.objects) > 2 for key, slot in slots)


def only_repeats(rough: Rough) -> bool:
    """Whether its rounds are all alike, as those of a timing loop are: nothing but its test uses the counter."""
    flow = flow_of(rough.run.frames[-1][0])
    counters = {} if flow.rounds_own_float(rough.loop) else flow.counters(rough.loop)
    uses = sum(arg in counters for block in rough.loop.blocks for instr in block.body for arg in instr.args)
    return len(counters) == 1 and uses == 2 and rough.variables.keys() == counters.keys()


def worth_unrolling(rough: Rough) -> int | None:
    """The most rounds that the loop can make, if they are few and a summary would lose something."""
    stay = rough.even().cond(rough.stay)
    if Rewriter({rough.rounds.top: ZERO}).cond(stay) is FALSE:  # as in the destruction of an array of one
        return 0
    unequal = [p for p in stay.conjuncts if p.kind == "ne" and variables_in(p, above=rough.born) == [rough.rounds.top]]
    # `i != n` is taken for `i < n`. It is only an estimate: unrolling must still reach the end.
    sides = [invariants.short_of_end(p, rough.rounds) for p in unequal]
    context = rough.entry.context.assume(all_of([stay, *sides]))
    most = context.range(rough.rounds)[1] + 1 if context else 0
    if rough.walks_list:  # the path ends at the first tensor that is not followed
        return min(most, LISTED)
    footprint, on_host = rough.footprint, rough.run.launch is None
    fixed = all(variables_in(p) == [rough.rounds.top] for p in stay.conjuncts if rough.rounds.top in variables_in(p))
    uneven = any(v.step is None and not footprint.slots[key].raw for key, v in rough.variables.items())
    uneven |= on_host and flow_of(rough.run.frames[-1][0]).rounds_own_float(rough.loop)
    limit = (
        64
        if is_structural(rough)
        else 16
        if on_host and (rough.looks_up or (fixed and (uneven or _fills_array(rough))))
        else 8
        if fixed and (uneven or builds_table(rough) or _follows_links(rough))
        else 0
    )
    seeks = not rough.writes and any(map(_is_offset, rough.variables.values()))
    limit = max(limit, 8 if (seeks or (on_host and uneven)) and rough.run.unrolled == 1 else 0)
    limit = max(limit, 16 if on_host and builds_table(rough) else 0)
    if most > limit > 0 and prove(
        rough.entry.context, ~Rewriter({rough.rounds.top: ZERO + limit}).cond(stay), Effort.NORMAL
    ):
        return limit  # intervals miss a bound on a product
    return most if most <= limit else None


def _is_offset(v: Variable) -> bool:
    """Whether every round adds to it or takes from it, as in a walk to one of a few levels or groups."""
    slopes = {new.split(v.symbol)[0].value for _, new in v.nexts}
    return v.step is None and not v.is_noise and slopes == {1} and len(v.nexts[0][1].terms) > 1


def leaves_no_trace(rough: Rough) -> bool:
    """Whether it changes only bulk data, so that the code after it gains nothing from a summary."""
    exits = {target for block in rough.loop.blocks for target in block.ways} - rough.loop.blocks
    passed = any(phi.type.kind != "float" for target in exits for phi in target.phis)
    held = any(slot.numeric and not isinstance(key, int) for key, slot in rough.footprint.slots.items())
    return not (passed or held or is_structural(rough))
