// An alignment matrix is filled by anti-diagonals. The end of a diagonal is not clipped to the rows.
#include <cuda_runtime.h>
#include <algorithm>

__global__ void diagonal(int* score, int cols, int d, int first, int count) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= count) return;
  const int i = first + k, j = d - i, at = i * (cols + 1) + j;
  score[at] = max(score[at - cols - 2] + 1, max(score[at - 1], score[at - cols - 1]) - 1);  // FAULT
}

extern "C" int run(int rows, int cols) {
  if (rows < 1 || cols < 1 || rows > 30000 || cols > 30000) return 1;
  int* score;
  cudaMalloc(&score, sizeof(int) * (rows + 1) * (cols + 1));
  cudaMemset(score, 0, sizeof(int) * (rows + 1) * (cols + 1));
  for (int d = 2; d <= rows + cols; ++d) {
    const int first = std::max(1, d - cols);
#ifdef FIXED
    const int last = std::min(rows, d - 1);
#else
    const int last = d - 1;
#endif
    diagonal<<<(last - first + 128) / 128, 128>>>(score, cols, d, first, last - first + 1);
  }
  return 0;
}
