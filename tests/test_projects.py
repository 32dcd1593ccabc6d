import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fencepost.config import Options
from fencepost.errors import UsageError
from fencepost.frontend.sources import from_command
from fencepost.pipeline import check

PROJECT = {
    "my include/api.h": "struct Op { virtual void apply(int* p, int n) = 0; };\nextern Op* chosen;\n",
    "src/main.cpp": """#include <cuda_runtime.h>
        #include "api.h"
        int run(int n) { int* p; if (n < 1 || n > 64) return 1; cudaMalloc(&p, 4 * n); chosen->apply(p, n); return 0; }
        """,
    "src/op.cu": """#include "api.h"
        #include "kernel.cu"
        struct Clear : Op { void apply(int* p, int n) override { clear<<<1, n + EXTRA>>>(p); } } clear_op;
        Op* chosen = &clear_op;
        """,
    "src/kernel.cu": "__global__ void clear(int* p) { p[threadIdx.x] = 0; }\n",
}


@pytest.fixture
def project(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def check_folder(project, extra):
    folders = {"files": (project / "src",), "include_dirs": (project / "my include",)}
    return check(Options(**folders, entry="run", defines=(f"EXTRA={extra}",)))


def test_a_folder_is_one_program(project):
    assert check_folder(project, 0).verdict == "safe"
    (finding,) = check_folder(project, 1).findings
    assert [Path(frame.place.file).name for frame in finding.frames] == ["kernel.cu", "op.cu", "main.cpp"]


def test_a_file_that_does_not_compile_forbids_safe_and_stops_nothing(project):
    (project / "src" / "broken.c").write_text("int x = ;")
    (unknown,) = check_folder(project, 0).unknown
    assert unknown.place.file.endswith("broken.c") and "expected expression" in unknown.reason
    assert check_folder(project, 1).verdict == "fault"


def test_compilation_database_with_a_response_file(project):
    build = project / "build"
    build.mkdir()
    (build / "includes.rsp").write_text('-I"../my include"')
    nvcc = "/opt/cuda/bin/nvcc -forward-unknown-to-host-compiler --options-file includes.rsp -DA,EXTRA=1 -x cu -o o.o"
    entries = [
        {"directory": str(build), "file": "../src/op.cu", "command": nvcc},
        {"directory": str(build), "file": "../src/main.cpp", "arguments": ["c++", "@includes.rsp", "-std=gnu++17"]},
    ]
    (build / "compile_commands.json").write_text(json.dumps(entries))
    assert check(Options(files=(), build_dir=build, entry="run")).findings[0].witness == {"n": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "CMAKE_EXPORT"), ("{", "not a compilation database"), ("[{}]", "lacks 'directory'"), ("[]", "lists no")],
)
def test_bad_database(tmp_path, text, message):
    if text:
        (tmp_path / "compile_commands.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        check(Options(files=(), build_dir=tmp_path))


MACRO_SPELLINGS = ["-D{}", "-D {}", "--define-macro={}", "--define-macro {}", "-Xcompiler -D{}", "-Xcompiler=-O2,-D{}"]
NOISE = ["-O3", "-o -DOUTPUT", "-arch=sm_80", "-Xptxas -v", "--expt-relaxed-constexpr", "-c", "-fplugin=evil.so"]
macros = st.tuples(st.sampled_from(MACRO_SPELLINGS), st.from_regex(r"[A-Z]{1,4}(=[0-9]{1,3})?", fullmatch=True))


@given(st.lists(macros | st.sampled_from(NOISE)))
def test_every_spelling_of_a_macro_is_kept_in_order_and_nothing_else(parts):
    line = " ".join(part if isinstance(part, str) else part[0].format(part[1]) for part in parts)
    source = from_command(Path("a.cu"), ["nvcc", *line.split()], Path("."))
    assert source.flags == tuple(f"-D{part[1]}" for part in parts if not isinstance(part, str))


@pytest.mark.parametrize(("top", "verdict"), [("rows - 1", "safe"), ("rows", "fault")])
def test_the_documented_harness(checked, tmp_path, top, verdict):
    page = (Path(__file__).parents[1] / "docs" / "harness.md").read_text()
    (tmp_path / "gather.cu").write_text(
        "__global__ void gather(const float* table, const int* index, float* out) {"
        " int i = blockIdx.x * 256 + threadIdx.x; out[i] = table[index[i]]; }"
    )
    report = checked(re.search(r"```cuda\n(.*?)```", page, re.DOTALL)[1].replace("rows - 1", top), entry=None)
    assert (report.verdict, report.kernels) == (verdict, ["gather"])
    assert all(f.witness == {"rows": 1, "n": 256, "fencepost_between()": 1} for f in report.findings)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('fencepost_any("m", 0, n);', "constant bounds"),
        ('fencepost_any("m", 2, 1);', "is empty"),
        ('fencepost_any("m", 0, 1); fencepost_any("m", 0, 2);', "both named"),
    ],
)
def test_misused_harness(checked, body, message):
    with pytest.raises(UsageError, match=message):
        checked(f"#include <fencepost.h>\nvoid run(int n) {{ {body} }}", "a.c")
