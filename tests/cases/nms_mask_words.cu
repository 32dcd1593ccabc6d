// Non-maximum suppression keeps a bit for each pair of boxes. The words of a row are rounded down.
#include <cuda_runtime.h>

using Word = unsigned long long;

__global__ void overlaps(const float4* boxes, int n, Word* mask) {
  __shared__ float4 others[64];
  const int words = (n + 63) / 64, count = min(n - (int)blockIdx.x * 64, 64), me = blockIdx.y * 64 + threadIdx.x;
  if (threadIdx.x < count) others[threadIdx.x] = boxes[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  if (me >= n) return;
  Word bits = 0;
  for (int i = blockIdx.x == blockIdx.y ? threadIdx.x + 1 : 0; i < count; ++i)
    if (others[i].x < boxes[me].z) bits |= 1ull << i;
  mask[(size_t)me * words + blockIdx.x] = bits;  // FAULT
}

extern "C" int run(int n) {
  if (n < 64 || n > 200000) return 1;
  const int words = n / 64 + (n % 64 > 0);
  float4* boxes;
  Word* mask;
  cudaMalloc(&boxes, n * sizeof(float4));
#ifdef FIXED
  cudaMalloc(&mask, sizeof(Word) * n * words);
#else
  cudaMalloc(&mask, sizeof(Word) * n * (n >> 6));
#endif
  overlaps<<<dim3(words, words), 64>>>(boxes, n, mask);
  return 0;
}
