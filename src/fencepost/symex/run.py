"""What all paths of one entry share, and the checking of obligations."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fencepost.config import Options
from fencepost.ir.flow import Loop
from fencepost.ir.nodes import ENTRY, Block, Function, Instr, Program, Space, Type
from fencepost.ir.remainder import blocks_under
from fencepost.ir.titles import Template
from fencepost.prover import Context, Effort, OutOfTime, prove
from fencepost.symex.command import CommandHints
from fencepost.symex.graphs import Graphs
from fencepost.symex.job import Job
from fencepost.symex.obligations import Obligation, Reading, Situation, Stack, Surplus, Thread, user_place
from fencepost.symex.pace import Pace
from fencepost.symex.state import Contents, State
from fencepost.symex.stripes import Stripe
from fencepost.symex.tensors.shapes import Tensors
from fencepost.symex.values import Hazards, Lineage, Object
from fencepost.symex.windows import Rival, Windows
from fencepost.terms import TRUE, ZERO, Atom, Cond, Poly, all_of, eq, variable

if TYPE_CHECKING:
    from fencepost.symex.claims import Claim
    from fencepost.symex.dispatchers import Call
    from fencepost.symex.history import Element, Guesses, Layer, Related, Write
    from fencepost.symex.recursion import Recursion
    from fencepost.symex.repeats import Checked
    from fencepost.symex.smears import Smear
    from fencepost.symex.tallies import Tally
    from fencepost.symex.totals import Echo
    from fencepost.symex.traceless import Effect
    from fencepost.symex.votes import Vote

Savepoint = tuple[int, int, int, int, int, int]
_MOST_OPEN_PER_SITE = 6
_CROWD = 60  # goals that wait for the end
_STUBBORN = 3  # more failures than proofs at one place


class TooCoarse(Exception):
    """A goal failed while a cheap approximation was being tried."""


@dataclass(eq=False)
class Launch:
    thread: Thread
    grid: tuple[Poly, ...]
    block: tuple[Poly, ...]
    dynamic: Object
    start: Context  # what holds for all of its threads
    born: int  # below the block's coordinates
    threads_born: int  # between the block's coordinates and the thread's
    guesses: Guesses  # for the contested writes
    carried: Guesses  # for shared memory that earlier rounds of a loop wrote
    log_start: int
    aligns: dict[str, int]  # of the static shared variables, by their layout
    reads: dict[Object, set[int]] = field(default_factory=dict)  # the epochs in which integers were read
    contested: dict[Object, dict[Instr, None]] = field(default_factory=dict)  # writes that may race with those reads
    closed: set[int] = field(default_factory=set)  # epochs that a barrier has ended
    published: set[Write] = field(default_factory=set)  # writes that a barrier has made visible
    stripes: dict[Object, set[Stripe]] = field(default_factory=dict)  # that the contested writes may touch
    spared: dict[Object, set[Stripe]] = field(default_factory=dict)  # reads in this pass that were taken to miss those
    owned: dict[Object, Element | None] = field(default_factory=dict)  # all that a thread writes of each
    windows: Windows = field(default_factory=Windows)
    votes: dict[Atom, Vote] = field(default_factory=dict)  # by their masks
    claims: list[Claim] = field(default_factory=list)
    voters: dict[Atom | None, Vote] = field(default_factory=dict)  # numbers, plus 1, of some lane of a mask
    tallies: dict[Atom, Tally] = field(default_factory=dict)
    alike: dict[Atom, tuple[Atom, ...]] = field(default_factory=dict)  # in a whole block, during these rounds
    is_alone: bool = False  # see lone.py
    stable: bool = True  # no new race has come to light in this pass

    def spares(self, obj: Object, read: Stripe) -> bool:
        """Whether the contested writes leave these bytes alone, as they may some members of a struct."""
        if obj not in self.stripes or read.meets_any(self.stripes[obj]):
            return False
        self.spared.setdefault(obj, set()).add(read)
        return True

    @property
    def is_first_thread(self) -> Cond:
        return all_of(map(eq, self.thread.thread))

    def rivals(self, obj: Object, epochs: Iterable[int]) -> dict[Instr, Rival]:
        """The contested writes that a read in these epochs may see."""
        return self.windows.rivals(obj, self.contested.get(obj, ()), epochs)

    def contest(self, write: Write, deep: bool, is_late: bool = False) -> None:
        """Only a deep run tells the writers of an object apart."""
        if deep and write.object.space == Space.SHARED:
            self.stable &= self.windows.add(write, is_late, bool(write.context.truth(self.is_first_thread)))
        self.stable &= write.site in self.contested.get(write.object, ()) if deep else write.object in self.contested
        self.contested.setdefault(write.object, {})[write.site] = None
        self.stable &= not write.stripe.meets_any(self.spared.get(write.object, ()))
        self.stripes.setdefault(write.object, set()).add(write.stripe)


@dataclass(eq=False)
class Run:
    program: Program
    options: Options
    deadline: float
    deep: bool  # follow integers through buffers, at some cost
    granted: set[tuple[Stack, str]] = field(default_factory=set)  # places and kinds that an earlier run has proved
    checked: set[tuple[Stack, str]] = field(default_factory=set)
    lineages: defaultdict[Stack, set[Lineage]] = field(default_factory=lambda: defaultdict(set))  # of what each uses
    is_last: bool = False  # there is no time for a deep run
    meets_data: bool = False  # an open goal depends on integers read from a buffer
    moves_pointers: bool = False  # in a way that only a deep run follows, such as a kernel's store
    instr: Instr = ENTRY
    root: Context = field(init=False)
    pace: Pace = field(init=False)
    left_out: set[object] = field(default_factory=set)  # kernels, calls and loops that were too slow
    calls: Stack = ()
    frames: list[tuple[Function, Collection[int], list[Object]]] = field(
        default_factory=list
    )  # live registers, allocas
    launch: Launch | None = None
    guessing: bool = False  # a rough pass that only gathers guesses, which a later pass verifies
    tentative: bool = False
    rushed: bool = False  # beyond haste: see pace.py
    is_real: Callable[[Run, Obligation], bool] = lambda run, obligation: False  # a hint: a quick replay fails there
    real: set[Stack] = field(default_factory=set)  # where that has happened
    faulty_loops: set[int] = field(default_factory=set)  # of `summarising`, those around such a place
    checking: bool = True
    rounds: tuple[Atom, ...] = ()  # counters of the summarised loops that are running
    adding: Poly = ZERO  # what the atomic that is now reading will add
    unrolled: int = 1  # copies of the current code that unrolling has made
    open: list[Obligation] = field(default_factory=list)
    log: list[Write] = field(default_factory=list)
    ended: list[Context] = field(default_factory=list)  # paths on which the program or the thread stopped
    traps: list[Context] = field(default_factory=list)  # paths on which the host divided by 0
    launched: list[Checked] = field(default_factory=list)
    may_put_off: bool = False  # see dispatchers.py
    put_off: list[Call] = field(default_factory=list)
    work: int = 0  # blocks and goals
    repeated: int = 0  # of that work, what the host's second and further paths have cost
    allocations: int = 0
    launches: int = 0
    lookups: int = 0  # of sizes, or of buffers of different sizes, in small tables
    listings: int = 0  # reads of any element of a list of tensors
    statics: dict[str, Object] = field(default_factory=dict)
    initial: dict[Object, Contents] = field(default_factory=dict)
    addressed: dict[int, Object] = field(default_factory=dict)
    numeral: Poly | None = None  # see pointers.py
    accesses: dict[Stack, bool] = field(default_factory=dict)  # and whether each is on the device
    touched: dict[Instr, set[tuple[Any, int | None, int | None]]] = field(default_factory=dict)
    reached: set[Block] = field(default_factory=set)
    launch_sites: set[Instr] = field(default_factory=set)
    kernels: dict[str, None] = field(default_factory=dict)
    assumed: dict[str, None] = field(default_factory=dict)
    inputs: dict[str, Poly] = field(default_factory=dict)
    incidental: set[str] = field(default_factory=set)
    drawn: set[str] = field(default_factory=set)  # the sources of random numbers that it has met
    unread: dict[str, Poly] = field(default_factory=dict)  # command-line arguments that nothing has parsed yet
    bases: dict[str, int] = field(default_factory=dict)  # in which each of the others was first parsed
    reals: dict[Atom, Reading] = field(default_factory=dict)
    buffers: list[str] = field(default_factory=list)  # the entry's pointer parameters, and the pointers in its structs
    structs: set[str] = field(default_factory=set)  # of those, the ones that lead to one object
    plain: frozenset[str] = frozenset()  # the names in assumptions, by which `len(p)` makes a struct a plain buffer
    stated: tuple[Cond, ...] = ()  # what the user has assumed of the inputs
    contents_assumed: dict[Atom, Cond] = field(default_factory=dict)  # by `each`
    outputs: dict[Function, list[int]] = field(default_factory=dict)  # arguments that each kernel wrote through
    members: dict[tuple[Function, object], set[Stripe]] = field(default_factory=dict)  # and where, by the object's site
    allocating: dict[Loop, int] = field(default_factory=dict)  # loops that allocate or free, and their rounds
    unsearchable: set[Loop] = field(default_factory=set)  # over known nodes, but too many ways down them
    owners: dict[Instr, Function] = field(default_factory=dict)
    lengths: dict[str, Poly] = field(default_factory=dict)  # of the arguments; inputs once a goal rests on them
    arguments: tuple[Object, Poly, Object] | None = None  # argv, argc, and the object of the other strings
    hopes: list[Cond] = field(default_factory=list)  # guesses at invariants that divisions and reads of strings suggest
    fading: dict[Atom | None, Poly] = field(default_factory=dict)  # the first values of masks; see masks.py
    popcounts: dict[tuple[Poly, int], tuple[Context, Poly]] = field(default_factory=dict)  # by a value and its width
    smears: dict[tuple[Poly, int], Smear] = field(default_factory=dict)  # by a value and its width
    links: set[Atom] = field(default_factory=set)  # variables of loops that take their next value from a buffer
    tickets: set[Atom] = field(default_factory=set)  # what `atomicInc` has given, which no count bounds
    indexed: list[Cond] = field(default_factory=list)  # the bounds of what the rough pass of a deep run accesses
    reads_file: bool = False  # numbers that are not inputs
    has_sought: bool = False
    positions: dict[Atom, None] = field(default_factory=dict)  # in files, after a seek
    repeated_lines: set[Stack] = field(default_factory=set)  # calls in loops that read a line of a file
    signless: set[Poly] = field(default_factory=set)  # inputs from binary files, whose type only their use shows
    regrown: dict[Object, tuple[Object, int, int]] = field(default_factory=dict)  # elastic objects, and their owners
    related: list[Related] = field(default_factory=list)  # of the loops that have ended, in a deep run
    tails: dict[Object, Layer] = field(default_factory=dict)  # of elastic vectors: where their growth began
    summarising: tuple[int, ...] = ()  # when each loop that is being summarised was entered
    stacks: frozenset[Object] = frozenset()  # of those loops, whose elements get no cells; see stacks.py
    echoes: Sequence[Echo] = ()  # that serve the innermost of them; see totals.py
    bagged: set[Template] = field(default_factory=set)  # types of containers; see containers.py
    texts: dict[Object, dict[Object, bool]] = field(default_factory=dict)  # its strings' blocks, and which are lent
    forfeit: set[Object] = field(default_factory=set)  # see lost_strings.py
    sorting: bool = False  # in the trial of a sort, before its comparison
    recursions: dict[Function, Recursion] = field(default_factory=dict)  # that are being summarised
    folded: dict[Stack, Function] = field(default_factory=dict)  # calls that stand for all the deeper ones
    rigid: set[tuple[object, int]] = field(default_factory=set)  # vectors that cannot be made elastic, or their sites
    over_vectors: set[Loop | Stack] = field(default_factory=set)  # loops to unroll, and the growths that asked for it
    failed_guesses: dict[tuple[Loop, Stack, object], set[Hashable]] = field(default_factory=dict)
    carried_cells: dict[tuple[Loop, Stack], dict[object, list[tuple[int, Type]]]] = field(default_factory=dict)
    effects: dict[tuple[Function | Loop, Stack], Effect | None] = field(default_factory=dict)  # see traceless.py
    secrets: dict[str, dict[tuple[Poly, ...], Poly]] = field(default_factory=dict)  # by name and key
    pinned: dict[Object, Object] = field(default_factory=dict)  # see registered.py
    device_forgotten: bool = False  # the device's variables may have changed before the run has met them
    command: CommandHints = field(default_factory=CommandHints)
    graphs: Graphs = field(default_factory=Graphs)
    job: Job = field(default_factory=Job)
    tensors: Tensors = field(default_factory=Tensors)
    interrupted: Stack = ()
    accepted: Context | None = None  # at the first allocation or launch, by which bad inputs are usually refused
    hard: list[Obligation] = field(default_factory=list)  # goals that a quick attack left open
    _stood_in: set[Function] = field(default_factory=set)
    _failures: Counter[object] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.root = Context(deadline=self.deadline)
        self.pace = Pace(self.deadline, len(self.program.kernel_names()))

    @property
    def stack(self) -> Stack:
        return (*self.calls, self.instr)

    def input(self, name: str, lo: int, hi: int, incidental: bool = False) -> Poly:
        """An input that the program turns out to have. A replay takes `lo` for an incidental one that is left out."""
        self.incidental.update([name] * incidental)
        if name not in self.inputs:
            self.inputs[name] = variable(name, lo, hi, "input", after=0)
        return self.inputs[name]

    @property
    def crowd(self) -> Launch | None:
        """The launch, if other threads may run beside this one."""
        return None if self.launch and self.launch.is_alone else self.launch

    @property
    def coordinates(self) -> tuple[Atom, ...]:
        """The variables that tell one execution of the running instruction from another."""
        places = (*self.launch.thread.block, *self.launch.thread.thread) if self.launch else ()
        return (*self.rounds, *(p.top for p in places if p.value is None))

    @property
    def once(self) -> bool:
        """Whether the running instruction, with this call stack, runs at most once on a path."""
        return not (self.guessing or self.rounds or self.unrolled > 1 or self.launch)

    @property
    def doubts_summary(self) -> bool:
        """Whether a goal that fails is to be blamed on a tentative summary, rather than on the program."""
        return self.tentative and not self.hasty and self.faulty_loops.isdisjoint(self.summarising)

    @property
    def timed_out(self) -> bool:
        return any(obligation.kind == "timeout" for obligation in self.open)

    @property
    def is_whole(self) -> bool:
        return all(o.kind not in ("unsupported", "timeout") for o in self.open)

    @property
    def proved(self) -> set[tuple[Stack, str]]:
        """What holds whatever the buffers contain. Nothing does if some path was not followed to its end.

        Another run may let one call stand for the deeper ones, so within a recursion a doubt holds for all depths.
        """
        unsure = {(o.stack, o.kind) for o in self.open} | {(stack, "integer-overflow") for stack in self.leaning}
        recurring = {(stack[-1], kind) for stack, kind in unsure if self._recurs(stack)}
        sure = {(stack, kind) for stack, kind in self.checked - unsure if (stack[-1], kind) not in recurring}
        return sure if self.is_whole else set()

    def _recurs(self, stack: Stack) -> bool:
        functions = [self.owners[instr] for instr in stack if instr in self.owners]
        return len(set(functions)) < len(functions)

    def note_plain(self, *kinds: str) -> None:
        """The running instruction is checked for these, though it may need no proof here. It may in another run."""
        if self.checking and not self.deep:
            self.checked.update((self.stack, kind) for kind in kinds)

    @property
    def leaning(self) -> set[Stack]:
        """The uses of values that may have overflowed in an earlier round. Another run may take any for the first."""
        still_open: set[object] = {o.stack for o in self.open if o.kind == "integer-overflow"}
        return {stack for stack, lineages in self.lineages.items() if Lineage.doubts_any(lineages, still_open)}

    def touch(self, site: Any, at: int | None = None, size: int | None = None) -> None:
        """A replay that passes over the running instruction must forget this. With no site, it cannot pass over it."""
        self.touched.setdefault(self.instr, set()).add((site, at, size))

    def insist(self, instr: Instr) -> None:
        """No replay may pass over it."""
        self.touched.setdefault(instr, set()).add((None, None, None))

    def miss(self, blocks: Iterable[Block], wholly: bool = False) -> None:
        """Time has run out for these. A replay must not take them for dead, or trust what it knows of their writes."""
        for block in blocks:
            for instr in block.body:
                is_own = wholly and instr.place and instr.place.in_user_code
                if instr.op in ("store", "atomic", "call") and (is_own or block not in self.reached):
                    self.insist(instr)
            self.reached.add(block)

    def stand_in(self, function: Function) -> None:
        """A contract has taken the place of code that a replay runs, and of whose writes this run knows too little."""
        self.touch(None)
        if function not in self._stood_in:
            self._stood_in.add(function)
            self.miss(blocks := blocks_under(self.program, function.blocks))
            for instr in (instr for block in blocks for instr in block.body if instr in self.touched):
                self.insist(instr)

    def is_partial(self, obligation: Obligation) -> bool:
        """Whether it also stands for paths that were not recorded."""
        same = sum(o.kind == obligation.kind and o.stack == obligation.stack for o in self.open)
        return same > _MOST_OPEN_PER_SITE or obligation.kind in ("length", "timeout")

    def tick(self) -> None:
        self.work += 1
        self.keep_pace()

    def keep_pace(self) -> None:
        if (now := time.monotonic()) > self.root.deadline:
            raise OutOfTime
        self.root.hasty = now > self.pace.hasty_from
        self.rushed = self.root.hasty and self.pace.is_rushed(now)
        self.pace.was_hasty |= self.root.hasty
        if self.root.hasty and not self.launch:
            self.pace.prod(now)

    @property
    def hasty(self) -> bool:
        return self.root.hasty

    @contextmanager
    def mode(self, **changes: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        except OutOfTime:
            self.interrupted = self.interrupted or self.stack
            raise
        finally:
            vars(self).update(before)

    def savepoint(self) -> Savepoint:
        return len(self.open), len(self.log), len(self.ended), len(self.hard), len(self.launched), len(self.put_off)

    def roll_back(self, point: Savepoint) -> None:
        del self.open[point[0] :], self.log[point[1] :], self.ended[point[2] :], self.hard[point[3] :]
        del self.launched[point[4] :], self.put_off[point[5] :]

    def situation(self, state: State) -> Situation:
        return Situation(state.context, state.trail, state.usage, self.launch.thread if self.launch else None)

    def unsupported(self, state: State, reason: str, when: Cond = TRUE, **extent: Any) -> None:
        """`extent` says what is not followed, in the fields of an obligation."""
        if self.checking and not prove(state.context, ~when, Effort.FULL):
            self._record(Obligation("unsupported", self.stack, reason, None, self.situation(state), **extent))

    def unknown_pointer(self, state: State, reason: str, when: Cond = TRUE, **extent: Any) -> None:
        self.meets_data |= self.checking and self.moves_pointers
        self.unsupported(state, reason, when, is_about_pointer=True, **extent)

    def require(self, state: State, goal: Cond, kind: str, reason: str, hazards: Hazards = ()) -> bool:
        """Proves the goal or records it. Then the path goes on as if it held, so that one defect is one finding."""
        if self.launch and not self.launch.stable:
            return True  # this pass will be done again
        if not self.checking or goal is TRUE:
            return True
        if self.settle(Obligation(kind, self.stack, reason, goal, self.situation(state), hazards=hazards)):
            return True
        state.context = state.context.assume(goal) or state.context
        return False

    def leave_open(self, state: State, goal: Cond, kind: str, reason: str) -> None:
        """For a goal that is expected to fail. No proof is tried, and the path does not go on as if it held."""
        if self.checking and not (self.launch and not self.launch.stable):
            with self.mode(tentative=False):
                self._record(Obligation(kind, self.stack, reason, goal, self.situation(state)))

    def settle(self, obligation: Obligation) -> bool:
        kind, stack, _, goal, situation, *_ = obligation
        assert goal
        self.tick()
        if self.tensors.stale or (stack, kind) in self.granted:
            return True
        self.checked.add((stack, kind))
        blind = not self.deep and any(v.role == "data" for v in goal.variables)
        if stack in self.real:
            self.faulty_loops.update(self.summarising[:1])
        effort = Effort.FULL if self.doubts_summary and not blind else Effort.GLANCE if self.rushed else Effort.NORMAL
        if self.attempt(situation.context, goal, effort, (user_place(stack), kind)):
            return True
        self.meets_data |= blind or not self.links.isdisjoint(goal.variables)
        if blind:  # a deep run will do better than any effort here
            with self.mode(tentative=False):
                self._record(obligation)
        elif self.doubts_summary:
            self._record(obligation)
        else:
            self.hard.append(obligation)
        return False

    def attempt(self, context: Context, goal: Cond, effort: Effort, key: object) -> bool:
        """A failure costs more than a proof. In a program with many, a place that keeps failing gets only a glance."""
        if prove(context, goal, Effort.GLANCE):
            return True
        is_stubborn = len(self.hard) > _CROWD and self._failures[key] >= _STUBBORN
        if effort == Effort.GLANCE or (effort == Effort.NORMAL and is_stubborn):
            return False
        holds = prove(context, goal, effort)
        self._failures[key] += -1 if holds else 1
        return holds

    def attack_hard(self, deadline: float, refuted: Container[Stack] = ()) -> None:
        """Hard goals wait for the end, so that none is proved for a pass that is then discarded, or stalls the rest."""
        self.root.deadline, self.root.hasty = deadline, False
        is_crowded = len(self.hard) > _CROWD

        def remaining(effort: Effort, patience: int) -> Iterator[Obligation]:
            """A place that has failed several times stays open anyway."""
            failures = Counter[object]()
            for obligation in self.hard:
                key = (user_place(obligation.stack), obligation.kind) if is_crowded else obligation.stack
                if failures[key] > patience or obligation.stack in refuted or not _holds(obligation, effort, deadline):
                    failures[key] += 1
                    yield obligation

        if self.pace.was_hasty or is_crowded:  # many have not had an ordinary attempt yet
            self.hard.sort(key=lambda obligation: obligation.situation.thread is None)
            self.hard[:] = remaining(Effort.NORMAL, _STUBBORN)
        for obligation in remaining(Effort.FULL, 0 if is_crowded else _MOST_OPEN_PER_SITE):
            self._record(obligation)
        self.hard.clear()

    def _record(self, obligation: Obligation) -> None:
        for atom in obligation.goal.variables if obligation.goal and self.lengths else ():
            if atom.name.startswith("strlen(argv["):
                self.inputs[atom.name] = atom.poly
        same = [o for o in self.open if o.kind == obligation.kind and o.stack == obligation.stack]
        if self.doubts_summary and not same:  # a place that fails without it too gains nothing from a retry
            if not (obligation.goal and self.is_real(self, obligation)):
                raise TooCoarse
            self.faulty_loops.add(self.summarising[0])
            self.real.add(obligation.stack)
        if any(o.goal == obligation.goal and o.situation.context is obligation.situation.context for o in same):
            return
        if len(same) < _MOST_OPEN_PER_SITE:
            self.open.append(obligation)
        elif len(same) == _MOST_OPEN_PER_SITE:
            self.open.append(obligation._replace(goal=None, surplus=Surplus(obligation)))
        elif surplus := next((o.surplus for o in same if o.surplus), None):
            surplus.add(obligation)


def _holds(obligation: Obligation, effort: Effort, deadline: float) -> bool:
    assert obligation.goal
    with suppress(OutOfTime):
        return time.monotonic() < deadline and prove(obligation.situation.context, obligation.goal, effort)
    return False
