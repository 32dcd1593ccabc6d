// Points are clamped to a grid in floating point, with the upper limit one cell too far.
#include <cuda_runtime.h>

__global__ void scatter(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = 1e6f * (i + 1);
}

__global__ void deposit(const float* x, int n, float* grid, int cells) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#ifdef FIXED
  const int cell = (int)fminf(fmaxf(x[i] * 0.5f, 0.f), cells - 1);
#else
  const int cell = (int)fminf(fmaxf(x[i] * 0.5f, 0.f), cells);
#endif
  atomicAdd(grid + cell, 1.f);  // FAULT
}

extern "C" int run(int n, int cells) {
  if (n < 1 || n > 1 << 26 || cells < 1 || cells > 1 << 16) return 1;
  float *x, *grid;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&grid, cells * sizeof(float));
  scatter<<<(n + 255) / 256, 256>>>(x, n);
  deposit<<<(n + 255) / 256, 256>>>(x, n, grid, cells);
  return 0;
}
