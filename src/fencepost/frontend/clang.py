"""Runs clang on the user's files: one pass for C and C++, a host and a device pass for CUDA."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from fencepost.config import Options, cache_dir
from fencepost.errors import UsageError
from fencepost.frontend import inputs, processors, pytorch, remedies, stand_ins, store, targets
from fencepost.frontend.inputs import Inputs
from fencepost.frontend.sources import LANGUAGES, Source
from fencepost.frontend.toolchain import CUDA_VERSION, LLVM_MAJOR, Toolchain

OWN_HEADERS = Path(__file__).parent / "include"
MAX_SOURCE_BYTES = 32 * 2**20
# -O1 makes clang emit lifetime markers and inline bodies. The optimiser stays off: it deletes faults.
_COMMON = "-g -fno-discard-value-names -O1 -Xclang -disable-llvm-passes -Wno-everything -fno-color-diagnostics"
_COMMON += " --no-default-config -ferror-limit=20 -U_FORTIFY_SOURCE -ffp-contract=off -fdebug-compilation-dir=."
_COMMON += " -ffine-grained-bitfield-accesses"  # a field of whole bytes is then a cell of its own
_DEVICE_TYPES = ("-Xclang", "-new-struct-path-tbaa", "--cuda-noopt-device-debug")  # for alignment.py
_OUTPUT = ("-c", "-emit-llvm", "-o", "-")
_PRELUDE = OWN_HEADERS / "fencepost_nvcc.h"
_SYSTEM_MACROS = (
    "-D_",
    "-U_",
    "-DNDEBUG",
    "-DCUDA",
    "-DFENCEPOST_WHOLE_TORCH",
    "-std=",
    "-m",
    "-fms-",
    *targets.SIGNS_OF_CHAR,
    "-fgpu-rdc",
)  # prefixes of those that can change the prelude
_MOST_HEADERS = 32
_MOST_REMEDIES = 24
_NEEDS_CUDA = re.compile(r"<<\s*<|undeclared identifier '(threadIdx|blockIdx|blockDim|gridDim|atomic[A-Z]\w+|__\w+)'")


class Unit(NamedTuple):
    path: Path
    side: str  # host or device
    bitcode: bytes
    notes: tuple[str, ...] = ()  # on what it took to compile
    inputs: Inputs | None = None  # if they are known, and the result may be stored
    flags: tuple[str, ...] = ()
    included: tuple[str, ...] = ()  # the files that it has read, other than the toolchain's
    stand_in: stand_ins.StandIn | None = None  # if it includes a library that has one


class Failure(NamedTuple):
    path: Path
    message: str


def compile_each(toolchain: Toolchain, options: Options, sources: list[Source], alone: bool) -> list[Unit | Failure]:
    """The units of each file that compiles on all its sides, and one failure for each other file.

    A C++ file with kernels in it is meant for `nvcc -x cu`.
    """
    results = _compile_all(toolchain, options, sources, alone)
    refused = {r.path for r in results if isinstance(r, Failure) and _NEEDS_CUDA.search(r.message)}
    again = [s._replace(language="cuda") for s in sources if s.path in refused and s.language == "c++"]
    if not again:
        return results
    results = [r for r in results if all(r.path != source.path for source in again)] + [
        r._replace(notes=(*r.notes, f"{r.path} is compiled as CUDA")) if isinstance(r, Unit) else r
        for r in _compile_all(toolchain, options, again, alone)
    ]
    return [r for source in sources for r in results if r.path == source.path]


def _compile_all(toolchain: Toolchain, options: Options, sources: list[Source], alone: bool) -> list[Unit | Failure]:
    passes = [(source, side) for source in sources for side in _sides(source, alone)]
    with ThreadPoolExecutor(max(options.jobs, 2)) as pool:
        results = list(pool.map(lambda job: _stored_or_compiled(toolchain, options, *job), passes))
    failures = {result.path: result for result in reversed(results) if isinstance(result, Failure)}
    return [result for result in results if failures.get(result.path, result) is result]


def _sides(source: Source, alone: bool) -> tuple[str, ...]:
    path = source.path
    try:
        with path.open("rb") as file:
            text = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > MAX_SOURCE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB")
    if b"\0" in text:
        raise UsageError(f"{path} holds NUL bytes: it is binary or UTF-16, not source text that clang reads")
    if alone and not text.decode("utf-8-sig", "replace").strip():
        raise UsageError(f"{path} is empty")
    if source.language is None:
        raise UsageError(f"cannot tell the language of {path}: expected one of {' '.join(LANGUAGES)}")
    return ("host", "device") if source.language == "cuda" else ("host",)


def _stored_or_compiled(toolchain: Toolchain, options: Options, source: Source, side: str) -> Unit | Failure:
    key = (toolchain, options.include_dirs, options.defines, options.std, options.arch, source, side)
    if options.cache and isinstance(stored := store.load(key), Unit):
        return stored
    unit = _compile(toolchain, options, source, side)
    if isinstance(unit, Unit) and unit.inputs:
        store.save(key, [unit.inputs], unit)
    return unit


def _compile(toolchain: Toolchain, options: Options, source: Source, side: str) -> Unit | Failure:
    extra: list[str] = []
    not_found = ""  # the errors before a stand-in took the place of a header
    given = (*source.flags, *(f"-I{folder}" for folder in options.include_dirs))
    with tempfile.TemporaryDirectory(prefix="fencepost-") as scratch:
        rule, started = Path(scratch, "rule"), os.stat(scratch).st_ctime_ns  # by the clock that stamps files
        try:
            for _ in range(_MOST_REMEDIES):
                mended = source._replace(flags=(*source.flags, *extra))
                done, header = _attempt(toolchain, options, mended, side, rule)
                if not done.returncode:
                    paths = inputs.listed_in(rule.read_bytes())
                    read = _inputs(toolchain, [*given, *extra], paths, header, started) if options.cache else None
                    included = tuple(path for path in paths if not path.startswith(_fixed_folders()))
                    flags = (*given, *extra, *(f"-D{define}" for define in options.defines))
                    flags += tuple(f"-std={std}" for std in [options.std or source.std] if std)
                    notes = (*remedies.notes(extra), *stand_ins.missing(paths))
                    notes += _on_target(options, source, side, flags, own_files(included))
                    unit = Unit(source.path, side, done.stdout, notes, read, flags, included)
                    return unit._replace(stand_in=_stand_in(toolchain, options, mended, unit, rule))
                errors = done.stderr.decode(errors="replace")
                asked = source._replace(flags=given, std=options.std or source.std)
                if (more := remedies.remedy(toolchain, asked, extra, errors)) is None:
                    break
                not_found = not_found or errors * remedies.is_stand_in(more[-1])
                extra = more
        finally:
            remedies.discard(extra)
    if not_found and "file not found" not in errors:
        lack = f"A stand-in for it falls short: {remedies.first_error(errors)}"
        return Failure(source.path, f"{_explain(source.path, not_found)}\n{lack}")
    return Failure(source.path, _explain(source.path, errors))


def _on_target(options: Options, source: Source, side: str, flags: Sequence[str], files: list[str]) -> tuple[str, ...]:
    if side == "device":
        return tuple(targets.gpu_notes(source.gpus, options.arch, files))
    tested = targets.tested_macros(files)
    return (*processors.notes(flags, tested), *targets.notes(source.unfollowed, flags, tested))


def own_files(included: Iterable[str]) -> list[str]:
    return [path for path in included if "/torch/include/" not in path]


def _stand_in(
    toolchain: Toolchain, options: Options, source: Source, unit: Unit, rule: Path
) -> stand_ins.StandIn | None:
    if not (headers := stand_ins.among(unit.included)):
        return None
    remaps = (flag for file, own in headers.items() for flag in (*remedies.REMAP, f"{file};{own}"))
    done, _ = _attempt(toolchain, options, source._replace(flags=(*source.flags, *remaps)), unit.side, rule)
    error = remedies.first_error(done.stderr.decode(errors="replace"))
    return stand_ins.StandIn(tuple(headers), None if done.returncode else done.stdout, error)


def _fixed_folders() -> tuple[str, ...]:
    return os.path.join(cache_dir(), ""), os.path.join(OWN_HEADERS.parent, "")


def _inputs(toolchain: Toolchain, flags: list[str], own: list[str], header: Path | None, started: int) -> Inputs | None:
    try:
        prelude = inputs.listed_in(header.read_bytes()) if header else []
    except OSError:
        return None
    folders = [flag.removeprefix("-I") for flag in flags if flag.startswith("-I") or not flag.startswith("-")]
    return inputs.observe([*own, *prelude, str(toolchain.clang)], folders, _fixed_folders(), started)


def _attempt(
    toolchain: Toolchain, options: Options, source: Source, side: str, rule: Path
) -> tuple[subprocess.CompletedProcess[bytes], Path | None]:
    """Also gives the file that lists what the precompiled header was made of, if one was used."""
    path, language = source.path, source.language or "c"
    unused = processors.flags_among(source.flags) if side == "device" else ()
    own = [*(flag for flag in source.flags if flag not in unused), "-MD", "-MT", "unit", "-MF", str(rule)]
    own += [f"-I{folder}" for folder in options.include_dirs] + [f"-D{define}" for define in options.defines]
    torch = pytorch.root_in(own) if language != "c" else None
    std = options.std or (pytorch.standard(torch) if torch else source.std)
    base, prelude = _base_command(toolchain, replace(options, std=std), language, side), _PRELUDE
    if torch:
        common, own = pytorch.split(own, torch)
        base, prelude = [*base, *common], pytorch.PRELUDE
    # A name that starts with - or @ would be read as an option or a response file.
    own.append(os.path.join(".", path) if str(path)[0] in "-@" else str(path))
    if language != "cuda" and not torch:
        return _run([*base, *_OUTPUT, *own]), None
    header = _precompiled([*base, *(flag for flag in own if flag.startswith(_SYSTEM_MACROS))], prelude)
    done = _run([*base, *_OUTPUT, "-include-pch", str(header), *own]) if header else None
    if header and done and not re.search(rb"precompiled|PCH|AST file", done.stderr):
        return done, header.with_suffix(".d")
    done = _run([*base, *_OUTPUT, "-include", str(prelude), *own])
    if header and not done.returncode:
        header.unlink(missing_ok=True)  # it was the header that failed
    return done, None


def compile_contracts(toolchain: Toolchain, options: Options, path: Path) -> list[Unit]:
    """A file of `library/`. Its bitcode is stored, and does not depend on the user's flags."""
    plain = Options(files=(), arch=options.arch, cache=False)
    source = Source(path, LANGUAGES[path.suffix], ("-fno-builtin", "-fno-exceptions"))
    headers = sorted((*path.parent.glob("*.h"), *(OWN_HEADERS / "stand_ins").iterdir()))
    texts = [file.read_bytes() for file in (path, *headers)]
    units = []
    for side in _sides(source, alone=False):
        key = hashlib.sha256(repr((toolchain, plain, source, side, texts)).encode(errors="replace")).hexdigest()[:24]
        stored = cache_dir() / "contracts" / f"{key}.bc"
        if stored.exists():
            units.append(Unit(path, side, stored.read_bytes()))
            continue
        if isinstance(unit := _compile(toolchain, plain, source, side), Failure):
            raise UsageError(unit.message)
        units.append(unit)
        store.write(stored, unit.bitcode)
    return units


def _run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)


def _base_command(toolchain: Toolchain, options: Options, language: str, side: str) -> list[str]:
    command = [str(toolchain.clang), *_COMMON.split(), *toolchain.c_flags, "-x", language]
    if language != "c":
        command += toolchain.cxx_flags
    if options.std and ("++" in options.std) == (language != "c"):
        command.append(f"-std={options.std}")
    if language == "cuda":
        wrappers = toolchain.clang.parent.parent / "lib" / "clang" / str(LLVM_MAJOR) / "include" / "cuda_wrappers"
        command += [f"--cuda-{side}-only", f"--cuda-gpu-arch={options.arch}", "--cuda-feature=+ptx87", "-nocudainc"]
        command += ["-nocudalib", "-Xclang", f"-target-sdk-version={CUDA_VERSION}", "-isystem", str(wrappers)]
        command += _DEVICE_TYPES * (side == "device")
    for folder in toolchain.cuda_includes:
        command += ["-isystem", str(folder)]
    return [*command, "-idirafter", str(OWN_HEADERS)]


def _precompiled(command: list[str], prelude: Path) -> Path | None:
    """The CUDA prelude, compiled once for each set of flags. None if it cannot be stored."""
    key = hashlib.sha256(repr((command, prelude.stat().st_mtime_ns)).encode(errors="replace")).hexdigest()[:24]
    header = cache_dir() / "headers" / f"{key}.pch"
    if header.exists() and header.with_suffix(".d").exists():
        return header
    try:
        header.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=header.parent) as folder:
            partial = Path(folder, "prelude.pch")
            rule = ("-MD", "-MT", "prelude", "-MF", str(partial.with_suffix(".d")))
            if _run([*command, *rule, "-S", "-Xclang", "-emit-pch", str(prelude), "-o", str(partial)]).returncode:
                return None
            partial.with_suffix(".d").rename(header.with_suffix(".d"))
            partial.rename(header)
        for old in sorted(header.parent.glob("*.pch"), key=lambda p: p.stat().st_mtime)[:-_MOST_HEADERS]:
            old.unlink()
            old.with_suffix(".d").unlink(missing_ok=True)
    except OSError:
        return None
    return header


def _explain(path: Path, stderr: str) -> str:
    noise = ("too many errors emitted", " generated")
    first = "".join(re.split(r"^(?=.*error: )", stderr, flags=re.MULTILINE)[:2])
    shown = re.split(r"^.*: note: candidate", first, flags=re.MULTILINE)[0]
    lines = [line for line in shown.splitlines() if not any(n in line for n in noise)]
    chain = sum(1 for _ in takewhile(lambda line: line.startswith("In file included from"), lines))
    del lines[2 : max(chain - 2, 2)]  # or the error itself might not be shown
    missing = re.search(r"'([^']+)' file not found", first)
    hint = [f"Pass -I with the folder that holds {missing[1]}."] if missing else []
    return "\n".join([f"{path} does not compile", *(line[:300] for line in lines[:16]), *hint])
