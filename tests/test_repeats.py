"""A launch that an earlier one covers is not checked again. Any difference that matters makes it a new one."""

import pytest
from variants import OVERRUN, assert_both_versions, versions

SOURCE = """
__constant__ int shift;
__global__ void k(float* p, const int* at, int n, float x) { if (threadIdx.x < n) p[threadIdx.x + *at + shift] = x; }
void run(int n, int repeat) {
  if (n > 64) return;
  float* p; int *at, one = 1;
  cudaMalloc(&p, 4 * n); cudaMalloc(&at, 4); cudaMemset(at, 0, 4);
  %s
}
"""
LAUNCH = "k<<<1, 64>>>(p, at, n, 2.5f);"


def test_the_timed_runs_after_a_warm_up_are_spared(checked, explored):
    report = checked(SOURCE % f"{LAUNCH} for (int i = 0; i < repeat; i++) {LAUNCH} {LAUNCH}")
    assert (report.verdict, explored()) == ("safe", 1)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (f"{LAUNCH} «n++;|» {LAUNCH}", OVERRUN),
        (f"{LAUNCH} «p++;|» {LAUNCH}", OVERRUN),
        (f"{LAUNCH} «cudaMemcpy(at, &one, 4, cudaMemcpyHostToDevice);|» {LAUNCH}", OVERRUN),
        (f"{LAUNCH} «cudaMemcpyToSymbol(shift, &one, 4);|» {LAUNCH}", OVERRUN),
        (f"{LAUNCH} «cudaFree(p);|» {LAUNCH}", "use-after-free"),
        ("k<<<1, n>>>(p, at, 64, 0); k<<<1, «64|n»>>>(p, at, 64, 0);", OVERRUN),
        ("if (n > 7) k<<<1, 8>>>(p, at, 8, 0); «|if (n > 7)» k<<<1, 8>>>(p, at, 8, 0);", OVERRUN),
        (f"for (int i = 0; i < repeat; i++) {{ {LAUNCH} «cudaMemset(at, 1, 1);|» }}", OVERRUN),
    ],
)
def test_a_launch_that_differs_is_checked(checked, body, kind):
    assert_both_versions(checked, SOURCE % body, kind)


def test_a_launch_on_a_row_that_has_been_freed_since_is_checked(checked):
    source = """
        __global__ void k(float* p) { *p = 1; }
        void run(int n) {
          if (n < 1) return;
          float** rows = new float*[n];
          for (int i = 0; i < n; i++) cudaMalloc(&rows[i], 4);
          float* first = rows[0];
          k<<<1, 1>>>(first); «cudaFree(first);|» k<<<1, 1>>>(first);
        }"""
    assert_both_versions(checked, source, "use-after-free")


def test_a_sweep_whose_rounds_each_free_their_buffers_is_summarised(checked, explored):
    source = """
        #include <initializer_list>
        __global__ void fill(char* p, int n) { if (threadIdx.x < n) p[threadIdx.x] = 0; }
        void run() {
          for (int n : {1, 3, 9, 27, 81, 129, 257, 512, 1024, 2048, 4096, 8192}) {
            char* p; cudaMalloc(&p, n - «(n == 81)|0»); fill<<<1, 256>>>(p, n); cudaFree(p);
          }
        }"""
    faulty, fixed = versions(source)
    assert (checked(fixed).verdict, explored() < 4, checked(faulty).verdict) == ("safe", True, "fault")


def test_a_launch_on_a_value_that_has_overflowed_since_is_checked(checked):
    source = """
        __global__ void k(const int* at, char* p) { int j = *at; if (j >= 0 && j < 9) p[j] = 0; }
        void run(int m) {
          int* at; char* p; cudaMalloc(&at, 4); cudaMalloc(&p, 9);
          k<<<1, 2>>>(at, p);
          int j = «m * m|m / 2»; cudaMemcpy(at, &j, 4, cudaMemcpyHostToDevice);
          k<<<1, 2>>>(at, p);
        }"""
    assert_both_versions(checked, source, "integer-overflow")
