"""What libraries give back, where a program relies on two answers being equal, or on one answer of several."""

import pytest
from variants import assert_both_versions, outcome, versions

HEAD = """#include <cstdlib>
template <class T> T* make(size_t n) { T* p; cudaMalloc(&p, n * sizeof(T)); return p; }
template <class F> __global__ void each(int n, F f) { int i = blockIdx.x * 128 + threadIdx.x; if (i < n) f(i); }
#define EACH(...) each<<<(n + 127) / 128, 128>>>(n, [=] __device__(int i) { __VA_ARGS__; });
__global__ void first(char* p) { p[0] = 0; }
__global__ void spread(char* p) { p[blockIdx.x + threadIdx.x] = 0; }
"""
CUB = """#include <cub/cub.cuh>
#include <thrust/execution_policy.h>
#include <thrust/scan.h>
#define CUB(f, ...) { size_t b; cub::f(nullptr, b, __VA_ARGS__); cub::f(make<char>(b), b, __VA_ARGS__); }
using Byte = unsigned char;
"""


def program(body, head=""):
    return f"{HEAD}{head}\nvoid run(int n) {{ if (n < 1 || n > 1000) return; {body} }}"


@pytest.mark.parametrize(
    ("flag", "scan"),
    [
        ("bool", "CUB(DeviceScan::InclusiveSum, flags, sums, n)"),
        ("Byte", "CUB(DeviceScan::ExclusiveSum, flags, sums, n)"),
        ("Byte", "CUB(DeviceScan::InclusiveScan, flags, sums, cuda::std::plus<>(), n)"),
        ("Byte", "CUB(DeviceScan::ExclusiveScan, flags, sums, cuda::std::plus<>(), Byte(0), n)"),
        ("Byte", "thrust::inclusive_scan(thrust::device, flags, flags + n, sums, Byte(0), cuda::std::plus<>());"),
    ],
)
def test_scans_that_add_up_bytes_as_ints(checked, flag, scan):
    """On an H200 with CUDA 13.0, each of these counts 1,000 flags in full."""
    body = f"""auto flags = make<{flag}>(n); int* sums = make<int>(n); char* p = make<char>(«256|n + 1»);
        EACH(flags[i] = 1) {scan} EACH(p[sums[i]] = 0)"""
    assert_both_versions(checked, program(body, CUB))


def test_a_scan_of_thrust_keeps_the_type_of_its_items(checked):
    body = """auto flags = make<bool>(n); int* sums = make<int>(n); char* p = make<char>(«1|2»);
        EACH(flags[i] = 1) thrust::inclusive_scan(thrust::device, flags, flags + n, sums); EACH(p[sums[i]] = 0)"""
    assert_both_versions(checked, program(body, CUB))


SORT = "int* a = make<int>(n); long* w = make<long>(n); size_t x, y; using Sort = cub::DeviceRadixSort;"
ANSWERS = {
    "occupancy": (
        "",
        """int x, y; cudaOccupancyMaxActiveBlocksPerMultiprocessor(&x, «first|spread», 128, 0);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&y, spread, 128, 0); spread<<<y, 1>>>(make<char>(x));""",
    ),
    "best block": (
        "",
        """int grid, x, y; cudaOccupancyMaxPotentialBlockSize(&grid, &x, «first|spread»);
        cudaOccupancyMaxPotentialBlockSize(&grid, &y, spread); spread<<<1, y>>>(make<char>(x));""",
    ),
    "another algorithm": (
        CUB,
        """int* a = make<int>(n); size_t x, y;
        «cub::DeviceReduce::Reduce(nullptr, x, a, a, n, cub::Sum(), 0)|
        cub::DeviceScan::InclusiveSum(nullptr, x, a, a, n)»;
        cub::DeviceScan::ExclusiveSum(nullptr, y, a, a, n); cudaMemset(make<char>(x), 0, y);""",
    ),
    "keys and pairs": (
        CUB,
        SORT
        + """Sort::SortKeys(nullptr, y, w, w, n);
        «Sort::SortPairs(nullptr, x, a, a, a, a, n)|Sort::SortKeysDescending(nullptr, x, w, w, n)»;
        cudaMemset(make<char>(x), 0, y);""",
    ),
    "bits": (
        CUB,
        SORT
        + """Sort::SortKeys(nullptr, x, a, a, n, 0, «8|32»); Sort::SortKeys(nullptr, y, a, a, n);
        cudaMemset(make<char>(x), 0, y);""",
    ),
    "wider operand": (
        "#include <cusparse.h>",
        """cusparseHandle_t h; cusparseCreate(&h); cusparseSpMatDescr_t a; cusparseDnMatDescr_t b, c;
        size_t x; float one;
        auto N = CUSPARSE_OPERATION_NON_TRANSPOSE; auto F = CUDA_R_32F; auto how = CUSPARSE_SPMM_ALG_DEFAULT;
        cusparseCreateCoo(&a, n, n, 1, make<int>(1), make<int>(1), make<float>(1), CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, F);
        cusparseCreateDnMat(&b, n, «1|8», n, make<float>(8 * n), F, CUSPARSE_ORDER_COL);
        cusparseCreateDnMat(&c, n, 8, n, make<float>(8 * n), F, CUSPARSE_ORDER_COL);
        cusparseSpMM_bufferSize(h, N, N, &one, a, b, &one, b, F, how, &x);
        cusparseSpMM(h, N, N, &one, a, c, &one, c, F, how, make<char>(x));""",
    ),
    "turned signal": (
        "#include <cufft.h>",
        """cufftHandle a, b; size_t x, y; cufftCreate(&a), cufftCreate(&b);
        cufftMakePlan2d(a, «4, 6|6, 4», CUFFT_C2C, &x); cufftMakePlan2d(b, 6, 4, CUFFT_C2C, &y);
        cufftSetWorkArea(b, make<char>(x));""",
    ),
    "not ready": (
        "",
        """cudaEvent_t done; cudaEventCreate(&done); int log[4], k = 0;
        while (cudaEventQuery(done) == cudaErrorNotReady «|&& k < 4») log[k++] = 1;""",
    ),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_answers_that_may_differ(checked, name):
    assert_both_versions(checked, program(ANSWERS[name][1], ANSWERS[name][0]))


REGISTERED = {
    "in part": "cudaHostRegister(h, «n|4 * n», 0); EACH(h[i] = 0)",
    "on one path": "«if (n > 5)|» cudaHostRegister(h, 4 * n, 0); EACH(h[i] = 0)",
    "no longer": "cudaHostRegister(h, 4 * n, 0); EACH(h[i] = 0) «cudaHostUnregister(h);|» EACH(h[i] = 1)",
    "before a repeated launch": """cudaHostRegister(h, 4 * n, 0); first<<<1, 1>>>((char*)h);
        «cudaHostUnregister(h);|» first<<<1, 1>>>((char*)h);""",
    "from the middle": "cudaHostRegister(h + n / 2, 4 * (n - n / 2), 0); EACH(if (i >= n / «3|2») h[i] = 0)",
    "until a late round": """cudaHostRegister(h, 4 * n, 0);
        for (int r = 0; r < n; r++) { first<<<1, 1>>>((char*)h); «if (r == 70) cudaHostUnregister(h);|» }""",
}


@pytest.mark.parametrize("name", REGISTERED)
def test_the_device_may_use_only_what_is_registered(checked, name):
    assert_both_versions(checked, program("float* h = (float*)malloc(4 * n);" + REGISTERED[name]), "wrong-space")


def test_no_fault_is_found_in_ranges_that_are_registered_apart(checked):
    body = (
        "char* h = (char*)malloc(2 * n); cudaHostRegister(h, n, 0); cudaHostRegister(h + n, n, 0); EACH(h[2 * i] = 0)"
    )
    assert checked(program(body)).verdict == "unknown"


@pytest.mark.parametrize(
    "making",
    [
        "cudaStreamBeginCapture(0, {}); cudaLaunchHostFunc(0, note, 0); cudaStreamEndCapture(0, &g);",
        "cudaGraphCreate(&g, 0); cudaGraphNode_t a; cudaHostNodeParams p{note}; cudaGraphAddHostNode(&a, g, 0, 0, &p);",
    ],
)
def test_the_host_function_of_a_graph_runs_at_each_launch(checked, making):
    head = "unsigned at, ring[4]; void note(void*) { ring[at++ «|& 3»] = 1; }"
    body = f"""cudaGraph_t g; cudaGraphExec_t ready; {making} cudaGraphInstantiate(&ready, g, 0);
        for (int i = 0; i < n; i++) cudaGraphLaunch(ready, 0);"""
    faulty, fixed = map(checked, versions(program(body, head)))
    assert fixed.verdict == "safe"
    assert "may leave its object" in outcome(faulty)[0]


@pytest.mark.parametrize(
    "skip", ["text.ignore(2)", "text.get()", "text.seekg(2)", "text.read(word, 2)", "text >> std::hex"]
)
def test_a_known_text_is_not_read_from_its_start_after_a_skip(checked, skip):
    source = f"""#include <sstream>
        void run() {{ std::istringstream text("1012"); int size = 0; char word[2], table[1013];
            «{skip};|» text >> size; table[size - 1012] = 0; }}"""
    assert [checked(each, "program.cpp").verdict == "safe" for each in versions(source)] == [False, True]
