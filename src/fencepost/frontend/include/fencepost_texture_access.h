// Texture fetches and surface accesses, in place of clang's inline PTX. NVIDIA's headers call the macro at the end.
#pragma once
#include "../library/cuda_image.h"
#define FP_DEVICE_CODE __attribute__((device)) inline

FP_DEVICE_CODE void __fp_open(__fp_image* image, unsigned long long handle) {
  __fp_copy(image, (const void*)handle, sizeof *image, FP_OWN, FP_ANY);
}

// An index outside the bound range is legal, and gives 0.
template <class T>
FP_DEVICE_CODE void __fp_fetch(T* result, const __fp_image& image, size_t element, bool converts, int index) {
  if (index < 0 || (index + 1ull) * element > image.row_bytes) {
    __builtin_memset(result, 0, sizeof *result);
  } else if (converts || element != sizeof *result) {
    __fp_read(image.data + index * element, element);
    __fp_write(result, sizeof *result);
  } else {
    *result = ((const T*)image.data)[index];
  }
}

enum __fp_image_use { __fp_by_index, __fp_by_place, __fp_sparse, __fp_surface, __fp_layers };

constexpr bool __fp_has(const char* text, const char* part, int at = 0) {
  return !part[at] || (text[at] && (text[at] == part[at] ? __fp_has(text, part, at + 1) : __fp_has(text + 1, part)));
}

constexpr __fp_image_use __fp_use_of(const char* name) {
  return __fp_has(name, "surf1DLayered") ? __fp_layers
         : __fp_has(name, "surf")        ? __fp_surface
         : __fp_has(name, "1Dfetch")     ? __fp_by_index
         : __fp_has(name, "sparse")      ? __fp_sparse
                                         : __fp_by_place;
}

template <__fp_image_use Use, bool Writes>
struct __fp_image_access {
  template <class T, class... Place>
  static FP_DEVICE_CODE void run(T* result, unsigned long long handle, Place...) {
    if (Use == __fp_sparse) __fp_unsupported("sparse textures are not supported");
    __fp_image image;
    __fp_open(&image, handle);
    image.alive();
    __fp_write(result, sizeof *result);
  }
};

template <>
struct __fp_image_access<__fp_by_index, false> {
  template <class T>
  static FP_DEVICE_CODE void run(T* result, unsigned long long handle, int index) {
    __fp_image image;
    __fp_open(&image, handle);
    __fp_fetch(result, image, image.element, image.converts, index);
  }
};

template <bool Writes>
struct __fp_image_access<__fp_surface, Writes> {
  template <class T>
  static FP_DEVICE_CODE void run(T* value, unsigned long long handle, int x, int y, int z, int boundary) {
    const int trap = 2;  // cudaBoundaryModeTrap; the other modes clamp, or drop the access
    __fp_image image;
    __fp_open(&image, handle);
    if (boundary == trap) image.box(x, y, z, sizeof *value, 1, 1, Writes);
    else image.alive();
    if (!Writes) __fp_write((void*)value, sizeof *value);
  }
  template <class T>
  static FP_DEVICE_CODE void run(T* value, unsigned long long handle, int x, int y, int boundary) {
    run(value, handle, x, y, 0, boundary);
  }
  template <class T>
  static FP_DEVICE_CODE void run(T* value, unsigned long long handle, int x, int boundary) {
    run(value, handle, x, 0, 0, boundary);
  }
};

template <bool Writes>
struct __fp_image_access<__fp_layers, Writes> {
  template <class T>
  static FP_DEVICE_CODE void run(T* value, unsigned long long handle, int x, int layer, int boundary) {
    __fp_image_access<__fp_surface, Writes>::run(value, handle, x, 0, layer, boundary);
  }
};

#define __nv_tex_surf_handler(name, ...) ::__fp_image_access<__fp_use_of(name), __fp_has(name, "write")>::run(__VA_ARGS__)
