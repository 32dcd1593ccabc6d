// The device's mathematics that uses pointers or gives integers. Clang only declares it, for libdevice to define.
#pragma once

static inline __device__ float __tanhf(float x) { return tanhf(x); }

#define FENCEPOST_MATH(T, f)                                                                                      \
  inline __device__ void __nv_sincos##f(T x, T* sine, T* cosine) { *sine = sin##f(x), *cosine = cos##f(x); }       \
  inline __device__ void __nv_sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi##f(x), *cosine = cospi##f(x); } \
  inline __device__ T __nv_modf##f(T x, T* whole) { return *whole = trunc##f(x), __fp_unknown_real(); }            \
  inline __device__ T __nv_frexp##f(T x, int* power) {                                                             \
    *power = 0; /* before the guess, which ends a replay */                                                        \
    *power = x >= 1 && x < (T)(1ll << 62) ? 64 - __nv_clzll((long long)x) : __fp_guess(-1073, 1024);               \
    return __fp_unknown_real();                                                                                    \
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

// On integers, which may be indices.
#define FENCEPOST_BYTE(n) ((s >> 4 * n & 4 ? (unsigned)y : (unsigned)x) >> 8 * (s >> 4 * n & 3) & 255)
inline __device__ int __nv_byte_perm(int x, int y, int s) {
  return FENCEPOST_BYTE(0) | FENCEPOST_BYTE(1) << 8 | FENCEPOST_BYTE(2) << 16 | FENCEPOST_BYTE(3) << 24;
}
inline __device__ int __nv_hadd(int x, int y) { return ((long long)x + y) >> 1; }
inline __device__ int __nv_rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
inline __device__ int __nv_uhadd(unsigned x, unsigned y) { return ((long long)x + y) >> 1; }
inline __device__ unsigned __nv_urhadd(unsigned x, unsigned y) { return ((long long)x + y + 1) >> 1; }
inline __device__ int __nv_sad(int x, int y, int z) { return __nv_llabs((long long)x - y) + (unsigned)z; }
inline __device__ unsigned __nv_usad(unsigned x, unsigned y, unsigned z) { return __nv_llabs((long long)x - y) + z; }
}
#undef FENCEPOST_BYTE
#undef FENCEPOST_MATH
