"""Programs that include a header which the checkout lacks: a helper of the CUDA samples or MATLAB, or a library."""

import pytest
from variants import OVERRUN, assert_both_versions

from fencepost.errors import UsageError
from fencepost.frontend import cuda_headers, remedies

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
    "logs": (
        "glog/logging.h",
        """google::InitGoogleLogging(argv[0]); FLAGS_logtostderr = true; float* out; cudaMalloc(&out, 64 * 4);
        CHECK_«LE|LT»(argc, 65) << "too many words: " << argc; LOG_IF(WARNING, argc > 9) << std::endl;
        if (argc < 2) LOG(FATAL) << "no words"; else VLOG(1) << argv[1];
        fill<<<3, 32>>>(CHECK_NOTNULL(out), argc);""",
    ),
    "a message": ("glog/logging.h", "int a[4] = {}; DCHECK_LT(argc, 5); LOG(INFO) << a[argc «|- 1»];"),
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


LIBRARIES = {
    "glm/glm.hpp": """
        __global__ void shade(glm::vec3* out, glm::ivec2 size) {
          glm::ivec2 at = glm::min(glm::ivec2(threadIdx.x, blockIdx.x), size - «0|1»);
          out[at.y * size.x + at.x] = glm::normalize(glm::vec3(at, 1));
        }
        void run(int w) {
          if (w < 1 || w > 99) return;
          glm::vec3* out; cudaMalloc(&out, w * 4 * sizeof *out); shade<<<4, 128>>>(out, glm::ivec2(w, 4));
        }""",
    "boost/multi_array.hpp": """
        void run(int w) {
          if (w < 1 || w > 99) return;
          boost::multi_array<float, 2> grid(boost::extents[4][w]); float* out; cudaMalloc(&out, 4 * w * 4);
          cudaMemcpy(out, grid.data(), grid.num_elements() * «8|4», cudaMemcpyHostToDevice);
        }""",
    "fmt/format.h": """
        void run(int n) { char seen[4] = {}; if (n < «5|4») fmt::print("{}", seen[n] + 1); }""",
    "Eigen/Core": """
        __global__ void turn(Eigen::Vector3f* points, Eigen::Matrix3f by) { points[threadIdx.x] = by * points[0]; }
        void run(int n) {
          if (n < 1 || n > 99) return;
          Eigen::MatrixXf given = Eigen::MatrixXf::Zero(3, n);
          Eigen::Vector3f* points; cudaMalloc(&points, n * sizeof *points);
          cudaMemcpy(points, given.data(), given.size() * sizeof(float), cudaMemcpyHostToDevice);
          turn<<<1, «n + 1|n»>>>(points, Eigen::Matrix3f::Identity());
        }""",
}


@pytest.mark.parametrize("header", LIBRARIES)
def test_a_library_of_headers_is_fetched_and_followed(checked, header):
    (finding,) = assert_both_versions(checked, f"#include <{header}>{LIBRARIES[header]}").findings
    assert finding.place.file.endswith("program.cu")


def test_a_library_that_cannot_be_fetched_is_a_missing_header(checked, monkeypatch, tmp_path):
    monkeypatch.setattr(remedies, "libraries_dir", lambda: tmp_path / "libraries")
    monkeypatch.setattr(cuda_headers, "_candidates", lambda: [])
    monkeypatch.setattr(remedies, "SYSTEM_FOLDERS", ())
    monkeypatch.setenv("FENCEPOST_CHANNEL", (tmp_path / "none").as_uri())
    with pytest.raises(UsageError, match="Pass -I with the folder that holds glm/"):
        checked("#include <glm/glm.hpp>", "a.cpp")


@pytest.mark.parametrize(("own", "verdict"), [(False, "fault"), (True, "safe")])
def test_the_machines_headers_come_after_the_projects(checked, monkeypatch, tmp_path, tmp_path_factory, own, verdict):
    (system := tmp_path_factory.mktemp("system")).joinpath("codec.h").write_text("#define LAST 4")
    monkeypatch.setattr(remedies, "SYSTEM_FOLDERS", (str(system),))
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor" / ("codec.h" if own else "other.h")).write_text("#define LAST 3")
    assert checked("#include <codec.h>\nvoid run() { int a[4], i = LAST; a[i] = 0; }", "a.c").verdict == verdict


@pytest.mark.parametrize("name", ["gzread", "png_read_row", "glReadPixels", "H5Dread"])
def test_a_common_library_that_fills_a_buffer_forbids_safe(checked, name):
    report = checked(f"void {name}(char*, int);\nvoid run() {{ char row[4]; {name}(row, 8); }}", "a.c")
    assert report.verdict == "unknown" and name in report.unknown[0].reason
