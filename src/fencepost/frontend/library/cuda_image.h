// What a texture, a surface or a CUDA array stands for. Its handle is the address of this record, in host memory.
#pragma once
#include "contract.h"

struct __fp_image {
  char* data;  // device memory
  size_t row_bytes, rows, slices;
  size_t element;  // bytes
  bool converts;   // a fetch gives something other than the bytes that are stored

  // Along one axis, `count` of `limit` steps of `unit` bytes, from step `first`. They are laid against the end of the
  // data, so that they leave the buffer exactly when they leave the image.
  FP_ANYWHERE void span(long long first, size_t count, size_t limit, size_t unit, bool writes) const {
    char* start = first < 0 ? data : data + (row_bytes * rows * slices - limit * unit);
    if (writes) __fp_write(start + first * (long long)unit, count * unit, FP_DEVICE);
    else __fp_read(start + first * (long long)unit, count * unit, FP_DEVICE);
  }

  FP_ANYWHERE void box(long long x, long long y, long long z, size_t bytes, size_t height, size_t depth, bool writes) const {
    span(x, bytes, row_bytes, 1, writes);
    span(y, height, rows, row_bytes, writes);
    span(z, depth, slices, row_bytes * rows, writes);
  }

  // Any texel may be read. That they all lie in the buffer was checked when it was bound.
  // Linear memory is only fetched from by index, and each fetch is checked.
  FP_ANYWHERE void alive() const { __fp_read(data, row_bytes != 0, FP_DEVICE); }
};
