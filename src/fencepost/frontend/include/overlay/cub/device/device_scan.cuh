// Contracts take the place of the members that are named here.
#pragma once
#define DeviceScan __fp_DeviceScan
#include_next <cub/device/device_scan.cuh>
#undef DeviceScan
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceScan : __fp_DeviceScan {
  template <class In, class Out, class T = __fp::Item<In>>
  FENCEPOST_CUB(ExclusiveSum, n, sizeof(T), __fp::scan(in, out, n, __fp::Plus(), T(), false), In in, Out out, __fp::Long n)
  template <class It, class T = __fp::Item<It>>
  FENCEPOST_CUB(ExclusiveSum, n, sizeof(T), __fp::scan(data, data, n, __fp::Plus(), T(), false), It data, __fp::Long n)
  template <class In, class Out, class T = __fp::Item<In>>
  FENCEPOST_CUB(InclusiveSum, n, sizeof(T), __fp::scan(in, out, n, __fp::Plus()), In in, Out out, __fp::Long n)
  template <class It, class T = __fp::Item<It>>
  FENCEPOST_CUB(InclusiveSum, n, sizeof(T), __fp::scan(data, data, n, __fp::Plus()), It data, __fp::Long n)
  template <class In, class Out, class Op, class T>
  FENCEPOST_CUB(ExclusiveScan, n, sizeof(T), __fp::scan(in, out, n, op, start, false), In in, Out out, Op op, T start, __fp::Long n)
  template <class In, class Out, class Op, class T = __fp::Item<In>>
  FENCEPOST_CUB(InclusiveScan, n, sizeof(T), __fp::scan(in, out, n, op), In in, Out out, Op op, __fp::Long n)
};
CUB_NAMESPACE_END
