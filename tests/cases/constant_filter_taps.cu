// A separable filter's taps are copied to constant memory that holds a radius of 8.
#include <cuda_runtime.h>
#include <vector>

__constant__ float taps[17];

__global__ void blur(const float* in, float* out, int n, int radius) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int r = -radius; r <= radius; ++r) {
    int j = abs(i + r);
    if (j >= n) j = 2 * n - 2 - j;
    sum += taps[r + radius] * in[j];  // FAULT
  }
  out[i] = sum;
}

extern "C" int run(int n, int radius) {
  if (n < 32 || n > 1 << 26 || radius > 16) return 1;
#ifdef FIXED
  if (radius > 8) return 1;
#endif
  std::vector<float> weights(2 * radius + 1);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = 1.f / weights.size();
  cudaMemcpyToSymbol(taps, weights.data(), weights.size() * sizeof(float));  // FAULT
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  blur<<<(n + 255) / 256, 256>>>(in, out, n, radius);
  return 0;
}
