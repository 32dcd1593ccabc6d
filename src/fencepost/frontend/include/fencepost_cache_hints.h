// The loads and stores with a cache hint that clang's headers lack. They only work on global memory.
#pragma once
extern "C" __device__ void __fp_expect_global(const void*);
#define FENCEPOST_HINTS(T) \
  static inline __device__ T __ldca(const T* p) { __fp_expect_global(p); return *p; } \
  static inline __device__ T __ldlu(const T* p) { __fp_expect_global(p); return *p; } \
  static inline __device__ void __stwb(T* p, T value) { __fp_expect_global(p); *p = value; } \
  static inline __device__ void __stcg(T* p, T value) { __fp_expect_global(p); *p = value; } \
  static inline __device__ void __stcs(T* p, T value) { __fp_expect_global(p); *p = value; }
#define FENCEPOST_HINTS_SCALAR(T) FENCEPOST_HINTS(signed T) FENCEPOST_HINTS(unsigned T)
#define FENCEPOST_HINTS_VECTOR(T) FENCEPOST_HINTS(T) FENCEPOST_HINTS(u##T)
FENCEPOST_HINTS(char)
FENCEPOST_HINTS_SCALAR(char)
FENCEPOST_HINTS_SCALAR(short)
FENCEPOST_HINTS_SCALAR(int)
FENCEPOST_HINTS_SCALAR(long)
FENCEPOST_HINTS_SCALAR(long long)
FENCEPOST_HINTS_VECTOR(char2)
FENCEPOST_HINTS_VECTOR(char4)
FENCEPOST_HINTS_VECTOR(short2)
FENCEPOST_HINTS_VECTOR(short4)
FENCEPOST_HINTS_VECTOR(int2)
FENCEPOST_HINTS_VECTOR(int4)
FENCEPOST_HINTS_VECTOR(longlong2)
FENCEPOST_HINTS(float)
FENCEPOST_HINTS(float2)
FENCEPOST_HINTS(float4)
FENCEPOST_HINTS(double)
FENCEPOST_HINTS(double2)
#undef FENCEPOST_HINTS_VECTOR
#undef FENCEPOST_HINTS_SCALAR
#undef FENCEPOST_HINTS

static inline __device__ unsigned long __ldcg(const unsigned long* p) { __fp_expect_global(p); return *p; }
static inline __device__ unsigned long __ldcs(const unsigned long* p) { __fp_expect_global(p); return *p; }
static inline __device__ unsigned long __ldcv(const unsigned long* p) { __fp_expect_global(p); return *(const volatile unsigned long*)p; }
static inline __device__ void __stwt(long* p, long value) { __fp_expect_global(p); *p = value; }
static inline __device__ void __stwt(unsigned long* p, unsigned long value) { __fp_expect_global(p); *p = value; }
