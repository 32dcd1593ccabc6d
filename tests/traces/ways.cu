// Launches one kernel in each way that the recorder follows. `ways N` allocates one float too few for the Nth way.
// The traces beside this file were recorded from it, built with: nvcc -g ways.cu -lcuda
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

struct View {
  int length;
  float* data;
};

static __global__ void scale(View view, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < view.length) view.data[i] *= factor;
}

namespace {
template <class T>
__global__ void poke(T* data, long at) {
  data[at] = 1;
}
}  // namespace

static int faulty;

static View buffer(int way) {
  View view = {100 + way, nullptr};
  cudaMalloc(&view.data, sizeof(float) * (view.length - (way == faulty)));
  return view;
}

static void each_way() {
  float factor = 0.5f;
  View view = buffer(1);
  void* args[] = {&view, &factor};
  for (int n = 0; n < 1000; ++n) scale<<<1, 128>>>(view, factor);
  view = buffer(2);
  cudaLaunchCooperativeKernel((void*)scale, 1, 128, args);
  cudaLaunchConfig_t config = {1, 128};
  cudaLaunchKernelEx(&config, scale, buffer(3), factor);

  CUfunction function;
  cudaGetFuncBySymbol(&function, (void*)scale);
  struct { View view; float factor; } packed = {buffer(4), factor};
  size_t size = sizeof(View) + sizeof(float);
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, nullptr, nullptr, extra);

  cudaStream_t stream;
  cudaStreamCreate(&stream);
  view.length = 105;
  cudaMallocAsync(&view.data, sizeof(float) * (view.length - (faulty == 5)), stream);
  scale<<<1, 128, 0, stream>>>(view, factor);
  cudaFreeAsync(view.data, stream);

  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaGraphNode_t node;
  view = buffer(6);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  scale<<<1, 128, 0, stream>>>(view, factor);
  cudaStreamEndCapture(stream, &graph);
  view = buffer(7);
  cudaKernelNodeParams params = {(void*)scale, 1, 128, 0, args};
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params);
  cudaGraphInstantiate(&ready, graph);
  cudaGraphLaunch(ready, stream);
  std::thread([] { scale<<<1, 128>>>(buffer(8), 2.0f); }).join();
}

int main(int argc, char** argv) {
  faulty = atoi(argv[1]);
  if (argc == 2 && !fork()) {
    scale<<<1, 128>>>(buffer(9), 2.0f);
    return cudaDeviceSynchronize();
  }
  wait(nullptr);
  if (argc == 2) each_way();
  float* data = buffer(10).data;
  const char* end = argc > 2 ? argv[2] : "";
  if (!strcmp(end, "stale")) cudaFree(data);
  poke<<<1, 1>>>(data, !strcmp(end, "crash") ? 1L << 34 : 0);
  if (!strcmp(end, "crash")) scale<<<1, 64>>>({1, data}, 1.0f);
  if (!strcmp(end, "refused")) scale<<<1, 2048>>>({1, data}, 1.0f);
  if (!strcmp(end, "fill")) cudaMemset(data, 0, 444);
  if (!strcmp(end, "kill")) poke<<<1, 1>>>(data, 110), raise(SIGKILL);
  return cudaDeviceSynchronize() != cudaSuccess;
}
