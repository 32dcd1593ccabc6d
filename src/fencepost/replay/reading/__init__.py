"""Exact versions of the functions that read, for a replay that knows the bytes."""

from fencepost.models import Call, Machine, Model
from fencepost.replay.reading import memory, stdio, streams
from fencepost.replay.reading.files import DECLINED, Files
from fencepost.replay.values import Value

__all__ = ["Files", "refined"]


def refined(files: Files, name: str, general: Model | None) -> Model | None:
    """The model for a link name. None: the function's own body is run."""
    reads = stdio.FUNCTIONS.get(name) or streams.find(name)
    files.world.outcome.reads_files |= reads is not None and "stringstream" not in name
    has_files = files.world.plan.files is not None
    if not (exact := memory.FUNCTIONS.get(name) or (reads if has_files else None)) and not (has_files and general):
        return general

    def model(machine: Machine, call: Call) -> Value:
        if exact is None:
            files.lose(call.args)
        elif (result := exact(files, call)) is not DECLINED:
            return result
        assert general
        return general(machine, call)

    return model


def moves_a_reader(name: str) -> bool:
    """Whether a run that passes over a call would lose its place in a file."""
    is_moving = name not in stdio.STILL and not streams.is_still(name)
    return is_moving and (name in stdio.FUNCTIONS or streams.find(name) is not None)
