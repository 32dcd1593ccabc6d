// Grouped-query attention maps a query head to its key head by a ratio that need not be whole.
#include <cuda_runtime.h>
#include <cmath>
#include <cstdint>

__global__ void attend(const float* q, const float* k, float* out, int heads, int kv_heads, int seq, int dim) {
  extern __shared__ float scores[];
  const int head = blockIdx.x % heads, batch = blockIdx.x / heads, row = blockIdx.y;
  const float* query = q + (((int64_t)batch * heads + head) * seq + row) * dim;
  const float* keys = k + ((int64_t)batch * kv_heads + head / (heads / kv_heads)) * seq * dim;
  for (int t = threadIdx.x; t <= row; t += blockDim.x) {
    float dot = 0;
    for (int d = 0; d < dim; ++d) dot += query[d] * keys[t * dim + d];  // FAULT
    scores[t] = dot * rsqrtf(dim);
  }
  __syncthreads();
  float top = -INFINITY;
  for (int t = 0; t <= row; ++t) top = fmaxf(top, scores[t]);
  if (threadIdx.x == 0) out[(int64_t)blockIdx.x * seq + row] = top;
}

extern "C" int run(int batch, int heads, int kv_heads, int seq, int dim) {
  if (batch < 1 || batch > 256 || heads < 1 || heads > 128 || kv_heads < 1 || kv_heads > heads) return 1;
  if (seq < 1 || seq > 8192 || dim < 1 || dim > 256) return 1;
#ifdef FIXED
  if (heads % kv_heads) return 1;
#endif
  float *q, *k, *out;
  cudaMalloc(&q, sizeof(float) * batch * heads * seq * dim);
  cudaMalloc(&k, sizeof(float) * batch * kv_heads * seq * dim);
  cudaMalloc(&out, sizeof(float) * batch * heads * seq);
  attend<<<dim3(batch * heads, seq), 128, seq * sizeof(float)>>>(q, k, out, heads, kv_heads, seq, dim);
  return 0;
}
