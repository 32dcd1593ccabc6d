// Serves: cudaGraph(Create|Add|Clone|Conditional|GetNodes|(Exec)?KernelNodeSet|Launch)|cudaStream(Begin|End|Get|Update)Capture|cudaLaunchHostFunc|cuda(Malloc(FromPool)?|Free)Async
// Graphs, and the memory of streams. A node runs once, as it is captured or added, from contents of which nothing is
// known. That covers every later launch, unless memory outlives the graph that allocates it.
#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "contract.h"

#define LAUNCHED "each graph is launched, and the local variables that it uses still live then"

static cudaGraph_t captured;  // null outside a capture

// For the time of one node's work.
struct Adding {
  Adding(cudaGraph_t graph) { __fp_add_to_graph(graph); }
  ~Adding() { __fp_add_to_graph(captured); }
};

static cudaError_t added(void* node) {
  __fp_note(LAUNCHED);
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

static bool capturing, launched;
static long held;  // blocks that graphs have allocated and not freed
static long kept;  // of those, the ones from before the last graph was begun

static void give_up(const char* reason) { __fp_unsupported(reason), __fp_discard(); }

static cudaError_t allocate(void** to, size_t bytes, bool in_graph) {
  if (in_graph) ++held;
  return cudaMalloc(to, bytes);
}

static cudaError_t release(void* data, bool in_graph) {
  if (in_graph && (kept || !held--)) give_up("a graph may free memory that it has not allocated, and the code after it was not checked");
  return cudaFree(data);
}

// What a host function changes stays in the host's memory, so a proof lets it run or not at each launch of any graph.
enum { MOST_FUNCTIONS = 4 };
static cudaHostNodeParams functions[MOST_FUNCTIONS];
static int function_count;

static void add_function(const cudaHostNodeParams& p) {
  if (function_count == MOST_FUNCTIONS) __fp_doubt("graphs have more than 4 host functions");
  else functions[function_count++] = p;
  if (__fp_example(1)) p.fn(p.userData);
}

static void add_bodies(cudaConditionalNodeParams& p) {
  __fp_forget_graphs();
  __fp_end_replay("whether the body of a conditional node runs is not known");
  __fp_write(p.phGraph_out = (cudaGraph_t*)malloc(p.size * sizeof(cudaGraph_t)), p.size * sizeof(cudaGraph_t));
}

#define NODE cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t*, size_t

extern "C" {
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  __fp_note(LAUNCHED);
  __fp_forget_device();
  __fp_add_to_graph(captured = (cudaGraph_t)__fp_new_graph());
  return capturing = true, kept = held, cudaSuccess;
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t*, const cudaGraphEdgeData*,
                                          size_t, cudaStreamCaptureMode mode) {
  cudaStreamBeginCapture(stream, mode);
  return __fp_add_to_graph(captured = graph), cudaSuccess;
}

// The lists stay the runtime's, and have `*count` entries.
cudaError_t cudaStreamGetCaptureInfo_v3(cudaStream_t, cudaStreamCaptureStatus* status, unsigned long long* id, cudaGraph_t* graph,
                                        const cudaGraphNode_t** after, const cudaGraphEdgeData** edges, size_t* count) {
  const size_t nodes = __fp_choice("captured_nodes()", 0, 1 << 20);
  __fp_write(status, sizeof *status), __fp_write(id, id ? sizeof *id : 0), __fp_write(graph, graph ? sizeof *graph : 0);
  if (after) *after = (cudaGraphNode_t*)malloc(nodes * sizeof **after);
  if (edges) *edges = (cudaGraphEdgeData*)malloc(nodes * sizeof **edges);
  if (count) *count = nodes;
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                        cudaGraph_t* graph, const cudaGraphNode_t** after, size_t* count) {
  return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, after, nullptr, count);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t, cudaGraphNode_t* after, size_t count, unsigned) {
  return __fp_read(after, count * sizeof *after), cudaSuccess;
}

cudaError_t cudaStreamUpdateCaptureDependencies_v2(cudaStream_t stream, cudaGraphNode_t* after, const cudaGraphEdgeData*,
                                                   size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies(stream, after, count, flags);
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  __fp_forget_device();
  __fp_add_to_graph(nullptr);
  if (graph) *graph = captured;
  return captured = nullptr, capturing = false, cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
  __fp_launch_graph(graph);
  if (held && launched) give_up("a graph whose memory outlives it may be launched again, and the code after it was not checked");
  if (held) launched = true;
  __fp_forget_device();
  for (int i = 0; __fp_each_round(), i < function_count; ++i)
    if (__fp_example(0)) functions[i].fn(functions[i].userData), __fp_forget_device();
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void* data) {
  return capturing ? add_function({function, data}) : function(data), cudaSuccess;
}

cudaError_t cudaMallocAsync(void** to, size_t bytes, cudaStream_t) { return allocate(to, bytes, capturing); }
cudaError_t cudaMallocAsync_ptsz(void** to, size_t bytes, cudaStream_t) { return allocate(to, bytes, capturing); }
cudaError_t cudaMallocFromPoolAsync(void** to, size_t bytes, cudaMemPool_t, cudaStream_t) { return allocate(to, bytes, capturing); }
cudaError_t cudaFreeAsync(void* data, cudaStream_t) { return release(data, capturing); }
cudaError_t cudaFreeAsync_ptsz(void* data, cudaStream_t) { return release(data, capturing); }

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) { return kept = held, *graph = (cudaGraph_t)__fp_new_graph(), added(nullptr); }
cudaError_t cudaGraphClone(cudaGraph_t* copy, cudaGraph_t graph) { return *copy = graph, added(nullptr); }
cudaError_t cudaGraphAddEmptyNode(NODE) { return added(node); }
cudaError_t cudaGraphAddChildGraphNode(NODE, cudaGraph_t) { return __fp_forget_graphs(), added(node); }
cudaError_t cudaGraphAddKernelNode(NODE, const cudaKernelNodeParams* p) { return Adding(graph), launch(node, p); }
cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t, const cudaKernelNodeParams* p) { return __fp_forget_graphs(), launch(nullptr, p); }
cudaError_t cudaGraphAddMemcpyNode(NODE, const cudaMemcpy3DParms* p) { return Adding(graph), cudaMemcpy3D(p), added(node); }
cudaError_t cudaGraphAddHostNode(NODE, const cudaHostNodeParams* p) { return add_function(*p), added(node); }

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const cudaKernelNodeParams* p) {
  return __fp_forget_graphs(), launch(nullptr, p);
}

cudaError_t cudaGraphAddMemcpyNode1D(NODE, void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return Adding(graph), cudaMemcpy(to, from, bytes, kind), added(node);
}

cudaError_t cudaGraphAddMemsetNode(NODE, const cudaMemsetParams* p) {
  return Adding(graph), cudaMemset2D(p->dst, p->pitch, 0, p->width * p->elementSize, p->height), added(node);
}

cudaError_t cudaGraphAddMemAllocNode(NODE, cudaMemAllocNodeParams* p) { return allocate(&p->dptr, p->bytesize, true), added(node); }
cudaError_t cudaGraphAddMemFreeNode(NODE, void* data) { return Adding(graph), release(data, true), added(node); }

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t, unsigned, unsigned) {
  return __fp_write(handle, sizeof *handle), cudaSuccess;
}

// The parameters of each kind begin as those of its own function do.
cudaError_t cudaGraphAddNode(NODE, cudaGraphNodeParams* p) {
  switch (p->type) {
    case cudaGraphNodeTypeKernel: return cudaGraphAddKernelNode(node, graph, 0, 0, (cudaKernelNodeParams*)&p->kernel);
    case cudaGraphNodeTypeMemcpy: return cudaGraphAddMemcpyNode(node, graph, 0, 0, &p->memcpy.copyParams);
    case cudaGraphNodeTypeMemset: return cudaGraphAddMemsetNode(node, graph, 0, 0, (cudaMemsetParams*)&p->memset);
    case cudaGraphNodeTypeHost: return cudaGraphAddHostNode(node, 0, 0, 0, (cudaHostNodeParams*)&p->host);
    case cudaGraphNodeTypeMemAlloc: return cudaGraphAddMemAllocNode(node, 0, 0, 0, (cudaMemAllocNodeParams*)&p->alloc);
    case cudaGraphNodeTypeMemFree: return cudaGraphAddMemFreeNode(node, graph, 0, 0, p->free.dptr);
    case cudaGraphNodeTypeGraph: return cudaGraphAddChildGraphNode(node, graph, 0, 0, p->graph.graph);
    case cudaGraphNodeTypeConditional: add_bodies(p->conditional);
    default: return added(node);
  }
}

cudaError_t cudaGraphAddNode_v2(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*, const cudaGraphEdgeData*, size_t,
                                cudaGraphNodeParams* p) {
  return cudaGraphAddNode(node, graph, 0, 0, p);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t, cudaGraphNode_t* nodes, size_t* count) {
  if (nodes) __fp_write(nodes, *count * sizeof *nodes);
  *count = __fp_choice("cudaGraphGetNodes()", 0, nodes ? *count : 1 << 20);
  return cudaSuccess;
}
}
