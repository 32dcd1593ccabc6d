"""Host code with x86 intrinsics."""

import json

import pytest
from variants import OVERRUN, assert_both_versions, outcome

from fencepost.config import Options
from fencepost.pipeline import check

PROGRAM = """#include <immintrin.h>
#include <stdlib.h>
#define LANES _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
static const int edges[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
void run(int n) {
  if (n < 1 || n > 1000) return;
  float* x = (float*)_mm_malloc(4 * n, 64);
  %s
}"""
BODIES = {
    "no tail": """for (int i = 0; «i < n|i + 8 <= n»; i += 8)
        _mm256_store_ps(x + i, _mm256_fmadd_ps(_mm256_load_ps(x + i), _mm256_set1_ps(1), _mm256_setzero_ps()));""",
    "arithmetic of every kind": """__m256 s = _mm256_setzero_ps();
        for (int i = 0; i + «7|8» <= n; i += 8)
          s = _mm256_max_ps(_mm256_hadd_ps(s, s), _mm256_sqrt_ps(_mm256_loadu_ps(x + i)));
        x[0] = _mm512_reduce_add_ps(_mm512_castps256_ps512(s)) + _cvtsh_ss(3);""",
    "a prefetch and a stream": """for (int i = 0; i «<=|<» n / 8; i++)
        _mm_prefetch((char*)(x + 8 * i + 64), _MM_HINT_T0), _mm256_stream_ps(x + 8 * i, _mm256_setzero_ps());
        _mm_sfence();""",
    "the first lane that matches": """for (int i = 0; i + «3|4» <= n; i += 4) {
          int found = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_lddqu_si128((__m128i*)(x + i)), _mm_setzero_si128()));
          if (found) x[i + __builtin_ctz(found) / 4] = 1; }""",
    "a mask of bits": """for (int i = 0; i < n; i += 16) {
          __mmask16 on = n - i >= 16 ? 0xffff : («2u|1u» << (n - i)) - 1;
          _mm512_mask_storeu_ps(x + i, on, _mm512_maskz_loadu_ps(on, x + i)); }""",
    "of 4 bits": "_mm_mask_storeu_ps(x + n / 4 * 4, 0xff >> («7|8» - n % 4), _mm_setzero_ps());",
    "of 64 bits": """char* bytes = (char*)malloc(n);
        _mm512_mask_storeu_epi8(bytes + n / 64 * 64, (1ull << «(n + 1)|n» % 64) - 1, _mm512_setzero_si512());""",
    "of the low bits": "_mm512_maskz_loadu_ps(_bzhi_u32(0xffff, n % 16 «+ 1|»), x + n / 16 * 16);",
    "of the high bits": "if (n > 14) _mm512_mask_storeu_ps(x - 1, «0xffff|0xfffe», _mm512_setzero_ps());",
    "from a comparison": """for (int i = 0; i < n; i += 16)
        _mm512_maskz_loadu_ps(_mm512_cmp«le|lt»_epi32_mask(LANES, _mm512_set1_epi32(n - i)), x + i);""",
    "a mask of lanes": """for (int i = 0; i < n; i += 8) {
          __m256i on = _mm256_cmpgt_epi32(_mm256_set1_epi32(n - i «+ 1|»), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
          _mm256_maskstore_ps(x + i, on, _mm256_maskload_ps(x + i, on)); }""",
    "from a table": "_mm256_maskload_ps(x + n / 8 * 8, _mm256_loadu_si256((const __m256i*)(edges + «7|8» - n % 8)));",
    "a gather": """__m256i steps = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, «8|7»);
        _mm256_i32gather_ps(x, _mm256_mullo_epi32(_mm256_set1_epi32(n / 8), steps), 4);""",
    "a scatter": """__m512i at = _mm512_mullo_epi32(_mm512_set1_epi32(n / «15|16»), LANES);
        _mm512_i32scatter_ps(x, at, _mm512_setzero_ps(), 4);""",
    "a store that packs": "if (n >= «3|4») _mm512_mask_compressstoreu_ps(x, 0x8421, _mm512_setzero_ps());",
    "a choice by the processor": 'if (__builtin_cpu_supports("avx2") && n > «6|7») _mm256_loadu_ps(x);',
}
BRANCHES = """#include <immintrin.h>
void run(int n) {
  float x[8] = {0};
#ifdef __AVX2__
  if (n < 8) _mm256_loadu_ps(x + n);
#else
  if (n < 8) x[n] = 1;
#endif
}"""


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_faults_are_found_and_repairs_proved(checked, body):
    assert_both_versions(checked, PROGRAM % body, name="a.c")


@pytest.mark.parametrize(
    "access", ["_mm256_«load|loadu»_ps(x + 1);", "_mm512_mask_«store|storeu»_ps(x + 1, 3, _mm512_setzero_ps());"]
)
def test_alignment(checked, access):
    assert_both_versions(checked, PROGRAM % f"if (n > 99) {access}", "misaligned", name="a.cpp")


def test_indices_from_data_are_not_proved(checked):
    body = "if (n > 8) _mm256_i32gather_ps(x, _mm256_cvttps_epi32(_mm256_loadu_ps(x)), 4);"
    assert checked(PROGRAM % body, "a.c").verdict == "unknown"


def test_beside_kernels(checked):
    source = "__global__ void k(float* p) { *p = 0; }\n" + PROGRAM % BODIES["no tail"]
    assert_both_versions(checked, source)


def test_the_report_says_which_branch_is_checked(checked):
    plain, chosen = checked(BRANCHES, "a.c"), checked(BRANCHES, "a.c", defines=("__AVX2__",))
    assert plain.verdict == "safe" and any("what needs __AVX2__ is left out" in note for note in plain.assumptions)
    assert outcome(chosen) == [OVERRUN] and not any("left out" in note for note in chosen.assumptions)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("gcc -mavx2 -c a.c", "fault"),
        ("gcc -march=haswell -mtune=generic -c a.c", "fault"),
        ("nvcc -x cu -Xcompiler -O3,-mavx2 -c a.c", "fault"),
        ("gcc -march=haswell -mno-avx2 -c a.c", "safe"),
        ("gcc -march=armv8-a -c a.c", "safe"),
    ],
)
def test_the_database_chooses_the_branch(tmp_path, command, verdict):
    (tmp_path / "a.c").write_text(BRANCHES)
    entries = [{"directory": str(tmp_path), "file": "a.c", "command": command}]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    assert check(Options(files=(), build_dir=tmp_path, entry="run", cache=False)).verdict == verdict


def test_so_does_a_makefile_and_the_reproducer_follows_it(command, tmp_path):
    (tmp_path / "a.c").write_text(BRANCHES)
    (tmp_path / "Makefile").write_text("CFLAGS = -O2 -mavx2\nall: a.o\n")
    status, report, _ = command("check", "a.c", "--reproducer", "out")
    assert status == 1 and "the host's code is built with -mavx2" in report
    assert all(" -mavx2 " in path.read_text() for path in (tmp_path / "out").iterdir())
