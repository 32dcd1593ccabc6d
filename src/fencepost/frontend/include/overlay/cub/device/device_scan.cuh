// Contracts take the place of the members that are named here.
#pragma once
#define DeviceScan __fp_DeviceScan
#include_next <cub/device/device_scan.cuh>
#undef DeviceScan
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceScan : __fp_DeviceScan {
  template <class In, class Out, class T = __fp::Total<__fp::Plus, In>>
  FENCEPOST_CUB(ExclusiveSum, (SCAN, n, sizeof(T)), __fp::scan(in, out, n, __fp::Plus(), T(), false), In in, Out out, __fp::Long n)
  template <class It, class T = __fp::Total<__fp::Plus, It>>
  FENCEPOST_CUB(ExclusiveSum, (SCAN, n, sizeof(T)), __fp::scan(data, data, n, __fp::Plus(), T(), false), It data, __fp::Long n)
  template <class In, class Out, class T = __fp::Total<__fp::Plus, In>>
  FENCEPOST_CUB(InclusiveSum, (SCAN, n, sizeof(T)), __fp::scan<T>(in, out, n, __fp::Plus()), In in, Out out, __fp::Long n)
  template <class It, class T = __fp::Total<__fp::Plus, It>>
  FENCEPOST_CUB(InclusiveSum, (SCAN, n, sizeof(T)), __fp::scan<T>(data, data, n, __fp::Plus()), It data, __fp::Long n)
  template <class In, class Out, class Op, class Start, class T = __fp::Total<Op, In, Start>>
  FENCEPOST_CUB(ExclusiveScan, (SCAN, n, sizeof(T)), __fp::scan(in, out, n, op, T(start), false), In in, Out out, Op op, Start start, __fp::Long n)
  template <class In, class Out, class Op, class T = __fp::Total<Op, In>>
  FENCEPOST_CUB(InclusiveScan, (SCAN, n, sizeof(T)), __fp::scan<T>(in, out, n, op), In in, Out out, Op op, __fp::Long n)
};
CUB_NAMESPACE_END
