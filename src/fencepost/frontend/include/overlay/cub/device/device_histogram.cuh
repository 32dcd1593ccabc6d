// Contracts take the place of the members that are named here.
#pragma once
#define DeviceHistogram __fp_DeviceHistogram
#include_next <cub/device/device_histogram.cuh>
#undef DeviceHistogram
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceHistogram : __fp_DeviceHistogram {
  // The counts are not worked out.
  template <class In, class Count>
  static cudaError_t count(In in, Count* bins, int levels, __fp::Long width, __fp::Long rows = 1, size_t row_bytes = 0) {
    const __fp::Long step = row_bytes / sizeof(__fp::Item<In>);
    __fp::alone([=] __device__() mutable {
      for (__fp::Long y = 0; y < rows; ++y)
        for (__fp::Long x = 0; x < width; ++x) __fp::at(in, y * step + x);
    });
    return __fp_write(bins, (levels > 1) * (levels - 1ll) * sizeof(Count), FP_DEVICE), cudaSuccess;
  }
  template <class Level> static int read(const Level* edges, int levels) { return __fp_read(edges, levels * sizeof(Level), FP_DEVICE), levels; }

  template <class In, class Count, class Level, class N>
  FENCEPOST_CUB(HistogramEven, (HISTOGRAM, __fp::Long(n), sizeof(__fp::Item<In>), sizeof(Count), levels), count(in, bins, levels, n),
                In in, Count* bins, int levels, Level, Level, N n)
  template <class In, class Count, class Level, class N>
  FENCEPOST_CUB(HistogramEven, (HISTOGRAM, __fp::Long(width), sizeof(__fp::Item<In>), __fp::Long(rows), -levels), count(in, bins, levels, width, rows, row_bytes),
                In in, Count* bins, int levels, Level, Level, N width, N rows, size_t row_bytes)
  template <class In, class Count, class Level, class N>
  FENCEPOST_CUB(HistogramRange, (HISTOGRAM_BY_EDGES, __fp::Long(n), sizeof(__fp::Item<In>), sizeof(Count), levels), count(in, bins, read(edges, levels), n),
                In in, Count* bins, int levels, const Level* edges, N n)
  template <class In, class Count, class Level, class N>
  FENCEPOST_CUB(HistogramRange, (HISTOGRAM_BY_EDGES, __fp::Long(width), sizeof(__fp::Item<In>), __fp::Long(rows), -levels), count(in, bins, read(edges, levels), width, rows, row_bytes),
                In in, Count* bins, int levels, const Level* edges, N width, N rows, size_t row_bytes)
};
CUB_NAMESPACE_END
