"""What files, the terminal and the command line give."""

from __future__ import annotations

from fencepost.ir.labels import environment_label, label
from fencepost.ir.nodes import I64, Type
from fencepost.ir.options import Declared
from fencepost.models.cxx_string import LONGEST_FILE
from fencepost.models.machine import Option
from fencepost.symex import access, bulk, floats, memory, options, packing
from fencepost.symex.argv import is_command_line, number_in
from fencepost.symex.history import Foreign
from fencepost.symex.integers import limits
from fencepost.symex.ranks import SymbolicRanks
from fencepost.symex.state import FOREIGN
from fencepost.symex.strings import SymbolicStrings
from fencepost.symex.values import FROM_OUTSIDE, NULL, Int, Value, choose, coin
from fencepost.terms import ZERO, Poly, all_of, any_of, eq, ge, ite, le, variable

_LONGEST_LINE = 1 << 20


class SymbolicOutside:
    def __init__(self, strings: SymbolicStrings) -> None:
        self.run, self.state, self.strings = strings.run, strings.state, strings

    def _label(self, to: Value | None, part: int) -> str:
        target = None if to is None else self.strings.only(to)
        name = label(self.run.program, self.run.stack, part, target.object.name if target else "")
        SymbolicRanks(self.strings).note_read(name)
        return name

    def number(self, to: Value | None, type_: Type, signed: bool, part: int = 0) -> Value:
        return self._number(to, *limits(type_.bits, signed), part)

    def _number(self, to: Value | None, lo: int, hi: int, part: int = 0) -> Int:
        if self.run.once:
            return Int(self.run.input(self._label(to, part), lo if self.run.options.allow_negative else 0, hi))
        number = variable(FROM_OUTSIDE, lo if self.run.options.allow_negative else 0, hi, "data")
        self.run.reads_file |= to is not None
        self.run.command.parsers[number.top] = self.run.stack
        return Int(number)

    def note_parsed(self, number: int) -> None:
        """Only a replay tells of it."""

    def option(self, options: list[Option], after: Poly) -> tuple[Value, Value]:
        self.run.command.option_ends.update(after.variables())
        codes = [-1, ord("?"), *(option.code for option in options)]
        code = variable("the option that getopt gives", min(codes), max(codes))
        self.run.command.words[code.top] = {option.code: option.word for option in reversed(options)}
        without, given = (any_of(eq(code, o.code) for o in options if o.takes != takes) for takes in (1, 0))
        return Int(code, (), True), choose(given & (~without | coin()), self.strings.some(), NULL)

    def command(self, declared: list[Declared], argc: Value, argv: Value) -> list[tuple[Poly, Value]]:
        return options.parse(self.strings, declared, is_command_line(self.run, self.state, argc, argv))

    def item(self, text: Value, index: Poly | int) -> Value:
        return self.strings.some()

    def option_number(self, text: Value, lo: int, hi: int) -> Value:
        return options.number(self.strings, text, lo, hi)

    def defaulted(self, text: Value, default: bytes) -> Value | None:
        return options.defaulted(self.strings, text, default)

    def block(self, to: Value, length: Poly | int) -> None:
        run, state, length = self.run, self.state, ZERO + length
        targets = access.check_write(run, state, self.strings.pointer(to), length)
        run.reads_file = True
        what = Foreign(self._label(to, 0)) if run.once and len(targets) == 1 else None
        for when, obj, at in targets:
            if what and length.value in (1, 2, 4, 8):
                memory.write(run, state, obj, at, length.value, bulk.field_input(run, what, 0, length.value), when)
            else:
                memory.write_range(run, state, obj, at, length, what, when)

    def longest(self, text: Value) -> int:
        return _LONGEST_LINE

    def line(
        self, to: Value, most: Poly | int, least: Poly | int = 0, foreign: bool = True, is_word: bool = False
    ) -> Value:
        length = self._between("the length of a line", 0, ZERO + most)
        self.state.assume(ge(length, least) | le(ZERO + most, 0))
        self.strings.put(to, length, None)
        self.strings.mark(self.strings.pointer(to), length, True, FOREIGN * foreign)
        if foreign:
            self.run.repeated_lines.update([] if self.run.once else [self.run.stack])
            self.run.reads_file = True
            self.run.command.lines.update(target.object for target in self.strings.pointer(to).targets)
            self.run.assumed["text files hold no NUL, and no line of over 1 MiB"] = None
        return Int(length)

    def _between(self, name: str, lo: int, hi: Poly) -> Poly:
        number = variable(name, lo, max(lo, self.state.context.range(hi)[1]))
        self.state.assume(le(number, hi) | le(hi, lo - 1))
        return number

    def spells(
        self, text: Value, type_: Type, signed: bool, to: Value | None = None, part: int = 0, base: int | None = 10
    ) -> Value | None:
        run, name = self.run, self.strings.origin(text)
        if name.startswith("argv[") and (name in run.unread or name in run.inputs) and not part:
            return Int(number_in(run, self.state, name, *limits(type_.bits, signed), base))
        number = self.number(to, type_, signed, part) if name else None
        target = self.strings.only(text)
        if isinstance(number, Int) and target and (index := run.command.indices.get(target.offset)) and not part:
            run.command.operands[number.poly.top] = index
        is_argument = name and not part and not (target and target.object in run.command.lines)
        if isinstance(number, Int) and is_argument and run.once and run.command.words and not run.command.option_ends:
            run.command.values.setdefault(next(reversed(run.command.words)), (number.poly.top, run.stack))
        return number

    def outcome(self, success: object, lo: int, hi: Poly | int, at_end: object = None) -> Value:
        return Int(self._between("the result of a read", lo, ZERO + hi), (), lo < 0)

    def secret(self, name: str, key: list[Value], lo: int, hi: int) -> Value:
        run, earlier = self.run, self.run.secrets.setdefault(name, {})
        numbers = tuple(packing.as_type(run, self.state, part, I64).poly for part in key)  # type: ignore[union-attr]
        if numbers in earlier:
            return Int(earlier[numbers])
        number = run.input(label(run.program, run.stack, 0, name), lo, hi, True) if run.once else variable(name, lo, hi)
        for others, answer in reversed(earlier.items()):
            if len(others) == len(numbers):
                number = ite(all_of(map(eq, others, numbers)), answer, number)
        if run.once:
            earlier[numbers] = number
        return Int(number)

    def environment(self, name: bytes | None) -> Value:
        is_set = coin() if name is None else ge(self.run.input(environment_label(name), 0, 1, incidental=True), 1)
        return choose(is_set, self.strings.some(), NULL)

    def real(self, pointer: Value, text: bytes | None, bits: int) -> Value | None:
        if not (name := self.strings.origin(pointer)).startswith("argv["):
            return None
        return floats.given(self.run, name, bits)

    def position(self) -> Value:
        self.run.assumed["a file has at most 256 TiB"] = None
        number = self._number(None, -1, LONGEST_FILE)
        if self.run.has_sought and self.run.once:
            self.run.positions[number.poly.top] = None
        return number

    def seek(self) -> None:
        self.run.has_sought = True
