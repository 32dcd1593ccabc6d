"""How an entry is called from source, which a reproducer needs to know."""

from fencepost.ir.nodes import Function, Program, short_title
from fencepost.ir.tensors import parameters
from fencepost.ir.vectors import members
from fencepost.results import Argument, Signature


def signature(program: Program, entry: Function) -> Signature:
    objects = {p.registers[0]: p for p in parameters(entry)}
    covered = {n for p in objects.values() for n in p.registers}
    arguments = []
    for n, (param, declared) in enumerate(zip(entry.params, program.declared(entry), strict=True)):
        if (held := objects.get(n)) and held.element != "result":
            kinds = {("tensor",): "other" if held.is_pointer else "tensor", ("tensor", "optional"): "optional"}
            arguments.append(Argument(held.name, kinds.get((held.element, *held.wrappers), "other")))
        elif n in members(entry):
            arguments += [Argument(param.name.partition(".")[0], "vector")] * (not param.name.endswith(".coerce1"))
        elif n not in covered:
            is_object = param.copied or ".coerce" in param.name or param.name == "this"
            arguments.append(Argument(param.name, "other" if is_object else param.type.kind, declared.pointee))
    return Signature(short_title(entry.title), tuple(arguments), program.recipe(entry.name))
