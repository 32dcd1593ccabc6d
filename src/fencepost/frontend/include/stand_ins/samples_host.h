// What the two generations of the CUDA samples' helpers share: options, images and comparisons.
#pragma once
#include <math.h>
#include <stand_ins/image_files.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "../../library/contract.h"

namespace __fp_samples {
// What follows the name in the word, or null. Any number of dashes may come first.
template <bool is_whole> const char* after(const char* word, const char* name) {
  while (*word == '-') word++;
  if (strncasecmp(word, name, strlen(name))) return nullptr;
  word += strlen(name);
  return !is_whole || !*word || *word == '=' ? word : nullptr;
}

inline bool has_flag(int argc, const char** argv, const char* name) {
  bool found = false;
  for (int i = 1; i < argc; i++)
    if (after<true>(argv[i], name)) found = true;
  return found;
}

// The last word with the name counts. Unless it `is_whole`, so does one that only starts with it.
template <bool is_whole> int integer(int argc, const char** argv, const char* name) {
  int value = 0;
  for (int i = 1; i < argc; i++)
    if (const char* rest = after<is_whole>(argv[i], name)) value = atoi(rest + (*rest == '='));
  return value;
}

template <bool is_whole> const char* last(int argc, const char** argv, const char* name) {
  const char* found = nullptr;
  for (int i = 1; i < argc; i++)
    if (const char* rest = after<is_whole>(argv[i], name)) found = rest;
  return found;
}

inline float real(const char* rest) { return rest ? atof(rest + (*rest == '=')) : 0; }

// With `may_reuse`, a block that the caller has made is filled in place.
template <class T>
bool load(const char* name, T** data, unsigned* width, unsigned* height, int channels, bool may_reuse) {
  int w, h, own;
  __fp_image_shape(name, &w, &h, &own);
  const long long count = (long long)w * h * channels;
  __fp_image_demand(count <= INT32_MAX);
  *width = w, *height = h;
  if (may_reuse && *data) __fp_image_rows(*data, 1, count * sizeof(T), 1, 0);
  else *data = (T*)__fp_image_pixels(malloc(count * sizeof(T)), count, sizeof(T));
  return true;
}

template <class T> bool save(const T* data, unsigned width, unsigned height, int channels) {
  __fp_read(data, (size_t)width * height * channels * sizeof(T));
  return true;
}

template <class T> bool compare(const T* a, const T* b, unsigned count) {
  __fp_read(a, count * sizeof(T));
  __fp_read(b, count * sizeof(T));
  return __fp_example(1);
}
}  // namespace __fp_samples
