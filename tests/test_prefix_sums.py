"""Counts that are scanned into offsets, on the host and by the device's libraries."""

import pytest
from variants import assert_both_versions, versions

from fencepost.config import Options
from fencepost.pipeline import check

HOST = """#include <numeric>
#include <stdlib.h>
#include <string.h>
void run(int n, int m) {{
  if (n < 1 || n > 999 || m < 2 || m > 999) return;
  int *key = new int[m], *row = new int[n + 1], *count = new int[n];
  memset(row, 0, 4 * n + 4), memset(count, 0, 4 * n);
  for (int e = 0; e < m; e++) key[e] = rand() % n;
  char* p = new char[m];
  {}
  for (int i = 0; i < n; i++) for (int j = row[i]; j < row[i + 1]; j++) p[j] = 0;
}}"""
COUNT = "for (int e = 0; e < m; e++) count[key[e]]++;"
SHIFTED = "for (int e = 0; e < m; e++) row[key[e] + 1] += «2|1»;"
SCAN = "for (int i = 0; i < n; i++) row[i + 1] = row[i] + count[i];"
HISTOGRAMS = {
    "in place": f"{SHIFTED} for (int i = 0; i < n; i++) row[i + 1] += row[i];",
    "in a variable": f"{COUNT} for (int i = 0, at = «1|0»; i < n; i++) row[i + 1] = at += count[i];",
    "by the library": f"{COUNT} «{COUNT}|» std::partial_sum(count, count + n, row + 1);",
    "of some keys": f"for (int e = 0; e < m; e++) if (e % 3 != 1) count[key[e]]++; «{COUNT}|» {SCAN}",
    "in two parts": f"""int half = m / 2; for (int e = 0; e < half; e++) count[key[e]]++;
        for (int e = 0; e < «m|half»; e++) count[key[m - 1 - e]]++; {SCAN}""",
    "by the library in place": f"{SHIFTED} std::partial_sum(row, row + n + 1, row);",
    "in an inner loop": f"for (int e = 0; e < m / 2; e++) for (int k = 0; k < «3|2»; k++) count[rand() % n]++; {SCAN}",
    "cleared in between": f"{COUNT} memset(count, 0, 4 * n «- 4|»); {COUNT} {SCAN}",
    "with an entry set": f"{COUNT} count[n - 1] = «m + 1|0»; {SCAN}",
    "with terms taken twice": f"{COUNT} for (int i = 0; i < n; i++) row[i + 1] = row[i] + count[i] * «2|1»;",
    "with one term in every round": f"{COUNT} for (int i = 0; i < n; i++) row[i + 1] = row[i] + count[«0|i»];",
    "with terms carried ahead": f"""{COUNT}
        for (int i = 0; i < n; i++) {{ row[i + 1] = row[i] + count[i];
          «if (i + 1 < n) count[i + 1] += count[i];|» }}""",
    "through a copy": f"""{COUNT} int* old = count; count = new int[n]; memcpy(count, old, 4 * n);
        «if (n > 1) memcpy(count + 1, old, 4 * n - 4);|» {SCAN}""",
    "through a copy in each round": f"""{COUNT} int* old = count; count = new int[n];
        «for (int i = 0; i < n; i++) memcpy(count + i, old, 4)|memcpy(count, old, 4 * n)»; {SCAN}""",
}


@pytest.mark.parametrize("name", HISTOGRAMS)
def test_counts_add_up_to_what_was_counted(checked, name):
    assert_both_versions(checked, HOST.format(HISTOGRAMS[name]), name="a.cpp")


def test_one_count_is_at_most_all_that_was_counted(checked):
    assert_both_versions(checked, HOST.format(f"{COUNT} (new char[m «|+ 1»])[count[key[0]]] = 0;"), name="a.cpp")


DEVICE = """#include <cub/device/device_scan.cuh>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
template <class T = int> static T* made(size_t n) {
  T* p; cudaMalloc(&p, n * sizeof(T)), cudaMemset(p, 0, n * sizeof(T)); return p; }
static int fetched(int* p) { int v; cudaMemcpy(&v, p, 4, cudaMemcpyDeviceToHost); return v; }
template <class F> __global__ void kernel(int n, F f) { if (int i = blockIdx.x * 64 + threadIdx.x; i < n) f(i); }
#define EACH(...) kernel<<<(n + 63) / 64, 64>>>(n, [=] __device__(int i) { __VA_ARGS__; })
#define SCAN(kind, ...) thrust::kind##_scan(thrust::device, __VA_ARGS__)
"""
ENTRY = """namespace {} {{ void run(int n) {{
  if (n < 1 || n > 999) return; int *c = made(n + 1), *at = made(n + 1); {} }} }}
"""
COUNTS = "EACH(c[i] = i % 3 + 1);"
SPREAD = "EACH(for (int j = 0; j < c[i]; j++) p[at[i] + j] = 0);"
LAST = "int* p = made(fetched(at + n - 1) + fetched(c + n - 1));"
SCANS = {
    "compacted": """EACH(c[i] = i % 2 == 0); SCAN(exclusive, c, c + n, at);
        int* p = made(fetched(at + n - 1) «|+ fetched(c + n - 1)»); EACH(if (c[i]) p[at[i]] = i);""",
    "inclusive": f"""{COUNTS} size_t bytes; cub::DeviceScan::InclusiveSum(nullptr, bytes, c, at, n);
        cub::DeviceScan::InclusiveSum(made<char>(bytes), bytes, c, at, n); int* p = made(fetched(at + n - 1));
        EACH(int first = i ? at[i - «0|1»] : 0; for (int j = 0; j < c[i]; j++) p[first + j] = 0);""",
    "in_place": f"""{COUNTS} SCAN(exclusive, c, c + n + 1, c); int* p = made(fetched(c + n «- 1|»));
        EACH(for (int j = c[i]; j < c[i + 1]; j++) p[j] = 0);""",
    "reduced": f"""{COUNTS} int total = thrust::reduce(thrust::device, c, c + n «- 1|»);
        SCAN(exclusive, c, c + n, at); int* p = made(total); {SPREAD}""",
    "changed_since": f"{COUNTS} SCAN(exclusive, c, c + n, at); {LAST} «EACH(c[i] = 3);|» {SPREAD}",
    "falling": f"EACH(c[i] = i ? «-1|1» : 5); SCAN(exclusive, c, c + n, at); {LAST} {SPREAD}",
    "cut_short": f"{COUNTS} SCAN(exclusive, c, c + n «- (n > 3)|», at); {LAST} {SPREAD}",
    "scanned_again": f"{COUNTS} SCAN(exclusive, c, c + n, at); {LAST} «SCAN(exclusive, c, c + n, at, 1);|» {SPREAD}",
    "on_the_host": f"""{COUNTS} int *h = new int[n], *first = new int[n], total = 0;
        cudaMemcpy(h, c, 4 * n, cudaMemcpyDeviceToHost); «EACH(c[i] = 3);|»
        for (int i = 0; i < n; i++) first[i] = total, total += h[i];
        cudaMemcpy(at, first, 4 * n, cudaMemcpyHostToDevice); int* p = made(total); {SPREAD}""",
    "binned": """EACH(atomicAdd(&c[i * 7 % n], «2|1»)); SCAN(exclusive, c, c + n + 1, at); int* p = made(n);
        EACH(for (int j = at[i]; j < at[i + 1]; j++) p[j] = 0);""",
    "selected": """thrust::counting_iterator<int> all(0); int* p = made(n);
        int m = thrust::copy_if(thrust::device, all, all + n, at, [] __device__(int i) { return i % 2 == 0; }) - at;
        EACH(if (i < m) p[at[i] «+ 1|»] = 0);""",
}


def test_a_buffer_is_sized_by_a_scan(tmp_path):
    reports = []
    for text in versions(DEVICE + "".join(ENTRY.format(*entry) for entry in SCANS.items())):
        (path := tmp_path / "scans.cu").write_text(text)
        reports.append(check(Options(files=(path,), entry="run", cache=False)))
    faulty, fixed = reports
    assert (fixed.findings, fixed.unknown) == ([], [])
    assert {finding.entry for finding in faulty.findings} == {f"{name}::run" for name in SCANS}


def test_a_table_whose_first_round_seeds_it(checked):
    source = """
        #include <stdlib.h>
        void run(int n) {
          if (n < 2 || n > 1 << 24) return;
          int* start = (int*)malloc(4 * n); char* entries = (char*)malloc(3 * n - «4|3»);
          start[0] = 0;
          for (int i = 1; i < n; i++) if (i > 1) start[i] = start[i - 1] + 3; else start[1] = 2;
          for (int i = 0; i < n; i++) entries[start[i]] = 0;
        }"""
    assert_both_versions(checked, source, name="program.cpp")
