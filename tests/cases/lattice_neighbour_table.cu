// A lattice step reads neighbours through constant offset tables, and wraps only one way.
#include <cuda_runtime.h>

__constant__ int dx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant__ int dy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};

__global__ void stream(const float* from, float* to, int w, int h) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x >= w || y >= h) return;
  for (int q = 0; q < 9; ++q) {
#ifdef FIXED
    const int sx = (x - dx[q] + w) % w, sy = (y - dy[q] + h) % h;
#else
    const int sx = (x - dx[q] + w) % w, sy = (y - dy[q]) % h;
#endif
    to[(y * w + x) * 9 + q] = from[(sy * w + sx) * 9 + q];  // FAULT
  }
}

extern "C" int run(int w, int h) {
  if (w < 1 || h < 1 || w > 8192 || h > 8192) return 1;
  float *from, *to;
  cudaMalloc(&from, sizeof(float) * 9 * w * h);
  cudaMalloc(&to, sizeof(float) * 9 * w * h);
  stream<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(from, to, w, h);
  return 0;
}
