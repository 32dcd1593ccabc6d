// Stands for cutil.h and cutil_inline.h, the samples' helpers up to CUDA 4.
#pragma once
#include <stand_ins/samples_cuda.h>

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
// Some programs leave out the semicolon after the macros in capitals, which are statements.
#define CUDA_SAFE_CALL(call) { checkCudaErrors(call); }
#define CUDA_SAFE_CALL_NO_SYNC CUDA_SAFE_CALL
#define CU_SAFE_CALL CUDA_SAFE_CALL
#define CUFFT_SAFE_CALL CUDA_SAFE_CALL
#define CUT_SAFE_CALL(call) { if (!(call)) exit(EXIT_FAILURE); }
#define CUT_SAFE_MALLOC CUT_SAFE_CALL
#define CUT_CONDITION CUT_SAFE_CALL
#define CUT_CHECK_ERROR(message) { getLastCudaError(message); }
#define CUT_DEVICE_INIT(...) {}
#define CUT_EXIT(argc, argv) exit(EXIT_SUCCESS);
#define CUT_BANK_CHECKER(array, index) array[index]
#define cutilSafeCall checkCudaErrors
#define cutilSafeCallNoSync checkCudaErrors
#define cutilDrvSafeCall checkCudaErrors
#define cufftSafeCall checkCudaErrors
#define cutilCheckError(call) __fp_samples::succeed(!(call))
#define cutilSafeMalloc cutilCheckError
#define cutilCondition cutilCheckError
#define cutilCheckMsg getLastCudaError
#define cutilSafeThreadSync() checkCudaErrors(cudaDeviceSynchronize())
#define cutilDeviceSynchronize cudaDeviceSynchronize
#define cutilDeviceReset cudaDeviceReset
#define cutilBankChecker CUT_BANK_CHECKER
#define cutilExit(argc, argv) exit(EXIT_SUCCESS)

enum CUTBoolean { CUTFalse, CUTTrue };
inline int cutGetMaxGflopsDeviceId() { return 0; }
inline int cutilDeviceInit(int argc, char** argv) { return 0; }
inline int cutilChooseCudaDevice(int argc, char** argv) { return 0; }
inline char* cutFindFilePath(const char* name, const char* program) { return strdup(name); }
inline void cutFree(void* block) { free(block); }

inline CUTBoolean cutCreateTimer(unsigned* timer) { return *timer = 1, CUTTrue; }
inline CUTBoolean cutDeleteTimer(unsigned) { return CUTTrue; }
inline CUTBoolean cutStartTimer(unsigned) { return CUTTrue; }
inline CUTBoolean cutStopTimer(unsigned) { return CUTTrue; }
inline CUTBoolean cutResetTimer(unsigned) { return CUTTrue; }
inline float cutGetTimerValue(unsigned) { return __fp_unknown_real(); }
inline float cutGetAverageTimerValue(unsigned) { return __fp_unknown_real(); }

// A variable keeps its value if its option is not given.
inline CUTBoolean cutCheckCmdLineFlag(int argc, const char** argv, const char* name) {
  return CUTBoolean(__fp_samples::has_flag(argc, argv, name));
}
inline CUTBoolean cutGetCmdLineArgumenti(int argc, const char** argv, const char* name, int* value) {
  if (!cutCheckCmdLineFlag(argc, argv, name)) return CUTFalse;
  *value = __fp_samples::integer<true>(argc, argv, name);
  return CUTTrue;
}
inline CUTBoolean cutGetCmdLineArgumentf(int argc, const char** argv, const char* name, float* value) {
  const char* rest = __fp_samples::last<true>(argc, argv, name);
  if (rest) *value = __fp_samples::real(rest);
  return rest ? CUTTrue : CUTFalse;
}
inline CUTBoolean cutGetCmdLineArgumentstr(int argc, const char** argv, const char* name, char** value) {
  const char* rest = __fp_samples::last<true>(argc, argv, name);
  *value = rest ? strdup(rest + (*rest == '=')) : nullptr;
  return rest ? CUTTrue : CUTFalse;
}

#define FP_CUT_IMAGES(T, suffix)                                                                 \
  inline CUTBoolean cutLoadPGM##suffix(const char* name, T** data, unsigned* w, unsigned* h) {   \
    return CUTBoolean(__fp_samples::load(name, data, w, h, 1, true));                            \
  }                                                                                              \
  inline CUTBoolean cutSavePGM##suffix(const char*, T* data, unsigned w, unsigned h) {           \
    return CUTBoolean(__fp_samples::save(data, w, h, 1));                                        \
  }
FP_CUT_IMAGES(float, f)
FP_CUT_IMAGES(unsigned char, ub)
FP_CUT_IMAGES(unsigned, i)

#define FP_CUT_COMPARE(T, name)                                                                             \
  inline CUTBoolean name(const T* a, const T* b, unsigned count, float epsilon = 0, float threshold = 0) {  \
    return CUTBoolean(__fp_samples::compare(a, b, count));                                                  \
  }
FP_CUT_COMPARE(float, cutComparef)
FP_CUT_COMPARE(float, cutComparefe)
FP_CUT_COMPARE(float, cutComparefet)
FP_CUT_COMPARE(float, cutCompareL2fe)
FP_CUT_COMPARE(int, cutComparei)
FP_CUT_COMPARE(unsigned char, cutCompareub)
