"""Objects that a kernel of one thread makes with `new`, which later kernels use and delete."""

import pytest
from variants import OVERRUN, assert_both_versions, outcome, versions

SOURCE = """
struct Shape { __device__ virtual float at(const float* p, int i) = 0; __device__ virtual ~Shape() {} };
struct Shifted : Shape {
  int by;
  __device__ Shifted(int by) : by(by) {}
  __device__ float at(const float* p, int i) { return p[i + by]; }
};
struct Flat : Shape { __device__ float at(const float* p, int) { return p[0]; } };
__global__ void create(Shape** list, int by) {
  if (threadIdx.x == 0 && blockIdx.x == 0) list[0] = new Flat, list[1] = new Shifted(by);
}
__global__ void draw(Shape** list, float* p, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < 2 && i < n; j++) p[i] += list[j]->at(p, i);
}
__global__ void destroy(Shape** list) { for (int j = 0; j < 2; j++) delete list[j]; }
__global__ void widen(Shape** list, int by) { if (threadIdx.x == 5) ((Shifted*)list[1])->by = by; }
void run(int n, int frames) {
  if (n < 1 || n > 10000) return;
  Shape** list; float* p;
  cudaMalloc(&list, 16); cudaMalloc(&p, 4 * (n + 1));
  %s
}
"""
CREATE, DESTROY = "create<<<1, 1>>>(list, 1);", "destroy<<<1, 1>>>(list);"
DRAW = "draw<<<(n + 63) / 64, 64>>>(list, p, n);"


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (f"create<<<1, 1>>>(list, «2|1»); {DRAW} {DESTROY}", OVERRUN),
        (f"{CREATE} widen<<<1, 8>>>(list, «2|0»); {DRAW} {DESTROY}", OVERRUN),
        (f"{CREATE} «{DESTROY} {DRAW}|{DRAW} {DESTROY}»", "use-after-free"),
        (f"{CREATE} for (int f = 0; f < frames; f++) {{ {DRAW} «{DESTROY}|» }}", "use-after-free"),
        (f"for (int f = 0; f < frames; f++) {{ create<<<1, 1>>>(list, «f|1»); {DRAW} {DESTROY} }}", OVERRUN),
    ],
)
def test_objects_are_followed_from_kernel_to_kernel(checked, body, kind):
    assert_both_versions(checked, SOURCE % body, kind)


def test_threads_that_all_delete_one_object_are_not_taken_for_one(checked):
    assert checked(SOURCE % f"{CREATE} destroy<<<1, 2>>>(list);").verdict != "safe"


@pytest.mark.parametrize("use", ["cudaFree(held);", "cudaMemset(held, 0, 4);"])
def test_the_runtime_cannot_use_a_kernels_block(checked, use):
    report = checked(SOURCE % f"{CREATE} void* held; cudaMemcpy(&held, list, 8, cudaMemcpyDeviceToHost); {use}")
    assert ["only kernels may use" in reason for reason in outcome(report)] == [True]


def test_the_host_goes_on_after_a_thread_that_exits(checked):
    report = checked("""
        __global__ void make(void** p, int n) { *p = malloc(4); if (n > 5) asm("exit;"); }
        void run(int n) { void** p; cudaMalloc(&p, 8); make<<<1, 1>>>(p, n); ((int*)malloc(24))[n] = 0; }""")
    assert report.verdict != "safe"


def test_a_lone_thread_that_may_exit_is_run_as_any_other(checked):
    source = """
        __global__ void mark(int* table, int n) { if (n > 5) asm volatile("exit;"); table[0] = 1; }
        void run(int n) {
          if (n < 1 || n > 99) return;
          int *table, *copy = new int[n];
          cudaMalloc(&table, 4 * n), cudaMemset(table, 0, 4 * n);
          mark<<<1, 1>>>(table, n);
          cudaMemcpy(copy, table, 4 * n, cudaMemcpyDeviceToHost);
          (new char[«7|n + 1»])[n - 1 + copy[n - 1]] = 0;
        }"""
    faulty, fixed = (checked(text).verdict for text in versions(source))
    assert faulty != "safe" == fixed
