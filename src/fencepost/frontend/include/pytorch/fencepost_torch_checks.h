// The argument checks of ATen/TensorUtils.h, as preconditions. Those that take a geometry get a closer overload.
#pragma once
#include <ATen/TensorUtils.h>

#define FENCEPOST_CHECK(name, holds, ...) \
  inline void name(CheckedFrom, __VA_ARGS__) { FENCEPOST_REQUIRE(holds) }
// The form for a list compares each defined tensor with the first.
#define FENCEPOST_CHECK_SAME(what, holds)                                          \
  FENCEPOST_CHECK(checkSame##what, holds, const TensorArg& a, const TensorArg& b)  \
  inline void checkAllSame##what(CheckedFrom from, ArrayRef<TensorArg> list) {     \
    size_t first = 0;                                                              \
    while (first < list.size() && !list[first]->defined()) ++first;                \
    for (size_t n = first + 1; n < list.size(); ++n)                               \
      if (list[n]->defined()) checkSame##what(from, list[first], list[n]);         \
  }

namespace at {
FENCEPOST_CHECK(checkDefined, a->defined(), const TensorArg& a)
FENCEPOST_CHECK(checkContiguous, a->is_contiguous(), const TensorArg& a)
FENCEPOST_CHECK(checkDim, a->dim() == rank, const TensorArg& a, int64_t rank)
FENCEPOST_CHECK(checkDim, a.dim() == rank, const Tensor& a, const char*, int, int64_t rank)
FENCEPOST_CHECK(checkDimRange, least <= a->dim() && a->dim() < end, const TensorArg& a, int64_t least, int64_t end)
FENCEPOST_CHECK(checkSameDim, a->dim() == b->dim(), const TensorArg& a, const TensorArg& b)
FENCEPOST_CHECK(checkSize, a->sizes() == sizes, const TensorArg& a, IntArrayRef sizes)
FENCEPOST_CHECK(checkSize, a->size(axis) == size, const TensorArg& a, int64_t axis, int64_t size)
FENCEPOST_CHECK(checkNumel, a->numel() == count, const TensorArg& a, int64_t count)
FENCEPOST_CHECK(checkScalarType, a->scalar_type() == type, const TensorArg& a, ScalarType type)
FENCEPOST_CHECK_SAME(GPU, a->is_cuda() && b->is_cuda())
FENCEPOST_CHECK_SAME(Type, a->scalar_type() == b->scalar_type() && a->is_cuda() == b->is_cuda())
FENCEPOST_CHECK_SAME(Size, a->sizes() == b->sizes())
FENCEPOST_CHECK_SAME(Numel, a->numel() == b->numel())

inline void checkAllContiguous(CheckedFrom, ArrayRef<TensorArg> list) {
  for (const TensorArg& a : list) FENCEPOST_REQUIRE(!a->defined() || a->is_contiguous())
}

inline void checkAllDefined(CheckedFrom, ArrayRef<TensorArg> list) {
  for (const TensorArg& a : list) FENCEPOST_REQUIRE(a->defined())
}
}  // namespace at
