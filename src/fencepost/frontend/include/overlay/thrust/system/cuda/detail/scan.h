// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/functional.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class In, class Out, class Op = __fp::Plus>
FP_ANYWHERE Out inclusive_scan(execution_policy<D>&, In first, In last, Out out, Op op = {}) {
  return __fp::scan<__fp::Item<In>>(first, out, last - first, op), out + (last - first);
}

template <class D, class In, class Out, class T, class Op>
FP_ANYWHERE Out inclusive_scan(execution_policy<D>&, In first, In last, Out out, T start, Op op) {
  return __fp::scan(first, out, last - first, op, __fp::Total<Op, In, T>(start), true), out + (last - first);
}

template <class D, class In, class Out, class T = __fp::Item<In>, class Op = __fp::Plus>
FP_ANYWHERE Out exclusive_scan(execution_policy<D>&, In first, In last, Out out, T start = {}, Op op = {}) {
  return __fp::scan(first, out, last - first, op, start, false), out + (last - first);
}

template <class D, class In, class Size, class Out, class... Rest>
FP_ANYWHERE Out inclusive_scan_n(execution_policy<D>& policy, In first, Size n, Out out, Rest... rest) {
  return cuda_cub::inclusive_scan(policy, first, first + n, out, rest...);
}

template <class D, class In, class Size, class Out, class... Rest>
FP_ANYWHERE Out exclusive_scan_n(execution_policy<D>& policy, In first, Size n, Out out, Rest... rest) {
  return cuda_cub::exclusive_scan(policy, first, first + n, out, rest...);
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END
#endif
