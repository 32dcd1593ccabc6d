"""CUB's device-wide algorithms on segments, runs, parts and bins, and the layers of cuDNN."""

from variants import versions

from fencepost.config import Options
from fencepost.pipeline import check

HEAD = """#include <cub/cub.cuh>
template <class T = float> T* made(size_t n) { T* p; cudaMalloc(&p, n * sizeof(T)); return p; }
// Rows of 3, of which the last may be short.
__global__ void rows(int* at, int count, int n) { int i = threadIdx.x; if (i <= count) at[i] = min(3 * i, n); }
struct Small { __device__ bool operator()(float x) const { return x < 1; } };
#define TWICE(f, ...) { size_t b; cub::f(nullptr, b, __VA_ARGS__); cub::f(made<char>(b), b, __VA_ARGS__); }
"""
ENTRY = """namespace {} {{ void run(int n) {{
  if (n < 1 || n > 999) return;
  int m = (n + 2) / 3, *at = made<int>(m + 1), *count = made<int>(2); rows<<<1, 512>>>(at, m, n);
  float *in = made(n), *out = made(n), *less = made(n - 1);
  {}
}} }}
"""
CALLS = {
    "sums": "float* sums = made(«m - 1|m»); TWICE(DeviceSegmentedReduce::Sum, in, sums, m, at, at + 1)",
    "folds": "TWICE(DeviceSegmentedReduce::Reduce, «less|in», out, m, at, at + 1, cuda::maximum<>(), 0.f)",
    "radix": "TWICE(DeviceSegmentedRadixSort::SortKeys, in, «less|out», n, m, at, at + 1, 0, 32)",
    "sorted": """float* to = made(n);
        TWICE(DeviceSegmentedSort::StableSortPairs, «less|in», out, in, to, n, m, at, at + 1)""",
    "halves": """cub::DoubleBuffer<float> both(in, «less|out»);
        TWICE(DeviceSegmentedSort::SortKeysDescending, both, n, m, at, at + 1)""",
    "merged": "TWICE(DeviceMergeSort::SortKeys, «less|in», n, cuda::std::less<float>())",
    "flagged": "char* flags = made<char>(n); TWICE(DevicePartition::Flagged, in, flags, «less|out», count, n)",
    "three": "TWICE(DevicePartition::If, in, out, out, out, count «+ 1|», n, Small(), Small())",
    "runs": "int* lengths = made<int>(«n - 1|n»); TWICE(DeviceRunLengthEncode::Encode, in, out, lengths, count, n)",
    "keys": "TWICE(DeviceReduce::ReduceByKey, in, out, «less|in», out, count, cuda::std::plus<>(), n)",
    "best": """auto* best = made<cub::KeyValuePair<int, float>>(1); TWICE(DeviceReduce::ArgMax, «less|in», best, n)""",
    "least": "TWICE(DeviceReduce::ArgMin, in, out, count «+ 2|», n)",
    "bins": "TWICE(DeviceHistogram::HistogramEven, in, at, m + «3|2», 0.f, 1.f, n)",
    "edges": "TWICE(DeviceHistogram::HistogramRange, in, count, 3, made(3), «n + 1|n», 1, 4 * n)",
}
LAYERS = {
    "activation": """cudnnActivationDescriptor_t relu; cudnnCreateActivationDescriptor(&relu);
        cudnnActivationForward(h, relu, &one, x, in, &one, x, «less|out»);""",
    "gradient": "cudnnSoftmaxBackward(h, {}, {}, &one, x, in, x, «less|in», &one, x, out);",
    "pooling": """cudnnPoolingDescriptor_t pool; cudnnCreatePoolingDescriptor(&pool); int b, c, rows, w;
        cudnnSetPooling2dDescriptor(pool, {}, {}, 1, 1, 0, 0, 2, 2);
        cudnnGetPooling2dForwardOutputDim(pool, x, &b, &c, &rows, &w);
        cudnnSetTensor4dDescriptor(y, {}, {}, b, c, rows, w);
        cudnnPoolingForward(h, pool, &one, x, in, &one, y, made(«n / 2|(n + 1) / 2»));""",
    "strides": """int sizes[] = {1, 1, 1, n, 1}, strides[] = {1, 1, 1, «2|1», 1};
        cudnnSetTensorNdDescriptor(y, {}, 5, sizes, strides); cudnnTransformTensor(h, &one, x, in, &one, y, out);""",
    "batches": """cudnnSetTensor4dDescriptor(y, {}, {}, 1, «2|1», 1, 1); float* p = made(1);
        cudnnBatchNormalizationForwardInference(h, {}, &one, &one, x, in, x, out, y, p, p, p, p, 1e-5);""",
}
DESCRIBED = """cudnnHandle_t h; cudnnCreate(&h); cudnnTensorDescriptor_t x, y; float one = 1;
  cudnnCreateTensorDescriptor(&x), cudnnCreateTensorDescriptor(&y); cudnnSetTensor4dDescriptor(x, {}, {}, 1, 1, n, 1);
"""


def assert_all(path, head, bodies):
    """They share a file, which takes long to compile."""
    reports = []
    for text in versions(head + "".join(ENTRY.format(*entry) for entry in bodies.items())):
        path.write_text(text)
        reports.append(check(Options(files=(path,), entry="run", cache=False)))
    faulty, fixed = reports
    assert [(f.entry, f.message) for f in fixed.findings] + [(u.entry, u.reason) for u in fixed.unknown] == []
    assert {finding.entry for finding in faulty.findings} == {f"{name}::run" for name in bodies}


def test_cub(tmp_path):
    assert_all(tmp_path / "a.cu", HEAD, CALLS)


def test_cudnn(tmp_path):
    head = HEAD.replace("cub/cub.cuh", "cudnn.h")
    assert_all(tmp_path / "a.cu", head, {name: DESCRIBED + body for name, body in LAYERS.items()})
