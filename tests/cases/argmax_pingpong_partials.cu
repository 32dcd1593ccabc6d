// Maximum of a long logit vector by repeated block reductions between two scratch buffers.
// The second buffer holds one value, which is enough only when two passes finish the job.
#include <cuda_runtime.h>
#include <cfloat>
#include <utility>

constexpr int kBlock = 256;
static int blocks_for(int n) { return (n + kBlock - 1) / kBlock; }

__global__ void block_max(const float* in, float* out, int n) {
  __shared__ float best[kBlock];
  const int t = threadIdx.x, i = blockIdx.x * kBlock + t;
  best[t] = i < n ? in[i] : -FLT_MAX;  // FAULT
  for (int span = kBlock / 2; span > 0; span >>= 1) {
    __syncthreads();
    if (t < span) best[t] = fmaxf(best[t], best[t + span]);
  }
  if (t == 0) out[blockIdx.x] = best[0];  // FAULT
}

extern "C" int run(int n) {
  if (n < 1 || n > (1 << 28)) return 1;
#ifdef FIXED
  const int second = blocks_for(blocks_for(n));
#else
  const int second = 1;
#endif
  float *logits, *front, *back;
  if (cudaMalloc(&logits, n * sizeof(float)) != cudaSuccess) return 2;
  if (cudaMalloc(&front, blocks_for(n) * sizeof(float)) != cudaSuccess) return 2;
  if (cudaMalloc(&back, second * sizeof(float)) != cudaSuccess) return 2;
  cudaMemset(logits, 0, n * sizeof(float));
  block_max<<<blocks_for(n), kBlock>>>(logits, front, n);
  for (int left = blocks_for(n); left > 1; left = blocks_for(left)) {
    block_max<<<blocks_for(left), kBlock>>>(front, back, left);
    std::swap(front, back);
  }
  cudaDeviceSynchronize();
  cudaFree(logits);
  cudaFree(front);
  cudaFree(back);
  return 0;
}
