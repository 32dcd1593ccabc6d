"""What the user's source calls the values of one function. These names only appear in messages."""

from __future__ import annotations

import re
from functools import cached_property

from fencepost.frontend.llvm import OPCODES, chain
from fencepost.frontend.module import Module

_VARIABLE_RECORDS = (1, 2)  # LLVMDbgRecordDeclare and LLVMDbgRecordValue


class Variables:
    def __init__(self, module: Module, function: int) -> None:
        self._module, llvm = module, module.llvm
        place = module.function_place(function)
        blocks = chain(llvm.GetFirstBasicBlock(function) if place and place.in_user_code else 0, llvm.GetNextBasicBlock)
        self._instructions = {
            i: None for b in blocks for i in chain(llvm.GetFirstInstruction(b), llvm.GetNextInstruction)
        }
        self._declared: dict[int, str] = {}
        for instruction in self._instructions:
            for record in chain(llvm.GetFirstDbgRecord(instruction), llvm.GetNextDbgRecord):
                if llvm.DbgRecordGetKind(record) in _VARIABLE_RECORDS:
                    self._declare(llvm.DbgVariableRecordGetValue(record, 0), llvm.DbgVariableRecordGetVariable(record))

    @cached_property
    def _taken(self) -> set[str]:
        return set(map(self._module.llvm.name, self._instructions))

    def _declare(self, value: int, variable: int) -> None:
        llvm = self._module.llvm
        if value in self._instructions and value not in self._declared:
            name = llvm.node_operands(llvm.MetadataAsValue(self._module.context, variable))[1]
            self._declared[value] = llvm.text(llvm.GetMDString, name) if name else ""

    def held_in(self, value: int) -> str:
        """The first variable that is given this value, or whose storage it is."""
        return self._declared.get(value, "")

    def at(self, address: int) -> str:
        """The variable or the member that lies at this address."""
        llvm = self._module.llvm
        if address not in self._instructions:
            return ""
        opcode = OPCODES[llvm.GetInstructionOpcode(address)]
        if opcode != "getelementptr":
            return self.held_in(address) if opcode == "alloca" else ""
        is_struct = self._module.type_kind(llvm.GetGEPSourceElementType(address)) == "struct"
        return self._member(llvm.name(address)) if is_struct and llvm.GetNumOperands(address) == 3 else ""

    def _member(self, name: str) -> str:
        """Clang names the address after the member, and adds a number if that name is taken. In doubt: nothing."""
        stems = [name[: digit.start()] for digit in re.finditer(r"\d(?=\d*$)", name)]
        return name if name.isidentifier() and not any(stem in self._taken for stem in stems) else ""
