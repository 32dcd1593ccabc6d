"""Inputs and memory for the parameters that PyTorch's bindings fill in."""

from __future__ import annotations

import re
from collections.abc import Collection

from fencepost.ir.nodes import Function, Space
from fencepost.ir.tensors import ALIGNMENT, LISTED, LISTED_INSIDE, MAX_RANK, Parameter, object_size, parameters
from fencepost.models.torch.tensor import BYTES, DATA, Header, fields
from fencepost.symex.history import Layer, Within, Write
from fencepost.symex.integers import limits
from fencepost.symex.run import Run
from fencepost.symex.state import Cell, Contents, State
from fencepost.symex.tensors import holders
from fencepost.symex.tensors.shapes import Argument, Use
from fencepost.symex.values import Int, Object, Value, pointer
from fencepost.terms import FALSE, ONE, TRUE, ZERO, Cond, Poly, const, eq, gt, mark, variable

_LONGEST_LIST = 1 << 20
Cells = dict[int, Cell]


class Arguments:
    """Declares the inputs first, so that assumptions can name them, and lays them out in memory later."""

    def __init__(self, run: Run, entry: Function, assumed: Collection[str]) -> None:
        self.run, self.assumed = run, assumed
        self.parameters = parameters(entry)
        self.names: dict[str, Poly] = {}
        self._tensors: dict[str, Argument] = {}
        for parameter in self.parameters:
            self._declare(parameter, parameter.name, parameter.wrappers, TRUE)

    @property
    def registers(self) -> set[int]:
        return {n for parameter in self.parameters for n in parameter.registers}

    def _input(self, name: str, lo: int, hi: int) -> Poly:
        self.names[name] = self.run.inputs[name] = variable(name, lo, hi, "input")
        return self.names[name]

    def _declare(self, parameter: Parameter, name: str, wrappers: tuple[str, ...], present: Cond) -> None:
        if wrappers[:1] == ("optional",):
            self._declare(parameter, name, wrappers[1:], present & gt(self._input(f"{name}.has_value()", 0, 1), 0))
        elif wrappers:
            length = self.names[f"{name}.size()"] = self._input(f"len({name})", 0, _LONGEST_LIST)
            for n in range(_followed(name)):
                self._declare(parameter, f"{name}[{n}]", wrappers[1:], present & gt(length, n))
        elif parameter.element == "integer":
            lo, hi = limits(8 * parameter.size, True)
            self._input(name, lo if self.run.options.allow_negative else 0, hi)
        elif parameter.element == "tensor":
            self._declare_tensor(name, present)

    def _declare_tensor(self, name: str, present: Cond) -> None:
        run = self.run
        use = run.tensors.uses.setdefault(name, Use())
        for text in self.assumed:
            if found := re.fullmatch(rf"{re.escape(name)}\.(size|stride)\((-?\d+)\)", text):
                use.widen(max(-MAX_RANK, min(int(found[2]), MAX_RANK - 1)))
                use.strides |= found[1] == "stride"
        tensor = self._tensors[name] = Argument(name, use, run.options.max_memory, present)
        run.tensors.arguments.append(tensor)
        run.inputs |= tensor.inputs
        self.names |= {key: value for key, value in tensor.inputs.items() if "..." not in key}
        self.names |= {f"{name}.numel()": tensor.numel, f"len({name})": tensor.numel}
        self.names |= {f"{name}.element_size()": tensor.item, f"{name}.nbytes()": tensor.numel * tensor.item}
        self.names[f"each({name})"] = variable(f"each({name})", *limits(64, True), "data")
        for index in range(-MAX_RANK, MAX_RANK):
            for what in ("size", "stride"):
                key = f"{name}.{what}({index})"
                self.names[key] = tensor.dimension(index, what) if key in self.assumed else self.names.get(key, ONE)

    def constrain(self, state: State) -> None:
        run = self.run
        run.tensors.newest_input = mark()
        for tensor in self._tensors.values():
            for fact in tensor.facts(run.options.max_memory):
                state.assume(fact)
        if self._tensors:
            run.assumed[f"tensor arguments have at most {MAX_RANK} dimensions, do not overlap, and are aligned"] = None
            if any(parameter.is_pointer for parameter in self.parameters):
                run.assumed["a parameter that points to a tensor is not null"] = None
            run.assumed["a contiguous tensor has the usual strides, also in a dimension of size 1"] = None
            run.assumed["a tensor whose device the code leaves open is on the side, host or GPU, that accesses it"] = (
                None
            )

    def values(self, state: State, each: dict[str, Within]) -> dict[int, Value]:
        """By the place among the function's parameters."""
        values: dict[int, Value] = {}
        for parameter in self.parameters:
            cells = self._cells(state, parameter, parameter.name, parameter.wrappers, each)
            if parameter.indirect:
                size = const(object_size(parameter, parameter.wrappers))
                values[parameter.registers[0]] = pointer(self._place(state, parameter.name, size, cells))
            else:
                values |= {place: cells[8 * n].value for n, place in enumerate(parameter.registers)}
        return values

    def _place(self, state: State, name: str, size: Poly, cells: Cells, space: Space = Space.STACK) -> Object:
        obj = Object(name, space, size, 16, ("argument", name), mark())
        state.memory[obj] = Contents(cells)
        return obj

    def _cells(
        self, state: State, parameter: Parameter, name: str, wrappers: tuple[str, ...], each: dict[str, Within]
    ) -> Cells:
        inputs = self.run.inputs
        if wrappers[:1] == ("optional",):
            inner = self._cells(state, parameter, name, wrappers[1:], each)
            return inner | {object_size(parameter, wrappers[1:]): Cell(1, Int(inputs[f"{name}.has_value()"]))}
        if wrappers:
            step, length, cells = object_size(parameter, wrappers[1:]), inputs[f"len({name})"], Cells()
            for n in range(_followed(name)):
                inner = self._cells(state, parameter, f"{name}[{n}]", wrappers[1:], each)
                cells |= {n * step + at: cell for at, cell in inner.items()}
            items = self._place(state, f"{name}.data()", length * step, cells, Space.HEAP)
            self.run.tensors.lists[items] = name, step
            ends = [Int(length)] if wrappers[0] == "array" else [pointer(items, length * step)] * 2
            return {8 * n: Cell(8, value) for n, value in enumerate([pointer(items), *ends])}
        if parameter.element == "tensor":
            return {0: Cell(8, pointer(self._record(state, self._tensors[name], each.get(f"each({name})"))))}
        return {0: Cell(parameter.size, Int(inputs[name]))} if parameter.element == "integer" else {}

    def _record(self, state: State, tensor: Argument, within: Within | None) -> Object:
        run, name = self.run, tensor.name
        tensor.storage = self._storage(state, tensor, tensor.extent, within)
        tensor.packed = self._storage(state, tensor, tensor.numel, within)
        holders.attach(run, state, tensor.packed)
        tensor.untouched = {obj: state.memory[obj] for obj in (tensor.storage, tensor.packed)}
        state.usage += tensor.storage.size
        run.buffers.append(name)
        origin = run.tensors.arguments.index(tensor) + 1
        header = Header(tensor.rank, tensor.numel, tensor.dtype, tensor.on_device, tensor.flag, origin, origin)
        cells = {at: Cell(8, Int(ZERO + number)) for at, number in fields(header, *tensor.cells())}
        record = Object(name, Space.STATIC, const(BYTES), 16, ("record", name), mark())
        state.memory[record] = Contents(cells | {DATA: Cell(8, pointer(tensor.storage))})
        return record

    def _storage(self, state: State, tensor: Argument, count: Poly, within: Within | None) -> Object:
        run = self.run
        obj = Object(tensor.name, Space.TENSOR, count * tensor.item, ALIGNMENT, ("tensor", tensor.name), mark())
        obj.refuses = eq(tensor.on_device, 1), FALSE  # one on the CPU may be pinned
        layers = (Layer([Write(obj, run.instr, run.root, (), ZERO, const(1 << 62), within)]),) if within else ()
        state.memory[obj], run.tensors.owners[obj] = Contents({}, layers), tensor
        return obj


def _followed(name: str) -> int:
    """Later elements are unknown."""
    return LISTED_INSIDE if name.endswith("]") else LISTED
