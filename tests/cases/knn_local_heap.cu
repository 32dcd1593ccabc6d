// Each thread keeps its k nearest points in local arrays of a fixed size, by insertion.
#include <cuda_runtime.h>

constexpr int kMost = 32;

__global__ void nearest(const float3* points, int n, int k, int* out) {
  const int me = blockIdx.x * blockDim.x + threadIdx.x;
  if (me >= n) return;
  float best[kMost];
  int index[kMost];
  for (int j = 0; j < k; ++j) best[j] = 1e30f, index[j] = 0;  // FAULT
  for (int i = 0; i < n; ++i) {
    const float d = fabsf(points[i].x - points[me].x) + fabsf(points[i].z - points[me].z);
    if (d >= best[k - 1]) continue;  // FAULT
    int j = k - 1;
    for (; j > 0 && best[j - 1] > d; --j) best[j] = best[j - 1], index[j] = index[j - 1];
    best[j] = d;
    index[j] = i;
  }
  for (int j = 0; j < k; ++j) out[me * k + j] = points[index[j]].y > 0 ? index[j] : -1;  // FAULT
}

extern "C" int run(int n, int k) {
  if (n < 1 || n > 1 << 20 || k < 1 || k > 128) return 1;
#ifdef FIXED
  if (k > kMost) return 1;
#endif
  float3* points;
  int* out;
  cudaMalloc(&points, n * sizeof(float3));
  cudaMalloc(&out, sizeof(int) * n * k);
  nearest<<<(n + 127) / 128, 128>>>(points, n, k, out);
  return 0;
}
