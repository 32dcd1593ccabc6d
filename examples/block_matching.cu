// Block matching, as in BM3D: for each reference patch, the 4 nearest of the patches around it.
// References stand at every third pixel, and the last of a row or column is pulled back inside the image.
// The fault: where that one is the first of its block, it lies to the left of the columns that the block has summed.
#include <cuda_runtime.h>
#include <limits.h>
#include <stdlib.h>

constexpr int kPatch = 8, kStep = 3, kRadius = 4, kNearest = 4, kThreads = 32;
constexpr int kSpan = (kThreads - 1) * kStep + kPatch;  // columns under a block's patches

struct Match {
  int distance, dy, dx;  // the sum of squared differences, and the shift
};

__host__ __device__ inline int references(int size) { return (size - kPatch + kStep - 1) / kStep + 1; }

__global__ void match_patches(const unsigned char* image, Match* matches, int width, int height) {
  __shared__ int column_sums[kSpan];
  const int reference = blockIdx.x * kThreads + threadIdx.x;
  const int x = min(reference * kStep, width - kPatch), y = min((int)blockIdx.y * kStep, height - kPatch);
  int origin = blockIdx.x * kThreads * kStep;
#ifdef FIXED
  origin = min(origin, width - kPatch);
#endif
  Match best[kNearest];
  for (int k = 0; k < kNearest; ++k) best[k] = {INT_MAX, 0, 0};

  for (int dy = max(-kRadius, -y); dy <= min(kRadius, height - kPatch - y); ++dy) {
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      for (int i = threadIdx.x; i < kSpan; i += kThreads) {
        const int column = origin + i;
        if (column >= width || column + dx < 0 || column + dx >= width) continue;
        int sum = 0;
        for (int row = y; row < y + kPatch; ++row) {
          const int difference = image[row * width + column] - image[(row + dy) * width + column + dx];
          sum += difference * difference;
        }
        column_sums[i] = sum;
      }
      __syncthreads();
      if (x + dx >= 0 && x + dx <= width - kPatch) {
        Match found = {0, dy, dx};
        for (int i = 0; i < kPatch; ++i) found.distance += column_sums[x - origin + i];
        for (int k = 0; k < kNearest; ++k) {
          if (found.distance >= best[k].distance) continue;
          const Match displaced = best[k];
          best[k] = found, found = displaced;
        }
      }
      __syncthreads();
    }
  }
  if (reference >= references(width)) return;
  for (int k = 0; k < kNearest; ++k) matches[(blockIdx.y * references(width) + reference) * kNearest + k] = best[k];
}

// `nearest` gets references(height) x references(width) x 4 matches, the best first.
extern "C" void match_blocks(const unsigned char* pixels, Match* nearest, int width, int height) {
  const size_t bytes = sizeof(Match) * kNearest * references(width) * references(height);
  unsigned char* image;
  Match* matches;
  cudaMalloc(&image, (size_t)width * height);
  cudaMalloc(&matches, bytes);
  cudaMemcpy(image, pixels, (size_t)width * height, cudaMemcpyHostToDevice);
  const dim3 grid((references(width) + kThreads - 1) / kThreads, references(height));
  match_patches<<<grid, kThreads>>>(image, matches, width, height);
  cudaMemcpy(nearest, matches, bytes, cudaMemcpyDeviceToHost);
  cudaFree(image), cudaFree(matches);
}

void run(int width, int height) {
  if (width < kPatch || width > 16384 || height < kPatch || height > 16384) return;
  unsigned char* pixels = (unsigned char*)calloc(width, height);
  Match* nearest = (Match*)malloc(sizeof(Match) * kNearest * references(width) * references(height));
  match_blocks(pixels, nearest, width, height);
  free(pixels), free(nearest);
}
