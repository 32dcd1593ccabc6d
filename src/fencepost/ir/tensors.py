"""What symbolic execution, replay and the report must agree on about PyTorch: dtypes, parameters and input names."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from fencepost.ir.nodes import Function

MAX_RANK = 6
LISTED = 6  # elements of a list parameter that are followed
LISTED_INSIDE = 2  # of each list in a list of lists
ALIGNMENT = 256
RESULT_BYTES = 1 << 16  # room for the object that an entry returns


class Dtype(NamedTuple):
    name: str  # in Python
    size: int
    cxx: str = ""  # as demangled


# In the order of c10::ScalarType.
DTYPES = (
    Dtype("uint8", 1, "unsigned char"),
    Dtype("int8", 1, "signed char"),
    Dtype("int16", 2, "short"),
    Dtype("int32", 4, "int"),
    Dtype("int64", 8, "long"),
    Dtype("float16", 2, "c10::Half"),
    Dtype("float32", 4, "float"),
    Dtype("float64", 8, "double"),
    Dtype("complex32", 4, "c10::complex<c10::Half>"),
    Dtype("complex64", 8, "c10::complex<float>"),
    Dtype("complex128", 16, "c10::complex<double>"),
    Dtype("bool", 1, "bool"),
    Dtype("qint8", 1, "c10::qint8"),
    Dtype("quint8", 1, "c10::quint8"),
    Dtype("qint32", 4, "c10::qint32"),
    Dtype("bfloat16", 2, "c10::BFloat16"),
    *(Dtype(name, 1) for name in ("quint4x2", "quint2x4", "bits1x8", "bits2x4", "bits4x2", "bits8")),
    Dtype("bits16", 2),
    *(Dtype(f"float8_{n}", 1, f"c10::Float8_{n}") for n in ("e5m2", "e4m3fn", "e5m2fnuz", "e4m3fnuz")),
    Dtype("uint16", 2, "unsigned short"),
    Dtype("uint32", 4, "unsigned int"),
    Dtype("uint64", 8, "unsigned long"),
    *(Dtype(f"{sign}int{bits}", 1) for sign in ("u", "") for bits in range(1, 8)),
    Dtype("float8_e8m0fnu", 1, "c10::Float8_e8m0fnu"),
    Dtype("float4_e2m1fn_x2", 1, "c10::Float4_e2m1fn_x2"),
)
CODES = {dtype.name: code for code, dtype in enumerate(DTYPES)}


class Shape(NamedTuple):
    """One tensor of a witness."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: int
    on_device: bool = True

    @property
    def contiguous(self) -> bool:
        step = 1
        for size, stride in zip(self.sizes[::-1], self.strides[::-1], strict=True):
            if size != 1 and stride != step:
                return 0 in self.sizes
            step *= size
        return True

    @property
    def extent(self) -> int:
        """Elements from the first to the last."""
        return 0 if 0 in self.sizes else 1 + sum((n - 1) * s for n, s in zip(self.sizes, self.strides, strict=True))


def describe(name: str, shape: Shape) -> dict[str, int]:
    """A tensor as inputs."""
    inputs = {
        f"{name}.dim()": len(shape.sizes),
        f"{name}.dtype": shape.dtype,
        f"{name}.is_cuda()": int(shape.on_device),
    }
    inputs |= {f"{name}.size({n})": size for n, size in enumerate(shape.sizes)}
    return inputs | {f"{name}.stride({n})": stride for n, stride in enumerate(shape.strides)}


def shape_in(inputs: Mapping[str, int | float], name: str) -> Shape | None:
    if f"{name}.dim()" not in inputs:
        return None
    dimensions = range(int(inputs[f"{name}.dim()"]))
    sizes, strides = (tuple(int(inputs[f"{name}.{what}({n})"]) for n in dimensions) for what in ("size", "stride"))
    return Shape(sizes, strides, int(inputs[f"{name}.dtype"]), bool(inputs[f"{name}.is_cuda()"]))


class Parameter(NamedTuple):
    """A parameter in the source, of a type that PyTorch's bindings fill in."""

    name: str
    element: str  # tensor, integer, real, or result (the place for a returned object)
    wrappers: tuple[str, ...]  # optional, vector or array, outermost first
    registers: tuple[int, ...]  # its places among the function's parameters
    indirect: bool  # there is one, and it is an address
    size: int = 8  # of the element
    is_pointer: bool = False


def object_size(parameter: Parameter, wrappers: tuple[str, ...]) -> int:
    """Bytes of the parameter's element inside these wrappers."""
    if wrappers[:1] == ("optional",):
        return object_size(parameter, wrappers[1:]) + 8
    return {"vector": 24, "array": 16}[wrappers[0]] if wrappers else parameter.size


_NUMBERS = {"long": ("integer", 8), "int": ("integer", 4), "double": ("real", 8), "float": ("real", 4)}
_WRAPPER = re.compile(r"(?:std::(optional|vector)|c10::(optional|ArrayRef))<(.*?) ?>")


def parameters(function: Function) -> list[Parameter]:
    """Empty unless the function takes or returns an object, and has to do with tensors."""
    found = []
    if function.params and function.params[0].name == "agg.result":
        found.append(Parameter("result", "result", (), (0,), True, RESULT_BYTES))
    for name, places, type_ in declared_parameters(function):
        type_, wrappers = _bare(type_), []
        while wrapper := _WRAPPER.fullmatch(type_):
            wrappers.append((wrapper[1] or wrapper[2]).replace("ArrayRef", "array"))
            type_ = _bare(_split(wrapper[3])[0])
        indirect = len(places) == 1 and function.params[places[0]].type.kind == "ptr"
        if re.fullmatch(r"at::Tensor(Base)?" + r"(( const)?\*)?" * (not wrappers), type_):
            found.append(Parameter(name, "tensor", tuple(wrappers), tuple(places), indirect, 8, "*" in type_))
        elif type_ in _NUMBERS and wrappers and (type_ == "long" or wrappers[-1] != "optional"):
            element, size = _NUMBERS[type_]
            found.append(Parameter(name, element, tuple(wrappers), tuple(places), indirect, size))
    return found if "at::Tensor" in function.title else found[: bool(found) and found[0].element == "result"]


def declared_parameters(function: Function) -> list[tuple[str, list[int], str]]:
    """The name, registers and type of each parameter in the source. Empty if they cannot be matched up."""
    stems = groupby(enumerate(function.params), lambda pair: pair[1].name.partition(".coerce")[0])
    groups = [(name, [n for n, _ in group]) for name, group in stems if name not in ("this", "agg.result")]
    types = parameter_types(function.title)
    return [(*group, type_) for group, type_ in zip(groups, types, strict=True)] if len(groups) == len(types) else []


def _bare(type_: str) -> str:
    return re.sub(r"( const)?&*$", "", type_)


def parameter_types(title: str) -> list[str]:
    """Of a demangled name."""
    end, depth = title.rfind(")"), 0
    for start in range(end, -1, -1):
        depth += (title[start] == ")") - (title[start] == "(")
        if not depth:
            return _split(title[start + 1 : end])
    return []


def _split(text: str) -> list[str]:
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "<(") - (letter in ">)")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part]


def is_storage(site: Any) -> bool:
    """Whether an object with this site holds a tensor's elements. Its address is null if it is empty."""
    return isinstance(site, tuple) and site[0] == "tensor"


def describes_layout(name: str) -> bool:
    """Whether an input tells of a tensor something other than how large it is."""
    return bool(re.search(r"\.(dim\(|dtype|is_|stride\(|has_value\()", name))
