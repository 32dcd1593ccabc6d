// Contracts take the place of the members that are named here.
#pragma once
#define DeviceReduce __fp_DeviceReduce
#include_next <cub/device/device_reduce.cuh>
#undef DeviceReduce
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceReduce : __fp_DeviceReduce {
  template <class In, class Out, class Op, class T>
  FENCEPOST_CUB(Reduce, (REDUCE, n, sizeof(T)), __fp::fold(in, out, n, op, __fp::Same(), start), In in, Out out, __fp::Long n, Op op, T start)
  template <class In, class Out, class Op, class Map, class T>
  FENCEPOST_CUB(TransformReduce, (REDUCE, n, sizeof(T)), __fp::fold(in, out, n, op, map, start), In in, Out out, __fp::Long n, Op op, Map map, T start)
  template <class In, class Out, class T = detail::non_void_value_t<Out, __fp::Item<In>>>
  FENCEPOST_CUB(Sum, (REDUCE, n, sizeof(T)), __fp::fold(in, out, n, __fp::Plus(), __fp::Same(), T()), In in, Out out, __fp::Long n)
  template <class In, class Out, class T = __fp::Item<In>>
  FENCEPOST_CUB(Min, (REDUCE, n, sizeof(T)), __fp::fold(in, out, n, ::cuda::minimum<>(), __fp::Same(), Traits<T>::Max()), In in, Out out, __fp::Long n)
  template <class In, class Out, class T = __fp::Item<In>>
  FENCEPOST_CUB(Max, (REDUCE, n, sizeof(T)), __fp::fold(in, out, n, ::cuda::maximum<>(), __fp::Same(), Traits<T>::Lowest()), In in, Out out, __fp::Long n)
  template <class Keys, class KeysOut, class In, class Out, class Count, class Op>
  FENCEPOST_CUB(ReduceByKey, (RUNS, n, sizeof(__fp::Item<Keys>), sizeof(__fp::Item<In>), 1),
                __fp::fold_runs(keys, keys_out, [=] __device__(__fp::Long i) mutable { return __fp::at(in, i); }, out, count, n, op),
                Keys keys, KeysOut keys_out, In in, Out out, Count count, Op op, __fp::Long n)

  // Of no items, the index is 1.
  template <class In, class Order, class Give>
  static cudaError_t find(In in, __fp::Long n, Order order, __fp::Item<In> none, Give give) {
    return __fp::alone([=] __device__() mutable {
      const __fp::Long best = __fp::first_least(in, n, order);
      n > 0 ? give(best, __fp::at(in, best)) : give(1, none);
    });
  }
#define FENCEPOST_FINDS(name, order, none)                                                                                     \
  template <class In, class Out, class T = __fp::Item<In>>                                                                     \
  FENCEPOST_CUB(name, (BEST, n, sizeof(T)),                                                                                    \
                find(in, n, order(), Traits<T>::none(), [=] __device__(int at, T item) mutable { *out = detail::non_void_value_t<Out, KeyValuePair<int, T>>(at, item); }), \
                In in, Out out, int n)                                                                                         \
  template <class In, class Out, class Index, class T = __fp::Item<In>, class = ::cuda::std::enable_if_t<!::cuda::std::is_integral<Index>::value>> \
  FENCEPOST_CUB(name, (BEST, n, sizeof(T), 1),                                                                                 \
                find(in, n, order(), Traits<T>::none(), [=] __device__(__fp::Long at, T item) mutable { *out = item, *index = at; }), \
                In in, Out out, Index index, __fp::Long n)
  FENCEPOST_FINDS(ArgMin, __fp::Less, Max)
  FENCEPOST_FINDS(ArgMax, __fp::Greater, Lowest)
#undef FENCEPOST_FINDS
};
CUB_NAMESPACE_END
