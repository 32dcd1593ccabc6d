// Max pooling saves the index of each winner, and the backward pass scatters into a smaller gradient.
#include <cuda_runtime.h>

__global__ void pool(const float* in, float* out, int* winner, int planes, int w) {
  const int half = w / 2, i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= planes * half) return;
  const int first = i / half * w + i % half * 2;
  const int best = in[first] > in[first + 1] ? first : first + 1;
  out[i] = in[best];
  winner[i] = best;
}

__global__ void unpool(const float* grad_out, const int* winner, float* grad_in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) grad_in[winner[i]] = grad_out[i];  // FAULT
}

extern "C" int run(int planes, int w) {
  if (planes < 1 || planes > 4096 || w < 2 || w > 65536) return 1;
  const int n = planes * (w / 2);
  float *in, *out, *grad;
  int* winner;
  cudaMalloc(&in, sizeof(float) * planes * w);
  cudaMalloc(&out, sizeof(float) * n);
  cudaMalloc(&winner, sizeof(int) * n);
#ifdef FIXED
  cudaMalloc(&grad, sizeof(float) * planes * w);
#else
  cudaMalloc(&grad, sizeof(float) * 2 * n);
#endif
  pool<<<(n + 255) / 256, 256>>>(in, out, winner, planes, w);
  unpool<<<(n + 255) / 256, 256>>>(out, winner, grad, n);
  return 0;
}
