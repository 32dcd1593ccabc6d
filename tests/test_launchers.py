"""Entries that take raw pointers, structs and containers."""

import re

import pytest
from variants import assert_both_versions, outcome, versions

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


def test_a_dim3_that_is_passed_in_memory_has_the_same_inputs(checked):
    source = "void run(int a, int b, int c, int d, int e, int f, dim3 grid) { char p[4]; p[grid.z & «4|3»] = 0; }"
    assert assert_both_versions(checked, source).findings[0].witness["grid.z"] == 4


PARAMS = """
    #include <string>
    #include <vector>
    struct Shape { int rows, cols; };
    struct Params { float* out; const float* bias; Shape shape; int steps[3]; float scale; bool wide; };
    __global__ void k(Params p) {
        __shared__ float tile[64];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        tile[threadIdx.x] = p.scale;
        if (i < p.shape.rows) p.out[i] = tile[0];
    }
    void launch(const Params& p) {
        if (p.shape.rows < 1 || p.shape.rows > 9999) return;
        int threads = p.wide ? «128|64» : 32;
        k<<<(p.shape.rows + threads - 1) / threads, threads>>>(p);
    }
"""
PASSED = {
    "by reference": ("void run(Params& p) { launch(p); }", "p."),
    "by value": ("void run(Params p) { launch(p); }", "p."),
    "by pointer": ("void run(const Params* p) { launch(*p); }", "p->"),
}


@pytest.mark.parametrize("way", PASSED)
def test_the_members_of_a_struct_are_inputs(checked, way):
    (entry, p), sources = PASSED[way], versions(PARAMS)
    (finding,) = checked(sources[0] + entry).findings
    assert finding.witness == {f"{p}shape.rows": 1, f"{p}wide": 1, f"{p}scale": 1.0}
    (unknown,) = checked(sources[1] + entry).unknown
    assert unknown.reason.startswith(f"`{p}out` needs {p}shape.rows floats")
    stated = re.search("--assume '(.*)'", unknown.reason)[1]
    assert checked(sources[1] + entry, assume=(stated,)).verdict == "safe"
    assert checked(sources[0] + entry, assume=(stated, f"!{p}wide")).verdict == "safe"


OBJECTS = {
    "in registers": ("struct S { float f; short a, n; }; void run(S s)", "s.n", {"s.n": 4}),
    "of a base": ("struct B { long n; }; struct S : B { int m[2]; }; void run(const S& s)", "s.n", {"s.n": 4}),
    "of an array": ("void run(std::array<int, 3> a)", "a[2]", {"a[2]": 4}),
    "behind a reference": ("void run(const int& n)", "n", {"n": 4}),
    "the size of a vector": ("void run(const std::vector<float>& v)", "v.size()", {"v.size()": 4}),
    "the size of a string": ("void run(std::string s)", "s.size()", {"s.size()": 4}),
    "a word": ("void run(const std::string& s)", '(s == "sum" ? 4 : 0)', {"s==sum": 1}),
    "a null pointer": ("void run(const float* bias)", "(bias ? 0 : 4)", {"is_null(bias)": 1}),
}
STANDARD = "#include <array>\n#include <string>\n#include <vector>\n"


@pytest.mark.parametrize("name", OBJECTS)
def test_a_witness_gives_what_an_object_holds(checked, name):
    head, index, witness = OBJECTS[name]
    report = assert_both_versions(checked, f"{STANDARD}{head} {{ char a4[4]; a4[{index} & «4|3»] = 0; }}", name="a.cpp")
    assert witness.items() <= report.findings[0].witness.items()


def test_a_vector_that_may_be_short_gets_a_formula(checked):
    source = STANDARD + "void run(std::vector<int>& v, int n) { for (int i = 0; i < n; i++) v[i] = 0; }"
    assert outcome(checked(source, "a.cpp")) == ["`v` needs n ints; --assume 'v.size() >= n' completes the check"]
    assert checked(source, "a.cpp", assume=("v.size() >= n",)).verdict == "safe"
    assert outcome(checked(source, "a.cpp", assume=("v.size() == n - 1",))) == ["out-of-bounds"]


@pytest.mark.parametrize(
    "body", ["for (size_t i = 0; i «<=|<» v.size(); i++) v[i] = 0;", "v.resize(n % 99 + 1); v[n % 99 «+ 1|»] = 0;"]
)
def test_a_vector_is_judged_by_its_own_size(checked, body):
    assert_both_versions(checked, STANDARD + f"void run(std::vector<int>& v, int n) {{ {body} }}", name="a.cpp")


@pytest.mark.parametrize(
    "source",
    [
        "class S { int n; public: int get() const { return n; } }; void run(S& s) { char a[4]; a[s.get()] = 0; }",
        "struct S { int n; void run(); }; void S::run() { char a[4]; a[n] = 0; }",
    ],
)
def test_members_that_a_class_may_keep_in_step_are_not_inputs(checked, source):
    (reason,) = outcome(checked(source, "a.cpp"))
    assert "that are not inputs; write a harness" in reason


def test_a_pointer_that_the_host_steps_stays_an_array_of_structs(checked):
    source = "struct S { int a, b; }; void run(struct S* s, int n) { for (int i = 0; i < n; i++) s[i].a = s->b; }"
    assert outcome(checked(source, "a.c"))[0].startswith("`s` needs ")


def test_an_assumption_on_a_struct_as_a_buffer_still_applies(checked):
    source = "struct S { int n; }; void run(const S& s) { char a[4]; a[s.n] = 0; }"
    assert checked(source, "a.cpp", assume=("len(s) >= 1", "each(s) >= 0 && each(s) < 4")).verdict == "safe"


def test_a_pointer_with_a_stated_length_is_not_null(checked):
    source = "void run(const float* bias) { char a[4]; a[bias ? 0 : 4] = 0; }"
    assert checked(source, "a.c", assume=("len(bias) >= 1",)).verdict == "safe"
    assert checked(source, "a.c", assume=("!is_null(bias)",)).verdict == "safe"
    assert checked(source, "a.c", assume=("is_null(bias)",)).verdict == "fault"


def test_a_need_of_one_element_is_in_the_singular(checked):
    assert outcome(checked("void run(int* x) { *x = 0; }", "a.c"))[0].startswith("`x` needs 1 int;")


def test_a_copy_of_a_size_that_has_wrapped_is_replayed(checked):
    source = """void run(char* to, char* from, int n, int m) { int a[1];
        if (n > 1 << 30) cudaMemcpy(to, from, 2 * n, cudaMemcpyDefault), a[m] = 0; }"""
    report = checked(source)
    assert not any("was lost" in unknown.reason for unknown in report.unknown)
    assert report.findings
