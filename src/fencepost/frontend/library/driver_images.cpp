// Serves: cu(Array|(Tex|Surf)Object|MemAllocPitch|Memcpy([23]D|HtoA|AtoH)|MemsetD2D)
// The driver API's arrays, textures, surfaces and pitched memory, in terms of the runtime's.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "cuda_image.h"

static cudaChannelFormatDesc format_of(CUarray_format format, unsigned channels) {
  int bits = 8;
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8: case CU_AD_FORMAT_SIGNED_INT8: break;
    case CU_AD_FORMAT_UNSIGNED_INT16: case CU_AD_FORMAT_SIGNED_INT16: case CU_AD_FORMAT_HALF: bits = 16; break;
    case CU_AD_FORMAT_UNSIGNED_INT32: case CU_AD_FORMAT_SIGNED_INT32: case CU_AD_FORMAT_FLOAT: bits = 32; break;
    default: __fp_unsupported("an array has a planar, packed or compressed format");
  }
  return {bits, bits * (channels > 1), bits * (channels > 2), bits * (channels > 3)};
}

// One end of a copy. Unlike the runtime, the driver counts an array's columns in bytes.
struct End {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  size_t x, y, z, pitch, height;

  void touch(size_t bytes, size_t rows, size_t slices, bool writes) const {
    if (type == CU_MEMORYTYPE_ARRAY) return ((const __fp_image*)array)->box(x, y, z, bytes, rows, slices, writes);
    const FpSide side = type == CU_MEMORYTYPE_HOST ? FP_HOST : type == CU_MEMORYTYPE_DEVICE ? FP_DEVICE : FP_ANY;
    const char* data = type == CU_MEMORYTYPE_HOST ? (const char*)host : (const char*)device;
    __fp_strided(data + x + pitch * (y + height * z), writes, side, 1, bytes, rows, pitch, slices, pitch * height);
  }
};

static CUresult copy(const End& to, const End& from, size_t bytes, size_t rows, size_t slices) {
  if (bytes && rows && slices) from.touch(bytes, rows, slices, false), to.touch(bytes, rows, slices, true);
  return CUDA_SUCCESS;
}

static CUresult fill(CUdeviceptr to, size_t pitch, size_t element, size_t width, size_t rows) {
  if (width && rows) __fp_strided((void*)to, true, FP_DEVICE, 1, width * element, rows, pitch);
  return CUDA_SUCCESS;
}

static cudaResourceDesc resource_of(const CUDA_RESOURCE_DESC& given) {
  cudaResourceDesc made = {cudaResourceTypeMipmappedArray};
  if (given.resType == CU_RESOURCE_TYPE_ARRAY) {
    made.resType = cudaResourceTypeArray, made.res.array = {(cudaArray_t)given.res.array.hArray};
  } else if (given.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& r = given.res.linear;
    made.resType = cudaResourceTypeLinear;
    made.res.linear = {(void*)r.devPtr, format_of(r.format, r.numChannels), r.sizeInBytes};
  } else if (given.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& r = given.res.pitch2D;
    made.resType = cudaResourceTypePitch2D;
    made.res.pitch2D = {(void*)r.devPtr, format_of(r.format, r.numChannels), r.width, r.height, r.pitchInBytes};
  }
  return made;
}

#define END(side, z, height) \
  {c->side##MemoryType, c->side##Host, c->side##Device, c->side##Array, c->side##XInBytes, c->side##Y, z, c->side##Pitch, height}
#define FILLS(bits, Word)                                                                                            \
  CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, Word, size_t width, size_t rows) {                   \
    return fill(to, pitch, sizeof(Word), width, rows);                                                               \
  }                                                                                                                  \
  CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, Word, size_t width, size_t rows, CUstream) {       \
    return fill(to, pitch, sizeof(Word), width, rows);                                                               \
  }

extern "C" {
CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* d) {
  const cudaChannelFormatDesc format = format_of(d->Format, d->NumChannels);
  return (CUresult)cudaMalloc3DArray((cudaArray_t*)array, &format, {d->Width, d->Height, d->Depth}, d->Flags);
}

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* d) {
  const CUDA_ARRAY3D_DESCRIPTOR flat = {d->Width, d->Height, 0, d->Format, d->NumChannels};
  return cuArray3DCreate(array, &flat);
}

CUresult cuArrayDestroy(CUarray array) { return (CUresult)cudaFreeArray((cudaArray_t)array); }

CUresult cuMemAllocPitch(CUdeviceptr* to, size_t* pitch, size_t bytes, size_t rows, unsigned) {
  return (CUresult)cudaMallocPitch((void**)to, pitch, bytes, rows);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* c) { return copy(END(dst, 0, 0), END(src, 0, 0), c->WidthInBytes, c->Height, 1); }
CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* c) { return cuMemcpy2D(c); }
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* c, CUstream) { return __fp_at_once(cuMemcpy2D(c)); }
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* c, CUstream) { return __fp_at_once(cuMemcpy3D(c)); }

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* c) {
  return copy(END(dst, c->dstZ, c->dstHeight), END(src, c->srcZ, c->srcHeight), c->WidthInBytes, c->Height, c->Depth);
}

CUresult cuMemcpyHtoA(CUarray to, size_t at, const void* from, size_t bytes) {
  return copy({CU_MEMORYTYPE_ARRAY, 0, 0, to, at}, {CU_MEMORYTYPE_HOST, from}, bytes, 1, 1);
}

CUresult cuMemcpyAtoH(void* to, CUarray from, size_t at, size_t bytes) {
  return copy({CU_MEMORYTYPE_HOST, to}, {CU_MEMORYTYPE_ARRAY, 0, 0, from, at}, bytes, 1, 1);
}

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)

CUresult cuTexObjectCreate(CUtexObject* handle, const CUDA_RESOURCE_DESC* given, const CUDA_TEXTURE_DESC* how,
                           const CUDA_RESOURCE_VIEW_DESC* view) {
  const cudaResourceDesc resource = resource_of(*given);
  cudaTextureDesc reading = {};
  if (how && !(how->flags & CU_TRSF_READ_AS_INTEGER)) reading.readMode = cudaReadModeNormalizedFloat;
  return (CUresult)cudaCreateTextureObject(handle, &resource, &reading, (const cudaResourceViewDesc*)view);
}

CUresult cuSurfObjectCreate(CUsurfObject* handle, const CUDA_RESOURCE_DESC* given) { return cuTexObjectCreate(handle, given, 0, 0); }
CUresult cuTexObjectDestroy(CUtexObject) { return CUDA_SUCCESS; }
CUresult cuSurfObjectDestroy(CUsurfObject) { return CUDA_SUCCESS; }
}
