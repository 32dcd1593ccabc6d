// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
// Every item is looked at, as by the threads of the real one.
template <class D, class It, class Test>
FP_ANYWHERE It find_if(execution_policy<D>&, It first, It last, Test test) {
  const __fp::Long n = last - first;
  return first + __fp::counted(n, [=] __device__() mutable {
    __fp::Long found = n;
    for (__fp::Long i = n - 1; i >= 0; --i)
      if (__fp::apply(test, __fp::at(first, i))) found = i;
    return found;
  });
}

template <class D, class It, class Test>
FP_ANYWHERE It find_if_not(execution_policy<D>& policy, It first, It last, Test test) {
  return cuda_cub::find_if(policy, first, last, [=] __device__(__fp::Item<It> x) mutable { return !test(x); });
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END

// Programs may rely on getting these with it.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/system/cuda/detail/reduce.h>
#endif
