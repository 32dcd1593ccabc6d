// Serves: cuMem(Address|Create|Release|Map|Unmap|SetAccess|GetAllocation)
// The driver's virtual memory. A reserved range is one buffer, which is right only where it is reserved, mapped and
// opened whole, in that order and before the next one, and is never mapped again.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "contract.h"

// The latest range, while it waits to be mapped, and then to be opened.
static void *reserved, *mapped;

static bool is_whole(CUdeviceptr start, size_t bytes, void* expected) {
  const bool is = (void*)start == expected && !__fp_offset(expected) && bytes == __fp_extent(expected);
  if (!is) __fp_unsupported("a reserved range is mapped, opened or unmapped in parts or out of turn");
  return is;
}

extern "C" {
CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp*, CUmemAllocationGranularity_flags) {
  __fp_note("virtual memory is mapped in units of 2 MiB");
  return *bytes = 2 << 20, CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t, CUdeviceptr, unsigned long long) {
  cudaMalloc(&reserved, bytes);
  __fp_usable(reserved, false);
  return *start = (CUdeviceptr)reserved, CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t, CUmemGenericAllocationHandle, unsigned long long) {
  if (is_whole(start, bytes, reserved)) mapped = reserved;
  return reserved = nullptr, CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc* ways, size_t count) {
  if (is_whole(start, bytes, mapped) && count) __fp_usable(mapped, true);
  for (size_t i = 0; i < count; ++i)
    if (ways[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE) __fp_doubt("a reserved range is not opened for writing");
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t, const CUmemAllocationProp*, unsigned long long) {
  return __fp_write(handle, sizeof *handle), CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* found, CUmemGenericAllocationHandle) {
  return __fp_write(found, sizeof *found), CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
  if (is_whole(start, bytes, (void*)start)) cudaFree((void*)start);
  return mapped = nullptr, CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }
CUresult cuMemAddressFree(CUdeviceptr, size_t) { return reserved = mapped = nullptr, CUDA_SUCCESS; }
}
