"""The recorder, built and run against a stand-in for the driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fencepost.record import trace

TRACES = Path(__file__).with_name("traces")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a driver")
    build = ["cc", "-w", "-g", TRACES / "driver.c", "-o"]
    subprocess.run([*build, "libcuda.so.1", "-shared", "-fPIC"], cwd=folder, check=True)
    subprocess.run([*build, "program", "-DPROGRAM", "-L.", "-l:libcuda.so.1", "-ldl"], cwd=folder, check=True)
    return folder


@pytest.fixture
def record(driver, command):
    def run(*words, flags=(), cupti=driver / "libcuda.so.1", **variables):
        line = [sys.executable, "-m", "fencepost", "record", "-o", "t", "--cupti", cupti, *flags, "--"]
        environment = (
            os.environ | {"LD_LIBRARY_PATH": str(driver), "FENCEPOST_CACHE": str(driver / "cache")} | variables
        )
        return subprocess.run([*line, driver / "program", *words], env=environment, capture_output=True, text=True)

    return run


def test_repeats_are_stored_once_and_the_program_passes_through(record, driver):
    done = record("100000", "0", "7")
    assert (done.returncode, done.stdout) == (7, "output\n")
    events = trace.read(Path("t")).events
    assert [(event.type, event.times) for event in events] == [
        (kind, 100_000) for kind in ("allocate", "launch", "free")
    ]
    assert (events[1].frames[0].function, Path(events[1].frames[0].file).name) == ("main", "driver.c")
    assert Path("t").stat().st_size < 8000
    assert [path.name for path in (driver / "cache").iterdir()] == ["recorder"]  # and no toolchain


def test_a_killed_program_leaves_its_first_bad_launch(record, command):
    assert record("5", "50", "kill").returncode == -9
    (finding,) = json.loads(command("check", TRACES / "ways.cu", "--trace", "t", "--format=json")[1])["findings"]
    assert finding["call"]["text"].endswith("(data=device[440 bytes], at=150)")


def test_arguments_that_never_repeat_are_capped_and_counted(record):
    record("3000", "1", "0")
    assert (len((recorded := trace.read(Path("t"))).launches), recorded.dropped) == (1024, 3000 - 1024)


def test_sync_pins_an_error(record):
    assert "call #2, (anonymous namespace)::poke<float>" in record("3", "1", "0", flags=["--sync"]).stderr


def test_what_is_missing_is_said_before_anything_runs(record):
    for done, message in ((record(NO_DEVICE="1"), "no GPU"), (record(cupti="absent"), "--cupti absent: no such file")):
        assert (done.returncode, done.stdout, message in done.stderr, Path("t").exists()) == (2, "", True, False)
    Path("t").write_text("notes")
    assert "is not a trace" in record("1", "1", "0").stderr and Path("t").read_text() == "notes"


def test_no_cupti(monkeypatch):
    from fencepost.record import recorder

    with pytest.raises(recorder.UsageError, match="no CUPTI for CUDA 1: `pip install"):
        recorder._cupti(None, 1)
