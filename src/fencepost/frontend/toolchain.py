"""Finds or installs clang, libLLVM and the CUDA headers."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fencepost.config import cache_dir
from fencepost.errors import UsageError
from fencepost.frontend import cuda_headers

LLVM_MAJOR = 22
CUDA_VERSION = "12.9"
_SPECS = [
    f"clang-{LLVM_MAJOR}",
    f"cuda-version {CUDA_VERSION}.*",
    "cuda-cudart-dev_linux-64",
    "cuda-crt-dev_linux-64",
    "cuda-cccl_linux-64",
    "libstdcxx-devel_linux-64 14.*",
    "sysroot_linux-64 2.28.*",
]
# Nothing is ever linked, so the runtime libraries that these packages hold are dead weight.
# Where the machine's own compiler would look. The toolchain has its own C library, so they are searched last.
SYSTEM_FOLDERS = ("/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include")
_UNUSED_PACKAGES = ("compiler-rt", "cuda-cudart-static", "tzdata")
_FOLDER = f"toolchain-{LLVM_MAJOR}-{CUDA_VERSION}-1"
_TARGET = "x86_64-conda-linux-gnu"
# Headers that go in front of NVIDIA's and the C++ library's own, and put contracts in place of some of their functions.
_OVERLAY = Path(__file__).parent / "include" / "overlay"

Announce = Callable[[str], None]


@dataclass(frozen=True)
class Toolchain:
    clang: Path
    libllvm: Path
    c_flags: tuple[str, ...]
    cxx_flags: tuple[str, ...]
    cuda_includes: tuple[Path, ...]


def libraries_dir() -> Path:
    return cache_dir() / f"libraries-{CUDA_VERSION}"


def ensure(clang: str | None = None, announce: Announce | None = None) -> Toolchain:
    """The system toolchain around `clang` if one is named, else the cached one, installed if need be."""
    if clang:
        return _system(clang)
    prefix = cache_dir() / _FOLDER
    if not prefix.is_dir():
        _install(prefix, announce)
    return _installed(prefix)


def _installed(prefix: Path) -> Toolchain:
    try:
        cxx = next(prefix.glob(f"lib/gcc/{_TARGET}/*/include/c++"))
        libllvm = next(prefix.glob(f"lib/libLLVM.so.{LLVM_MAJOR}*"))
    except StopIteration:
        raise UsageError(f"the toolchain in {prefix} is incomplete; delete it and run `fencepost setup`") from None
    return Toolchain(
        clang=prefix / "bin" / f"clang-{LLVM_MAJOR}",
        libllvm=libllvm,
        c_flags=(f"--target={_TARGET}", f"--sysroot={prefix / _TARGET / 'sysroot'}"),
        cxx_flags=tuple(f for d in (cxx, cxx / _TARGET, cxx / "backward") for f in ("-stdlib++-isystem", str(d))),
        cuda_includes=_around(_OVERLAY / "cccl", prefix / "targets" / "x86_64-linux" / "include"),
    )


def _around(*cuda_includes: Path) -> tuple[Path, ...]:
    return _OVERLAY, *cuda_includes, *cuda_headers.folders(libraries_dir())


def _install(prefix: Path, announce: Announce | None) -> None:
    """Builds the prefix under another name and renames it, so that `prefix` is either whole or absent."""
    import filelock

    staging = prefix.with_name(prefix.name + ".partial")
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(prefix.with_name(prefix.name + ".lock")):
            if prefix.is_dir():
                return
            if announce:
                announce(f"Installing clang {LLVM_MAJOR} and the CUDA headers into {prefix} (once, about 140 MB)")
            shutil.rmtree(staging, ignore_errors=True)
            _download(staging / "prefix", prefix, staging / "downloads", show_progress=announce is not None)
            (staging / "prefix").rename(prefix)
            shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise UsageError(f"cannot install the toolchain: {error}\nSet FENCEPOST_CACHE to a writable folder.") from None


def _download(staging: Path, final: Path, downloads: Path, show_progress: bool) -> None:
    import asyncio

    import rattler

    async def fetch() -> None:
        records = await rattler.solve(
            [os.environ.get("FENCEPOST_CHANNEL", "conda-forge")],
            _SPECS,
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            [r for r in records if not r.name.normalized.startswith(_UNUSED_PACKAGES)],
            staging,
            cache_dir=downloads,
            alternative_target_prefix=final,
            execute_link_scripts=False,
            show_progress=show_progress,
        )

    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        raise UsageError(
            f"cannot download the toolchain from conda-forge: {error}\n"
            "Connect to the network and run `fencepost setup`, set FENCEPOST_CHANNEL to a mirror, "
            f"or pass --clang with a system clang {LLVM_MAJOR}."
        ) from None


def _system(name: str) -> Toolchain:
    found = shutil.which(name)
    if not found:
        raise UsageError(f"--clang {name}: no such program")
    clang = Path(found).resolve()
    version = subprocess.run([clang, "-dumpversion"], capture_output=True, text=True, errors="replace").stdout.strip()
    if version.split(".")[0] != str(LLVM_MAJOR):
        raise UsageError(f"--clang {name}: need clang {LLVM_MAJOR}, found version '{version}'")
    libraries = sorted(clang.parent.parent.glob("lib*/libLLVM*.so*"))
    libllvm = next((p for p in libraries if str(LLVM_MAJOR) in p.resolve().name), None)
    if libllvm is None:
        raise UsageError(f"--clang {name}: no libLLVM {LLVM_MAJOR} in {clang.parent.parent / 'lib'}")
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    includes = [Path(root, "include") for root in roots if root and Path(root, "include", "cuda_runtime.h").exists()]
    return Toolchain(clang, libllvm, (), (), _around(*(d for i in includes[:1] for d in (i, i / "cccl"))))
