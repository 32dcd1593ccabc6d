"""fmt, std::format and spdlog, which are too large to follow. They are replaced in the project's own copy too."""

from __future__ import annotations

import re

from fencepost.models import cxx_string
from fencepost.models.machine import Call, Machine, Model

_NOTE = (
    "the code of fmt, std::format and spdlog is not checked, nor are the formatters and the values that they are given"
)
_LEVEL = (
    "3log|5trace|5debug|4info|4warn|5error|8critical|9set_level|11set_pattern|8flush_on|5flush|18default_logger_raw"
)
_PRINTS = re.compile(
    rf"_ZN3fmt\d+v\d+(6vprint|5print|7println)[EI]|_ZSt(5print|7println)I|_ZN6spdlog(6logger)?({_LEVEL})[EI]"
)
_FORMATS = re.compile(r"_ZN3fmt\d+v\d+(7vformat|6format)(B5cxx11)?[EI]|_ZSt(7vformat|6format)(B5cxx11|I)")
_WIDE = re.compile("basic_stringI[wT]")


def find(name: str) -> Model | None:
    return _print if _PRINTS.match(name) else _format if _FORMATS.match(name) and not _WIDE.search(name) else None


def _print(machine: Machine, call: Call) -> None:
    machine.assume(_NOTE)


def _format(machine: Machine, call: Call) -> None:
    machine.assume(_NOTE)
    cxx_string.create(machine, call.args[0], cxx_string.Run(b"", 0))
    cxx_string.read_into(machine, call.args[0], foreign=False)
