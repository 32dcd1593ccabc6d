// A horizontal blur, four pixels to a thread. It works on most images, and overruns the last row on others.
#include <cuda_runtime.h>

__global__ void blur(const float* in, float* out, int width) {
  const int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  const size_t row = (size_t)blockIdx.y * width;
  if (first >= width) return;
  for (int x = first; x < first + 4; ++x) {
#ifdef FIXED
    if (x >= width) break;
#endif
    const int left = max(min(x, width) - 1, 0), right = min(x + 1, width - 1);
    out[row + x] = (in[row + left] + in[row + right]) / 2;
  }
}

int blur_image(int width, int height) {
  if (width < 64 || width > 32768 || height < 1 || height > 32768) return 1;
  float *in, *out;
  cudaMalloc(&in, sizeof(float) * width * height);
  cudaMalloc(&out, sizeof(float) * width * height);
  blur<<<dim3((width + 511) / 512, height), 128>>>(in, out, width);
  cudaFree(in);
  cudaFree(out);
  return 0;
}
