// Serves: cblas_
// The buffers that the common real functions of CBLAS demand. A call with invalid sizes does nothing, as in OpenBLAS.
#include "contract.h"

enum { ROW_MAJOR = 101, AS_IT_IS = 111, CONJUGATE_AS_IT_IS = 114 };

static bool is_turned(int transpose) { return transpose != AS_IT_IS && transpose != CONJUGATE_AS_IT_IS; }

// A negative step starts at the far end, so it covers the same elements.
template <class T> static void vector(const T* x, int n, int step, bool writes = false) {
  if (n > 0) __fp_strided(x, writes, FP_HOST, sizeof(T), 1, n, step < 0 ? -(long long)step : step);
}

// The functions of one vector leave it alone unless the step is positive.
template <class T> static T single(const T* x, int n, int step, bool writes = false) {
  if (step > 0) vector(x, n, step, writes);
  else if (step < 0) __fp_unsupported("implementations of BLAS differ on a negative step in a function of one vector");
  return __fp_unknown_real();
}

template <class T> struct Matrix {
  const T* data;
  int runs, run, leading;

  Matrix(const T* data, int order, int transpose, int rows, int columns, int leading) : data(data), leading(leading) {
    const bool by_rows = (order == ROW_MAJOR) != is_turned(transpose);
    runs = by_rows ? rows : columns, run = by_rows ? columns : rows;
  }
  bool fits() const { return runs >= 0 && run >= 0 && leading >= 1 && leading >= run; }
  void touch(bool writes = false) const {
    if (runs && run) __fp_strided(data, writes, FP_HOST, sizeof(T), run, runs, leading);
  }
};

#define REAL(s, T)                                                                                                          \
  void cblas_##s##scal(int n, T, T* x, int step) { single(x, n, step, true); }                                              \
  T cblas_##s##nrm2(int n, const T* x, int step) { return single(x, n, step); }                                             \
  T cblas_##s##asum(int n, const T* x, int step) { return single(x, n, step); }                                             \
  size_t cblas_i##s##amax(int n, const T* x, int step) { return single(x, n, step), n > 0 ? (size_t)__fp_unknown() % n : 0; } \
  void cblas_##s##copy(int n, const T* x, int a, T* y, int b) { vector(x, n, a), vector(y, n, b, true); }                   \
  void cblas_##s##swap(int n, T* x, int a, T* y, int b) { vector(x, n, a, true), vector(y, n, b, true); }                   \
  void cblas_##s##axpy(int n, T, const T* x, int a, T* y, int b) { cblas_##s##copy(n, x, a, y, b); }                        \
  T cblas_##s##dot(int n, const T* x, int a, const T* y, int b) { return vector(x, n, a), vector(y, n, b), __fp_unknown_real(); } \
  void cblas_##s##gemv(int order, int turn, int m, int n, T, const T* a, int lda, const T* x, int dx, T, T* y, int dy) {    \
    const Matrix<T> whole(a, order, AS_IT_IS, m, n, lda);                                                                   \
    if (m && n && whole.fits()) whole.touch(), vector(x, is_turned(turn) ? m : n, dx), vector(y, is_turned(turn) ? n : m, dy, true); \
  }                                                                                                                         \
  void cblas_##s##ger(int order, int m, int n, T, const T* x, int dx, const T* y, int dy, T* a, int lda) {                  \
    const Matrix<T> whole(a, order, AS_IT_IS, m, n, lda);                                                                   \
    if (m && n && whole.fits()) vector(x, m, dx), vector(y, n, dy), whole.touch(true);                                      \
  }                                                                                                                         \
  void cblas_##s##gemm(int order, int ta, int tb, int m, int n, int k, T, const T* a, int lda, const T* b, int ldb, T, T* c, int ldc) { \
    const Matrix<T> left(a, order, ta, m, k, lda), right(b, order, tb, k, n, ldb), result(c, order, AS_IT_IS, m, n, ldc);   \
    if (m && n && left.fits() && right.fits() && result.fits()) left.touch(), right.touch(), result.touch(true);            \
  }                                                                                                                         \
  void cblas_##s##syrk(int order, int, int turn, int n, int k, T, const T* a, int lda, T, T* c, int ldc) {                  \
    const Matrix<T> factor(a, order, turn, n, k, lda), result(c, order, AS_IT_IS, n, n, ldc);                               \
    if (factor.fits() && result.fits()) factor.touch(), result.touch(true);                                                 \
  }

extern "C" {
REAL(s, float)
REAL(d, double)
}
