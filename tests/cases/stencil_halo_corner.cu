// Five-point heat step with a shared tile. The halo loads do not clamp at the right edge.
#include <cuda_runtime.h>

constexpr int B = 16;

__global__ void step(const float* in, float* out, int w, int h) {
  __shared__ float tile[B + 2][B + 2];
  const int x = blockIdx.x * B + threadIdx.x, y = blockIdx.y * B + threadIdx.y;
  for (int i = threadIdx.y * B + threadIdx.x; i < (B + 2) * (B + 2); i += B * B) {
    int gx = blockIdx.x * B + i % (B + 2) - 1, gy = blockIdx.y * B + i / (B + 2) - 1;
    gy = max(0, min(gy, h - 1));
#ifdef FIXED
    gx = max(0, min(gx, w - 1));
#else
    gx = max(0, gx);
#endif
    tile[i / (B + 2)][i % (B + 2)] = in[gy * w + gx];  // FAULT
  }
  __syncthreads();
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int d = -1; d <= 1; d += 2) sum += tile[threadIdx.y + 1 + d][threadIdx.x + 1] + tile[threadIdx.y + 1][threadIdx.x + 1 + d];
  out[y * w + x] = sum / 4;
}

extern "C" int run(int w, int h, int steps) {
  if (w < 1 || w > 16384 || h < 1 || h > 16384 || steps > 100000) return 1;
  float *a, *b;
  cudaMalloc(&a, sizeof(float) * w * h);
  cudaMalloc(&b, sizeof(float) * w * h);
  for (int s = 0; s < steps; ++s) {
    step<<<dim3((w + B - 1) / B, (h + B - 1) / B), dim3(B, B)>>>(a, b, w, h);
    float* t = a;
    a = b;
    b = t;
  }
  return 0;
}
