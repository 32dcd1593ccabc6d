// A workspace lives on the host when it is small, but is handed to a kernel either way.
#include <cuda_runtime.h>
#include <cstdlib>

__global__ void clear(float* workspace, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) workspace[i] = 0;  // FAULT
}

extern "C" int run(int n) {
  if (n < 1 || n > 1 << 28) return 1;
  float* workspace;
  if (n >= 1000) cudaMalloc(&workspace, n * sizeof(float));
#ifdef FIXED
  else cudaMallocManaged(&workspace, n * sizeof(float));
#else
  else workspace = (float*)calloc(n, sizeof(float));
#endif
  clear<<<(n + 255) / 256, 256>>>(workspace, n);
  return 0;
}
