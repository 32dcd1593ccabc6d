// What extensions used of THC, which PyTorch has removed.
#pragma once
#include <ATen/cuda/CUDAContext.h>

struct THCState;
#define THCudaCheck(call) C10_CUDA_CHECK(call)
#define THAssert(cond) TORCH_CHECK(cond)
#define THArgCheck(cond, ...) TORCH_CHECK(cond)
#define THError(...) ::__fp_torch_throw()

inline cudaStream_t THCState_getCurrentStream(THCState*) { return at::cuda::getCurrentCUDAStream(); }
inline void THCudaFree(THCState*, void* block) { cudaFree(block); }
inline void* THCudaMalloc(THCState*, size_t bytes) {
  void* block;
  cudaMalloc(&block, bytes);
  return block;
}
