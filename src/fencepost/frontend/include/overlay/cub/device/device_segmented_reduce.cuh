// Contracts take the place of the members that are named here.
#pragma once
#define DeviceSegmentedReduce __fp_DeviceSegmentedReduce
#include_next <cub/device/device_segmented_reduce.cuh>
#undef DeviceSegmentedReduce
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceSegmentedReduce : __fp_DeviceSegmentedReduce {
#define FENCEPOST_FOLD(name, op, start, ...)                                                                                    \
  FENCEPOST_CUB(name, (SEGMENTS, count, sizeof(T)), __fp::fold_segments(in, out, __fp::segments(count, begins, ends), op, start), \
                In in, Out out, __fp::Long count, Begins begins, Ends ends, ##__VA_ARGS__)
  template <class In, class Out, class Begins, class Ends, class Op, class T>
  FENCEPOST_FOLD(Reduce, op, start, Op op, T start)
  template <class In, class Out, class Begins, class Ends, class T = detail::non_void_value_t<Out, __fp::Item<In>>>
  FENCEPOST_FOLD(Sum, __fp::Plus(), T())
  template <class In, class Out, class Begins, class Ends, class T = __fp::Item<In>>
  FENCEPOST_FOLD(Min, ::cuda::minimum<>(), Traits<T>::Max())
  template <class In, class Out, class Begins, class Ends, class T = __fp::Item<In>>
  FENCEPOST_FOLD(Max, ::cuda::maximum<>(), Traits<T>::Lowest())
#undef FENCEPOST_FOLD
};
CUB_NAMESPACE_END
