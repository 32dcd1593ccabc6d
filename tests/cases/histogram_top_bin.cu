// Bytes are binned by scaling. The brightest value lands one past the last bin.
#include <cuda_runtime.h>

__global__ void paint(unsigned char* pixels, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) pixels[i] = 255 - i % 256;
}

__global__ void histogram(const unsigned char* pixels, int n, unsigned* totals, int bins) {
  extern __shared__ unsigned local[];
  for (int b = threadIdx.x; b < bins; b += blockDim.x) local[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
#ifdef FIXED
    atomicAdd(&local[pixels[i] * bins / 256], 1);
#else
    atomicAdd(&local[pixels[i] * bins / 255], 1);  // FAULT
#endif
  __syncthreads();
  for (int b = threadIdx.x; b < bins; b += blockDim.x) atomicAdd(&totals[b], local[b]);
}

extern "C" int run(int n, int bins) {
  if (n < 1 || n > 1 << 30 || bins < 2 || bins > 256) return 1;
  unsigned char* pixels;
  unsigned* totals;
  cudaMalloc(&pixels, n);
  cudaMalloc(&totals, bins * sizeof(unsigned));
  cudaMemset(totals, 0, bins * sizeof(unsigned));
  paint<<<8, 128>>>(pixels, n);
  histogram<<<8, 128, bins * sizeof(unsigned)>>>(pixels, n, totals, bins);
  return 0;
}
