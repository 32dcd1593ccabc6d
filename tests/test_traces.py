"""Traces of version 1, recorded on a GPU from the programs beside them."""

import json
from pathlib import Path

import pytest

from fencepost.record import trace

TRACES = Path(__file__).with_name("traces")
WAYS = TRACES / "ways.cu"


@pytest.fixture
def check(command):
    def run(name, source=WAYS):
        path = name if isinstance(name, Path) else TRACES / f"{name}.trace"
        return json.loads(command("check", source, "--trace", path, "--format=json")[1])

    return run


def line(source, number):
    return source.read_text().splitlines()[number - 1]


def test_every_way_to_launch_is_recorded_and_proved(check, command):
    report = check("clean")
    assert (report["verdict"], report["launches"]) == ("safe", {"checked": 10, "unchecked": 0})
    shown = command("show", TRACES / "clean.trace")[1]
    assert "device[404 bytes]}, 0.5)   (1,000 times" in shown and "processes: 2" in shown


@pytest.mark.parametrize(
    ("name", "kind", "at", "caller"),
    [
        ("packed", "out-of-bounds", "view.data[i]", "cuLaunchKernel("),
        ("graph", "out-of-bounds", "view.data[i]", "cudaGraphAddKernelNode"),
        ("child", "out-of-bounds", "view.data[i]", "buffer(9)"),
        ("crash", "out-of-bounds", "data[at]", "1L << 34"),
        ("kill", "out-of-bounds", "data[at]", "SIGKILL"),
        ("stale", "use-after-free", "data[at]", "1L << 34"),
        ("refused", "invalid-launch", "2048", "2048"),
        ("fill", "out-of-bounds", "cudaMemset", "cudaMemset"),
    ],
)
def test_the_bad_call_is_named(check, name, kind, at, caller):
    report = check(name)
    (finding,) = report["findings"]
    assert (finding["kind"], report["unknown"]) == (kind, [])
    assert at in line(WAYS, finding["line"]) and caller in line(WAYS, (finding["launch"] or finding)["line"])


def test_a_tensor_is_overrun_inside_the_pool(check):
    report = check("extension", TRACES / "extension.cu")
    assert {f["call"]["text"].partition(">>>")[2] for f in report["findings"]} == {
        "(in=tensor[400 bytes], out=tensor[400 bytes])"
    }
    assert "step" in [frame["function"] for frame in report["findings"][0]["stack"]]
    assert report["launches"] == {"checked": 2, "unchecked": 3}


def test_without_source_nothing_is_safe_and_sync_pins_the_error(check):
    Path("a.c").write_text("int f(void) { return 0; }")
    report = check("sync", "a.c")
    assert (report["verdict"], report["launches"]["checked"]) == ("unknown", 0)
    assert any(
        "poke<float>" in u["reason"] and "failed with CUDA_ERROR_ILLEGAL" in u["reason"] for u in report["unknown"]
    )


def test_source_that_does_not_fit_is_not_checked(check):
    Path("ways.cu").write_text(WAYS.read_text().replace("  float* data;", "  float *data, *more;"))
    assert "do not fit" in check("clean", "ways.cu")["unknown"][0]["reason"]


def test_a_cut_trace_opens_with_all_that_came_before(tmp_path, check):
    data, cut = (TRACES / "clean.trace").read_bytes(), tmp_path / "cut"
    for length in range(data.index(b"\n"), len(data), 211):
        cut.write_bytes(data[:length])
        whole = [text for text in data[:length].split(b"\n") if b'"launch"' in text and text.endswith(b"}")]
        assert len(trace.read(cut).launches) == len(whole)
    cut.write_bytes(data[: data.rindex(b'"kernel"')])
    assert check(cut)["verdict"] == "unknown"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "not a trace"),
        (b"\xff\0", "not a trace"),
        (b'{"format":"fencepost-trace","version":2,"command":[]}', "version 2"),
    ],
)
def test_what_is_no_trace_is_refused(command, text, message):
    Path("t").write_bytes(text)
    status, _, err = command("show", "t")
    assert status == 2 and message in err
