"""Functions that call themselves, and kernels that launch kernels."""

import random
import subprocess

import pytest
from variants import OVERRUN, assert_both_versions, outcome

HEADERS = "#include <cstdlib>\n#include <cstring>\n"
FUNCTIONS = {
    "merge sort": """
        void merge(int* a, int* t, int lo, int mid, int hi) {
          int i = lo, j = mid + 1, k = lo;
          while (i <= mid && j <= hi) t[k++] = a[i] < a[j] ? a[i++] : a[j++];
          while (i <= mid) t[k++] = a[i++];
          while (j <= hi) t[k++] = a[j++];
        }
        void sort(int* a, int* t, int lo, int hi) {
          if (lo >= hi) return;
          int mid = lo + (hi - lo) / 2;
          sort(a, t, lo, mid); sort(a, t, mid + 1, hi); merge(a, t, lo, mid, hi);
        }
        void run(int n) { if (n < 1000000) sort((int*)calloc(n, 4), (int*)malloc(4 * n), 0, «n|n - 1»); }""",
    "a part as a pointer and a length": """
        float sum(const float* a, int n) {
          if (n == 1) return a[0];
          return sum(a, n / 2) + sum(a + n / 2, n - n / 2«+ (n == 7)|»);
        }
        float run(int n) { return n ? sum((float*)calloc(n, 4), n) : 0; }""",
    "a result that is an index": """
        int find(const int* a, int lo, int hi, int x) {
          if (lo > hi) return -1;
          int m = lo + (hi - lo) / 2;
          return a[m] == x ? m : a[m] < x ? find(a, m + 1, hi, x) : find(a, lo, m - 1, x);
        }
        void run(int n, int x) { int* a = (int*)calloc(n, 4); int i = find(a, 0, n - 1, x); if («i|i >= 0») a[i] = 0; }
        """,
    "a block of its own in each call": """
        void sort(int* a, int n) {
          if (n < 2) return;
          sort(a, n / 2); sort(a + n / 2, n - n / 2);
          int* t = (int*)malloc(sizeof(int) * «(n / 2 * 2)|n»); memcpy(t, a, sizeof(int) * n); free(t);
        }
        void run(int n) { int* a = (int*)calloc(n, 4); sort(a, n); free(a); }""",
    "a struct of which one member changes": """
        struct Grid { int w, h, count; char* seen; };
        void fill(Grid* g, int x, int y) {
          if (x < 0 || y < 0 || x >= g->w || y «>|>=» g->h || g->seen[y * g->w + x]) return;
          g->seen[y * g->w + x] = 1; g->count++;
          fill(g, x + 1, y); fill(g, x, y - 1); fill(g, x, y + 1);
        }
        void run(int w, int h) { Grid g = {w, h, 0, (char*)calloc(w, h)}; if (w < 999 && h < 999) fill(&g, 0, 0); }""",
    "a variable that deep calls change": """
        int last;
        void down(int n, int depth) { if (n) { last = depth; down(n - 1, depth + 1); } }
        void run(int n) { int a[30]; down(n, 0); «|if (last >= 0 && last < 30)» a[last] = 0; }""",
    "a fault only in a deep call": """
        void mark(char* a, int n, int at) { if (at «<=|<» n) { a[at] = 1; mark(a, n, at + 1); } }
        void run(int n, int at) { if (n > 40 && at < n - 30 && n < 99) mark((char*)malloc(n), n, at); }""",
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_recursion_is_summarised(checked, name):
    assert_both_versions(checked, HEADERS + FUNCTIONS[name], name="program.cpp")


def test_what_the_deepest_call_frees_is_gone_in_all_the_others(checked):
    source = """
        void down(int* a, int n) { if (n == 0) { «free(a);|» return; } down(a, n - 1); a[0] = 1; }
        void run(int n) { if (n >= 40) down((int*)calloc(1, 4), n); }"""
    assert_both_versions(checked, HEADERS + source, "use-after-free", name="program.cpp")


@pytest.mark.parametrize(
    "function",
    [
        "int f(int n) { return n ? f(n - 1) + 1 : 0; }",
        "int g(int n, int sum) { return n ? g(n - 1, sum + 1) : sum; } int f(int n) { return g(n, n % 2); }",
        "int depth; int f(int n) { if (n) { depth++; f(n - 1); } return depth; }",
    ],
)
def test_a_result_that_grows_with_the_depth_is_not_proved_small(checked, function):
    source = function + "void run(int n) { char* a = (char*)malloc(5000); a[f(n)] = 0; }"
    assert checked(HEADERS + source, "program.cpp", timeout=10).verdict != "safe"


def random_recursion(seed):
    """`left` falls with each call, so it ends."""
    some = random.Random(seed).choice
    terms = ["x", "y", "left", "x + 1", "y - 1", "(x + y) / 2", "x / 2", "y - x", "n - 1", "0", "g", "r", "left / 2"]

    def call():
        fall = some(["left - 1", "left / 2", "left - 2"])
        return f"r = f(a, n, {some(['x', 'x', *terms])}, {some(['y', 'y', *terms])}, {fall});"

    def statement():
        index = some(terms)
        plain = [f"AT({index});", f"g = {some(terms)};", f"if ({index} < n) AT({index});"]
        return some([*plain, f"if ({index} >= 0) AT({index});", f"if ({some(terms)} < {some(terms)}) g = 1;"])

    body = " ".join(statement() for _ in range(some([1, 2])))
    return f"""
        int g;
        int f(char* a, int n, int x, int y, int left) {{
          int r = 0;
          if (left <= 0 || {some(["x > y", "x >= y", "x >= n", "y < 0"])}) return {some(["0", "x", "y", "-1"])};
          {some(["", "if (left < 9) " + call()])} {body} {call()} {statement()} return {some(terms)};
        }}
        void run(int size, int m) {{
          if (size > 40 || m > 18) return;
          int n = size + 1; char* a = (char*)malloc(n); g = 0;
          int r = f(a, n, 0, n - 1, m); {some(["", "", "if (r >= 0) AT(r);", "if (g < n) AT(g);"])} free(a);
        }}"""


@pytest.mark.parametrize("seed", range(8))
def test_verdicts_on_random_recursions_agree_with_native_runs(checked, tmp_path, seed):
    source = random_recursion(seed)
    tested = "#define AT(i) ((i) < 0 || (i) >= n ? exit(7) : (void)0)\n"
    main = "int main() { for (int n = 0; n <= 40; n++) for (int m = 0; m <= 18; m++) run(n, m); }"
    (tmp_path / "native.cpp").write_text(HEADERS + tested + source + main)
    subprocess.run(["c++", "-w", "-O1", "-fwrapv", "native.cpp", "-o", "native"], cwd=tmp_path, check=True)
    faults = subprocess.run(["./native"], cwd=tmp_path, check=False).returncode == 7
    report = checked(HEADERS + "#define AT(i) a[i] = 0\n" + source, "program.cpp", timeout=2)
    assert report.verdict != "safe" if faults else OVERRUN not in outcome(report)


KERNELS = {
    "a row for each child": (
        OVERRUN,
        """
        __global__ void child(float* a, int n) { int i = blockIdx.x * 64 + threadIdx.x; if (i «<=|<» n) a[i] = n; }
        __global__ void parent(float* a, char rows, int n) {
          if (threadIdx.x >= rows) return;
          cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
          child<<<(n + 63) / 64, 64, 0, s>>>(a + threadIdx.x * n, n);
          cudaStreamDestroy(s); cudaGetLastError();
        }
        void run(int rows, int n) {
          float* a;
          if (rows <= 32 && n > 0 && n < 100000) { cudaMalloc(&a, 4 * rows * n); parent<<<1, 32>>>(a, rows, n); }
        }""",
    ),
    "one that launches itself": (
        OVERRUN,
        """
        struct Span { int first, count; };
        __global__ void split(float* a, char depth, Span s) {
          if (s.count <= 4 || depth == 20) { if (threadIdx.x < s.count) a[s.first + threadIdx.x] = 0; return; }
          if (threadIdx.x) return;
          split<<<1, 4>>>(a, depth + 1, Span{s.first, s.count / 2});
          split<<<1, 4>>>(a, depth + 1, Span{s.first + s.count / 2«+ (depth == 2)|», s.count - s.count / 2});
        }
        void run(int n) { float* a; cudaMalloc(&a, 4L * n); split<<<1, 4>>>(a, 0, Span{0, n}); }""",
    ),
    "an index that the parent writes": (
        OVERRUN,
        """
        __global__ void child(int* at, float* a) { a[at[0]] = 0; }
        __global__ void parent(int* at, float* a, int n) { «at[0] = n;|» child<<<1, 1>>>(at, a); }
        void run(int n) {
          int* at; float* a; cudaMalloc(&at, 4); cudaMemset(at, 0, 4); cudaMalloc(&a, 16); parent<<<1, 1>>>(at, a, n);
        }""",
    ),
    "an index that the child leaves for a later kernel": (
        OVERRUN,
        """
        __global__ void child(int* at) { «atomicAdd(at, 1);|» }
        __global__ void parent(int* at) { child<<<1, 2>>>(at); }
        __global__ void later(int* at, float* a) { a[at[0]] = 0; }
        void run() {
          int* at; float* a; cudaMalloc(&at, 4); cudaMemset(at, 0, 4); cudaMalloc(&a, 16);
          parent<<<1, 2>>>(at); later<<<1, 1>>>(at, a);
        }""",
    ),
    "the parent's variable": (
        "use-after-free",
        """
        __global__ void child(int* p) { *p = 1; }
        __global__ void parent(int* g) { int x; int* p = «&x|g»; child<<<1, 1>>>(p); }
        void run() { int* g; cudaMalloc(&g, 4); parent<<<1, 1>>>(g); }""",
    ),
    "too large a block": (
        "invalid-launch",
        """
        __global__ void child() {}
        __global__ void parent(int n) { child<<<1, «n|min(n, 1024)»>>>(); }
        void run(int n) { if (n > 0) parent<<<1, 1>>>(n); }""",
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_launch_from_a_kernel_is_checked(checked, name):
    kind, source = KERNELS[name]
    assert_both_versions(checked, source, kind)


@pytest.mark.parametrize(
    "launches",
    [
        "use<<<1, 1, 0, cudaStreamTailLaunch>>>(at, a); reset<<<1, 1, 0, cudaStreamFireAndForget>>>(at);",
        "relay<<<1, 1>>>(at); use<<<1, 1>>>(at, a);",
    ],
)
def test_a_replay_keeps_the_order_that_streams_promise(checked, launches):
    report = checked(
        """
        __global__ void use(int* at, float* a) { a[*at] = 0; }
        __global__ void reset(int* at) { *at = 0; }
        __global__ void relay(int* at) { reset<<<1, 1>>>(at); }
        __global__ void parent(int* at, float* a) { *at = 99; LAUNCHES }
        void run() { int* at; float* a; cudaMalloc(&at, 4); cudaMalloc(&a, 4); parent<<<1, 1>>>(at, a); }
        """.replace("LAUNCHES", launches)
    )
    assert (report.verdict, {unknown.place.line for unknown in report.unknown}) == ("unknown", {2})


def test_shared_memory_cannot_be_given_to_a_child(checked):
    report = checked("""
        __global__ void child(int* p) { *p = 1; }
        __global__ void parent() { __shared__ int s; int* p = &s; child<<<1, 1>>>(p); }
        void run() { parent<<<1, 1>>>(); }""")
    assert outcome(report) == ["a kernel gives its shared memory to one that it launches"]


def test_a_counter_that_a_kernel_shares_with_those_it_launches_is_not_counted(checked):
    report = checked("""
        __global__ void k(char* out, int* counter, int depth) {
          out[atomicAdd(counter, 1)] = 0;
          if (depth < 2 && threadIdx.x == 0) k<<<1, 2>>>(out, counter, depth + 1);
        }
        void run(int n) {
          char* out; int* counter;
          cudaMalloc(&out, 2), cudaMalloc(&counter, 4), cudaMemset(counter, 0, 4);
          k<<<1, 2>>>(out, counter, 0);
        }""")
    assert report.verdict != "safe" and all("internal error" not in unknown.reason for unknown in report.unknown)
