// A whole row is staged in dynamic shared memory, which needs an opt-in above 48 KiB.
#include <cuda_runtime.h>

__global__ void reverse(float* x, int cols) {
  extern __shared__ float row[];
  for (int c = threadIdx.x; c < cols; c += blockDim.x) row[c] = x[(size_t)blockIdx.x * cols + c];
  __syncthreads();
  for (int c = threadIdx.x; c < cols; c += blockDim.x) x[(size_t)blockIdx.x * cols + c] = row[cols - 1 - c];
}

extern "C" int run(int rows, int cols) {
  if (rows < 1 || rows > 1 << 16 || cols < 1 || cols > 32768) return 1;
  float* x;
  cudaMalloc(&x, sizeof(float) * rows * cols);
  const size_t bytes = cols * sizeof(float);
#ifdef FIXED
  if (bytes > 48 * 1024) cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
#endif
  reverse<<<rows, 256, bytes>>>(x, cols);  // FAULT
  return 0;
}
