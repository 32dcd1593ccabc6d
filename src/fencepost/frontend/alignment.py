"""The alignment that nvcc's code needs of an access.

For `*(float4*)&tile[i]`, clang assumes only what is known of `tile`, and splits the access. nvcc goes by the type that
is cast to, and the device faults. That type is recovered from clang's metadata. Where it cannot be, clang's figure
stands, which errs toward a missed fault.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from fencepost.frontend.llvm import OPCODES, TYPE_KINDS, VALUE_KINDS, Llvm

_WIDEST = 16  # bytes in one instruction
_TUPLE, _DERIVED_TYPE, _COMPOSITE_TYPE = 4, 12, 13  # LLVMMetadataKind
_BASE_TYPE, _IDENTIFIER = 5, 9  # operands of a DIDerivedType and of a DICompositeType


class _Struct(NamedTuple):
    size: int
    align: int  # 0 unless it is declared


class Alignments:
    def __init__(self, llvm: Llvm, context: int, module: int) -> None:
        self.llvm, self._module = llvm, module
        self._tbaa = llvm.GetMDKindIDInContext(context, b"tbaa", 4)

    def of(self, access: int, address: int, size: int, known: int, other: int | None = None) -> int:
        """`known` is clang's figure. For the copy of a struct, `other` is its figure for the other end."""
        llvm = self.llvm
        if known >= min(size, _WIDEST) or not (tag := llvm.GetMetadata(access, self._tbaa)):
            return known
        if self._opcode(root := self._root(address)) == "alloca":  # nvcc splits this too, or keeps it in registers
            return known
        whole, part = llvm.node_operands(tag)[:2]
        _, length, name, *fields = llvm.node_operands(part)
        if whole != part:  # a member, perhaps of a packed struct
            return known
        if llvm.ConstIntGetSExtValue(length) != size:  # a copy to or from a member has no type
            alike = [struct.align for struct in self._cast_to.values() if struct.size == size]
            needed = min([*alike, other]) if alike and other and self._holds_scalars(root) else 0
        elif other is None:
            needed = 0 if fields else size & -size
        else:
            needed = self._cast_to.get(name, _Struct(size, 0)).align or min(self._natural(part), other)
        return max(known, min(needed, _WIDEST))

    def _natural(self, type_: int) -> int:
        _, length, _, *fields = self.llvm.node_operands(type_)
        size = int(self.llvm.ConstIntGetSExtValue(length))
        return max(map(self._natural, fields[::3]), default=size & -size)

    def _opcode(self, value: int) -> str | None:
        kind = VALUE_KINDS.get(self.llvm.GetValueKind(value))
        getter = {"instruction": self.llvm.GetInstructionOpcode, "expression": self.llvm.GetConstOpcode}.get(kind or "")
        return OPCODES.get(getter(value)) if getter else None

    def _root(self, address: int) -> int:
        while self._opcode(address) in ("getelementptr", "addrspacecast"):
            address = self.llvm.GetOperand(address, 0)
        return address

    def _holds_scalars(self, root: int) -> bool:
        if VALUE_KINDS.get(self.llvm.GetValueKind(root)) != "variable":
            return False
        type_ = self.llvm.GlobalGetValueType(root)
        while (kind := TYPE_KINDS.get(self.llvm.GetTypeKind(type_))) == "array":
            type_ = self.llvm.GetElementType(type_)
        return kind != "struct"

    @cached_property
    def _cast_to(self) -> dict[int, _Struct]:
        """By their mangled names, the structs that casts name, which a compile unit lists among its retained types."""
        llvm, found = self.llvm, {}
        units = llvm.ffi.new("uintptr_t[]", llvm.GetNamedMetadataNumOperands(self._module, b"llvm.dbg.cu"))
        llvm.GetNamedMetadataOperands(self._module, b"llvm.dbg.cu", units)
        lists = [node for unit in units for node in llvm.node_operands(unit) if self._kind(node) == _TUPLE]
        for node in (node for each in lists for node in llvm.node_operands(each)):
            while self._kind(node) == _DERIVED_TYPE:
                node = llvm.node_operands(node)[_BASE_TYPE]
            if self._kind(node) == _COMPOSITE_TYPE:
                type_ = llvm.ValueAsMetadata(node)
                struct = _Struct(llvm.DITypeGetSizeInBits(type_) // 8, llvm.DITypeGetAlignInBits(type_) // 8)
                found[llvm.node_operands(node)[_IDENTIFIER]] = struct
        return found

    def _kind(self, node: int) -> int | None:
        return int(self.llvm.GetMetadataKind(self.llvm.ValueAsMetadata(node))) if node else None
