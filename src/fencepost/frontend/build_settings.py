"""Compiles the sources with as much of their build file's settings as bears on them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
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
_MOST_NAMED = 4

_Adjust = Callable[[Source], Source]


class _Told(NamedTuple):
    """How a default build compiles one file."""

    path: Path  # of the build file
    source: Path
    macros: tuple[str, ...]
    is_cuda: bool


def build_file(options: Options, sources: list[Source]) -> build_files.BuildFile | None:
    homes = {source.root or source.path.parent for source in sources}
    return build_files.read(homes.pop()) if len(homes) == 1 and not options.build_dir else None


def cmake_settings(options: Options, sources: list[Source]) -> cmake.Settings | None:
    return None if options.build_dir or not sources else cmake.read([source.path for source in sources])


def compiled(
    toolchain: Toolchain, options: Options, sources: list[Source]
) -> tuple[list[Unit | Failure], list[str], _Adjust]:
    """Also gives notes, and what further files need in order to be compiled like these."""
    if build := build_file(options, sources):
        hints = tuple(build.path.parent / flag[2:] for flag in build.flags if flag.startswith("-I"))
        sources = [source._replace(hints=hints, flags=(*source.flags, *build.math_flags)) for source in sources]
    results = compile_each(toolchain, options, sources, alone=len(sources) == 1)
    told = list(_told(options, sources, build))
    sources, results, notes = _with_own_commands(toolchain, options, sources, results, told)
    results, more, adjusted = _with_all_settings(toolchain, options, sources, results, build)
    return results, [*notes, *more, *_unused_macros(build, told, results)], adjusted


def _told(options: Options, sources: list[Source], build: build_files.BuildFile | None) -> Iterator[_Told]:
    """A Makefile beside the sources counts before a CMake project around them."""
    settings = cmake_settings(options, sources)
    for source in sources:
        if build and build.commands and (command := build.command_for(source.path)):
            macros = tuple(flag for flag in build_files.flags_in(command) if flag.startswith("-D"))
            yield _Told(build.path, source.path, macros, bool(_AS_CUDA.search(" ".join(command))))
        elif settings:
            yield _Told(settings.path, source.path, settings.macros_of[source.path], False)


def _with_own_commands(
    toolchain: Toolchain, options: Options, sources: list[Source], results: list[Unit | Failure], told: list[_Told]
) -> tuple[list[Source], list[Unit | Failure], list[str]]:
    """A folder's file gets those macros of its build that it mentions, and if it fails, its language too."""
    by_path = {source.path: source for source in sources}
    changed: dict[Path, tuple[Source, str]] = {}
    for each in (each for each in told if by_path[each.source].root):
        source, own = by_path[each.source], [result for result in results if result.path == each.source]
        if macros := _lacking(each.macros, own):
            changed[source.path] = (
                source._replace(flags=(*source.flags, *macros)),
                f"{each.path} gives {' '.join(macros)}",
            )
        elif each.is_cuda and source.language != "cuda" and _failed(own):
            source = source._replace(language="cuda", flags=(*source.flags, *each.macros))
            changed[source.path] = source, f"{each.path} gives {' '.join(('-x cu', *each.macros))}"
    again = compile_each(toolchain, options, [source for source, _ in changed.values()], alone=False)
    units = [unit for unit in again if isinstance(unit, Unit)]
    taken = {unit.path: changed[unit.path] for unit in units}
    results = [r for s in sources for r in (units if s.path in taken else results) if r.path == s.path]
    files: dict[str, list[str]] = {}
    for path, (_, note) in taken.items():
        files.setdefault(note, []).append(path.name)
    notes = [
        f"{note} to {', '.join(names[:_MOST_NAMED])}{', ...' * (len(names) > _MOST_NAMED)}"
        for note, names in files.items()
    ]
    return [taken[s.path][0] if s.path in taken else s for s in sources], results, notes


def _unused_macros(build: build_files.BuildFile | None, told: list[_Told], results: list[Unit | Failure]) -> list[str]:
    """Such as those of other targets, or of a file that was named."""
    offered = {build.path: [flag for flag in build.flags if flag.startswith("-D")]} if build else {}
    for each in told:
        offered.setdefault(each.path, []).extend(each.macros)
    unused = {path: _lacking(tuple(dict.fromkeys(macros)), results) for path, macros in offered.items()}
    return [
        f"the code is checked without {' '.join(macros)}, which {path} has (-D)"
        for path, macros in unused.items()
        if macros
    ]


def _lacking(macros: tuple[str, ...], results: list[Unit | Failure]) -> list[str]:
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


def _with_all_settings(
    toolchain: Toolchain,
    options: Options,
    sources: list[Source],
    results: list[Unit | Failure],
    build: build_files.BuildFile | None,
) -> tuple[list[Unit | Failure], list[str], _Adjust]:
    """These are used only if some files do not compile without them, and then for all files."""
    failures = {result.path: result for result in results if isinstance(result, Failure)}
    for note, adjusted, headers in _settings(options, sources, build) if failures else ():
        again = compile_each(toolchain, options, [adjusted(s) for s in sources if s.path in failures], alone=False)
        is_further = any(f"{name}' file not found" in old.message for old in failures.values() for name in headers)
        if _failed(again) < len(failures) or is_further:
            again += compile_each(toolchain, options, [adjusted(s) for s in sources if s.path not in failures], False)
        if _failed(again) < len(failures) + is_further:
            return [result for source in sources for result in again if result.path == source.path], [note], adjusted
    return results, [], lambda source: source


def _settings(
    options: Options, sources: list[Source], build: build_files.BuildFile | None
) -> Iterator[tuple[str, _Adjust, list[str]]]:
    """Each with a note, and the names of the headers that it makes."""
    if build and any(flag.startswith("-D") for flag in build.flags):
        yield f"the flags are those of {build.path}: {' '.join(build.flags)}", partial(_with, build), []
    if settings := cmake_settings(options, sources):
        flags = (*settings.macros, *(f for home in laid_out(settings.headers) for f in ("-idirafter", str(home))))
        hints = tuple(map(Path, settings.folders))
        names = [header.path.name for header in settings.headers]
        yield settings.note, lambda s: s._replace(flags=(*flags, *s.flags), hints=(*s.hints, *hints)), names


def _with(build: build_files.BuildFile, source: Source) -> Source:
    told = from_command(source.path, ["cc", *build.flags], build.path.parent)
    return source._replace(flags=(*told.flags, *build.math_flags), std=told.std)


def _failed(results: list[Unit | Failure]) -> int:
    return sum(isinstance(result, Failure) for result in results)
