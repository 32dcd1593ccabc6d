"""One small program for each rule of the language or of the verdicts. Each is the body of `run(int n)`."""

import pytest
from variants import versions

HEADERS = "#include <math.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
OVERRUN, OVERFLOW = "out-of-bounds", "integer-overflow"

# (body, the verdict or the finding's kind, the smallest n if it is a fault)
HOST = [
    ("int a[4]; a[4] = 0;", OVERRUN, 0),
    ("int a[4], b[8]; memcpy(a, b, 32);", OVERRUN, 0),
    ("int a[4]; a[(n - 5) % 4] = 0;", OVERRUN, 0),
    ("int a[4]; if (n < 9) a[(n - 1) / 2] = 0;", "safe", None),
    ("int a[4]; int x = n - 9; if ((unsigned)x < 4) a[x] = 0;", "safe", None),
    ("int a[8]; unsigned u = 1 + n % 4; int d = -1; a[u + d] = 0;", "safe", None),
    ("int a[8]; a[(n * 2654435761u) >> 29] = 0; a[(n * 31u + 7) % 8] = 0;", "safe", None),
    ("char* p = malloc(70000); unsigned short s = n; p[s] = 0;", OVERFLOW, 65536),
    ("char* p = malloc(1ul << 32); p[(unsigned)n << 8 | 1] = 0;", OVERFLOW, 2**24),
    ("for (int i = 0; i < n * 2; ++i) {}", OVERFLOW, 2**30),
    ("volatile int unused = n * n;", "safe", None),
    ("int a[100]; if (n < 10000) a[(int)sqrtf(n)] = 0;", "safe", None),
    ("int a[100]; if (n <= 10000) a[(int)sqrtf(n)] = 0;", OVERRUN, 10000),
    ("if (n > 0 && n < 99999) { char* p = malloc(pow(2, ceil(log2(n)))); p[n - 1] = 0; }", "safe", None),
    ("if (n > 0) { char* p = malloc(1l << (int)log2(n)); p[n - 1] = 0; }", OVERRUN, 3),
    ("if (n > 0) { char* p = malloc(1l << (int)ceil(log2(n))); p[n - 1] = 0; }", "safe", None),
    ("int a[30]; if (n > 0 && n < 1 << 30) a[(int)log2(n)] = 0;", "safe", None),
    ("int a[100]; if (n <= 10) a[(int)pow(n, 2)] = 0;", OVERRUN, 10),
    ("int a[100]; if (n < 10) a[(int)pow(n, 2)] = a[(int)exp2(n % 7)];", "safe", None),
    ("int a[97]; if (n > 96) return 0; while (n % 32) n++; a[n] = 0;", "safe", None),
    ("int a[96]; if (n > 96) return 0; while (n & 31) n++; a[n] = 0;", OVERRUN, 65),
    ("int a[1]; unsigned h = n, x = 0; for (; h; h <<= 1) x ^= h; if (n < 3) a[x & 1] = 0;", OVERRUN, 1),
    ("int* p; { int x = 1; p = &x; } return *p;", "use-after-free", 0),
    ("int* p = malloc(8); int* q = realloc(p, 16); q[3] = 0; if (n == 7) p[0] = 0;", "use-after-free", 7),
    ('char* p = calloc(4, 1); free(p); printf("%*d %s", 2, n, p);', "use-after-free", 0),
    ("char* p = malloc(1); free(p); if (n > 2) free(p);", "double-free", 3),
    ("int x, *p = n > 5 ? 0 : &x; *p = 1;", "null-pointer", 6),
    ("char* p = malloc(64); if (n < 8) *(int*)(p + 2 * n) = 0;", "misaligned", 1),
    ('char* p = "text"; p[0] = 0;', "wrong-space", 0),
    ('char name[4]; strcpy(name, "four");', OVERRUN, 0),
    ("if (n < 1 || n > 99) return 0; int a[n]; for (int* p = a; p != a + n; ++p) *p = 0;", "safe", None),
    ("char* p = malloc(1000); for (int i = 0; i < n; ++i) p[i / 1000000] = 0;", OVERRUN, 10**9 + 1),
    (
        "int a[4], *p = malloc(400); if (n > 99 || p[n] < 0 || p[n] > 3) return 0;"
        "for (int i = 0; i <= n; ++i) p[i] = 9; return a[p[n]];",
        OVERRUN,
        0,
    ),
    ("int a[4]; int elsewhere(void); a[elsewhere()] = 0;", "unknown", None),
    ("int a[4], i = 0; void elsewhere(int*); elsewhere(&i); a[i] = 0;", "unknown", None),
    ('if (n == 3) __asm__("nop");', "unknown", None),
    ('if (n < 0) __asm__("nop");', "safe", None),
]

# The body of a kernel with 2 blocks of 64 threads. `out` holds 64 integers, all 0.
DEVICE = [
    ("__shared__ int s[64]; s[t] = 63 - t; __syncthreads(); out[s[t]] = 1;", "safe"),
    ("__shared__ int s[64]; s[t] = 64 - t; __syncthreads(); out[s[63 - t]] = 1;", OVERRUN),
    ("__shared__ int s[64]; if (t < 32) s[t] = t; __syncthreads(); out[s[t]] = 1;", "unknown"),
    ("__shared__ int s; if (t == 0) s = 0; __syncthreads(); if (t == 1) s = 64; __syncthreads(); out[s] = 1;", OVERRUN),
    (
        "__shared__ int s[64]; s[t] = 64; __syncthreads(); int i = 0; while (i < n % 50) ++i;"
        "s[i] = 0; __syncthreads(); out[s[t]] = 1;",
        OVERRUN,
    ),
    (
        "__shared__ int s[64]; int v = 0; for (int i = 0; i < n % 100; ++i) {"
        "s[t] = v + 1; __syncthreads(); v = s[(t + 1) % 64]; __syncthreads(); } out[v] = 1;",
        OVERRUN,
    ),
    ("((char*)out)[4 * t + 1] = 1; __syncthreads(); out[out[t]] = 1;", OVERRUN),
    ("if (t == 0) out[1] = 64; else out[out[1]] = 0;", OVERRUN),
    ("out[__shfl_xor_sync(~0u, t, 1)] = 1;", "safe"),
    ("int v = __shfl_down_sync(~0u, t == 5 ? 64 : 0, 1); out[v] = 1;", OVERRUN),
    ("__shared__ int s[128]; s[atomicAdd(out, 1)] = 1;", "safe"),
    ("__shared__ int s[127]; s[atomicAdd(out, 1)] = 1;", OVERRUN),
    ("__shared__ int s[33]; s[__popc(__ballot_sync(~0u, t % 3))] = 1;", "safe"),
    ("__shared__ unsigned s[64]; s[t] = n * 4u; __syncthreads(); for (unsigned i = 0; i < s[0]; ++i) {}", OVERFLOW),
    ("__shared__ int s[4]; s[t / (n > 0 ? 16 : 0)] = 1;", "unknown"),
]


def outcome(report):
    return [finding.kind for finding in report.findings] or [report.verdict]


@pytest.mark.parametrize(("body", "expected", "smallest"), HOST, ids=[row[0][:50] for row in HOST])
def test_host(checked, body, expected, smallest):
    report = checked(f"{HEADERS}int run(int n) {{ {body} return 0; }}", "a.c")
    assert outcome(report) == [expected]
    assert [finding.witness["n"] for finding in report.findings] == [smallest] * (smallest is not None)


@pytest.mark.parametrize(("body", "expected"), DEVICE, ids=[row[0][:50] for row in DEVICE])
def test_device(checked, body, expected):
    source = f"""
        __global__ void k(int* out, int n) {{ const int t = threadIdx.x; {body} }}
        void run(int n) {{ int* out; cudaMalloc(&out, 256); cudaMemset(out, 0, 256); k<<<2, 64>>>(out, n); }}
    """
    assert outcome(checked(source)) == [expected]


def test_independent_defects_all_appear(checked):
    source = "void run(int n, int m) { int a[4], b[4];\n a[n] = 0;\n a[n] += 1;\n b[m] = 0; }"
    assert [finding.place.line for finding in checked(source, "a.c").findings] == [2, 4]


def test_a_scope_ends_for_paths_that_entered_its_function_apart(checked):
    source = """
        static int mode;
        static int inner(int n) { int* p; { int x = 1; p = &x; mode = 0; if (n & 1) x = 3; } return *p; }
        int run(int n) { if (n > 3) mode = 2; else mode = 1; return inner(n); }
    """
    assert outcome(checked(source, "a.c")) == ["use-after-free"]


RECORDS = """#include <stdlib.h>
struct Shape { int rank, *sizes; };
static int mode;
static struct Shape* make(void) {
  struct Shape* s = malloc(sizeof *s);
  return s->sizes = malloc(3 * sizeof(int)), s->rank = mode, s;
}
int run(int n) {
  if (n > 3) mode = 2; else mode = 1;
  struct Shape *a = make(), *b = make();
  free(b->sizes);
  %s
}"""


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("return a->sizes[a->rank] = 0;", "safe"),
        ("return a->sizes[a->rank + 1] = 0;", OVERRUN),
        ("return b->sizes[0] = 0;", "use-after-free"),
        ("if (n > 3) free(a); return n > 3 ? 0 : a->rank;", "safe"),
        ("if (n > 3) free(a); return n > 4 ? 0 : a->rank;", "use-after-free"),
    ],
)
def test_paths_that_allocate_together_keep_their_own_fields_and_lifetimes(checked, last, expected):
    assert outcome(checked(RECORDS % last, "a.c")) == [expected]


def test_a_check_after_the_launch_does_not_excuse_it(checked):
    source = "__global__ void k() {}\nvoid run(int n) { k<<<1, n + 1u>>>(); if (n > 1000) abort(); }"
    assert checked(source).findings[0].witness == {"n": 1024}


def test_a_reset_frees_device_memory(checked):
    source = "void run() { int* p; cudaMalloc(&p, 4); cudaDeviceReset(); cudaMemset(p, 0, 4); }"
    assert outcome(checked(source)) == ["use-after-free"]


def test_the_place_is_in_the_users_code(checked):
    source = "#include <vector>\n#include <algorithm>\nvoid run(int n) { std::vector<int> v(4);\n"
    (finding,) = checked(source + "if (n < 9) std::fill_n(v.data(), n, 7); }", "a.cpp").findings
    assert (finding.place.line, finding.witness) == (4, {"n": 5})


def test_device_properties_are_those_of_the_architecture(checked):
    source = """
        __global__ void k(int* per_block) { per_block[blockIdx.x] = 0; }
        void run() {
            cudaDeviceProp p;
            int* per_block, threads;
            cudaGetDeviceProperties(&p, 0);
            cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerBlock, 0);
            cudaMalloc(&per_block, 128 * sizeof(int));
            k<<<p.multiProcessorCount, threads, p.sharedMemPerBlock>>>(per_block);
        }
    """
    (finding,) = checked(source).findings
    assert (finding.kind, finding.witness) == (OVERRUN, {"multiProcessorCount": 129})


FILLED = """#include <stdlib.h>
void run(int n) {
  if (n < 50000000) return;
  int a[8], *p = calloc(n + 1l, sizeof *p); float* q = calloc(n + 1l, sizeof *q);
  for (int i = 1; i < n; i++) p[i] = -70000, q[i] = 0.5f;
  if (%s) a[8] = 0;
}"""


def test_a_replay_knows_what_a_long_loop_has_filled_in(checked):
    report = checked(FILLED % "p[1] == -70000 && p[n / 2] == -70000 && q[n - 1] == 0.5f && !p[n]", "program.c")
    assert [(f.place.line, f.witness) for f in report.findings] == [(6, {"n": 50_000_000})]


@pytest.mark.parametrize("wrong", ["q[0] != 0", "q[n] != 0", "q[n - 1] != 0.5f", "q[n - 2] != 0.5f", "q[2] != 0.5f"])
def test_a_fill_covers_exactly_its_range(checked, wrong):
    assert not checked(FILLED % wrong, "program.c").findings


def test_rounds_are_not_skipped_on_a_guess_at_an_earlier_loop(checked):
    source = """
        __global__ void clear(int nodes, int* cells) {
          for (int k = threadIdx.x; k < 8 * nodes; k += 6144) cells[k] = -1;
        }
        void run(int n) {
          if (n > 1000) return;
          int nodes = n + 1024, *cells;
          while ((nodes & 31) != 0) nodes++;
          cudaMalloc(&cells, sizeof(int) * 8 * nodes);
          clear<<<1, 256>>>(nodes, cells);
        }
    """
    assert not checked(source).findings


def test_a_loop_with_no_test_of_its_own(checked):
    source = "void stop(void); int run(int n) { int a[4] = {0}; for (unsigned i = 0;; ++i) { a[i % 4] = n; stop(); } }"
    assert checked(source, name="program.c").verdict == "safe"


@pytest.mark.parametrize(
    "source",
    [
        "void run(int n) { int a[30]; if (n > 0 && n < 1 << 30) a[(int)log2f(n)] = 0; }",
        "__global__ void k(int n) { int a[8]; a[8 - (int)powf(2, n % 4)] = 0; } void run(int n) { k<<<1, 1>>>(n); }",
    ],
    ids=["a float rounds it up", "a GPU may round it either way"],
)
def test_a_power_or_logarithm_that_may_be_inexact_is_not_taken_for_exact(checked, source):
    assert checked(HEADERS + source).verdict != "safe"


def test_a_witness_avoids_an_input_that_an_earlier_loop_divides_by(checked):
    report = checked("""
        void run(int n, int m) {
          char table[64]; volatile int sink;
          for (int i = 0; i < n; i++) sink = i % m;
          table[n] = 0;
        }""")
    assert [finding.witness for finding in report.findings] == [{"n": 64, "m": 1}]


def test_a_loop_that_has_divided_by_an_input_shows_that_it_is_not_0(checked):
    source = """void run(int n, int m) {
        char t[8]; for (int i = 0; i < n; i++) t[0] = i % m; if (n && m < 9) t[m - 1] = 0; }"""
    assert checked(source).verdict == "safe"
    assert checked(source.replace("n && ", "")).findings[0].witness == {"n": 0, "m": 0}


def test_a_block_that_is_freed_only_on_the_way_out_of_two_loops_stays_alive(checked):
    source = """#include <stdlib.h>
        int run(int n) {
          int* p = (int*)malloc(4);
          for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) { int k = rand(); *p = k; if (k > 5) { free(p); «|return 1;» } }
          «|free(p);» return 0;
        }"""
    faulty, fixed = (checked(text, "a.c") for text in versions(source))
    assert "use-after-free" in outcome(faulty) and fixed.verdict == "safe"
