// A double-buffered GEMM fills both stages before its main loop. When K is a single tile the second
// stage is loaded from beyond both operands.
#include <cuda_runtime.h>

constexpr int kTile = 16;

__device__ void load_stage(float (*as)[kTile], float (*bs)[kTile], const float* a, const float* b, int n, int k, int t) {
  const int tx = threadIdx.x, ty = threadIdx.y;
  const size_t row = blockIdx.y * kTile + ty, col = blockIdx.x * kTile + tx;
  as[ty][tx] = a[row * k + t * kTile + tx];            // FAULT
  bs[ty][tx] = b[(size_t)(t * kTile + ty) * n + col];  // FAULT
}

__global__ void gemm(const float* a, const float* b, float* c, int n, int k) {
  __shared__ float as[2][kTile][kTile], bs[2][kTile][kTile];
  const int tiles = k / kTile;
  for (int s = 0; s < 2; ++s) {
#ifdef FIXED
    if (s >= tiles) break;
#endif
    load_stage(as[s], bs[s], a, b, n, k, s);
  }
  float acc = 0.f;
  for (int t = 0, stage = 0; t < tiles; ++t, stage ^= 1) {
    __syncthreads();
    for (int i = 0; i < kTile; ++i) acc += as[stage][threadIdx.y][i] * bs[stage][i][threadIdx.x];
    __syncthreads();
    if (t + 2 < tiles) load_stage(as[stage], bs[stage], a, b, n, k, t + 2);
  }
  c[(size_t)(blockIdx.y * kTile + threadIdx.y) * n + blockIdx.x * kTile + threadIdx.x] = acc;
}

extern "C" int run(int m, int n, int k) {
  if (m < 1 || m > 65536 || n < 1 || n > 65536 || k < 1 || k > 16384) return 1;
  if (m % kTile || n % kTile || k % kTile) return 1;
  float *a, *b, *c;
  if (cudaMalloc(&a, sizeof(float) * m * k) != cudaSuccess) return 2;
  if (cudaMalloc(&b, sizeof(float) * k * n) != cudaSuccess) return 2;
  if (cudaMalloc(&c, sizeof(float) * m * n) != cudaSuccess) return 2;
  gemm<<<dim3(n / kTile, m / kTile), dim3(kTile, kTile)>>>(a, b, c, n, k);
  cudaDeviceSynchronize();
  cudaFree(a);
  cudaFree(b);
  cudaFree(c);
  return 0;
}
