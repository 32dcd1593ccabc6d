// A pitch is in bytes, but is used as a count of floats.
#include <cuda_runtime.h>
#include <vector>

__global__ void brighten(float* image, size_t pitch, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
#ifdef FIXED
  float* row = reinterpret_cast<float*>(reinterpret_cast<char*>(image) + y * pitch);
#else
  float* row = image + y * pitch;
#endif
  row[x] *= 1.5f;  // FAULT
}

extern "C" int run(int w, int h) {
  if (w < 1 || w > 32768 || h < 1 || h > 32768) return 1;
  std::vector<float> host(static_cast<size_t>(w) * h, 1.f);
  float* image;
  size_t pitch;
  if (cudaMallocPitch(&image, &pitch, w * sizeof(float), h) != cudaSuccess) return 2;
  cudaMemcpy2D(image, pitch, host.data(), w * sizeof(float), w * sizeof(float), h, cudaMemcpyHostToDevice);
  brighten<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(image, pitch, w, h);
  cudaFree(image);
  return 0;
}
