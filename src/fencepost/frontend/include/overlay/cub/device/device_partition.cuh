// Contracts take the place of the members that are named here.
#pragma once
#define DevicePartition __fp_DevicePartition
#include_next <cub/device/device_partition.cuh>
#undef DevicePartition
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DevicePartition : __fp_DevicePartition {
  // Those that are not kept fill the output from its end.
  template <class In, class Out, class Count, class Keep>
  static cudaError_t split(In in, Out out, Count count, __fp::Long n, Keep keep) {
    return __fp::alone([=] __device__() mutable {
      __fp::Long kept = 0;
      for (__fp::Long i = 0; i < n; ++i)
        if (keep(i)) out[kept++] = __fp::at(in, i);
        else out[n - 1 - (i - kept)] = __fp::at(in, i);
      *count = kept;
    });
  }
  template <class In, class A, class B, class Rest, class Counts, class IsA, class IsB>
  static cudaError_t split(In in, A a, B b, Rest rest, Counts counts, __fp::Long n, IsA is_a, IsB is_b) {
    return __fp::alone([=] __device__() mutable {
      const auto part = [&](__fp::Long i) { return __fp::apply(is_a, __fp::at(in, i)) ? 0 : __fp::apply(is_b, __fp::at(in, i)) ? 1 : 2; };
      counts[0] = __fp::compact(in, a, n, [&](__fp::Long i) { return part(i) == 0; });
      counts[1] = __fp::compact(in, b, n, [&](__fp::Long i) { return part(i) == 1; });
      __fp::compact(in, rest, n, [&](__fp::Long i) { return part(i) == 2; });
    });
  }

  template <class In, class Flags, class Out, class Count>
  FENCEPOST_CUB(Flagged, (PARTITION, n, sizeof(__fp::Item<In>), sizeof(__fp::Item<Flags>)), split(in, out, count, n, [=] __device__(__fp::Long i) { return bool(flags[i]); }),
                In in, Flags flags, Out out, Count count, __fp::Long n)
  template <class In, class Out, class Count, class Keep, class T = __fp::Item<In>>
  FENCEPOST_CUB(If, (PARTITION, n, sizeof(T)), split(in, out, count, n, [=] __device__(__fp::Long i) mutable { return __fp::apply(keep, T(in[i])); }),
                In in, Out out, Count count, __fp::Long n, Keep keep)
  template <class In, class A, class B, class Rest, class Counts, class IsA, class IsB>
  FENCEPOST_CUB(If, (PARTITION, n, sizeof(__fp::Item<In>), 0, 3), split(in, a, b, rest, counts, n, is_a, is_b),
                In in, A a, B b, Rest rest, Counts counts, __fp::Long n, IsA is_a, IsB is_b)
};
CUB_NAMESPACE_END
