// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/copy_if.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class It, class Stencil, class Drop>
FP_ANYWHERE It remove_if(execution_policy<D>& policy, It first, It last, Stencil stencil, Drop drop) {
  return cuda_cub::copy_if(policy, first, last, stencil, first, [=] __device__(__fp::Item<Stencil> x) mutable { return !drop(x); });
}

template <class D, class It, class Drop>
FP_ANYWHERE It remove_if(execution_policy<D>& policy, It first, It last, Drop drop) {
  return cuda_cub::remove_if(policy, first, last, first, drop);
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END
#endif
