"""Recognises the operations that drop bits on purpose, so that no overflow is followed through them.

A mistake here can hide an `integer-overflow`, but no other finding: bounds are checked on the machine's value.
"""

from __future__ import annotations

from fencepost.frontend.llvm import OPCODES
from fencepost.frontend.module import Module

_RIGHT = ("lshr", "ashr")
_CASTS = ("zext", "sext", "trunc")
_LEAST_STIRRING = 31  # the smallest factor of a common hash


class Idioms:
    def __init__(self, module: Module) -> None:
        self._module, self._llvm = module, module.llvm

    def drops_bits(self, instr: int, opcode: str, operands: list[int]) -> bool:
        if opcode == "or":
            return any(self._rotates(a, b) or self._swaps_bytes(a) for a, b in (operands, operands[::-1]))
        if opcode in _RIGHT:
            return self._takes_field(*operands) or (opcode == "lshr" and self._takes_top(instr, *operands))
        if opcode == "trunc":  # `(uint8_t)(word >> 8)`, or a short checksum
            bits, source = self._bits(instr), self._opcode(operands[0])
            is_byte = bits == 8 and (source in _RIGHT or self._is_shifted(operands[0], 8))
            return is_byte or (bits <= 16 and source == "xor")
        return opcode == "add" and self._steps_generator(*operands)

    def sizes_array(self, select: int, operands: list[int]) -> bool:
        """`new T[n]` asks for all of memory if its size overflows."""
        calls = [user for user in self._llvm.users(select) if self._opcode(user) in ("call", "invoke")]
        is_new = any(self._llvm.name(self._llvm.operands(call)[-1]).startswith("_Zna") for call in calls)
        is_at_once = any(self._llvm.GetNextInstruction(select) == call for call in calls)
        return is_new and is_at_once and self._number(operands[1]) == -1

    def _steps_generator(self, product: int, increment: int) -> bool:
        """`state * 1664525 + 1013904223`."""
        factors = map(self._number, self._llvm.operands(product)) if self._opcode(product) == "mul" else ()
        return (self._number(increment) or 0) % 2 == 1 and any(f and f % 2 and abs(f) >> 16 for f in factors)

    def _is_shifted(self, value: int, amount: int) -> bool:
        """To the right, somewhere. A variable in memory is loaded anew for each use."""
        if self._opcode(value) is None and self._module.kind(value) != "argument":
            return False
        copies = [value]
        if self._opcode(value) == "load" and self._opcode(address := self._llvm.operands(value)[0]):
            copies = [user for user in self._llvm.users(address) if self._opcode(user) == "load"]
        shifts = (user for copy in copies for user in self._llvm.users(copy) if self._opcode(user) in _RIGHT)
        return any(self._number(self._llvm.operands(shift)[1]) == amount for shift in shifts)

    def _rotates(self, left: int, right: int) -> bool:
        """`x << n | x >> 32 - n`. A macro may load `x` twice, so amounts that add up to its width are enough."""
        if self._opcode(left) != "shl" or self._opcode(right) not in _RIGHT:
            return False
        (x, m), (y, n) = self._llvm.operands(left), self._llvm.operands(right)
        bits = self._bits(self._llvm.operands(x)[0] if self._opcode(x) == "zext" else x)
        if (a := self._number(m)) is not None and (b := self._number(n)) is not None:
            return a + b in (bits, self._bits(x))
        return x == y or any(
            self._opcode(v) == "sub" and self._number(self._llvm.operands(v)[0]) == bits for v in (m, n)
        )

    def _swaps_bytes(self, left: int) -> bool:
        """`x << 24`, in an expression that has `x >> 24` too."""
        if self._opcode(left) != "shl":
            return False
        x, amount = self._llvm.operands(left)
        return self._number(amount) == self._bits(x) - 8 and self._is_shifted(x, self._bits(x) - 8)

    def _takes_field(self, value: int, amount: int) -> bool:
        """`x << 8 >> 24`, but not `n << 4 >> 2`, which scales."""
        if self._opcode(value) != "shl":
            return False
        up, down = self._number(self._llvm.operands(value)[1]), self._number(amount)
        return up is None or down is None or down >= up

    def _takes_top(self, instr: int, value: int, amount: int) -> bool:
        """The top quarter of a hash, a random number or a stream of bits, but not `bytes >> 24`, an amount."""
        if 4 * (self._number(amount) or 0) < 3 * self._bits(value):
            return False
        return self._is_stirred(value) or (self._opcode(value) not in ("add", "sub", "mul") and self._is_code(instr))

    def _is_stirred(self, value: int, depth: int = 4) -> bool:
        opcode = self._opcode(value)
        if opcode is None or not depth:
            return False
        operands = self._llvm.operands(value)
        if opcode in ("xor", "or") or (opcode == "shl" and self._number(operands[1]) is None):
            return True
        if opcode == "mul" and any(f and f % 2 and abs(f) >= _LEAST_STIRRING for f in map(self._number, operands)):
            return True
        return opcode in (*_CASTS, "add", "phi") and any(self._is_stirred(each, depth - 1) for each in operands)

    def _is_code(self, value: int, depth: int = 3) -> bool:
        """Whether it serves only as an index or as bits, and so not as an amount."""
        return depth > 0 and all(
            (opcode := self._opcode(user)) in ("getelementptr", "xor", "or", "and", "switch")
            or (opcode == "trunc" and self._bits(user) == 8)
            or (opcode in (*_CASTS, "add", "shl", "mul") and self._is_code(user, depth - 1))
            for user in self._llvm.users(value)
        )

    def _opcode(self, value: int) -> str | None:
        is_instruction = self._module.kind(value) == "instruction"
        return OPCODES.get(self._llvm.GetInstructionOpcode(value)) if is_instruction else None

    def _number(self, value: int) -> int | None:
        return int(self._llvm.ConstIntGetSExtValue(value)) if self._module.kind(value) == "int" else None

    def _bits(self, value: int) -> int:
        return self._module.type_of(value).bits
