// Stands for helper_cuda.h of the CUDA samples.
#pragma once
#include <cuda_runtime.h>
#include <stand_ins/samples_string.h>

#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define DEVICE_RESET cudaDeviceReset();
#define checkCudaErrors(call) __fp_samples::succeed(call)
#define getLastCudaError(message) __fp_samples::succeed(cudaGetLastError())
#define printLastCudaError(message) ((void)cudaGetLastError())

namespace __fp_samples {
template <class Status> void succeed(Status status) {
  if (status) exit(EXIT_FAILURE);
}
}  // namespace __fp_samples

template <class Status> const char* _cudaGetErrorEnum(Status) { return "an error"; }
inline const char* _ConvertSMVer2ArchName(int major, int minor) { return "an architecture"; }
inline int _ConvertSMVer2Cores(int major, int minor) { return major == 7 || (!minor && (major == 6 || major == 8)) ? 64 : 128; }
inline int ftoi(float value) { return value + (value >= 0 ? 0.5 : -0.5); }
inline int gpuGetMaxGflopsDeviceId() { return 0; }
inline int gpuDeviceInit(int device) { return device < 0 ? 0 : device; }
inline int findCudaDevice(int argc, const char** argv) { return 0; }
inline bool checkCudaCapabilities(int major, int minor) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  return device.major > major || (device.major == major && device.minor >= minor);
}
