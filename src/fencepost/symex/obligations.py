"""Conditions that must hold for the program to be safe, and what became of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from fencepost.ir.nodes import Block, Function, Instr
from fencepost.prover import Context
from fencepost.symex.values import Hazards
from fencepost.terms import Atom, Cond, Poly, all_of

Stack = tuple[Instr, ...]  # calls, outermost first; host calls, then device calls


def own_frame(stack: Stack) -> Instr | None:
    """The innermost in the user's code."""
    return next((instr for instr in reversed(stack) if instr.place and instr.place.in_user_code), None)


def user_place(stack: Stack) -> object:
    """The same for all paths, and all instances of a template."""
    return instr.place if (instr := own_frame(stack)) else stack


@dataclass(eq=False)
class Summary:
    """One summarised loop, with what replay needs in order to skip its rounds."""

    header: Block
    stack: Stack
    entered: tuple[Cond, ...]
    round: Poly
    born: int
    steps: dict[int, tuple[Poly, Poly]]  # register: (start, step), for those that advance evenly
    context: Context  # on entry
    around: tuple[Atom, ...]  # the rounds of the loops that it is in
    leaves: list[Cond] = field(default_factory=list)  # each way in which a round can fail to reach the next
    periods: dict[int, int] = field(default_factory=dict)  # of the pointers that visit several objects in turn
    complete: bool = False


class Thread(NamedTuple):
    launch: Stack
    block: tuple[Poly, ...]
    thread: tuple[Poly, ...]
    is_child: bool = False  # a kernel has launched it


class Situation(NamedTuple):
    context: Context
    trail: tuple[Summary, ...]
    usage: Poly
    thread: Thread | None


class Need(NamedTuple):
    """What an access asks of a pointer parameter whose length is not stated."""

    buffer: str
    end: Poly | None  # a bound in bytes, in the inputs alone, if one was found


class Reading(NamedTuple):
    """A variable that is `scale` times a float which a witness may give."""

    name: str
    scale: int


class Omission(NamedTuple):
    code: frozenset[Instr]  # a call, or the body of a loop
    kernels: tuple[Function, ...] = ()  # that the call launches
    by_address: bool = False  # the call may be to any function whose address is taken


class Surplus:
    """The obligations of a site past those that are searched for a witness, as in an unrolled loop."""

    _MOST = 40

    def __init__(self, first: Obligation) -> None:
        self.all: list[Obligation] | None = [first]  # None once they are too many

    def add(self, obligation: Obligation) -> None:
        self.all = [*self.all, obligation] if self.all and len(self.all) < self._MOST else None


class Obligation(NamedTuple):
    """One that was not proved. With no goal there is nothing to refute: the reason says what is not understood."""

    kind: str
    stack: Stack  # ends with the instruction itself
    reason: str
    goal: Cond | None
    situation: Situation
    need: Need | None = None
    cuts: bool = False  # the path was not followed further
    omission: Omission | None = None  # or only this part of it was not
    hazards: Hazards = ()  # of which the goal is made
    sequel: Situation | None = None  # where a value that is stored here is used
    is_about_pointer: bool = False  # whose origin is not known
    surplus: Surplus | None = None  # that it stands for

    def followed(self) -> Obligation | None:
        """On inputs that also get to the use, in its thread. It only serves to find a witness."""
        if self.sequel is None or self.sequel.thread == self.situation.thread:
            return None
        context = self.sequel.context.assume(all_of(self.situation.context.conds))
        return self._replace(situation=self.sequel._replace(context=context), sequel=None) if context else None

    def rests_on(self, role: str) -> bool:
        """Whether the goal itself has a variable of this role."""
        return self.goal is not None and any(v.role == role for v in self.goal.variables)


def in_full(obligations: list[Obligation]) -> list[Obligation]:
    """With each that stands for others replaced by those, where all are known."""
    return [each for o in obligations for each in (o.surplus and o.surplus.all) or [o]]
