"""Sizes as host code works them out: clamped, rounded up, halved, and used on after an overflow."""

import pytest
from variants import assert_both_versions, outcome, versions

from fencepost.prover import smt
from fencepost.symex import loops


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.setattr(smt, "satisfy", lambda *_, **__: smt.Answer("unknown"))


def test_clamped_sizes_fit_their_volume(checked, no_solver):
    source = """
        #define MAX(a, b) (a > b ? a : b)
        #define CLAMP(a) (376 < MAX(96, a) ? 376 : MAX(96, a))
        __global__ void sweep(float* p, int w, int h, int d) {
          int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y, at = y * w + x;
          bool reads = x < w + 4, writes = x < w;
          for (int i = 0; i < 3; i++) { if (reads) p[at] = 0; at += w * h; }
          for (int z = 0; z < d; z++) { if (writes) p[at] = 0; at += w * h; }
        }
        void run(int a, int b, int c) {
          int w = CLAMP(a), h = CLAMP(b), d = CLAMP(c);
          float* p;
          cudaMalloc(&p, w * h * (d + «2|3») * sizeof(float));
          sweep<<<dim3((w + 31) / 32, h), 32>>>(p, w, h, d);
        }"""
    faulty, fixed = map(checked, versions(source))
    assert (faulty.verdict != "safe", fixed.verdict) == (True, "safe")


def test_a_root_is_no_larger_than_its_number_allows(checked):
    source = """
        #include <math.h>
        void run(int n) { char table[«1000|2000»]; table[(int)pow(n, 1.0 / 3)] = 0; }"""
    faulty, fixed = (checked(version, "a.c") for version in versions(source))
    assert (faulty.verdict != "safe", fixed.verdict) == (True, "safe")


def test_an_exponent_above_one_is_no_root(checked):
    source = "#include <math.h>\nvoid run(int n) { char table[200]; if (n < 100) table[(int)pow(n, 1.5)] = 0; }"
    assert checked(source, "a.c").verdict != "safe"


PYRAMID = """
    inline int aligned(int n) { int rest = n % 32; return rest ? n + 32 - rest : n; }
    __global__ void blur(const float* in, float* out, int w, int h, int pitch) {
      int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y;
      if (x < w) out[x + y * pitch] = in[x + (y + 1 < h «+ 1|» ? y + 1 : y) * pitch];
    }
    void run(int w, int h) {
      if (w < 16 || w > 9000 || h < 16 || h > 9000) return;
      int ws[5] = {w}, hs[5] = {h};
      float *levels[5], *out;
      cudaMalloc(&out, aligned(w) * h * sizeof(float));
      for (int l = 0; l < 5; l++) {
        if (l) ws[l] = ws[l - 1] / 2, hs[l] = hs[l - 1] / 2;
        cudaMalloc(&levels[l], aligned(ws[l]) * hs[l] * sizeof(float));
      }
      for (int l = 0; l < 5; l++)
        for (int i = 0; i < 50; i++)
          blur<<<dim3((ws[l] + 31) / 32, hs[l]), 32>>>(levels[l], out, ws[l], hs[l], aligned(ws[l]));
    }"""


def test_the_levels_of_a_pyramid_are_checked_one_by_one(checked, monkeypatch):
    monkeypatch.delattr(loops, "_try_summary")
    assert_both_versions(checked, PYRAMID)


def test_a_timing_loop_that_allocates_is_not_unrolled(checked, explored):
    source = """
        __global__ void clear(char* p, int n) { if (threadIdx.x < n) p[threadIdx.x] = 0; }
        void run(int n) {
          for (int i = 0; i < 20; i++) { char* p; cudaMalloc(&p, n); clear<<<1, 64>>>(p, n + 1); cudaFree(p); }
        }"""
    assert outcome(checked(source)) == ["out-of-bounds"] and explored() == 1


@pytest.mark.parametrize("allocation", ["new char[w * h]", "(char*)new short[w * h]"])
def test_an_array_of_the_size_of_an_image_holds_each_pixel(checked, allocation):
    source = f"""
        void run(int w, int h) {{
          if (w > 40000 || h > 40000) return;
          char* p = {allocation};
          for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) p[y * w + x «- 1|»] = 0;
        }}"""
    assert_both_versions(checked, source, name="a.cpp")


def test_a_negative_count_ends_the_run_at_new_but_not_at_a_saturated_product(checked):
    source = """
        void run(int n) {
          int table[2];
          unsigned long size;
          «size = __builtin_mul_overflow((unsigned long)(n - 1), 4ul, &size) ? -1 : 0;|new int[n - 1];»
          table[n > 0 ? 0 : 2] = 0;
        }"""
    assert_both_versions(checked, source, name="a.cpp")


def test_a_stride_that_may_overflow_is_one_finding_and_leaves_no_doubt(checked):
    source = """
        __global__ void planes(char* p, int w, int h, int n) {
          int plane = w * h;
          for (int i = 0; i < n; i++, p += plane) *p = 0;
        }
        void run(int w, int h, int n) {
          if (w < 1 || h < 1 || n > 9 || w > «99999|40000» || h > 40000) return;
          char* p;
          cudaMalloc(&p, (size_t)w * h * n);
          planes<<<1, 2>>>(p, w, h, n);
        }"""
    assert not assert_both_versions(checked, source).unknown


def test_gcount_is_no_more_than_was_asked_for(checked):
    source = """
        #include <fstream>
        void run() {
          char buffer[64], seen[«64|65»];
          std::ifstream in("data");
          in.read(buffer, 64);
          seen[in.gcount()] = 1;
        }"""
    assert_both_versions(checked, source, name="a.cpp")


def test_gcount_is_that_of_the_latest_read(checked):
    source = """
        #include <fstream>
        void run() {
          char buffer[64], seen[9];
          std::ifstream in("data");
          in.read(buffer, 8);
          in.getline(buffer, 64);
          seen[in.gcount()] = 1;
        }"""
    assert checked(source, "a.cpp").verdict != "safe"


@pytest.mark.parametrize(
    ("index", "last"),
    [("pow(10, n % 4)", 1000), ("pow(3, n % 5)", 81), ("cbrt(n % 900)", 9), ("hypot(n % 31 - 30, 41)", 50)],
)
def test_a_function_of_a_size_has_its_greatest_value(checked, index, last):
    source = f"#include <math.h>\nvoid run(int n) {{ char table[{last} «|+ 1»]; table[(int){index}] = 0; }}"
    faulty, fixed = (checked(version, "a.c") for version in versions(source))
    assert (faulty.verdict != "safe", fixed.verdict) == (True, "safe")


POWERS = {
    "a partner": "int i = threadIdx.x + 32 * blockIdx.x; if (i < n) for (int j = n / «1|2»; j; j /= 2) p[i ^ j] = 0;",
    "its exponent": "p[(1 << __ffs(n) - «0|1») - 1] = 0;",
    "its length": "p[(1 << «32|31» - __clz(n)) - 1] = 0;",
    "by frexp": "int e; frexpf(m, &e); p[(1 << e - «0|1») - 1] = 0;",
}


@pytest.mark.parametrize("name", POWERS)
def test_a_size_that_is_some_power_of_two(checked, name):
    source = f"""
        __global__ void k(char* p, int n, int m) {{ {POWERS[name]} }}
        void run(int m) {{
          if (m < 2 || m > 1000000) return;
          int n = 1 << 32 - __builtin_clz(m - 1);
          char* p;
          cudaMalloc(&p, n);
          k<<<(n + 31) / 32, 32>>>(p, n, m);
        }}"""
    assert_both_versions(checked, source)


@pytest.mark.parametrize(("x", "exponent"), [("1.0", 1), ("1023.5", 10), ("1024.0", 11)])
def test_the_exponent_that_the_hosts_frexp_gives(checked, x, exponent):
    source = f"""
        #include <math.h>
        void run() {{ char one[1]; int e; volatile double x = {x}; frexp(x, &e); one[e - {exponent} + «1|0»] = 0; }}"""
    assert_both_versions(checked, source, name="a.c")
