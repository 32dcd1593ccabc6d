// Stands for LodePNG's header, and for its source.
#pragma once
#include <stand_ins/image_files.h>
#include <stdlib.h>
#include <string.h>

typedef enum LodePNGColorType { LCT_GREY = 0, LCT_RGB = 2, LCT_PALETTE, LCT_GREY_ALPHA, LCT_RGBA = 6 } LodePNGColorType;

static inline size_t __fp_png_bytes(unsigned w, unsigned h, LodePNGColorType color, unsigned bits) {
  if (bits % 8) __fp_image_unfollowed("pixels of less than a byte are not followed");
  return (size_t)w * h * (bits / 8) * (color == LCT_RGBA ? 4 : color == LCT_RGB ? 3 : color == LCT_GREY_ALPHA ? 2 : 1);
}

static inline unsigned lodepng_decode_file(unsigned char** out, unsigned* w, unsigned* h, const char* name,
                                           LodePNGColorType color, unsigned bits) {
  int shape[3];
  __fp_image_shape(name, shape, shape + 1, shape + 2);
  *w = shape[0], *h = shape[1];
  size_t bytes = __fp_png_bytes(*w, *h, color, bits);
  *out = (unsigned char*)__fp_image_pixels(malloc(bytes), bytes, 1);
  return 0;
}

static inline unsigned lodepng_encode_file(const char* name, const unsigned char* data, unsigned w, unsigned h,
                                           LodePNGColorType color, unsigned bits) {
  __fp_image_rows(name, 0, 1, 1, 0);
  __fp_image_rows(data, 0, __fp_png_bytes(w, h, color, bits), 1, 0);
  return 0;
}

#define FP_PNG(bits, color)                                                                                          \
  static inline unsigned lodepng_decode##bits##_file(unsigned char** out, unsigned* w, unsigned* h, const char* name) { \
    return lodepng_decode_file(out, w, h, name, color, 8);                                                           \
  }                                                                                                                  \
  static inline unsigned lodepng_encode##bits##_file(const char* name, const unsigned char* data, unsigned w, unsigned h) { \
    return lodepng_encode_file(name, data, w, h, color, 8);                                                          \
  }
FP_PNG(24, LCT_RGB)
FP_PNG(32, LCT_RGBA)
static inline const char* lodepng_error_text(unsigned code) { return "a reason"; }

#ifdef __cplusplus
extern "C++" {
#include <string>
#include <vector>

namespace lodepng {
inline unsigned decode(std::vector<unsigned char>& out, unsigned& w, unsigned& h, const std::string& name,
                       LodePNGColorType color = LCT_RGBA, unsigned bits = 8) {
  unsigned char* pixels;
  lodepng_decode_file(&pixels, &w, &h, name.c_str(), color, bits);
  out.insert(out.end(), pixels, pixels + __fp_png_bytes(w, h, color, bits));
  return free(pixels), 0;
}

inline unsigned encode(const std::string& name, const unsigned char* data, unsigned w, unsigned h,
                       LodePNGColorType color = LCT_RGBA, unsigned bits = 8) {
  return lodepng_encode_file(name.c_str(), data, w, h, color, bits);
}

inline unsigned encode(const std::string& name, const std::vector<unsigned char>& data, unsigned w, unsigned h,
                       LodePNGColorType color = LCT_RGBA, unsigned bits = 8) {
  const unsigned TOO_SMALL = 84;
  return __fp_png_bytes(w, h, color, bits) > data.size() ? TOO_SMALL : encode(name, data.data(), w, h, color, bits);
}
}  // namespace lodepng
}
#endif
