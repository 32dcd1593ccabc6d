// Serves: cudaGraph(Create|Add|Clone|GetNodes|(Exec)?KernelNodeSet)
// Graphs that are built node by node. As in a capture, a node runs once, when it is added, on unknown contents.
#include <cuda_runtime_api.h>

#include "contract.h"

static cudaError_t added(void* node) {
  __fp_note("a graph is launched, and the buffers that its nodes use are still allocated then");
  __fp_write(node, node ? sizeof(void*) : 0);
  __fp_forget_device();
  return cudaSuccess;
}

static cudaError_t launch(void* node, const cudaKernelNodeParams* p) {
  if (p->extra) __fp_unsupported("a graph's kernel takes its arguments as one packed buffer");
  __fp_forget_device();
  cudaLaunchKernel(p->func, p->gridDim, p->blockDim, p->kernelParams, p->sharedMemBytes, nullptr);
  return added(node);
}

#define NODE cudaGraphNode_t *node, cudaGraph_t, const cudaGraphNode_t*, size_t

extern "C" {
cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) { return added(graph); }
cudaError_t cudaGraphClone(cudaGraph_t* copy, cudaGraph_t) { return added(copy); }
cudaError_t cudaGraphAddEmptyNode(NODE) { return added(node); }
cudaError_t cudaGraphAddChildGraphNode(NODE, cudaGraph_t) { return added(node); }
cudaError_t cudaGraphAddKernelNode(NODE, const cudaKernelNodeParams* p) { return launch(node, p); }
cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t, const cudaKernelNodeParams* p) { return launch(nullptr, p); }
cudaError_t cudaGraphAddMemcpyNode(NODE, const cudaMemcpy3DParms* p) { return cudaMemcpy3D(p), added(node); }
cudaError_t cudaGraphAddHostNode(NODE, const cudaHostNodeParams* p) { return p->fn(p->userData), added(node); }

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const cudaKernelNodeParams* p) {
  return launch(nullptr, p);
}

cudaError_t cudaGraphAddMemcpyNode1D(NODE, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpy(to, from, bytes, kind), added(node);
}

cudaError_t cudaGraphAddMemsetNode(NODE, const cudaMemsetParams* p) {
  return cudaMemset2D(p->dst, p->pitch, 0, p->width * p->elementSize, p->height), added(node);
}

cudaError_t cudaGraphAddMemAllocNode(NODE, cudaMemAllocNodeParams* p) { return cudaMalloc(&p->dptr, p->bytesize), added(node); }
cudaError_t cudaGraphAddMemFreeNode(NODE, void* data) { return cudaFree(data), added(node); }

cudaError_t cudaGraphGetNodes(cudaGraph_t, cudaGraphNode_t* nodes, size_t* count) {
  if (nodes) __fp_write(nodes, *count * sizeof *nodes);
  *count = __fp_choice("cudaGraphGetNodes()", 0, nodes ? *count : 1 << 20);
  return cudaSuccess;
}
}
