// Bilinear resizing takes the next row without clamping it.
#include <cuda_runtime.h>

__global__ void resize(const uchar4* src, int sw, int sh, float* dst, int dw, int dh) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= dw || y >= dh) return;
  const float fx = fmaxf((x + 0.5f) * sw / dw - 0.5f, 0.f), fy = fmaxf((y + 0.5f) * ((float)sh / dh) - 0.5f, 0.f);
  const int x0 = min((int)fx, sw - 1), y0 = min((int)floorf(fy), sh - 1), x1 = min(x0 + 1, sw - 1);
#ifdef FIXED
  const int y1 = min(y0 + 1, sh - 1);
#else
  const int y1 = y0 + 1;
#endif
  dst[y * dw + x] = src[y0 * sw + x0].x * (1 - (fy - y0)) + src[y1 * sw + x1].x * (fy - y0);  // FAULT
}

extern "C" int run(int sw, int sh, int dw, int dh) {
  if (sw < 1 || sh < 1 || dw < 1 || dh < 1 || sw > 8192 || sh > 8192 || dw > 8192 || dh > 8192) return 1;
  uchar4* src;
  float* dst;
  cudaMalloc(&src, sizeof(uchar4) * sw * sh);
  cudaMalloc(&dst, sizeof(float) * dw * dh);
  resize<<<dim3((dw + 15) / 16, (dh + 15) / 16), dim3(16, 16)>>>(src, sw, sh, dst, dw, dh);
  return 0;
}
