"""The lengths that reports ask of a caller: enough, and no more than the code uses."""

import itertools
import random
import re

import pytest

from fencepost.prover import Context
from fencepost.prover.tightest import tightest
from fencepost.results import is_stricter
from fencepost.symex.lengths import natural_bounds
from fencepost.terms import Valuation, all_of, const, div, ge, lt, mark, maximum, minimum, mod, variable

NEEDS = {
    "c": "C",
    "i % 4": "4",
    "i / g": "((B*C*H*W - 1) / g) + 1",
    "i >> 5": "ceil((B*C*H*W)/32)",
    "(w * H + h) * C + c": "C*H*W",
    "((b * C + c) * (H / 2) + min(h / 2, H / 2 - 1)) * W + w": "B*C*(H / 2)*W",
    "((b * K * K + a * K + d) * H + h) * W + w": "B*H*W*K*K",
    "(c * K + a) * K + d": "C*K*K",
}
WINDOW = """__global__ void k(int n, int C, int H, int W, int K, int g, %s) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        int w = i %% W, h = i / W %% H, c = i / W / H %% C, b = i / W / H / C;
        for (int a = 0; a < K; a++) for (int d = 0; d < K; d++) {
          int y = h + a - K / 2, z = w + d - K / 2;
          if (y < 0 || y >= H || z < 0 || z >= W) continue;
          %s } } }
    void run(int B, int C, int H, int W, int K, int g, %s) {
      if (B > 64 || C > 64 || H > 64 || W > 64 || K > 7 || g < 1 || H < 2) return;
      k<<<64, 64>>>(B * C * H * W, C, H, W, K, g, %s); }"""


def test_a_buffer_is_asked_for_what_its_layout_needs(checked):
    names = [f"p{n}" for n in range(len(NEEDS))]
    declared = ", ".join(f"float* {name}" for name in names)
    stores = "\n".join(f"{name}[{index}] = 0;" for name, index in zip(names, NEEDS, strict=True))
    report = checked(WINDOW % (declared, stores, declared, ", ".join(names)))
    assert [re.search("needs (.*) floats", unknown.reason)[1] for unknown in report.unknown] == [*NEEDS.values()]
    stated = tuple(re.search("--assume '(.*)'", unknown.reason)[1] for unknown in report.unknown)
    assert checked(WINDOW % (declared, stores, declared, ", ".join(names)), assume=stated).verdict == "safe"


def test_a_row_is_as_long_as_its_guard_says_whatever_else_limits_it(checked):
    source = """__global__ void k(float* p, int k) { if (threadIdx.x < k) p[blockIdx.x * k + threadIdx.x] = 0; }
        void run(float* p, int n, int width) { if (n < 999 && width < 999) k<<<n, 4>>>(p, width); }"""
    assert checked(source).unknown[0].reason.startswith("`p` needs n*width floats")


def has_true_formula(seed):
    rng = random.Random(seed)
    sizes = [variable(name, 1, 4, "input") for name in "nm"]
    above = mark()
    places = [variable(name, 0, 7, "thread") for name in "ij"]

    def term(depth):
        if not depth:
            return rng.choice([*places, *places, *sizes, const(rng.randint(1, 3))])
        a, b, size = term(depth - 1), term(rng.randrange(depth)), rng.choice([*sizes, const(2), const(3)])
        return rng.choice([a + b, a * size + b, a - b, div(a, size), mod(a, size), minimum(a, b), maximum(a, b)])

    (n, m), (i, j) = sizes, places
    facts = all_of([lt(rng.choice([i, 2 * i]), rng.choice([n, n * m])), lt(rng.choice([j, 3 * j + i]), m + n)])
    facts &= ge(term(1))
    index = term(3) * rng.choice([1, 4])
    context = Context().assume(facts)
    bound = context and tightest(context, index, above)
    for values in itertools.product(range(1, 5), range(1, 5), range(8), range(8)) if bound else ():
        point = Valuation({p.top: value for p, value in zip((*sizes, *places), values, strict=True)})
        assert not point.holds(facts) or point.poly(index) <= point.poly(bound), seed
    return bound is not None and bound.value is None


def test_a_tight_bound_is_a_bound():
    assert sum(map(has_true_formula, range(300))) > 150


TORCH = """#include <torch/extension.h>
#define DENSE(t, rank) TORCH_CHECK(t.is_cuda() && t.is_contiguous() && t.dim() == rank); \\
  for (int n = 0; n < rank; n++) TORCH_CHECK(t.size(n) > 0 && t.size(n) < 100)
"""
CHECKS = {
    "planes of which a tile is read": (
        """__global__ void k(int n, const float* c, float* o) { c += blockIdx.x * n * 3;
          for (int j = threadIdx.x; j < min(64, n); j += blockDim.x) {
            *o += c[j];
            *o += c[j + n];
            *o += c[j + n + n]; } }
        void run(torch::Tensor x, torch::Tensor c) { DENSE(x, 2); TORCH_CHECK(c.is_contiguous());
          auto o = at::zeros({1}, x.options());
          k<<<x.size(0), 32>>>(x.size(1), c.data_ptr<float>(), o.data_ptr<float>()); }""",
        "c.numel() >= 3 * x.size(0) * x.size(1)",
    ),
    "a table for each place in a sequence": (
        """__global__ void k(float* x, const float* c, int S, int D) { int t = blockIdx.x, s = t % S;
          for (int d = threadIdx.x; d < D / 2; d += blockDim.x) {
            x[t * D + d] *= c[s * D + d];
            x[t * D + d] *= c[s * D + D / 2 + d]; } }
        void run(torch::Tensor x, torch::Tensor c) { DENSE(x, 3); TORCH_CHECK(c.is_contiguous());
          k<<<x.size(0) * x.size(1), 32>>>(x.data_ptr<float>(), c.data_ptr<float>(), x.size(1), x.size(2)); }""",
        "c.numel() >= x.size(1) * x.size(2)",
    ),
    "one row fewer": (
        """__global__ void k(const float* x, float* c, int m) {
          for (int j = threadIdx.x; j < m; j += blockDim.x) c[blockIdx.x * m + j] = x[blockIdx.x * m + m + j]; }
        void run(torch::Tensor x, torch::Tensor c) { DENSE(x, 2); TORCH_CHECK(c.is_contiguous() && x.size(0) > 1);
          k<<<x.size(0) - 1, 32>>>(x.data_ptr<float>(), c.data_ptr<float>(), x.size(1)); }""",
        "c.numel() >= x.size(0) * x.size(1) - x.size(1)",
    ),
}


@pytest.mark.parametrize("name", CHECKS)
def test_a_tensor_gets_one_check_that_whole_records_pass(checked, name):
    source, check = CHECKS[name]
    report = checked(TORCH + source)
    assert ([finding.missing for finding in report.findings], list(report.unknown)) == ([(check,)], [])
    assert checked(TORCH + source, assume=(check,)).verdict == "safe"


@pytest.mark.parametrize("guard", ["", "&& r <= H"])
def test_rows_past_the_last_are_the_kernels_fault(checked, guard):
    source = f"""__global__ void k(int H, int W, float* o) {{
          int r = blockIdx.y * 16 + threadIdx.y, c = blockIdx.x * 16 + threadIdx.x;
          if (c < W {guard}) o[r * W + c] = 0; }}
        void run(torch::Tensor x, torch::Tensor o) {{ DENSE(x, 2); TORCH_CHECK(o.is_contiguous());
          int H = x.size(0), W = x.size(1);
          k<<<dim3((W + 15) / 16, (H + 15) / 16), dim3(16, 16)>>>(H, W, o.data_ptr<float>()); }}"""
    (finding,) = checked(TORCH + source).findings
    assert (finding.group, finding.tensors["x"].sizes, finding.tensors["o"].sizes) == ("ordinary", (1, 1), (1,))


def test_after_a_missing_guard_other_tensors_are_held_to_its_limit(checked):
    source = """__global__ void k(const float* a, float* o) {
          float value = a[blockIdx.x * 32 + threadIdx.x];
          o[blockIdx.x * 32 + threadIdx.x] = value; }
        void run(torch::Tensor x, torch::Tensor a, torch::Tensor o) {
          DENSE(x, 2); TORCH_CHECK(a.is_contiguous() && o.is_contiguous());
          k<<<(x.size(1) + 31) / 32, 32>>>(a.data_ptr<float>(), o.data_ptr<float>()); }"""
    overrun, mismatch = checked(TORCH + source).findings
    assert (overrun.group, mismatch.missing) == ("ordinary", ("o.numel() >= x.size(1)",))
    assert mismatch.tensors["o"].sizes[0] < mismatch.tensors["x"].sizes[1]
    assert [f.group for f in checked(TORCH + source, assume=mismatch.missing).findings] == ["ordinary"] * 2


def test_a_formula_that_would_refuse_good_inputs_is_not_offered(checked, monkeypatch):
    monkeypatch.setattr("fencepost.symex.tensors.needs.natural_bounds", doubled)
    (finding,) = checked(TORCH + CHECKS["one row fewer"][0]).findings
    assert finding.missing == ("the size of c",)


def doubled(*args):
    return [2 * bound for bound in natural_bounds(*args)]


@pytest.mark.parametrize(
    ("strong", "weak", "expected"),
    [
        ("3 * m", "3 * m - 1", True),
        ("3 * x.size(0)", "x.size(0)", True),
        ("8 * x.size(0) * x.size(-1)", "8 * x.size(0) * x.size(-1) - 7 * x.size(-1)", True),
        ("2", "1", True),
        ("min(n + 1, 4)", "min(n + 1, 4) - 1", True),
        ("3 * m", "3 * m", False),
        ("3 * m", "n", False),
        ("3 * m - n", "m", False),
        ("(m / (n + 1))", "(m / (n))", False),
    ],
)
def test_a_check_makes_a_weaker_one_needless(strong, weak, expected):
    assert is_stricter(f"p.numel() >= {strong}", f"p.numel() >= {weak}") == expected
    assert not is_stricter(f"p.numel() >= {weak}", f"p.numel() >= {strong}")
    assert not is_stricter(f"p.numel() >= {strong}", f"q.numel() >= {weak}")
