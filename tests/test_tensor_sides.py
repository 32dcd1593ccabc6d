"""A tensor's data can be used only on its own side."""

import pytest
from variants import assert_both_versions

PROGRAM = """#include <torch/extension.h>
__global__ void k(float* p) { p[0] = 0; }
void launch(const torch::Tensor& t) { k<<<1, 1>>>(t.data_ptr<float>()); }
float first(const torch::Tensor& t) { return t.data_ptr<float>()[0]; }
void run(torch::Tensor x) {
  TORCH_CHECK(x.is_contiguous() && x.dim() == 1 && x.size(0) > 0);
  const auto on = [](torch::Device device) { return torch::TensorOptions().device(device); };
  %s
}"""


@pytest.mark.parametrize(
    "body",
    [
        "TORCH_CHECK(x.is_cuda()); first(x«|.cpu()»);",
        "TORCH_CHECK(x.is_cuda()); launch(x«.cpu()|»);",
        "TORCH_CHECK(x.is_cuda()); launch(x.to(torch::kCPU, «false|true»));",
        "if (x.«is_cuda|is_cpu»()) first(x); else launch(x);",
        "TORCH_CHECK(x.is_cuda()); first(torch::zeros_like(x)«|.cpu()»);",
        "TORCH_CHECK(x.is_cuda()); auto t = (x * 2)«|.cpu()»; t.accessor<float, 1>()[0] = 1;",
        "first(torch::zeros({2}, on(torch::«kCUDA|kCPU»)));",
        "launch(torch::zeros({2}, on(torch::kCPU)«|.pinned_memory(true)»));",
        "launch(torch::zeros({2}, on(torch::kCPU))«|.pin_memory()»);",
        """TORCH_CHECK(x.is_cuda()); char v; void* p = x.data_ptr();
        «memcpy(&v, p, 1)|cudaMemcpy(&v, p, 1, cudaMemcpyDeviceToHost)»;""",
    ],
)
def test_a_use_on_the_other_side(checked, body):
    assert_both_versions(checked, PROGRAM % body, "wrong-space")


@pytest.mark.parametrize(
    "body", ["launch(x); first(x);", "launch(torch::zeros_like(x));", "TORCH_CHECK(x.is_cpu()); launch(x);"]
)
def test_a_device_that_is_left_open_or_may_be_pinned_is_taken_to_suit(checked, body):
    report = checked(PROGRAM % body)
    assert report.verdict == "safe" and any("leaves open" in sentence for sentence in report.assumptions)
