// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
// From the end, since the output may be the input.
template <class D, class In, class Out, class Op>
FP_ANYWHERE Out adjacent_difference(execution_policy<D>&, In first, In last, Out out, Op op) {
  const __fp::Long n = last - first;
  __fp::alone([=] __device__() mutable {
    for (__fp::Long i = n - 1; i > 0; --i) out[i] = __fp::apply(op, __fp::at(first, i), __fp::at(first, i - 1));
    if (n > 0) out[0] = __fp::at(first, 0);
  });
  return out + n;
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END

// Programs may rely on getting these with it.
#include <thrust/adjacent_difference.h>
#include <thrust/functional.h>
#include <thrust/memory.h>
#endif
