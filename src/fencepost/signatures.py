"""How an entry is called from source, which a reproducer needs to know."""

import re
from collections.abc import Container

from fencepost.ir.nodes import Function, Member, Program, short_title
from fencepost.ir.parameters import Given, given_to
from fencepost.ir.tensors import Parameter, declared_parameters, parameters
from fencepost.results import Argument, Signature

_TENSORS = {("tensor",): "tensor", ("tensor", "optional"): "optional"}


def signature(program: Program, entry: Function, plain: Container[str]) -> Signature:
    found = {held.registers[0]: _bound(held) for held in parameters(entry) if held.element != "result"}
    found |= {given.registers[0]: _argument(entry, given) for given in given_to(program, entry, plain)}
    return Signature(short_title(entry.title), tuple(found[n] for n in sorted(found)), program.recipe(entry.name))


def _bound(held: Parameter) -> Argument:
    return Argument(held.name, "other" if held.is_pointer else _TENSORS.get((held.element, *held.wrappers), "other"))


def _argument(entry: Function, given: Given) -> Argument:
    param = entry.params[given.registers[0]]
    if not given.is_object:
        return Argument(given.name, "other") if param.copied or ".coerce" in param.name else _part(given.parts[0])
    if not given.parts:
        return Argument(given.name, "other")
    types = {name: type_ for name, _, type_ in declared_parameters(entry)}
    spelling = re.sub(r"( const)?[&*]*$", "", types.get(given.name, given.declared.spelling))
    kind = "address" if given.declared.passing == "pointer" else "object"
    return Argument(given.name, kind, spelling=spelling, parts=tuple(map(_part, given.parts)))


def _part(part: Member) -> Argument:
    passing = part.declared.passing
    return Argument(part.name, passing if passing in ("vector", "string") else part.type.kind, part.declared.pointee)
