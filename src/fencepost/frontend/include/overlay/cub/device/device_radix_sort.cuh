// Contracts take the place of the members that are named here.
#pragma once
#define DeviceRadixSort __fp_DeviceRadixSort
#include_next <cub/device/device_radix_sort.cuh>
#undef DeviceRadixSort
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceRadixSort : __fp_DeviceRadixSort {
  // The result may end in either half, so the caller must look at the selector.
  template <class T>
  static cudaError_t sort_halves(DoubleBuffer<T>& b, __fp::Long n, bool flips) {
    __fp::permute(b.Current(), b.Alternate(), n), __fp::permute(b.Alternate(), b.Current(), n);
    b.selector = flips ? 1 - b.selector : b.selector;
    return cudaSuccess;
  }
  static bool flips() { return __fp_choice("cub::DoubleBuffer::flip()", 0, 1); }

#define FENCEPOST_BITS __fp::Long n, int first_bit = 0, int end_bit = 8 * sizeof(K)
#define FENCEPOST_SORTS(order)                                                                                                      \
  template <class K>                                                                                                                \
  FENCEPOST_CUB(SortKeys##order, (SORT, n, sizeof(K), 0, end_bit - first_bit), __fp::permute(in, out, n),                           \
                const K* in, K* out, FENCEPOST_BITS)                                                                                \
  template <class K>                                                                                                                \
  FENCEPOST_CUB(SortKeys##order, (SORT_HALVES, n, sizeof(K), 0, end_bit - first_bit), sort_halves(keys, n, flips()),                \
                DoubleBuffer<K>& keys, FENCEPOST_BITS)                                                                              \
  template <class K, class V>                                                                                                       \
  FENCEPOST_CUB(SortPairs##order, (SORT, n, sizeof(K), sizeof(V), end_bit - first_bit),                                             \
                (__fp::permute(in, out, n), __fp::permute(from, to, n)), const K* in, K* out, const V* from, V* to, FENCEPOST_BITS) \
  template <class K, class V>                                                                                                       \
  FENCEPOST_CUB(SortPairs##order, (SORT_HALVES, n, sizeof(K), sizeof(V), end_bit - first_bit),                                      \
                (sort_halves(keys, n, flips()), sort_halves(values, n, flips())),                                                   \
                DoubleBuffer<K>& keys, DoubleBuffer<V>& values, FENCEPOST_BITS)
  FENCEPOST_SORTS()
  FENCEPOST_SORTS(Descending)
#undef FENCEPOST_SORTS
#undef FENCEPOST_BITS
};
CUB_NAMESPACE_END
