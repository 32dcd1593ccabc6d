"""What nvcc accepts and clang, left alone, does not. `touch(i)` faults where `i` is 4."""

import pytest
from variants import assert_both_versions, outcome

from fencepost.errors import UsageError

TOUCH = "__host__ __device__ void touch(int i) { int a[4]; a[i] = 0; }\n"
LAUNCH = "\nvoid run() { k<<<1, «5|4»>>>(); }"
DIALECT = {
    "noinline as gcc spells it": """__attribute__((__noinline__)) __device__ void f(int i) { touch(i); }
        __noinline__ __device__ void g(int i) { f(i); }
        __global__ void k() { g(threadIdx.x); }"""
    + LAUNCH,
    "a struct for printf": """struct S { int n; }; __device__ S each[4];
        __global__ void k() { printf("%d %s", each[threadIdx.x], "a"); }"""
    + LAUNCH,
    "spaced chevrons": "__global__ void k() { touch(threadIdx.x); }\nvoid run() { k << <1, «5|4» >> > (); }",
    "no template keyword": """template <class T> struct A { template <int N> static __device__ void f() { touch(N); } };
        template <class T> __device__ void g() { A<T>::f<«4|3»>(); }
        __global__ void k() { g<int>(); }"""
    + LAUNCH,
    "no typename": """template <class T> struct A { typedef T Index; };
        template <class T> __device__ void g() { A<T>::Index i = threadIdx.x; touch(i); }
        __global__ void k() { g<int>(); }"""
    + LAUNCH,
    "shared with a constructor": """struct S { int n; __device__ S() : n(0) {} };
        __global__ void k() { __shared__ S s[4]; s[threadIdx.x].n = 0; }"""
    + LAUNCH,
    "spaces on one declaration": """__global__ void k();
        struct S { __host__ __device__ void f(int); };
        void S::f(int i) { touch(i); }
        void k() { S().f(threadIdx.x); }"""
    + LAUNCH,
    "host call from both sides": """int same(int i) { return i; }
        template <class T> __host__ __device__ T both(T i) { return same(i); }
        __global__ void k() { touch(both<int>(threadIdx.x)); }"""
    + LAUNCH,
    "restrict before the type": """__device__ unsigned first(const __restrict__ unsigned* p) { return *p; }
        __global__ void k() { unsigned i = threadIdx.x; touch(first(&i)); }"""
    + LAUNCH,
    "a macro that is a name in a library": """
        #define E 2.718f
        #include <thrust/sort.h>
        __global__ void k() { touch(E > 2 ? threadIdx.x : 0); }"""
    + LAUNCH,
    "own atomicAdd": """__device__ double atomicAdd(double* p, double v) { return *p += v; }
        __device__ double sums[4];
        __global__ void k() { atomicAdd(sums + threadIdx.x, 1.0); }"""
    + LAUNCH,
    "own shuffle without a mask": """
        struct Narrow { __device__ operator int() const; __device__ operator float() const; };
        struct Wide { __device__ Wide(Narrow) {} };
        __device__ int __shfl_up(Wide, unsigned by) { return by; }
        __global__ void k() { touch(__shfl_up(Narrow(), threadIdx.x)); }"""
    + LAUNCH,
    "an array of one object": """struct Guard { int n; __device__ ~Guard() { touch(n); } };
        __global__ void k() { Guard guards[1] = {{(int)threadIdx.x}}; }"""
    + LAUNCH,
    "a function that only the device declares": """#ifdef __CUDA_ARCH__
        __device__ void only(int i) { touch(i); }
        #endif
        template <class T> __global__ void g(T first) { // {
        #if __CUDA_ARCH__ >= 700
          first = 0;
        #endif
        #pragma unroll
          for (int i = 0; i < 2; i++) { only(first + threadIdx.x); } }
        void run() { g<<<1, «5|4»>>>(9); }""",
    "a kernel that is chosen": """template <int N> __global__ void g() { touch(N); }
        void run(int n) {
          void* kernel = n > 9 ? (void*)g<«4|3»> : (void*)g<0>;
          cudaLaunchKernel(kernel, 1, 1, nullptr, 0, 0); }""",
    "a header that an older library includes": """#include <vector>
        __global__ void k() { std::uintptr_t i = threadIdx.x; touch(i); }"""
    + LAUNCH,
    "a header that another Thrust includes": """#include <thrust/fill.h>
        void run() { float* p; cudaMalloc(&p, 16); thrust::sequence(thrust::device, p, p + «5|4»); }""",
    "built-in atomics": """__device__ int a[4];
        __global__ void k() { __nv_atomic_fetch_add(a + threadIdx.x, 1, __NV_ATOMIC_RELAXED); }"""
    + LAUNCH,
    "a group of any kind": """#include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __device__ void use(cg::thread_group g) { touch(g.thread_rank()); g.sync(); }
        __global__ void k() { use(cg::tiled_partition<«8|4»>(cg::this_thread_block())); }
        void run() { k<<<1, 64>>>(); }""",
    "one of two addresses as an integer": """__device__ int a[8], b[4];
        __global__ void k() { *(int*)((size_t)(threadIdx.x & 1 ? a : b) + 4 * threadIdx.x) = 0; }"""
    + LAUNCH,
    "bit-fields of which only some are set": """struct Tag { unsigned char kind; };
        union Word { Tag tag; struct { unsigned low : 3, rest : 29; } bits; };
        __global__ void k() { Word w; w.tag.kind = threadIdx.x; touch(w.bits.low); }"""
    + LAUNCH,
    "branches": """__global__ void k() {
        #if defined(__NVCC__) && __CUDA_ARCH__ == 800 && __CUDACC_VER_MAJOR__ >= 12
            touch(threadIdx.x);
        #endif
        }"""
    + LAUNCH,
    "managed": """__device__ __managed__ int a = 1; static __managed__ int b;
        __global__ void k() { touch(a + b); }
        void run() { b = «3|2»; k<<<1, 1>>>(); }""",
    "bare register in PTX": """__global__ void k() { int t; asm("mov.u32 %0, %tid.x;" : "=r"(t) : "r"(0) "r"(1));
        touch(t); }"""
    + LAUNCH,
    "older standard": "#include <vector>\nusing namespace std; typedef char byte; void run() { touch(byte(«4|3»)); }",
    "newer standard": "template <class T> concept Any = true; void f(Any auto i) { touch(i);} void run() { f(«4|3»); }",
    "the host's share of the headers": """void run(float x) {
        float s, c; sincos(x, &s, &c); modf(x, &s); time(0);
        if (!isnan(1.f) && isfinite(2.)) touch(umin(9, llmax(«4|3», 0))); }""",
    "a test of the compiler's macro": "#if __CUDACC__\n__global__ void k() { touch(threadIdx.x); }\n#endif" + LAUNCH,
    "a header for the editor": "#include <sm_20_atomic_functions.h>\n__global__ void k() { touch(threadIdx.x); }"
    + LAUNCH,
    "NVTX 2": '#include <nvToolsExt.h>\nvoid run() { nvtxRangePushA("all"); touch(«4|3»); nvtxRangePop(); }',
    "a tile of a tile": """#include <cooperative_groups.h>
        using namespace cooperative_groups;
        __global__ void k() { auto g = tiled_partition(tiled_partition(this_thread_block(), 32), «8|4»);
          touch(g.size() - 1); }
        void run() { k<<<1, 64>>>(); }""",
    "braces in a launch": """__global__ void k() { touch(threadIdx.y); }
        void run() { int n = «5|4»; k<<<{n, 1},
          {1, n}>>>(); }""",
    "senseless unrolling": """__global__ void k() {
        #pragma unroll
          int i = threadIdx.x;
        #pragma unroll 2
        #pragma unroll -1
          for (; i < 9; i += 9) touch(i);
        }"""
    + LAUNCH,
    "a copy of the coordinates": """template <class T> __device__ int first(T at) { return at.x; }
        __global__ void k() { auto size = blockDim; touch(first(threadIdx) % size.x); }
        void run() { dim3 blockDim(«5|4»); k<<<1, blockDim>>>(); }""",
    "overloads on the coordinates": """__device__ int of(uint3 at) { return at.x; }
        __device__ int of(dim3) { return 0; }
        __global__ void k() { touch(of(threadIdx) + of(blockDim)); }"""
    + LAUNCH,
    "coordinates on both sides": """__host__ __device__ int own(dim3 blockDim) { return threadIdx.x + blockDim.y; }
        __global__ void k() { touch(own(dim3(1, 0))); }"""
    + LAUNCH,
    "a sum with a pointer to void": """void run() { void* p; cudaMalloc(&p, 9); int n = 2;
        p += n; cudaMemset(static_cast<char*>(1 + p + n * 2 - 1), 0, «4|3»); }""",
    "a difference of pointers to void": "void run() { char a[9]; void *p = a + «4|3», *q = a; touch(p - q); }",
    "a cleared array of a variable length": """void run(int n) { if (n < 1 || n > 9) return;
        for (int i = 0; i < 2; i++) { static int s[1] = {0}; int a[n] = {0}; touch(a[n - 1] + s[0]++ + «3|2»); } }""",
    "a cleared pair of halves": """#include <cuda_fp16.h>
        __global__ void k() { half2 s[4]; s[threadIdx.x] = {}; }"""
    + LAUNCH,
    "an extern array with a size": "__global__ void k() { extern __shared__ int s[4]; s[threadIdx.x] = 0; }" + LAUNCH,
    "several shared objects": """struct S { int n; __device__ S() : n(0) {} };
        __global__ void k() { __shared__ S one, s[4]; s[threadIdx.x] = one; }"""
    + LAUNCH,
    "spaces on locals": """__device__ void g(__constant__ int* p) { p[threadIdx.x] = 0; }
        __global__ void k() { __device__ __shared__ int s[4]; g(s); }"""
    + LAUNCH,
    "a specialisation with no space": """template <class T> __device__ T g(T) { return 0; }
        template <> int g(int i) { return i; }
        __global__ void k() { touch(g<int>(threadIdx.x)); }"""
    + LAUNCH,
    "a pointer above zero": "void run() { int n; int* p = &n; if (p > 0) touch(«4|3»); }",
    "a warp size of one's own": "const int warpSize = 32; void run() { touch(warpSize / 8 «|- 1»); }",
    "one macro for pointers to void and to others": """#define AT(p, n) ((p) + (n))
        void run() { int a[4]; *(char*)AT((void*)a, 15) = 0; *AT(a, AT(«3|2», 1)) = 0; }""",
    "a pointer in an int": "void run() { char* p = new char[4]; int low = (int)p; p[«4|3»] = 0; }",
    "rows of a variable length": """void run(int n) { if (n < 1 || n > 9) return;
        int (*a)[n] = (int (*)[n])malloc(8 * n); a[1][n «|- 1»] = 0; }""",
    "a library on both sides": """#include <vector>
        __host__ __device__ int count() { return std::vector<int>(«4|3»).size(); }
        void run() { touch(count()); }""",
    "OpenMP": "#include <omp.h>\nvoid run() { omp_set_num_threads(2); touch(omp_get_thread_num() + «4|3»); }",
    "CUDA 13": "void later(CUcontext* c) { cuCtxCreate(c, nullptr, 0, 0); } void run() { touch(«4|3»); }",
}


@pytest.mark.parametrize("name", DIALECT)
def test_dialect(checked, name):
    assert_both_versions(checked, TOUCH + DIALECT[name])


@pytest.mark.parametrize(
    "use",
    [
        "__stcs(at, __ldca(p) + __ldlu(p) + __tanhf(1))",
        "__stcg((int4*)p + t / 4, int4{})",
        "__stwb((unsigned long*)p + t / 2, __ldcg((unsigned long*)p))",
        "*p = __ldca((uchar4*)at).x",
        "sincosf(1, p, at)",
        "__sincosf(1, at, p)",
        "sincospif(1, p, at)",
        "double d; sincos(1.0, &d, (double*)p + t / 2)",
        "modff(1.5f, at)",
        "frexpf(2, (int*)at)",
        "remquof(5, 2, (int*)at)",
        "*p = normf(t + 1, p) + rnormf(0, p + 9)",
    ],
)
def test_an_intrinsic_touches_what_it_is_given(checked, use):
    source = f"""
        __global__ void k(float* p) {{ int t = threadIdx.x; float* at = p + t; {use}; }}
        void run() {{ float* p; cudaMalloc(&p, 16); k<<<1, «5|4»>>>(p); }}"""
    report = assert_both_versions(checked, source)
    assert report.findings[0].line == 2
    assert not any("no body" in text for text in report.assumptions)


def test_an_edit_is_reported_and_leaves_the_file_alone(checked, tmp_path):
    source = "__global__ void k() {}\nvoid run() { k << <1, 2000 >> > (); }"
    report = checked(source)
    assert report.findings[0].place[:2] == (str(tmp_path / "program.cu"), 2)
    assert any("program.cu was read with edits" in note for note in report.assumptions)
    assert (tmp_path / "program.cu").read_text() == source


def test_old_c(checked):
    assert_both_versions(checked, "run() { char* p = malloc(4); p[«4|3»] = 0; }", name="a.c")


def test_a_kernel_that_is_chosen_by_enable_if_has_its_own_name(checked):
    report = checked("""
        #include <type_traits>
        template <class T, typename std::enable_if<std::is_same<T, int>::value, int>::type = 0>
        __global__ void picky(T* p) {}
        void run() { picky<int><<<1, 1>>>(0); }""")
    assert [name.partition("<")[0] for name in report.kernels] == ["picky"]


def test_a_recursion_that_only_computes_needs_no_bound(checked):
    report = checked("""
        __device__ float halve(float x) { return x < 1 ? x : halve(x / 2); }
        __global__ void k(float* p) { p[0] = halve(p[0]); }
        void run() { float* p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); }""")
    assert report.verdict == "safe"


@pytest.mark.parametrize("algorithm", ["RAKING", "WARP_SCANS"])
def test_a_scan_of_a_block_is_proved(checked, algorithm):
    report = checked(f"""
        #include <cub/block/block_scan.cuh>
        using Scan = cub::BlockScan<int, 1024, cub::BLOCK_SCAN_{algorithm}>;
        __global__ void k(int* p) {{
          __shared__ Scan::TempStorage room;
          int total;
          Scan(room).ExclusiveSum(p[threadIdx.x], p[threadIdx.x], total);
        }}
        void run() {{ int* p; cudaMalloc(&p, 4096); k<<<1, 1024>>>(p); }}""")
    assert report.verdict == "safe", report.unknown


def test_device_memory_in_a_parallel_algorithm_is_left_to_the_compiler(checked):
    source = """
        #include <execution>
        #include <numeric>
        int run() { int* p; cudaMalloc(&p, 16); return std::transform_reduce(%s p, p + 4, p, 0); }
    """
    assert outcome(checked(source % "")) == ["wrong-space"]
    report = checked(source % "std::execution::par_unseq,")
    assert report.verdict == "unknown" and "-stdpar=gpu" in report.unknown[0].reason


def test_a_lerp_of_ones_own_in_cxx20(checked):
    source = "inline __host__ __device__ float lerp(float a, float b, float t) { return a + t * (b - a); }\n"
    assert_both_versions(checked, TOUCH + source + "__global__ void k() { touch(threadIdx.x); }" + LAUNCH, std="c++20")


def test_a_name_that_neither_side_declares_is_the_error(checked):
    source = "__global__ void k() {\n#pragma unroll\nfor (int i = 0; i < ROUNDS; i++) {} }\nvoid run() {}"
    with pytest.raises(UsageError, match="undeclared identifier 'ROUNDS'"):
        checked(source)


@pytest.mark.parametrize("index", ["threadIdx.x", "n - 1"])
def test_a_cpp_file_with_kernels_is_compiled_as_cuda(checked, index):
    source = f"""
        #include <cuda_runtime.h>
        __global__ void fill(int* p, int n) {{ p[{index}] = 0; }}
        void run() {{ int* p; cudaMalloc(&p, 4 * «31|32»); fill<<<1, 32>>>(p, 32); }}"""
    report = assert_both_versions(checked, source, name="program.cpp")
    assert any(note.endswith("program.cpp is compiled as CUDA") for note in report.assumptions)


def test_a_kernel_that_waits_for_its_children_compiles_and_is_not_proved(checked):
    source = "__global__ void k() { cudaDeviceSynchronize(); } void run() { k<<<1, 1>>>(); }"
    assert ["waits" in unknown.reason for unknown in checked(source).unknown] == [True]


def test_the_address_that_the_host_takes_of_a_device_function_is_of_no_use_to_a_kernel(checked):
    source = """__device__ int g() { return 0; }
        __global__ void k(int (*f)()) { f(); }
        void run() { k<<<1, 1>>>(g); }"""
    assert [finding.kind for finding in checked(source).findings] == ["wrong-space"]


def test_a_member_of_cxx20_chooses_that_standard(checked):
    source = '#include <string>\nvoid run() { int a[4]; a[std::string("ab").starts_with("a") * «4|3»] = 0; }'
    assert_both_versions(checked, source, name="a.cpp")


@pytest.mark.parametrize("update", ["atomicAdd(«&own|p», 1)", "«atomicMax(&own, 1)|Reference(own).fetch_add(1)»"])
def test_an_atomic_needs_global_or_shared_memory(checked, update):
    """libcu++ tests for a local variable, and then uses no atomic."""
    source = """#include <cuda/atomic>
        using Reference = cuda::atomic_ref<int, cuda::thread_scope_device>;
        __global__ void count(int* p) { int own = 0; %s; *p = own; }
        void run() { int* p; cudaMalloc(&p, 4); count<<<1, 1>>>(p); }"""
    assert_both_versions(checked, source % update, "wrong-space")


SPACES = """#include <cuda_fp16.h>
    #include <mma.h>
    using namespace nvcuda::wmma;
    struct Four { int a[4]; };
    __constant__ int fixed[4];
    __device__ int first(const int* p) { return __ldg(p); }
    __global__ void k(int* p, int n, const __grid_constant__ Four given) {
      __shared__ __align__(32) int tile[256]; __align__(32) int own[256] = {}; %s; }
    void run(int n) { int* p; cudaMalloc(&p, 16); k<<<1, 32>>>(p, n, Four{}); }"""


@pytest.mark.parametrize(
    "use",
    [
        "*p = first(«tile|p»)",
        "*p = first(«own|fixed»)",
        "*p = first(n == 9 ? «tile|given.a» : p)",
        "*p = __ldg((int4*)«tile|p»).x",
        "*p = __ldcs(«tile|fixed»)",
        "*p = __ldca(«own|p»)",
        "__stcg(«tile|p», 1)",
        "atomicAdd(«fixed|p», 1)",
        "*(__half*)p = __ldg((__half*)«tile|p»)",
        'asm volatile("st.global.u32 [%0], 0;" :: "l"(«tile|p»))',
        "fragment<accumulator, 16, 16, 16, float> f; load_matrix_sync(f, (float*)«own|tile», 16, mem_row_major)",
        "fragment<accumulator, 16, 16, 16, float> f{}; store_matrix_sync((float*)«own|tile», f, 16, mem_row_major)",
    ],
)
def test_an_instruction_that_refuses_some_memory(checked, use):
    assert_both_versions(checked, SPACES % use, "wrong-space")


@pytest.mark.parametrize(
    ("kind", "tile", "stride"),
    [
        ("matrix_a, 16, 16, 16, half, row_major", "(half*)p + «1|2»", "16"),
        ("matrix_b, 16, 16, 16, half, col_major", "(half*)p", "«n|n & ~1»"),
        ("matrix_a, 16, 16, 16, half, row_major", "(half*)tile + «4|8»", "16"),
        ("matrix_b, 16, 16, 16, half, row_major", "(half*)tile", "«20|24»"),
        ("matrix_a, 16, 16, 16, __nv_bfloat16, row_major", "(__nv_bfloat16*)tile + «1|2»", "18"),
        ("matrix_a, 16, 16, 16, signed char, «row|col»_major", "(signed char*)p + 1", "16"),
        ("accumulator, 16, 16, 16, float", "(float*)p + 1", "16, mem_«row|col»_major"),
        ("accumulator, 8, 32, 16, float", "(float*)p + 1", "32, mem_«col|row»_major"),
    ],
)
def test_the_alignment_that_a_tile_needs(checked, kind, tile, stride):
    source = f"""#include <cuda_bf16.h>
        #include <mma.h>
        using namespace nvcuda::wmma;
        __global__ void k(int* p, int n) {{
          __shared__ __align__(32) int tile[256]; fragment<{kind}> f; load_matrix_sync(f, {tile}, {stride}); }}
        void run(int n) {{ int* p; cudaMalloc(&p, 8192); if (n >= 16 && n < 99) k<<<1, 32>>>(p, n); }}"""
    assert_both_versions(checked, source, "misaligned")


@pytest.mark.parametrize(("step", "verdict"), [(4, "safe"), (2, "unknown")])
def test_a_promise_of_alignment_must_be_proved(checked, step, verdict):
    source = f"""__global__ void k(int* p) {{
          int* q = (int*)__builtin_assume_aligned(p + {step} * threadIdx.x, 16); *q = 0; }}
        void run() {{ int* p; cudaMalloc(&p, 512); k<<<1, 32>>>(p); }}"""
    assert checked(source).verdict == verdict
