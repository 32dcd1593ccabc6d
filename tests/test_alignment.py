"""Casts of named arrays. Clang splits these accesses; nvcc does not, and the device faults."""

import pytest
from variants import assert_both_versions

PROGRAM = """
struct Row { float a[64]; };
struct alignas(16) Wide { float a[4]; };
struct Doubles { double a, b; };
struct Floats { float a, b, c, d; };
struct Holder { int n; float4 v; };
struct __attribute__((packed)) Tight { int first; char c; int i; int all[4]; };
struct __attribute__((packed)) Even { int a, b; };
__device__ __align__(16) float table[256];
__global__ void k(float* p) { __shared__ float tile[256]; int i = threadIdx.x * «1|4»; %s; }
void run() { float* p; cudaMalloc(&p, 4096); k<<<1, 8>>>(p); }
"""


@pytest.mark.parametrize(
    "body",
    [
        "*(double*)&tile[i] = p[1]",
        "p[0] = *(double*)&tile[«1|2»]",
        "*reinterpret_cast<float4*>(&tile[i]) = *(float4*)p",
        "*(float4*)p = reinterpret_cast<const float4&>(tile[i])",
        "float4 v = ((float4*)&tile[i])[0]; p[0] = v.x",
        "float r[4]; *(float4*)r = *(float4*)&tile[i]; p[0] = r[1]",
        "float4 r[2]; r[i & 1] = *(float4*)&tile[i]",
        "Holder h; h.v = *(float4*)&tile[i]",
        "*(float4*)&tile[i] = make_float4(0, 0, 0, 0)",
        "*(float4*)p = *(float4*)&table[i]",
        "*(float4*)(p + 128) = *(float4*)&((Row*)p)->a[i]",
        "*(Wide*)p = *(Wide*)&tile[i]",
        "*(Doubles*)p = *(Doubles*)&tile[i]",
    ],
)
def test_a_cast_demands_the_alignment_of_its_type(checked, body):
    assert_both_versions(checked, PROGRAM % body, "misaligned")


@pytest.mark.parametrize(
    "body",
    [
        "*(Floats*)p = *(Floats*)&tile[i]",
        "alignas(16) Floats f = *(Floats*)&tile[i]; p[0] = f.a",
        "Tight* t = (Tight*)((char*)p + i); p[0] = t->first + t->i + t->all[i & 3]",
        "Even* e = (Even*)((char*)p + i); p[0] = e->a + e->b; Even copy = *e; e[1] = copy",
        "float r[16] = {}; *(float4*)p = *(float4*)&r[i]",
        "p[0] = ((float4*)&tile[i])->y",
        "struct { alignas(16) Floats f; } h; h.f = *(Floats*)&tile[i]; *(float4*)p = float4()",
        "float r[8] = {}; float* q = r; *(float4*)p = ((float4*)q)[i & 1]",
        "float4 v; memcpy(&v, &tile[i], 16)",
    ],
)
def test_what_needs_no_more_alignment_is_safe(checked, body):
    assert checked((PROGRAM % body).replace("«1|4»", "1")).verdict == "safe"


@pytest.mark.parametrize(("other", "verdict"), [(8, "safe"), (3, "unknown")])
def test_a_shared_array_is_aligned_if_the_sizes_of_the_others_allow(checked, other, verdict):
    report = checked(f"""
        __global__ void k() {{ __shared__ short other[{other}], tile[63]; other[0] = *(int*)&tile[2 * threadIdx.x]; }}
        void run() {{ k<<<1, 8>>>(); }}""")
    assert report.verdict == verdict
    assert any("multiple of 16" in note for note in report.assumptions) == (verdict == "safe")
