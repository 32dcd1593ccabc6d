// Stands for OpenCV's matrices of two dimensions, its image files, and the usual conversions.
#pragma once
#include <stand_ins/image_files.h>

#include <algorithm>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <limits>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "../../library/contract.h"

typedef unsigned char uchar;
typedef signed char schar;
typedef unsigned short ushort;
typedef int64_t int64;
typedef uint64_t uint64;

#define CV_MAT_DEPTH_MASK 7
#define CV_MAKETYPE(depth, channels) (((depth) & 7) + ((channels) - 1) * 8)
#define FP_CV_DEPTH(name, n) name = n, name##C1 = n, name##C2 = n + 8, name##C3 = n + 16, name##C4 = n + 24
enum {
  FP_CV_DEPTH(CV_8U, 0), FP_CV_DEPTH(CV_8S, 1), FP_CV_DEPTH(CV_16U, 2), FP_CV_DEPTH(CV_16S, 3), FP_CV_DEPTH(CV_32S, 4),
  FP_CV_DEPTH(CV_32F, 5), FP_CV_DEPTH(CV_64F, 6),
};
#define CV_8UC(channels) CV_MAKETYPE(CV_8U, channels)
#define CV_32FC(channels) CV_MAKETYPE(CV_32F, channels)
#define CV_PI 3.14159265358979323846
#define CV_Assert(holds) ((holds) ? void() : throw ::cv::Exception())
#ifndef MIN
#define MIN(a, b) ((a) > (b) ? (b) : (a))
#define MAX(a, b) ((a) < (b) ? (b) : (a))
#endif

// The names of OpenCV 2 have CV_ in the place of COLOR_.
#define FP_CV_CODES(p)                                                                                                \
  p##BGR2BGRA = 0, p##RGB2RGBA = 0, p##BGRA2BGR, p##RGBA2RGB = 1, p##BGR2RGBA, p##RGB2BGRA = 2, p##RGBA2BGR,           \
  p##BGRA2RGB = 3, p##BGR2RGB, p##RGB2BGR = 4, p##BGRA2RGBA, p##RGBA2BGRA = 5, p##BGR2GRAY, p##RGB2GRAY, p##GRAY2BGR, \
  p##GRAY2RGB = 8, p##GRAY2BGRA, p##GRAY2RGBA = 9, p##BGRA2GRAY, p##RGBA2GRAY
enum { FP_CV_CODES(CV_), CV_LOAD_IMAGE_UNCHANGED = -1, CV_LOAD_IMAGE_GRAYSCALE, CV_LOAD_IMAGE_COLOR };

namespace cv {
using String = std::string;
using std::abs, std::exp, std::log, std::max, std::min, std::pow, std::sqrt, std::swap;
enum ColorConversionCodes { FP_CV_CODES(COLOR_) };
enum ImreadModes { IMREAD_UNCHANGED = -1, IMREAD_GRAYSCALE, IMREAD_COLOR };
enum InterpolationFlags { INTER_NEAREST, INTER_LINEAR, INTER_CUBIC, INTER_AREA, INTER_LANCZOS4 };
enum BorderTypes { BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, BORDER_REFLECT_101 = 4, BORDER_DEFAULT = 4 };
enum WindowFlags { WINDOW_NORMAL, WINDOW_AUTOSIZE };

struct Exception : std::exception {};

struct Size {
  int width, height;
  Size(int width = 0, int height = 0) : width(width), height(height) {}
  int area() const { return width * height; }
  bool operator==(const Size& other) const { return width == other.width && height == other.height; }
  bool operator!=(const Size& other) const { return !(*this == other); }
  friend std::ostream& operator<<(std::ostream& out, const Size&) { return out; }
};

struct Rect {
  int x, y, width, height;
  Rect(int x, int y, int width, int height) : x(x), y(y), width(width), height(height) {}
};

template <class T, int N> struct Vec {
  T val[N];
  Vec() : val() {}
  template <class... Rest> Vec(T first, Rest... rest) : val{first, T(rest)...} {}
  T& operator[](int n) { return val[n]; }
  const T& operator[](int n) const { return val[n]; }
};
using Vec3b = Vec<uchar, 3>;
using Vec4b = Vec<uchar, 4>;
using Vec2f = Vec<float, 2>;
using Vec3f = Vec<float, 3>;
using Vec4f = Vec<float, 4>;

struct Scalar : Vec<double, 4> {
  Scalar(double a = 0, double b = 0, double c = 0, double d = 0) : Vec(a, b, c, d) {}
  static Scalar all(double each) { return {each, each, each, each}; }
};

struct Point {
  int x, y;
  Point(int x = 0, int y = 0) : x(x), y(y) {}
};

class Mat {
  int depth_ = 0, channels_ = 1;

 public:
  struct Step {
    size_t bytes[2];
    operator size_t() const { return bytes[0]; }
    size_t operator[](int n) const { return bytes[n]; }
  };
  int rows = 0, cols = 0;
  uchar* data = nullptr;
  Step step = {};

  Mat() {}
  Mat(int rows, int cols, int type) { create(rows, cols, type); }
  Mat(Size size, int type) { create(size, type); }
  Mat(int rows, int cols, int type, const Scalar& value) : Mat(rows, cols, type) { setTo(value); }
  Mat(Size size, int type, const Scalar& value) : Mat(size, type) { setTo(value); }
  Mat(Size size, int type, void* own, size_t stride = 0) : Mat(size.height, size.width, type, own, stride) {}
  Mat(int rows, int cols, int type, void* own, size_t stride = 0) {
    shape(rows, cols, type);
    CV_Assert((own || !total()) && (!stride || stride >= step));
    data = static_cast<uchar*>(own), step.bytes[0] = stride ? stride : step;
  }
  static Mat zeros(int rows, int cols, int type) {
    Mat made(rows, cols, type);
    if (made.data) memset(made.data, 0, made.step * rows);
    return made;
  }
  static Mat zeros(Size size, int type) { return zeros(size.height, size.width, type); }

  void create(Size size, int type) { create(size.height, size.width, type); }
  void create(int new_rows, int new_cols, int new_type) {
    if (reshape(new_rows, new_cols, new_type)) block.reset(data = static_cast<uchar*>(aligned_alloc(64, step * rows)), free);
  }
  void release() { block.reset(), data = nullptr, rows = cols = 0; }
  Mat operator()(Rect part) const {
    CV_Assert(part.x >= 0 && part.width >= 0 && part.x + part.width <= cols);
    CV_Assert(part.y >= 0 && part.height >= 0 && part.y + part.height <= rows);
    Mat view = *this;
    view.rows = part.height, view.cols = part.width, view.data += part.y * step + part.x * elemSize();
    if (!view.total()) view.release();
    return view;
  }

  int depth() const { return depth_; }
  int channels() const { return channels_; }
  int type() const { return depth_ + (channels_ - 1) * 8; }
  size_t elemSize1() const { return depth_ < CV_16U ? 1 : depth_ == CV_64F ? 8 : depth_ == CV_32S || depth_ == CV_32F ? 4 : 2; }
  size_t elemSize() const { return elemSize1() * channels_; }
  size_t step1() const { return step / elemSize1(); }
  size_t total() const { return size_t(rows) * cols; }
  Size size() const { return {cols, rows}; }
  bool empty() const { return !data || !rows || !cols; }
  bool isContinuous() const { return rows == 1 || step == cols * elemSize(); }
  template <class T = uchar> T* ptr(int row = 0) const { return reinterpret_cast<T*>(data + step * row); }
  template <class T = uchar> T* ptr(int row, int col) const { return reinterpret_cast<T*>(ptr(row) + elemSize() * col); }
  template <class T> T& at(int row, int col) const { return ptr<T>(row)[col]; }

  Mat& setTo(const Scalar&) { return __touch(true), *this; }
  Mat& operator=(const Scalar& value) { return setTo(value); }
  void copyTo(Mat& to) const { convertTo(to, -1); }
  Mat clone() const {
    Mat copy;
    return copyTo(copy), copy;
  }
  void convertTo(Mat& to, int kind, double = 1, double = 0) const {
    if (empty()) return to.release();
    __derive(to, size(), kind < 0 ? type() : CV_MAKETYPE(kind, channels_));
  }

  void __touch(bool writes) const { __fp_image_rows(data, writes, cols * elemSize(), rows, step); }
  // `to` gets unknown contents, and may be this matrix.
  void __derive(Mat& to, Size size, int kind) const {
    CV_Assert(!empty());
    __touch(false);
    to.create(size, kind);
    to.__touch(true);
  }

 protected:
  std::shared_ptr<void> block;  // none if the memory is the caller's

  // Gives whether it needs a new block.
  bool reshape(int new_rows, int new_cols, int new_type) {
    if (data && new_rows == rows && new_cols == cols && new_type == type()) return false;
    release();
    shape(new_rows, new_cols, new_type);
    return rows && cols;
  }
  void shape(int new_rows, int new_cols, int type) {
    CV_Assert(new_rows >= 0 && new_cols >= 0);
    rows = new_rows, cols = new_cols, depth_ = type & 7, channels_ = type / 8 + 1;
    step = {{cols * elemSize(), elemSize()}};
  }
};

inline Mat imread(const String& name, int mode = IMREAD_COLOR) {
  int width, height, channels;
  __fp_image_shape(name.c_str(), &width, &height, &channels);
  __fp_image_demand(width <= 1 << 20 && height <= 1 << 20 && int64(width) * height <= 1 << 30);
  if (mode == IMREAD_UNCHANGED) __fp_note("an image that is read unchanged has 8 bits in each channel");
  else if (mode == IMREAD_GRAYSCALE || mode == IMREAD_COLOR) channels = mode == IMREAD_COLOR ? 3 : 1;
  else __fp_unsupported("this mode of `imread` is not followed");
  Mat image(height, width, CV_8UC(channels));
  __fp_image_pixels(image.data, size_t(height) * width * channels, 1);
  return image;
}

inline void imshow(const String&, const Mat& image) { CV_Assert(!image.empty()), image.__touch(false); }
inline bool imwrite(const String& name, const Mat& image, const std::vector<int>& = {}) {
  CV_Assert(image.channels() != 2 && image.channels() <= 4);
  return imshow(name, image), true;
}
inline void namedWindow(const String&, int = WINDOW_AUTOSIZE) {}
inline void destroyAllWindows() {}
inline int waitKey(int = 0) { return __fp_choice("waitKey()", -1, 255); }
inline int64 getTickCount() { return __fp_unknown(); }
inline double getTickFrequency() { return 1e9; }

inline void cvtColor(const Mat& from, Mat& to, int code) {
  if (code < 0 || code > COLOR_RGBA2GRAY) __fp_unsupported("this conversion of colours is not followed");
  CV_Assert(code == COLOR_GRAY2BGR || code == COLOR_GRAY2BGRA ? from.channels() == 1 : from.channels() >= 3);
  const int channels[] = {4, 3, 4, 3, 3, 4, 1, 1, 3, 4, 1, 1};
  from.__derive(to, from.size(), CV_MAKETYPE(from.depth(), channels[unsigned(code) % 12]));
}
inline void resize(const Mat& from, Mat& to, Size size, double across = 0, double down = 0, int = INTER_LINEAR) {
  if (size.width <= 0 || size.height <= 0) size = Size(lrint(from.cols * across), lrint(from.rows * down));
  CV_Assert(size.width > 0 && size.height > 0);
  from.__derive(to, size, from.type());
}
inline void copyMakeBorder(const Mat& from, Mat& to, int top, int bottom, int left, int right, int, Scalar = Scalar()) {
  CV_Assert(top >= 0 && bottom >= 0 && left >= 0 && right >= 0);
  from.__derive(to, Size(from.cols + left + right, from.rows + top + bottom), from.type());
}
template <class T> void __invert(const Mat& from, Mat& to) {
  const T *top = from.ptr<T>(0), *low = from.ptr<T>(1);
  const double area = double(top[0]) * low[1] - double(top[1]) * low[0], by = area ? 1 / area : 0;
  const double rows[2][2] = {{low[1] * by, -top[1] * by}, {-low[0] * by, top[0] * by}}, x = top[2], y = low[2];
  for (int n = 0; n < 2; n++) {
    T* row = to.ptr<T>(n);
    row[0] = rows[n][0], row[1] = rows[n][1], row[2] = -rows[n][0] * x - rows[n][1] * y;
  }
}
inline void invertAffineTransform(const Mat& from, Mat& to) {
  CV_Assert(from.rows == 2 && from.cols == 3 && (from.type() == CV_32F || from.type() == CV_64F));
  to.create(2, 3, from.type());
  from.type() == CV_32F ? __invert<float>(from, to) : __invert<double>(from, to);
}
inline void flip(const Mat& from, Mat& to, int) { from.copyTo(to); }

inline void __filter(const Mat& from, Mat& to, int depth = -1) {
  from.__derive(to, from.size(), depth < 0 ? from.type() : CV_MAKETYPE(depth, from.channels()));
}
inline void GaussianBlur(const Mat& from, Mat& to, Size window, double, double = 0, int = BORDER_DEFAULT) {
  CV_Assert((window.width <= 0 || window.width % 2) && (window.height <= 0 || window.height % 2)), __filter(from, to);
}
inline void blur(const Mat& from, Mat& to, Size, Point = Point(), int = BORDER_DEFAULT) { __filter(from, to); }
inline void medianBlur(const Mat& from, Mat& to, int window) { CV_Assert(window % 2), __filter(from, to); }
inline void bilateralFilter(const Mat& from, Mat& to, int, double, double, int = BORDER_DEFAULT) { __filter(from, to); }
inline void equalizeHist(const Mat& from, Mat& to) { CV_Assert(from.type() == CV_8UC1), from.copyTo(to); }
inline void Sobel(const Mat& from, Mat& to, int depth, int, int, int = 3, double = 1, double = 0, int = BORDER_DEFAULT) {
  __filter(from, to, depth);
}
inline void filter2D(const Mat& from, Mat& to, int depth, const Mat& mask, Point = Point(), double = 0, int = 0) {
  mask.__touch(false), __filter(from, to, depth);
}
inline void Canny(const Mat& from, Mat& to, double, double, int = 3, bool = false) { from.__derive(to, from.size(), CV_8UC1); }
inline void absdiff(const Mat& a, const Mat& b, Mat& to) {
  CV_Assert(a.size() == b.size() && a.type() == b.type()), b.__touch(false), a.copyTo(to);
}
}  // namespace cv

#include "opencv_cuda.h"
