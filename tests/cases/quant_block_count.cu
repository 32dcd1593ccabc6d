// Blocks of 32 quantised weights with a half scale. The row's block count is rounded down for the allocation.
#include <cuda_runtime.h>
#include <cuda_fp16.h>
#include <cstdint>

struct Block { __half scale; uint8_t nibbles[16]; };

__global__ void expand(const Block* blocks, float* out, int cols) {
  const int per_row = (cols + 31) / 32, i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= cols) return;
  const Block& b = blocks[(int64_t)blockIdx.y * per_row + i / 32];
  const uint8_t q = b.nibbles[i % 32 / 2];  // FAULT
  const float scale = __half2float(b.scale);  // FAULT
  out[(int64_t)blockIdx.y * cols + i] = ((q & 15) - 8) * scale;
  if (i + 1 < cols) out[(int64_t)blockIdx.y * cols + i + 1] = ((q >> 4) - 8) * scale;
}

extern "C" int run(int rows, int cols) {
  if (rows < 1 || rows > 65535 || cols < 32 || cols > 1 << 20) return 1;
  Block* blocks;
  float* out;
#ifdef FIXED
  cudaMalloc(&blocks, sizeof(Block) * rows * ((cols + 31) / 32));
#else
  cudaMalloc(&blocks, sizeof(Block) * rows * (cols / 32));
#endif
  cudaMalloc(&out, sizeof(float) * rows * cols);
  expand<<<dim3((cols + 511) / 512, rows), 256>>>(blocks, out, cols);
  return 0;
}
