// A view of a buffer is taken before the buffer grows.
#include <cuda_runtime.h>
#include <memory>

struct Free { void operator()(float* p) const { cudaFree(p); } };
struct Arena {
  std::unique_ptr<float, Free> block;
  int capacity = 0;
  float* reserve(int n) {
    if (n > capacity) {
      float* p;
      cudaMalloc(&p, n * sizeof(float));
      block.reset(p);
      capacity = n;
    }
    return block.get();
  }
};

__global__ void fill(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = 1;  // FAULT
}

extern "C" int run(int first, int second) {
  if (first < 1 || second < 1 || first > 1 << 26 || second > 1 << 26) return 1;
  Arena arena;
  float* view = arena.reserve(first);
#ifdef FIXED
  view = arena.reserve(second);
#else
  arena.reserve(second);
#endif
  fill<<<(first + 255) / 256, 256>>>(view, first);
  return 0;
}
