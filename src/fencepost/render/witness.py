"""A witness in words: a command line, shapes and numbers."""

import re
import shlex

from fencepost.ir.labels import RANK, RANK_COUNT, STANDARD_INPUT
from fencepost.ir.tensors import DTYPES, Shape
from fencepost.render.source import plain
from fencepost.results import Finding

_LONGEST_WORD = _LONGEST_FILE = 60
_MOST_FILES = 4


def whole(finding: Finding) -> str:
    if finding.recorded:
        return plain(f"call #{finding.recorded.number}: {finding.recorded.text}")
    command = "" if finding.command is None else command_line(finding.command)
    if command and RANK_COUNT in finding.witness:
        command = f"mpiexec -n {finding.witness[RANK_COUNT]} {command}"
    return plain(" with ".join(filter(None, (command, inputs(finding))))) or "none needed"


def inputs(finding: Finding) -> str:
    """All that the command line, if there is one, does not say."""
    parts = [f"{name}={_tensor(shape)}" for name, shape in finding.tensors.items()]
    parts += [f"{name}={value}" for name, value in finding.witness.items() if not _is_shown(finding, name)]
    files = [_file(name, data) for name, data in finding.files.items()]
    more = [f"and {len(files) - _MOST_FILES} more files"] * (len(files) > _MOST_FILES)
    return ", ".join([*parts, *files[:_MOST_FILES], *more])


def _file(name: str, data: bytes) -> str:
    rest = f"... ({len(data):,} bytes)" * (len(data) > _LONGEST_FILE)
    title = "standard input" if name == STANDARD_INPUT else f"file {shlex.quote(name)}"
    return f"{title}={repr(data[:_LONGEST_FILE])[1:]}{rest}"


def _is_shown(finding: Finding, name: str) -> bool:
    counts = [argument.name for argument in finding.signature.arguments[:1]] if finding.signature else ["argc"]
    on_command_line = finding.command is not None and (
        name in (*counts, RANK_COUNT) or re.match(r"(strlen\()?argv\[", name)
    )
    is_only_rank = name == RANK and finding.witness.get(RANK_COUNT) == 1
    return bool(on_command_line) or is_only_rank or name.partition(".")[0] in finding.tensors


def _tensor(shape: Shape) -> str:
    strides = "" if shape.contiguous else f" with strides ({', '.join(map(str, shape.strides))})"
    device = "" if shape.on_device else " on the CPU"
    return f"{DTYPES[shape.dtype].name}[{', '.join(map(str, shape.sizes))}]{strides}{device}"


def command_line(arguments: tuple[str, ...]) -> str:
    return " ".join(["./program", *map(_word, arguments)])


def _word(text: str) -> str:
    if len(text) > _LONGEST_WORD and set(text) == {"x"}:
        return f"\"$(printf 'x%.0s' {{1..{len(text)}}})\""
    return shlex.quote(text)
