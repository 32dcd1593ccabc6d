// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/functional.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
#define FENCEPOST_SORTS(name)                                                                                \
  template <class D, class It, class Order = __fp::Less>                                                     \
  FP_ANYWHERE void name(execution_policy<D>&, It first, It last, Order order = {}) {                         \
    __fp::permute(first, first, last - first, order);                                                        \
  }                                                                                                          \
  template <class D, class It, class Values, class Order = __fp::Less>                                       \
  FP_ANYWHERE void name##_by_key(execution_policy<D>&, It first, It last, Values values, Order order = {}) { \
    __fp::permute(first, first, last - first, order), __fp::permute(values, values, last - first);           \
  }
FENCEPOST_SORTS(sort)
FENCEPOST_SORTS(stable_sort)
#undef FENCEPOST_SORTS
}  // namespace cuda_cub
THRUST_NAMESPACE_END
#endif
