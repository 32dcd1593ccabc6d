"""Thrust's algorithms whose results have a length of their own. Each is an entry of one file."""

from variants import versions

from fencepost.config import Options
from fencepost.pipeline import check

NAMES = "adjacent_difference copy device_vector execution_policy find merge partition reduce remove scan sort unique"
NAMES += " set_operations"
HEAD = "".join(f"#include <thrust/{name}.h>\n" for name in NAMES.split())
HEAD += "#define ALL(v) v.begin(), v.end()\nusing V = thrust::device_vector<int>;\nthrust::logical_not<int> zero;\n"
ENTRY = """namespace {name} {{
  {kernel}
  void run(int n) {{ if (n < 1 || n > 999) return; V a(n), b(n); {body} }} }}
"""
KERNEL = """__global__ void k(int* p, int n) {
    thrust::sort(thrust::device, p, p, thrust::less<int>());
    int* at = thrust::find(thrust::device, p, p + n, 1); «|if (at != p + n)» *at = 0; }"""
BODIES = {
    "copied": "V out(n «- 1|»); thrust::copy_if(ALL(a), out.begin(), zero);",
    "stencil": "V to(n «- 1|»); thrust::copy_if(ALL(a), b.begin(), to.begin(), [] __device__(int& x) { return !x; });",
    "removed": "auto end = thrust::remove(ALL(a), 1); if («true|end != a.end()») *end = 0;",
    "unique": "thrust::unique(ALL(a))[«-2|-1»] = 0;",
    "unique_keys": "V short_(n «- 1|»); thrust::unique_by_key(ALL(a), short_.begin());",
    "reduced": "V out(«0|n»); thrust::reduce_by_key(ALL(a), b.begin(), a.begin(), out.begin());",
    "scanned": "V out(n «- 1|»); thrust::inclusive_scan_by_key(ALL(a), b.begin(), out.begin());",
    "scanned_before": "V out(n «- 1|»); thrust::exclusive_scan_by_key(ALL(a), b.begin(), out.begin());",
    "found": "auto at = thrust::find(ALL(a), 1); «|if (at != a.end())» *at = 0;",
    "parted": "thrust::partition(a.begin(), a.end() «+ 1|», zero);",
    "merged": "V out(2 * n «- 1|»); thrust::merge(ALL(a), ALL(b), out.begin());",
    "differences": "V out(n «- 1|»); thrust::adjacent_difference(ALL(a), out.begin());",
    "differences_in_place": "a[0] = 1; thrust::adjacent_difference(ALL(a), a.begin()); b[a[0] - «2|1»] = 0;",
    "united": "V out(«n - 1|2 * n»); thrust::set_union(ALL(a), ALL(b), out.begin());",
    "shared": "V out(n); thrust::set_intersection(ALL(a), ALL(b), out.begin())«[0] = 0|»;",
    "lacking": "V out(n «- 1|»); thrust::set_difference(ALL(a), b.begin(), b.begin(), out.begin());",
    "either": "V keys(2 * n), out(«0|2 * n»); a[n - 1] = 1; thrust::set_symmetric_difference_by_key("
    "ALL(a), ALL(b), a.begin(), b.begin(), keys.begin(), out.begin());",
    "shared_keys": "V keys(n), out(n «- 1|»); "
    "thrust::set_intersection_by_key(ALL(a), ALL(b), a.begin(), keys.begin(), out.begin());",
    "in_a_kernel": "k<<<1, 1>>>(a.data().get(), n);",
}


def test_each_algorithm(tmp_path):
    entries = (ENTRY.format(name=n, body=body, kernel=KERNEL * ("<<<" in body)) for n, body in BODIES.items())
    reports = []
    for text in versions(HEAD + "".join(entries)):
        (path := tmp_path / "algorithms.cu").write_text(text)
        reports.append(check(Options(files=(path,), entry="run", cache=False)))
    faulty, fixed = reports
    assert (fixed.findings, fixed.unknown) == ([], [])
    assert {finding.entry for finding in faulty.findings} == {f"{name}::run" for name in BODIES}
