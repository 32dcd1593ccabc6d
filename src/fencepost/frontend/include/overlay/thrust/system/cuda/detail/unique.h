// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class In, class Out, class Same>
FP_ANYWHERE Out unique_copy(execution_policy<D>&, In first, In last, Out out, Same same) {
  const __fp::Long n = last - first;
  return out + __fp::counted(n, [=] __device__() mutable {
    return __fp::compact(first, out, n, [&](__fp::Long i) { return __fp::starts_run(first, i, same); });
  }, n > 0);
}

template <class D, class It, class Same>
FP_ANYWHERE It unique(execution_policy<D>& policy, It first, It last, Same same) {
  return cuda_cub::unique_copy(policy, first, last, first, same);
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END

// Programs may rely on getting these with it.
#include <thrust/count.h>
#include <thrust/functional.h>
#include <thrust/memory.h>
#include <thrust/unique.h>
#endif
