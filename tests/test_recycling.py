"""Blocks that a loop frees and allocates anew."""

import pytest
from variants import OVERRUN, assert_both_versions

HEAD = "#include <cstdio>\n#include <cstdlib>\n#include <vector>\n"
DANGLING = "use-after-free"
LOOPS = {
    "an array that doubles": (
        OVERRUN,
        """int room = 4, count = 0, *p = (int*)malloc(4 * room);
        for (int i = 0; i < n; i++) {
          if (count «>|==» room) p = (int*)realloc(p, 4 * (room *= 2));
          p[count++] = i;
        }
        free(p);""",
    ),
    "a block that shrinks": (
        OVERRUN,
        """char* p = new char[100];
        for (int i = 0; i < n; i++) { p[50] = 1; if (i % 70 == 69) delete[] p, p = new char[«50|51»]; }""",
    ),
    "a vector that each round returns": (
        OVERRUN,
        """auto step = [](const std::vector<float>& old) { return std::vector<float>(old.size()); };
        std::vector<float> a(n + 1);
        for (int i = 0; i < n; i++) a = step(a);
        a[n «+ 1|»] = 0;""",
    ),
    "a vector that each inner round returns": (
        OVERRUN,
        """std::vector<float> a(n + 1);
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a = std::vector<float>(n + «(j < 3)|1»);
        a[n] = 0;""",
    ),
    "a vector that each round assigns": (
        OVERRUN,
        """std::vector<float> a;
        for (int i = 1; i < n; i++) a.assign(i < 70 ? i : 5, 0), a[i < 70 ? i - 1 : «69|4»] = 0;""",
    ),
    "a vector that each round takes from a range": (
        OVERRUN,
        """std::vector<float> a, all(n);
        for (int i = 1; i < n; i++) a.assign(all.begin(), all.begin() + i), a[i - «(i < 70)|1»] = 0;""",
    ),
    "a pointer that no round has set": (
        OVERRUN,
        """char t[1], *p = nullptr;
        for (int i = 1; i < n; i++) free(p), p = (char*)malloc(i);
        if (!p) t[«1|0»] = 0;""",
    ),
    "the contents of a new block": (
        OVERRUN,
        """char t[4];
        int* p = new int();
        for (int i = 0; i < n; i++) { t[*p «|& 3»] = 0; if (i == 80) delete p, p = new int(9); }""",
    ),
    "a pointer from before the loop": (
        DANGLING,
        """char *p = new char[8], *q = p;
        for (int i = 0; i < n; i++) if (i % 7 == 6) delete[] p, p = new char[8];
        «q|p»[0] = 1;""",
    ),
    "a pointer from the round before": (
        DANGLING,
        """char *p = new char[8], *q = p;
        for (int i = 0; i < n; i++) { «q|p»[0] = 1, q = p; if (i % 7 == 6) delete[] p, p = new char[8]; }""",
    ),
    "a round that only frees": (
        DANGLING,
        """char* p = new char[8];
        for (int i = 0; i < n; i++) {
          p[0] = 1;
          if (i % 70 == 69) { delete[] p; if («i < 100|true») p = new char[8]; }
        }""",
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_fault_is_found_and_its_repair_proved(checked, name):
    kind, body = LOOPS[name]
    assert_both_versions(
        checked, HEAD + f"void run(int n) {{ if (n < 1 || n > 1000) return; {body} }}", kind, name="a.cpp"
    )


def test_a_workspace_grows_on_demand(checked):
    source = """
        __global__ void clear(float* x, int n) { int i = blockIdx.x * 128 + threadIdx.x; if (i < n) x[i] = 0; }
        struct Workspace {
          void* data = nullptr;
          size_t room = 0;
          void reserve(size_t bytes) {
            if (bytes <= room) return;
            if (data) cudaFree(data);
            cudaMalloc(&data, bytes);
            room = bytes «* 2|»;
          }
          ~Workspace() { cudaFree(data); }
        };
        void run(int most) {
          Workspace space;
          for (int n = 1; n < most && n < 1000; n++) {
            space.reserve(4 * n);
            clear<<<(n + 127) / 128, 128>>>((float*)space.data, n);
          }
        }"""
    assert_both_versions(checked, source)


def test_getline_keeps_a_block_that_holds_the_line(checked):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        void run(void) {
          char* line = NULL;
          size_t room = 0;
          for (ssize_t n; (n = getline(&line, &room, stdin)) > 0;) line[n + %d] = 0;
          free(line);
        }"""
    within, past = (checked(source % n, "a.c", timeout=10) for n in (0, 1))
    assert (within.verdict, [finding.kind for finding in past.findings]) == ("safe", ["out-of-bounds"])


def test_a_block_that_only_the_first_round_makes_keeps_its_contents(checked):
    source = """
        void step(float* d, int n) {
          static int* sizes; static bool first = true;
          if (first) { sizes = new int[2]; sizes[1] = 0; first = false; }
          d[sizes[1]] = 0;
          sizes[1] = n;
        }
        void run(int rounds) { float d[10]; for (int i = 0; i < rounds; i++) step(d, «10|9»); }"""
    assert_both_versions(checked, source, name="program.cpp")


def test_a_first_round_that_may_or_may_not_make_a_block_is_summarised(checked):
    source = """
        void run(int rounds, int from) {
          int* last = 0; int mode = 0;
          for (int i = 0; i < rounds; i++) {
            if (i >= from) { delete[] last; last = new int[2]; mode = 1; }
            if (mode && last) last[2] = i;
          }
        }"""
    assert [(f.kind, f.line) for f in checked(source, "program.cpp").findings] == [("out-of-bounds", 6)]


@pytest.mark.parametrize(
    "size",
    ["static int bytes = 4 * n;", "static int bytes; static bool is_set; if (!is_set) bytes = 4 * n, is_set = 1;"],
)
def test_a_static_that_the_first_round_sets_keeps_its_value(checked, size):
    source = f"""__global__ void k(int n) {{ extern __shared__ int s[];
          if (threadIdx.x < n + «1|0») s[threadIdx.x] = 0; }}
        void step(int n) {{ {size} k<<<1, 256, bytes>>>(n); }}
        void run(int n, int warm, int timed) {{
          cudaEvent_t start = 0; cudaEventCreate(&start); if (!start || n > 100) throw 1;
          for (int i = 0; i < warm; ++i) step(n);
          for (int i = 0; i < timed; ++i) step(n);
        }}"""
    assert_both_versions(checked, source)
