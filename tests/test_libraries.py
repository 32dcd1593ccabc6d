"""Contracts of the CUDA runtime and of NVIDIA's libraries."""

import pytest
from variants import OVERRUN, assert_both_versions, outcome, versions

HEAD = """#include <stdlib.h>
template <class T = float> T* device(size_t n) { T* p; cudaMalloc(&p, n * sizeof(T)); return p; }
__global__ void last(float* p, int n) { p[n - 1] = 0; }
"""
CUDNN = """
    cudnnHandle_t h; cudnnTensorDescriptor_t x; cudnnFilterDescriptor_t w; cudnnConvolutionDescriptor_t v;
    cudnnCreate(&h); cudnnCreateTensorDescriptor(&x); cudnnCreateFilterDescriptor(&w);
    cudnnCreateConvolutionDescriptor(&v);
    cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, n, n);
    cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 3, 3);
    cudnnSetConvolution2dDescriptor(v, 1, 1, 1, 1, 1, 1, CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT);
    auto fast = CUDNN_CONVOLUTION_FWD_ALGO_FFT, small = CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
    size_t had, claimed; float one = 1;
    cudnnGetConvolutionForwardWorkspaceSize(h, x, w, v, x, «small|fast», &had);
    cudnnGetConvolutionForwardWorkspaceSize(h, x, w, v, x, fast, &claimed);
    cudnnConvolutionForward(h, &one, x, device(n * n), w, device(9), v, fast, device<char>(had), claimed, &one, x,
                            device(n * n));"""
TEXTURE = """cudaResourceDesc r = {}; cudaTextureDesc t = {}; cudaTextureObject_t o; r.resType = cudaResourceTypeLinear;
    r.res.linear = {device(n), cudaCreateChannelDesc<float>(), (n + «1|0») * sizeof(float)};
    cudaCreateTextureObject(&o, &r, &t, 0); k<<<1, 1>>>(o, n);"""
# Text before the entry, and its body.
PROGRAMS = {
    "pitched volume": (
        "",
        """cudaPitchedPtr p; cudaMalloc3D(&p, make_cudaExtent(n, 4, 4));
        cudaMemset3D(p, 0, make_cudaExtent(n, 4, «5|4»));""",
    ),
    "copy in three dimensions": (
        "",
        """cudaArray_t a; auto f = cudaCreateChannelDesc<float>(); cudaMalloc3DArray(&a, &f, make_cudaExtent(n, 2, 2));
        cudaMemcpy3DParms c = {}; c.srcPtr = make_cudaPitchedPtr(malloc(n * «15|16»), 4 * n, n, 2); c.dstArray = a;
        c.extent = make_cudaExtent(n, 2, 2); c.kind = cudaMemcpyHostToDevice; cudaMemcpy3D(&c);""",
    ),
    "rows of an array": (
        "",
        """cudaArray_t a; auto f = cudaCreateChannelDesc<float>(); cudaMallocArray(&a, &f, n, 4);
        cudaMemcpy2DToArray(a, «4|0», 0, malloc(16 * n), 4 * n, 4 * n, 4, cudaMemcpyHostToDevice);""",
    ),
    "texture object": ("__global__ void k(cudaTextureObject_t t, int n) { tex1Dfetch<float>(t, n); }", TEXTURE),
    "texture object in a loop": (
        "__global__ void k(cudaTextureObject_t t, int n) { tex1Dfetch<float>(t, n); }",
        TEXTURE.replace("k<<<", "for (int i = 0; i < n; i++) k<<<"),
    ),
    "texture reference": (
        "texture<int, 1> t; __global__ void k(float* p) { p[tex1Dfetch(t, 0)] = 0; }",
        """int at = n - «0|1», *d = device<int>(1); cudaMemcpy(d, &at, 4, cudaMemcpyHostToDevice);
        cudaBindTexture(0, t, d, 4); k<<<1, 1>>>(device(n));""",
    ),
    "registered memory": (
        "",
        "float* p = (float*)malloc(4 * n); cudaHostRegister(p, 4 * n, 0); last<<<1, 1>>>(p, n + «1|0»);",
    ),
    "occupancy": (
        "",
        """int blocks; cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, last, 256, 0);
        last<<<1, 1>>>(device(«7|8»), blocks);""",
    ),
    "extended launch": (
        "",
        """cudaLaunchConfig_t c = {}; c.gridDim = 1; c.blockDim = 1;
        cudaLaunchKernelEx(&c, last, device(n), n + «1|0»);""",
    ),
    "captured graph": (
        "",
        """cudaStream_t s; cudaGraph_t g; cudaGraphExec_t e; float* p = device(n); cudaStreamCreate(&s);
        cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); last<<<1, 1, 0, s>>>(p, n + «1|0»);
        cudaStreamEndCapture(s, &g); cudaGraphInstantiate(&e, g, 0); cudaGraphLaunch(e, s);""",
    ),
    "host callback": (
        "void clear(void* p) { ((char*)p)[3] = 0; }",
        "cudaLaunchHostFunc(0, clear, malloc(«3|4»));",
    ),
    "GEMM": (
        "#include <cublas_v2.h>",
        """cublasHandle_t h; cublasCreate(&h); float one = 1;
        cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_T, n, 4, 8, &one, device(8 * n), n, device(32), «8|4», &one,
                    device(4 * n), n);""",
    ),
    "batched GEMM": (
        "#include <cublas_v2.h>",
        """cublasHandle_t h; cublasCreate(&h); float one = 1;
        cublasGemmStridedBatchedEx(h, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, device<short>(4), CUDA_R_16F, 2, 0,
            device<short>(4 * n), CUDA_R_16F, 2, 4, &one, device<«short|float»>(4 * n), CUDA_R_32F, 2, 4, n,
            CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);""",
    ),
    "cuDNN workspace": ("#include <cudnn.h>", CUDNN),
    "cuRAND": (
        "#include <curand.h>",
        """curandGenerator_t g; curandCreateGenerator(&g, CURAND_RNG_PSEUDO_DEFAULT);
        curandGenerateUniform(g, device(n), n + «1|0»);""",
    ),
    "CUB's storage": (
        "#include <cub/device/device_scan.cuh>",
        """int* p = device<int>(n); size_t bytes; cub::DeviceScan::ExclusiveSum(nullptr, bytes, p, p, n);
        cub::DeviceScan::ExclusiveSum(device<char>(«1024|bytes»), bytes, p, p, n);""",
    ),
    "CUB's items": (
        "#include <cub/device/device_radix_sort.cuh>",
        """int *in = device<int>(n), *out = device<int>(n - «1|0»); size_t bytes;
        cub::DeviceRadixSort::SortKeys(nullptr, bytes, in, out, n);
        cub::DeviceRadixSort::SortKeys(device<char>(bytes), bytes, in, out, n);""",
    ),
    "Thrust's vector": (
        "#include <thrust/device_vector.h>",
        "thrust::device_vector<float> v(n); last<<<1, 1>>>(thrust::raw_pointer_cast(v.data()), n + «1|0»);",
    ),
    "Thrust's algorithms": (
        "\n".join(f"#include <thrust/{name}.h>" for name in ("device_vector", "sort", "extrema", "scan", "reduce")),
        """thrust::device_vector<int> v(n, 1), w(n); thrust::sort(v.begin(), v.end());
        int most = *thrust::max_element(v.begin(), v.end()) + thrust::reduce(w.begin(), w.end());
        thrust::inclusive_scan(v.begin(), v.end(), w.begin() + «1|0»);""",
    ),
}


def program(name):
    before, body = PROGRAMS[name]
    return f"{HEAD}{before}\nvoid run(int n) {{ if (n < 1 || n > 4096) return;\n{body}\n}}"


@pytest.mark.parametrize("name", PROGRAMS)
def test_contract(checked, name):
    assert_both_versions(checked, program(name), OVERRUN)


def test_a_size_that_only_the_library_knows_is_named(checked):
    (finding,) = checked(program("cuDNN workspace").replace("«small|fast»", "small")).findings
    had, claimed = (size for name, size in finding.witness.items() if name.startswith("cudnn_workspace@"))
    assert had < claimed


OWN_MEMORY = """void run() {
    float* p; cudaGraph_t g, h; cudaGraphExec_t e; cudaGraphNode_t node; const auto s = cudaStreamPerThread;
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); cudaMallocAsync(&p, 4, s); %s
    cudaStreamEndCapture(s, &g); cudaGraphInstantiate(&e, g, 0); %s }"""
USED = "cudaGraphLaunch(e, s); last<<<1, 1, 0, s>>>(p, 1); "


@pytest.mark.parametrize(
    ("inside", "after", "verdict"),
    [
        ("last<<<1, 1, 0, s>>>(p, 1); cudaFreeAsync(p, s);", "while (rand()) cudaGraphLaunch(e, s);", "safe"),
        ("cudaFreeAsync(p, s);", USED, "fault"),
        ("", USED + "cudaFreeAsync(p, s);", "safe"),
        ("", 2 * (USED + "cudaFreeAsync(p, s);"), "unknown"),
        ("", "cudaGraphCreate(&h, 0); cudaGraphAddMemFreeNode(&node, h, nullptr, 0, p);" + USED, "unknown"),
    ],
)
def test_each_launch_allocates_the_memory_of_a_graph_anew(checked, inside, after, verdict):
    assert checked(HEAD + OWN_MEMORY % (inside, after)).verdict == verdict


def test_a_graph_does_not_rest_on_the_contents_at_its_capture(checked):
    source = """__device__ int at; __device__ int a[2]; __global__ void k() { a[at] = 0; at += 1; }
        void run() { cudaGraph_t g; cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal); k<<<1, 1>>>();
                     cudaStreamEndCapture(0, &g); }"""
    assert checked(source).verdict == "unknown"


CONTRACTS = {
    "a real transform": """
        extern "C" int cufftPlan2d(int*, int, int, int), cufftExecR2C(int, float*, float2*);
        void run(int x, int y) {
          if (x < 1 || y < 1 || x > 4096 || y > 4096) return;
          float* in; float2* out; int plan;
          cudaMalloc(&in, 4L * x * y); cudaMalloc(&out, 8L * x * («(y + 1) / 2|y / 2 + 1»));
          cufftPlan2d(&plan, x, y, 0x2a); cufftExecR2C(plan, in, out);
        }""",
    "the driver's memory": """
        #include <cuda.h>
        void run(int n) {
          CUdeviceptr p; CUdevice device; char data[64] = {};
          if (n > «65|64» || cuInit(0) || cuDeviceGet(&device, 0) || cuMemAlloc(&p, 64)) return;
          cuMemsetD8(p, 0, n); cuMemcpyHtoD(p, data, 64); cuMemFree(p);
        }""",
    "a graph of nodes": """
        __global__ void fill(float* p, int n) { if (threadIdx.x «<=|<» n) p[threadIdx.x] = 0; }
        void run(int n) {
          float* p; cudaGraph_t graph; cudaGraphNode_t node;
          cudaMalloc(&p, 4L * n + 4 * !n); cudaGraphCreate(&graph, 0);
          void* args[] = {&p, &n};
          cudaKernelNodeParams params = {(void*)fill, 1, 64, 0, args};
          cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params);
        }""",
    "a node of any kind, in a capture": """
        __global__ void fill(float* p, int n) { if (threadIdx.x «<=|<» n) p[threadIdx.x] = 0; }
        void run(int n) {
          float* p; cudaGraph_t graph; cudaGraphNode_t node; const cudaGraphNode_t* after; size_t count;
          cudaStreamCaptureStatus status; cudaGraphNodeParams params = {cudaGraphNodeTypeKernel};
          cudaMalloc(&p, 4L * n + 4 * !n); cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal);
          cudaStreamGetCaptureInfo(0, &status, nullptr, &graph, &after, &count);
          void* args[] = {&p, &n};
          params.kernel = {(void*)fill, 1, 64, 0, args};
          cudaGraphAddNode(&node, graph, after, count, &params);
          cudaStreamUpdateCaptureDependencies(0, &node, 1); cudaStreamEndCapture(0, &graph);
        }""",
    "the driver's array": """
        #include <cuda.h>
        void run(int n) {
          if (n < 1 || n > 999) return;
          CUarray array; CUDA_ARRAY_DESCRIPTOR shape = {size_t(n), 3, CU_AD_FORMAT_HALF, 2}; CUDA_MEMCPY2D c = {};
          cuArrayCreate(&array, &shape);
          c.srcMemoryType = CU_MEMORYTYPE_HOST, c.srcHost = malloc(24 * n), c.srcPitch = 8 * n;
          c.dstMemoryType = CU_MEMORYTYPE_ARRAY, c.dstArray = array, c.dstXInBytes = «1|0»;
          c.WidthInBytes = 4 * n, c.Height = 3;
          cuMemcpy2D(&c); cuArrayDestroy(array);
        }""",
    "the driver's pitched memory": """
        #include <cuda.h>
        void run(int n) {
          if (n < 1 || n > 999) return;
          CUdeviceptr p; size_t pitch; CUDA_MEMCPY3D c = {};
          cuMemAllocPitch(&p, &pitch, 4 * n, 6, 4); cuMemsetD2D32(p, pitch, 7, n, 6);
          c.srcMemoryType = CU_MEMORYTYPE_DEVICE, c.srcDevice = p, c.srcPitch = pitch, c.srcHeight = «4|3»;
          c.dstMemoryType = CU_MEMORYTYPE_HOST, c.dstHost = malloc(24 * n), c.dstPitch = 4 * n, c.dstHeight = 3;
          c.WidthInBytes = 4 * n, c.Height = 3, c.Depth = 2;
          cuMemcpy3D(&c);
        }""",
    "the driver's texture": """
        #include <cuda.h>
        __global__ void k(cudaTextureObject_t t) { tex1Dfetch<float>(t, «8|7»); }
        void run() {
          CUDA_RESOURCE_DESC r = {CU_RESOURCE_TYPE_LINEAR}; CUDA_TEXTURE_DESC how = {}; CUtexObject t;
          r.res.linear = {0, CU_AD_FORMAT_FLOAT, 1, 64};
          cuMemAlloc(&r.res.linear.devPtr, 32); cuTexObjectCreate(&t, &r, &how, 0); k<<<1, 1>>>(t);
        }""",
    "memory of a graph": """
        void run(int n) {
          cudaGraph_t graph; cudaGraphNode_t node; cudaMemAllocNodeParams p = {};
          p.bytesize = n; cudaGraphCreate(&graph, 0); cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &p);
          cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, p.dptr, malloc(n + 1L), n + «1L|0», cudaMemcpyDefault);
        }""",
    "a module's kernel": """
        #include <cuda.h>
        extern "C" __global__ void fill(float* p, int n) { if (threadIdx.x «<=|<» n) p[threadIdx.x] = 0; }
        void run(int n) {
          CUmodule module; CUfunction kernel; CUdeviceptr p;
          cuModuleLoad(&module, "fill.cubin"); cuModuleGetFunction(&kernel, module, "fill");
          cuMemAlloc(&p, 4L * n + 4 * !n);
          void* args[] = {&p, &n};
          cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, 0, args, 0);
        }""",
    "a module's variable": """
        #include <cuda.h>
        __device__ int table[4];
        void run() {
          CUmodule module; CUdeviceptr p; size_t bytes;
          cuModuleLoad(&module, "table.cubin"); cuModuleGetGlobal(&p, &bytes, module, "table");
          cuMemsetD8(p, 0, bytes + «1|0»);
        }""",
    "NVRTC's log": """
        #include <nvrtc.h>
        void run() {
          nvrtcProgram program; size_t bytes;
          nvrtcCreateProgram(&program, "", "a.cu", 0, 0, 0); nvrtcGetProgramLogSize(program, &bytes);
          nvrtcGetProgramLog(program, (char*)malloc(bytes - «1|0»));
        }""",
    "cuSPARSE's row offsets": """
        #include <cusparse.h>
        static void* words(size_t n) { void* p; cudaMalloc(&p, 4 * n); return p; }
        void run(int n) {
          cusparseHandle_t h; cusparseSpMatDescr_t a; cusparseDnVecDescr_t x; size_t bytes; float one = 1; void* work;
          auto i = CUSPARSE_INDEX_32I; auto op = CUSPARSE_OPERATION_NON_TRANSPOSE; auto how = CUSPARSE_SPMV_ALG_DEFAULT;
          cusparseCreate(&h);
          cusparseCreateCsr(&a, n, n, 5, words(n + «0|1L»), words(5), words(5), i, i, CUSPARSE_INDEX_BASE_ZERO,
                            CUDA_R_32F);
          cusparseCreateDnVec(&x, n, words(n), CUDA_R_32F);
          cusparseSpMV_bufferSize(h, op, &one, a, x, &one, x, CUDA_R_32F, how, &bytes); cudaMalloc(&work, bytes);
          cusparseSpMV(h, op, &one, a, x, &one, x, CUDA_R_32F, how, work);
        }""",
    "cuSOLVER's workspace, which is counted in elements": """
        #include <cusolverDn.h>
        void run() {
          cusolverDnHandle_t h; float *a, *work; int room, *info;
          cusolverDnCreate(&h); cudaMalloc(&a, 64); cudaMalloc(&info, 4);
          cusolverDnSgetrf_bufferSize(h, 4, 4, a, 4, &room); cudaMalloc(&work, room * «1|sizeof(float)»);
          cusolverDnSgetrf(h, 4, 4, a, 4, work, nullptr, info);
        }""",
    "cuBLASLt's leading dimension": """
        #include <cublasLt.h>
        void run(int n) {
          if (n < 1 || n > 1000) return;
          cublasLtHandle_t h; cublasLtMatmulDesc_t product; cublasLtMatrixLayout_t layout; float *a, one = 1;
          cublasLtCreate(&h); cudaMalloc(&a, 4 * n * n);
          cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
          cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, n, n, «(n + 7) / 8 * 8|n»);
          cublasLtMatmul(h, product, &one, a, layout, a, layout, &one, a, layout, a, layout, 0, 0, 0, 0);
        }""",
    "a cuFFT plan that is made in two steps": """
        #include <cufft.h>
        void run() {
          cufftHandle plan; size_t work; cufftComplex* p;
          cufftCreate(&plan); cufftMakePlan1d(plan, 64, CUFFT_C2C, 2, &work); cudaMalloc(&p, 512 * «1|2»);
          cufftExecC2C(plan, p, p, CUFFT_FORWARD);
        }""",
    "the best block size, which keeps to the launch bounds": """
        __global__ void «|__launch_bounds__(128)» fill() { __shared__ volatile int s[128]; s[threadIdx.x] = 0; }
        void run() {
          int grid, block;
          cudaOccupancyMaxPotentialBlockSize(&grid, &block, fill);
          fill<<<grid, block>>>();
        }""",
    "a cursor that wraps in whole words": """
        int run(unsigned start) {
          char bytes[64] = {}; int sum = 0;
          unsigned at = «2|4» * (start % 16);
          for (int i = 0; i < 100; ++i) sum += bytes[at + 3], at = (at + 4) & 63;
          return sum;
        }""",
    "a constant that passes through a half": """
        #include <cuda_fp16.h>
        int run() { int a[2050] = {}; return a[(int)__half2float(__float2half(«2049.5f|2049.0f»))]; }""",
    "a file with more numbers than the array": """
        #include <stdio.h>
        void run() {
          float all[5000]; int n = 0; FILE* file = fopen("numbers", "r");
          while («|n < 5000 && »fscanf(file, "%f", &all[n]) == 1) ++n;
        }""",
    "a generator that skips ahead by squaring": """
        int run(unsigned long n) {
          unsigned long a = 2806196910506780709ul, product = 1; int table[8] = {};
          for (; n; n >>= 1, a *= a) if (n & 1) product *= a;
          return table[n + «8|7»] + product;
        }""",
    "qsort's comparison": """
        #include <stdlib.h>
        static int order(const void* a, const void* b) { return *(«long|int»*)a < *(int*)b; }
        void run(int n) { qsort(calloc(n, 4), n, 4, order); }""",
    "a profiler's annotation": """
        static void (*table)(const char*);
        static void nvtxMarkA(const char* text) { table(text); }
        int run() { int a[2] = {}; nvtxMarkA("x"); return a[«2|1»]; }""",
    "a stream on the heap": """
        #include <fstream>
        int run() { std::istream* in = new std::ifstream("f"); int a[2] = {}; delete in; return a[«2|1»]; }""",
}


@pytest.mark.parametrize("name", CONTRACTS)
def test_further_contracts(checked, name):
    faulty, fixed = (outcome(checked(source)) for source in versions(CONTRACTS[name]))
    assert (fixed, OVERRUN in faulty) == ([], True)


def test_the_body_of_a_conditional_node_can_be_proved_but_is_not_replayed(checked):
    source = """
        __global__ void body(char* p, cudaGraphConditionalHandle h) { p[«1|0»] = 0; cudaGraphSetConditional(h, 0); }
        void run() {
          char* p; cudaGraph_t graph; cudaGraphNode_t node; cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
          cudaMalloc(&p, 1); cudaGraphCreate(&graph, 0);
          cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph);
          loop.conditional.size = 1; cudaGraphAddNode(&node, graph, nullptr, 0, &loop);
          cudaStreamBeginCaptureToGraph(0, loop.conditional.phGraph_out[0], 0, 0, 0, cudaStreamCaptureModeGlobal);
          body<<<1, 1>>>(p, loop.conditional.handle);
          cudaStreamEndCapture(0, nullptr);
        }"""
    assert [checked(text).verdict for text in versions(source)] == ["unknown", "safe"]


def test_a_kernel_that_only_a_binary_holds_forbids_safe(checked):
    report = checked("""
        #include <cuda.h>
        void run() {
          CUmodule module; CUfunction kernel;
          cuModuleLoad(&module, "a.cubin"); cuModuleGetFunction(&kernel, module, "absent");
        }""")
    assert outcome(report) == ["no file here defines `absent` of a module"]


def test_a_texture_that_is_declared_too_long_is_safe_while_its_fetches_are(checked):
    report = checked("""
        __global__ void k(cudaTextureObject_t t) { tex1Dfetch<float>(t, 7); }
        void run() {
          cudaResourceDesc r = {}; cudaTextureDesc t = {}; cudaTextureObject_t o; r.resType = cudaResourceTypeLinear;
          r.res.linear = {0, cudaCreateChannelDesc<float>(), 64};
          cudaMalloc(&r.res.linear.devPtr, 32); cudaCreateTextureObject(&o, &r, &t, 0); k<<<1, 1>>>(o);
        }""")
    assert report.verdict == "safe"


def test_a_mapped_file_has_the_size_that_stat_gives(checked):
    source = """
        #include <fcntl.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <sys/stat.h>
        void run(void) {
          struct stat facts;
          int file = open("data", O_RDONLY);
          if (fstat(file, &facts) || facts.st_size < 1) return;
          char* data = mmap(0, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
          memcpy(malloc(facts.st_size «- 1|»), data, facts.st_size);
          munmap(data, facts.st_size);
        }"""
    assert_both_versions(checked, source, name="a.c")


def test_a_mapping_ends_with_munmap_and_half_of_one_is_not_followed(checked):
    source = """
        #include <sys/mman.h>
        void run(void) {
          char* p = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          «munmap(p, 8192)|munmap(p + 4096, 4096)»;
          p[0] = 1;
        }"""
    whole, half = (checked(version, "a.c") for version in versions(source))
    assert [finding.kind for finding in whole.findings] == ["use-after-free"]
    assert not half.findings and "munmap" in half.unknown[0].reason


@pytest.mark.parametrize(
    ("body", "kind"),
    [("p[«n|n - 1»] = 1; free(p);", "out-of-bounds"), ("«free(p); p[0] = 1;|p[0] = 1; free(p);»", "use-after-free")],
)
def test_a_kernel_allocates(checked, body, kind):
    source = f"""
        __global__ void work(int n) {{ int* p = (int*)malloc(4 * n); {body} }}
        void run(int n) {{ if (n > 0 && n < 1000) work<<<4, 32>>>(n); }}"""
    assert_both_versions(checked, source, kind)


def test_a_kernel_may_not_free_the_hosts_allocation(checked):
    source = """
        __global__ void work(int* p) { free(p); }
        void run() { int* p; cudaMalloc(&p, 4); work<<<1, 1>>>(p); }"""
    assert "has not allocated" in checked(source).unknown[0].reason


def test_what_the_standard_headers_take_for_unreachable_is_an_assumption(checked):
    source = """
        #include <vector>
        struct Item { Item() {} Item(const Item&) {} int x; };
        std::vector<Item>* items();
        void run(int n) { items()->resize(n); }"""
    assert any("unreachable" in note for note in checked(source, "a.cpp", timeout=10).assumptions)


def test_asprintf_allocates_for_its_text(checked):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        void run(int n) {
          char* text;
          int length = asprintf(&text, "size %d", n);
          text[length «+ 1|»] = 0;
          free(text);
        }"""
    assert_both_versions(checked, source, name="a.cpp")


@pytest.mark.parametrize(
    "body",
    [
        "double whole[2]; modf(n, whole + «2|1»);",
        "int bits[2]; remquof(n, 2, bits + «2|1»);",
        "char name[64]; getcwd(name, «65|64»);",
        "char name[64]; gethostname(name, «65|64»); puts(name + strlen(name));",
        'char name[«4095|4096»]; realpath("a", name);',
        'char name[64]; name[readlink("a", name, «64|63»)] = 0;',
        'char* name = realpath("a", 0); name[«2|1»] = 0; free(name);',
        'char* text; va_list none; int end = vasprintf(&text «+ 1|», "", none); text[end] = 0; free(text);',
    ],
)
def test_the_c_library_answers_through_a_pointer(checked, body):
    headers = "".join(f"#include <{name}.h>\n" for name in ["math", "stdio", "stdlib", "string", "unistd"])
    assert_both_versions(checked, f"{headers}void run(int n) {{ {body} }}", name="a.cpp")


CUBLAS = "#include <cublas_v2.h>\nvoid run(int n) { if (n < 1 || n > 99) return; cublasHandle_t h; cublasCreate(&h); "


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("double one = 1; cublasDscal(h, 1, &one, (double*)(device(400) + n«| * 2»), 1);", "misaligned"),
        ("cublasCcopy(h, 1, (cuComplex*)device(2), 1, (cuComplex*)(device(9) + «1|2»), 1);", "misaligned"),
        ("float one = 1; cublasSscal(h, n, «device(1)|&one», device(n), 1);", "wrong-space"),
        (
            """float sum; cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
            cublasSasum(h, n, device(n), 1, «&sum|device(1)»);""",
            "wrong-space",
        ),
        (
            """«float|double» one = 1; double* p = device<double>(1); auto real = CUDA_R_64F; auto plain = CUBLAS_OP_N;
            cublasGemmEx(h, plain, plain, 1, 1, 1, &one, p, real, 1, p, real, 1, &one, p, real, 1, CUBLAS_COMPUTE_64F,
                         CUBLAS_GEMM_DEFAULT);""",
            OVERRUN,
        ),
        ("float one = 1; cublasSger(h, n, 2, &one, device(n), 1, device(2), 1, device(«n|2 * n»), n);", OVERRUN),
        (
            """float one = 1; cublasSsyrk(h, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, n, 3, &one,
                                          device(«n|3 * n»), 3, &one, device(n * n), n);""",
            OVERRUN,
        ),
    ],
)
def test_cublas_reads_its_scalars_and_vectors(checked, body, kind):
    assert_both_versions(checked, f"{HEAD}{CUBLAS}{body} }}", kind)


def test_a_handle_from_elsewhere_may_have_either_pointer_mode(checked):
    source = "#include <cublas_v2.h>\nvoid run(cublasHandle_t h) { cublasSscal(h, 4, device(1), device(4), 1); }"
    report = checked(HEAD + source)
    assert report.verdict == "safe"
    assert any("pointer mode" in assumption for assumption in report.assumptions)


def test_a_function_is_called_on_its_own_side(checked):
    source = """__host__ __device__ int one() { return 1; }
        __device__ int (*theirs)() = one;
        __global__ void k(int (*f)(), float* out) { *out = f(); }
        void run() { int (*f)() = one; «|cudaMemcpyFromSymbol(&f, theirs, 8);» k<<<1, 1>>>(f, device(1)); }"""
    assert_both_versions(checked, HEAD + source, "wrong-space")


def test_a_kernel_prints_a_string(checked):
    source = """#include <stdio.h>
        __global__ void k(char* text) { printf("%d %f %s", 1, 2.0, text); }
        void run() { char* p = device<char>(4); k<<<1, 1>>>(p + «4|3»); }"""
    assert_both_versions(checked, HEAD + source)


def test_a_pointer_has_the_type_of_its_allocator(checked):
    source = """__global__ void k(float* p) { p[0] = 0; }
        void run() {
          float* p; cudaMalloc(&p, 4);
          cudaPointerAttributes is; cudaPointerGetAttributes(&is, p);
          if (is.type == «cudaMemoryTypeHost|cudaMemoryTypeDevice») k<<<1, 1>>>((float*)is.devicePointer);
          else p[0] = 0;
        }"""
    assert_both_versions(checked, source, "wrong-space")


def test_the_active_lanes_have_a_first_one(checked):
    source = """__global__ void k() { __shared__ int s[32]; s[__ffs(__activemask()) - 1] = 0; }
        void run() { k<<<1, 32>>>(); }"""
    assert checked(source).verdict == "safe"


def test_a_replay_knows_the_active_lanes(checked):
    source = """
        #include <cooperative_groups.h>
        __global__ void keep(int* out, int* count) {
          if (threadIdx.x % 2) return;
          auto lanes = cooperative_groups::coalesced_threads();
          int first = lanes.thread_rank() ? 0 : atomicAdd(count, lanes.size());
          out[lanes.shfl(first, 0) + lanes.thread_rank()] = 1;
        }
        void run() {
          int *out, *count;
          cudaMalloc(&out, 4 * «31|32»); cudaMalloc(&count, 4); cudaMemset(count, 0, 4);
          keep<<<1, 64>>>(out, count);
        }"""
    faulty, fixed = map(checked, versions(source))
    assert ([finding.line for finding in faulty.findings], fixed.findings) == ([7], [])


def test_an_array_tells_its_size(checked):
    body = """cudaArray_t array; cudaExtent size; auto format = cudaCreateChannelDesc<float>();
        cudaMallocArray(&array, &format, n, 3); cudaArrayGetInfo(nullptr, &size, nullptr, array);
        cudaFuncSetSharedMemConfig(last, cudaSharedMemBankSizeEightByte);
        last<<<1, 1>>>(device(«2|3» * n), size.width * size.height);"""
    assert_both_versions(checked, f"{HEAD} void run(int n) {{ if (n < 1 || n > 99) return; {body} }}")


COPIES = [
    "float h; cudaMemcpy%s(&h, device(1), 4, cudaMemcpyDeviceToHost);",
    "float h; cudaMemcpyFromSymbol%s(&h, one, 4);",
    "cudaMemcpyPeer%s(device(1), 0, device(1), 0, 4);",
    """cudaArray_t a; auto form = cudaCreateChannelDesc<float>(); cudaMallocArray(&a, &form, 1, 1);
        float h = 0; cudaMemcpy2DToArray%s(a, 0, 0, &h, 4, 4, 1, cudaMemcpyHostToDevice);""",
]


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("suffix", ["", "Async"])
def test_the_report_says_that_an_asynchronous_copy_is_taken_to_end_at_once(checked, suffix, copy):
    report = checked(f"{HEAD}__device__ float one; void run() {{ {copy % suffix} }}")
    assert report.verdict == "safe"
    assert any("a missing wait" in sentence for sentence in report.assumptions) == bool(suffix)
