// The block count comes from single-precision division, which loses the last block above 2^24 values.
#include <cuda_runtime.h>
#include <cmath>

__global__ void block_sums(const float* in, float* sums, int n) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) atomicAdd(&sums[i / 256], in[i]);  // FAULT
}

extern "C" int run(int n) {
  if (n < 1 || n > 1 << 30) return 1;
#ifdef FIXED
  const int blocks = (int)std::ceil(n / 256.0);
#else
  const int blocks = (int)std::ceil(n / 256.0f);
#endif
  float *in, *sums;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&sums, blocks * sizeof(float));
  block_sums<<<(n + 255) / 256, 256>>>(in, sums, n);
  return 0;
}
