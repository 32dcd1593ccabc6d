"""Where strings end, and what is known of their bytes. Errs toward more strings."""

from __future__ import annotations

from fencepost.ir.labels import size_label, word_label
from fencepost.ir.nodes import I8, PTR, Space
from fencepost.prover import Effort, prove, simplify
from fencepost.symex import access, elastic, memory, packing, pointers
from fencepost.symex.run import Run
from fencepost.symex.state import FOREIGN, STRING_START, Contents, State, Text
from fencepost.symex.values import Int, Object, Ptr, Target, Value, choose, coin, pointer, signed_range
from fencepost.terms import ONE, TRUE, ZERO, Poly, chosen_from, const, eq, ge, ite, le, lt, minimum, variable

_WIDEST_ORDER = signed_range(32)[1]
LONGEST_ARGUMENT = 2**17 - 1  # Linux's MAX_ARG_STRLEN, less the NUL
_LONGEST_KNOWN = 4096
_WHOLE = 1 << 62  # the size under which `State.recent` keeps the length of a string


def pool(run: Run) -> Object:
    """Stands for all strings from outside that have no object of their own. They lie anywhere in it."""
    if FOREIGN not in run.statics:
        last = variable("the length of a string from outside", 0, LONGEST_ARGUMENT, after=0)
        obj = run.statics[FOREIGN] = Object("a string from outside", Space.STATIC, last + 1, 1, ("argument", -1), 0)
        run.initial[obj] = Contents({}, text=Text(last, None, FOREIGN))
    return run.statics[FOREIGN]


def some_start() -> Poly:
    """An offset in the pool. The path has to assume that it lies inside."""
    return variable(STRING_START, 0, LONGEST_ARGUMENT)


def _some_order() -> Int:
    return Int(variable("the order of two strings", -_WIDEST_ORDER, _WIDEST_ORDER), (), True)


def _order_of_sign(sign: int) -> Poly:
    return variable("the order of two strings", 1, _WIDEST_ORDER) * sign


def is_start(run: Run, obj: Object, at: Poly) -> bool:
    """Whether it is one of those offsets, whichever way the paths went."""
    if obj is not run.statics.get(FOREIGN) or at.atom is None:
        return False
    return all(p.atom is not None and p.top.name == STRING_START for p in chosen_from([at]) - {ZERO})


def known_bytes(run: Run, state: State, obj: Object, at: Poly) -> bytes | None:
    if at.value is None or at.value < 0 or obj.space == Space.CODE or not obj.size_known:
        return None
    if obj.read_only and (found := run.program.variable(obj.site)) and found.image:
        text, end, _ = found.image.data.ljust(found.size or 0, b"\0")[at.value :].partition(b"\0")
        return text if end else None
    contents = memory.contents_of(run, state, obj)
    if not (contents.cells or contents.layers):
        return None
    found_so_far, view = bytearray(), state.fork()
    for place in range(at.value, min(at.value + _LONGEST_KNOWN, state.context.range(obj.size)[1])):
        byte = packing.as_type(run, view, memory.read(run, view, obj, const(place), I8, fresh=True), I8)
        if not isinstance(byte, Int) or byte.poly.value is None:
            return None
        if byte.poly.value % 256 == 0:
            return bytes(found_so_far)
        found_so_far.append(byte.poly.value % 256)
    return None


class SymbolicStrings:
    def __init__(self, run: Run, state: State) -> None:
        self.run, self.state = run, state

    def pointer(self, value: Value) -> Ptr:
        return packing.as_type(self.run, self.state, value, PTR)  # type: ignore[return-value]

    def only(self, value: Value) -> Target | None:
        """The one object that the pointer leads to, null aside."""
        real = [t for t in access.feasible(self.state, self.pointer(value)) if t.object.space != Space.CODE]
        return real[0]._replace(offset=simplify(self.state.context, real[0].offset)) if len(real) == 1 else None

    def text(self, value: Value) -> bytes | None:
        targets = access.feasible(self.state, self.pointer(value))
        return known_bytes(self.run, self.state, *targets[0][1:]) if len(targets) == 1 else None

    def origin(self, value: Value) -> str:
        """The argument that the string is a whole copy of; FOREIGN if it is other text from outside."""
        found = set()
        for _, obj, at in access.feasible(self.state, self.pointer(value)):
            if obj.space != Space.CODE:
                text = memory.contents_of(self.run, self.state, obj).text
                found.add(text and text.origin and (text.origin if at == text.start else FOREIGN))
        return (found.pop() if len(found) == 1 else all(found) and FOREIGN) or ""

    def measure(self, value: Value, most: Poly | int | None = None) -> Poly:
        p, total = self.pointer(value), None
        for target in access.check(self.run, self.state, p, ONE if most is None else self._least(ONE, ZERO + most)):
            length = self._length(target) if most is None else self._length_up_to(target, ZERO + most)
            total = length if total is None else ite(target.when, length, total)
        return self._unknown_length() if total is None else total

    def _least(self, a: Poly, b: Poly) -> Poly:
        return simplify(self.state.context, minimum(a, b))

    def _length_up_to(self, target: Target, most: Poly) -> Poly:
        """An array that is long enough needs no end."""
        run, state, (when, obj, at) = self.run, self.state, target
        text = memory.contents_of(run, state, obj).text
        ends = known_bytes(run, state, obj, at) is not None or (
            text and prove(state.context, le(at, text.end), Effort.NORMAL)
        )
        is_long = obj.size_known and le(at + most, elastic.size_of(run, state, obj))
        if ends or (text and not (is_long and prove(state.context, ~when | is_long, Effort.NORMAL))):
            return self._least(self._length(target), most)
        access.check(run, state, pointer(obj, at), ite(when, most, ZERO))
        return self._least(self._unknown_length(state.context.range(most)[1]), most)

    def _unknown_length(self, most: int = 1 << 40) -> Poly:
        return variable("the length of a string", 0, max(most, 0))

    def _length(self, target: Target) -> Poly:
        run, state, (when, obj, at) = self.run, self.state, target
        if (known := known_bytes(run, state, obj, at)) is not None:
            access.check(run, state, pointer(obj, at), ite(when, const(len(known) + 1), ZERO))
            return const(len(known))
        if not obj.row and isinstance(seen := state.recent.get(obj, {}).get((at, _WHOLE)), Int):
            return seen.poly
        if (text := memory.contents_of(run, state, obj).text) is None:
            run.unsupported(state, f"the string in {obj.title} is not known to end", when)
            return self._unknown_length()
        run.hopes.append(le(at, text.end))
        run.require(state, ~when | le(at, text.end), "out-of-bounds", "the string may not end inside its object")
        if text.start is not None and prove(state.context, ge(at, text.start), Effort.NORMAL):
            return text.end - at
        length = self._unknown_length(state.context.range(text.end - at)[1])
        state.assume(le(length, text.end - at) | (lt(text.end, at) if when is not TRUE or not run.checking else ~TRUE))
        state.recent[obj] = {**state.recent.get(obj, {}), (at, _WHOLE): Int(length)}
        return length

    def put(self, to: Value, length: Poly | int, source: Value | bytes | None, whole: bool = False) -> None:
        run, state, p = self.run, self.state, self.pointer(to)
        length, origin, dense = simplify(state.context, ZERO + length), "", False
        if source is not None and not isinstance(source, bytes):
            access.check(run, state, self.pointer(source), length)
            origin = self.origin(source)
            origin, dense = origin and (origin if whole else FOREIGN), whole and self._is_dense(source, length)
            source = self.text(source)
        if source is not None and length.value is not None and length.value <= len(source):
            data = source[: length.value] + b"\0"
            access.store(run, state, p, len(data), packing.from_bytes(data))
            self.mark(p, length, b"\0" not in data[:-1], "")
        else:
            access.fill(run, state, p, None, length + 1)
            self.mark(p, length, dense, origin if dense or not origin else FOREIGN)

    def _is_dense(self, source: Value, length: Poly) -> bool:
        """Whether there is surely no NUL among the first `length` bytes."""
        if (target := self.only(source)) is None:
            return False
        (_, obj, at), context = target, self.state.context
        seen, text = (
            self.state.recent.get(obj, {}).get((at, _WHOLE)),
            memory.contents_of(self.run, self.state, obj).text,
        )
        if text is not None and text.start == at and length in (whole := text.end - at, simplify(context, whole)):
            return True
        return seen == Int(length)

    def mark(self, p: Ptr, length: Poly, dense: bool, origin: str) -> None:
        targets = access.feasible(self.state, p)
        if (
            len(targets) == 1
            and (obj := targets[0].object).space != Space.CODE
            and not memory.is_concurrent(self.run, obj)
        ):
            at, contents = targets[0].offset, memory.contents_of(self.run, self.state, obj)
            text = Text(at + length, at if dense else None, origin if at == ZERO else "")
            self.state.memory[obj] = contents._replace(text=text)

    def prefix(self, value: Value, length: Poly | int) -> bytes | None:
        count, most = self.state.context.range(ZERO + length)
        text = self.text(value) if count == most else None
        return text[:count] if text is not None and 0 <= count <= len(text) else None

    def begins(self, value: Value, word: bytes) -> Value | None:
        if not self.origin(value).startswith("argv[") or b"\0" in word:
            return self.resembles(value, word)
        fits, whole = eq(self.measure(value), len(word)), self.equal(value, word)
        return whole if whole is None or self.state.context.truth(fits) else choose(fits, whole, _some_order())

    def snapshot(self, value: Value) -> Value:
        length = self.measure(value)
        copy = elastic.create(self.run, self.state, length + 1, Space.STATIC)
        self.put(copy, length, value, whole=True)
        return copy

    def some(self) -> Value:
        obj, at = pool(self.run), some_start()
        self.state.assume(lt(at, obj.size))
        return pointers.moved(pointer(obj), at)

    def equal(self, value: Value, word: bytes) -> Value | None:
        if not (name := self.origin(value)).startswith("argv[") and size_label(name) not in self.run.inputs:
            return self.resembles(value, word)
        same = ge(self.run.input(word_label(name, word), 0, 1, incidental=True), 1)
        if (default := self.run.command.defaults.get(name)) is not None:
            is_given = ge(self.run.command.slots[name].given, 1)
            same = ~is_given | same if default == word else is_given & same
        self.state.assume(~same | eq(self.measure(value), len(word)))
        is_after = self.run.command.orders.setdefault((name, word), coin())
        return Int(ite(same, ZERO, ite(is_after, _order_of_sign(1), _order_of_sign(-1))), (), True)

    def signed(self, sign: int) -> Value:
        return Int(_order_of_sign(sign), (), True)

    def resembles(self, value: Value, word: bytes, lacking: Poly | int = 0) -> Value | None:
        if not word or not self.origin(value):
            return None
        order = _some_order().poly
        self.state.assume(~eq(order) | le(ZERO + lacking, 0))
        target = self.only(value)
        text = target and memory.contents_of(self.run, self.state, target.object).text
        if target and text and text.origin.startswith("argv[") and target.offset.value is None:
            self.run.command.endings[order.top] = text.origin, word
        elif target is None or target.object not in self.run.command.lines:
            self.run.command.words[order.top] = {0: word.removesuffix(b"=")}
        return Int(order, (), True)
