"""Buffers of indices that are only partly written, or only from the first round of a loop on."""

import pytest
from variants import assert_both_versions

ROWS = """
__host__ __device__ void build(int i, const float* x, int* counts, int* list, int n) {{
  int c = 0;
  for (int j = 0; j < n; ++j)
    if (x[j] > x[i] && c < 50) {{ {store} }}
  {count}
}}
__global__ void all_rows(const float* x, int* counts, int* list, int n) {{
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) build(i, x, counts, list, n);
}}
__global__ void use(float* x, const int* counts, const int* list, int n) {{
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) for (int k = 0; {test}; ++k) x[list[{place}] + {shift}] = 0;
}}
void run(int n) {{
  if (n < 1 || n > 999) return;
  float* x; int *counts, *list;
  cudaMallocManaged(&x, 4 * n), cudaMallocManaged(&counts, 4 * n), cudaMallocManaged(&list, 4 * n * 51);
  for (int i = 0; i < n; ++i) x[i] = i;
  {maker}
  use<<<(n + 63) / 64, 64>>>(x, counts, list, n);
}}"""
SOUND = {"store": "list[i * 50 + c++] = j;", "count": "counts[i] = c;", "test": "k < counts[i]", "place": "i * 50 + k"}
MAKERS = [
    "all_rows<<<(n + 63) / 64, 64>>>(x, counts, list, n);",
    "for (int i = 0; i < n; ++i) build(i, x, counts, list, n);",
]


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("layout", [{}, {"store": "list[c++ * n + i] = j;", "place": "k * n + i"}])
def test_a_row_is_written_up_to_its_count(checked, maker, layout):
    assert_both_versions(checked, ROWS.format(**SOUND | layout, maker=maker, shift="«1|0»"))


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    "change",
    [
        {"count": "counts[i] = c + 1;"},
        {"count": "counts[n - 1 - i] = c;"},
        {"test": "k <= counts[i]"},
        {"test": "k < counts[0]"},
        {"store": "if (j != 7) list[i * 50 + c] = j; ++c;"},
        {"place": "k * n + i"},
    ],
    ids=str,
)
def test_no_more_of_it_is_trusted(checked, maker, change):
    assert checked(ROWS.format(**SOUND | change, maker=maker, shift=0), timeout=5).verdict != "safe"


SWAPS = """
__global__ void start(int* a, int n) {{
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) a[i] = i + 1 < {end} ? i + 1 : i;
}}
__global__ void jump(int* a, int* b, int n) {{
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n && {test}) b[i] = a[a[i]];
}}
void run(int n, int rounds) {{
  if (n < 1 || n > 9999) return;
  int *a, *b, *other;
  cudaMalloc(&a, 4 * n), cudaMalloc(&b, 4 * n);
  start<<<(n + 63) / 64, 64>>>(a, n);
  for (int r = 0; r < rounds; ++r) jump<<<(n + 63) / 64, 64>>>(a, b, n), other = a, a = b, b = other;
}}"""


def test_indices_are_followed_through_swapped_buffers(checked):
    assert_both_versions(checked, SWAPS.format(end="«n + 1|n»", test="true"))


def test_a_gap_in_the_first_round_is_not_overlooked(checked):
    assert checked(SWAPS.format(end="n", test="i != 5"), timeout=5).verdict != "safe"
