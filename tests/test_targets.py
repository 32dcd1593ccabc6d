"""Builds that differ from clang's for x86-64."""

import json

import pytest

from fencepost.config import Options
from fencepost.pipeline import check

HOST = "int main() { int a[4]; a[WRONG ? 4 : 3] = 1; }"
KERNEL = """__global__ void k(int* a) { a[WRONG ? 4 : 3] = 1; }
int main() { int* p; cudaMalloc(&p, 16); k<<<1, 1>>>(p); }"""
SIGNS = "#define WRONG ((char)200 > 0)\n"
GIVEN = "#ifndef WRONG\n#define WRONG 0\n#endif\n"


@pytest.fixture
def built(tmp_path):
    def run(command, head):
        name, body = ("a.cu", KERNEL) if "nvcc" in command else ("a.c", HOST)
        (tmp_path / name).write_text(head + body)
        (tmp_path / "macros.h").write_text("#define WRONG 1\n")
        entry = {"directory": str(tmp_path), "file": name, "command": f"{command} -c {name}"}
        (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
        return check(Options(files=(), build_dir=tmp_path, cache=False))

    return run


@pytest.mark.parametrize(
    ("command", "head", "verdict"),
    [
        ("gcc", SIGNS, "safe"),
        ("x86_64-linux-gnu-gcc -o arm-tool", SIGNS, "safe"),
        ("gcc -funsigned-char", SIGNS, "fault"),
        ("/usr/bin/aarch64-linux-gnu-gcc-12", SIGNS, "fault"),
        ("aarch64-linux-gnu-gcc -fsigned-char", SIGNS, "safe"),
        ("clang --target=armv7-linux-gnueabihf", SIGNS, "fault"),
        ("nvcc -Xcompiler -funsigned-char", SIGNS, "fault"),
        ("nvcc -ccbin=/usr/bin/aarch64-linux-gnu-g++", SIGNS, "fault"),
        ("gcc -Wp,-DOTHER,-DWRONG=1", GIVEN, "fault"),
        ("gcc -imacros macros.h", GIVEN, "fault"),
    ],
)
def test_what_is_followed(built, command, head, verdict):
    assert built(command, head).verdict == verdict


@pytest.mark.parametrize(
    ("command", "head", "said"),
    [
        ("gcc -m32", GIVEN, "with -m32"),
        ("nvcc -Xcompiler -fPIC,-fshort-enums", GIVEN, "with -fshort-enums"),
        ("clang -target i686-linux-gnu", GIVEN, "for i686"),
        ("gcc -fopenmp", "#if defined(_OPENMP)\n#endif\n" + GIVEN, "_OPENMP is not defined"),
        ("gcc", "#ifdef __clang__\n#endif\n" + GIVEN, "__clang__ is defined"),
        ("nvcc -arch=sm_90a", GIVEN, "not for the build's sm_90 (--arch)"),
        ("nvcc -gencode arch=compute_70,code=sm_70 -gencode=arch=compute_80,code=sm_80", GIVEN, "build's sm_70 ("),
        ("nvcc --generate-code=arch=compute_86,code=[compute_86,sm_86]", GIVEN, "build's sm_86 ("),
        ("nvcc -arch sm_80", "#if (__CUDA_ARCH__ >= 900)\n#endif\n" + GIVEN, "__CUDA_ARCH__ is 800"),
    ],
)
def test_the_rest_is_said(built, command, head, said):
    assert any(said in sentence for sentence in built(command, head).assumptions)
    assert not any(said in sentence for sentence in built("gcc", GIVEN).assumptions)


def test_a_macro_that_is_given_is_not_said_to_be_missing(built):
    report = built("gcc -D_OPENMP=201511", "#ifdef _OPENMP\n#define WRONG 1\n#endif\n")
    assert report.verdict == "fault"
    assert not any("_OPENMP" in sentence for sentence in report.assumptions)
