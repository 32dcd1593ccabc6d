// A fused optimiser passes a table of chunks by value, and narrows a tensor's length to int.
#include <cuda_runtime.h>
#include <cstdint>

constexpr int kChunk = 65536;
struct Table {
  float* data[2];
#ifdef FIXED
  int64_t length[2];
#else
  int length[2];
#endif
};

__global__ void decay(Table table, int tensor) {
  float* x = table.data[tensor] + (int64_t)blockIdx.x * kChunk;
  const int64_t left = table.length[tensor] - (int64_t)blockIdx.x * kChunk;
  for (int i = threadIdx.x; i < left && i < kChunk; i += blockDim.x) x[i] *= 0.9f;  // FAULT
}

extern "C" int run(int64_t first, int64_t second) {
  const int64_t lengths[2] = {first, second};
  Table table;
  for (int t = 0; t < 2; ++t) {
    if (lengths[t] < 1 || lengths[t] > 1ll << 33) return 1;
    cudaMalloc(&table.data[t], lengths[t] * sizeof(float));
    table.length[t] = lengths[t];  // CAUSE
  }
  for (int t = 0; t < 2; ++t) decay<<<(lengths[t] + kChunk - 1) / kChunk, 512>>>(table, t);
  return 0;
}
