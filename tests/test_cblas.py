"""The host's BLAS, with no copy of it."""

import pytest
from variants import assert_both_versions

PROGRAM = """#include <cblas.h>
#include <stdlib.h>
#define FLOATS(n) ((float*)calloc(n, sizeof(float)))
void run(int m, int n, int k) {
  if (m < 1 || n < 1 || k < 1 || m > 99 || n > 99 || k > 99) return;
  %s
}"""
CALLS = [
    "cblas_saxpy(n, 2, FLOATS(n), 1, FLOATS(«n|2 * n - 1»), -2);",
    "cblas_ddot(n, (double*)FLOATS(«n|2 * n»), 1, (double*)FLOATS(2 * n), 1);",
    "cblas_sscal(n, 2, FLOATS(m * n) + «m|m - 1», m);",
    "float* x = FLOATS(n); x[cblas_isamax(n «+ 1|», x, 1)] = 0;",
    "cblas_sgemv(CblasRowMajor, «CblasTrans|CblasNoTrans», m, n, 1, FLOATS(m * n), n, FLOATS(n), 1, 0, FLOATS(m), 1);",
    "cblas_sger(CblasColMajor, m, n, 1, FLOATS(m), 1, FLOATS(n), 1, FLOATS(m * n), «m + 1|m»);",
    """cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1,
                   FLOATS(m * k), k, FLOATS(n * k), k, 0, FLOATS(m * «k|n»), n);""",
    """cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, m, n, k, 1,
                   FLOATS(m * k), «m + k|k», FLOATS(n * k), k, 0, FLOATS(m * n), m);""",
    "cblas_ssyrk(CblasRowMajor, CblasUpper, CblasNoTrans, n, k, 1, FLOATS(n * k), k, 0, FLOATS(n * «k|n»), n);",
]


@pytest.mark.parametrize("call", CALLS)
def test_faults_are_found_and_repairs_proved(checked, call):
    assert_both_versions(checked, PROGRAM % call, name="a.c")
