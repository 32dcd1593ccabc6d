// Work-efficient scan whose indices are padded against bank conflicts. The launch forgets the padding.
#include <cuda_runtime.h>
#define PAD(i) ((i) + ((i) >> 5))

__global__ void scan(float* data, float* sums, int n, int span) {
  extern __shared__ float t[];
  const int id = threadIdx.x, base = blockIdx.x * span, a = id, b = id + span / 2;
  t[PAD(a)] = base + a < n ? data[base + a] : 0;
  t[PAD(b)] = base + b < n ? data[base + b] : 0;  // FAULT
  int offset = 1;
  for (int d = span >> 1; d > 0; d >>= 1) {
    __syncthreads();
    if (id < d) t[PAD(offset * (2 * id + 2) - 1)] += t[PAD(offset * (2 * id + 1) - 1)];  // FAULT
    offset *= 2;
  }
  if (id == 0) sums[blockIdx.x] = t[PAD(span - 1)], t[PAD(span - 1)] = 0;  // FAULT
  for (int d = 1; d < span; d *= 2) {
    offset >>= 1;
    __syncthreads();
    if (id < d) {
      const int l = PAD(offset * (2 * id + 1) - 1), r = PAD(offset * (2 * id + 2) - 1);
      const float carry = t[l];
      t[l] = t[r];  // FAULT
      t[r] += carry;  // FAULT
    }
  }
  __syncthreads();
  if (base + a < n) data[base + a] = t[PAD(a)];
  if (base + b < n) data[base + b] = t[PAD(b)];
}

extern "C" int run(int n) {
  if (n < 1 || n > 1 << 28) return 1;
  int span = 2;
  while (span < n && span < 1024) span *= 2;
  const int blocks = (n + span - 1) / span;
  float *data, *sums;
  cudaMalloc(&data, n * sizeof(float));
  cudaMalloc(&sums, blocks * sizeof(float));
#ifdef FIXED
  const int words = PAD(span);
#else
  const int words = span;
#endif
  scan<<<blocks, span / 2, words * sizeof(float)>>>(data, sums, n, span);
  return 0;
}
