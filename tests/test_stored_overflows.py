"""A narrowed size stays narrowed wherever it is stored or copied. None of these programs leaves a buffer."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

HEAD = """
#include <cstdlib>
#include <vector>
struct Sizes { int of[8]; };
struct Pair { int size, other; };
__constant__ Sizes table;
__host__ __device__ void use(int n) { float four[4]; for (int i = 0; i < n && i < 4; i++) four[i] = 0; }
__global__ void by_value(Sizes s) { use(s.of[blockIdx.x]); }
__global__ void by_pointer(Sizes* s) { use(s->of[blockIdx.x]); }
__global__ void by_name() { use(table.of[blockIdx.x]); }
__global__ void add(Sizes* s, long n) { atomicAdd(s->of, (int)n); }
void run(long n, int k) {
  if (n < 1 || n > «(1l << 33)|(1l << 30)» || k < 1 || k > 8) return;
  Sizes s = {}, *device;
  cudaMalloc(&device, sizeof s);
"""
WAYS = {
    "a parameter that a loop has filled": "Sizes t; for (int i = 0; i < k; i++) t.of[i] = n; by_value<<<k, 1>>>(t);",
    "a parameter with one member set": "s.of[0] = n; by_value<<<k, 1>>>(s);",
    "a copy to the device": """
        s.of[k - 1] = n; cudaMemcpy(device, &s, sizeof s, cudaMemcpyHostToDevice); by_pointer<<<k, 1>>>(device);""",
    "a copy of some elements": """
        int* a = (int*)malloc(4 * k); a[0] = n;
        cudaMemcpy(device, a, 4 * k, cudaMemcpyHostToDevice); by_pointer<<<k, 1>>>(device);""",
    "constant memory": "s.of[k - 1] = n; cudaMemcpyToSymbol(table, &s, sizeof s); by_name<<<k, 1>>>();",
    "an assigned struct": "s.of[k - 1] = n; Sizes t = s; use(t.of[k - 1]);",
    "a struct out of a vector": """
        std::vector<Pair> v; for (int i = 0; i < k; i++) v.push_back({(int)n, 1}); Pair p = v[0]; use(p.size);""",
    "an element that others are stored beside": """
        int* a = (int*)malloc(4 * k); a[0] = n; for (int i = 1; i < k; i++) a[i] = 1; use(a[k - 1]);""",
    "an element of a long array": "int* a = (int*)calloc(1000, 4); a[0] = n; use(a[(k - 1) * (n % 100)]);",
    "a choice against a buffer's element": "int* a = (int*)malloc(4 * k); use(k > 3 ? (int)n : a[0]);",
    "a variable that a loop may replace from a buffer": """
        int *a = (int*)malloc(4000), x = n; for (int i = 0; i < n % 1000; i++) { use(x); x = a[i]; }""",
    "an atomic sum": "cudaMemset(device, 0, sizeof s); add<<<1, 1>>>(device, n); by_pointer<<<1, 1>>>(device);",
    "rows": """
        long count = n % 1000 + 1; int** rows = (int**)malloc(8 * count);
        for (int i = 0; i < count; i++) { rows[i] = (int*)malloc(4); rows[i][0] = n; }
        use(rows[count - 1][0]);""",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_narrowed_size_is_followed(checked, way):
    assert_both_versions(checked, HEAD + WAYS[way] + "}", "integer-overflow")


@pytest.mark.parametrize("way", WAYS)
def test_a_deep_run_does_not_lose_it(checked, monkeypatch, way):
    leave_proofs_alone(monkeypatch.setattr)
    assert checked(versions(HEAD + WAYS[way] + "}")[0]).verdict == "unknown"


def test_a_stored_overflow_is_replayed_in_a_grid_that_is_too_large_to_run(checked):
    source = """
        __global__ void k(const int* starts, char* p) { p[starts[blockIdx.x & 1]] = 0; }
        void run(long rows, int width) {
          if (rows < 1 << 20 || rows > 1 << 21 || width > «8192|512») return;
          int host[2] = {0, (int)(rows * width)}, *starts;
          char* p;
          cudaMalloc(&starts, 8), cudaMalloc(&p, rows * width + 1);
          cudaMemcpy(starts, host, 8, cudaMemcpyHostToDevice);
          if (width % 7 == 3) k<<<rows, 1024>>>(starts, p);
        }"""
    assert_both_versions(checked, source, "out-of-bounds")
