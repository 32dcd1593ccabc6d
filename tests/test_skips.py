"""What a replay keeps, and what it forgets, of the code that it passes over."""

import pytest
from variants import assert_both_versions, outcome

# Nothing settles the last access, so its replays run all that comes before it.
DOUBT = "int few[4]; few[outside() & 7] = 0;"
STALE = {
    "a limit that is raised": """
        __global__ void k() { extern __shared__ char s[]; s[0] = 0; }
        void allow(int n) { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, n); }
        void run() { if (outside()) allow(70000); else allow(80000); k<<<1, 1, 60000>>>(); DOUBT }""",
    "memory that is pinned": """
        __global__ void k(int *p) { p[0] = 0; }
        void run() {
            int *p = (int *)malloc(64);
            if (outside()) cudaHostRegister(p, 64, 0); else cudaHostRegister(p, 64, 1);
            k<<<1, 1>>>(p); DOUBT
        }""",
    "a vector that grows": """
        #include <vector>
        void run(int n) {
            std::vector<int> v;
            for (int i = 0; i < n; i++) v.push_back(i);
            for (int i = 0; i < n; i++) if (outside()) v.push_back(1); else v.push_back(2);
            if (n) v[2 * n - 1] = 0;
            if (n > 1) { DOUBT }
        }""",
    "a string that grows": """
        #include <string>
        void run() { std::string s; if (outside()) s += "abcd"; else s += "efgh"; s[3] = 0; DOUBT }""",
    "an exception from a library": """
        #include <string>
        int parse(const std::string &s, int *counts) { counts[outside() & 1]++; return std::stoi(s); }
        void run() {
            int counts[2] = {}, a[4], n = 9;
            try { parse("x", counts); } catch (...) { n = 1; }
            a[n] = 0; DOUBT
        }""",
    "a barrier": """
        void load(int *);
        __global__ void k(int *p, int *out) {
            __shared__ int at[2];
            at[threadIdx.x] = 100;
            if (p[0]) __syncthreads(); else __syncthreads();
            if (threadIdx.x == 1) at[0] = 1;
            if (p[0]) __syncthreads(); else __syncthreads();
            if (threadIdx.x == 0) out[at[0]] = 0;
        }
        void run() { int *p, *out; cudaMalloc(&p, 4); cudaMalloc(&out, 16); load(p); k<<<1, 2>>>(p, out); DOUBT }""",
    **{
        f"a kernel's {name} array": """
        void load(int *);
        __global__ void k(int *p, int *out) {
            SPACE int at[2];
            at[threadIdx.x] = 100;
            if (p[0]) at[threadIdx.x] = 1; else at[threadIdx.x] = 2;
            out[at[threadIdx.x]] = 0;
        }
        void run() {
            int *p, *out;
            cudaMalloc(&p, 4); cudaMalloc(&out, 16); load(p);
            k<<<1, 2>>>(p, out); DOUBT
        }""".replace("SPACE", space)
        for name, space in (("local", ""), ("shared", "__shared__"))
    },
}


@pytest.mark.parametrize("name", STALE)
def test_no_fault_follows_from_a_change_that_was_passed_over(checked, name):
    report = checked("int outside();\n" + STALE[name].replace("DOUBT", DOUBT), timeout=10)
    assert not report.findings, outcome(report)
    assert report.unknown


@pytest.mark.parametrize(
    "detour",
    ["for (int i = 0; i < 3; i++) counts[outside() & 3]++;", "tally(counts);"],
    ids=["a loop", "a call"],
)
def test_code_that_needs_unknown_data_is_passed_over(checked, detour):
    source = """
        int outside();
        void tally(int *counts) { counts[outside() & 3]++; }
        void run(int n) { int counts[4] = {}, a[8]; DETOUR if (n «<=|<» 8) a[n] = 0; }"""
    assert_both_versions(checked, source.replace("DETOUR", detour), name="program.cpp")


def test_a_call_that_may_end_the_program_is_not_passed_over(checked):
    report = checked(
        """
        #include <cstdlib>
        int outside();
        void tally(int *counts) { if (counts[outside() & 3] == 0) exit(1); }
        void run(int n) { int counts[4] = {}, a[8]; tally(counts); if (n <= 8) a[n] = 0; }""",
        name="program.cpp",
    )
    assert not report.findings


def test_a_long_array_that_follows_from_its_index_keeps_its_values(checked):
    report = assert_both_versions(
        checked,
        """
        __global__ void k(const int *row, char *out, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) out[«row[i] * 3|(size_t)row[i] * 3»] = 0;
        }
        void run(int n) {
            if (n < 1 || n > 1000000000) return;
            int *h = (int *)malloc(n * sizeof(int)), *row; char *out;
            for (int i = 0; i < n; i++) h[i] = i;
            cudaMalloc(&row, n * sizeof(int)); cudaMalloc(&out, n * 3ul);
            cudaMemcpy(row, h, n * sizeof(int), cudaMemcpyHostToDevice);
            k<<<(n + 255) / 256, 256>>>(row, out, n);
        }""",
        "out-of-bounds",
    )
    assert report.findings[0].witness == {"n": 715827884}


def test_a_short_loop_keeps_its_values_beside_a_vast_buffer(checked):
    report = assert_both_versions(
        checked,
        """
        #include <cstdlib>
        void run(int n, int m) {
            if (m < 1) return;
            int *use = (int *)malloc(m * sizeof(int));
            for (int i = 0; i < m; i++) { if (i % 2) use[i] = 0; else use[i] = 1; }
            char *p = (char *)malloc(«n * 2|n * 2ul» * use[0] / use[0]);
        }""",
        "integer-overflow",
        name="program.cpp",
    )
    assert report.findings[0].witness["n"] == 2**30


@pytest.mark.parametrize(
    "loop", ["for (auto &x : v) x = outside();", "for (at = 0; at < v.size(); at++) v[at] = outside();"]
)
def test_a_long_loop_whose_counter_is_in_memory_is_passed_over(checked, loop):
    source = """
        #include <vector>
        int outside();
        static size_t at;
        void run(int n) {
            if (n > 1 << 30) return;
            std::vector<char> v(n);
            LOOP
            delete[] new char[«n * 2|n * 2ul» / 4];
        }"""
    assert_both_versions(checked, source.replace("LOOP", loop), "integer-overflow", name="program.cpp")


def test_a_trial_of_code_that_was_not_explored_passes_over_nothing(checked):
    report = checked(
        """
        int outside();
        void pick(int *at, int *counts) { counts[outside() & 3]++; *at = 1; }
        void run(int n) {
            int at = 100, counts[4] = {};
            pick(&at, counts);
            counts[at] = 0;
            asm volatile("" ::: "memory");
            asm("mfence; call somewhere");
        }""",
        name="program.cpp",
    )
    assert outcome(report) and not report.findings


def test_a_long_loop_is_run_if_the_way_to_the_fault_needs_its_table(checked):
    source = """
        #include <stdlib.h>
        int table[4000];
        void run(int n) {
            for (int i = 1; i < 4000; i++) table[i] = (table[i - 1] * 5 + 1) & 1023;
            if (n > 1 << 30) return;
            char *p = malloc(n);
            for (int i = 1; i < n; i++) p[i] = p[i - 1];
            if (table[3999] >= 0) free(malloc(«n * 2|n * 2ul» / 4));
        }"""
    assert_both_versions(checked, source, "integer-overflow", name="program.c")


def test_a_long_loop_is_run_if_the_way_to_the_fault_needs_its_count(checked, monkeypatch):
    monkeypatch.setattr("fencepost.witness.confirm.Confirmer.try_variations", lambda *_: None)
    source = """
        #include <stdlib.h>
        void run(int n) {
            char seen[4000]; int count = 0;
            for (int i = 0; i < 3999; i++) if (i * i % 7 == 1) count++;
            if (n > 1 << 30) return;
            char *p = malloc(n);
            for (int i = 1; i < n; i++) p[i] = p[i - 1];
            seen[count] = 0;
            free(malloc(«n * 2|n * 2ul» / 4));
        }"""
    assert_both_versions(checked, source, "integer-overflow", name="program.c")


def test_skipped_rounds_do_not_bring_back_a_block_that_was_replaced(checked):
    source = """
        #include <stdlib.h>
        void run(int n) {
          if (n < 1 || n > 100000) return;
          int room = 4, count = 0, *p = malloc(4 * room);
          for (int i = 0; i < n; i++) {
            if (count == room) p = realloc(p, 4 * (room *= 2));
            p[count++] = i;
          }
          free(p);
        }"""
    assert not checked(source, "a.c", timeout=10).findings


def test_skipped_rounds_keep_the_turn_of_swapped_buffers(checked):
    source = """
        #include <stdlib.h>
        int outside(int);
        void run(int n) {
          if (n < 100001 || n % 2 == 0) return;
          char *a = malloc(1), *b = malloc(9), *t;
          for (int i = 0; i < n; i++) t = a, a = b, b = t;
          a[8] = 0;
          if (outside(n) == 77) a[outside(0)] = 0;
        }"""
    assert not checked(source, "a.c", timeout=10).findings


def test_a_replay_says_at_which_line_it_has_lacked_data(checked):
    source = """#include <stdlib.h>
        int outside(void);
        void run(int n) {
            int a[4];
            if (outside()) exit(1);
            a[n] = 0;
        }"""
    (unknown,) = checked(source, "a.c").unknown
    assert "a branch at a.c:5 depends on data" in unknown.reason


TABLE = """#include <stdlib.h>
    static void* make(size_t n) { return malloc(n); }
    struct Allocator { void* (*get)(size_t); } allocator = {make};
    void outside(void*);
    void run(int n) { if (n > 9) return; outside(GIVEN); char* p = allocator.get(n); p[n] = 0; }
"""


def test_a_function_with_no_body_leaves_a_table_of_functions_alone(checked):
    report = checked(TABLE.replace("GIVEN", "0"), "a.c")
    assert outcome(report) == ["out-of-bounds"]
    assert any("does not change `allocator`" in text for text in report.assumptions)


def test_it_may_change_a_table_that_it_is_given(checked):
    assert checked(TABLE.replace("GIVEN", "&allocator"), "a.c").verdict == "unknown"


def test_a_long_launch_that_writes_nothing_is_passed_over(checked):
    report = checked("""
        #include <cassert>
        __global__ void spin() { for (int i = 0; i < threadIdx.x; i++) assert(i < 256); }
        __global__ void test(int n) { assert(threadIdx.x < n); }
        void run() { spin<<<100000, 256>>>(); test<<<1, 32>>>(30); }""")
    assert [(finding.kind, finding.line) for finding in report.findings] == [("assertion", 4)]


@pytest.mark.parametrize(
    "clear",
    [
        "for (int i = 0; i < 100000; i++) if (i == 99999) *(int*)(mixed ^ key ^ 5) = 0;",
        "set<<<1, 1>>>(mixed, key, p);",
        "take<<<1, 1>>>(mixed, key, p);",
    ],
)
def test_a_write_through_a_pointer_of_unknown_origin_is_not_passed_over(checked, clear):
    report = checked(f"""
        __global__ void set(size_t mixed, size_t key, int* p) {{ *(int*)(mixed ^ key ^ 5) = 0, *p = 1; }}
        __global__ void take(size_t mixed, size_t key, int* p) {{ atomicSub((int*)(mixed ^ key ^ 5), 9), *p = 1; }}
        void run() {{
          int *at, *p;
          cudaMallocManaged(&at, 4), cudaMallocManaged(&p, 4), *at = 9;
          const size_t key = (size_t)p, mixed = (size_t)at ^ key ^ 5;
          {clear}
          p[*at] = 0;
        }}""")
    assert (report.verdict, report.findings) == ("unknown", [])
