// An image pyramid rounds each level's size up, so the last column of an odd level has no right neighbour.
#include <cuda_runtime.h>
#include <algorithm>

constexpr int kMaxLevels = 8;
struct Level { float* data; int w, h; };

__global__ void halve(Level src, Level dst) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= dst.w || y >= dst.h) return;
  const int y1 = min(2 * y + 1, src.h - 1);
#ifdef FIXED
  const int x1 = min(2 * x + 1, src.w - 1);
#else
  const int x1 = 2 * x + 1;
#endif
  dst.data[y * dst.w + x] = 0.5f * (src.data[2 * y * src.w + 2 * x] + src.data[y1 * src.w + x1]);  // FAULT
}

extern "C" int run(int w, int h, int levels) {
  if (w < 1 || w > 8192 || h < 1 || h > 8192 || levels < 1 || levels > kMaxLevels) return 1;
  Level pyramid[kMaxLevels];
  for (int l = 0; l < levels; ++l) {
    pyramid[l] = {nullptr, w, h};
    if (cudaMalloc(&pyramid[l].data, sizeof(float) * w * h) != cudaSuccess) return 2;
    w = (w + 1) / 2;
    h = (h + 1) / 2;
  }
  for (int l = 1; l < levels; ++l)
    halve<<<dim3((pyramid[l].w + 31) / 32, (pyramid[l].h + 7) / 8), dim3(32, 8)>>>(pyramid[l - 1], pyramid[l]);
  for (int l = 0; l < levels; ++l) cudaFree(pyramid[l].data);
  return 0;
}
