"""PyTorch extensions, with no harness."""

import json
import re

import pytest
from variants import assert_both_versions, versions

from fencepost.errors import UsageError
from fencepost.render import json as json_report
from fencepost.render import text
from fencepost.witness.tensors import TensorConfirmer

HEAD = """#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#define DENSE(t) TORCH_CHECK(t.is_cuda() && t.is_contiguous())
template <class T> __global__ void add(const T* x, const T* y, T* out, int64_t n) {
  const int64_t i = blockIdx.x * 256l + threadIdx.x;
  if (i < n) out[i] = x[i] + y[i];
}
void launch(const torch::Tensor& x, const torch::Tensor& y, torch::Tensor& out, int64_t n) {
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "add", [&] {
    add<<<(n + 255) / 256, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), n);
  });
}
"""
PROGRAMS = {
    "dispatch and a factory": """torch::Tensor run(torch::Tensor x) {
        DENSE(x); TORCH_CHECK(x.dim() == 2 && x.numel() > 0);
        auto out = torch::empty({x.size(0), x.size(«0|1»)}, x.options());
        launch(x, x, out, x.numel()); return out; }""",
    "accessors": """__global__ void k(torch::PackedTensorAccessor64<float, 2> a) {
          a[blockIdx.x][a.size(1) - «0|1»] = 0; }
        void run(torch::Tensor x) {
          TORCH_CHECK(x.is_cuda() && x.dim() == 2 && x.size(0) > 0 && x.size(0) < 1000 && x.size(1) > 0);
          k<<<x.size(0), 1>>>(x.packed_accessor64<float, 2>()); }""",
    "a view has its own extent": """void run(torch::Tensor x) {
        DENSE(x); TORCH_CHECK(x.dim() == 2 && x.size(0) > 1 && x.size(1) > 0);
        auto out = torch::zeros_like(x), row = out[x.size(0) - 1];
        launch(x, x, row, x.size(1) + «1|0»); }""",
}
UNCHECKED = (
    HEAD
    + """torch::Tensor run(torch::Tensor x, torch::Tensor y) {
        DENSE(x); TORCH_CHECK(y.is_cuda() && x.dim() == 1 && y.dim() == 1 && x.size(0) > 0);
        auto out = torch::empty_like(x); launch(x, y, out, x.size(0)); return out; }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &run); }"""
)


@pytest.mark.parametrize("name", PROGRAMS)
def test_fault_on_well_formed_tensors(checked, name):
    for finding in assert_both_versions(checked, HEAD + PROGRAMS[name]).findings:
        assert (finding.group, finding.missing) == ("ordinary", ())


def test_a_witness_reads_as_shapes(checked):
    report = checked(HEAD + PROGRAMS["dispatch and a factory"].replace("«0|1»", "0"))
    assert "[1, 2]" in text.render(report)
    assert re.findall(r"\w+ from (.*) at ", text.render(report)) == ["a lambda of launch", "launch", "run"]
    assert json.loads(json_report.render(report))["findings"][0]["tensors"]["x"]["shape"] == [1, 2]


def test_ill_formed_arguments_are_reported_apart_with_the_missing_check(checked):
    report = checked(UNCHECKED, entry=None)
    assert report.entries == ["run"]
    assert {f.group for f in report.findings} == {"arguments"}
    assert {f.missing for f in report.findings} == {("y.is_contiguous()",), ("y.numel() >= x.size(0)",)}


@pytest.mark.parametrize(
    ("step", "assumed"),
    [
        ("«x.mul_(100);|»", ("each(x) >= 0", "each(x) < 4")),
        ("x.contiguous().zero_(); «|x = x.contiguous(); x.zero_();»", ()),
    ],
)
def test_a_contiguous_copy_holds_what_its_tensor_holds_when_it_is_made(checked, step, assumed):
    source = f"""__global__ void tally(const int* at, float* out) {{ out[*at] = 1; }}
        void run(torch::Tensor x) {{
          TORCH_CHECK(x.is_cuda() && x.numel() > 0); {step}
          auto out = torch::empty({{4}}, x.options().dtype(torch::kFloat));
          tally<<<1, 1>>>(x.contiguous().data_ptr<int>(), out.data_ptr<float>()); }}"""
    faulty, fixed = (checked(HEAD + text, assume=assumed) for text in versions(source))
    assert (faulty.verdict != "safe", fixed.verdict) == (True, "safe")
    assert any("either a tensor or a copy of it" in line for line in fixed.assumptions)


def test_a_witness_gives_the_floats_that_a_kernel_clamps(checked):
    source = """__global__ void look_up(const float* x, float* table) { table[(int)(__saturatef(*x) * «256|255»)] = 1; }
        torch::Tensor run(torch::Tensor x) {
          DENSE(x); TORCH_CHECK(x.numel() > 0);
          auto table = torch::empty({256}, x.options());
          look_up<<<1, 1>>>(x.data_ptr<float>(), table.data_ptr<float>()); return table; }"""
    report = assert_both_versions(checked, HEAD + source)
    assert report.findings[0].witness["each(x)"] >= 1
    assert "each(x)=" in text.render(report)


def test_a_shape_contract_completes_the_check(checked):
    assert checked(UNCHECKED, assume=("y.is_contiguous()", "y.size(0) == x.size(0)")).verdict == "safe"


def test_atens_own_argument_checks_are_preconditions(checked):
    source = """torch::Tensor run(torch::Tensor x, torch::Tensor y) {
        C10_LOG_API_USAGE_ONCE("run");
        at::TensorArg a{x, "x", 1}, b{y, "y", 2};
        at::checkAllSameGPU("run", {a, b}); at::checkAllSameType("run", {a, b}); at::checkAllContiguous("run", {a, b});
        at::checkDim("run", a, 1); «at::checkSameDim|at::checkSameSize»("run", a, b); TORCH_CHECK(x.size(0) > 0);
        auto out = torch::empty_like(x); launch(x, y, out, x.size(0)); return out; }"""
    (finding,) = assert_both_versions(checked, HEAD + source).findings
    assert finding.missing == ("y.numel() >= x.size(0)",)


def test_a_call_that_is_not_followed_leaves_later_kernels_open_and_is_named_beside_a_finding(checked):
    source = """void run(torch::Tensor x, int n) {
        DENSE(x); auto parts = torch::empty({n * n}, x.options()).tensor_split(2); launch(x, x, parts[0], 1); }"""
    report = checked(HEAD + source)
    assert [finding.kind for finding in report.findings][:1] == ["integer-overflow"]
    assert any("`tensor_split_sections` has no model" in unknown.reason for unknown in report.unknown)
    assert report.unfinished and report.device_accesses > report.device_settled


def test_torch_h_brings_the_bindings(checked):
    source = """
        #include <torch/torch.h>
        long rows(at::Tensor x) { return x.size(0); }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("rows", &rows); }
    """
    assert checked(source, entry=None).entries == ["rows"]


def test_a_source_tree_of_pytorch_is_not_mixed_with_an_installation(checked, tmp_path):
    (tmp_path / "ATen").mkdir()
    (tmp_path / "ATen" / "ATen.h").write_text("#include <ATen/Functions.h>")
    with pytest.raises(UsageError, match=r"Pass -I with the folder that holds ATen/Functions\.h"):
        checked("#include <ATen/ATen.h>\nvoid run() {}", "a.cpp", include_dirs=(tmp_path,))


def test_a_fault_that_only_a_replay_reaches_is_placed_in_its_kernel(checked):
    source = """__global__ void k(float* p) { p[threadIdx.x] = 0; }
        void run(torch::Tensor x, int layout) {
          TORCH_CHECK(layout < 2);
          k<<<1, 64>>>(torch::empty({4}, x.options(), at::MemoryFormat(layout)).data_ptr<float>()); }"""
    report = checked(HEAD + source)
    assert [finding.frames[0].function for finding in report.findings] == ["k"]


# Each is right for the tensors that it is meant for, and says too little about them.
UNSTATED = """
namespace accessors {
__global__ void k(torch::PackedTensorAccessor64<float, 3> a, torch::PackedTensorAccessor64<float, 3> b) {
  for (long i = threadIdx.x; i < a.size(1) * a.size(2); i += 32) b[blockIdx.x][i / a.size(2)][i % a.size(2)] = 0; }
void run(torch::Tensor a, torch::Tensor b) {
  DENSE(a); DENSE(b); TORCH_CHECK(a.numel() > 0 && a.numel() < 1000);
  k<<<a.size(0), 32>>>(a.packed_accessor64<float, 3>(), b.packed_accessor64<float, 3>()); } }
namespace records {
__global__ void k(float* p, int n, int m) { p[3 * (blockIdx.x * m + threadIdx.x)] = 0; }
void run(torch::Tensor x) {
  DENSE(x); TORCH_CHECK(x.size(0) > 0 && x.size(0) < 99 && x.size(1) > 0 && x.size(1) < 99);
  k<<<x.size(0), x.size(1)>>>(x.data_ptr<float>(), x.size(0), x.size(1)); } }
namespace derived {
__global__ void k(float* boxes) { boxes[5 * blockIdx.x + 4] = 0; }
void run(torch::Tensor boxes) {
  DENSE(boxes); TORCH_CHECK(boxes.size(0) > 0 && boxes.size(0) < 99);
  k<<<boxes.size(0), 1>>>(boxes.clone().data_ptr<float>()); } }
namespace cursor {
__global__ void k(float* p, int n) { for (int i = 0; i < n; i++) { *p = 0; p += i; } }
void run(torch::Tensor x, int n) { DENSE(x); TORCH_CHECK(n < 999); k<<<1, 1>>>(x.data_ptr<float>(), n); } }
namespace lengths {
__global__ void k(float* p, const int* length) { for (int i = 0; i < *length; i++) p[i] = 0; }
void run(torch::Tensor x, torch::Tensor length) {
  DENSE(x); DENSE(length); TORCH_CHECK(x.dim() == 1 && x.size(0) > 0 && length.numel() == 1);
  k<<<1, 1>>>(x.data_ptr<float>(), length.data_ptr<int>()); } }
"""


def test_a_shape_that_is_not_stated_is_no_ordinary_fault(checked):
    report = checked(HEAD + UNSTATED)
    assert {(finding.entry, finding.group) for finding in report.findings} == {
        (entry, "arguments") for entry in report.entries
    }
    missing = {finding.entry: finding.missing for finding in report.findings}
    assert missing["records::run"] == ("x.numel() >= 3 * x.size(0) * x.size(1)",)
    assert missing["derived::run"] == ("boxes.numel() >= 5 * boxes.size(0)",)


def test_a_missing_guard_is_ordinary_though_the_rank_is_not_checked(checked):
    source = """__global__ void k(float* p, int n) { int i = blockIdx.x * 32 + threadIdx.x; «|if (i < n)» p[i] = 0; }
        void run(torch::Tensor x) {
          DENSE(x); TORCH_CHECK(x.numel() > 0 && x.size(0) < 999);
          k<<<(x.size(0) + 31) / 32, 32>>>(torch::empty_like(x).data_ptr<float>(), x.size(0)); }"""
    assert [finding.group for finding in assert_both_versions(checked, HEAD + source).findings] == ["ordinary"]


def test_lists_of_numbers_and_a_pointer_to_a_tensor(checked):
    source = """void run(torch::Tensor* x, std::vector<float> scale, std::vector<int> sizes) {
        DENSE((*x)); TORCH_CHECK(scale.size() == 2 && sizes.size() == 2); float last = scale[1];
        TORCH_CHECK(sizes[1] > 0 && sizes[1] < 999 && sizes[1] <= x->numel() «+ 1|»); launch(*x, *x, *x, sizes[1]); }"""
    assert assert_both_versions(checked, HEAD + source).findings[0].witness["sizes[1]"] > 0


def test_a_tensor_is_looked_for_inside_its_list(checked):
    source = """#define GO auto t = at::empty({1}, at::kCUDA); launch(t, t, t, 1);
        using List = std::vector<at::Tensor>;
        void queried(List xs) { xs[1].dim(); GO }
        void unmodelled(List xs) { at::linalg_inv(xs[2]); GO }
        void paired(List xs, std::vector<int> ns) {
          TORCH_CHECK(xs.size() < 4); int last; for (size_t i = 0; i < xs.size(); i++) last = ns[i]; GO }
        void miscounted(List xs) { TORCH_CHECK(xs.size() == 2); xs[2].dim(); GO }
        void moved(at::Tensor x) { List xs{x}; auto& first = xs[0]; xs.push_back(x); first.dim(); GO }
        void counted(List xs) { TORCH_CHECK(xs.size() == 2); xs[1].dim(); GO }"""
    report = checked(HEAD + source, entry=None)
    assert not report.unknown
    assert {(f.entry, f.kind, f.missing) for f in report.findings} == {
        ("queried", "out-of-bounds", ("xs.size() >= 2",)),
        ("unmodelled", "out-of-bounds", ("xs.size() >= 3",)),
        ("paired", "out-of-bounds", ("ns.size() >= xs.size()",)),
        ("miscounted", "out-of-bounds", ()),
        ("moved", "use-after-free", ()),
    }


def test_a_view_is_followed_for_contiguous_tensors_where_it_has_no_model_for_others(checked):
    source = """void run(torch::Tensor x) {
        TORCH_CHECK(x.is_cuda() && x.dim() == 2 && x.numel() > 0 && x.numel() < 999);
        auto flat = x.t().view({-1}); launch(flat, flat, flat, x.numel() + 1); }"""
    report = checked(HEAD + source)
    assert [finding.kind for finding in report.findings] == ["out-of-bounds"]
    assert any("not contiguous has no model" in unknown.reason for unknown in report.unknown)


def test_an_accessor_needs_sizes_and_no_contiguity(checked):
    source = """using Grid = torch::PackedTensorAccessor64<float, 3>;
        __global__ void k(Grid a, Grid b) { b[blockIdx.x][1][threadIdx.x + SLIP] = a[blockIdx.x][0][threadIdx.x]; }
        void run(torch::Tensor a, torch::Tensor b) {
          TORCH_CHECK(a.is_cuda() && b.is_cuda() && a.numel() > 0 && a.numel() < 999);
          k<<<a.size(0), a.size(2)>>>(a.packed_accessor64<float, 3>(), b.packed_accessor64<float, 3>()); }"""
    report = checked(HEAD + source, defines=("SLIP=0",))
    checks = tuple(check for finding in report.findings for check in finding.missing)
    assert set(checks) == {"b.size(0) >= a.size(0)", "b.size(1) >= 2", "b.size(2) >= a.size(2)"}
    assert checked(HEAD + source, defines=("SLIP=0",), assume=checks).verdict == "safe"
    assert checked(HEAD + source, defines=("SLIP=1",), assume=checks).findings[0].group == "ordinary"
    assert checked(HEAD + source, defines=("SLIP=1",)).findings[0].group == "ordinary"


LIST = """void run(std::vector<torch::Tensor> xs) {
    for (auto& x : xs) { DENSE(x); TORCH_CHECK(x.numel() > «0|1»); }
    for (auto& x : xs) add<<<1, 2>>>(x.data_ptr<float>(), x.data_ptr<float>(), x.data_ptr<float>(), 2); }"""


def test_a_loop_over_a_list_is_followed_for_its_first_tensors(checked):
    faulty, fixed = (checked(HEAD + source) for source in versions(LIST))
    assert [finding.missing for finding in faulty.findings] == [("xs[0].numel() >= 2",)]
    assert ["late element of a list" in unknown.reason for unknown in fixed.unknown] == [True]
    assert (fixed.findings, fixed.unfinished) == ([], ["add<float>"])
    assert checked(HEAD + versions(LIST)[1], assume=("xs.size() <= 3",)).verdict == "safe"


def test_many_tensors_of_ordinary_size_are_no_fault_of_gigabytes(checked):
    source = """void run(torch::Tensor x, torch::Tensor w) {
        TORCH_CHECK(x.dim() == 1 && w.dim() == 1 && x.size(0) == 99999 && w.size(0) == 99999);
        char a[4]; a[x.size(0) & 4] = 0; }"""
    assert [finding.group for finding in checked(HEAD + source).findings] == ["ordinary"]


def test_one_witness_serves_all_the_elements_of_a_fixed_matrix(checked, monkeypatch, tmp_path):
    tally, real = tmp_path / "tally", TensorConfirmer.settle
    tally.touch()

    def counted(confirmer, obligation, *more):
        tally.write_text(tally.read_text() + "|" * ("numel" in obligation.kind))
        return real(confirmer, obligation, *more)

    monkeypatch.setattr(TensorConfirmer, "settle", counted)
    reads = "\n".join(f"sum += m[{n}];" for n in range(9))
    source = f"""__global__ void k(const float* m, float* out) {{ float sum = 0;\n{reads}\n*out = sum; }}
        void run(torch::Tensor m) {{
          DENSE(m); auto out = torch::empty({{1}}, m.options());
          k<<<1, 1>>>(m.data_ptr<float>(), out.data_ptr<float>()); }}"""
    report = checked(HEAD + source)
    assert [finding.missing for finding in report.findings] == [("m.numel() >= 9",)]
    assert (report.unknown, tally.read_text()) == ([], "|")
