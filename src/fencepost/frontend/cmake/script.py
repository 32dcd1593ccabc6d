"""Follows a project's CMake files as far as they only set variables. Nothing is run.

Errs toward unknown, as a variable is if it is set under an unknown condition, in a loop, or by a command with no model.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from fencepost.frontend.cmake.conditions import holds
from fencepost.frontend.cmake.syntax import UNKNOWN, Command, Word, bounded, commands, expanded, items
from fencepost.frontend.toolchain import CUDA_VERSION

BUILD = Path("/<build>")  # stands for the build folder
_LONGEST_TEXT, _MOST_STEPS = 2**20, 200_000
_BLOCKS = ("if", "foreach", "while", "function", "macro")
_ONLY_READS = re.compile(r"message|mark_as_advanced|install|export|source_group|(cuda_)?add_\w+|(target|set)_\w+")
_OF_PACKAGE = re.compile(r"([^_]+)_\w*(FOUND|VERSION|DIR|LIB|FLAGS|DEFINITIONS|ROOT|EXECUTABLE)\w*")
_PRESET = {
    "UNIX": "1",
    "LINUX": "1",
    "CMAKE_SYSTEM_NAME": "Linux",
    "CMAKE_SIZEOF_VOID_P": "8",
    "CMAKE_CUDA_COMPILER": "nvcc",
    "CMAKE_CUDA_COMPILER_VERSION": CUDA_VERSION,
    "CMAKE_BUILD_TYPE": "",
    **{f"CMAKE_{language}_FLAGS": "" for language in ("C", "CXX", "CUDA")},
}
_UNSET = "\0"  # hides a preset value

Handler = Callable[[list[str]], None]


class _Returns(Exception):
    pass


class TooLong(Exception):
    pass


def text_of(path: Path) -> str:
    """Empty for anything but a plain file."""
    with suppress(OSError):
        if path.is_file():
            if path.stat().st_size > _LONGEST_TEXT:
                raise TooLong
            return path.read_text(encoding="utf-8-sig", errors="surrogateescape").replace("\0", "")
    return ""


class Script:
    def __init__(self, top: Path, handlers: dict[str, Handler], left: Callable[[], None]) -> None:
        """`handlers` serve further commands, and `left` is called at the end of each folder."""
        self.top = self.folder = top
        self.doubts = self._may_have_returned = False  # whether the present command is run at all
        self._scope = _PRESET | {"CMAKE_SOURCE_DIR": str(top), "CMAKE_BINARY_DIR": str(BUILD)}
        self._outer, self._cache = dict[str, str](), dict[str, str]()
        self._packages = set[str]()
        self._defined: dict[str, tuple[bool, list[str], list[Command]]] = {}
        self._steps, self._left = 0, left
        self._handlers = handlers | {
            "set": self._set,
            "unset": self._set,
            "option": self._option,
            "list": self._list,
            "string": self._string,
            "project": self._project,
            "find_package": self._find_package,
            "include": self._include,
            "add_subdirectory": lambda args: self.enter(self.path(args[0])),
        }

    def lookup(self, name: str) -> str | None:
        value = self._scope.get(name, _UNSET)
        if value == _UNSET and (value := self._cache.get(name, _UNSET)) == _UNSET:
            package = _OF_PACKAGE.fullmatch(name.upper())
            return UNKNOWN if name.startswith("CMAKE_") or (package and package[1] in self._packages) else None
        return value

    def path(self, name: str) -> Path:
        return Path(os.path.normpath(self.folder / name))

    @property
    def build_folder(self) -> Path:
        return BUILD / os.path.relpath(self.folder, self.top)

    def enter(self, folder: Path) -> None:
        """What a folder sets matters only to its own files, and for those it has been entered."""
        with self._mode(folder=folder, _outer=self._scope, _scope=dict(self._scope), doubts=False):
            self._scope |= {"CMAKE_CURRENT_SOURCE_DIR": str(folder), "CMAKE_CURRENT_BINARY_DIR": str(self.build_folder)}
            self._read(folder / "CMakeLists.txt")
            self._left()

    @contextmanager
    def _mode(self, **changes: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(before)

    def _read(self, path: Path) -> None:
        self.spend(len(text := text_of(path)) // 20)
        before, self._scope["CMAKE_CURRENT_LIST_DIR"] = self.lookup("CMAKE_CURRENT_LIST_DIR"), str(path.parent)
        self._run_to_return(list(commands(text)))
        self._scope["CMAKE_CURRENT_LIST_DIR"] = before or UNKNOWN

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooLong

    def _run_to_return(self, body: list[Command]) -> None:
        with self._mode(doubts=self.doubts, _may_have_returned=False), suppress(_Returns):
            self._run(body)

    def _run(self, body: list[Command]) -> None:
        self.spend(len(body))
        rest = iter(body)
        for command in rest:
            self.doubts |= self._may_have_returned
            if command.name == "if":
                self._choose(_arms(command, rest))
            elif command.name in _BLOCKS:
                self._block(command, _arms(command, rest)[0][1])
            elif command.name == "return":
                if not self.doubts:
                    raise _Returns
                self._may_have_returned = True
            elif args := self._arguments(command):
                self._call(command.name, args)

    def _arguments(self, command: Command) -> list[str]:
        args = [word.text for word in expanded(command.words, self.lookup)]
        self.spend(len(args))
        return args or [""] * (command.name in self._defined)

    def _choose(self, arms: list[tuple[Command, list[Command]]]) -> None:
        doubts = self.doubts
        for head, body in arms:
            truth = holds([Word("1")] if head.name == "else" else expanded(head.words, self.lookup), self.lookup)
            doubts |= truth is None
            with self._mode(doubts=doubts):
                self._run([] if truth is False else body)
            if truth:
                return

    def _block(self, head: Command, body: list[Command]) -> None:
        name, *rest = self._arguments(head) or [""]
        if head.name in ("function", "macro"):
            self._defined[name.lower()] = head.name == "function", rest, body
            return
        with self._mode(doubts=True):
            self._assign(name if head.name == "foreach" else "", UNKNOWN)
            self._run(body)
            self._run(body)  # its conditions may rest on what the first round has set

    def _call(self, name: str, args: list[str]) -> None:
        if name in self._defined:
            is_function, params, body = self._defined[name]
            bound = dict(zip(params, args, strict=False)) | {f"ARGV{n}": arg for n, arg in enumerate(args)}
            bound |= {"ARGV": ";".join(args), "ARGN": ";".join(args[len(params) :]), "ARGC": UNKNOWN}
            self.spend(len(self._scope) // 100)
            if is_function:
                with self._mode(_outer=self._scope, _scope=self._scope | bound):
                    self._run_to_return(body)
            else:
                self._run([Command(each.name, [_bound(word, bound) for word in each.words]) for each in body])
        elif handler := self._handlers.get(name):
            handler(args)
        elif not _ONLY_READS.fullmatch(name):
            self._forget(args)

    def _forget(self, args: list[str]) -> None:
        self._scope |= {arg: UNKNOWN for arg in args if arg.isidentifier()}

    def _assign(self, name: str, value: str, scope: dict[str, str] | None = None) -> None:
        is_sure = not self.doubts or (scope is None and value == self.lookup(name))
        (self._scope if scope is None else scope)[name] = bounded(value) if is_sure else UNKNOWN

    def _append(self, name: str, parts: list[str], separator: str) -> None:
        """What may not be added leaves the rest as it is."""
        old = self.lookup(name)
        self._scope[name] = bounded(separator.join([*filter(None, [old]), *([UNKNOWN] if self.doubts else parts)]))

    def _set(self, args: list[str]) -> None:
        name, *values = args
        if "CACHE" in values:
            if name not in self._cache or {"FORCE", "INTERNAL"} & {*values}:
                self._assign(name, ";".join(values[: values.index("CACHE")]), self._cache)
        elif values[-1:] == ["PARENT_SCOPE"]:
            self._assign(name, ";".join(values[:-1]), self._outer)
        elif self.doubts and (old := self.lookup(name)) and re.match(re.escape(old) + "[ ;]", ";".join(values)):
            self._append(name, [], ";")
        else:
            self._assign(name, ";".join(values) if values else _UNSET)

    def _option(self, args: list[str]) -> None:
        self._cache.setdefault(args[0], [*args[2:], "OFF"][0])

    def _list(self, args: list[str]) -> None:
        if args[0] == "APPEND" and args[1:]:
            self._append(args[1], args[2:], ";")
        else:
            self._forget(args[1:])

    def _string(self, args: list[str]) -> None:
        if args[0] == "APPEND" and args[1:]:
            self._append(args[1], args[2:], " " * self.doubts)
        else:
            self._forget(args[1:])

    def _project(self, args: list[str]) -> None:
        version = dict(pairwise(args)).get("VERSION", "")
        parts = [UNKNOWN] * 4 if UNKNOWN in version else [*version.split("."), "", "", ""]
        values = dict(zip(("VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH", "VERSION_TWEAK"), parts, strict=False))
        values |= {"VERSION": version, "SOURCE_DIR": str(self.folder), "BINARY_DIR": str(self.build_folder)}
        for prefix in ("PROJECT", args[0], *["CMAKE_PROJECT"] * (self.folder == self.top)):
            self._scope |= {f"{prefix}_{key}": value for key, value in (values | {"NAME": args[0]}).items()}
        self._scope["PROJECT_IS_TOP_LEVEL"] = str(int(self.folder == self.top))

    def _find_package(self, args: list[str]) -> None:
        """Of what a package sets, only the version of CUDA is known."""
        name, is_cuda = args[0], args[0] in ("CUDA", "CUDAToolkit")
        self._packages.add(name.upper().partition("_")[0])
        known = {"FOUND": "TRUE"} if is_cuda or "REQUIRED" in args else {}
        if is_cuda:
            major, minor = CUDA_VERSION.split(".")[:2]
            known |= {"VERSION": CUDA_VERSION, "VERSION_MAJOR": major, "VERSION_MINOR": minor}
        self._scope |= {f"{name}_{key}": value for key, value in known.items()}

    def _include(self, args: list[str]) -> None:
        modules = (self.path(f"{home}/{args[0]}.cmake") for home in items(self.lookup("CMAKE_MODULE_PATH") or ""))
        if path := next(filter(os.path.isfile, (*modules, self.path(args[0]))), None):
            self._read(path)


def _arms(head: Command, rest: Iterator[Command]) -> list[tuple[Command, list[Command]]]:
    """Takes the block that `head` opens. Only `if` has several arms."""
    arms, depth = [(head, list[Command]())], 1
    for command in rest:
        depth += (command.name in _BLOCKS) - (command.name[:3] == "end" and command.name[3:] in _BLOCKS)
        if not depth:
            break
        if depth == 1 and command.name in ("elseif", "else"):
            arms.append((command, []))
        else:
            arms[-1][1].append(command)
    return arms


def _bound(word: Word, arguments: dict[str, str]) -> Word:
    """A macro's arguments are replaced as text."""
    return word._replace(text=bounded(re.sub(r"\$\{(\w+)\}", lambda name: arguments.get(name[1], name[0]), word.text)))
