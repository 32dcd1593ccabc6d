from pathlib import Path

import pytest

import fencepost

BLUR = Path(__file__).parents[1] / "examples" / "blur.cu"
KERNEL = """
    // __global__ void fill(int old) {
    template <class T> __global__ void tile(T* __restrict__ x, int n) { x[blockIdx.x * 64 + threadIdx.x] = n; }
    extern "C" __global__ void __launch_bounds__(64) fill(float* x, const int n) {
      x[blockIdx.x * 64 + threadIdx.x] = 0;
    }
"""


def test_a_report_is_data_text_and_a_page():
    report = fencepost.check(str(BLUR), entry="blur_image", assume=["height > 1"])
    (finding,) = report.findings
    assert (report.verdict, finding.kind, finding.line) == ("fault", "out-of-bounds", 13)
    assert finding.witness == {"width": 65, "height": 2}
    assert repr(report).startswith("<fencepost.Report fault: 1 finding")
    assert "out[row + x]" in report._repr_html_()
    with pytest.raises(AssertionError, match=r"(?s)out\[row \+ x].*width=65, height=2"):
        report.assert_safe()
    fencepost.check([BLUR], defines={"FIXED": 1}).assert_safe()


def test_unknown_is_not_safe():
    with pytest.raises(AssertionError, match="`p` needs"):
        fencepost.check_source("int run(int* p) { return p[3]; }", language="c").assert_safe()


@pytest.mark.parametrize(("kernel", "line"), [("fill", 5), ("tile<double>", 3)])
def test_a_kernel_in_a_string(kernel, line):
    launch = {"kernel": kernel, "grid": ("(n + 63L) / 64", 1), "block": 64}
    report = fencepost.check_source(KERNEL, assume="len(x) == n", **launch)
    assert [(f.file, f.line, f.condition) for f in report.findings] == [("source.cu", line, ("n % 64 != 0",))]
    assert "threadIdx.x] = " in str(report)
    fencepost.check_source(KERNEL, assume=["len(x) == n", "n % 64 == 0"], **launch).assert_safe()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "absent"}, "no kernel named"),
        ({"language": "rust"}, "language"),
        ({"arch": "sm_1"}, "arch"),
        ({"jobs": 0}, "jobs"),
        ({"language": "c"}, "^source.c does not compile"),
    ],
)
def test_bad_input_raises(options, message):
    with pytest.raises(fencepost.UsageError, match=message):
        fencepost.check_source(KERNEL, **options)


def test_source_for_load_inline_gets_a_guard_that_is_proved():
    source = """
        __global__ void clear(float* p) { p[blockIdx.x * 64L + threadIdx.x] = 0; }
        void run(torch::Tensor x) { GUARD
          TORCH_CHECK(x.is_contiguous() && x.is_cuda());
          clear<<<(x.numel() + 63) / 64, 64>>>(x.data_ptr<float>());
        }"""
    (finding,) = fencepost.check_source(source.replace("GUARD", "")).findings
    assert (finding.line, finding.condition) == (2, ("x.numel() % 64 != 0",))
    fencepost.check_source(source.replace("GUARD", finding.guard)).assert_safe()
