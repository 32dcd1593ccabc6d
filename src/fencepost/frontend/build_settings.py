"""Compiles the sources with as much of their build file's settings as bears on them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fencepost.config import Options
from fencepost.frontend import build_files, cmake
from fencepost.frontend.clang import Failure, Unit, compile_each, own_files
from fencepost.frontend.cmake.headers import laid_out
from fencepost.frontend.sources import Source, from_command
from fencepost.frontend.toolchain import Toolchain

_AS_CUDA = re.compile(r"(?<!\S)--?x[ =]?cu(da)?(?!\S)")
_OF_SYSTEM = ("-D_", "-DNDEBUG")  # the libraries' own headers test these
_MOST_NAMED = 4

_Adjust = Callable[[Source], Source]
_Results = list[Unit | Failure]


class _Told(NamedTuple):
    """How a default build compiles one file."""

    path: Path  # of the build file
    source: Source
    macros: tuple[str, ...]
    is_cuda: bool

    def change(self, results: _Results) -> tuple[Source, str] | None:
        """The file with its macros if it mentions any, or with its language if it has failed; and a note."""
        source, own = self.source, [result for result in results if result.path == self.source.path]
        if mentioned := _lacking(self.macros, own):  # which may bring in headers that test the others
            macros = [flag for flag in self.macros if flag in mentioned or not flag.startswith(_OF_SYSTEM)]
            return source._replace(flags=(*source.flags, *macros)), f"{self.path} gives {' '.join(macros)}"
        if self.is_cuda and source.language != "cuda" and _failures(own):
            source = source._replace(language="cuda", flags=(*source.flags, *self.macros))
            return source, f"{self.path} gives {' '.join(('-x cu', *self.macros))}"
        return None


def build_file(options: Options, sources: list[Source]) -> build_files.BuildFile | None:
    homes = {source.root or source.path.parent for source in sources}
    return build_files.read(homes.pop()) if len(homes) == 1 and not options.build_dir else None


def cmake_settings(options: Options, sources: list[Source]) -> cmake.Settings | None:
    return None if options.build_dir or not sources else cmake.read([source.path for source in sources])


class Compiler:
    """Later files are compiled as the first ones were."""

    def __init__(self, toolchain: Toolchain, options: Options, first: list[Source]) -> None:
        self._toolchain, self._options = toolchain, options
        self._build = build_file(options, first)
        self._adjusted: _Adjust | None = None
        self._told: list[_Told] = []
        self._notes: list[str] = []

    def compile(self, sources: list[Source]) -> _Results:
        if build := self._build:
            hints = tuple(build.path.parent / flag[2:] for flag in build.flags if flag.startswith("-I"))
            sources = [source._replace(hints=hints, flags=(*source.flags, *build.math_flags)) for source in sources]
        sources = list(map(self._adjusted, sources)) if self._adjusted else sources
        is_alone = len(sources) == 1 and not self._adjusted
        results = compile_each(self._toolchain, self._options, sources, is_alone)
        settings = cmake_settings(self._options, sources)
        sources, results = self._with_own_commands(sources, results, list(_tell(sources, build, settings)))
        return results if self._adjusted else self._with_all_settings(sources, results, settings)

    def notes(self, results: _Results) -> list[str]:
        """They name the macros that were not used, such as those of other targets, or of a file that was named."""
        offered = {self._build.path: _macros(self._build.flags)} if self._build else {}
        for each in self._told:
            offered[each.path] = tuple(dict.fromkeys((*offered.get(each.path, ()), *each.macros)))
        unused = {path: " ".join(_lacking(macros, results)) for path, macros in offered.items()}
        said = (f"the code is checked without {text}, which {path} has (-D)" for path, text in unused.items() if text)
        return [*self._notes, *said]

    def _with_own_commands(
        self, sources: list[Source], results: _Results, told: list[_Told]
    ) -> tuple[list[Source], _Results]:
        """For a folder's files. If one stops compiling, none is changed, since they must agree on their types."""
        self._told += told
        changes = [change for each in told if each.source.root and (change := each.change(results))]
        again = compile_each(self._toolchain, self._options, [source for source, _ in changes], alone=False)
        if not _failures(again).keys() <= _failures(results).keys():
            return sources, results
        taken = {source.path: source for source, _ in changes if source.path not in _failures(again)}
        for note in dict.fromkeys(note for source, note in changes if source.path in taken):
            names = [source.path.name for source, its in changes if its == note and source.path in taken]
            self._notes.append(f"{note} to {', '.join(names[:_MOST_NAMED])}{', ...' * (len(names) > _MOST_NAMED)}")
        results = [r for s in sources for r in (again if s.path in taken else results) if r.path == s.path]
        return [taken.get(source.path, source) for source in sources], results

    def _with_all_settings(self, sources: list[Source], results: _Results, settings: cmake.Settings | None) -> _Results:
        """These are used only if some files do not compile without them, and then for all files."""
        failures, self._adjusted = _failures(results), lambda source: source
        compiled = partial(compile_each, self._toolchain, self._options, alone=False)
        for note, adjusted, headers in _settings(self._build, settings) if failures else ():
            again = compiled([adjusted(s) for s in sources if s.path in failures])
            is_further = any(f"{name}' file not found" in old.message for old in failures.values() for name in headers)
            if len(_failures(again)) < len(failures) or is_further:
                again += compiled([adjusted(s) for s in sources if s.path not in failures])
            if len(_failures(again)) < len(failures) + is_further:
                self._notes.append(note)
                self._adjusted = adjusted
                return [result for source in sources for result in again if result.path == source.path]
        return results


def _tell(
    sources: list[Source], build: build_files.BuildFile | None, settings: cmake.Settings | None
) -> Iterator[_Told]:
    """A Makefile beside the sources counts before a CMake project around them."""
    for source in sources:
        if build and (command := build.command_for(source.path)):
            is_cuda = bool(_AS_CUDA.search(" ".join(command)))
            yield _Told(build.path, source, _macros(build_files.flags_in(command)), is_cuda)
        elif settings:
            yield _Told(settings.path, source, settings.macros_of[source.path], False)


def _macros(flags: Iterable[str]) -> tuple[str, ...]:
    return tuple(flag for flag in flags if flag.startswith("-D"))


def _lacking(macros: tuple[str, ...], results: _Results) -> list[str]:
    """Those that the user's files mention, and that no flag has given a value."""
    units = [result for result in results if isinstance(result, Unit)]
    given = {_name(flag) for unit in units for flag in unit.flags if flag.startswith("-D")}
    if not (wanted := [flag for flag in macros if _name(flag) not in given]):
        return []
    words = {word for file in {file for unit in units for file in own_files(unit.included)} for word in _words(file)}
    return [flag for flag in wanted if _name(flag) in words]


def _name(flag: str) -> str:
    return re.split(r"[=(]", flag[2:])[0]


def _words(file: str) -> set[str]:
    return set(re.findall(r"\w+", Path(file).read_text(errors="replace")))


def _settings(
    build: build_files.BuildFile | None, settings: cmake.Settings | None
) -> Iterator[tuple[str, _Adjust, list[str]]]:
    """Each with a note, and the names of the headers that it makes."""
    if build and any(flag.startswith("-D") for flag in build.flags):
        yield f"the flags are those of {build.path}: {' '.join(build.flags)}", partial(_with, build), []
    if settings:
        flags = (*settings.macros, *(f for home in laid_out(settings.headers) for f in ("-idirafter", str(home))))
        hints = tuple(map(Path, settings.folders))
        names = [header.path.name for header in settings.headers]
        yield settings.note, lambda s: s._replace(flags=(*flags, *s.flags), hints=(*s.hints, *hints)), names


def _with(build: build_files.BuildFile, source: Source) -> Source:
    told = from_command(source.path, ["cc", *build.flags], build.path.parent)
    return source._replace(flags=(*told.flags, *build.math_flags), std=told.std)


def _failures(results: _Results) -> dict[Path, Failure]:
    return {result.path: result for result in results if isinstance(result, Failure)}
