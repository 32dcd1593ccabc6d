// The form that CUDA 13 gave to cuCtxCreate. It leaves out the runtime's header, whose macros some helpers look for.
#pragma once
#include <cuda.h>

#if defined(__cplusplus) && CUDA_VERSION < 13000
inline CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  return cuCtxCreate_v4(context, parameters, flags, device);
}
#endif
