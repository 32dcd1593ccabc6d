"""Turns each simple instruction into a closure over a frame's registers."""

from __future__ import annotations

from collections.abc import Callable

from fencepost.ir.nodes import I1, PTR, WAIT, Instr, Space, Type, int_type
from fencepost.ir.spaces import ATOMIC, GLOBAL
from fencepost.ir.tensors import is_storage
from fencepost.replay import floats, integers, memory, shortcuts
from fencepost.replay.memory import Region
from fencepost.replay.values import (
    DIVISION_BY_ZERO,
    UNKNOWN,
    Bytes,
    Cause,
    Exact,
    LacksData,
    Pointer,
    Registers,
    Step,
    Stuck,
    Value,
    number_of,
    wrap,
)
from fencepost.replay.world import World

LISTENER, WORLD, OWNED = -3, -2, -1  # the last registers of a frame; OWNED lists its allocas
_INTEGERS = (int, Exact)
_MOST_PADDING = 4096

_PURE: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("add", "sub", "mul", "shl"), integers.ring),
    **dict.fromkeys(("sdiv", "udiv", "srem", "urem"), integers.divide),
    **dict.fromkeys(("lshr", "ashr"), integers.shift_right),
    **dict.fromkeys(("and", "or", "xor"), integers.logic),
    **dict.fromkeys(("zext", "sext"), integers.extend),
    "trunc": integers.truncate,
    "icmp": integers.compare,
    "integer": integers.function,
    "checked": integers.checked,
    "float": floats.tainted_operation,
    "itof": floats.from_integer,
    "ftoi": floats.to_integer,
    "fcmp": floats.compare,
}
_new = tuple.__new__  # twice as quick as a named tuple's own constructor


def compile_step(instr: Instr, args: list[int]) -> Step:
    if instr.op == "icmp" and instr.source is PTR:
        return _compare_pointers(instr, args)
    return (_pure if instr.op in _PURE else _BUILDERS[instr.op])(instr, args)


def _pure(instr: Instr, args: list[int]) -> Step:
    function, dest, source = _PURE[instr.op], instr.dest or 0, instr.source
    plain = _INTEGERS if source.kind == "int" else (float,)

    def general(r: Registers) -> None:
        world = r[WORLD]
        values = [v if type(v := r[a]) in plain else world.typed(v, source) for a in args]
        try:
            r[dest] = UNKNOWN if UNKNOWN in values else function(instr, world.calls, *values)
        except integers.DivisionByZero:
            if "empty-input" in world.options.enable:
                world.fault(instr, "empty-input", "division by zero")
            if world.thread is None:
                raise Stuck(DIVISION_BY_ZERO) from None
            r[dest] = UNKNOWN

    return shortcuts.before(general, instr, args)


def _compare_pointers(instr: Instr, args: list[int]) -> Step:
    order, dest = integers.ORDERS[instr.info[-2:]], instr.dest or 0

    def step(r: Registers) -> None:
        a, b = r[args[0]], r[args[1]]
        if type(a) is not Pointer or type(b) is not Pointer:
            a, b = r[WORLD].typed(a, PTR), r[WORLD].typed(b, PTR)
        if a is UNKNOWN or b is UNKNOWN:
            r[dest] = UNKNOWN
        elif a.region is b.region and not (a.spoiled or b.spoiled):
            r[dest] = int(order(a.offset, b.offset))
        else:
            a, b = (
                p._replace(region=None) if p.region and not p.region.size and is_storage(p.region.site) else p
                for p in (a, b)
            )
            x, y = (a.offset, b.offset) if a.region is b.region else (memory.bits_of(a, 8), memory.bits_of(b, 8))
            r[dest] = integers.made(int(order(x, y)), 1, a.spoiled or b.spoiled)

    return step


def _offset(instr: Instr, args: list[int]) -> Step:
    dest, base, fixed = instr.dest or 0, args[0], instr.info[0]
    indices = [(a, step, int_type(bits)) for a, (step, bits) in zip(args[1:], instr.info[1], strict=True)]

    def step(r: Registers) -> None:
        p = r[base]
        if type(p) is not Pointer and (p := r[WORLD].typed(p, PTR)) is UNKNOWN:
            r[dest] = UNKNOWN
            return
        region, at, spoiled = p
        for register, stride, type_ in indices:
            index = r[register]
            if type(index) is not int:
                if (index := r[WORLD].typed(index, type_)) is UNKNOWN:
                    r[dest] = UNKNOWN
                    return
                index, cause = integers.read(index, type_.bits, True, (*r[WORLD].calls, instr))
                spoiled = spoiled or cause
            at += index * stride
        r[dest] = _new(Pointer, (region, at + fixed, spoiled))

    return step


def settled(world: World, value: Value, type_: Type) -> Value:
    """A struct that travels in an integer register stays in pieces until it is used as a number."""
    if type_.kind == "int" and type_ is not I1:
        return value
    value = world.typed(value, type_)
    return number_of(value) & 1 if type_ is I1 and value is not UNKNOWN else value


def _load(instr: Instr, args: list[int]) -> Step:
    dest, source, type_, size, align = instr.dest or 0, args[0], instr.type, instr.type.size, instr.info.align
    plain = None if type_ is I1 else memory.CLASSES.get(type_.kind)

    def step(r: Registers) -> None:
        world, p = r[WORLD], r[source]
        if type(p) is not Pointer and (p := world.typed(p, PTR)) is UNKNOWN and world.plan.surveys:
            r[dest] = UNKNOWN
            return
        if not world.check(instr, p, size, "read", align):
            value = UNKNOWN if world.plan.surveys else 0
        elif type(value := p.region.read(p.offset, size)) is plain:
            r[dest] = value
            return
        if value is UNKNOWN and type_.kind != "float" and p.region and (loop := p.region.lost_to):
            world.outcome.missed[loop] = world.outcome.missed.pop(loop, None)
        r[dest] = settled(world, value, type_)

    def on_global(r: Registers) -> None:
        r[WORLD].check_space(instr, r[WORLD].typed(r[source], PTR), GLOBAL)
        step(r)

    return on_global if instr.info.is_global else step


def _store(instr: Instr, args: list[int]) -> Step:
    (source, to), size, align, is_pointer = args, instr.source.size, instr.info.align, instr.source is PTR

    def step(r: Registers) -> None:
        world = r[WORLD]
        p: Value = r[to] if type(r[to]) is Pointer else world.typed(r[to], PTR)
        if p is UNKNOWN and world.plan.surveys and instr in world.plan.touched:
            world.forget_sites(world.plan.touched[instr])
        elif world.check(instr, p, size, "write", align):
            value = r[source]
            if size == 1 and type(value) is Exact and p.region.element == 1 and (p.region.size or 17) > 16:
                value = wrap(value.number, 8)  # a byte in a buffer is taken modulo 256 on purpose
            p.region.write(p.offset, size, value)
            if is_pointer:
                entitle(r[source], instr.info.variable)
                name_after(r[source], p)

    return step


def entitle(value: Value, title: str) -> None:
    """A buffer that the user's code has not named yet is shown by the name of what now holds it."""
    if type(value) is Pointer and (region := value.region) and not region.shown_as:
        region.title = title


def name_after(value: Value, variable: Pointer) -> None:
    """A new buffer takes the name of the first pointer variable that holds it."""
    if type(value) is Pointer and value.region and not value.region.name and variable.region:
        name = variable.region.name
        value.region.name = name if variable.region.size == 8 and name.isidentifier() and name != "retval" else ""


_UPDATES: dict[str, Callable[[int, int, int], int]] = {
    **{name: lambda old, n, bits, f=f: f(old, n) for name, f in (integers.RING | integers.LOGIC).items()},
    "nand": lambda old, n, bits: ~(old & n),
    "umax": lambda old, n, bits: max(old, n),
    "umin": lambda old, n, bits: min(old, n),
    "smax": lambda old, n, bits: max(wrap(old, bits), wrap(n, bits)),
    "smin": lambda old, n, bits: min(wrap(old, bits), wrap(n, bits)),
    "increment": lambda old, n, bits: 0 if old >= n else old + 1,
    "decrement": lambda old, n, bits: n if old == 0 or old > n else old - 1,
}


def _misfit(value: Value, bits: int) -> Cause | None:
    """Why it is not the exact number, whether it is read as signed or not."""
    if type(value) is not Exact:
        return None
    return value.spoiled or (None if -(1 << bits - 1) <= value.number < 1 << bits else value.origin)


def _atomic(instr: Instr, args: list[int]) -> Step:
    type_, update = instr.type, instr.info.update

    def updated(old: Value, operand: Value, expected: Value = 0) -> Value:
        if update == "exchange":
            return operand
        if UNKNOWN in (old, operand, expected):
            return UNKNOWN
        if type_.kind == "float":
            function = floats.FUNCTIONS.get(update) or floats.FUNCTIONS.get(update[1:])
            return floats.narrow(function(old, operand), type_.bits) if function else UNKNOWN
        x, y, z = (wrap(memory.bits_of(v, type_.size), type_.bits, False) for v in (old, operand, expected))
        if update == "compare":
            return operand if x == z else old
        if update not in _UPDATES:
            return UNKNOWN
        result = wrap(_UPDATES[update](x, y, type_.bits), type_.bits)
        cause = (getattr(old, "spoiled", None) or _misfit(operand, type_.bits)) if update in ("add", "sub") else None
        return Exact(result, None, cause) if cause else result

    def step(r: Registers) -> None:
        world = r[WORLD]
        p, old = world.typed(r[args[0]], PTR), world.typed(0, type_)
        if world.check(instr, p, type_.size, "atomic update", instr.info.align):
            world.check_space(instr, p, ATOMIC)
            alone = world.plan.whole_grids or world.thread is None
            old = world.typed(p.region.read(p.offset, type_.size), type_) if alone else UNKNOWN
            p.region.write(p.offset, type_.size, updated(old, *(world.typed(r[a], type_) for a in args[1:])))
        r[instr.dest or 0] = old

    return step


def _alloca(instr: Instr, args: list[int]) -> Step:
    slot = instr.info

    def step(r: Registers) -> None:
        world, count = r[WORLD], r[args[0]]
        if count is UNKNOWN:
            raise LacksData("the size of an array is not known")
        count, cause = integers.read(count, instr.source.bits, False, (*world.calls, instr))
        if cause:
            world.overflow(instr, cause, "the size of an array")
        space = Space.LOCAL if world.thread else Space.STACK
        region = world.register(Region(slot.name, space, count * slot.size, slot.align, instr, slot.element))
        region.title = slot.variable
        r[OWNED] = (*r[OWNED], region)
        r[instr.dest or 0] = Pointer(region, 0)

    return step


def _lifetime(instr: Instr, args: list[int]) -> Step:
    alive = instr.op == "begin"

    def step(r: Registers) -> None:
        if type(p := r[args[0]]) is Pointer and p.region:
            p.region.alive = alive
            if alive and p.region not in reversed(r[WORLD].peers(p.region)):
                r[WORLD].register(p.region)

    return step


def _special(world: World, instr: Instr) -> Value:
    name = instr.info[0]
    if name == "zero" or world.thread is None:
        return 0
    if name == "lane":
        (x, y, z), (width, height, _) = world.thread.thread, world.shape["block_size"]
        return (x + width * (y + height * z)) % 32
    return 32


def _coordinate(instr: Instr, args: list[int]) -> Step:
    (name, axis), dest = instr.info, instr.dest or 0

    def step(r: Registers) -> None:
        r[dest] = r[WORLD].shape[name][axis]

    return step if name in ("thread", "block", "block_size", "grid_size") else _simple(_special)(instr, args)


def _select(world: World, instr: Instr, cond: Value, yes: Value, no: Value) -> Value:
    return UNKNOWN if cond is UNKNOWN else yes if number_of(cond) else no


def _insert(world: World, instr: Instr, whole: Value, part: Value) -> Value:
    (at, type_), size = instr.info, instr.type.size
    end = at + type_.size
    pieces = (0, at, memory.cut(whole, size, 0, at) if at else 0), (at, type_.size, part)
    rest = ((end, size - end, memory.cut(whole, size, end, size - end)),) if end < size else ()
    return Bytes(tuple(piece for piece in (*pieces, *rest) if piece[1]))


def _to_integer(world: World, instr: Instr, p: Value) -> Value:
    number = world.typed(p, int_type(64))
    if type(p) is Pointer and p.region is None and p.offset:
        world.from_null = range(p.offset, p.offset + _MOST_PADDING)
    return number if number is UNKNOWN else wrap(number_of(number), instr.type.bits)


def _to_pointer(world: World, instr: Instr, number: Value) -> Value:
    """An arena is measured by laying it out from null, with each part rounded up to its alignment."""
    if type(number) in _INTEGERS and number_of(number) in world.from_null:
        return Pointer(None, number_of(number))
    return world.typed(number, PTR)


def _unsupported(world: World, instr: Instr) -> Value:
    raise Stuck(f"{instr.info} is not supported")


def _simple(function: Callable[..., Value]) -> Callable[[Instr, list[int]], Step]:
    def build(instr: Instr, args: list[int]) -> Step:
        dest = instr.dest

        def step(r: Registers) -> None:
            result = function(r[WORLD], instr, *[r[a] for a in args])
            if dest is not None:
                r[dest] = result

        return step

    return build


_BUILDERS: dict[str, Callable[[Instr, list[int]], Step]] = {
    "offset": _offset,
    "load": _load,
    "store": _store,
    "atomic": _atomic,
    "alloca": _alloca,
    "begin": _lifetime,
    "end": _lifetime,
    "special": _coordinate,
    "select": _simple(_select),
    "insert": _simple(_insert),
    "extract": _simple(lambda w, i, value: settled(w, memory.cut(value, i.source.size, i.info, i.type.size), i.type)),
    "copy": _simple(lambda world, instr, value: value),
    "opaque": _simple(lambda world, instr, *_: 1 if instr.info == WAIT else UNKNOWN),
    "ptrtoint": _simple(_to_integer),
    "inttoptr": _simple(_to_pointer),
    "unsupported": _simple(_unsupported),
}
