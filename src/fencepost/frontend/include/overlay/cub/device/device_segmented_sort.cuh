// Contracts take the place of the members that are named here.
#pragma once
#define DeviceSegmentedSort __fp_DeviceSegmentedSort
#include_next <cub/device/device_segmented_sort.cuh>
#undef DeviceSegmentedSort
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceSegmentedSort : __fp_DeviceSegmentedSort {
  FENCEPOST_SEGMENTED_SORTS(SORT_SEGMENTS, Sort, , )
  FENCEPOST_SEGMENTED_SORTS(SORT_SEGMENTS, Sort, Descending, )
  FENCEPOST_SEGMENTED_SORTS(SORT_SEGMENTS, StableSort, , )
  FENCEPOST_SEGMENTED_SORTS(SORT_SEGMENTS, StableSort, Descending, )
};
CUB_NAMESPACE_END
