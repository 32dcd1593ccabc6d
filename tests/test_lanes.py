"""Indices that come from the bits of a vote or a mask, from a warp's reduction, or from a scan in shared memory."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions

PROGRAM = """
#define ALL 0xffffffffu
#define SYNC __syncthreads();
#define TILES for (int b = x / 32 * 32; b < n; b += 64)
__global__ void kernel(char* out, int n) {{
  __shared__ int s[64];
  const int x = threadIdx.x, lane = x % 32;
  {}
}}
void run(int n) {{ if (n < 1 || n > 1 << 28) return; char* out; cudaMalloc(&out, n); kernel<<<1, 64>>>(out, n); }}
"""
VOTE = "unsigned m = __ballot_sync(ALL, b + lane «<=|<» n && lane);"
SOUND_VOTE = "unsigned m = __ballot_sync(ALL, b + lane < n);"
SCAN = """const int mine = x < 9; s[x] = mine; SYNC
    for (int d = 1; d < 64; d *= 2) { int v = x >= d ? s[x - d] : 0; SYNC s[x] += v; SYNC }"""
BODIES = {
    "the first lane": f"TILES {{ {VOTE} if (m) out[b + __ffs(m) - 1] = 0; }}",
    "the last lane": f"TILES {{ {VOTE} if (m) out[b + 31 - __clz(m)] = 0; }}",
    "each lane": f"TILES {{ {VOTE} for (; m; m &= m - 1) out[b + __ffs(m) - 1] = 0; }}",
    "each lane's value": f"TILES {{ {VOTE} for (; m; m &= m - 1) out[__shfl_sync(ALL, b + lane, __ffs(m) - 1)] = 0; }}",
    "each lane, by xor": f"TILES {{ {VOTE} while (m) {{ int j = __ffs(m) - 1; m ^= 1u << j; out[b + j] = 0; }} }}",
    "a warp's number": "int w = __shfl_sync(ALL, x / 32, 0); if (x / 32 «<=|<» n) out[w] = 0;",
    "a value of 64 bits": "out[__shfl_xor_sync(ALL, (long long)min(x, n - «0|1») << 32, 1) >> 32] = 0;",
    "a place reflected about the edge's middle": (
        "int i = x - 40; while (n > 1 && (i < 0 || i «>|>=» n)) i = i < 0 ? -i : 2 * n - 2 - i; out[n > 1 ? i : 0] = 0;"
    ),
    "a reflected place": "int i = x - 40; while (i < 0 || i «>|>=» n) i = i < 0 ? -i - 1 : 2 * n - 1 - i; out[i] = 0;",
    "each bit of a last word": """unsigned m = ALL - x; if (n < 32) m &= («2|1»u << n) - 1;
        for (; m; m &= m - 1) out[__ffs(m) - 1] = 0;""",
    "a staging buffer": f"""int held = 0;
        TILES {{ {SOUND_VOTE} s[held + __popc(m)] = 0; held += __popc(m); if (held «>|>=» 32) held -= 32; }}""",
    "the greatest of a warp": "out[__reduce_max_sync(ALL, min(x, n - «0|1»))] = 0;",
    "the least of a warp": "int k = __reduce_min_sync(ALL, lane ? n + 5 : n - «0|1»); if (lane == 0) out[k] = 0;",
    "the sum of a warp": "s[__reduce_add_sync(ALL, x < n) + «32|31»] = 0;",
    "a scan in shared memory": SCAN + "__shared__ char t[64]; if (mine) t[s[x] - «2|1»] = 0;",
}
# Each of these overruns for some n.
SLIPS = {
    "an empty vote": "unsigned m = __ballot_sync(ALL, x + 1 < n); out[__ffs(m) - 1] = 0;",
    "a vote of another tile": f"TILES {{ {SOUND_VOTE} if (m) out[b + 32 + __ffs(m) - 1] = 0; }}",
    "a vote beside the lane's own place": f"TILES {{ {SOUND_VOTE} if (m) out[b + lane + __ffs(m) - 1] = 0; }}",
    "a half warp's number": "int w = __shfl_sync(ALL, x / 16, 31); if (x / 16 < n) out[w] = 0;",
    "flipping two bits": f"TILES {{ {SOUND_VOTE} for (; m; m ^= 3u << __ffs(m) - 1) out[b + __ffs(m) - 1] = 0; }}",
    "a mask that gains bits": f"TILES {{ {SOUND_VOTE} for (; m; m <<= 1) out[b + __ffs(m) - 1] = 0; }}",
    "the lanes that a vote lacks": f"TILES {{ {SOUND_VOTE} for (m = ~m; m; m &= m - 1) out[b + __ffs(m) - 1] = 0; }}",
    "the value of the next lane": f"TILES {{ {SOUND_VOTE} if (m) out[__shfl_sync(ALL, b + lane, __ffs(m))] = 0; }}",
    "a sum with negative terms": "s[__reduce_add_sync(ALL, lane ? -1 : 1)] = 0;",
    "a neighbour's element that is being written": "s[x] = 0; SYNC int v = s[63 - x]; s[x] = n; out[v] = 0;",
    "an element that two threads write": "s[x] = 0; SYNC int v = s[x / 2]; s[x / 2] = n; out[v] = 0;",
    "its own element, from the round before": "s[x] = 0; SYNC for (int k = 0; k < n; k++) { out[s[x]] = 0; s[x] = n; }",
    "its own element, behind another write": "s[x] = 0; SYNC s[x] = n; __syncwarp(); out[s[x]] = 0;",
    "its own element, which a neighbour has set": "s[x] = 0; SYNC s[63 - x] = n; SYNC out[s[x]] = 0;",
    "its own element, which it has set on one path": "s[x] = n; SYNC if (x < n) s[x] = 0; SYNC out[s[x]] = 0;",
}


@pytest.mark.parametrize("name", BODIES)
def test_a_fault_is_found_and_its_repair_proved(checked, name):
    assert_both_versions(checked, PROGRAM.format(BODIES[name]))


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_not_proved(checked, monkeypatch, name):
    leave_proofs_alone(monkeypatch.setattr)
    report = checked(PROGRAM.format(SLIPS[name]))
    assert report.verdict == "unknown"
    assert all("internal error" not in unknown.reason for unknown in report.unknown)
