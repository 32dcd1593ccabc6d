// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class Keys, class Values, class Out, class Same, class Op>
FP_ANYWHERE Out inclusive_scan_by_key(execution_policy<D>&, Keys first, Keys last, Values values, Out out, Same same, Op op) {
  const __fp::Long n = last - first;
  __fp::alone([=] __device__() mutable {
    if (n < 1) return;
    auto key = __fp::at(first, 0);
    auto total = __fp::at(values, 0);
    out[0] = total;
    for (__fp::Long i = 1; i < n; ++i) {
      const auto before = key;
      if (key = __fp::at(first, i), __fp::apply(same, before, key)) total = __fp::apply(op, total, __fp::at(values, i));
      else total = __fp::at(values, i);
      out[i] = total;
    }
  });
  return out + n;
}

template <class D, class Keys, class Values, class Out, class T, class Same, class Op>
FP_ANYWHERE Out exclusive_scan_by_key(execution_policy<D>&, Keys first, Keys last, Values values, Out out, T start, Same same, Op op) {
  const __fp::Long n = last - first;
  __fp::alone([=] __device__() mutable {
    if (n < 1) return;
    auto key = __fp::at(first, 0);
    T total = start;
    for (__fp::Long i = 0; i < n; ++i) {
      const auto before = key;
      if (key = __fp::at(first, i), i && !__fp::apply(same, before, key)) total = start;
      const auto value = __fp::at(values, i);
      out[i] = total;
      total = __fp::apply(op, total, value);
    }
  });
  return out + n;
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END

// Programs may rely on getting these with it.
#include <thrust/functional.h>
#include <thrust/scan.h>
#endif
