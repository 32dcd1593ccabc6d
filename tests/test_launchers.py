"""Entries that take raw pointers."""

import re

SOURCE = """
    __global__ void k(const float* x, float* blocks, int* index, int n) {
        __shared__ float tile[TILE];
        int i = blockIdx.x * 128 + threadIdx.x;
        tile[threadIdx.x] = i < n ? x[i] : 0;
        for (int j = 0; j < 3; ++j) blocks[3 * i + j] = tile[0];
    }
    void run(const float* x, float* blocks, int n) {
        if (n < 1 << 20) k<<<(n + 127) / 128, 128>>>(x, blocks, nullptr, n);
    }
"""


def test_each_buffer_gets_a_formula_that_completes_the_check(checked):
    reasons = [unknown.reason for unknown in checked(SOURCE, defines=("TILE=128",)).unknown]
    assert [reason.partition(";")[0] for reason in reasons] == [
        "`x` needs n floats",
        "`blocks` needs 384*ceil(n/128) floats",
    ]
    stated = tuple(re.search("--assume '(.*)'", reason)[1] for reason in reasons)
    assert checked(SOURCE, defines=("TILE=128",), assume=stated).verdict == "safe"


def test_a_fault_that_needs_no_length_is_found(checked):
    (finding,) = checked(SOURCE, defines=("TILE=64",)).findings
    assert (finding.place.line, finding.witness) == (5, {"n": 1})


def test_an_access_before_the_start_is_a_fault(checked):
    (finding,) = checked("void run(int* p, int n) { p[n - 1] = 0; }", "a.c").findings
    assert (finding.kind, finding.witness) == ("out-of-bounds", {"n": 0})


def test_an_index_from_data_has_no_formula(checked):
    report = checked("void run(int* p, unsigned* at) { p[*at] = 0; }", "a.c")
    assert "the length of `p` is not known" in "".join(unknown.reason for unknown in report.unknown)


def test_a_function_that_never_returns_ends_the_run(checked):
    source = "__attribute__((noreturn)) void die(void); void run(int n) { int a[4]; if (n > 3) die(); a[n] = 0; }"
    assert checked(source, "a.c").verdict == "safe"


def test_the_members_of_a_dim3_are_inputs(checked):
    source = """
        __global__ void fill(float* p, int2 size) { p[blockIdx.y * size.x + threadIdx.x] = 0; }
        void run(dim3 grid, int2 size) {
          if (size.x < 32 || size.x > 99 || size.y > 99 || grid.x != 1 || grid.z != 1 || grid.y > 99) return;
          float* p;
          cudaMalloc(&p, 4 * size.x * size.y + 4);
          fill<<<grid, 32>>>(p, size);
        }
    """
    (finding,) = checked(source).findings
    assert finding.witness == {"grid.x": 1, "grid.y": 1, "grid.z": 1, "size.x": 32, "size.y": 0}
    assert checked(source, assume=("grid.y <= size.y",)).verdict == "safe"
