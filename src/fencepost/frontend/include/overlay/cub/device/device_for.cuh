// Contracts take the place of the members that are named here.
#pragma once
#define DeviceFor __fp_DeviceFor
#include_next <cub/device/device_for.cuh>
#undef DeviceFor
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceFor : __fp_DeviceFor {
  template <class Size, class F>
  static cudaError_t Bulk(Size n, F f, cudaStream_t = 0) {
    return __fp::each(n, [=] __device__(__fp::Long i) mutable { f(Size(i)); });
  }
  template <class It, class Size, class F>
  static cudaError_t ForEachN(It first, Size n, F f, cudaStream_t = 0) {
    return __fp::each(n, [=] __device__(__fp::Long i) mutable { f(THRUST_NS_QUALIFIER::raw_reference_cast(first[i])); });
  }
};
CUB_NAMESPACE_END
