// Serves: cublas(?!Lt)
// The buffers that cuBLAS demands. Matrices are column-major.
#include "closed.h"

typedef const void* In;
typedef void* Out;
typedef long long Long;
enum { INVALID_VALUE = 7, COMPUTE_16F = 64, COMPUTE_32F = 68, COMPUTE_64F = 70 };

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

// All handles are one object, so the pointer mode is known only if no other can be meant, or none has been changed.
static char own_handle;
static int handles, on_device, ever_on_device;

static void scalar(In handle, In value, size_t bytes, bool writes = false) {
  if (!handles || handle != &own_handle || (handles > 1 && ever_on_device)) {
    __fp_note("the scalars of cuBLAS are on the side that the handle's pointer mode says");
    writes ? __fp_write((Out)value, bytes, FP_ANY) : __fp_read(value, bytes, FP_ANY);
  } else if (on_device) {
    writes ? __fp_write((Out)value, bytes, FP_DEVICE) : __fp_read(value, bytes, FP_DEVICE);
  } else {
    writes ? __fp_write((Out)value, bytes, FP_HOST) : __fp_read(value, bytes, FP_HOST);
  }
}

struct Scalars {
  In handle, alpha, beta;
  size_t bytes;

  void touch() const { scalar(handle, alpha, bytes), scalar(handle, beta, bytes); }
};

// Of alpha and beta, by the cublasComputeType_t and the result's type.
static size_t scalar_bytes(int compute, int result) {
  const size_t real = compute / 2 == COMPUTE_16F / 2 ? 2 : compute / 2 == COMPUTE_64F / 2 ? 8 : 4;  // each has a pedantic twin
  return result == CUDA_C_32F || result == CUDA_C_64F ? 2 * real : real;
}

static void vector(In x, int n, int step, size_t element, bool writes, FpSide side = FP_DEVICE) {
  if (n > 0) __fp_strided(x, writes, side, element, 1, n, step < 0 ? -(Long)step : step);
}

static int gemm(const Scalars& scalars, int m, int n, int k, const Matrix& a, const Matrix& b, const Matrix& c, int batch = 1) {
  if (m < 0 || n < 0 || k < 0 || batch < 0 || !a.fits(m, k) || !b.fits(k, n) || !c.fits(m, n)) return INVALID_VALUE;
  if (!m || !n || !batch) return 0;
  scalars.touch();
  if (k) a.touch(m, k, batch, false), b.touch(k, n, batch, false);
  c.touch(m, n, batch, true);
  return 0;
}

template <class T>
static T entry(T const* table, int i) {
  T found;
  __fp_copy(&found, table + i, sizeof found, FP_HOST, FP_DEVICE);
  return found;
}

static int pair(int n, In x, int x_step, bool writes_x, In y, int y_step, bool writes_y, size_t element) {
  vector(x, n, x_step, element, writes_x), vector(y, n, y_step, element, writes_y);
  return 0;
}

static int reduce(In handle, int n, In x, int step, size_t element, Out result, size_t bytes) {
  if (step > 0) vector(x, n, step, element, false);
  scalar(handle, result, bytes, true);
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
#define BATCHES(T, size)                                                                                                  \
  int cublas##T##gemmStridedBatched(Out h, int ta, int tb, int m, int n, int k, In alpha, In a, int lda, Long sa, In b,   \
                                    int ldb, Long sb, In beta, Out c, int ldc, Long sc, int batch) {                      \
    return gemm({h, alpha, beta, size}, m, n, k, {a, size, ta, lda, sa}, {b, size, tb, ldb, sb}, {c, size, 0, ldc, sc},   \
                batch);                                                                                                   \
  }                                                                                                                       \
  int cublas##T##gemmBatched(Out h, int ta, int tb, int m, int n, int k, In alpha, const In* a, int lda, const In* b,     \
                             int ldb, In beta, const In* c, int ldc, int batch) {                                         \
    for (int i = 0; i < batch; ++i)                                                                                       \
      if (gemm({h, alpha, beta, size}, m, n, k, {entry(a, i), size, ta, lda}, {entry(b, i), size, tb, ldb},               \
               {entry(c, i), size, 0, ldc}))                                                                              \
        return INVALID_VALUE;                                                                                             \
    return 0;                                                                                                             \
  }
#define LEVELS(T, size)                                                                                                   \
  GEMM(cublas##T##gemm_v2, size)                                                                                          \
  BATCHES(T, size)                                                                                                        \
  int cublas##T##axpy_v2(Out h, int n, In alpha, In x, int dx, Out y, int dy) {                                           \
    return n > 0 ? scalar(h, alpha, size), pair(n, x, dx, 0, y, dy, 1, size) : 0;                                         \
  }                                                                                                                       \
  int cublas##T##copy_v2(Out, int n, In x, int dx, Out y, int dy) { return pair(n, x, dx, 0, y, dy, 1, size); }           \
  int cublas##T##swap_v2(Out, int n, Out x, int dx, Out y, int dy) { return pair(n, x, dx, 1, y, dy, 1, size); }          \
  int cublas##T##scal_v2(Out h, int n, In alpha, Out x, int dx) {                                                         \
    return n > 0 && dx > 0 ? scalar(h, alpha, size), vector(x, n, dx, size, true), 0 : 0;                                 \
  }                                                                                                                       \
  int cublas##T##gemv_v2(Out h, int t, int m, int n, In alpha, In a, int lda, In x, int dx, In beta, Out y, int dy) {     \
    if (m < 0 || n < 0 || lda < m || lda < 1 || !dx || !dy) return INVALID_VALUE;                                         \
    if (!m || !n) return 0;                                                                                               \
    Scalars{h, alpha, beta, size}.touch(), Matrix{a, size, 0, lda}.touch(m, n, 1, false);                                 \
    return vector(x, t ? m : n, dx, size, false), vector(y, t ? n : m, dy, size, true), 0;                                \
  }                                                                                                                       \
  int cublas##T##geam(Out h, int ta, int tb, int m, int n, In alpha, In a, int lda, In beta, In b, int ldb, Out c,        \
                      int ldc) {                                                                                          \
    const Matrix x{a, size, ta, lda}, y{b, size, tb, ldb}, z{c, size, 0, ldc};                                            \
    if (m < 0 || n < 0 || !x.fits(m, n) || !y.fits(m, n) || !z.fits(m, n)) return INVALID_VALUE;                          \
    if (!m || !n) return 0;                                                                                               \
    if (a) x.touch(m, n, 1, false);                                                                                       \
    if (b) y.touch(m, n, 1, false);                                                                                       \
    return Scalars{h, alpha, beta, size}.touch(), z.touch(m, n, 1, true), 0;                                              \
  }                                                                                                                       \
  int cublas##T##trsm_v2(Out h, int right, int, int, int, int m, int n, In alpha, In a, int lda, Out b, int ldb) {        \
    const int k = right ? n : m;                                                                                          \
    if (m < 0 || n < 0 || lda < k || ldb < m) return INVALID_VALUE;                                                       \
    if (!m || !n) return 0;                                                                                               \
    scalar(h, alpha, size);                                                                                               \
    return Matrix{a, size, 0, lda}.touch(k, k, 1, false), Matrix{b, size, 0, ldb}.touch(m, n, 1, true), 0;                \
  }
#define REAL(T, t, size)                                                                                                  \
  LEVELS(T, size)                                                                                                         \
  int cublas##T##dot_v2(Out h, int n, In x, int dx, In y, int dy, Out result) {                                           \
    return pair(n, x, dx, 0, y, dy, 0, size), reduce(h, 0, x, 0, size, result, size);                                     \
  }                                                                                                                       \
  int cublas##T##ger_v2(Out h, int m, int n, In alpha, In x, int dx, In y, int dy, Out a, int lda) {                      \
    if (m < 0 || n < 0 || lda < m || lda < 1 || !dx || !dy) return INVALID_VALUE;                                         \
    if (!m || !n) return 0;                                                                                               \
    scalar(h, alpha, size), vector(x, m, dx, size, false), vector(y, n, dy, size, false);                                 \
    return Matrix{a, size, 0, lda}.touch(m, n, 1, true), 0;                                                               \
  }                                                                                                                       \
  int cublas##T##syrk_v2(Out h, int, int t, int n, int k, In alpha, In a, int lda, In beta, Out c, int ldc) {             \
    return gemm({h, alpha, beta, size}, n, n, k, {a, size, t, lda}, {a, size, !t, lda}, {c, size, 0, ldc});               \
  }                                                                                                                       \
  int cublas##T##nrm2_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, size); }      \
  int cublas##T##asum_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, size); }      \
  int cublasI##t##amax_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, 4); }        \
  int cublasI##t##amin_v2(Out h, int n, In x, int dx, Out result) { return reduce(h, n, x, dx, size, result, 4); }

extern "C" {
REAL(S, s, 4)
REAL(D, d, 8)
LEVELS(C, 8)
LEVELS(Z, 16)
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
  vector(x, n, dx, bytes_of(xt), false), vector(y, n, dy, bytes_of(yt), false);
  return reduce(h, 0, x, 0, 1, result, bytes_of(rt));
}

int cublasSetVector(int n, int size, In x, int dx, Out y, int dy) { return transfer(1, n, size, x, dx, y, dy, true); }
int cublasGetVector(int n, int size, In x, int dx, Out y, int dy) { return transfer(1, n, size, x, dx, y, dy, false); }
int cublasSetMatrix(int m, int n, int size, In a, int lda, Out b, int ldb) { return transfer(m, n, size, a, lda, b, ldb, true); }
int cublasGetMatrix(int m, int n, int size, In a, int lda, Out b, int ldb) { return transfer(m, n, size, a, lda, b, ldb, false); }
int cublasSetWorkspace_v2(Out, Out workspace, size_t bytes) { return __fp_write(workspace, bytes, FP_DEVICE), 0; }
const char* cublasGetStatusString() { return "status"; }
const char* cublasGetStatusName() { return "status"; }

int cublasCreate_v2(Out* handle) { return *handle = &own_handle, handles = handles ? 2 : 1, 0; }
int cublasSetPointerMode_v2(Out, int mode) { return on_device = mode, ever_on_device |= mode, 0; }
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetAtomicsMode)
}
