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
};
CUB_NAMESPACE_END
