// One block row per token passes the limit of 65535 on the grid's y size.
#include <cuda_runtime.h>
#include <algorithm>

__global__ void rotate(float2* q, int tokens, int pairs) {
  for (int t = blockIdx.y; t < tokens; t += gridDim.y)
    for (int p = threadIdx.x; p < pairs; p += blockDim.x) {
      float s, c;
      sincosf(t * powf(1e4f, -1.f * p / pairs), &s, &c);
      const float2 v = q[(size_t)t * pairs + p];
      q[(size_t)t * pairs + p] = make_float2(v.x * c - v.y * s, v.x * s + v.y * c);
    }
}

extern "C" int run(int tokens, int pairs) {
  if (tokens < 1 || tokens > 1 << 22 || pairs < 1 || pairs > 4096) return 1;
  float2* q;
  cudaMalloc(&q, sizeof(float2) * tokens * pairs);
#ifdef FIXED
  const dim3 grid(1, std::min(tokens, 65535));
#else
  const dim3 grid(1, tokens);
#endif
  rotate<<<grid, 128>>>(q, tokens, pairs);  // FAULT
  return 0;
}
