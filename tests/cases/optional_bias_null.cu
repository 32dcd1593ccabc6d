// The bias exists only for wide layers, and one of two paths forgets to test for it.
#include <cuda_runtime.h>

template <bool kRelu>
__global__ void finish(float* y, const float* bias, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (kRelu) y[i] = fmaxf(y[i] + (bias ? bias[i] : 0), 0);
#ifdef FIXED
  else if (bias) y[i] += bias[i];
#else
  else y[i] += bias[i];  // FAULT
#endif
}

extern "C" int run(int n, int relu) {
  if (n < 1 || n > 1 << 24) return 1;
  float *y, *bias = nullptr;
  cudaMalloc(&y, n * sizeof(float));
  if (n > 64) cudaMalloc(&bias, n * sizeof(float));
  auto kernel = relu ? finish<true> : finish<false>;
  kernel<<<(n + 63) / 64, 64>>>(y, bias, n);
  cudaFree(bias);
  return 0;
}
