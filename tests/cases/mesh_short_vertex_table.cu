// Computes terrain slopes through a table holding the first vertex of every grid cell.
// The table has 16-bit signed entries, which turn negative on meshes past 32768 vertices.
#include <cuda_runtime.h>
#include <cstdint>
#include <vector>

#ifdef FIXED
using VertexId = int32_t;
#else
using VertexId = int16_t;
#endif

__global__ void slopes(const float* heights, const VertexId* corner, float2* out, int cells, int cols) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  const float* p = heights + corner[cell];
  out[cell] = make_float2(p[1] - p[0], p[cols] - p[0]);  // FAULT
}

template <typename T>
static bool allocate(T*& p, size_t count) {
  return cudaMalloc(&p, count * sizeof(T)) == cudaSuccess;
}

extern "C" int run(int rows, int cols) {
  if (rows < 2 || rows > 2048 || cols < 2 || cols > 2048) return 1;
  const int cells = (rows - 1) * (cols - 1);
  std::vector<VertexId> table(cells);
  for (int r = 0; r + 1 < rows; ++r)
    for (int c = 0; c + 1 < cols; ++c)
      table[r * (cols - 1) + c] = static_cast<VertexId>(r * cols + c);  // CAUSE
  float* heights;
  VertexId* corner;
  float2* out;
  if (!allocate(heights, rows * cols) || !allocate(corner, cells) || !allocate(out, cells)) return 2;
  cudaMemset(heights, 0, sizeof(float) * rows * cols);
  cudaMemcpy(corner, table.data(), sizeof(VertexId) * cells, cudaMemcpyHostToDevice);
  slopes<<<(cells + 127) / 128, 128>>>(heights, corner, out, cells, cols);
  cudaDeviceSynchronize();
  cudaFree(heights);
  cudaFree(corner);
  cudaFree(out);
  return 0;
}
