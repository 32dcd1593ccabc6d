"""Which definition of a name a program gets, and when its constructors run."""

import pytest
from variants import outcome, versions

from fencepost.config import Options
from fencepost.pipeline import check

MAIN = """
__global__ void first(int* p) { p[%s] = 1; }
void other(int*);
int main() { int* p; cudaMalloc(&p, 16); first<<<1, 1>>>(p); other(p); }
"""
OTHER = """
__global__ void second(int* p) { p[%s] = 1; }
void other(int* p) { %s second<<<1, 1>>>(p); }
"""
TILED = """
template <class T> __device__ T last() { return T(TILE - 1); }
__device__ __forceinline__ int place() { return last<int>(); }
"""
STAGED = "\ninline __device__ int staged(int i) { __shared__ int s[TILE]; s[i] = 0; return 0; }"
USES = "int main() { int a[4]; a[v] = 1; }"
PROGRAMS = {
    "inline device functions": {
        "a.cu": "#define TILE 2" + TILED + MAIN % "place() + 2",
        "b.cu": "#define TILE «5|4»" + TILED + OTHER % ("place()", ""),
    },
    "their shared arrays": {
        "a.cu": "#define TILE «8|9»" + STAGED + MAIN % "staged(8)",
        "b.cu": "#define TILE 64" + STAGED + OTHER % ("staged(63)", ""),
    },
    "device variables": {
        "a.cu": "__constant__ int table[«2|3»];" + MAIN % "table[2] & 1",
        "b.cu": "__constant__ int table[64];"
        + OTHER % ("table[63] & 1", "int host[64] = {}; cudaMemcpyToSymbol(table, host, sizeof host);"),
    },
    "a weak variable": {"a.c": "int v = «4|3»;", "b.c": "__attribute__((weak)) int v = «0|9»;" + USES},
    "priorities": {
        "a.c": "int v; __attribute__((constructor(300))) void late(void) { v = «4|3»; }" + USES,
        "b.c": "extern int v; __attribute__((constructor(200))) void early(void) { v = «0|9»; }",
    },
}


@pytest.mark.parametrize("files", PROGRAMS.values(), ids=PROGRAMS)
@pytest.mark.parametrize(("version", "expected"), [(0, ["out-of-bounds"]), (1, [])])
def test_the_linkers_choice_is_checked(tmp_path, files, version, expected):
    for name, text in files.items():
        (tmp_path / name).write_text(versions(text)[version])
    assert outcome(check(Options(files=tuple(tmp_path / name for name in files), cache=False))) == expected


def test_a_weak_function_may_be_absent(checked):
    report = checked("__attribute__((weak)) void hook(void); void run(void) { int a[4]; a[hook ? 0 : 4] = 1; }", "a.c")
    assert report.verdict == "unknown"
