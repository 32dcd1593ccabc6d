"""The x86 extensions that host code is built for. They choose among its `#if` branches, and allow its intrinsics."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

_FEATURES = (
    r"sse[23]?|ssse3|sse4(\.[12])?|avx2?|fma|f16c|bmi2?|popcnt|lzcnt|aes|pclmul|sha|gfni|vaes|crc32|avxvnni|"
    r"avx512(f|cd|bw|dq|vl|vnni|vbmi2?|ifma|bitalg|vpopcntdq|bf16|fp16)"
)
_MODELS = (
    r"native|x86-64(-v[234])?|core2|corei7(-avx)?|core-avx2|nehalem|westmere|(sandy|ivy)bridge|(has|broad)well|"
    r"skylake(-avx512)?|(cascade|cooper|tiger|alder)lake|icelake-(client|server)|sapphirerapids|znver[1-5]"
)
_FLAG = re.compile(rf"-m(no-)?({_FEATURES})|-march=({_MODELS})")
_MACRO = re.compile(r"__(AVX\w*|S?SSE3|SSE4_[12]|FMA)__")


def flags_among(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word for word in words if _FLAG.fullmatch(word))


def lacking(errors: str) -> tuple[str, ...]:
    """The flags for the intrinsics that clang has refused."""
    asked = " ".join(re.findall(r"(?:requires target feature '|needs target feature |without ')(\S+)", errors))
    return flags_among(dict.fromkeys(f"-m{name}" for name in re.findall(r"[\w.]+", asked)))


def notes(flags: Sequence[str], tested: Iterable[str]) -> list[str]:
    """For files that test for an extension: which branch has been checked."""
    if not (macro := next(filter(_MACRO.fullmatch, tested), None)):
        return []
    if given := [*flags_among(flags), *(flag for flag in flags if _MACRO.match(flag[2:]))]:
        return [f"the host's code is built with {' '.join(given)}"]
    return [f"the host's code is built for plain x86-64, so what needs {macro} is left out (-p, or -D{macro})"]
