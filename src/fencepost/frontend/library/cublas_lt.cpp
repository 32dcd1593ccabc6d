// Serves: cublasLt
// The buffers that cublasLtMatmul demands. The numbers of attributes are those of cublasLt.h.
#include "closed.h"

typedef const void* In;
typedef void* Out;
typedef long long Long;

struct Layout {
  size_t element;
  Long rows, columns, leading;
  int by_rows = 0, batch = 1;
  Long stride = 0;

  void touch(In data, bool writes) const {
    const Long run = by_rows ? columns : rows, runs = by_rows ? rows : columns;
    if (leading < 0 || stride < 0) __fp_unsupported("a matrix has a negative stride");
    if (run > 0 && runs > 0 && batch > 0) __fp_strided(data, writes, FP_DEVICE, element, run, runs, leading, batch, stride);
  }
};

struct Product {
  In scales[4];
  Out largest;
};

struct Heuristic {
  char algorithm[64];
  size_t workspace;
  int state;
  char rest[20];
};

static int not_followed() { return __fp_unsupported("an attribute of cuBLASLt is not followed"), 0; }

extern "C" {
int cublasLtMatrixLayoutCreate(Layout** made, int type, Long rows, Long columns, Long leading) {
  return make(made, {bytes_of(type), rows, columns, leading});
}

int cublasLtMatrixLayoutSetAttribute(Layout* layout, int which, In value, size_t bytes) {
  __fp_read(value, bytes);
  switch (which) {
    case 1: return (layout->by_rows = *(int*)value) > 1 ? not_followed() : 0;
    case 5: return layout->batch = *(int*)value, 0;
    case 6: return layout->stride = *(Long*)value, 0;
  }
  return not_followed();
}

int cublasLtMatmulDescCreate(Product** made) { return make(made); }

int cublasLtMatmulDescSetAttribute(Product* product, int which, In value, size_t bytes) {
  __fp_read(value, bytes);
  switch (which) {
    case 3: case 4: case 15: case 25: return 0;  // layouts describe the matrices as stored, transposed or not
    case 7: return *(int*)value & ~(1 | 2 | 32) ? not_followed() : 0;  // an epilogue that needs no buffer
    case 17: case 18: case 19: case 20: return product->scales[which - 17] = *(In*)value, 0;
    case 21: return product->largest = *(Out*)value, 0;
  }
  return not_followed();
}

int cublasLtMatmulPreferenceCreate(Long** made) { return make(made); }

int cublasLtMatmulPreferenceSetAttribute(Long* most, int which, In value, size_t bytes) {
  __fp_read(value, bytes);
  if (which == 1) *most = *(Long*)value;
  return 0;
}

int cublasLtMatmulAlgoGetHeuristic(Out, In, In, In, In, In, const Long* most, int wanted, Heuristic* found, int* count) {
  __fp_note("cuBLASLt finds one algorithm, which needs all the workspace that it may have");
  __fp_write(found, wanted * sizeof *found);
  found->workspace = *most, found->state = 0;
  return *count = 1, 0;
}

int cublasLtMatmul(Out, const Product* product, In, In a, const Layout* as, In b, const Layout* bs, In, In c, const Layout* cs,
                   Out d, const Layout* ds, In, Out workspace, size_t bytes) {
  as->touch(a, false), bs->touch(b, false), ds->touch(d, true);
  if (c) cs->touch(c, false);
  for (In scale : product->scales) __fp_read(scale, scale ? 4 : 0, FP_DEVICE);
  __fp_write(product->largest, product->largest ? 4 : 0, FP_DEVICE);
  return __fp_write(workspace, bytes, FP_DEVICE), 0;
}

int cublasLtMatrixLayoutDestroy(Out layout) { return free(layout), 0; }
int cublasLtMatmulDescDestroy(Out product) { return free(product), 0; }
int cublasLtMatmulPreferenceDestroy(Out preference) { return free(preference), 0; }
MAKES_HANDLE(cublasLtCreate)
SUCCEEDS(cublasLtDestroy)
}
