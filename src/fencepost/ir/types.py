"""The class hierarchy, from the type descriptions of the Itanium C++ ABI."""

from fencepost.ir.nodes import Program, link_name

_STANDARD = {
    "logic_error": "invalid_argument domain_error length_error out_of_range",
    "runtime_error": "range_error overflow_error underflow_error system_error",
    "bad_alloc": "bad_array_new_length",
    "exception": "logic_error runtime_error bad_alloc bad_cast bad_function_call",
}


def standard_type(name: str) -> str:
    return f"_ZTISt{len(name)}{name}"


_BASES = {standard_type(name): standard_type(base) for base, names in _STANDARD.items() for name in names.split()}


def ancestry(program: Program, symbol: str) -> list[str] | None:
    """The type and its bases, nearest first. None if that is not a plain, known chain."""
    name, found = link_name(symbol), program.variable(symbol)
    if name in _BASES:
        return [name, *(ancestry(program, f"host:{_BASES[name]}") or ())]
    if found is None or found.image is None:
        return (
            [name] if name == standard_type("exception") or len(name.removeprefix("_ZTI").lstrip("PK")) == 1 else None
        )
    (_, kind), _, *bases = found.image.addresses
    if "__si_class" not in kind.name:
        return None if "__vmi_class" in kind.name else [name]
    above = ancestry(program, bases[0][1].name)
    return above and [name, *above]
