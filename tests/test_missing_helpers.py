"""Programs that include a helper of the CUDA samples or of MATLAB, which the checkout lacks."""

import pytest
from variants import OVERRUN, assert_both_versions

FILL = """
__global__ void fill(float* out, int n) { int i = blockIdx.x * 32 + threadIdx.x; if (i < n) out[i] = 0; }
"""
PROGRAMS = {
    "an option": (
        "helper_cuda.h",
        """int n = 64; float* out; findCudaDevice(argc, argv);
        if (checkCmdLineFlag(argc, argv, "n")) n = getCmdLineArgumentInt(argc, argv, "n");
        if (n < 1 || n > «65|64») return EXIT_WAIVED;
        checkCudaErrors(cudaMalloc(&out, 64 * sizeof(float)));
        fill<<<(n + 31) / 32, 32>>>(out, n); getLastCudaError("fill");""",
    ),
    "an old option": (
        "cutil_inline.h",
        """CUT_DEVICE_INIT(argc, argv); int n = 64; float* out; unsigned timer; CUT_SAFE_CALL(cutCreateTimer(&timer));
        cutGetCmdLineArgumenti(argc, argv, "n", &n);
        if (n < 1 || n > «65|64») CUT_EXIT(argc, argv);
        CUDA_SAFE_CALL(cudaMalloc(&out, 64 * sizeof(float)))
        fill<<<(n + 31) / 32, 32>>>(out, n); cutilCheckMsg("fill"); printf("%f", cutGetTimerValue(timer));""",
    ),
    "an image": (
        "helper_functions.h",
        """float* in = 0; unsigned w, h; sdkLoadPGM(sdkFindFilePath("in.pgm", argv[0]), &in, &w, &h);
        sdkSavePGM("out.pgm", in, w, h + «1|0»); free(in);""",
    ),
    "an image in a block of the caller's": (
        "cutil.h",
        """unsigned char* in = «(unsigned char*)malloc(64)|0»; unsigned w, h; cutLoadPGMub("in.pgm", &in, &w, &h);""",
    ),
    "a comparison": ("helper_image.h", "float a[4], b[5]; return compareData(a, b, «5|4», 0.1f, 0.f);"),
    "a timer": (
        "helper_timer.h",
        """StopWatchInterface *timer, *copy; sdkCreateTimer(&timer); copy = timer;
        sdkDeleteTimer(&timer); sdkDeleteTimer(&«copy|timer»);""",
    ),
    "vectors": (
        "helper_math.h",
        """int2 at = clamp(make_int2(argc) * 2 - make_int2(1, 2), 0, «4|3»); at += make_int2(make_int3(1, 0, 9));
        char tile[4][5]; tile[at.y][at.x] = 0;""",
    ),
    "MATLAB": (
        "mex.h",
        """if (argc > «4|3») mexErrMsgIdAndTxt("a:b", "%d words", argc);
        char* seen = (char*)mxCalloc(4, 1); seen[argc] = 1; mexPrintf("done"); mxFree(seen);""",
    ),
}
KINDS = {"a timer": "double-free"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(checked, name):
    header, body = PROGRAMS[name]
    source = f"#include <{header}>{FILL}int main(int argc, const char** argv) {{\n{body}\n}}"
    assert_both_versions(lambda text: checked(text, entry="main", timeout=60), source, KINDS.get(name, OVERRUN))


def test_the_witness_spells_the_option(checked):
    body = 'char a[9]; int n = getCmdLineArgumentInt(argc, argv, "size"); if (n >= 0) a[n] = 0;'
    report = checked(f"#include <helper_string.h>\nint main(int argc, const char** argv) {{ {body} }}", "a.cpp", "main")
    assert [word.lstrip("-") for word in report.findings[0].command] == ["size=9"]
    assert "helper_string.h was not found: a stand-in takes its place" in report.assumptions


def test_a_copy_is_followed_as_it_is_written(checked, tmp_path):
    (tmp_path / "helper_cuda.h").write_text("inline int findCudaDevice(int, const char**) { return 1; }")
    source = '#include "helper_cuda.h"\nvoid run() { char seen[1]; seen[findCudaDevice(0, 0)] = 1; }'
    assert checked(source).verdict == "fault"
