// What nvcc declares in every file. Clang's wrapper has all of it but the host's min and max.
#include <__clang_cuda_runtime_wrapper.h>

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
