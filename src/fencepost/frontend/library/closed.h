// For the contracts of NVIDIA's closed libraries. They declare no library header, so none has to be installed.
#pragma once
#include <library_types.h>
#include <stdlib.h>

#include "contract.h"

#define SUCCEEDS(name) \
  int name() { return 0; }
// A handle that is only ever compared with null and passed back.
#define MAKES_HANDLE(name)  \
  int name(void** handle) { \
    static char record;     \
    *handle = &record;      \
    return 0;               \
  }

template <class Record>
static int make(Record** handle, const Record& record = Record()) {
  *handle = (Record*)malloc(sizeof record);
  **handle = record;
  return 0;
}

static inline size_t bytes_of(int type) {
  switch (type) {
    case CUDA_R_8I: case CUDA_R_8U: case CUDA_R_8F_E4M3: case CUDA_R_8F_E5M2: return 1;
    case CUDA_R_16F: case CUDA_R_16BF: case CUDA_R_16I: case CUDA_R_16U: case CUDA_C_8I: case CUDA_C_8U: return 2;
    case CUDA_R_32F: case CUDA_R_32I: case CUDA_R_32U: case CUDA_C_16F: case CUDA_C_16BF: return 4;
    case CUDA_R_64F: case CUDA_R_64I: case CUDA_R_64U: case CUDA_C_32F: case CUDA_C_32I: return 8;
    case CUDA_C_64F: return 16;
  }
  __fp_unsupported("a library is given a data type whose size is not known");
  return 1;
}
