// Contracts take the place of the members that are named here.
#pragma once
#define DeviceSegmentedRadixSort __fp_DeviceSegmentedRadixSort
#include_next <cub/device/device_segmented_radix_sort.cuh>
#undef DeviceSegmentedRadixSort
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceSegmentedRadixSort : __fp_DeviceSegmentedRadixSort {
  FENCEPOST_SEGMENTED_SORTS(SORT_SEGMENTS_BY_BITS, Sort, , , int = 0, int = 0)
  FENCEPOST_SEGMENTED_SORTS(SORT_SEGMENTS_BY_BITS, Sort, Descending, , int = 0, int = 0)
};
CUB_NAMESPACE_END
