"""Compiles the sources, and sorts them into programs: one for each `main`, with the files that it needs."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fencepost.config import Options
from fencepost.errors import UsageError
from fencepost.frontend import build_files, cmake, stand_ins
from fencepost.frontend import llvm as binding
from fencepost.frontend.clang import Failure, Unit, compile_each
from fencepost.frontend.cmake.headers import laid_out
from fencepost.frontend.inputs import Inputs
from fencepost.frontend.llvm import EXTERNAL_LINKAGE, LOCAL_LINKAGES
from fencepost.frontend.module import Module
from fencepost.frontend.sources import Source, from_command
from fencepost.frontend.toolchain import Toolchain
from fencepost.ir.nodes import link_name, short_title

_MAIN = "host:main"
_MOST_LISTED = 8

_Adjust = Callable[[Source], Source]


class Build(NamedTuple):
    units: list[Unit]
    failures: list[Failure]
    notes: list[str]
    variant: Path | None = None  # the file that it has in place of others; see `_variants`


class _File(NamedTuple):
    source: Source
    units: list[Unit]
    strong: set[str]  # the symbols that no other file may define
    defined: set[str]
    needed: set[str]


def make(toolchain: Toolchain, options: Options, sources: list[Source]) -> tuple[list[Build], list[Inputs] | None]:
    """A file that does not compile does not stop the others, if there are any that do.

    The inputs are those of every file that was compiled; None if some are not known.
    """
    chosen = [source for source in sources if not source.spare] or sources
    results, notes, adjusted = _compile_chosen(toolchain, options, chosen)
    failures = [result for result in results if isinstance(result, Failure)]
    if len(failures) == len(results):
        raise UsageError(failures[0].message)
    if len(sources) == 1:
        return [_build([u for u in results if isinstance(u, Unit)], [], notes, options.entry)], _inputs(results)
    tried = list(results)
    files, spare = _files(toolchain, chosen, results), [source for source in sources if source not in chosen]
    if spare and (_lacking(files) or not any(_MAIN in file.strong for file in files)):
        results = compile_each(toolchain, options, list(map(adjusted, spare)), alone=False)
        tried += results
        files += _files(toolchain, spare, results)
        names = {short_title(binding.load(toolchain.libllvm).demangle(link_name(name))) for name in _lacking(files)}
        read = {os.path.realpath(path) for file in files for unit in file.units for path in unit.included}
        unread = [r for r in results if isinstance(r, Failure) and os.path.realpath(r.path) not in read]
        failures += [failure for failure in unread if _may_define(failure.path, names)]
    programs = _programs(files)
    mains = Counter(program[0].source.path for program in programs)
    variants = [p[1].source.path if _MAIN in p[0].strong and mains[p[0].source.path] > 1 else None for p in programs]
    if named := [str(variant) for variant in variants if variant]:
        notes.append(f"these are alternatives, and each is checked in turn: {', '.join(named)}")
    reported = {file.source.path for program in programs for file in program} | {failure.path for failure in failures}
    if unused := [str(source.path) for source in sources if source.path not in reported]:
        more = f" and {len(unused) - _MOST_LISTED} more" if len(unused) > _MOST_LISTED else ""
        notes.append(f"these are not compiled into any program on their own: {', '.join(unused[:_MOST_LISTED])}{more}")
    made = (_build([u for file in program for u in file.units], failures, notes, options.entry) for program in programs)
    return [build._replace(variant=variant) for build, variant in zip(made, variants, strict=True)], _inputs(tried)


def _inputs(results: list[Unit | Failure]) -> list[Inputs] | None:
    known = [result.inputs for result in results if isinstance(result, Unit) and result.inputs]
    return known if len(known) == len(results) else None


def build_file(options: Options, sources: list[Source]) -> build_files.BuildFile | None:
    homes = {source.root or source.path.parent for source in sources}
    return build_files.read(homes.pop()) if len(homes) == 1 and not options.build_dir else None


def _build(units: list[Unit], failures: list[Failure], notes: list[str], entry: str | None) -> Build:
    are_used, said = stand_ins.judge([unit.stand_in for unit in units if unit.stand_in], entry)
    notes = [*notes, *said]
    if are_used:
        units = [unit._replace(bitcode=(unit.stand_in and unit.stand_in.bitcode) or unit.bitcode) for unit in units]
    return Build(units, failures, list(dict.fromkeys([*notes, *(note for unit in units for note in unit.notes)])))


def cmake_settings(options: Options, sources: list[Source]) -> cmake.Settings | None:
    return None if options.build_dir or not sources else cmake.read([source.path for source in sources])


def _compile_chosen(
    toolchain: Toolchain, options: Options, sources: list[Source]
) -> tuple[list[Unit | Failure], list[str], _Adjust]:
    """A build file's settings are used only if the files do not compile without them, and then for all files."""
    if build := build_file(options, sources):
        hints = tuple(build.path.parent / flag[2:] for flag in build.flags if flag.startswith("-I"))
        sources = [source._replace(hints=hints, flags=(*source.flags, *build.math_flags)) for source in sources]
    results = compile_each(toolchain, options, sources, alone=len(sources) == 1)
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


def _files(toolchain: Toolchain, sources: list[Source], results: list[Unit | Failure]) -> list[_File]:
    llvm = binding.load(toolchain.libllvm)
    context, files = llvm.ContextCreate(), []
    for source in sources:
        file = _File(source, [r for r in results if isinstance(r, Unit) and r.path == source.path], set(), set(), set())
        for module in (Module(llvm, context, unit, 0, ()) for unit in file.units):
            for name, handle in (module.functions | module.variables).items():
                if llvm.IsDeclaration(handle):
                    file.needed.add(name)
                elif (linkage := llvm.GetLinkage(handle)) not in LOCAL_LINKAGES:
                    file.defined.add(name)
                    file.strong.update([name] if linkage == EXTERNAL_LINKAGE and module.side == "host" else [])
        files += [file] if file.units else []
    llvm.ContextDispose(context)
    return files


def _missing(files: list[_File]) -> set[str]:
    return {name for file in files for name in file.needed}.difference(*(file.defined for file in files))


def _lacking(files: list[_File]) -> set[str]:
    from fencepost import models  # slow to load, and needless for one file

    return {name for name in _missing(files) if not models.is_modelled(name)}


def _may_define(path: Path, titles: set[str]) -> bool:
    words = {re.sub(r"<.*", "", title).rpartition("::")[2] for title in titles}
    heads = re.findall(r"(\w+)\s*\([^;{}]*\)\s*(?:const\s*)?[{:]", path.read_text(errors="replace"))
    return not words.isdisjoint(heads)


def _programs(files: list[_File]) -> list[list[_File]]:
    chosen = [file for file in files if not file.source.spare] or files
    mains = [f for f in chosen if _MAIN in f.strong] or [f for f in files if _MAIN in f.strong]
    rest = [file for file in files if _MAIN not in file.strong]
    if not mains:
        return [_closure(group, rest) for group in _libraries(chosen)]
    return [program for main in mains for program in _variants(main, rest, len(mains) == 1)]


def _variants(main: _File, rest: list[_File], is_only: bool) -> list[list[_File]]:
    """Found files that all define one name are alternatives, and each gets a program of its own."""
    program = _around([main], rest, is_only)
    rivals = [a for a in program if any(a.strong & b.strong for b in program if b is not a)]
    if not rivals or not all(file.source.root for file in rivals) or not set.intersection(*(f.strong for f in rivals)):
        return [program]
    return [_around([main, rival], [file for file in rest if file not in rivals], is_only) for rival in rivals]


def _around(start: list[_File], rest: list[_File], is_only: bool) -> list[_File]:
    """`start` begins with the file of a `main`, which may be the only one."""
    program = _closure([*start, *(file for file in rest if file.source.root is None and is_only)], rest)
    # A file that nothing refers to may still have constructors, or the entry.
    for file in rest:
        near = is_only or file.source.path.is_relative_to(start[0].source.path.parent) or not file.source.root
        if near and not file.source.spare and all(file.strong.isdisjoint(f.strong) and file is not f for f in program):
            program = _closure([*program, file], rest)
    return program


def _libraries(files: list[_File]) -> list[list[_File]]:
    """Found files that define one name twice are of several libraries: one for each folder, or else for each file."""

    def clash(group: list[_File]) -> bool:
        names = [name for file in group if file.source.root for name in file.strong]
        return len(names) > len(set(names))

    if not clash(files):
        return [files]
    folders = [
        [f for f in files if f.source.path.parent == home]
        for home in dict.fromkeys(f.source.path.parent for f in files)
    ]
    return [part for group in folders for part in ([[file] for file in group] if clash(group) else [group])]


def _closure(program: list[_File], others: list[_File]) -> list[_File]:
    """As a linker treats an archive. Where the choice is in doubt all candidates go in, and linking refuses them."""

    def rank(file: _File) -> tuple[bool, int, bool]:
        paths = [os.path.abspath(f.source.path) for f in (file, program[0])]
        has_neighbour = any(f.source.path.parent == file.source.path.parent for f in program)
        return not file.source.spare, len(Path(os.path.commonpath(paths)).parts), has_neighbour

    while True:
        offers = ([file for file in others if name in file.defined] for name in sorted(_missing(program)))
        if not (candidates := next(filter(None, offers), None)):
            return program
        program = [*program, *(file for file in candidates if rank(file) == max(map(rank, candidates)))]
