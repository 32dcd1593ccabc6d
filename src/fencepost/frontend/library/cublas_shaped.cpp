// Serves: cublas[SDCZ](sy|he|[sh][bp]|t[rbp]|gb)
// cuBLAS on symmetric, triangular, banded and packed matrices. Each is demanded whole, as the manual sizes it.
#include "cublas.h"

namespace {
// `columns` runs of `rows` elements.
struct Stored {
  In data;
  Long rows, columns, leading;

  bool fits() const { return is_shape(rows, columns, leading); }
  void touch(size_t element, bool writes) const { __fp_strided(data, writes, FP_DEVICE, element, rows, columns, leading); }
};

Stored full(In a, int n, int lda) { return {a, n, n, lda}; }
Stored band(In a, int n, int k, int lda) { return {a, k < 0 ? -1 : k + 1ll, n, lda}; }
Stored packed(In a, int n) { return {a, n * (n + 1ll) / 2, n < 0 ? -1 : 1, n * (n + 1ll) / 2 + 1}; }

// y = A x, where x has n elements and y has m.
int times(const Scalars& scalars, const Stored& a, int n, In x, int dx, int m, Out y, int dy) {
  if (n < 0 || m < 0 || !a.fits() || !dx || !dy) return INVALID_VALUE;
  if (!n || !m) return 0;
  scalars.touch(), a.touch(scalars.bytes, false);
  return vector(x, n, dx, scalars.bytes, false), vector(y, m, dy, scalars.bytes, true), 0;
}

int in_place(size_t element, const Stored& a, int n, Out x, int dx) {
  if (!a.fits() || !dx) return INVALID_VALUE;
  if (n) a.touch(element, false), vector(x, n, dx, element, true);
  return 0;
}

int update(In handle, In alpha, size_t bytes, size_t element, int n, In x, int dx, In y, int dy, const Stored& a) {
  if (!a.fits() || !dx || !dy) return INVALID_VALUE;
  if (n) scalar(handle, alpha, bytes), vector(x, n, dx, element, false), vector(y, n, dy, element, false), a.touch(element, true);
  return 0;
}

// C = A B or B A, with a square A.
int beside(const Scalars& scalars, int right, int m, int n, In a, int lda, In b, int ldb, Out c, int ldc) {
  const Matrix square{a, scalars.bytes, 0, lda}, other{b, scalars.bytes, 0, ldb}, result{c, scalars.bytes, 0, ldc};
  return right ? gemm(scalars, m, n, n, other, square, result) : gemm(scalars, m, n, m, square, other, result);
}
}  // namespace

#define VECTORS In x, int dx, In beta, Out y, int dy
// `sy` and `s` are the prefixes of symmetric or of Hermitian matrices, some of whose scalars have `real` bytes.
#define MATRICES(T, sy, size, real)                                                                                                \
  int cublas##T##sy##mv_v2(Out h, int, int n, In alpha, In a, int lda, VECTORS) {                                                  \
    return times({h, alpha, beta, size}, full(a, n, lda), n, x, dx, n, y, dy);                                                     \
  }                                                                                                                                \
  int cublas##T##sy##r_v2(Out h, int, int n, In alpha, In x, int dx, Out a, int lda) {                                             \
    return update(h, alpha, real, size, n, x, dx, x, dx, full(a, n, lda));                                                         \
  }                                                                                                                                \
  int cublas##T##sy##r2_v2(Out h, int, int n, In alpha, In x, int dx, In y, int dy, Out a, int lda) {                              \
    return update(h, alpha, size, size, n, x, dx, y, dy, full(a, n, lda));                                                         \
  }                                                                                                                                \
  int cublas##T##sy##mm_v2(Out h, int right, int, int m, int n, In alpha, In a, int lda, In b, int ldb, In beta, Out c, int ldc) { \
    return beside({h, alpha, beta, size}, right, m, n, a, lda, b, ldb, c, ldc);                                                    \
  }                                                                                                                                \
  int cublas##T##sy##rk_v2(Out h, int, int t, int n, int k, In alpha, In a, int lda, In beta, Out c, int ldc) {                    \
    return gemm({h, alpha, beta, real}, n, n, k, {a, size, t, lda}, {a, size, !t, lda}, {c, size, 0, ldc});                        \
  }                                                                                                                                \
  int cublas##T##sy##r2k_v2(Out h, int, int t, int n, int k, In alpha, In a, int lda, In b, int ldb, In beta, Out c, int ldc) {    \
    return gemm({h, alpha, beta, size, real}, n, n, k, {a, size, t, lda}, {b, size, !t, ldb}, {c, size, 0, ldc});                  \
  }                                                                                                                                \
  int cublas##T##sy##rkx(Out h, int u, int t, int n, int k, In alpha, In a, int lda, In b, int ldb, In beta, Out c, int ldc) {     \
    return cublas##T##sy##r2k_v2(h, u, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                                              \
  }
#define COMPACT(T, s, size, real)                                                            \
  int cublas##T##s##bmv_v2(Out h, int, int n, int k, In alpha, In a, int lda, VECTORS) {     \
    return times({h, alpha, beta, size}, band(a, n, k, lda), n, x, dx, n, y, dy);            \
  }                                                                                          \
  int cublas##T##s##pmv_v2(Out h, int, int n, In alpha, In a, VECTORS) {                     \
    return times({h, alpha, beta, size}, packed(a, n), n, x, dx, n, y, dy);                  \
  }                                                                                          \
  int cublas##T##s##pr_v2(Out h, int, int n, In alpha, In x, int dx, Out a) {                \
    return update(h, alpha, real, size, n, x, dx, x, dx, packed(a, n));                      \
  }                                                                                          \
  int cublas##T##s##pr2_v2(Out h, int, int n, In alpha, In x, int dx, In y, int dy, Out a) { \
    return update(h, alpha, size, size, n, x, dx, y, dy, packed(a, n));                      \
  }
// `v` is `mv` for a product, or `sv` for a solution.
#define TRIANGLES(T, v, size)                                                                 \
  int cublas##T##tr##v##_v2(Out, int, int, int, int n, In a, int lda, Out x, int dx) {        \
    return in_place(size, full(a, n, lda), n, x, dx);                                         \
  }                                                                                           \
  int cublas##T##tb##v##_v2(Out, int, int, int, int n, int k, In a, int lda, Out x, int dx) { \
    return in_place(size, band(a, n, k, lda), n, x, dx);                                      \
  }                                                                                           \
  int cublas##T##tp##v##_v2(Out, int, int, int, int n, In a, Out x, int dx) { return in_place(size, packed(a, n), n, x, dx); }
#define ROUTINES(T, size)                                                                                                         \
  MATRICES(T, sy, size, size) TRIANGLES(T, mv, size) TRIANGLES(T, sv, size)                                                       \
  int cublas##T##gbmv_v2(Out h, int t, int m, int n, int below, int above, In alpha, In a, int lda, VECTORS) {                    \
    if (below < 0 || above < 0) return INVALID_VALUE;                                                                             \
    return times({h, alpha, beta, size}, {a, below + 1ll + above, n, lda}, t ? m : n, x, dx, t ? n : m, y, dy);                   \
  }                                                                                                                               \
  int cublas##T##trmm_v2(Out h, int right, int, int, int, int m, int n, In alpha, In a, int lda, In b, int ldb, Out c, int ldc) { \
    return beside({h, alpha, alpha, size}, right, m, n, a, lda, b, ldb, c, ldc);                                                  \
  }                                                                                                                               \
  int cublas##T##trsm_v2(Out h, int right, int, int, int, int m, int n, In alpha, In a, int lda, Out b, int ldb) {                \
    return beside({h, alpha, alpha, size}, right, m, n, a, lda, b, ldb, b, ldb);                                                  \
  }                                                                                                                               \
  int cublas##T##trsmBatched(Out h, int right, int, int, int, int m, int n, In alpha, const In* a, int lda, const In* b,          \
                             int ldb, int batch) {                                                                                \
    for (int i = 0; i < batch; ++i)                                                                                               \
      if (cublas##T##trsm_v2(h, right, 0, 0, 0, m, n, alpha, entry(a, i), lda, (Out)entry(b, i), ldb)) return INVALID_VALUE;      \
    return 0;                                                                                                                     \
  }

extern "C" {
ROUTINES(S, 4) COMPACT(S, s, 4, 4)
ROUTINES(D, 8) COMPACT(D, s, 8, 8)
ROUTINES(C, 8) COMPACT(C, h, 8, 4) MATRICES(C, he, 8, 4)
ROUTINES(Z, 16) COMPACT(Z, h, 16, 8) MATRICES(Z, he, 16, 8)
}
