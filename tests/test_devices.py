"""Programs that deal out their work among several devices."""

import pytest
from variants import assert_both_versions, outcome, versions

PROGRAM = """__global__ void clear(float* p) { p[blockIdx.x] = 0; }
void run(int n) {
  int count; cudaGetDeviceCount(&count);
  if (n < count || n > 1000) return;
  %s
}"""
BODIES = {
    "the rest goes to the last": """for (int d = 0; d < count; d++) {
          int own = d == count - 1 ? n - n / count * d : n / count; float* p;
          cudaSetDevice(d); cudaMalloc(&p, 4 * «(n / count)|own»); clear<<<own, 1>>>(p); cudaFree(p); }""",
    "a table of devices": "cudaStream_t all[«4|8»]; for (int d = 0; d < count; d++) cudaStreamCreate(all + d);",
    "the current one": "char seen[«7|8»]; int d; cudaSetDevice(count - 1); cudaGetDevice(&d); seen[d] = 1;",
    "peers": "char seen[«1|2»]; int can; cudaDeviceCanAccessPeer(&can, 0, count - 1); seen[can] = 1;",
}
SEVERAL = {"assume": ("CUDA.devices <= 8",)}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_their_count_is_an_input_once_it_is_named(checked, body):
    (finding,) = assert_both_versions(checked, PROGRAM % body, **SEVERAL).findings
    assert finding.witness["CUDA.devices"] > 1
    alone = checked(versions(PROGRAM % body)[0])
    assert alone.verdict == "safe" and "there is one device (--assume 'CUDA.devices <= ...')" in alone.assumptions


def test_a_reset_of_one_does_not_free_the_blocks_of_another(checked):
    body = "float* p; cudaMalloc(&p, 4); if (count > 1) cudaSetDevice(1), cudaDeviceReset(); cudaFree(p);"
    (reason,) = outcome(checked(PROGRAM % body, **SEVERAL))
    assert "reset" in reason
