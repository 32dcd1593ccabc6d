"""Reads and writes of one object, once the access has been checked."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import reduce

from fencepost.ir.nodes import CODE_ALIGN, Const, Image, Space, Symbol, Type, int_type, pack_type
from fencepost.prover import Effort, decided, prove, simplify
from fencepost.symex import bulk, floats, in_place, overflows, packing, rows, stored_floats, stored_integers
from fencepost.symex.history import Add, Copy, Fill, Foreign, Layer, Within, Write
from fencepost.symex.integers import either
from fencepost.symex.obligations import own_frame
from fencepost.symex.run import Run
from fencepost.symex.state import FOREIGN, STRING_START, Cell, Contents, State, Text
from fencepost.symex.stripes import Stripe
from fencepost.symex.values import (
    NOTHING,
    NULL,
    UNINITIALISED,
    UNKNOWN_BYTES,
    Flt,
    Int,
    Object,
    Pack,
    Piece,
    Ptr,
    Value,
    choose,
    literal,
    pointer,
    unknown,
)
from fencepost.terms import FALSE, TRUE, ZERO, Cond, Poly, between, const, div, eq, ge, gt, le, lt, mark, mod, variable

_MOST_CHOICES = 72  # cells that a symbolic offset is told apart among
SHORT = 64  # bytes of a block, such as a vector of sizes, whose words stay apart whatever its length
_MOST_APART = 16  # cells, of which each is proved to lie apart from a store
_MOST_DIMENSIONS = 8
_MOST_LAYERS = 96
SMALL = 4096  # bytes that are copied cell by cell
_GONE = Contents({}, (), TRUE)
_UNWRITTEN = Contents({})


def contents_of(run: Run, state: State, obj: Object) -> Contents:
    if obj.row:
        return rows.contents(run, state, obj)
    found = state.memory.get(obj) or run.initial.get(obj)
    return found or (_GONE if obj.space.is_scoped else _UNWRITTEN)


def static(run: Run, name: str) -> Object:
    """The object behind a global's or a function's name."""
    if name not in run.statics:
        found = run.program.variable(name)
        if found is None:
            run.statics[name] = Object(name, Space.CODE, ZERO, CODE_ALIGN, name, 0)
            return run.statics[name]
        size = const(found.size or 0)
        obj = Object(found.title, found.space, size, found.align, name, 0, found.element, found.read_only)
        obj.size_known = found.size is not None
        run.statics[name] = obj
        if found.image is not None and not (run.device_forgotten and found.space.reachable(True) and not obj.read_only):
            cells = {at: Cell(8, address(run, symbol)) for at, symbol in found.image.addresses}
            whole = Write(obj, run.instr, run.root, (), ZERO, size, Image(found.image.data))
            end = (found.image.data + b"\0").index(0)
            text = Text(const(end), ZERO) if found.element == 1 and end < (found.size or 0) else None
            run.initial[obj] = Contents(cells, (Layer([whole], born=0),), text=text)
    return run.statics[name]


def address(run: Run, symbol: Symbol) -> Ptr:
    obj = static(run, symbol.name)
    if obj.space == Space.SHARED and not obj.size_known and run.launch:
        obj = run.launch.dynamic
    return pointer(obj, const(symbol.offset))


def constant(run: Run, operand: Const) -> Value:
    value, type_ = operand.value, operand.type
    if isinstance(value, int):
        return literal(value) if type_.kind == "int" else pointer(NOTHING, const(value))
    if isinstance(value, float):
        return floats.constant(value, type_.bits)
    if isinstance(value, Symbol):
        return address(run, value)
    if isinstance(value, Image):
        return packing.from_bytes(value.data.ljust(type_.size, b"\0"))
    return unknown(type_, UNINITIALISED)


def is_concurrent(run: Run, obj: Object) -> bool:
    return run.crowd is not None and obj.space != Space.LOCAL and not obj.read_only


def read(run: Run, state: State, obj: Object, at: Poly, type_: Type, fresh: bool = False) -> Value:
    contents, size, concurrent = contents_of(run, state, obj), type_.size, is_concurrent(run, obj)
    if not concurrent and at.value is not None and (cell := contents.cells.get(at.value)) and cell.size == size:
        return cell.value
    at = simplify(state.context, at)
    if not fresh and (value := state.recent.get(obj, {}).get((at, size))) is not None:
        return value
    may_race = concurrent and (type_.kind != "float" or contents.cells)
    racing = _racing(run, state, obj, contents, at, size) if may_race else None
    if concurrent and type_.kind == "float" and not contents.cells:
        value = stored_floats.read(run, state, obj, contents, at, type_)
    elif run.arguments and obj is run.arguments[0] and size == 8 and at.value not in contents.cells:
        value = _some_argument(run, state, at)
    elif racing is not None:
        value = bulk.read(run, state, obj, contents, at, type_, racing)
    elif at.value is not None:
        value = _at_constant(run, state, obj, contents, at.value, type_)
    else:
        value = _at_symbolic(run, state, obj, contents, at, type_)
    if contents.text and size == 1 and not concurrent and isinstance(value, Int) and value.poly.value is None:
        _learn_from_text(run, state, contents.text, at, value.poly)
    if not fresh:
        state.recent[obj] = {**state.recent.get(obj, {}), (at, size): value}
    return value


def _some_argument(run: Run, state: State, at: Poly) -> Value:
    assert run.arguments
    _, argc, strings = run.arguments
    start = variable(STRING_START, 0, strings.size.range()[1] - 1)
    state.assume(lt(start, strings.size))
    run.command.indices[start] = div(at, 8)
    return (
        pointer(strings, start)
        if prove(state.context, lt(at, argc * 8), Effort.NORMAL)
        else choose(lt(at, argc * 8), pointer(strings, start), NULL)
    )


def _learn_from_text(run: Run, state: State, text: Text, at: Poly, byte: Poly) -> None:
    run.hopes.append(le(at, text.end))
    zero = eq(byte) if max(map(abs, byte.range())) < 256 else eq(mod(byte, 256))
    state.assume(~eq(at, text.end) | zero)
    if text.start is not None:
        state.assume(~between(at, text.start, text.end - 1) | ~zero)


def _text_after(state: State, text: Text | None, at: Poly, length: Poly, zero: bool, when: Cond) -> Text | None:
    """What is still known of a string's end once these bytes are written."""
    if text and prove(state.context, gt(at, text.end), Effort.GLANCE):
        return text
    if (
        text
        and zero
        and when is TRUE
        and (length.value or 0) > 1
        and state.context.truth(le(text.end, at + length - 1))
    ):
        return Text(at + length - 1)  # which outlasts more writes
    if text and (zero or prove(state.context, le(at + length, text.end), Effort.NORMAL)):
        return Text(text.end, None, text.origin and FOREIGN)
    return Text(at + length - 1) if zero and when is TRUE and state.context.range(length)[0] > 0 else None


def _racing(run: Run, state: State, obj: Object, contents: Contents, at: Poly, size: int) -> Layer | None:
    """Other threads' writes that this read may see. The launch is run again if it turns out to have more."""
    launch = run.launch
    assert launch
    if (contents.cells or contents.layers) and not run.guessing:
        launch.reads.setdefault(obj, set()).update(state.epochs)
    if obj not in launch.contested or launch.spares(obj, Stripe.of(state.context, at, const(size))):
        return None
    if launch.owned and not run.guessing and in_place.is_untouched(run, state.context, obj, at, size):
        return None
    if not run.deep or obj.space != Space.SHARED:
        return Layer([], guesses=launch.guesses, object=obj, sites=frozenset(launch.contested[obj]))
    rivals = launch.rivals(obj, state.epochs)
    if rivals and in_place.is_own_shared(run, state, obj, at, size, rivals.values()):
        return None
    own = (w for w in run.log[launch.log_start :] if w.object is obj and w.site in rivals and w.offset == at)
    is_set = any(
        isinstance(w.what, Int) and w.length.value == size and state.context.known.issuperset(w.guards) for w in own
    )
    return Layer([], guesses=launch.guesses, object=obj, sites=frozenset(rivals), is_set=is_set) if rivals else None


def _at_constant(run: Run, state: State, obj: Object, contents: Contents, at: int, type_: Type) -> Value:
    size = type_.size
    pieces = [Piece(o - at, c.size, c.value) for o, c in contents.cells.items() if o < at + size and o + c.size > at]
    if not pieces and type_.kind != "pack":
        return bulk.read(run, state, obj, contents._replace(cells={}), const(at), type_)
    end = 0
    for start, length, _ in [*sorted(pieces, key=lambda p: p[0]), Piece(size, 0, UNKNOWN_BYTES)]:
        if start > end and contents.layers:
            gap = bulk.read(run, state, obj, contents._replace(cells={}), const(at + end), pack_type(start - end))
            pieces.append(Piece(end, start - end, gap))
        end = start + length
    return packing.assemble(pieces, size)


def _places(state: State, obj: Object, at: Poly, size: int) -> range | None:
    lo, hi = state.context.range(at)
    if obj.size_known:
        lo, hi = max(lo, 0), min(hi, state.context.range(obj.size)[1] - size)
    stride = at.content
    if hi - lo >= stride * _MOST_CHOICES:
        return None
    return range(lo + (at.constant - lo) % stride, hi + 1, stride) or None


def _at_symbolic(run: Run, state: State, obj: Object, contents: Contents, at: Poly, type_: Type) -> Value:
    is_chosen = obj.read_only and all(atom.kind == "ite" for atom in at.atoms())  # a row that a search has found
    places = _places(state, obj, at, type_.size) if (contents.cells or is_chosen) and type_.kind != "float" else None
    run.listings += (is_listed := type_.kind == "ptr" and obj in run.tensors.lists)
    if places is None and is_listed:  # only the first elements are known
        held = ((start, cell.value) for start, cell in contents.cells.items() if isinstance(cell.value, Ptr))
        return reduce(lambda rest, cell: choose(eq(at, cell[0]), cell[1], rest), held, unknown(type_))
    is_filled = any(layer.above for layer in contents.layers[-2:])  # by a loop, which may have left its last sum on top
    if places is None or (is_filled and run.deep and type_.kind == "int"):
        run.lookups += type_.kind == "int" and type_.size > 1 and len(contents.cells) > 1 and obj.size.value is not None
        return bulk.read(run, state, obj, contents, at, type_)
    options = [_at_constant(run, state, obj, contents, place, type_) for place in places]
    if type_.kind != "pack":
        options = [packing.as_type(run, state, option, type_) for option in options]
    sizes = {t.object.size for option in options if isinstance(option, Ptr) for t in option.targets} - {ZERO}
    run.lookups += type_.kind != "ptr" or len(sizes) > 1
    plain = [option.targets[0] for option in options if isinstance(option, Ptr) and len(option.targets) == 1]
    if len({target.object for target in plain}) == len(options) > 1 and not any(
        getattr(o, "hazards", ()) for o in options
    ):
        # The ends take in every other offset, so that exactly one condition holds.
        whens = [le(at, places[0]), *(eq(at, place) for place in places[1:-1]), ge(at, places[-1])]
        return Ptr(tuple(target._replace(when=when) for target, when in zip(plain, whens, strict=True)))
    value = options[-1]
    for place, option in zip(places[-2::-1], options[-2::-1], strict=True):
        value = either(state, eq(at, place), option, value, type_.bits)
    return value


def record(run: Run, state: State, obj: Object, at: Poly, length: Poly, what: object, when: Cond = TRUE) -> Write:
    context, guards = state.context, state.guards
    if when is not TRUE:
        context, guards = context.assume(when) or context, (*guards, when)
    site = own_frame(run.stack) if run.instr.op == "atomic" else None  # all calls of `atomicAdd` share one instruction
    write = Write(obj, site or run.instr, context, guards, at, length, what, state.epochs, run.coordinates)  # type: ignore[arg-type]
    write.branches, exact = guards, at.value is not None and length.value is not None
    run.log.append(write)
    if obj.row or obj.family:
        rows.change(state, obj, write.stripe)
    run.moves_pointers |= isinstance(what, Ptr) and (is_concurrent(run, obj) or (len(run.rounds) > 1 and not exact))
    if run.launch and run.launch.reads.get(obj, set()) & state.epochs:
        run.launch.contest(write, run.deep)
    run.touch(obj.site, *((at.value, length.value) if exact else ()))
    return write


def write(run: Run, state: State, obj: Object, at: Poly, size: int, value: Value, when: Cond = TRUE) -> None:
    at = simplify(state.context, at)
    text = contents_of(run, state, obj).text if size > 1 and obj.element == 1 and not is_concurrent(run, obj) else None
    if isinstance(value, Pack):
        _write_pack(run, state, obj, at, size, value, when)
    else:
        _write_scalar(run, state, obj, at, size, value, when)
    if text and (text.end - at).value is not None:  # as when a magic number is read into a cleared array
        kept = _text_after(state, text, at, const(size), False, when)
        state.memory[obj] = contents_of(run, state, obj)._replace(text=kept)


def _write_scalar(run: Run, state: State, obj: Object, at: Poly, size: int, value: Value, when: Cond) -> None:
    contents, concurrent = contents_of(run, state, obj), is_concurrent(run, obj)
    zero = isinstance(value, Int) and value.poly == ZERO
    text = _text_after(state, contents.text, at, const(1), zero, when) if size == 1 and not concurrent else None
    if run.guessing and contents.text and not text and (at, 1) in state.recent.get(obj, {}):
        text = contents.text._replace(start=None)  # a letter that is changed in place is guessed not to be the end
    if concurrent or at.value is None or (obj in run.stacks and at.value not in contents.cells):
        stored_integers.keep(run, state, obj, value, size)
        entry = record(run, state, obj, at, const(size), value, when)
        if not concurrent:
            state.memory[obj] = _scatter(run, state, contents, entry, value, when)._replace(text=text)
        _forget_recent(state, obj, at, size)
        if when is TRUE:
            state.recent[obj] = {**state.recent.get(obj, {}), (at, size): value}
        return
    if when is not TRUE:
        value = either(state, when, value, _like(run, state, obj, at.value, size, value), 8 * size)
    _set_cell(run, state, obj, at.value, size, value, text)


def _write_pack(run: Run, state: State, obj: Object, at: Poly, size: int, pack: Pack, when: Cond) -> None:
    overflows.keep_with(run, obj, state, pack.hazards)
    end = 0
    for start, length, part in (*pack.pieces, Piece(size, 0, UNKNOWN_BYTES)):
        if start > end and at.value is not None and not is_concurrent(run, obj):
            _set_cell(run, state, obj, at.value + end, start - end, obj.unknown_bytes)
        elif start > end:
            write_range(run, state, obj, at + end, const(start - end), None, when)
        logged = len(run.log)
        if length:
            write(run, state, obj, at + start, length, part, when)
        for each in run.log[logged:]:
            each.member += start
        end = start + length


def _like(run: Run, state: State, obj: Object, at: int, size: int, model: Value) -> Value:
    """The present contents, read as the kind of value that `model` is."""
    type_ = type_like(model, size)
    return packing.as_type(run, state, read(run, state, obj, const(at), type_), type_)


def type_like(value: Value, size: int) -> Type:
    if isinstance(value, Int):
        return int_type(8 * size)
    return Type("float" if isinstance(value, Flt) else "ptr" if isinstance(value, Ptr) else "pack", size, 8 * size)


def _set_cell(run: Run, state: State, obj: Object, at: int, size: int, value: Value, text: Text | None = None) -> None:
    contents = contents_of(run, state, obj)
    cells, obj.last_set = without_bytes(contents.cells, at, size), run.work
    if not isinstance(value, Pack) or contents.layers:
        cells[at] = Cell(size, value)
    state.memory[obj] = Contents(cells, contents.layers, contents.dead, text)
    run.touch(obj.site, at, size)
    if obj.row or obj.family:
        rows.change(state, obj, Stripe.fixed(at, size))
    if obj in state.recent:
        _forget_recent(state, obj, const(at), size)
    if obj.row and not isinstance(value, Pack):
        state.recent[obj] = {**state.recent.get(obj, {}), (const(at), size): value}


def without_bytes(cells: dict[int, Cell], at: int, size: int) -> dict[int, Cell]:
    left = dict(cells)
    if at in cells and cells[at].size == size:
        del left[at]
        return left
    for start, (length, value) in cells.items():
        if start < at + size and start + length > at:
            del left[start]
            for lo, hi in ((start, at), (at + size, start + length)):
                if lo < hi:
                    left[lo] = Cell(hi - lo, packing.cut(value, length, lo - start, hi - lo))
    return left


def _forget_recent(state: State, obj: Object, at: Poly, size: int) -> None:
    def apart(other: Poly, length: int) -> bool:
        gap = (other - at).value
        return gap is not None and not -length < gap < size

    state.recent[obj] = {key: value for key, value in state.recent.get(obj, {}).items() if apart(*key)}


def _scatter(run: Run, state: State, contents: Contents, entry: Write, value: Value, when: Cond) -> Contents:
    """A store at a symbolic offset updates each cell that it may hit, and lies as a layer beneath the rest."""
    at, size, cells = entry.offset, entry.length.value, dict(contents.cells)
    assert size is not None
    lo, hi = state.context.range(at)
    if is_crowded := len(near := sorted(start for start in cells if lo - 8 < start < hi + size)) > _MOST_APART:
        lo, hi = _narrowed(state, at, size, near, lo, hi)
    hit = []  # cells of a buffer, which are better taken as part of its bulk data
    tally = len(cells) > 4 and any(v.role == "data" for v in at.variables())  # choices would nest with every store
    few = len(cells) <= _MOST_CHOICES * 4
    is_buffer = entry.object.size.value is None and state.context.range(entry.object.size)[1] > SHORT
    # A rough pass knows no bounds on the offset. It guesses that a buffer's header is left alone.
    for start, cell in () if run.guessing and entry.object.size.value is None else contents.cells.items():
        phase = (start - at.constant) % (at.content or 1)
        if start >= hi + size or start + cell.size <= lo or size <= phase <= at.content - cell.size:
            continue
        if run.guessing and (cell.size != size or isinstance(cell.value, Ptr) > isinstance(value, Ptr)) and size > 1:
            continue  # it is guessed to be another member of the struct
        if not is_crowded and prove(
            state.context, ~between(at, start - size + 1, start + cell.size - 1), Effort.GLANCE
        ):
            continue
        if (is_buffer or tally) and not isinstance(value, Ptr):
            hit.append(start)
        elif few and cell.size == size and phase == 0 and at.content >= size:
            type_ = type_like(cell.value if isinstance(value, Flt) else value, size)
            new, old = (packing.as_type(run, state, v, type_) for v in (value, cell.value))
            cells[start] = Cell(size, either(state, when & eq(at, start), new, old, 8 * size))
        else:
            cells[start] = Cell(cell.size, entry.object.unknown_bytes)
    is_stride = isinstance(value, Int) and size >= 4 and not (is_buffer or tally) and _is_by_rank(run, state, at)
    if (is_stride or isinstance(value, Ptr)) and (places := _places(state, entry.object, at, size)):
        # Layers do not hold pointers, and blur which stride goes with which size, so give a small table its cells.
        for place in places:
            if not any(start < place + size and start + cell.size > place for start, cell in cells.items()):
                old = _like(run, state, entry.object, place, size, value)
                cells[place] = Cell(size, choose(when & eq(at, place), value, old))
        if all(place in cells and cells[place].size == size for place in places):
            return contents._replace(cells=cells)
    stored_integers.retire(run, state, entry.object, contents.cells, cells)
    contents = sunk(run, state, entry.object, contents._replace(cells=cells), hit)
    kept = rows.outlasting(run, state, contents, [entry])
    return contents._replace(layers=(layered(run, contents, Layer([entry])) if run.deep else ()) + kept)


def _is_by_rank(run: Run, state: State, at: Poly) -> bool:
    """Whether the host's inputs choose among a few places, as the last of `rank` dimensions is."""
    lo, hi = state.context.range(at)
    is_chosen = not (run.launch or run.summarising) and all(v.role == "input" for v in at.variables())
    return is_chosen and hi - lo < _MOST_DIMENSIONS * at.content


def _narrowed(state: State, at: Poly, size: int, starts: list[int], lo: int, hi: int) -> tuple[int, int]:
    """Bounds on a store's offset that spare as many cells as a bisection can, in place of a proof for each."""
    first = bisect_left(starts, True, key=lambda start: not prove(state.context, ge(at, start), Effort.GLANCE))
    end = bisect_left(starts, True, key=lambda start: prove(state.context, le(at + size, start), Effort.GLANCE))
    return max(lo, starts[first - 1]) if first else lo, min(hi, starts[end] - size) if end < len(starts) else hi


def layered(run: Run, contents: Contents, layer: Layer) -> tuple[Layer, ...]:
    return (*contents.layers, layer) if len(contents.layers) < _MOST_LAYERS else (*dropped(contents.layers), layer)


def dropped(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """What is left in their place. A barrier must know that shared memory has changed; see barriers.py."""
    logged = max((layer.logged for layer in layers), default=0)
    return (Layer([], logged=logged, is_lost=True),) if logged else ()


def write_range(
    run: Run,
    state: State,
    obj: Object,
    at: Poly,
    length: Poly,
    what: Fill | Copy | Foreign | Add | Within | None,
    when: Cond = TRUE,
) -> None:
    entry = record(run, state, obj, at, length, what, when)
    if is_concurrent(run, obj):
        state.recent.pop(obj, None)
        return
    if obj in state.recent:
        _forget_recent(state, obj, at, max(state.context.range(length)[1], 1))
    contents = contents_of(run, state, obj)
    cells = dict(contents.cells)
    if when is TRUE and at.value is not None and length.value is not None:
        cells = without_bytes(cells, at.value, length.value)
    hit = []
    for start, cell in list(cells.items()):
        if not prove(state.context, ~between(const(start), at - cell.size + 1, at + length - 1), Effort.GLANCE):
            inside = when & between(const(start), at, at + length - cell.size)
            if decided(state.context, inside):
                del cells[start]
            elif run.deep and isinstance(cell.value, Int) and obj.size.value is None:
                hit.append(start)
            else:
                stored_integers.retire(run, state, obj, {start: cell}, {})
                cells[start] = Cell(cell.size, obj.unknown_bytes)
    text = _text_after(state, contents.text, at, length, isinstance(what, Fill) and not what.byte, when)
    whole = when is TRUE and at == ZERO and length == obj.size
    below = sunk(run, state, obj, contents._replace(cells=cells), hit)
    layers = (Layer([entry]),) if whole else layered(run, below, Layer([entry]))
    tables = rows.copied(state, entry) or rows.outlasting(run, state, below, [entry])
    layers = (() if what is None and not run.deep else layers) + tables
    state.memory[obj] = Contents(below.cells, layers, contents.dead, text)


def sunk(
    run: Run, state: State, obj: Object, contents: Contents, offsets: Collection[int], predates: bool = False
) -> Contents:
    """The contents with these cells turned into a layer, so that more layers can go on top.

    A loop knows what its rounds have written from their cells and from the log, so these pass from one to the other.
    """
    writes = [
        Write(obj, run.instr, state.context, state.guards, const(at), const(cell.size), cell.value, state.epochs)
        for at, cell in contents.cells.items()
        if at in offsets
    ]
    run.log += writes if run.deep and run.rounds and not predates else ()
    cells = {at: cell for at, cell in contents.cells.items() if at not in offsets}
    stored_integers.retire(run, state, obj, contents.cells, cells)
    return Contents(cells, layered(run, contents, Layer(writes)), contents.dead) if writes else contents


def forget(run: Run, state: State, obj: Object) -> None:
    if not obj.read_only and obj.space != Space.CODE:
        record(run, state, obj, ZERO, obj.size if obj.size_known else variable("size", 0, 1 << 62), None)
        state.recent.pop(obj, None)
        stored_integers.retire(run, state, obj, contents_of(run, state, obj).cells, {})
        state.memory[obj] = Contents({}, (), contents_of(run, state, obj).dead)


def clear(state: State, temporary: Value) -> None:
    """Forgets what is of no more use, so that loops and joins do not have to carry it."""
    for _, obj, _ in temporary.targets if isinstance(temporary, Ptr) else ():
        if obj in state.memory and state.memory[obj].dead is FALSE:
            state.memory[obj] = _UNWRITTEN
            state.recent.pop(obj, None)


def create(run: Run, state: State, name: str, space: Space, size: Poly, align: int, element: int = 1) -> Object:
    obj = Object(name, space, size, align, run.instr, mark(), element)
    state.memory[obj] = Contents({}, (), FALSE)
    return obj
