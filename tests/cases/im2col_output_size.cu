// Strided, padded im2col. The host leaves the padding out of the output size that it allocates for.
#include <cuda_runtime.h>

__global__ void im2col(int n, const float* image, int h, int w, int k, int pad, int stride, int oh, int ow, float* cols) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    const int ox = i % ow, oy = i / ow % oh, c = i / ow / oh;
    float* to = cols + (((size_t)c * k * k) * oh + oy) * ow + ox;
    for (int a = 0; a < k; ++a)
      for (int b = 0; b < k; ++b) {
        const int y = oy * stride - pad + a, x = ox * stride - pad + b;
        to[(size_t)(a * k + b) * oh * ow] = y >= 0 && x >= 0 && y < h && x < w ? image[(c * h + y) * w + x] : 0;  // FAULT
      }
  }
}

extern "C" int run(int channels, int h, int w, int k, int pad, int stride) {
  if (channels < 1 || channels > 512 || k < 1 || k > 11 || pad > 5 || stride < 1 || stride > 4) return 1;
  if (h < k || w < k || h > 1024 || w > 1024) return 1;
  const int oh = (h + 2 * pad - k) / stride + 1, ow = (w + 2 * pad - k) / stride + 1, n = channels * oh * ow;
  float *image, *cols;
  cudaMalloc(&image, sizeof(float) * channels * h * w);
#ifdef FIXED
  cudaMalloc(&cols, sizeof(float) * channels * k * k * oh * ow);
#else
  cudaMalloc(&cols, sizeof(float) * channels * k * k * oh * ((w - k) / stride + 1));
#endif
  im2col<<<(n + 255) / 256, 256>>>(n, image, h, w, k, pad, stride, oh, ow, cols);
  return 0;
}
