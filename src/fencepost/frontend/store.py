"""Results that are kept on disk for as long as the files that they came from stay the same."""

from __future__ import annotations

import hashlib
import os
import pickle
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from fencepost.config import cache_dir
from fencepost.frontend.inputs import Inputs

MOST_BYTES = 2**30
_DIGEST_BYTES = 32


@cache
def _own_code() -> bytes:
    """An entry is read only by the code that wrote it, so entries need no format version."""
    root = Path(__file__).parents[1]
    files = sorted(Path(top, name) for top, _, names in os.walk(root) if "__pycache__" not in top for name in names)
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


def _path(key: object) -> Path:
    search = [os.environ.get(name) for name in ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")]
    python = [os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PATH")]  # they choose the PyTorch
    text = repr((key, os.getcwd(), __file__, search, python)).encode(errors="surrogateescape")
    return cache_dir() / "results" / hashlib.sha256(_own_code() + text).hexdigest()[:32]


def load(key: object) -> Any:
    """None if the entry is absent, damaged or out of date."""
    path = _path(key)
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if hashlib.sha256(data[_DIGEST_BYTES:]).digest() != data[:_DIGEST_BYTES]:
        return None
    inputs, value = pickle.loads(data[_DIGEST_BYTES:])
    if not all(part.unchanged() for part in inputs):
        return None
    with suppress(OSError):
        os.utime(path)
    return value


def save(key: object, inputs: list[Inputs], value: object) -> None:
    data = pickle.dumps((inputs, value))
    write(_path(key), hashlib.sha256(data).digest() + data)


def write(path: Path, data: bytes) -> None:
    """A reader sees all of it or none. A cache that cannot be written to is no error."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(data)
        os.replace(partial.name, path)


def trim() -> None:
    """Deletes the entries that were used least lately, down to the limit."""
    with suppress(OSError):
        entries, total = [(e.stat(), e.path) for e in os.scandir(cache_dir() / "results")], 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            if (total := total + status.st_size) > MOST_BYTES:
                os.unlink(path)
