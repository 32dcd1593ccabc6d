// A lower-bound search may return the length, which is then used as an index.
#include <cuda_runtime.h>

__global__ void sample(const float* cdf, const float* values, int n, float* out, int draws) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= draws) return;
  const float u = (i + 0.5f) / draws;
  int lo = 0, hi = n;
  while (lo < hi) {
    const int mid = (lo + hi) / 2;
    if (cdf[mid] < u) lo = mid + 1;
    else hi = mid;
  }
#ifdef FIXED
  out[i] = values[min(lo, n - 1)];
#else
  out[i] = values[lo];  // FAULT
#endif
}

extern "C" int run(int n, int draws) {
  if (n < 1 || n > 1 << 24 || draws < 1 || draws > 1 << 24) return 1;
  float *cdf, *values, *out;
  cudaMalloc(&cdf, n * sizeof(float));
  cudaMalloc(&values, n * sizeof(float));
  cudaMalloc(&out, draws * sizeof(float));
  cudaMemset(cdf, 0, n * sizeof(float));
  sample<<<(draws + 255) / 256, 256>>>(cdf, values, n, out, draws);
  return 0;
}
