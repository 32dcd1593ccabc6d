// One header of cuRAND declares blockDim and threadIdx again, which clang accepts only with its own types for them.
#pragma once
#if defined(__CUDA__) && __has_include_next(<curand_kernel.h>)
#define dim3 __cuda_builtin_blockDim_t
#define uint3 __cuda_builtin_threadIdx_t
#include <curand_mtgp32_kernel.h>
#undef dim3
#undef uint3
#endif
#include_next <curand_kernel.h>
