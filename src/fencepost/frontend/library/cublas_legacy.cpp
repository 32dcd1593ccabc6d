// Serves: cublas(Init|Shutdown|GetError|Alloc|Free|[SD](gemm|gemv|axpy|scal|copy|dot|nrm2|asum))$
// The interface of cublas.h, which has no handle and takes scalars by value.
#include <cuda_runtime_api.h>

#include "cublas.h"

static int error;
static int transposes(char letter) { return letter != 'n' && letter != 'N'; }
static void keep(int status) { error = status ? status : error; }

#define LEGACY(T, Real)                                                                                             \
  int cublas##T##gemm_v2(Out, int, int, int, int, int, In, In, int, In, int, In, Out, int);                         \
  int cublas##T##gemv_v2(Out, int, int, int, In, In, int, In, int, In, Out, int);                                   \
  void cublas##T##gemm(char ta, char tb, int m, int n, int k, Real alpha, In a, int lda, In b, int ldb, Real beta,  \
                       Out c, int ldc) {                                                                            \
    keep(cublas##T##gemm_v2(nullptr, transposes(ta), transposes(tb), m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc)); \
  }                                                                                                                 \
  void cublas##T##gemv(char t, int m, int n, Real alpha, In a, int lda, In x, int dx, Real beta, Out y, int dy) {   \
    keep(cublas##T##gemv_v2(nullptr, transposes(t), m, n, &alpha, a, lda, x, dx, &beta, y, dy));                    \
  }                                                                                                                 \
  void cublas##T##copy(int n, In x, int dx, Out y, int dy) {                                                        \
    level_1(x, n, dx, sizeof(Real), false), level_1(y, n, dy, sizeof(Real), true);                                  \
  }                                                                                                                 \
  void cublas##T##axpy(int n, Real, In x, int dx, Out y, int dy) { cublas##T##copy(n, x, dx, y, dy); }              \
  void cublas##T##scal(int n, Real, Out x, int dx) { level_1(x, dx > 0 ? n : 0, dx, sizeof(Real), true); }          \
  Real cublas##T##dot(int n, In x, int dx, In y, int dy) {                                                          \
    return level_1(x, n, dx, sizeof(Real), false), level_1(y, n, dy, sizeof(Real), false), __fp_unknown_real();     \
  }                                                                                                                 \
  Real cublas##T##nrm2(int n, In x, int dx) { return cublas##T##dot(dx > 0 ? n : 0, x, dx, x, dx); }                \
  Real cublas##T##asum(int n, In x, int dx) { return cublas##T##nrm2(n, x, dx); }

extern "C" {
int cublasInit() { return 0; }
int cublasShutdown() { return 0; }
int cublasFree(Out p) { return cudaFree(p), 0; }

int cublasAlloc(int n, int element, void** p) {
  return n <= 0 || element <= 0 ? INVALID_VALUE : (cudaMalloc(p, (size_t)n * element), 0);
}

int cublasGetError() {
  const int last = error;
  return error = 0, last;
}

LEGACY(S, float)
LEGACY(D, double)
}
