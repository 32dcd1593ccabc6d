// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
template <class D, class A, class B, class Out, class Order>
FP_ANYWHERE Out merge(execution_policy<D>&, A a, A a_end, B b, B b_end, Out out, Order order) {
  const __fp::Long m = a_end - a, n = b_end - b;
  __fp::each(m + n, [=] __device__(__fp::Long i) mutable {
    if (i < m) out[i] = __fp::at(a, i);
    else out[i] = __fp::at(b, i - m);
    if (i < m && n > 0) __fp::apply(order, __fp::at(b, __fp_guess(0, n - 1)), __fp::at(a, i));
    const __fp::Long other = __fp_guess(0, m + n - 1);  // which errs toward more orders
    if (other < m) out[i] = __fp::at(a, other);
    else out[i] = __fp::at(b, other - m);
  });
  return out + (m + n);
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END
#endif
