// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/pair.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class It, class Order = __fp::Less>
FP_ANYWHERE It min_element(execution_policy<D>&, It first, It last, Order order = {}) {
  const __fp::Long n = last - first;
  return n < 1 ? last : first + __fp::counted(n - 1, [=] __device__() mutable { return __fp::first_least(first, n, order); });
}

template <class D, class It, class Order = __fp::Less>
FP_ANYWHERE It max_element(execution_policy<D>& policy, It first, It last, Order order = {}) {
  using T = __fp::Item<It>;
  return cuda_cub::min_element(policy, first, last, [=] __device__(const T& a, const T& b) mutable { return order(b, a); });
}

template <class D, class It, class Order = __fp::Less>
FP_ANYWHERE pair<It, It> minmax_element(execution_policy<D>& policy, It first, It last, Order order = {}) {
  return {cuda_cub::min_element(policy, first, last, order), cuda_cub::max_element(policy, first, last, order)};
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END
#endif
