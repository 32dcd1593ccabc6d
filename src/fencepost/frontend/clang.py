"""Runs clang on the user's files: one pass for C and C++, a host and a device pass for CUDA."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from fencepost.config import Options
from fencepost.errors import UsageError
from fencepost.frontend.toolchain import CUDA_VERSION, LLVM_MAJOR, Toolchain

OWN_HEADERS = Path(__file__).parent / "include"
MAX_SOURCE_BYTES = 32 * 2**20
_LANGUAGES = {".c": "c", ".cu": "cuda", ".cuh": "cuda"} | dict.fromkeys((".cpp", ".cc", ".cxx", ".C", ".hpp"), "c++")
# -O1 makes clang emit lifetime markers and inline bodies. The optimiser stays off: it deletes faults.
_COMMON = "-c -emit-llvm -g -fno-discard-value-names -O1 -Xclang -disable-llvm-passes -w -fno-color-diagnostics"
_COMMON += " --no-default-config -ferror-limit=1 -U_FORTIFY_SOURCE -ffp-contract=off -fdebug-compilation-dir=. -o -"


class Unit(NamedTuple):
    path: Path
    side: str  # host or device
    bitcode: bytes


def compile_all(toolchain: Toolchain, options: Options) -> list[Unit]:
    files = list({path.resolve(): path for path in options.files}.values())
    passes = [(path, side) for path in files for side in _sides(path)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda job: _compile(toolchain, options, *job), passes))


def _sides(path: Path) -> tuple[str, ...]:
    try:
        with path.open("rb") as file:
            source = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(source) > MAX_SOURCE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB")
    if b"\0" in source:
        raise UsageError(f"{path} holds NUL bytes: it is binary or UTF-16, not source text that clang reads")
    if not source.decode("utf-8-sig", "replace").strip():
        raise UsageError(f"{path} is empty")
    if path.suffix not in _LANGUAGES:
        raise UsageError(f"cannot tell the language of {path}: expected one of {' '.join(_LANGUAGES)}")
    return ("host", "device") if _LANGUAGES[path.suffix] == "cuda" else ("host",)


def _compile(toolchain: Toolchain, options: Options, path: Path, side: str) -> Unit:
    language = _LANGUAGES[path.suffix]
    command = [str(toolchain.clang), *_COMMON.split(), *toolchain.c_flags, "-x", language]
    if language != "c":
        command += [*toolchain.cxx_flags, "-Wno-c++11-narrowing", "-Wno-register"]
    if options.std and ("++" in options.std) == (language != "c"):
        command.append(f"-std={options.std}")
    if language == "cuda":
        command += _cuda_flags(toolchain, options, side)
    for folder in toolchain.cuda_includes:
        command += ["-isystem", str(folder)]
    command += ["-idirafter", str(OWN_HEADERS)]
    command += [f"-I{folder}" for folder in options.include_dirs] + [f"-D{define}" for define in options.defines]
    # A name that starts with - or @ would be read as an option or a response file.
    name = os.path.join(".", path) if str(path)[0] in "-@" else str(path)
    done = subprocess.run([*command, name], capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise UsageError(_explain(path, done.stderr.decode(errors="replace")))
    return Unit(path, side, done.stdout)


def _cuda_flags(toolchain: Toolchain, options: Options, side: str) -> list[str]:
    wrappers = toolchain.clang.parent.parent / "lib" / "clang" / str(LLVM_MAJOR) / "include" / "cuda_wrappers"
    return [
        *(f"--cuda-{side}-only", f"--cuda-gpu-arch={options.arch}", "--cuda-feature=+ptx87"),
        *("-nocudainc", "-nocudalib", "-Xclang", f"-target-sdk-version={CUDA_VERSION}"),
        *("-isystem", str(wrappers), "-include", "__clang_cuda_runtime_wrapper.h"),
    ]


def _explain(path: Path, stderr: str) -> str:
    noise = ("too many errors emitted", " generated")
    lines = [line for line in stderr.splitlines() if not any(n in line for n in noise)]
    missing = re.search(r"'([^']+)' file not found", stderr)
    hint = [f"Pass -I with the folder that holds {missing[1]}."] if missing else []
    return "\n".join([f"{path} does not compile", *(line[:300] for line in lines[:16]), *hint])
