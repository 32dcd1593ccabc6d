"""Idioms of PyTorch extensions, and how their faults are sorted into ordinary ones and missing checks."""

import pytest
from variants import assert_both_versions, outcome, versions

HEAD = """#include <torch/extension.h>
#include <ATen/cuda/detail/IndexUtils.cuh>
#define DENSE(t) TORCH_CHECK(t.is_cuda() && t.is_contiguous())
#define SMALL(t) TORCH_CHECK(t.numel() > 0 && t.numel() < (1 << 30))
#define LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
inline int blocks(int64_t n) { return std::min<int64_t>((n + 255) / 256, 4096); }
"""
PROGRAMS = {
    "an accessor of a tensor that may have been given a batch": """
        __global__ void k(at::PackedTensorAccessor64<float, 3> x) {
          if (threadIdx.x «<=|<» x.size(2)) x[0][blockIdx.x][threadIdx.x] = 0; }
        void run(torch::Tensor x) {
          DENSE(x); SMALL(x); auto batched = x.contiguous();
          if (x.dim() == 2) batched = batched.unsqueeze(0);
          k<<<batched.size(1), 64>>>(batched.packed_accessor64<float, 3>()); }""",
    "comparisons under their old names": """
        __global__ void k(float* x) { x[threadIdx.x] = 0; }
        void run(torch::Tensor x) {
          DENSE(x); auto o = at::zeros({32}, x.options()); CHECK_EQ(x.dim(), 1); CHECK_GT(x.size(0), 0) << "empty";
          «CHECK_LE|CHECK_LT»(x.size(0), 33); k<<<1, x.size(0)>>>(o.data_ptr<float>()); }""",
    "a depthwise convolution": """
        __global__ void k(int n, const float* x, float* o, int C, int H, int W,
                          int oh, int ow, int size, int s, int pad) {
          LOOP(i, n) { int w = i % ow, h = i / ow % oh, c = i / ow / oh % C, b = i / ow / oh / C;
            for (int a = 0; a < size; a++) for (int d = 0; d < size; d++) {
              int y = h * s - pad + a, z = w * s - pad + d;
              if (y >= 0 && y «<=|<» H && z >= 0 && z < W) o[i] += x[((b * C + c) * H + y) * W + z]; } } }
        torch::Tensor run(torch::Tensor x, int size, int s, int pad) {
          DENSE(x); SMALL(x); TORCH_CHECK(x.dim() == 4 && size > 0 && size < 16 && s > 0 && s < 16 && pad < 16);
          int H = x.size(2), W = x.size(3); TORCH_CHECK(H + 2 * pad >= size && W + 2 * pad >= size);
          int oh = (H + 2 * pad - size) / s + 1, ow = (W + 2 * pad - size) / s + 1;
          auto o = at::zeros({x.size(0), x.size(1), oh, ow}, x.options()); SMALL(o);
          k<<<blocks(o.numel()), 256>>>(o.numel(), x.data_ptr<float>(), o.data_ptr<float>(),
                                        x.size(1), H, W, oh, ow, size, s, pad);
          return o; }""",
    "a copy of the sizes with another last one": """
        __global__ void k(float* o, const float* x, int d) { int64_t t = blockIdx.x;
          for (int i = threadIdx.x; i < d; i += blockDim.x) o[t * d + i] = x[t * 2 * d + i] * x[t * 2 * d + d + i]; }
        torch::Tensor run(torch::Tensor x) {
          DENSE(x); SMALL(x); TORCH_CHECK(x.dim() >= 1 && x.size(-1) % 2 == 0);
          int d = x.size(-1) / 2; auto sizes = x.sizes().vec(); sizes.back() = d«- 1|»;
          auto o = torch::empty(sizes, x.options());
          k<<<x.numel() / x.size(-1), 64>>>(o.data_ptr<float>(), x.data_ptr<float>(), d); return o; }""",
    "32-bit indices where PyTorch allows them": """
        template <class I> __global__ void k(torch::GenericPackedTensorAccessor<float, 2, at::RestrictPtrTraits, I> x) {
          for (I j = 0; j «<=|<» x.size(1); j++) x[blockIdx.x][j] = 0; }
        template <class I> void launch(torch::Tensor x) {
          k<I><<<x.size(0), 1>>>(x.generic_packed_accessor<float, 2, at::RestrictPtrTraits, I>()); }
        void run(torch::Tensor x) {
          TORCH_CHECK(x.is_cuda() && x.dim() == 2 && x.size(0) > 0 && x.size(0) < 1000);
          at::cuda::detail::canUse32BitIndexMath(x) ? launch<int>(x) : launch<int64_t>(x); }""",
    "an accessor of a reshaped tensor that may not be contiguous": """
        __global__ void k(torch::PackedTensorAccessor64<float, 3> x) {
          for (int b = 0; b < x.size(0); b++) for (int j = 0; j «<=|<» x.size(2); j++) x[b][blockIdx.x][j] = 0; }
        void run(torch::Tensor x) {
          SMALL(x); TORCH_CHECK(x.is_cuda() && x.dim() >= 2);
          auto flat = x.reshape({x.size(0), x.size(1), -1});
          k<<<flat.size(1), 1>>>(flat.packed_accessor64<float, 3>()); }""",
    "a shape that is narrowed, and then compared": """
        __global__ void k(float* x, int n) { for (int i = 0; i «<=|<» n; i++) x[i] = 0; }
        void run(torch::Tensor x) {
          DENSE(x); const int n = x.size(0); TORCH_CHECK(x.sizes() == torch::IntArrayRef({n}));
          k<<<1, 1>>>(x.data_ptr<float>(), n); }""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_idiom_is_proved_and_its_fault_is_found(checked, name):
    for finding in assert_both_versions(checked, HEAD + PROGRAMS[name]).findings:
        assert (finding.group, finding.missing) == ("ordinary", ())


def test_a_reshaped_view_is_not_taken_to_have_the_usual_strides(checked):
    source = """__global__ void k(float* x, int64_t stride) { x[blockIdx.x * stride + threadIdx.x] = 0; }
        void run(torch::Tensor x) {
          SMALL(x); TORCH_CHECK(x.is_cuda());
          auto rows = x.view({-1, 4}); k<<<rows.size(0), 4>>>(rows.data_ptr<float>(), rows.stride(0)); }"""
    assert checked(HEAD + source, timeout=20).verdict != "safe"
    assert checked(HEAD + source, assume=("x.is_contiguous()",)).verdict == "safe"


def test_each_missing_check_gets_the_plainest_witness_that_breaks_it(checked):
    source = """__global__ void k(int n, const float* x, long2 stride, float* o, int W) {
          LOOP(i, n) o[i] = x[i / W * stride.x + i % W * stride.y]; }
        void run(torch::Tensor x, torch::Tensor o) {
          DENSE(o); SMALL(o); TORCH_CHECK(o.dim() == 2 && x.is_cuda());
          k<<<blocks(o.numel()), 256>>>(
              o.numel(), x.data_ptr<float>(), make_long2(x.stride(0), x.stride(1)),
              o.data_ptr<float>(), o.size(1)); }"""
    report = checked(HEAD + source)
    assert {f.missing: (f.tensors["x"].sizes, f.tensors["o"].sizes) for f in report.findings} == {
        ("x.size(0) >= o.size(0)",): ((1, 1), (2, 1)),
        ("x.size(1) >= o.size(1)",): ((1, 1), (1, 2)),
        ("x.dim() == 2",): ((1, 1, 0), (1, 1)),
    }
    assert report.unknown == []


def test_a_row_number_that_comes_of_a_division_asks_for_no_more_rows_than_there_are(checked):
    source = """__global__ void k(const float* basis, float* o, int64_t m, int64_t width, int64_t n) {
          int64_t t = blockIdx.x * blockDim.x + threadIdx.x, row = t / m;
          if (t < n) for (int64_t s = 0; s < width; s++) o[t] += basis[row * width + s]; }
        void run(torch::Tensor x, torch::Tensor basis, torch::Tensor w) {
          DENSE(basis); auto o = at::empty({x.size(0), w.size(2)}, x.options());
          k<<<(o.numel() + 1023) / 1024, 1024>>>(
              basis.data_ptr<float>(), o.data_ptr<float>(), w.size(2), basis.size(1), o.numel()); }"""
    missing = [check for finding in checked(HEAD + source).findings for check in finding.missing]
    assert missing == ["basis.numel() >= x.size(0) * basis.size(1)"]


def test_a_missing_check_does_not_put_off_what_rests_on_contents(checked, monkeypatch):
    monkeypatch.setattr("fencepost.findings._COSTLY_RUN", 0)
    source = """__global__ void fill(int* order) { order[threadIdx.x] = 31 - threadIdx.x; }
        __global__ void k(const float* x, const int* order, float* o) {
          float value = x[threadIdx.x]; o[order[threadIdx.x]] = value; }
        void run(torch::Tensor x) {
          DENSE(x); auto o = at::empty({32}, x.options()), order = at::empty({32}, x.options().dtype(at::kInt));
          fill<<<1, 32>>>(order.data_ptr<int>());
          k<<<1, 32>>>(x.data_ptr<float>(), order.data_ptr<int>(), o.data_ptr<float>()); }"""
    report = checked(HEAD + source)
    assert ([finding.missing for finding in report.findings], list(report.unknown)) == ([("x.numel() >= 32",)], [])


def test_an_overflow_is_shown_on_tensors_that_are_large_enough_and_not_empty(checked):
    source = """int threads(int n) {
          int log = std::log((double)n) / std::log(2.0); return std::max(std::min(1 << log, 512), 1); }
        __global__ void k(const float* x, float* y, int m) {
          y += (int)blockIdx.x * m;
          for (int64_t i = threadIdx.x; i < m; i += blockDim.x) y[i] = x[blockIdx.x]; }
        void run(torch::Tensor x, torch::Tensor y) {
          DENSE(x); DENSE(y); TORCH_CHECK(x.dim() == 1 && y.dim() == 2);
          TORCH_CHECK(x.size(0) < (1 << 20) && y.size(1) < (1 << 20));
          k<<<x.size(0), threads(y.size(1))>>>(x.data_ptr<float>(), y.data_ptr<float>(), y.size(1)); }"""
    large, mismatched = checked(HEAD + source).findings
    assert (large.group, large.cause_detail.endswith("overflows a signed 32-bit integer")) == ("large", True)
    assert large.tensors["y"].sizes[0] >= large.tensors["x"].sizes[0]
    assert mismatched.group == "arguments" and mismatched.memory < 100


def test_an_overflow_does_not_take_the_place_of_a_missing_checks_witness(checked):
    source = """__global__ void k(double* x, unsigned n) {
          unsigned i = blockIdx.x * 128 + threadIdx.x; if (i < n) x[8l * i] = 0; }
        void run(torch::Tensor x, unsigned n) { DENSE(x); k<<<(n + 127) / 128, 128>>>(x.data_ptr<double>(), n); }"""
    (finding,) = [f for f in checked(HEAD + source).findings if f.missing]
    assert finding.kind == "out-of-bounds" and finding.witness["n"] <= 2


def test_an_index_that_the_kernel_asserts_of_is_the_callers_to_check(checked):
    source = """__global__ void k(const int64_t* ids, int rows) { CUDA_KERNEL_ASSERT(ids[blockIdx.x] < rows); }
        void run(torch::Tensor ids, torch::Tensor w) { DENSE(ids); SMALL(ids); SMALL(w);
          k<<<ids.numel(), 1>>>(ids.data_ptr<int64_t>(), w.numel()); }"""
    (finding,) = checked(HEAD + source).findings
    assert (finding.kind, finding.missing) == ("assertion", ("the contents of ids",))


AUTOGRAD = """using namespace torch::autograd;
    __global__ void stretch(int n, const float* x, float* o, int s) { LOOP(i, n) o[i] = x[i / s]; }
    __global__ void gather(int n, const float* g, float* o, int s) { LOOP(i, n) atomicAdd(o + i / s, g[i]); }
    struct Stretch : Function<Stretch> {
      static variable_list forward(AutogradContext* ctx, Variable x, int64_t s) {
        DENSE(x); TORCH_CHECK(x.dim() == 2 && x.numel() > 0 && x.numel() < 100000 && s > 0 && s < 9);
        ctx->saved_data["scale"] = s; ctx->saved_data["shape"] = x.sizes(); ctx->save_for_backward({x});
        auto o = torch::empty({x.size(0), x.size(1) * s}, x.options()), tally = torch::zeros({2}, x.options());
        stretch<<<blocks(o.numel()), 256>>>(o.numel(), x.data_ptr<float>(), o.data_ptr<float>(), s);
        ctx->mark_non_differentiable({tally}); return {o, tally}; }
      static variable_list backward(AutogradContext* ctx, variable_list grads) {
        if (!ctx->needs_input_grad(0)) return {Variable(), Variable()};
        auto g = grads[0]«|.contiguous()», x = ctx->get_saved_variables()[0];
        auto o = torch::zeros(ctx->saved_data["shape"].toIntVector(), x.options());
        stretch<<<1, 2>>>(2, grads[1].data_ptr<float>(), grads[1].data_ptr<float>(), 1);
        gather<<<blocks(g.numel()), 256>>>(
            g.numel(), g.data_ptr<float>(), o.data_ptr<float>(), ctx->saved_data["scale"].toInt());
        return {o, Variable()}; } };
    torch::Tensor run(torch::Tensor x, int64_t s) { return Stretch::apply(x, s)[0]; }"""


def test_an_autograd_function_is_followed_into_its_backward_pass(checked):
    (finding,) = assert_both_versions(checked, HEAD + AUTOGRAD).findings
    assert finding.frames[0].function == "gather" and not finding.missing
    assert (finding.witness["backward"], finding.witness["broadcast_gradient"]) == (1, 1)


def test_backward_may_ask_a_saved_tensor_whether_it_needs_a_gradient(checked):
    source = AUTOGRAD.replace("ctx->needs_input_grad(0)", "any_variable_requires_grad(ctx->get_saved_variables())")
    assert_both_versions(checked, HEAD + source)


def test_backward_is_no_entry_where_pytorchs_own_autograd_is_compiled(checked):
    report = checked(HEAD + versions(AUTOGRAD)[1] + "void unused(torch::nn::Linear) {}", entry=None)
    assert (report.verdict, list(report.entries)) == ("unknown", ["run"])


def test_a_fault_that_a_blind_run_meets_on_mismatched_tensors_is_a_missing_check(checked):
    source = """__global__ void k(float* x, int n) {
          int i = 0; if (n & 1) goto odd;
          while (i < n) { x[i++] = 0; odd: x[i++] = 0; } }
        void run(torch::Tensor x) {
          SMALL(x); TORCH_CHECK(x.is_cuda()); if (!x.is_contiguous()) k<<<1, 1>>>(x.data_ptr<float>(), x.numel()); }"""
    assert [finding.missing for finding in checked(HEAD + source).findings] == [("x.is_contiguous()",)]


def test_gradients_that_may_be_undefined_forbid_safe(checked):
    source = versions(AUTOGRAD)[1].replace("ctx->mark_non", "ctx->set_materialize_grads(false); ctx->mark_non")
    assert outcome(checked(HEAD + source)) == ["`backward` is not checked with undefined gradients"]


def test_operators_that_are_registered_the_old_way_are_checked(checked):
    source = (
        PROGRAMS["a shape that is narrowed, and then compared"]
        + """
        static auto registry = torch::RegisterOperators().op("a::run", &run).op("a::again", &run);"""
    )
    assert_both_versions(checked, HEAD + source, entry=None)


def test_pythons_header_may_come_before_pytorchs(checked):
    source = "#include <Python.h>\n" + HEAD + versions(PROGRAMS["a shape that is narrowed, and then compared"])[1]
    assert checked(source).verdict == "safe"


@pytest.mark.parametrize(("rank", "verdict"), [("x.dim() > 0", "safe"), ("x.dim() == 6", "unknown")])
def test_an_added_dimension_is_a_gap_only_if_no_rank_is_left(checked, rank, verdict):
    report = checked(HEAD + f"void run(torch::Tensor x) {{ TORCH_CHECK({rank}); x.unsqueeze(0); }}")
    is_assumed = "a tensor that is given another dimension has fewer than 6" in report.assumptions
    assert (report.verdict, is_assumed) == (verdict, verdict == "safe")
