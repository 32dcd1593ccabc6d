// A banded matrix in CSR form is built on the host. Its last rows name columns past the end of x.
#include <cuda_runtime.h>
#include <cstdlib>

__global__ void spmv(int rows, const int* start, const int* column, const float* value, const float* x, float* y) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x & 31;
  if (row >= rows) return;
  float sum = 0;
  for (int j = start[row] + lane; j < start[row + 1]; j += 32) sum += value[j] * x[column[j]];  // FAULT
  for (int m = 16; m; m /= 2) sum += __shfl_down_sync(~0u, sum, m);
  if (lane == 0) y[row] = sum;
}

extern "C" int run(int rows, int band) {
  if (rows < 1 || rows > 1 << 20 || band < 1 || band > 512) return 1;
  const int count = rows * band;
  int *start = (int*)malloc((rows + 1) * sizeof(int)), *column = (int*)malloc(count * sizeof(int));
  for (int r = 0; r <= rows; ++r) start[r] = r * band;
  for (int r = 0; r < rows; ++r)
    for (int j = 0; j < band; ++j)
#ifdef FIXED
      column[r * band + j] = (r + j) % rows;
#else
      column[r * band + j] = r + j;
#endif
  int *d_start, *d_column;
  float *value, *x, *y;
  cudaMalloc(&d_start, (rows + 1) * sizeof(int));
  cudaMalloc(&d_column, count * sizeof(int));
  cudaMalloc(&value, count * sizeof(float));
  cudaMalloc(&x, rows * sizeof(float));
  cudaMalloc(&y, rows * sizeof(float));
  cudaMemcpy(d_start, start, (rows + 1) * sizeof(int), cudaMemcpyHostToDevice);
  cudaMemcpy(d_column, column, count * sizeof(int), cudaMemcpyHostToDevice);
  spmv<<<(rows + 7) / 8, 256>>>(rows, d_start, d_column, value, x, y);
  free(start);
  free(column);
  return 0;
}
