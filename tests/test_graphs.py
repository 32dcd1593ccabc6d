"""The buffers of a CUDA graph must outlive its launches."""

import pytest
from variants import outcome, versions

PROGRAM = """#include <stdlib.h>
struct View { int* data; };
__global__ void clear(View v) { *v.data = 0; }
static const auto s = cudaStreamPerThread;
template <class F> cudaGraphExec_t captured(F work) {
  cudaGraph_t g; cudaGraphExec_t e;
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); work(); cudaStreamEndCapture(s, &g);
  cudaGraphInstantiate(&e, g, 0); cudaGraphDestroy(g); return e;
}
cudaGraphExec_t clearing(int* p) { return captured([&] { clear<<<1, 1, 0, s>>>({p}); }); }
void run(int n) {
  int *p, *q; cudaMalloc(&p, 4); cudaMalloc(&q, 4);
  %s
}"""
NODE = """cudaGraph_t g; cudaGraphExec_t e; cudaGraphNode_t node; cudaGraphCreate(&g, 0);
    View v = {p}; void* args[] = {&v}; cudaKernelNodeParams k = {(void*)clear, 1, 1, 0, args};
    cudaGraphAddKernelNode(&node, g, 0, 0, &k); cudaGraphInstantiate(&e, g, 0);"""
STALE = {
    "a kernel": "auto e = clearing(p); cudaFree(«p|q»); cudaGraphLaunch(e, s);",
    "after a warm-up": "clear<<<1, 1>>>({p}); auto e = clearing(p); cudaFree(«p|q»); cudaGraphLaunch(e, s);",
    "a fill": "auto e = captured([&] { cudaMemsetAsync(p, 0, 4, s); }); cudaFree(«p|q»); cudaGraphLaunch(e, s);",
    "a loop of work": """auto e = captured([&] { for (int i = 0; i < n; i++) clear<<<1, 1, 0, s>>>({p}); });
        cudaFree(«p|q»); cudaGraphLaunch(e, s);""",
    "two graphs": "auto a = clearing(p), b = clearing(q); cudaFree(p); cudaGraphLaunch(«a|b», s);",
    "a buffer that grows": """auto e = clearing(p);
        if (n > 1) { cudaFree(p); cudaMalloc(&p, 4l * n); «|e = clearing(p);» } cudaGraphLaunch(e, s);""",
    "a graph for each round": """for (int i = 0; i < n; i++) {
        cudaMalloc(&p, 4); auto e = clearing(p); «cudaFree(p);|» cudaGraphLaunch(e, s); «|cudaFree(p);» }""",
    "a node": NODE + "cudaFree(«p|q»); cudaGraphLaunch(e, s);",
    "an update": f"""{NODE} «|v.data = q; cudaGraphExecKernelNodeSetParams(e, node, &k);»
        cudaFree(p); cudaGraphLaunch(e, s);""",
}


@pytest.mark.parametrize("name", STALE)
def test_a_launch_after_a_buffer_is_freed(checked, name):
    stale, fresh = (outcome(checked(source)) for source in versions(PROGRAM % STALE[name]))
    assert fresh == []
    assert len(stale) == 1 and "`p`, which it uses, is freed" in stale[0]
