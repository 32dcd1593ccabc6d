"""The place of a best element, which a loop keeps and a later access uses as an index."""

import pytest
from proofs import leave_proofs_alone
from variants import versions

PROGRAM = """
__global__ void first(float* x, int* places, int n, int m) { %s }
__global__ void second(float* x, int* places, int n, int m) { %s }
void run(int n, int m) {
  if (n < 1 || n > 999 || m < 1 || m > 999) return;
  float* x; int* places;
  cudaMalloc(&x, 4 * n * m); cudaMalloc(&places, 4 * n * m);
  %s
}
"""
CASES = {
    "none yet, until the first round": (
        """int best = -1; float least = 0;
           for (int k = 0; k < m; k++) if («|best < 0 or» x[k] < least) { least = x[k]; best = k; }
           places[threadIdx.x] = best;""",
        "x[places[threadIdx.x]] = 0;",
        "first<<<1, n>>>(x, places, n, m); second<<<1, n>>>(x, places, n, m);",
    ),
    "in a window of two loops": (
        """int top = threadIdx.x / 2, best = top * m;
           for (int y = top; y <= threadIdx.x; y++)
             for (int c = 0; c < m; c++) if (x[y * m + c] > x[best]) best = y * m + c «+ 1|»;
           places[threadIdx.x] = best;""",
        "x[places[threadIdx.x]] = 0;",
        "first<<<1, n>>>(x, places, n, m); second<<<1, n>>>(x, places, n, m);",
    ),
    "the way back through rows of places": (
        """int best = 0;
           for (int k = 1; k < m; k++) if (x[k] > x[best]) best = k;
           places[blockIdx.x * m + threadIdx.x] = best «+ 1|»;""",
        "for (int row = n - 1, at = 0; row >= 0; row--) at = places[row * m + at];",
        "first<<<n, m>>>(x, places, n, m); second<<<1, 1>>>(x, places, n, m);",
    ),
    "reduced by a block, in each of many rounds": (
        """__shared__ float far[64]; __shared__ int at[64];
           for (int j = 1, t = threadIdx.x, last = 0; j < m; j++) {
             int best = 0; float most = -1, from = x[last];
             for (int k = t; k < n * m; k += 64) if (x[k] - from > most) { most = x[k] - from; best = k «+ 1|»; }
             far[t] = most; at[t] = best; __syncthreads();
             for (int s = 32; s; s >>= 1) {
               if (t < s) at[t] = far[t + s] > far[t] ? at[t + s] : at[t];
               __syncthreads();
             }
             last = at[0]; __syncthreads();
           }""",
        "",
        "first<<<1, 64>>>(x, places, n, m);",
    ),
}


@pytest.mark.parametrize("parts", CASES.values(), ids=CASES)
def test_only_a_place_that_stays_inside_is_proved(checked, monkeypatch, parts):
    leave_proofs_alone(monkeypatch.setattr)
    assert [checked(source).verdict for source in versions(PROGRAM % parts)] == ["unknown", "safe"]
