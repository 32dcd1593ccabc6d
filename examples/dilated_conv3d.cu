// A dilated 3-D convolution: the volume is unfolded into a matrix, which the weights multiply.
// The fault: the matrix is indexed with int. Unfolding multiplies the size by the number of taps, so a volume of
// 300 MB is enough to pass 2^31 values.
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef FIXED
using Index = int64_t;
#else
using Index = int;
#endif

struct Shape {
  int channels, depth, height, width, kernel, dilation;

  __host__ __device__ int out(int size) const { return size - dilation * (kernel - 1); }
  __host__ __device__ int rows() const { return channels * kernel * kernel * kernel; }
  __host__ __device__ int positions() const { return out(depth) * out(height) * out(width); }
  size_t values() const { return (size_t)channels * depth * height * width; }
};

// matrix[channel][kz][ky][kx][z][y][x]. A block has one output row, and a thread one x.
__global__ void unfold(Shape s, const float* volume, float* matrix) {
  const int x = threadIdx.x, y = blockIdx.x, z = blockIdx.y, channel = blockIdx.z;
  const int position = (z * s.out(s.height) + y) * s.out(s.width) + x;
  for (int kz = 0; kz < s.kernel; ++kz)
    for (int ky = 0; ky < s.kernel; ++ky)
      for (int kx = 0; kx < s.kernel; ++kx) {
        const Index row = ((channel * s.kernel + kz) * s.kernel + ky) * s.kernel + kx;
        const size_t line = ((size_t)channel * s.depth + z + kz * s.dilation) * s.height + y + ky * s.dilation;
        matrix[row * s.positions() + position] = volume[line * s.width + x + kx * s.dilation];
      }
}

__global__ void multiply(const float* weights, const float* matrix, float* out, int rows, int positions) {
  const size_t position = (size_t)blockIdx.x * blockDim.x + threadIdx.x, filter = blockIdx.y;
  if (position >= positions) return;
  float sum = 0;
  for (int row = 0; row < rows; ++row) sum += weights[filter * rows + row] * matrix[(size_t)row * positions + position];
  out[filter * positions + position] = sum;
}

extern "C" void convolve3d(const float* input, const float* weights, float* result, Shape s, int filters) {
  const size_t rows = s.rows(), positions = s.positions();
  float *volume, *kernel, *matrix, *out;
  cudaMalloc(&volume, sizeof(float) * s.values());
  cudaMalloc(&kernel, sizeof(float) * filters * rows);
  cudaMalloc(&matrix, sizeof(float) * rows * positions);
  cudaMalloc(&out, sizeof(float) * filters * positions);
  cudaMemcpy(volume, input, sizeof(float) * s.values(), cudaMemcpyHostToDevice);
  cudaMemcpy(kernel, weights, sizeof(float) * filters * rows, cudaMemcpyHostToDevice);
  unfold<<<dim3(s.out(s.height), s.out(s.depth), s.channels), s.out(s.width)>>>(s, volume, matrix);
  multiply<<<dim3((positions + 255) / 256, filters), 256>>>(kernel, matrix, out, rows, positions);
  cudaMemcpy(result, out, sizeof(float) * filters * positions, cudaMemcpyDeviceToHost);
  cudaFree(volume), cudaFree(kernel), cudaFree(matrix), cudaFree(out);
}

void run(int channels, int depth, int height, int width, int kernel, int dilation, int filters) {
  if (channels < 1 || channels > 1024 || filters < 1 || filters > 1024) return;
  if (kernel < 1 || kernel > 7 || dilation < 1 || dilation > 8 || depth > 512 || height > 512 || width > 512) return;
  const Shape s = {channels, depth, height, width, kernel, dilation};
  if (s.out(depth) < 1 || s.out(height) < 1 || s.out(width) < 1) return;
  float* input = (float*)calloc(s.values(), sizeof(float));
  float* weights = (float*)calloc((size_t)filters * s.rows(), sizeof(float));
  float* result = (float*)calloc((size_t)filters * s.positions(), sizeof(float));
  convolve3d(input, weights, result, s, filters);
  free(input), free(weights), free(result);
}
