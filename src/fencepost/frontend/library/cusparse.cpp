// Serves: cusparse
// cuSPARSE's generic API. The lengths of a matrix's arrays are checked, and the indices in them are not.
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

static size_t workspace(const Sparse* a, int operation, int algorithm) {
  const Long key[] = {a->rows, a->columns, a->entries, operation, algorithm};
  return __fp_secret("cusparse_workspace", 0, 1ll << 32, key, 5);
}

static int multiply(const Sparse* a, const Array* x, const Array* y, Out buffer, size_t bytes) {
  a->read(), x->touch(false), y->touch(true);
  return __fp_write(buffer, bytes, FP_DEVICE), 0;
}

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
int cusparseSpMM_bufferSize(PRODUCTS, size_t* bytes) { return *bytes = workspace(a, op, 100 + algorithm), 0; }
int cusparseSpMV(PRODUCT, Out buffer) { return multiply(a, x, y, buffer, workspace(a, op, algorithm)); }
int cusparseSpMM(PRODUCTS, Out buffer) { return multiply(a, x, y, buffer, workspace(a, op, 100 + algorithm)); }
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
