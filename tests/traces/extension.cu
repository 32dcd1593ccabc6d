// extension.trace was recorded from a script that calls `twice` on 128 values, and then on 100.
#include <ATen/ATen.h>
#include <torch/library.h>

__global__ void double_all(const float* in, float* out) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  out[i] = 2 * in[i];
}

at::Tensor twice(const at::Tensor& x) {
  at::Tensor y = at::empty_like(x);
  double_all<<<(x.numel() + 63) / 64, 64>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}

TORCH_LIBRARY(demo, m) { m.def("twice", twice); }
