"""Rows of a packed triangle that are found with a square root."""

import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from variants import assert_both_versions

from fencepost.prover import Context
from fencepost.symex.roots import Root
from fencepost.terms import Valuation, const, variable

PROGRAM = """#include <math.h>
__global__ void k(float* a, int count, int n) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= count) return;
  %s
  a[i] = a[j];
}
void run(int n) {
  if (n < 2 || n > %s) return;
  int count = %s;
  float* a;
  cudaMalloc(&a, n * sizeof(float));
  k<<<(count + 127) / 128, 128>>>(a, count, n);
}"""
WITH, WITHOUT = "n * (n + 1) / 2", "n * (n - 1) / 2"
ROWS = {
    "lower": ("int i = (sqrt(8.0 * t + 1) - «0|1») / 2, j = t - i * (i + 1) / 2;", 4000, WITH),
    "in floats": ("int i = floorf(sqrtf(0.25f + 2 * t) - 0.5f), j = t - i * (i + 1) / 2;", 900, WITH + " «+ 1|»"),
    "strictly lower": ("int i = (1 + sqrt(1 + 8.0 * t)) / 2, j = t - i * (i - 1) / 2;", 4000, f"«{WITH}|{WITHOUT}»"),
    "upper": (
        "int i = (2 * n + 1 - sqrt((2.0 * n + 1) * (2 * n + 1) - 8.0 * t)) * 0.5, j = t - i * n + i * (i + «3|1») / 2;",
        4000,
        WITH,
    ),
    "from the end": (
        """int i = n - 2 - floor(sqrt(4.0 * n * (n - 1) - 8 * t - 7) / 2 - 0.5);
        int j = t + i + «2|1» - n * (n - 1) / 2 + (n - i) * (n - i - 1) / 2;""",
        4000,
        WITHOUT,
    ),
    "mended": (
        """int i = (sqrt(8.0 * t + 1) - 1) / 2;
        while (i * (i + 1) / 2 > t) i--;
        while ((i + 1) * (i + 2) / 2 <= t) i++;
        int j = t - i * (i + 1) / 2;""",
        4000,
        WITH + " «+ 1|»",
    ),
    "pairs": (
        """double half = n - 0.5; long i = half - sqrt(half * half - 1 - 2 * t);
        long j = t - n * i + i * (i + 1) / 2 + i + «2|1»;""",
        4000,
        WITHOUT,
    ),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_row(checked, name):
    assert_both_versions(checked, PROGRAM % ROWS[name])


def test_a_float_is_too_short_for_a_large_triangle(checked):
    source = PROGRAM % ("int i = (sqrtf(8.0f * t + 1) - 1) / 2, j = t - i * (i + 1) / 2;", 10000, WITH)
    assert checked(source, timeout=10).verdict != "safe"


def test_a_quick_root_may_fall_short_of_a_whole_number(checked):
    source = PROGRAM % ("int i = (sqrtf(8.0f * t + 1) - 1) / 2, j = t - i * (i + 1) / 2;", 900, WITH)
    assert checked(source).verdict == "safe"
    assert checked(source, defines=("FENCEPOST_FAST_MATH",), timeout=10).verdict == "unknown"


def single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


near_squares = st.builds(lambda n, off: max(n * n + off, 0), st.integers(0, 4100), st.integers(-2, 2))


@given(
    near_squares, st.sampled_from([1, 2, 4]), st.sampled_from([1, -1]), st.integers(-3, 3) | st.integers(-4100, 4100)
)
def test_a_sharp_root_lies_where_the_exact_one_does(number, scale, sign, whole):
    root = Root(const(number), scale, 32, sign, const(whole))
    if root.is_sharp(24, Valuation({}).holds):
        value = single(sign * single(math.sqrt(number)) + whole) / scale
        p, place = variable("p", -20000, 20000), math.floor(value) + math.ceil(value)
        facts = root.places(p, Context())
        assert Valuation({p.top: place}).holds(facts)
        assert not any(Valuation({p.top: place + off}).holds(facts) for off in (-2, 2))
