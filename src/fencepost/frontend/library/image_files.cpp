// Serves: __fp_image_
// What the stand-ins for libraries of images share. `include/stand_ins/image_files.h` declares it.
#include "../include/stand_ins/image_files.h"

#include "contract.h"

extern "C" size_t strlen(const char*);
size_t hash(const void*, size_t, size_t) __asm__("_ZSt11_Hash_bytesPKvmm");

void __fp_image_shape(const char* name, int* width, int* height, int* channels) {
  __fp_note("an image file can be read and written, and has 1 to 2^24 pixels on each side and 1 to 4 channels");
  __fp_image_demand(strlen(name) > 0);
  const long long key = hash(name, strlen(name), 0);  // so that a witness gives one file one size
  *width = __fp_secret("image_width", 1, 1 << 24, &key, 1);
  *height = __fp_secret("image_height", 1, 1 << 24, &key, 1);
  *channels = __fp_secret("image_channels", 1, 4, &key, 1);
}

void* __fp_image_pixels(void* data, unsigned long bytes, int channel_bytes) {
  if (channel_bytes == 1) __builtin_memset(data, __fp_example(__fp_input("each(byte of an image)", 0, 255)), bytes);
  return data;
}

void __fp_image_demand(int holds) {
  if (!holds) __fp_discard();
}

void __fp_image_rows(const void* data, int writes, long long row_bytes, long long rows, long long stride) {
  if (row_bytes <= 0 || rows <= 0) return;
  if (stride < 0) return __fp_unsupported("the rows of an image go backwards");
  __fp_strided(data, false, FP_OWN, 1, row_bytes, rows, stride);
  if (writes) __fp_strided(data, true, FP_OWN, 1, row_bytes, rows, stride);
}

void __fp_image_unfollowed(const char* reason) { __fp_unsupported(reason); }

// For a program that links stb_image from elsewhere.
extern "C" __attribute__((weak)) void* __fp_stbi_allocate(size_t bytes) { return __builtin_malloc(bytes); }
extern "C" __attribute__((weak)) void stbi_image_free(void* pixels) { __builtin_free(pixels); }
