// Texture and surface references, which CUDA 12 removed. Included in a file that does not compile without them.
//
// Clang gives a reference two bodies: the struct on the host, and 8 bytes on the device. Binding fills in the struct's
// record, and puts its address in those 8 bytes, so that the device sees the handle of a texture or surface object.
#pragma once
#include <cuda_runtime.h>
#include <limits.h>

#include "../library/cuda_image.h"

struct textureReference {
  int normalized;
  cudaTextureFilterMode filterMode;
  cudaTextureAddressMode addressMode[3];
  cudaChannelFormatDesc channelDesc;
  int sRGB;
  unsigned maxAnisotropy;
  cudaTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  int disableTrilinearOptimization;
  mutable __fp_image __fp_bound;
};

struct surfaceReference {
  cudaChannelFormatDesc channelDesc;
  mutable __fp_image __fp_bound;
};

template <class Reference>
cudaError_t __fp_bind(const Reference* reference, const __fp_image& image, size_t* offset = 0) {
  const __fp_image* handle = &(reference->__fp_bound = image);
  if (offset) *offset = 0;
  return cudaMemcpyToSymbol((const void*)reference, &handle, sizeof handle);
}

inline cudaError_t cudaBindTexture(size_t* offset, const textureReference* reference, const void* data,
                                   const cudaChannelFormatDesc*, size_t bytes = UINT_MAX) {
  const __fp_image image = {(char*)data, bytes == UINT_MAX ? __fp_extent(data) : bytes, 1, 1};
  return __fp_bind(reference, image, offset);
}

inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference* reference, const void* data,
                                     const cudaChannelFormatDesc* format, size_t width, size_t height, size_t pitch) {
  const size_t element = (format->x + format->y + format->z + format->w) / 8;
  if (width && height) __fp_strided(data, false, FP_DEVICE, 1, width * element, height, pitch);
  const __fp_image image = {(char*)data, height ? width * element : 0, height, 1};
  return __fp_bind(reference, image, offset);
}

inline cudaError_t cudaBindTextureToArray(const textureReference* reference, cudaArray_const_t array,
                                          const cudaChannelFormatDesc*) {
  return __fp_bind(reference, *(const __fp_image*)array);
}

inline cudaError_t cudaBindSurfaceToArray(const surfaceReference* reference, cudaArray_const_t array,
                                          const cudaChannelFormatDesc*) {
  return __fp_bind(reference, *(const __fp_image*)array);
}

inline cudaError_t cudaUnbindTexture(const textureReference* reference) { return __fp_bind(reference, __fp_image()); }

inline cudaError_t cudaGetTextureReference(const textureReference** reference, const void* symbol) {
  *reference = (const textureReference*)symbol;
  return cudaSuccess;
}

// The forms that take the reference itself.
inline cudaError_t cudaBindTexture(size_t* offset, const textureReference& r, const void* data, size_t bytes = UINT_MAX) {
  return cudaBindTexture(offset, &r, data, &r.channelDesc, bytes);
}
inline cudaError_t cudaBindTexture(size_t* offset, const textureReference& r, const void* data,
                                   const cudaChannelFormatDesc& format, size_t bytes = UINT_MAX) {
  return cudaBindTexture(offset, &r, data, &format, bytes);
}
inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference& r, const void* data, size_t width,
                                     size_t height, size_t pitch) {
  return cudaBindTexture2D(offset, &r, data, &r.channelDesc, width, height, pitch);
}
inline cudaError_t cudaBindTexture2D(size_t* offset, const textureReference& r, const void* data,
                                     const cudaChannelFormatDesc& format, size_t width, size_t height, size_t pitch) {
  return cudaBindTexture2D(offset, &r, data, &format, width, height, pitch);
}
inline cudaError_t cudaBindTextureToArray(const textureReference& r, cudaArray_const_t array,
                                          const cudaChannelFormatDesc& format = cudaChannelFormatDesc()) {
  return cudaBindTextureToArray(&r, array, &format);
}
inline cudaError_t cudaBindSurfaceToArray(const surfaceReference& r, cudaArray_const_t array,
                                          const cudaChannelFormatDesc& format = cudaChannelFormatDesc()) {
  return cudaBindSurfaceToArray(&r, array, &format);
}
inline cudaError_t cudaUnbindTexture(const textureReference& r) { return cudaUnbindTexture(&r); }

#ifdef __CUDA__
template <class T, int Shape = cudaTextureType1D, cudaTextureReadMode Mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture : textureReference {
  __host__ texture(int normalize = 0, cudaTextureFilterMode filter = cudaFilterModePoint,
                   cudaTextureAddressMode address = cudaAddressModeClamp,
                   cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
    normalized = normalize, filterMode = filter, channelDesc = format;
    addressMode[0] = addressMode[1] = addressMode[2] = address;
  }
};

template <class T, int Shape = cudaSurfaceType1D>
struct __attribute__((device_builtin_surface_type)) surface : surfaceReference {
  __host__ surface() { channelDesc = cudaCreateChannelDesc<T>(); }
};

// What a fetch returns: the texel, or one float for each of its channels.
template <class T, cudaTextureReadMode Mode> struct __fp_texel { typedef T type; };
template <class T> struct __fp_texel<T, cudaReadModeNormalizedFloat> { typedef float type; };
#define FENCEPOST_NORMALIZED(T, Channels) \
  template <> struct __fp_texel<T##Channels, cudaReadModeNormalizedFloat> { typedef float##Channels type; };
#define FENCEPOST_NORMALIZED_VECTORS(T) FENCEPOST_NORMALIZED(T, 1) FENCEPOST_NORMALIZED(T, 2) FENCEPOST_NORMALIZED(T, 4)
FENCEPOST_NORMALIZED_VECTORS(char)
FENCEPOST_NORMALIZED_VECTORS(uchar)
FENCEPOST_NORMALIZED_VECTORS(short)
FENCEPOST_NORMALIZED_VECTORS(ushort)

// A reference that was never bound has an empty record.
template <class Reference>
__device__ void __fp_open_reference(__fp_image* image, const Reference& reference) {
  if (const unsigned long long handle = (const unsigned long long&)reference) __fp_open(image, handle);
  else *image = __fp_image();
}

template <class T, cudaTextureReadMode Mode>
__device__ typename __fp_texel<T, Mode>::type tex1Dfetch(const texture<T, cudaTextureType1D, Mode>& reference, int index) {
  __fp_image image;
  __fp_open_reference(&image, reference);
  typename __fp_texel<T, Mode>::type result;
  __fp_fetch(&result, image, sizeof(T), Mode != cudaReadModeElementType, index);
  return result;
}

#define FENCEPOST_SAMPLE(name)                                                                          \
  template <class T, int Shape, cudaTextureReadMode Mode, class... Place>                               \
  __device__ typename __fp_texel<T, Mode>::type name(const texture<T, Shape, Mode>& reference, Place...) { \
    __fp_image image;                                                                                   \
    __fp_open_reference(&image, reference);                                                             \
    image.alive();                                                                                      \
    typename __fp_texel<T, Mode>::type result;                                                          \
    __fp_write(&result, sizeof result);                                                                 \
    return result;                                                                                      \
  }
#define FENCEPOST_SAMPLES(name) FENCEPOST_SAMPLE(name) FENCEPOST_SAMPLE(name##Lod) FENCEPOST_SAMPLE(name##Grad)
FENCEPOST_SAMPLES(tex1D)
FENCEPOST_SAMPLES(tex2D)
FENCEPOST_SAMPLES(tex3D)
FENCEPOST_SAMPLES(tex1DLayered)
FENCEPOST_SAMPLES(tex2DLayered)
FENCEPOST_SAMPLES(texCubemap)
FENCEPOST_SAMPLES(texCubemapLayered)

#define FENCEPOST_SURFACE(name)                                                              \
  template <class T, int Shape, class... Place>                                              \
  __device__ void name##write(T value, const surface<void, Shape>& reference, Place... at) { \
    name##write(value, (const cudaSurfaceObject_t&)reference, at...);                        \
  }                                                                                          \
  template <class T, int Shape, class... Place>                                              \
  __device__ void name##read(T* value, const surface<void, Shape>& reference, Place... at) { \
    name##read(value, (const cudaSurfaceObject_t&)reference, at...);                         \
  }                                                                                          \
  template <class T, int Shape, class... Place>                                              \
  __device__ T name##read(const surface<void, Shape>& reference, Place... at) {              \
    return name##read<T>((const cudaSurfaceObject_t&)reference, at...);                      \
  }
FENCEPOST_SURFACE(surf1D)
FENCEPOST_SURFACE(surf2D)
FENCEPOST_SURFACE(surf3D)
FENCEPOST_SURFACE(surf1DLayered)
FENCEPOST_SURFACE(surf2DLayered)
#endif
