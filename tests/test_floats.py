"""Indices that are computed from floats of which only bounds are known."""

import math
import random
import shutil
import subprocess

import pytest
from variants import assert_both_versions, outcome, versions

HEAD = """#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <vector>
#define UNIT (rand() / (float)RAND_MAX)
template <class T> T* on_device(const std::vector<T>& items) {
  T* copy; cudaMalloc(&copy, sizeof(T) * items.size());
  cudaMemcpy(copy, items.data(), sizeof(T) * items.size(), cudaMemcpyHostToDevice);
  return copy;
}
"""


def histogram(sample, body, launches=1):
    return f"""{HEAD}
        __global__ void count(float* data, int* bins, int m, int n) {{
          const int i = blockIdx.x * 256 + threadIdx.x;
          if (i < m) {{ float v = data[i]; {body} }}
        }}
        void run(int m, int n) {{
          if (m < 1 || m > 100000 || n < 1 || n > 65536) return;
          std::mt19937 engine(1);
          std::vector<float> samples(m);
          for (float& sample : samples) sample = {sample};
          float* data = on_device(samples);
          int* bins = on_device(std::vector<int>(n));
          for (int pass = 0; pass < {launches}; ++pass) count<<<(m + 255) / 256, 256>>>(data, bins, m, n);
        }}"""


HISTOGRAMS = {
    "a clamp": ("UNIT * 12 - 6", "bins[(int)(__saturatef(v) * «n|(n - 1)»)]++;"),
    "a test that lets 1 through": ("UNIT", "if (v >= 0 && v «<=|<» 1) bins[(int)(v * n)]++;"),
    "a cell of a grid": ("UNIT * 10", "int c = floorf(v / 10 * n); if (v >= 0 && v <= 10) bins[«c|min(c, n - 1)»]++;"),
    "a shifted range": ("UNIT * 12 - 6", "if (v >= -6 && v <= 6) bins[(int)floorf((v + 6) / «12|13» * n)]++;"),
    "clamps by tests": ("UNIT * 2 - 0.5f", "if (v < 0) v = 0; if (v > 1) v = 1; bins[(int)(v * «n|(n - 1)»)]++;"),
    "a root": ("UNIT", "bins[(int)(sqrtf(v) * «n|(n / 2)»)]++;"),
    "what the host has stored": ("UNIT", "bins[(int)(v * «n|(n - 1)»)]++;"),
    "what an earlier launch has changed": ("UNIT", "bins[(int)(v * (n - 1))]++; «data[i] = v + 2;|»", 2),
}


@pytest.mark.parametrize("name", HISTOGRAMS)
def test_a_bin_of_a_float_in_a_buffer(checked, name):
    assert_both_versions(checked, histogram(*HISTOGRAMS[name]))


BOUNDED = {
    "a test against fractions": "if (v >= -0.5f && v <= 0.5f) k = (v + 0.5f) * «100|99»;",
    "a clamp to a fraction": "k = fminf(fmaxf(v, 0), «1|0.999f») * 100;",
    "a clamp that NaN fails": "k = («v < 0 ? 0 : v > 1 ? 1 : v|v > 0 ? v < 1 ? v : 1 : 0») * 99.f;",
    "a sum of squares": "float r = v * v «-|+» w * w; if (r < 81) k = sqrtf(r) * 11;",
    "a power": "k = powf(threadIdx.x / 255.f, 2.2f) * «100|99»;",
    "a decay": "k = expf(threadIdx.x * «|-»0.01f) * 99;",
    "a logarithm": "k = log2f(threadIdx.x + «0.5f|1.f») * 12;",
    "a remainder": "k = fmodf(«-|»3.7f * threadIdx.x, 360) / 4;",
}


@pytest.mark.parametrize("name", BOUNDED)
def test_bounds_that_hold_for_any_data(checked, name):
    source = f"""__global__ void count(const float* data, int* bins) {{
          float v = data[0], w = data[1]; int k = 0; {BOUNDED[name]} bins[k]++;
        }}
        void run() {{
          float* data; int* bins; cudaMalloc(&data, 8); cudaMalloc(&bins, 400); count<<<1, 256>>>(data, bins);
        }}"""
    assert [checked(version).verdict == "safe" for version in versions(source)] == [False, True]


def test_a_uniform_distribution_from_zero_never_gives_its_end(checked):
    def verdict(end):
        sample = f"std::uniform_real_distribution<float>(0, {end})(engine)"
        return checked(histogram(sample, "bins[(int)(v * n)]++;")).verdict

    assert (verdict(1), verdict(1.001)) == ("safe", "unknown")


@pytest.mark.parametrize("write", ["data[(i + 1) % m] = 5;", "atomicAdd(data, 5.f);", "((int*)data)[0] = 0x40a00000;"])
def test_what_another_thread_writes_is_not_taken_for_the_hosts(checked, write):
    assert checked(histogram("UNIT", f"bins[(int)(v * (n - 1))]++; {write}")).verdict != "safe"


def test_a_float_that_is_partly_stored_has_no_bounds(checked):
    source = """#include <stdlib.h>
        void run(int n, int i) {
          if (n < 2 || n > 1000 || i >= n) return;
          float* data = malloc(n * sizeof(float)); char bins[4];
          for (int k = 0; k < n - SHORT; ++k) data[k] = rand() % 3 + 0.5f;
          bins[(int)data[i]] = 0;
        }"""
    assert [checked(source.replace("SHORT", by), "a.c").verdict for by in "01"] == ["safe", "unknown"]


PROGRAMS = {
    "members of a struct": """
        __global__ void mark(const float2* points, int* grid) {
          const float2 p = points[blockIdx.x];
          grid[(int)floorf(p.y / 4) * 26 + (int)floorf(p.x / 4)]++;
        }
        void run(int m) {
          if (m < 1 || m > 100000) return;
          std::vector<float2> points(m);
          for (auto& p : points) p.x = 100 * UNIT, p.y = 100 * UNIT;
          mark<<<m, 1>>>(on_device(points), on_device(std::vector<int>(«25|26» * 26)));
        }""",
    "an angle": """
        __global__ void orient(int* bins, int w) {
          const int b = (atan2f(0, (int)blockIdx.x - w / 2) + 3.14159274f) / (2 * 3.14159274f) * 36;
          bins[«b|b % 36»]++;
        }
        void run(int w) { if (w > 0) orient<<<w, 1>>>(on_device(std::vector<int>(36)), w); }""",
    "sines and cosines": """
        __global__ void vote(int* cells, int radius) {
          const float angle = threadIdx.x * 3.14159265f / 180;
          cells[(int)roundf(blockIdx.x * cosf(angle) + blockIdx.y * sinf(angle)) + radius]++;
        }
        void run(int w, int h) {
          if (w < 1 || h < 1 || w > 4096 || h > 4096) return;
          const int radius = «std::max(w, h)|w + h + 1»;
          vote<<<dim3(w, h), 180>>>(on_device(std::vector<int>(2 * radius + 1)), radius);
        }""",
    "a random pick": "void run(int n) { if (n > 0 && n < 100000) (new int[n])[(int)(UNIT * «n|(n - 1)»)] = 1; }",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_index_from_floats(checked, name):
    assert_both_versions(checked, HEAD + PROGRAMS[name])


def test_a_witness_gives_a_float_parameter_the_value_that_the_fault_needs(checked):
    source = """#include <stdlib.h>
        void run(int n, float scale, float unused) {
          if (n < 1 || n > 1000 || !(scale >= 1 && scale <= 4)) return;
          char* out = malloc(«3|4» * n); out[(int)(n * scale) - 1] = 0;
        }"""
    [finding] = assert_both_versions(checked, source, name="a.c").findings
    assert finding.witness == {"n": 1, "scale": 4.0, "unused": 1.0}


def test_a_size_in_gigabytes_on_the_command_line(checked):
    source = """#include <cstdlib>
        __global__ void fill(double* a, long n) {
          const long i = «|(long)»blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) a[i] = 1;
        }
        int main(int argc, char** argv) {
          const long n = argc < 2 ? 0 : atof(argv[1]) * 1024 * 1024 * 1024 / 8;
          if (n <= 0 || n > 1L << 34) return 1;
          double* a; cudaMalloc(&a, 8 * n); fill<<<(n + 255) / 256, 256>>>(a, n);
        }"""
    [finding] = assert_both_versions(checked, source, "integer-overflow", entry=None).findings
    assert finding.command == ("33",)


def test_a_float_that_nothing_tests_is_no_witness(checked):
    source = "void run(const float* p) { char bins[4]; bins[(int)(p[0] * 3)] = 0; }"
    [reason] = outcome(checked(source, "a.c", assume=("len(p) == 1",)))
    assert reason.startswith("the access may leave its object")


def expression(rng, depth):
    if not depth:
        return rng.choice(["v", "v", "n", "(n - 1)", "0.1f", "3.0f", "255.0f", "0.999f"])
    sides = [expression(rng, depth - 1), expression(rng, rng.randrange(depth))]
    return rng.choice(["({} * {})", "({} * {})", "({} + {})", "({} - {})", "({} / 7.3f + {})"]).format(*sides)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_no_index_that_a_native_run_gives_is_ruled_out(checked, tmp_path):
    proved = 0
    for rng in map(random.Random, range(8)):
        (lo, hi), most = rng.choice([(0, 1), (-6, 6), (1, 4)]), rng.choice([7, 256, 1000])
        test = f"v {rng.choice(['>', '>='])} {lo} && v {rng.choice(['<', '<='])} {hi}"
        index = f"(int){rng.choice(['', 'floorf', 'ceilf'])}(v * {expression(rng, rng.randrange(3))})"
        head = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
        (tmp_path / "native.c").write_text(f"""{head}int main(void) {{
            for (int n = 1; n <= {most}; n += n < 3 ? 1 : {most} - 3) for (int k = 0; k < 3 * 9; ++k) {{
              float v = {lo} + ({hi} - ({lo})) * (k / 3) / 8.0f; v = nextafterf(v, v + k % 3 - 1);
              if ({test}) printf("%d ", {index});
            }} }}""")
        subprocess.run(["cc", "native.c", "-lm"], cwd=tmp_path, check=True)
        seen = list(map(int, subprocess.check_output([tmp_path / "a.out"]).split()))
        verdicts = [
            checked(
                f"""{head}void run(float v, int n) {{
                    if (n >= 1 && n <= {most} && {test}) ((char*)malloc({last - first + 1}))[{index} - ({first}L)] = 0;
                }}""",
                "a.c",
            ).verdict
            for first, last in ((min(seen) + a, max(seen) + b) for a, b in ((1, 9), (-9, -1), (-2, 2)))
        ]
        assert "safe" not in verdicts[:2], (test, index)
        proved += verdicts[2] == "safe"
    assert proved >= 4


def test_floats_that_a_loop_makes_from_their_own_buffer(checked):
    source = """#include <stdlib.h>
        void run(int n) {
          if (n < 2 || n > 9999) return;
          float* x = (float*)calloc(n, 4);
          for (int i = 1; i < n; i++) x[i] = x[i - 1] * 0.5f + 0.25f;
          int bins[4]; bins[(int)x[n - 1]] = 0; }"""
    report = checked(source, name="a.cpp", timeout=20)
    assert not report.findings
    assert not any("internal error" in unknown.reason for unknown in report.unknown)


@pytest.mark.parametrize("size", ["w * scale", "nearest(w * scale)"])
@pytest.mark.parametrize("levels", ["4", "levels"])
def test_a_scale_that_each_level_multiplies(checked, size, levels):
    source = f"""
        #include <math.h>
        #include <stdlib.h>
        #include <string.h>
        static int nearest(float x) {{ return lrintf(x); }}
        void run(int w, int levels) {{
          if (w < 16 || w > 4096 || levels > 6) return;
          char* row = malloc(w);
          float scale = 1;
          for (int l = 0; l < {levels}; l++, scale *= «1.2f|0.8f») memset(row, 0, (int)({size}));
        }}"""
    assert_both_versions(checked, source, name="a.c")


@pytest.mark.parametrize("divisor", ["std::log(2.0)", "std::log(2)", "M_LN2"])
def test_a_block_size_from_a_quotient_of_logarithms(checked, divisor):
    source = f"""#include <cmath>
        __global__ void k(char* p) {{ p[threadIdx.x] = 0; }}
        void run(int n) {{
          if (n < 1 || n > 1 << 30) return;
          const int exponent = std::log((double)n) / {divisor};
          char* p; cudaMalloc(&p, «n / 2 + n / 4 + 1|n»); k<<<1, min(1 << exponent, 512)>>>(p);
        }}"""
    [finding] = assert_both_versions(checked, source).findings
    assert finding.witness == {"n": 8}


@pytest.mark.parametrize(("most", "expected"), [("(1 << 29) - 1", []), ("1 << 29", [{"n": 1 << 29}])])
def test_a_quotient_of_logarithms_is_not_whole_at_every_power(checked, most, expected):
    source = f"""#include <math.h>
        void run(int n) {{ char a[30]; if (n > 0 && n <= {most}) a[(int)ceil(log(n) / log(2))] = 0; }}"""
    report = checked(source, "a.c")
    assert ([finding.witness for finding in report.findings], list(report.unknown)) == (expected, [])


def test_the_quotient_of_logarithms_is_as_the_prover_takes_it():
    for k in range(1, 64):
        below, at, above = (math.log(float(2**k + n)) / math.log(2) for n in (-1, 0, 1))
        assert below < k == at < above if k < 29 else k - 1 <= below <= at <= above < k + 1 and at >= k


def test_a_logarithm_of_what_may_be_negative_is_not_trusted(checked):
    source = "#include <math.h>\nvoid run(int n) { char a[40]; if (n != 5) a[(int)log2(n - 5)] = 0; }"
    assert checked(source, "a.c").verdict != "safe"
    assert checked(source, "a.c", assume=("n > 5",)).verdict == "safe"
