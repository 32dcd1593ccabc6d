"""Edits, to a copy of a file, that make clang read what nvcc accepts. No line moves, and the meaning stays nvcc's."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

_SPACES = re.compile(r"__(?:host|device|global)__")
# Comments and directives, which stay as they are. A pragma goes with its statement.
_INERT = re.compile(r"//[^\n]*|/\*.*?\*/|^[ \t]*#(?![ \t]*pragma)(?:\\\r?\n|[^\n])*", re.S | re.M)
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


def _chevrons(text: Text, error: Diagnostic) -> None:
    """`k << <1, 2 >> >()`, as some formatters leave it."""
    lines = text(error.spot.file)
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
    declaration = re.compile(r"(?:static\s+)?__shared__\s+([^;=]*?)\b(\w+)((?:\[[^]]+\])*)\s*;")
    storage = (
        r"typedef \1 __fp_\2\3; alignas(__fp_\2) __shared__ char \2_[sizeof(__fp_\2)]; __fp_\2& \2 = *(__fp_\2*)\2_;"
    )
    _edit(text, error.spot, lambda line: declaration.sub(storage, line))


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
    spots = [error.spot, *(spot for spot, note in error.notes if re.search("previous|declared here|member", note))]
    spaces = set(_SPACES.findall(error.message)).union(*(_spaces_at(text, spot) for spot in spots))
    for spot in spots if spaces else ():
        _add_spaces(text, spot, {"__global__"} if "__global__" in spaces else spaces)


def _both_sides(text: Text, error: Diagnostic) -> None:
    """nvcc only warns of a call to the host in a function that is for both sides."""
    for spot in [spot for spot, note in error.notes if note.endswith("declared here")][:1]:
        _add_spaces(text, spot, {"__host__", "__device__"})


def _own_atomic(text: Text, error: Diagnostic) -> None:
    """Code for devices that had no atomicAdd on doubles or halves brings its own."""
    _edit(text, error.spot, lambda line: re.sub(r"\batomicAdd\b", "__fp_spare", line, count=1))


def empty_device_body(text: Text, error: Diagnostic) -> None:
    """For the host's pass, in which nvcc does not instantiate device code. It may use what only the device declares."""
    lines = text(error.spot.file)
    code = _INERT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), source := "\n".join(lines))
    at = sum(len(line) + 1 for line in lines[: error.spot.line - 1]) + error.spot.column
    for head in reversed(list(_DEVICE_HEAD.finditer(code, 0, at))):
        depths = accumulate((c == "{") - (c == "}") for c in code[head.end() - 1 :])
        end = next((n for n, depth in enumerate(depths, head.end() - 1) if not depth), 0)
        if end >= at and "__host__" not in head[0]:
            kept = (
                c if c == "\n" or seen == " " else " "
                for c, seen in zip(source[head.end() : end], code[head.end() : end], strict=True)
            )
            lines[:] = (source[: head.end()] + "".join(kept) + source[end:]).split("\n")
            return


PATCHES: dict[str, Callable[[Text, Diagnostic], None]] = {
    r"expected expression": _chevrons,
    r"(use|missing) 'template' keyword|reference to overloaded function could not be resolved": _template_keyword,
    r"missing 'typename' prior to dependent type name": _typename,
    r"expected ';' after expression": _typename_of_variable,
    r"invalid % escape in inline assembly": _register_names,
    r"expected '\)'": _operand_comma,
    r"initialization is not supported for __shared__": _shared_object,
    r"__\w+__ function '.*' cannot overload|out-of-line definition of": _merge_spaces,
    r"reference to __host__ function '.*' in __host__ __device__ function": _both_sides,
    r"redefinition of 'atomicAdd'|functions that differ only in their return type": _own_atomic,
}
