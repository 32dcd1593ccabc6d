// Serves: cusolverDn
// cuSOLVER's dense factorisations, eigenvalues and singular values. Matrices are column-major, and a workspace is counted in elements.
#include "closed.h"

typedef const void* In;
typedef void* Out;
typedef long long Long;
enum { INVALID_VALUE = 3 };

static bool fits(int rows, int columns, int leading) { return rows >= 0 && columns >= 0 && leading >= 1 && leading >= rows; }

static void matrix(In a, int rows, int columns, int leading, size_t element, bool writes) {
  if (rows && columns) __fp_strided(a, writes, FP_DEVICE, element, rows, columns, leading);
}

static int workspace(int routine, size_t element, int rows, int columns, int reflectors = 0, int side = 0) {
  const Long key[] = {routine, (Long)element, rows, columns, reflectors, side};
  return __fp_secret_of("cusolver_workspace", 0, 1 << 28, key);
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

static void values(In x, int n, size_t element, bool writes) { matrix(x, n > 0 ? n : 0, 1, n, element, writes); }

// Q is made in `a`, or applied to `c`, from k reflectors.
static int reflect(int rows, int k, In a, int lda, In tau, int m, int n, Out c, int ldc, Out work, int room, int* info, size_t element) {
  if (!fits(rows, k, lda)) return INVALID_VALUE;
  matrix(a, rows, k, lda, element, false), values(tau, k, element, false);
  return factor(m, n, c, ldc, work, room, info, element);
}

// The job is 'A' for all the vectors, 'S' for those of the singular values, and else they are not stored apart.
static void singular_vectors(char job, Out to, int rows, int columns, int leading, size_t element) {
  if ((job == 'A' || job == 'S') && fits(rows, columns, leading)) matrix(to, rows, columns, leading, element, true);
}

// `sy` and `Q` name the routines of a real or of a complex type, whose eigenvalues have `real` bytes.
#define SPECTRA(T, sy, Q, size, real)                                                                                                       \
  int cusolverDn##T##sy##evd_bufferSize(Out, int job, int, int n, In, int, In, int* room) { return *room = workspace(3, size, n, job), 0; } \
  int cusolverDn##T##sy##evj_bufferSize(Out, int job, int, int n, In, int, In, int* room) { return *room = workspace(4, size, n, job), 0; } \
  int cusolverDn##T##gesvd_bufferSize(Out, int m, int n, int* room) { return *room = workspace(5, size, m, n), 0; }                         \
  int cusolverDn##T##Q##gqr_bufferSize(Out, int m, int n, int k, In, int, In, int* room) { return *room = workspace(6, size, m, n, k), 0; } \
  int cusolverDn##T##Q##mqr_bufferSize(Out, int right, int, int m, int n, int k, In, int, In, In, int, int* room) {                         \
    return *room = workspace(7, size, m, n, k, right), 0;                                                                                   \
  }                                                                                                                                         \
  int cusolverDn##T##sy##evd(Out, int, int, int n, Out a, int lda, Out w, Out work, int room, int* info) {                                  \
    if (fits(n, n, lda)) values(w, n, real, true);                                                                                          \
    return factor(n, n, a, lda, work, room, info, size);                                                                                    \
  }                                                                                                                                         \
  int cusolverDn##T##sy##evj(Out h, int job, int half, int n, Out a, int lda, Out w, Out work, int room, int* info) {                       \
    return cusolverDn##T##sy##evd(h, job, half, n, a, lda, w, work, room, info);                                                            \
  }                                                                                                                                         \
  int cusolverDn##T##gesvd(Out, signed char left, signed char right, int m, int n, Out a, int lda, Out s, Out u, int ldu, Out vt,           \
                           int ldvt, Out work, int room, Out unconverged, int* info) {                                                      \
    if (m < n || !fits(m, n, lda)) return INVALID_VALUE;                                                                                    \
    values(s, n, real, true), values(unconverged, unconverged ? n - 1 : 0, real, true);                                                     \
    singular_vectors(left, u, m, left == 'A' ? m : n, ldu, size), singular_vectors(right, vt, n, n, ldvt, size);                            \
    return factor(m, n, a, lda, work, room, info, size);                                                                                    \
  }                                                                                                                                         \
  int cusolverDn##T##Q##gqr(Out, int m, int n, int k, Out a, int lda, In tau, Out work, int room, int* info) {                              \
    return reflect(m, k, a, lda, tau, m, n, a, lda, work, room, info, size);                                                                \
  }                                                                                                                                         \
  int cusolverDn##T##Q##mqr(Out, int right, int, int m, int n, int k, In a, int lda, In tau, Out c, int ldc, Out work, int room,            \
                            int* info) {                                                                                                    \
    return reflect(right ? n : m, k, a, lda, tau, m, n, c, ldc, work, room, info, size);                                                    \
  }
#define ROUTINES(T, size)                                                                                                    \
  int cusolverDn##T##potrf_bufferSize(Out, int, int n, In, int, int* room) { return *room = workspace(0, size, n, n), 0; }   \
  int cusolverDn##T##getrf_bufferSize(Out, int m, int n, In, int, int* room) { return *room = workspace(1, size, m, n), 0; } \
  int cusolverDn##T##geqrf_bufferSize(Out, int m, int n, In, int, int* room) { return *room = workspace(2, size, m, n), 0; } \
  int cusolverDn##T##potrf(Out, int, int n, Out a, int lda, Out work, int room, int* info) {                                 \
    return factor(n, n, a, lda, work, room, info, size);                                                                     \
  }                                                                                                                          \
  int cusolverDn##T##getrf(Out, int m, int n, Out a, int lda, Out work, int* pivots, int* info) {                            \
    if (pivots && fits(m, n, lda)) __fp_write(pivots, (m < n ? m : n) * sizeof *pivots, FP_DEVICE);                          \
    return factor(m, n, a, lda, work, workspace(1, size, m, n), info, size);                                                 \
  }                                                                                                                          \
  int cusolverDn##T##geqrf(Out, int m, int n, Out a, int lda, Out tau, Out work, int room, int* info) {                      \
    if (fits(m, n, lda)) __fp_write(tau, (size_t)(m < n ? m : n) * size, FP_DEVICE);                                         \
    return factor(m, n, a, lda, work, room, info, size);                                                                     \
  }                                                                                                                          \
  int cusolverDn##T##potrs(Out, int, int n, int count, In a, int lda, Out b, int ldb, int* info) {                           \
    return solve(n, count, a, lda, b, ldb, info, size);                                                                      \
  }                                                                                                                          \
  int cusolverDn##T##getrs(Out, int, int n, int count, In a, int lda, const int* pivots, Out b, int ldb, int* info) {        \
    if (pivots && n > 0) __fp_read(pivots, n * sizeof *pivots, FP_DEVICE);                                                   \
    return solve(n, count, a, lda, b, ldb, info, size);                                                                      \
  }

extern "C" {
ROUTINES(S, 4) SPECTRA(S, sy, or, 4, 4)
ROUTINES(D, 8) SPECTRA(D, sy, or, 8, 8)
ROUTINES(C, 8) SPECTRA(C, he, un, 8, 4)
ROUTINES(Z, 16) SPECTRA(Z, he, un, 16, 8)
int cusolverDnXsyevjGetSweeps(Out, Out, int* sweeps) { return __fp_write(sweeps, sizeof *sweeps), 0; }
int cusolverDnXsyevjGetResidual(Out, Out, double* residual) { return __fp_write(residual, sizeof *residual), 0; }
MAKES_HANDLE(cusolverDnCreateSyevjInfo)
SUCCEEDS(cusolverDnDestroySyevjInfo)
SUCCEEDS(cusolverDnXsyevjSetTolerance)
SUCCEEDS(cusolverDnXsyevjSetMaxSweeps)
SUCCEEDS(cusolverDnXsyevjSetSortEig)
MAKES_HANDLE(cusolverDnCreate)
SUCCEEDS(cusolverDnDestroy)
SUCCEEDS(cusolverDnSetStream)
}
