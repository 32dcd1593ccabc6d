// Contracts take the place of the members that are named here.
#pragma once
#define DeviceMergeSort __fp_DeviceMergeSort
#include_next <cub/device/device_merge_sort.cuh>
#undef DeviceMergeSort
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceMergeSort : __fp_DeviceMergeSort {
#define FENCEPOST_SORTS(name)                                                                                                 \
  template <class Keys, class Order>                                                                                          \
  FENCEPOST_CUB(name##Keys, (MERGE, n, sizeof(__fp::Item<Keys>)), __fp::permute(keys, keys, n, order), Keys keys, __fp::Long n, Order order) \
  template <class In, class Out, class Order>                                                                                 \
  FENCEPOST_CUB(name##KeysCopy, (MERGE, n, sizeof(__fp::Item<Out>)), __fp::permute(in, out, n, order), In in, Out out, __fp::Long n, Order order) \
  template <class Keys, class Values, class Order>                                                                            \
  FENCEPOST_CUB(name##Pairs, (MERGE, n, sizeof(__fp::Item<Keys>), sizeof(__fp::Item<Values>)),                                \
                (__fp::permute(keys, keys, n, order), __fp::permute(values, values, n)), Keys keys, Values values, __fp::Long n, Order order)
  FENCEPOST_SORTS(Sort)
  FENCEPOST_SORTS(StableSort)
#undef FENCEPOST_SORTS
  template <class In, class From, class Out, class To, class Order>
  FENCEPOST_CUB(SortPairsCopy, (MERGE, n, sizeof(__fp::Item<Out>), sizeof(__fp::Item<To>)), (__fp::permute(in, out, n, order), __fp::permute(from, to, n)),
                In in, From from, Out out, To to, __fp::Long n, Order order)
};
CUB_NAMESPACE_END
