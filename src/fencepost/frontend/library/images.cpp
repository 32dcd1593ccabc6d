// Serves: cuda(CreateChannelDesc|ArrayGetInfo|\w+Array|(Create|Destroy)(Texture|Surface)Object|Malloc3D|Mem(cpy|set)3D)
// CUDA arrays, texture and surface objects, and memory in three dimensions.
#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "cuda_image.h"

static size_t element_of(const cudaChannelFormatDesc& f) { return (f.x + f.y + f.z + f.w) / 8; }
static const __fp_image& image_of(cudaArray_const_t array) { return *(const __fp_image*)array; }
static size_t at_least_one(size_t n) { return n ? n : 1; }

static FpSide side_of(cudaMemcpyKind kind, bool writes) {
  if (kind == cudaMemcpyDefault) return FP_ANY;
  return kind == cudaMemcpyDeviceToDevice || kind == (writes ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost) ? FP_DEVICE : FP_HOST;
}

// How the array was asked for.
struct Array : __fp_image {
  cudaChannelFormatDesc format;
  cudaExtent size;
  unsigned flags;
};

static void* kept(const __fp_image& image) { return &(*(__fp_image*)malloc(sizeof image) = image); }

// One end of a copy: a box in an array, or in pitched memory. An array counts its columns in elements.
static void touch(cudaArray_t array, const cudaPitchedPtr& p, cudaPos at, size_t bytes, cudaExtent size, FpSide side, bool writes) {
  if (array) image_of(array).box(at.x * image_of(array).element, at.y, at.z, bytes, size.height, size.depth, writes);
  else __fp_strided((char*)p.ptr + at.x + p.pitch * (at.y + p.ysize * at.z), writes, side, 1, bytes, size.height, p.pitch, size.depth, p.pitch * p.ysize);
}

static cudaError_t copy_rows(cudaArray_const_t array, size_t x, size_t y, const void* linear, size_t pitch, size_t bytes,
                             size_t rows, cudaMemcpyKind kind, bool to_array) {
  if (!bytes || !rows) return cudaSuccess;
  __fp_strided(linear, !to_array, side_of(kind, !to_array), 1, bytes, rows, pitch);
  image_of(array).box(x, y, 0, bytes, rows, 1, to_array);
  return cudaSuccess;
}

static char* place_in(cudaArray_const_t array, size_t x, size_t y) { return image_of(array).data + y * image_of(array).row_bytes + x; }

extern "C" {
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) { return {x, y, z, w, kind}; }

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent size, unsigned flags) {
  __fp_image image = {0, size.width * element_of(*format), at_least_one(size.height), at_least_one(size.depth), element_of(*format)};
  cudaMalloc((void**)&image.data, image.row_bytes * image.rows * image.slices);
  *array = (cudaArray_t) & (*(Array*)malloc(sizeof(Array)) = {image, *format, size, flags});
  return cudaSuccess;
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* size, unsigned* flags, cudaArray_t array) {
  const Array& made = *(const Array*)array;
  if (format) *format = made.format;
  if (size) *size = made.size;
  if (flags) *flags = made.flags;
  return cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

// The record stays, so that a later use of the handle finds freed data.
cudaError_t cudaFreeArray(cudaArray_t array) { return array ? cudaFree(image_of(array).data) : cudaSuccess; }

cudaError_t cudaMalloc3D(cudaPitchedPtr* p, cudaExtent size) {
  p->xsize = size.width, p->ysize = size.height;
  return cudaMallocPitch(&p->ptr, &p->pitch, size.width, size.height * size.depth);
}

cudaError_t cudaMemset3D(cudaPitchedPtr p, int, cudaExtent size) {
  if (size.width && size.height && size.depth) touch(0, p, {}, size.width, size, FP_DEVICE, true);
  return cudaSuccess;
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* c) {
  if (!c->extent.width || !c->extent.height || !c->extent.depth) return cudaSuccess;
  const cudaArray_t array = c->srcArray ? c->srcArray : c->dstArray;
  const size_t bytes = c->extent.width * (array ? image_of(array).element : 1);
  touch(c->srcArray, c->srcPtr, c->srcPos, bytes, c->extent, side_of(c->kind, false), false);
  touch(c->dstArray, c->dstPtr, c->dstPos, bytes, c->extent, side_of(c->kind, true), true);
  return cudaSuccess;
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr p, int byte, cudaExtent size, cudaStream_t) { return cudaMemset3D(p, byte, size); }
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* c, cudaStream_t) { return __fp_at_once(cudaMemcpy3D(c)); }

#define COPIES(suffix, done, ...)                                                                                        \
  cudaError_t cudaMemcpy2DToArray##suffix(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,            \
                                          size_t bytes, size_t rows, cudaMemcpyKind kind, ##__VA_ARGS__) {               \
    return done(copy_rows(to, x, y, from, pitch, bytes, rows, kind, true));                                              \
  }                                                                                                                      \
  cudaError_t cudaMemcpy2DFromArray##suffix(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,          \
                                            size_t bytes, size_t rows, cudaMemcpyKind kind, ##__VA_ARGS__) {             \
    return done(copy_rows(from, x, y, to, pitch, bytes, rows, kind, false));                                             \
  }                                                                                                                      \
  cudaError_t cudaMemcpyToArray##suffix(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,              \
                                        cudaMemcpyKind kind, ##__VA_ARGS__) {                                            \
    return done(cudaMemcpy(place_in(to, x, y), from, bytes, kind));                                                      \
  }                                                                                                                      \
  cudaError_t cudaMemcpyFromArray##suffix(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,            \
                                          cudaMemcpyKind kind, ##__VA_ARGS__) {                                          \
    return done(cudaMemcpy(to, place_in(from, x, y), bytes, kind));                                                      \
  }
COPIES(, )
COPIES(Async, __fp_at_once, cudaStream_t)

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* resource, const cudaTextureDesc* how,
                                    const cudaResourceViewDesc* view) {
  __fp_image image = {};
  if (resource->resType == cudaResourceTypeArray) {
    image = image_of(resource->res.array.array);
  } else if (resource->resType == cudaResourceTypeLinear) {
    const auto& r = resource->res.linear;
    __fp_read(r.devPtr, r.sizeInBytes != 0, FP_DEVICE);  // too large a size is harmless until a fetch relies on it
    image = {(char*)r.devPtr, r.sizeInBytes, 1, 1, element_of(r.desc)};
  } else if (resource->resType == cudaResourceTypePitch2D) {
    const auto& r = resource->res.pitch2D;
    image = {(char*)r.devPtr, r.height ? r.width * element_of(r.desc) : 0, r.height, 1, element_of(r.desc)};
    if (image.row_bytes) __fp_strided(r.devPtr, false, FP_DEVICE, 1, image.row_bytes, r.height, r.pitchInBytes);
  } else {
    __fp_unsupported("mipmapped textures are not supported");
  }
  image.converts = view || (how && how->readMode != cudaReadModeElementType);
  *(void**)handle = kept(image);
  return cudaSuccess;
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource) {
  return cudaCreateTextureObject(handle, resource, 0, 0);
}

// The runtime answers a stale or null handle with an error code. Its record stays, as an array's does.
cudaError_t cudaDestroyTextureObject(cudaTextureObject_t) { return cudaSuccess; }
cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t) { return cudaSuccess; }
}
