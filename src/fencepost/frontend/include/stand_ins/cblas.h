/* Stands for cblas.h where it is missing, in C and C++. `library/cblas.cpp` has the contracts. */
#pragma once
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
typedef enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor } CBLAS_ORDER, CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans } CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower } CBLAS_UPLO;

#define FP_BLAS(s, T)                                                                                                   \
  void cblas_##s##scal(int, T, T*, int), cblas_##s##copy(int, const T*, int, T*, int);                                  \
  void cblas_##s##swap(int, T*, int, T*, int), cblas_##s##axpy(int, T, const T*, int, T*, int);                         \
  T cblas_##s##nrm2(int, const T*, int), cblas_##s##asum(int, const T*, int);                                           \
  T cblas_##s##dot(int, const T*, int, const T*, int);                                                                  \
  size_t cblas_i##s##amax(int, const T*, int);                                                                          \
  void cblas_##s##gemv(CBLAS_ORDER, CBLAS_TRANSPOSE, int, int, T, const T*, int, const T*, int, T, T*, int);            \
  void cblas_##s##ger(CBLAS_ORDER, int, int, T, const T*, int, const T*, int, T*, int);                                 \
  void cblas_##s##syrk(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int, int, T, const T*, int, T, T*, int);               \
  void cblas_##s##gemm(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, int, int, int, T, const T*, int, const T*, int, T, T*, int);
FP_BLAS(s, float)
FP_BLAS(d, double)
#undef FP_BLAS
#ifdef __cplusplus
}
#endif
