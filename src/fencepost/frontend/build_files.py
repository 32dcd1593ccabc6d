"""What a folder's Makefile, CMakeLists.txt or setup.py says of its sources. Nothing is run, so it is only a hint."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import NamedTuple

from fencepost.frontend.makefiles import Makefile, lines_of
from fencepost.frontend.processors import flags_among

_SETUP_LEVELS = 2  # folders above the sources in which setup.py is looked for
_SOURCE = re.compile(r"""[^\s()"';]+\.(?:cu|cpp|cc|cxx|c|C)\b""")
_FOR_AMD = re.compile(r"ROCM|[D_]HIP")


FAST_MATH = "-DFENCEPOST_FAST_MATH"  # stands for the flags with which nvcc rounds quotients or roots less well
_FAST_FLAGS = re.compile(r"-use_fast_math\b|-prec-(div|sqrt)[= ]false")


def fast_math_flags(words: Iterable[str]) -> tuple[str, ...]:
    return (FAST_MATH,) if _FAST_FLAGS.search(" ".join(words)) else ()


class BuildFile(NamedTuple):
    path: Path
    words: tuple[str, ...]  # of its rules and commands
    math_flags: tuple[str, ...] = ()  # which change what it computes, and are always used
    commands: tuple[tuple[str, ...], ...] = ()  # that a plain `make` may run, each with its rule's prerequisites

    def command_for(self, source: Path) -> tuple[str, ...]:
        """The first that compiles it. Empty if none is known."""

        def is_meant(word: str) -> bool:
            relative = word.removeprefix("./").replace("%", "*")
            return word.endswith(source.suffix) and fnmatchcase(own, relative)

        own = os.path.relpath(source, self.path.parent)
        return next((command for command in self.commands if any(map(is_meant, command))), ())

    def sources(self) -> list[Path]:
        """Those that its commands spell out, and that exist."""
        words = dict.fromkeys(word for command in self.commands for word in command if _SOURCE.fullmatch(word))
        paths = (Path(os.path.normpath(self.path.parent / word)) for word in words)
        return [path for path in paths if os.path.isfile(path)]

    def names(self, source: Path) -> bool:
        names = {PurePath(word).name for word in self.words}
        suffixes = {name[1:] for name in names if re.fullmatch(r"%\.c\w*", name)} or {source.suffix}
        if f"{source.stem}.o" in names and source.suffix in suffixes:
            return True
        return any(fnmatchcase(source.name, name) for name in names if name.endswith(source.suffix))

    @property
    def flags(self) -> list[str]:
        return flags_in(self.words)


def flags_in(words: Iterable[str]) -> list[str]:
    """The macros, include folders and standard, as one would pass them to a compiler."""
    found = re.findall(r"(?<!\S)(-[DI]|--?std[= ]) ?([^\s-]\S*)", " ".join(words))
    return list(dict.fromkeys(flag.replace(" ", "=") + value for flag, value in found))


def read(folder: Path) -> BuildFile | None:
    """An extension's setup.py builds what its other build file leaves out, such as the bindings."""
    setups = (home / "setup.py" for home in (folder, *folder.resolve().parents[:_SETUP_LEVELS]))
    native, setup = _native(folder), next(filter(Path.is_file, setups), None)
    if setup is None:
        return native
    text = " ".join(lines_of(setup))
    macros = [macro for macro in _setup_macros(text) if not _FOR_AMD.search(macro)]
    if native is None:
        return BuildFile(setup, tuple(macros), fast_math_flags([text]))
    native = native._replace(math_flags=tuple(dict.fromkeys((*native.math_flags, *fast_math_flags([text])))))
    return native._replace(words=(*native.words, *_SOURCE.findall(text))) if setup.parent == folder else native


def _native(folder: Path) -> BuildFile | None:
    for name in ("GNUmakefile", "makefile", "Makefile"):
        if (folder / name).is_file():
            makefile = Makefile(folder / name)
            words = tuple(makefile.words())
            math_flags = (*fast_math_flags(words), *dict.fromkeys(flags_among(words)))
            return BuildFile(folder / name, words, math_flags, tuple(makefile.commands()))
    if not (path := folder / "CMakeLists.txt").is_file():
        return None
    lines = lines_of(path)
    return BuildFile(path, tuple(_SOURCE.findall(" ".join(lines))), fast_math_flags(lines))


def _setup_macros(text: str) -> Iterator[str]:
    """Those that a Python extension spells out, as `"-DA=1"` or as `("A", "1")` in `define_macros`."""
    for quoted in re.findall(r"""(?<![\w"'])["'](-D[\w =.-]+)["']""", text):
        yield from quoted.split()
    for listed in re.findall(r"define_macros\s*(?:\+?=|\.append|\.extend)[\s(]*(\[.*?]|.*?\))", text):
        for name, value in re.findall(r"""["'](\w+)["']\s*,\s*(?:None|["']([\w.-]+)["'])""", listed):
            yield f"-D{name}={value or 1}"
