// Serves: cusolverDn
// cuSOLVER's dense factorisations. Matrices are column-major, and a workspace is counted in elements.
#include "closed.h"

typedef const void* In;
typedef void* Out;
typedef long long Long;
enum { INVALID_VALUE = 3 };

static bool fits(int rows, int columns, int leading) { return rows >= 0 && columns >= 0 && leading >= 1 && leading >= rows; }

static void matrix(In a, int rows, int columns, int leading, size_t element, bool writes) {
  if (rows && columns) __fp_strided(a, writes, FP_DEVICE, element, rows, columns, leading);
}

static int workspace(int routine, size_t element, int rows, int columns) {
  const Long key[] = {routine, (Long)element, rows, columns};
  return __fp_secret("cusolver_workspace", 0, 1 << 28, key, 4);
}

static int factor(int m, int n, Out a, int lda, Out work, int room, int* info, size_t element) {
  if (!fits(m, n, lda) || room < 0) return INVALID_VALUE;
  matrix(a, m, n, lda, element, true);
  __fp_write(work, room * element, FP_DEVICE);
  return __fp_write(info, sizeof *info, FP_DEVICE), 0;
}

static int solve(int n, int count, In a, int lda, Out b, int ldb, int* info, size_t element) {
  if (!fits(n, n, lda) || !fits(n, count, ldb)) return INVALID_VALUE;
  matrix(a, n, n, lda, element, false), matrix(b, n, count, ldb, element, true);
  return __fp_write(info, sizeof *info, FP_DEVICE), 0;
}

#define ROUTINES(T, size)                                                                                                \
  int cusolverDn##T##potrf_bufferSize(Out, int, int n, In, int, int* room) { return *room = workspace(0, size, n, n), 0; }  \
  int cusolverDn##T##getrf_bufferSize(Out, int m, int n, In, int, int* room) { return *room = workspace(1, size, m, n), 0; } \
  int cusolverDn##T##geqrf_bufferSize(Out, int m, int n, In, int, int* room) { return *room = workspace(2, size, m, n), 0; } \
  int cusolverDn##T##potrf(Out, int, int n, Out a, int lda, Out work, int room, int* info) {                             \
    return factor(n, n, a, lda, work, room, info, size);                                                                 \
  }                                                                                                                      \
  int cusolverDn##T##getrf(Out, int m, int n, Out a, int lda, Out work, int* pivots, int* info) {                        \
    if (pivots && fits(m, n, lda)) __fp_write(pivots, (m < n ? m : n) * sizeof *pivots, FP_DEVICE);                      \
    return factor(m, n, a, lda, work, workspace(1, size, m, n), info, size);                                             \
  }                                                                                                                      \
  int cusolverDn##T##geqrf(Out, int m, int n, Out a, int lda, Out tau, Out work, int room, int* info) {                  \
    if (fits(m, n, lda)) __fp_write(tau, (size_t)(m < n ? m : n) * size, FP_DEVICE);                                     \
    return factor(m, n, a, lda, work, room, info, size);                                                                 \
  }                                                                                                                      \
  int cusolverDn##T##potrs(Out, int, int n, int count, In a, int lda, Out b, int ldb, int* info) {                       \
    return solve(n, count, a, lda, b, ldb, info, size);                                                                  \
  }                                                                                                                      \
  int cusolverDn##T##getrs(Out, int, int n, int count, In a, int lda, const int* pivots, Out b, int ldb, int* info) {    \
    if (pivots && n > 0) __fp_read(pivots, n * sizeof *pivots, FP_DEVICE);                                               \
    return solve(n, count, a, lda, b, ldb, info, size);                                                                  \
  }

extern "C" {
ROUTINES(S, 4)
ROUTINES(D, 8)
ROUTINES(C, 8)
ROUTINES(Z, 16)
MAKES_HANDLE(cusolverDnCreate)
SUCCEEDS(cusolverDnDestroy)
SUCCEEDS(cusolverDnSetStream)
}
