"""What Python programs call. docs/python.md describes it."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fencepost import results
from fencepost.config import DEVICES, OPTIONAL_KINDS, Options
from fencepost.errors import UsageError
from fencepost.results import Finding, Unknown

__all__ = ["Finding", "Report", "Unknown", "UsageError", "check", "check_source"]

StrPath = str | os.PathLike[str]
_SUFFIXES = {"cuda": ".cu", "c": ".c", "c++": ".cpp"}
_DEFAULTS = Options(files=())


class Report(results.Report):
    """`verdict` is "safe", "fault" or "unknown". `findings`, `unknown` and `assumptions` are lists."""

    def assert_safe(self) -> None:
        """Raises AssertionError, with the whole report, unless every access is proved."""
        __tracebackhide__ = True
        if self.verdict != "safe":
            raise AssertionError(f"fencepost: {self.verdict}\n\n{self}")

    def __str__(self) -> str:
        from fencepost.render import text

        return text.render(self)

    def __repr__(self) -> str:
        from fencepost.render import text

        return f"<fencepost.Report {self.verdict}: {text.headline(self)}>"

    def _repr_html_(self) -> str:
        from fencepost.render import html

        return html.fragment(self)


def _many(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | os.PathLike) else tuple(value)


def check(
    paths: StrPath | Iterable[StrPath] = (),
    entry: str | None = None,
    assume: str | Iterable[str] = (),
    *,
    include_dirs: StrPath | Iterable[StrPath] = (),
    defines: str | Iterable[str] | Mapping[str, object] = (),
    build_dir: StrPath | None = None,
    std: str | None = None,
    arch: str = _DEFAULTS.arch,
    enable: str | Iterable[str] = (),
    allow_negative: bool = False,
    max_memory: int = _DEFAULTS.max_memory,
    timeout: float | None = None,
    jobs: int = _DEFAULTS.jobs,
    cache: bool = True,
) -> Report:
    """Checks files or folders as `fencepost check` does. Raises UsageError where that exits with status 2."""
    from fencepost import pipeline

    for name, values, known in (("arch", [arch], DEVICES), ("enable", enable := _many(enable), OPTIONAL_KINDS)):
        if wrong := [value for value in values if value not in known]:
            raise UsageError(f"{name}: {wrong[0]!r} is not one of {', '.join(known)}")
    for name, number in (("max_memory", max_memory), ("jobs", jobs), ("timeout", 1 if timeout is None else timeout)):
        if not 0 < number <= 2**48:
            raise UsageError(f"{name}: {number!r} is not a positive number up to 2**48")
    options = Options(
        files=tuple(map(Path, _many(paths))),
        entry=entry,
        assume=_many(assume),
        include_dirs=tuple(map(Path, _many(include_dirs))),
        defines=tuple(f"{k}={v}" for k, v in defines.items()) if isinstance(defines, Mapping) else _many(defines),
        build_dir=None if build_dir is None else Path(build_dir),
        std=std,
        arch=arch,
        enable=frozenset(enable),
        allow_negative=allow_negative,
        max_memory=max_memory,
        timeout=timeout,
        jobs=jobs,
        cache=cache,
    )
    return Report(**vars(pipeline.check(options, lambda message: print(message, file=sys.stderr))))


def check_source(
    text: str,
    entry: str | None = None,
    assume: str | Iterable[str] = (),
    *,
    language: str = "cuda",
    kernel: str | None = None,
    grid: object = 1,
    block: object = 1,
    shared: object = 0,
    sizes: str | Iterable[str] = (),
    **options: Any,
) -> Report:
    """Checks source that is held in a string. Other keywords are those of `check`.

    Text with only kernels needs a launch: `kernel` names one, and `grid`, `block` and `shared` are C expressions, or
    tuples of them, in its parameters and in the further integers that `sizes` names.
    """
    if language not in _SUFFIXES:
        raise UsageError(f"language: {language!r} is not one of {', '.join(_SUFFIXES)}")
    name, text = f"source{_SUFFIXES[language]}", text.removeprefix("\ufeff")
    if kernel:
        entry, launcher = _launcher(text, kernel, (grid, block), shared, _many(sizes))
        text += launcher
    options["cache"] = False  # the file has another name each time
    implicit = "#include <torch/extension.h>\n" * bool(re.search(r"\b(torch|at)::", text))  # as load_inline adds it
    with tempfile.TemporaryDirectory(prefix="fencepost-") as scratch:
        path = Path(scratch, name)
        path.write_text(f'{implicit}#line 1 "{name}"\n{text}\n', encoding="utf-8", errors="replace")
        try:
            return replace(check(path, entry, assume, **options), texts={name: text}, files=[name])
        except UsageError as error:
            raise UsageError(str(error).replace(str(path), name)) from None


def _launcher(
    text: str, kernel: str, shape: tuple[object, object], shared: object, sizes: tuple[str, ...]
) -> tuple[str, str]:
    """The name and the source of a host function with the kernel's parameters."""
    bare, code = kernel.partition("<")[0].rpartition("::")[2], re.sub(r"//.*|/\*(?s:.*?)\*/", " ", text)
    found = re.search(rf"__global__[^;{{}}]*?\b{re.escape(bare)}\s*\(([^;{{}}]*)\)\s*\{{", code)
    if not found:
        raise UsageError(f"the source defines no kernel named `{bare}`")
    declared = [
        " ".join(part.split()) for part in re.split(r",(?![^<>]*>)", found[1]) if part.strip() not in ("", "void")
    ]
    names = [re.findall(r"\w+", part.partition("[")[0])[-1] for part in declared]
    types = [f"std::tuple_element_t<{n}, decltype(fencepost_parameters({kernel}))>" for n in range(len(names))]
    own = [f"{type_} {name}" for type_, name in zip(types, names, strict=True)] if "<" in kernel else declared
    prelude = "#include <tuple>\ntemplate <class... T> std::tuple<T...> fencepost_parameters(void (*)(T...));\n" * (
        "<" in kernel
    )
    grid, block = (", ".join(map(str, part)) if isinstance(part, tuple | list) else part for part in shape)
    head = f"void launch_{bare}({', '.join([*own, *(f'int {size}' for size in sizes)])})"
    launch = f"{kernel}<<<dim3({grid}), dim3({block}), {shared}>>>({', '.join(names)});"
    return f"launch_{bare}", f"\n{prelude}{head} {{\n  {launch}\n}}\n"
