// Top-k sampling takes the best remaining token k times and marks it as used. With k above the size
// of the vocabulary no token remains, and the "none" index -1 is marked instead.
#include <cuda_runtime.h>

constexpr int kMaxK = 64;

__global__ void sample_top_k(const float* logits, unsigned char* used, int* picked, int batch, int vocab, int k) {
  const int seq = blockIdx.x * blockDim.x + threadIdx.x;
  if (seq >= batch) return;
  const float* row = logits + (size_t)seq * vocab;
  unsigned char* taken = used + (size_t)seq * vocab;
  int ids[kMaxK], found = 0;
  float cumulative[kMaxK], total = 0.f;
  for (; found < k; ++found) {
    int best = -1;
    float peak = 0.f;
    for (int v = 0; v < vocab; ++v)
      if (!taken[v] && (best < 0 || row[v] > peak)) best = v, peak = row[v];
#ifdef FIXED
    if (best < 0) break;
#endif
    taken[best] = 1;  // FAULT
    ids[found] = best;
    cumulative[found] = total += __expf(peak);
  }
  const float draw = total * ((seq * 2654435761u) >> 8) / 16777216.f;
  int choice = 0;
  while (choice + 1 < found && cumulative[choice] < draw) ++choice;
  picked[seq] = found ? ids[choice] : 0;
}

extern "C" int run(int batch, int vocab, int k) {
  if (batch < 1 || batch > 4096 || vocab < 2 || vocab > 262144 || k < 1 || k > kMaxK) return 1;
  const size_t count = (size_t)batch * vocab;
  float* logits;
  unsigned char* used;
  int* picked;
  if (cudaMalloc(&logits, sizeof(float) * count) != cudaSuccess) return 2;
  if (cudaMalloc(&used, count) != cudaSuccess) return 2;
  if (cudaMalloc(&picked, sizeof(int) * batch) != cudaSuccess) return 2;
  cudaMemset(logits, 0, sizeof(float) * count);
  cudaMemset(used, 0, count);
  sample_top_k<<<(batch + 63) / 64, 64>>>(logits, used, picked, batch, vocab, k);
  cudaDeviceSynchronize();
  cudaFree(logits);
  cudaFree(used);
  cudaFree(picked);
  return 0;
}
