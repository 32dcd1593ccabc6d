// A bitonic sort in global memory, one launch per step, on a length that need not be a power of two.
#include <cuda_runtime.h>

__global__ void exchange(float* keys, int n, int j, int k) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, partner = i ^ j;
#ifdef FIXED
  if (partner <= i || partner >= n) return;
#else
  if (partner <= i || i >= n) return;
#endif
  const float a = keys[i], b = keys[partner];  // FAULT
  if (((i & k) == 0) == (a > b)) keys[i] = b, keys[partner] = a;
}

extern "C" int run(int n) {
  if (n < 2 || n > 1 << 24) return 1;
  float* keys;
  cudaMalloc(&keys, n * sizeof(float));
  for (int k = 2; k < 2 * n; k <<= 1)
    for (int j = k >> 1; j > 0; j >>= 1) exchange<<<(n + 255) / 256, 256>>>(keys, n, j, k);
  return 0;
}
