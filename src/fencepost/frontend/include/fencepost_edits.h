// What the edits of patches.py put in the place of code that clang refuses.
#pragma once

#ifdef __CUDA__
#define FENCEPOST_EITHER __host__ __device__ inline

// To nvcc these are plain structs, which may be copied, and named in a function for both sides.
#ifdef __CUDA_ARCH__
#define FENCEPOST_COORDINATES(T, name) FENCEPOST_EITHER T __fp_##name() { return name; }
#else
#define FENCEPOST_COORDINATES(T, name) FENCEPOST_EITHER T __fp_##name() { return T(); }
#endif
FENCEPOST_COORDINATES(uint3, threadIdx)
FENCEPOST_COORDINATES(uint3, blockIdx)
FENCEPOST_COORDINATES(dim3, blockDim)
FENCEPOST_COORDINATES(dim3, gridDim)
#undef FENCEPOST_COORDINATES

// nvcc lets a kernel give printf a struct, such as a half. Its bytes are read, and mean nothing.
template <class T> FENCEPOST_EITHER T __fp_printed(T value, bool) { return value; }
template <class T> FENCEPOST_EITHER int __fp_printed(T, int, int T::* = nullptr) { return 0; }
template <class... T> FENCEPOST_EITHER int __fp_printf(const char* form, T... values) {
  return printf(form, __fp_printed(values, 0)...);
}
#else
#define FENCEPOST_EITHER inline
#endif

// Arithmetic on a pointer to void counts bytes. `p + n` becomes `p + __fp_bytes() + n`, and `p += n` alike. A template or
// a macro may use the same text on other types, for which nothing changes.
struct __fp_bytes {};
struct __fp_place {};
template <class T> struct __fp_operand {
  T value;
  template <class U> FENCEPOST_EITHER auto operator+(U other) -> decltype(value + other) { return value + other; }
  template <class U> FENCEPOST_EITHER auto operator-(U other) -> decltype(value - other) { return value - other; }
  FENCEPOST_EITHER void* operator+(void* p) { return (char*)p + value; }
  FENCEPOST_EITHER const void* operator+(const void* p) { return (const char*)p + value; }
};
template <class T> FENCEPOST_EITHER __fp_operand<T> operator+(T value, __fp_bytes) { return {value}; }
template <class T> FENCEPOST_EITHER T& operator+(T& value, __fp_place) { return value; }

#define FENCEPOST_BYTES(V)                                                              \
  template <> struct __fp_operand<V*> {                                                 \
    V* value;                                                                           \
    FENCEPOST_EITHER V* operator+(long n) { return (char*)value + n; }                  \
    FENCEPOST_EITHER V* operator-(long n) { return (char*)value - n; }                  \
    template <class W> FENCEPOST_EITHER long operator-(W* p) { return (char*)value - (char*)p; } \
  };                                                                                    \
  FENCEPOST_EITHER char*& operator+(V*& p, __fp_place) { return (char*&)p; }
FENCEPOST_BYTES(void)
FENCEPOST_BYTES(const void)
#undef FENCEPOST_BYTES
#undef FENCEPOST_EITHER
