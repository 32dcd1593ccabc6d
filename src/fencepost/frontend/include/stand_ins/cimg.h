// Stands for CImg: images that own their planes, with the operations that only reshape or repaint them.
#pragma once
#include <stand_ins/image_files.h>

#include <algorithm>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <exception>

#include "../../library/contract.h"

#define cimg_for1(bound, i) for (int i = 0; i < (int)(bound); ++i)
#define cimg_forX(image, x) cimg_for1((image)._width, x)
#define cimg_forY(image, y) cimg_for1((image)._height, y)
#define cimg_forZ(image, z) cimg_for1((image)._depth, z)
#define cimg_forC(image, c) cimg_for1((image)._spectrum, c)
#define cimg_forXY(image, x, y) cimg_forY(image, y) cimg_forX(image, x)
#define cimg_forXYC(image, x, y, c) cimg_forC(image, c) cimg_forXY(image, x, y)
#define cimg_forXYZ(image, x, y, z) cimg_forZ(image, z) cimg_forXY(image, x, y)
#define cimg_forXYZC(image, x, y, z, c) cimg_forC(image, c) cimg_forXYZ(image, x, y, z)

// `name` changes the image in place, and `get_name` a copy.
#define FP_CIMG_COPYING(name)                    \
  template <class... Args>                       \
  CImg get_##name(const Args&... args) const {   \
    CImg copy(*this);                            \
    copy.name(args...);                          \
    return copy;                                 \
  }
// It takes numbers, and changes nothing but the pixels.
#define FP_CIMG_REPAINTING(name, condition) \
  template <class... Args>                  \
  CImg& name(Args... args) {                \
    (void)(0.0 + ... + (double)args);       \
    require(condition);                     \
    return repainted();                     \
  }

namespace cimg_library {
struct CImgException : std::exception {};
struct CImgIOException : CImgException {};
struct CImgInstanceException : CImgException {};

template <class T = float>
struct CImg {
  unsigned _width = 0, _height = 0, _depth = 0, _spectrum = 0;
  T* _data = nullptr;

  CImg() {}
  explicit CImg(const char* name) { load(name); }
  explicit CImg(unsigned x, unsigned y = 1, unsigned z = 1, unsigned c = 1) { assign(x, y, z, c); }
  CImg(unsigned x, unsigned y, unsigned z, unsigned c, const T& value) { assign(x, y, z, c, value); }
  CImg(const T* values, unsigned x, unsigned y = 1, unsigned z = 1, unsigned c = 1, bool shares = false) {
    if (shares) __fp_image_unfollowed("a CImg that shares its pixels is not followed");
    assign(values, x, y, z, c);
  }
  CImg(const CImg& other) { assign(other); }
  template <class U>
  CImg(const CImg<U>& other) { assign(other); }
  ~CImg() { delete[] _data; }
  CImg& operator=(const CImg& other) { return assign(other); }
  CImg& operator=(CImg&& other) {
    _width = other._width, _height = other._height, _depth = other._depth, _spectrum = other._spectrum;
    std::swap(_data, other._data);
    other.assign();
    return *this;
  }

  CImg& assign() { return assign(0u); }
  CImg& clear() { return assign(); }
  CImg& assign(unsigned x, unsigned y = 1, unsigned z = 1, unsigned c = 1) {
    if (!x || !y || !z || !c) x = y = z = c = 0;
    const size_t count = (size_t)x * y * z * c;
    if (!_data || count != size()) {  // else pointers to the pixels stay good
      delete[] _data;
      _data = x ? new T[count] : nullptr;
    }
    _width = x, _height = y, _depth = z, _spectrum = c;
    return *this;
  }
  CImg& assign(unsigned x, unsigned y, unsigned z, unsigned c, const T&) { return assign(x, y, z, c).repainted(); }
  CImg& assign(const T* values, unsigned x, unsigned y = 1, unsigned z = 1, unsigned c = 1) {
    if (!values) return assign();
    __fp_read(values, sizeof(T) * x * y * z * c);
    return assign(x, y, z, c).repainted();
  }
  template <class U>
  CImg& assign(const CImg<U>& other) {
    return assign(other._width, other._height, other._depth, other._spectrum).repainted();
  }
  CImg& assign(const char* name) { return load(name); }

  int width() const { return _width; }
  int height() const { return _height; }
  int depth() const { return _depth; }
  int spectrum() const { return _spectrum; }
  size_t size() const { return (size_t)_width * _height * _depth * _spectrum; }
  bool is_empty() const { return !_data; }
  T* data() const { return _data; }
  T* data(unsigned x, unsigned y = 0, unsigned z = 0, unsigned c = 0) const {
    return _data + x + _width * (y + _height * (z + (size_t)_depth * c));
  }
  T* begin() const { return _data; }
  T* end() const { return _data + size(); }
  operator T*() const { return _data; }
  T& operator()(unsigned x, unsigned y = 0, unsigned z = 0, unsigned c = 0) const { return *data(x, y, z, c); }

  CImg& load(const char* name) {
    const size_t length = strlen(name);
    return length > 4 && !strcmp(name + length - 4, ".bmp") ? load_bmp(name) : load_png(name);
  }
  CImg& load_png(const char* name) {
    int x, y, c;
    __fp_image_shape(name, &x, &y, &c);
    assign().assign(x, y, 1, c);
    __fp_image_pixels(data(), size(), sizeof(T));
    return *this;
  }
  CImg& load_bmp(const char* name) {
    int x, y, c;
    __fp_image_shape(name, &x, &y, &c);
    assign().assign(x, y, 1, 3);
    __fp_image_pixels(data(), size(), sizeof(T));
    return *this;
  }
  const CImg& save(const char* name, int = -1, unsigned = 6) const { return strlen(name), *this; }
  const CImg& save_bmp(const char* name) const { return save(name); }
  const CImg& save_png(const char* name, unsigned = 0) const { return save(name); }
  const CImg& save_jpeg(const char* name, unsigned = 100) const { return save(name); }
  const CImg& save_pnm(const char* name, unsigned = 0) const { return save(name); }
  const CImg& display(const char* = nullptr, bool = true) const { return *this; }

  CImg& channels(int first, int last) {
    require(!is_empty());
    return renewed(_width, _height, _depth, std::abs(last - first) + 1);
  }
  CImg& channel(int c) { return channels(c, c); }
  CImg& crop(int x0, int y0, int x1, int y1) {
    require(!is_empty());
    return renewed(std::abs(x1 - x0) + 1, std::abs(y1 - y0) + 1, _depth, _spectrum);
  }
  // A negative size is a percentage.
  CImg& resize(int x, int y = -100, int z = -100, int c = -100, int interpolation = 1, unsigned = 0) {
    if (!x || !y || !z || !c) return assign();
    const unsigned w = scaled(x, _width), h = scaled(y, _height), d = scaled(z, _depth), s = scaled(c, _spectrum);
    return w == _width && h == _height && d == _depth && s == _spectrum ? *this : renewed(w, h, d, s);
  }
  FP_CIMG_COPYING(channels)
  FP_CIMG_COPYING(channel)
  FP_CIMG_COPYING(crop)
  FP_CIMG_COPYING(resize)
  FP_CIMG_REPAINTING(fill, true)
  FP_CIMG_REPAINTING(normalize, true)
  FP_CIMG_REPAINTING(cut, true)
  FP_CIMG_REPAINTING(blur, true)
  FP_CIMG_REPAINTING(noise, true)
  FP_CIMG_REPAINTING(RGBtoYCbCr, _spectrum == 3)
  FP_CIMG_REPAINTING(YCbCrtoRGB, _spectrum == 3)
  template <class U>
  double PSNR(const CImg<U>& other, double = 255) const { return MSE(other); }
  template <class U>
  double MSE(const CImg<U>& other) const { return require(size() == other.size()), __fp_unknown_real(); }

 private:
  static void require(bool holds) {
    if (!holds) throw CImgInstanceException();
  }
  static unsigned scaled(int wanted, unsigned size) { return wanted > 0 ? wanted : std::max(-wanted * size / 100, 1u); }
  CImg& renewed(unsigned x, unsigned y, unsigned z, unsigned c) { return assign().assign(x, y, z, c).repainted(); }
  CImg& repainted() { return __fp_write(_data, size() * sizeof(T)), *this; }
};

// A window is closed whenever the user likes, and at once in a replay.
struct CImgDisplay {
  CImgDisplay() {}
  template <class T>
  explicit CImgDisplay(const CImg<T>&, const char* = nullptr, unsigned = 3) {}
  template <class T>
  CImgDisplay& display(const CImg<T>&) { return *this; }
  CImgDisplay& wait(unsigned = 0) { return *this; }
  bool is_closed() const { return __fp_example(1); }
};
}  // namespace cimg_library
