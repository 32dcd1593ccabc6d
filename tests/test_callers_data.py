"""Lists of matches in a caller's buffers, which outgrow their room only on some contents."""

import re

import pytest
from variants import assert_both_versions, outcome, versions

PROGRAM = """
struct Point {{ float x, y; int id; }};
__global__ void find(const {0}* in, int n, float limit, unsigned* count, int* found) {{
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= 1 && i < n && {1}) found[atomicAdd(count, 1)] = i;
}}
void run(const {0}* in, int n, float limit) {{
  if (n < 1 || n > 9999) return;
  unsigned* count; cudaMalloc(&count, 4); cudaMemset(count, 0, 4);
  int* found; cudaMalloc(&found, 4 * «20|n»);
  find<<<(n + 63) / 64, 64>>>(in, n, limit, count, found);
}}"""
TESTS = {
    "a radius": ("float", "fmaxf(sqrtf((in[i] - in[0]) * (in[i] - in[0])), 1e-20f) < limit", {"each(in)": 0.0}),
    "a large constant": ("double", "in[i] * in[i] > 5000", {"each(in)": 2.0**32}),
    "a window": ("float", "in[i] * in[i] > 0.1f && in[i] * in[i] < 0.9f", {"each(in)": 0.5}),
    "a sign": ("float", "in[i] + in[0] < 0", {"each(in)": -2.0}),
    "a rise": ("float", "in[i] - in[i - 1] > 9", {"each(in)": 0.0, "odd(in)": 2.0**32}),
    "a mask": ("bool", "in[i]", {"each(in)": 1}),
    "a letter": ("unsigned char", "in[i] == 200", {"each(in)": 200}),
    "equal keys": ("long", "in[i] == in[0]", {"each(in)": 0}),
    "an edge": ("short", "in[i] == 7 && in[i - 1] == 9", {"each(in)": 7, "odd(in)": 9}),
    "structs": ("Point", "fabsf(in[i].x - in[0].x) < 1", {"each(in)": 0}),
}


@pytest.mark.parametrize("name", TESTS)
def test_the_witness_gives_the_contents(checked, name):
    element, test, contents = TESTS[name]
    (finding,) = assert_both_versions(checked, PROGRAM.format(element, test), assume=("len(in) == n",)).findings
    assert {key: value for key, value in finding.witness.items() if key in ("each(in)", "odd(in)")} == contents


def test_a_counter_that_wraps(checked):
    source = PROGRAM.format("float", "fabsf(in[i]) > limit").replace("Add(count, 1)", "Inc(count, 0x7fffffff)")
    assert checked(source.replace("«20|n»", "20")).verdict == "fault"


def test_buffers_that_do_not_matter_are_left_out(checked):
    source = """void run(const int* keys, const float* weights, float* out, int n) {
      float kept[4]; int count = 0;
      for (int i = 0; i < n && i < 99; i++) if (keys[i] == 5) kept[count++] = weights[i];
      *out = kept[0];
    }"""
    assert checked(source, "a.c").findings[0].witness == {"n": 5, "each(keys)": 5}


def test_a_tensor(checked):
    source = """#include <torch/extension.h>
    __global__ void find(const float* in, int n, int* count, int* found) {
      int i = blockIdx.x * 64 + threadIdx.x;
      if (i >= 1 && i < n && in[i] - in[i - 1] > 9) found[atomicAdd(count, 1)] = i;
    }
    void run(torch::Tensor x) {
      TORCH_CHECK(x.is_cuda() && x.is_contiguous() && x.numel() > 0 && x.numel() < 9999);
      auto integers = x.options().dtype(torch::kInt);
      auto count = torch::zeros({1}, integers), found = torch::empty({«20|x.numel()»}, integers);
      find<<<(x.numel() + 63) / 64, 64>>>(x.data_ptr<float>(), x.numel(), count.data_ptr<int>(), found.data_ptr<int>());
    }"""
    assert "odd(x)" in assert_both_versions(checked, source).findings[0].witness


GUARDS = {
    "a label that may equal the count": ("int", "if (in[0] >= 0 && in[0] «<=|<» n) bins[in[0]] = 0;"),
    "a clamp": ("long", "bins[in[0] < 0 ? 0 : in[0] «>|>=» n ? «n|n - 1» : in[0]] = 0;"),
    "a table of 255": ("unsigned char", "char seen[«255|256»]; seen[in[0]] = 0;"),
    "a cell of a grid": ("float", "int x = floorf(in[0] * 4); if (x >= 0 && x «<=|<» n) bins[x] = 0;"),
    "a value at the top of its range": (
        "float",
        """if (!(hi > lo) || in[0] < lo || in[0] > hi) return;
        int b = (in[0] - lo) / (hi - lo) * n; «|if (b >= 0 && b < n)» bins[b] = 0;""",
    ),
    "an angle of pi": (
        "float",
        "int b = (atan2f(other[0], in[0]) + 3.14159265f) / 6.2831853f * n; «|if (b >= 0 && b < n)» bins[b] = 0;",
    ),
}


@pytest.mark.parametrize("name", GUARDS)
def test_an_index_whose_range_the_code_sees_to(checked, name):
    element, body = GUARDS[name]
    source = f"""
    __global__ void count(const {element}* in, const float* other, int n, float lo, float hi, char* bins) {{
      {body}
    }}
    void run(const {element}* in, const float* other, int n, float lo, float hi) {{
      if (n < 1 || n > 99) return;
      char* bins; cudaMalloc(&bins, n);
      count<<<1, 32>>>(in, other, n, lo, hi, bins);
    }}"""
    assert_both_versions(checked, source, assume=("len(in) == 1", "len(other) == 1"))


@pytest.mark.parametrize(("guard", "verdict"), [("l >= 0 && l <= classes", "fault"), ("true", "unknown")])
def test_a_label_in_a_tensor(checked, guard, verdict):
    source = f"""#include <torch/extension.h>
    __global__ void count(const long* labels, int classes, float* bins) {{
      long l = labels[blockIdx.x];
      if ({guard}) atomicAdd(bins + l, 1.f);
    }}
    void run(torch::Tensor labels, int classes) {{
      TORCH_CHECK(labels.is_cuda() && labels.is_contiguous() && labels.numel() > 0 && labels.numel() < 999);
      TORCH_CHECK(classes > 0);
      auto bins = torch::zeros({{classes}}, labels.options().dtype(torch::kFloat));
      count<<<labels.numel(), 1>>>(labels.data_ptr<long>(), classes, bins.data_ptr<float>());
    }}"""
    report = checked(source)
    assert report.verdict == verdict
    assert all(f.witness["each(labels)"] == f.witness["classes"] and not f.missing for f in report.findings)


@pytest.mark.parametrize(
    "body",
    [
        "row[in[0]] = 0;",
        "for (int i = 0; i < in[0]; i++) row[i] = 0;",
        "if (n < in[0]) row[n] = 0;",
        "for (int at = 0, i = 0; i < n; i++, at = in[at]) row[at] = 0;",
        "for (int at = 0, i = 0; i < n; at += in[i++]) row[at] = 0;",
        "if (in[0] >= 0) row[in[0]] = 0;",
        "if (in[0] != 0x7fffffff) row[in[0]] = 0;",
        "row[(unsigned)in[0] * 4] = 0;",
        "row[(unsigned char)in[0]] = row[in[1]];",
        "row[(int)(scale[0] * scale[0])] = 0;",
    ],
)
def test_the_caller_answers_for_an_index_or_a_length(checked, body):
    assert checked(f"void run(const int* in, const float* scale, int n) {{ char row[1]; {body} }}").verdict == "unknown"


def test_what_is_assumed_of_the_contents_holds_in_a_witness(checked):
    source = PROGRAM.format("int", "in[i] != in[i - 1]").replace("«20|n»", "20")
    assert checked(source, assume=("len(in) == n", "each(in) >= 5 && each(in) <= 6")).verdict == "unknown"


def test_a_witness_names_no_draw_in_a_program_that_makes_none(command, tmp_path):
    (tmp_path / "a.cu").write_text("""#include <vector>
    __global__ void find(const float* in, int* count, int* found) { if (*in > 0) found[atomicAdd(count, 1)] = 0; }
    int main(int words, char** argv) {
      if (words < 3 || atoi(argv[1]) < 1 || atoi(argv[1]) > 99) return 1;
      std::vector<float> ones(atoi(argv[1]), 1.f); float* in; int *count, *found;
      cudaMalloc(&in, 4), cudaMalloc(&count, 4), cudaMalloc(&found, 4);
      cudaMemcpy(in, ones.data(), 4, cudaMemcpyHostToDevice), cudaMemset(count, 0, 4);
      for (int round = 0; round < atoi(argv[2]); round++) find<<<1, 1>>>(in, count, found);
    }""")
    assert re.search(r"failing input: ./program 1 \d+ \(needs", command("check", "a.cu")[1])


def test_an_overflow_that_takes_a_vast_float_says_how_to_rule_it_out(checked):
    source = """__global__ void k(const float* at, float* row) {
          row[max(min((int)floorf(«*at|fminf(fmaxf(*at, -1), 64)») + 1, 63), 0)] = 0; }
        void run(const float* at, float* row) { k<<<1, 1>>>(at, row); }"""
    loose, clamped = (checked(each, assume=("len(at) == 1", "len(row) == 64")) for each in versions(source))
    assert ["clamp it before it becomes an integer" in reason for reason in outcome(loose)] == [True]
    assert clamped.verdict == "safe"
