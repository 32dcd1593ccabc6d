"""What the debug information says of a function's parameters: signedness, pointees, and the members of structs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fencepost.frontend.llvm import Llvm
from fencepost.ir import titles
from fencepost.ir.nodes import PTR, Declared, Member, Type, int_type

# DWARF's tags, and LLVM's DIFlags.
_ARRAY, _CLASS, _ENUM, _MEMBER, _POINTER, _STRUCT, _FUNCTION, _BASE_CLASS, _BASIC = 1, 2, 4, 13, 15, 19, 21, 28, 36
_REFERENCES = (0x10, 0x42)
_ALIASES = (0x16, 0x26, 0x35, 0x37)  # typedef, const, volatile, restrict
_ACCESS, _PUBLIC, _ARTIFICIAL, _STATIC, _BIT_FIELD = 3, 3, 1 << 6, 1 << 12, 1 << 19
_MOST_ELEMENTS, _MOST_MEMBERS = 16, 256


class Declarations:
    def __init__(self, llvm: Llvm, context: int) -> None:
        self._llvm, self._context = llvm, context

    def of(self, function: int) -> dict[str, Declared]:
        """For each named parameter."""
        llvm = self._llvm
        if not (scope := llvm.GetSubprogram(function)):
            return {}
        # Operand 7 of a DISubprogram lists its variables; operands 1 and 3 of each are its name and type.
        retained = llvm.node_operands(llvm.MetadataAsValue(self._context, scope))[7]
        found: dict[str, Declared] = {}
        for variable in llvm.node_operands(retained) if retained else []:
            if " arg: " in (text := self._text(variable)) and (name := re.search(r'name: "([^"]*)"', text)):
                found[name[1]] = self._parameter(llvm.node_operands(variable)[3])
        return found

    def _parameter(self, node: int) -> Declared:
        tag = self._tag(bare := self._bare(node))
        passing = "pointer" if tag == _POINTER else "reference" if tag in _REFERENCES else "value"
        held = node if passing == "value" else self._base(bare)
        is_number = self._tag(self._bare(held)) in (_BASIC, _ENUM, _POINTER)
        members = () if is_number and passing != "reference" else tuple(self._members(held, "", 0))
        return self._declared(node)._replace(
            passing=passing,
            size=self._size(self._bare(held)),
            spelling=self._spelling(held),
            members=members[:_MOST_MEMBERS],
        )

    def _declared(self, node: int) -> Declared:
        pointer, name = False, ""
        while node:
            tag, size = self._tag(node), self._size(node)
            name = name or (self._name(node) if pointer else "")
            if tag == _BASIC or (pointer and size):
                unsigned = re.search("DW_ATE_(unsigned|boolean|UTF)", self._text(node))
                return Declared(bool(unsigned), size if pointer else 1, name or "element")
            pointer |= tag in (_POINTER, *_REFERENCES)
            node = self._base(node)
        return Declared()

    def _members(self, node: int, path: str, at: int) -> Iterator[Member]:
        """Leaves out what a caller cannot set at will, or whose values are not known: those bytes stay unknown."""
        tag, size = self._tag(node := self._bare(node)), self._size(node)
        if tag == _BASIC and "DW_ATE_float" in self._text(node):
            yield from [Member(path, at, Type("float", size, 8 * size), Declared())] * (size in (4, 8))
        elif tag in (_BASIC, _ENUM) and size in (1, 2, 4, 8):
            type_ = int_type(1 if "DW_ATE_boolean" in self._text(node) else 8 * size)
            yield Member(path, at, type_, self._declared(node))
        elif tag == _POINTER and self._tag(self._bare(self._base(node))) != _FUNCTION:
            yield Member(path, at, PTR, self._declared(node)._replace(passing="pointer"))
        elif tag == _ARRAY and len(self._elements(node)) == 1 and (step := self._size(self._bare(self._base(node)))):
            for n in range(size // step if size // step <= _MOST_ELEMENTS else 0):
                yield from self._members(self._base(node), f"{path}[{n}]", at + n * step)
        elif tag in (_STRUCT, _CLASS):
            yield from self._container(node, path, at) or self._fields(node, path, at)

    def _container(self, node: int, path: str, at: int) -> list[Member]:
        name, size = self._name(node), self._size(node)
        if name.startswith("basic_string<char, std::char_traits<char>, std::allocator<char>") and size == 32:
            return [Member(path, at, PTR, Declared(passing="string"))]
        found = re.fullmatch(r"vector<([\w ]+), std::allocator<\1> ?>", name)
        if found and found[1] != "bool" and (each := titles.number_size(found[1])) and size == 24:
            return [Member(path, at, PTR, Declared("unsigned" in found[1], each, found[1], "vector"))]
        return []

    def _fields(self, node: int, path: str, at: int) -> Iterator[Member]:
        """Only of a type that hides nothing, since a class may keep its members in step."""
        fields = [f for f in self._elements(node) if self._holds_data(f)]
        usual = _PUBLIC * (self._tag(node) == _STRUCT)
        if any(((flags := self._flags(f)) & _ACCESS or usual) != _PUBLIC or flags & _ARTIFICIAL for f in fields):
            return
        for field in fields:
            name = self._name(field).removeprefix("_M_elems")  # of std::array
            if not (name.startswith(("_M_", "__")) or self._flags(field) & _BIT_FIELD):
                offset = self._llvm.DITypeGetOffsetInBits(self._llvm.ValueAsMetadata(field)) // 8
                yield from self._members(self._base(field), f"{path}.{name}" if name else path, at + offset)

    def _holds_data(self, field: int) -> bool:
        if self._tag(field) == _BASE_CLASS:
            base = self._bare(self._base(field))
            return self._size(base) > 1 or any(map(self._holds_data, self._elements(base)))
        return self._tag(field) == _MEMBER and not self._flags(field) & _STATIC

    def _spelling(self, node: int) -> str:
        """As C has it."""
        while node and not self._name(node):
            node = self._base(node)
        return "struct " * (self._tag(node) == _STRUCT) + self._name(node) if node else ""

    def _bare(self, node: int) -> int:
        while self._tag(node) in _ALIASES:
            node = self._base(node)
        return node

    def _base(self, node: int) -> int:
        """It follows the file, scope and name, and the size and offset where those are operands too."""
        return next(filter(self._is_type, self._llvm.node_operands(node)[3:6]), 0)

    def _elements(self, node: int) -> list[int]:
        lists = (o for o in self._llvm.node_operands(node)[3:] if o and "!{" in self._text(o).partition("!DI")[0])
        return [each for each in self._llvm.node_operands(first) if each] if (first := next(lists, 0)) else []

    def _is_type(self, node: int) -> bool:
        return bool(node and re.search(r"!DI\w+Type\(", self._text(node)))

    def _text(self, node: int) -> str:
        return self._llvm.take(self._llvm.PrintValueToString(node))

    def _tag(self, node: int) -> int:
        return int(self._llvm.GetDINodeTag(self._llvm.ValueAsMetadata(node))) if node else 0

    def _size(self, node: int) -> int:
        return int(self._llvm.DITypeGetSizeInBits(self._llvm.ValueAsMetadata(node))) // 8 if node else 0

    def _flags(self, node: int) -> int:
        return int(self._llvm.DITypeGetFlags(self._llvm.ValueAsMetadata(node)))

    def _name(self, node: int) -> str:
        return self._llvm.text(self._llvm.DITypeGetName, self._llvm.ValueAsMetadata(node))
