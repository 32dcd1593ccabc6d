"""A kernel launch: its limits, one symbolic thread, and what all threads leave in memory."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from fencepost.ir.effects import written_parameters
from fencepost.ir.kernels import manages_memory, shared_use
from fencepost.ir.labels import is_size
from fencepost.ir.nodes import I64, Function, Space, pack_type
from fencepost.prover import Effort, prove, simplify
from fencepost.symex import (
    access,
    claims,
    in_place,
    lone,
    memory,
    omissions,
    overflows,
    repeats,
    rows,
    stored_integers,
    stored_pointers,
    tickets,
)
from fencepost.symex.guesses import settle
from fencepost.symex.history import Guesses, Layer, Write
from fencepost.symex.obligations import Thread
from fencepost.symex.recursion import Recursion, Results
from fencepost.symex.run import Launch, Run
from fencepost.symex.state import UNSET, Cell, Contents, PathEnds, State
from fencepost.symex.stripes import Stripe
from fencepost.symex.values import Int, Object, Pack, Ptr, Value
from fencepost.terms import FALSE, Atom, Poly, all_of, const, ge, ite, le, lt, mark, ne, variable

_MOST_PASSES = 10
Enter = Callable[[Function, State, list[Value]], Results]


def launch(run: Run, host: State, kernel: Function, shape: list[Poly], args: list[Value], enter: Enter) -> None:
    """`shape` holds the grid's three sizes, the block's three, and the bytes of dynamic shared memory."""
    run.accepted = run.accepted or host.context
    run.launches += 1
    if lone.applies(run, host, kernel, shape) and _run_alone(run, host, kernel, shape, args, enter):
        return
    if (run.guessing or not (run.checking or run.deep)) and (kernel in run.outputs or not run.deep):
        # A later pass runs it for real.
        for obj in _likely_outputs(run, kernel, args) + _named_buffers(run, host, kernel):
            _guess_written(run, host, kernel, obj)
        return
    shape, args = [simplify(host.context, p) for p in shape], [overflows.unwrapped(host, arg) for arg in args]
    if (state := _accepted(run, host, kernel, shape)) is None:
        return
    this = _begin(run, state, kernel, shape)
    if run.hasty and not run.deep:  # to find out which of them it really writes would take a pass
        this.contested = {obj: {} for obj in _likely_outputs(run, kernel, args) if holds_little(run, host, obj)}
    explore = partial(_run_thread, run, this, lambda: enter(kernel, state.fork(), args), host)
    writes: list[Write] | None
    if earlier := repeats.covering(run, host, kernel, shape, args):
        writes = earlier.writes
        run.log += writes
    elif (writes := omissions.kernel(run, host, kernel, args, explore)) is not None:
        repeats.remember(run, host, kernel, shape, args, this, writes)
    else:
        return
    counters = list(tickets.counters(run, host, writes, this.born)) if run.deep and not run.guessing else []
    _publish(run, host, kernel, writes, this.born, counters)
    for obj, at, size, last, _ in counters:
        memory.write(run, host, obj, const(at), size, last)
    written = {write.object for write in writes}
    run.outputs[kernel] = [n for n, arg in enumerate(args) if not written.isdisjoint(_objects(arg))]


def _run_alone(run: Run, host: State, kernel: Function, shape: list[Poly], args: list[Value], enter: Enter) -> bool:
    """False if it is better run as any other launch, since its thread may stop before it returns."""
    this = replace(_begin(run, state := host.fork(), kernel, shape), is_alone=True)
    state.recent, point = dict(host.recent), run.savepoint()

    def explore() -> list[State]:
        with run.mode(launch=this):
            return [end for end, _ in enter(kernel, state, args)]

    if (ends := omissions.kernel(run, host, kernel, args, explore)) is None:
        return True
    if run.ended[point[2] :] and not manages_memory(run.program, kernel):
        run.roll_back(point)
        return False
    del run.ended[point[2] :]
    run.touched.setdefault(run.instr, set())
    lone.hand_over(run, host, ends)
    return True


def child(run: Run, parent: State, kernel: Function, shape: list[Poly], args: list[Value], enter: Enter) -> None:
    """A launch from a kernel. Its threads race with all others of the host's launch, whose log takes their writes.

    Those are neither counted nor followed, since any number of parents may make them.
    """
    if any(obj.space == Space.SHARED for arg in args for obj in _objects(arg)):
        run.unsupported(parent, "a kernel gives its shared memory to one that it launches")
    if (state := _accepted(run, parent, kernel, shape)) is None:
        return
    state.memory = {obj: held for obj, held in state.memory.items() if obj.space != Space.LOCAL}
    given, logged = [*args, *map(Int, shape)], len(run.log)

    def thread(state: State, values: list[Value]) -> Results:
        assert run.launch
        sizes = [value.poly for value in values[len(args) :] if isinstance(value, Int)]
        state.assume(all_of(ge(n, 1) for n in sizes[:6]))
        own = _begin(run, state, kernel, sizes)
        races = {name: getattr(run.launch, name) for name in ("reads", "contested", "stripes", "spared", "stable")}
        own = replace(own, **races)
        with run.mode(launch=own, deep=False):
            enter(kernel, state, values[: len(args)])
        run.launch.stable &= own.stable
        return []

    if kernel in run.recursions:
        run.recursions[kernel].inner(state, given)
    elif all(frame[0] is not kernel for frame in run.frames):
        thread(state, given)
    else:
        types = [*(pack_type(param.copied) if param.copied else param.type for param in kernel.params), *[I64] * 7]
        if Recursion(run, kernel, state, given, types).summarise(thread) is None:
            run.unsupported(state, f"no summary was found of the launches of `{kernel.title}` from itself")
    for write in run.log[logged:]:
        write.what, write.guards = None, (*write.guards, FALSE)


def _accepted(run: Run, host: State, kernel: Function, shape: list[Poly]) -> State | None:
    """Checks the limits, and gives the state in which the launch is within them."""
    grid, block, dynamic = tuple(shape[:3]), tuple(shape[3:6]), shape[6]
    static = shared_use(run.program, kernel).static_bytes
    device, threads = run.options.device, block[0] * block[1] * block[2]
    filled = all_of(ge(n, 1) for n in (*grid, *block))
    within = [le(n, most) for n, most in zip(shape, device.max_grid + device.max_block, strict=False)]
    within.append(le(threads, min(device.max_threads, kernel.max_threads or device.max_threads)))
    stated = host.notes.get(("shared", kernel.name), UNSET)
    allowed = simplify(host.context, ite(le(stated, UNSET), const(device.shared_default - static), stated))
    within += [le(dynamic, allowed), le(dynamic + static, device.shared_opt_in)]
    # An empty grid is excused only where some input is 0.
    strict = "empty-input" in run.options.enable
    sizes = [p for name, p in run.inputs.items() if is_size(name) and host.context.range(p)[0] == 0]
    sizes += [v.poly for v in filled.variables if (option := run.command.settings.get(v)) and option.parser]
    excuse = FALSE if strict else ~all_of(ne(p) for p in sizes)
    empty = FALSE if prove(host.context, filled, Effort.NORMAL) else ~filled
    if empty is not FALSE:
        before = host.context
        run.require(host, filled | excuse, "invalid-launch", "the grid or the block may be empty")
        host.context = before
    limits = [limit for limit in within if not prove(host.context, limit, Effort.GLANCE)]
    run.require(
        host, all_of(empty | limit for limit in limits), "invalid-launch", "the launch may exceed a limit of the device"
    )
    state = host.fork()
    try:
        state.take(filled & all_of(within))
    except PathEnds:
        return None
    return state


def _begin(run: Run, state: State, kernel: Function, shape: list[Poly]) -> Launch:
    """Makes the state that of any one thread."""
    grid, block, dynamic = tuple(shape[:3]), tuple(shape[3:6]), shape[6]
    _, name, aligns = shared_use(run.program, kernel)
    run.kernels[kernel.title] = None
    run.launch_sites.add(run.instr)
    born, start = mark(), state.context
    blocks = _coordinates(state, "block", grid)
    threads_born = mark()
    thread = Thread(run.stack, blocks, _coordinates(state, "thread", block), run.launch is not None)
    shared = Object(name, Space.SHARED, dynamic, 16, run.instr, born)
    state.epochs, state.recent = frozenset([born]), {}
    return Launch(thread, grid, block, shared, start, born, threads_born, Guesses(), Guesses(), len(run.log), aligns)


def _likely_outputs(run: Run, kernel: Function, args: list[Value]) -> list[Object]:
    copied = [n for n, param in enumerate(kernel.params) if param.copied]
    numbers = run.outputs.get(kernel, [*sorted(written_parameters(run.program, kernel)), *copied])
    return [obj for n in numbers for obj in _objects(args[n]) if obj.space.reachable(True) or obj in run.pinned]


def _guess_written(run: Run, host: State, kernel: Function, obj: Object) -> None:
    """Of structs that hold pointers, the kernel is guessed to write only the members that it has been seen to."""
    contents = memory.contents_of(run, host, obj)
    memory.forget(run, host, obj)
    if stored_pointers.in_cells(contents) and obj in host.memory:
        kept = _beside(contents, run.members.get((kernel, obj.site), ()))
        host.memory[obj] = host.memory[obj]._replace(cells=kept)
    if tables := rows.tables(contents):
        host.memory[obj] = host.memory[obj]._replace(layers=rows.as_layers(tables))


def _beside(contents: Contents, stripes: Collection[Stripe]) -> dict[int, Cell]:
    return {at: cell for at, cell in contents.cells.items() if not Stripe.fixed(at, cell.size).meets_any(stripes)}


def holds_little(run: Run, host: State, obj: Object) -> bool:
    """As a flag, a counter or a cleared array does, unlike a struct of sizes or a table of pointers."""
    contents = memory.contents_of(run, host, obj)
    is_plain = len(contents.cells) <= 1 and not obj.read_only
    return is_plain and not any(map(_objects, access.held_by(run, host, obj)))


def _named_buffers(run: Run, host: State, kernel: Function) -> list[Object]:
    """The bulk data that it reaches through the device's variables. To forget it may spare a pass of a loop."""
    if run.deep or not run.hasty:
        return []
    found = omissions.within_reach(run, host, kernel.blocks, [])
    return [obj for obj in found if obj.space == Space.DEVICE and not memory.contents_of(run, host, obj).cells]


def _objects(value: Value) -> list[Object]:
    if isinstance(value, Pack):
        return [obj for piece in value.pieces for obj in _objects(piece.value)]
    return [target.object for target in value.targets] if isinstance(value, Ptr) else []


def _coordinates(state: State, role: str, sizes: tuple[Poly, ...]) -> tuple[Poly, ...]:
    found = {}
    for axis in (2, 1, 0):
        found[axis] = variable(f"{role}.{'xyz'[axis]}", 0, state.context.range(sizes[axis])[1] - 1, role)
        if found[axis].value is None:
            state.take(lt(found[axis], sizes[axis]))
    return found[0], found[1], found[2]


def _run_thread(run: Run, this: Launch, body: Callable[[], object], host: State) -> list[Write]:
    """Runs the thread again until what its reads assumed of other threads' writes is true of its own."""
    point, failed = run.savepoint(), dict(run.failed_guesses)
    for _ in range(_MOST_PASSES):
        run.roll_back(point)
        if run.deep:  # a loop's guess may have failed only for a read that the last pass could not tell yet
            run.failed_guesses = dict(failed)
        this.reads, this.closed, this.published, this.spared, this.stable = {}, set(), set(), {}, True
        this.votes, this.voters, this.tallies, this.alike, this.claims = {}, {}, {}, {}, []
        with run.mode(launch=this, unrolled=1):
            body()
        writes = [write for write in run.log[point[1] :] if write.object.space != Space.LOCAL]
        if run.guessing or _consistent(run, this, writes):
            break
    else:
        run.unsupported(host, "what the threads of this kernel pass to each other could not be summarised")
    del run.ended[point[2] :]
    run.log[point[1] :] = [write for write in writes if write.object.space != Space.SHARED]
    return run.log[point[1] :]


def _consistent(run: Run, this: Launch, writes: list[Write]) -> bool:
    for write in writes:
        obj, epochs = write.object, this.reads.get(write.object)
        late = bool(write.epochs & this.closed) and write not in this.published
        if epochs and (obj.space != Space.SHARED or epochs & write.epochs or late):
            this.contest(write, run.deep, late)
    stable = this.stable
    if run.deep:
        above = {w.object: this.threads_born if w.object.space == Space.SHARED else this.born for w in writes}
        contested = [w for w in writes if w.site in this.contested.get(w.object, ())]
        claims.limit(this.claims, writes, this.born)
        stable &= in_place.verify(this, writes)
        stable &= settle(this.guesses, contested, above, this.start)
        stable &= settle(this.carried, writes, above, this.start)
    return stable


def _publish(
    run: Run, host: State, kernel: Function, writes: list[Write], born: int, counters: list[tickets.Counter]
) -> None:
    run.touched.setdefault(run.instr, set())
    seen: list[dict[Atom, Poly]] = []
    for obj in dict.fromkeys(write.object for write in writes):
        host.recent.pop(obj, None)
        own, contents = [write for write in writes if write.object is obj], memory.contents_of(run, host, obj)
        run.touch(obj.site)
        kept = _beside(contents, stripes := {write.stripe for write in own})
        run.moves_pointers |= bool(stored_pointers.held(contents))
        run.moves_pointers |= len(stored_pointers.in_cells(contents)) > len(stored_pointers.in_cells(Contents(kept)))
        run.members.setdefault((kernel, obj.site), set()).update(stripes if contents.cells else ())
        tables = rows.outlasting(run, host, contents, own, many=True) if kept == contents.cells else ()
        for stripe in stripes if obj.row or obj.family else ():
            rows.change(host, obj, stripe, many=True)
        if run.deep and not run.guessing:
            contents = memory.sunk(run, host, obj, contents, contents.cells.keys() - kept)
            covers = tuple(each.covers[obj] for each in counters if obj in each.covers)
            layer = Layer(own, born, covers=covers, seen=seen)
            host.memory[obj] = contents._replace(layers=memory.layered(run, contents, layer) + tables, text=None)
        else:
            stored_integers.retire(run, host, obj, contents.cells, kept)
            host.memory[obj] = Contents(kept, tables, contents.dead)
