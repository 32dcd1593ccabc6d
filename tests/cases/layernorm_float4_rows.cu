// Rows are read as float4, but a row starts on a 16-byte boundary only if its length is a multiple of 4.
#include <cuda_runtime.h>

__global__ void row_mean(const float* x, float* mean, int cols, bool wide) {
  const float* row = x + (size_t)blockIdx.x * cols;
  float sum = 0;
  const int vectors = wide ? cols / 4 : 0;
  for (int i = threadIdx.x; i < vectors; i += blockDim.x) {
    const float4 v = reinterpret_cast<const float4*>(row)[i];  // FAULT
    sum += v.x + v.y + v.z + v.w;
  }
  for (int i = 4 * vectors + threadIdx.x; i < cols; i += blockDim.x) sum += row[i];
  atomicAdd(mean + blockIdx.x, sum / cols);
}

extern "C" int run(int rows, int cols) {
  if (rows < 1 || rows > 1 << 20 || cols < 1 || cols > 1 << 16) return 1;
  float *x, *mean;
  cudaMalloc(&x, sizeof(float) * rows * cols);
  cudaMalloc(&mean, sizeof(float) * rows);
#ifdef FIXED
  const bool wide = (cols & 3) == 0;
#else
  const bool wide = cols >= 4;
#endif
  row_mean<<<rows, min(1024, (cols + 31) / 32 * 32)>>>(x, mean, cols, wide);
  return 0;
}
