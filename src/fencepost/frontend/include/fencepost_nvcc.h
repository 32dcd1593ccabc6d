// What nvcc declares in every file. Clang's wrapper has most of it.
#if __cplusplus >= 201103L
#define __CLANG_CUDA_TEXTURE_INTRINSICS_H__
#include "fencepost_texture_access.h"
#endif

// The wrapper includes this header of cuRAND. overlay/curand_kernel.h does so instead, for the files that need it.
#define CURAND_MTGP32_KERNEL_H
#include <__clang_cuda_runtime_wrapper.h>
#undef CURAND_MTGP32_KERNEL_H
#include <math.h>
#include <time.h>

// These headers choose a compiler's dialect once. All later code sees nvcc, and takes the branches that nvcc would.
#if __cplusplus >= 201103L && __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#include <nv/target>
#endif
#define __NVCC__ 1
#undef __CUDACC__
#define __CUDACC__ 1

// Clang has defined what these headers would. Files include them by name for the sake of their editors.
#define __SM_20_ATOMIC_FUNCTIONS_H__
#define __SM_32_ATOMIC_FUNCTIONS_H__
#define __SM_60_ATOMIC_FUNCTIONS_H__
#define __SM_20_INTRINSICS_H__
#define __SM_61_INTRINSICS_H__
// As before CUDA 12.
extern "C" __device__ cudaError_t cudaDeviceSynchronize();

// A keyword to clang. NVIDIA's macro would break `__attribute__((__noinline__))`.
#undef __noinline__

#undef __managed__
#define __managed__ __attribute__((device, section("fencepost.managed")))
#include "fencepost_atomics.h"
#include "fencepost_cache_hints.h"
#include "fencepost_math.h"

#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0

#define FENCEPOST_MIN_MAX(Result, A, B)                                                  \
  static inline __host__ Result min(A a, B b) { return (Result)a < (Result)b ? a : b; } \
  static inline __host__ Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define FENCEPOST_MIN_MAX_INTEGERS(T)                     \
  FENCEPOST_MIN_MAX(T, T, T)                              \
  FENCEPOST_MIN_MAX(unsigned T, unsigned T, unsigned T)   \
  FENCEPOST_MIN_MAX(unsigned T, T, unsigned T)            \
  FENCEPOST_MIN_MAX(unsigned T, unsigned T, T)
FENCEPOST_MIN_MAX_INTEGERS(int)
FENCEPOST_MIN_MAX_INTEGERS(long)
FENCEPOST_MIN_MAX_INTEGERS(long long)
FENCEPOST_MIN_MAX(float, float, float)
FENCEPOST_MIN_MAX(double, double, double)
FENCEPOST_MIN_MAX(double, float, double)
FENCEPOST_MIN_MAX(double, double, float)
#undef FENCEPOST_MIN_MAX_INTEGERS
#undef FENCEPOST_MIN_MAX

#define FENCEPOST_NAMED_MIN_MAX(prefix, T)                                 \
  static inline __host__ T prefix##min(T a, T b) { return min(a, b); } \
  static inline __host__ T prefix##max(T a, T b) { return max(a, b); }
FENCEPOST_NAMED_MIN_MAX(u, unsigned)
FENCEPOST_NAMED_MIN_MAX(ll, long long)
FENCEPOST_NAMED_MIN_MAX(ull, unsigned long long)
#undef FENCEPOST_NAMED_MIN_MAX

static inline __host__ void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
