// What the contracts of cuBLAS share. Matrices are column-major.
#pragma once
#include "closed.h"

typedef const void* In;
typedef void* Out;
typedef long long Long;
enum { INVALID_VALUE = 7 };

// A scalar, on the side that the handle's pointer mode says.
extern "C" void __fp_cublas_scalar(In handle, In value, size_t bytes, bool writes);
static inline void scalar(In handle, In value, size_t bytes, bool writes = false) { __fp_cublas_scalar(handle, value, bytes, writes); }

static inline bool is_shape(Long rows, Long columns, Long leading) { return rows >= 0 && columns >= 0 && leading >= 1 && leading >= rows; }

struct Matrix {
  In data;
  size_t element;
  int transposed, leading;
  Long stride = 0;  // between the matrices of a batch

  bool fits(int rows, int columns) const { return leading >= 1 && leading >= (transposed ? columns : rows); }
  void touch(int rows, int columns, int batch, bool writes) const {
    if (stride < 0) __fp_unsupported("a batch of matrices has a negative stride");
    __fp_strided(data, writes, FP_DEVICE, element, transposed ? columns : rows, transposed ? rows : columns, leading, batch, stride);
  }
};

struct Scalars {
  In handle, alpha, beta;
  size_t bytes, beta_bytes = bytes;

  void touch() const { scalar(handle, alpha, bytes), scalar(handle, beta, beta_bytes); }
};

static inline void vector(In x, int n, int step, size_t element, bool writes, FpSide side = FP_DEVICE) {
  if (n > 0) __fp_strided(x, writes, side, element, 1, n, step < 0 ? -(Long)step : step);
}

// Level 1 launches its kernel on a vector that is not aligned to its elements. The other levels refuse such a matrix.
static inline void level_1(In x, int n, int step, size_t element, bool writes) {
  vector(x, n, step, element, writes);
  if (n > 0) __fp_aligned(x, element);
}

static inline int gemm(const Scalars& scalars, int m, int n, int k, const Matrix& a, const Matrix& b, const Matrix& c, int batch = 1) {
  if (m < 0 || n < 0 || k < 0 || batch < 0 || !a.fits(m, k) || !b.fits(k, n) || !c.fits(m, n)) return INVALID_VALUE;
  if (!m || !n || !batch) return 0;
  scalars.touch();
  if (k) a.touch(m, k, batch, false), b.touch(k, n, batch, false);
  c.touch(m, n, batch, true);
  return 0;
}

// Of a table of pointers on the device.
static inline In entry(const In* table, int i) {
  In found;
  __fp_copy(&found, table + i, sizeof found, FP_HOST, FP_DEVICE);
  return found;
}
