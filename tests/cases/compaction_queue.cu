// Stream compaction by an atomic counter, into a queue sized for half of the input.
#include <cuda_runtime.h>

__global__ void keep_small(const float* in, int n, int* count, int* queue) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && in[i] < 1.f) queue[atomicAdd(count, 1)] = i;  // FAULT
}

extern "C" int run(int n) {
  if (n < 2 || n > 1 << 26) return 1;
  float* in;
  int *count, *queue;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&count, sizeof(int));
#ifdef FIXED
  cudaMalloc(&queue, n * sizeof(int));
#else
  cudaMalloc(&queue, n / 2 * sizeof(int));
#endif
  cudaMemset(in, 0, n * sizeof(float));
  cudaMemset(count, 0, sizeof(int));
  keep_small<<<(n + 255) / 256, 256>>>(in, n, count, queue);
  return 0;
}
