// The device's mathematics that reads or answers through pointers. Clang only declares it, for libdevice to define.
#pragma once

static inline __device__ float __tanhf(float x) { return tanhf(x); }

#define FENCEPOST_MATH(T, f)                                                                                      \
  inline __device__ void __nv_sincos##f(T x, T* sine, T* cosine) { *sine = sin##f(x), *cosine = cos##f(x); }       \
  inline __device__ void __nv_sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi##f(x), *cosine = cospi##f(x); } \
  inline __device__ T __nv_modf##f(T x, T* whole) { return *whole = trunc##f(x), __fp_unknown_real(); }            \
  inline __device__ T __nv_frexp##f(T, int* power) {                                                               \
    *power = 0; /* before the guess, which ends a replay */                                                        \
    return *power = __fp_guess(-1073, 1024), __fp_unknown_real();                                                  \
  }                                                                                                                \
  inline __device__ T __nv_remquo##f(T, T, int* bits) { return *bits = __fp_unknown(), __fp_unknown_real(); }      \
  inline __device__ T __nv_norm##f(int count, const T* values) {                                                   \
    if (count > 0) T ends = values[0] + values[count - 1];                                                         \
    return __fp_unknown_real();                                                                                    \
  }                                                                                                                \
  inline __device__ T __nv_rnorm##f(int count, const T* values) { return __nv_norm##f(count, values); }

extern "C" {
// As in library/contract.h, whose other names would clash with those of users.
__host__ __device__ long long __fp_guess(long long lo, long long hi);
__host__ __device__ long long __fp_unknown();
__host__ __device__ double __fp_unknown_real();

FENCEPOST_MATH(double, )
FENCEPOST_MATH(float, f)
inline __device__ void __nv_fast_sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
}
#undef FENCEPOST_MATH
