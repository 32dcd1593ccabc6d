"""Maps, sets, lists and deques that grow in a summarised loop are followed by contract, as bags.

The library's own code is exact, and serves until a container of some type grows so. Then the entry is explored again,
with every container of that type a bag. A replay always runs the library's code.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from fencepost.ir import titles
from fencepost.ir.nodes import PTR, Function, link_name
from fencepost.ir.titles import STRING, Leaf, Template, Title
from fencepost.models import cxx_string
from fencepost.symex import access, packing
from fencepost.symex.bags import Bag, Source
from fencepost.symex.machine import SymbolicMachine
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds
from fencepost.symex.values import Int, Ptr, Value, boolean
from fencepost.terms import ONE, ZERO, Poly, div, ge, le

_CONTAINER = re.compile(
    r"_ZNK?St(\d+(unordered_)?(multi)?(map|set)|5deque|7__cxx114list)I|_ZNSt7__cxx1110_List_base.*D2Ev$"
)
_ITERATOR = re.compile(r"_ZNK?St(\d+_(Rb_tree|List)|8__detail\d+_Node)(_const)?_iteratorI.*(deEv|ptEv|(pp|mm)E[vi])$")
_POLICIES = ("std::less", "std::greater", "std::hash", "std::equal_to", "std::allocator")
_BYTES = {"list": 24, "deque": 80, "map": 48, "set": 48, "unordered": 56}  # in libstdc++
_ADDING = re.compile(r"insert|(try_)?emplace\w*|push_\w+|operator\[]")


class Outgrown(Exception):
    """A container of this type would grow in a summary."""

    def __init__(self, type_: Template) -> None:
        self.type = type_


class Member(NamedTuple):
    title: Title
    kind: str  # a key of _BYTES
    leaves: list[Leaf]  # of an element
    keys: int  # how many of them are a map's key
    is_unique: bool


@cache
def is_special(symbol: str) -> bool:
    return bool(_CONTAINER.match(link_name(symbol)) or _ITERATOR.match(link_name(symbol)))


@cache
def _member(text: str) -> Member | None:
    """None if the container may run the user's code, as a key's comparison or an element's constructor."""
    title = titles.parse(text.replace("_List_base", "list"))  # clang calls its destructor in place of the list's
    name, args = title.owner.name.rpartition("::")[2], title.owner.args
    own, policies = (args[:2], args[2:]) if name.endswith("map") else (args[:1], args[1:])
    leaves = titles.leaves(f"std::pair<{', '.join(own)}>" if own[1:] else own[0]) if own else None
    kind = next((kind for kind in reversed(_BYTES) if kind in name), None)
    if not (leaves and kind and all(titles.template(policy).name in _POLICIES for policy in policies)):
        return None
    if kind == "unordered" and len(titles.leaves(own[0]) or ()) > 1:  # the user has written its hash
        return None
    title = title._replace(owner=Template(name, args))
    is_unique = kind not in ("list", "deque") and "multi" not in name
    return Member(title, kind, leaves, len(titles.leaves(own[0]) or ()), is_unique)


def answer(run: Run, function: Function, machine: SymbolicMachine, args: list[Value]) -> Value | None:
    """None if the library's code is to be run."""
    if _ITERATOR.match(link_name(function.name)):
        value = _step(machine, titles.parse(function.title), args[0]) if run.bagged else None
    elif (member := _member(function.title)) is None or run.launch:
        value = None
    elif member.title.owner in run.bagged:
        value = _Call(machine, member, args).result()
    elif _grows(run, machine, member, args):
        raise Outgrown(member.title.owner)
    else:
        value = None
    if value is not None:
        run.stand_in(function)
    return value


def _grows(run: Run, machine: SymbolicMachine, member: Member, args: list[Value]) -> bool:
    name, params = member.title.function.name, member.title.params
    if name in ("insert", member.title.owner.name) and len(params) == 2 and all(map(titles.pointee, params)):
        return (machine.extent(args[1]) - machine.extent(args[2])).value is None
    if not (run.summarising and _ADDING.fullmatch(name)) or (member.kind, name) == ("deque", "operator[]"):
        return False
    return any(target.object.born < run.summarising[-1] for target in _pointer(machine, args[0]).targets)


def _pointer(machine: SymbolicMachine, value: Value) -> Ptr:
    return packing.as_type(machine.run, machine.state, value, PTR)  # type: ignore[return-value]


def _position(machine: SymbolicMachine, iterator: Value, leaves: list[Leaf]) -> tuple[Bag, Poly] | None:
    targets = access.feasible(machine.state, _pointer(machine, iterator))
    if len(targets) == 1 and targets[0].object.keeps:
        return Bag(machine, targets[0].object, leaves), targets[0].offset
    return None


def _step(machine: SymbolicMachine, title: Title, this: Value) -> Value | None:
    iterator = _pointer(machine, machine.load(this, PTR))
    if not any(target.object.keeps for target in iterator.targets):
        return None
    leaves, name = titles.leaves(title.owner.args[0]), title.function.name
    if not (leaves and (found := _position(machine, iterator, leaves))):
        machine.unsupported("an iterator may belong to one of several containers, or to one that has changed")
        return machine.result(None, machine.run.instr.type)
    bag, at = found
    if name in ("operator*", "operator->"):
        return bag.reference(at)
    machine.inspect(bag.iterator(at if name == "operator++" else at - 1), 1)
    machine.store(this, PTR, bag.iterator(at + (1 if name == "operator++" else -1)))
    return iterator if title.params else this


class _Unfollowed(Exception):
    pass


class _Call:
    """Of a member of a bag. `shape` has a letter for each parameter: Bag, List, Iterator, Pointer, Number, Value."""

    def __init__(self, machine: SymbolicMachine, member: Member, args: list[Value]) -> None:
        self.machine, self.member, self.this, self.args = machine, member, args[0], args[1:]
        self.params = [p for p in member.title.params if titles.template(titles.bare(p)).name not in _POLICIES]
        self.shape = "".join(map(self._letter, self.params))

    def _letter(self, param: str) -> str:
        name, args = titles.template(titles.bare(param))
        if (name.rpartition("::")[2], args) == self.member.title.owner:
            return "B"
        if name == "std::initializer_list" or re.search("(_tree|_List|_Node)(_const)?_iterator$", name):
            return "I" if name.endswith("iterator") else "L"
        if param.endswith("&"):
            return "V" if titles.leaves(param) else "?"
        return "P" if titles.leaves(titles.pointee(param) or "") else "N" if param == "unsigned long" else "?"

    def result(self) -> Value:
        name, owner = self.member.title.function.name, self.member.title.owner.name
        name = "construct" if name == owner else "destroy" if name == f"~{owner}" else name
        try:
            handler = next((h for pattern, h in _HANDLERS if pattern.fullmatch(f"{name} {self.shape}")), None)
            if handler is None or (self.member.kind == "deque" and re.search("begin|end|insert|emplace$", name)):
                raise _Unfollowed(f"this use of `std::{owner}::{name}` is not followed where one grows in a loop")
            value = handler(self)
        except _Unfollowed as why:
            self.machine.unsupported(str(why))
            self.machine.clobber([self.this, *self.args])
            value = None
        return self.machine.result(value, self.machine.run.instr.type)

    def _bag(self, holder: Value) -> Bag:
        targets = access.feasible(self.machine.state, _pointer(self.machine, self.machine.load(holder, PTR)))
        if len(targets) != 1 or not targets[0].object.keeps:
            raise _Unfollowed("a container that is one of many, or of unknown origin, is used")
        return Bag(self.machine, targets[0].object.keeps[0], self.member.leaves)

    @property
    def bag(self) -> Bag:
        return self._bag(self.this)

    def _sources(self) -> list[Source | None]:
        """The parts of the arguments that are values."""
        sources: list[Source | None] = []
        for letter, param, arg in zip(self.shape, self.params, self.args, strict=False):
            leaves = (titles.leaves(param) or []) if letter == "V" else []
            self._refuse_texts(leaves)
            self.machine.inspect(arg, titles.size_of(leaves))
            sources += [(arg, leaf) for leaf in leaves]
            for leaf in leaves if param.endswith("&&") else ():
                if leaf.type == STRING:
                    cxx_string.may_be_moved(self.machine, self.machine.moved(arg, leaf.offset))
        return sources

    def _refuse_texts(self, given: list[Leaf]) -> None:
        """The library would read what the pointer leads to."""
        is_text = any(leaf.type in ("char*", "char const*") for leaf in given)
        if is_text and any(leaf.type == STRING for leaf in self.member.leaves):
            raise _Unfollowed("a container of strings that grows in a loop is given a C string")

    def _own_position(self, iterator: Value) -> Poly:
        found = _position(self.machine, iterator, self.member.leaves)
        if found is None or found[0].positions is not self.bag.positions:
            raise _Unfollowed("an iterator may belong to another container, or to one that has changed")
        return found[1]

    def construct(self) -> None:
        self.machine.fill(self.this, None, _BYTES[self.member.kind])
        self.machine.store(self.this, PTR, Bag.empty(self.machine, self.member.leaves).handle)
        if self.shape == "B":
            self.assign()
        elif self.shape:
            self.add_all()

    def assign(self) -> Value:
        self.bag.copy(other := self._bag(self.args[0]))
        if self.params[0].endswith("&&"):
            other.resize(ZERO, removes=True)
        return self.this

    def swap(self) -> None:
        mine, theirs = self.bag, self._bag(self.args[0])
        self.machine.store(self.this, PTR, theirs.handle)
        self.machine.store(self.args[0], PTR, mine.handle)

    def add_all(self) -> None:
        bag, machine, first = self.bag, self.machine, self.args[0]
        is_list = self.shape == "L"
        leaves = titles.leaves(
            titles.template(self.params[0]).args[0] if is_list else titles.pointee(self.params[0]) or ""
        )
        if not leaves or len(leaves) != len(bag.leaves):
            raise _Unfollowed("a container is filled with values of another form")
        self._refuse_texts(leaves)
        if is_list:
            count = machine.size(self.args[1])
        else:
            count = div(machine.extent(first) - machine.extent(self.args[1]), titles.size_of(leaves))
            machine.run.require(machine.state, ge(count), "out-of-bounds", "the range may end before it starts")
        bag.store_all(first, count, leaves)
        self._grow(count)

    def _grow(self, count: Poly) -> Poly:
        bag = self.bag
        added = bag.some(0, count) if self.member.is_unique else count
        bag.resize(total := bag.count + added)
        self.machine.state.assume(ge(total, 1) | le(count, 0))
        return added

    def _add(self) -> tuple[Value, Poly]:
        """Gives the new element, and 0 if it may have been there already."""
        sources, leaves = self._sources(), self.member.leaves
        if len(sources) not in (0, self.member.keys, len(leaves)):
            raise _Unfollowed("a container is given a value of another form")
        return self.bag.store([*sources, *[None] * (len(leaves) - len(sources))]), self._grow(ONE)

    def push(self) -> Value:
        return self._add()[0]

    def insert(self) -> Value:
        _, added = self._add()
        place = self.bag.iterator(self.bag.some(0, self.bag.count - 1))
        if not self.member.is_unique:
            return place
        return self.machine.record([(8, place), (1, boolean(ge(added, 1)))], self.machine.run.instr.type)

    def index(self) -> Value:
        self._add()
        return self._mapped()

    def _mapped(self) -> Value:
        element = self.bag.reference(self.bag.some(0, self.bag.count - 1))
        return self.machine.moved(element, min(leaf.offset for leaf in self.member.leaves[self.member.keys :]))

    def at(self) -> Value:
        self._sources()
        with suppress(PathEnds):
            self.machine.on(self.machine.state.fork()).throw()
        return self._mapped()

    def find(self) -> Value:
        self._sources()
        return self.bag.iterator(self.bag.some(0, self.bag.count))

    def count(self) -> Value:
        self._sources()
        is_flag = self.member.is_unique or self.member.title.function.name == "contains"
        found = self.bag.some(0, ONE if is_flag else self.bag.count)
        self.machine.state.assume(le(found, self.bag.count))
        return Int(found)

    def erase_key(self) -> Value:
        found = self.count()
        assert isinstance(found, Int)
        self.bag.resize(self.bag.count - found.poly, removes=True)
        return found

    def erase_at(self) -> Value:
        self.remove(at := self._own_position(self.args[0]))
        return self.bag.iterator(at)

    def remove(self, position: Poly) -> None:
        self.bag.reference(position)
        self.bag.resize(self.bag.count - 1, removes=True)


_TABLE: dict[str, Callable[[_Call], Value | None]] = {
    "construct (B|L|PP)?": _Call.construct,
    "destroy ": lambda call: call.bag.destroy(),
    "operator= B": _Call.assign,
    "swap B": _Call.swap,
    "size ": lambda call: Int(call.bag.count),
    "empty ": lambda call: boolean(le(call.bag.count, 0)),
    "c?begin ": lambda call: call.bag.iterator(ZERO),
    "c?end ": lambda call: call.bag.iterator(call.bag.count),
    "clear ": lambda call: call.bag.resize(ZERO, removes=True),
    "(reserve|rehash) N": lambda call: call.bag.resize(call.bag.count),
    "(push|emplace)_(back|front) V*": _Call.push,
    "(insert|(try_)?emplace) V+": _Call.insert,
    "insert (L|PP)": _Call.add_all,
    r"operator\[] V": _Call.index,
    r"operator\[] N": lambda call: call.bag.reference(call.machine.size(call.args[0])),
    "at V": _Call.at,
    "front ": lambda call: call.bag.reference(ZERO),
    "back ": lambda call: call.bag.reference(call.bag.count - 1),
    "pop_(front|back) ": lambda call: call.remove(ZERO),
    "(find|(lower|upper)_bound) V": _Call.find,
    "(count|contains) V": _Call.count,
    "erase V": _Call.erase_key,
    "erase I": _Call.erase_at,
}
_HANDLERS = [(re.compile(pattern), handler) for pattern, handler in _TABLE.items()]
