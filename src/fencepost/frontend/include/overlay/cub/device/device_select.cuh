// Contracts take the place of the members that are named here.
#pragma once
#define DeviceSelect __fp_DeviceSelect
#include_next <cub/device/device_select.cuh>
#undef DeviceSelect
#include <fencepost_algorithms.h>

CUB_NAMESPACE_BEGIN
struct DeviceSelect : __fp_DeviceSelect {
  template <class In, class Flags, class Out, class Count>
  FENCEPOST_CUB(Flagged, (SELECT, n, sizeof(__fp::Item<In>), sizeof(__fp::Item<Flags>)), __fp::select(in, out, count, n, [=] __device__(__fp::Long i) { return bool(flags[i]); }),
                In in, Flags flags, Out out, Count count, __fp::Long n)
  template <class In, class Out, class Count, class Keep, class T = __fp::Item<In>>
  FENCEPOST_CUB(If, (SELECT, n, sizeof(T)), __fp::select(in, out, count, n, [=] __device__(__fp::Long i) mutable { return keep(T(in[i])); }),
                In in, Out out, Count count, __fp::Long n, Keep keep)
  template <class In, class Out, class Count, class T = __fp::Item<In>>
  FENCEPOST_CUB(Unique, (SELECT, n, sizeof(T)), __fp::select(in, out, count, n, [=] __device__(__fp::Long i) { return !i || !(T(in[i]) == T(in[i - 1])); }),
                In in, Out out, Count count, __fp::Long n)
};
CUB_NAMESPACE_END
