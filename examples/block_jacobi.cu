// The block-Jacobi preconditioner of bundle adjustment, for the points: z = (J^T J + damping)^-1 r, one 3x3 block each.
// The fault: a block of threads loads the data of 32 points together, before it tests how many are left.
#include <cuda_runtime.h>
#include <stdlib.h>

constexpr int kPoints = 32;  // for one block of threads

// A symmetric block is stored as xx, xy, xz, yy, yz, zz.
__global__ void invert_blocks(float* blocks, int points, float damping) {
  const size_t point = (size_t)blockIdx.x * kPoints + threadIdx.x;
  if (point >= points) return;
  float* m = blocks + 6 * point;
  const float a = m[0] * (1 + damping), b = m[1], c = m[2], d = m[3] * (1 + damping), e = m[4], f = m[5] * (1 + damping);
  const float adjugate[6] = {d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b};
  const float determinant = a * adjugate[0] + b * adjugate[1] + c * adjugate[2];
  for (int k = 0; k < 6; ++k) m[k] = determinant != 0 ? adjugate[k] / determinant : 0;
}

__global__ void apply_blocks(const float* inverses, const float* r, float* z, int points) {
  __shared__ float staged[6 * kPoints];
  const size_t first = (size_t)blockIdx.x * kPoints, point = first + threadIdx.x;
  for (int k = threadIdx.x; k < 6 * kPoints; k += kPoints) {  // neighbours read neighbouring floats
#ifdef FIXED
    if (6 * first + k >= 6 * (size_t)points) break;
#endif
    staged[k] = inverses[6 * first + k];
  }
  __syncthreads();
  if (point >= points) return;
  const float *m = staged + 6 * threadIdx.x, *v = r + 3 * point;
  z[3 * point] = m[0] * v[0] + m[1] * v[1] + m[2] * v[2];
  z[3 * point + 1] = m[1] * v[0] + m[3] * v[1] + m[4] * v[2];
  z[3 * point + 2] = m[2] * v[0] + m[4] * v[1] + m[5] * v[2];
}

extern "C" void precondition(const float* hessian, const float* residual, float* result, int points, float damping) {
  const size_t vector_bytes = sizeof(float) * 3 * points;
  const int groups = (points - 1) / kPoints + 1;
  float *blocks, *r, *z;
  cudaMalloc(&blocks, 2 * vector_bytes);
  cudaMalloc(&r, vector_bytes);
  cudaMalloc(&z, vector_bytes);
  cudaMemcpy(blocks, hessian, 2 * vector_bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(r, residual, vector_bytes, cudaMemcpyHostToDevice);
  invert_blocks<<<groups, kPoints>>>(blocks, points, damping);
  apply_blocks<<<groups, kPoints>>>(blocks, r, z, points);
  cudaMemcpy(result, z, vector_bytes, cudaMemcpyDeviceToHost);
  cudaFree(blocks), cudaFree(r), cudaFree(z);
}

void run(int points) {
  if (points < 1) return;
  float* hessian = (float*)calloc(points, 6 * sizeof(float));
  float* residual = (float*)calloc(points, 3 * sizeof(float));
  float* result = (float*)calloc(points, 3 * sizeof(float));
  precondition(hessian, residual, result, points, 1e-3f);
  free(hessian), free(residual), free(result);
}
