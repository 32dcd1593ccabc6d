"""Compiles the sources, and sorts them into programs: one for each `main`, with the files that it needs."""

from __future__ import annotations

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from fencepost.config import Options
from fencepost.errors import UsageError
from fencepost.frontend import build_settings, stand_ins
from fencepost.frontend import llvm as binding
from fencepost.frontend.clang import Failure, Unit
from fencepost.frontend.inputs import Inputs
from fencepost.frontend.llvm import EXTERNAL_LINKAGE, LOCAL_LINKAGES
from fencepost.frontend.module import Module
from fencepost.frontend.sources import Source
from fencepost.frontend.toolchain import Toolchain
from fencepost.ir.nodes import link_name, short_title

_MAIN = "host:main"
_MOST_LISTED = 8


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
    compiler = build_settings.Compiler(toolchain, options, chosen)
    results = compiler.compile(chosen)
    failures = [result for result in results if isinstance(result, Failure)]
    if len(failures) == len(results):
        raise UsageError(failures[0].message)
    if len(sources) == 1:
        units = [result for result in results if isinstance(result, Unit)]
        return [_build(units, [], compiler.notes(results), options.entry)], _inputs(results)
    tried = list(results)
    files, spare = _files(toolchain, chosen, results), [source for source in sources if source not in chosen]
    if spare and (_lacking(files) or not any(_MAIN in file.strong for file in files)):
        results = compiler.compile(spare)
        tried += results
        files += _files(toolchain, spare, results)
        names = {short_title(binding.load(toolchain.libllvm).demangle(link_name(name))) for name in _lacking(files)}
        read = {os.path.realpath(path) for file in files for unit in file.units for path in unit.included}
        unread = [r for r in results if isinstance(r, Failure) and os.path.realpath(r.path) not in read]
        failures += [failure for failure in unread if _may_define(failure.path, names)]
    programs, notes = _programs(files), compiler.notes(tried)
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


def _build(units: list[Unit], failures: list[Failure], notes: list[str], entry: str | None) -> Build:
    are_used, said = stand_ins.judge([unit.stand_in for unit in units if unit.stand_in], entry)
    notes = [*notes, *said]
    if are_used:
        units = [unit._replace(bitcode=(unit.stand_in and unit.stand_in.bitcode) or unit.bitcode) for unit in units]
    return Build(units, failures, list(dict.fromkeys([*notes, *(note for unit in units for note in unit.notes)])))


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
