"""Headers of NVIDIA's libraries, and a few others: copied from an installation, or else fetched from conda-forge."""

from __future__ import annotations

import os
import re
import shutil
import site
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from fencepost.errors import UsageError

# Packages that hold headers and no binaries, and the patterns of the headers' names.
_PACKAGES = {
    "libcublas-dev": ("cublas*.h", "nvblas.h"),
    "libcudnn-dev": ("cudnn*.h",),
    "libcurand-dev": ("curand*.h",),
    "libcusparse-dev": ("cusparse*.h",),
    "libcufft-dev": ("cufft*.h", "cudalibxt.h"),
    "libcusolver-dev": ("cusolver*.h",),
    "libnpp-dev": ("npp*.h",),
    "libnvjpeg-dev": ("nvjpeg.h",),
    "libnvjitlink-dev": ("nvJitLink.h",),
    "cuda-nvrtc-dev": ("nvrtc.h",),
    "cuda-nvml-dev": ("nvml.h",),
    "cuda-nvtx-dev": ("nvtx3/*",),
    "cuda-profiler-api": ("cuda_profiler_api.h", "cudaProfiler.h"),
}
# A project may bring its own copy of these, which comes first. The versions to fetch, and the folder of the headers.
_OF_OTHERS = {
    "eigen": ("3.4.*", "eigen3"),
    "glm": ("1.0.*", "glm"),
    "libboost-headers": ("1.86.*", "boost"),
    "fmt": ("11.*", "fmt"),
}
_STOOD_IN = shutil.ignore_patterns("program_options.hpp")  # a fetched copy would hide its stand-in


def folders(root: Path) -> tuple[Path, ...]:
    """All belong on the include path. Each is either whole or absent."""
    return tuple(root / package for package in _PACKAGES)


def package_of(header: str) -> str | None:
    if ".." in header:
        return None
    return next((name for name, patterns in _PACKAGES.items() if any(fnmatch(header, p) for p in patterns)), None)


def of_others(root: Path, header: str, cuda_version: str) -> Path | None:
    """The folder to search for a header such as Eigen's. Without a network, its file is one that does not compile."""
    inner = "eigen3" if header.startswith(("Eigen/", "unsupported/Eigen/")) else ""
    path = os.path.normpath(os.path.join(inner, header))
    for package, (_, folder) in _OF_OTHERS.items():
        with suppress(UsageError):
            if path.startswith(f"{folder}/"):
                return provide(root, package, path, cuda_version) / inner
    return None


def is_of_others(root: Path, file: str) -> bool:
    return any(Path(file).is_relative_to(root / package) for package in _OF_OTHERS)


def provide(root: Path, package: str, header: str, cuda_version: str) -> Path:
    import filelock

    folder, staging = root / package, root / f"{package}.partial"
    try:
        root.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(root / f"{package}.lock"):
            if not folder.is_dir():
                shutil.rmtree(staging, ignore_errors=True)
                source = _installed(header, cuda_version) or _download(package, header, cuda_version, staging)
                _copy(source, staging / "headers", _PACKAGES.get(package) or (f"{_OF_OTHERS[package][1]}/*",))
                (staging / "headers").rename(folder)
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise UsageError(f"cannot store {header}: {error}\nSet FENCEPOST_CACHE to a writable folder.") from None
    return folder


def _copy(source: Path, to: Path, patterns: tuple[str, ...]) -> None:
    """Only the library's own headers, because a toolkit's runtime headers clash with the toolchain's."""
    to.mkdir(parents=True)
    for pattern in patterns:
        if pattern.endswith("/*"):
            shutil.copytree(source / pattern[:-2], to / pattern[:-2], ignore=_STOOD_IN)
        else:
            for path in source.glob(pattern):
                shutil.copyfile(path, to / path.name)


def _installed(header: str, cuda_version: str) -> Path | None:
    return next((f for f in _candidates() if (f / header).is_file() and not _is_newer(f, cuda_version)), None)


def _candidates() -> Iterator[Path]:
    roots = [os.environ.get(name) for name in ("CUDNN_PATH", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
    for root in filter(None, (*roots, "/usr/local/cuda", "/usr")):
        yield from (Path(root, tail) for tail in ("include", "targets/x86_64-linux/include"))
    yield Path("/usr/include/x86_64-linux-gnu")
    for packages in site.getsitepackages():
        yield from sorted(Path(packages).glob("nvidia/*/include"))


def _is_newer(folder: Path, cuda_version: str) -> bool:
    """The libraries of a later major version use types that the toolchain's runtime headers lack."""
    runtime = folder / "cuda.h"
    text = runtime.read_text(errors="replace") if runtime.is_file() else ""
    found = re.search(r"define CUDA_VERSION (\d+)\d{3}", text) or re.fullmatch(r"cu(\d+)", folder.parent.name)
    return found is not None and int(found[1]) > int(cuda_version.partition(".")[0])


def _download(package: str, header: str, cuda_version: str, staging: Path) -> Path:
    import asyncio

    import rattler
    from rattler.package_streaming import download_and_extract

    async def fetch() -> None:
        records = await rattler.solve(
            [os.environ.get("FENCEPOST_CHANNEL", "conda-forge")],
            [f"{package} {_OF_OTHERS[package][0]}"]
            if package in _OF_OTHERS
            else [package, f"cuda-version {cuda_version}.*"],
            gateway=rattler.Gateway(cache_dir=staging / "index"),
            platforms=["linux-64", "noarch"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        record = next(r for r in records if r.name.normalized == package)
        await download_and_extract(rattler.Client(), record.url, staging / "package", record.sha256)

    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        raise UsageError(
            f"{header} is not installed, and {package} cannot be downloaded from conda-forge: {error}\n"
            f"Connect to the network, set FENCEPOST_CHANNEL to a mirror, or pass -I with the folder of {header}."
        ) from None
    per_target = staging / "package" / "targets" / "x86_64-linux" / "include"
    return per_target if per_target.is_dir() else staging / "package" / "include"
