"""Finds PyTorch's headers, without importing it, and gives the flags with which an extension's files compile."""

from __future__ import annotations

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

from fencepost.errors import UsageError

_OVERLAY = Path(__file__).parent / "include" / "pytorch"
PRELUDE = _OVERLAY / "fencepost_torch.h"
_HEADER = re.compile(r"'(torch|ATen|c10|THC)/[^']+' file not found|'pybind11/pybind11.h' file not found")
_MARK = "-DFENCEPOST_TORCH="
# As torch.utils.cpp_extension passes them. Many projects undefine them again, so they are tried second.
_NO_HALF_OPERATORS = tuple(
    f"-D__CUDA_NO_{what}__"
    for what in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
)


def _python_headers() -> tuple[str, str]:
    return "-idirafter", sysconfig.get_path("include")


def remedies(flags: Sequence[str], error: str) -> Iterator[tuple[str, ...]]:
    """Further flags for a file that has failed with this error, and that has `flags` so far."""
    if "'Python.h'" in error:
        yield _python_headers()
    if root_in(flags) is None:
        if any(os.path.isfile(_folder(flag) / "ATen" / "ATen.h") for flag in flags if flag.startswith("-I")):
            return  # a source tree of PyTorch, whose headers do not mix with an installation's
        if _HEADER.match(error) and (root := next(_installations(), None)):
            yield (f"{_MARK}{root}",)
        elif _HEADER.match(error) and "pybind11" not in error:
            raise UsageError(
                f"{error}, and PyTorch is not installed here. Activate its environment, run `pip install torch` "
                "(a CPU build will do), or pass -I with the folder torch/include."
            )
        return
    if re.search(r"(?i)(ambiguous|redefinition).*(half|bfloat16|operator)", error):
        yield _NO_HALF_OPERATORS
    if re.search(r"(?i)cublas|cusparse|cusolver|cudnn|at::cuda", error):
        yield ("-DFENCEPOST_WHOLE_CUDA_CONTEXT",)
    if re.search(r"undeclared identifier 'CHECK_(EQ|NE|[LG][ET])'", error):
        yield "-include", str(_OVERLAY / "fencepost_torch_comparisons.h")
    if "unknown type name 'extension'" in error:  # PYBIND11_MODULE, which <torch/torch.h> brings to an extension
        yield "-include", str(_OVERLAY / "pybind11" / "pybind11.h")
    if re.search(r"pybind11|enumeration redeclared|'py'|'_?Py[A-Z_]", error):
        yield *_python_headers(), "-DFENCEPOST_WHOLE_TORCH", "-DFENCEPOST_WHOLE_PYBIND"
    if re.search(r"torch|'(at|c10)\b|autograd|AutogradContext|variable_list|no viable overloaded", error):
        yield ("-DFENCEPOST_WHOLE_TORCH",)


def root_in(flags: Sequence[str]) -> Path | None:
    """The folder torch/include, if these flags are those of a file that uses PyTorch."""
    marked = (Path(flag.removeprefix(_MARK)) for flag in flags if flag.startswith(_MARK))
    return next(marked, None) or next(filter(_is_root, map(_folder, flags)), None)


def split(flags: Sequence[str], root: Path) -> tuple[list[str], list[str]]:
    """The flags that the prelude is compiled with, and the file's own without those that name PyTorch's folders."""
    own: list[str] = []
    for flag in flags:
        if _folder(flag).is_relative_to(root) and not flag.startswith(_MARK):
            if not flag.startswith("-I") and own:
                own.pop()
        elif not flag.startswith("-D_GLIBCXX_USE_CXX11_ABI"):
            own.append(flag)
    folders = (_OVERLAY, root, root / "torch" / "csrc" / "api" / "include")
    common = [word for folder in folders for word in ("-isystem", str(folder))]
    return [*common, "-fpch-instantiate-templates"], [*own, "-DTORCH_EXTENSION_NAME=extension", "-DWITH_CUDA"]


def standard(root: Path) -> str:
    """The one that this PyTorch builds extensions with."""
    builder = root.parent / "utils" / "cpp_extension.py"
    return "c++20" if builder.is_file() and b"-std=c++20" in builder.read_bytes() else "c++17"


def is_header(path: str) -> bool:
    """Whether a file is PyTorch's rather than the user's."""
    return any(_is_root(folder) for folder in Path(path).parents if folder.name == "include")


def _folder(flag: str) -> Path:
    return Path(flag.removeprefix("-I")).absolute()


def _is_root(folder: Path) -> bool:
    """Of an installation. A source tree of PyTorch has no generated headers."""
    return os.path.isfile(folder / "ATen" / "core" / "TensorBody.h")


def _installations() -> Iterator[Path]:
    """The active environment comes first, because fencepost may have one of its own."""
    python = shutil.which("python") or shutil.which("python3")
    prefixes = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")]
    packages = [folder for prefix in filter(None, prefixes) for folder in _package_folders(Path(prefix))]
    packages += [*map(Path, sys.path), *_package_folders(Path(".venv"))]
    packages += _package_folders(Path(python).parent.parent) if python else []
    return filter(_is_root, ((folder / "torch" / "include").absolute() for folder in packages))


def _package_folders(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("lib*/python3*/*-packages"))
