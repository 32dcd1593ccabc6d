"""Lowers the host's masked and gathered accesses, and the vector arithmetic that their masks and indices come from.

Other vectors are loaded and stored whole, and what is computed from them is unknown.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from fencepost.frontend.llvm import INT_PREDICATES
from fencepost.ir.nodes import I1, I64, ON_PURPOSE, PTR, VOID, Access, Call, Const, Operand, Symbol, Type, int_type

if TYPE_CHECKING:
    from fencepost.frontend.lower import Lowering

_BY_BITS = re.compile(r"llvm\.masked\.(load|store|expandload|compressstore)\.")
_BY_SIGNS = re.compile(r"llvm\.x86\.avx2?\.mask(load|store)\.")
_INDEXED = re.compile(r"llvm\.x86\.avx(2|512\.mask)\.(gather|scatter)(?!pf)")
_ARITHMETIC = ("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor")
_MOST_LANES = 16


def takes_lanes(name: str) -> bool:
    """Whether a call of this function looks at the lanes of a mask or of indices."""
    return any(pattern.match(name) for pattern in (_BY_BITS, _BY_SIGNS, _INDEXED))


class Vectors:
    def __init__(self, lowering: Lowering) -> None:
        self._lowering, self._module, self._llvm = lowering, lowering.module, lowering.llvm
        self._truths: dict[int, list[Operand]] = {}  # the lanes of each comparison

    def call(self, name: str, args: list[int]) -> bool:
        """Whether it is a call that this has lowered."""
        if takes_lanes(name):
            self._masked(name, args)
        elif re.match(r"llvm\.x86\.(sse3|avx)\.ldu\.dq", name):
            self._lowering.emit("load", args, Access(1))
        elif re.match(r"llvm\.x86\.\w+\.(pmovmskb|movmsk)", name):
            type_ = self._module.type_of(self._lowering.current)
            bits = self._make("opaque", type_, (), VOID, "vector arithmetic")
            self._give(self._make("and", type_, (bits, _number(type_, (1 << self._count(args[0])) - 1)), type_))
        elif name.startswith("llvm.x86.bmi.bzhi."):
            self._give(self._low_bits(*args))
        else:
            return False
        return True

    def _masked(self, name: str, args: list[int]) -> None:
        writes = "store" in name or "scatter" in name
        if found := _BY_BITS.match(name):
            self._by_bits(found[1], *((args[1], args[2], args[0]) if writes else args[:3]))
        elif _BY_SIGNS.match(name):
            size, base = self._element(args[1]).size, self._lowering.operand(args[0])
            for n, is_on in enumerate(self._signs(args[1])):
                self._access(writes, self._make("offset", PTR, (base,), PTR, (n * size, ())), is_on, size)
        else:
            self._indexed(writes, *([args[n] for n in (3, 0, 2, 1, 4)] if writes else args))
        if not writes:
            self._lowering.emit("opaque", [], "vector arithmetic")

    def _low_bits(self, number: int, count: int) -> Operand:
        """Only the lowest byte of `count` is read."""
        type_, whole = self._module.type_of(number), self._lowering.operand(number)
        kept = self._make("and", type_, (self._lowering.operand(count), Const(type_, 255)), type_)
        is_all = self._make("icmp", I1, (kept, Const(type_, type_.bits)), type_, "uge")
        shift = self._make("select", type_, (is_all, Const(type_, 0), kept), I1)
        bit = self._make("shl", type_, (Const(type_, 1), shift), type_, ON_PURPOSE)
        return self._make("select", type_, (is_all, whole, self._make("urem", type_, (whole, bit), type_)), I1)

    def operation(self, opcode: str, values: list[int]) -> None:
        """Lane by lane, in a file that has a use for that."""
        current = self._lowering.current
        if opcode == "shufflevector" and self._is_low_part(values[0]):
            whole, count = self._bits(values[0]), self._count(current)
            self._give(self._make("and", I64, (whole, Const(I64, (1 << count) - 1)), I64))
        elif not (self._module.has_masks and self._count(current) <= _MOST_LANES and self._by_lanes(opcode, values)):
            self._lowering.emit("opaque", [], "vector arithmetic")

    def _by_lanes(self, opcode: str, values: list[int]) -> bool:
        current, source = self._lowering.current, self._element(values[0])
        type_ = self._element(current)
        if opcode == "sext" and values[0] in self._truths:
            self._join([self._make("sext", type_, (lane,), I1) for lane in self._truths[values[0]]])
        elif source.size < 4 or source is PTR:
            return False
        elif opcode in ("icmp", "fcmp"):
            self._compare(opcode, values)
        elif opcode in _ARITHMETIC:
            pairs = zip(*map(self._lanes, values), strict=True)
            self._join(
                [self._make(opcode, type_, pair, type_, ON_PURPOSE if opcode == "shl" else None) for pair in pairs]
            )
        elif opcode == "shufflevector" and type_.kind == "int":
            lanes = [*self._lanes(values[0]), *self._lanes(values[1])]
            chosen = (self._llvm.GetMaskValue(current, n) for n in range(self._count(current)))
            self._join([lanes[n] if n >= 0 else Const(type_, None) for n in chosen])
        else:
            return False
        return True

    def _compare(self, opcode: str, values: list[int]) -> None:
        current, source = self._lowering.current, self._element(values[0])
        is_exact = opcode == "icmp"
        test = (
            INT_PREDICATES[self._llvm.GetICmpPredicate(current)] if is_exact else self._llvm.GetFCmpPredicate(current)
        )
        pairs = zip(*map(self._lanes, values), strict=True)
        self._truths[current] = [self._make(opcode, I1, pair, source, test) for pair in pairs]
        bits: Operand = Const(I64, 0)
        for n, truth in enumerate(self._truths[current]):
            bit = self._make("select", I64, (truth, Const(I64, 1 << n), Const(I64, 0)), I1)
            bits = self._make("add", I64, (bits, bit), I64)
        self._give(bits)

    def _by_bits(self, kind: str, base: int, mask: int, data: int) -> None:
        """The lanes up to the highest are taken for a proof. A replay also knows the lowest."""
        size, bits, writes = self._element(data).size, self._bits(mask), "store" in kind
        if kind in ("load", "store"):
            count = self._make("sub", I64, (Const(I64, 64), self._make("integer", I64, (bits,), I64, "clz")), I64)
        else:
            count, bits = self._make("integer", I64, (bits,), I64, "popcount"), Const(I64, 1)
        given = (self._lowering.operand(base), bits, count, Const(I64, size), Const(I64, int(writes)))
        self._call("__fp_lanes", given, self._lowering.promised_align(writes))

    def _indexed(self, writes: bool, data: int, base: int, indices: int, mask: int, scale: int) -> None:
        step = ((self._llvm.ConstIntGetSExtValue(scale), self._element(indices).bits),)
        lanes = zip(self._lanes(indices)[: self._count(data)], self._signs(mask), strict=False)
        for index, is_on in lanes:
            place = self._make("offset", PTR, (self._lowering.operand(base), index), PTR, (0, step))
            self._access(writes, place, is_on, self._element(data).size)

    def _access(self, writes: bool, place: Operand, is_on: Operand, size: int) -> None:
        length = self._make("select", I64, (is_on, Const(I64, size), Const(I64, 0)), I1)
        self._call("__fp_write" if writes else "__fp_read", (place, length, Const(I64, 0)))

    def _signs(self, mask: int) -> list[Operand]:
        """Whether each lane is on: by its top bit, or by its bit of an integer."""
        type_ = int_type(8 * self._element(mask).size)
        if self._element(mask) is not I1:
            return [self._make("icmp", I1, (lane, Const(type_, 0)), type_, "slt") for lane in self._lanes(mask, type_)]
        bits = self._bits(mask)
        each = (self._make("and", I64, (bits, Const(I64, 1 << n)), I64) for n in range(self._count(mask)))
        return [self._make("icmp", I1, (bit, Const(I64, 0)), I64, "ne") for bit in each]

    def _is_low_part(self, source: int) -> bool:
        """Of a mask with fewer than 8 lanes, which comes as a byte."""
        lanes = range(self._count(self._lowering.current))
        return self._element(source) is I1 and all(
            self._llvm.GetMaskValue(self._lowering.current, n) == n for n in lanes
        )

    def _bits(self, mask: int) -> Operand:
        """Of a vector of truths."""
        if self._module.kind(mask) not in ("instruction", "argument"):
            lanes = (self._llvm.GetAggregateElement(mask, n) for n in range(self._count(mask)))
            return _number(I64, sum(bool(self._module.constant(lane).value) << n for n, lane in enumerate(lanes)))
        type_ = int_type(8 * self._module.type_of(mask).size)
        bits = self._make("extract", type_, (self._lowering.operand(mask),), self._module.type_of(mask), 0)
        return bits if type_.size == 8 else self._make("zext", I64, (bits,), type_)

    def _count(self, vector: int) -> int:
        return int(self._llvm.GetVectorSize(self._llvm.TypeOf(vector)))

    def _element(self, vector: int) -> Type:
        return self._module.type(self._llvm.GetElementType(self._llvm.TypeOf(vector)))

    def _lanes(self, vector: int, type_: Type | None = None) -> list[Operand]:
        whole, type_ = self._lowering.operand(vector), type_ or self._element(vector)
        source = self._module.type_of(vector)
        return [self._make("extract", type_, (whole,), source, n * type_.size) for n in range(self._count(vector))]

    def _join(self, lanes: list[Operand]) -> None:
        type_, lane_type = self._module.type_of(self._lowering.current), self._element(self._lowering.current)
        whole: Operand = Const(type_, None)
        for n, lane in enumerate(lanes):
            whole = self._make("insert", type_, (whole, lane), type_, (n * lane_type.size, lane_type))
        self._give(whole)

    def _give(self, result: Operand) -> None:
        self._lowering.emit("copy", []).args = (result,)

    def _make(self, op: str, type_: Type, args: tuple[Operand, ...], source: Type, info: object = None) -> Operand:
        return self._lowering.temporary(op, type_, args, source, info)

    def _call(self, name: str, args: tuple[Operand, ...], align: int = 1) -> None:
        types = (PTR, *[I64] * (len(args) - 1))
        self._make("call", I64, (Const(PTR, Symbol(f"host:{name}")), *args), PTR, Call(types, (align,), False))


def _number(type_: Type, bits: int) -> Const:
    """The IR's constants are signed."""
    return Const(type_, bits - (bits >> type_.bits - 1 << type_.bits))
