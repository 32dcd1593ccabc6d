"""Programs that load their images with a library, or print with one."""

import pytest
from variants import assert_both_versions, outcome

from fencepost.errors import UsageError

GREY = """
__global__ void grey(unsigned char* out, const unsigned char* in, int w, int h, int channels) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y;
  if (x < w && y < h) out[y * w + x] = in[(y * w + x) * channels + 2];
}
void convert(unsigned char* out, const unsigned char* in, int w, int h, int channels) {
  if (w > 9999 || h > 9999) exit(1);
  unsigned char *from, *to;
  cudaMalloc(&from, w * h * channels), cudaMalloc(&to, w * h);
  cudaMemcpy(from, in, w * h * channels, cudaMemcpyHostToDevice);
  grey<<<dim3((w + 15) / 16, h), 16>>>(to, from, w, h, channels);
  cudaMemcpy(out, to, w * h, cudaMemcpyDeviceToHost);
}
"""
STB = '#define STB_IMAGE_IMPLEMENTATION\n#include "stb_image.h"\n#include "stb_image_write.h"'
PROGRAMS = {
    "a grey file": (
        STB,
        """int w, h, n; unsigned char* in = stbi_load(argv[1], &w, &h, &n, «0|3»);
        convert(in, in, w, h, «n|3»); stbi_image_free(in);""",
    ),
    "the file's channels, after a conversion": (
        '#include "stb/stb_image.h"',
        "int w, h, n; unsigned char* in = stbi_load(argv[1], &w, &h, &n, 3); if (n >= 3) convert(in, in, w, h, «n|3»);",
    ),
    "a stride": (
        STB,
        """int w, h; unsigned char* in = stbi_load(argv[1], &w, &h, 0, 1);
        stbi_write_png("out.png", w, h, 1, in, «w + 1|w»);""",
    ),
    "LodePNG": (
        '#include "lodepng.h"',
        """unsigned w, h; std::vector<unsigned char> in;
        if (lodepng::decode(in, w, h, argv[1], «LCT_RGB|LCT_RGBA») || w < 2) return 1;
        convert(in.data(), in.data(), w, h, 4); lodepng::encode("out.png", in, w, h);""",
    ),
    "OpenCV": (
        "#include <opencv2/opencv.hpp>",
        """cv::Mat in = cv::imread(argv[1], «cv::IMREAD_UNCHANGED|cv::IMREAD_COLOR»); if (in.empty()) return 1;
        cv::Mat out(in.size(), CV_8UC1); convert(out.data, in.ptr(), in.cols, in.rows, in.channels());
        cv::imwrite("out.png", out);""",
    ),
    "CImg": (
        '#include "CImg.h"\nusing namespace cimg_library;',
        """CImg<unsigned char> in(«argv[1]|"in.bmp"»), out(in.width(), in.height(), 1, 1, 0);
        if (in.width() < 2) return 1;
        convert(out.data(), in.data(), in.width(), in.height(), 3); out.save("out.png");
        CImgDisplay window(out, "grey"); while (!window.is_closed()) window.wait();""",
    ),
    "a channel of a CImg": (
        "#include <CImg.h>",
        """cimg_library::CImg<float> in(argv[1]), part = in.get_channels(0, 2).RGBtoYCbCr().get_channel(0);
        if (in.width() < 2) return 1;
        cimg_forXY(in, x, y) part(x, y, 0, «1|0») = in(x, y);""",
    ),
    "a matrix on the device": (
        """#include <opencv4/opencv2/core/cuda.hpp>
        __global__ void k(cv::cuda::PtrStepSz<uchar3> image) {
          int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y;
          if (x < image.cols«| && y < image.rows») image(y, x).z = 0;
        }""",
        """cv::Mat in = cv::imread(argv[1]); if (in.rows > 999 || in.cols < 2) return 1; cv::cuda::GpuMat there(in);
        k<<<dim3(cv::cuda::device::divUp(in.cols, 32), in.rows + 1), 32>>>(there); there.download(in);""",
    ),
    "a part of a matrix": (
        "#include <opencv2/core.hpp>\n#include <opencv2/imgcodecs.hpp>",
        """cv::Mat in = cv::imread(argv[1]); if (in.cols < 2) return 1;
        cv::Mat part = in(cv::Rect(1, 0, in.cols - 1, in.rows));
        for (int y = 0; y < part.rows; ++y) part.at<cv::Vec3b>(y, «in|part».cols - 1)[0] = 0;""",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_shape_of_an_image_is_an_input(checked, name):
    head, body = PROGRAMS[name]
    source = f"{head}\n{GREY}int main(int argc, char** argv) {{ if (argc < 2) return 1;\n{body} }}"
    (finding,) = assert_both_versions(checked, source, entry=None).findings
    assert any(name.startswith("image_") for name in finding.witness)


def test_the_pixels_of_a_cimg_move_when_it_is_resized(checked):
    source = """#include "CImg.h"
        int main() { cimg_library::CImg<float> a(4, 6); float* p = a.data(); a.resize(«6, 4|4, 6»); *p = 0; }"""
    assert_both_versions(checked, source, "use-after-free", name="a.cpp", entry=None)


def test_a_witness_gives_one_file_one_size(checked):
    source = f"""{STB}
        int main(int argc, char** argv) {{ int w, h, n, x, y; if (argc < 2 || !stbi_info(argv[1], &w, &h, &n)) return 1;
        unsigned char* in = stbi_load(argv[1], &x, &y, &n, 1); return in[w - 1]; }}"""
    assert not checked(source, name="a.c", entry=None, timeout=8).findings


def test_the_allocator_of_the_project_is_used(checked):
    source = """void* managed(size_t n) { void* p; cudaMallocManaged(&p, n); return p; }
        #if «0|1»
        #define STBI_MALLOC managed
        #define STBI_FREE cudaFree
        #endif
        #define STB_IMAGE_IMPLEMENTATION
        #include "stb_image.h"
        __global__ void k(unsigned char* p) { *p = 0; }
        int main() { int w, h; k<<<1, 1>>>(stbi_load("a.png", &w, &h, 0, 1)); }"""
    assert_both_versions(checked, source, "wrong-space", entry=None)


# What OpenCV 4 does with `Mat a(4, 6, CV_8UC3), b`.
MATRICES = [
    "cvtColor(a, b, COLOR_BGR2RGBA), b.type() == CV_8UC4 && b.step == 24",
    "cvtColor(a, a, COLOR_BGR2GRAY), a.channels() == 1 && a.total() == 24",
    "a.convertTo(b, CV_32F), b.type() == CV_32FC3 && b.elemSize() == 12 && b.step1() == 18",
    "resize(a, b, Size(5, 3)), b.rows == 3 && b.cols == 5",
    "copyMakeBorder(a, b, 1, 2, 3, 4, BORDER_REPLICATE), b.size() == Size(13, 7)",
    "Sobel(a, b, CV_16S, 1, 0), b.type() == CV_16SC3 && (Canny(a, b, 1, 2), b.type() == CV_8UC1)",
    "b = a(Rect(1, 1, 2, 2)), !b.isContinuous() && b.data == a.data + 21 && b.clone().step == 6",
    "b = a, b.create(4, 6, CV_8UC3), b.data == a.data",
    "b = a, b.create(4, 6, CV_16SC1), b.data != a.data && b.step[1] == 2",
    "b = a, a.release(), a.empty() && !b.empty() && Mat(Mat::zeros(2, 2, CV_32SC1)).at<int>(1, 1) == 0",
]


def test_matrices_have_the_shapes_that_opencv_gives_them(checked):
    tests = "\n".join(f"{{ Mat a(4, 6, CV_8UC3), b; passed += ({each}); }}" for each in MATRICES)
    source = f"""#include <opencv2/opencv.hpp>
        using namespace cv;
        void run() {{ int passed = 0, all[1]; {tests} all[passed «==|!=» {len(MATRICES)}] = 0; }}"""
    assert_both_versions(checked, source, name="a.cpp")


def test_what_a_missing_library_lacks_says_so(checked):
    with pytest.raises(UsageError, match=r"(?s)opencv.hpp' file not found.*falls short: .*VideoCapture"):
        checked("#include <opencv2/opencv.hpp>\nvoid run() { cv::VideoCapture camera; }", name="a.cpp")


@pytest.mark.parametrize(("entry", "found"), [("run", []), ("stbi_info", ["out-of-bounds"])])
def test_a_library_is_checked_if_it_has_the_entry(checked, tmp_path, entry, found):
    library = (
        "#define STBI_INCLUDE_STB_IMAGE_H\nint stbi_info(char* s, int* x, int* y, int* n) { int a[1]; return a[1]; }"
    )
    (tmp_path / "stb_image.h").write_text(library)
    source = '#include "stb_image.h"\nvoid run(void) { stbi_info("a", 0, 0, 0); }'
    assert outcome(checked(source, name="a.c", entry=entry)) == found


def test_logging_is_not_followed(checked):
    source = """#include <format>
        #include <string>
        namespace spdlog { template <class... T> void info(const char* form, T...) { ((void (*)())form)(); } }
        void run(int n) { spdlog::info("{}", n); std::string name = std::format("a{}", n);
        char room[8]; if (n < «9|8») room[n] = 0; }"""
    assert_both_versions(checked, source, name="a.cpp", std="c++20")


PIXELS = {
    "a white pixel": (
        STB,
        "int w, h, bins[«255|256»]; unsigned char* in = stbi_load(argv[1], &w, &h, 0, 1); bins[in[0]] = 1;",
    ),
    "bright pixels": (
        "#include <opencv2/opencv.hpp>",
        """cv::Mat in = cv::imread(argv[1], cv::IMREAD_GRAYSCALE); int at[8], n = 0;
        for (int x = 0; x < in.cols«| && n < 8»; x++) if (in.data[x] > 200) at[n++] = x;""",
    ),
    "LodePNG": (
        '#include "lodepng.h"',
        """unsigned w, h; std::vector<unsigned char> in; int bins[«255|256»];
        lodepng::decode(in, w, h, argv[1]); bins[in[0]] = 1;""",
    ),
    "CImg": ("#include <CImg.h>", "int bins[«255|256»]; bins[cimg_library::CImg<unsigned char>(argv[1])(0, 0)] = 1;"),
}


@pytest.mark.parametrize("name", PIXELS)
def test_a_witness_gives_the_pixels(checked, name):
    head, body = PIXELS[name]
    source = f"{head}\nint main(int argc, char** argv) {{ if (argc < 2) return 1;\n{body} }}"
    (finding,) = assert_both_versions(checked, source, entry=None).findings
    assert finding.witness["each(byte of an image)"] == 255


def test_an_affine_map_is_inverted_into_the_callers_array(checked):
    source = """#include <opencv2/opencv.hpp>
        int main() {
          float there[6] = {0.5f, 0, 1, 0, 0.25f, -2}, back[«5|6»];
          cv::Mat forward(2, 3, CV_32F, there), backward(2, 3, CV_32F, back);
          cv::invertAffineTransform(forward, backward);
          char seen[1]; seen[back[0] != 2 || back[2] != -2 || back[4] != 4 || backward.at<float>(1, 2) != 8] = 0;
        }"""
    assert_both_versions(checked, source, name="a.cpp", entry=None)
