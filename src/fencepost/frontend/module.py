"""One bitcode module: its types, constants, globals and source places."""

import os
import re
import struct

from fencepost.frontend.alignment import Alignments
from fencepost.frontend.build_files import FAST_MATH
from fencepost.frontend.clang import Unit
from fencepost.frontend.llvm import LOCAL_LINKAGES, OPCODES, TYPE_KINDS, VALUE_KINDS, Llvm, chain
from fencepost.frontend.pytorch import is_header
from fencepost.frontend.simd import takes_lanes
from fencepost.ir.nodes import (
    PTR,
    VOID,
    Const,
    Function,
    Global,
    Image,
    Place,
    Space,
    Symbol,
    Type,
    int_type,
    pack_type,
)

_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "fp80": 80, "fp128": 128}
_DEVICE_SPACES = {3: Space.SHARED, 4: Space.CONSTANT}


class NotLowered(Exception):
    """A construct that the IR cannot express."""


class Module:
    def __init__(self, llvm: Llvm, context: int, unit: Unit, index: int, system_dirs: tuple[str, ...]) -> None:
        self.llvm, self.context, self.side, self.index, self.path = llvm, context, unit.side, index, unit.path
        self._system_dirs = system_dirs
        self.has_fast_math = unit.side == "device" and any(flag.partition("=")[0] == FAST_MATH for flag in unit.flags)
        out = llvm.ffi.new("uintptr_t *")
        buffer = llvm.CreateMemoryBufferWithMemoryRangeCopy(unit.bitcode, len(unit.bitcode), b"", 0)
        if llvm.ParseBitcodeInContext2(context, buffer, out):
            raise RuntimeError(f"libLLVM cannot read the bitcode of {unit.path}")
        self.handle = out[0]
        self.alignments = Alignments(llvm, context, self.handle)
        self._layout = llvm.GetModuleDataLayout(self.handle)
        self._types: dict[int, Type] = {}
        self._files: dict[int, tuple[str, bool]] = {}
        self._private: set[int] = set()
        self.assembled: dict[str, Function] = {}  # from inline PTX, as it is met
        self.functions = {self.symbol(f): f for f in chain(llvm.GetFirstFunction(self.handle), llvm.GetNextFunction)}
        self.variables = {self.symbol(g): g for g in chain(llvm.GetFirstGlobal(self.handle), llvm.GetNextGlobal)}
        for alias in chain(llvm.GetFirstGlobalAlias(self.handle), llvm.GetNextGlobalAlias):
            if self.kind(target := llvm.AliasGetAliasee(alias)) == "function":
                self.functions[self.symbol(alias)] = target
        self.has_masks = any(takes_lanes(name.removeprefix("host:")) for name in self.functions)

    def symbol(self, value: int) -> str:
        local = self.llvm.GetLinkage(value) in LOCAL_LINKAGES or value in self._private
        if self.is_managed(value):  # the host's shadow is always local, so its name has to tell
            local = bool(re.match(r"_ZL|_ZZ|_ZN.*(_GLOBAL__N|L\d)", self.llvm.name(value)))
            return f"device{self.index if local else ''}:{self.llvm.name(value)}"
        return f"{self.side}{self.index if local else ''}:{self.llvm.name(value)}"

    def make_private(self, name: str) -> None:
        """From here on it is named as if it were `static`."""
        table = self.functions if name in self.functions else self.variables
        self._private.add(handle := table.pop(name))
        table[self.symbol(handle)] = handle

    def is_managed(self, value: int) -> bool:
        """Clang has no `__managed__` for CUDA, so the prelude marks such a variable with a section."""
        return self.llvm.string(self.llvm.GetSection(value)) == "fencepost.managed"

    def classes(self, type_: int) -> tuple[str, ...]:
        """The name of a class, or those of a tuple's members in the order of memory. Other types have an empty one."""
        llvm = self.llvm
        name = llvm.string(llvm.GetStructName(type_)) if TYPE_KINDS[llvm.GetTypeKind(type_)] == "struct" else ""
        name = name.partition(".")[2].partition(".")[0]  # as in `class.at::Tensor.12`
        if name not in ("std::tuple", "std::_Tuple_impl", "std::_Head_base"):
            return (name,)
        members = (llvm.StructGetTypeAtIndex(type_, n) for n in range(llvm.CountStructElementTypes(type_)))
        return tuple(each for member in members for each in self.classes(member))

    def kind(self, value: int) -> str:
        return VALUE_KINDS.get(self.llvm.GetValueKind(value), "-")

    def type_kind(self, handle: int) -> str:
        return TYPE_KINDS.get(self.llvm.GetTypeKind(handle), "-")

    def size(self, handle: int) -> int:
        return int(self.llvm.ABISizeOfType(self._layout, handle))

    def type(self, handle: int) -> Type:
        if handle not in self._types:
            self._types[handle] = self._convert(handle)
        return self._types[handle]

    def type_of(self, value: int) -> Type:
        return self.type(self.llvm.TypeOf(value))

    def _convert(self, handle: int) -> Type:
        kind = self.type_kind(handle)
        if kind == "int":
            return int_type(self.llvm.GetIntTypeWidth(handle))
        if kind in _FLOAT_BITS:
            return Type("float", _FLOAT_BITS[kind] // 8, _FLOAT_BITS[kind])
        if kind in ("struct", "array", "vector"):
            return pack_type(self.llvm.StoreSizeOfType(self._layout, handle))
        return PTR if kind == "ptr" else VOID

    def member(self, handle: int, index: int) -> tuple[int, int]:
        """The offset and type of a struct's field, or of an array's or vector's element."""
        if self.type_kind(handle) == "struct":
            return self.llvm.OffsetOfElement(self._layout, handle, index), self.llvm.StructGetTypeAtIndex(handle, index)
        element = self.llvm.GetElementType(handle)
        return index * self.size(element), element

    def element_size(self, handle: int) -> int:
        while self.type_kind(handle) == "array":
            handle = self.llvm.GetElementType(handle)
        return self.size(handle)

    def address_steps(self, gep: int) -> tuple[int, list[tuple[int, int]]]:
        """A getelementptr as constant bytes, and (index, bytes per unit) for each index that is not constant."""
        handle = self.llvm.GetGEPSourceElementType(gep)
        fixed, scaled = 0, []
        for n, index in enumerate(self.llvm.operands(gep)[1:]):
            known = self.kind(index) == "int"
            count = self.llvm.ConstIntGetSExtValue(index) if known else 1
            step, handle = self.member(handle, count) if n else (count * self.size(handle), handle)
            if known:
                fixed += step
            else:
                scaled.append((index, step))
        return fixed, scaled

    def constant(self, value: int) -> Const:
        kind, type_ = self.kind(value), self.type_of(value)
        if kind == "undef":
            return Const(type_, None)
        if type_.kind == "pack":
            return Const(type_, self.image(value))
        if kind == "int":
            return Const(type_, self._integer(value, type_.bits))
        if kind == "float":
            return Const(type_, self.llvm.ConstRealGetDouble(value, self.llvm.ffi.new("int *")))
        if kind == "null":
            return Const(type_, 0)
        if kind in ("function", "variable", "alias"):
            return Const(type_, Symbol(self.symbol(value)))
        if kind == "expression":
            return self._expression(value, type_)
        raise NotLowered(f"a constant of kind {kind}")

    def _integer(self, value: int, bits: int) -> int:
        if bits > 64:
            return int(self.llvm.take(self.llvm.PrintValueToString(value)).split()[-1])
        number = int(self.llvm.ConstIntGetSExtValue(value))
        return number & 1 if bits == 1 else number

    def _expression(self, value: int, type_: Type) -> Const:
        op = OPCODES.get(self.llvm.GetConstOpcode(value))
        inner = self.constant(self.llvm.GetOperand(value, 0)).value
        if op in ("addrspacecast", "bitcast", "inttoptr", "ptrtoint") and type_.size == 8:
            return Const(type_, inner)
        if op == "getelementptr":
            fixed, scaled = self.address_steps(value)
            if not scaled and isinstance(inner, Symbol):
                return Const(type_, Symbol(inner.name, inner.offset + fixed))
            if not scaled and isinstance(inner, int):
                return Const(type_, inner + fixed)
        raise NotLowered(f"the constant expression {op}")

    def image(self, value: int) -> Image:
        data = bytearray()
        addresses: list[tuple[int, Symbol]] = []
        self._paint(value, 0, data, addresses)
        return Image(bytes(data), tuple(addresses))

    def _paint(self, value: int, at: int, data: bytearray, addresses: list[tuple[int, Symbol]]) -> None:
        kind = self.kind(value)
        if kind in ("zero", "undef", "null"):
            return
        if kind in ("array", "struct", "vector"):
            for i, part in enumerate(self.llvm.operands(value)):
                self._paint(part, at + self.member(self.llvm.TypeOf(value), i)[0], data, addresses)
            return
        if kind == "data":
            raw = self.llvm.raw(self.llvm.GetRawDataValues, value)
        else:
            leaf = self.constant(value)
            if isinstance(leaf.value, Symbol):
                addresses.append((at, leaf.value))
                return
            raw = _bytes_of(leaf)
        data += bytes(at - len(data)) + raw

    def variable(self, name: str) -> Global:
        llvm, value = self.llvm, self.variables[name]
        handle = llvm.GlobalGetValueType(value)
        space = Space.STATIC
        if self.side == "device":
            space = _DEVICE_SPACES.get(llvm.GetPointerAddressSpace(llvm.TypeOf(value)), Space.DEVICE)
        space = Space.MANAGED if self.is_managed(value) else space
        sized, defined = llvm.TypeIsSized(handle), not llvm.IsDeclaration(value)
        size = self.size(handle) if sized and (defined or (space != Space.SHARED and self.size(handle))) else None
        try:
            image = self.image(llvm.GetInitializer(value)) if defined and space != Space.SHARED else None
        except NotLowered:
            image = None
        title = re.split(r"::|^__const\..*\.", llvm.demangle(llvm.name(value)))[-1]
        element = self.element_size(handle) if sized else 1
        align = llvm.GetAlignment(value) or (llvm.ABIAlignmentOfType(self._layout, handle) if sized else 1)
        read_only = bool(llvm.IsGlobalConstant(value)) and space != Space.CONSTANT
        return Global(name, title, space, size, align, element, image, read_only)

    def place(self, instruction: int) -> Place | None:
        location = self.llvm.InstructionGetDebugLoc(instruction)
        if not location or not (line := self.llvm.DILocationGetLine(location)):
            return None
        file, in_user_code = self._file(self.llvm.DILocationGetScope(location))
        return Place(file, line, self.llvm.DILocationGetColumn(location), in_user_code)

    def function_place(self, function: int) -> Place | None:
        if not (scope := self.llvm.GetSubprogram(function)):
            return None
        file, in_user_code = self._file(scope)
        return Place(file, self.llvm.DISubprogramGetLine(scope), 0, in_user_code)

    def _file(self, scope: int) -> tuple[str, bool]:
        handle = self.llvm.DIScopeGetFile(scope)
        if handle not in self._files:
            name = os.path.normpath(self.llvm.text(self.llvm.DIFileGetFilename, handle))
            self._files[handle] = name, not (os.path.realpath(name).startswith(self._system_dirs) or is_header(name))
        return self._files[handle]


def _bytes_of(leaf: Const) -> bytes:
    if isinstance(leaf.value, int):
        return (leaf.value % (1 << 8 * leaf.type.size)).to_bytes(leaf.type.size, "little")
    if isinstance(leaf.value, float) and leaf.type.bits in (32, 64):
        return struct.pack("<f" if leaf.type.bits == 32 else "<d", leaf.value)
    raise NotLowered(f"a constant of type {leaf.type}")
