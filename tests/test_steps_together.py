"""Variables of a loop that move in turns, or at each other's cost."""

import pytest
from variants import assert_both_versions

PROGRAM = """#define ROUNDS for (int i = 0; i < n; i++)
__global__ void k(float* a, int n, int m) {
  int t = threadIdx.x, p = 0;
  %s
}
void run(int n, int m) {
  if (n < 1 || m < 1 || n > 30000 || m > 4000) return;
  float* a;
  cudaMalloc(&a, (%s) * sizeof(float));
  k<<<1, 64>>>(a, n, m);
}"""
LOOPS = {
    "a step that changes sign": ("float* q = a + t; int by = 64; ROUNDS { *q = 0; q += by; by = -by; }", "«127|128»"),
    "a bit that flips": ("ROUNDS { a[t] = 0; t ^= 64; }", "«127|128»"),
    "three parts of one buffer": (
        "float *x = a, *y = a + m, *z = y + m; ROUNDS { x[t % m] = y[0] + z[0]; auto q = x; x = y; y = z; z = q; }",
        "«2 * m + 1|3 * m»",
    ),
    "there and back": (
        "int by = 1; ROUNDS { for (int j = 0; j < m; j++) a[i * m + p] = 0, p += by; by = -by; «|p += by;» }",
        "n * m",
    ),
    "a row and a column": (
        """int row = t / m, column = t % m;
        for (int i = t; i < n * m; i += 64) {
          a[row] = 0; row += 64 / m; column += 64 % m; if (column >= m) column -= m, row += «2|1»; }""",
        "n",
    ),
    "bits that are read": (
        "int have = 0; ROUNDS { while (have < 5) a[p++] = 0, have += 8; have -= 5; }",
        "(5 * n + «6|7») / 8",
    ),
    "base64": ("int have = 0; ROUNDS { for (have += 8; have >= 6; have -= 6) a[p++] = 0; }", "n * 4 / 3 «- 1|»"),
    "a resampler": ("int error = 0; ROUNDS { a[p] = 0; for (error += m; error >= n; error -= n) p++; }", "m «- 1|»"),
    "the previous chunk": (
        """int last = 0;
        for (int at = 0; at < n; at += m) { if (at) a[p + last - 1] = 0; p = at; last = min(m, n - at); }
        a[p + last - 1] = 0;""",
        "n «- 1|»",
    ),
    "a walk to a level": (
        "for (int level = 0; level < t % 4; level++) p += n, n = (n + 1) / 2; a[p + n - 1] = 0;",
        "n + (n + 1) / 2 + (n + 3) / 4 + (n + «6|7») / 8",
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop(checked, name):
    assert_both_versions(checked, PROGRAM % LOOPS[name])


def test_variables_that_multiply_each_other(checked):
    loop = """unsigned x = t + n + m, y = n - m, z = m + 3;
        ROUNDS {
          unsigned s = (x + y + z) * (x - y) * (y + z) * (x + n) * z; x = y * s; y = z * s + x; z = s; a[i] = z; }"""
    assert checked(PROGRAM % (loop, "n")).verdict == "safe"
