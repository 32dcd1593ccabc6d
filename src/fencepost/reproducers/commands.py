"""The commands that build a reproducer, and run it under the sanitizer that can see its fault."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from fencepost.config import cache_dir
from fencepost.frontend import processors
from fencepost.frontend.clang import OWN_HEADERS
from fencepost.frontend.cmake import headers
from fencepost.frontend.targets import SIGNS_OF_CHAR
from fencepost.frontend.toolchain import SYSTEM_FOLDERS
from fencepost.ir import spaces
from fencepost.ir.labels import RANK_COUNT
from fencepost.ir.nodes import Recipe
from fencepost.results import Finding

_SANITIZE = (
    "-fsanitize=address",
    "-fsanitize=signed-integer-overflow",
    "-fsanitize=alignment",
    "-fno-sanitize-recover=all",
)
_TORCH = (
    """$(python3 -c 'import sysconfig, torch; t = torch.__path__[0]; print("-I" + sysconfig.get_path("include"), """
    """f"-I{t}/include -I{t}/include/torch/csrc/api/include -L{t}/lib -Xlinker -rpath={t}/lib")') """
    "-Xlinker --no-as-needed -lc10 -ltorch_cpu -ltorch"
)


class Build:
    def __init__(self, finding: Finding, recipe: Recipe, folder: Path, stem: str) -> None:
        self.recipe, self._folder, self._stem = recipe, folder, stem
        limit = spaces.behind(finding.message)
        self._is_optimised = (
            finding.group == "large" or finding.kind == "misaligned" or bool(limit and limit.needs_optimiser)
        )
        self.uses_torch = any(re.search(r"/torch/include/?$", flag) for flag in recipe.flags)
        self.uses_cuda = "cuda" in recipe.needs or recipe.is_cuda
        self.is_c = recipe.home.endswith(".c")
        self.ranks = int(finding.witness.get(RANK_COUNT, 1)) if "mpi" in recipe.needs else 0
        self.wraps_main = "main" in recipe.needs
        on_device = finding.thread is not None or finding.recorded or finding.kind in ("invalid-launch", "empty-input")
        self.on_host = not self.uses_cuda or not (
            on_device or re.search(r"\b(global|managed|pinned|constant) (`|buffer)", finding.message)
        )
        self.wraps_malloc = self.on_host and finding.overrun is not None and not finding.overrun.size
        self.file = stem + (".cu" if recipe.is_cuda else ".c" if self.is_c else ".cpp")

    def _relative(self, path: str) -> str:
        relative = os.path.relpath(os.path.realpath(path), self._folder)
        return relative if relative.startswith(".") else f"./{relative}"

    def _flags(self) -> Iterator[str]:
        """The user's, without those that only got the file through clang."""
        flags = iter(self.recipe.flags)
        for flag in flags:
            if flag in ("-I", "-isystem", "-iquote", "-idirafter", "-include") or flag.startswith("-I"):
                path = (flag[2:] if flag.startswith("-I") else "") or next(flags)
                is_ours = path.startswith((str(cache_dir()), str(OWN_HEADERS))) or "/torch/include" in path
                if not (is_ours or path in SYSTEM_FOLDERS) or path.startswith(str(headers.folder())):
                    yield from (
                        ("-include", self._relative(path)) if flag == "-include" else (f"-I{self._relative(path)}",)
                    )
            elif flag.startswith(("-D", "-U")) and "FENCEPOST" not in flag:
                yield flag.replace(",", "\\,") if self.uses_cuda else flag
            elif flag.startswith("-std=") and not self.uses_torch and not (self.uses_cuda and "++" not in flag):
                yield flag.replace("gnu++", "c++") if self.uses_cuda else flag
            elif processors.flags_among([flag]) or flag in SIGNS_OF_CHAR:
                yield f"-Xcompiler={flag}" if self.uses_cuda else flag
            elif flag == "-fgpu-rdc":
                yield "-rdc=true"

    def command(self) -> str:
        """The optimiser may remove the access, so it runs only for gigabytes of work, and where the fault needs it."""
        recipe, host = self.recipe, list(_SANITIZE) * self.on_host
        if self.uses_cuda:
            words = [
                "nvcc",
                "-g",
                "-lineinfo" if self._is_optimised or self.on_host else "-G",
                "-arch=native",
                "--extended-lambda",
            ]
            words += ["--expt-relaxed-constexpr", *["-Xcompiler", ",".join(host)] * self.on_host]
            words += ["-ccbin", "mpicxx"] * bool(self.ranks)
        else:
            c, cxx = ("mpicc", "mpicxx") if self.ranks else ("cc", "c++")
            words = [c if self.is_c and all(file.endswith(".c") for file in recipe.others) else cxx, "-g", *host]
        words += [
            *self._flags(),
            *["-I."] * ("harness" in recipe.needs),
            self.file,
            *map(self._relative, recipe.others),
        ]
        words += ["-Xlinker", "--wrap=main"] * self.wraps_main + sorted(n for n in recipe.needs if n.startswith("-l"))
        words += [word for name in ("malloc", "calloc") for word in ("-Xlinker", f"--wrap={name}")] * self.wraps_malloc
        if not self.uses_torch:
            return shlex.join([*words, "-lm", "-o", self._stem])
        unbound = ["-Xcompiler"] * self.uses_cuda + [
            "-no-pie",
            "-Xlinker",
            "--unresolved-symbols=ignore-all",
        ]  # Python's
        cuda = " -lc10_cuda -ltorch_cuda" * self.uses_cuda
        return f"{shlex.join([*words, '-std=c++20', *unbound])} {_TORCH}{cuda} -o {self._stem}"

    def run(self) -> str:
        sanitizer = "compute-sanitizer --padding 4096 --error-exitcode 1 " * (not self.on_host)
        return f"mpiexec -n {self.ranks} " * bool(self.ranks) + f"{sanitizer}./{self._stem}"
