// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class It, class Stencil, class Test>
FP_ANYWHERE It stable_partition(execution_policy<D>&, It first, It last, Stencil stencil, Test test) {
  const __fp::Long n = last - first, passed = __fp::counted(n, [=] __device__() mutable {
    __fp::Long count = 0;
    for (__fp::Long i = 0; i < n; ++i)
      if (__fp::apply(test, __fp::at(stencil, i))) ++count;
    return count;
  });
  return __fp::permute(first, first, n), first + passed;
}

template <class D, class It, class Test>
FP_ANYWHERE It stable_partition(execution_policy<D>& policy, It first, It last, Test test) {
  return cuda_cub::stable_partition(policy, first, last, first, test);
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END

// Programs may rely on getting these with it.
#include <thrust/partition.h>
#include <thrust/system/cuda/detail/find.h>
#endif
