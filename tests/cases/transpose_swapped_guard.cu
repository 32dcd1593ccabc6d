// A tiled transpose guards its store with the input's dimensions.
#include <cuda_runtime.h>

__global__ void transpose(const float* in, float* out, int rows, int cols) {
  __shared__ float tile[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8)
    if (x < cols && y + j < rows) tile[threadIdx.y + j][threadIdx.x] = in[(size_t)(y + j) * cols + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x;
  y = blockIdx.x * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8)
#ifdef FIXED
    if (x < rows && y + j < cols)
#else
    if (x < cols && y + j < rows)
#endif
      out[(size_t)(y + j) * rows + x] = tile[threadIdx.x][threadIdx.y + j];  // FAULT
}

extern "C" int run(int rows, int cols) {
  if (rows < 1 || cols < 1 || rows > 1 << 20 || cols > 1 << 20) return 1;
  float *in, *out;
  cudaMalloc(&in, sizeof(float) * rows * cols);
  cudaMalloc(&out, sizeof(float) * rows * cols);
  transpose<<<dim3((cols + 31) / 32, (rows + 31) / 32), dim3(32, 8)>>>(in, out, rows, cols);
  return 0;
}
