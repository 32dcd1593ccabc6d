"""The class hierarchy, from the type descriptions of the Itanium C++ ABI."""

from dataclasses import replace

from fencepost.ir.nodes import Global, Image, Program, Space, Symbol, link_name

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


def of_the_runtime(declared: Global) -> list[Global]:
    """What the C++ runtime holds for a type description that the program declares, as if it were one pointer.

    That of a built-in type has a table and a name. Of any other, the size is not known.
    """
    side, _, mangled = declared.name.partition("_ZTI")
    if len(mangled.lstrip("PK")) != 1:
        return [replace(declared, size=None)]
    name = Global(
        f"{side}_ZTS{mangled}", "a type's name", Space.STATIC, len(mangled) + 1, 1, 1, Image(mangled.encode()), True
    )
    table = Symbol(f"{side}_ZTVN10__cxxabiv123__fundamental_type_infoE")
    return [replace(declared, size=16, align=8, image=Image(b"", ((0, table), (8, Symbol(name.name))))), name]
