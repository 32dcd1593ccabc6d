// Serves: cuda(MemGetInfo|\w+GetVersion|FuncGetAttributes|Occupancy|Host(R|Unr)egister|\w+Peer|LaunchKernelExC|Stream(AddCall|Attach|IsCapt|GetFlags|GetPrio|Query)|EventQuery|EventRecordWith|Graph(Inst|Destroy|ExecDestroy|Upload)|DeviceGet(Limit|StreamPrio|DefaultMemPool)|MemPool(SetA|TrimTo|Create|Destroy)|StreamSetAttr|CtxReset|Device(GraphMem|GetGraphMem|GetP2P)|GraphExecUpdate|Thread(Get|Set|Exchange)|Device(Get|Set)MemPool|DeviceGet(Cache|SharedMem)Config|DeviceGetPCIBusId|FuncSetSharedMemConfig|InitDevice|StreamGetId|HostGetFlags|MemPoolGetA|MemRangeGetAttribute$|GetSymbolSize|GetDeviceFlags|ChooseDevice)
// The CUDA runtime's queries and callbacks.
#include <cuda_runtime_api.h>

#include "contract.h"

#define SUCCEEDS(name, ...) \
  cudaError_t name(__VA_ARGS__) { return cudaSuccess; }

template <class T>
static cudaError_t give(T* to, long long value) {
  if (to) *to = (T)value;
  return cudaSuccess;
}

static cudaError_t unknown(void* to, size_t bytes) {
  __fp_write(to, to ? bytes : 0);
  return cudaSuccess;
}

static int attribute(cudaDeviceAttr which) {
  int value;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

extern "C" {
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) { return give(device, 0); }
cudaError_t cudaDeviceCanAccessPeer(int* can, int own, int other) { return give(can, int(__fp_has_peers() && own != other)); }
cudaError_t cudaGetDeviceFlags(unsigned* flags) { return unknown(flags, sizeof *flags); }
cudaError_t cudaStreamGetFlags(cudaStream_t, unsigned* flags) { return unknown(flags, sizeof *flags); }
cudaError_t cudaStreamGetPriority(cudaStream_t, int* priority) { return unknown(priority, sizeof *priority); }
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit) { return unknown(value, sizeof *value); }
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) { return unknown(pool, sizeof *pool); }

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int) { return unknown(pool, sizeof *pool); }
cudaError_t cudaThreadGetLimit(size_t* value, cudaLimit) { return unknown(value, sizeof *value); }
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* choice) { return unknown(choice, sizeof *choice); }
cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* choice) { return unknown(choice, sizeof *choice); }
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) { return unknown(mode, sizeof *mode); }
cudaError_t cudaStreamGetId(cudaStream_t, unsigned long long* id) { return unknown(id, sizeof *id); }
cudaError_t cudaHostGetFlags(unsigned* flags, void*) { return unknown(flags, sizeof *flags); }
cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t, cudaMemLocation*) { return unknown(flags, sizeof *flags); }

// The first three attributes are flags, and the others count bytes.
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, cudaMemPoolAttr which, void* value) {
  return unknown(value, which < cudaMemPoolAttrReleaseThreshold ? 4 : 8);
}

cudaError_t cudaMemRangeGetAttribute(void* value, size_t bytes, cudaMemRangeAttribute, const void* start, size_t count) {
  return __fp_read(start, count, FP_ANY), unknown(value, bytes);
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int room, int) {
  if (room < 1) return cudaErrorInvalidValue;
  return __fp_write(text, room), text[room - 1] = 0, cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  unknown(least, sizeof *least);
  return unknown(greatest, sizeof *greatest);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const long long all = __fp_input("totalGlobalMem", 1ll << 30, 1ll << 38);
  give(free, __fp_choice("cudaMemGetInfo()", 1 << 28, all));
  return give(total, all);
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  void* address;
  cudaGetSymbolAddress(&address, symbol);
  return give(size, __fp_extent(address));
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* found, const void* kernel) {
  __fp_write(found, sizeof *found);
  const int threads = 32 * __fp_choice("cudaFuncGetAttributes()", 1, 32), most = __fp_most_threads(kernel);
  found->maxThreadsPerBlock = threads < most ? threads : most;
  found->ptxVersion = found->binaryVersion =
      10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   size_t shared, unsigned) {
  __fp_note("a kernel whose occupancy is asked for fits on a multiprocessor");
  const long long key[] = {__fp_kernel_number(kernel), threads, (long long)shared};
  const int most = attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / (threads < 64 ? 64 : threads);
  const int chosen = __fp_secret_of("occupancy", 1, 32, key);
  return give(blocks, chosen < most ? chosen : most);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads, size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared, 0);
}

cudaError_t cudaHostRegister(void* data, size_t bytes, unsigned flags) {
  if (flags & cudaHostRegisterReadOnly) __fp_note("the device does not write memory that is registered as read-only");
  __fp_read(data, bytes, FP_HOST);
  __fp_pin(data, bytes);
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* data) { return __fp_pin(data, 0), cudaSuccess; }

cudaError_t cudaMemcpyPeer(void* to, int, const void* from, int, size_t bytes) {
  return cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t bytes, cudaStream_t) {
  return __fp_at_once(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice));
}


cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* c, const void* kernel, void** arguments) {
  bool cooperative = false;
  for (unsigned i = 0; i < c->numAttrs; ++i)
    cooperative |= c->attrs[i].id == cudaLaunchAttributeCooperative && c->attrs[i].val.cooperative;
  if (cooperative)
    return cudaLaunchCooperativeKernel(kernel, c->gridDim, c->blockDim, arguments, c->dynamicSmemBytes, c->stream);
  return cudaLaunchKernel(kernel, c->gridDim, c->blockDim, arguments, c->dynamicSmemBytes, c->stream);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data, unsigned) {
  function(stream, cudaSuccess, data);
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t) { return __fp_choice("cudaErrorNotReady()", 0, 1) ? cudaErrorNotReady : cudaSuccess; }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaStreamQuery(nullptr); }
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) { return unknown(status, sizeof *status); }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, unsigned long long) { return give(made, (long long)graph); }
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* made, cudaGraph_t graph, unsigned long long) { return give(made, (long long)graph); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) { return unknown(pool, sizeof *pool); }
cudaError_t cudaDeviceGetGraphMemAttribute(int, cudaGraphMemAttributeType, void* value) { return unknown(value, 8); }
cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr, int, int) { return unknown(value, sizeof *value); }

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t, cudaGraph_t, cudaGraphExecUpdateResultInfo* result) {
  return __fp_forget_graphs(), unknown(result, sizeof *result);
}

SUCCEEDS(cudaFuncSetSharedMemConfig, const void*, cudaSharedMemConfig)
SUCCEEDS(cudaThreadSetCacheConfig, cudaFuncCache)
SUCCEEDS(cudaThreadSetLimit, cudaLimit, size_t)
SUCCEEDS(cudaDeviceSetMemPool, int, cudaMemPool_t)
SUCCEEDS(cudaInitDevice, int, unsigned, unsigned)
SUCCEEDS(cudaMemPoolDestroy, cudaMemPool_t)
SUCCEEDS(cudaMemPoolSetAccess, cudaMemPool_t, const cudaMemAccessDesc*, size_t)
SUCCEEDS(cudaStreamSetAttribute, cudaStream_t, cudaStreamAttrID, const cudaStreamAttrValue*)
SUCCEEDS(cudaCtxResetPersistingL2Cache)
SUCCEEDS(cudaDeviceGraphMemTrim, int)
SUCCEEDS(cudaGraphUpload, cudaGraphExec_t, cudaStream_t)
SUCCEEDS(cudaGraphDestroy, cudaGraph_t)
SUCCEEDS(cudaGraphExecDestroy, cudaGraphExec_t)
SUCCEEDS(cudaDeviceEnablePeerAccess, int, unsigned)
SUCCEEDS(cudaDeviceDisablePeerAccess, int)
SUCCEEDS(cudaStreamAttachMemAsync, cudaStream_t, void*, size_t, unsigned)
SUCCEEDS(cudaEventRecordWithFlags, cudaEvent_t, cudaStream_t, unsigned)
SUCCEEDS(cudaMemPoolSetAttribute, cudaMemPool_t, cudaMemPoolAttr, void*)
SUCCEEDS(cudaMemPoolTrimTo, cudaMemPool_t, size_t)
}
