// Radix-2 stages index a twiddle table by shifts. The table is a quarter of the length, not half.
#include <cuda_runtime.h>

__global__ void stage(float2* x, const float2* twiddle, int bits, int s) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, half = 1 << s;
  if (i >= 1 << (bits - 1)) return;
  const int j = i & (half - 1), top = ((i >> s) << (s + 1)) + j;
  const float2 w = twiddle[j << (bits - 1 - s)], a = x[top], b = x[top + half];  // FAULT
  x[top] = make_float2(a.x + w.x * b.x, a.y + w.y * b.y);
  x[top + half] = make_float2(a.x - w.x * b.x, a.y - w.y * b.y);
}

extern "C" int run(int bits) {
  if (bits < 2 || bits > 16) return 1;
  const int n = 1 << bits;
  float2 *x, *twiddle;
  cudaMalloc(&x, n * sizeof(float2));
#ifdef FIXED
  cudaMalloc(&twiddle, n / 2 * sizeof(float2));
#else
  cudaMalloc(&twiddle, n / 4 * sizeof(float2));
#endif
  for (int s = 0; s < bits; ++s) stage<<<(n / 2 + 255) / 256, 256>>>(x, twiddle, bits, s);
  return 0;
}
