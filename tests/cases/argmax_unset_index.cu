// An argmax starts from index -1, which survives if no score beats the threshold.
#include <cuda_runtime.h>

__global__ void pick(const float* scores, const float* labels, float* out, int classes) {
  const float* row = scores + (size_t)blockIdx.x * classes;
  float best = 0;
#ifdef FIXED
  int where = 0;
#else
  int where = -1;
#endif
  for (int c = threadIdx.x; c < classes; c += 32)
    if (row[c] > best) best = row[c], where = c;
  for (int m = 16; m > 0; m >>= 1) {
    const float other = __shfl_xor_sync(~0u, best, m);
    const int index = __shfl_xor_sync(~0u, where, m);
    if (other > best) best = other, where = index;
  }
  if (threadIdx.x == 0) out[blockIdx.x] = labels[where];  // FAULT
}

extern "C" int run(int rows, int classes) {
  if (rows < 1 || rows > 1 << 20 || classes < 1 || classes > 1 << 17) return 1;
  float *scores, *labels, *out;
  cudaMalloc(&scores, sizeof(float) * rows * classes);
  cudaMalloc(&labels, sizeof(float) * classes);
  cudaMalloc(&out, sizeof(float) * rows);
  cudaMemset(scores, 0, sizeof(float) * rows * classes);
  pick<<<rows, 32>>>(scores, labels, out, classes);
  return 0;
}
