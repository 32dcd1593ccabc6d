"""Pointers that kernels store, and structs of which kernels write some members."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from variants import OVERRUN, assert_both_versions

from fencepost.symex.stripes import Stripe

HEAD = "#include <string.h>\n#define I int(blockIdx.x * blockDim.x + threadIdx.x)\n#define ALL (n + 63) / 64, 64\n"


def program(kernels, host):
    return f"""{HEAD}{kernels}
        void run(int n, int m) {{
          if (n < 1 || n > 1000 || m < 1 || m > 1000) return;
          float *a, *b; cudaMalloc(&a, 4 * n); cudaMalloc(&b, 4 * n * m);
          {host}
        }}"""


QUEUE = "struct Q { int count, room; float* data; int marks[4]; float* spare; };"
UPLOAD = "Q h{0, n, a, {}, b}, *q; cudaMalloc(&q, sizeof h); cudaMemcpy(q, &h, sizeof h, cudaMemcpyHostToDevice);"
MEMBERS = {
    "beside a counter": (
        "__global__ void k(Q* q) { int p = atomicAdd(&q->count, 1); if (p «<=|<» q->room) q->data[p] = 0; }",
        "k<<<m, 64>>>(q);",
    ),
    "beside an array": (
        "__global__ void k(Q* q) { q->marks[I % 4] = 1; if (I «<=|<» q->room) q->data[I] = q->spare[I]; }",
        "k<<<ALL>>>(q);",
    ),
    "in each round of the host": (
        "__global__ void k(Q* q) { q->count = 1; if (I «<=|<» q->room) q->data[I] = 0; }",
        "for (int r = 0; r < m; r++) { cudaMemset(&q->count, 0, 4); k<<<ALL>>>(q); }",
    ),
    "copied back": (
        "__global__ void k(Q* q) { q->count = 1; }",
        "k<<<ALL>>>(q); cudaMemcpy(&h, q, sizeof h, cudaMemcpyDeviceToHost); cudaMemset(h.data, 0, 4 * h.room «+ 1|»);",
    ),
    "a member that a later line writes": (
        """__global__ void k(Q* q) {
             atomicAdd(&q->count, 1); if (I < q->room) q->data[I] = 0; if (I == 0) q->«room|marks[0]» = 2000; }""",
        "k<<<ALL>>>(q);",
    ),
    "a member that an earlier round of the host writes": (
        """__global__ void k(Q* q) { if (I < q->room) q->data[I] = 0; }
           __global__ void grow(Q* q, int r) { if (r == 5) q->«room|count» = 2000; }""",
        "for (int r = 0; r < m; r++) { k<<<ALL>>>(q); grow<<<1, 2>>>(q, r); }",
    ),
    "a member that a child writes": (
        """__global__ void child(Q* q) { q->«room|count» = 2000; }
           __global__ void parent(Q* q) { q->marks[0] = q->room; child<<<1, 1>>>(q); }
           __global__ void k(Q* q) { if (I < q->room) q->data[I] = 0; }""",
        "parent<<<1, 1>>>(q); k<<<ALL>>>(q);",
    ),
    "a member that an index reaches": (
        """__global__ void set(Q* q) { ((int*)q)[threadIdx.x] = 2000; }
           __global__ void k(Q* q) { if (I < q->room) q->data[I] = 0; }""",
        "set<<<1, «2|1»>>>(q); k<<<ALL>>>(q);",
    ),
    "a pointer that is replaced": (
        """__global__ void set(Q* q, float* p) { q->data = p; }
           __global__ void k(Q* q) { if (I < q->room) q->data[I] = 0; }""",
        "set<<<1, 2>>>(q, «a + 1|b»); k<<<ALL>>>(q);",
    ),
}


@pytest.mark.parametrize("name", MEMBERS)
def test_a_kernel_changes_only_the_members_that_it_writes(checked, name):
    kernels, host = MEMBERS[name]
    assert_both_versions(checked, program(QUEUE + kernels, UPLOAD + host))


TABLE = "float** t; cudaMalloc(&t, 8 * n);"
USE = "__global__ void use(float** t, int m) { for (int j = threadIdx.x; j < m; j += 64) t[blockIdx.x][j] = 1; }"
STORED = {
    "a table for a batch": (
        f"__global__ void make(float** t, float* b, int n, int m) {{ if (I < n) t[I] = b + I * m «+ 1|»; }} {USE}",
        f"{TABLE} make<<<ALL>>>(t, b, n, m); use<<<n, 64>>>(t, m);",
        OVERRUN,
    ),
    "a slot that stays null": (
        f"__global__ void make(float** t, float* b, int n, int m) {{ if (I < n «- 1|») t[I] = b + I * m; }} {USE}",
        f"{TABLE} cudaMemset(t, 0, 8 * n); make<<<ALL>>>(t, b, n, m); use<<<n, 64>>>(t, m);",
        "null-pointer",
    ),
    "a buffer that is freed": (
        f"__global__ void make(float** t, float* b, int n) {{ if (I < n) t[I] = b; }} {USE}",
        f"{TABLE} make<<<ALL>>>(t, b, n); cudaFree(«b|a»); use<<<n, 64>>>(t, m);",
        "use-after-free",
    ),
    "two writers": (
        f"""__global__ void make(float** t, float* b, int n) {{ if (I < n) t[I] = b; }}
            __global__ void one(float** t, float* p, int n) {{ if (I < n && I % 7 == 6) t[I] = p; }} {USE}""",
        f"{TABLE} make<<<ALL>>>(t, b, n); one<<<ALL>>>(t, «a|b + m», n); use<<<n, 64>>>(t, m);",
        OVERRUN,
    ),
    "a variable of the device": (
        """struct G { float* a; int n; }; __device__ G g;
           __global__ void set(float* a, int n) { g.a = a; g.n = n; }
           __global__ void k() { if (I «<=|<» g.n) g.a[I] = 0; }""",
        "set<<<1, 1>>>(a, n); k<<<ALL>>>();",
        OVERRUN,
    ),
    "shared with the block": (
        """__global__ void k(float* a, float* b, int n) {
             __shared__ float* p;
             if (threadIdx.x == 0) p = (blockIdx.y ? a : b) + blockIdx.x * 64;
             __syncthreads();
             if (I «<=|<» n) p[threadIdx.x] = 0; }""",
        "k<<<dim3((n + 63) / 64, 2), 64>>>(a, b, n);",
        OVERRUN,
    ),
    "shared in each round": (
        """__global__ void k(float* b, int n, int m) {
             __shared__ float* row;
             for (int r = blockIdx.x; r < n; r += gridDim.x) {
               if (threadIdx.x == 0) row = b + r * m;
               __syncthreads();
               for (int j = threadIdx.x; j «<=|<» m; j += 32) row[j] = 0;
               __syncthreads(); } }""",
        "k<<<4, 32>>>(b, n, m);",
        OVERRUN,
    ),
    "a shared struct that is copied": (
        """struct P { float* data; int n; };
           __global__ void k(P given) {
             __shared__ P p; if (threadIdx.x == 0) p = given; __syncthreads();
             P own = p; if (I «<=|<» own.n) own.data[I] = 0; }""",
        "k<<<ALL>>>(P{a, n});",
        OVERRUN,
    ),
    "functions": (
        """typedef int (*F)(int);
           __device__ int same(int i) { return i; } __device__ int other(int i) { return «i * 2|i / 2»; }
           __global__ void make(F* t) { t[0] = same; t[1] = other; }
           __global__ void k(F* t, float* a, int n) { if (I < n) a[t[I & 1](I)] = 0; }""",
        "F* t; cudaMalloc(&t, 16); make<<<1, 2>>>(t); k<<<ALL>>>(t, a, n);",
        OVERRUN,
    ),
    "an offset that wraps": (
        """__global__ void make(float** t, float* b, int m) { t[0] = b + m * «8388608u|8u» / 16777216u; }
           __global__ void k(float** t) { *t[0] = 0; }""",
        f"{TABLE} make<<<1, 2>>>(t, b, m); k<<<1, 1>>>(t);",
        "integer-overflow",
    ),
}


@pytest.mark.parametrize("name", STORED)
def test_a_pointer_that_a_kernel_stores_is_followed(checked, name):
    kernels, host, kind = STORED[name]
    assert_both_versions(checked, program(kernels, host), kind)


NOT_SAFE = {
    "a slot that no thread writes": (
        f"__global__ void make(float** t, float* b, int n) {{ if (I < n && I != 700) t[I] = b; }} {USE}",
        f"{TABLE} make<<<ALL>>>(t, b, n); use<<<n, 64>>>(t, m);",
    ),
    "half of a pointer is overwritten": (
        f"""__global__ void make(float** t, float* b, int n) {{ if (I < n) t[I] = b; }}
            __global__ void spoil(float** t) {{ atomicAdd((int*)t + 1, 1); }} {USE}""",
        f"{TABLE} make<<<ALL>>>(t, b, n); spoil<<<1, 2>>>(t); use<<<n, 64>>>(t, m);",
    ),
    "the shared memory of an earlier launch": (
        """__global__ void k(float** t, int first) { __shared__ float s[4]; if (first) t[0] = s; else *t[0] = 0; }""",
        f"{TABLE} k<<<1, 2>>>(t, 1); k<<<1, 2>>>(t, 0);",
    ),
    "the variable of another thread": (
        """__global__ void k() {
             __shared__ float* p; float own[4]; if (threadIdx.x == 0) p = own; __syncthreads(); p[1] = 0; }""",
        "k<<<1, 2>>>();",
    ),
    "the block of another thread": (
        """__global__ void make(float** t) { t[I] = (float*)malloc(4 + 4 * I); }
           __global__ void k(float** t) { t[1 - I][I] = 0; }""",
        "float** t; cudaMalloc(&t, 16); make<<<1, 2>>>(t); k<<<1, 2>>>(t);",
    ),
    "a write with no barrier": (
        """__global__ void k(float* a, float* b) {
             __shared__ float* p; if (threadIdx.x == 0) p = b; __syncthreads();
             *p = 0; if (threadIdx.x == 0) p = a - 1; }""",
        "k<<<1, 64>>>(a, b);",
    ),
    "the pointer of an earlier round": (
        """__global__ void k(float* b, int n) {
             __shared__ float* p; if (threadIdx.x == 0) p = b; __syncthreads();
             while (n--) { *p = 0; __syncthreads(); if (threadIdx.x == 0) p += 2; __syncthreads(); } }""",
        "k<<<1, 64>>>(b, n);",
    ),
}


@pytest.mark.parametrize("name", NOT_SAFE)
def test_a_pointer_that_may_be_another_is_not_trusted(checked, name):
    assert checked(program(*NOT_SAFE[name]), timeout=20).verdict != "safe"


@st.composite
def stripes(draw):
    first, stride, count, length = (draw(st.integers(*r)) for r in ((-8, 24), (0, 12), (1, 5), (1, 6)))
    starts = [first + n * stride for n in range(count)]
    stripe = Stripe(first, starts[-1] + length, stride, first + stride * draw(st.integers(-2, 2)), length)
    return stripe, {start + n for start in starts for n in range(length)}


@given(stripes(), stripes())
def test_stripes_that_share_a_byte_meet(first, second):
    (a, mine), (b, theirs) = first, second
    assert a.meets(b) == b.meets(a)
    assert mine.isdisjoint(theirs) or (a.meets(b) and a.unbounded.meets(b))


@pytest.mark.parametrize(
    ("walk", "kind"),
    [
        ("for (int i = 0; i < «5|4»; i++) e = e->next; out[e->key] = 0;", "null-pointer"),
        ("for (; e; e = e->next) out[e->key «+ 1|»] = 0;", "out-of-bounds"),
    ],
)
def test_a_kernel_walks_a_short_list(checked, walk, kind):
    source = f"""struct Node {{ int key; Node* next; }};
        __global__ void k(Node* e, int* out) {{ {walk} }}
        void run() {{
          Node *head = nullptr, *e; int* out; cudaMalloc(&out, 5 * sizeof(int));
          for (int i = 0; i < 5; i++) cudaMallocManaged(&e, sizeof *e), *e = {{i, head}}, head = e;
          k<<<1, 32>>>(head, out);
        }}"""
    assert_both_versions(checked, source, kind)
