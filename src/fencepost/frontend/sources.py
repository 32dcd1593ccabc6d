"""Which files make up the program, and with what flags: from names, folders and compile_commands.json."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fencepost.config import Options
from fencepost.errors import NothingToCheck, UsageError
from fencepost.frontend import build_files, targets
from fencepost.frontend.processors import flags_among

_COMPILED = {".c": "c", ".cu": "cuda"} | dict.fromkeys((".cpp", ".cc", ".cxx", ".C"), "c++")
LANGUAGES = _COMPILED | {".cuh": "cuda", ".hpp": "c++"}
_DEEPEST_RESPONSE_FILE = 8
# The flags that change what the source means, as gcc, clang and nvcc spell them. Longer spellings come first.
_SPELLINGS = {
    "-isystem": ("--system-include", "-isystem"),
    "-iquote": ("-iquote",),
    "-include": ("--pre-include", "-include", "-imacros"),
    "-I": ("--include-path", "-I"),
    "-D": ("--define-macro", "-D"),
    "-U": ("--undefine-macro", "-U"),
    "-std": ("--std", "-std"),
    "-x": ("--x", "-x"),
    "@": ("--options-file", "-optf", "@"),
    "host": ("--compiler-options", "-Xcompiler"),
    "ignored": ("-o", "-MF", "-MT", "-Xptxas", "-Xlinker", "-Xcudafe", "-ccbin"),
}
_PATHS = ("-I", "-isystem", "-iquote", "-include")


class Source(NamedTuple):
    path: Path
    language: str | None
    flags: tuple[str, ...] = ()
    std: str | None = None
    root: Path | None = None  # the folder that was named, if the file itself was not
    spare: bool = False  # another file includes it, or the folder's build file does not name it
    hints: tuple[Path, ...] = ()  # where the build file looks for headers
    unfollowed: tuple[str, ...] = ()  # how its build differs, as in "with -m32"
    gpus: tuple[str, ...] = ()  # that it is built for


def collect(options: Options) -> list[Source]:
    """Named files take their flags from the database. With none named, all of its files are taken."""
    known = _database(options.build_dir) if options.build_dir else {}
    found = [source for name in options.files if name.is_dir() for source in _folder(name, known)]
    found += [Source(name, _language(name)) for name in options.files if not name.is_dir()]
    chosen = {s.path.resolve(): known.get(s.path.resolve(), s)._replace(path=s.path) for s in found}
    if not (chosen or known):
        raise UsageError("name a source file or a folder, or pass -p with a build folder")
    return list((chosen or known).values())


def _language(path: Path) -> str | None:
    return LANGUAGES.get(path.suffix) or LANGUAGES.get(path.suffix.lower())


def _folder(folder: Path, known: dict[Path, Source]) -> list[Source]:
    """Its sources, without hidden or CMake's own folders, and those from elsewhere that its Makefile compiles."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if os.path.isfile(path)
        and (_language(path) or path.suffix == ".h" or (known and path.resolve() in known))
        and not any(part.startswith(".") or part == "CMakeFiles" for part in path.relative_to(folder).parts)
    ]
    found = [path for path in files if (path.resolve() in known if known else path.suffix.lower() in _COMPILED)]
    if not found:
        raise NothingToCheck(f"{folder} holds no CUDA, C or C++ source")
    included = set() if known else {p for path in files for p in _included(path, found)}
    build = build_files.read(folder)
    listed = [path for path in found if build and build.names(path) and path not in included] or found
    loaded = [] if known else _loaded(files)
    sources = [Source(p, _language(p), root=folder, spare=p in included or p not in listed) for p in found]
    inside = {path.resolve() for path in files}
    borrowed = [path for path in build.sources() if path.resolve() not in inside] if build and not known else []
    sources += [Source(path, _language(path), root=folder, spare=True) for path in borrowed]
    return sources + [Source(path, "cuda", root=folder) for path in loaded]


def _loaded(files: list[Path]) -> list[Path]:
    """Headers of kernels that no file includes and some string names, as for NVRTC."""
    headers = [path for path in files if path.suffix in (".cuh", ".h") and "__global__" in _text(path)]
    lines = [line for path in files if headers for line in _text(path).splitlines() if 'h"' in line or "h>" in line]

    def is_loaded(header: Path) -> bool:
        mentions = [line for line in lines if re.search(rf'["</]{re.escape(header.name)}[">]', line)]
        return bool(mentions) and not any(line.lstrip().startswith(("#", "//", "*")) for line in mentions)

    return list(filter(is_loaded, headers))


def _included(path: Path, sources: list[Path]) -> Iterator[Path]:
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">\0\n]+\.[cC](?:u|pp|c|xx)?)[">]', _text(path), re.MULTILINE):
        named = [source for source in sources if source.name == name.rpartition("/")[2]]
        beside = [source for source in named if os.path.realpath(source) == os.path.realpath(path.parent / name)]
        yield from beside or (source for source in sources if f"/{source}".endswith(f"/{name}"))


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _database(build_dir: Path) -> dict[Path, Source]:
    path = build_dir / "compile_commands.json" if build_dir.is_dir() else build_dir
    if not path.exists():
        raise UsageError(f"{path} does not exist; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    sources: dict[Path, Source] = {}
    try:
        for entry in json.loads(_text(path)):
            folder = path.parent / entry["directory"]
            words = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
            source = from_command(folder / entry["file"], words, folder)
            if source.language:
                sources.setdefault(source.path.resolve(), source)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        problem = f"an entry lacks {error}" if isinstance(error, KeyError) else str(error)
        raise UsageError(f"{path} is not a compilation database: {problem}") from None
    if not sources:
        raise UsageError(f"{path} lists no CUDA, C or C++ source")
    return sources


def from_command(path: Path, words: list[str], folder: Path) -> Source:
    is_nvcc = any(Path(word).stem == "nvcc" for word in words[:2])
    language, std, processor = _language(path), None, targets.processor(words)
    flags, unfollowed = targets.default_flags(processor), [f"for {processor}"] * bool(processor)
    gpus: dict[str, None] = {}
    for flag, value in _flags(words[1:], folder, is_nvcc, 0):
        if flag == "-x":
            language = {"cu": "cuda", "cuda": "cuda", "c": "c", "c++": "c++"}.get(value)
        elif flag == "-std":
            std = value
        elif flag == "gpu":
            gpus[value] = None
        elif flag == "unfollowed":
            unfollowed.append(f"with {value}")
        elif flag == "-include":
            flags += [flag, str(folder / value) if (folder / value).exists() else value]
        elif flag not in _PATHS:
            flags.append(flag + value)
        elif not (folder / value / "crt" / "host_defines.h").exists():  # another toolkit's headers clash with ours
            flags += [flag, str(folder / value)]
    return Source(path, language, tuple(flags), std, unfollowed=tuple(unfollowed), gpus=tuple(gpus))


def _flags(words: list[str], folder: Path, is_nvcc: bool, depth: int) -> Iterator[tuple[str, str]]:
    if depth > _DEEPEST_RESPONSE_FILE:
        raise UsageError(f"response files in {folder} nest deeper than the limit of {_DEEPEST_RESPONSE_FILE}")
    yield from ((flag[:2], flag[2:]) for flag in (*build_files.fast_math_flags(words), *flags_among(words)))
    yield from (("gpu", gpu) for gpu in targets.gpus(words))
    rest = iter(words)
    for word in rest:
        if word in targets.SIGNS_OF_CHAR:
            yield word[:2], word[2:]
        elif targets.is_not_followed(word):
            yield "unfollowed", word
        elif word.startswith("-Wp,"):
            yield from _flags(word.split(",")[1:], folder, False, depth + 1)
        found = next(((f, s) for f, spellings in _SPELLINGS.items() for s in spellings if word.startswith(s)), None)
        if found is None:
            continue
        flag, spelling = found
        value = word.removeprefix(spelling).removeprefix("=") or next(rest, "")
        # nvcc takes a list wherever it takes one value; a backslash keeps a comma.
        for item in [v.replace("\\,", ",") for v in re.split(r"(?<!\\),", value)] if is_nvcc else [value]:
            if flag == "@":
                yield from _flags(shlex.split(_text(folder / item)), folder, is_nvcc, depth + 1)
            elif flag == "host":
                yield from _flags(shlex.split(item), folder, False, depth + 1)
            elif flag != "ignored" and item:
                yield flag, item
