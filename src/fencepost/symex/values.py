"""What registers and memory cells hold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from fencepost.ir.nodes import Place, Space, Type
from fencepost.symex.fine import Span
from fencepost.symex.stripes import Stripe
from fencepost.terms import FALSE, ONE, TRUE, ZERO, Atom, Cond, Poly, Rewriter, all_of, any_of, const, ge, ite, variable

if TYPE_CHECKING:
    from fencepost.symex.obligations import Situation

_MOST_HAZARDS = 48


class Hazard(NamedTuple):
    """An integer equals its exact value only if `holds`. That is checked where the integer is used."""

    holds: Cond
    on_exit: Cond | None = None  # enough, where the use is a test that leaves a loop
    earlier: Carried | None = None
    place: Place | None = None  # of the signed arithmetic that may overflow


@dataclass(eq=False)
class Lineage:
    """Which carried values one is made of. It outlives them, and keeps no situation alive."""

    sources: set[Lineage] = field(default_factory=set)
    doubted_at: set[object] = field(default_factory=set)  # uses at which a quick proof has failed

    @staticmethod
    def doubts_any(lineages: set[Lineage], still_open: set[object]) -> bool:
        seen = news = lineages
        while news and all(lineage.doubted_at.isdisjoint(still_open) for lineage in news):
            news = {source for lineage in news for source in lineage.sources} - seen
            seen = seen | news
        return bool(news)


@dataclass(eq=False)
class Carried:
    """The hazards that reach a value through earlier rounds or a buffer, each with the situation where it arose."""

    cases: list[tuple[Situation, tuple[Hazard, ...]]] = field(default_factory=list)
    uses: dict[object, Any] = field(default_factory=dict)
    links: set[Hazard] = field(default_factory=set)  # those of the cases that lead to other carried values
    complete: bool = False
    is_bulk: bool = False  # it stands for all the elements of a buffer, not for one value
    lineage: Lineage = field(default_factory=Lineage)


Hazards = tuple[Hazard, ...]


class Int(NamedTuple):
    """The machine's bits are `poly` modulo 2^width. The polynomial itself is the exact value, unless `raw`.

    A raw integer is a bit pattern whose signedness in the source is not known, so it has no exact value.
    A 1-bit integer is always 0 or 1.
    """

    poly: Poly
    hazards: Hazards = ()
    raw: bool = False


class Row(NamedTuple):
    """One of the blocks that an allocation in a summarised loop has made."""

    family: Object
    number: Poly


@dataclass(eq=False)
class Object:
    name: str
    space: Space
    size: Poly
    align: int
    site: Any  # the instruction, call stack or global name that made it, by which replay knows it too
    born: int  # see terms.mark
    element: int = 1
    read_only: bool = False
    size_known: bool = True
    address: Poly | None = None
    gauge: Object | None = None  # of an elastic object: the cell that holds its present size
    stored: Carried = field(default_factory=lambda: Carried(complete=True, is_bulk=True))  # with its bulk data
    is_recycled: bool = False  # it stands for one block after another; see recycling.py
    may_be_null: bool = False  # and, while its size is 0, perhaps for none
    is_kernels: bool = False  # from the device's own heap, which the runtime's functions cannot use
    is_parameter: bool = False  # of a kernel, and passed by value
    is_optional: bool = False  # the entry is given it, and a test of its pointer may find that null
    keeps: tuple[Object, ...] = ()  # that code can reach from it, by pointers that are not followed; see bags.py
    refuses: tuple[Cond, ...] = ()  # of a tensor's storage: when the host, and when the device, cannot use it
    holders: Object | None = None  # of a tensor's storage: its counter; see tensors/holders.py
    row: Row | None = None
    interior: Any = None  # of a row: the contents that it was made with
    family: Object | None = None  # of the rows for which it is the pattern
    is_family: bool = False  # it holds marks on rows; see marks.py
    members: tuple[Stripe, ...] = ()  # of a family: the parts of its rows' interiors, each of which has a mark
    last_set: int = 0  # the run's work when a cell was last written

    @property
    def bulk_hazards(self) -> Hazards:
        return (Hazard(TRUE, earlier=self.stored),)

    @property
    def unknown_bytes(self) -> Pack:
        return Pack((), self.bulk_hazards)

    @property
    def title(self) -> str:
        return f"`{self.name}`" if self.name else "a buffer"


class Target(NamedTuple):
    when: Cond
    object: Object
    offset: Poly


class Ptr(NamedTuple):
    """Exactly one of the targets' conditions holds."""

    targets: tuple[Target, ...]
    hazards: Hazards = ()

    @property
    def offset(self) -> Poly:
        """In whichever object it leads to."""
        total = self.targets[-1].offset
        for target in self.targets[-2::-1]:
            total = ite(target.when, target.offset, total)
        return total


@dataclass(eq=False)
class Flt:
    """A float as the expression that made it; see floats.py and positions.py."""

    op: str  # unknown, constant, integer, select, or an operation's name
    bits: int
    args: tuple[Any, ...] = ()
    depth: int = 0
    hazards: Hazards = ()
    stand_ins: tuple[Poly, Poly] | None = None  # its position, and whether it is NaN
    fine: Poly | None = None  # see estimates.py
    bounds: Callable[[], Span] | None = None
    tests: tuple[tuple[Poly, int], ...] = ()  # a number with the sign of its difference from a fine position
    is_natural: bool = False  # an unknown one that is not below 0, such as a sum of squares
    is_data: bool = False  # it comes from what a buffer holds
    origin: str = ""  # of an unknown one: the input that it is, or the buffer that it was read from
    is_input: bool = False
    is_loose: bool = False  # arithmetic on an unknown one
    is_quotient: bool = False  # a `log2` that is written as `log(x) / log(2.0)`
    may_fuse: bool = False  # a sum that may use a product before that is rounded
    fusions: dict[Flt, Cond] | None = None  # for each such product, whether it does
    assumes: str = ""  # of the compiler, if its value is ever analysed

    @property
    def is_opaque(self) -> bool:
        return self.is_loose or self.op == "unknown"


class Piece(NamedTuple):
    offset: int
    size: int
    value: Value


class Pack(NamedTuple):
    """Bytes made of smaller values. Bytes that no piece covers are unknown."""

    pieces: tuple[Piece, ...] = ()
    hazards: Hazards = ()  # of the integers that the unknown bytes may hold


Value = Int | Ptr | Flt | Pack
LAST_VALUE = "the last value of a variable"
COUNT = "count"  # what has been added to a counter
FROM_OUTSIDE = "a number from outside"
UNINITIALISED = "an uninitialised variable"
UNKNOWN_BYTES = Pack()
NOTHING = Object("null", Space.CODE, ZERO, 1 << 12, None, 0, address=ZERO)
ANYTHING = Object("unknown", Space.CODE, ZERO, 1, None, 0)


def pointer(to: Object, offset: Poly = ZERO) -> Ptr:
    return Ptr((Target(TRUE, to, offset),))


NULL = pointer(NOTHING)
WILD = pointer(ANYTHING)


def signed_range(bits: int) -> tuple[int, int]:
    return (0, 1) if bits == 1 else (-(1 << bits - 1), (1 << bits - 1) - 1)


def literal(number: int) -> Int:
    return Int(const(number), (), number < 0)


def boolean(cond: Cond, hazards: Hazards = ()) -> Int:
    return Int(ite(cond, ONE, ZERO), hazards)


def truth(value: Int) -> Cond:
    return ge(value.poly, 1)


def coin(role: str = "vague") -> Cond:
    return ge(variable("coin", 0, 1, role), 1)


def unknown(type_: Type, name: str = "unknown", role: str = "vague") -> Value:
    if type_.kind == "int":
        return Int(variable(name, *signed_range(type_.bits), role), (), type_.bits > 1)
    if type_.kind == "float":
        return Flt("unknown", type_.bits, is_data=role == "data", origin=name[1:-1] if name.startswith("`") else "")
    return WILD if type_.kind == "ptr" else UNKNOWN_BYTES


def variables_of(value: Value) -> frozenset[Atom]:
    """Those of its integers and offsets."""
    if isinstance(value, Int):
        return value.poly.variables()
    if isinstance(value, Ptr):
        return frozenset().union(*[t.offset.variables() | t.when.variables for t in value.targets])
    return frozenset().union(*[variables_of(p.value) for p in value.pieces]) if isinstance(value, Pack) else frozenset()


def rewritten(value: Value, rewriter: Rewriter) -> Value:
    """The same object, if nothing changes."""
    if isinstance(value, Ptr):
        targets = tuple(t._replace(offset=rewriter.poly(t.offset)) for t in value.targets)
        return value if targets == value.targets else value._replace(targets=targets)
    if isinstance(value, Int) and (p := rewriter.poly(value.poly)) is not value.poly:
        return value._replace(poly=p)
    return value


def another(v: Atom, lo: int, hi: int) -> Poly:
    """The variable as some other round had it."""
    return variable(v.name, lo, hi, "data" if v.role == "data" else "vague")


def as_in_round(value: Value, rewriter: Rewriter, objects: dict[Object, Object]) -> Value:
    """A stored integer or pointer, with the variables and objects of one round or thread, in its hazards too."""
    assert isinstance(value, Int | Ptr)
    hazards = tuple(h._replace(holds=rewriter.cond(h.holds), on_exit=None) for h in value.hazards)
    if isinstance(value, Int):
        return Int(rewriter.poly(value.poly), hazards, value.raw)
    targets = (Target(rewriter.cond(when), objects.get(o, o), rewriter.poly(at)) for when, o, at in value.targets)
    return Ptr(tuple(targets), hazards)


def joined(a: Hazards, b: Hazards) -> Hazards:
    if not a or not b:
        return a or b
    both = tuple(dict.fromkeys(a + b))
    if len(both) > _MOST_HAZARDS:
        return (Hazard(all_of(h.holds for h in both)), *(h for h in both if h.earlier))
    return both


def _chosen_hazards(cond: Cond, yes: Hazards, no: Hazards) -> Hazards:
    def excused(own: Hazards, other: Hazards, unless: Cond) -> Hazards:
        return tuple(
            h
            if h in other or h.earlier
            else h._replace(holds=unless | h.holds, on_exit=h.on_exit and unless | h.on_exit)
            for h in own
        )

    return joined(excused(yes, no, ~cond), excused(no, yes, cond))


def choose(cond: Cond, yes: Value, no: Value) -> Value:
    if cond is TRUE or yes is no or (type(yes) is type(no) and yes == no):
        return yes
    if cond is FALSE:
        return no
    if isinstance(yes, Int) and isinstance(no, Int):
        return Int(ite(cond, yes.poly, no.poly), _chosen_hazards(cond, yes.hazards, no.hazards), yes.raw or no.raw)
    if isinstance(yes, Flt) and isinstance(no, Flt):
        depth = max(yes.depth, no.depth) + 1
        is_data = yes.is_data or no.is_data
        if depth > 24 or (yes.is_opaque and no.is_opaque):
            return Flt("unknown", yes.bits, is_data=is_data)
        return Flt(
            "select", yes.bits, (cond, yes, no), depth, _chosen_hazards(cond, yes.hazards, no.hazards), is_data=is_data
        )
    if isinstance(yes, Ptr) or isinstance(no, Ptr):
        return _choose_pointer(cond, _as_pointer(yes), _as_pointer(no))
    yes, no = _cut_like(yes, no), _cut_like(no, yes)
    if isinstance(yes, Pack) and isinstance(no, Pack):
        others = {piece[:2]: piece.value for piece in no.pieces}
        shared = [piece for piece in yes.pieces if piece[:2] in others]
        pieces = tuple(Piece(o, size, choose(cond, value, others[o, size])) for o, size, value in shared)
        return Pack(pieces, _chosen_hazards(cond, _hazards_beside(yes, shared), _hazards_beside(no, shared)))
    return Pack((), _chosen_hazards(cond, _hazards_beside(yes, []), _hazards_beside(no, [])))


def _cut_like(value: Value, other: Value) -> Value:
    """A struct that is all zeros is held as one integer."""
    if isinstance(other, Pack) and isinstance(value, Int) and value.poly.value == 0:
        return Pack(tuple(piece._replace(value=value) for piece in other.pieces), value.hazards)
    return value


def _hazards_beside(value: Value, kept: list[Piece]) -> Hazards:
    places = {piece[:2] for piece in kept}
    lost = [piece.value for piece in value.pieces if piece[:2] not in places] if isinstance(value, Pack) else []
    return reduce(joined, (part.hazards for part in lost), value.hazards)


def _as_pointer(value: Value) -> Ptr:
    return value if isinstance(value, Ptr) else NULL if isinstance(value, Int) and value.poly.value == 0 else WILD


def _choose_pointer(cond: Cond, yes: Ptr, no: Ptr) -> Ptr:
    first, second = ({t.object: t for t in p.targets} for p in (yes, no))
    targets = []
    for obj in first | second:
        a, b = first.get(obj), second.get(obj)
        when = any_of([cond & a.when if a else FALSE, ~cond & b.when if b else FALSE])
        if when is not FALSE:
            offsets = [t.offset for t in (a, b) if t]
            targets.append(Target(when, obj, ite(cond, offsets[0], offsets[-1])))
    if len(targets) == 1:
        targets = [targets[0]._replace(when=TRUE)]
    return Ptr(tuple(targets), _chosen_hazards(cond, yes.hazards, no.hazards)) if targets else WILD
