// A volume is indexed in unsigned 32 bits. Past 2^32 voxels the index wraps, stays inside, and corrupts.
#include <cuda_runtime.h>

__global__ void threshold(unsigned char* volume, unsigned w, unsigned h, unsigned d) {
  const unsigned x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, z = blockIdx.z;
  if (x >= w || y >= h) return;
#ifdef FIXED
  const size_t i = ((size_t)z * h + y) * w + x;
#else
  const unsigned i = (z * h + y) * w + x;  // CAUSE
#endif
  volume[i] = volume[i] > 128;  // FAULT
}

extern "C" int run(unsigned w, unsigned h, unsigned d) {
  if (w < 1 || h < 1 || d < 1 || w > 4096 || h > 4096 || d > 4096) return 1;
  unsigned char* volume;
  cudaMalloc(&volume, (size_t)w * h * d);
  threshold<<<dim3((w + 31) / 32, (h + 7) / 8, d), dim3(32, 8)>>>(volume, w, h, d);
  return 0;
}
