// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/pair.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class Keys, class Values, class KeysOut, class Out, class Same, class Op>
FP_ANYWHERE pair<KeysOut, Out> reduce_by_key(execution_policy<D>&, Keys first, Keys last, Values values, KeysOut keys_out, Out out,
                                             Same same, Op op) {
  const __fp::Long n = last - first, runs = __fp::counted(n, [=] __device__() mutable {
    __fp::Long done = 0;
    if (n < 1) return done;
    auto key = __fp::at(first, 0);
    auto total = __fp::at(values, 0);
    for (__fp::Long i = 1; i < n; ++i) {
      if (!__fp::starts_run(first, i, same)) total = __fp::apply(op, total, __fp::at(values, i));
      else keys_out[done] = key, out[done] = total, ++done, key = __fp::at(first, i), total = __fp::at(values, i);
    }
    keys_out[done] = key, out[done] = total;
    return done + 1;
  }, n > 0);
  return {keys_out + runs, out + runs};
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END

// Programs may rely on getting these with it.
#include <cub/device/device_reduce.cuh>
#include <thrust/functional.h>
#include <thrust/memory.h>
#include <thrust/reduce.h>
#endif
