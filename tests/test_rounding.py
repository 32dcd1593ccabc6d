"""Floats that nvcc may round otherwise than the source says: fused products, and quotients under --use_fast_math."""

import json

import pytest
from variants import assert_both_versions, outcome, versions

from fencepost.config import Options
from fencepost.pipeline import check

EACH = """__global__ void k(char* p) {{ const int i = threadIdx.x; {} }}
    void run() {{ char* p; cudaMalloc(&p, 9); k<<<1, 10>>>(p); }}"""
# On an H200 with --use_fast_math, some multiples of 33 give a row that is too low.
ROWS = """__global__ void k(char* p, int w) {{ int i = threadIdx.x, row = {}; p[i - row * w] = 0; }}
    void run(int w) {{ if (w < 1 || w > 999) return; char* p; cudaMalloc(&p, w); k<<<1, 1024>>>(p, w); }}"""
BUILDS = {
    "Makefile": "a: a.cu\n\tnvcc --use_fast_math a.cu\n",
    "CMakeLists.txt": "add_library(a a.cu)\ntarget_compile_options(a PRIVATE --prec-div=false)\n",
    "setup.py": "CUDAExtension('a', ['a.cu'], extra_compile_args={'nvcc': ['-use_fast_math']})\n",
    "compile_commands.json": json.dumps([{"directory": ".", "file": "a.cu", "command": "nvcc @more.rsp a.cu"}]),
}


def test_fma_does_not_round_its_product(checked):
    assert_both_versions(
        checked, EACH.format("float t = i * 0.7f + 7; p[(int)floorf(«fmaf(i + 10, 0.7f, -7)|t - 7»)] = 0;")
    )


@pytest.mark.parametrize("sum_", ["{} - 7", "-(7 - {})", "-(-{} + 7)"])
def test_a_sum_in_a_kernel_may_not_round_its_product(checked, sum_):
    product = sum_.format("«((i + 10) * 0.7f)|__fmul_rn(i + 10, 0.7f)»")
    fused, rounded = map(checked, versions(EACH.format(f"p[(int)floorf({product})] = 0;")))
    assert rounded.verdict == "safe"
    assert "whether the compiler fuses a product with a sum" in outcome(fused)[0]


def test_the_bounds_of_a_clamped_product_hold_before_it_is_rounded(checked):
    body = "p[(int)floorf(«fmaf(x, 0.7f, -7)|__fmul_rn(x, 0.7f) - 7»)] = 0;"
    source = EACH.format("float x = fminf(fmaxf(*(float*)p, 10), 20);" + body)
    fused, rounded = map(checked, versions(source))
    assert (fused.verdict != "safe", rounded.verdict) == (True, "safe")


def test_an_exact_quotient_is_an_assumption(checked):
    report = checked(ROWS.format("(float)i / w"))
    assert report.verdict == "safe"
    assert any("built without --use_fast_math" in line for line in report.assumptions)


@pytest.mark.parametrize("name", BUILDS)
def test_a_build_with_fast_math_has_no_exact_quotients(tmp_path, name):
    (tmp_path / "a.cu").write_text(ROWS.format("(float)i / w"))
    (tmp_path / "more.rsp").write_text("-O3 --use_fast_math")
    (tmp_path / name).write_text(BUILDS[name])
    build_dir = tmp_path if name.endswith(".json") else None
    report = check(Options(files=(tmp_path,), build_dir=build_dir, entry="run", cache=False))
    assert report.verdict == "unknown"
    assert any("off by two last places" in line for line in report.assumptions)


@pytest.mark.parametrize(
    "source",
    [
        ROWS.format("__fdiv_rn(i, w)"),
        ROWS.format("(double)i / w"),
        EACH.format("p[i - 4 * (int)(i / 4.0f) + 5] = 0;"),
        EACH.format("p[(int)(i / 1.2f)] = 0;"),
    ],
)
def test_what_fast_math_leaves_provable(checked, source):
    assert checked(source, defines=("FENCEPOST_FAST_MATH",)).verdict == "safe"


def test_another_rounding_mode_is_not_followed(checked):
    faulty, fixed = versions("""#include <cfenv>
        #include <cmath>
        void run(int n) { char table[101]; fesetround(«FE_UPWARD|FE_TONEAREST»);
            if (n <= 100) table[lrint(n + 0.25)] = 0; }""")
    assert checked(fixed, "program.cpp").verdict == "safe"
    assert "`fesetround`" in checked(faulty, "program.cpp").unknown[0].reason


LETTERBOXES = [
    "float r = std::min(640.f / w, 640.f / h); p[(int)(w * r)] = 0;",
    "float a = 640.f / w, b = 640.f / h; if (b > a) p[(int)(a * h)] = 0; else p[(int)(b * w)] = 0;",
    "float r = 640.f / std::max(w, h); p[(int)roundf(w * r)] = 0;",
]


@pytest.mark.parametrize("code", LETTERBOXES)
def test_an_image_that_is_scaled_to_fit(checked, code):
    source = f"""#include <algorithm>
        #include <cmath>
        void run(int w, int h) {{ if (w < 1 || h < 1 || w > 30000 || h > 30000) return; char p[«640|641»]; {code} }}"""
    assert_both_versions(checked, source, name="program.cpp")
