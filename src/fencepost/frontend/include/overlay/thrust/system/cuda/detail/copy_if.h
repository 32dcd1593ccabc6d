// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class In, class Stencil, class Out, class Keep>
FP_ANYWHERE Out copy_if(execution_policy<D>&, In first, In last, Stencil stencil, Out out, Keep keep) {
  const __fp::Long n = last - first;
  return out + __fp::counted(n, [=] __device__() mutable {
    return __fp::compact(first, out, n, [&](__fp::Long i) { return __fp::apply(keep, __fp::at(stencil, i)); });
  });
}

template <class D, class In, class Out, class Keep>
FP_ANYWHERE Out copy_if(execution_policy<D>& policy, In first, In last, Out out, Keep keep) {
  return cuda_cub::copy_if(policy, first, last, first, out, keep);
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END

// Programs may rely on getting these with it.
#include <cub/device/device_select.cuh>
#include <thrust/advance.h>
#include <thrust/copy.h>
#include <thrust/distance.h>
#endif
