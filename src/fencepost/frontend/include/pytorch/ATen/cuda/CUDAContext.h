// The real header brings in cuBLAS, cuSPARSE and cuSOLVER. A file that uses them is compiled again with it.
#pragma once
#ifdef FENCEPOST_WHOLE_CUDA_CONTEXT
#include_next <ATen/cuda/CUDAContext.h>
#else
#include <ATen/cuda/Exceptions.h>

namespace at::cuda {
cudaDeviceProp* getCurrentDeviceProperties();
cudaDeviceProp* getDeviceProperties(c10::DeviceIndex device);
int warp_size();
inline int64_t getNumGPUs() { return c10::cuda::device_count(); }
inline bool is_available() { return c10::cuda::device_count() > 0; }
}  // namespace at::cuda
#endif
