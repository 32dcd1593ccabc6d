"""Further flags that may get a file to compile which clang has refused."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

from fencepost.config import cache_dir
from fencepost.frontend import cuda_headers, patches, processors, pytorch, stand_ins
from fencepost.frontend.sources import Source
from fencepost.frontend.toolchain import CUDA_VERSION, SYSTEM_FOLDERS, Toolchain, libraries_dir

_OWN_HEADERS = Path(__file__).parent / "include"
_MICROSOFT = str(_OWN_HEADERS / "fencepost_microsoft.h")
# An error, and flags with which clang takes the code as nvcc or gcc does.
_FLAGS = {
    r"'(texture|surface|(texture|surface)Reference|cuda(Bind|Unbind)(Texture|Surface)\w*)'": (
        "-include",
        str(_OWN_HEADERS / "fencepost_texture_references.h"),
    ),
    r"call to 'cuCtxCreate": ("-include", str(_OWN_HEADERS / "fencepost_driver_13.h")),
    r"call to '(cudaGraph|cudaStream(Get|Update)Capture)|identifier 'CUFFT_(MISSING_DEP|NV\w+_FAILURE)": (
        "-include",
        str(_OWN_HEADERS / "fencepost_cuda_13.h"),
    ),
    r"call to '__shfl(_up|_down|_xor)?' is ambiguous": ("-include", str(_OWN_HEADERS / "fencepost_own_shuffles.h")),
    r"declaration conflicts with target of using": ("-include", str(_OWN_HEADERS / "fencepost_own_lerp.h")),
    r"no \w+ named '\w+' in namespace 'thrust'": ("-include", str(_OWN_HEADERS / "fencepost_thrust.h")),
    r"in namespace 'std'|'u?int(\d+|ptr)_t'|'(FLT|DBL|U?INT\d*)_(MAX|MIN)'|undefined template 'std::|'assert'": (
        "-include",
        str(_OWN_HEADERS / "fencepost_usual_headers.h"),
    ),
    r"identifier '__fp_": (
        "-include",
        str(_OWN_HEADERS / "fencepost_edits.h"),
    ),
    r"'(f?open|s?f?scanf|[sf]?printf|strc(py|at)|memcpy)_s'|'(_aligned_malloc|_countof|errno_t|_stricmp)'": (
        "-include",
        _MICROSOFT,
    ),
    r"'__declspec'|'[^']*\\[^']*' file not found": ("-fms-extensions",),
    r"requires -fgpu-rdc": ("-fgpu-rdc",),
}
# An error, and the standard that the code was likely written for.
_STANDARDS = {
    r"reference to '(byte|data|size|empty|clamp|gcd|lcm|sample)' is ambiguous": "-std=gnu++14",
    r"'(concept|requires|consteval|constinit|span|numbers|ranges|bit_cast)'|<=>|'auto' not allowed": "-std=gnu++20",
    r"'((starts|ends)_with|contains)' in 'std::|'(format|jthread|erase_if|ssize|midpoint|source_location|popcount|"
    r"bit_(ceil|floor|width)|count[lr]_zero|has_single_bit|cmp_\w+|remove_cvref_t|to_array)'": "-std=gnu++20",
}
_UNDECLARED = r"use of undeclared identifier|no matching function|no (member|type|template) named|unknown type name"
_USUAL_FOLDERS = ("include", "inc", "common", "Common")
_LEVELS_UP = 3
_MOST_FOLDERS = 20_000
REMAP = ("-Xclang", "-remap-file", "-Xclang")


def remedy(toolchain: Toolchain, source: Source, flags: list[str], errors: str) -> list[str] | None:
    """The flags for the next try, in place of `flags`; None if nothing more can be done."""
    error = first_error(errors)
    candidates = chain(pytorch.remedies([*source.flags, *flags], error), _candidates(source, error), _ahead(errors))
    candidates = chain(candidates, _extensions(errors))
    more = next((more for more in candidates if more[-1] not in flags), None)
    return [*flags, *more] if more else _patched(flags, errors)


def first_error(errors: str) -> str:
    return next((line.partition("error: ")[2] for line in errors.splitlines() if "error: " in line), "")


def _candidates(source: Source, error: str) -> Iterator[tuple[str, ...]]:
    missing = re.match(r"'([^']+)' file not found", error)
    if missing and (package := cuda_headers.package_of(missing[1])):
        yield "-isystem", str(cuda_headers.provide(libraries_dir(), package, missing[1], CUDA_VERSION))
    if missing and (folder := _folder_of(missing[1], source)):
        yield "-idirafter", str(folder)
    if missing and (folder := stand_ins.folder_with(missing[1])):
        yield "-idirafter", str(folder)
    if missing and (folder := cuda_headers.of_others(libraries_dir(), missing[1], CUDA_VERSION)):
        yield "-idirafter", str(folder)
    if missing:
        yield from (("-idirafter", home) for home in SYSTEM_FOLDERS if os.path.isfile(os.path.join(home, missing[1])))
    yield from (more for pattern, more in _FLAGS.items() if re.search(pattern, error))
    if source.language != "c" and not source.std:
        yield from ((flag,) for pattern, flag in _STANDARDS.items() if re.search(pattern, error))


def _extensions(errors: str) -> Iterator[tuple[str, ...]]:
    """Of the processor, and of Microsoft's compiler, whose integer types show only in the line that is quoted."""
    yield from filter(None, [processors.lacking(errors)])
    if re.search(r"error: .*\n.*\b__int(8|16|32|64)\b", errors):
        yield ("-fms-extensions",)


def _ahead(errors: str) -> Iterator[tuple[str, ...]]:
    """A macro of the user's has broken a header of the toolchain, which it may not do in other versions."""
    for error in islice(patches.diagnostics(errors), 1):
        macros = [spot.file for spot, note in error.notes if note.startswith("expanded from macro")]
        stack = re.findall(r"^In file included from (.+):\d+:$", errors.partition("error: ")[0], re.MULTILINE)
        if macros and not _is_ours(macros[-1]) and _is_ours(error.spot.file):
            yield "-include", next(filter(_is_ours, (*stack, error.spot.file)))


def _is_ours(file: str) -> bool:
    return any(Path(file).is_relative_to(top) for top in (cache_dir(), _OWN_HEADERS.parent))


def notes(flags: list[str]) -> list[str]:
    """What the reader of a report should know of these remedies."""
    folders = [folder for flag, folder in pairwise(flags) if flag == "-idirafter"]
    found = [f"missing headers are those of {folder} (-I)" for folder in folders if not is_stand_in(folder)]
    found += [f"{file} was read with edits that make clang take it as nvcc does" for file in _copies(flags)]
    if "-fms-extensions" in flags or _MICROSOFT in flags:
        found.append(f"code for Visual Studio is read as for Linux: {stand_ins.LONG_IS_WIDE}")
    return found + [f"the language is {flag[5:]} (--std)" for flag in flags if flag in _STANDARDS.values()]


def is_stand_in(flag: str) -> bool:
    return Path(flag).parent == stand_ins.folder()


def _folder_of(header: str, source: Source) -> Path | None:
    """The nearest folder of the project that has the header, unless another as near has a different one."""
    if os.path.isabs(header):
        return None
    home = source.path.parent
    above = [Path(os.path.normpath(home / ("../" * n))) for n in range(1, _LEVELS_UP + 1)]
    outside = [up / name for up in above for name in _USUAL_FOLDERS if up.resolve() != Path(up.resolve().anchor)]
    given = [Path(flag[2:]) for flag in source.flags if flag.startswith("-I")]
    trees = map(_tree, (source.root or home, *given))
    for folders in chain(([hint] for hint in source.hints), trees, [outside]):
        found = [folder for folder in folders if os.path.isfile(folder / header)]
        shared = {f: len(Path(os.path.commonpath([f.resolve(), home.resolve()])).parts) for f in found}
        if nearest := [folder for folder in found if shared[folder] == max(shared.values())]:
            return nearest[0] if len({_contents(str(folder / header)) for folder in nearest}) == 1 else None
    return None


def _tree(root: Path) -> list[Path]:
    found = []
    for folder, inner, _ in os.walk(root):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        found.append(Path(folder))
        if len(found) == _MOST_FOLDERS:
            break
    return found


def _contents(file: str) -> str:
    """One character for each byte, since clang counts columns in bytes."""
    try:
        return Path(file).read_bytes().decode("latin-1")
    except OSError:
        return ""


def _copies(flags: list[str]) -> dict[str, str]:
    """The edited copy that stands in for each file. A later one holds the earlier edits too."""
    return dict(flags[n + 2].rpartition(";")[::2] for n, flag in enumerate(flags) if flag == REMAP[1])


def _patched(flags: list[str], errors: str) -> list[str] | None:
    copies, texts = _copies(flags), dict[str, list[str]]()

    def text(file: str) -> list[str]:
        if file not in texts:
            is_fixed = ";" in file or (_is_ours(file) and not cuda_headers.is_of_others(libraries_dir(), file))
            texts[file] = [] if is_fixed else _contents(copies.get(file, file)).split("\n")
        return texts[file]

    # One edit to a line in each try, since it moves the columns of other errors.
    for error in {error.spot[:2]: error for error in reversed(list(patches.diagnostics(errors)))}.values():
        for pattern, patch in patches.PATCHES.items():
            if re.match(pattern, error.message):
                patch(text, error)
        if "when compiling for host" in errors and re.match(_UNDECLARED, error.message):
            patches.empty_device_body(text, error)
    edited = {file: "\n".join(lines) for file, lines in texts.items() if lines}
    edited = {file: new for file, new in edited.items() if new != _contents(copies.get(file, file))}
    return (
        [*flags, *(f for file, new in edited.items() for f in (*REMAP, f"{file};{_stored(new)}"))] if edited else None
    )


def _stored(text: str) -> str:
    with tempfile.NamedTemporaryFile(prefix="fencepost-", delete=False) as file:
        file.write(text.encode("latin-1"))
    return file.name


def discard(flags: list[str]) -> None:
    """Deletes the edited copies that the flags name."""
    for n, flag in enumerate(flags):
        if flag == REMAP[1]:
            Path(flags[n + 2].rpartition(";")[2]).unlink(missing_ok=True)
