// Serves: cuMem(Address|Create|Release|Map|Unmap|SetAccess|GetAllocation)
// The driver's virtual memory. A reserved range is one buffer, which is right only where all of it is opened at once.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "contract.h"

static CUresult within(CUdeviceptr start, size_t bytes) { return __fp_write((void*)start, bytes, FP_DEVICE), CUDA_SUCCESS; }

extern "C" {
CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp*, CUmemAllocationGranularity_flags) {
  __fp_note("virtual memory is mapped in units of 2 MiB");
  return *bytes = 2 << 20, CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t, CUdeviceptr, unsigned long long) {
  __fp_note("a range from cuMemAddressReserve is used only while it is mapped and open to the device");
  return (CUresult)cudaMalloc((void**)start, bytes);
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc* ways, size_t count) {
  if (__fp_offset((void*)start) || bytes < __fp_extent((void*)start))
    __fp_doubt("only a part of a reserved range is opened, and accesses are checked against the whole");
  for (size_t i = 0; i < count; ++i)
    if (ways[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE) __fp_doubt("a reserved range is not opened for writing");
  return __fp_read((void*)start, bytes, FP_DEVICE), CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t, const CUmemAllocationProp*, unsigned long long) {
  return __fp_write(handle, sizeof *handle), CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* found, CUmemGenericAllocationHandle) {
  return __fp_write(found, sizeof *found), CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t, CUmemGenericAllocationHandle, unsigned long long) { return within(start, bytes); }
CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) { return within(start, bytes); }
CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }
CUresult cuMemAddressFree(CUdeviceptr start, size_t) { return (CUresult)cudaFree((void*)start); }
}
