// The forms that CUDA 13 gave to some functions. Included in a file that does not compile without them.
#pragma once
#include <cuda_runtime.h>

#define CUFFT_MISSING_DEPENDENCY ((cufftResult)0x11)
#define CUFFT_NVRTC_FAILURE ((cufftResult)0x12)
#define CUFFT_NVJITLINK_FAILURE ((cufftResult)0x13)
#define CUFFT_NVSHMEM_FAILURE ((cufftResult)0x14)

#if defined(__cplusplus) && CUDART_VERSION < 13000
inline cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                    const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* parameters) {
  return cudaGraphAddNode_v2(node, graph, after, edges, count, parameters);
}

inline cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                            const cudaGraphEdgeData* edges, size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, edges, count);
}

inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                            cudaGraph_t* graph, const cudaGraphNode_t** after,
                                            const cudaGraphEdgeData** edges, size_t* count) {
  return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, after, edges, count);
}

inline cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* after,
                                                       const cudaGraphEdgeData* edges, size_t count, unsigned flags = 0) {
  return cudaStreamUpdateCaptureDependencies_v2(stream, after, edges, count, flags);
}
#endif
