"""Inputs and memory for the entry's parameters: numbers, pointers, and structs and containers of them."""

from __future__ import annotations

from collections.abc import Collection

from fencepost.ir.labels import null_label, size_label
from fencepost.ir.nodes import Function, Member, Space
from fencepost.ir.parameters import Given
from fencepost.symex import floats, packing
from fencepost.symex.history import Layer, Within, Write
from fencepost.symex.integers import limits
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State, Text
from fencepost.symex.strings import LONGEST_ARGUMENT
from fencepost.symex.values import Int, Object, Piece, Value, pointer, unknown
from fencepost.terms import ZERO, Poly, const, mark, variable


def declare(run: Run, entry: Function, given: Given, used: Collection[str]) -> dict[str, Poly]:
    """Gives every name that an assumption may use."""
    names: dict[str, Poly] = {}

    def add(name: str, lo: int, hi: int, is_input: bool, incidental: bool = False) -> None:
        names[name] = variable(name, lo, hi, "input")
        if is_input or name in used:
            run.inputs[name] = names[name]
            run.incidental.update([name] * (incidental and lo == 0 and name not in used))

    for name, _, type_, declared in given.parts:
        if type_.kind == "int" and ".coerce" not in name:
            lo, hi = limits(type_.bits, not declared.unsigned)
            add(name, lo if run.options.allow_negative else 0, hi, True, given.is_large)
        elif type_.kind == "ptr" and (given.is_object or not entry.params[given.registers[0]].copied):
            most = LONGEST_ARGUMENT if declared.passing == "string" else run.options.max_memory // declared.pointee
            if declared.passing in ("vector", "string"):
                add(size_label(name), 0, most, True, True)
            else:
                add(f"len({name})", 0, most, False)
                add(null_label(name), 0, 1, False)
            if declared.pointee in (1, 2, 4, 8) and declared.passing != "string":
                each = f"each({name})"
                names[each] = variable(each, *limits(8 * declared.pointee, not declared.unsigned), "data")
    if given.is_object and given.declared.passing != "value":
        # An assumption that names `len` or `each` applies to this entry, and then makes a buffer of the parameter.
        add(f"len({given.name})", 0, 0, False)
        add(null_label(given.name), 0, 1, False)
        names.setdefault(f"each({given.name})", ZERO)
    return names


def values(run: Run, state: State, entry: Function, given: Given, each: dict[str, Within]) -> dict[int, Value]:
    """By register."""
    first = entry.params[given.registers[0]]
    if not given.is_object:
        return {given.registers[0]: _pieces(run, state, given.parts[0], each, first.copied)[0].value}
    pieces = [piece for part in given.parts for piece in _pieces(run, state, part, each)]
    if ".coerce" in first.name:
        moved = ([p._replace(offset=p.offset - 8 * n) for p in pieces] for n in range(len(given.registers)))
        return {
            r: packing.assemble(own, entry.params[r].type.size) for r, own in zip(given.registers, moved, strict=True)
        }
    obj = _object(given.name, const(given.declared.size), given.declared.size)
    obj.size_known = given.declared.passing == "value"
    obj.is_optional = given.declared.passing == "pointer" and given.name != "this"
    state.memory[obj] = Contents({at: Cell(size, value) for at, size, value in pieces})
    if obj.is_optional:
        run.assumed[f"`{given.name}` leads to at least one {given.declared.element}"] = None
    if not (given.parts and given.parts[0].name == given.name):  # which is a number or a container
        run.buffers.append(given.name)
        run.structs.add(given.name)
    return {given.registers[0]: pointer(obj)}


def _pieces(run: Run, state: State, part: Member, each: dict[str, Within], copied: int = 0) -> list[Piece]:
    name, at, type_, declared = part
    held: list[Value]
    if declared.passing == "string":
        length = run.inputs[size_label(name)]
        text = Object(name, Space.STATIC, length + 1, 1, ("argument", f"{name}.data()"), mark())
        run.initial[text] = Contents({}, text=Text(length, ZERO, name))
        held = [pointer(text), Int(length)]
    elif type_.kind == "ptr":
        obj = _buffer(run, state, part, each.get(f"each({name})"), copied)
        held = [pointer(obj), *[pointer(obj, obj.size)] * 2 * (declared.passing == "vector")]
    elif name in run.inputs:
        held = [Int(run.inputs[name])]
    else:
        held = [floats.given(run, name, type_.bits) if type_.kind == "float" else unknown(type_, f"`{name}`", "data")]
    return [Piece(at + 8 * n, type_.size, value) for n, value in enumerate(held)]


def _buffer(run: Run, state: State, part: Member, within: Within | None, copied: int) -> Object:
    """A vector's size is a limit only if the user has spoken of it. Until then it is worked out, as a pointer's is."""
    name, _, _, declared = part
    is_vector = declared.passing == "vector"
    length = const(copied) if copied else run.inputs.get(size_label(name) if is_vector else f"len({name})")
    obj = _object(name, ZERO if length is None else length * (1 if copied else declared.pointee), declared.pointee)
    obj.size_known = length is not None and not (is_vector and size_label(name) in run.incidental)
    obj.is_optional = declared.passing == "pointer"
    if is_vector:
        obj.site, obj.space, obj.align = ("argument", f"{name}.data()"), Space.HEAP, 16
    layers: tuple[Layer, ...] = ()
    if within:
        extent = obj.size if obj.size_known else const(1 << 62)
        layers = (Layer([Write(obj, run.instr, run.root, (), ZERO, extent, within._replace(size=declared.pointee))]),)
    state.memory[obj], state.usage = Contents({}, layers), state.usage + obj.size
    run.buffers.append(name)
    return obj


def _object(name: str, size: Poly, element: int) -> Object:
    return Object(name, Space.ARGUMENT, size, 256, ("argument", name), mark(), element)
