// Serves: cu(Init|Device|Ctx|Mem|Stream|Event|GetError|DriverGet)
// The driver API's devices, contexts and plain memory.
#include <cuda_runtime_api.h>
#include <string.h>

#include "closed.h"

extern "C" {
int cuDriverGetVersion(int* version) { return cudaDriverGetVersion(version); }
int cuDeviceGetCount(int* count) { return cudaGetDeviceCount(count); }
int cuDeviceGet(int* device, int number) { return __fp_is_surely(!__fp_has_peers()) ? cudaGetDevice(device) : (*device = number, 0); }
int cuCtxGetDevice(int* device) { return cudaGetDevice(device); }
int cuDeviceGetAttribute(int* value, cudaDeviceAttr which) { return cudaDeviceGetAttribute(value, which, 0); }
int cuDeviceTotalMem_v2(size_t* total) { return cudaMemGetInfo(nullptr, total); }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return cudaMemGetInfo(free, total); }
int cuGetErrorString(int, const char** text) { return *text = "error", 0; }
int cuGetErrorName(int, const char** text) { return *text = "error", 0; }

int cuDeviceGetName(char* name, int room) {
  if (room < 1) return 1;
  __fp_write(name, room);
  return strcpy(name, room > 3 ? "GPU" : ""), 0;
}

int cuDeviceCanAccessPeer(int* can, int own, int other) { return *can = __fp_has_peers() && own != other, 0; }
int cuCtxPopCurrent_v2(void** context) { return __fp_write(context, context ? sizeof *context : 0), 0; }

int cuDeviceComputeCapability(int* major, int* minor) {
  cuDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor);
  return cuDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor);
}

int cuMemAlloc_v2(void** to, size_t bytes) { return cudaMalloc(to, bytes); }
int cuMemAllocManaged(void** to, size_t bytes) { return cudaMallocManaged(to, bytes); }
int cuMemAllocHost_v2(void** to, size_t bytes) { return cudaMallocHost(to, bytes); }
int cuMemHostAlloc(void** to, size_t bytes) { return cudaMallocHost(to, bytes); }
int cuMemFreeHost(void* data) { return cudaFreeHost(data); }

typedef unsigned long long Address;
int cuMemFree_v2(Address data) { return cudaFree((void*)data); }
int cuMemsetD8_v2(Address to, unsigned char byte, size_t n) { return cudaMemset((void*)to, byte, n); }
int cuMemcpyHtoD_v2(Address to, const void* from, size_t n) { return cudaMemcpy((void*)to, from, n, cudaMemcpyHostToDevice); }
int cuMemcpyDtoH_v2(void* to, Address from, size_t n) { return cudaMemcpy(to, (void*)from, n, cudaMemcpyDeviceToHost); }
int cuMemcpyDtoD_v2(Address to, Address from, size_t n) { return cudaMemcpy((void*)to, (void*)from, n, cudaMemcpyDeviceToDevice); }
int cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t n) { return __fp_at_once(cuMemcpyHtoD_v2(to, from, n)); }
int cuMemcpyDtoHAsync_v2(void* to, Address from, size_t n) { return __fp_at_once(cuMemcpyDtoH_v2(to, from, n)); }
int cuMemcpyDtoDAsync_v2(Address to, Address from, size_t n) { return __fp_at_once(cuMemcpyDtoD_v2(to, from, n)); }
int cuMemsetD32_v2(Address to, unsigned word, size_t n) {
  return word ? __fp_write((void*)to, 4 * n, FP_DEVICE), 0 : cudaMemset((void*)to, 0, 4 * n);
}

MAKES_HANDLE(cuCtxCreate_v2)
MAKES_HANDLE(cuCtxCreate_v4)
MAKES_HANDLE(cuCtxGetCurrent)
MAKES_HANDLE(cuDevicePrimaryCtxRetain)
MAKES_HANDLE(cuStreamCreate)
MAKES_HANDLE(cuEventCreate)
SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuStreamWaitEvent)
int cuEventElapsedTime(float* time) { return __fp_write(time, sizeof *time), 0; }
int cuCtxDestroy_v2() { return cudaDeviceReset(); }
}
