// Serves: cublas(?!Lt)
// cuBLAS: handles, transfers, vectors and general matrices.
#include "cublas.h"

enum { COMPUTE_16F = 64, COMPUTE_32F = 68, COMPUTE_64F = 70 };

// All handles are one object, so the pointer mode is known only if no other can be meant, or none has been changed.
static char own_handle;
static int handles, on_device, ever_on_device;

void __fp_cublas_scalar(In handle, In value, size_t bytes, bool writes) {
  if (!handles || handle != &own_handle || (handles > 1 && ever_on_device)) {
    __fp_note("the scalars of cuBLAS are on the side that the handle's pointer mode says");
    writes ? __fp_write((Out)value, bytes, FP_ANY) : __fp_read(value, bytes, FP_ANY);
  } else if (on_device) {
    writes ? __fp_write((Out)value, bytes, FP_DEVICE) : __fp_read(value, bytes, FP_DEVICE);
  } else {
    writes ? __fp_write((Out)value, bytes, FP_HOST) : __fp_read(value, bytes, FP_HOST);
  }
}

// Of alpha and beta, by the cublasComputeType_t and the result's type.
static size_t scalar_bytes(int compute, int result) {
  const size_t real = compute / 2 == COMPUTE_16F / 2 ? 2 : compute / 2 == COMPUTE_64F / 2 ? 8 : 4;  // each has a pedantic twin
  return result == CUDA_C_32F || result == CUDA_C_64F ? 2 * real : real;
}

static int pair(int n, In x, int x_step, bool writes_x, In y, int y_step, bool writes_y, size_t element) {
  level_1(x, n, x_step, element, writes_x), level_1(y, n, y_step, element, writes_y);
  return 0;
}

static int reduce(In handle, int n, In x, int step, size_t element, Out result, size_t bytes) {
  if (step > 0) level_1(x, n, step, element, false);
  scalar(handle, result, bytes, true);
  return 0;
}

static int scale(In handle, int n, In alpha, size_t bytes, Out x, int step, size_t element) {
  if (n > 0 && step > 0) scalar(handle, alpha, bytes), level_1(x, n, step, element, true);
  return 0;
}

static int transfer(int rows, int columns, int element, In from, int from_step, Out to, int to_step, bool to_device) {
  if (rows < 0 || columns < 0 || element <= 0 || from_step <= 0 || to_step <= 0) return INVALID_VALUE;
  if (!rows || !columns) return 0;
  __fp_strided(from, false, FP_ANY, element, rows, columns, from_step);
  __fp_strided(to, true, to_device ? FP_DEVICE : FP_ANY, element, rows, columns, to_step);
  return 0;
}

#define GEMM(name, size)                                                                                                  \
  int name(Out h, int ta, int tb, int m, int n, int k, In alpha, In a, int lda, In b, int ldb, In beta, Out c, int ldc) { \
    return gemm({h, alpha, beta, size}, m, n, k, {a, size, ta, lda}, {b, size, tb, ldb}, {c, size, 0, ldc});              \
  }
#define BATCHES(T, size)                                                                                                \
  int cublas##T##gemmStridedBatched(Out h, int ta, int tb, int m, int n, int k, In alpha, In a, int lda, Long sa, In b, \
                                    int ldb, Long sb, In beta, Out c, int ldc, Long sc, int batch) {                    \
    return gemm({h, alpha, beta, size}, m, n, k, {a, size, ta, lda, sa}, {b, size, tb, ldb, sb}, {c, size, 0, ldc, sc}, \
                batch);                                                                                                 \
  }                                                                                                                     \
  int cublas##T##gemmBatched(Out h, int ta, int tb, int m, int n, int k, In alpha, const In* a, int lda, const In* b,   \
                             int ldb, In beta, const In* c, int ldc, int batch) {                                       \
    for (int i = 0; i < batch; ++i)                                                                                     \
      if (gemm({h, alpha, beta, size}, m, n, k, {entry(a, i), size, ta, lda}, {entry(b, i), size, tb, ldb},             \
               {entry(c, i), size, 0, ldc}))                                                                            \
        return INVALID_VALUE;                                                                                           \
    return 0;                                                                                                           \
  }
#define LEVELS(T, size)                                                                                               \
  GEMM(cublas##T##gemm_v2, size)                                                                                      \
  BATCHES(T, size)                                                                                                    \
  int cublas##T##axpy_v2(Out h, int n, In alpha, In x, int dx, Out y, int dy) {                                       \
    return n > 0 ? scalar(h, alpha, size), pair(n, x, dx, 0, y, dy, 1, size) : 0;                                     \
  }                                                                                                                   \
  int cublas##T##copy_v2(Out, int n, In x, int dx, Out y, int dy) { return pair(n, x, dx, 0, y, dy, 1, size); }       \
  int cublas##T##swap_v2(Out, int n, Out x, int dx, Out y, int dy) { return pair(n, x, dx, 1, y, dy, 1, size); }      \
  int cublas##T##scal_v2(Out h, int n, In alpha, Out x, int dx) { return scale(h, n, alpha, size, x, dx, size); }     \
  int cublas##T##gemv_v2(Out h, int t, int m, int n, In alpha, In a, int lda, In x, int dx, In beta, Out y, int dy) { \
    if (m < 0 || n < 0 || lda < m || lda < 1 || !dx || !dy) return INVALID_VALUE;                                     \
    if (!m || !n) return 0;                                                                                           \
    Scalars{h, alpha, beta, size}.touch(), Matrix{a, size, 0, lda}.touch(m, n, 1, false);                             \
    return vector(x, t ? m : n, dx, size, false), vector(y, t ? n : m, dy, size, true), 0;                            \
  }                                                                                                                   \
  int cublas##T##geam(Out h, int ta, int tb, int m, int n, In alpha, In a, int lda, In beta, In b, int ldb, Out c,    \
                      int ldc) {                                                                                      \
    const Matrix x{a, size, ta, lda}, y{b, size, tb, ldb}, z{c, size, 0, ldc};                                        \
    if (m < 0 || n < 0 || !x.fits(m, n) || !y.fits(m, n) || !z.fits(m, n)) return INVALID_VALUE;                      \
    if (!m || !n) return 0;                                                                                           \
    if (a) x.touch(m, n, 1, false);                                                                                   \
    if (b) y.touch(m, n, 1, false);                                                                                   \
    return Scalars{h, alpha, beta, size}.touch(), z.touch(m, n, 1, true), 0;                                          \
  }                                                                                                                   \
  int cublas##T##dgmm(Out, int right, int m, int n, In a, int lda, In x, int dx, Out c, int ldc) {                    \
    if (m < 0 || n < 0 || lda < m || ldc < m) return INVALID_VALUE;                                                   \
    if (!m || !n) return 0;                                                                                           \
    Matrix{a, size, 0, lda}.touch(m, n, 1, false), vector(x, right ? n : m, dx, size, false);                         \
    return Matrix{c, size, 0, ldc}.touch(m, n, 1, true), 0;                                                           \
  }
#define DOT(name, size)                                                               \
  int name(Out h, int n, In x, int dx, In y, int dy, Out result) {                    \
    return pair(n, x, dx, 0, y, dy, 0, size), reduce(h, 0, x, 0, size, result, size); \
  }
#define GER(name, size)                                                                   \
  int name(Out h, int m, int n, In alpha, In x, int dx, In y, int dy, Out a, int lda) {   \
    if (m < 0 || n < 0 || lda < m || lda < 1 || !dx || !dy) return INVALID_VALUE;         \
    if (!m || !n) return 0;                                                               \
    scalar(h, alpha, size), vector(x, m, dx, size, false), vector(y, n, dy, size, false); \
    return Matrix{a, size, 0, lda}.touch(m, n, 1, true), 0;                               \
  }
#define ROT(name, size, real, sine)                                                             \
  int name(Out h, int n, Out x, int dx, Out y, int dy, In c, In s) {                            \
    return n > 0 ? Scalars{h, c, s, real, sine}.touch(), pair(n, x, dx, 1, y, dy, 1, size) : 0; \
  }
// `R` names the routines whose result is real.
#define NORMS(R, t, size, real)                                                                                      \
  int cublas##R##nrm2_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, real); } \
  int cublas##R##asum_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, real); } \
  int cublasI##t##amax_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, 4); }   \
  int cublasI##t##amin_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, 4); }
#define REAL(T, t, size)                                                                            \
  LEVELS(T, size) NORMS(T, t, size, size) DOT(cublas##T##dot_v2, size) GER(cublas##T##ger_v2, size) \
  ROT(cublas##T##rot_v2, size, size, size)
#define COMPLEX(T, t, R, r, size)                                                                                         \
  LEVELS(T, size) NORMS(R, t, size, size / 2) GEMM(cublas##T##gemm3m, size)                                               \
  DOT(cublas##T##dotu_v2, size) DOT(cublas##T##dotc_v2, size) GER(cublas##T##geru_v2, size) GER(cublas##T##gerc_v2, size) \
  ROT(cublas##T##rot_v2, size, size / 2, size) ROT(cublas##T##r##rot_v2, size, size / 2, size / 2)                        \
  int cublas##T##r##scal_v2(Out h, int n, In alpha, Out x, int dx) { return scale(h, n, alpha, size / 2, x, dx, size); }

extern "C" {
REAL(S, s, 4)
REAL(D, d, 8)
COMPLEX(C, c, Sc, s, 8)
COMPLEX(Z, z, Dz, d, 16)
GEMM(cublasHgemm, 2)
BATCHES(H, 2)

int cublasGemmStridedBatchedEx(Out h, int ta, int tb, int m, int n, int k, In alpha, In a, int at, int lda, Long sa, In b, int bt,
                               int ldb, Long sb, In beta, Out c, int ct, int ldc, Long sc, int batch, int compute) {
  return gemm({h, alpha, beta, scalar_bytes(compute, ct)}, m, n, k, {a, bytes_of(at), ta, lda, sa}, {b, bytes_of(bt), tb, ldb, sb},
              {c, bytes_of(ct), 0, ldc, sc}, batch);
}

int cublasGemmEx(Out h, int ta, int tb, int m, int n, int k, In alpha, In a, int at, int lda, In b, int bt, int ldb, In beta, Out c,
                 int ct, int ldc, int compute) {
  return cublasGemmStridedBatchedEx(h, ta, tb, m, n, k, alpha, a, at, lda, 0, b, bt, ldb, 0, beta, c, ct, ldc, 0, 1, compute);
}

int cublasSgemmEx(Out h, int ta, int tb, int m, int n, int k, In alpha, In a, int at, int lda, In b, int bt, int ldb, In beta, Out c,
                  int ct, int ldc) {
  return cublasGemmEx(h, ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc, COMPUTE_32F);
}

int cublasDotEx(Out h, int n, In x, int xt, int dx, In y, int yt, int dy, Out result, int rt) {
  level_1(x, n, dx, bytes_of(xt), false), level_1(y, n, dy, bytes_of(yt), false);
  return reduce(h, 0, x, 0, 1, result, bytes_of(rt));
}

int cublasGemmBatchedEx(Out h, int ta, int tb, int m, int n, int k, In alpha, const In* a, int at, int lda, const In* b, int bt,
                        int ldb, In beta, const In* c, int ct, int ldc, int batch, int compute) {
  for (int i = 0; i < batch; ++i)
    if (cublasGemmEx(h, ta, tb, m, n, k, alpha, entry(a, i), at, lda, entry(b, i), bt, ldb, beta, (Out)entry(c, i), ct, ldc, compute))
      return INVALID_VALUE;
  return 0;
}

int cublasAxpyEx(Out h, int n, In alpha, int at, In x, int xt, int dx, Out y, int yt, int dy) {
  if (n > 0) scalar(h, alpha, bytes_of(at)), level_1(x, n, dx, bytes_of(xt), false), level_1(y, n, dy, bytes_of(yt), true);
  return 0;
}

int cublasScalEx(Out h, int n, In alpha, int at, Out x, int xt, int dx) { return scale(h, n, alpha, bytes_of(at), x, dx, bytes_of(xt)); }
int cublasNrm2Ex(Out h, int n, In x, int xt, int dx, Out result, int rt) { return reduce(h, n, x, dx, bytes_of(xt), result, bytes_of(rt)); }

int cublasSetVector(int n, int size, In x, int dx, Out y, int dy) { return transfer(1, n, size, x, dx, y, dy, true); }
int cublasGetVector(int n, int size, In x, int dx, Out y, int dy) { return transfer(1, n, size, x, dx, y, dy, false); }
int cublasSetMatrix(int m, int n, int size, In a, int lda, Out b, int ldb) { return transfer(m, n, size, a, lda, b, ldb, true); }
int cublasGetMatrix(int m, int n, int size, In a, int lda, Out b, int ldb) { return transfer(m, n, size, a, lda, b, ldb, false); }
int cublasSetVectorAsync(int n, int size, In x, int dx, Out y, int dy) {
  return __fp_at_once(cublasSetVector(n, size, x, dx, y, dy));
}
int cublasGetVectorAsync(int n, int size, In x, int dx, Out y, int dy) {
  return __fp_at_once(cublasGetVector(n, size, x, dx, y, dy));
}
int cublasSetMatrixAsync(int m, int n, int size, In a, int lda, Out b, int ldb) {
  return __fp_at_once(cublasSetMatrix(m, n, size, a, lda, b, ldb));
}
int cublasGetMatrixAsync(int m, int n, int size, In a, int lda, Out b, int ldb) {
  return __fp_at_once(cublasGetMatrix(m, n, size, a, lda, b, ldb));
}
int cublasGetStream_v2(Out, Out* stream) { return __fp_write(stream, sizeof *stream), 0; }
int cublasGetMathMode(Out, int* mode) { return __fp_write(mode, sizeof *mode), 0; }
int cublasGetVersion_v2(Out, int* version) { return __fp_write(version, sizeof *version), 0; }
int cublasSetWorkspace_v2(Out, Out workspace, size_t bytes) { return __fp_write(workspace, bytes, FP_DEVICE), 0; }
size_t cublasGetCudartVersion() { return __fp_unknown(); }
const char* cublasGetStatusString() { return "status"; }
const char* cublasGetStatusName() { return "status"; }

int cublasCreate_v2(Out* handle) { return *handle = &own_handle, handles = handles ? 2 : 1, 0; }
int cublasSetPointerMode_v2(Out, int mode) { return on_device = mode, ever_on_device |= mode, 0; }
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetAtomicsMode)
}
