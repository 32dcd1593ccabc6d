// Position ids are made on the device, and the lookup asserts that they fit the table.
#include <cuda_runtime.h>
#include <cassert>

__global__ void positions(long long* ids, int n, int seq, int past) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) ids[i] = past + i % seq;
}

__global__ void lookup(const long long* ids, const float* table, float* out, int entries, int dim) {
  const long long id = ids[blockIdx.x];
  assert(id >= 0 && id < entries);  // FAULT
  for (int d = threadIdx.x; d < dim; d += blockDim.x) out[(size_t)blockIdx.x * dim + d] = table[id * dim + d];
}

extern "C" int run(int batch, int seq, int past, int dim) {
  const int entries = 512;
  if (batch < 1 || batch > 1024 || seq < 1 || seq > entries || past > entries || dim < 1 || dim > 4096) return 1;
#ifdef FIXED
  if (past + seq > entries) return 1;
#endif
  const int n = batch * seq;
  long long* ids;
  float *table, *out;
  cudaMalloc(&ids, n * sizeof(long long));
  cudaMalloc(&table, sizeof(float) * entries * dim);
  cudaMalloc(&out, sizeof(float) * n * dim);
  positions<<<min((n + 255) / 256, 64), 256>>>(ids, n, seq, past);
  lookup<<<n, 128>>>(ids, table, out, entries, dim);
  return 0;
}
