"""The buffers that NVIDIA's numerical libraries demand. `EXACT(k)` has k elements, and is one short if faulty."""

import pytest
from variants import OVERRUN, assert_both_versions, outcome

HEAD = """#include <cuda.h>
#include <cublas_v2.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <cusparse.h>
struct Buffer {
  size_t count;
  template <class T> operator T*() const { T* p; cudaMalloc(&p, count * sizeof(T)); return p; }
};
#define ANY Buffer{10000}
#define EXACT(count) Buffer{size_t(count) - SHORT}
#define WORDS(count) (void*)(int*)EXACT(count)
#define ROOMY (void*)(int*)ANY
template <class T> T** table(T* only) { T** p = Buffer{1}; cudaMemcpy(p, &only, 8, cudaMemcpyHostToDevice); return p; }
const auto LOW = CUBLAS_FILL_MODE_LOWER; const auto N = CUBLAS_OP_N, T = CUBLAS_OP_T;
const auto UNIT = CUBLAS_DIAG_UNIT; const auto RIGHT = CUBLAS_SIDE_RIGHT; const auto F32 = CUDA_R_32F;
void run(int n) {
  if (n < 3 || n > 20) return;
  float one = 1; cuComplex unit = {1, 0}; int info; size_t bytes;
  cublasHandle_t h; cusolverDnHandle_t d; cusparseHandle_t s;
  cublasCreate(&h), cusolverDnCreate(&d), cusparseCreate(&s);
"""
CALLS = {
    "cuBLAS": """
        cublasSsymv(h, LOW, n, &one, EXACT(n * n), n, ANY, 1, &one, ANY, 1);
        cublasSsbmv(h, LOW, n, 2, &one, EXACT(3 * n), 3, ANY, 1, &one, ANY, 1);
        cublasSspmv(h, LOW, n, &one, EXACT(n * (n + 1) / 2), ANY, 1, &one, ANY, 1);
        cublasSgbmv(h, T, n, 2, 1, 1, &one, ANY, 3, EXACT(n), 1, &one, ANY, 1);
        cublasCher(h, LOW, n, &one, EXACT(2 * n - 1), 2, ANY, n);
        cublasStpsv(h, LOW, N, UNIT, n, ANY, EXACT(n), -1);
        cublasSsymm(h, RIGHT, LOW, 2, n, &one, EXACT(n * n), n, ANY, 2, &one, ANY, 2);
        cublasCher2k(h, LOW, N, n, 2, &unit, ANY, n, EXACT(2 * n), n, &one, ANY, n);
        cublasStrsm(h, RIGHT, LOW, N, UNIT, 2, n, &one, ANY, n, EXACT(2 * n), 2);
        cublasSdgmm(h, RIGHT, 2, n, ANY, 2, EXACT(n), 1, ANY, 2);
        cublasScnrm2(h, n, EXACT(n), 1, &one);
        cublasSgetrfBatched(h, n, table<float>(ANY), n, EXACT(n), ANY, 1);
        cublasSgelsBatched(h, N, n, 2, 3, table<float>(ANY), n, table<float>(EXACT(3 * n)), n, &info, ANY, 1);""",
    "cuSOLVER": """
        cusolverDnCheevd(d, CUSOLVER_EIG_MODE_VECTOR, LOW, n, ANY, n, EXACT(n), ANY, 9, ANY);
        cusolverDnSgesvd(d, 'A', 'N', n, 2, ANY, n, ANY, EXACT(n * n), n, nullptr, 2, ANY, 9, nullptr, ANY);
        cusolverDnSgesvd(d, 'S', 'N', n, 2, ANY, n, ANY, EXACT(n * 2), n, nullptr, 2, ANY, 9, nullptr, ANY);
        cusolverDnSormqr(d, RIGHT, N, 2, n, 3, EXACT(3 * n), n, ANY, ANY, 2, ANY, 9, ANY);""",
    "cuSPARSE": """
        cusparseSpVecDescr_t x; cusparseDnVecDescr_t y; cusparseSpMatDescr_t a; cusparseSpSVDescr_t how; // set-up
        auto i = CUSPARSE_INDEX_32I; auto zero = CUSPARSE_INDEX_BASE_ZERO; auto op = cusparseOperation_t(); // set-up
        cusparseCreateSpVec(&x, n, 3, ROOMY, WORDS(3), i, zero, F32), cusparseCreateDnVec(&y, n, ROOMY, F32); // set-up
        cusparseCreateCoo(&a, n, n, 5, ROOMY, ROOMY, ROOMY, i, zero, F32), cusparseSpSV_createDescr(&how); // set-up
        cusparseSpSV_bufferSize(s, op, &one, a, y, y, F32, {}, how, &bytes); if (!bytes) return; // set-up
        cusparseGather(s, y, x);
        cusparseSpSV_analysis(s, op, &one, a, y, y, F32, {}, how, (char*)EXACT(bytes));""",
    "cuFFT": """
        cufftHandle p; long long size = n; cufftCreate(&p); // set-up
        cufftXtMakePlanMany(p, 1, &size, 0, 1, 1, F32, 0, 1, 1, CUDA_C_32F, 2, &bytes, CUDA_C_32F); // set-up
        cufftXtExec(p, ROOMY, (cufftComplex*)EXACT(2 * (n / 2 + 1)), CUFFT_FORWARD);
        if (bytes) cufftSetWorkArea(p, (char*)EXACT(bytes));""",
}


@pytest.mark.parametrize("library", CALLS)
def test_each_call_needs_exactly_its_size(checked, library):
    source = f"{HEAD}{CALLS[library]}\n}}"
    assert outcome(checked(source, defines=("SHORT=0",))) == []
    first = HEAD.count("\n") + 1
    calls = {first + n for n, line in enumerate(CALLS[library].split("\n")) if line and "set-up" not in line}
    report = checked(source, defines=("SHORT=1",))
    assert {place.line for finding in report.findings for place in (finding.place, *finding.also)} == calls


RANGE = """
    #include <cuda.h>
    __global__ void last(char* p, size_t n) { p[n - 1] = 0; }
    void run(int pages) {
      if (pages < 2 || pages > 1000) return;
      CUmemAllocationProp kind = {}; CUmemGenericAllocationHandle memory; CUdeviceptr start; size_t page;
      CUmemAccessDesc way = {{}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
      cuMemGetAllocationGranularity(&page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
      const size_t size = pages * page, mapped = %s;
      cuMemAddressReserve(&start, size, 0, 0, 0), cuMemCreate(&memory, mapped, &kind, 0);
      cuMemMap(start, mapped, 0, memory, 0), cuMemSetAccess(start, mapped, &way, 1);
      last<<<1, 1>>>((char*)start, size%s);
      cuMemUnmap(start, mapped), cuMemRelease(memory), cuMemAddressFree(start, size);
    }"""


def test_a_reserved_range_is_a_buffer(checked):
    assert_both_versions(checked, RANGE % ("size", "« + 1|»"), OVERRUN)


def test_a_range_that_is_opened_in_part_is_not_proved(checked):
    assert any("in parts" in reason for reason in outcome(checked(RANGE % ("page", ""))))


@pytest.mark.parametrize("step", ["cuMemMap(start, mapped, 0, memory, 0),", ", cuMemSetAccess(start, mapped, &way, 1)"])
def test_a_range_that_is_not_mapped_and_open_is_not_proved(checked, step):
    assert checked((RANGE % ("size", "")).replace(step, "")).verdict == "unknown"


def test_a_range_that_is_open_on_some_paths_is_not_proved(checked):
    source = (RANGE % ("size", "")).replace(", cuMemSetAccess", "; if (pages < 900) cuMemSetAccess")
    assert any("mapped and open" in reason for reason in outcome(checked(source)))


def test_a_range_ends_when_it_is_unmapped(checked):
    source = (RANGE % ("size", "")).replace("cuMemRelease(memory),", "cuMemsetD8(start, 0, 1),")
    assert [finding.kind for finding in checked(source).findings] == ["use-after-free"]


def test_a_work_area_is_not_proved_for_a_plan_whose_need_was_never_asked(checked):
    body = "cufftHandle p; cufftPlan1d(&p, 1 << 20, CUFFT_C2C, 1); cufftSetWorkArea(p, (char*)EXACT(1)); }"
    assert ["work area" in reason for reason in outcome(checked(HEAD + body, defines=("SHORT=0",)))] == [True]


@pytest.mark.parametrize(
    "call",
    [
        "cublasSgemm('n', 't', 2, 3, 4, 1, a, 2, a, 3, 0, x + «1|0», 2)",
        "cublasSgemv('T', 9, «7|6», 1, a, 9, a, 1, 0, x, 1)",
        "cublasSaxpy(«4|3», 2, a, 1, x, 2)",
        "cublasSscal(«7|6», 2, x, 1)",
        "cublasSnrm2(«7|6», x, 1)",
    ],
)
def test_the_interface_with_no_handle(checked, call):
    source = f"""#include <cublas.h>
        void run() {{
          float *a, *x; cublasInit(), cublasAlloc(99, 4, (void**)&a), cublasAlloc(6, 4, (void**)&x);
          {call};
          if (!cublasGetError()) cublasFree(x), cublasShutdown();
        }}"""
    assert_both_versions(checked, source)
