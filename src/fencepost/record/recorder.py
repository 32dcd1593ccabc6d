"""Runs a program under the recorder."""

from __future__ import annotations

import ctypes
import ctypes.util
import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fencepost.config import cache_dir
from fencepost.errors import UsageError
from fencepost.record import trace
from fencepost.record.trace import Trace

_NATIVE = Path(__file__).with_name("native")
_FLAGS = ("-O2", "-shared", "-fPIC", "-fexceptions", "-fvisibility=hidden", "-pthread")


def record(command: list[str], output: Path, sync: bool, cupti: Path | None) -> Trace:
    """Nothing is run or overwritten unless it can be recorded."""
    if not shutil.which(command[0]):
        raise UsageError(f"cannot run {command[0]}: no such program")
    environment = {k: v for k, v in os.environ.items() if k != "FENCEPOST_SYNC"} | {
        "FENCEPOST_CUPTI": _cupti(cupti, _driver_version()),
        "CUDA_INJECTION64_PATH": str(library()),
        "FENCEPOST_TRACE": str(output.absolute()),
        **({"FENCEPOST_SYNC": "1"} if sync else {}),
    }
    try:
        if output.is_file() and output.stat().st_size:
            with output.open("rb") as old:
                if trace.FORMAT.encode() not in old.read(64):
                    raise UsageError(f"{output} exists and is not a trace; name another file with -o")
        output.write_text(json.dumps({"format": trace.FORMAT, "version": trace.VERSION, "command": command}))
        status = _run(command, environment)
        records = [*_places(trace.read(output)), {"type": "exit", "status": status}]
        with output.open("a") as file:
            file.write("".join(f"\n{json.dumps(record)}" for record in records) + "\n")
    except OSError as error:
        raise UsageError(f"cannot record: {error}") from None
    return trace.read(output)


def _run(command: list[str], environment: dict[str, str]) -> int:
    """A terminal sends Ctrl-C to the program itself. A request to end is passed on."""
    child = subprocess.Popen(command, env=environment, close_fds=False)
    handlers: dict[int, Any] = dict.fromkeys((signal.SIGTERM, signal.SIGHUP), lambda n, _: child.send_signal(n))
    before = {n: signal.signal(n, handler) for n, handler in (handlers | {signal.SIGINT: signal.SIG_IGN}).items()}
    try:
        return child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _driver_version() -> int:
    elsewhere = "Record on a machine with a GPU; the trace can be checked anywhere."
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise UsageError(f"no GPU: the NVIDIA driver (libcuda.so.1) is not installed. {elsewhere}") from None
    if status := driver.cuInit(0):
        raise UsageError(f"no GPU: the NVIDIA driver finds none that it can use (error {status}). {elsewhere}")
    driver.cuDriverGetVersion(ctypes.byref(version := ctypes.c_int()))
    return version.value // 1000


def _cupti(named: Path | None, driver: int) -> str:
    """The newest that is no newer than the driver."""
    if named:
        if not named.is_file():
            raise UsageError(f"--cupti {named}: no such file")
        return str(named.absolute())
    nvcc = shutil.which("nvcc")
    roots = [*map(os.environ.get, ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")), nvcc and Path(nvcc).resolve().parents[1]]
    folders = [Path(r, lib) for r in (*roots, "/usr/local/cuda") if r for lib in ("lib64", "lib", "extras/CUPTI/lib64")]
    folders += [folder for site in sys.path for folder in Path(site).glob("nvidia/*/lib")]
    found = [str(path) for folder in folders for path in sorted(folder.glob("libcupti.so.*"))]
    found += filter(None, [None if found else ctypes.util.find_library("cupti")])
    versions = {path: int(major[1]) for path in found if (major := re.search(r"libcupti\.so\.(\d\d)$", path))}
    if usable := [path for path, major in versions.items() if major <= driver]:
        return max(usable, key=versions.__getitem__)
    package = "nvidia-cuda-cupti" + "-cu12" * (driver == 12)
    raise UsageError(f"no CUPTI for CUDA {driver}: `pip install {package}`, set CUDA_HOME, or pass --cupti FILE")


def library() -> Path:
    """Built once for each version of its source."""
    sources = sorted(_NATIVE.glob("*.[ch]"))
    built = cache_dir() / "recorder" / f"{hashlib.sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:24]}.so"
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if built.exists():
        return built
    if not shutil.which(compiler[0]):
        raise UsageError(f"recording needs a C compiler, and `{compiler[0]}` was not found; set CC")
    try:
        built.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
            partial, files = Path(scratch, "recorder.so"), [path for path in sources if path.suffix == ".c"]
            done = subprocess.run([*compiler, *_FLAGS, *files, "-ldl", "-o", partial], capture_output=True)
            if done.returncode:
                raise UsageError(f"the recorder does not build:\n{done.stderr.decode(errors='replace')[:2000]}")
            partial.rename(built)
    except OSError as error:
        raise UsageError(f"cannot build the recorder: {error}\nSet FENCEPOST_CACHE to a writable folder.") from None
    return built


def _places(recorded: Trace) -> Iterator[dict[str, Any]]:
    """Names and lines for the call stacks, while the binaries are at hand. Without addr2line they stay addresses."""
    wanted: dict[str, set[int]] = {}
    for file, address in (pair for event in recorded.events for pair in event.addresses):
        wanted.setdefault(file, set()).add(address)
    for file, addresses in wanted.items() if shutil.which("addr2line") else ():
        asked = "".join(f"{address:#x}\n" for address in sorted(addresses))
        done = subprocess.run(["addr2line", "-afiCe", file], input=asked.encode(), capture_output=True)
        parts = re.split(r"^0x([0-9a-f]+)\n", done.stdout.decode(errors="replace"), flags=re.MULTILINE)[1:]
        for digits, text in zip(parts[::2], parts[1::2], strict=True):
            found = re.findall(r"^(.*)\n(.*):(\d+|\?).*\n", text, re.MULTILINE)
            frames = [
                [name, *((file, 0) if n in "0?" else (source, int(n)))] for name, source, n in found if name != "??"
            ]
            if frames:
                yield {"type": "place", "file": file, "address": int(digits, 16), "frames": frames}
