"""Splits inline PTX, as LLVM holds it, into statements."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple


class Statement(NamedTuple):
    guard: str  # `p`, `!p` or nothing
    name: str  # `ld`; a declaration is `reg`, and a scope's ends are `{` and `}`
    modifiers: list[str]  # `global`, `v2`, `u32`
    operands: list[str]


class Malformed(Exception):
    """PTX that is not understood."""


_STATEMENT = re.compile(
    r"\s*(?:([{}])|;|(?:@\s*(!?\s*[\w$%]+)\s+)?(\.?[a-z]\w*(?:\s*\.\w+(?:::\w+)*)*)([^;]*)(?:;|\Z))", re.DOTALL
)
_OPERAND = re.compile(r"(?:\{[^}]*\}|\[[^]]*\]|[^,])+")


def statements(text: str) -> Iterator[Statement]:
    text = re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL)
    text = re.sub(r"\$\{(\d+)\}", r"$\1", text).strip()
    at = 0
    while at < len(text):
        if not (found := _STATEMENT.match(text, at)):
            raise Malformed
        at = found.end()
        if found[1]:
            yield Statement("", found[1], [], [])
        elif found[3]:
            name, *modifiers = _squeezed(found[3]).lstrip(".").split(".")
            yield Statement(_squeezed(found[2] or ""), name, modifiers, _OPERAND.findall(_squeezed(found[4])))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def parts(operand: str) -> list[str]:
    """The registers of `{a,b}` or `d|p`."""
    return re.split(r"[,|]", operand.replace("{", "").replace("}", ""))


def integer(text: str) -> int | None:
    if not (found := re.fullmatch(r"(-?)(?:0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|0([0-7]*)|([1-9]\d*))U?", text)):
        return 32 if text == "WARP_SZ" else None
    digits, base = next((d, b) for d, b in zip(found.groups()[1:], (16, 2, 8, 10), strict=True) if d is not None)
    return int(f"{found[1]}0{digits}", base)
