"""Edits, to a copy of a file, that make clang read what nvcc accepts. No line moves, and the meaning stays nvcc's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

_SPACES = re.compile(r"__(?:host|device|global)__")
# Comments and directives, which stay as they are. A pragma goes with its statement.
_INERT = re.compile(r"//[^\n]*|/\*.*?\*/|^[ \t]*#(?![ \t]*pragma)(?:\\\r?\n|[^\n])*", re.S | re.M)
_UNROLL = re.compile(r"""^\s*#\s*pragma\s+(?:no)?unroll\b(?:(?!/\*).)*|_Pragma\s*\(\s*"(?:no)?unroll[^"]*"\s*\)""")
_COORDINATES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_SAME_FUNCTION = "previous|declared here|member|target attributes do not match"
_LONGEST_LAUNCH = 1000  # characters
_DEVICE_HEAD = re.compile(r"(?:^|(?<=[;{}]))[^;{}\]]*?__(?:device|global)__[^;{}]*\{")


class Spot(NamedTuple):
    file: str
    line: int
    column: int


class Diagnostic(NamedTuple):
    spot: Spot
    message: str
    notes: list[tuple[Spot, str]]


Text = Callable[[str], list[str]]  # the lines of a file, to be edited in place; empty for a library's


def diagnostics(errors: str) -> Iterator[Diagnostic]:
    found: list[Diagnostic] = []
    for file, line, column, kind, message in re.findall(
        r"^(.+?):(\d+):(\d+): (?:fatal )?(error|note): (.*)", errors, re.M
    ):
        if kind == "error":
            found.append(Diagnostic(Spot(file, int(line), int(column)), message, []))
        elif found:
            found[-1].notes.append((Spot(file, int(line), int(column)), message))
    return iter(found)


def _edit(text: Text, spot: Spot, change: Callable[[str], str]) -> None:
    if 0 < spot.line <= len(lines := text(spot.file)):
        lines[spot.line - 1] = change(lines[spot.line - 1])


def _edit_from(text: Text, spot: Spot, pattern: str, replacement: str) -> None:
    """Only if the pattern starts at the spot, which it does not where the fault is in the body of a macro."""
    at = spot.column - 1
    _edit(text, spot, lambda line: line[:at] + re.sub(f"^(?:{pattern})", replacement, line[at:]))


def _spelled(error: Diagnostic) -> Spot:
    """Where the faulty text stands, which may be in the body of a macro."""
    bodies = takewhile(lambda note: note[1].startswith("expanded from macro"), error.notes)
    return [error.spot, *(spot for spot, _ in bodies)][-1]


def _chevrons(text: Text, error: Diagnostic) -> None:
    """`k << <1, 2 >> >()`, as some formatters leave it, and `k<<<{1, 2}, 3>>>()`."""
    lines = text(error.spot.file)
    before = "\n".join([*lines[: error.spot.line - 1], "".join(lines[error.spot.line - 1 :][:1])[: error.spot.column]])
    if re.search(r"<<<[^;]*$", before[-_LONGEST_LAUNCH:]):
        _edit_from(text, error.spot, r"\{", "dim3{")
    launch = re.compile(r"<< ?<(?P<shape>[^;]*?)>( ?)>( ?)>(?=\s*\()")
    lines[:] = launch.sub(r"<<<\g<shape>>>>\2\3", "\n".join(lines)).split("\n") if lines else []


def _template_keyword(text: Text, error: Diagnostic) -> None:
    at = error.spot.column - 1
    if "keyword" in error.message:
        _edit(text, error.spot, lambda line: re.sub(rf"^(.{{{at}}})(?<!template )(?!template\b)", r"\1template ", line))
    else:
        _edit(
            text, error.spot, lambda line: line[:at] + re.sub(r"(>::)(\w+\s*<)", r"\1template \2", line[at:], count=1)
        )


def _typename(text: Text, error: Diagnostic) -> None:
    name = re.escape(re.findall(r"(\w+)'$", error.message)[0])
    _edit(
        text,
        error.spot,
        lambda line: re.sub(rf"(?<!typename )(?<![\w:])((\w+(<[^;()]*>)?::)+{name})\b", r"typename \1", line),
    )


def _typename_of_variable(text: Text, error: Diagnostic) -> None:
    at = error.spot.column - 1
    name = re.compile(r"(^|[;{}(])(\s*)((?:\w+(?:<[^;()]*>)?::)+\w+)$")
    _edit(text, error.spot, lambda line: name.sub(r"\1\2typename \3", line[:at]) + line[at:])


def _register_names(text: Text, error: Diagnostic) -> None:
    """nvcc takes `%clock` in inline PTX for `%%clock`."""
    _edit(text, error.spot, lambda line: re.sub(r'"[^"]*"', lambda s: re.sub(r"(?<!%)%(?=[a-z])", "%%", s[0]), line))


def _operand_comma(text: Text, error: Diagnostic) -> None:
    """nvcc needs no comma between the operands of inline PTX."""
    _edit(text, error.spot, lambda line: re.sub(r'(?<=\))\s(?="[=+]?[a-z]"\s*\()', ",", line))


def _shared_object(text: Text, error: Diagnostic) -> None:
    """nvcc does not run the constructor of a shared variable."""
    name = r"(\w+)((?:\[[^]]+\])*)"
    declaration = re.compile(rf"(?:static\s+)?__shared__\s+([^;=]*?)\b({name}(?:\s*,\s*{name})*)\s*;")

    def storage(found: re.Match[str]) -> str:
        return "".join(
            f"typedef {found[1]} __fp_{n}{sizes}; alignas(__fp_{n}) __shared__ char {n}_[sizeof(__fp_{n})]; "
            f"__fp_{n}& {n} = *(__fp_{n}*){n}_;"
            for n, sizes in re.findall(name, found[2])
        )

    _edit(text, error.spot, lambda line: declaration.sub(storage, line))


def _sized_extern(text: Text, error: Diagnostic) -> None:
    """nvcc takes a shared variable that has a size for a definition."""
    at = error.spot.column - 1
    _edit_from(text, error.spot, r"(__shared__\s+)extern\b", r"\1")
    _edit(text, error.spot, lambda line: re.sub(r"\bextern\b(?=[^;]*$)", "", line[:at]) + line[at:])


def _no_unrolling(text: Text, error: Diagnostic) -> None:
    """nvcc ignores a request to unroll that makes no sense. None changes what a program does."""
    for spot in (error.spot, *(spot for spot, _ in error.notes)):
        lines = text(spot.file)
        lines[:] = [_UNROLL.sub("", line) for line in lines]


def _coordinates(text: Text, error: Diagnostic) -> None:
    """For `auto at = threadIdx` and the like. A variable of the user's may have such a name, and must stay."""
    source = "\n".join(text(error.spot.file))
    names = re.findall(r"__cuda_builtin_(\w+)_t", error.message) or [
        name
        for name in _COORDINATES
        if not re.search(rf"\b(dim3|u?int\d?|auto|unsigned|size_t)\b[^;(){{}}=]*\b{name}\b", source)
    ]
    member = "" if "__fetch_builtin" in error.message else r"(?!\s*\.)"
    for name in names:
        _edit(text, error.spot, partial(re.sub, rf"(?<![.>])\b{name}\b{member}", f"__fp_{name}()"))


def _void_arithmetic(text: Text, error: Diagnostic) -> None:
    spot = _spelled(error)
    _edit_from(text, spot, r"[-+](?![-+=]| __fp_)", r"+ __fp_bytes() \g<0>")
    _edit_from(text, spot, r"[-+]=", r"+ __fp_place() \g<0>")


def _printed_struct(text: Text, error: Diagnostic) -> None:
    _edit_from(text, _spelled(error), r"(?:(?:std)?::)?printf\b", "__fp_printf")


def _cleared_array(text: Text, error: Diagnostic) -> None:
    """gcc can initialise an array whose length is a variable."""
    declaration = r"(\w+)((?:\[[^]]+\])+)\s*=?\s*\{\s*\{?\s*(?:0\.?0?f?|false)\s*\}?\s*\}\s*;"

    def cleared(found: re.Match[str]) -> str:
        is_meant = found.start() < error.spot.column <= found.end()
        return found.expand(r"\1\2; __builtin_memset(\1, 0, sizeof \1);") if is_meant else found[0]

    _edit(text, error.spot, partial(re.sub, declaration, cleared))


def _cleared_half(text: Text, error: Diagnostic) -> None:
    """nvcc takes `pair = {}` for zero. Clang cannot choose between the type and its raw form, which are both zero."""
    name = re.findall(r"types '(\w+)'", error.message)[0]
    _edit_from(text, _spelled(error), r"=(\s*)(?=\{\s*\})", rf"=\1{name}")


def _replacing(pattern: str, replacement: str) -> Callable[[Text, Diagnostic], None]:
    return lambda text, error: _edit_from(text, error.spot, pattern, replacement)


def _head(lines: list[str], spot: Spot) -> tuple[int, int]:
    """The line and column at which attributes can go, before the declaration of the name at the spot."""
    line = lines[spot.line - 1][: spot.column - 1]
    start = max(map(line.rfind, ";{}")) + 1
    lead = re.match(r'\s*(?:(?:public|private|protected)\s*:\s*)?(?:extern\s*"C"|template\s*<[^<>]*>)?', line[start:])
    return spot.line - 1, start + (lead.end() if lead else 0)


def _spaces_at(text: Text, spot: Spot) -> set[str]:
    before = "\n".join(text(spot.file)[max(spot.line - 4, 0) : spot.line - 1])
    own = "".join(text(spot.file)[spot.line - 1 : spot.line])[: spot.column]
    return set(_SPACES.findall(re.split(r"[;{}]", f"{before}\n{own}")[-1]))


def _add_spaces(text: Text, spot: Spot, spaces: set[str]) -> None:
    if 0 < spot.line <= len(lines := text(spot.file)) and (lacking := spaces - _spaces_at(text, spot)):
        row, column = _head(lines, spot)
        lines[row] = f"{lines[row][:column]} {' '.join(sorted(lacking))} {lines[row][column:]}"


def _merge_spaces(text: Text, error: Diagnostic) -> None:
    """nvcc gives a function the execution spaces of all its declarations; clang sees different functions."""
    spots = [error.spot, *(spot for spot, note in error.notes if re.search(_SAME_FUNCTION, note))]
    spaces = set(_SPACES.findall(error.message)).union(*(_spaces_at(text, spot) for spot in spots))
    for spot in spots if spaces else ():
        _add_spaces(text, spot, {"__global__"} if "__global__" in spaces else spaces)


def _both_sides(text: Text, error: Diagnostic) -> None:
    for spot in [spot for spot, note in error.notes if note.endswith("declared here")][:1]:
        _add_spaces(text, spot, {"__host__", "__device__"})


def _address_on_the_host(text: Text, error: Diagnostic) -> None:
    """nvcc lets the host take the address of a device function, though no kernel can call that. It allows no call."""
    line = "".join(text(error.spot.file)[error.spot.line - 1 : error.spot.line])
    if re.match(r"\w+\s*[,;)}]", line[error.spot.column - 1 :]):
        _both_sides(text, error)


def _own_atomic(text: Text, error: Diagnostic) -> None:
    """Code for devices that had no atomicAdd on doubles or halves brings its own."""
    _edit(text, error.spot, lambda line: re.sub(r"\batomicAdd\b", "__fp_spare", line, count=1))


def _device_functions(lines: list[str], spot: Spot) -> Iterator[tuple[re.Match[str], int]]:
    """The heads of those that hold the spot, innermost first, in the text with no comments; and where each ends."""
    code = _INERT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), "\n".join(lines))
    at = sum(len(line) + 1 for line in lines[: spot.line - 1]) + spot.column
    for head in reversed(list(_DEVICE_HEAD.finditer(code, 0, at))):
        depths = accumulate((c == "{") - (c == "}") for c in code[head.end() - 1 :])
        if (end := next((n for n, depth in enumerate(depths, head.end() - 1) if not depth), 0)) >= at:
            yield head, end


def empty_device_body(text: Text, error: Diagnostic) -> None:
    """For the host's pass, in which nvcc does not instantiate device code. It may use what only the device declares."""
    source = "\n".join(lines := text(error.spot.file))
    for head, end in _device_functions(lines, error.spot):
        if "__host__" not in head[0]:
            body = zip(source[head.end() : end], head.string[head.end() : end], strict=True)
            kept = (c if c == "\n" or seen == " " else " " for c, seen in body)
            lines[:] = (source[: head.end()] + "".join(kept) + source[end:]).split("\n")
            return


def _host_call(text: Text, error: Diagnostic) -> None:
    """nvcc only warns of a call to the host in a function that is for both sides. No kernel can call into a library."""
    if any(text(spot.file) for spot, note in error.notes if note.endswith("declared here")):
        _both_sides(text, error)
        return
    source = "\n".join(lines := text(error.spot.file))
    for head, _ in islice(_device_functions(lines, error.spot), 1):
        if "__host__" in head[0]:
            start, end = head.span()
            lines[:] = (source[:start] + source[start:end].replace("__device__", " " * 10) + source[end:]).split("\n")


def _no_restrict(text: Text, error: Diagnostic) -> None:
    """The error is not always at the keyword."""
    _edit(text, _spelled(error), lambda line: re.sub(r"\b__restrict(__)?\b", "", line))


def _eigen_for_clang(text: Text, error: Diagnostic) -> None:
    """Eigen has a way for each compiler, and only nvcc can take nvcc's."""
    for spot in (spot for spot, note in error.notes if note.startswith("expanded from macro 'EIGEN_USING_STD")):
        lines = text(spot.file)
        lines[:] = (line.replace("__NVCC__", "__NONE__") for line in lines)


PATCHES: dict[str, Callable[[Text, Diagnostic], None]] = {
    r"expected expression": _chevrons,
    r"no member named '\w+' in the global namespace": _eigen_for_clang,
    r"(use|missing) 'template' keyword|reference to overloaded function could not be resolved": _template_keyword,
    r"missing 'typename' prior to dependent type name": _typename,
    r"expected ';' after expression": _typename_of_variable,
    r"invalid % escape in inline assembly": _register_names,
    r"expected '\)'": _operand_comma,
    r"initialization is not supported for __shared__": _shared_object,
    r"__\w+__ function '.*' cannot overload|out-of-line definition of|no function template matches": _merge_spaces,
    r"reference to __host__ function '.*' in __host__ __device__ function": _host_call,
    r"reference to __device__ function '(?!__).*' in __host__ function": _address_on_the_host,
    r"__shared__ variable '.*' cannot be 'extern'": _sized_extern,
    r"expected (statement|a for, while)|invalid value '.*'; must be positive|\w+ directives '#pragma": _no_unrolling,
    r".*__(cuda_builtin_|fetch_builtin_)|call to '.*' is ambiguous": _coordinates,
    r"restrict requires a pointer": _no_restrict,
    r"arithmetic on (a pointer|pointers) to void": _void_arithmetic,
    r"cannot compile this non-scalar arg to printf": _printed_struct,
    r"variable-sized object may not be initialized": _cleared_array,
    r"use of overloaded operator '=' is ambiguous \(with operand types '\w*(half|bfloat)\w*'.* 'void'": _cleared_half,
    r"__constant__, __device__, and __managed__ are not allowed": _replacing(r"__(device|constant)__", ""),
    r"ordered comparison between pointer and zero": _replacing(r"([<>]=?\s*)(0|NULL)\b", r"\1(void*)0"),
    r"cast from pointer to smaller type": _replacing(r"\([\w\s]+\)", r"\g<0>(__SIZE_TYPE__)"),
    r"cannot initialize a variable of type ('.*\]') with an rvalue of type \1": _replacing(
        r"(\w+)(\)[^=;]*=\s*)\([\w\s]+\(\s*\*\s*\)[^()]*\)", r"\1\2(__typeof__(\1))"
    ),
    r"a type specifier is required": _replacing(r"main\b", "int main"),
    r"redefinition of 'warpSize'": _replacing(r"warpSize(?=\s*=\s*32\b)", "__fp_warp_size"),
    r"redefinition of 'atomicAdd'|functions that differ only in their return type": _own_atomic,
}
