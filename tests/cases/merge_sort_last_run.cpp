// Bottom-up merge sort over vectors. The middle of the last pair of runs is not clipped.
#include <algorithm>
#include <vector>

static void merge(const std::vector<float>& from, std::vector<float>& to, int lo, int mid, int hi) {
  int a = lo, b = mid;
  for (int k = lo; k < hi; ++k) {
    if (a < mid && (b >= hi || from[a] <= from[b])) to[k] = from[a++];  // FAULT
    else to[k] = from[b++];  // FAULT
  }
}

extern "C" int run(int n) {
  if (n < 1 || n > 1 << 24) return 1;
  std::vector<float> values(n), spare(n);
  for (int width = 1; width < n; width *= 2) {
    for (int lo = 0; lo < n; lo += 2 * width)
#ifdef FIXED
      merge(values, spare, lo, std::min(lo + width, n), std::min(lo + 2 * width, n));
#else
      merge(values, spare, lo, lo + width, lo + 2 * width);
#endif
    values.swap(spare);
  }
  return 0;
}
