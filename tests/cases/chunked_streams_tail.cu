// A transfer is split into chunks. The last chunk is copied at full length.
#include <cuda_runtime.h>
#include <algorithm>

__global__ void square(float* x, size_t n) {
  const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= x[i];
}

extern "C" int run(size_t n, size_t chunk) {
  if (n < 1 || n > 1ull << 33 || chunk < 1024 || chunk > 1 << 24) return 1;
  float *host, *device[2];
  cudaStream_t streams[2];
  cudaMallocHost(&host, n * sizeof(float));
  for (int s = 0; s < 2; ++s) cudaMalloc(&device[s], chunk * sizeof(float)), cudaStreamCreate(&streams[s]);
  for (size_t at = 0, turn = 0; at < n; at += chunk, ++turn) {
#ifdef FIXED
    const size_t count = std::min(chunk, n - at);
#else
    const size_t count = chunk;
#endif
    cudaMemcpyAsync(device[turn % 2], host + at, count * sizeof(float), cudaMemcpyHostToDevice, streams[turn % 2]);  // FAULT
    square<<<(count + 255) / 256, 256, 0, streams[turn % 2]>>>(device[turn % 2], count);
  }
  cudaFreeHost(host);
  return 0;
}
