// Contracts take the place of the members that are named here.
#pragma once
#define DeviceRunLengthEncode __fp_DeviceRunLengthEncode
#include_next <cub/device/device_run_length_encode.cuh>
#undef DeviceRunLengthEncode
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceRunLengthEncode : __fp_DeviceRunLengthEncode {
  template <class In, class Out, class Lengths, class Count>
  FENCEPOST_CUB(Encode, (RUNS, n, sizeof(__fp::Item<In>), sizeof(__fp::Item<Lengths>)),
                __fp::fold_runs(in, out, [] __device__(__fp::Long) { return 1; }, lengths, count, n, __fp::Plus()),
                In in, Out out, Lengths lengths, Count count, __fp::Long n)
};
CUB_NAMESPACE_END
