// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/reduce_by_key.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class Keys, class Values, class KeysOut, class Out, class Same>
FP_ANYWHERE pair<KeysOut, Out> unique_by_key_copy(execution_policy<D>& policy, Keys first, Keys last, Values values, KeysOut keys_out,
                                                  Out out, Same same) {
  return cuda_cub::reduce_by_key(policy, first, last, values, keys_out, out, same, __fp::First{});
}

template <class D, class Keys, class Values, class Same>
FP_ANYWHERE pair<Keys, Values> unique_by_key(execution_policy<D>& policy, Keys first, Keys last, Values values, Same same) {
  return cuda_cub::unique_by_key_copy(policy, first, last, values, first, values, same);
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END
#endif
