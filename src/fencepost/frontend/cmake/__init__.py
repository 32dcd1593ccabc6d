"""What a project's CMake files would give its sources by default: macros, include folders and generated headers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fencepost.frontend.cmake import headers
from fencepost.frontend.cmake.conditions import is_set
from fencepost.frontend.cmake.headers import Header
from fencepost.frontend.cmake.script import BUILD, Handler, Script, TooLong, text_of
from fencepost.frontend.cmake.syntax import UNKNOWN, items

_LEVELS_UP = 4
_HEADER = re.compile(r".*\.(h|hh|hpp|hxx|cuh|inc|inl)")
_FLAG_VARIABLES = ("CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS", "CUDA_NVCC_FLAGS")
_VISIBILITIES = ("PRIVATE", "PUBLIC", "INTERFACE")


class Settings(NamedTuple):
    path: Path
    macros: tuple[str, ...]
    folders: tuple[str, ...]
    headers: tuple[Header, ...]
    macros_of: dict[Path, tuple[str, ...]]  # for each file on its own

    @property
    def note(self) -> str:
        made = ", ".join(header.path.name for header in self.headers)
        off = ", ".join(dict.fromkeys(name for header in self.headers for name in header.guessed))
        parts = [" ".join(self.macros), made and f"its templates give {made}", off and f"these are left off: {off}"]
        return f"the settings are the defaults of {self.path} (-p): {'; '.join(filter(None, parts)) or 'its folders'}"


def read(sources: Sequence[Path]) -> Settings | None:
    """Of the outermost project around them. All get the same flags; of two values of a macro, the first counts."""
    files = [Path(os.path.abspath(source)) for source in sources]
    if (top := _top(Path(os.path.commonpath([file.parent for file in files])))) is None:
        return None
    try:
        project = _Project(top)
    except (TooLong, RecursionError):
        return None
    flags = [*dict.fromkeys(project.flags_of(files))]
    folders = tuple(flag[2:] for flag in flags if flag.startswith("-I") and os.path.isdir(flag[2:]))
    settings = _macros(flags), folders, tuple(project.headers.values())
    each = {source: _macros([*project.flags_of([file])]) for source, file in zip(sources, files, strict=True)}
    return Settings(top / "CMakeLists.txt", *settings, each) if any(settings) else None


def _macros(flags: list[str]) -> tuple[str, ...]:
    first = {flag.partition("=")[0]: flag for flag in reversed(flags) if flag.startswith("-D")}
    return tuple(dict.fromkeys(flag for flag in flags if flag in first.values()))


def _top(home: Path) -> Path | None:
    found = None
    for folder in (home, *home.parents[:_LEVELS_UP]):
        found = folder if os.path.isfile(folder / "CMakeLists.txt") else found
        if os.path.exists(folder / ".git"):
            break
    return found


class _Target(NamedTuple):
    folder: Path
    sources: list[Path]
    flags: list[str]

    def may_have(self, file: Path) -> bool:
        return file.is_relative_to(self.folder) and any(UNKNOWN in source.name for source in self.sources)


class _Project:
    def __init__(self, top: Path) -> None:
        self.headers: dict[object, Header] = {}
        self._targets: dict[str, _Target] = {}
        self._in_folders: list[tuple[Path, str]] = []
        self._public: list[str] = []  # taken to reach every target
        kinds = {"compile_definitions": "-D", "include_directories": "-I", "compile_options": ""}
        handlers: dict[str, Handler] = {
            **dict.fromkeys(("add_executable", "add_library", "cuda_add_executable", "cuda_add_library"), self._add),
            **{f"target_{kind}": partial(self._give_target, flag) for kind, flag in kinds.items()},
            **{f"add_{kind}": partial(self._give_folder, flag) for kind, flag in kinds.items()},
            "add_definitions": partial(self._give_folder, ""),
            "include_directories": partial(self._give_folder, "-I"),
            "cuda_include_directories": partial(self._give_folder, "-I"),
            "target_sources": self._add,
            "configure_file": self._configure,
            "generate_export_header": self._export,
        }
        self._script = Script(top, handlers, self._leave_folder)
        self._script.enter(top)

    def flags_of(self, files: list[Path]) -> Iterator[str]:
        """A file that is built in several targets is taken as the first has it."""
        targets = self._targets.values()
        for file in files:
            own = [t for t in targets if file in t.sources] or [t for t in targets if t.may_have(file)]
            yield from (flag for target in own[:1] for flag in target.flags)
            homes = [file, *(target.folder for target in own[:1])]
            yield from (flag for folder, flag in self._in_folders if any(h.is_relative_to(folder) for h in homes))
        yield from self._public

    def _add(self, args: list[str]) -> None:
        target = self._targets.setdefault(args[0], _Target(self._script.folder, [], []))
        target.sources.extend(map(self._script.path, args[1:]))

    def _flags(self, flag: str, args: list[str]) -> list[str]:
        """Without a `flag`, the arguments are parts of a command line."""
        values = [] if self._script.doubts else items(_evaluated(";".join(args)))
        if flag == "-I":
            found = [flag + str(self._script.path(value)) for value in values]
        elif flag:
            found = [flag + value.removeprefix(flag) for value in values]
        else:
            found = [word for value in values for word in re.findall(r'(?<!\S)-D(?:"[^"]*"|\S)+', value)]
        return [each for each in found if UNKNOWN not in each and re.match(r"-I|-D[A-Za-z_]\w*(=|$)", each)]

    def _give_folder(self, flag: str, args: list[str]) -> None:
        self._in_folders += [(self._script.folder, each) for each in self._flags(flag, args)]

    def _give_target(self, flag: str, args: list[str]) -> None:
        target = self._targets.setdefault(args[0], _Target(self._script.folder, [], []))
        for visibility, *values in map(items, re.split(f";(?=(?:{'|'.join(_VISIBILITIES)});)", ";".join(args))[1:]):
            (target.flags if visibility == "PRIVATE" else self._public).extend(self._flags(flag, values))

    def _leave_folder(self) -> None:
        """A shell reads these variables, and takes away their quotes."""
        for name in _FLAG_VARIABLES:
            self._give_folder("", [re.sub(r'\\(")|["\']', r"\1", self._script.lookup(name) or "")])

    def _configure(self, args: list[str]) -> None:
        script = self._script
        if args[1:] and _HEADER.fullmatch(args[1]) and (template := text_of(script.path(args[0]))):
            script.spend(len(template) // 100)
            self._keep(headers.filled(script.build_folder / args[1], template, self._value, args[2:]))

    def _value(self, name: str) -> str | None:
        self._script.spend(len((value := self._script.lookup(name)) or "") // 100)
        return value

    def _export(self, args: list[str]) -> None:
        self._keep(headers.of_exports(self._script.build_folder, args[0], args[1:]))

    def _keep(self, header: Header) -> None:
        home = BUILD if header.path.is_relative_to(BUILD) else self._script.top
        path = Path(os.path.relpath(header.path, home))
        if UNKNOWN not in path.name and not (self._script.doubts and path in self.headers):
            self.headers[path] = header._replace(path=path)


def _evaluated(text: str) -> str:
    """The generator expressions that hold for any build from the source tree."""

    def value(expression: re.Match[str]) -> str:
        name, _, rest = expression[1].partition(":")
        if name == "BOOL" and (truth := is_set(rest)) is not None:
            return str(int(truth))
        known = {"1": rest, "BUILD_INTERFACE": rest, "0": "", "INSTALL_INTERFACE": "", "COMPILE_LANGUAGE": "1"}
        return known.get(name, UNKNOWN)

    for _ in range(8):
        text = re.sub(r"\$<([^<>]*)>", value, text)
    return UNKNOWN if "$<" in text else text
