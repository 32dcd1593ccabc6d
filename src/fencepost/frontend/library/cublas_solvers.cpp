// Serves: cublas[SDCZ](getr[fsi]|matinv|gels)Batched
// cuBLAS's factorisations of many small matrices, which are given as tables of pointers on the device.
#include "cublas.h"

namespace {
struct Table {
  const In* entries;
  int rows, columns, leading;
  bool writes;

  bool fits() const { return is_shape(rows, columns, leading); }
  void touch(int i, size_t element) const {
    if (rows && columns) Matrix{entry(entries, i), element, 0, leading}.touch(rows, columns, 1, writes);
  }
};

// `pivots` and `infos` are on the device, and either may be null.
int solve(size_t element, int batch, const Table& a, const Table& b, const int* pivots, bool writes_pivots, int* infos) {
  if (batch < 0 || !a.fits() || !b.fits()) return INVALID_VALUE;
  for (int i = 0; i < batch; ++i) a.touch(i, element), b.touch(i, element);
  if (pivots && batch && a.rows) __fp_strided(pivots, writes_pivots, FP_DEVICE, sizeof *pivots, a.rows, batch, a.rows);
  if (infos) __fp_write(infos, batch * sizeof *infos, FP_DEVICE);
  return 0;
}
}  // namespace

#define ROUTINES(T, size)                                                                                                         \
  int cublas##T##getrfBatched(Out, int n, const In* a, int lda, int* pivots, int* infos, int batch) {                             \
    return solve(size, batch, {a, n, n, lda, true}, {a, 0, 0, 1}, pivots, true, infos);                                           \
  }                                                                                                                               \
  int cublas##T##getriBatched(Out, int n, const In* a, int lda, const int* pivots, const In* c, int ldc, int* infos, int batch) { \
    return solve(size, batch, {a, n, n, lda, false}, {c, n, n, ldc, true}, pivots, false, infos);                                 \
  }                                                                                                                               \
  int cublas##T##matinvBatched(Out h, int n, const In* a, int lda, const In* c, int ldc, int* infos, int batch) {                 \
    return cublas##T##getriBatched(h, n, a, lda, nullptr, c, ldc, infos, batch);                                                  \
  }                                                                                                                               \
  int cublas##T##getrsBatched(Out, int, int n, int count, const In* a, int lda, const int* pivots, const In* b, int ldb,          \
                              int* info, int batch) {                                                                             \
    __fp_write(info, sizeof *info, FP_HOST);                                                                                      \
    return solve(size, batch, {a, n, n, lda, false}, {b, n, count, ldb, true}, pivots, false, nullptr);                           \
  }                                                                                                                               \
  int cublas##T##gelsBatched(Out, int, int m, int n, int count, const In* a, int lda, const In* c, int ldc, int* info,            \
                             int* infos, int batch) {                                                                             \
    __fp_write(info, sizeof *info, FP_HOST);                                                                                      \
    return solve(size, batch, {a, m, n, lda, true}, {c, m, count, ldc, true}, nullptr, false, infos);                             \
  }

extern "C" {
ROUTINES(S, 4)
ROUTINES(D, 8)
ROUTINES(C, 8)
ROUTINES(Z, 16)
}
