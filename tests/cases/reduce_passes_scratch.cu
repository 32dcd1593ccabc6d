// A reduction shrinks its input by 512 in each pass. The scratch buffer's size is rounded down.
#include <cuda_runtime.h>
#include <utility>

__global__ void reduce(const float* in, float* out, int n) {
  __shared__ float part[256];
  const int t = threadIdx.x, i = blockIdx.x * 512 + t;
  part[t] = (i < n ? in[i] : 0) + (i + 256 < n ? in[i + 256] : 0);  // FAULT
  __syncthreads();
  for (int s = blockDim.x / 2; s > 0; s >>= 1) {
    if (t < s) part[t] += part[t + s];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = part[0];  // FAULT
}

extern "C" int run(int n) {
  if (n < 512 || n > 1 << 30) return 1;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
#ifdef FIXED
  cudaMalloc(&out, (n + 511) / 512 * sizeof(float));
#else
  cudaMalloc(&out, n / 512 * sizeof(float));
#endif
  while (n > 1) {
    const int blocks = (n + 511) / 512;
    reduce<<<blocks, 256>>>(in, out, n);
    std::swap(in, out);
    n = blocks;
  }
  return 0;
}
