// Serves: cusparse
// cuSPARSE's generic API and incomplete factorisations. The lengths of a matrix's arrays are checked, and the indices in them are not.
#include "closed.h"

typedef const void* In;
typedef void* Out;
typedef long long Long;

struct Array {
  In data;
  size_t bytes;
  void touch(bool writes) const { writes ? __fp_write((Out)data, bytes, FP_DEVICE) : __fp_read(data, bytes, FP_DEVICE); }
};

struct Sparse {
  Long rows, columns, entries;
  Array first, second, values;
  void read() const {
    __fp_note("the indices of a matrix that cuSPARSE is given lie inside that matrix");
    first.touch(false), second.touch(false), values.touch(false);
  }
};

// Of a cusparseIndexType_t.
static size_t index_bytes(int type) { return type == 1 ? 2 : type == 2 ? 4 : 8; }

// `dense` is an operand whose width the matrix does not settle.
static size_t workspace(const Sparse* a, int operation, int algorithm, const Array* dense = nullptr) {
  const Long key[] = {a->rows, a->columns, a->entries, (Long)a->second.bytes, (Long)a->values.bytes,
                      operation, algorithm, dense ? (Long)dense->bytes : 0};
  return __fp_secret_of("cusparse_workspace", 0, 1ll << 32, key);
}

static int multiply(const Sparse* a, const Array* x, const Array* y, Out buffer, size_t bytes) {
  a->read(), x->touch(false), y->touch(true);
  return __fp_write(buffer, bytes, FP_DEVICE), 0;
}

// A triangular solve uses the buffer that its analysis was given.
struct Solver {
  Array buffer;
};

static int solve(const Sparse* a, const Array* x, const Array* y, const Solver* solver) {
  return multiply(a, x, y, (Out)solver->buffer.data, solver->buffer.bytes);
}

static int analyse(const Sparse* a, Solver* solver, Out buffer, size_t bytes) {
  return a->read(), solver->buffer = {buffer, bytes}, solver->buffer.touch(true), 0;
}

// Of a sparse vector and a dense one, either of which may be written.
static int mix(const Sparse* x, bool writes_x, const Array* y, bool writes_y) {
  return x->read(), x->values.touch(writes_x), y->touch(writes_y), 0;
}

// An incomplete factorisation overwrites the values of a CSR matrix with 32-bit indices.
static size_t factor_room(int rows, int entries, size_t element, int kind) {
  const Long key[] = {rows, entries, (Long)element, kind};
  return __fp_secret_of("cusparse_workspace", 0, (1ll << 31) - 1, key);
}

static int factor(int rows, int n, Out values, size_t element, In starts, In columns, Out buffer, int kind) {
  const Sparse a{rows, rows, n, {starts, (rows + 1ul) * 4}, {columns, n * 4ul}, {values, n * element}};
  return a.read(), a.values.touch(true), __fp_write(buffer, factor_room(rows, n, element, kind), FP_DEVICE), 0;
}

#define CSR Out, int rows, int n, In, Out values, In starts, In columns, Out
#define FACTORS(name, size, kind)                                                                                    \
  int name##_bufferSize(CSR, int* bytes) { return *bytes = factor_room(rows, n, size, kind), 0; }                    \
  int name##_analysis(CSR, int, Out buffer) { return factor(rows, n, values, size, starts, columns, buffer, kind); } \
  int name(CSR, int, Out buffer) { return factor(rows, n, values, size, starts, columns, buffer, kind); }
#define INCOMPLETE(name, Name, kind)                                             \
  FACTORS(cusparseS##name, 4, kind) FACTORS(cusparseD##name, 8, kind)            \
  FACTORS(cusparseC##name, 8, kind) FACTORS(cusparseZ##name, 16, kind)           \
  MAKES_HANDLE(cusparseCreate##Name##Info) SUCCEEDS(cusparseDestroy##Name##Info) \
  int cusparseX##name##_zeroPivot(Out, Out, int* row) { return __fp_write(row, sizeof *row, FP_ANY), 0; }
#define TRIANGLE Out, int op, In, const Sparse *a, const Array *x, const Array *y, int, int, Solver *solver
#define TRIANGLES Out, int op, int, In, const Sparse *a, const Array *x, const Array *y, int, int, Solver *solver
#define SOLVER(name, ARGUMENTS, kind)                                                                       \
  int name##_createDescr(Solver** made) { return make(made); }                                              \
  int name##_destroyDescr(Out solver) { return free(solver), 0; }                                           \
  int name##_bufferSize(ARGUMENTS, size_t* bytes) { return *bytes = workspace(a, op, kind, y), 0; }         \
  int name##_analysis(ARGUMENTS, Out buffer) { return analyse(a, solver, buffer, workspace(a, op, kind, y)); } \
  int name##_solve(ARGUMENTS) { return solve(a, x, y, solver); }
#define SAMPLED Out, int op, int, In, const Array *x, const Array *y, In, const Sparse *a, int, int
#define MATRIX Sparse **made, Long rows, Long columns, Long n, In first, In second, In values
#define PRODUCT Out, int op, In, const Sparse *a, const Array *x, In, const Array *y, int, int algorithm
#define PRODUCTS Out, int op, int, In, const Sparse *a, const Array *x, In, const Array *y, int, int algorithm

extern "C" {
int cusparseCreateCsr(MATRIX, int offsets, int indices, int, int type) {
  return make(made, {rows, columns, n, {first, (rows + 1) * index_bytes(offsets)}, {second, n * index_bytes(indices)}, {values, n * bytes_of(type)}});
}

int cusparseCreateCsc(MATRIX, int offsets, int indices, int, int type) {
  return make(made, {rows, columns, n, {first, (columns + 1) * index_bytes(offsets)}, {second, n * index_bytes(indices)}, {values, n * bytes_of(type)}});
}

int cusparseCreateCoo(MATRIX, int indices, int, int type) {
  return make(made, {rows, columns, n, {first, n * index_bytes(indices)}, {second, n * index_bytes(indices)}, {values, n * bytes_of(type)}});
}

int cusparseCreateDnVec(Array** made, Long n, In values, int type) { return make(made, {values, n * bytes_of(type)}); }

int cusparseCreateDnMat(Array** made, Long rows, Long columns, Long leading, In values, int type, int order) {
  const bool by_columns = order == 1;
  const Long count = rows && columns ? ((by_columns ? columns : rows) - 1) * leading + (by_columns ? rows : columns) : 0;
  return make(made, {values, count * bytes_of(type)});
}

int cusparseDestroySpMat(Out matrix) { return free(matrix), 0; }
int cusparseDestroyDnVec(Out vector) { return free(vector), 0; }
int cusparseDestroyDnMat(Out matrix) { return free(matrix), 0; }
int cusparseSpMV_bufferSize(PRODUCT, size_t* bytes) { return *bytes = workspace(a, op, algorithm), 0; }
int cusparseSpMM_bufferSize(PRODUCTS, size_t* bytes) { return *bytes = workspace(a, op, 100 + algorithm, y), 0; }
int cusparseSpMV(PRODUCT, Out buffer) { return multiply(a, x, y, buffer, workspace(a, op, algorithm)); }
int cusparseSpMM(PRODUCTS, Out buffer) { return multiply(a, x, y, buffer, workspace(a, op, 100 + algorithm, y)); }
int cusparseSpMV_preprocess(PRODUCT, Out buffer) { return a->read(), __fp_write(buffer, workspace(a, op, algorithm), FP_DEVICE), 0; }
int cusparseSpMM_preprocess(PRODUCTS, Out buffer) { return a->read(), __fp_write(buffer, workspace(a, op, 100 + algorithm, y), FP_DEVICE), 0; }
SOLVER(cusparseSpSV, TRIANGLE, 200)
SOLVER(cusparseSpSM, TRIANGLES, 300)
INCOMPLETE(csrilu02, Csrilu02, 0)
INCOMPLETE(csric02, Csric02, 1)

int cusparseSDDMM_bufferSize(SAMPLED, size_t* bytes) { return *bytes = workspace(a, op, 400, x), 0; }
int cusparseSDDMM_preprocess(SAMPLED, Out buffer) { return a->read(), __fp_write(buffer, workspace(a, op, 400, x), FP_DEVICE), 0; }

int cusparseSDDMM(SAMPLED, Out buffer) {
  return x->touch(false), mix(a, true, y, false), __fp_write(buffer, workspace(a, op, 400, x), FP_DEVICE), 0;
}

int cusparseSparseToDense_bufferSize(Out, const Sparse* a, In, int, size_t* bytes) { return *bytes = workspace(a, 0, 500), 0; }

int cusparseSparseToDense(Out, const Sparse* a, const Array* y, int, Out buffer) {
  return mix(a, false, y, true), __fp_write(buffer, workspace(a, 0, 500), FP_DEVICE), 0;
}

int cusparseCreateSpVec(Sparse** made, Long size, Long n, In indices, In values, int index_type, int, int type) {
  return make(made, {size, 1, n, {}, {indices, n * index_bytes(index_type)}, {values, n * bytes_of(type)}});
}

int cusparseDestroySpVec(Out vector) { return free(vector), 0; }
int cusparseAxpby(Out, In, const Sparse* x, In, const Array* y) { return mix(x, false, y, true); }
int cusparseScatter(Out, const Sparse* x, const Array* y) { return mix(x, false, y, true); }
int cusparseGather(Out, const Array* y, const Sparse* x) { return mix(x, true, y, false); }
int cusparseSpVV_bufferSize(Out, int op, const Sparse* x, In, In, int, size_t* bytes) { return *bytes = workspace(x, op, 600), 0; }

int cusparseSpVV(Out, int op, const Sparse* x, const Array* y, Out result, int type, Out buffer) {
  __fp_write(result, bytes_of(type), FP_ANY), __fp_write(buffer, workspace(x, op, 600), FP_DEVICE);
  return mix(x, false, y, false);
}

int cusparseDnVecSetValues(Array* x, In values) { return x->data = values, 0; }
int cusparseDnMatSetValues(Array* x, In values) { return x->data = values, 0; }
int cusparseSpMatSetValues(Sparse* a, In values) { return a->values.data = values, 0; }
const char* cusparseGetErrorString() { return "status"; }
const char* cusparseGetErrorName() { return "status"; }

MAKES_HANDLE(cusparseCreate)
MAKES_HANDLE(cusparseCreateMatDescr)
SUCCEEDS(cusparseDestroy)
SUCCEEDS(cusparseDestroyMatDescr)
SUCCEEDS(cusparseSetStream)
SUCCEEDS(cusparseSetPointerMode)
SUCCEEDS(cusparseSetMatType)
SUCCEEDS(cusparseSetMatIndexBase)
SUCCEEDS(cusparseSetMatFillMode)
SUCCEEDS(cusparseSetMatDiagType)
SUCCEEDS(cusparseSpMatSetAttribute)
}
