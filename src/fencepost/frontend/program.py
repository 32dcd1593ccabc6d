"""The modules of all files, linked by name and lowered on demand."""

import os
import re
import weakref
from collections.abc import Iterator
from pathlib import Path

from fencepost.config import Options
from fencepost.errors import UsageError
from fencepost.frontend import library
from fencepost.frontend import llvm as binding
from fencepost.frontend.builds import Build
from fencepost.frontend.clang import OWN_HEADERS, compile_contracts
from fencepost.frontend.declarations import Declarations
from fencepost.frontend.llvm import EXTERNAL_LINKAGE, KERNEL_CONVENTION
from fencepost.frontend.lower import STUB, lower
from fencepost.frontend.module import Module
from fencepost.frontend.toolchain import SYSTEM_FOLDERS, Toolchain, ensure, libraries_dir
from fencepost.ir import remainder
from fencepost.ir.nodes import Declared, Function, Global, Recipe, link_name
from fencepost.ir.types import of_the_runtime

_NEEDS = {
    "main": "main( |$)",
    "cuda": "(__)?cuda[A-Z]",
    "harness": "fencepost_",
    "-lcuda": "cu[A-Z]",
    "mpi": "fp_MPI_",
    "-lblas": "cblas_",
}
_NEEDS |= {
    f"-l{name}": f"{name}[A-Z]" for name in ("cublas", "cublasLt", "cudnn", "cufft", "curand", "cusparse", "nccl")
}
_NEEDS |= {f"-lnpp{part}": "npp[is][A-Z]" for part in ("c", "ial", "icc", "idei", "if", "ig", "im", "isu", "itc", "s")}
_CONSTRUCTORS = "host:llvm.global_ctors"
_DESTRUCTORS = "host:llvm.global_dtors"
_STRONG = 2  # the claim of a definition that is neither weak nor inline


class LinkedProgram:
    def __init__(self, toolchain: Toolchain, options: Options, build: Build) -> None:
        units, self.failures, self.notes, self.variant = build
        self._made_from = options, build
        self.files = list(dict.fromkeys(unit.path for unit in units))
        llvm = self._llvm = binding.load(toolchain.libllvm)
        context = llvm.ContextCreate()
        weakref.finalize(self, llvm.ContextDispose, context).atexit = False
        roots = (
            toolchain.clang.parent.parent / "lib",
            *toolchain.cuda_includes,
            libraries_dir(),
            OWN_HEADERS.parent,
            *map(Path, SYSTEM_FOLDERS),
        )
        sysroots = [Path(flag.partition("=")[2]) for flag in toolchain.c_flags if flag.startswith("--sysroot")]
        system = tuple(os.path.join(os.path.realpath(root), "") for root in (*roots, *sysroots))
        index = {path: i for i, path in enumerate(dict.fromkeys(unit.path for unit in units))}
        self._modules = [Module(llvm, context, unit, index[unit.path], system) for unit in units]
        self._declared: dict[Function, list[Declared]] = {}
        self._bodies: dict[str, Module] = {}
        self._owners: dict[str, Module] = {}
        for module in self._modules:
            for name in self._repeated(module) if module.side == "device" else ():
                module.make_private(name)
            self._link(module)
        linked: list[Path] = []
        while wanted := [path for path in library.needed(self._symbols()) if path not in linked]:
            linked.append(wanted[0])
            for unit in compile_contracts(toolchain, options, wanted[0]):
                self._modules.append(Module(llvm, context, unit, len(index) + len(linked), system))
                self._link(self._modules[-1], is_contract=True)
        self._functions: dict[str, Function] = {}
        self._variables: dict[str, Global] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Another machine links it again, with its own toolchain."""
        return _relinked, self._made_from

    def _symbols(self) -> Iterator[str]:
        return (link_name(name) for module in self._modules for name in (*module.functions, *module.variables))

    def _repeated(self, module: Module) -> list[str]:
        """The user's device functions and variables that an earlier file defines too, perhaps with other macros.

        Each file's device code is linked alone, so it keeps its own. Kernels are merged, along with their stubs.
        """
        llvm, names = self._llvm, []
        for name in module.functions.keys() & self._bodies.keys():
            place = module.function_place(handle := module.functions[name])
            if place and place.in_user_code and not llvm.IsDeclaration(handle):
                names += [name] * (llvm.GetFunctionCallConv(handle) != KERNEL_CONVENTION)
        for name in module.variables.keys() & self._owners.keys():
            claim = min(self._claim(module, name), self._claim(self._owners[name], name))
            is_in_function = claim > 0 and link_name(name).startswith("_ZZ")
            names += [name] * (is_in_function or claim == _STRONG)
        return sorted(names)

    def _claim(self, module: Module, variable: str) -> int:
        """Of the files that name it, one with the highest claim owns it."""
        if self._llvm.IsDeclaration(handle := module.variables[variable]):
            return 0
        return _STRONG if self._llvm.GetLinkage(handle) == EXTERNAL_LINKAGE else 1

    def _link(self, module: Module, is_contract: bool = False) -> None:
        for name, handle in module.functions.items():
            if self._llvm.IsDeclaration(handle):
                continue
            earlier = self._bodies.get(name)
            if earlier and is_contract:
                place = earlier.function_place(earlier.functions[name])
                if self._is_strong(module, name) and not (place and place.in_user_code):
                    self._bodies[name] = module
                continue
            if earlier and self._is_strong(earlier, name) and self._is_strong(module, name) and module.side == "host":
                files = f"{earlier.path} and {module.path}"
                raise UsageError(f"`{self.title(name)}` is defined in both {files}; name the files of one program")
            if not earlier or self._is_strong(module, name):
                self._bodies[name] = module
        for name in module.variables:
            if name not in self._owners or self._claim(module, name) >= max(self._claim(self._owners[name], name), 1):
                self._owners[name] = module

    def _is_strong(self, module: Module, name: str) -> bool:
        return bool(self._llvm.GetLinkage(module.functions[name]) == EXTERNAL_LINKAGE)

    def function(self, name: str) -> Function | None:
        if name not in self._functions and name in self._bodies:
            self._functions[name] = lower(self._bodies[name], name)
            self._functions |= self._bodies[name].assembled
        return self._functions.get(name)

    def variable(self, name: str) -> Global | None:
        if name not in self._variables and name in self._owners:
            found = self._owners[name].variable(name)
            is_foreign = found.image is None and link_name(name).startswith("_ZTI")
            self._variables |= {v.name: v for v in (of_the_runtime(found) if is_foreign else [found])}
        return self._variables.get(name)

    def exported_variables(self, by_system: bool = False) -> list[str]:
        """Those that code in other files can change by name. The system's libraries know none that the user defines."""
        handles = {name: module.variables[name] for name, module in self._owners.items()}
        external = [name for name, handle in handles.items() if self._llvm.GetLinkage(handle) == EXTERNAL_LINKAGE]
        if by_system:
            external = [
                n for n in external if self._owners[n].path not in self.files or self._llvm.IsDeclaration(handles[n])
            ]
        return [name for name in external if not self._llvm.IsGlobalConstant(handles[name])]

    def homes(self, entry: Function) -> frozenset[Path]:
        """The files that the linker has taken the entry's functions and variables from, inline ones aside."""
        functions = [entry, *remainder.addressed(self, entry)]
        blocks = remainder.blocks_under(self, [block for function in functions for block in function.blocks])
        names = [function.name for function in (*functions, *remainder.functions_under(self, blocks))]
        modules = [self._bodies[n] for n in names if n in self._bodies and self._is_strong(self._bodies[n], n)]
        modules += [self._owners[name] for name in remainder.variables_under(self, blocks) if name in self._owners]
        return frozenset(module.path for module in modules)

    def title(self, name: str) -> str:
        return self._llvm.demangle(link_name(name))

    def recipe(self, name: str) -> Recipe | None:
        units = [
            unit for unit in self._made_from[1].units if name in self._bodies and unit.path == self._bodies[name].path
        ]
        if not units:
            return None
        symbols = " ".join(
            link_name(name) for module in self._modules if module.path in self.files for name in module.functions
        )
        needs = frozenset(need for need, pattern in _NEEDS.items() if re.search(rf"(^| )({pattern})", symbols))
        others = tuple(str(file) for file in self.files if file != units[0].path)
        return Recipe(str(units[0].path), others, units[0].flags, len(units) > 1, needs)

    def on_device(self, host_name: str) -> str:
        """The kernel behind a launch stub, or the device variable behind its host shadow."""
        side, _, name = host_name.partition(":")
        head, stub, tail = name.partition(STUB)
        digits = re.search(r"\d*$", head)[0] if stub else ""  # type: ignore[index]
        # The stub's length may follow a name that itself ends in digits, so try each split.
        splits = range(len(head) - len(digits), len(head))
        names = [f"{head[:i]}{int(head[i:]) - len(STUB)}{tail}" for i in splits] or [head + tail]
        candidates = [f"{prefix}:{n}" for n in names for prefix in (side.replace("host", "device"), "device")]
        return next((c for c in candidates if c in self._bodies or c in self._owners), candidates[0])

    def constructors(self) -> list[Function]:
        """By priority, which each record holds in front of its function, and then in the order of the files."""
        found = []
        for module in self._modules:
            if _CONSTRUCTORS in module.variables and (image := module.variable(_CONSTRUCTORS).image):
                found += [(int.from_bytes(image.data[at - 8 : at - 4], "little"), s.name) for at, s in image.addresses]
        return [function for _, name in sorted(found, key=lambda pair: pair[0]) if (function := self.function(name))]

    def has_destructors(self) -> bool:
        return any(_DESTRUCTORS in module.variables for module in self._modules)

    def declared(self, function: Function) -> list[Declared]:
        if not function.params:
            return []
        if function not in self._declared:
            module = self._bodies[function.name]
            types = Declarations(self._llvm, module.context).of(module.functions[function.name])
            self._declared[function] = [types.get(p.name.partition(".coerce")[0], Declared()) for p in function.params]
        return self._declared[function]

    def user_functions(self) -> Iterator[tuple[str, bool]]:
        """Each host function written in the user's files, and whether other files can call it."""
        for name, module in self._bodies.items():
            place = module.function_place(module.functions[name]) if module.side == "host" else None
            if place and place.in_user_code and place.line and STUB not in name and "_GLOBAL__sub" not in name:
                yield name, self._is_strong(module, name)

    def kernel_names(self) -> list[str]:
        return [self.on_device(name) for name in self._bodies if STUB in name]

    def kernels(self) -> list[str]:
        return list(map(self.title, self.kernel_names()))


def _relinked(options: Options, build: Build) -> LinkedProgram:
    return LinkedProgram(ensure(options.clang), options, build)
