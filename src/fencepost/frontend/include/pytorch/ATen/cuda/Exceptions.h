// See CUDAContext.h.
#pragma once
#ifdef FENCEPOST_WHOLE_CUDA_CONTEXT
#include_next <ATen/cuda/Exceptions.h>
#else
#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#endif
