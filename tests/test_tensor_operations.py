"""The shapes and the indices that PyTorch's own operations give. Each operation is an entry of one extension."""

import importlib
import operator
from itertools import product

import pytest
from variants import versions

from fencepost.config import Options
from fencepost.ir.tensors import CODES
from fencepost.models.torch import promotion
from fencepost.models.torch.calls import SCALAR_INTEGER, SCALAR_REAL
from fencepost.pipeline import check

HEAD = """#include <torch/extension.h>
#include <c10/cuda/CUDAGuard.h>
using namespace torch::indexing;
#define FILL(t, n) fill<<<n, 1>>>(t.data_ptr<float>())
#define TALLY(I, at, n) tally<<<at.numel(), 1>>>(at.data_ptr<I>(), floats(n).data_ptr<float>())
#define DENSE(t) TORCH_CHECK(t.is_cuda() && t.is_contiguous() && t.dim() == 1 && t.numel() > 0 && t.numel() < 1000)
inline auto floats(int64_t n) { return torch::empty({n}, torch::dtype(torch::kFloat).device(torch::kCUDA)); }
"""
ENTRY = """namespace {name} {{
  __global__ void fill(float* out) {{ out[blockIdx.x] = 1; }}
  template <class I> __global__ void tally(const I* at, float* out) {{ out[at[blockIdx.x]] = 1; }}
  void run(at::Tensor x) {{ DENSE(x); const int64_t n = x.numel(); {body} }} }}
"""
REPLAYED = {
    "options": """c10::cuda::MaybeSetDevice(x.get_device());
        FILL(torch::zeros({n«- 1|»}, torch::TensorOptions().dtype(x.dtype()).device(x.device())), n);""",
    "largest": """TORCH_CHECK(x.min().item<int64_t>() >= 0); int64_t m = x.max().item().toLong();
        TORCH_CHECK(m < 1000); TALLY(int64_t, x, m«|+ 1»);""",
    "largest_as_short": """TORCH_CHECK(x.min().item<int16_t>() >= 0); int m = x.max().item<int16_t>();
        TORCH_CHECK(m < 1000); TALLY(int, x, m«|+ 1»);""",
    "largest_along": """TORCH_CHECK(x.min().item().toInt() >= 0);
        int m = std::get<0>(torch::max(x, 0)).cpu().item().to<int>(); TORCH_CHECK(m < 1000); TALLY(int, x, m«|+ 1»);""",
    "order": "auto at = std::get<1>(x.sort(true, 0, true)); TALLY(int64_t, at, n«- 1|»);",
    "narrowed_order": "auto at = x.argsort().to(torch::kInt); TALLY(int, at, n«- 1|»);",
    "range": "auto at = torch::arange(n, x.options().dtype(torch::kInt)); TALLY(int, at, n«- 1|»);",
    "filled": "auto at = torch::full({3}, n, x.options().dtype(torch::kLong)); TALLY(int64_t, at, n«|+ 1»);",
    "drawn": "auto at = torch::randint(n, {3}, x.options().dtype(torch::kLong)); TALLY(int64_t, at, n«- 1|»);",
    "clamped": "auto at = x.clamp(0, n); TALLY(int64_t, at, n«|+ 1»);",
    "clamped_twice": """TORCH_CHECK(x.scalar_type() == at::kInt);
        auto at = at::clamp_max(x.clamp_min(0), 5); TALLY(int, at, «5|6»);""",
    "clamped_below": "auto at = at::clamp(x.argsort() - 1, «-1|0», std::nullopt); TALLY(int64_t, at, n);",
    "clamped_in_place": "x.clamp_(0, n); TALLY(int, x, n«|+ 1»);",
    "promoted": "auto at = x.argsort(); FILL((floats(1) * at + (x > 0) * 0.5 + at.sqrt()), n«+ 1|»);",
    "shifted": "auto at = x.argsort() + 1; TALLY(int64_t, at, n«|+ 1»);",
    "wrapped": "auto at = x.remainder(«1|n»); TALLY(int64_t, at, «0|n»);",
    "listed": "auto at = torch::tensor(std::vector<int>{0, «3|2»}, torch::kInt).cuda(); TALLY(int, at, 3);",
    "overlong_list": "int values[2] = {}; at::tensor(at::ArrayRef<int>(values, «3|2»), torch::kInt);",
    "overlong_sizes": "int64_t sizes[2] = {2, 2}; at::empty(at::IntArrayRef(sizes, «3|2»), x.options());",
    "top": "FILL(std::get<0>(x.topk(2)), «3|2»);",
    "repeated": "FILL(x.repeat({2, 3}), 6 * n«+ 1|»);",
    "chosen": "FILL(at::where(x > 0, x, x), n«+ 1|»);",
    "resized_out": "auto y = floats(0); at::add_out(y, x, x); FILL(y, n«+ 1|»);",
    "narrow_accessor": "auto a = x.packed_accessor32<float, 1>(); FILL(x, a.size(0)«+ 1|»);",
    "joined": "FILL(torch::cat({x, floats(2)}), n + «3|2»);",
    "halves": "TORCH_CHECK(n > 1); auto h = x.chunk(2); FILL(h[1], «h[0]|h[1]».numel());",
    "fewer_chunks": "TORCH_CHECK(n «> 2|% 3 == 0»); auto h = at::chunk(x, 3); FILL(h[2], 1);",
    "each_chunk": "for (auto& h : x.chunk(3)) FILL(h, «(n + 2) / 3|h.numel()»);",
    "split": "TORCH_CHECK(n > 4 && n «<= 12|== 8»); FILL(x.split(4).back(), 4);",
    "split_by_sizes": "TORCH_CHECK(n > 2); FILL(x.split({2, n - 2})[1], n - «1|2»);",
    "unbound": "auto rows = x.repeat({3, 1}).unbind(); FILL(rows[2], n«+ 1|»);",
    "indexed": "TORCH_CHECK(n > 1); FILL(x.repeat({3, 1}).index({-1, Slice(1, None)}), n«|- 1»);",
    "indexed_at_the_end": 'FILL(x.repeat({3, 1}).index({None, "...", 0}).contiguous(), «4|3»);',
    "indexed_by_steps": "FILL(floats(x.index({Slice(None, None, 2)}).size(0)), «n / 2 + 1|(n + 1) / 2»);",
    "moved": "FILL(floats(floats(6 * n).view({2, 3, n}).movedim(-1, 0).size(«1|0»)), n);",
    "swapped": "FILL(floats(x.repeat({2, 1}).swapaxes(0, 1).size(«1|0»)), n);",
    "windows": "FILL(floats(x.unfold(0, 3, 2).size(0)), «n / 2|(n - 1) / 2»);",
    "falling": "auto at = torch::arange(n, 0, -1, x.options().dtype(torch::kInt)); TALLY(int, at, n«|+ 1»);",
    "wrapped_buffer": "std::vector<float> v(n); torch::from_blob(v.data(), {n}, at::«kDouble|kFloat»).clone();",
    "wrapped_rows": "std::vector<float> v(2 * n + 1); torch::from_blob(v.data(), {n, «4|3»}, {2, 1}).clone();",
    "times_vector": "FILL(at::matmul(x.repeat({3, 1}), x), «4|3»);",
    "vector_times": "FILL(at::matmul(x, floats(6 * n).view({2, n, 3})), «7|6»);",
    "tiled": "FILL(x.repeat({2, 1}).tile({3}), 6 * n«+ 1|»);",
    "interleaved": "FILL(x.repeat({2, 1}).repeat_interleave(3, 0).repeat_interleave(2), 12 * n«+ 1|»);",
    "padded": "FILL(at::constant_pad_nd(x.repeat({2, 1}), {1, 2, 0, 1}), 3 * (n + 3)«+ 1|»);",
    "outer": "FILL(at::mv(at::outer(floats(3), x), x), «4|3»);",
    "spread": "auto y = x.repeat({3, 1}); FILL((y.var(1) + y.norm(2, 1) + y.logsumexp(1) + y.std(true)), «4|3»);",
    "spaced": "FILL(at::linspace(0, 1, n, x.options()).tan(), n«+ 1|»);",
    "turned": "FILL(x.repeat({3, 1}).mT().contiguous()[n - 1], «4|3»);",
    "retyped": "auto y = floats(2 * n).view(at::kDouble); FILL(y.view(at::kFloat), 2 * y.numel()«+ 1|»);",
    "pooled": """auto p = (float*)c10::cuda::CUDACachingAllocator::raw_alloc(4 * n); fill<<<n«+ 1|», 1>>>(p);
        c10::cuda::CUDACachingAllocator::raw_delete(p);""",
    "packed": "TORCH_CHECK(x.is_non_overlapping_and_dense()); FILL(x, n«+ 1|»);",
    "unmodelled_later": "FILL(x, n«+ 1|»); x.index({x > 0, None}).norm();",
    "unmodelled_in_place": "x.erfinv_(); x.index_put_({0}, 1); FILL(x, n«+ 1|»);",
    "in_a_loop": """auto at = x.argsort(); TORCH_CHECK(n > 100);
        «for (int i = 0; i < n; i++) at[i].fill_(n - i);|» TALLY(int64_t, at, n);""",
}
NOT_REPLAYED = {
    "nonzero": "auto at = x.nonzero(); if (at.numel()) TALLY(int64_t, at, n«- 1|»);",
    "selected": "auto y = x.masked_select(x > 0); if (y.numel()) fill<<<y.numel() «+ 1|», 1>>>(x.data_ptr<float>());",
    "unmodelled": "auto y = at::linalg_inv(x).contiguous(); DENSE(y); FILL(y, «n|y.numel()»);",
    "unmodelled_tuple": "auto y = std::get<1>(at::_unique(x)).contiguous(); DENSE(y); FILL(y, «n|y.numel()»);",
    "own_methods": "FILL(x, n); «x.storage().nbytes();|»",
    "stepped": "auto at = torch::arange(0, n + 1, n, x.options().dtype(torch::kLong)); TALLY(int64_t, at, n«|+ 1»);",
    "unmodelled_view": "auto y = x.diag(); TORCH_CHECK(y.numel() == 9); y = «y|y.contiguous()»; FILL(y, 9);",
    "wrapped_down": "auto at = x.remainder(«-n|n»); TALLY(int64_t, at, n);",
    "wrapped_scalar": "auto at = «at::remainder(n, x)|at::remainder(x, n)»; TALLY(int64_t, at, n);",
    "changed_since": "auto at = x.argsort(); «at.cumsum_(0);|» TALLY(int64_t, at, n);",
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Of the faulty and the fixed extension."""
    source = HEAD + "".join(ENTRY.format(name=name, body=body) for name, body in (REPLAYED | NOT_REPLAYED).items())
    paths = [tmp_path_factory.mktemp("operations") / "extension.cu" for _ in range(2)]
    for path, text in zip(paths, versions(source), strict=True):
        path.write_text(text)
    return [check(Options(files=(path,), entry="run", cache=False)) for path in paths]


def test_each_operation(reports):
    faulty, fixed = reports
    assert (fixed.findings, fixed.unknown) == ([], [])
    assert {(f.entry, f.kind) for f in faulty.findings} == {(f"{name}::run", "out-of-bounds") for name in REPLAYED}
    assert {unknown.entry for unknown in faulty.unknown} == {f"{name}::run" for name in NOT_REPLAYED}
    assert any("`linalg_inv`" in assumption for assumption in fixed.assumptions)


class Numbers:
    """An engine for plain integers, in which a dtype that is not followed is None."""

    eq, le, no, surely = map(staticmethod, (operator.eq, operator.le, operator.not_, bool))
    pick = staticmethod(lambda truth, yes, no: yes if truth else no)
    some = staticmethod(lambda *_: None)


def test_promotion_is_pytorchs():
    torch = importlib.import_module("torch")
    names = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "bool", "bfloat16"]
    tensors = [(torch.ones([1] * rank, dtype=getattr(torch, n)), (CODES[n], rank)) for n in names for rank in (0, 1)]
    others = [(t, [own], []) for t, own in tensors] + [(2, [], [SCALAR_INTEGER]), (2.5, [], [SCALAR_REAL])]
    followed = []
    for (x, own), (y, more, scalars), apply in product(tensors, others, (torch.mul, torch.div)):
        if (code := promotion.result(Numbers, [own, *more], scalars, apply is torch.div)) is not None:
            followed.append(code == CODES[str(apply(x, y).dtype).removeprefix("torch.")])
    assert all(followed)
    assert len(followed) > 700
