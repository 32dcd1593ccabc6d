"""Places that a warp or a block takes from a counter together, and work that threads take until none is left."""

import pytest
from proofs import leave_proofs_alone
from variants import assert_both_versions, versions

PROGRAM = """{head}
#define ALL 0xffffffffu
#define SYNC __syncthreads();
#define BELOW(m) __popc((m) & ((1u << lane) - 1))
#define STRIDES for (int b = blockIdx.x * 64; b < n; b += gridDim.x * 64) if (const int i = b + x; true)
__global__ void kernel(char* out, int* counter, int n) {{
  __shared__ int count, base;
  const int x = threadIdx.x, lane = x % 32, i = blockIdx.x * 64 + x;
  {body}
}}
void run(int n) {{
  if (n < 1 || n > 1 << 28) return;
  char* out; int* counter;
  cudaMalloc(&out, {room}); cudaMalloc(&counter, 8); cudaMemset(counter, 0, 8);
  kernel<<<{blocks}, 64>>>(out, counter, n);
}}"""
GROUPS = "#include <cooperative_groups.h>"
SCAN = "#include <cub/block/block_scan.cuh>"
LEADER = """if (i < n) {
    unsigned m = __activemask(); int leader = __ffs(m) - 1, at;
    if (lane == leader) at = atomicAdd(counter, __popc(m));
    out[__shfl_sync(m, at, leader) + BELOW(m)] = 0; }"""
LANE_0 = """unsigned m = __ballot_sync(ALL, i < n); int at;
    if (lane == 0) at = atomicAdd(counter, __popc(m));
    at = __shfl_sync(ALL, at, 0);
    if (i < n) out[at + BELOW(m)] = 0;"""
SHARED = """if (x == 0) count = 0; SYNC
    int at; if (i < n) at = atomicAdd(&count, 1); SYNC
    if (x == 0) base = atomicAdd(counter, count); SYNC
    if (i < n) out[base + at] = 0;"""
SCANNED = """typedef cub::BlockScan<int, 64> Scan; __shared__ Scan::TempStorage room; int at, total;
    Scan(room).ExclusiveSum(i < n, at, total);
    if (x == 0) base = atomicAdd(counter, total); SYNC
    if (i < n) out[base + at] = 0;"""
TAKING = "int item; while ((item = atomicAdd(counter, 1)) < n) out[item] = 0;"
FILLINGS = {
    "the first active lane": LEADER,
    "the lane of rank 0": LEADER.replace("lane == leader", "BELOW(m) == 0"),
    "the last active lane": LEADER.replace("__ffs(m) - 1", "31 - __clz(m)"),
    "lanes with one key": LEADER.replace("__activemask()", "__match_any_sync(__activemask(), x % 3)"),
    "lane 0": LANE_0,
    "a count up to the lane": LANE_0.replace("BELOW(m)", "__popc(m & ((2u << lane) - 1)) - 1"),
    "a coalesced group": """if (i < n) { auto g = cooperative_groups::coalesced_threads(); int at;
        if (g.thread_rank() == 0) at = atomicAdd(counter, g.size());
        out[g.shfl(at, 0) + g.thread_rank()] = 0; }""",
    "a shared counter": SHARED,
    "a shared counter that then holds the base": SHARED.replace("base", "count"),
    "a block's vote": """int total = __syncthreads_count(i < n);
        if (x == 0) base = atomicAdd(counter, total); SYNC
        if (x < total) out[base + x] = 0;""",
    "atomicInc with no limit": "if (i < n) out[atomicInc((unsigned*)counter, ALL)] = 0;",
    "one of two counters": "if (i < n) { out[atomicAdd(counter, 1)] = 0; atomicAdd(counter + 1, 9); }",
    "a scan": SCANNED,
    "an inclusive scan": SCANNED.replace("Exclusive", "Inclusive").replace("base + at", "base + at - 1"),
}
IN_FEW_BLOCKS = {
    "lane 0, in each stride": f"STRIDES {{ {LANE_0} }}",
    "a shared counter, in each stride": f"STRIDES {{ {SHARED} SYNC }}",
    "a queue": TAKING,
    "a queue in a for loop": "for (int k = atomicAdd(counter, 1); k < n; k = atomicAdd(counter, 1)) out[k] = 0;",
    "a queue of chunks": """int k; while ((k = atomicAdd(counter, 4)) < n)
        for (int j = k; j < k + 4 && j < n; j++) out[j] = 0;""",
    "a warp's queue": """for (int k;;) { if (lane == 0) k = atomicAdd(counter, 1);
        if ((k = __shfl_sync(ALL, k, 0)) >= n) return; out[k] = 0; }""",
    "a block's queue": """for (;;) { if (x == 0) base = atomicAdd(counter, 1); SYNC int k = base; SYNC
        if (k >= n) return; out[k] = 0; }""",
}
# Each of these overruns for some n, in some order of the threads.
SLIPS = {
    "every lane adds": LEADER.replace("if (lane == leader) ", ""),
    "two lanes add": LANE_0.replace("lane == 0", "lane < 2"),
    "it adds one more": LANE_0.replace("__popc(m))", "__popc(m) + 1)"),
    "it adds twice": LANE_0.replace("if (lane == 0)", "for (int k = 0; k < n; k++) if (lane == 0)"),
    "another lane is read": LANE_0.replace("at, 0)", "at, 1)").replace("int at;", "int at = n;"),
    "each half reads its own first lane": LANE_0.replace("at, 0)", "at, 0, 16)").replace("int at;", "int at = n;"),
    "a lane that has not voted writes": LANE_0.replace("if (i < n) out", "out"),
    "the rank counts the lane itself": LANE_0.replace("BELOW(m)", "__popc(m & ((2u << lane) - 1))"),
    "the rank is by the thread": LANE_0.replace("BELOW(m)", "lane").replace("i < n", "(i ^ 63) < n"),
    "the rank is of another vote": LANE_0.replace("BELOW(m)", "BELOW(__ballot_sync(ALL, 1))").replace(
        "i < n", "(i ^ 63) < n"
    ),
    "the shared counter is not cleared": SHARED.replace("if (x == 0) count = 0;", ""),
    "the shared counter starts at 1": SHARED.replace("count = 0", "count = 1"),
    "two threads add it": SHARED.replace("if (x == 0) base", "if (x < 2) base"),
    "threads go on adding to it": SHARED.replace("1); SYNC", "1); SYNC if (x) atomicAdd(&count, 1);"),
    "a thread that has left adds to it": SHARED.replace(
        "int at;", "int at; if (x > n) { atomicAdd(&count, 9); return; }"
    ),
    "another thread sets it": SHARED.replace("1); SYNC", "1); SYNC if (x == 9) count = 64;"),
    "it is cleared only once": SHARED.replace("SYNC\n", "SYNC STRIDES {", 1) + " SYNC }",
    "it is added in each round": SHARED.replace("1); SYNC", "1); for (int k = 0; k < n; k++) { SYNC") + " }",
    "the next round sets the base": """for (int k = 0; k < n; k++) { if (k && x == 9) base = n; SYNC
        if (x == 0) base = 0; SYNC out[base] = 0; }""",
    "the scan is inclusive": SCANNED.replace("Exclusive", "Inclusive"),
    "the scan's items may be negative": SCANNED.replace("Sum(i < n", "Sum(-(i < n)"),
    "some threads skip the scan": SCANNED.replace("Scan(room)", "at = total = 0; if (x != 9) Scan(room)"),
    "the scan is for fewer threads": SCANNED.replace("<int, 64>", "<int, 32>"),
    "the queue's last item is used": TAKING.replace("< n", "<= n"),
    "the queue goes on past its end": "for (;;) { int item = atomicAdd(counter, 1); if (item < n) out[item] = 0; }",
    "the queue's test is of another lane": """for (;;) { int k = atomicAdd(counter, 1);
        if (__shfl_sync(ALL, k, 0) >= n) return; out[k] = 0; }""",
    "only some threads stop at its end": """for (;;) { int k = atomicAdd(counter, 1);
        if (k >= n && x) return; if (k < n) out[k] = 0; }""",
    "the queue is entered again and again": f"for (;;) {{ {TAKING} }}",
}


def program(body, room="«n - 1|n»"):
    blocks = 2 if "STRIDES" in body or body in IN_FEW_BLOCKS.values() else "(n + 63) / 64"
    head = SCAN if "cub::" in body else GROUPS if "cooperative" in body else ""
    return PROGRAM.format(head=head, body=body, room=room, blocks=blocks)


@pytest.mark.parametrize("name", FILLINGS | IN_FEW_BLOCKS)
def test_the_places_stay_below_the_number_of_items(checked, name):
    assert_both_versions(checked, program((FILLINGS | IN_FEW_BLOCKS)[name]))


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_not_proved(checked, monkeypatch, name):
    leave_proofs_alone(monkeypatch.setattr)
    report = checked(program(SLIPS[name], room="n"))
    assert report.verdict == "unknown"
    assert all("internal error" not in unknown.reason for unknown in report.unknown)


def test_a_queue_that_may_pass_the_largest_int_is_not_proved(checked, monkeypatch):
    leave_proofs_alone(monkeypatch.setattr)
    text = program(TAKING, room="n").replace("1 << 28", "«2147483647|2147483000»")
    assert [checked(version).verdict for version in versions(text)] == ["unknown", "safe"]


@pytest.mark.parametrize("clearing", ["«if (r < 2)|» CLEAR COUNT", "«COUNT if (r < 1) CLEAR|CLEAR COUNT»"])
def test_a_counter_that_each_round_clears_holds_what_one_has_added(checked, clearing):
    source = f"""
        #define CLEAR cudaMemset(counter, 0, 4);
        #define COUNT count<<<n, 1>>>(counter);
        __global__ void count(int* counter) {{ atomicAdd(counter, 1); }}
        void run(int n, int rounds) {{
          if (n < 1 || n > 999 || rounds > 999) return;
          char* out; int* counter; int found;
          cudaMalloc(&out, n); cudaMalloc(&counter, 4); CLEAR
          for (int r = 0; r < rounds; r++) {{ {clearing} }}
          cudaMemcpy(&found, counter, 4, cudaMemcpyDeviceToHost); cudaMemset(out, 0, found);
        }}"""
    faulty, fixed = (checked(text).verdict for text in versions(source))
    assert (faulty, fixed) == ("fault", "safe")


WINNERS = """
__global__ void visit(char* queue, int* length, int* seen, int n) {{
  for (int k = 0; k < n; k++) {{ int v = (blockIdx.x + k) % n; {} queue[atomicAdd(length, 1)] = 0; }}
}}
void run(int n) {{
  if (n < 1 || n > 1 << 14) return;
  char* queue; int *length, *seen;
  cudaMalloc(&queue, «n - 1|n»); cudaMalloc(&length, 4); cudaMalloc(&seen, 4 * n);
  cudaMemset(length, 0, 4); cudaMemset(seen, 0, 4 * n);
  visit<<<n, 1>>>(queue, length, seen, n);
}}"""


@pytest.mark.parametrize("claim", ["if (!atomicExch(seen + v, 1))", "if (atomicCAS(seen + v, 0, k + 1) == 0)"])
def test_each_flag_has_one_winner(checked, claim):
    assert_both_versions(checked, WINNERS.format(claim))


@pytest.mark.parametrize(
    "claim",
    [
        "if (atomicExch(seen + v, 1))",
        "if (atomicCAS(seen + v, 0, k) == 0)",
        "int old = atomicExch(seen + v, 1); seen[v] = 0; if (!old)",
        "if (!atomicExch(seen + v, 1)) for (int j = 0; j < n; j++)",
    ],
)
def test_a_flag_that_can_be_won_again_bounds_nothing(checked, monkeypatch, claim):
    leave_proofs_alone(monkeypatch.setattr)
    assert checked(versions(WINNERS.format(claim))[1]).verdict == "unknown"


@pytest.mark.parametrize(
    "body",
    [
        "__shared__ int flag; if (!atomicExch(&flag, 1)) COUNT",
        "if (!blockIdx.x) atomicExch(flags + blockIdx.x, 1); COUNT",
    ],
)
def test_nor_do_a_blocks_own_flags_or_those_that_others_have_won(checked, monkeypatch, body):
    leave_proofs_alone(monkeypatch.setattr)
    source = f"""
        #define COUNT queue[atomicAdd(length, 1)] = 0;
        __global__ void visit(char* queue, int* length, int* flags) {{ {body} }}
        void run() {{
          char* queue; int *length, *flags;
          cudaMalloc(&queue, 1); cudaMalloc(&length, 4); cudaMalloc(&flags, 4);
          cudaMemset(length, 0, 4); cudaMemset(flags, 0, 4);
          visit<<<9, 1>>>(queue, length, flags);
        }}"""
    assert checked(source).verdict == "unknown"


def test_a_marker_is_kept_apart_from_the_indices_beside_it(checked):
    source = """
        __global__ void least(int* best, int n) { if (threadIdx.x «<=|<» n) atomicMin(best, n - 1 - threadIdx.x); }
        __global__ void use(const int* best, char* out) { if (*best != 0x7f7f7f7f) out[*best] = 0; }
        void run(int n) {
          if (n < 1 || n > 1 << 28) return;
          char* out; int* best; cudaMalloc(&out, n); cudaMalloc(&best, 4); cudaMemset(best, 0x7f, 4);
          least<<<1, 64>>>(best, n); use<<<1, 1>>>(best, out);
        }"""
    assert_both_versions(checked, source)


def test_a_union_of_two_trees_stays_among_the_nodes(checked):
    source = """
        __global__ void start(int* up, int n) { int i = blockIdx.x; up[i] = i; }
        __device__ int root(int* up, int x) { while (up[x] != x) x = up[x]; return x; }
        __global__ void unite(int* up, int n) {
          if (blockIdx.x + 1 «>|>=» n) return;
          int a = root(up, blockIdx.x), b = root(up, blockIdx.x + 1);
          while (a != b) {
            if (a < b) { int t = a; a = b; b = t; }
            int old = atomicCAS(&up[a], a, b);
            if (old == a) break;
            a = root(up, old);
          }
        }
        void run(int n) {
          if (n < 1 || n > 1 << 28) return;
          int* up; cudaMalloc(&up, 4 * n); start<<<n, 1>>>(up, n); unite<<<n, 1>>>(up, n);
        }"""
    assert_both_versions(checked, source)


def test_a_shuffle_from_one_lane_gives_what_that_lane_holds(checked):
    assert_both_versions(checked, program("out[__shfl_sync(ALL, lane == 3 ? n - 1 : n, «4|3»)] = 0;", room="n"))


def test_a_vote_has_only_the_lanes_that_it_names(checked):
    body = "out[__popc(__ballot_sync(0xffffu << (lane & 16), 1))] = 0;"
    faulty, fixed = (checked(text) for text in versions(program(body, room="«16|17»")))
    assert (faulty.verdict, fixed.findings) == ("fault", [])


def test_threads_that_take_several_items_each_are_counted_by_their_step(checked):
    body = "if (i * 4 < n) out[atomicAdd(counter, 1)] = 0;"
    assert_both_versions(checked, program(body, room="(n + «2|3») / 4"))


def test_places_in_a_buffer_of_fixed_size(checked):
    source = PROGRAM.format(head=GROUPS, body=FILLINGS["a coalesced group"], room="«99|100»", blocks=2)
    assert_both_versions(checked, source.replace("run(int n) {", "run() { const int n = 100;"))
