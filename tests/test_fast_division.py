"""Quotients that are taken with a prepared factor and a shift."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

PROGRAM = """#include <stdint.h>
struct Divisor {
  unsigned d, factor, shift;
  Divisor(unsigned by) : d(by) { %s }
  __device__ unsigned of(unsigned n) const { return %s; }
};
__global__ void k(char* turned, unsigned count, Divisor width, Divisor height) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  unsigned row = width.of(i), x = i - row * width.d, z = height.of(row), y = row - z * height.d;
  turned[(x * height.d + y) * 2 + z] = 0;
}
void run(int w, int h) {
  if (w < 1 || h < 1 || w > 30000 || h > 30000) return;
  char* turned;
  cudaMalloc(&turned, 2 * w * h);
  k<<<(2 * w * h + 255) / 256, 256>>>(turned, 2 * w * h, w, h);
}"""
DIVISORS = {
    "with a sum": (
        """for (shift = 0; shift < 32 && 1u << shift < d;) shift++;
        factor = (1ull << 32) * ((1ull << shift) - d) / d «|+ 1»;""",
        "__umulhi(n, factor) + n >> shift",
    ),
    "with a wide product": (
        "shift = d > 1 ? 32 - __builtin_clz(d - 1) : 0; factor = (1ull << 32) * ((1ull << shift) - d) / d «|+ 1»;",
        "((uint64_t)n * factor >> 32) + n >> shift",
    ),
    "rounded up": (
        """int top = 31; while (top >= 0 && !(d & 1 << top)) top--;
        shift = top + ((d & d - 1) != 0) - 1; factor = ((1ull << shift + 32) «|+ d - 1») / d;""",
        "d == 1 ? n : __umulhi(n, factor) >> shift",
    ),
}


@pytest.mark.parametrize("name", DIVISORS)
def test_a_divisor(checked, name):
    assert_both_versions(checked, PROGRAM % DIVISORS[name])


def test_a_factor_that_is_too_coarse_for_large_numbers(checked, monkeypatch):
    source = """__global__ void k(char* p, unsigned d, unsigned factor) {
          unsigned i = blockIdx.x; p[i - (unsigned)((unsigned long long)i * factor >> 32) * d] = 0; }
        void run(int d, int n) { if (d < 2 || d > 30000 || n < 1 || n > «2000000000|100000») return;
          char* p; cudaMalloc(&p, d); k<<<n, 1>>>(p, d, (1ull << 32) / d + 1); }"""
    faulty, fixed = versions(source)
    assert checked(fixed).verdict == "safe"
    leave_proofs_alone(monkeypatch.setattr)
    assert checked(faulty, timeout=10).verdict == "unknown"


def test_a_power_by_squaring_with_any_modulus(checked):
    assert_both_versions(
        checked,
        """void run(int n, int e) { if (n < 9 || e > 4000) return;
          char* p = new char[n «- 1|»]; long r = 1, b = e % n;
          for (; e; e >>= 1) { if (e & 1) r = r * b % n; b = b * b % n; }
          p[r] = 0; }""",
        name="program.cpp",
    )
