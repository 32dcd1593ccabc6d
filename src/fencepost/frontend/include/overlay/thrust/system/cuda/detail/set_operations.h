// A contract takes the place of this part of Thrust's CUDA back end.
#pragma once
#ifdef __CUDA__
#include <thrust/detail/config.h>
#include <thrust/pair.h>
#include <thrust/system/cuda/detail/execution_policy.h>

#include <fencepost_algorithms.h>

namespace __fp {
enum { ONLY_FIRST = 1, ONLY_SECOND = 2, IN_BOTH = 4 };  // the items that an operation on two sets keeps

struct Ignored {
  __device__ void operator()(Long, Long) const {}
};

// Gives how many are kept. The last two are told where each of those goes, and its place in the first or second set.
template <int KEEPS, class A, class B, class Out, class Order, class FromA = Ignored, class FromB = Ignored>
FP_ANYWHERE Long combine(A a, Long m, B b, Long n, Out out, Order order, FromA from_a = {}, FromB from_b = {}) {
  const Long most = KEEPS & ONLY_SECOND ? m + n : KEEPS & ONLY_FIRST || m < n ? m : n;
  return __fp::counted(most, [=] __device__() mutable {
    Long kept = 0;
    for (Long i = 0, j = 0; i < m || j < n;) {
      const bool is_first = j >= n || (i < m && __fp::apply(order, __fp::at(a, i), __fp::at(b, j)));
      const bool is_second = !is_first && (i >= m || __fp::apply(order, __fp::at(b, j), __fp::at(a, i)));
      if (is_second) {
        if (KEEPS & ONLY_SECOND) out[kept] = __fp::at(b, j), from_b(kept++, j);
        ++j;
      } else if (is_first) {
        if (KEEPS & ONLY_FIRST) out[kept] = __fp::at(a, i), from_a(kept++, i);
        ++i;
      } else {
        if (KEEPS & IN_BOTH) out[kept] = __fp::at(a, i), from_a(kept++, i);
        ++i, ++j;
      }
    }
    return kept;
  });
}

template <class In, class Out>
struct Carry {
  In in;
  Out out;
  __device__ void operator()(Long to, Long from) { out[to] = __fp::at(in, from); }
};
}  // namespace __fp

#define FENCEPOST_SET(name, keeps)                                                                  \
  template <class D, class A, class B, class Out, class Order>                                      \
  FP_ANYWHERE Out name(execution_policy<D>&, A a, A a_end, B b, B b_end, Out out, Order order) {    \
    return out + __fp::combine<keeps>(a, a_end - a, b, b_end - b, out, order);                      \
  }
#define FENCEPOST_SET_BY_KEY(name, keeps)                                                                        \
  FENCEPOST_SET(name, keeps)                                                                                     \
  template <class D, class A, class B, class X, class Y, class Keys, class Out, class Order>                     \
  FP_ANYWHERE pair<Keys, Out> name##_by_key(execution_policy<D>&, A a, A a_end, B b, B b_end, X x, Y y,          \
                                            Keys keys, Out out, Order order) {                                   \
    const __fp::Long kept = __fp::combine<keeps>(a, a_end - a, b, b_end - b, keys, order,                        \
                                                 __fp::Carry<X, Out>{x, out}, __fp::Carry<Y, Out>{y, out});      \
    return {keys + kept, out + kept};                                                                            \
  }

THRUST_NAMESPACE_BEGIN
namespace cuda_cub {
FENCEPOST_SET_BY_KEY(set_difference, __fp::ONLY_FIRST)
FENCEPOST_SET_BY_KEY(set_symmetric_difference, __fp::ONLY_FIRST | __fp::ONLY_SECOND)
FENCEPOST_SET_BY_KEY(set_union, __fp::ONLY_FIRST | __fp::ONLY_SECOND | __fp::IN_BOTH)
FENCEPOST_SET(set_intersection, __fp::IN_BOTH)

template <class D, class A, class B, class X, class Keys, class Out, class Order>
FP_ANYWHERE pair<Keys, Out> set_intersection_by_key(execution_policy<D>&, A a, A a_end, B b, B b_end, X x, Keys keys,
                                                    Out out, Order order) {
  const __fp::Long kept = __fp::combine<__fp::IN_BOTH>(a, a_end - a, b, b_end - b, keys, order, __fp::Carry<X, Out>{x, out});
  return {keys + kept, out + kept};
}
}  // namespace cuda_cub
THRUST_NAMESPACE_END
#undef FENCEPOST_SET
#undef FENCEPOST_SET_BY_KEY

// Programs may rely on getting these with it.
#include <thrust/extrema.h>
#include <thrust/set_operations.h>
#endif
